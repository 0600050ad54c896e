"""Keeps near copies out of one batch."""

import numpy as np

from gbald._model import Rows, count, take
from gbald._random import sample_rows
from gbald._selection import largest
from gbald._typing import Array, Floats, Indices
from gbald.kernels import Points

#: Two rows are near copies if their distance is under this share of the 5th percentile of all.
#: For TF-IDF rows that is a cosine above about 0.92.
NEAR_SHARE = 0.3

#: That percentile is estimated from the distances among this many rows.
_SAMPLE_ROWS = 64
#: At most this many rows of the ranking are compared with each other at once.
_STEP = 256
#: The search for other rows goes this far down the ranking, for each pick and at the least.
_DEPTH_PER_PICK, _LEAST_DEPTH = 20, 2000


def best_apart(
    rows: Rows, offered: Indices, scores: Floats, n: int, pending: Indices, seed: int
) -> Indices:
    """Return the positions of the ``n`` best rows in ``offered``, leaving out near copies.

    A near copy of a better pick or of a pending row is taken only if too few other rows are left.
    """
    ranked = largest(scores, max(_DEPTH_PER_PICK * n, _LEAST_DEPTH))
    if n == 1 and not len(pending):
        return ranked[:1]
    near = NEAR_SHARE * distance_quantiles(rows, [0.05], seed)[0]
    kept = ranked[first_apart(take(rows, offered[ranked]), n, take(rows, pending), near)]
    return np.r_[kept, ranked[~np.isin(ranked, kept)]][:n]


def first_apart(ranked: Rows, n: int, avoided: Rows, near: float) -> Indices:
    """Return the positions of up to ``n`` of the ``ranked`` rows, going through them in order.

    A row is passed over if it is within ``near`` of an ``avoided`` row or of one that was kept.
    """
    kept, start = list[int](), 0
    while len(kept) < n and start < count(ranked):
        some = np.arange(start, min(start + min(max(2 * n, start), _STEP), count(ranked)))
        block, earlier = take(ranked, some), take(ranked, np.array(kept, np.int64))
        copied = _is_near(block, avoided, near) | _is_near(block, earlier, near)
        for place, alike in enumerate(_distances(block, block) <= near):
            if not copied[place]:
                kept.append(some[place])
                copied |= alike
        start += len(some)
    return np.array(kept[:n], np.int64)


def distance_quantiles(rows: Rows, shares: list[float], seed: int) -> Floats:
    """Estimate quantiles of the distances between rows that are not exact copies."""
    sample = take(rows, sample_rows(seed, np.arange(count(rows)), _SAMPLE_ROWS))
    gaps = _distances(sample, sample)
    return np.quantile(gaps[gaps > 0], shares) if gaps.any() else np.zeros(len(shares))


def _is_near(rows: Rows, others: Rows, near: float) -> Array:
    return np.asarray(_distances(rows, others).min(axis=1, initial=np.inf) <= near)


def _distances(rows: Rows, others: Rows) -> Floats:
    if isinstance(rows, Points):
        return rows.distances(others)
    from scipy import sparse

    both = sparse.vstack([rows, others], "csr", np.float64)
    # Drop the unused columns, since a sparse product takes time for every column.
    used, places = np.unique(both.indices, return_inverse=True)
    both = sparse.csr_matrix((both.data, places, both.indptr), (count(both), len(used) + 1))
    size, norms = count(rows), np.asarray(both.power(2).sum(axis=1)).ravel()
    sums = norms[:size, None] + norms[size:]
    squares = sums - 2 * (both[:size] @ both[size:].T).toarray()
    return np.sqrt(np.where(squares > 1e-12 * sums, squares, 0))

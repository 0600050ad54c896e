"""Scores that are higher for rows more like the positives than like the others.

Both rankers are ridge regressions: a linear one for sparse rows, and a kernel one for dense rows.
An embedding that is joined with words gets a tenth of their weight, since more makes the ranking
worse. tests/benchmarks/test_finding.py names the reviews on which the settings were tuned.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gbald._model import Rows, Scaling, one_thread, per_row
from gbald._typing import Floats, Indices
from gbald.kernels import Points

#: Sparse rows: all negatives together weigh this share of what the positives weigh. A low share
#: keeps rows that resemble an unusual positive high in the ranking, and those decide the recall.
NEGATIVE_SHARE = 0.03
#: Sparse rows: the penalty, as a multiple of the mean weight of a labelled row.
PENALTY = 2.0
#: Sparse rows: an embedding beside the words gets at most this share of their variance. With more,
#: rows are ranked by their broad topic, which relevant and irrelevant ones have in common.
EMBEDDING_SHARE = 0.1
#: If at least this many columns are non-zero in 90% of the rows, they are an embedding.
EMBEDDING_COLUMNS = 32
#: Dense rows: the noise variance of a label, and of taking an unread row for a negative.
NOISE, UNREAD_NOISE = 0.1, 30.0


def linear_scores(rows: Rows, positives: Rows, negatives: Rows, sample: Rows) -> Floats:
    """Weighted linear ridge regression to ±1, in time and memory linear in the non-zero cells."""
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    known = sparse.vstack([positives, negatives], "csr", np.float64)
    embedding, factor = _embedding(sample)
    if factor < 1:
        known.data[np.isin(known.indices, embedding)] *= factor
    sizes = [positives.shape[0], negatives.shape[0]]
    roots = np.repeat([1, NEGATIVE_SHARE * sizes[0] / max(sizes[1], 1)], sizes) ** 0.5
    scale = np.sqrt(np.square(known.data).sum() / len(roots)) or 1.0
    known.data *= np.repeat(roots / scale, np.diff(known.indptr))
    # Only the columns that these rows use can get a weight.
    used = np.zeros(known.shape[1], bool)
    used[known.indices] = True
    system = sparse.hstack([known[:, used], sparse.csr_matrix(roots[:, None])], "csr")
    damping = np.sqrt(PENALTY * np.square(roots).mean())
    with one_thread():
        solved = lsqr(system, roots * np.repeat([1, -1], sizes), damping, 1e-5, 1e-5)[0]
    weights = np.zeros(len(used), rows.dtype)
    weights[used] = solved[:-1] / scale
    weights[embedding] *= factor
    return np.asarray(rows @ weights, np.float64) + solved[-1]


def _embedding(sample: Rows) -> tuple[Indices, float]:
    """Return the columns of an embedding among words, and the factor to scale them down by."""
    columns, places, uses = np.unique(sample.indices, return_inverse=True, return_counts=True)
    size, cells = sample.shape[0], sample.data.astype(np.float64)
    spreads = np.bincount(places, cells**2) - np.bincount(places, cells) ** 2 / size
    is_dense = uses >= 0.9 * size
    dense, words = spreads[is_dense].sum(), spreads[~is_dense].sum()
    if is_dense.sum() < EMBEDDING_COLUMNS or not 0 < EMBEDDING_SHARE * words < dense:
        return columns[:0], 1.0
    return columns[is_dense], float(EMBEDDING_SHARE * words / dense) ** 0.5


def kernel_scores(
    points: Points, scaling: Scaling | None, positives: Points, negatives: Points, unread: Points
) -> Floats:
    """The mean of a Gaussian process for 1 and 0, which falls to 0 far from every label.

    The ``unread`` rows are weak negatives, since nearly all such rows are negative. Without a
    ``scaling``, the rows are compared as they are, under their own metric.
    """
    parts = positives, negatives, unread
    known, sizes = np.concatenate([_scaled(scaling, part) for part in parts]), list(map(len, parts))
    distances = points.like(known).distances(points.like(known))
    similarity: Callable[[Floats], Floats] = _matern
    if scaling is None:
        similarity = partial(_decay, float(distances.mean()) or 1.0)
    kernel = similarity(distances).astype(np.float64)
    kernel[np.diag_indices(len(known))] += np.repeat([NOISE, NOISE, UNREAD_NOISE], sizes)
    with one_thread():
        weights = np.linalg.solve(kernel, np.repeat([1.0, 0, 0], sizes))
    mean = partial(_mean, scaling, similarity, known, weights)
    return per_row(points, mean, len(known) + points.columns)


def _mean(
    scaling: Scaling | None,
    similarity: Callable[[Floats], Floats],
    known: Floats,
    weights: Floats,
    points: Points,
) -> Floats:
    compared = points if scaling is None else points.at(_scaled(scaling, points))
    return np.einsum("ij,j->i", similarity(compared.distances(points.like(known))), weights)


def _scaled(scaling: Scaling | None, points: Points) -> Floats:
    if scaling is None:
        return points.values()
    with np.errstate(over="ignore"):  # An outlier stays far from every row after clipping.
        return scaling(points).clip(-1e15, 1e15)


def _decay(length: float, distances: Floats) -> Floats:
    """The Laplace kernel, which is valid for the Manhattan, Hamming and Tanimoto distances."""
    return np.exp(-np.minimum(distances / length, 60, dtype=np.float32))


def _matern(distances: Floats) -> Floats:
    """Matérn 3/2, with the root mean square length of the scaled rows as its scale."""
    reach = np.minimum(3**0.5 * distances, 60, dtype=np.float32)
    return (1 + reach) * np.exp(-reach)

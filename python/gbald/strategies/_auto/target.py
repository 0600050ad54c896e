"""The rows of the pool that are like those of a target: each target row votes for its nearest."""

from collections.abc import Iterator

import numpy as np

from gbald._model import Rows, count, nearest, open_rows, take
from gbald._random import sample_rows
from gbald._typing import Floats, Indices
from gbald.kernels import Neighbors, Points, open_points
from gbald.strategies._auto.directions import LEAST_COMPONENTS, whole_directions
from gbald.strategies._pool import Pool

#: A target row has at least this many votes, and all together at least this many for each pick.
LEAST_VOTES, VOTES_PER_PICK = 3, 2
#: A larger target is sampled, to this many rows or two for each pick.
TARGET_ROWS = 2048

_BLOCK_CELLS = 1 << 22


def votes_for(pool: Pool, rows: Indices, n: int) -> Floats:
    """Return the votes for each of the ascending ``rows``. Enough rows get one for ``n`` picks.

    A target row's vote for its r-th nearest row counts 1 / r. The most that a row gets is 1.
    """
    size = count(pool.target)
    kept = sample_rows(pool.seed, np.arange(size), max(TARGET_ROWS, 2 * n), "target")
    voters = take(pool.target, np.sort(kept))
    k = max(LEAST_VOTES, -(-VOTES_PER_PICK * n // len(kept)))
    near = _nearest_rows(pool, rows, voters, min(k, len(rows)))
    worth = np.broadcast_to(1 / np.arange(1, near.shape[1] + 1), near.shape)
    votes = np.bincount(near.ravel(), worth.ravel(), len(rows))
    return votes / votes.max()


def _nearest_rows(pool: Pool, rows: Indices, voters: Rows, k: int) -> Indices:
    """Return the positions in ``rows`` of the ``k`` nearest to each voter."""
    if not isinstance(voters, Points):
        return _nearest_sparse_rows(pool.features[rows], voters, k)
    offered = pool.points.take(rows)
    if not offered.metric.euclidean:
        return offered.neighbors(k, voters).indices
    places, gaps = np.empty((len(voters), 0), np.int64), np.empty((len(voters), 0))
    for first, found in _searches_by_direction(pool, offered, voters, k):
        places, gaps = np.c_[places, first + found.indices], np.c_[gaps, found.distances]
        order = np.argsort(gaps, axis=1, kind="stable")[:, :k]
        places, gaps = np.take_along_axis(places, order, 1), np.take_along_axis(gaps, order, 1)
    return places


def _searches_by_direction(
    pool: Pool, offered: Points, voters: Points, k: int
) -> Iterator[tuple[int, Neighbors]]:
    """Search each block of rows, and yield its first position with what was found.

    No component is dropped, since a rare kind of row may lie along one that the pool hardly uses.
    """
    directions = whole_directions(pool.points, LEAST_COMPONENTS, pool.seed)
    queries = open_points(directions(voters), "cosine", offered.run)
    step = max(_BLOCK_CELLS // offered.columns, k)
    for part, stored in offered.parts():
        for start in range(0, len(stored), step):
            block = stored.take(np.arange(start, min(start + step, len(stored))))
            placed = open_points(directions(block), "cosine", offered.run)
            yield part.start + start, placed.neighbors(min(k, len(placed)), queries)


def _nearest_sparse_rows(offered: Rows, voters: Rows, k: int) -> Indices:
    """Compare directions. Rows of zeros have none, and would be nearer than most others."""
    offered, voters = (open_rows(rows, "cosine", None, sparse=True) for rows in (offered, voters))
    usable = _not_zero(offered)
    found, _ = nearest(offered[usable], min(k, len(usable)), voters[_not_zero(voters)], offered)
    return usable[found]


def _not_zero(matrix: Rows) -> Indices:
    """Return the rows that are not all zeros, or every row if all are."""
    is_used = np.asarray(abs(matrix).sum(axis=1)).ravel() > 0
    return np.flatnonzero(is_used | ~is_used.any())

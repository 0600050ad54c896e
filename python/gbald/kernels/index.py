"""Rows that are prepared once and searched many times."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from gbald._checks import as_count, as_number
from gbald._random import CoreRandom
from gbald._typing import Data, Device, Metric
from gbald.kernels.points import Neighbors, Points, open_beside, open_points, runtime

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

#: The size of a result is first estimated from this many queries and rows.
_SAMPLED_QUERIES, _SAMPLED_ROWS = 128, 2048


class NeighborIndex:
    """Exact neighbour searches among fixed rows.

    The rows are checked and prepared once. With up to 16 columns, Euclidean and cosine rows get a
    kd-tree, in O(N log N), and a query in low dimension then costs O(log N). Otherwise a query
    costs O(N D) at most. Memory is linear in the rows. An index can be pickled, and used from
    several threads.

    Args:
        X: (N, D) rows. They are not copied, so do not change them while the index is in use. Rows
            that are read in blocks, as in ``knn``, are read again for each call.
        metric, n_threads, device: As in ``knn``.

    Example:
        >>> index = NeighborIndex([[0.0], [1.0], [3.0]])
        >>> index.knn([[2.9]], 2).indices.tolist()
        [[2, 1]]
        >>> index.radius_neighbors([[0.0]], 1).indices.tolist()
        [0, 1]
    """

    def __init__(
        self,
        X: Data,
        *,
        metric: Metric = "euclidean",
        n_threads: int | None = None,
        device: Device = None,
    ) -> None:
        self._given = X, {"metric": metric, "n_threads": n_threads, "device": device}
        with runtime(n_threads, device=device) as run:
            self._points = open_points(X, metric, run).indexed()

    def __len__(self) -> int:
        return len(self._points)

    def __repr__(self) -> str:
        points = self._points
        return f"<NeighborIndex of {len(points):,} × {points.columns} rows, {points.metric.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        X, options = self._given
        return functools.partial(type(self), **options), (X,)

    def knn(self, queries: Data | None, k: int) -> Neighbors:
        """Find the ``k`` nearest rows to each query. Ties go to the lower row.

        Args:
            queries: (Q, D) rows, or one vector. With None, each row is a query and is not its own
                neighbour.
            k: Neighbours for each query.
        """
        points = self._points
        others = None if queries is None else open_beside(points, queries, "queries")
        indices, distances = points.neighbors(k, others)
        return Neighbors(indices, points.metric.reported(distances))

    def radius_neighbors(
        self, queries: Data, radius: float, *, max_pairs: int = 100_000_000
    ) -> csr_matrix:
        """Find all rows within ``radius`` of each query, the radius included.

        Args:
            queries: (Q, D) rows, or one vector.
            radius: In the units of the metric.
            max_pairs: A larger result is refused. A pair takes 12 bytes, and 28 during the search.

        Returns:
            A (Q, N) SciPy CSR matrix of distances, with ascending columns in each row. A
            neighbour at distance 0 is a stored entry, so read ``indptr``, ``indices`` and ``data``;
            ``nonzero()`` would leave it out.
        """
        from scipy.sparse import csr_matrix

        points = self._points
        radius, max_pairs = as_number(radius, "radius", 0), as_count(max_pairs, "max_pairs")
        others = open_beside(points, queries, "queries")
        square = points.metric.squared_radius(radius)
        pairs = None
        if not _is_clearly_beyond(points, others, square, max_pairs):
            pairs = points.pairs_within(others, square, min(max_pairs, len(points) * len(others)))
        if pairs is None:
            raise ValueError(
                f"radius={radius:g} gives more than {max_pairs:,} pairs, which may not fit in "
                "memory; use a smaller radius or fewer queries at a time, or raise max_pairs"
            )
        distances = points.metric.reported(np.sqrt(pairs.squares, out=pairs.squares))
        np.minimum(distances, radius, out=distances)  # A cosine may round to just beyond it.
        return csr_matrix((distances, pairs.rows, pairs.starts), shape=(len(others), len(points)))


def _is_clearly_beyond(points: Points, queries: Points, square: float, max_pairs: int) -> bool:
    """Whether a sample shows far too many pairs, so that the search can be refused at once."""
    all_pairs = len(points) * len(queries)
    if all_pairs <= 2 * max_pairs:
        return False
    random = CoreRandom(0)
    some_queries = queries.take(random.spread(len(queries), _SAMPLED_QUERIES))
    some_rows = points.take(random.spread(len(points), _SAMPLED_ROWS))
    near = some_queries.distances(some_rows) < 0.999 * square**0.5 + 1e-300
    # A few unusual queries or rows in the sample must not decide, so the fullest are left out.
    near = near[np.argsort(near.sum(axis=1))[:-12]]
    counted = int(np.sort(near.sum(axis=0))[:-12].sum())
    return counted * all_pairs > 2 * max_pairs * len(some_queries) * len(some_rows)

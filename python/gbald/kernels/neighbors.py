"""Nearest neighbours, and the knight's-tour scores that are built on them."""

from typing import NamedTuple, get_args

import numpy as np

from gbald import _core
from gbald._checks import as_count, as_seed, check_choice
from gbald._source import MappedArray, as_source
from gbald._typing import Data, Floats, Indices, Method, Metric
from gbald.kernels.points import Points, as_points
from gbald.kernels.runtime import runtime
from gbald.kernels.sharded_neighbors import sharded_knn, sharded_tour
from gbald.kernels.streaming import StreamedPoints, open_points


class Neighbors(NamedTuple):
    """The result of ``knn``.

    Attributes:
        indices: (queries, k) int64 rows of ``X``.
        distances: (queries, k) float64, ascending.
    """

    indices: Indices
    distances: Floats


def knn(
    X: Data,
    k: int,
    *,
    queries: Data | None = None,
    method: Method = "exact",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Neighbors:
    """Find the ``k`` nearest rows of ``X``. Ties go to the lower row.

    Args:
        X: (N, D) rows to search. With ``queries`` it may be larger than memory: a mapped, Zarr or
            Dask array, or the result of ``open_source``. It is then read once.
        k: Neighbours for each query.
        queries: (Q, D). By default every row of ``X`` is a query and is not its own neighbour,
            though its duplicates are.
        method: ``"tree"`` costs O(N log N) in low dimension and ``"brute"`` O(N Q D).
            ``"exact"`` probes the data and takes the faster of the two, or compares wide rows on
            their main directions first. ``"approximate"`` searches nearby cells until a sample
            shows a recall of 0.98. ``"auto"`` is exact up to 50,000 rows, and beyond that for as
            long as the tree stays fast.
        metric: ``"euclidean"``, or ``"cosine"``, for which distances are 1 − cos.
        seed: Used by the approximate method only.
        n_threads: By default the cores this process may use, capped by ``OMP_NUM_THREADS``.
        progress: Show a progress bar on standard error.

    Example:
        >>> knn([[0.0], [1.0], [3.0]], 1).indices.ravel().tolist()
        [1, 0, 1]
    """
    with runtime(n_threads, progress, "Neighbours") as run:
        whole = queries is None and isinstance(as_source(X), MappedArray)
        points = as_points(X, metric, run) if whole else open_points(X, metric, run)
        if queries is None and points.streamed:
            raise ValueError("X is read in blocks, so knn needs queries; or load X into memory")
        others = None if queries is None else as_points(queries, metric, run, "queries")
        found = neighbors(points, k, others, method, as_seed(seed))
    if metric == "cosine":
        found.distances[...] *= found.distances / 2
    return found


def tour_scores(
    X: Data,
    k: int = 20,
    *,
    method: Method = "auto",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Floats:
    """Score rows by the knight's tour of GAL (Eq. 26): Σd² / Σd over ``k`` nearest neighbours.

    Scores are low inside a cluster, higher on its boundary and highest for noise. A row whose
    neighbours are all copies of it scores 0. The arguments are those of ``knn``, except that the
    approximate method caps its effort, to stay O(N log N) on any data. Under the cosine metric,
    d is the distance between unit rows.

    Returns:
        (N,) float64 scores, right to float32 rounding when the search is exact.

    Example:
        >>> tour_scores([[0.0], [1.0], [3.0]], k=2).round(2).tolist()
        [2.5, 1.67, 2.6]
    """
    with runtime(n_threads, progress, "Tour scores") as run:
        return tour(open_points(X, metric, run, stream_mapped=False), k, method, as_seed(seed))


def neighbors(
    points: Points, k: int, queries: Points | None = None, method: Method = "exact", seed: int = 0
) -> Neighbors:
    """``knn`` on checked points. Distances are Euclidean under either metric."""
    if queries is not None and queries.columns != points.columns:
        raise ValueError(f"queries has {queries.columns} columns, but X has {points.columns}")
    k = _checked_k(k, method, len(points), own_rows=queries is None)
    if queries is not None and points.streamed:
        indices, squares = sharded_knn(points, queries.values(), k, method, seed)
        return Neighbors(indices, np.sqrt(squares))
    rows = None if queries is None else queries.rows
    return Neighbors(*_core.knn(points.rows, rows, k, method, seed, False, points.run))


def tour(points: Points, k: int, method: Method = "auto", seed: int = 0) -> Floats:
    """``tour_scores`` on checked points."""
    k = _checked_k(k, method, len(points), own_rows=True)
    if isinstance(points, StreamedPoints) and len(points) == len(points.stream.source):
        return sharded_tour(points.stream, k, method, seed)
    return _core.tour_scores(points.rows, k, method, seed, points.run)


def _checked_k(k: int, method: Method, size: int, own_rows: bool) -> int:
    check_choice(method, "method", get_args(Method))
    k = as_count(k, "k", 1)
    most = max(size - own_rows, 0)
    if k > most:
        raise ValueError(
            f"k={k} is too large: X has {size} rows, so there are at most {most} neighbours"
        )
    return k

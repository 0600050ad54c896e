"""Nearest neighbours, and the knight's-tour scores that are built on them."""

from gbald._checks import as_seed
from gbald._typing import Data, Device, Floats, Method, Metric
from gbald.kernels.points import Neighbors, open_beside, open_points, runtime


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
    device: Device = None,
) -> Neighbors:
    """Find the ``k`` nearest rows of ``X``. Ties go to the lower row.

    A pair of rows has the same float64 distance here, in ``NeighborIndex`` and in
    ``pairwise_distances``. Above k = 2,048 the tree hands over to brute force. The approximate
    method finds at least 95% of the true neighbours. On data that fills many dimensions, such as
    noise, it keeps that recall and so becomes quadratic.

    Args:
        X: (N, D) rows to search. With ``queries`` it may be larger than memory: a mapped, Zarr or
            Dask array, or the result of ``open_source``. It is then read once.
        k: Neighbours for each query.
        queries: (Q, D) rows, or one vector. By default every row of ``X`` is a query and is not
            its own neighbour, though its duplicates are.
        method: ``"tree"`` costs O(N log N) in low dimension and ``"brute"`` O(N Q D).
            ``"exact"`` probes the data and takes the faster of the two, or compares wide rows on
            their main directions first. ``"approximate"`` searches nearby cells until a sample
            shows a recall of 0.98. ``"auto"`` is exact up to 50,000 rows, and beyond that for as
            long as the tree stays fast.
        metric: ``"euclidean"``; ``"cosine"``, which is 1 − cos; ``"manhattan"``; ``"hamming"``,
            the number of columns that differ; or ``"tanimoto"`` (also called ``"jaccard"``), which
            is 1 − Σmin / Σmax, for bits and counts. The last three always compare all pairs, and
            refuse the methods ``"tree"`` and ``"approximate"``.
        seed: Used by the approximate method only.
        n_threads: By default the cores this process may use, capped by ``OMP_NUM_THREADS``.
        progress: Show a progress bar on standard error.
        device: ``"cpu"`` computes in the C++ core and ``"cuda"`` on the GPU. By default it is
            where the data is.

    Example:
        >>> knn([[0.0], [1.0], [3.0]], 1).indices.ravel().tolist()
        [1, 0, 1]
    """
    with runtime(n_threads, progress, "Neighbours", device) as run:
        points = open_points(X, metric, run)
        others = None if queries is None else open_beside(points, queries, "queries")
        indices, distances = points.neighbors(k, others, method, as_seed(seed))
    return Neighbors(indices, points.metric.reported(distances))


def tour_scores(
    X: Data,
    k: int = 20,
    *,
    method: Method = "auto",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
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
    with runtime(n_threads, progress, "Tour scores", device) as run:
        return open_points(X, metric, run).tour_scores(k, method, as_seed(seed))

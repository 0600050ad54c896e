"""k-means."""

import numpy as np

from gbald._checks import as_count, as_seed, warn
from gbald._random import sample_rows
from gbald._typing import Data, Device, Floats
from gbald.kernels.points import Clustering, Points, open_points, runtime
from gbald.kernels.weights import as_shares, sample_by_distance

#: The start is chosen among this many rows, or among this many for each centre if that is more.
START_ROWS, START_ROWS_PER_CENTRE = 2048, 16
_ROWS_FOR_THE_MEAN = 256


def kmeans(
    X: Data,
    k: int,
    *,
    max_iter: int = 100,
    weights: Data | None = None,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Clustering:
    """Cluster the rows by k-means: Lloyd's algorithm from a greedy k-means++ start.

    The start is chosen in a sample that favours outlying rows, in O(k² D). Each iteration then uses
    every row, in at most O(N k D). Memory is linear in the rows: at most two bytes for each value
    of ``X``, and a few numbers a row.

    Args:
        X: (N, D) rows. It may be larger than memory, as in ``select``, and is then read once for
            each iteration.
        k: How many clusters. If there are fewer distinct rows, there are that many, with a warning.
        max_iter: The most iterations. It stops earlier once no row changes its cluster.
        weights: (N,) non-negative values. A weight of 2 counts as two copies of the row.
        seed: Decides the start.
        n_threads, progress, device: As in ``knn``.

    Example:
        >>> found = kmeans([[0.0], [1.0], [10.0], [11.0]], 2)
        >>> sorted(found.centers.ravel().tolist()), found.inertia
        ([0.5, 10.5], 1.0)
    """
    k, max_iter, seed = as_count(k, "k", 1), as_count(max_iter, "max_iter"), as_seed(seed)
    with runtime(n_threads, progress, "k-means", device) as run:
        points = open_points(X, "euclidean", run)
        if k > len(points):
            raise ValueError(f"k={k} is too large: X has {len(points)} rows")
        shares, heaviest = as_shares(weights, len(points))
        start = _start(points, shares, k, seed)
        found = points.lloyd(start, shares, min(max_iter, 2**31 - 1))
    if len(start) < k:
        counted = "rows" if weights is None else "rows with a weight"
        warn(f"k={k}, but X has only {len(start)} distinct {counted}; returning that many clusters")
    return found._replace(inertia=found.inertia * heaviest)


def _start(points: Points, weights: Floats, k: int, seed: int) -> Floats:
    rows = np.flatnonzero(weights)
    size = max(START_ROWS, START_ROWS_PER_CENTRE * k)
    if len(rows) <= size:
        return points.take(rows).kmeans_start(weights[rows], k, seed)
    mean = points.take(sample_rows(seed, rows, _ROWS_FOR_THE_MEAN)).values().mean(axis=0)
    squares = points.exact_squares(points.at(mean[None]))[:, 0]
    sample, sample_weights = sample_by_distance(weights, squares, size, seed)
    start = points.take(sample).kmeans_start(sample_weights, k, seed)
    if len(start) == k:
        return start
    # The sample has too few distinct rows, but there may be others outside it.
    count = min(k - len(start), len(rows))
    picks, gaps, _ = points.take(rows).farthest(points.at(start), count, 1.0)
    return np.concatenate([start, points.take(rows[picks[gaps > 0]]).values()])

"""Max-min search: again and again, the row farthest from every centre so far."""

import numpy as np

from gbald import _core
from gbald._checks import as_rows, as_seed, clamp_picks, other_rows
from gbald._random import sample_rows
from gbald._selection import Selection, no_picks
from gbald._typing import Data, Indices, Metric
from gbald.kernels.points import Points, as_points
from gbald.kernels.runtime import runtime


def k_centers(
    X: Data,
    n: int,
    *,
    labeled: Data | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Selection:
    """Pick ``n`` rows by greedy k-centres (Sener and Savarese; GBALD Eq. 4). Exact.

    It costs at most O(N n D), in a few numbers a row of extra memory.

    Args:
        X: (N, D) rows, labelled ones included.
        n: How many to pick.
        labeled: Row numbers or a boolean mask: the first centres. Without any, the first pick is
            random, by ``seed``.
        metric, n_threads, progress: As in ``knn``.

    Returns:
        Picks scored by their Euclidean distance to the nearest earlier centre. A random first
        pick scores its distance to the farthest row.

    Example:
        >>> k_centers([[0.0], [1.0], [4.0], [9.0]], 2, labeled=[0]).indices.tolist()
        [3, 2]
    """
    with runtime(n_threads, progress, "k-centres") as run:
        points = as_points(X, metric, run)
        centres = as_rows(labeled, "labeled", len(points))
        free = other_rows(len(points), centres)
        return farthest_first(points, clamp_picks(n, len(free)), centres, free, seed=as_seed(seed))


def farthest_first(
    points: Points, n: int, centres: Indices, free: Indices, *, eta: float = 1.0, seed: int = 0
) -> Selection:
    """Max-min picks among the ascending ``free`` rows, with the geodesic step if ``eta`` < 1."""
    if n == 0:
        return no_picks()
    if len(centres) == 0:
        first = sample_rows(seed, free, 1, "first centre")
        count = min(max(n - 1, 1), len(free) - 1)
        rest = farthest_first(points, count, first, free[free != first[0]], eta=eta)
        reach = rest.scores[0] if count else 0.0
        return Selection(np.r_[first, rest.indices][:n], np.r_[reach, rest.scores][:n], rest.info)
    picks, distances, moved = _core.farthest_first(
        points.take(free).rows, points.take(centres).rows, n, eta, points.run
    )
    return Selection(free[picks], distances, {"moved": moved})

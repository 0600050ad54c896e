"""Max-min search: again and again, the row farthest from every centre so far."""

import numpy as np

from gbald._budget import Budget, columns_of
from gbald._checks import as_rows, as_seed, other_rows, without
from gbald._frames import check_positions
from gbald._random import row_uniforms
from gbald._selection import Selection, no_picks, with_info
from gbald._typing import Data, Device, Indices, Metric
from gbald.kernels.allowance import UNLIMITED, Allowance, open_budget
from gbald.kernels.points import Points, open_points, runtime


def k_centers(
    X: Data,
    n: int | Budget,
    *,
    labeled: Data | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Selection:
    """Pick ``n`` rows by greedy k-centres (Sener and Savarese; GBALD Eq. 4). Exact.

    It costs at most O(N n D), in a few numbers a row of extra memory.

    Args:
        X: (N, D) rows, labelled ones included. It may be larger than memory, as in ``select``.
        n: How many to pick, or a ``Budget``. With costs, each pick has the largest distance ÷ cost.
        labeled: Row numbers or a boolean mask: the first centres. Without any, the first pick is
            random, by ``seed``.
        metric, n_threads, progress, device: As in ``knn``.

    Returns:
        Picks scored by their distance to the nearest earlier centre, which under the cosine metric
        is that between unit rows. A random first pick scores its distance to the farthest row.

    Example:
        >>> k_centers([[0.0], [1.0], [4.0], [9.0]], 2, labeled=[0]).indices.tolist()
        [3, 2]
    """
    check_positions(X, **columns_of(n))
    with runtime(n_threads, progress, "k-centres", device) as run:
        points = open_points(X, metric, run)
        centres = as_rows(labeled, "labeled", len(points))
        free = other_rows(len(points), centres)
        count, budget = open_budget(n, len(points), free)
        picks = farthest_first(points, count, centres, free, seed=as_seed(seed), budget=budget)
    return with_info(picks, **run.info)


def farthest_first(
    points: Points,
    n: int,
    centres: Indices,
    free: Indices,
    *,
    eta: float = 1.0,
    seed: int = 0,
    budget: Allowance = UNLIMITED,
) -> Selection:
    """Max-min picks among the ascending ``free`` rows, with the geodesic step if ``eta`` < 1.

    Under a ``budget``, which allows no geodesic step, there may be fewer than ``n``.
    """
    free = budget.fitting(free)
    if n == 0 or len(free) == 0:
        return no_picks()
    if len(centres) == 0:
        first = free[[budget.per_cost(free, row_uniforms(seed, free, "first centre")).argmax()]]
        # The first pick's score is that of the second, so a second is sought even if n is 1.
        count = min(max(n - 1, 1), len(free) - 1)
        others, left = without(free, first), budget.after(first)
        rest = farthest_first(points, count, first, others, eta=eta, budget=left)
        reach = rest.scores[0] if len(rest) else 0.0
        return Selection(np.r_[first, rest.indices][:n], np.r_[reach, rest.scores][:n], rest.info)
    offered, start = points.take(free), points.take(centres)
    if budget.is_limited:
        picks, squares, best = offered.farthest_within(start, min(n, len(free)), budget.among(free))
    else:
        picks, squares, best = offered.farthest(start, n, eta)
    return Selection(free[picks], np.sqrt(squares), {"moved": int((picks != best).sum())})

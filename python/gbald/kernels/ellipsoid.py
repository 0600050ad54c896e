"""Stage 1 of GBALD: the ellipsoid core-set (Cao and Tsang, arXiv 2105.02543)."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from gbald._checks import (
    as_count,
    as_number,
    as_positive,
    as_rows,
    as_seed,
    check_choice,
    clamp_picks,
    other_rows,
    without,
)
from gbald._random import sample_rows
from gbald._selection import Selection, chain, no_picks, with_info
from gbald._typing import Data, Device, Floats, Indices, Metric, Objective
from gbald.kernels.coverage import budget_radius, cover, expect_sampling
from gbald.kernels.maxmin import farthest_first
from gbald.kernels.points import Points, open_points, runtime

#: R0 as a share of the budget radius.
RADIUS_SHARE = 0.3
#: k-means centres when nothing is labelled and the number of classes is unknown.
DEFAULT_CENTERS = 10
#: k-means runs on a sample of this many rows, or 40 a centre if that is more.
KMEANS_ROWS = 20_000


def ellipsoid_coreset(
    X: Data,
    n: int,
    *,
    labeled: Data | None = None,
    eta: float = 0.9,
    radius: float | None = None,
    n_centers: int | None = None,
    objective: Objective = "coverage",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Selection:
    """Pick ``n`` rows by GBALD's first stage, which needs no model.

    k-means centres, snapped to rows, come first. Then each step finds the best row x* (Eq. 10)
    and picks the free row nearest to prev + ``eta`` (x* − prev), where prev is the last centre
    (Eq. 11). In high dimension that row is nearly always x* itself.

    Args:
        X: (N, D) rows, labelled ones included. It may be larger than memory, as in ``select``.
        n: How many to pick, snapped centres included.
        labeled: Row numbers or a boolean mask.
        eta: From 0 to 1; 1 turns the geodesic step off.
        radius: R0 of Eq. 5. By default 0.3 of the median distance from a row to its (N/m)-th
            neighbour, with m the number of labels after this call.
        n_centers: k-means clusters; 0 skips them. By default 10, or 0 once anything is labelled.
            If you know the number of classes, pass that.
        objective: ``"coverage"`` takes the row that raises the likelihood of Eq. 8 most. It is
            quadratic, so beyond 5,000 rows it works on a sample and sets ``info["sampled"]``.
            ``"farthest"`` takes the row farthest from the centres, exactly, in O(N n D).
        metric, seed, n_threads, progress, device: As in ``knn``.

    Returns:
        Picks scored by the gain or distance of their x*; snapped centres share the best score.
        ``info`` holds ``n_centers``, ``moved`` (picks other than x*) and, for coverage, ``radius``.

    Example:
        >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
        >>> sorted(ellipsoid_coreset(X, 2))
        [1, 4]
    """
    settings = CoresetSettings(eta, radius, n_centers, objective)
    with runtime(n_threads, progress, "Core-set", device) as run:
        points = open_points(X, metric, run)
        points.metric.require_euclidean("ellipsoid_coreset", "use facility_location or k_centers")
        centres = as_rows(labeled, "labeled", len(points))
        free = other_rows(len(points), centres)
        picks = coreset(points, clamp_picks(n, len(free)), centres, free, settings, as_seed(seed))
    return with_info(picks, **run.info)


@dataclass(frozen=True)
class CoresetSettings:
    """The checked settings of ``ellipsoid_coreset``."""

    eta: float
    radius: float | None
    n_centers: int | None
    objective: Objective

    def __post_init__(self) -> None:
        as_number(self.eta, "eta", 0, 1)
        check_choice(self.objective, "objective", get_args(Objective))
        if self.radius is not None:
            as_positive(self.radius, "radius")
        if self.n_centers is not None:
            as_count(self.n_centers, "n_centers")


def coreset(
    points: Points, n: int, centres: Indices, free: Indices, settings: CoresetSettings, seed: int
) -> Selection:
    """``ellipsoid_coreset`` on checked points, picking among the ascending ``free`` rows."""
    if n == 0:
        return no_picks()
    n_labels = len(np.unique(centres)) + n
    clusters = settings.n_centers
    if clusters is None:
        clusters = 0 if len(centres) else DEFAULT_CENTERS
    if settings.objective == "coverage" or clusters > 1:
        expect_sampling(points, n, centres, seed, KMEANS_ROWS if clusters > 1 else 0)
    if clusters or not len(centres):  # With no centre at all, start from the row nearest the mean.
        start = _snapped_centres(points, min(max(clusters, 1), n), free, seed)
        centres, free = np.r_[centres, start], without(free, start)
    else:
        start = np.empty(0, np.int64)

    left, eta = n - len(start), settings.eta
    info: dict[str, object] = {"moved": 0, "sampled": False}
    if settings.objective == "farthest":
        rest = farthest_first(points, left, centres, free, eta=eta)
    else:
        radius = settings.radius or RADIUS_SHARE * budget_radius(points, n_labels, seed)
        info["radius"] = float(radius)
        rest = cover(
            points, left, centres, free, radius=radius, kernel="likelihood", eta=eta, seed=seed
        )
    first = Selection(start, np.full(len(start), rest.scores.max(initial=0.0)), info)
    return with_info(chain(first, rest), n_centers=len(start) if clusters else 0)


def _snapped_centres(points: Points, k: int, free: Indices, seed: int) -> Indices:
    if k == 1:
        return snap(points, points.mean()[None], free)
    sample = sample_rows(seed, np.arange(len(points)), max(KMEANS_ROWS, 40 * k))
    return snap(points, points.take(np.sort(sample)).kmeans(k, seed).centers, free)


def snap(points: Points, centres: Floats, free: Indices) -> Indices:
    """For each centre in turn, the nearest of the ascending ``free`` rows not yet taken."""
    offered = points.take(free)
    centres = centres[: len(free)]
    taken: dict[int, None] = {}
    nearest = offered.neighbors(min(4, len(free)), points.at(centres)).indices
    for centre, near in zip(centres, nearest, strict=True):
        if all(row in taken for row in near):
            near = offered.neighbors(len(taken) + 1, points.at(centre[None])).indices[0]
        taken[next(row for row in near if row not in taken)] = None
    return free[np.fromiter(taken, np.int64)]

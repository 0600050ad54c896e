"""ProbCover (Yehuda, Dekel, Hacohen and Weinshall, arXiv 2205.11320)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_count, as_number, as_positive
from gbald._random import sample_rows
from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald.kernels import DEFAULT_CENTERS, cover
from gbald.strategies._base import Declarations
from gbald.strategies._max_herding import EXACT_ROWS
from gbald.strategies._pool import Pool, learnable, task_of

#: The radius stays this share short of the nearest impure row, clear of rounding.
_CLEARANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class ProbCover(Declarations):
    """``"prob_cover"``: greedily cover the most rows with balls of one radius.

    Scores count the rows newly covered. Once all are, it goes on by farthest point. Beyond
    20,000 rows it works on a sample.

    Attributes:
        radius: δ, in the units of ``X``. By default the largest at which the share ``purity`` of
            all balls hold rows of one k-means cluster only.
        purity: From 0 to 1.
        n_classes: The k of that k-means. By default the number of labelled classes, or 10 while
            that is under two. If you know the number of classes, pass it.
    """

    tasks = TASK_NAMES
    takes = ("budget",)
    radius: float | None = None
    purity: float = 0.95
    n_classes: int | None = None

    def __post_init__(self) -> None:
        if self.radius is not None:
            as_positive(self.radius, "radius")
        as_number(self.purity, "purity", 0, 1)
        if self.n_classes is not None:
            as_count(self.n_classes, "n_classes", 2)

    def select(self, pool: Pool, n: int) -> Selection:
        return cover(
            pool.points,
            n,
            pool.covered,
            pool.candidates,
            radius=self.radius or self._pure_radius(pool),
            kernel="ball",
            exact_rows=EXACT_ROWS,
            seed=pool.seed,
            budget=pool.budget,
        )

    def _pure_radius(self, pool: Pool) -> float:
        rows = sample_rows(pool.seed, np.arange(len(pool.points)), EXACT_ROWS, "purity")
        points, k = pool.points.take(np.sort(rows)), DEFAULT_CENTERS
        if task_of(pool).one_class_per_row and (labels := learnable(pool)) is not None:
            k = len(np.unique(labels.values))
        clusters = points.kmeans(min(self.n_classes or k, len(points)), pool.seed).labels
        if (clusters == clusters[0]).all():
            return 1.0
        # A ball is pure until it reaches the nearest row of another cluster.
        reach = np.empty(len(points))
        for cluster in np.unique(clusters):
            inside, outside = (np.flatnonzero((clusters == cluster) == side) for side in (1, 0))
            reach[inside] = points.take(outside).neighbors(1, points.take(inside)).distances[:, 0]
        impure = min(int((1 - self.purity) * len(reach)), len(reach) - 1)
        return float(np.sort(reach)[impure]) * (1 - _CLEARANCE) or 1.0

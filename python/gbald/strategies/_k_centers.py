"""Greedy k-centres as a strategy."""

from dataclasses import dataclass

from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald.kernels import farthest_first
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool


@dataclass(frozen=True)
class KCenters(Declarations):
    """``"k_centers"``: see ``gbald.k_centers``."""

    tasks = TASK_NAMES
    takes = ("budget",)
    any_metric = True
    streams = True

    def select(self, pool: Pool, n: int) -> Selection:
        return farthest_first(
            pool.points, n, pool.covered, pool.candidates, seed=pool.seed, budget=pool.budget
        )

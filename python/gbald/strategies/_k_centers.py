"""Greedy k-centres as a strategy."""

from dataclasses import dataclass
from typing import ClassVar

from gbald._selection import Selection
from gbald.kernels.maxmin import farthest_first
from gbald.strategies._base import Needs
from gbald.strategies._pool import Pool


@dataclass(frozen=True)
class KCenters:
    """``"k_centers"``: see ``gbald.k_centers``."""

    needs: ClassVar[Needs] = "nothing"

    def select(self, pool: Pool, n: int) -> Selection:
        return farthest_first(pool._points, n, pool.covered, pool.candidates, seed=pool.seed)

"""GAL (Cao, "A Divide-and-Conquer Approach to Geometric Sampling for Active Learning")."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from gbald._checks import as_count, as_flag, check_choice
from gbald._selection import Selection, ascending
from gbald._tasks import TASK_NAMES
from gbald._typing import Method
from gbald.kernels import budget_radius, check_shares, cover, rank_at
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool


@dataclass(frozen=True, kw_only=True)
class GAL(Declarations):
    """``"gal"``: rows on cluster boundaries, found by the knight's tour. It needs no model.

    The U candidates are sorted by ascending ``gbald.tour_scores`` over the whole pool, and the
    n ranks after min(⌈U·inner⌉, U − n) are picked, with those scores.

    Attributes:
        k: Neighbours a row, cut to what the pool has.
        inner, outer: The boundary's ranks, as in ``gbald.boundary_points``.
        spread: Pick by coverage among all boundary rows instead, so that a batch does not
            bunch. Scores are then coverage gains.
        method: As in ``gbald.tour_scores``.
    """

    tasks = TASK_NAMES
    takes = ()
    any_metric = True
    streams = True
    k: int = 20
    inner: float = 0.7
    outer: float = 0.95
    spread: bool = False
    method: Method = "auto"

    def __post_init__(self) -> None:
        as_count(self.k, "k", 1)
        as_flag(self.spread, "spread")
        # Only spread reads outer, so a high inner is fine without it.
        check_shares(self.inner, self.outer if self.spread else 1.0)
        check_choice(self.method, "method", get_args(Method))

    def select(self, pool: Pool, n: int) -> Selection:
        points, free = pool.points, pool.candidates
        k = min(self.k, len(points) - 1)
        scores = points.tour_scores(k, self.method, pool.seed) if k else np.zeros(1)
        ranked = free[ascending(scores[free])]
        low = min(rank_at(self.inner, len(free)), len(free) - n)
        if not self.spread:
            picks = ranked[low : low + n]
            return Selection(picks, scores[picks], {"k": k})

        boundary = np.sort(ranked[low : max(rank_at(self.outer, len(free)), low + n)])
        weights = np.zeros(len(points))
        weights[boundary] = 1.0
        radius = budget_radius(points.take(boundary), len(pool.covered) + n, pool.seed)
        return cover(
            points, n, pool.covered, boundary, radius=radius, weights=weights, seed=pool.seed
        )

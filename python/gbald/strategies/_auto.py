"""The default strategy: coverage of the pool, weighted by uncertainty."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gbald._selection import Selection
from gbald._typing import Floats
from gbald.kernels.coverage import budget_radius, cover
from gbald.strategies._base import Needs
from gbald.strategies._pool import Pool
from gbald.strategies._predictions import can_predict, scores


@dataclass(frozen=True)
class Auto:
    """``"auto"``: pick the rows that cover most of what the model is unsure about.

    It greedily maximises Σ_i u_i max(0, k(i, x) − c_i), where k = exp(−d²/r²), c_i is the largest
    k(i, ·) over the covered rows and earlier picks, and u_i is 1 − margin (1 with no model). This
    is UHerding (Bae et al., arXiv 2412.20644) with the bandwidth r set by the label budget.
    Beyond 5,000 rows it works on a sample drawn by u. Scores are the gains.
    """

    needs: ClassVar[Needs] = "predictions"

    def select(self, pool: Pool, n: int) -> Selection:
        points, covered, seed = pool._points, pool.covered, pool.seed
        radius = budget_radius(points, len(covered) + n, seed)
        return cover(
            points, n, covered, pool.candidates, radius=radius, weights=_need(pool), seed=seed
        )


def _need(pool: Pool) -> Floats:
    """How much each row needs a label nearby."""
    importance = np.ones(len(pool.X)) if pool.weights is None else pool.weights
    unsure = np.zeros(len(pool.X))
    if pool.uncertainty is not None:
        unsure[pool.scored] = pool.uncertainty
    elif can_predict(pool):
        unsure[pool.scored] = scores(pool, "margin", pool.scored)
    unsure[pool.covered] = 0
    need = unsure * importance
    return need if need.any() else importance

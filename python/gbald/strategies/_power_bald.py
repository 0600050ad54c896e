"""PowerBALD (Kirsch et al., "Stochastic Batch Acquisition", arXiv 2106.12059)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_number
from gbald._random import row_uniforms
from gbald._selection import Selection
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._random import cold_start


@dataclass(frozen=True, kw_only=True)
class PowerBALD(Declarations):
    """``"power_bald"``: draw rows without replacement, in proportion to BALD to a power.

    Scores are ``beta`` log BALD plus Gumbel noise. The cold start is random. Under a budget
    with costs, BALD ÷ cost takes the place of BALD.

    Attributes:
        beta: The power. 0 is random sampling, and large values approach ``"bald"``.
    """

    needs = "draws"
    tasks = ("classification", "multilabel")
    takes = ("budget",)
    any_metric = True
    beta: float = 1.0

    def __post_init__(self) -> None:
        as_number(self.beta, "beta", 0, 1e6)

    def select(self, pool: Pool, n: int) -> Selection:
        if not pool.can_predict:
            return cold_start(pool, n)
        rows = pool.candidates
        bald = pool.budget.per_cost(rows, pool.scores("bald", rows))
        bald = np.maximum(bald, np.finfo(np.float64).tiny)
        # Fresh noise each round, or a loop with one seed would favour the same rows throughout.
        noise = -np.log(-np.log(row_uniforms(pool.seed, rows, f"gumbel {len(pool.covered)}")))
        return pool.best(self.beta * np.log(bald) + noise, n)

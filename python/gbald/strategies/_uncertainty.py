"""Strategies that take the most uncertain rows.

With no predictions and under two labelled classes they pick at random, and set
``info["cold_start"]``. With tags, a score is the mean over the tags, each read as two classes.
Under a budget with costs, the rows are ranked by score ÷ cost. An item's score is the sum of its
parts' scores.
"""

from dataclasses import dataclass
from typing import ClassVar

from gbald._selection import Selection
from gbald.kernels import Measure
from gbald.strategies._base import Declarations, Needs
from gbald.strategies._pool import Pool
from gbald.strategies._random import cold_start


@dataclass(frozen=True)
class _MostUncertain(Declarations):
    needs: ClassVar[Needs] = "predictions"
    tasks = ("classification", "multilabel")
    takes = ("budget", "items")
    any_metric = True
    streams = True
    _measure: ClassVar[Measure]

    def select(self, pool: Pool, n: int) -> Selection:
        if not pool.can_predict:
            return cold_start(pool, n)
        return pool.best(pool.scores(self._measure, pool.candidates), n, per_cost=True)


class BALD(_MostUncertain):
    """``"bald"``: the rows on which the draws disagree most (Houlsby et al.; GBALD Eq. 1)."""

    needs = "draws"
    _measure = "bald"


class Entropy(_MostUncertain):
    """``"entropy"``: the highest entropy of the mean prediction (GBALD Eq. 16)."""

    _measure = "entropy"


class VariationRatio(_MostUncertain):
    """``"variation_ratio"``: the highest 1 − largest mean probability (GBALD Eq. 15)."""

    _measure = "variation_ratio"


class Margin(_MostUncertain):
    """``"margin"``: the smallest gap between the two largest probabilities; scores are 1 − gap."""

    _measure = "margin"

"""The search for the rows with the highest or the lowest measured value."""

from dataclasses import dataclass

from gbald._selection import Selection, with_info
from gbald.strategies._auto import Auto
from gbald.strategies._base import Declarations
from gbald.strategies._best.batch import pick_batch
from gbald.strategies._best.values import fit_beliefs
from gbald.strategies._pool import Pool, learnable, without_labels


class _Search(Declarations):
    tasks = ("regression",)
    takes = ("budget",)
    streams = True
    any_metric = True

    def select(self, pool: Pool, n: int) -> Selection:
        if (labels := learnable(pool)) is None:
            return with_info(Auto().select(without_labels(pool), n), cold_start=True)
        return pick_batch(pool, n, fit_beliefs(pool, labels, self.direction))


@dataclass(frozen=True)
class Maximize(_Search):
    """``"maximize"``: the rows that are likeliest to have the highest measured values."""

    direction = 1


@dataclass(frozen=True)
class Minimize(_Search):
    """``"minimize"``: as ``Maximize``, for the lowest values."""

    direction = -1

"""Random sampling: the baseline, and the cold start of methods that need a model."""

from dataclasses import dataclass

from gbald._random import row_uniforms
from gbald._selection import Selection, with_info
from gbald._tasks import TASK_NAMES
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, best_choices


@dataclass(frozen=True)
class Random(Declarations):
    """``"random"``: uniform picks without replacement, scored by the random key that chose them.

    Under a budget it passes over the rows that do not fit, and does not prefer cheap ones.
    With items, each has the same chance, however many parts it has.
    """

    tasks = TASK_NAMES
    takes = ("budget", "items")
    any_metric = True
    streams = True

    def select(self, pool: Pool, n: int) -> Selection:
        ids = pool.candidates if pool.items is None else pool.items.ids[pool.items.candidates]
        return best_choices(pool, row_uniforms(pool.seed, ids, "random"), n)


def cold_start(pool: Pool, n: int) -> Selection:
    """Random picks, marked as made for want of a model."""
    return with_info(Random().select(pool, n), cold_start=True)

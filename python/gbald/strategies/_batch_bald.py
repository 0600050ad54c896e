"""BatchBALD as a strategy."""

from dataclasses import dataclass
from typing import ClassVar

from gbald._selection import Selection
from gbald.kernels.batch_bald import check_samples, joint_picks
from gbald.strategies._base import Needs
from gbald.strategies._pool import Pool
from gbald.strategies._predictions import can_predict, draws
from gbald.strategies._random import cold_start


@dataclass(frozen=True, kw_only=True)
class BatchBALD:
    """``"batch_bald"``: see ``gbald.batch_bald``. Its cold start is random."""

    needs: ClassVar[Needs] = "draws"
    n_samples: int = 10_000

    def __post_init__(self) -> None:
        check_samples(self.n_samples)

    def select(self, pool: Pool, n: int) -> Selection:
        if not can_predict(pool):
            return cold_start(pool, n)
        picks = joint_picks(*draws(pool), n, self.n_samples, pool.seed, pool._points.run)
        return Selection(pool.candidates[picks.indices], picks.scores, picks.info)

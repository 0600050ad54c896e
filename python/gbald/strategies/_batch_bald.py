"""BatchBALD as a strategy."""

from dataclasses import dataclass

from gbald._selection import Selection
from gbald.kernels import check_samples
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, draws_of
from gbald.strategies._random import cold_start


@dataclass(frozen=True, kw_only=True)
class BatchBALD(Declarations):
    """``"batch_bald"``: see ``gbald.batch_bald``. Its cold start is random."""

    needs = "draws"
    takes = ()
    any_metric = True
    n_samples: int = 10_000

    def __post_init__(self) -> None:
        check_samples(self.n_samples)

    def select(self, pool: Pool, n: int) -> Selection:
        if not pool.can_predict:
            return cold_start(pool, n)
        probs, places = draws_of(pool, pool.candidates)
        picks = probs.joint_picks(places, n, self.n_samples, pool.seed)
        return Selection(pool.candidates[picks.indices], picks.scores, picks.info)

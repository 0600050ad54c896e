"""MaxHerding (Bae, Noh and Sutherland, arXiv 2407.12212)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_positive
from gbald._random import sample_rows
from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald.kernels import cover
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._shared import centre_and_scale

#: Up to this many rows the picks are exact.
EXACT_ROWS = 20_000
_BANDWIDTH_ROWS = 512


@dataclass(frozen=True, kw_only=True)
class MaxHerding(Declarations):
    """``"max_herding"``: greedy coverage of the pool by the kernel exp(−d²/bandwidth²).

    It is exact, in quadratic time and linear memory, up to 20,000 rows, and samples that many
    beyond. Scores are coverage gains.

    Attributes:
        bandwidth: In the units of ``X``. The default is the published 1 on normalised features:
            1 under the cosine metric, else the root mean square distance between rows over √2.
            For Euclidean rows, that is the root mean square distance to the mean row.
    """

    tasks = TASK_NAMES
    takes = ("budget",)
    any_metric = True
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            as_positive(self.bandwidth, "bandwidth")

    def select(self, pool: Pool, n: int) -> Selection:
        return cover(
            pool.points,
            n,
            pool.covered,
            pool.candidates,
            radius=self.bandwidth or unit_bandwidth(pool),
            exact_rows=EXACT_ROWS,
            seed=pool.seed,
            budget=pool.budget,
        )


def unit_bandwidth(pool: Pool) -> float:
    """The distance that would be 1 on normalised features."""
    points = pool.points
    if points.metric.unit_rows:
        return 1.0
    if points.metric.euclidean:
        return centre_and_scale(points, pool.seed)[1]
    sample = points.take(sample_rows(pool.seed, np.arange(len(points)), _BANDWIDTH_ROWS))
    return float(np.sqrt(sample.exact_squares(None).mean() / 2)) or 1.0

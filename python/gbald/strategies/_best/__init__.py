"""The search for the rows with the highest or the lowest measured value.

``values`` turns the measurements into a score for every row, and ``batch`` turns the scores into
picks. The Gaussian process behind the scores is in ``_model/surrogate.py``.
"""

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
    """``"maximize"``: the rows that are likeliest to have the highest measured values.

    A Gaussian process is fitted to the ranks of the values, so their unit and one wild value do not
    matter. Each pick has the highest mean plus one standard deviation, given that the pending rows
    and the earlier picks will be measured too. Scores are those sums, in standard deviations of
    the transformed ranks. With ``model``, its predictions rank the rows instead.

    - Near copies of a pick, a pending row or a failed row come last. Near copies of measured rows
      take at most a quarter of a batch.
    - A labelled row whose value is None, NaN or infinite has failed. If failures can be predicted
      from the features, rows that are likely to fail score less.
    - Until two values differ, it covers the pool as ``"auto"`` does, and sets
      ``info["cold_start"]``.
    - Under a ``Budget``, a row that costs twice as much as another must score 0.23 more.

    Of more than 30,000 candidates, a quick fit keeps that many for the full one. So a large pool
    takes O(N D) time, and memory for a few numbers a row.

    Example:
        >>> import gbald
        >>> X = [[x] for x in range(11)]
        >>> known = {"labeled": [0, 3, 5, 7, 10], "labels": [1.0, 4.0, 9.0, 8.0, 2.0]}
        >>> list(gbald.select(X, 1, task="regression", strategy="maximize", **known))
        [6]
    """

    direction = 1


@dataclass(frozen=True)
class Minimize(_Search):
    """``"minimize"``: as ``Maximize``, for the lowest values."""

    direction = -1

"""The search for the rows with the highest or the lowest measured value."""

from dataclasses import dataclass

import numpy as np

from gbald._model import fit_surrogate
from gbald._selection import Selection, with_info
from gbald.strategies._auto import Auto
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, learnable, without_labels
from gbald.strategies._shared import best_apart


class _Search(Declarations):
    tasks = ("regression",)
    takes = ()
    streams = True
    any_metric = True

    def select(self, pool: Pool, n: int) -> Selection:
        from scipy.stats import norm, rankdata

        if (labels := learnable(pool)) is None:
            return with_info(Auto().select(without_labels(pool), n), cold_start=True)
        labels, free = labels.take(np.argsort(labels.rows)), pool.candidates
        if pool.model is None:
            targets = norm.ppf(rankdata(self.direction * labels.values) / (len(labels) + 1))
            model = fit_surrogate(pool.features, labels.rows, targets, pool.seed)
            scores = model.means(pool.features)[free]
        else:
            scores = self.direction * pool.predictions(free)[:, 0]
        best = best_apart(pool.features, free, scores, n, pool.pending, pool.seed)
        return Selection(free[best], scores[best])


@dataclass(frozen=True)
class Maximize(_Search):
    """``"maximize"``: the rows that are likeliest to have the highest measured values."""

    direction = 1


@dataclass(frozen=True)
class Minimize(_Search):
    """``"minimize"``: as ``Maximize``, for the lowest values."""

    direction = -1

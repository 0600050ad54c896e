"""What the measurements say about the other rows: their values, and their risk of failing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gbald._model import Predictor, Rows, Surrogate, clip_wild_values, count, per_row, take, train
from gbald._tasks import Labels
from gbald._typing import Floats
from gbald.kernels import Metric, Points, metric_named
from gbald.strategies._pool import Pool

#: A row's score is its predicted mean plus this many standard deviations.
OPTIMISM = 1.0
#: A wild value counts as at most this many standard deviations from what the others predict.
WILD_DEVIATIONS = 2.5
#: The share of the normal distribution that ``rank_scores`` cuts off, with few measurements and
#: with many. A positive share is cut from the lower tail, and a negative one from the upper tail.
_CUTS, _CUT_AT_SIZES = (0.7, -0.5), (250, 1000)

#: Gives one number for each of some rows.
Estimate = Callable[[Rows], Floats]


@dataclass(frozen=True)
class Scorer:
    """Scores rows, so that higher is better in either direction. It can be sent to a worker.

    Attributes:
        value: Gives the standardised value to hope for, if the measurement works.
        risk: Gives the chance that it fails, or None if that cannot be predicted.
        worst: The worst standardised value so far, which is all that a failure is worth.
    """

    value: Estimate
    risk: Estimate | None
    worst: float

    def __call__(self, rows: Rows) -> Floats:
        """Return the scores. Rows that are streamed are read once."""
        return rows.per_row(self._of_part) if isinstance(rows, Points) else self._of_part(rows)

    def chances_of_failing(self, rows: Rows) -> Floats:
        return np.zeros(count(rows)) if self.risk is None else self.risk(rows)

    def discounted(self, values: Floats, chances_of_failing: Floats) -> Floats:
        return values - chances_of_failing * (values - self.worst).clip(0)

    def _of_part(self, rows: Rows) -> Floats:
        return self.discounted(self.value(rows), self.chances_of_failing(rows))


class Beliefs(NamedTuple):
    """What has been learnt from the measurements.

    Attributes:
        process: The Gaussian process, or None if the user's model predicts the values.
        rough: A scorer that is quick enough for every row of a large pool.
        full: The best scorer.
    """

    process: Surrogate | None
    rough: Scorer
    full: Scorer


def fit_beliefs(pool: Pool, labels: Labels, direction: int) -> Beliefs:
    labels, risk = labels.take(np.argsort(labels.rows)), _fit_risk(pool)
    if pool.model is not None:
        labels = clip_wild_values(labels)
        targets, centre, unit = labels.standardised()
        fitted = train(pool.features, labels, pool.seed, pool.model)
        value = partial(_by_model, fitted, centre, direction * unit)
        scorer = Scorer(value, risk, float((direction * targets).min()))
        return Beliefs(None, scorer, scorer)
    targets = rank_scores(direction * labels.values, metric_named(pool.metric))
    targets = _with_wild_values_tamed(pool, labels, targets)
    process = Surrogate(pool.features, labels.rows, targets, pool.seed)
    full = Scorer(process.estimator(OPTIMISM), risk, float(targets.min()))
    return Beliefs(process, replace(full, value=process.estimator(OPTIMISM, is_rough=True)), full)


def rank_scores(values: Floats, metric: Metric) -> Floats:
    """Replace each value by the quantile of a cut normal distribution at its rank, standardised.

    The picks are then the same on any scale, logarithmic or not, and long tails do no harm.

    Early in a search the few best rows are its only leads, so the lower tail is cut off: that
    spreads the best values out, and makes the poor ones nearly alike. The cut shrinks to nothing
    as measurements are added. Under Tanimoto it then moves to the upper tail, since fingerprints
    say little about the order of hundreds of good molecules. Smooth values would lose by that.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    cut = float(np.interp(np.log(len(values)), np.log(_CUT_AT_SIZES), _CUTS))
    if metric.name != "tanimoto":
        cut = max(cut, 0)
    shares = (rankdata(values) - 0.5) / len(values)
    scores = ndtri(max(cut, 0) + (1 - abs(cut)) * shares)
    return np.asarray((scores - scores.mean()) / scores.std())


def _with_wild_values_tamed(pool: Pool, labels: Labels, targets: Floats) -> Floats:
    """Keep the target of a value far from all others within what the others allow for its row.

    It may be a slip or a real find. So it stays a lead unless the rows around it speak against it.
    """
    is_wild = clip_wild_values(labels).values != labels.values
    if not is_wild.any():
        return targets
    others = Surrogate(pool.features, labels.rows[~is_wild], targets[~is_wild], pool.seed)
    means, covariance = others.posterior(take(pool.features, labels.rows[is_wild]))
    deviations = others.amplitude * np.sqrt(covariance.diagonal().clip(0) + others.noise)
    reach, tamed = WILD_DEVIATIONS * deviations, targets.copy()
    tamed[is_wild] = targets[is_wild].clip(means - reach, means + reach)
    return tamed


def _by_model(fitted: Predictor, centre: float, unit: float, rows: Rows) -> Floats:
    width = fitted.width + (rows.columns if isinstance(rows, Points) else 0)
    return (per_row(rows, fitted.predict, width)[:, 0] - centre) / unit


def _fit_risk(pool: Pool) -> Estimate | None:
    """Fit a second process to which measurements failed, unless they seem to fail at random."""
    if not len(pool.failed):
        return None
    rows = np.union1d(pool.labeled, pool.failed)
    has_failed = np.isin(rows, pool.failed)
    rate = float(has_failed.mean())
    process = Surrogate(pool.features, rows, has_failed - rate, pool.seed, is_rough=True)
    if not process.beats_chance():
        return None
    return partial(_chance, rate, process.estimator(0.0))


def _chance(rate: float, excess: Estimate, rows: Rows) -> Floats:
    return (rate + excess(rows)).clip(0, 1)

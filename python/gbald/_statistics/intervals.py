"""Estimates with intervals, from rows that were drawn with known probabilities.

An audit draws one row from each stratum, which is too few to measure the variance within it. So the
rows are passed in the order of their strata, and the variance is estimated from the differences
between neighbours. A plain random sample may be in any order that does not depend on its outcomes.
"""

from typing import NamedTuple

import numpy as np

from gbald._typing import Array, Floats


class Estimate(NamedTuple):
    """A ``value``, and the ``low`` and ``high`` ends of its interval."""

    value: float
    low: float
    high: float


class _Mean(NamedTuple):
    value: float
    variance: float
    #: The share of the estimate that one row typically carries; 0 if every row was drawn.
    row_share: float
    #: How much wider the interval is for having few rows: Student's quantile over the normal one.
    widening: float


def _weighted_mean(values: Array, inclusion: Floats, among: Array | None, tail: float) -> _Mean:
    from scipy.special import ndtri, stdtrit

    weights = 1 / inclusion if among is None else np.where(among, 1 / inclusion, 0)
    weights /= weights.sum()
    value = float(weights @ values)
    undrawn = 1 - inclusion
    steps = np.diff(weights * (values - value) * np.sqrt(undrawn))
    variance = float(steps @ steps) * len(values) / (2 * max(len(steps), 1))
    tail = min(tail, 0.49)  # At 0.5 both quantiles are 0, and their ratio is undefined.
    widening = stdtrit(1 / (weights @ weights), tail) / ndtri(tail)
    return _Mean(value, variance, float(weights**2 @ undrawn), float(widening))


def estimate_share(
    hits: Array, inclusion: Floats, confidence: float, among: Array | None = None
) -> Estimate:
    """The share of the pool's rows that are ``hits``, or of those that are ``among`` some.

    The interval is Jeffreys', for the size of a plain random sample that would have the same
    variance (Korn and Graubard 1998). Jeffreys' prior adds half a hit and half a miss. Here each
    has the weight of a typical row, so the interval allows for errors among the rarely drawn rows
    even when none was seen.
    """
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    value, variance, row_share, widening = _weighted_mean(hits, inclusion, among, tail)
    counted = hits if among is None else hits[among]
    if counted.min() == counted.max():
        value = float(counted[0])  # Exactly 0 or 1, without rounding errors.
    if not row_share:
        return Estimate(value, value, value)
    centre = (value + row_share / 2) / (1 + row_share)
    of_prior = row_share**2 * (centre**2 + (1 - centre) ** 2) / 2
    spread = (variance + of_prior) / (1 + row_share) ** 2
    size = centre * (1 - centre) / spread / widening**2

    def lowest(share: float, mean: float, seen: int, missed: int) -> float:
        # With one row or none on a side, Jeffreys' interval is too short (Brown et al. 2001).
        if seen <= 1:
            return 0.0
        prior = 0.5 if missed <= 1 else 0.0
        return min(share, float(betaincinv(mean * size, (1 - mean) * size + prior, tail)))

    seen, missed = int(counted.sum()), int((~counted).sum())
    low, high = lowest(value, centre, seen, missed), 1 - lowest(1 - value, 1 - centre, missed, seen)
    return Estimate(value, low, max(high, value))


def estimate_mean(
    sizes: Floats, inclusion: Floats, confidence: float, among: Array | None = None
) -> Estimate:
    """The pool's mean of non-negative ``sizes``, such as errors.

    Such values are skewed, so the interval is made for the logarithm of the mean.
    """
    from scipy.special import ndtri

    tail = (1 - confidence) / 2
    value, variance, _, widening = _weighted_mean(sizes, inclusion, among, tail)
    factor = float(np.exp(-ndtri(tail) * widening * np.sqrt(variance) / value)) if value else 1.0
    return Estimate(value, value / factor, value * factor)

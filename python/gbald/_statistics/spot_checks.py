"""How many wrong guesses random tests can miss, and how often to test.

Go through the rows in any order, fix each row's guess, and then test it with probability ``rate``.
Each wrong guess is caught with that probability, whatever happened before. So the number that are
missed before the n-th one is caught has the negative binomial distribution, however the guesses
and their order were chosen.
"""

import numpy as np

from gbald._typing import Array, Floats

#: The bound may fail this often.
RISK = 0.05
#: The middles of the five fifths of a standard normal distribution.
_NORMAL_POINTS = np.array([-1.28, -0.52, 0.0, 0.52, 1.28])
_MOST_CANDIDATES = 200


def lowest_rate(catches: Array | int, budget: int) -> Floats:
    """The lowest rate at which over ``budget`` errors are rarely missed before the last catch."""
    from scipy.special import betaincinv

    # P(NegBin(n, r) <= B) is the regularised incomplete beta function I_r(n, B + 1).
    return np.asarray(betaincinv(catches, budget + 1, 1 - RISK))


def catches_allowed(rate: float, budget: int, most: int) -> int:
    """The largest n up to ``most`` for which stopping at the n-th catch keeps to the budget."""
    rates = lowest_rate(np.arange(1, most + 1), budget)
    # The rate was stored after the same calculation, perhaps by another version of SciPy.
    return int(np.count_nonzero(rates <= rate * (1 + 1e-9)))


def choose_rate(error_chances: Floats, budget: int, doubt: float) -> tuple[float, int]:
    """The rate, and the catch to stop at, that are expected to leave the most rows untested.

    Args:
        error_chances: For each row, in the order of testing, the chance that its guess is wrong.
        budget: How many wrong guesses may be missed.
        doubt: How far the chances may be off, as the standard deviation of a factor's logarithm.
    """
    expected_errors = np.cumsum(error_chances)
    catches = np.unique(np.geomspace(1, 4 * budget + 4, _MOST_CANDIDATES).astype(np.int64))
    rates = lowest_rate(catches, budget)
    # The n-th catch comes after about n / rate errors, give or take this many.
    errors_passed = catches / rates
    spread = np.sqrt(catches * (1 - rates)) / rates
    by_luck = errors_passed + _NORMAL_POINTS[:, None] * spread
    outcomes = by_luck * np.exp(doubt * _NORMAL_POINTS)[:, None, None]
    rows_passed = np.searchsorted(expected_errors, outcomes).mean(axis=(0, 1))
    best = int(np.argmax((1 - rates) * rows_passed))
    return float(rates[best]), int(catches[best])

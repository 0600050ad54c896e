"""The rate of testing and the catch to stop at, against SciPy's negative binomial."""

import numpy as np
import pytest
from scipy.stats import nbinom

from gbald._statistics import catches_allowed, choose_rate


@pytest.mark.parametrize("budget", [1, 7, 114, 2500])
@pytest.mark.parametrize("rate", [0.01, 0.2, 0.9])
def test_the_last_catch_is_the_largest_that_keeps_the_risk(rate, budget):
    risks = nbinom.sf(budget, np.arange(1, 30_001), rate)
    assert catches_allowed(rate, budget, 30_000) == np.count_nonzero(risks <= 0.05)


@pytest.mark.parametrize("budget", [1, 50, 5000])
def test_a_chosen_rate_uses_all_of_the_risk_and_no_more(budget):
    rate, catches = choose_rate(np.linspace(0, 0.5, 20 * budget), budget, doubt=0.3)
    assert nbinom.sf(budget, catches, rate) == pytest.approx(0.05)
    assert catches_allowed(rate, budget, 10 * catches) == catches


def test_better_guesses_are_tested_less_often():
    good, poor = (choose_rate(np.full(4000, chance), 200, 0.3)[0] for chance in (0.005, 0.06))
    assert 3 * good < poor

"""Draws that never disagree say nothing about the rows, so no strategy may pick by them."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import gbald
from gbald.strategies._registry import REGISTRY

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
NEED_DRAWS = [name for name, strategy in REGISTRY.items() if strategy.needs == "draws"]


@pytest.mark.parametrize("n_draws", [1, 5])
@pytest.mark.parametrize("strategy", NEED_DRAWS)
def test_identical_draws_are_refused(strategy, n_draws):
    probs = RNG.dirichlet(np.ones(3), (60, 1)).repeat(n_draws, axis=1)
    with pytest.raises(ValueError, match="draws are identical"):
        gbald.select(X, 5, labeled=range(25), probs=probs, strategy=strategy)
    with pytest.raises(ValueError, match="draws are identical"):
        gbald.batch_bald(probs, 5)
    assert len(gbald.select(X, 5, probs=probs, strategy="margin")) == 5


def test_an_estimator_whose_bootstraps_agree_everywhere_is_refused():
    y = np.arange(60) % 2
    known = {"labeled": range(40), "labels": y[:40], "model": DecisionTreeClassifier()}
    with pytest.raises(ValueError, match="draws are identical"):
        gbald.select(X + 100 * y[:, None], 5, **known, strategy="bald")

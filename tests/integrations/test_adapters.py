import functools
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

import gbald
from gbald.integrations import baal, modal

X, Y = make_blobs(80, centers=3, random_state=0)


@pytest.fixture
def query_strategy():
    pytest.importorskip("skactiveml")
    from gbald.integrations.skactiveml import QueryStrategy

    return QueryStrategy


@pytest.mark.parametrize("strategy", gbald.strategy_names())
def test_in_scikit_activemls_loop(query_strategy, strategy):
    from skactiveml.classifier import ParzenWindowClassifier

    chooser = clone(query_strategy(strategy, random_state=0))
    model, y = ParzenWindowClassifier(classes=[0, 1, 2], random_state=0), np.full(80, np.nan)
    for _ in range(3):
        picks = chooser.query(X, y, clf=model, batch_size=4)
        assert np.isnan(y[picks]).all()
        y[picks] = Y[picks]
    assert np.isfinite(y).sum() == 12


def test_candidates_and_utilities(query_strategy):
    y = np.where(np.arange(80) < 6, np.array(["a", "b", "c"])[Y], "?")
    chooser = query_strategy("k_centers", missing_label="?")
    rows = np.array([40, 9, 33, 70, 21])
    picks, utilities = chooser.query(X, y, candidates=rows, batch_size=3, return_utilities=True)
    expected = gbald.select(X, 3, labeled=range(6), candidates=rows, strategy="k_centers")
    np.testing.assert_array_equal(picks, expected.indices)
    np.testing.assert_array_equal(np.nanargmax(utilities, axis=1), picks)
    assert np.isfinite(utilities).sum(axis=1).tolist() == [5, 4, 3]
    np.testing.assert_array_equal(
        rows[chooser.query(X, y, candidates=X[rows], batch_size=3)], picks
    )


def learner(rows, seed=0):
    weights = np.random.default_rng(seed).exponential(size=len(Y[rows]))
    model = LogisticRegression().fit(X[rows], Y[rows], weights)
    return SimpleNamespace(
        estimator=model, X_training=X[rows], y_training=Y[rows], predict_proba=model.predict_proba
    )


def test_modal_picks_are_rows_of_its_pool():
    taught = learner(slice(0, 10))
    picks, scores = functools.partial(modal.query, strategy="margin")(taught, X[10:], n_instances=2)
    expected = gbald.select(X[10:], 2, probs=taught.predict_proba(X[10:]), strategy="margin")
    assert gbald.Selection(picks, scores) == expected
    assert list(modal.query(SimpleNamespace(X_training=None), X, 3)[0]) == list(gbald.select(X, 3))


def test_a_modal_committee_gives_draws():
    members = [learner(slice(0, 10), seed) for seed in range(3)]
    draws = np.stack([member.predict_proba(X[10:]) for member in members], axis=1)
    picks, _ = modal.query(SimpleNamespace(learner_list=members), X[10:], strategy="bald")
    assert picks.tolist() == [gbald.bald_scores(draws).argmax()]


def test_baal_ranks_every_row():
    draws = np.random.default_rng(0).dirichlet(np.ones(3), (80, 3))
    predictions = draws.transpose(0, 2, 1)
    heuristic = baal.Heuristic(query_size=4, strategy="gbald", features=lambda: X)
    ranks, scores = heuristic.get_ranks(predictions)
    assert sorted(ranks) == list(range(80))
    assert list(ranks[:4]) == list(gbald.select(X, 4, probs=draws, strategy="gbald"))
    np.testing.assert_allclose(scores, gbald.bald_scores(draws))
    np.testing.assert_array_equal(heuristic(iter(np.split(np.log(predictions), 2))), ranks)
    with pytest.raises(ValueError, match=r"\(rows, classes, draws\)"):
        heuristic(predictions[:, :, 0])
    with pytest.raises(ValueError, match="80 rows for 30 predictions"):
        heuristic(predictions[:30])

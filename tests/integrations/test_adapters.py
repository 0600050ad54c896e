import functools
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gbald
from gbald.integrations import baal, modal

X, Y = make_blobs(80, centers=3, random_state=0)


@pytest.fixture
def query_strategy():
    pytest.importorskip("skactiveml")
    from gbald.integrations.skactiveml import QueryStrategy

    return QueryStrategy


@pytest.mark.parametrize("strategy", sorted({*gbald.strategy_names()} - {"maximize", "minimize"}))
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


def test_modal_uses_an_estimator_that_was_fitted_elsewhere():
    model = LogisticRegression().fit(X[:10], Y[:10])
    taught = SimpleNamespace(estimator=model, X_training=None, y_training=None)
    expected = gbald.select(X, 3, probs=model.predict_proba(X), strategy="margin")
    assert list(modal.query(taught, X, 3, strategy="margin")[0]) == list(expected)
    taught.estimator = LogisticRegression()
    assert list(modal.query(taught, X, 3)[0]) == list(gbald.select(X, 3))


def test_modal_takes_one_hot_labels():
    taught = SimpleNamespace(estimator=None, X_training=X[:10], y_training=Y[:10])
    expected = modal.query(taught, X[10:], 3)[0]
    taught.y_training = np.eye(3)[Y[:10]]
    np.testing.assert_array_equal(modal.query(taught, X[10:], 3)[0], expected)
    taught.y_training = np.ones((10, 3))
    with pytest.raises(ValueError, match="one class a row"):
        modal.query(taught, X[10:])


@pytest.mark.parametrize("strategy", ["margin", "auto"])
@pytest.mark.parametrize("form", ["texts", "sparse", "frame"])
def test_modal_takes_what_its_pipeline_takes(strategy, form):
    rows = ["good film", "bad film", "good book", "bad book", "good good", "a film", "bad bad"]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    if form == "sparse":
        rows, model = TfidfVectorizer().fit_transform(rows), LogisticRegression()
    elif form == "frame":
        cells = {"kind": list("ababacb"), "size": [1.5, 1.5, 2.5, 2.5, 1.5, 2, 1.5]}
        rows = pytest.importorskip("pandas").DataFrame(cells)
        model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    y = [1, 0, 1, 0]
    taught = SimpleNamespace(estimator=model.fit(rows[:4], y), X_training=rows[:4], y_training=y)
    assert modal.query(taught, rows[4:], strategy=strategy)[0].tolist() == [1]

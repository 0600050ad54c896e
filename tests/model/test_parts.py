"""Each part of the built-in model against an outside library or a plain formula."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from gbald._model import Learner, fit_scaling, logistic, ridge, smooth, train
from gbald._model.graph import build_graph
from gbald._model.rows import nearest
from gbald._model.weights import fit_weights
from gbald._tasks import CLASSIFICATION, MULTILABEL, as_labels, as_task
from gbald.kernels import open_points

X, Y = make_classification(200, 8, n_informative=5, n_classes=3, random_state=0)
ROWS = np.arange(60)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("task", "y"),
    [
        ("classification", Y),
        ("classification", Y == 0),
        ("multilabel", np.c_[Y == 0, X[:, 0] > 0]),
        ("regression", 1000 + X[:, 0] + Y),
    ],
)
def test_the_linear_model_is_scikit_learns(task, y, wide):
    rows = sparse.csr_matrix(np.c_[X, 0 * X]) if wide else open_points(X)
    x = fit_scaling(rows, 0)(rows)
    x = x.toarray() if wide else x
    if task == "regression":
        expected = Ridge(1 / 30).fit(x[ROWS], y[ROWS]).predict(x)[:, None]
    else:
        tables = [logistic(tol=1e-8).fit(x[ROWS], t).predict_proba(x) for t in np.c_[y[ROWS]].T]
        expected = tables[0] if y.ndim == 1 else np.column_stack([t[:, 1] for t in tables])
    got = train(rows, as_labels(ROWS, y[ROWS], 200, as_task(task)), 0, "linear").predict(rows)
    np.testing.assert_allclose(got, expected, atol=0.02)


def test_the_smooth_part_is_a_gaussian_process_that_finds_its_column():
    x, y = X / 5, np.sin(X[:, :1])
    part = smooth.fit_process(x[ROWS], y[ROWS], ROWS)
    assert part.scales[0] > 3 * part.scales[1:].max()
    process = GaussianProcessRegressor(
        Matern(3**0.5 / part.scales), alpha=part.noise, optimizer=None
    )
    mean, deviation = process.fit(x[ROWS], y[ROWS]).predict(x, return_std=True)
    np.testing.assert_allclose(part(x)[:, 0], mean.ravel(), atol=1e-5)
    variance = part.variance(x, part.whitener())
    np.testing.assert_allclose(variance, deviation.ravel() ** 2 + part.noise, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_slope_of_the_marginal_likelihood(form):
    loss, size = smooth.marginal_loss(form(X[:30] / 5), np.eye(3)[Y[:30]] - 1 / 3)
    logs = np.random.default_rng(0).normal(0, 0.5, size)
    expected = approx_fprime(logs, lambda at: loss(at)[0], 1e-6)
    np.testing.assert_allclose(loss(logs)[1], expected, atol=1e-3)


def test_many_labels_are_spanned_by_some(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_CENTRES", 20)
    centres = ridge.centres_of(X[:, :2])
    kernel = smooth.matern(X / 5, X[centres] / 5)
    got = ridge.fit_ridge(lambda part: kernel[part], centres, X[:, :2], 0.1)
    normal = kernel.T @ kernel + 0.1 * kernel[centres]
    np.testing.assert_allclose(
        kernel @ got, kernel @ np.linalg.solve(normal, kernel.T @ X[:, :2]), atol=1e-3
    )


def test_the_graph_joins_a_cluster_and_promises_nothing_in_noise():
    rng = np.random.default_rng(0)
    apart = rng.normal(size=(400, 2)) + 50 * (np.arange(400) % 2)[:, None]
    graph = build_graph(open_points(np.r_[apart, apart[:50]]), 0)
    covariance = graph.covariance
    same = graph.rows[:, None] % 2 == graph.rows % 2
    assert (len(graph.rows), graph.clustering) == (400, 1)
    np.testing.assert_allclose(covariance.diagonal(), 1, atol=1e-5)
    assert covariance[~same].max() < 1e-3 < np.median(covariance[same])
    assert build_graph(open_points(rng.normal(size=(400, 200))), 0).clustering < 0.1


@pytest.mark.parametrize("queries", [None, X[150:]])
def test_sparse_neighbours_are_the_dense_ones(queries):
    expected = nearest(X[:150], 5, queries, open_points(X))
    asked = None if queries is None else sparse.csr_matrix(queries)
    got = nearest(sparse.csr_matrix(X[:150]), 5, asked, None)
    np.testing.assert_array_equal(got[0], expected[0])
    np.testing.assert_allclose(got[1], expected[1], rtol=1e-6)


def test_weights_and_random_labels_are_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 4, (3, 5000, 6)).astype(np.float32)
    probs = 0.8 * softmax(1.5 * scores[0] + 0.5 * scores[1].astype(float), axis=1) + 0.2 / 6
    targets = np.eye(6)[(probs.cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)]
    weights, random, _ = fit_weights(scores, targets, CLASSIFICATION, np.ones(3), np.ones(3))
    np.testing.assert_allclose([*weights, 5 * random], [1.5, 0.5, 0, 1], atol=0.12)


def test_a_users_estimator_is_copied_and_has_a_column_for_every_class():
    model, rows = LogisticRegression(), open_points(X)
    labels = as_labels(ROWS, 2 * (Y[ROWS] > 0), 200, classes=[0, 1, 2])
    got = train(rows, labels, 0, model).predict(rows)
    assert not hasattr(model, "coef_")
    np.testing.assert_allclose(
        got[:, [0, 2]], model.fit(X[ROWS], labels.values).predict_proba(X), atol=1e-6
    )
    assert not got[:, 1].any()
    draws = train(rows, labels, 0, model, draws=4).draws(rows)
    assert draws.shape == (200, 4, 3)
    assert draws.std(axis=1).max() > 0.01


def test_margins_stand_in_for_probabilities():
    rows, labels = open_points(X), as_labels(ROWS, Y[ROWS], 200, classes=[0, 7, 1, 2])
    got = labels.classes[train(rows, labels, 0, SVC()).predict(rows).argmax(axis=1)]
    expected = SVC().fit(X[ROWS], Y[ROWS]).decision_function(X).argmax(axis=1)
    np.testing.assert_array_equal(got, expected)
    with pytest.raises(TypeError, match="task='regression'"):
        train(rows, labels, 0, Ridge())
    with pytest.raises(TypeError, match="scikit-learn estimator"):
        train(rows, labels, 0, SVC)


@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(5)])
def test_any_classifier_learns_tags_even_one_that_no_row_has(model):
    tags = np.c_[X[:, 0] > 0, np.zeros(200), X[:, 1] > 0]
    learner = Learner(model, X[ROWS], as_labels(ROWS, tags[ROWS], 200, MULTILABEL), 0)
    assert ((learner.predict(X) > 0.5) == tags).mean(axis=0).min() > 0.8
    np.testing.assert_array_equal(learner.fitted.predict(X), learner.predict(X) > 0.5)

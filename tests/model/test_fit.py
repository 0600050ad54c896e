"""``gbald.fit`` and ``Model``, as a user meets them."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_blobs, make_friedman1, make_moons
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

import gbald
from gbald._model import graph, prior_from_names, ridge, train
from gbald._tasks import as_labels
from gbald.kernels import open_points

X, Y, CENTRES = make_blobs(400, 6, centers=4, cluster_std=4, random_state=0, return_centers=True)
ROWS = np.arange(40)
TASKS = {"classification": Y, "multilabel": X[:, :3] > 2, "regression": X[:, 0] * X[:, 1]}


def outputs(model, rows):
    if model.task == "regression":
        return np.column_stack(model.predict(rows, return_std=True))
    return model.predict_proba(rows)


def test_a_few_labels_spread_along_the_unlabelled_rows():
    x, y = make_moons(800, noise=0.05, random_state=0)
    rows = gbald.select(x[:600], 6).indices
    assert LogisticRegression().fit(x[rows], y[rows]).score(x, y) < 0.9
    assert (gbald.fit(x[:600], rows, y[rows]).predict(x[600:]) == y[600:]).mean() > 0.97


def test_columns_of_noise_are_ignored_and_confidence_is_honest():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2500, 40))
    y = x[:, 0] - x[:, 1] + rng.normal(0, 0.7, 2500) > 0
    probs = gbald.fit(x[:500], range(150), y[:150]).predict_proba(x[500:])
    accuracy = (probs.argmax(axis=1) == y[500:]).mean()
    assert accuracy > LogisticRegression().fit(x[:150], y[:150]).score(x[500:], y[500:])
    assert abs(probs.max(axis=1).mean() - accuracy) < 0.06
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-6)


def test_a_regression_knows_the_size_of_its_errors():
    x, y = make_friedman1(1000, noise=0.5, random_state=0)
    model = gbald.fit(x[:300], range(100), y[:100], task="regression")
    values, deviations = model.predict(x[300:], return_std=True)
    errors, linear = values - y[300:], Ridge().fit(x[:100], y[:100]).predict(x[300:]) - y[300:]
    assert errors.std() < 0.5 * linear.std()
    assert 0.88 < (np.abs(errors) < 1.96 * deviations).mean() < 0.995
    assert model.predict(x[:5] + 3, return_std=True)[1].min() > deviations.max()
    assert model.classes is None


def test_tags_come_back_as_a_matrix():
    tags = TASKS["multilabel"]
    lists = [[name for name, has in zip("abc", row, strict=True) if has] for row in tags[:80]]
    model = gbald.fit(X, range(80), lists, task="multilabel", classes=["c", "b", "a", "unused"])
    assert model.classes.tolist() == ["c", "b", "a", "unused"]
    assert (model.predict(X)[:, 2::-1] == tags).mean() > 0.93
    assert model.predict_proba(X)[:, 3].max() < 0.05


@pytest.mark.parametrize("task", TASKS)
def test_spoilt_labels_lead_the_suspects(task):
    x, y = make_blobs(300, 4, centers=3, random_state=1)
    y = {"classification": y, "multilabel": np.eye(3)[y], "regression": 10.0 * y}[task]
    rows, wrong = np.arange(100, 220), [110, 150, 190]
    for row in wrong:
        y[row] = next(label for label in y[:100] if np.any(label != y[row]))
    suspects = gbald.fit(x, rows, y[rows], task=task).suspects()
    assert sorted(suspects[:3]) == wrong
    assert sorted(suspects) == rows.tolist()
    assert (np.diff(suspects.scores) <= 0).all()


def test_held_out_predictions_have_not_seen_their_label():
    y = np.random.default_rng(0).integers(2, size=200)
    held_out = train(open_points(X), as_labels(range(200), y, 400), 0).held_out
    assert (held_out.argmax(axis=1) == y).mean() < 0.62
    assert held_out.max(axis=1).mean() < 0.6
    held_out = train(open_points(X), as_labels(ROWS[::-1], Y[ROWS[::-1]], 400), 0).held_out
    assert (held_out.argmax(axis=1) == Y[ROWS[::-1]]).mean() > 0.8


def test_a_prior_needs_no_label_and_a_useless_one_costs_nothing():
    prior = prior_from_names(open_points(X), CENTRES)
    cosines = X @ CENTRES.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (X, CENTRES)))
    np.testing.assert_allclose(prior, softmax(30 * cosines, axis=1), atol=1e-4)
    alone = gbald.fit(X[:300], [], [], prior=prior[:300], classes=list("dcba"))
    assert (alone.predict(X[300:]) == alone.classes[prior[300:].argmax(axis=1)]).mean() > 0.88
    assert len(alone.suspects()) == 0
    assert (gbald.fit(X, [0], Y[:1], prior=prior).predict(X) == Y).mean() > 0.75

    def accuracy(given):
        return (gbald.fit(X, ROWS, Y[ROWS], prior=given).predict(X) == Y).mean()

    noise = np.random.default_rng(0).dirichlet(np.ones(4), 400)
    assert min(accuracy(np.roll(prior, 1, axis=1)), accuracy(noise)) > accuracy(None) - 0.015


def test_a_prior_of_tags():
    tags = TASKS["multilabel"]
    model = gbald.fit(X, prior=0.1 + 0.8 * tags, task="multilabel")
    assert (model.predict(X) == tags).mean() > 0.85


@pytest.mark.parametrize("task", TASKS)
def test_threads_order_units_and_storage_change_nothing(task, tmp_path, monkeypatch):
    x, y = np.round(X * 16), TASKS[task]
    expected = outputs(model := gbald.fit(x, ROWS, y[ROWS], task=task), x)
    np.testing.assert_allclose(outputs(model, x[7:8]), expected[7:8], rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), x), expected)
    assert len(model.predict(x[:0])) == 0
    np.save(tmp_path / "x.npy", 4 * x + 1024)
    stored = gbald.open_source(tmp_path / "x.npy")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(1):
        again = gbald.fit(stored, ROWS[::-1], y[ROWS[::-1]], task=task)
        np.testing.assert_array_equal(outputs(again, stored), expected)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("x", [X[:1], X[:2], X[:3, :1], np.ones((5, 2)), sparse.eye(4, 2000)])
def test_the_smallest_pools(task, x):
    for size in range(1, min(x.shape[0], 3) + 1):
        model = gbald.fit(x, range(size), TASKS[task][:size], task=task)
        assert np.isfinite(outputs(model, x)).all()


def test_a_wild_cell_does_no_harm():
    x = X.copy()
    x[3, 0] = 1e14
    assert (gbald.fit(x, ROWS, Y[ROWS]).predict(x) == Y).mean() > 0.85


def test_more_rows_than_nodes_and_more_labels_than_centres(monkeypatch):
    monkeypatch.setattr(graph, "MOST_NODES", 100)
    monkeypatch.setattr(ridge, "MOST_CENTRES", 50)
    model = gbald.fit(X[:300], labels=Y[:300])
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.88
    y = TASKS["regression"]
    errors = gbald.fit(X[:300], labels=y[:300], task="regression").predict(X[300:]) - y[300:]
    assert errors.std() < 0.2 * y.std()


def test_sparse_rows_stay_sparse():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    words = np.c_[
        rng.integers(500_000, size=(600, 10)), 10 * y[:, None] + rng.integers(10, size=(600, 4))
    ]
    x = sparse.coo_array(
        (np.ones(words.size, int), (np.arange(600).repeat(14), words.ravel())), (600, 500_000)
    )
    tracemalloc.start()
    model = gbald.fit(x, ROWS, y[ROWS], metric="cosine")
    accuracy, peak = (model.predict(x) == y).mean(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.95
    assert peak < 100e6  # Dense, 2.4 GB.
    np.testing.assert_array_equal(model.predict(x.tocsr()[:3].toarray()), y[:3])
    x = x.tocsr().astype(float)
    x.data[x.indptr[5]] = np.nan
    with pytest.raises(ValueError, match="X_new has nan in row 5"):
        model.predict(x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labeled": [], "labels": []}, "nothing to learn from"),
        ({"labels": X[ROWS, 0]}, "task='regression'"),
        ({"prior": np.full((400, 3), 1 / 3)}, "3 columns, but there are 4 classes"),
        ({"prior": np.full((40, 4), 1 / 4)}, r"must be \(400 rows, classes\)"),
        ({"prior": X[:, :4]}, "probabilities that sum to 1, but row 0"),
        ({"prior": np.full((400, 4), np.nan)}, "but row 0"),
        ({"prior": np.ones((400, 1)), "task": "regression"}, "a regression takes none"),
        ({"metric": "chebyshev"}, "metric must be one of"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        gbald.fit(X, **{"labeled": ROWS, "labels": Y[ROWS], **options})


def test_bad_questions():
    model = gbald.fit(X[:50], ROWS, Y[ROWS])
    with pytest.raises(ValueError, match="5 columns, but the model was fitted to 6"):
        model.predict(X[:, :5])
    with pytest.raises(ValueError, match="X_new has NaN in row 0"):
        model.predict(X * np.nan)
    with pytest.raises(ValueError, match="return_std is for regression"):
        model.predict(X, return_std=True)
    with pytest.raises(ValueError, match="has no probabilities"):
        gbald.fit(X[:50], ROWS, Y[ROWS], task="regression").predict_proba(X)


def test_a_frame_with_its_labels_in_a_column(tmp_path):
    pd = pytest.importorskip("pandas")
    kind = np.array(["red", "green", "blue"])[np.arange(400) % 3]
    truth = np.where((kind == "red") | (X[:, 0] > 5), "yes", "no")
    frame = pd.DataFrame({"size": 1000 * X[:, 0], "kind": kind}, index=np.arange(400)[::-1])
    frame["answer"] = np.where(np.arange(400) < 60, truth, None)
    gbald.fit(frame, labels=frame["answer"]).save(tmp_path / "model")
    model, new = gbald.load_model(tmp_path / "model"), frame[["kind", "size"]].iloc[300:]
    assert (model.predict(new) == truth[300:]).mean() > 0.95
    new.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(
        model.predict_proba(tmp_path / "new.csv"), model.predict_proba(new), atol=1e-5
    )
    with pytest.raises(ValueError, match="kind"):
        model.predict(new[["size"]])


def test_with_too_many_classes_for_the_centres_the_linear_part_serves(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_CENTRES", 12)
    probs = gbald.fit(X[:300], labels=Y[:300]).predict_proba(X[300:])
    accuracy = (probs.argmax(axis=1) == Y[300:]).mean()
    assert accuracy > 0.88
    assert abs(probs.max(axis=1).mean() - accuracy) < 0.06


def test_empty_cells_of_a_column_are_no_labels():
    model = gbald.fit(X[:5], labels=["a", "", " ", "b", None])
    assert (model.classes.tolist(), sorted(model.suspects())) == (["a", "b"], [0, 3])


def test_a_few_labels_add_to_a_prior_and_it_fills_in_their_missing_classes():
    rng, y = np.random.default_rng(0), np.arange(900) % 30
    centres = rng.normal(size=(30, 32))
    x = centres[y] + 1.3 * rng.normal(size=(900, 32))
    prior = prior_from_names(open_points(x), centres + 1.3 * rng.normal(size=centres.shape))

    def accuracy(n, given):
        return (gbald.fit(x, range(n), y[:n], prior=given).predict(x) == y).mean()

    assert accuracy(30, prior) > accuracy(0, prior) + 0.02
    assert accuracy(15, prior) > accuracy(15, None) + 0.1


def test_a_sparse_pool_that_changes_between_fits_is_read_anew():
    x = sparse.random(60, 2000, 0.05, "csr", random_state=0)
    gbald.fit(x, ROWS, Y[ROWS])
    x.data[:] = x.data[::-1].copy()
    changed, fresh = (gbald.fit(rows, ROWS, Y[ROWS]).predict_proba(x) for rows in (x, x.copy()))
    np.testing.assert_array_equal(changed, fresh)

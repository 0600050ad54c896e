"""The built-in model, and ``find``, under the Manhattan, Hamming and Tanimoto metrics."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import gbald
from gbald._model import archive, open_rows, train
from gbald._model.levels import fit_levels
from gbald._tasks import as_labels

METRICS = ["manhattan", "hamming", "tanimoto"]


def hidden_groups(metric, size=300):
    """Four groups that the metric shows, and that Euclidean distances do not."""
    rng = np.random.default_rng(0)
    group = np.arange(size) % 4
    if metric == "manhattan":
        return rng.normal(size=(4, 140))[group] + rng.standard_t(1.3, (size, 140)), group
    if metric == "hamming":  # Each group has two of the codes in each column.
        codes = rng.permuted(np.tile(np.arange(8), (10, 1)), axis=1)
        return codes[np.arange(10), 2 * group[:, None] + rng.integers(2, size=(size, 10))], group
    is_typical = rng.random((4, 1400)) < 0.03
    is_present = rng.random((size, 1400)) < np.where(is_typical, 0.6, 0.02)[group]
    return is_present * np.ceil(rng.pareto(1, (size, 1400))).clip(1, 255).astype(np.uint8), group


def levels_of(X, metric):
    rows = open_rows(X, metric, None)
    return fit_levels(rows, np.arange(len(X)))(rows)


def test_squared_distances_between_levels_are_those_of_the_metric():
    X = np.random.default_rng(0).choice([-7, -2, 0, 1, 5], (200, 6))
    new = levels_of(X, "manhattan")
    np.testing.assert_allclose(cdist(new, new, "sqeuclidean"), cdist(X, X, "cityblock"), atol=1e-9)
    new = levels_of(X, "hamming")
    np.testing.assert_allclose(cdist(new, new, "sqeuclidean") / 12, cdist(X, X, "hamming"))
    X = X.clip(0)[X.max(axis=1) > 0]
    new, shared = levels_of(X, "tanimoto"), np.minimum(X[:, None], X).sum(axis=2)
    np.testing.assert_allclose(new @ new.T, shared / np.sqrt(np.outer(X.sum(1), X.sum(1))))


@pytest.mark.parametrize("metric", METRICS)
def test_the_model_learns_what_only_the_metric_shows_and_saves_it(metric, tmp_path):
    X, y = hidden_groups(metric)
    model = gbald.fit(X, range(16), y[:16], metric=metric)
    plain = gbald.fit(X, range(16), y[:16])
    assert np.mean(model.predict(X) == y) > max(0.95, np.mean(plain.predict(X) == y))
    model.save(tmp_path / "model")
    probs = model.predict_proba(X)
    np.testing.assert_array_equal(gbald.load_model(tmp_path / "model").predict_proba(X), probs)
    of_sparse = gbald.fit(sparse.csr_matrix(X), range(16), y[:16], metric=metric)
    np.testing.assert_allclose(of_sparse.predict_proba(X), probs, atol=1e-3)


def test_the_file_holds_no_row_and_no_rare_column(tmp_path):
    X, y = hidden_groups("tanimoto")
    X[:, 7] = np.arange(len(X)) < 4
    model = gbald.fit(X, range(40), y[:40], task="regression", metric="tanimoto")
    model.save(tmp_path / "model")
    _, arrays = archive.unpack((tmp_path / "model").read_bytes())
    assert 7 not in arrays["model.scaling.levels.columns"]
    stacked = gbald.load_model(tmp_path / "model")._stacked
    rows = stacked.reader.scaling(open_rows(X, "tanimoto", None)).toarray()
    assert cdist(stacked.parts["smooth"].process.centres.toarray(), rows, "cosine").min() > 0.1
    assert np.isfinite(model.predict(np.zeros((1, 1400)), return_std=True)).all()


@pytest.mark.parametrize("metric", METRICS)
def test_strategies_use_the_metric(metric):
    X, y = hidden_groups(metric)
    known = {"labeled": range(8), "labels": y[:8], "metric": metric}
    found = gbald.select(X, 30, strategy=gbald.strategies.Find(3), **known)
    assert np.mean(y[found] == 3) > 0.9
    by_query = gbald.strategies.Find(query=X[2])
    assert np.mean(y[gbald.select(X, 10, strategy=by_query, metric=metric)] == 2) > 0.7
    for_picks = train(open_rows(X, metric, None), as_labels(range(16), y[:16], 300), 0, "linear")
    assert np.mean(for_picks.predict(open_rows(X, metric, None)).argmax(axis=1) == y) > 0.9


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("X", [np.zeros((4, 3)), np.eye(2)[[0, 1, 0, 1]]], ids=["equal", "tiny"])
def test_tiny_pools(metric, X):
    model = gbald.fit(X, [0, 1], ["a", "b"], metric=metric)
    assert model.predict(X[:0]).shape == (0,)
    assert model.predict(X).tolist() == (list("abab") if X.any() else list("aaaa"))


def test_a_negative_value_in_sparse_rows_is_refused_under_tanimoto():
    X = sparse.csr_matrix(([1.0, -2.0], ([0, 1], [3, 1500])), (2, 2000))
    with pytest.raises(ValueError, match=r"row 1, column 1500; .* no negative value"):
        gbald.fit(X, [0, 1], [0, 1], metric="tanimoto")

"""The time and memory of ``gbald.fit``, beside picking and beside a plain logistic regression."""

import functools

import numpy as np
import pytest
from scipy import sparse

import gbald
from benchmarks.harness import measure
from gbald._model import logistic, quiet_fit

COLUMNS = 384


@functools.lru_cache(maxsize=1)
def classes(rows, count):
    """Overlapping classes, as embeddings have."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((rows, COLUMNS), np.float32), rng.integers(count, size=rows)
    centres = 0.35 * rng.standard_normal((count, COLUMNS), np.float32)
    for start in range(0, rows, 10_000):
        X[start : start + 10_000] += centres[y[start : start + 10_000]]
    return X, y


def fit(X, y, labels):
    return gbald.fit(X, np.arange(labels), y[:labels])


def regress(X, y, labels):
    scale = np.sqrt(X[:labels].var(axis=0).sum())
    with quiet_fit():
        return logistic(max_iter=200).fit(X[:labels] / np.float64(scale), y[:labels])


@pytest.mark.parametrize("call", ["select", "fit"])
@pytest.mark.parametrize("rows", [100_000, 1_000_000])
def test_a_thousand_labels(benchmark, rows, call):
    X, y = classes(rows, 100)
    benchmark.group = f"1,000 labels of {rows:,} × {COLUMNS}"
    benchmark.extra_info.update(contender=call)
    if call == "select":
        assert len(measure(benchmark, lambda: gbald.select(X, 1000), 0.5)) == 1000
    else:
        model = measure(benchmark, lambda: fit(X, y, 1000), 0.5)
        assert (model.predict(X[-1000:]) == y[-1000:]).mean() > 0.9


@pytest.mark.parametrize("call", [fit, regress])
def test_a_thousand_classes(benchmark, call):
    X, y = classes(30_000, 1000)
    benchmark.group = "20,000 labels in 1,000 classes"
    benchmark.extra_info.update(contender=call.__name__)
    model = measure(benchmark, lambda: call(X, y, 20_000), 0.5)
    assert (model.predict(X[-1000:]) == y[-1000:]).mean() > 0.9


@pytest.mark.parametrize("labels", [250, 500, 1000, 2000, 4000])
def test_status_as_the_labels_grow(benchmark, tmp_path, labels):
    X, y = classes(10_000, 20)
    campaign = gbald.Campaign.create(tmp_path / "run", X[:, :32])
    for rows in np.array_split(np.arange(labels), 10):
        campaign.teach({int(row): f"class {y[row]}" for row in rows})
    benchmark.group = "status"
    benchmark.extra_info.update(axis="labels", size=labels)
    assert measure(benchmark, gbald.Campaign(tmp_path / "run").status, 0.5).labeled == labels


def test_predicting_sparse_rows(benchmark):
    X = sparse.random(50_000, 2048, 0.025, "csr", np.float32, random_state=0).sign()
    y = X[:, :20].sum(axis=1).A1 > 0
    model = gbald.fit(X, np.arange(500), y[:500])
    benchmark.group = "predicting 50,000 sparse rows of 2,048 columns"
    assert (measure(benchmark, lambda: model.predict(X), 0.5) == y).mean() > 0.65

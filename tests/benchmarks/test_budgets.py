"""The time that a budget takes, and what costs and a target gain, as in docs/budgets.md.

Run with ``-s``.
"""

import functools

import numpy as np
import pandas as pd
import pytest

import gbald
from benchmarks.harness import measure, record
from gbald import datasets
from reference import pools

ROWS, COLUMNS, PICKS = 1_000_000, 384, 200
CALLS = {
    "auto": gbald.select,
    "random": functools.partial(gbald.select, strategy="random"),
    "k_centers": gbald.k_centers,
    "facility_location": gbald.facility_location,
}
#: For each set, how many of its classes the target has.
TARGET_CLASSES = {"letter": 5, "banking77": 15, "usps": 3}
DRAWS, TARGET_ROWS, TEST_ROWS, TARGET_PICKS = 10, 100, 300, 50


@pytest.fixture(scope="module")
def million():
    """Rows like embeddings, with lengths in tokens, and 20 sources of very unequal sizes."""
    rng = np.random.default_rng(0)
    blocks = pools.embedding_blocks(ROWS, COLUMNS, rng)
    X = np.concatenate([block.astype(np.float32) for block in blocks])
    shares = 0.7 ** np.arange(20)
    return X, rng.lognormal(3, 0.5, ROWS).round() + 1, rng.choice(20, ROWS, p=shares / shares.sum())


@pytest.mark.parametrize("is_limited", [False, True], ids=["plain", "budget"])
@pytest.mark.parametrize("name", CALLS)
def test_time(benchmark, million, name, is_limited):
    """Both calls make the same number of picks. Making the budget is timed too."""
    X, costs, groups = million

    def call():
        if not is_limited:
            return CALLS[name](X, PICKS)
        limits = {"total": 30 * PICKS, "at_least": PICKS // 40, "at_most": PICKS // 10}
        return CALLS[name](X, gbald.Budget(PICKS, costs=costs, groups=groups, **limits))

    benchmark.group = f"{name}, {PICKS} of {ROWS:,} x {COLUMNS}"
    assert len(measure(benchmark, call, 2)) == PICKS


def accuracies(X, y, n_classes, seed):
    """The accuracy on some random classes. The target, the test rows and the pool share no row."""
    rng = np.random.default_rng(seed)
    wanted = rng.permutation(np.flatnonzero(np.isin(y, rng.permutation(np.unique(y))[:n_classes])))
    target, test = wanted[:TARGET_ROWS], wanted[TARGET_ROWS : TARGET_ROWS + TEST_ROWS]
    rest = np.setdiff1d(np.arange(len(y)), np.r_[target, test])
    pool, labels = X[rest], y[rest]

    def accuracy(batches, **options):
        rows = np.empty(0, np.int64)
        for _ in range(batches):
            known = {"labeled": rows, "labels": labels[rows]} if len(rows) else {}
            picks = gbald.select(pool, TARGET_PICKS // batches, seed=seed, **known, **options)
            rows = np.r_[rows, picks.indices]
        model = gbald.fit(pool, rows, labels[rows], seed=seed)
        return 100 * np.mean(model.predict(X[test]) == y[test])

    return {
        "no target": accuracy(1),
        "target": accuracy(1, target=X[target]),
        "target, 5 batches": accuracy(5, target=X[target]),
    }


@pytest.mark.parametrize("name", TARGET_CLASSES)
def test_target(benchmark, features, name):
    def study():
        runs = (accuracies(*features(name), TARGET_CLASSES[name], seed) for seed in range(DRAWS))
        return pd.DataFrame(runs).mean().to_dict()

    figures = record(benchmark, study)
    assert min(figures["target"], figures["target, 5 batches"]) > figures["no target"]


def test_words(benchmark, features, shared_data):
    """Accuracy on banking77's test questions, from 1,500 labelled words."""
    X, y = features("banking77")
    words = np.array([len(text.split()) for text in datasets.load("banking77", shared_data).x])
    pool, test = np.arange(len(words)), np.arange(len(words), len(y))
    budget = gbald.Budget(costs=words, total=1_500)

    def run(seed):
        unaware = gbald.select(X[pool], 1_500 // int(words.mean()), seed=seed).indices
        picks = {
            "random": gbald.select(X[pool], budget, strategy="random", seed=seed).indices,
            "auto without costs": unaware[np.cumsum(words[unaware]) <= budget.total],
            "auto": gbald.select(X[pool], budget, seed=seed).indices,
        }
        models = {name: gbald.fit(X[pool], rows, y[rows]) for name, rows in picks.items()}
        return {
            name: 100 * np.mean(fit.predict(X[test]) == y[test]) for name, fit in models.items()
        }

    figures = record(benchmark, lambda: pd.DataFrame(map(run, range(3))).mean().to_dict())
    assert figures["auto"] > max(figures["random"], figures["auto without costs"])

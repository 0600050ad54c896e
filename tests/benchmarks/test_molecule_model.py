"""The built-in model and ``find`` under Tanimoto, beside a forest on the same Morgan counts.

Run with ``-s``. The rows are shuffled for each seed, so the first ones are random picks.
"""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

import gbald
from benchmarks.harness import record
from gbald.io import read_pool

pytest.importorskip("rdkit")

SEEDS, ROWS = 5, 8_000


@functools.cache
def molecules(name, folder):
    if not (path := folder / "molecules" / f"{name}.csv.gz").exists():
        pytest.skip(f"the data folder has no molecules/{path.name}")
    frame = pd.read_csv(path).sample(frac=1, random_state=0)[:ROWS]
    X = read_pool(frame[["smiles"]]).X
    is_readable = X.any(axis=1)
    return X[is_readable], frame.iloc[:, 1].to_numpy()[is_readable]


def over_seeds(study, name, folder):
    def run(seed):
        X, y = molecules(name, folder)
        order = np.random.default_rng(seed).permutation(len(y))
        return study(X[order], sparse.csr_matrix(X[order], dtype=np.float32), y[order], seed)

    return lambda: pd.DataFrame(map(run, range(SEEDS))).mean().to_dict()


def areas(X, for_forest, y, seed, labels=1000):
    ours = gbald.fit(X, range(labels), y[:labels], metric="tanimoto", seed=seed)
    forest = RandomForestClassifier(100, random_state=seed).fit(for_forest[:labels], y[:labels])
    return {
        "built-in": 100 * roc_auc_score(y[labels:], ours.predict_proba(X[labels:])[:, 1]),
        "forest": 100 * roc_auc_score(y[labels:], forest.predict_proba(for_forest[labels:])[:, 1]),
    }


def errors(X, for_forest, y, seed, labels=300):
    ours = gbald.fit(X, range(labels), y[:labels], task="regression", metric="tanimoto", seed=seed)
    forest = RandomForestRegressor(100, max_features=0.3, random_state=seed)
    forest.fit(for_forest[:labels], y[:labels])
    predicted = {"built-in": ours.predict(X), "forest": forest.predict(for_forest)}
    return {name: np.sqrt(np.mean((p - y)[labels:] ** 2)) for name, p in predicted.items()}


def shares_found(X, for_forest, y, seed):
    """Both start from 200 random rows, and then read four batches of 100."""
    ours = theirs = np.arange(200)
    for _ in range(4):
        how = {"strategy": "find", "metric": "tanimoto", "seed": seed}
        ours = np.r_[ours, gbald.select(X, 100, labeled=ours, labels=y[ours], **how).indices]
        forest = RandomForestClassifier(100, random_state=seed).fit(for_forest[theirs], y[theirs])
        chances = forest.predict_proba(for_forest)[:, -1]
        chances[theirs] = -1
        theirs = np.r_[theirs, np.argsort(-chances, kind="stable")[:100]]
    return {"find": 100 * y[ours].sum() / y.sum(), "forest": 100 * y[theirs].sum() / y.sum()}


def test_classifying(benchmark, shared_data):
    figures = record(benchmark, over_seeds(areas, "hiv", shared_data))
    assert figures["built-in"] > figures["forest"] - 1


@pytest.mark.parametrize("name", ["CHEMBL204_Ki", "CHEMBL234_Ki"])
def test_potency(benchmark, shared_data, name):
    figures = record(benchmark, over_seeds(errors, name, shared_data))
    assert figures["built-in"] < figures["forest"]


def test_finding_actives(benchmark, shared_data):
    figures = record(benchmark, over_seeds(shares_found, "hiv", shared_data))
    assert figures["find"] > figures["forest"] - 3

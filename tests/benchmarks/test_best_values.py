"""``maximize`` and ``minimize`` beside a greedy forest, as in docs/best-values.md. Run with ``-s``.

Each search is a league: one random batch, and then five batches that the strategy picks. Its runs
are saved in $GBALD_RESULTS, or else in results/best-values, and a second call reuses them. Delete
that folder after a change to the code.
"""

import functools
import os
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

import gbald
from benchmarks.harness import OURS, measure, record
from gbald.experiments import run_league
from gbald.io import read_pool

SEEDS, BATCHES = int(os.environ.get("GBALD_SEEDS", "5")), 6


class Search(NamedTuple):
    """The label is the file's last column. ``top`` is the share of the rows that counts as best."""

    file: str
    strategy: str
    batch_size: int
    top: float


SEARCHES = {
    "Enamine 10k": Search("molecules/enamine10k_docking.csv.gz", "minimize", 104, 0.01),
    "Enamine 50k": Search("molecules/enamine50k_docking.csv.gz", "minimize", 497, 0.01),
    "ChEMBL 204": Search("molecules/CHEMBL204_Ki.csv.gz", "maximize", 60, 0.02),
    "ChEMBL 234": Search("molecules/CHEMBL234_Ki.csv.gz", "maximize", 60, 0.02),
    "concrete": Search("regression/concrete.txt", "maximize", 20, 0.02),
    "energy": Search("regression/energy.txt", "minimize", 10, 0.02),
    "diamonds": Search("business/diamonds.csv.gz", "maximize", 100, 0.01),
}


@functools.cache
def features_and_values(path):
    if not path.exists():
        pytest.skip(f"the data folder has no {path.name}")
    frame = pd.DataFrame(np.loadtxt(path)) if path.suffix == ".txt" else pd.read_csv(path)
    if "smiles" in frame:
        pytest.importorskip("rdkit")
    values = frame.pop(frame.columns[-1]).to_numpy(float)
    pool = read_pool(frame.add_prefix("column "))
    return pool.X, values, pool.metric


@pytest.mark.parametrize("name", SEARCHES)
def test_share_of_the_best(benchmark, shared_data, name):
    search = SEARCHES[name]
    X, values, metric = features_and_values(shared_data / search.file)

    def study():
        results = run_league(
            {name: (X, values)},
            os.environ.get("GBALD_RESULTS", "results/best-values"),
            strategies=[search.strategy],
            metric=metric,
            top=search.top,
            seeds=SEEDS,
            rounds=BATCHES,
            batch_size=search.batch_size,
            pool_size=len(values),
            name=f"{name.replace(' ', '-')}-{SEEDS}",
            progress=False,
        )
        arms = results.curves()[name].items()
        return {arm: np.mean([100 * c.scores[-1] for c in seeds.values()]) for arm, seeds in arms}

    figures = record(benchmark, study)
    assert figures[search.strategy] >= figures["greedy forest"]


ROWS, MEASURED, PICKS = 1_000_000, 3_000, 500


@pytest.fixture(scope="module")
def million(shared_data):
    """Each row joins halves of two fingerprints, and its value is the mean of their two values."""
    X, values, _ = features_and_values(shared_data / SEARCHES["Enamine 10k"].file)
    left, right = np.random.default_rng(0).integers(len(X), size=(2, ROWS))
    rows, half = X[left], X.shape[1] // 2
    rows[:, half:] = X[right, half:]
    return rows, (values[left] + values[right]) / 2


def round_of_ours(rows, values):
    known = {"labeled": range(MEASURED), "labels": values[:MEASURED], "task": "regression"}
    return gbald.select(rows, PICKS, strategy="minimize", metric="tanimoto", **known).indices


def round_of_forest(max_depth, rows, values):
    """It uses every core, and is fitted to sparse rows, which is faster."""
    forest = RandomForestRegressor(max_depth=max_depth, n_jobs=-1, random_state=0)
    forest.fit(sparse.csc_matrix(rows[:MEASURED]), values[:MEASURED])
    predicted = np.concatenate([forest.predict(b) for b in np.array_split(rows[MEASURED:], 50)])
    return MEASURED + np.argsort(predicted)[:PICKS]


ROUNDS = {
    OURS: round_of_ours,
    "greedy forest": functools.partial(round_of_forest, None),
    "greedy forest of depth 8": functools.partial(round_of_forest, 8),
}


@pytest.mark.parametrize("contender", ROUNDS)
def test_a_round_on_a_million(benchmark, million, contender):
    rows, values = million
    benchmark.group = "a round on a million fingerprints"
    picks = measure(benchmark, lambda: ROUNDS[contender](rows, values), 1)
    benchmark.extra_info.update(contender=contender, mean_value=values[picks].mean())
    print(contender, benchmark.stats.stats.min, benchmark.extra_info)
    assert values[picks].mean() < np.quantile(values, 0.25)

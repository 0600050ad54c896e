"""``auto`` and the built-in model on tables, as in docs/choosing-a-strategy.md. Run with ``-s``.

Each seed draws a pool and a test set as the league does. Rows are picked 20 at a time.
"""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import gbald
from benchmarks.harness import record
from gbald.experiments._league.data import SUITES, Given, Split, prepared
from gbald.io import read_pool

SEEDS, ROWS, BATCH = 10, 3_000, 20
#: The numbers of labels at which a model is scored.
FOR_CLASSES, FOR_VALUES = (40, 100, 200, 400), (40, 100, 200)
OF_CLASSES = ("adult", "bank", "credit", "electricity")
OF_VALUES = (*SUITES["regression"], "california", "diamonds")


@functools.cache
def table(name, folder):
    """A table in the folder business/ has its label last."""
    if name in SUITES["regression"]:
        return prepared(name, folder, None)
    if not (path := folder / "business" / f"{name}.csv.gz").exists():
        pytest.skip(f"the data folder has no business/{path.name}")
    frame = pd.read_csv(path)
    y = frame.pop(frame.columns[-1]).to_numpy()
    return read_pool(frame).X, y


def problem_of(name, folder, task, seed):
    X, y = table(name, folder)
    return Split(Given(X, y), min(ROWS, 2 * len(y) // 3), ROWS, task=task)(seed)


def picked_by_auto(problem, task, count, seed):
    rows = gbald.select(problem.x, BATCH, task=task, seed=seed).indices
    while len(rows) < count:
        known = {"labeled": rows, "labels": problem.y[rows], "task": task, "seed": seed}
        rows = np.r_[rows, gbald.select(problem.x, BATCH, **known).indices]
    return rows


def scores_of_classes(name, folder, seed):
    """The pool is in random order, so its first rows are random picks."""
    problem = problem_of(name, folder, "classification", seed)
    rows, found = picked_by_auto(problem, "classification", FOR_CLASSES[-1], seed), []
    x, y, truth = problem.x, problem.y, problem.y_test
    for count in FOR_CLASSES:
        ours = gbald.fit(x, rows[:count], y[rows[:count]], classes=[0, 1], seed=seed)
        forest = RandomForestClassifier(100, random_state=seed).fit(x[:count], y[:count])
        figures = {}
        for title, model in (("auto", ours), ("forest", forest)):
            chance = 1 - model.predict_proba(problem.x_test)[:, 0]
            figures[f"{title} area"] = roc_auc_score(truth, chance)
            figures[f"{title} accuracy"] = np.mean((chance > 0.5) == truth)
            figures[f"{title} balanced"] = balanced_accuracy_score(truth, chance > 0.5)
        found.append(figures)
    return 100 * pd.DataFrame(found).mean()


def errors_of_values(name, folder, seed):
    """The root mean square error, in percent of the values' standard deviation."""
    problem = problem_of(name, folder, "regression", seed)
    picks = {
        "auto": picked_by_auto(problem, "regression", FOR_VALUES[-1], seed),
        "random": np.arange(FOR_VALUES[-1]),
    }

    def error(rows):
        model = gbald.fit(problem.x, rows, problem.y[rows], task="regression", seed=seed)
        return 100 * np.sqrt(np.mean(np.square(model.predict(problem.x_test) - problem.y_test)))

    return pd.Series({key: np.mean([error(picks[key][:n]) for n in FOR_VALUES]) for key in picks})


def over_seeds(study, name, folder):
    return lambda: pd.DataFrame(study(name, folder, seed) for seed in range(SEEDS)).mean().to_dict()


@pytest.mark.parametrize("name", OF_CLASSES)
def test_classes(benchmark, shared_data, name):
    figures = record(benchmark, over_seeds(scores_of_classes, name, shared_data))
    assert figures["auto area"] > figures["forest area"]


@pytest.mark.parametrize("name", OF_VALUES)
def test_values(benchmark, shared_data, name):
    figures = record(benchmark, over_seeds(errors_of_values, name, shared_data))
    assert figures["auto"] < 1.02 * figures["random"]

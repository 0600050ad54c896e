"""The built-in model's calibration and priors, and its accuracy on words. Run with ``-s``."""

import numpy as np
import pytest

import gbald
from benchmarks.harness import record
from gbald import datasets, deep
from gbald._model import logistic, open_rows, prior_from_names
from gbald.experiments._league.data import SPOILERS, SUITES, Given, Split
from gbald.io import read_pool
from gbald.kernels import runtime

SEEDS, ROWS, ROUNDS = 10, 3_000, 10
#: The other conditions change the batches or the user's model, and not the data.
SETS = [
    name
    for name in (*SUITES["standard"], *SUITES["stress"])
    if name.partition("+")[2] in ("", "svm", *SPOILERS)
]


def splits(X, y, spoilers=()):
    split = Split(Given(X, y), min(ROWS, 2 * len(y) // 3), ROWS, spoilers)
    return enumerate(map(split, range(SEEDS)))


def labelled(problem, seed, rounds=ROUNDS):
    """The rows that ``auto`` holds after the league's last round."""
    batch = min(max(20, problem.y.max() + 1), problem.x.shape[0] // (3 * ROUNDS))
    rows = gbald.select(problem.x, batch, seed=seed).indices
    for _ in range(rounds - 1):
        more = gbald.select(problem.x, batch, labeled=rows, labels=problem.y[rows], seed=seed)
        rows = np.r_[rows, more.indices]
    return rows


def accuracy(model, problem):
    return 100 * np.mean(model.predict(problem.x_test) == problem.y_test)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("when", ["15 labels", "30 labels", "last round"])
@pytest.mark.parametrize("are_listed", [True, False], ids=["listed", "unlisted"])
def test_calibration(benchmark, features, name, when, are_listed):
    last = when == "last round"
    if last and not are_listed:
        pytest.skip("by the last round every class has a label")
    base, _, condition = name.partition("+")

    def study():
        runs = []
        for seed, problem in splits(*features(base), {condition} & set(SPOILERS)):
            if last:
                rows = labelled(problem, seed)
            else:
                rows = gbald.select(problem.x, int(when.split()[0]), seed=seed).indices
            classes = np.unique(np.r_[problem.y, problem.y_test]) if are_listed else None
            model = gbald.fit(problem.x, rows, problem.y[rows], classes=classes, seed=seed)
            confidence = 100 * model.predict_proba(problem.x_test).max(axis=1).mean()
            runs.append([confidence, accuracy(model, problem)])
        return dict(zip(("confidence", "accuracy"), np.mean(runs, axis=0), strict=True))

    figures = record(benchmark, study)
    assert figures["confidence"] == pytest.approx(figures["accuracy"], abs=5 if last else 10)


@pytest.mark.parametrize("name", ["banking77", "clinc150"])
def test_class_names(benchmark, features, shared_data, name):
    X, y = features(name)
    data = datasets.load(name, shared_data)
    names = deep.embed_texts([str(text).replace("_", " ") for text in np.unique(data.y)])

    def study():
        runs = []
        for seed in range(SEEDS):
            rng = np.random.default_rng(seed)
            pool, test = rng.permutation(len(y))[: 2 * ROWS].reshape(2, ROWS)
            with runtime(None) as run:
                prior = prior_from_names(open_rows(X[pool], "euclidean", run), names)
            picks, classes = gbald.select(X[pool], len(names), seed=seed).indices, np.unique(y)
            wrong = prior[:, rng.permutation(len(names))]
            models = (
                gbald.fit(X[pool], rows, y[pool[rows]], classes=classes, prior=given, seed=seed)
                for rows, given in [
                    (picks[:0], prior),
                    (picks, prior),
                    (picks, None),
                    (picks, wrong),
                ]
            )
            runs.append([100 * np.mean(model.predict(X[test]) == y[test]) for model in models])
        return dict(zip(("names", "both", "labels", "wrong names"), np.mean(runs, 0), strict=True))

    figures = record(benchmark, study)
    assert figures["both"] > max(figures["names"], figures["labels"])
    assert figures["wrong names"] > figures["labels"] - 0.5


@pytest.mark.parametrize("rounds", [1, 5])
def test_words(benchmark, shared_data, rounds):
    pool = read_pool(shared_data / "text/banking77_train.csv", label_column="category")

    def study():
        runs = []
        for seed, problem in splits(pool.X, np.array(pool.labels)):
            rows = labelled(problem, seed, rounds)
            own = gbald.fit(problem.x, rows, problem.y[rows], seed=seed)
            linear = logistic(max_iter=1000).fit(problem.x[rows], problem.y[rows])
            runs.append([accuracy(own, problem), accuracy(linear, problem)])
        return dict(zip(("built-in", "linear"), np.mean(runs, axis=0), strict=True))

    figures = record(benchmark, study)
    assert figures["built-in"] > figures["linear"] - 0.5

"""The studies behind docs/checking-guesses.md. Run with ``-s``."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import gbald
from benchmarks.harness import record
from checked_guesses import (
    CONFIDENCE_KINDS,
    answer_in_order,
    answer_untidily,
    share_wrong,
    simulated,
)

SETS = ("imagenet", "stance", "misinfo")
RUNS, VALIDITY_RUNS = 20, 2000


@pytest.mark.parametrize("answers", ["in order", "untidy"])
@pytest.mark.parametrize("kind", CONFIDENCE_KINDS)
def test_how_often_the_bound_breaks(benchmark, kind, answers):
    guesses, confidence, truth = simulated(600, kind)

    def run(seed):
        check = gbald.Verifier(guesses, confidence, seed=seed)
        if answers == "untidy":
            answer_untidily(check, guesses, truth, np.random.default_rng(seed))
        else:
            answer_in_order(check, truth)
        return share_wrong(check.labels, truth) > 0.05, check.checked.mean()

    def study():
        first = VALIDITY_RUNS * CONFIDENCE_KINDS.index(kind)
        runs = [run(seed) for seed in range(first, first + VALIDITY_RUNS)]
        return dict(zip(("broken", "labelled by people"), np.mean(runs, axis=0), strict=True))

    # A bound that breaks exactly 5% of the time passes this 999 times in 1,000.
    assert (
        record(benchmark, study)["broken"] <= binom.isf(0.001, VALIDITY_RUNS, 0.05) / VALIDITY_RUNS
    )


def summary(runs):
    """From each run's share of rows that people labelled, and share of wrong labels."""
    shares, errors = np.array(runs).T
    return {"by people": shares.mean(), "sd": shares.std(), "wrong": errors.mean()}


@pytest.mark.parametrize("max_error", [0.05, 0.01])
@pytest.mark.parametrize(
    ("name", "inputs"),
    [*((name, "guesses") for name in SETS), *((name, "text") for name in SETS[1:])],
)
def test_share_that_people_label(benchmark, shared_data, name, inputs, max_error):
    table = pd.read_csv(shared_data / "guesses" / f"{name}.csv.gz")
    X, truth = table[["text"]] if inputs == "text" else None, table["label"].to_numpy()

    def run(seed):
        check = gbald.Verifier(
            table["guess"], table["confidence"], max_error=max_error, X=X, seed=seed
        )
        answer_in_order(check, truth, batch=max(100, len(truth) // 100))
        return check.checked.mean(), np.mean(check.labels != truth)

    figures = record(benchmark, lambda: summary([run(seed) for seed in range(RUNS)]))
    assert figures["wrong"] <= max_error


@pytest.mark.parametrize("max_error", [0.05, 0.01])
@pytest.mark.parametrize("name", SETS)
def test_share_that_bargain_leaves_to_people(benchmark, shared_data, name, max_error):
    """BARGAIN's accuracy target makes the same promise, here at the same confidence."""
    bargain = pytest.importorskip("BARGAIN")
    table = pd.read_csv(shared_data / "guesses" / f"{name}.csv.gz")
    guesses, confidence, truth = (table[c].to_numpy() for c in ("guess", "confidence", "label"))

    # A record is its row number. Whole batches are answered at once, which spares a thread a row.
    class Model(bargain.Proxy):
        def get_preds_and_scores(self, indxs, data_records):
            return guesses[indxs], confidence[indxs]

    class People(bargain.Oracle):
        def oracle_func(self, row, guess):
            return truth[row] == guess, truth[row]

        def get_pred(self, data_records, indxs=None):
            return truth[data_records]

    def run(seed):
        model, people = Model(verbose=False), People(verbose=False, max_workers=1)
        method = bargain.BARGAIN_A(model, people, 1 - max_error, 0.05, verbose=False, seed=seed)
        labels, by_people = method.process(np.arange(len(truth)), return_oracle_usage=True)
        return np.mean(by_people), np.mean(np.array(labels) != truth)

    figures = record(benchmark, lambda: summary([run(seed) for seed in range(RUNS)]))
    assert figures["wrong"] <= max_error

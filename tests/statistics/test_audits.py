"""Audits: the draw, the interval, and the bound on accepted guesses."""

import pickle

import numpy as np
import pytest
from scipy.stats import binom

import gbald
from audited_guesses import Audits
from gbald._statistics import (
    audit,
    estimate_accuracy,
    estimate_mean,
    estimate_share,
)


def population(accuracy, kind, size=2000):
    """A model's confidence on each row, and whether it is right there."""
    rng = np.random.default_rng(0)
    sure = rng.beta(0.4 * accuracy / (1 - accuracy), 0.4, size)
    is_right = rng.random(size) < sure
    stated = {"calibrated": sure, "useless": rng.permutation(sure), "coarse": sure.round(1)}
    return stated[kind], is_right


def test_rows_are_drawn_as_often_as_their_scores_say():
    sure = np.linspace(0.5, 1, 40)
    draws = [audit(sure, 8, seed=seed) for seed in range(2000)]
    stated = np.zeros(40)
    for sample in draws:
        assert len(set(sample)) == 8
        stated[sample.indices] = sample.scores
    assert np.bincount(np.concatenate(draws)) / 2000 == pytest.approx(stated, abs=0.035)
    assert stated[0] > stated[-1] == draws[0].info["least_inclusion"]
    assert np.bincount([sample[0] for sample in draws]) / 250 == pytest.approx(stated, abs=0.1)


@pytest.mark.parametrize("n", [1, 2, 17, 19, 20])
def test_every_stratum_has_a_row_however_uneven_the_doubt(n):
    for sure in (np.r_[0.5, 0.5, np.ones(18)], np.r_[np.zeros(18), 0.5, 0.5], np.ones(20)):
        sample = audit(sure, n)
        assert len(set(sample)) == n
        assert (1 / sample.scores).sum() == pytest.approx(20)


def test_probabilities_draws_and_confidences_give_one_sample():
    draws = np.random.default_rng(0).dirichlet([1, 1, 1], (200, 4))
    probs = draws.mean(axis=1)
    sample = audit(probs, 20, seed=3)
    for same in (draws, probs.tolist(), probs.max(axis=1), probs.max(axis=1).tolist()):
        assert audit(same, 20, seed=3) == sample
    assert audit(probs, 20, seed=4) != sample
    correct = np.arange(20) > 4
    copy = pickle.loads(pickle.dumps(sample))
    assert estimate_accuracy(copy, correct) == estimate_accuracy(sample, correct.astype(int))


@pytest.mark.parametrize("kind", ["calibrated", "useless", "coarse"])
@pytest.mark.parametrize(("accuracy", "n", "back"), [(0.7, 30, 30), (0.9, 90, 60), (0.99, 99, 99)])
def test_the_estimate_is_unbiased_and_its_interval_covers(accuracy, n, back, kind):
    sure, is_right = population(accuracy, kind)
    samples = [audit(sure, n, seed=seed)[:back] for seed in range(300)]
    value, low, high = np.array([estimate_accuracy(s, is_right[s]) for s in samples]).T
    truth = is_right.mean()
    assert abs(value.mean() - truth) < 3.5 * value.std() / 300**0.5
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    assert ((low <= value) & (value <= high)).all()


def test_a_good_confidence_saves_labels():
    sure, is_right = population(0.85, "calibrated")
    values = [
        estimate_accuracy(s, is_right[s]).value
        for s in (audit(sure, 60, seed=i) for i in range(400))
    ]
    assert np.var(values) < 0.7 * is_right.var() / 60


@pytest.mark.parametrize("n", [30, 100, 300])
def test_a_plain_random_sample_is_covered_at_every_accuracy(n):
    rng = np.random.default_rng(0)
    ends = np.array(
        [
            [estimate_share(rng.permutation(n) < k, np.full(n, 1e-6), 0.95)[1:] for _ in range(5)]
            for k in range(n + 1)
        ]
    )
    for truth in np.r_[0.5:0.9:0.05, 0.9:1:0.002]:
        covers = ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).mean(axis=1)
        assert binom.pmf(np.arange(n + 1), n, truth) @ covers >= 0.93


def test_an_audit_of_every_row_is_exact():
    with pytest.warns(UserWarning, match="only 4 rows"):
        sample = audit([0.9, 0.5, 1, 0.7], 10)
    assert estimate_accuracy(sample, [1, 1, 1, 0]) == (0.75, 0.75, 0.75)


def test_the_mean_error_of_numbers_is_covered():
    rng = np.random.default_rng(0)
    errors = np.abs(rng.standard_t(5, (500, 50)))
    _, low, high = np.array([estimate_mean(row, np.full(50, 0.01), 0.95) for row in errors]).T
    assert ((low < errors.mean()) & (errors.mean() < high)).mean() >= 0.92


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: audit([0.5, 80], 1), "at most 1, but row 1"),
        (lambda s: audit([0.5, np.nan], 1), "row 1 is nan"),
        (lambda s: audit([[3.0, -1.0]], 1), "row 0"),
        (lambda s: audit([0.5], 0), "n must be at least 1"),
        (lambda s: estimate_accuracy(s, [1, 0]), r"pass sample\[:k\]"),
        (lambda s: estimate_accuracy(s, [1, None, 0]), "entry 1 is None"),
        (lambda s: estimate_accuracy(s, ["cat"] * 3), "only 0 and 1"),
        (lambda s: estimate_accuracy(s, [1, 1, 0], confidence=95), "such as 0.95"),
        (lambda s: estimate_accuracy(gbald.select(np.eye(5), 3), [1, 1, 0]), "gbald.audit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(audit(np.linspace(0, 1, 9), 3))


def falling(accuracy, size=3000):
    """A calibrated model's confidence, the surest first, and where it is wrong."""
    sure, is_right = population(accuracy, "calibrated", size)
    order = np.argsort(-sure)
    return sure[order], ~is_right[order]


def outcomes(guesses, sizes, runs, **limits):
    """The mean share that is accepted after audits of these sizes, and how often that errs."""
    found = []
    for seed in range(runs):
        audits = Audits(*guesses, seed, **limits)
        for size in sizes:
            audits.add(size)
        found.append(audits.outcome())
    return np.mean(found, axis=0)


def test_the_bound_on_accepted_guesses_holds_and_leaves_much_to_accept():
    share, broken = outcomes(falling(0.9), [300], 200, confidence=0.9)
    assert broken <= 0.1
    assert share > 1 / 3


@pytest.mark.parametrize("sizes", [[300], [100, 100, 100]])
def test_the_bound_holds_when_every_set_of_rows_errs_just_too_often(sizes):
    guesses = np.full(2000, 0.9), np.random.default_rng(0).random(2000) < 0.06
    assert outcomes(guesses, sizes, 200, confidence=0.8)[1] <= 0.2


def test_a_further_audit_adds_to_the_first():
    one, two = (outcomes(falling(0.95), sizes, 30)[0] for sizes in ([150], [150, 150]))
    assert two > one + 0.25


def test_the_advised_audit_accepts_about_as_many_rows_as_it_should():
    sure, is_wrong = falling(0.95)
    expected, found = [], []
    for seed in range(20):
        audits = Audits(sure, is_wrong, seed)
        size, likely = audits.add(50).helpful_audit(sure)
        audits.add(size)
        expected.append(likely)
        found.append(audits.outcome()[0] * audits.is_open.sum())
    assert np.mean(found) == pytest.approx(np.mean(expected), rel=0.2)
    assert np.mean(found) > 1500


def test_no_audit_is_advised_for_guesses_that_err_too_often():
    sure = np.full(3000, 0.99)
    assert Audits(sure, np.arange(3000) % 5 == 0, 0).add(300).helpful_audit(sure) is None

"""Agreement between labellers, and their consensus."""

import itertools

import numpy as np
import pytest

from gbald import _statistics
from gbald._statistics import Votes, class_agreement, number_agreement
from reference.crowds import dawid_skene

ROWS = 600
UNDECIDED = np.full(ROWS, np.nan)


def crowd(skills, classes=4):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=(ROWS, 1))
    slips = rng.integers(1, classes, (ROWS, len(skills))) * (
        rng.random((ROWS, len(skills))) > skills
    )
    return truth[:, 0], ((truth + slips) % classes).astype(float)


def listed(table, kind=int):
    """The votes of a (rows, labellers) table with NaN where there is none."""
    rows, labellers = np.nonzero(~np.isnan(table))
    return Votes(rows, labellers, table[rows, labellers].astype(kind))


def settle_classes(table, probs, decided):
    return _statistics.settle_classes(listed(table), probs, decided)


def settle_numbers(table, predicted, decided):
    return _statistics.settle_numbers(listed(table, float), predicted, decided)


def slow_alpha(votes, distance):
    rows = [row[~np.isnan(row)] for row in votes]
    given = np.concatenate(rows)
    within = sum(
        distance(a, b) / (len(row) - 1) for row in rows for a, b in itertools.permutations(row, 2)
    )
    overall = sum(distance(a, b) for a, b in itertools.permutations(given, 2))
    return 1 - (len(given) - 1) * within / overall


def test_agreement_is_krippendorffs_alpha():
    votes = crowd([0.9, 0.8, 0.6, 0.7])[1][:40]
    votes[::2, 0] = votes[::3, 2] = np.nan
    assert class_agreement(listed(votes)) == pytest.approx(slow_alpha(votes, lambda a, b: a != b))
    squared = slow_alpha(votes, lambda a, b: (a - b) ** 2)
    assert number_agreement(listed(votes, float)) == pytest.approx(squared)
    assert class_agreement(listed(np.ones((3, 2)))) == 1
    padded = np.vstack([votes, np.zeros((7, 4))])
    assert class_agreement(listed(votes), 28) == pytest.approx(class_agreement(listed(padded)))


@pytest.mark.parametrize("classes", [4, 40])
def test_a_reliable_labeller_outweighs_two_who_are_not(classes):
    skills = [0.97, 0.55, 0.55, 0.55]
    truth, votes = crowd(skills, classes)
    values, reliability = settle_classes(votes, np.full((ROWS, classes), 1 / classes), UNDECIDED)
    majority = [np.bincount(row.astype(int)).argmax() for row in votes]
    assert reliability == pytest.approx((votes == truth[:, None]).mean(axis=0), abs=0.04)
    assert (values == truth).mean() > np.mean(majority == truth) + 0.3 / classes


def test_the_model_tells_two_labellers_apart_in_any_order():
    truth, votes = crowd([0.6, 0.95])
    guesses = np.where(np.arange(ROWS) % 4, truth, (truth + 1) % 4)
    probs = np.eye(4)[guesses] * 0.68 + 0.08
    values, reliability = settle_classes(votes, probs, UNDECIDED)
    assert reliability == pytest.approx([0.6, 0.95], abs=0.06)
    assert (values[:, None] == votes).any(axis=1).all()
    assert (settle_classes(votes[::-1, ::-1], probs[::-1], UNDECIDED).values == values[::-1]).all()


def test_decisions_stand_and_show_who_was_right():
    truth, votes = crowd([0.95, 0.6])
    decided = np.where((votes[:, 0] != votes[:, 1]) & (np.arange(ROWS) < 200), truth, np.nan)
    values, reliability = settle_classes(votes, np.full((ROWS, 4), 0.25), decided)
    assert (values == decided)[~np.isnan(decided)].all()
    assert (values[200:] == votes[200:, 0]).all()
    assert reliability[0] > reliability[1] + 0.2


def test_numbers_are_weighed_by_precision_and_a_slip_is_ignored():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=ROWS)
    votes = truth[:, None] + rng.normal(size=(ROWS, 2)) * [0.1, 0.6]
    predicted = truth + rng.normal(size=ROWS) * 0.4
    values, reliability = settle_numbers(votes, predicted, UNDECIDED)
    assert np.std(values - truth) < 0.6 * np.std(votes.mean(axis=1) - truth)
    assert reliability[0] > 0.95 > 0.8 > reliability[1]
    votes[0, 0] = 1000
    assert abs(settle_numbers(votes, predicted, UNDECIDED).values[0] - truth[0]) < 1.5


def test_a_rare_class_that_most_labellers_miss_is_kept():
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.12
    says_yes = np.where(truth[:, None], np.linspace(0.2, 0.9, 12), 0.02)
    table = (rng.random(says_yes.shape) < says_yes).astype(float)
    table[rng.random(table.shape).argsort(axis=1) >= 3] = np.nan
    values = settle_classes(table, np.full((3000, 2), 0.5), np.full(3000, np.nan)).values
    assert values[truth].mean() >= (np.nanmean(table, axis=1) > 0.5)[truth].mean()
    assert (values == truth).mean() >= (dawid_skene(*listed(table)) == truth).mean() - 0.005


def test_with_few_answers_each_the_matrices_do_no_harm():
    rng = np.random.default_rng(0)
    truth, table = crowd(rng.uniform(0.5, 0.95, 60), classes=8)
    table[rng.random(table.shape).argsort(axis=1) >= 3] = np.nan
    values = settle_classes(table, np.full((ROWS, 8), 1 / 8), UNDECIDED).values
    majority = [np.bincount(row[~np.isnan(row)].astype(int)).argmax() for row in table]
    assert (values == truth).mean() > np.mean(majority == truth) + 0.01
    assert (values == truth).mean() > (dawid_skene(*listed(table)) == truth).mean() + 0.01


def test_skewed_opinions_are_settled_as_well_as_by_their_mean():
    rng = np.random.default_rng(0)
    truth = rng.gamma(2, 10, ROWS)
    table = truth[:, None] * 2.5 * (rng.random((ROWS, 8)) < 0.4)
    values = settle_numbers(table, UNDECIDED, UNDECIDED).values
    assert np.abs(values - truth).mean() < 1.02 * np.abs(table.mean(axis=1) - truth).mean()

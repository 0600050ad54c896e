"""``Verifier``: its bound, what it learns, and the input that it reads or refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom

from checked_guesses import (
    CONFIDENCE_KINDS,
    answer_in_order,
    answer_untidily,
    share_wrong,
    simulated,
)
from gbald import Verifier
from gbald._random import row_uniforms

GUESSES, CONFIDENCE, TRUTH = simulated(1000)


def finished(guesses=GUESSES, confidence=CONFIDENCE, truth=TRUTH, **options):
    check = Verifier(guesses, confidence, **options)
    return check, answer_in_order(check, truth)


@pytest.mark.parametrize("kind", CONFIDENCE_KINDS)
def test_the_bound_holds_with_late_skipped_and_corrected_answers(kind):
    guesses, confidence, truth = simulated(400, kind, accuracy=0.65)
    shares = []
    for seed in range(30):
        check = Verifier(guesses, confidence, max_error=0.1, seed=seed)
        answer_untidily(check, guesses, truth, np.random.default_rng(seed))
        shares.append(share_wrong(check.labels, truth))
    assert np.count_nonzero(np.array(shares) > 0.1) <= 4
    assert np.mean(shares) > 0.02, "a check that accepts no guess would keep any bound"


@pytest.mark.parametrize("seed", range(5))
def test_the_accepted_rows_are_those_of_a_walk_one_row_at_a_time(seed):
    check = Verifier(GUESSES, CONFIDENCE, seed=seed)
    answer_untidily(check, GUESSES, TRUTH, np.random.default_rng(seed))
    plan, labels = check._plan, check.labels
    is_skipped = np.array([label is None for label in labels])
    budget = np.count_nonzero(~is_skipped) // 20
    last_catch = max(n for n in range(1, 200) if nbinom.sf(budget, n, plan.rate) <= 0.05 + 1e-9)
    accepted, caught = set(), 0
    for row, coin in zip(plan.rows, row_uniforms(seed, plan.rows, "verify tests"), strict=True):
        if coin >= plan.rate:
            accepted.add(row)
        elif labels[row] != GUESSES[row]:  # Each corrected answer here ends up against the guess.
            caught += 1
            if caught == last_catch:
                break
    unseen = ~check.checked & ~is_skipped
    assert set(np.flatnonzero(unseen)) == {row for row in accepted if unseen[row]}


def test_the_plan_only_grows():
    check, plans = Verifier(GUESSES, CONFIDENCE), []
    while len(rows := check.next(20)):
        check.teach(rows, TRUTH[rows])
        if check._plan is not None:
            plans.append(check._plan)
    assert len(plans[0].rows) < len(plans[-1].rows) == len(set(plans[-1].rows))
    for plan in plans:
        assert (plan.rate, plan.catches) == (plans[-1].rate, plans[-1].catches)
        assert (plan.rows == plans[-1].rows[: len(plan.rows)]).all()


def test_no_row_is_asked_twice_and_the_rest_keep_their_guess():
    check, asked = finished()
    assert sorted(asked) == np.flatnonzero(check.checked).tolist()
    assert (check.labels == np.where(check.checked, TRUTH, GUESSES)).all()
    assert (check.done, check.remaining) == (True, 0)
    assert len(asked) < 600
    assert finished()[1] == asked != finished(seed=1)[1]


def test_rows_that_never_came_back_are_asked_again_at_the_end():
    check = Verifier(GUESSES, CONFIDENCE)
    lost = check.next(10)
    assert not check.done
    asked = answer_in_order(check, TRUTH)
    assert set(asked[-10:]) == set(lost)


def test_a_correction_can_reopen_a_finished_check():
    check, _ = finished()
    tests = check._plan.rows[check._plan.is_test][:20]
    check.teach(tests, (GUESSES[tests] + 1) % 3)
    assert not check.done
    assert len(check.next(10)) == 10


def test_a_failed_test_stays_failed_when_it_is_changed_to_the_guess():
    check = Verifier(GUESSES, CONFIDENCE)
    while len(rows := check.next(100)):
        check.teach(rows, TRUTH[rows])
        check.teach(rows, GUESSES[rows])
    assert check._check().failed_tests >= check._plan.catches
    assert (check.labels != TRUTH)[~check.checked].sum() <= 50


def test_a_skipped_row_has_no_label_until_it_is_answered():
    check = Verifier(GUESSES, CONFIDENCE)
    check.teach([5, 6], [None, 2])
    check.teach([6], [np.nan])
    assert check.labels[5:7].tolist() == [None, 2]
    check.teach([5], [1])
    assert check.labels[5] == 1


def test_remaining_is_near_what_is_needed():
    guesses, confidence, truth = simulated(5000)
    check = Verifier(guesses, confidence)
    for _ in range(5):
        rows = check.next(100)
        check.teach(rows, truth[rows])
    assert check.remaining == pytest.approx(len(answer_in_order(check, truth)), rel=0.3)


def test_good_guesses_need_few_checks_and_reversed_confidence_is_noticed():
    assert len(finished(*simulated(5000, accuracy=0.995))[1]) < 400
    honest, backward = (finished(*simulated(5000, kind))[1] for kind in ("honest", "reversed"))
    assert len(backward) < 1.25 * len(honest)


def test_features_correct_guesses():
    X = np.eye(3)[TRUTH] * 4 + np.random.default_rng(1).normal(size=(1000, 3))
    check, asked = finished(X=X)
    corrected = ~check.checked & (check.labels != GUESSES)
    assert len(asked) < 0.6 * len(finished()[1])
    assert corrected.sum() > 50
    assert (check.labels == TRUTH).mean() >= 0.95


def test_texts_serve_as_features_and_a_check_can_be_pickled():
    things = ["red apples and pears", "fast cars and vans", "wild lions and bears"]
    texts = [f"a note on {things[code]}, number {row}" for row, code in enumerate(TRUTH[:400])]
    check = Verifier([None] * 400, X=texts)
    rows = check.next(100)
    check.teach(rows, TRUTH[rows])
    check = pickle.loads(pickle.dumps(check))
    assert len(answer_in_order(check, TRUTH)) < 150
    assert (check.labels == TRUTH[:400]).all()


def test_every_form_of_one_confidence_gives_the_same_rows():
    level = np.digitize(CONFIDENCE, [0.6, 0.9])
    words = np.array(["Low", "medium ", "VERY_HIGH"])[level]
    chance = np.array([0.5, 0.8, 1.0])[level]
    order = ["guessing", "fairly sure", "sure"]
    forms = [
        100 * chance,
        np.log(chance),
        np.where(level == 0, -np.inf, np.log(chance)),
        level + 1,
        np.where(np.arange(1000) % 2, chance, 100 * chance),
        words,
        [f"{100 * c:.0f}%" if row % 2 else c for row, c in enumerate(chance)],
        pd.Series(pd.Categorical.from_codes(level, order, ordered=True)),
    ]
    expected = finished(confidence=chance)[1]
    assert all(finished(confidence=form)[1] == expected for form in forms)


def test_confidence_may_be_missing():
    some = pd.Series(CONFIDENCE, dtype="Float64").mask(np.arange(1000) % 3 == 0)
    assert len(finished(confidence=some)[1]) < len(finished(confidence=None)[1]) < 1000


def test_missing_and_foreign_guesses_go_to_people():
    names = np.array(["cat", "dog", "fox"], object)
    guesses = names[GUESSES]
    guesses[:30], guesses[30:60], guesses[60:90] = None, " ", "I cannot say"
    guesses[90:120] = [f"invented {number}" for number in range(30)]
    check, _ = finished(guesses, np.where(np.arange(1000) < 120, 1, CONFIDENCE), names[TRUTH])
    assert check.checked[:120].all()
    assert set(check.labels) == set(names)


def test_integer_guesses_with_gaps_stay_integers():
    check, _ = finished(pd.Series(GUESSES).mask(np.arange(1000) < 10))
    assert check.labels.dtype.kind == "i"


@pytest.mark.parametrize("guesses", [[1], [0] * 19, [None] * 200])
def test_people_label_everything_if_no_error_is_allowed_or_nothing_is_guessed(guesses):
    assert finished(guesses, None)[0].checked.all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"guesses": []}, "guesses is empty"),
        ({"guesses": [0.5, 1.5]}, "Measurements cannot be checked"),
        ({"guesses": [["a"], ["a", "b"]]}, "for tags"),
        ({"guesses": np.eye(2)}, "argmax"),
        ({"guesses": ["a", 1]}, "texts throughout"),
        ({"confidence": [0.5]}, "confidence has 1 entries, but guesses has 2"),
        ({"confidence": [0.5, "sort of"]}, "'sort of' in row 1, which is no confidence"),
        ({"confidence": [0.5, "high"]}, "cannot be compared"),
        ({"max_error": 5}, "max_error must be above 0 and below 1"),
        ({"X": np.eye(3)}, "X has 3 rows, but guesses has 2"),
        ({"guesses": pd.Series([0, 1]), "confidence": pd.Series([1, 0], [1, 0])}, "another order"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError, UserWarning), match=message):
        Verifier(**{"guesses": [0, 1]} | arguments)


@pytest.mark.parametrize(
    ("rows", "answers", "message"),
    [
        ([0, 1], [1], "answers has 1 entries"),
        ([0, 1], [1, "1"], "integers throughout"),
        ([0, 0], [1, 2], "row 0 twice"),
        ([0, 1000], [1, 2], "names row 1000"),
        ({0, 1}, [1, 2], "is a set"),
    ],
)
def test_bad_answers_are_refused_and_change_nothing(rows, answers, message):
    check = Verifier(GUESSES)
    with pytest.raises((ValueError, TypeError), match=message):
        check.teach(rows, answers)
    assert not check.checked.any()

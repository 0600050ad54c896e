"""A campaign that checks a model's labels."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from checked_guesses import simulated
from gbald import Campaign
from gbald.campaign import Snapshot, Taken, Workspace, findings, pick, summary, transaction

SIZE = 500
NAMES = np.array(["refund", "delivery", "password"], object)
_GUESSES, CONFIDENCE, _TRUTH = simulated(SIZE, accuracy=0.75)
GUESSES, TRUTH = NAMES[_GUESSES], NAMES[_TRUTH]


def table(**columns):
    size, weight = np.random.default_rng(1).normal(size=(2, SIZE)).round(2)
    base = {"size": size, "weight": weight, "said": GUESSES, "sure": CONFIDENCE.round(3)}
    return pd.DataFrame(base | columns)


def start(folder, pool=None, **options):
    options = {"guesses": "said", "confidence": "sure", "max_error": 0.05} | options
    return Campaign.create(folder, table() if pool is None else pool, **options)


def answer(campaign, rows, truth=TRUTH, **options):
    campaign.teach({row: truth[row] for row in rows}, **options)


def finish(campaign, truth=TRUTH):
    while True:
        try:
            rows = campaign.next(150).rows
        except ValueError as end:
            return str(end)
        answer(campaign, rows, truth)


def plan(campaign):
    with transaction(campaign.folder) as store:
        return store.setting("check_tests"), store.fixed_guesses()


@pytest.fixture(scope="module")
def _testing(tmp_path_factory):
    campaign = start(tmp_path_factory.mktemp("check") / "run", classes=list(NAMES))
    while not plan(campaign)[1]:
        batch = campaign.next(40)
        if not plan(campaign)[1]:
            answer(campaign, batch.rows)
    return campaign.folder, batch.rows


@pytest.fixture
def testing(_testing, tmp_path):
    """A campaign whose first tests are out, and the rows of that batch."""
    return Campaign(shutil.copytree(_testing[0], tmp_path / "run")), _testing[1]


def model_rows(columns):
    return {row for row, source in enumerate(columns["label_source"]) if source == "model"}


def test_a_check_runs_to_a_file_that_says_who_gave_each_label(testing, tmp_path):
    campaign, out = testing
    before = campaign.status()
    assert not before.may_stop
    assert f"about {before.check.remaining} rows still to check" in before.hint
    assert summary(before).figure == f"about {before.check.remaining}"
    answer(campaign, out)
    assert "the check is finished" in finish(campaign)

    status, columns = campaign.status(), campaign.export(path := tmp_path / "all.csv")
    assert (status.may_stop, status.check.remaining) == (True, 0)
    assert "gbald export" in findings(status)["Next step"]
    assert before.labeled + before.check.remaining == pytest.approx(status.labeled, abs=80)
    by_model = np.array(columns["label_source"]) == "model"
    assert by_model.sum() == status.check.accepted == SIZE - status.labeled > 100
    is_wrong = np.array(columns["label"]) != TRUTH
    assert 0 < is_wrong.sum() == is_wrong[by_model].sum() <= 0.05 * SIZE
    # Teaching the export does not turn the model's labels into people's.
    assert campaign.teach(path).added == 0


def test_the_plan_cannot_be_drawn_again(testing):
    campaign, out = testing
    numbers, fixed = plan(campaign)
    tests = {guess.row for guess in fixed if guess.is_test}
    campaign.release()
    assert tests <= set(Campaign(campaign.folder).next(len(out)).rows)
    assert plan(campaign)[0] == numbers
    assert plan(campaign)[1][: len(fixed)] == fixed


def test_tests_that_are_late_skipped_or_disputed_count_as_failed(testing):
    campaign, _ = testing
    numbers, fixed = plan(campaign)
    places = [place for place, guess in enumerate(fixed) if guess.is_test]
    last = numbers["catches"] - 1
    expected = {guess.row for guess in fixed[: places[last]] if not guess.is_test}
    as_guessed = {fixed[place].row: fixed[place].guess for place in places}

    def accepted():
        with pytest.warns(UserWarning, match="not finished"):
            return model_rows(campaign.export())

    assert accepted() == expected
    campaign.teach(dict.fromkeys(as_guessed, "skip"))
    assert accepted() <= expected
    campaign.teach(as_guessed, labeller="ann")
    assert accepted() > expected
    other = {row: next(n for n in NAMES if n != guess) for row, guess in as_guessed.items()}
    campaign.teach(other, labeller="bob")
    campaign.teach(as_guessed, labeller="cy", decide=True)
    assert accepted() == expected


def test_two_commands_cannot_both_add_to_the_plan(testing, monkeypatch):
    campaign, _ = testing
    with transaction(campaign.folder, write=True) as store, pytest.raises(Taken):
        store.fix_guesses(store.fixed_guesses()[:1], 0)
    # A command that read the campaign earlier still builds on the stored plan.
    early, fixed = Snapshot.take(Workspace.open(campaign.folder)), plan(campaign)[1]
    pick(early, 10)
    pick(early, 30)
    rows = [guess.row for guess in plan(campaign)[1]]
    assert len(set(rows)) == len(rows) > len(fixed)


def test_renamed_classes_keep_their_guesses(testing):
    campaign, out = testing
    answer(campaign, out)
    finish(campaign)
    before = campaign.export()["label"]
    for old, new in [("refund", "x"), ("delivery", "refund"), ("x", "delivery")]:
        campaign.rename(old, new)
    swapped = {"refund": "delivery", "delivery": "refund"}
    assert campaign.export()["label"] == [swapped.get(label, label) for label in before]


def test_no_sheet_task_or_suggestion_shows_a_guess(testing):
    campaign, _ = testing
    files = [campaign.next(5), campaign.next(5, format="label-studio"), campaign.review(5)]
    files.append(campaign.resend(files[0].number, campaign.folder / "again.json"))
    for batch in (files[1], files[3]):
        assert not any(task.get("predictions") for task in json.loads(batch.path.read_text()))
    for batch in (files[0], files[1], files[3]):
        assert not any(word in batch.path.read_text() for word in [*NAMES, "said", "sure"])
    assert not any(word in files[2].path.read_text() for word in ["suggestion", "model"])
    assert Snapshot.take(Workspace.open(campaign.folder)).suggestions([0, 1]) == [[], []]


def test_columns_that_give_the_guesses_away_are_hidden(tmp_path):
    rng = np.random.default_rng(0)
    pool = table(
        text=[f"my order {number} has a problem" for number in rng.integers(99, size=SIZE)],
        raw=[guess.upper() for guess in GUESSES],
        reason=[f"Message {row} seems to ask about {guess}." for row, guess in enumerate(GUESSES)],
        score=_GUESSES + rng.random(SIZE).round(3),
    )
    campaign = start(tmp_path / "hidden", pool)
    assert any("hid 'raw', 'reason'" in note for note in campaign.notes)
    shown = set(pd.read_csv(campaign.next(3).path).columns) & set(pool.columns)
    assert shown == {"size", "weight", "text"}
    chosen = start(tmp_path / "chosen", pool, show=["reason"])
    assert "reason" in pd.read_csv(chosen.next(3).path)


def test_untidy_guesses_and_confidence_in_words(tmp_path):
    said = GUESSES.copy()
    said[:20], said[20:40], said[40::2] = "", "I cannot say", [g.title() for g in said[40::2]]
    sure = np.array(["low", "medium", "High"])[np.digitize(CONFIDENCE, [0.6, 0.9])]
    campaign = start(tmp_path, table(said=said, sure=sure), classes=list(NAMES))
    assert "'said' is empty or names no class in 40 rows" in campaign.notes
    finish(campaign)
    columns = campaign.export()
    assert set(columns["label"]) == set(NAMES)
    assert len(model_rows(columns)) > 100


def test_a_pool_needs_no_features(tmp_path):
    links = [f"https://example.org/{row}.jpg" for row in range(SIZE)]
    pool = tmp_path / "pool.csv"
    table(link=links)[["link", "said", "sure"]].to_csv(pool, index_label="id")
    campaign = start(tmp_path / "run", pool)
    batch = campaign.next(300)
    assert "only 100 rows for now" in batch.notes[-1]
    assert links[batch.rows[0]] in batch.path.read_text()
    answer(campaign, batch.rows)
    finish(campaign)
    assert campaign.status().may_stop
    assert len(model_rows(campaign.export())) > 100


def test_a_set_of_tags_is_right_or_wrong_as_a_whole(tmp_path):
    truth = [(name, "urgent") for name in TRUTH]
    campaign = start(tmp_path, table(said=[f"urgent;{g}" for g in GUESSES]), task="multilabel")
    finish(campaign, truth)
    columns = campaign.export()
    assert len(model_rows(columns)) > 100
    assert np.mean([a != b for a, b in zip(columns["label"], truth, strict=True)]) <= 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guesses": None}, "name their column in `guesses=`"),
        ({"max_error": None}, "add `max_error=0.05`"),
        ({"max_error": 5}, "such as 0.05, not 5"),
        ({"confidence": 0.95}, "names a column"),
        ({"confidence": "said"}, "which is no confidence"),
        ({"task": "regression"}, "counts wrong classes or tags"),
        ({"find": "refund"}, "chooses the rows itself"),
        ({"show": ["size", "sure"]}, "would sway the labellers"),
        ({"classes": ["yes", "no"]}, "holds no guess among the classes"),
    ],
)
def test_a_check_that_cannot_work_is_refused(tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        start(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()

"""Costs, groups, a target and rows to avoid, in the batches of a campaign."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from curating import DISTINCT, LEAKED, corpus, held_out, refusal, run, save, save_all
from gbald import Budget, Campaign
from gbald.campaign import PickOptions, Snapshot, Workspace, pick

HEADER, *ROWS = corpus()
BY_ID = {row[0]: row for row in ROWS}
LEAKED_IDS = {f"t{row}" for row in LEAKED}
LIMITS = {"cost_column": "tokens", "total": 70, "group_column": "source"}
LIMITS |= {"at_least": {"mail": 2}, "at_most": 4, "avoid": "test.csv"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_all()


def check(ids, fewest_from_mail=2):
    sizes = Counter(BY_ID[name][2] for name in ids)
    assert 0 < sum(BY_ID[name][3] for name in ids) <= 70
    assert max(sizes.values()) <= 4
    assert sizes["mail"] >= fewest_from_mail
    assert not LEAKED_IDS & set(ids)


def answers(ids):
    return {name: "yes" if "card" in BY_ID[name][1].lower() else "no" for name in ids}


def test_limits_hold_after_a_restart_a_move_and_a_changed_pool():
    Campaign.create("run", "texts.csv", **LIMITS)
    batch = Campaign("run").next()
    check(batch.ids)
    spent = sum(BY_ID[name][3] for name in batch.ids)
    assert f"spent {spent} of 70 in 'tokens', on {len(batch.ids)} rows" in batch.notes
    Campaign("run").teach(answers(batch.ids) | {"t0": "yes", "t1": "no"})
    audit = Campaign("run").audit(70)
    assert not LEAKED_IDS & set(audit.ids)
    Campaign("run").release()

    late_leak = ["new", held_out()[1][0], "mail", 0]
    save("texts.csv", [HEADER, *ROWS[:20:-1], late_leak, *ROWS[:20]])
    batch = Campaign("run").next()
    assert "new" not in batch.ids
    check(batch.ids)
    assert Campaign("run").status().avoided == len(LEAKED)

    Path("test.csv").rename("moved.csv")
    assert "--moved --avoid FILE" in refusal("next run")
    assert Campaign("run").export()["id"]
    run("init run texts.csv --moved --avoid moved.csv")
    check(Campaign("run").next().ids)


def test_a_campaign_goes_on_to_its_last_row_as_groups_run_out():
    campaign = Campaign.create("run", "texts.csv", strategy="random", **LIMITS)
    seen, notes = [], []
    while len(seen) < len(ROWS) - len(LEAKED):
        left = sum(row[2] == "mail" and row[0] not in {*seen, *LEAKED_IDS} for row in ROWS)
        batch = campaign.next()
        check(batch.ids, min(left, 2))
        seen, notes = seen + batch.ids, notes + batch.notes
    assert set(seen) == BY_ID.keys() - LEAKED_IDS
    assert any("no fair sample" in note for note in notes)
    with pytest.raises(ValueError, match="no row is free"):
        campaign.next()


def test_second_readings_count_towards_the_limits():
    campaign = Campaign.create("run", "texts.csv", overlap=1, **LIMITS)
    first = campaign.next(
        labeller="ann", total=200, at_most={"web": 12, "mail": 0, "forum": 0}, at_least=0
    )
    campaign.teach(answers(first.ids), labeller="ann")
    read_again = set()
    for _ in range(3):
        batch = campaign.next(labeller="bob")
        check(batch.ids)
        read_again |= set(batch.ids) & set(first.ids)
        campaign.teach(answers(batch.ids), labeller="bob")
    assert read_again == set(first.ids)


def test_a_search_keeps_its_limits_with_open_doubts():
    campaign = Campaign.create("run", "texts.csv", find="yes", classes=["yes", "no"], **LIMITS)
    skipped = [name for name, row in BY_ID.items() if row[2] == "web"][:7]
    campaign.teach(answers(["t30", "t31", "t32"]) | dict.fromkeys(skipped, "skip"))
    batch = campaign.next()
    check(batch.ids)
    assert len(set(batch.ids) & set(skipped)) == 4
    assert any("do not count towards stopping" in note for note in batch.notes)
    doubts = campaign.next(doubts=True, total=12)
    assert set(doubts.ids) <= set(skipped)
    assert sum(BY_ID[name][3] for name in doubts.ids) <= 12
    with pytest.raises(ValueError, match="fits the limits"):
        campaign.next(doubts=True, total=1)


def test_the_page_gets_a_batch_that_meets_the_limits():
    Campaign.create("run", "texts.csv", group_column="source", at_least=5, avoid="test.csv")
    plan = pick(Snapshot.take(Workspace.open(Path("run"))), 10, "", PickOptions(is_refill=True))
    rows = [one.row for one in plan.picks]
    assert Counter(ROWS[row][2] for row in rows) == dict.fromkeys(("web", "forum", "mail"), 5)
    assert not set(rows) & set(LEAKED)


def test_commands_store_limits_and_next_can_replace_them():
    run("init run texts.csv --target wanted.csv --cost-column tokens --total 40")
    rows, notes = run("next run -o -")
    assert {int(row["row"]) % DISTINCT % 3 for row in rows} == {2}
    assert " of 40 in 'tokens'" in notes
    rows, notes = run("next run -o - --total 900 --avoid test.csv --group-column source")
    assert len(rows) > 80
    assert not LEAKED_IDS & {row["id"] for row in rows}
    assert "rows by 'source'" in notes
    assert "--resend" in refusal("next run --resend 1 --total 5")


def test_arrays_and_frames_in_memory_are_saved_with_the_campaign():
    X = np.random.default_rng(0).normal(size=(60, 3))
    costs = np.arange(60) % 5 + 1
    options = {"rows": pa.table({"minutes": costs}), "cost_column": "minutes", "total": 9}
    Campaign.create("arrays", X, target=X[:9], avoid=X[:30], **options)
    rows = Campaign("arrays").next().rows
    assert min(rows) >= 30
    assert costs[rows].sum() <= 9
    batch = Campaign("arrays").next(Budget(groups=np.arange(60) % 2, at_most={0: 1, 1: 3}))
    assert Counter(row % 2 for row in batch.rows) == {0: 1, 1: 3}

    frame = pa.table(dict(zip("abc", X.T, strict=True)))
    campaign = Campaign.create("frame", frame, avoid=frame.select(["c", "b", "a"]).slice(0, 55))
    assert sorted(campaign.next(5).rows) == [55, 56, 57, 58, 59]
    campaign = Campaign.create("texts", "texts.csv", avoid=[row[1] for row in ROWS[:85]])
    assert sorted(campaign.next(5).rows) == [85, 86, 87, 88, 89]
    with pytest.raises(FileNotFoundError, match="mistyped"):
        campaign.next(1, avoid=["mistyped.csv"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cost-column tokens --total 2", "cannot be met"),
        ("--group-column source --at-least 50", "cannot be met"),
        ("--group-column source --at-most blog=1", "has only"),
        ("--cost-column source --total 9", "not a number"),
        ("--total 9", "--cost-column"),
        ("--radius 0.1", "--avoid"),
        ("--target other.csv", "has no column 'text'"),
        ("--avoid other.csv", "has no column 'text'"),
        ("--avoid texts.csv", "every row"),
        ("--target wanted.csv --strategy margin", "does not use target"),
        ("--avoid test.csv --guesses source --max-error 0.1", "free to ask about any row"),
    ],
)
def test_limits_that_cannot_be_kept_start_no_campaign(options, message):
    save("other.csv", [["a", "b"], [1.5, 2]])
    assert message in refusal(f"init run texts.csv {options}")
    assert not Path("run").exists()


def test_a_batch_that_cannot_be_met_hands_out_nothing():
    campaign = Campaign.create("run", "texts.csv", **LIMITS)
    for arguments in ({"n": 1}, {"total": 3}, {"at_least": 40, "at_most": 50}):
        with pytest.raises(ValueError, match="cannot be met"):
            campaign.next(**arguments)
    save("texts.csv", [HEADER, *ROWS, ["new", "A text without its cost", "web", ""]])
    with pytest.raises(ValueError, match=r"id 'new'.* has no cost"):
        campaign.next()
    assert campaign.status().pending == 0


def test_label_starts_a_campaign_with_limits(monkeypatch):
    monkeypatch.setattr("gbald.cli.label.open_page", lambda *arguments: None)
    limits = "--cost-column tokens --total 70 --group-column source --at-least mail=2 --at-most 4"
    run(f"label texts.csv {limits} --avoid test.csv --target wanted.csv")
    check(Campaign("texts.csv").next().ids)

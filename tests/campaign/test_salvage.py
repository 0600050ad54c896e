"""Damage to a campaign's file is noticed, and the labels that are whole can be saved."""

import re
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gbald.campaign import Campaign

PAGE = 4096


@pytest.fixture
def worked(project):
    """A campaign with corrections, a removed label and pending rows; its file; and its labels."""
    campaign = project.campaign
    long_name = {
        row[0]: project.truth(i) + " " + "x" * 150 for i, row in enumerate(project.rows[1:41])
    }
    campaign.teach(long_name, labeller="Ann")
    campaign.teach({"005": "fox", "044": "fox"}, labeller="Ann")
    campaign.release(["006"], labeled=True)
    campaign.next(4)
    return campaign.folder / "campaign.sqlite", project.labels()


def by_id(columns):
    return dict(zip(columns["id"], columns["label"], strict=True))


def check_salvage(folder, labels):
    """No label is wrong unless it is marked, and a loss is reported. Return how many were saved."""
    try:
        saved = Campaign.salvage(folder)
    except ValueError as error:
        assert "no record" in str(error)
        return 0
    columns = saved.columns
    marks = columns.get("unsettled", [None] * len(columns["row"]))
    for row, name, label, mark in zip(
        *(columns[c] for c in ("row", "id", "label")), marks, strict=True
    ):
        assert name in (None, f"{row + 5:03}")
        assert mark == "unconfirmed" or label == labels[f"{row + 5:03}"]
    assert by_id(columns) == labels if saved.has_all_labels else saved.lost
    return len(columns["row"])


def test_any_one_lost_page_costs_no_label(worked):
    path, labels = worked
    whole = path.read_bytes()
    for start in range(0, len(whole), PAGE):
        path.write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        assert check_salvage(path.parent, labels) == len(labels), start // PAGE


def test_the_records_on_both_sides_of_a_lost_page_are_read(worked):
    path, _ = worked
    whole = path.read_bytes()
    name = b"x" * 150 + b"Ann"
    pages = [start for start in range(0, len(whole), PAGE) if name in whole[start : start + PAGE]]
    start = pages[len(pages) // 2]
    path.write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
    on_page = int.from_bytes(whole[start + 3 : start + 5], "big")
    assert Campaign.salvage(path.parent).lost == [
        f"The table 'answers' has lost {on_page} records."
    ]


def test_a_file_that_was_cut_short_gives_what_it_still_has(worked):
    path, labels = worked
    whole, counts = path.read_bytes(), []
    for size in np.linspace(0, len(whole), 12).astype(int):
        path.write_bytes(whole[:size])
        counts.append(check_salvage(path.parent, labels))
    assert (counts[0], counts[-1]) == (0, len(labels))
    assert any(count > 0 for count in counts[1:-1])


def test_changed_bytes_give_the_right_labels_or_a_refusal(worked):
    path, labels = worked
    whole, rng, campaign = np.fromfile(path, np.uint8), np.random.default_rng(0), Campaign(path)
    for flips in [1] * 25 + [60] * 8:
        damaged = whole.copy()
        damaged[rng.choice(np.flatnonzero(whole), flips)] ^= np.uint8(1 << rng.integers(8))
        damaged.tofile(path)
        check_salvage(path.parent, labels)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert by_id(campaign.export()) == labels
        except ValueError as error:
            assert "campaign.sqlite" in str(error)


def test_a_damaged_id_is_read_from_the_pool_or_left_empty(worked, project):
    path, labels = worked
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE ids SET id = '060' WHERE id = '010'")
    with pytest.raises(ValueError, match="gbald salvage"):
        project.campaign.next(1)
    with pytest.warns(UserWarning, match="which are all whole"):
        assert project.labels() == labels
    project.save_pool([project.rows[0], *project.rows[2:]])
    with pytest.raises(ValueError, match="gbald salvage"):
        project.campaign.export()
    saved = Campaign.salvage(path.parent)
    assert by_id(saved.columns)[None] == labels["010"]
    assert "ids of 1 row are lost" in saved.lost[-1]


def test_a_damaged_index_is_noticed_before_rows_go_out_twice(worked, project):
    path, _ = worked
    with closing(sqlite3.connect(path)) as connection:
        sql = "SELECT rootpage FROM sqlite_master WHERE name = 'picks_by_state'"
        start = (connection.execute(sql).fetchone()[0] - 1) * PAGE
    whole = path.read_bytes()
    page = re.sub(b"out", b"oat", whole[start : start + PAGE])
    path.write_bytes(whole[:start] + page + whole[start + PAGE :])
    with pytest.raises(ValueError, match="damaged"):
        project.campaign.next(4)


def test_a_lost_correction_is_not_passed_off_as_certain(worked):
    path, labels = worked
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM answers WHERE label = 'fox'")
    assert by_id(Campaign.salvage(path.parent).columns) == labels
    answers = Campaign.salvage(path.parent, answers=True).columns
    assert (by_id(answers), answers["labeller"].count("Ann")) == (labels, len(labels) - 2)

    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM rows WHERE row IN (0, 7)")
        connection.execute("DELETE FROM history WHERE label = 'fox' OR row = 7")
        connection.execute("DELETE FROM answers WHERE row = 7")
    saved = Campaign.salvage(path.parent)
    assert saved.columns["unsettled"][0] == "unconfirmed"
    assert "The answers about 1 row are lost." in saved.lost
    assert not saved.has_all_labels


@pytest.mark.parametrize("kind", ["team", "tags", "numbers"])
def test_salvaged_answers_start_a_campaign_with_the_same_labels(tmp_path, kind):
    fixture = Path(__file__).parent / "fixtures" / f"version-2-{kind}"
    folder = shutil.copytree(fixture, tmp_path / "copy")
    intact = Campaign(shutil.copytree(fixture, tmp_path / "intact") / "run")
    path = folder / "run" / "campaign.sqlite"
    assert Campaign.salvage(path.parent).lost == []
    path.write_bytes(bytes(PAGE) + path.read_bytes()[PAGE:])
    assert Campaign.salvage(path.parent, folder / "saved.csv", answers=True).has_all_labels
    task = {"team": "classification", "tags": "multilabel", "numbers": "regression"}[kind]
    pool = next(folder.rglob("pool.*"))
    new = Campaign.create(tmp_path / "new", pool, labels=folder / "saved.csv", task=task)
    for name in ("id", "label"):
        assert new.export()[name] == intact.export()[name]


def test_labels_salvaged_by_position_are_refused_by_a_pool_that_has_lost_a_row(project):
    pool = project.save_pool([row[1:] for row in project.rows])
    campaign = Campaign.create(project.folder / "no ids", pool)
    campaign.teach({row: project.truth(row) for row in campaign.next(9).rows})
    Campaign.salvage(campaign.folder, before := project.folder / "before.csv")
    project.save_pool([row[1:] for row in [project.rows[0], *project.rows[2:], project.rows[1]]])
    Campaign.salvage(campaign.folder, after := project.folder / "after.csv")
    for saved in (before, after):
        with pytest.raises(ValueError, match=saved.name):
            Campaign.create(project.folder / "new", pool, labels=saved)


def test_a_campaign_that_began_in_release_0_1_gives_nothing_wrong(tmp_path):
    fixture = Path(__file__).parent / "fixtures" / "version-1-outstanding"
    campaign = Campaign(shutil.copytree(fixture, tmp_path / "copy") / "run")
    campaign.next(2)
    right, path = campaign.export(), campaign.folder / "campaign.sqlite"
    path.write_bytes(bytes(PAGE) + path.read_bytes()[PAGE:])
    saved = Campaign.salvage(campaign.folder)
    assert set(saved.columns["id"]) <= {None, *right["id"]}
    assert saved.columns["label"] == [
        right["label"][right["row"].index(r)] for r in saved.columns["row"]
    ]


def test_a_read_only_campaign_of_an_earlier_release_can_be_backed_up(tmp_path, monkeypatch):
    fixture = Path(__file__).parent / "fixtures" / "version-2-numbers" / "run"
    folder = shutil.copytree(fixture, tmp_path / "run")
    monkeypatch.setattr("os.access", lambda *_: False)
    Campaign(folder).backup(tmp_path / "campaign.sqlite")
    assert Campaign(tmp_path).export(history=True) == Campaign(folder).export(history=True)

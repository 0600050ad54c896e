"""Stored campaigns must open in every later release. Never regenerate a fixture: add another."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gbald.campaign import Campaign
from gbald.campaign._store import transaction

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def version_1(tmp_path):
    return shutil.copytree(FIXTURES / "version-1", tmp_path / "copy")


def test_a_version_1_campaign_on_a_table_goes_on(version_1):
    campaign = Campaign(version_1 / "table")
    exported = campaign.export()
    assert dict(zip(exported["id"], exported["label"], strict=True)) == {
        "001": "cat",
        "002": "émeu",
        "003": "cat",
        "004": "dog",
    }
    status = campaign.status()
    assert (status.rows, status.labeled, status.pending, status.skipped) == (12, 4, 2, 1)
    assert status.classes == {"cat": 2, "dog": 1, "émeu": 1, "yak": 0}
    assert campaign.export(history=True)["state"].count("labeled") == 5

    pending = campaign.resend(1, version_1 / "again.csv").ids
    assert not set(campaign.next(5).ids) & {*pending, *exported["id"]}
    assert campaign.teach(version_1 / "returned.csv").corrected == 0
    assert campaign.teach({pending[0]: "yak"}).added == 1


def test_a_version_1_campaign_on_version_1_embeddings_goes_on(version_1):
    campaign = Campaign(version_1 / "texts")
    assert campaign.export() == {
        "row": [0, 2],
        "id": ["0", "2"],
        "text": ["My card is lost", "=Top up failed"],
        "label": ["card", "top up"],
    }
    assert sorted(campaign.next(2).rows) == [1, 3]


def test_newer_versions_are_refused(version_1):
    with closing(sqlite3.connect(version_1 / "table" / "campaign.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 4")
    with pytest.raises(ValueError, match=r"format version 4.*Upgrade"):
        Campaign(version_1 / "table")
    rows = version_1 / "texts.rows.jsonl"
    rows.write_bytes(rows.read_bytes().replace(b'"version": 1', b'"version": 3'))
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
        Campaign(version_1 / "texts").next(1)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "campaign.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE other (x)")
    with pytest.raises(ValueError, match="another program's database"):
        Campaign(tmp_path)
    path.write_text("row,id,label\n" * 100)
    with pytest.raises(ValueError, match="not a campaign file"):
        Campaign(tmp_path)


def copy_of(kind, tmp_path):
    return shutil.copytree(FIXTURES / f"version-1-{kind}", tmp_path / "copy")


def test_a_version_1_campaign_on_windows_1252_goes_on(tmp_path):
    campaign = Campaign(copy_of("windows-1252", tmp_path) / "run")
    exported = campaign.export()
    assert (exported["id"], exported["label"]) == (["é5", "é7"], ["groß", "klein"])
    assert exported["note"][0] == "Café number 5 – it costs 3 € a day"
    assert len(campaign.next(8).rows) == 8


def test_a_version_1_campaign_on_an_array_goes_on(tmp_path):
    campaign = Campaign(copy_of("array", tmp_path) / "run")
    assert campaign.export() == {"row": [2, 8, 16], "id": ["2", "8", "16"], "label": list("110")}
    assert set(campaign.next(15).rows) == set(range(20)) - {16, 2, 8, 5, 4}


def test_a_version_1_campaign_keeps_its_history_and_takes_its_outstanding_sheets(tmp_path):
    folder = copy_of("outstanding", tmp_path)
    campaign, before = Campaign(folder / "run"), json.loads((folder / "exported.json").read_text())
    assert campaign.export() == before["labels"]
    assert campaign.export(history=True).items() >= before["history"].items()

    lesson = campaign.teach(folder / "returned-1.csv")
    assert (lesson.added, lesson.corrected, lesson.unchanged) == (0, 0, 6)
    sheet = folder / "run" / "batch-003.csv"
    sheet.write_text(sheet.read_text().replace(",\n", ",dog\n"))
    assert campaign.teach(sheet).added == 3
    assert campaign.status().pending == 5


def test_a_version_1_campaign_that_cannot_be_written_is_read_as_it_is(tmp_path, monkeypatch):
    path = copy_of("array", tmp_path) / "run" / "campaign.sqlite"
    before = path.read_bytes()
    monkeypatch.setattr("os.access", lambda *_: False)
    assert Campaign(path).export()["label"] == list("110")
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", [1, 3])
def test_a_damaged_file_gives_every_label_or_a_refusal(tmp_path, version):
    folder = copy_of("outstanding", tmp_path)
    path, right = (
        folder / "run" / "campaign.sqlite",
        json.loads((folder / "exported.json").read_text()),
    )
    if version == 3:
        Campaign(path)
    whole, refused = path.read_bytes(), 0
    # Records fill a page from its end, and the list of them is at its start.
    for start in (page + step for page in range(0, len(whole), 4096) for step in (8, 4000, 4064)):
        path.write_bytes(whole[:start] + bytes(32) + whole[start + 32 :])
        try:
            with transaction(path.parent) as store:
                assert list(store.state().labels.values()) == right["labels"]["label"]
                assert [event.state for event in store.history()] == right["history"]["state"]
                assert list(store.ids()) == [f"{row + 1:03}" for row in range(30)]
        except ValueError as error:
            assert "campaign.sqlite" in str(error)
            refused += 1
    assert refused > 10


def test_a_backup_is_checked_and_can_be_restored(project):
    campaign, copy = project.campaign, project.folder / "monday.sqlite"
    project.round(5)
    campaign.backup(copy)
    before, path = project.labels(), campaign.folder / "campaign.sqlite"
    with pytest.raises(FileExistsError):
        campaign.backup(copy)
    path.write_bytes(path.read_bytes().replace(b"cat", b"cot"))
    with pytest.raises(ValueError, match="damaged"):
        campaign.backup(project.folder / "tuesday.sqlite")
    shutil.copy(copy, path)
    assert project.labels() == before

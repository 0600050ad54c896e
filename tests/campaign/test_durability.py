"""Kills, full disks and commands that run at once never lose a label or hand a row out twice."""

import json
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from gbald.campaign import Campaign
from killing import every_kill, run, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and resource limits")


def rows_in_sheets(project):
    sheets = project.campaign.folder.glob("batch-*.csv")
    return [row[0] for sheet in sheets for row in project.read(sheet)[1:]]


def test_a_killed_next_hands_out_all_of_its_rows_once_or_none(project):
    campaign, outcomes = project.campaign, []
    campaign.next(4)
    for _ in every_kill(campaign.folder, lambda: campaign.next(3)):
        visible = len(rows_in_sheets(project))
        campaign.next(5)
        rows = rows_in_sheets(project)
        assert len(rows) == len(set(rows)) == len(campaign.release())
        assert not list(campaign.folder.glob(".*"))
        outcomes.append((visible, len(rows)))
    # Not recorded; recorded, and finished by the next command; finished.
    assert list(dict.fromkeys(outcomes)) == [(4, 9), (4, 12), (7, 12)]


def test_a_killed_teach_takes_every_label_or_none(project):
    project.round(3)
    before = project.labels()
    rows = project.filled(project.campaign.next(3))
    sheet, after = project.sheet(rows), before | {row[1]: row[-1] for row in rows[1:]}
    outcomes = []
    for _ in every_kill(project.campaign.folder, lambda: project.campaign.teach(sheet)):
        outcomes.append(project.labels())
        project.campaign.teach(sheet)
        assert project.labels() == after
    assert len(outcomes) > 20
    assert outcomes == [before] * (len(outcomes) - 1) + [after]


def test_a_killed_init_can_be_repeated(project):
    pool, folder = project.save_pool(project.rows[:5]), project.folder / "new"
    folder.mkdir()
    finished = 0
    for _ in every_kill(folder, lambda: Campaign.create(folder, pool)):
        try:
            campaign = Campaign.create(folder, pool)
        except FileExistsError:
            campaign, finished = Campaign(folder), finished + 1
        assert campaign.export(history=True)["id"] == []
    assert finished


@pytest.fixture
def version_1(tmp_path):
    fixture = Path(__file__).parent / "fixtures" / "version-1-array" / "run"
    return shutil.copytree(fixture, tmp_path / "old")


def version_of(folder):
    with closing(sqlite3.connect(folder / "campaign.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_a_killed_migration_leaves_one_whole_version(version_1):
    versions = []
    for _ in every_kill(version_1, lambda: Campaign(version_1)):
        versions.append(version_of(version_1))
        assert Campaign(version_1).export(history=True)["label"] == [None] * 5 + list("011")
    assert len(versions) > 40
    assert (versions, set(versions)) == (sorted(versions), {1, 3})


def test_a_killed_migration_from_version_2_loses_nothing(tmp_path):
    fixture = Path(__file__).parent / "fixtures" / "version-2-team"
    released = json.loads((fixture / "exported.json").read_text(encoding="utf-8"))
    folder, versions = shutil.copytree(fixture / "run", tmp_path / "run"), []
    for _ in every_kill(folder, lambda: Campaign(folder)):
        versions.append(version_of(folder))
        for table in ("history", "answers"):
            assert Campaign(folder).export(**{table: True}).items() >= released[table].items()
    assert len(versions) > 5
    assert (versions, set(versions)) == (sorted(versions), {2, 3})


def test_commands_at_once_migrate_once(version_1):
    def work(row):
        Campaign(version_1).teach({row: "2"})

    processes = [start(work, row) for row in range(10, 14)]
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0] * 4
    assert Campaign(version_1).export()["row"] == [2, 8, 10, 11, 12, 13, 16]


@pytest.mark.parametrize("is_fatal", [False, True], ids=["error", "killed while committing"])
def test_a_full_disk_changes_nothing(project, is_fatal):
    import resource

    project.round(3)
    before = project.campaign.export(history=True)
    answers = {row[0]: f"class {i} " + "x" * 300 for i, row in enumerate(project.rows[1:])}

    def with_limit(size, work):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_fatal else signal.SIG_IGN)
        with pytest.raises(OSError, match=r"Nothing was changed|No row was handed out"):
            work()

    # The last limit lets the journal and part of the commit reach the file.
    size = (project.campaign.folder / "campaign.sqlite").stat().st_size
    attempts = [(limit, lambda: project.campaign.next(20)) for limit in (100, 5000)]
    attempts += [
        (limit, lambda: project.campaign.teach(answers)) for limit in (0, 5000, size + 5000)
    ]
    for limit, work in attempts:
        assert run(with_limit, limit, work) == (-signal.SIGXFSZ if is_fatal else 0)
        assert project.campaign.export(history=True) == before
        assert len(rows_in_sheets(project)) == 3
    with closing(sqlite3.connect(project.campaign.folder / "campaign.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert project.campaign.teach(answers).added == 57


def test_a_backup_on_a_full_disk_blames_that_disk(project):
    import resource

    def back_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        with pytest.raises(OSError, match=r"the backup .*copy\.sqlite.*The campaign is whole"):
            project.campaign.backup(project.folder / "copy.sqlite")

    assert run(back_up) == 0
    assert not list(project.folder.glob("*copy*"))


@pytest.mark.parametrize("workers", ["processes", "threads"])
def test_commands_at_once_share_no_row_and_lose_no_label(project, workers):
    def work(_):
        for _ in range(3):
            project.round(5)
            project.campaign.export()

    Campaign.create(project.folder / "warm", project.pool).teach({"005": "a"})
    if workers == "threads":
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    else:
        processes = [start(work, i) for i in range(4)]
        for process in processes:
            process.join(120)
        assert [process.exitcode for process in processes] == [0] * 4
    assert sorted(map(int, rows_in_sheets(project))) == list(range(60))
    assert project.labels() == {row[0]: project.truth(i) for i, row in enumerate(project.rows[1:])}

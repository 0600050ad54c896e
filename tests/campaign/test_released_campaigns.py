"""Campaigns that release 0.2 stored must open whole. Never regenerate a fixture: add another.

Each fixture has the folder ``run``, filled-in sheets, and ``exported.json``. That file holds what
0.2 exported, which sheets it had been ``taught``, which were ``still_out``, and the answers that it
had once those were taught too. The campaigns of release 0.1 are in ``test_format.py``.
"""

import json
import shutil
from pathlib import Path

import pytest

from gbald.campaign import Campaign
from gbald.campaign._store import transaction

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=["team", "tags", "numbers", "search"])
def folder(request, tmp_path):
    return shutil.copytree(FIXTURES / f"version-2-{request.param}", tmp_path / "copy")


@pytest.fixture
def released(folder):
    return json.loads((folder / "exported.json").read_text(encoding="utf-8"))


def plain(columns, names):
    """These columns as JSON holds them, with lists for tuples."""
    return json.loads(json.dumps({name: columns[name] for name in names}))


def test_labels_votes_and_history_are_all_there(folder, released):
    campaign = Campaign(folder / "run")
    for table in ("history", "answers"):
        assert plain(campaign.export(**{table: True}), released[table]) == released[table]

    def undisputed(columns):
        """A model weighs the votes on a disputed row, and models may improve."""
        lines = zip(*plain(columns, released["labels"]).values(), strict=True)
        return [line for line in lines if line[0] not in released["disputed"]]

    assert undisputed(campaign.export()) == undisputed(released["labels"])
    with transaction(campaign.folder) as store:
        assert sorted(store.state().pending) == released["pending"]
        assert sorted(store.state().disputed) == released["disputed"]
        assert store.classes() == released["classes"]


def identity_of(folder):
    with transaction(folder) as store:
        return store.settings().identity


def test_a_restored_backup_keeps_its_identity_and_other_campaigns_differ(project, tmp_path):
    fixture = FIXTURES / "version-2-numbers" / "run"
    first, second = (shutil.copytree(fixture, tmp_path / name) for name in "ab")
    identity = identity_of(first)
    shutil.copy(fixture / "campaign.sqlite", first)
    assert identity_of(first) == identity == identity_of(first.rename(tmp_path / "moved"))

    twin = Campaign.create(tmp_path / "twin", project.pool)
    others = [identity_of(folder) for folder in (second, twin.folder, project.campaign.folder)]
    assert len({"", identity, *others}) == 5


def test_the_status_has_the_same_counts_and_audit(folder, released):
    status = Campaign(folder / "run").status()
    assert {name: getattr(status, name) for name in released["status"]} == released["status"]
    audit = released["audit"] or {}
    assert {name: getattr(status.audit, name) for name in audit} == audit


def test_old_sheets_change_nothing_and_those_still_out_are_taken(folder, released):
    campaign = Campaign(folder / "run")
    for name in released["taught"]:
        lesson = campaign.teach(folder / name)
        assert (lesson.added, lesson.corrected) == (0, 0)
    assert plain(campaign.export(answers=True), released["answers"]) == released["answers"]

    for name in released["still_out"]:
        campaign.teach(folder / name)
    answers = campaign.export(answers=True)
    assert plain(answers, released["answers_after"]) == released["answers_after"]
    with transaction(campaign.folder) as store:
        assert {pick.row for pick in store.out()} == set(released["pending"]) - set(answers["row"])
    assert not set(campaign.next(3).rows) & set(campaign.export()["row"])

"""Nothing that gbald writes is readable by more users than its sources, or than it was before."""

import os
import shlex
import stat
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gbald import Campaign
from gbald._files import derived_from, replacing, write_text
from gbald.cli import build_app

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file modes")


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    points = np.random.default_rng(0).normal(size=(30, 2)).round(3)
    np.savetxt("pool.csv", points, delimiter=",", header="a,b", comments="", fmt="%.3f")
    yield Path("pool.csv")
    os.umask(before)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def run(line):
    result = CliRunner().invoke(build_app(), shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


def write_everything():
    run("init run pool.csv")
    Campaign("run").teach({row: "ab"[row % 2] for row in range(8)})
    Path("labels.csv").write_text("id,label\n20,never taught\n")
    os.chmod("labels.csv", mode("pool.csv"))
    for line in (
        "next run -n 2",
        "next run --resend 1 -o again.xlsx",
        "audit run -n 2 --format label-studio",
        "review run -n 2",
        "export run -o labels.csv --model model.gbald",
        "predict model.gbald pool.csv -o predicted.csv",
        "select pool.csv -n 2 -o picks.csv",
        "backup run copy.sqlite",
        "salvage run saved.csv",
    ):
        run(line)
    assert Path("labels.kept-1.csv").exists()
    return {str(path): mode(path) for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("for_files", "for_folder"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)]
)
def test_all_that_comes_from_a_pool_has_its_readers(pool, for_files, for_folder):
    pool.chmod(for_files)
    modes = write_everything()
    assert modes.pop("run") == for_folder
    assert modes == dict.fromkeys(modes, for_files)


@pytest.mark.parametrize("closed", ["run", "run/campaign.sqlite", "pool.csv"])
def test_what_leaves_a_campaign_that_was_closed_later_is_closed(closed):
    campaign = Campaign.create("run", "pool.csv")
    campaign.teach({0: "a", 1: "b"})
    campaign.export("labels.csv")
    os.chmod(closed, mode(closed) & 0o700)
    campaign.export("labels.csv", model="model.gbald")
    campaign.next(2, "sheet.csv")
    campaign.backup("copy.sqlite")
    assert set(map(mode, ["labels.csv", "model.gbald", "sheet.csv", "copy.sqlite"])) == {0o600}
    run("predict model.gbald pool.csv -o predicted.csv")
    assert mode("predicted.csv") == 0o600


@pytest.mark.parametrize("old", [0o600, 0o640, 0o664, 0o440])
def test_a_rewritten_file_keeps_its_mode_from_the_first_byte(pool, old):
    pool.chmod(old)
    with replacing(pool) as temporary:
        assert mode(temporary) == old | 0o200
        temporary.write_text("new")
    assert (mode(pool), pool.read_text()) == (old, "new")


def test_a_closed_folder_counts_only_for_what_leaves_it(pool):
    Path("home").mkdir(0o700)
    with derived_from(pool.rename("home/pool.csv")):
        write_text("home/inside.csv", "")
        write_text("outside.csv", "")
    assert (mode("home/inside.csv"), mode("outside.csv")) == (0o644, 0o600)


def test_a_private_file_in_a_folder_of_sources_counts(pool):
    Path("images").mkdir()
    pool.rename("images/one.png").chmod(0o600)
    with derived_from("images"):
        write_text("out.npy", "")
    assert mode("out.npy") == 0o600


@pytest.mark.parametrize("may_change_group", [True, False])
def test_only_the_sources_own_group_may_read(pool, monkeypatch, may_change_group):
    others = [7] if os.geteuid() == 0 else list(set(os.getgroups()) - {pool.stat().st_gid})
    if not others:
        pytest.skip("needs a user who is in two groups")
    os.chown(pool, -1, others[0])
    pool.chmod(0o640)
    if not may_change_group:
        monkeypatch.setattr(os, "chown", lambda *_: None)
    with derived_from(pool):
        write_text("out.csv", "")
    assert mode("out.csv") == (0o640 if may_change_group else 0o600)
    assert (os.stat("out.csv").st_gid == others[0]) == may_change_group

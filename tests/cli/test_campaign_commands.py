"""A whole campaign from the command line."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gbald.cli import build_app


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("pool.npy", np.arange(40.0).reshape(20, 2))


def run(line, code=0):
    result = CliRunner().invoke(build_app(), shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result.stderr if code else result.stdout


def test_doubts_are_handed_out_and_a_damaged_campaign_is_salvaged():
    run("init run pool.npy --find yes")
    Path("first.csv").write_text("id,label\n3,yes\n4,skip\n")
    run("teach run first.csv")
    assert json.loads(run("status run --json"))["doubts"][0]["rows"] == [4]
    assert run("next run -n 5 --doubts -o -").splitlines()[1].startswith("4,4,")

    file = Path("run/campaign.sqlite")
    file.write_bytes(bytes(100) + file.read_bytes()[100:])
    assert "gbald salvage" in run("status run", 1)
    run("salvage run saved.csv")
    assert "exists" in run("salvage run saved.csv", 1)
    run("init new pool.npy --labels saved.csv")
    assert run("export new").splitlines() == ["row,id,label", "3,3,yes"]


def test_from_init_to_export():
    run("""init run pool.npy --classes 'low,"high, very"'""")
    sheet = Path(run("next run -n 6").strip())
    header, *lines = sheet.read_text().splitlines()
    low = [line for line in lines if int(line.split(",")[0]) < 10]
    high = [line for line in lines if line not in low]
    filled = [header, *(line + "low" for line in low), high[0] + "High\x1b[2J", *high[1:]]
    sheet.write_text("\n".join(filled))
    taught = run(f"teach run {sheet.as_posix()}")
    assert f"{len(low) + 1} new labels, 0 corrected" in taught
    assert "\x1b" not in taught + run("status run")

    assert run("next run --resend 1 -o again.tsv") == "again.tsv\n"
    assert run("release run --batch 1") == f"Released {len(high) - 1} rows.\n"
    status = json.loads(run("status run --json --html status.html"))
    assert status["classes"] == {"low": len(low), "High\x1b[2J": 1, "high, very": 0}
    assert (status["pending"], status["batches"][0]["rows"]) == (0, 6)
    assert Path("status.html").exists()

    assert len(run("export run").splitlines()) == len(low) + 2
    assert run("export run --predictions").startswith("row,id,label,prediction,confidence\n0,0,")
    assert run("export run --history -o history.jsonl") == ""
    assert len(Path("history.jsonl").read_text().splitlines()) == 12

    assert run("export run -o -") == run("export run")
    assert "may hold labels" in run(f"export run -o {sheet.as_posix()}", code=1)
    assert sheet.read_text() == "\n".join(filled)
    assert run(f"release run --labeled --id {low[0].split(',')[0]}") == "Released 1 row.\n"

    Path("pool.npy").rename("moved.npy")
    run("init run moved.npy --moved")
    assert run("next run -n 1 --format label-studio").endswith("batch-002.json\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("init run pool.npy", "holds a campaign already"),
        ("init pool.npy run", "Name the campaign's folder, then the pool"),
        ("init new pool.npy --metric taxicab", "metric"),
        ("next elsewhere -n 1", "holds no campaign"),
        ("next run", "say how many rows to pick"),
        ("next run -n 0", "n must be"),
        ("next run -n 1 -o sheet.doc", "use .csv"),
        ("next run -n 1 --format xlsx -o sheet.csv", "written to a .xlsx file"),
        ("teach run gone.csv", "No such file"),
        ("teach pool.npy run", "Name the campaign's folder first"),
        ("next run -n 1 -o - --format xlsx", "cannot be printed"),
        ("next run --resend 1 --scheduler nowhere", "pass either -n"),
        ("release run --labeled", "by their ids or their batch"),
        ("release run", "say which rows"),
        ("release run --all --batch 1", "say which rows"),
        ("status run --html run/campaign.sqlite", "use the extension .html"),
        ("export run -o run/campaign.sqlite", "use .csv"),
    ],
)
def test_a_mistake_is_one_line(line, message):
    run("init run pool.npy")
    (error,) = run(line, code=1).splitlines()
    assert message in error

"""The tutorials' stand-in labeller and their scoring script, on a small pool."""

import runpy
import sys
from pathlib import Path

import numpy as np

from gbald.campaign import Campaign

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_labelling_and_scoring(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    y = np.arange(60) % 2
    np.save("pool.npy", np.random.default_rng(0).normal(size=(60, 2)) + 10 * y[:, None])
    Path("truth.csv").write_text("label\n" + "".join(f"class {label}\n" for label in y))
    campaign = Campaign.create("run", "pool.npy")
    for _ in range(2):
        sheet = campaign.next(12).path
        run("tutorial_labeller.py", sheet, "truth.csv")
        assert campaign.teach(sheet).added == 12
    run("tutorial_score.py", "run", *["pool.npy", "truth.csv"] * 2)
    lines = capsys.readouterr().out.splitlines()[1:]
    assert [line.split()[:3] for line in lines] == [[n, "100.0%", "100.0%"] for n in ("12", "24")]

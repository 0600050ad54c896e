import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from gbald import datasets
from gbald.cli import build_app
from gbald.experiments import experiment_names, load_results, run_experiment
from gbald.experiments._engine import run_study
from gbald.experiments._engine.recipes import Images
from gbald.experiments._papers.catalogue import EXPERIMENTS, declare
from published_files import write_all


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


def gbald(*args):
    return CliRunner().invoke(build_app(), [str(arg) for arg in args])


def docs_example():
    page = (Path(__file__).parents[2] / "docs/experiments.md").read_text(encoding="utf-8")
    names = {"__name__": "mine"}
    exec(re.search(r"(?s)# mine.py.*?(?=```)", page)[0], names)
    return {"mine": names["Disagreement"]()}


@pytest.mark.parametrize("name", experiment_names())
def test_every_experiment_runs_at_a_tiny_size(name, data, out):
    if EXPERIMENTS[name][0].startswith("GBALD"):
        pytest.importorskip("torch")
    results = run_experiment(name, data, out, scale="tiny", strategies=docs_example())
    assert all(run.finished and run.rounds for run in results.runs)
    assert all(
        {"auto", "random", "mine"} < arms.keys() for arms in results.finished_runs().values()
    )
    assert (out / f"{name}.html").read_text(encoding="utf-8").count("<section>") > 1
    assert len((out / f"{name}.csv").read_text(encoding="utf-8").splitlines()) > len(results.runs)


def test_the_full_protocol_is_the_papers(data):
    pytest.importorskip("torch")
    runs = declare("baselines", data, "paper").runs
    plans = {run.group: run.plan for run in runs if run.arm == "gbald"}
    assert [len(plan.checkpoints) for plan in plans.values()] == [61, 101, 201]
    assert [plan.initial for plan in plans.values()] == [20, 1000, 1000]
    svhn = plans["SVHN"]
    assert (svhn.strategy.shortlist, svhn.batch_size, svhn.n_candidates) == (300, 100, 2000)


@pytest.mark.parametrize("scale", ["paper", "small"])
def test_every_experiment_can_be_declared_at_the_larger_scales(data, scale):
    pytest.importorskip("torch")
    for name in experiment_names():
        runs = declare(name, data, scale, {"shapes.sets": "flame"} if name == "shapes" else {}).runs
        assert len({(run.group, run.arm, run.seed) for run in runs}) == len(runs)


def test_repeated_rows_noisy_labels_and_the_scale_of_distances(data):
    svhn = datasets.load("svhn", data)
    problem = Images("svhn", data, pool=50, components=0, repeated=7, noisy=10)(0)
    np.testing.assert_array_equal(problem.x[50:], problem.x[:7])
    assert problem.y[:12].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 0, 1]
    np.testing.assert_array_equal(problem.y_test, svhn.y_test)
    np.testing.assert_allclose(pdist(problem.features[:50]), pdist(svhn.x[:50].reshape(50, -1)))


@pytest.mark.parametrize("fault", ["repeated", "noisy"])
def test_any_image_set_can_be_spoilt_and_shares_its_clean_runs(fault, data, tmp_path):
    pytest.importorskip("torch")
    assert {run.data.name for run in declare(fault, data, "paper").runs} == {"svhn"}
    options = {"scale": "tiny", "settings": {"images": "mnist", "seeds": 1}}
    run_experiment("baselines", data, tmp_path, **options)
    n_before = len(list(tmp_path.glob("runs/*.jsonl")))
    groups = run_experiment(fault, data, tmp_path, **options).curves()
    assert list(groups) == ["MNIST", f"MNIST, 20 {fault}"]
    assert len(list(tmp_path.glob("runs/*.jsonl"))) == n_before + len(groups["MNIST"])


def test_a_study_saved_before_a_setting_existed_goes_on(data, tmp_path):
    pytest.importorskip("torch")
    options = {"scale": "tiny", "settings": {"seeds": 1}}
    run_experiment("noisy", data, tmp_path, skip=["bald"], **options)
    study = json.loads((tmp_path / "noisy.json").read_text(encoding="utf-8"))
    del study["settings"]["spoilt.images"]
    (tmp_path / "noisy.json").write_text(json.dumps(study), encoding="utf-8")
    assert all(run.finished for run in run_experiment("noisy", data, tmp_path, **options).runs)


def test_tuning_never_scores_below_a_setting_that_it_tries(data, out):
    for arms in (
        run_experiment("shapes", data, out, scale="tiny", strategies=docs_example())
        .curves()
        .values()
    ):
        assert (arms["ted, tuned"][0].scores >= arms["ted"][0].scores).all()


def test_a_killed_network_run_resumes_to_the_same_result(data, tmp_path):
    pytest.importorskip("torch")
    code = (
        "import os, sys\n"
        "from gbald.experiments._engine import saved\n"
        "from gbald.experiments import run_experiment\n"
        "add = saved.RunFile.add\n"
        "saved.RunFile.add = lambda f, i, record: (add(f, i, record), i == 2 and os._exit(9))\n"
        "run_experiment('batchbald', *sys.argv[1:], scale='tiny')"
    )
    killed = subprocess.run([sys.executable, "-c", code, data, tmp_path / "a"], check=False)
    assert killed.returncode == 9
    assert len(load_results(tmp_path / "a", "batchbald").runs[0].rounds) == 3
    resumed, whole = (
        run_experiment("batchbald", data, tmp_path / folder, scale="tiny").curves()["MNIST"]["bald"]
        for folder in "ab"
    )
    np.testing.assert_array_equal(resumed[0].labeled, whole[0].labeled)
    np.testing.assert_array_equal(resumed[0].scores, whole[0].scores)


def test_the_help_lists_every_experiment():
    text = gbald("experiment", "--help").output
    assert all(name in text for name in experiment_names())


def test_the_command_takes_settings_and_a_strategy_of_ones_own(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_strategy.py").write_text(
        "import gbald\n"
        "class Last:\n"
        "    def select(self, pool, n):\n"
        "        return gbald.Selection(pool.candidates[-n:], [0.0] * n)\n"
    )
    command = ["experiment", "letter", "--scale", "tiny"]
    options = ["--data", data, "--set", "sets=EvsF", "--strategy", "own_strategy.py:Last"]
    first = gbald(*command, *options)
    assert first.exit_code == 0, first.output
    last = load_results("results/tiny", "letter").curves()["EvsF"]["Last"][0]
    assert last.labeled[:4].tolist() == [36, 37, 38, 39]
    assert "only a smoke test" in Path("results/tiny/letter.html").read_text(encoding="utf-8")
    Path("results/tiny/letter.html").unlink()
    assert gbald(*command, "--report-only").output == first.output
    assert Path("results/tiny/letter.html").exists()
    assert "other settings" in gbald(*command, "--data", data).output
    assert "letter.budget" in gbald(*command, "--data", data, "--show-settings").output


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["table-9"], "must be one of 'one-class'"),
        (["letter", "--scale", "huge"], "scale must be one of"),
        (["letter", "--set", "seeds"], "NAME=VALUE"),
        (["letter", "--set", "eta=1"], "no setting 'eta'"),
        (["letter", "--set", "letter.seeds=1.5"], "whole number"),
        (["letter", "--skip", "atuo"], "each arm to skip"),
        (["letter", "--strategy", "gal"], "already has an arm"),
        (["letter", "--strategy", "gbald:Nothing"], "has no 'Nothing'"),
        (["shapes", "--set", "shapes.sets=d31"], "put d31.txt there"),
        (["timing", "--model", "sklearn.svm:SVC"], "no model for yours"),
        (["letter", "--report-only"], "no results"),
    ],
)
def test_mistakes_give_one_line_and_write_nothing(args, message, data, tmp_path):
    result = gbald("experiment", "--scale", "tiny", "--data", data, "-o", tmp_path / "out", *args)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_the_demo(tmp_path):
    result = gbald("demo", "--seeds", 1, "--plot", tmp_path / "demo.png")
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines()[2:6]}
    assert list(rows) == ["auto", "gbald", "gal", "random"]
    assert float(rows["auto"][1]) > float(rows["random"][1])
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["one-class", "batchbald", "boundary", "letter"])
def test_version_1_studies_keep_the_keys_of_their_runs(name, data, tmp_path):
    pytest.importorskip("torch")
    saved = shutil.copy(Path(__file__).parent / f"fixtures/papers_version_1/{name}.json", tmp_path)
    before = Path(saved).read_bytes()
    study = declare(name, data, "tiny", {"seeds": 1})
    run_study(study, tmp_path, skip={run.arm for run in study.runs})
    assert Path(saved).read_bytes() == before


OWN_MODELS = """
from sklearn.naive_bayes import GaussianNB
from torch import nn
def built(input_shape, n_classes):
    return nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(input_shape[1] ** 2, n_classes))
class Net(nn.Sequential):
    def __init__(self, width=2, p=0.5):
        layers = nn.Conv2d(1, width, 3), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(p)
        super().__init__(*layers, nn.Linear(4 * width, 10))
ready = Net()
"""


@pytest.mark.parametrize(
    ("command", "model"),
    [
        ("experiment shortlist --scale tiny --set seeds=1 --set shortlists=3", "built"),
        ("experiment shortlist --scale tiny --set seeds=1 --set shortlists=3", "ready"),
        ("experiment letter --scale tiny --set seeds=1 --set sets=EvsF", "GaussianNB"),
        ("league mnist --strategy random --seeds 1 --rounds 1", "Net"),
        ("league mnist --strategy random --seeds 1 --rounds 1", "ready"),
    ],
)
def test_a_model_of_ones_own_is_trained_and_resumed(command, model, data, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_models.py").write_text(OWN_MODELS)
    saved = []
    for _ in range(2):
        result = gbald(*command.split(), "--data", data, "--model", f"own_models:{model}")
        del sys.modules["own_models"]
        assert result.exit_code == 0, result.output
        saved.append([path.read_text() for path in sorted(tmp_path.rglob("*.jsonl"))])
    assert saved[0] == saved[1]
    assert all(re.search("own_models|GaussianNB", text) for text in saved[0])


@pytest.mark.parametrize("paused_fit", range(4))
@pytest.mark.parametrize(("steps", "is_long"), [(10**6, True), (2, False)])
def test_a_run_of_hours_says_so_before_it_starts(
    steps, is_long, paused_fit, data, tmp_path, monkeypatch
):
    pytest.importorskip("torch")
    seconds = []

    def fit(self, X, y):  # A step takes 10 ms, and the machine pauses during one fit.
        seconds.append(0.01 * self.min_steps + 2 * (len(seconds) == paused_fit))

    clock = SimpleNamespace(perf_counter=lambda: sum(seconds))
    monkeypatch.setattr("gbald.deep.TorchClassifier.fit", fit)
    monkeypatch.setattr("gbald.experiments._engine.models.time", clock)
    monkeypatch.setattr("gbald.experiments._engine.runner._execute", lambda *_: None)
    options = ["--scale", "tiny", "--set", f"steps={steps}", "--data", data, "-o", tmp_path]
    assert ("hours here" in gbald("experiment", "batchbald", *options).stderr) == is_long


def test_a_start_that_saved_nothing_does_not_hold_the_folder(data, tmp_path):
    options = ["--scale", "tiny", "--data", data, "-o", tmp_path, "--set", "sets=EvsF"]
    assert gbald("experiment", "letter", *options, "--set", "budget=9999").exit_code == 1
    assert gbald("experiment", "letter", *options).exit_code == 0

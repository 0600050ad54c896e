"""The three tasks from the first batch to a saved model and its predictions, and priors."""

import csv
import io
import json
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

import gbald
from gbald.campaign import Campaign, predict_file
from gbald.cli import build_app

TOPICS = {
    "lost_card": "my card is lost",
    "refund": "I want a refund",
    "exchange_rate": "exchange rate",
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, code=0):
    result = CliRunner().invoke(build_app(), shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result.stderr if code else result.stdout


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def save(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def people(size, seed):
    ages = np.random.default_rng(seed).uniform(20, 60, size).round(1)
    return [{"id": f"p{i}", "age": age, "town": "AB"[i % 2]} for i, age in enumerate(ages)]


def questions(size):
    texts = list(TOPICS.values())
    return [
        {"text": f"Hello, this is customer {i} writing today: {texts[i % 3]}, please help me"}
        for i in range(size)
    ]


TRUTHS = {
    "classification": lambda row: row["town"] + ("old" if float(row["age"]) > 40 else "young"),
    "multilabel": lambda row: (
        "; ".join(["a"] * (row["town"] == "A") + ["old"] * (float(row["age"]) > 40)) or "none"
    ),
    "regression": lambda row: 2 * float(row["age"]) + 10 * (row["town"] == "A"),
}


@pytest.mark.parametrize("task", TRUTHS)
def test_from_a_table_to_predictions_for_new_rows(task):
    truth = TRUTHS[task]
    save("pool.csv", people(200, 0))
    run(f"init run pool.csv --task {task}")
    for command in ("next run -n 20", "next run -n 20", "audit run -n 30", "review run -n 3"):
        sheet = table(run(f"{command} -o -"))
        save("back.csv", [row | {"label": truth(row)} for row in sheet])
        run("teach run back.csv")
    assert run("status run --html page.html").splitlines()[1].startswith("Next step: ")
    status = json.loads(run("status run --json"))
    model, baseline = (status["estimates"][name]["value"] for name in ("model", "baseline"))
    assert model < baseline / 5 if task == "regression" else model > 0.8 > baseline
    assert (status["labeled"], len(status["changes"])) == (70, 1)

    assert run("export run --model model.gbald") == ""
    own = table(run("export run --predictions"))
    again = table(run("predict model.gbald pool.csv"))
    doubt = "std" if task == "regression" else "confidence"
    for old, new in zip(own, again, strict=True):
        assert old["label"] or (old["prediction"], old[doubt]) == (new["prediction"], new[doubt])

    rows = [{"town": row["town"], "extra": 1, "age": row["age"]} for row in people(50, 1)]
    save("new.csv", rows)
    guesses = [row["prediction"] for row in table(run("predict model.gbald new.csv"))]
    if task == "regression":
        assert np.array(guesses, float) == pytest.approx(list(map(truth, rows)), abs=3)
    else:
        assert np.mean([a == truth(b) for a, b in zip(guesses, rows, strict=True)]) > 0.85

    save("short.csv", [{"age": 30}])
    assert "town" in run("predict model.gbald short.csv", 1)
    assert "not a gbald model" in run("predict pool.csv new.csv", 1)
    assert "exists and is not a model" in run("export run --model run/campaign.sqlite", 1)


def test_the_saved_model_is_that_of_fit():
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = np.where(X[:, 0] > 0, "up", "down")
    campaign = Campaign.create("run", X)
    campaign.teach(dict(enumerate(y[:30])))
    campaign.export(model="model.gbald")
    expected = gbald.fit(X, range(30), y[:30]).predict_proba(X)
    assert (gbald.load_model("model.gbald").predict_proba(X) == expected).all()


def test_a_model_of_bare_numbers_is_applied_to_a_file_as_it_is(tmp_path):
    X = np.array([[0.0, 1.0], [1.0, 0.0], [10.0, 1.0], [11.0, 0.0]])
    gbald.fit(X, range(4), list("aabb")).save(tmp_path / "model.gbald")
    (tmp_path / "new.csv").write_text("x,y\n10.5,0.5\n11.5,0.25\n")
    columns, _ = predict_file(tmp_path / "model.gbald", tmp_path / "new.csv", None)
    assert columns["prediction"] == ["b", "b"]


def test_the_model_knows_the_listed_classes_that_have_no_label(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    campaign = gbald.Campaign.create(tmp_path / "run", X, classes=["low", "high", "odd"])
    campaign.teach({row: "high" if X[row, 0] > 0 else "low" for row in range(10)})
    campaign.export(model=tmp_path / "model")
    assert gbald.load_model(tmp_path / "model").classes.tolist() == ["high", "low", "odd"]


def test_guesses_guide_the_picks_of_auto(tmp_path):
    pd = pytest.importorskip("pandas")
    X = np.random.default_rng(0).normal(size=(300, 2))
    guesses = np.where(np.arange(300) % 2, "", np.array(list("abc"))[np.arange(300) % 3])
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "guess": guesses})
    campaign = gbald.Campaign.create(tmp_path / "run", frame, guesses="guess")
    first = campaign.next(20).rows
    assert np.mean(guesses[first] == "") > 0.8  # The rows without a guess are in most doubt.
    campaign.teach({int(row): "b" for row in first[:3]})
    assert len(campaign.next(5).rows) == 5

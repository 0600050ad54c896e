"""Searching for the best values, in campaigns and on the command line, among molecules."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gbald
from gbald.campaign import Campaign
from gbald.cli import build_app
from gbald.io import read_pool
from gbald.io._pools import fingerprints
from molecules import library, measure, read_rows, write_library, write_rows

pytest.importorskip("rdkit")
APP = build_app()
POTENCY = library()
SMILES, VALUES = list(POTENCY), list(POTENCY.values())


@pytest.fixture(autouse=True)
def in_folder_with_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_library("library.csv")


def run(line):
    result = CliRunner().invoke(APP, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def printed(line):
    return list(csv.DictReader(io.StringIO(run(line))))


@pytest.mark.parametrize(("strategy", "best_of"), [("maximize", max), ("minimize", min)])
def test_a_search_by_sheets_finds_the_best_and_reports_each_round(strategy, best_of):
    run(f"init run library.csv --strategy {strategy}")
    assert "Nothing has been measured yet" in run("status run --html status.html")
    plates = []
    for _ in range(4):
        sheet = run("next run -n 16").strip()
        measure(sheet)
        assert "15 new labels" in run(f"teach run {sheet}")
        plates.append(read_rows(sheet))
    assert len({row["id"] for plate in plates for row in plate}) == 64

    values = [[float(row["label"]) for row in plate[1:]] for plate in plates]
    best = json.loads(run("status run --json"))["best"]
    assert [found["best"] for found in best["rounds"]] == list(map(best_of, values))
    assert [found["best_so_far"] for found in best["rounds"]] == [
        best_of(map(best_of, values[:end])) for end in range(1, 5)
    ]
    ranked = sorted(np.ravel(values), reverse=best_of is max)
    assert [found["value"] for found in best["rows"]] == ranked[:10]
    assert all(POTENCY[found["cells"]["smiles"]] == found["value"] for found in best["rows"])
    # By chance, a fifth of the library would hold two of its ten best.
    assert len(set(ranked) & set(sorted(VALUES, reverse=best_of is max)[:10])) >= 6

    text = run("status run --html status.html")
    assert text.startswith("60 of 320 rows measured, 0 pending, 4 failed, 256 free.")
    assert "Best rows" in text and "Accuracy" not in text and "Coverage" not in text
    page = Path("status.html").read_text()
    assert 'alt="Best value by round"' in page and page.count("data:image/jpeg") == 10


def test_select_passes_failures_and_medians_to_the_search():
    lines = [*zip(SMILES[:20], VALUES, strict=False), (SMILES[20], "Failed"), (SMILES[21], "?")]
    write_rows("measured.csv", [("smiles", "pki"), *lines, (SMILES[0], 99), (SMILES[0], 7)])
    options = "library.csv --strategy maximize --labels measured.csv"
    values = [np.median([VALUES[0], 99, 7]), *VALUES[1:20], None]
    expected = gbald.select(
        read_pool("library.csv").X,
        299,
        labeled=range(21),
        labels=values,
        strategy="maximize",
        task="regression",
        metric="tanimoto",
    )
    assert [int(row["row"]) for row in printed(f"select {options} -n 299")] == list(expected)
    run(f"init run {options}")
    campaign = Campaign("run")
    assert campaign.export()["label"] == [*values[:20], "failed"]
    assert list(campaign.next(299).rows) == list(expected)


def test_a_first_plate_that_fails_whole_is_not_asked_again():
    campaign = Campaign.create("run", "library.csv", strategy="maximize")
    first = campaign.next(5)
    assert campaign.teach(dict.fromkeys(first.ids, "failed")).skipped == 5
    assert campaign.status().best.rows == []
    assert set(campaign.next(315).rows).isdisjoint(first.rows)


def test_values_from_several_people_are_no_dispute():
    campaign = Campaign.create("run", "library.csv", strategy="maximize")
    campaign.teach({f"M{row}": VALUES[row] for row in range(1, 30)})
    for person, value in {"ann": 1, "bob": 20, "eve": 90}.items():
        lesson = campaign.teach({"M0": value}, labeller=person)
    status = campaign.status()
    assert (status.best.rows[0].value, status.disputed, status.doubts) == (20, 0, [])
    assert (lesson.disputed, lesson.corrected) == (0, 1)
    assert lesson.notes == ["corrected 'M0' from '10.5' to '20'"]


def test_other_campaigns_still_refuse_two_values_for_a_row():
    write_rows("measured.csv", [("id", "label"), ("M0", 1), ("M0", 2)])
    with pytest.raises(ValueError, match="Keep one"):
        Campaign.create("run", "library.csv", task="regression", labels="measured.csv")
    with pytest.raises(ValueError, match="task='regression'"):
        Campaign.create("run", "library.csv", task="classification", strategy="maximize")
    assert not Path("run").exists()


def test_each_smiles_is_parsed_once(monkeypatch):
    campaign, parsed, parse = Campaign.create("run", "library.csv"), [], fingerprints._parse
    monkeypatch.setattr(fingerprints, "_parse", lambda text: parsed.append(text) or parse(text))
    rows = [(f"M{row}", smiles) for row, smiles in enumerate(SMILES)]
    write_rows("library.csv", [("name", "smiles"), ("new", "CCO"), *rows[::-1]])
    campaign.status()
    first = campaign.next(8)
    assert parsed == ["CCO"]

    cache = Path("run/fingerprints.cache")
    cache.write_bytes(cache.read_bytes()[:-100])
    campaign.status()
    assert len(parsed) == 322
    assert list(first.rows) == list(gbald.select(read_pool("library.csv").X, 8, metric="tanimoto"))


@pytest.mark.parametrize("pool", ["small.csv", "small.npy"])
def test_no_command_picks_or_predicts_an_unreadable_row(pool):
    write_rows("small.csv", [("smiles",), *([s] for s in ["C1C", *SMILES[:28], "Q"])])
    run("embed small.csv")
    readable = list(range(1, 29))
    assert sorted(int(row["row"]) for row in printed(f"select {pool} -n 28")) == readable
    assert printed(f"boundary {pool} -k 3")[0]["kind"] == "noise"
    campaign = Campaign.create("run", pool)
    first = campaign.next(14)
    campaign.teach({row: "F" if "F" in SMILES[row - 1] else "no F" for row in first.rows})
    assert "2 unreadable, 14 free" in run("status run")
    assert sorted([*first.rows, *campaign.audit(14).rows]) == readable
    assert len(campaign.review(3).rows) == 3

    exported = campaign.export(predictions=True, model="model.gbald")["prediction"]
    predicted = [row["prediction"] or None for row in printed("predict model.gbald small.csv")]
    assert [row for row, guess in enumerate(predicted) if guess] == readable
    assert all(exported[row] == predicted[row] for row in range(30) if row not in first.rows)


def test_a_search_for_a_class_starts_from_a_molecule():
    campaign = Campaign.create("run", "library.csv", find="active", query=SMILES[7])
    assert campaign.next(3).rows[0] == 7
    with pytest.raises(ValueError, match="cannot be parsed: 'kinase'"):
        Campaign.create("other", "library.csv", find="active", query="kinase")


def test_a_model_of_other_columns_still_ignores_the_smiles():
    rows = np.random.default_rng(0).normal(size=(20, 2)).round(3)
    model = gbald.fit(rows, labels=rows[:, 0] > 0)
    model.save("model.gbald")
    write_rows("new.csv", [("smiles", "x", "y"), *zip(SMILES, *rows.T, strict=False)])
    guesses = [row["prediction"].lower() for row in printed("predict model.gbald new.csv")]
    assert guesses == [str(guess).lower() for guess in model.predict(rows)]


@pytest.mark.parametrize(
    "export",
    [
        "-o out.csv",
        "-o out.parquet",
        "-o out.xlsx",
        "--answers -o out.jsonl",
        "--predictions -o out.csv",
    ],
)
def test_a_search_that_starts_from_an_export_knows_the_failures(export):
    run("init old library.csv --strategy maximize")
    sheet = run("next old -n 12").strip()
    measure(sheet, failures=3)
    run(f"teach old {sheet}")
    run(f"export old {export}")
    run(f"init new library.csv --strategy maximize --labels {export.split()[-1]}")
    old, new = Campaign("old"), Campaign("new")
    assert new.status().skipped == 3 and new.export() == old.export()
    assert list(new.next(20).rows) == list(old.next(20).rows)


@pytest.mark.parametrize("answers", [False, True])
def test_salvage_keeps_the_failures(answers):
    Campaign.create("run", "library.csv", strategy="maximize").teach({"M0": 0.0, "M1": "failed"})
    assert Campaign.salvage("run", answers=answers).columns["label"] == [0.0, "failed"]


def test_an_export_replaces_one_whose_failure_has_since_been_measured():
    run("init run library.csv --strategy maximize")
    for value in ("failed", 0.0):
        Campaign("run").teach({"M0": value})
        run("export run -o out.csv")
        assert [row["label"] for row in read_rows("out.csv")] == [str(value)]
    assert not list(Path().glob("*.kept-*"))


def test_the_league_leaves_out_smiles_that_cannot_be_parsed():
    lines = [("smiles", "pki"), *list(POTENCY.items())[:80]]
    options = "--label-column pki --strategy maximize --seeds 1 --rounds 1 --top 0.1"
    tables = []
    for bad in ([], [("C1C", 99), ("", 98)] * 5):
        write_rows("pool.csv", [lines[0], *bad, *lines[1:]])
        tables.append(run(f"league pool.csv {options} -o out{len(bad)}"))
    assert tables[0] == tables[1]


def test_a_second_file_of_measurements_is_refused_and_not_dropped():
    for name, row in (("a.csv", 0), ("b.csv", 1)):
        write_rows(name, [("smiles", "pki"), (SMILES[row], VALUES[row])])
    line = "select library.csv -n 5 --strategy maximize --labels a.csv --labels b.csv"
    result = CliRunner().invoke(APP, line.split())
    assert result.exit_code == 2 and "takes one file" in result.stderr


def test_predictions_name_the_molecules_as_the_campaign_does():
    run("init run library.csv --strategy maximize")
    Campaign("run").teach({f"M{row}": VALUES[row] for row in range(12)})
    run("export run --model run.model")
    ids = [row["id"] for row in printed("predict run.model library.csv")]
    assert ids == [f"M{row}" for row in range(320)]


def test_the_notes_lead_from_an_invalid_value_to_a_failure():
    campaign = Campaign.create("run", "library.csv", strategy="maximize")
    campaign.teach({"M0": 99.0})
    write_rows("invalid.csv", [("name", "label"), ("M0", "failed")])
    assert "release DIR --labeled" in " ".join(campaign.teach("invalid.csv").notes)
    campaign.release(["M0"], labeled=True)
    assert campaign.teach("invalid.csv").skipped == 1
    assert campaign.export()["label"] == ["failed"]
    campaign.release(skipped=True)
    assert "`overwrite=True` takes it" in " ".join(campaign.teach("invalid.csv").notes)
    campaign.teach("invalid.csv", overwrite=True)
    assert campaign.export()["label"] == ["failed"]

"""Simulated searches for the best values."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import gbald
from gbald.cli import build_app
from gbald.experiments import league_tables, run_league, simulate
from gbald.experiments._engine.measures import share_of_best
from gbald.experiments._league.greedy_forest import GreedyForest
from molecules import library, write_rows

X = np.random.default_rng(0).poisson(1.0, (200, 8)).astype(np.uint8)
Y = X @ np.array([3.1, 2.3, 1.7, -1, 0, 0, 0, 0])


def test_ties_at_the_cut_off_count_only_for_the_places_that_are_left():
    values = np.array([9.0, 8, 7, 7, 7, 7, 1, 1, 1, 1])
    assert share_of_best(values, np.array([2, 3, 4, 5]), 0.3) == pytest.approx(1 / 3)
    assert share_of_best(values, np.array([0, 1, 5]), 0.3) == 1
    assert share_of_best(values, np.array([6, 7]), 0.3) == 0


def test_the_greedy_forest_is_scikit_learns():
    predicted = RandomForestRegressor(random_state=0).fit(X[:30], Y[:30]).predict(X[30:])
    known = {"labeled": range(30), "labels": Y[:30], "task": "regression"}
    picks = gbald.select(X, 5, strategy=GreedyForest(-1), **known)
    assert list(picks) == list(30 + np.argsort(predicted, kind="stable")[:5])


@pytest.mark.parametrize("model", [None, Ridge()])
def test_a_simulation_scores_the_share_of_the_best_values(model):
    options = {"budget": 40, "initial": 20, "top": 0.05, "task": "regression", "metric": "tanimoto"}
    curve = simulate(model, X, Y, strategy="minimize", **options)
    assert curve.scoring == "share of the best rows found"
    assert curve.scores.tolist() == [
        share_of_best(-Y, curve.labeled[:n], 0.05) for n in (20, 30, 40)
    ]
    assert curve.scores[-1] >= 0.7


def test_a_league_adds_the_forest_and_keeps_one_direction(tmp_path):
    small = {"seeds": 2, "rounds": 2, "top": 0.05, "progress": False}
    results = run_league({"own": (X, Y)}, tmp_path, task="regression", target="highest", **small)
    curves = results.curves()["own"]
    assert list(curves) == ["maximize", "auto", "random", "greedy forest"]
    assert len({tuple(arm[0].labeled[:20]) for arm in curves.values()}) == 1
    first = next(league_tables(results))
    assert (first.title, len(first.rows)) == (
        "Share found of the highest 5% of values (%)",
        4,
    )
    with pytest.raises(
        ValueError, match="minimize seeks the lowest values, but target is 'highest'"
    ):
        run_league({"own": (X, Y)}, tmp_path, strategies=["maximize", "minimize"], **small)
    with pytest.raises(ValueError, match="top is for a search"):
        run_league({"own": (X, Y)}, tmp_path, task="regression", **small)


def test_the_command_reads_molecules(tmp_path):
    pytest.importorskip("rdkit")
    write_rows(tmp_path / "known.csv", [("smiles", "pki"), *list(library().items())[:120]])
    small = ["--label-column=pki", "--seeds=1", "--rounds=2", "--strategy=maximize"]
    arguments = ["league", str(tmp_path / "known.csv"), f"--out={tmp_path}", *small]
    result = CliRunner().invoke(build_app(), arguments)
    assert result.exit_code == 0, result.output
    assert "Lead over the greedy forest" in result.stdout
    assert "tanimoto" in (tmp_path / "league.html").read_text(encoding="utf-8")

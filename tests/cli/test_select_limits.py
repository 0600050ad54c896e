"""`gbald select` with costs, groups, a target and rows to avoid."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import gbald
from curating import DISTINCT, LEAKED, corpus, refusal, run, save, save_all
from gbald.io import read_pool

HEADER, *ROWS = corpus()
TOKENS, SOURCES = np.array([row[3] for row in ROWS]), [row[2] for row in ROWS]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_all()


def rows_of(line):
    return [int(row["row"]) for row in run(f"select {line}")[0]]


def test_picks_are_those_of_a_budget_and_the_spending_is_printed():
    limits = "--cost-column tokens --total 90 --group-column source --at-most 2,WEB=9"
    printed, notes = run(f"select texts.csv {limits} --at-least web=6 --subset out.csv")
    rows = [int(row["row"]) for row in printed]
    quotas = {"at_least": {"web": 6}, "at_most": {"web": 9, "forum": 2, "mail": 2}}
    budget = gbald.Budget(costs=TOKENS, total=90, groups=SOURCES, **quotas)
    assert rows == list(gbald.select(read_pool("texts.csv").X, budget))
    assert f"spent {TOKENS[rows].sum()} of 90 in 'tokens', on {len(rows)} rows" in notes
    for source, size in Counter(SOURCES[row] for row in rows).items():
        assert f"'{source}' {size}" in notes
    lines = Path("texts.csv").read_text().splitlines()
    assert Path("out.csv").read_text().splitlines() == [lines[i + 1] for i in [-1, *sorted(rows)]]


def test_costs_and_groups_are_features_only_if_asked_for():
    X = np.random.default_rng(0).normal(size=(100, 2)).round(3)
    cells = zip(*X.T.tolist(), TOKENS, SOURCES, strict=True)
    save("table.csv", [["x", "y", "minutes", "site"], *cells])
    limits = "-n 6 --cost-column minutes --group-column site"
    assert rows_of(f"table.csv {limits}") == rows_of("table.csv -n 6 --columns x,y")
    assert rows_of(f"table.csv {limits} --columns x,y,minutes,site") == rows_of("table.csv -n 6")

    np.save("pool.npy", X)
    line = "pool.npy --cost-column minutes --total 30"
    assert "--rows" in refusal(f"select {line}")
    expected = gbald.select(X, gbald.Budget(costs=TOKENS, total=30))
    assert rows_of(f"{line} --rows table.csv") == list(expected)


def test_a_group_may_be_spelt_in_several_ways():
    spellings = ["Web", "web ", "WEB.", "NA", "", "na"]
    save("table.csv", [["x", "site"], *([i + 0.5, spellings[i % 6]] for i in range(30))])
    notes = run("select table.csv --group-column site --at-most 2")[1]
    assert "rows by 'site': 'Web' 2, 'NA' 2, '' 2\n" in notes


def test_no_pick_is_a_row_that_dedupe_drops():
    clean = set(range(DISTINCT)) - set(LEAKED)
    assert set(rows_of("texts.csv -n 85 --avoid test.csv --dedupe --strategy random")) == clean
    assert set(rows_of("texts.csv -n 95 --avoid test.csv")) == set(range(100)) - set(LEAKED)
    Path("labels.csv").write_text(f"id,label\nt{DISTINCT},a\n")
    assert 0 not in rows_of("texts.csv -n 89 --dedupe --labels labels.csv")
    assert "none is left" in refusal("select texts.csv -n 3 --avoid texts.csv")


def test_a_target_draws_the_picks_to_its_topic():
    topics = [row % DISTINCT % 3 for row in rows_of("texts.csv -n 6 --target wanted.csv")]
    assert topics == [2] * 6


def test_a_target_is_put_on_the_scale_of_the_pool():
    save("table.csv", [["x", "y"], *([100 * i + 0.5, i % 7] for i in range(100))])
    save("wanted.csv", [["y", "other", "x"], *([i, "a", 9000 + 10 * i] for i in range(7))])
    assert min(rows_of("table.csv -n 4 --target wanted.csv")) > 75
    save("wanted.csv", [["x", "z"], [1.5, 2]])
    assert "has no column 'y'" in refusal("select table.csv -n 4 --target wanted.csv")


@pytest.mark.parametrize(
    ("cell", "message"),
    [("", "row 7 (id 't7') has no cost"), (-2, "row 7 (id 't7') has the neg"), ("many", "'many'")],
)
def test_a_bad_cost_is_named(cell, message):
    save("texts.csv", [HEADER, *ROWS[:7], [*ROWS[7][:3], cell], *ROWS[8:]])
    error = refusal("select texts.csv --cost-column tokens --total 50")
    assert message in error
    assert "line 9, column 'tokens'" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cost-column tokens --total 2", "cannot be met"),
        ("-n 5 --group-column source --at-least 2", "cannot be met"),
        ("-n 9 --group-column source --at-most 2", "cannot be met"),
        ("-n 5 --group-column source --at-most blog=2", "has only 'web', 'forum', 'mail'"),
        ("-n 5 --group-column source --at-most web", "GROUP=NUMBER"),
        ("-n 5 --group-column source --at-most 2.5", "GROUP=NUMBER"),
        ("-n 5 --group-column source --at-most 2 --at-most 3", "two limits"),
        ("--total 50", "--cost-column"),
        ("--at-most 5", "--group-column"),
        ("-n 5 --cost-column price", "no column 'price'"),
        ("-n 5 --radius 0.1", "--avoid or --dedupe"),
        ("-n 5 --target wanted.csv --strategy random", "does not use target"),
        ("-n 5 --target wanted.csv -o wanted.csv", "also an input"),
        ("-n 5 --subset test.csv", "exists already"),
        ("-n 5 --subset a.csv -o a.csv", "two outputs"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(f"select texts.csv {options}")

"""A label moves only with something that shows which row it is about."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from gbald.campaign import Campaign
from gbald.cli import build_app
from gbald.io import read_pool

pd = pytest.importorskip("pandas")

X = np.random.default_rng(0).normal(size=(30, 2)).round(3)
TEXTS = [f"ticket {row} is about my {'card' if row % 2 else 'loan'} again" for row in range(30)]


def filled(path):
    """Label every row of a batch's file, and save it in the same format."""
    if path.suffix == ".json":
        done = [{"result": [{"from_name": "label", "value": {"choices": ["cat"]}}]}]
        tasks = json.loads(path.read_text())
        path.write_text(json.dumps([task | {"annotations": done} for task in tasks]))
    elif path.suffix == ".jsonl":
        path.write_text(path.read_text().replace('"label": ""', '"label": "cat"'))
    elif path.suffix == ".xlsx":
        pd.read_excel(path).assign(label="cat").to_excel(path, index=False)
    else:
        path.write_text(re.sub(r"(?m)([,\t])$", r"\1cat", path.read_text()))
    return path


@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx", "jsonl", "label-studio"])
def test_a_sheet_is_taken_only_by_its_own_campaign(tmp_path, form):
    if form == "xlsx":
        pytest.importorskip("openpyxl")
    ours, theirs = (Campaign.create(tmp_path / name, X) for name in ("ours", "theirs"))
    batch = theirs.next(4, format=form)
    assert ours.next(4).rows == batch.rows
    path = filled(batch.path)
    with pytest.raises(ValueError, match="from another campaign"):
        ours.teach(path)
    assert ours.export()["label"] == []
    moved = Campaign(shutil.copytree(theirs.folder, tmp_path / "moved"))
    assert moved.teach(path).added == 4


def test_lines_pasted_from_another_campaign_refuse_the_sheet(tmp_path):
    ours, theirs = (Campaign.create(tmp_path / name, X) for name in ("ours", "theirs"))
    own, other = (pd.read_csv(filled(campaign.next(4).path)) for campaign in (ours, theirs))
    with pytest.raises(ValueError, match="row 3: this is from another campaign"):
        ours.teach(pd.concat([own[:3], other[3:]], ignore_index=True))
    by_hand = pd.DataFrame({"row": [0], "id": [0], "label": ["dog"]})
    assert ours.teach(pd.concat([own, by_hand], ignore_index=True)).added == 5


@pytest.mark.parametrize("header", [True, False])
def test_a_sheet_that_names_no_campaign_is_taken_if_its_rows_went_out(tmp_path, header):
    ours, theirs = (Campaign.create(tmp_path / str(seed), X, seed=seed) for seed in (0, 1))
    for campaign, name in ((ours, "own.csv"), (theirs, "other.csv")):
        sheet = pd.read_csv(filled(campaign.next(4, strategy="random").path))
        sheet.drop(columns="gbald_campaign").to_csv(tmp_path / name, index=False, header=header)
    assert ours.teach(tmp_path / "own.csv").added == 4
    with pytest.raises(ValueError, match="may be another campaign's"):
        ours.teach(tmp_path / "other.csv")


@pytest.mark.parametrize("form", ["csv", "jsonl", "label-studio"])
@pytest.mark.parametrize("private", ["email", "patient_id"])
@pytest.mark.parametrize("kind", ["table", "frame", "array"])
def test_an_excluded_column_never_reaches_labellers(tmp_path, kind, private, form):
    table = pd.DataFrame({private: [f"secret{row}" for row in range(30)], "a": X[:, 0], "b": 1.5})
    table.to_csv(tmp_path / "pool.csv", index=False)
    pool, rows = {"table": (tmp_path / "pool.csv", None), "frame": (table, None)}.get(
        kind, (X, table)
    )
    campaign = Campaign.create(tmp_path / "run", pool, rows=rows, exclude=private)
    assert "secret" not in campaign.next(3, format=form).path.read_text()


def test_an_excluded_column_is_shown_if_it_is_asked_for(tmp_path):
    table = pd.DataFrame({"a": X[:, 0], "note": TEXTS})
    campaign = Campaign.create(tmp_path, table, exclude="note", show="note")
    assert "ticket" in campaign.next(3).path.read_text()


def follow_advice(campaign, pool, monkeypatch):
    """Run the commands that the refusal of a changed pool names, and return the last result."""
    monkeypatch.chdir(pool.parent)
    with pytest.raises(ValueError, match="has changed") as refusal:
        campaign.next(1)
    paths = {"DIR": str(campaign.folder), "NEW": "new", "POOL": str(pool)}
    for command in re.findall(r"`gbald ([^`]+)`", str(refusal.value)):
        words = [paths.get(word, word) for word in shlex.split(command)]
        result = CliRunner().invoke(build_app(), words, catch_exceptions=False)
    return result


@pytest.mark.parametrize(
    "ids",
    [range(30), range(100, 130), pd.date_range("2024-01-01", periods=30).astype(str)],
    ids=["positions", "numbers", "dates"],
)
def test_the_advice_for_a_changed_pool_keeps_every_vote(tmp_path, monkeypatch, ids):
    table = pd.DataFrame({"record_id": ids, "time": X[:, 0], "source": ["web", "mail"] * 15})
    table.to_csv(pool := tmp_path / "pool.csv", index=False)
    old = Campaign.create(tmp_path / "old", pool)
    for name, labels in (("Ann", "xyx"), ("Bob", "xxx")):
        old.teach(dict(zip(table["record_id"][10:13], labels, strict=True)), labeller=name)
    table["time"] += 1  # With every row edited, the campaign cannot follow the change.
    table.drop(index=3).to_csv(pool, index=False)
    assert follow_advice(old, pool, monkeypatch).exit_code == 0
    before, after = (campaign.export(answers=True) for campaign in (old, Campaign("new")))
    assert all(after[name] == before[name] for name in ("id", "labeller", "label", "time"))
    assert after["row"] == [9, 10, 11] * 2

    table.drop(index=12).to_csv(pool, index=False)
    with pytest.raises(ValueError, match="1 id is not in the pool"):
        read_pool(pool, labels="answers.csv")


@pytest.mark.filterwarnings("ignore:exporting only ids")
@pytest.mark.parametrize("answers", [False, True])
@pytest.mark.parametrize("is_exported_first", [False, True])
def test_labels_follow_no_position_into_a_shifted_table(tmp_path, answers, is_exported_first):
    table = pd.DataFrame({"text": TEXTS})
    table.to_csv(pool := tmp_path / "pool.csv", index=False)
    old = Campaign.create(tmp_path / "old", pool, labels={7: "card", 8: "loan"})
    if is_exported_first:
        old.export(tmp_path / "labels.csv", answers=answers)
    old.next(1)  # A pending row keeps the campaign from following the change.
    table.drop(index=0).to_csv(pool, index=False)
    if not is_exported_first:
        old.export(tmp_path / "labels.csv", answers=answers)
    with pytest.raises(ValueError, match=r"is not the pool's|after its pool had changed"):
        read_pool(pool, labels=tmp_path / "labels.csv")


def test_labels_stay_where_cells_show_that_a_changed_table_kept_its_order(tmp_path, monkeypatch):
    table = pd.DataFrame({"text": TEXTS})
    table.to_csv(pool := tmp_path / "pool.csv", index=False)
    old = Campaign.create(tmp_path / "old", pool)
    rows = old.next(4).rows
    old.teach(dict.fromkeys(rows, "card"))
    old.next(1)  # A pending row keeps the campaign from following the change.
    table.loc[min(set(range(30)) - set(rows)), "text"] = "a ticket that was rewritten"
    table.to_csv(pool, index=False)
    assert follow_advice(old, pool, monkeypatch).exit_code == 0
    assert Campaign("new").export()["row"] == sorted(rows)


def test_positions_in_a_changed_array_prove_nothing(tmp_path, monkeypatch):
    np.save(pool := tmp_path / "pool.npy", X)
    old = Campaign.create(tmp_path / "old", pool, labels={7: "a", 8: "b"})
    np.save(pool, X[1:])
    assert "after its pool had changed" in follow_advice(old, pool, monkeypatch).stderr


def test_outdated_row_numbers_need_a_cell_that_confirms_the_id(tmp_path):
    table = pd.DataFrame({"id": range(1, 31), "a": X[:, 0]})
    labels = table[table["id"].isin([4, 9])].assign(label="x")
    labels.insert(0, "row", [17, 14])
    assert read_pool(table, labels=labels).labeled.tolist() == [3, 8]
    with pytest.raises(ValueError, match="the id '4' belongs to row 3, not 17"):
        read_pool(table, labels=labels.drop(columns="a"))


def test_a_series_in_another_order(tmp_path):
    labels = pd.Series(np.where(X[:, 0] > 0, "right", "left"))
    frame, shuffled = pd.DataFrame(X), labels.sample(frac=1, random_state=0)
    assert Campaign.create(tmp_path, frame, labels=shuffled).export()["label"] == list(labels)
    np.save(tmp_path / "X.npy", X)
    with pytest.raises(ValueError, match="by position or by index"):
        read_pool(tmp_path / "X.npy", labels=shuffled)


def test_row_numbers_beyond_an_empty_row_need_more_proof(tmp_path):
    table = pd.DataFrame(X.copy(), columns=["a", "b"])
    table.iloc[5] = np.nan
    table.to_csv(pool := tmp_path / "pool.csv", index=False)
    campaign = Campaign.create(tmp_path / "run", pool)
    by_pandas = pd.Series({3: "x", 9: "y"}, name="label")
    for labels in (by_pandas, by_pandas.rename_axis("row").reset_index()):
        for read in (campaign.teach, lambda labels: read_pool(pool, labels=labels)):
            with pytest.raises(ValueError, match="empty cells before row 5"):
                read(labels)
    assert read_pool(pool, labels={3: "x"}).labeled.tolist() == [3]
    assert campaign.teach(dict.fromkeys(campaign.next(20).ids, "x")).added == 20


def test_after_a_change_only_positions_that_went_out_are_taught(tmp_path):
    np.save(pool := tmp_path / "pool.npy", X)
    campaign = Campaign.create(tmp_path / "run", pool)
    rows = campaign.next(3).rows
    other = max(set(range(30)) - set(rows))
    np.save(pool, X[1:])
    with pytest.raises(ValueError, match="of the old pool or of the new one"):
        campaign.teach({other: "x"})
    assert campaign.teach(dict.fromkeys(rows, "x")).added == 3
    np.save(pool, np.vstack([X, X[:2] + 1]))
    assert campaign.teach({other: "x"}).added == 1

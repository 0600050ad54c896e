"""Campaigns keep their rows, although tables are no longer read as when they began.

old-pools.zip holds campaigns that the releases 0.1 and 0.2 made, each on a pool that today's reader
takes differently, with the labels that the release exported. It also holds two models of 0.2, with
their predictions.
"""

import json
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import gbald
from gbald.campaign import Campaign, _pool_migration
from gbald.campaign._store import transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io._tables import delimited, layout
from killing import every_kill

ARCHIVE = Path(__file__).parent / "fixtures" / "old-pools.zip"


def names_in_archive():
    with zipfile.ZipFile(ARCHIVE) as archive:
        return [Path(name).parent.name for name in archive.namelist() if "expected" in name]


def unpack(name, folder):
    with zipfile.ZipFile(ARCHIVE) as archive:
        members = [member for member in archive.namelist() if member.partition("/")[0] == name]
        archive.extractall(folder, members)
    return folder / name


def stored_pool(folder):
    with transaction(folder / "run") as store:
        return StoredPool.load(store)


def assert_whole(folder):
    expected = json.loads((folder / "expected.json").read_text())
    exported = Campaign(folder / "run").export()
    for column in ("row", "id", "label"):
        assert exported[column] == expected[column]
    return expected


@pytest.mark.parametrize("name", names_in_archive())
def test_an_old_campaign_keeps_its_rows_and_ids(tmp_path, name):
    for word, library in (("delta", "deltalake"), ("workbook", "openpyxl")):
        if word in name:
            pytest.importorskip(library)
    folder = unpack(name, tmp_path)
    campaign = Campaign(folder / "run")
    assert stored_pool(folder).needs_migration
    rows = campaign.next(2, strategy="random").rows
    assert not stored_pool(folder).needs_migration

    expected = assert_whole(folder)
    overlooked = 3 if name == "0.2-ris-then-pubmed" else 0
    rest = expected["size"] + overlooked - len(expected["row"]) - len(rows)
    rows = [*expected["row"], *rows, *campaign.next(rest, strategy="random").rows]
    assert sorted(rows) == list(range(campaign.status().rows))


@pytest.mark.parametrize("name", ["0.1-levels", "0.2-years-as-a-row", "0.2-empty-row"])
def test_an_old_pool_may_have_grown_but_not_changed(tmp_path, name):
    folder = unpack(name, tmp_path)
    lines = (folder / "pool.csv").read_text().splitlines(keepends=True)
    for changed in ([*lines[:-2], lines[-1], lines[-2]], [lines[0], *lines[2:], lines[1]]):
        (folder / "pool.csv").write_text("".join(changed))
        with pytest.raises(ValueError, match="has changed"):
            Campaign(folder / "run").next(1)
        assert stored_pool(folder).needs_migration

    (folder / "pool.csv").write_text("".join([*lines, lines[-1]]))
    Campaign(folder / "run").next(1)
    assert stored_pool(folder).size == assert_whole(folder)["size"] + 1


def test_an_old_campaign_keeps_the_fullest_of_two_like_worksheets(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    folder = unpack(next(name for name in names_in_archive() if "workbook" in name), tmp_path)
    book = openpyxl.load_workbook(folder / "pool.xlsx")
    first_rows = list(book.active.values)[:3]
    smaller = book.create_sheet("smaller", 0)
    for row in first_rows:
        smaller.append(row)
    book.save(folder / "pool.xlsx")
    Campaign(folder / "run").next(1, strategy="random")
    assert stored_pool(folder).size == assert_whole(folder)["size"]


@pytest.mark.skipif(sys.platform == "win32", reason="the stored time is finer than Windows' are")
def test_an_untouched_file_opens_even_if_its_old_spelling_is_unknown(tmp_path, monkeypatch):
    folder = unpack("0.2-pubmed-books", tmp_path)
    monkeypatch.setattr(_pool_migration, "_SPELLINGS_IN_0_2", [_pool_migration._as_today])
    with pytest.raises(ValueError, match="has changed"):
        Campaign(folder / "run").next(1)
    _, modified = stored_pool(folder).stamp
    os.utime(folder / "pool.nbib", ns=(modified, modified))
    Campaign(folder / "run").next(1)
    assert_whole(folder)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_kill_during_the_migration_loses_nothing(tmp_path):
    folder = unpack("0.1-levels", tmp_path)
    campaign = Campaign(folder / "run")
    # Each forked process would otherwise import the readers anew.
    assert_whole(unpack("0.1-levels-opened-by-0.2", tmp_path))
    outcomes = []
    for _ in every_kill(folder / "run", campaign.export):
        outcomes.append(stored_pool(folder).needs_migration)
        assert_whole(folder)
        assert not stored_pool(folder).needs_migration
    assert list(dict.fromkeys(outcomes)) == [True, False]


@pytest.mark.filterwarnings("ignore:this model is from gbald 0.2")
@pytest.mark.parametrize("name", ["levels", "marks"])
def test_an_old_model_reads_levels_and_words_as_it_did(tmp_path, name):
    expected = json.loads(unpack("predictions.json", tmp_path).read_text())[name]
    model = gbald.load_model(unpack(f"{name}.gbald", tmp_path))
    with pytest.warns(UserWarning, match="holds rows of its pool"):
        model.save(tmp_path / "again.gbald")
    for opened in (model, gbald.load_model(tmp_path / "again.gbald")):
        found = opened.predict_proba(pa.table(expected["rows"]))
        np.testing.assert_allclose(found, expected["probs"], atol=1e-5)


def test_a_new_campaign_does_not_guess_its_layout_again(tmp_path, monkeypatch):
    rows = "".join(f"{row},5;{row % 3}\n" for row in range(9))
    (tmp_path / "pool.csv").write_text(f"Report\n\nx;y\nkg;cm\n{rows}")
    campaign = Campaign.create(tmp_path / "run", tmp_path / "pool.csv")
    with monkeypatch.context() as patch:
        patch.delattr(delimited, "find_delimiter")
        for guess in ("first_row", "is_header", "is_units"):
            patch.delattr(layout.Top, guess)
        first = campaign.next(4).rows

    # Saved in another way, it is still the same pool.
    (tmp_path / "pool.csv").write_text("x,y\n" + rows.replace(",", ".").replace(";", ","))
    assert sorted([*first, *campaign.next(5).rows]) == list(range(9))
    assert stored_pool(tmp_path).schema["layout"]["delimiter"] == ","

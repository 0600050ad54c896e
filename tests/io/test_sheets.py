"""Written tables: users' text stays text."""

import csv
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbald import _files
from gbald.io._tables import guard, read_table, unguard, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=A1", " =A1", '=HYPERLINK("x")']
PLAIN = ["007", "-5", "+1.5e3", "-", "a=b", "'tis", "<b>bold</b>", "two\nlines, and a comma"]


@given(st.text("'=+-@ \t1a"))
def test_the_guard_can_always_be_undone(cell):
    assert unguard(guard(cell)) == cell


def test_csv_has_no_live_formula(tmp_path):
    write_table(tmp_path / "out.csv", {"=name": FORMULAS + PLAIN})
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'" + cell for cell in ["=name", *FORMULAS]] + PLAIN


def test_xlsx_holds_text_cells(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_table(tmp_path / "out.xlsx", {"text": [*FORMULAS, *PLAIN, "bell\a"]})
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [cell.value for cell in cells] == [*FORMULAS, *PLAIN, "bell\ufffd"]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}


def test_xlsx_holds_numbers_as_numbers_but_never_changes_a_code(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    texts = {
        "id": ["1", "2"],
        "zip": ["007", "120"],
        "card": ["1" * 16, "2"],
        "label": ["1.10", "2"],
    }
    write_table(tmp_path / "out.xlsx", {"price": ["12.50", "-3"], "age": ["", "41"], **texts})
    columns = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_cols(values_only=True)
    found = {name: cells for name, *cells in columns}
    assert found == {"price": [12.5, -3], "age": [None, 41], **texts}


def test_json_lines_are_exact(tmp_path):
    write_table(tmp_path / "out.jsonl", {"text": FORMULAS})
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == FORMULAS


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_what_is_written_is_read_back(tmp_path, suffix):
    if suffix in (".xlsx", ".parquet"):
        pytest.importorskip("openpyxl" if suffix == ".xlsx" else "pyarrow")
    ids = ["007", "=1+1", "猫", 'a "b"; c,d']
    write_table(tmp_path / f"out{suffix}", {"row": range(4), "id": ids, "label": [None] * 4})
    table = read_table(tmp_path / f"out{suffix}")
    assert [unguard(cell) for cell in table.find("id").text()] == ids
    assert table.find("label").text() == [""] * 4


def test_excel_is_told_when_csv_is_utf8(tmp_path):
    write_table(tmp_path / "out.csv", {"text": ["café"]})
    assert (tmp_path / "out.csv").read_bytes() == "\ufefftext\ncafé\n".encode()


def test_a_file_that_is_open_elsewhere_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(self, target):  # as Windows does
        raise PermissionError(13, "Access is denied", str(self))

    (path := tmp_path / "labels.csv").write_text("old")
    monkeypatch.setattr(type(path), "replace", refuse)
    with pytest.raises(PermissionError, match=r"labels\.csv: Access is denied.*close it"):
        write_table(path, {"id": ["a"]})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
def test_a_killed_writers_file_is_swept_but_not_a_living_ones(tmp_path):
    path = tmp_path / "picks [1].csv"
    killed = (
        "import os, runpy, sys\nwith runpy.run_path(sys.argv[1])['replacing'](sys.argv[2]) as part:"
        "\n    part.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, _files.__file__, path]).returncode == 9
    assert [file.read_text() for file in tmp_path.iterdir()] == ["half"]
    with _files.replacing(path) as living:
        living.write_text("last")
        write_table(path, {"id": ["a"]})
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "last")]

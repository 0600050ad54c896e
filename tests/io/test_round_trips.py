"""Random tables in random dialects come back cell for cell, and so do the sheets that we write."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbald._tasks import Rules
from gbald.io import read_pool
from gbald.io._labels import Target, read_answers
from gbald.io._tables import read_table, write_table
from saved_tables import EFFORT, text_file

examples = settings(max_examples=40 * EFFORT)
PIECES = [
    *"abZ07 ,;|\t\n\"'#=-.?%é猫😀\u2028\\",
    "NA",
    "Total",
    "1,5",
    "id",
    "label",
    "```",
    "sep=;",
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda parts: "".join(parts).strip())
ids = st.lists(texts.filter(bool), min_size=1, max_size=6, unique=True)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "end": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    }
)


@examples
@given(st.data(), ids, st.integers(1, 3), dialects)
def test_text_comes_back_cell_for_cell(data, names, width, dialect):
    header = ["id", *["text", "city", "note"][:width]]
    rows = [[name, *(data.draw(texts) for _ in range(width))] for name in names]
    with tempfile.TemporaryDirectory() as folder:
        table = read_table(text_file(**dialect)(Path(folder), [header, *rows]))
    assert [column.name for column in table.columns] == header
    assert [list(row) for row in zip(*(c.text() for c in table.columns), strict=True)] == rows


@examples
@given(st.data(), st.integers(2, 5), st.integers(2, 4), st.booleans(), dialects)
def test_numbers_come_back_exactly(data, size, width, has_header, dialect):
    numbers = st.floats(-1e30, 1e30) | st.integers(-9999, 9999).map(lambda n: n / 1000)
    # The last row keeps columns from being constant, and shows which mark is the decimal one.
    rows = [[data.draw(numbers) for _ in range(width)] for _ in range(size)] + [[0.0625] * width]
    rows[0] = [value if value != 0.0625 else 0.0 for value in rows[0]]
    header = [list("wxyz"[:width])] * has_header
    with tempfile.TemporaryDirectory() as folder:
        path = text_file(**dialect)(Path(folder), [*header, *rows])
        X = read_pool(path, standardize=False).X
    np.testing.assert_array_equal(X, rows)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl"])
@settings(max_examples=20 * EFFORT)
@given(st.data(), ids)
def test_a_filled_sheet_gives_each_label_to_its_row(suffix, data, names):
    if suffix == ".xlsx":
        pytest.importorskip("openpyxl")
    rows = data.draw(st.permutations(range(len(names))))
    labels = [data.draw(st.sampled_from(["", "cat", "7", "=x", "a, b; c", "Total"])) for _ in rows]
    shown = [data.draw(texts) for _ in rows]
    sheet = {"row": rows, "id": [names[row] for row in rows], "text": shown, "label": labels}
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder) / f"sheet{suffix}", sheet)
        answers = read_answers(path, Target(names, campaign="ours"), Rules())
    expected = [(row, label) for row, label in zip(rows, labels, strict=True) if label]
    assert [vote[:2] for vote in answers.votes] == expected
    assert answers.blank == labels.count("")

"""Reading and writing tables and arrays.

``read_table`` gives a ``Table`` of Arrow columns, in these steps:

1. ``text`` turns bytes into text, with the encoding that ``encodings`` finds.
2. ``delimited``, ``json_rows`` or ``ris`` parses the text. For a long, regular file, ``plain`` lets
   Arrow do most of that. ``xlsx`` reads workbooks, and ``typed`` Parquet files and data frames.
3. In a grid of cells, ``layout`` finds the table, and ``header`` the row with its names.

What was detected on the way is the table's ``Layout``, which can be given again to skip detection.
``values`` says what a column holds and converts it, by the rules for one cell in ``cells``.
"""

from gbald.io._tables.arrays import ARRAY_SUFFIXES, array_rows, read_array, read_npz
from gbald.io._tables.cells import (
    FULL_WIDTH,
    MISSING,
    as_cell,
    fold,
    parse_date,
    parse_number,
    readings,
    tidy,
    whole_number,
)
from gbald.io._tables.delimiters import DELIMITERS
from gbald.io._tables.excerpts import text_of_rows
from gbald.io._tables.frames import column_name, to_arrow
from gbald.io._tables.json_rows import parse_json
from gbald.io._tables.read import FRAME, JSON_SUFFIXES, path_of, read_table, suffix_of
from gbald.io._tables.ris import ris_bytes
from gbald.io._tables.sheets import (
    Choices,
    Columns,
    beside,
    check_folder,
    check_not_among,
    check_table_path,
    guard,
    table_bytes,
    unguard,
    write_csv,
    write_table,
)
from gbald.io._tables.smiles import is_smiles_name
from gbald.io._tables.table import LABEL_NAMES, Column, Layout, Table, TableOptions
from gbald.io._tables.text import read_text
from gbald.io._tables.values import ValueReader, kind_of
from gbald.io._tables.xlsx import visible_worksheets

__all__ = [
    "ARRAY_SUFFIXES",
    "DELIMITERS",
    "FRAME",
    "FULL_WIDTH",
    "JSON_SUFFIXES",
    "LABEL_NAMES",
    "MISSING",
    "Choices",
    "Column",
    "Columns",
    "Layout",
    "Table",
    "TableOptions",
    "ValueReader",
    "array_rows",
    "as_cell",
    "beside",
    "check_folder",
    "check_not_among",
    "check_table_path",
    "column_name",
    "fold",
    "guard",
    "is_smiles_name",
    "kind_of",
    "parse_date",
    "parse_json",
    "parse_number",
    "path_of",
    "read_array",
    "read_npz",
    "read_table",
    "read_text",
    "readings",
    "ris_bytes",
    "suffix_of",
    "table_bytes",
    "text_of_rows",
    "tidy",
    "to_arrow",
    "unguard",
    "visible_worksheets",
    "whole_number",
    "write_csv",
    "write_table",
]

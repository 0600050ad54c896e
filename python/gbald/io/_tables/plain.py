"""The fast way to read a long UTF-8 file that has one row on each line.

Our own parsers read the first and the last lines, and find the layout. Arrow then reads the whole
file, and its result is used only if each line gave one row. Otherwise our own parsers read it all.
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import json as arrow_json

from gbald.io._tables.cells import MISSING_NUMBER, parse_number
from gbald.io._tables.table import Column, Table
from gbald.io._tables.typed import from_arrow
from gbald.io._tables.values import plain_numbers

_HEAD_LINES, _TAIL_LINES, _TAIL_BYTES = 150, 10, 1 << 20
_GAPS = [spell(cell) for cell in MISSING_NUMBER for spell in (str.lower, str.upper, str.title)]
#: Signs of what Arrow would misread: a cell of several lines, padding, and joined files.
_ODD_BYTES = (b"\n", b"\r", b"\0", b"\xef\xbb\xbf")


def read_plain(path: Path, parse: Callable[[str], Table], whole: Callable[[], Table]) -> Table:
    """Return the table that ``whole`` would read. ``parse`` is our own parser for a text."""
    with contextlib.suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
        with path.open("rb") as file:
            head = list(itertools.islice(file, _HEAD_LINES))
            file.seek(max(file.tell(), path.stat().st_size - _TAIL_BYTES))
            tail = file.read()
        body = tail.rstrip(b"\r\n")
        last = body.rsplit(b"\n", _TAIL_LINES)[1:]
        _require(len(last) == _TAIL_LINES and not re.search(rb"[\0\x1a]", last[-1]))
        ends = [line.decode("utf-8-sig").rstrip("\r\n") for line in head + last]
        table = parse("\n".join(ends))
        _require(list(table.lines) == list(range(table.lines[0], len(ends) + 1)))
        _require(table.delimiter not in ("", " ") and not table.records)
        # Blank lines at the end of the file.
        blanks = max(len(tail[len(body) :].splitlines()) - 1, 0)
        read = functools.partial(_csv, table, blanks)
        if table.delimiter is None:
            read = functools.partial(_json, table, blanks, ends, functools.cache(whole))
        try:
            columns = read(as_numbers=True)
        except pa.ArrowInvalid:  # The ends did not show every column's type.
            columns = read(as_numbers=False)
        lines = range(table.lines[0], table.lines[0] + len(columns[0].values))
        return dataclasses.replace(table, columns=columns, lines=lines)
    return whole()


def _require(is_plain: bool) -> None:
    """Give up on the fast way unless this holds."""
    if not is_plain:
        raise ValueError("not a plain file")


def _csv(ends: Table, blanks: int, as_numbers: bool) -> list[Column]:
    types = {
        str(i): _type_of(c) if as_numbers else pa.large_string() for i, c in enumerate(ends.columns)
    }
    is_quoted = ends.delimiter != "\t"  # Between tabs, quotation marks may be plain text.
    data = arrow_csv.read_csv(
        ends.path,
        arrow_csv.ReadOptions(skip_rows=ends.lines[0] - 1, column_names=list(types)),
        arrow_csv.ParseOptions(
            delimiter=ends.delimiter,
            quote_char='"' if is_quoted else False,
            ignore_empty_lines=False,
        ),
        arrow_csv.ConvertOptions(column_types=types, null_values=_GAPS),
    )
    data = data[: len(data) - blanks].columns
    spelled = functools.cache(lambda: _csv(ends, blanks, False))
    columns = [Column(known.name, data.pop(0), known.named) for known in ends.columns]
    for position, column in enumerate(columns):
        if not column.is_text:
            column.spelling = functools.partial(_spelling, spelled, position)
            continue
        raw = column.values
        column.values = pc.utf8_trim_whitespace(raw)
        text = (raw.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
        _require(not any(odd[:1] in text and odd in text for odd in _ODD_BYTES))
        if b'"' in text:
            # Arrow keeps the quotation marks of a cell that begins with a space, and ignores
            # backslashes.
            is_odd = pc.match_substring_regex(raw, r'^ +"|\\')
            _require(is_quoted and not pc.any(is_odd).as_py())
    if all(column.is_text or column.values.null_count for column in columns):
        # A blank row or a repeated header has only cells that are empty or repeat the name.
        has_no_value = (
            pc.is_in(c.cells, pa.array(["", c.name])) if c.is_text else c.values.is_null()
            for c in columns
        )
        _require(not pc.any(functools.reduce(pc.and_, has_no_value)).as_py())
    return columns


def _type_of(column: Column) -> pa.DataType:
    """Return a numeric type, unless the cells may be ids, labels or codes, or are ambiguous."""
    cells = [cell for cell in column.text() if cell.casefold() not in MISSING_NUMBER]
    if plain_numbers(column.values) is None or re.search("(?i)id$|label", column.name):
        return pa.large_string()
    if any("." in cell and parse_number(cell, ",") is None for cell in cells):
        return pa.float64()
    is_code = not cells or min(map(len, cells)) == max(map(len, cells)) > 2
    return pa.large_string() if is_code or "." in "".join(cells) else pa.int64()


def _json(
    ends: Table, blanks: int, lines: list[str], whole: Callable[[], Table], as_numbers: bool
) -> list[Column]:
    seen = pa.array(map(json.loads, lines)).type
    _require(pa.types.is_struct(seen))
    unseen = pa.float64() if as_numbers else pa.string()
    schema = pa.schema((f.name, unseen if f.type == pa.null() else f.type) for f in seen)
    options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    data = arrow_json.read_json(ends.path, parse_options=options)
    data.validate(full=True)
    with ends.path.open("rb") as file:
        _require(len(data) == sum(1 for _ in file) - blanks)
    found = {column.name: column for column in from_arrow(ends.path, data).columns}
    _require(found.keys() == {column.name for column in ends.columns})
    columns = [found[known.name] for known in ends.columns]
    for position, column in enumerate(columns):
        if column.is_vector:
            column.values = column.values.astype(float, copy=False)
        elif column.values.type == pa.float64():
            column.spelling = functools.partial(_spelling, lambda: whole().columns, position)
    return columns


def _spelling(columns: Callable[[], list[Column]], position: int) -> list[str]:
    return columns()[position].text()

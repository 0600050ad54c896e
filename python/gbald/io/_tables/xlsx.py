"""Excel workbooks, read with openpyxl."""

import contextlib
import datetime
import itertools
import re
import warnings
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gbald._extras import require
from gbald._wording import name_some, quote
from gbald.io._tables.cells import Number, as_cell, fold
from gbald.io._tables.layout import lay_out
from gbald.io._tables.limits import FREE_TEXT_BYTES, LimitError, check_shape, check_unpacked
from gbald.io._tables.rows import Row
from gbald.io._tables.table import Layout, Table, TableOptions

_HEADER_SEARCH_ROWS = 30
_LAST_ROW = 1 << 20
_WIDEST_GAP = 100
_CURE = "save it as CSV"
#: How a workbook writes what XML cannot hold: control characters, halves of surrogate pairs, and
#: the underscore that would otherwise begin such an escape.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|D[89A-F][0-9A-F]{2}|005F)_", re.IGNORECASE)


@dataclass
class _Worksheet:
    #: The rows that are not blank.
    rows: list[Row] = field(default_factory=list)
    #: The row and the column of each formula.
    formulas: list[tuple[int, int]] = field(default_factory=list)

    @property
    def filled_cells(self) -> int:
        return sum(len(row.filled) for row in self.rows)


def read_xlsx(path: Path, options: TableOptions) -> Table:
    """Read the named worksheet, or else the one with the expected columns and the most cells."""
    wanted = options.layout.sheet if options.sheet is None else options.sheet
    as_typed = _load(path, wanted, computed=False)
    has_formulas = any(sheet.formulas for sheet in as_typed.values())
    sheets = _load(path, wanted, computed=True) if has_formulas else as_typed
    expected = {fold(name) for name in options.expected}

    def merit(name: str) -> tuple[int, int]:
        top = {fold(cell) for row in sheets[name].rows[:_HEADER_SEARCH_ROWS] for cell in row.cells}
        return len(expected & top), sheets[name].filled_cells

    name = max(sheets, key=merit)
    _check_results(path, sheets[name].rows, as_typed[name].formulas)
    known = options.layout
    layout = Layout(
        sheet=name,
        rows_above=known.rows_above,
        has_header=known.has_header,
        rows_below_header=known.rows_below_header,
    )
    table = lay_out(path, _as_grid(path, sheets[name].rows), replace(options, layout=layout), "row")
    others = [other for other, sheet in sheets.items() if other != name and sheet.rows]
    _check_no_second_table(path, table, {other: sheets[other] for other in others})
    if others:
        table.notes.insert(
            0, f"read sheet {quote(name)}, not {name_some(others)}; `sheet=` chooses another"
        )
    return table


def visible_worksheets(path: Path) -> list[str]:
    """Return their names, the fullest first."""
    sheets = _load(path, None, computed=False)
    return sorted(sheets, key=lambda name: -sheets[name].filled_cells)


def _check_no_second_table(path: Path, table: Table, others: dict[str, _Worksheet]) -> None:
    """Refuse a workbook where another worksheet has rows under the same header.

    They may be more rows, a copy or a test set, and only the user knows which.
    """
    header = {fold(column.name) for column in table.columns}
    for name, sheet in others.items():
        possible_headers = sheet.rows[:-1][:_HEADER_SEARCH_ROWS]
        if any(set(map(fold, row.filled)) == header for row in possible_headers):
            raise ValueError(
                f"{path}: the worksheets {quote(str(table.layout.sheet))} and {quote(name)} have "
                "the same columns. Put the rows to read in one worksheet and delete the other, or "
                "name a pool's worksheet with `sheet=`."
            )


def _check_results(path: Path, rows: list[Row], formulas: list[tuple[int, int]]) -> None:
    """Refuse a sheet whose formulas have never been computed, as when a script wrote it."""
    by_line = {row.line: row for row in rows}
    has_result = any(line in by_line and by_line[line].at(place) for line, place in formulas)
    if formulas and not has_result:
        raise ValueError(
            f"{path}, row {formulas[0][0]}: the file holds formulas but not their results. "
            "Open it in a spreadsheet program and save it again."
        )


def _as_grid(path: Path, rows: list[Row]) -> list[Row]:
    """Give all rows one width, without the thousands of empty columns before a stray cell.

    A row without cells stands for each run of blank rows.
    """
    used = sorted({place for row in rows for place, cell in enumerate(row.cells) if cell})
    kept: list[int] = []
    for before, place in itertools.pairwise([-1, *used]):
        first = before + 1 if place - before <= _WIDEST_GAP else place
        kept += range(first, place + 1)
    check_shape(path, len(rows), len(kept), sum(len(row.filled) for row in rows))
    grid: list[Row] = []
    for row in rows:
        if grid and row.line > grid[-1].line + 1:
            grid.append(Row(grid[-1].line + 1, []))
        grid.append(Row(row.line, [row.at(place) for place in kept]))
    return grid


def _load(path: Path, wanted: str | None, *, computed: bool) -> dict[str, _Worksheet]:
    """Return the wanted sheet, or all visible ones. If ``computed``, formulas give results."""
    openpyxl = require("openpyxl", "tables")
    sheets = {}
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, which hold no data.
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_unpacked(path, size, FREE_TEXT_BYTES, _CURE)
            book = openpyxl.load_workbook(file, read_only=True, data_only=computed)
            with contextlib.closing(book):
                names = [sheet.title for sheet in book.worksheets]
                for sheet in book.worksheets:
                    if _is_wanted(sheet, wanted):
                        sheets[sheet.title] = _read_sheet(path, sheet)
        except (MemoryError, LimitError):
            raise
        except Exception as error:  # Damage surfaces from zip, zlib, XML and openpyxl alike.
            raise ValueError(
                f"{path} is not a readable xlsx workbook ({error}). Save it again as .xlsx or CSV, "
                "without a password."
            ) from None
    if not sheets:
        raise ValueError(f"{path} has no sheet {wanted!r}. Its sheets are {name_some(names)}.")
    return sheets


def _is_wanted(sheet: Any, wanted: str | None) -> bool:
    if wanted is None:
        return bool(sheet.sheet_state == "visible")
    return fold(sheet.title) == fold(wanted)


def _read_sheet(path: Path, sheet: Any) -> _Worksheet:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would cut the table short.
    found = _Worksheet()
    characters = all_cells = filled_cells = 0
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        if line > _LAST_ROW:
            raise ValueError(f"it has a row beyond the last, {_LAST_ROW:,}")
        if not cells:
            continue
        texts = ["" if cell.value is None else _text(cell) for cell in cells]
        filled = [place for place, text in enumerate(texts) if text]
        all_cells += len(cells)
        filled_cells += len(filled)
        check_shape(path, all_cells // len(cells), len(cells), filled_cells)
        if filled:
            found.rows.append(Row(line, texts[: filled[-1] + 1]))
            found.formulas += [(line, place) for place in filled if cells[place].data_type == "f"]
            # A text is stored once, however many cells show it.
            characters += sum(map(len, texts))
            check_unpacked(path, characters, FREE_TEXT_BYTES, _CURE)
    return found


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch(r"00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # The sheet shows a code such as 007.
    if isinstance(value, str) and "_x" in value:
        value = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
        value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = as_cell(value)
    if isinstance(text, Number):
        text.number_format = cell.number_format or "General"
    return text

"""Excel workbooks, read with openpyxl."""

import contextlib
import datetime
import itertools
import re
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from gbald._extras import require
from gbald._wording import name_some, quote
from gbald.io._tables.cells import as_cell, fold
from gbald.io._tables.header import Row
from gbald.io._tables.layout import lay_out
from gbald.io._tables.limits import FREE_TEXT_BYTES, LimitError, check_shape, check_unpacked
from gbald.io._tables.table import Table, TableOptions

_HEADER_SEARCH_ROWS = 30
_LAST_ROW = 1 << 20
_WIDEST_GAP = 100
_CURE = "save it as CSV"


def read_xlsx(path: Path, options: TableOptions) -> Table:
    """Read the named worksheet, or else the one with the expected columns and the most cells."""
    sheets, formulas = _load(path, options, computed=False)
    if any(formulas.values()):
        sheets, _ = _load(path, options, computed=True)
    expected = {fold(name) for name in options.expected}

    def merit(name: str) -> tuple[int, int]:
        top = {fold(cell) for record in sheets[name][:_HEADER_SEARCH_ROWS] for cell in record.cells}
        return len(expected & top), sum(len(record.filled) for record in sheets[name])

    name = max(sheets, key=merit)
    records = sheets[name]
    by_row = {record.line: record for record in records}
    if formulas[name] and not any(r in by_row and by_row[r].at(c) for r, c in formulas[name]):
        raise ValueError(
            f"{path}, row {formulas[name][0][0]}: the file holds formulas but not their results. "
            "Open it in a spreadsheet program and save it again."
        )
    records = _as_grid(path, records)
    table = lay_out(path, records, options, unit="row")
    if others := [other for other in sheets if other != name and merit(other)[1]]:
        table.notes.insert(
            0, f"read sheet {quote(name)}, not {name_some(others)}; `sheet=` chooses another"
        )
    return table


def _as_grid(path: Path, records: list[Row]) -> list[Row]:
    """Give all rows one width, without the thousands of empty columns before a stray cell."""
    used = sorted({place for record in records for place, cell in enumerate(record.cells) if cell})
    kept: list[int] = []
    for before, place in itertools.pairwise([-1, *used]):
        kept += range(before + 1 if place - before <= _WIDEST_GAP else place, place + 1)
    check_shape(path, len(records), len(kept), sum(len(record.filled) for record in records))
    return [Row(record.line, list(map(record.at, kept))) for record in records]


def _load(
    path: Path, options: TableOptions, *, computed: bool
) -> tuple[dict[str, list[Row]], dict[str, list[tuple[int, int]]]]:
    """Return each sheet's rows that are not blank, and the (row, column) of its formulas."""
    require("openpyxl", "tables")
    wanted, unescape = options.sheet, options.version > 1
    sheets: dict[str, list[Row]] = {}
    formulas: dict[str, list[tuple[int, int]]] = {}
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        try:
            book = _workbook(path, file, computed, unescape)
            with contextlib.closing(book):
                names = [sheet.title for sheet in book.worksheets]
                for sheet in book.worksheets:
                    is_wanted = wanted is not None and fold(sheet.title) == fold(wanted)
                    if is_wanted or (wanted is None and sheet.sheet_state == "visible"):
                        sheets[sheet.title], formulas[sheet.title] = _read_sheet(
                            path, sheet, unescape
                        )
        except (MemoryError, LimitError):
            raise
        except Exception as error:  # damage surfaces from zip, zlib, XML and openpyxl alike
            raise ValueError(
                f"{path} is not a readable xlsx workbook ({error}). Save it again as .xlsx or CSV, "
                "without a password."
            ) from None
    if not sheets:
        raise ValueError(f"{path} has no sheet {wanted!r}. Its sheets are {name_some(names)}.")
    return sheets, formulas


def _workbook(path: Path, file: BinaryIO, computed: bool, unescape: bool) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS
    from openpyxl.xml.functions import iterparse

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """Keep the escapes whole; openpyxl undoes one of them, which garbles the others."""
            if part := self.package.find(SHARED_STRINGS):
                with self.archive.open(part.PartName[1:]) as xml:
                    for _, node in iterparse(xml):
                        if node.tag.endswith("}si"):
                            self.shared_strings.append(Text.from_tree(node).content)
                            node.clear()

    reader = (Reader if unescape else ExcelReader)(file, read_only=True, data_only=computed)
    size = sum(member.file_size for member in reader.archive.infolist())
    check_unpacked(path, size, FREE_TEXT_BYTES, _CURE)
    reader.read()
    return reader.wb


def _read_sheet(path: Path, sheet: Any, unescape: bool) -> tuple[list[Row], list[tuple[int, int]]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    records, formulas = [], []
    size = span = values = 0
    for row, cells in enumerate(sheet.iter_rows(), start=1):
        if row > _LAST_ROW:
            raise ValueError(f"it has a row beyond the last, {_LAST_ROW:,}")
        texts = ["" if cell.value is None else _text(cell, unescape) for cell in cells]
        filled = [place for place, text in enumerate(texts) if text]
        span, values = span + len(cells), values + len(filled)
        check_shape(path, span // max(len(cells), 1) * bool(cells), len(cells), values)
        if filled:
            records.append(Row(row, texts[: filled[-1] + 1]))
            formulas += [(row, place) for place in filled if cells[place].data_type == "f"]
            # A text is stored once, however many cells show it.
            check_unpacked(path, size := size + sum(map(len, texts)), FREE_TEXT_BYTES, _CURE)
    return records, formulas


def _text(cell: Any, unescape: bool) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch(r"00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # a code that the sheet shows as 007
    if unescape and isinstance(value, str) and "_x" in value:  # _x000D_ is a carriage return
        value = re.sub(r"_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), value)
        value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return as_cell(value)

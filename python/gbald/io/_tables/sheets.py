"""Writing tables. Users' text stays text: no cell can act as a formula in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from gbald._extras import require
from gbald._files import replacing
from gbald.io._tables.cells import fold

Columns = Mapping[str, Sequence[Any]]

# A sign alone, or before a plain number, is not a formula. Apostrophes already there are counted,
# so that taking one off always restores the cell.
_FORMULA = re.compile(
    r"'*(?:[\t\r]|\s*(?![-+]\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\Z)[-+=@].)", re.DOTALL
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_SUFFIXES = (*_DELIMITERS, ".xlsx", ".jsonl", ".parquet")
_XLSX_ROWS = 1_048_575
_XLSX_CHARACTERS = 32_767
_XLSX_DIGITS = 15
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class Choices(NamedTuple):
    """A drop-down list for a column of an xlsx sheet. A strict one refuses other entries."""

    column: str
    values: Sequence[str]
    is_strict: bool


def guard(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """Undo ``guard``."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def beside(fixed: Iterable[str], extra: Columns) -> dict[str, Sequence[Any]]:
    """Return the extra columns, renamed where they clash with the fixed ones."""
    taken = {name.casefold() for name in fixed}
    return {f"{n} (pool)" if n.casefold() in taken else n: cells for n, cells in extra.items()}


def write_csv(file: TextIO, columns: Columns, delimiter: str = ",") -> None:
    """Write columns as CSV with a header. None is an empty cell."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(guard, columns))
    for row in zip(*columns.values(), strict=True):
        writer.writerow(guard(c).replace("\r", "\n") if isinstance(c, str) else c for c in row)


def check_table_path(path: Path) -> None:
    """Refuse, before any work is done, a path that ``write_table`` could not write."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES or str(path) == "-":
        raise ValueError(f"cannot write {path}: use .csv, .tsv, .xlsx, .jsonl or .parquet.")
    if suffix == ".xlsx":
        require("openpyxl", "tables")
    check_folder(path)


def check_folder(path: Path) -> None:
    """Refuse a path that is a folder, or whose folder is missing."""
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist.")


def check_not_among(path: Path, others: Iterable[Path | None], what: str) -> None:
    """Refuse to write over one of the ``others``, which are ``what``."""
    if path.is_file() and any(
        other and other.exists() and path.samefile(other) for other in others
    ):
        raise ValueError(f"{path} is {what}, so it is not overwritten; choose another name.")


def write_table(path: Path, columns: Columns) -> None:
    """Write a table, all or nothing, in the format of the path's extension."""
    check_table_path(path)
    data = table_bytes(path.suffix, columns)
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(data)
    except OSError as error:  # its own message would name the temporary file
        # Windows cannot replace a file that a spreadsheet program has open.
        may_be_open = path.exists() and isinstance(error, PermissionError)
        cure = " If it is open in another program, close it." if may_be_open else ""
        raise type(error)(f"cannot write {path}: {error.strerror or error}.{cure}") from error


def table_bytes(suffix: str, columns: Columns, choices: Choices | None = None) -> bytes:
    """Return the content of a file with this extension."""
    suffix = suffix.lower()
    if suffix == ".xlsx":
        return _xlsx(columns, choices)
    if suffix == ".parquet":
        buffer = io.BytesIO()
        pq.write_table(pa.table({name: _of_one_type(c) for name, c in columns.items()}), buffer)
        return buffer.getvalue()
    if suffix == ".jsonl":
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    text = io.StringIO()
    write_csv(text, columns, _DELIMITERS[suffix])
    # Without a byte-order mark Excel reads UTF-8 as a Windows encoding.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _of_one_type(cells: Sequence[Any]) -> list[Any]:
    """Turn numbers into text if their column also has text, since Parquet cannot mix the two."""
    if any(isinstance(cell, str) for cell in cells):
        return [None if cell is None else str(cell) for cell in cells]
    return list(cells)


def _set_text(cell: Any, text: str) -> None:
    """Type a cell as text: "=A1" is shown and not run, and a label typed as 007 stays 007."""
    plain = _NOT_IN_XML.sub("\ufffd", text)[:_XLSX_CHARACTERS]
    # In a workbook _x0035_ stands for "5", unless its underscore is itself written in that way.
    cell.value = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", plain).replace("\r", "_x000D_")
    cell.data_type, cell.number_format = "s", "@"


def _holds_numbers(name: str, values: Sequence[Any]) -> bool:
    """Say whether a column's texts are numbers that a spreadsheet can hold digit for digit."""
    texts = [value for value in values if isinstance(value, str) and value]
    if fold(name).rpartition(" ")[2] == "id":
        return False
    # A sheet's labels are read back, and the class 1.10 is not the class 1.1.
    if name == "label" and any("." in text and text.endswith("0") for text in texts):
        return False
    return all(_is_plain_number(text) for text in texts)


def _is_plain_number(text: str) -> bool:
    if not _PLAIN_NUMBER.fullmatch(text):
        return False
    digits = sum(map(str.isdigit, text))
    return digits <= _XLSX_DIGITS or ("." in text and repr(float(text)) == text)


def _set_number(cell: Any, text: str) -> None:
    """Type a cell as a number, which is shown with as many decimals as its text has."""
    _, point, decimals = text.partition(".")
    cell.value = float(text) if point else int(text)
    cell.number_format = "0" + point + "0" * len(decimals)


def _add_drop_down(book: Any, cells: str, choices: Choices) -> None:
    """List the choices on a hidden sheet, since a list in place holds only 255 characters."""
    listing = book.create_sheet("choices")
    listing.sheet_state = "hidden"
    for row, value in enumerate(choices.values, start=1):
        _set_text(listing.cell(row, 1), value)
    rule = require("openpyxl.worksheet.datavalidation", "tables").DataValidation(
        type="list",
        formula1=f"choices!$A$1:$A${len(choices.values)}",
        allow_blank=True,
        showErrorMessage=choices.is_strict,
        sqref=cells,
    )
    book.active.add_data_validation(rule)


def _xlsx(columns: Columns, choices: Choices | None) -> bytes:
    openpyxl = require("openpyxl", "tables")
    if any(len(cells) > _XLSX_ROWS for cells in columns.values()):
        raise ValueError(f"an xlsx sheet holds at most {_XLSX_ROWS:,} rows; write CSV instead.")
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "gbald", "A2"
    wrapped = openpyxl.styles.Alignment(wrap_text=True, horizontal="left", vertical="top")
    for position, (name, values) in enumerate(columns.items(), start=1):
        holds_numbers = _holds_numbers(name, values)
        for row, value in enumerate([name, *values], start=1):
            cell = sheet.cell(row, position)
            cell.alignment = wrapped
            if isinstance(value, str) and value and holds_numbers and row > 1:
                _set_number(cell, value)
            elif isinstance(value, str):
                _set_text(cell, value)
            else:
                cell.value = value
        header = sheet.cell(1, position)
        header.font = openpyxl.styles.Font(bold=True)
        longest = max(len(str(value)) for value in [name, *values])
        width = 24 if not any(values) and name == "label" else min(max(longest + 2, 8), 80)
        sheet.column_dimensions[header.column_letter].width = width
        if choices and name == choices.column and values:
            _add_drop_down(book, f"{header.column_letter}2:{header.column_letter}{row}", choices)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()

"""Whole columns as numbers, dates or vectors. A cell that does not fit is an error, not a guess."""

import contextlib
import json
import re
from collections import Counter
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gbald._wording import quote
from gbald.io._tables.cells import (
    DATE_STYLES,
    MISSING,
    MISSING_NUMBER,
    Number,
    is_date,
    is_number,
    parse_date,
    parse_number,
)
from gbald.io._tables.table import Column, Table

Floats = NDArray[np.float64]
_MARKS = {".": "point", ",": "comma"}
_SAMPLE_CELLS, _EVIDENCE_CELLS = 1000, 2000
_FEW_LEVELS = 12
#: A vector as torch and NumPy print it, or in the brackets of a tuple or of SQL. Those need five
#: numbers, since fewer may be coordinates.
_WRAPPED_VECTOR = re.compile(r"(?:tensor|array)\(\[([^]]+)\].*\)|[({]((?:[^,]+,){4}[^)}]+)[)}]")


@cache  # This is not done at import, since Arrow loads pandas when it first meets a Python value.
def _gaps() -> tuple[Any, Any]:
    gaps = pa.array(sorted(MISSING_NUMBER), pa.large_string())
    return pc.SetLookupOptions(gaps), pa.scalar(None, gaps.type)


def _present(cells: pa.Array) -> pa.Array:
    """Return the cells with null for each that stands for a missing number."""
    gaps, nothing = _gaps()
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), options=gaps), nothing, cells)


def _as_floats(numbers: pa.Array) -> Floats:
    return np.asarray(numbers.cast(pa.float64(), safe=False))


def plain_numbers(cells: pa.Array) -> Floats | None:
    """Return the numbers, NaN where missing, if all are bare digits with a decimal point."""
    with contextlib.suppress(pa.ArrowInvalid):
        return _as_floats(_present(cells))
    return None


def kind_of(column: Column) -> str:
    """Say what a sample of the cells holds: number, date, category, vector, text or empty."""
    column.kind = column.kind or _kind_of(column)
    return column.kind


def _kind_of(column: Column) -> str:
    if column.is_vector:
        return "vector"
    if not column.is_text:
        return "number" if column.values.null_count < len(column.values) else "empty"
    top = [c for c in column.cells[:_SAMPLE_CELLS].to_pylist() if c.casefold() not in MISSING]
    # Codes like 007 and 120 are padded with zeros to one length.
    has_one_length = all(cell.isdigit() and len(cell) == len(top[0]) > 2 for cell in top)
    is_code = has_one_length and any(cell.startswith("0") for cell in top)
    if top and not is_code:
        with contextlib.suppress(pa.ArrowInvalid):
            _as_floats(column.cells[:_SAMPLE_CELLS])
            return "number"

    levels = column.coded.dictionary
    is_present = np.asarray(_present(levels).is_valid())
    distinct = int(is_present.sum())
    if not distinct:
        return "empty" if all(c.casefold() in MISSING for c in levels.to_pylist()) else "category"
    codes = np.asarray(column.coded.indices)
    present = codes[is_present[codes]]
    sample = Counter(levels.take(present[:: len(present) // _SAMPLE_CELLS + 1]).to_pylist())
    if _parse_vector(next(iter(sample)).replace("...", "", 1)) is not None:
        return "vector"
    for kind, fits in (("date", is_date), ("number", is_number)):
        others = [times for cell, times in sample.items() if not fits(cell)]
        # Levels such as 1, 2, 3 and "4+" are categories, whereas one odd cell is a mistake.
        are_levels = len(sample) <= _FEW_LEVELS and bool(others) and min(others) > 1
        if sum(others) <= 0.4 * sample.total() and not are_levels and not is_code:
            return kind
    words = sum(len(cell.split()) for cell in sample)
    is_prose = distinct > _FEW_LEVELS * 4 and words >= 5 * len(sample)
    is_varied = distinct == len(present) > 2 or distinct > max(_FEW_LEVELS, len(present) / 2)
    return "text" if is_prose or is_varied else "category"


class ValueReader:
    """Reads a table's columns, taking the decimal mark from the evidence in all of them.

    With ``any_scale``, the caller does not mind if a whole column is 1,000 times too small. With
    ``is_for_model``, every column that is asked for is needed as it is.
    """

    def __init__(
        self,
        table: Table,
        decimal: str | None = None,
        any_scale: bool = False,
        is_for_model: bool = False,
    ) -> None:
        self._table, self._any_scale, self._is_for_model = table, any_scale, is_for_model
        self._given = next((mark for mark in _MARKS if decimal in (mark, _MARKS[mark])), None)
        if decimal is not None and not self._given:
            raise ValueError(f"`decimal=` must be 'point' or 'comma', not {decimal!r}.")
        #: The decimal mark or the style of dates that each column was read with. One that is put
        #: here beforehand decides where the table does not.
        self.styles: dict[Column, str] = {}

    def read(self, column: Column, kind: str) -> NDArray[Any]:
        """Return numbers or days since 1970, with NaN where missing, or (N, D) vectors."""
        return {"number": self._numbers, "date": self._dates, "vector": self._vectors}[kind](column)

    def _fault(self, column: Column, cell: str, fault: str) -> ValueError:
        where = self._table.where(column.text().index(cell), column)
        return ValueError(f"{where}: {quote(cell)} {fault}")

    def _cure(self, cure: str, options: str = "`exclude=`") -> str:
        return f"{cure}." if self._is_for_model else f"{cure}, or name the column in {options}."

    def _numbers(self, column: Column) -> Floats:
        numbers = self._bare_numbers(column)
        if numbers is None:
            numbers = self._formatted_numbers(column)
        if np.isinf(numbers).any():
            cell = column.text()[int(np.isinf(numbers).argmax())]
            raise self._fault(column, cell, "is infinite. Replace it with a number, or empty it.")
        return numbers

    def _bare_numbers(self, column: Column) -> Floats | None:
        """Read in bulk a column of digits whose only mark, if any, must be the decimal mark."""
        if column.is_mixed or column.is_vector:
            return None
        if not column.is_text and not (self._table.delimiter and self._given == ","):
            return _as_floats(column.values)
        cells = column.cells
        marks = [mark for mark in _MARKS if pc.any(pc.match_substring(cells, mark)).as_py()]
        if not marks:
            return plain_numbers(cells)
        if len(marks) > 1:
            return None
        (mark,) = marks
        other = "," if mark == "." else "."
        top = cells[:_EVIDENCE_CELLS].to_pylist()
        is_proven = any(is_number(cell) and parse_number(cell, other) is None for cell in top)
        if self._given:
            is_decimal_mark = mark == self._given
        else:
            is_decimal_mark = is_proven or mark == self._usual_mark(marks)
        if not is_decimal_mark:
            return None
        numbers = plain_numbers(pc.replace_substring(cells, ",", ".") if mark == "," else cells)
        if numbers is not None:
            self.styles[column] = mark
        return numbers

    def _evidence(self, column: Column) -> str:
        """Return the decimal marks of the cells that can be read in one way only."""
        if not column.is_text:
            is_parsed = self._table.delimiter and pa.types.is_floating(column.values.type)
            return "." if is_parsed else ""
        marks: set[str] = set()
        top = column.text() if column.is_mixed else column.cells[:_EVIDENCE_CELLS].to_pylist()
        for cell in {c for c in top[:_EVIDENCE_CELLS] if c.casefold() not in MISSING_NUMBER}:
            valid = [mark for mark in _MARKS if parse_number(cell, mark) is not None]
            if not valid:
                return ""
            if len(valid) == 1:
                marks.add(valid[0])
        return "".join(marks)

    @cached_property
    def _marks_in_table(self) -> set[str]:
        return {mark for column in self._table.columns for mark in self._evidence(column)}

    def _usual_mark(self, signs: list[str]) -> str | None:
        """Return the decimal mark of cells that read both ways, or None if nothing shows it."""
        if self._marks_in_table:
            return min(self._marks_in_table) if len(self._marks_in_table) == 1 else None
        return "." if signs == ["."] and self._table.delimiter != ";" else None

    def _formatted_numbers(self, column: Column) -> Floats:
        """Read each distinct cell of a column with thousands marks, units or a fault."""
        cells = column.text()
        # A typed 1.234 and the same text are equal as keys, but need not be the same number.
        texts = dict.fromkeys(cell for cell in cells if not isinstance(cell, Number))
        present = [cell for cell in texts if cell.casefold() not in MISSING_NUMBER]
        # For each possible decimal mark: the cells' values, and the cells that have none under it.
        marks = [self._given] if self._given else list(_MARKS)
        read = {mark: {cell: parse_number(cell, mark) for cell in present} for mark in marks}
        unread = {mark: [cell for cell in present if read[mark][cell] is None] for mark in marks}
        mark = min(marks, key=lambda mark: len(unread[mark]))
        if words := [cell for cell in unread[mark] if not is_number(cell)]:
            cure = self._cure("Correct or empty the cell", "`categorical=` or `exclude=`")
            raise self._fault(column, words[0], f"is not a number like the others. {cure}")
        if unread[mark]:
            fault = f"does not fit the decimal {_MARKS[mark]} of this column."
            raise self._fault(column, unread[mark][0], f"{fault} Write all its numbers in one way.")
        do_both_fit = not self._given and not any(unread.values())
        if do_both_fit and read["."] != read[","]:
            doubtful = [cell for cell in present if read["."][cell] != read[","][cell]]
            mark = self._mark_of_doubtful(column, doubtful, are_all=doubtful == present)
        if any("," in cell or "." in cell for cell in present):
            self.styles[column] = mark
        return np.array(
            [float(c) if isinstance(c, Number) else read[mark].get(c, np.nan) for c in cells]
        )

    def _mark_of_doubtful(self, column: Column, doubtful: list[str], *, are_all: bool) -> str:
        """Return the decimal mark of cells such as 1.234, which have a value under either mark."""
        signs = [sign for sign in _MARKS if any(sign in cell for cell in doubtful)]
        if usual := self._usual_mark(signs):
            return usual
        # If every cell is off by the same factor of 1,000, standardising undoes a wrong guess.
        if self._any_scale and are_all and len(signs) == 1 and not column.is_mixed:
            return signs[0]
        if self.styles.get(column):
            return self.styles[column]
        fault = "could have a decimal mark or a thousands mark."
        cure = "Pass `decimal='point'` or `decimal='comma'`."
        raise self._fault(column, doubtful[0], f"{fault} {cure}")

    def _dates(self, column: Column) -> Floats:
        """Read the dates in the one style that fits every cell."""
        cells = _present(column.cells)
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:_SAMPLE_CELLS].cast(pa.timestamp("us"))  # Arrow is slow to fail on many cells
            return _as_floats(cells.cast(pa.timestamp("us")).cast(pa.int64())) / 1e6 / 86400
        texts = cells.drop_null().unique().to_pylist()
        readings: dict[str, list[Any]] = {}
        furthest = 0
        for style in DATE_STYLES:
            days = _days_until_misfit(texts, style)
            furthest = max(furthest, len(days))
            if len(days) == len(texts):
                readings[style] = days
        if len(readings) == 1:
            (self.styles[column],) = readings
        known = self.styles.get(column, "")
        found = [readings[known]] if known in readings else list(readings.values())
        if found and all(other == found[0] for other in found):
            places = pc.index_in(cells, pa.array(texts, cells.type))
            return _as_floats(pa.array(found[0]).take(places))
        if readings:
            each = zip(texts, *readings.values(), strict=True)
            cell = next(text for text, *days in each if len(set(days)) > 1)
            fault = "could be day first or month first"
        else:
            cell = next((text for text in texts if not is_date(text)), texts[furthest])
            fault = "is not a date like the others"
        raise self._fault(column, cell, f"{fault}. {self._cure('Write dates as 2024-01-31')}")

    def _vectors(self, column: Column) -> NDArray[Any]:
        vectors = column.values
        if not column.is_vector:
            cells = column.text()
            vectors = [_parse_vector(cell) for cell in cells]
            size = next((len(vector) for vector in vectors if vector is not None), 0)
            for cell, vector in zip(cells, vectors, strict=True):
                if vector is None and "..." in cell:
                    fault = "was saved with '...' for most of its numbers."
                    raise self._fault(column, cell, f"{fault} Save it as .npy or Parquet instead.")
                if vector is None or len(vector) != size:
                    fault = f"is not a list of {size} numbers like the others."
                    cure = self._cure("Complete or delete that row")
                    raise self._fault(column, cell, f"{fault} {cure}")
        vectors = np.asarray(vectors)
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            raise ValueError(
                f"{self._table.where(int(finite.argmin()), column)}: the list has a missing or "
                "infinite number. Complete or delete that row."
            )
        return vectors


def _days_until_misfit(texts: list[str], style: str) -> list[float]:
    """Return the dates as days since 1970, up to the first that is not in this style."""
    days = []
    for text in texts:
        day = parse_date(text, style)
        if day is None:
            break
        days.append(day)
    return days


def _parse_vector(cell: str) -> Floats | None:
    """Return the numbers of a cell such as ``[0.1, 0.2]`` or ``[0.1 0.2]``, or None."""
    cell = re.sub(r"np\.float\d+\(([^()]*)\)", r"\1", cell) if "np." in cell[:5] else cell
    if wrapped := _WRAPPED_VECTOR.fullmatch(cell):
        cell = f"[{wrapped[1] or wrapped[2]}]"
    if cell.startswith("[") and cell.endswith("]"):
        try:
            items = json.loads(cell)
        except (ValueError, RecursionError):
            items = cell[1:-1].replace(",", " ").split()
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            vector = np.array(items, dtype=np.float64)
            return vector if vector.ndim == 1 and len(vector) > 1 else None
    return None

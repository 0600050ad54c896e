"""A table whose columns are Arrow arrays, and whose cells are still as the user typed them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gbald._wording import name_some, quote
from gbald.io._tables.cells import Number, as_cell, fold
from gbald.io._tables.encodings import Guess, first_garbled

LABEL_NAMES = ("label", "labels", "class", "target")


@dataclass(frozen=True)
class Layout:
    """Where a file keeps its rows. A campaign stores it, to find the same rows every time.

    A field is None if it does not apply to the file, or has yet to be detected.
    """

    #: The encoding, if it had to be guessed. It stands until the file is saved as Unicode.
    encoding: str | None = None
    delimiter: str | None = None
    #: Whether a backslash escapes a quotation mark.
    has_backslash_escapes: bool | None = None
    sheet: str | None = None
    #: How many rows, such as titles, lie above the table. Blank ones do not count.
    rows_above: int | None = None
    has_header: bool | None = None
    #: How many rows, such as units, lie between the header and the data.
    rows_below_header: int | None = None
    #: The files of a folder, in the order of their rows.
    shards: list[str] | None = None


@dataclass(frozen=True)
class TableOptions:
    """How to read a table, where the user does not leave it to detection."""

    sheet: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    encoding: str | None = None
    #: Column names that the caller will look for, which help to find the header.
    expected: tuple[str, ...] = ()
    #: What was found when the file was first read, which is then not detected again.
    layout: Layout = field(default_factory=Layout)


class Column:
    """A name and ``values``: an Arrow array of text or of numbers, or an (N, D) NumPy array.

    A list is taken as text. Where numbers were parsed from text, ``spelling`` is a function that
    returns them as they were typed. It reads the file again, which few columns ever need.
    """

    #: Whether this was a data frame's index.
    is_index = False
    #: What ``kind_of`` has found.
    kind = ""
    #: The Arrow type of a column that has not been read from its files.
    type: Any = None
    #: The Arrow array of a column of images or sounds, whose cells as text are empty.
    files: Any = None

    def __init__(self, name: str, values: Any, named: bool = True) -> None:
        self.name, self.named, self.values = name, named, values
        self.spelling: Callable[[], list[str]] | None = None
        #: Whether the text has cells that the file stores as numbers, as a workbook's may.
        self.is_mixed = isinstance(values, list) and Number in set(map(type, values))
        if isinstance(values, list):
            self.values = pa.array(values, pa.large_string())
            self.spelling = values.copy if self.is_mixed else None
        elif isinstance(values, pa.ChunkedArray):
            self.values = values.combine_chunks()

    @property
    def is_vector(self) -> bool:
        """Whether each cell is a list of numbers."""
        return isinstance(self.values, np.ndarray)

    @property
    def is_text(self) -> bool:
        """Whether the values are text, whatever it spells."""
        return not self.is_vector and self.values.type == pa.large_string()

    @cached_property
    def cells(self) -> pa.Array:
        """The cells as Arrow text, with "" for a missing one."""
        return self.values if self.is_text else pa.array(self.text(), pa.large_string())

    @cached_property
    def coded(self) -> pa.DictionaryArray:
        """The distinct cells in the order of their first rows, and each row's place among them."""
        return self.cells.dictionary_encode()

    def text(self) -> list[str]:
        """Return the cells as text, with "" for a missing one."""
        return self.spelling() if self.spelling else self._as_text(None)

    def take(self, rows: Sequence[int]) -> list[str]:
        """Return the text of some cells."""
        places = np.asarray(rows, dtype=np.int64)
        if self.spelling:
            return list(self.cells.take(places).to_pylist())
        return list(map(str, self._as_text(places)))

    def _as_text(self, rows: Any) -> list[str]:
        if self.is_vector:
            raise ValueError(
                f"column {quote(self.name)} holds lists of numbers, not single values."
            )
        values: list[Any] = (self.values if rows is None else self.values.take(rows)).to_pylist()
        return values if self.is_text else list(map(as_cell, values))


@dataclass
class Table:
    """Named columns of equal length, and where in the file each row came from."""

    #: The file, or what a data frame is called in messages.
    path: Path
    columns: list[Column]
    lines: Sequence[int]
    unit: str = "line"
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
    #: The encoding, if it had to be guessed.
    guess: Guess | None = None
    #: For a bibliography, each reference in RIS.
    records: list[str] = field(default_factory=list)
    #: The first data row below a row of empty cells. We skip such rows, whereas pandas and
    #: spreadsheets count them, so from here on a row number has two readings.
    first_row_after_gap: int | None = None

    @property
    def has_header(self) -> bool:
        """Whether the file names the columns."""
        return self.layout.has_header is not False

    @property
    def delimiter(self) -> str | None:
        """What separates the cells, if the file is delimited text."""
        return self.layout.delimiter

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int, column: Column | None = None) -> str:
        """Return the place of a data row, or of one of its cells, for a message."""
        place = f"{self.path}, {self.unit} {self.lines[row]}"
        return f"{place}, column {quote(column.name)}" if column else place

    def garbled(self, column: Column) -> str | None:
        """Return a cell that shows the guess at the encoding to be wrong for this column."""
        if self.guess is None or not column.is_text:
            return None
        return first_garbled(column.coded.dictionary.to_pylist(), self.guess)

    def words(self, column: Column, rows: Sequence[int] | None = None) -> list[str]:
        """Return cells whose exact letters matter, unless they are garbled."""
        cell = self.garbled(column)
        if cell is not None:
            raise ValueError(
                f"{self.where(column.text().index(cell), column)}: the encoding of {quote(cell)} "
                "is unclear. Save the whole file as UTF-8, or pass `encoding=` (cp1250 Central "
                "European, cp1251 Cyrillic, cp932 Japanese, gbk Chinese, cp949 Korean, mac-roman)."
            )
        return column.text() if rows is None else column.take(rows)

    def get(self, *names: str) -> Column | None:
        """Return the column with the first of these names that is there, in any letter case."""
        for name in names:
            found = [column for column in self.columns if column.name == name] or [
                column for column in self.columns if fold(column.name) == fold(name)
            ]
            if len(found) > 1:
                places = " and ".join(str(self.columns.index(column) + 1) for column in found)
                raise ValueError(
                    f"{self.path}: columns {places} are both called {quote(name)}; rename one."
                )
            if found:
                return found[0]
        return None

    def find(self, name: str) -> Column:
        """Return the column with this name or, failing that, at this position counted from 1."""
        name = str(name).strip()
        column = self.get(name)
        if column:
            return column
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        if self.has_header:
            cure = f"Its columns are {name_some((c.name for c in self.columns), 20)}."
        else:
            cure = f"It has no header, so name a column by its position, 1 to {len(self.columns)}."
        raise ValueError(f"{self.path} has no column {quote(name)}. {cure}")

    def find_each(self, names: Iterable[str]) -> list[Column]:
        """Return what ``find`` does for each name, without a search of a wide table for each."""
        uses = Counter(column.name for column in self.columns)
        known = {column.name: column for column in self.columns if uses[column.name] == 1}
        return [known.get(name) or self.find(name) for name in names]

    def find_all(self, names: Iterable[str] | str) -> list[Column]:
        """Return the columns, in the file's order, for names, positions and ranges like ``2-5``."""
        chosen: set[Column] = set()
        for item in [names] if isinstance(names, str) else map(str, names):
            for name in [item] if self.get(item) else filter(str.strip, item.split(",")):
                span = None if self.get(name) else re.fullmatch(r"\s*(\d+)-(\d+)\s*", name)
                if not span:
                    chosen.add(self.find(name))
                    continue
                first, last = map(int, span.groups())
                if not 1 <= first <= last <= len(self.columns):
                    raise ValueError(
                        f"{self.path} has no columns {name}; they run from 1 to "
                        f"{len(self.columns)}."
                    )
                chosen.update(self.columns[first - 1 : last])
        return [column for column in self.columns if column in chosen]

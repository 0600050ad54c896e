"""The rows of a grid, and splitting text into them with the standard library's ``csv`` module."""

import csv
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

#: As a delimiter, this stands for any run of spaces and tabs.
WHITESPACE = " "
#: As a delimiter, this means that each line is one cell.
NO_DELIMITER = ""


class Row(NamedTuple):
    """One row of a grid, and the line that it starts on."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    def at(self, position: int) -> str:
        """Return a cell, or "" beyond the row's end."""
        return self.cells[position] if position < len(self.cells) else ""


class BadQuotesError(Exception):
    """A row breaks the rules of quoting. The argument is the line that it starts on."""


def split_rows(text: str, delimiter: str, **dialect: Any) -> Iterator[Row]:
    """Yield every row that is not a blank line. ``dialect`` holds options of ``csv.reader``."""
    if delimiter == WHITESPACE:
        text = "".join(" ".join(line.split()) + "\n" for line in _lines(text))
        dialect = {}
    # With no delimiter a line is one cell, perhaps quoted: split at a sign that text never has.
    reader = csv.reader(
        _lines(text), delimiter=delimiter or "\x1f", skipinitialspace=True, **dialect
    )
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))
    start = 1
    try:
        for cells in reader:
            if cells:
                yield Row(start, [cell.strip() for cell in cells])
            start = reader.line_num + 1
    except csv.Error:
        raise BadQuotesError(start) from None


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline=None)

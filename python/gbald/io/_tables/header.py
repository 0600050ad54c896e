"""Decides which of a grid's first rows are titles, which is the header, and which are data."""

import re
from collections import Counter

from gbald.io._tables.cells import MISSING, MISSING_NUMBER, fold, is_date, is_number
from gbald.io._tables.number_headers import are_names
from gbald.io._tables.rows import Row
from gbald.io._tables.table import LABEL_NAMES, TableOptions

_SEARCH_ROWS = 30
SAMPLE_ROWS = 100
_SAMPLE_COLUMNS = 200
_USUAL_NAMES = frozenset(
    (*LABEL_NAMES, "id", "gbald id", "row", "text", "image", "path", "name", "category", "smiles")
)
_TEXT_NAME = re.compile(r"(\w+ ){1,2}(text|comment|message|description|title|feedback|body)s?")
_CODE = re.compile(r"[^\s\d]*\d\S*")
_UNIT = re.compile(r"[(\[].{0,20}[)\]]|[^\d\s]{1,12}[23]?")


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def is_word(cell: str) -> bool:
    """Say whether a cell is neither missing, nor a number, nor a date."""
    return cell.casefold() not in MISSING_NUMBER and not _is_value(cell)


class Top:
    """The first rows of a grid, and the evidence in them for where the data begins."""

    def __init__(self, records: list[Row], options: TableOptions) -> None:
        self.records = records[:SAMPLE_ROWS]
        self.expected = {fold(name) for name in options.expected if not name.isdecimal()}
        later = self.records[len(self.records) // 3 :]
        self.width = Counter(len(record.cells) for record in later).most_common(1)[0][0]
        #: Positions of the columns that hold numbers or dates.
        self.valued = []
        for position in range(min(self.width, _SAMPLE_COLUMNS)):
            cells = [
                r.at(position) for r in later if r.at(position).casefold() not in MISSING_NUMBER
            ]
            if cells and 2 * sum(map(_is_value, cells)) >= len(cells):
                self.valued.append(position)

    def values_in(self, record: Row) -> int:
        """Count a row's numbers and dates in the columns that hold such values."""
        return sum(_is_value(record.at(position)) for position in self.valued)

    def words_in(self, record: Row) -> int:
        """Count a row's words in the columns that hold numbers or dates."""
        return sum(is_word(record.at(position)) for position in self.valued)

    def known_names(self, record: Row) -> int:
        """Score a row: 2 for each name that the caller expects, and 1 for each usual name."""
        names = {fold(cell) for cell in record.filled}
        return 2 * len(names & {"id", *self.expected}) + len(names & _USUAL_NAMES)

    def is_numbered_header(self, index: int) -> bool:
        """Recognise names like a data frame's 0, 1, 2... or a spectrum's 400, 410, 420..."""
        names = [cell for cell in self.records[index].filled if not is_word(cell)]
        if len(names) < 2 or not all(name.isdecimal() and len(name) < 10 for name in names):
            return False
        numbers = list(map(int, names))
        below = (cell for record in self.records[index + 1 :] for cell in record.filled)
        has_fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in below)
        if numbers == list(range(len(numbers))):
            return len(numbers) > 4 or has_fractions
        return len(numbers) >= 8 and has_fractions and numbers == sorted(set(numbers))

    def are_values_names(self, index: int) -> bool | None:
        """Say whether a row's numbers or dates name the columns. None means that they may."""
        row = self.records[index]
        return bool(self.values_in(row)) and are_names(row, self.records[index + 1 :])

    def is_header(self, index: int) -> bool:
        """Say whether this row, with nothing but titles above it, names the columns."""
        record = self.records[index]
        words, values = self.words_in(record), self.values_in(record)
        known = self.known_names(record)
        if self.is_numbered_header(index) or self.are_values_names(index):
            return True
        if words:  # names such as 2023 are allowed beside real ones
            return words >= values or bool(known) or self._has_years(record)
        if values:
            return known >= 2 and not self._recurs(index)
        if known >= 2:
            return True
        # Only a first column, the index, goes without a name.
        has_gaps = any(position > 0 for position in self.valued)
        if has_gaps or self._recurs(index) or self._has_same_shape(index):
            return False
        return bool(known) or self._has_names_among_words(index)

    def _has_names_among_words(self, index: int) -> bool:
        """Say whether a row of words is a header, where the rows below it are words too."""
        record, below = self.records[index], self.records[index + 1 :]
        most_words = 1 if self.width == 1 else 4
        sentences = [
            position
            for position, cell in enumerate(record.cells)
            if len(cell.split()) > most_words or cell.endswith((".", "?", "!"))
        ]
        if not sentences:
            return True
        if self.width == 1:
            return bool(_TEXT_NAME.fullmatch(fold(record.cells[0])))
        if len(below) < 2:
            return False
        # A sentence can still be a name, as a survey's question is. Then another column has a name
        # above codes or above a few levels, or the cells below the sentence are short.
        for place in range(min(self.width, _SAMPLE_COLUMNS)):
            cells = Counter(row.at(place) for row in below)
            are_codes = all(map(_CODE.fullmatch, cells)) and not _CODE.fullmatch(record.at(place))
            are_levels = min(cells.values()) > 2 and any(cells)
            if are_codes or are_levels:
                return True
        return all(len(row.at(place).split()) < 3 for row in below for place in sentences)

    def _has_years(self, record: Row) -> bool:
        numbers = [cell for cell in record.filled if not is_word(cell)]
        return len(numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)

    def _recurs(self, index: int) -> bool:
        """Say whether a cell of this row comes again further down its column, as names do not."""
        first = self.records[index]
        return any(
            cell and other.at(position) == cell
            for other in self.records[index + 1 :]
            if other.cells != first.cells
            for position, cell in enumerate(first.cells)
        )

    def _has_same_shape(self, index: int) -> bool:
        """Say whether a cell is a code like the ones below it, as ``a01`` is above ``a02``."""
        below = self.records[index + 1 : index + 4]
        return bool(below) and any(
            re.search(r"\d", cell)
            and all(re.sub(r"\d+", "0", r.at(position)) == re.sub(r"\d+", "0", cell) for r in below)
            for position, cell in enumerate(self.records[index].cells)
        )

    def is_units(self, record: Row) -> bool:
        """Recognise a row such as ``kg, cm, -`` under the header."""
        filled = record.filled
        if self.values_in(record) or any(cell.casefold() in MISSING for cell in filled):
            return False
        over_values = sum(bool(record.at(position)) for position in self.valued)
        fits = over_values == len(filled) or filled[0][0] in "([-" or "unit" in filled[0].lower()
        return bool(over_values) and fits and all(_UNIT.fullmatch(cell) for cell in filled)

    def has_spare_delimiters(self, record: Row, width: int) -> bool:
        """Say whether a long row only ends in delimiters, with no sign that its cells slipped."""
        last_fits = not record.at(width - 1) or min(width, _SAMPLE_COLUMNS) - 1 in self.valued
        return last_fits and not any(record.cells[width:]) and not self.words_in(record)

    def first_row(self) -> int:
        """Return the index of the header or, where there is none, of the first data row."""
        top = self.records[:_SEARCH_ROWS]
        for index, record in enumerate(top):
            # Nothing else tells titles from the rows of a single column of words.
            if self.width == 1 and list(map(fold, record.filled)) == ["smiles"]:
                return index
        fullest = max(len(record.filled) for record in top)
        candidates = []
        for index, record in enumerate(top):
            if 2 * len(record.filled) <= fullest or len(record.cells) < self.width - 1:
                continue
            candidates.append(index)
            # Among numbers the search ends at the first data row; among words, at a full row.
            if self.valued:
                is_last = bool(self.values_in(record)) and not self.words_in(record)
            else:
                is_last = len(record.filled) == fullest
            if is_last and not self._precedes_header(index):
                break
        headers = [index for index in candidates if self.is_header(index)]
        if headers:
            return max(headers, key=self._rank)
        return self.first_row_below_titles()

    def first_row_below_titles(self) -> int:
        """Return where a table without a header begins. Only a lone piece of text is a title."""
        searched = range(min(len(self.records), _SEARCH_ROWS))
        return next((index for index in searched if not self._is_title(index)), 0)

    def _rank(self, index: int) -> tuple[int, ...]:
        """Return a key that is highest for the likeliest of several possible headers."""
        record = self.records[index]
        follows_gap = index > 0 and record.line > self.records[index - 1].line + 1
        names = len(set(record.filled))
        is_wordy, is_units = not self.values_in(record), self.is_units(record)
        return (self.known_names(record), is_wordy, names, follows_gap, not is_units, -index)

    def _precedes_header(self, index: int) -> bool:
        """Say whether a clear header follows, so that this row is a detail like ``Rows, 500``."""
        record = self.records[index]
        following = self.records[index + 1 : index + 6] if is_word(record.filled[0]) else []
        for above, below in zip([record, *following], following, strict=False):
            if self.values_in(below) or below.cells == record.cells:
                continue
            if self.known_names(below) >= max(2, self.known_names(record) + 1):
                return True
            has_gap = below.line > above.line + 1
            if has_gap and self.words_in(below) == len(self.valued) > 0:
                return len(below.filled) >= len(record.filled)
        return False

    def _is_title(self, index: int) -> bool:
        record, below = self.records[index], self.records[index + 1 :]
        if self.width == 1 or not below or not all(map(is_word, record.filled)):
            return False
        if len(record.cells) < self.width:
            return True
        is_set_off = below[0].line > record.line + 1
        is_longer = " " in record.at(0) and not any(" " in other.at(0) for other in below)
        return len(record.filled) == 1 and (is_set_off or is_longer or bool(self.words_in(record)))

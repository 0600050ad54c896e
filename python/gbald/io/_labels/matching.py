"""The one rule for which row of the pool a line of labels is about.

One column is the key. Every other column that the table shares with the pool must agree with the
row that the key gives, as far as a spreadsheet leaves cells alone, or nothing is taken. A key that
may be another tool's count is taken only if such a column bears it out.
"""

from __future__ import annotations

import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gbald._wording import count, name_some, quote
from gbald.io._labels.ids import IdIndex, RowNumbers, is_rewritten
from gbald.io._labels.labelstudio import ID_KEY, ROW_KEY
from gbald.io._tables import (
    LABEL_NAMES,
    MISSING,
    Column,
    Table,
    fold,
    readings,
    unguard,
    whole_number,
)

#: The columns that gbald writes. A column of the pool with such a name gets ``(pool)`` after it.
OWN_NAMES = (
    *("row", "id", "score", "labeller", "current", "suggestion", "why"),
    *("prediction", "confidence", "std", "label source"),
)
#: Cells are compared this far, so that a campaign need keep no more of them.
COMPARED_CHARACTERS = 200
#: Columns that say who gave an answer, and when.
LABELLER_NAMES = ("labeller", "labeler", "annotator", "_annotator_id", "workerid")
TIME_NAMES = ("updated_at", "labelled_at", "labeled_at", "_timestamp")
# Where Prodigy, Argilla, Mechanical Turk and their like put the columns that they were given.
_NESTED = re.compile(r"^(?:meta|metadata|data|fields|input)\.", re.IGNORECASE)
_LABEL_STUDIO_NAMES = ("annotation id", "annotator", "created at", "updated at", "lead time")
_POSITION_NAMES = ("index", "idx", "position", "row number", "row id", "unnamed: 0")


@dataclass
class Target:
    """The pool that labels are for."""

    ids: Sequence[str]
    id_name: str | None = None
    #: The names of its other columns, and a call that gives some rows' cells in one of them.
    columns: Collection[str] = ()
    cells: Callable[[str, Sequence[int]], Sequence[str]] = lambda _, rows: [""] * len(rows)
    #: In a campaign, the header of its sheets, and the pool's columns that they show.
    header: tuple[str, ...] = ()
    shown: Sequence[str] = ()

    @cached_property
    def index(self) -> IdIndex:
        """The rows by id."""
        return IdIndex(self.ids)


@dataclass
class Matcher:
    """A table of labels beside its pool."""

    table: Table
    target: Target
    #: The column that holds the labels, and the one that the caller named as the key.
    labels: Column
    named_key: Column | None

    def __post_init__(self) -> None:
        self._take_pool_names()
        by_name = {fold(name): name for name in self.target.columns}
        has_own_row = "row" in (*by_name, fold(self.target.id_name or ""))
        is_pools_row = has_own_row and not self.table.get("id", "row (pool)")
        self.numbers = self.table.get(ROW_KEY, *("row",) * (not is_pools_row))
        #: The pool's name for each column that the table shares with it.
        self.shared = {
            column: by_name[name]
            for column in self.table.columns
            if column.named and column is not self.labels and not column.is_vector
            if (name := fold(column.name).removesuffix(" (pool)")) in by_name
        }
        self.key = self._find_key()

    def _take_pool_names(self) -> None:
        """Rename ``meta.record_id`` or ``RecordID`` as the pool's, in place of a tool's own."""
        table, target = self.table, self.target
        names = (ID_KEY, ROW_KEY, "id", "row", target.id_name or "id", *target.columns)
        exact, loose = set(map(fold, names)), {_letters(name): name for name in names}
        loose.setdefault("data", "text" if "text" in exact and not table.get("text") else "")
        for column in list(table.columns):
            name = loose.get(_letters(_NESTED.sub("", column.name)) or "?")
            if not name or column is self.labels or fold(column.name) in exact:
                continue
            other = table.get(name)
            if other and other is not self.named_key and _NESTED.match(column.name):
                table.columns.remove(other)
            if not table.get(name):
                column.name = name

    def _find_key(self) -> Column | None:
        table, target = self.table, self.target
        about = {*map(fold, (*LABELLER_NAMES, *TIME_NAMES))}
        others = [c for c in table.columns if c is not self.labels and fold(c.name) not in about]
        # Beside a row number, "id" is the one that gbald wrote.
        names = (ID_KEY, "id" if self.numbers else None, target.id_name, "id")
        key = self.named_key or table.get(*filter(None, names))
        if key or self.numbers:
            return key
        if others and not target.id_name and _holds_positions(others[0]):
            return others[0]
        is_in_order = len(table) == len(target.ids) and all(c in self.shared for c in others)
        distinct = {c: len(set(c.text())) for c in others if c in self.shared and _may_be_key(c)}
        if distinct and not (is_in_order and max(distinct.values()) < len(table)):
            return max(distinct, key=lambda c: (distinct[c], sum(map(len, c.text()))))
        if is_in_order:
            return None
        if len(others) == 1 and not self.shared and self._must_be_ids(others[0]):
            return others[0]
        if not others:
            raise ValueError(
                f"{table.path} has {count(len(table), 'label')} and no ids, but the pool has "
                f"{count(len(target.ids), 'row')}. Blank lines do not count, so add an 'id' or "
                "'row' column, under a header."
            )
        raise ValueError(
            f"{table.path} has no 'id' or 'row' column to say which row each label is for. Rename "
            "the column of ids, or name one that the pool has too in `id_column=`. Its columns are "
            f"{name_some((column.name for column in table.columns), 20)}."
        )

    def _must_be_ids(self, column: Column) -> bool:
        """Small whole numbers under a name that the pool lacks may count anything."""
        if not self.table.has_header:
            return True
        size = len(self.target.ids)
        numbers = (whole_number(cell) for cell in column.text() if cell)
        return bool(self.target.id_name) and any(n is None or n > size for n in numbers)

    def _may_be_a_count(self) -> bool:
        """Say whether the key may be the numbering of the tool that saved the table."""
        table, key, id_name = self.table, self.key, self.target.id_name
        if not key or key is self.named_key or self.numbers or table.unit == "task":
            return False
        numbers = [whole_number(cell) for cell in key.text()]
        if None in numbers or key in self.shared:
            return False
        if fold(key.name) == "id" and table.get("annotation_id"):
            return True  # Label Studio's flat exports write over the data's id
        usual = {*map(fold, (*OWN_NAMES, *LABELLER_NAMES, *TIME_NAMES))}
        placed = (key, self.labels, *self.shared)
        if all(column in placed or fold(column.name) in usual for column in table.columns):
            return False
        if _holds_positions(key) and not id_name:
            return numbers == list(range(len(table))) and len(table) < len(self.target.ids)
        return fold(key.name) == "id" and fold(id_name or "id") != "id"

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        """Each line's id and row number, where it has them."""
        size = len(self.table)
        ids, numbers = (self.table.words(c) if c else [""] * size for c in (self.key, self.numbers))
        return list(
            zip(ids, numbers if self.key or self.numbers else RowNumbers(size), strict=True)
        )

    @cached_property
    def _index(self) -> IdIndex:
        is_sheet = self.numbers or self.table.get("id (pool)")
        if (
            not self.key
            or self.key not in self.shared
            or (is_sheet and fold(self.key.name) == "id")
        ):
            return self.target.index
        return IdIndex(self.target.cells(self.shared[self.key], range(len(self.target.ids))))

    def find(self, line: int) -> int | None:
        """Return the row that a line names, unchecked."""
        return self._index.find(*self._keys[line])

    def match(self, lines: Iterable[int]) -> dict[int, int]:
        """Return the row of each of these lines, or refuse them all."""
        table, lines = self.table, list(lines)
        if self.key and self.key.name == ID_KEY:
            # Label Studio adds tasks of its own when a storage is synced.
            ours = [line for line in lines if any(self._keys[line])]
            if foreign := len(lines) - len(ours):
                table.notes.append(f"left out {count(foreign, 'answer')} to tasks without {ID_KEY}")
            lines = ours
        found = {line: self.find(line) for line in lines}
        rows = {line: row for line, row in found.items() if row is not None}
        if unknown := [line for line in lines if line not in rows]:
            names = dict.fromkeys(self._keys[line][0] or self._keys[line][1] for line in unknown)
            once = "" if self._index is self.target.index else " exactly once"
            raise ValueError(
                f"{table.where(unknown[0])}: {count(len(names), 'id is', 'ids are')} not in the "
                f"pool{once}: {name_some(names, 20)}. No label was taken; correct or delete those "
                "rows."
            )
        self._check_numbers(rows)
        #: Whether any cell beside the key shows that the lines are about this pool.
        self.is_confirmed = self._check_cells(rows)
        if rows and self.key and not self.is_confirmed and self._may_be_a_count():
            raise ValueError(
                f"{table.path}: column {quote(self.key.name)} may be another tool's numbering, and "
                "no other column shows that it means the pool's rows. No label was taken; name "
                "the column with the pool's ids in `id_column=`."
            )
        if repaired := self._index.repaired:
            table.notes.append(
                f"restored {count(len(repaired), 'id')} that had been rewritten, such as "
                f"{quote(repaired[0][0])} for {quote(repaired[0][1])}"
            )
        return rows

    def _check_numbers(self, rows: dict[int, int]) -> None:
        numbers = {line: self._index.row_number(self._keys[line][1]) for line in rows}
        wrong = [line for line, row in rows.items() if numbers[line] not in (None, row)]
        # Outside a campaign the pool may have been reordered since the numbers were written.
        is_shuffle = set(numbers.values()) == set(rows.values()) and len(rows) < len(
            self.target.ids
        )
        if wrong and (self.target.header or not self.target.id_name or is_shuffle):
            name, number = self._keys[wrong[0]]
            raise ValueError(
                f"{self.table.where(wrong[0])}: the id {quote(name)} belongs to row "
                f"{rows[wrong[0]]}, not {number}. If one column was sorted alone, undo that; if "
                "the ids are right, delete the 'row' column."
            )

    def _check_cells(self, rows: dict[int, int]) -> bool:
        """Refuse a cell that differs from the pool's, and say whether any could be compared."""
        table, target = self.table, self.target
        agree: Callable[[str, str], bool] = _agree
        ignored = {*OWN_NAMES, *_LABEL_STUDIO_NAMES * bool(table.get("annotation_id"))}
        pairs = [
            (column, name)
            for column, name in self.shared.items()
            if fold(column.name) not in ignored and not _is_label(column)
        ]
        if self.key and self.key.name == ID_KEY:  # a task shows all its cells in one field
            content, agree = table.get("text", "image"), _is_within
            pairs = [(content, name) for name in target.shown] if content else []
        elif target.id_name and (ids := table.get(target.id_name)) not in (None, self.key):
            pairs += [(ids, target.id_name)] if ids and not self.named_key else []
        is_compared = False
        for column, name in pairs:
            cells, places = column.text(), list(rows.values())
            for line, ours in zip(rows, target.cells(name, places), strict=True):
                theirs = cells[line]
                if not (ours and theirs):
                    continue
                is_compared = True
                if ours != theirs and not agree(ours, unguard(theirs)):
                    raise ValueError(
                        f"{table.where(line, column)}: {quote(theirs)} is not the pool's "
                        f"{quote(ours)} of {quote(name)} for the id {quote(target.ids[rows[line]])}"
                        ". No label was taken. The file may be for another pool, or keyed by "
                        "another column (`id_column=`); if the cell was only edited, delete its "
                        "column."
                    )
        return is_compared


def _is_label(column: Column) -> bool:
    return fold(column.name) in LABEL_NAMES


def _may_be_key(column: Column) -> bool:
    """A spreadsheet rounds fractions, so they name no row."""
    has_fraction = any(whole_number(cell) is None and readings(cell) for cell in column.text())
    return not (has_fraction or _is_label(column))


def _holds_positions(column: Column) -> bool:
    return not column.named or fold(column.name) in _POSITION_NAMES


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def _agree(ours: str, theirs: str) -> bool:
    """Say whether a cell may be the pool's after a trip through a spreadsheet."""
    if readings(ours) and readings(theirs):
        mantissa, _, exponent = theirs.lower().partition("e")
        decimals = re.search(r"[.,](\d+)\D*$", mantissa)
        shown = 10.0 ** -min(len(decimals[1]) if decimals else 0, 300)
        return any(
            abs(a - b) <= max(0.51 * shown, abs(a) * (6e-3 if exponent else 1e-6 * (a % 1 > 0)))
            for a in readings(ours)
            for b in readings(theirs)
        )
    if theirs.casefold() in MISSING or is_rewritten(ours, theirs, letters=False):
        return True
    if theirs.replace("\\", "/").endswith(f"/{ours}"):  # an image, by its full path
        return True
    if re.search("[?\ufffd]", theirs):  # letters that a narrow encoding lost
        a, b = (re.sub("[^a-z0-9]", "", cell.lower()) for cell in (ours, theirs))
        if a == b or (len(ours) >= COMPARED_CHARACTERS and b.startswith(a)):
            return True
    a, b = _letters(ours[:COMPARED_CHARACTERS]), _letters(theirs)
    return a == b or (len(ours) >= COMPARED_CHARACTERS and b.startswith(a))


def _is_within(ours: str, content: str) -> bool:
    start = _letters(ours[:COMPARED_CHARACTERS])
    return start in _letters(content) or start in _letters(urllib.parse.unquote(content))

"""The one rule for which row of the pool a line of labels is about.

One column is the key. Every other column that the table shares with the pool must agree with the
row that the key gives, or no label is taken. A key that may be another tool's numbering, or a
position in a pool that has since changed, is taken only if such a column confirms it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gbald._wording import count, name_some, quote
from gbald.io._labels import labelstudio
from gbald.io._labels.columns import (
    CAMPAIGN_COLUMN,
    CHANGED_POOL_COLUMN,
    ID_KEY,
    IDS_STILL_HOLD,
    LABELLER_NAMES,
    OWN_NAMES,
    RECORD_NAMES,
    ROW_KEY,
    TIME_NAMES,
    campaign_name,
    identity_in,
    is_record_of_answers,
)
from gbald.io._labels.ids import IdIndex, RowNumbers
from gbald.io._labels.rewriting import is_same_cell, is_within, letters_of
from gbald.io._tables import LABEL_NAMES, Column, Table, fold, readings, unguard, whole_number

# Prodigy, Argilla and Mechanical Turk put these before the names of the columns they were given.
_TOOL_PREFIX = re.compile(r"^(?:meta|metadata|data|fields|input)\.", re.IGNORECASE)
_POSITION_NAMES = ("index", "idx", "position", "row number", "row id", "unnamed: 0")
_WHO_AND_WHEN = frozenset(map(fold, (*LABELLER_NAMES, *TIME_NAMES)))


def _no_cells(name: str, rows: Sequence[int]) -> Sequence[str]:
    return [""] * len(rows)


@dataclass
class Target:
    """The pool that labels are for."""

    ids: Sequence[str]
    id_name: str | None = None
    #: The names of its other columns, and a function that gives some rows' cells in one of them.
    columns: Collection[str] = ()
    cells: Callable[[str, Sequence[int]], Sequence[str]] = _no_cells
    #: In a campaign: the header of its sheets, the pool's columns that they show, and its name.
    header: tuple[str, ...] = ()
    shown: Sequence[str] = ()
    campaign: str | None = None
    #: How often the campaign's rows have moved. Sheets from before have outdated row numbers.
    revision: int = 0
    #: The campaign's rows that were edited. A file may show their old cells or their new ones.
    edited: Collection[int] = ()

    @cached_property
    def index(self) -> IdIndex:
        """The rows by id."""
        return IdIndex(self.ids)


class Matcher:
    """Finds the row of the pool for each line of a table of labels.

    Attributes:
        key: The column of ids. Without one, lines go by ``numbers`` or by their order.
        numbers: The column of row numbers.
        shared: The pool's name for each column that the table shares with it.
        rows_by_number_alone: After ``match``, the rows that only a number of the user's names.
        is_confirmed: After ``match``, whether anything beside the key showed that the lines are
            about this pool.
    """

    def __init__(
        self, table: Table, target: Target, labels: Column, named_key: Column | None
    ) -> None:
        self.table, self.target = table, target
        self._labels, self._named_key = labels, named_key
        self._use_names_of_pool()
        self.numbers = self._find_numbers()
        self.shared = self._find_shared()
        self.key = self._find_key()
        self.rows_by_number_alone: set[int] = set()
        self.is_confirmed = False

    def find(self, line: int) -> int | None:
        """Return the row that a line names, without any check."""
        return self._index.find(*self._keys[line])

    def match(self, lines: Iterable[int]) -> dict[int, int]:
        """Return the row of each of these lines, or refuse them all."""
        names_this_campaign = self._check_campaign()
        rows = self._find_rows(self._without_foreign_tasks(list(lines)))
        if not self._may_be_reordered():
            self._check_numbers(rows)
        confirmed = self._confirmed_lines(rows)
        if not self._are_picks_from_before_reordering(rows):
            self._check_numbers({line: row for line, row in rows.items() if line not in confirmed})
        self.is_confirmed = names_this_campaign or bool(confirmed)
        self._check_positions_still_hold(rows, confirmed)
        if rows and self.key and not self.is_confirmed and self._may_be_tools_numbering(self.key):
            raise ValueError(
                f"{self.table.path}: column {quote(self.key.name)} may be another tool's "
                "numbering, and no other column shows that it means the pool's rows. No label was "
                "taken. Name the column with the pool's ids in `id_column=`."
            )
        if self._has_own_numbering():
            self.rows_by_number_alone = {row for line, row in rows.items() if line not in confirmed}
        if repaired := self._index.repaired:
            returned, original = repaired[0]
            self.table.notes.append(
                f"restored {count(len(repaired), 'id')} that had been rewritten, such as "
                f"{quote(returned)} for {quote(original)}"
            )
        return rows

    def _use_names_of_pool(self) -> None:
        """Rename columns such as ``meta.record_id`` or ``RecordID`` as the pool calls them.

        A column that a tool carried along, such as ``meta.id``, replaces the tool's own ``id``.
        """
        table, target = self.table, self.target
        names = [ID_KEY, ROW_KEY, CAMPAIGN_COLUMN, "id", "row", target.id_name or "id"]
        names += target.columns
        exact_names = set(map(fold, names))
        by_letters = {letters_of(name): name for name in names if letters_of(name)}
        if "text" in exact_names and not table.get("text"):
            by_letters.setdefault("data", "text")  # doccano's name for the text
        for column in list(table.columns):
            name = by_letters.get(letters_of(_TOOL_PREFIX.sub("", column.name)))
            if name is None or column is self._labels or fold(column.name) in exact_names:
                continue
            other = table.get(name)
            if other and other is not self._named_key and _TOOL_PREFIX.match(column.name):
                table.columns.remove(other)
            if not table.get(name):
                column.name = name

    def _find_numbers(self) -> Column | None:
        """Return the column of row numbers. A column ``row`` may instead be one of the pool's."""
        pool_names = map(fold, (*self.target.columns, self.target.id_name or ""))
        if "row" in pool_names and not self.table.get("id", "row (pool)"):
            return self.table.get(ROW_KEY)
        return self.table.get(ROW_KEY, "row")

    def _find_shared(self) -> dict[Column, str]:
        pool_names = {fold(name): name for name in self.target.columns}
        own_names = RECORD_NAMES if is_record_of_answers(self.table) else ()
        shared = {}
        for column in self.table.columns:
            is_other = column is self._labels or column.is_vector or column.name in own_names
            name = pool_names.get(fold(column.name).removesuffix(" (pool)"))
            if name is not None and column.named and not is_other:
                shared[column] = name
        return shared

    def _find_key(self) -> Column | None:
        table, target = self.table, self.target
        # Beside a row number, "id" is the column that gbald wrote.
        names = (ID_KEY, "id" if self.numbers else None, target.id_name, "id")
        key = self._named_key or table.get(*filter(None, names))
        if key or self.numbers:
            return key
        others = [
            column
            for column in table.columns
            if column is not self._labels
            and fold(column.name) not in (*_WHO_AND_WHEN, fold(CAMPAIGN_COLUMN))
        ]
        if others and not target.id_name and _holds_positions(others[0]):
            return others[0]
        may_be_in_order = len(table) == len(target.ids) and all(c in self.shared for c in others)
        best = self._most_distinct([c for c in others if c in self.shared and _may_be_key(c)])
        if best and (not may_be_in_order or len(set(best.text())) == len(table)):
            return best
        if may_be_in_order:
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

    @staticmethod
    def _most_distinct(columns: list[Column]) -> Column | None:
        """Return the column with the most distinct cells, and of those the longest."""

        def rank(column: Column) -> tuple[int, int]:
            return len(set(column.text())), sum(map(len, column.text()))

        return max(columns, key=rank, default=None)

    def _must_be_ids(self, column: Column) -> bool:
        """Say whether a column of an unknown name holds ids. Small numbers could count anything."""
        if not self.table.has_header:
            return True
        numbers = (whole_number(cell) for cell in column.text() if cell)
        has_large_values = any(n is None or n > len(self.target.ids) for n in numbers)
        return bool(self.target.id_name) and has_large_values

    def _has_own_numbering(self) -> bool:
        """Say whether rows go by numbers that gbald did not write. It writes an id beside each."""
        if self.key is None:
            return self.numbers is not None
        return not (self.numbers or self.target.id_name or self.key in self.shared)

    def _may_be_tools_numbering(self, key: Column) -> bool:
        """Say whether the key may be the numbering of the tool that saved the table."""
        table, id_name = self.table, self.target.id_name
        if key is self._named_key or self.numbers or table.unit == labelstudio.UNIT:
            return False
        numbers = [whole_number(cell) for cell in key.text()]
        if None in numbers or key in self.shared:
            return False
        if fold(key.name) == "id" and labelstudio.is_flat_export(table):
            return True  # Label Studio writes its own id over that of the data.
        usual_names = {*map(fold, OWN_NAMES), *_WHO_AND_WHEN}
        explained = (key, self._labels, *self.shared)
        if all(c in explained or fold(c.name) in usual_names for c in table.columns):
            return False  # No tool has added anything.
        if _holds_positions(key) and not id_name:
            return numbers == list(range(len(table))) and len(table) < len(self.target.ids)
        return fold(key.name) == "id" and fold(id_name or "id") != "id"

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        """Each line's id and row number. Either is "" where the table does not give it."""
        table = self.table
        ids = table.words(self.key) if self.key else [""] * len(table)
        numbers: Sequence[str] = [""] * len(table)
        if self.numbers and not self._has_outdated_numbers():
            numbers = table.words(self.numbers)
        elif not self.key:
            numbers = RowNumbers(len(table))
        if outdated := self._lines_from_before_a_change:
            numbers = ["" if line in outdated else number for line, number in enumerate(numbers)]
        return list(zip(ids, numbers, strict=True))

    @cached_property
    def _campaign_names(self) -> list[str]:
        """What each line has in the column that names its campaign, if there is such a column."""
        column = self.table.get(CAMPAIGN_COLUMN)
        if column is None or self.target.campaign is None or column in self.shared:
            return []
        return [cell.casefold() for cell in column.text()]

    @cached_property
    def _lines_from_before_a_change(self) -> set[int]:
        """The lines of this campaign's sheets that were written before its pool last changed."""
        present = campaign_name(self.target.campaign or "", self.target.revision)
        return {line for line, name in enumerate(self._campaign_names) if name not in ("", present)}

    def _has_outdated_numbers(self) -> bool:
        """Say whether this is an export with ids, whose row numbers are of an earlier pool."""
        if not (self.key and self.target.id_name):
            return False
        if changed := self.table.get(CHANGED_POOL_COLUMN):
            return IDS_STILL_HOLD in changed.text()
        return is_record_of_answers(self.table) and not self._has_positions_as_ids(self.key)

    def _has_positions_as_ids(self, key: Column) -> bool:
        return self.numbers is not None and key.text() == self.numbers.text()

    @cached_property
    def _index(self) -> IdIndex:
        """The rows by their cell in the key, which is the pool's id or another of its columns."""
        if self.key is None or self.key not in self.shared:
            return self.target.index
        is_sheet = self.numbers or self.table.get("id (pool)")
        if is_sheet and fold(self.key.name) == "id":
            return self.target.index
        return IdIndex(self.target.cells(self.shared[self.key], range(len(self.target.ids))))

    def _check_campaign(self) -> bool:
        """Refuse another campaign's sheet, and say whether the table names this campaign."""
        names, ours = self._campaign_names, self.target.campaign or ""
        for line, name in enumerate(names):
            if name and identity_in(name) != ours:
                raise ValueError(
                    f"{self.table.where(line)}: this is from another campaign, {quote(name)}, and "
                    f"this campaign is {quote(ours)}. No label was taken. Teach it to its own "
                    f"campaign. If its labels are meant for this one too, delete {CAMPAIGN_COLUMN} "
                    "from it."
                )
        if self._lines_from_before_a_change and not (self.key and self.target.id_name):
            raise ValueError(
                f"{self.table.where(min(self._lines_from_before_a_change))}: this was written "
                "before the pool's rows moved, and has no ids to find them by. No label was taken."
            )
        return any(names)

    def _without_foreign_tasks(self, lines: list[int]) -> list[int]:
        """Leave out the tasks that Label Studio adds by itself when a storage is synced."""
        if not self.key or self.key.name != ID_KEY:
            return lines
        ours = [line for line in lines if any(self._keys[line])]
        if foreign := len(lines) - len(ours):
            self.table.notes.append(
                f"left out {count(foreign, 'answer')} to tasks without {ID_KEY}"
            )
        return ours

    def _find_rows(self, lines: list[int]) -> dict[int, int]:
        rows = {line: row for line in lines if (row := self.find(line)) is not None}
        if unknown := [line for line in lines if line not in rows]:
            names = dict.fromkeys(self._keys[line][0] or self._keys[line][1] for line in unknown)
            once = "" if self._index is self.target.index else " exactly once"
            raise ValueError(
                f"{self.table.where(unknown[0])}: {count(len(names), 'id is', 'ids are')} not in "
                f"the pool{once}: {name_some(names, 20)}. No label was taken. Correct or delete "
                "those rows."
            )
        return rows

    def _may_be_reordered(self) -> bool:
        """Say whether a pool with ids may have been sorted since the labels were saved.

        A campaign knows whether its pool has changed, and its sheets say when they were written.
        """
        target = self.target
        is_undated = target.revision > 0 and not any(self._campaign_names)
        return bool(target.id_name) and (target.campaign is None or is_undated)

    def _are_picks_from_before_reordering(self, rows: dict[int, int]) -> bool:
        """Say whether this is the output of `gbald select`, which wrote both ids and numbers.

        If its numbers are those of its rows in another order, one column was sorted alone instead.
        """
        if not (self._may_be_reordered() and self.table.get("score")):
            return False
        numbers = {self._index.row_number(self._keys[line][1]) for line in rows}
        return numbers != set(rows.values())

    def _check_numbers(self, rows: dict[int, int]) -> None:
        """Refuse a line whose row number and id name different rows."""
        for line, row in rows.items():
            name, number = self._keys[line]
            if self._index.row_number(number) not in (None, row):
                raise ValueError(
                    f"{self.table.where(line)}: the id {quote(name)} belongs to row {row}, not "
                    f"{number}. No label was taken. If one column was sorted alone, undo that. If "
                    "the ids are right, delete the 'row' column."
                )

    def _check_positions_still_hold(self, rows: dict[int, int], confirmed: set[int]) -> None:
        """Refuse an export from a changed pool without ids, unless cells confirm every line."""
        changed = self.table.get(CHANGED_POOL_COLUMN)
        if changed is None or self.key in self.shared:
            return
        cells = changed.text()
        for line in rows:
            if line not in confirmed and cells[line] != IDS_STILL_HOLD:
                raise ValueError(
                    f"{self.table.where(line)}: this was exported after its pool had changed, and "
                    "only a position says which row it is about. No label was taken. If no row "
                    f"was removed, inserted or moved, delete the column {CHANGED_POOL_COLUMN}. "
                    "Otherwise restore the old pool, and export again."
                )

    def _confirmed_lines(self, rows: dict[int, int]) -> set[int]:
        """Refuse a cell that differs from the pool's. Return the lines with a cell that agrees."""
        is_task = self.key is not None and self.key.name == ID_KEY
        agree = is_within if is_task else is_same_cell
        confirmed = set()
        for column, name in self._task_contents() if is_task else self._columns_to_compare():
            cells, pool_cells = column.text(), self.target.cells(name, list(rows.values()))
            for line, ours in zip(rows, pool_cells, strict=True):
                theirs = cells[line]
                if not (ours and theirs):
                    continue
                if ours != theirs and not agree(ours, unguard(theirs)):
                    if rows[line] in self.target.edited:
                        continue
                    raise ValueError(
                        f"{self.table.where(line, column)}: {quote(theirs)} is not the pool's "
                        f"{quote(ours)} of {quote(name)} for the id "
                        f"{quote(self.target.ids[rows[line]])}. No label was taken. The file may "
                        "be for another pool, or keyed by another column (`id_column=`). If the "
                        "cell was only edited, delete its column."
                    )
                confirmed.add(line)
        return confirmed

    def _task_contents(self) -> list[tuple[Column, str]]:
        """A task for Label Studio shows all the cells of its row in one field."""
        content = self.table.get("text", "image")
        return [(content, name) for name in self.target.shown] if content else []

    def _columns_to_compare(self) -> list[tuple[Column, str]]:
        """Return the table's columns that must agree with the pool, each with the pool's name."""
        ignored = {*map(fold, OWN_NAMES), *LABEL_NAMES}
        if labelstudio.is_flat_export(self.table):
            ignored.update(labelstudio.FLAT_EXPORT_NAMES)
        pairs = [pair for pair in self.shared.items() if fold(pair[0].name) not in ignored]
        id_name = self.target.id_name
        if id_name and not self._named_key:
            ids = self.table.get(id_name)
            if ids and ids is not self.key:
                pairs.append((ids, id_name))
        return pairs


def _may_be_key(column: Column) -> bool:
    """Say whether a column can name rows. Fractions cannot, since a spreadsheet rounds them."""
    has_fraction = any(whole_number(cell) is None and readings(cell) for cell in column.text())
    return not has_fraction and fold(column.name) not in LABEL_NAMES


def _holds_positions(column: Column) -> bool:
    return not column.named or fold(column.name) in _POSITION_NAMES

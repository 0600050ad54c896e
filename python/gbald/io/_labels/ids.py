"""Matching the ids in a returned file to rows, including ids that a spreadsheet has rewritten."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import overload

from gbald._wording import quote
from gbald.io._labels.rewriting import is_same_id
from gbald.io._tables import Column, Table, tidy, unguard, whole_number


class RowNumbers(Sequence[str]):
    """The ids of a pool that has none of its own: "0", "1", "2" and so on."""

    def __init__(self, size: int) -> None:
        self._rows = range(size)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(map(str, self._rows[index]))
        return str(self._rows[index])

    def __repr__(self) -> str:
        return f"RowNumbers({len(self)})"


def read_ids(table: Table, column: Column, otherwise: str = "name another column") -> list[str]:
    """Return a column's cells as ids, refusing an empty or a repeated one."""
    ids = [str(cell) for cell in table.words(column)]
    first_seen: dict[str, int] = {}
    for row, cell in enumerate(ids):
        if not cell:
            raise ValueError(
                f"{table.where(row, column)}: the id is empty; give each row one, or {otherwise}."
            )
        if first_seen.setdefault(cell, row) != row:
            raise ValueError(
                f"{table.where(row, column)}: the id {quote(cell)} is also in {table.unit} "
                f"{table.lines[first_seen[cell]]}. Make the ids distinct, or {otherwise}."
            )
    return ids


class IdIndex:
    """Finds the pool row that an id, a row number or both refer to."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        #: The (as returned, as in the pool) ids that were matched although they differ.
        self.repaired: list[tuple[str, str]] = []

    @cached_property
    def _row_of(self) -> Callable[[str], int | None]:
        if hasattr(self.ids, "row_of"):  # A campaign looks its ids up, without loading them.
            return self.ids.row_of
        rows: dict[str, int | None] = {}
        for row, name in enumerate(self.ids):
            rows[name] = None if name in rows else row  # A repeated id names no row.
        return rows.get

    @cached_property
    def _loose_rows(self) -> dict[int | str, list[int]]:
        rows = defaultdict(list)
        for row, name in enumerate(self.ids):
            rows[self._loose(name)].append(row)
        return rows

    @staticmethod
    def _loose(name: str) -> int | str:
        """Return what 007, 7 and 7.0 have in common."""
        number = whole_number(name)
        return tidy(name) if number is None else number

    def row_number(self, cell: str) -> int | None:
        """Return the row that a cell gives by number, if the pool has it."""
        number = whole_number(cell) if cell else None
        return number if number is not None and 0 <= number < len(self.ids) else None

    def exact(self, cell: str) -> int | None:
        """Return the row whose id this is."""
        if isinstance(self.ids, RowNumbers):
            return self.row_number(cell)
        row = self._row_of(unguard(cell))
        return self._row_of(cell) if row is None else row

    def find(self, cell: str, row_cell: str = "") -> int | None:
        """Return the row for an id. The row number beside it helps if the id was rewritten."""
        row = self.row_number(row_cell)
        if not cell or (row is not None and self.ids[row] in (cell, unguard(cell))):
            return row
        exact = self.exact(cell)
        if isinstance(self.ids, RowNumbers):
            return exact
        if (
            row is not None
            and is_same_id(self.ids[row], unguard(cell))
            # "7" beside the row of "007" means that row, even if "7" is an id too.
            and (exact is None or self._loose(cell) == self._loose(self.ids[row]))
        ):
            return self._repair(cell, row)
        if exact is not None:
            return exact
        rows = self._loose_rows.get(self._loose(cell), [])
        return self._repair(cell, rows[0]) if len(rows) == 1 else None

    def _repair(self, cell: str, row: int) -> int:
        self.repaired.append((cell, self.ids[row]))
        return row

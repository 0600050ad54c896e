"""Reading and writing whole records, with the checks that SQLite does not make.

SQLite can read a damaged page without an error, and return fewer records or changed ones. So each
record has a checksum, and each table has the count and the sum of its records' checksums. A table
that is read whole is then either complete or refused.
"""

from __future__ import annotations

import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gbald.campaign._store.schema import TABLES

_COLUMNS = {name: [part.split()[0] for part in text.split(",")] for name, text in TABLES.items()}
#: The tables that say something about rows, each with the position of its column ``row``.
_ROW_COLUMN = {
    name: columns.index("row")
    for name, columns in _COLUMNS.items()
    if "row" in columns and name != "ids"
}
_VALUES_AT_ONCE = 900  # Old versions of SQLite take at most 999 values in one statement.


def _checksums(records: Iterable[tuple[Any, ...]]) -> Iterator[int]:
    return map(zlib.crc32, map(str.encode, map(ascii, records)))


def _as_stored(value: Any) -> Any:
    """Return a value as it will be read back: without NumPy's types, booleans or NaN."""
    if value is None or type(value) in (str, int):
        return value
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool):
        return int(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def is_whole(table: str, stored: tuple[Any, ...]) -> bool:
    """Say whether a stored record, which ends with its checksum, is as it was written."""
    return len(stored) == len(_COLUMNS[table]) + 1 and [*_checksums([stored[:-1]])] == [stored[-1]]


def check_structure(connection: sqlite3.Connection, table: str | None = None) -> None:
    """Refuse a file whose pages or indexes are damaged: any, or those of one table."""
    # The argument is a table, or the most errors to report. Old versions check every table.
    (verdict,) = connection.execute(f"PRAGMA integrity_check({table or 1})").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))


class Tables:
    """The tables of an open campaign file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def _totals(self, table: str) -> tuple[int, int]:
        sql = "SELECT size, checksum FROM totals WHERE name = ?"
        totals = self.connection.execute(sql, [table]).fetchone()
        if not totals or not all(isinstance(total, int) for total in totals):
            raise sqlite3.DatabaseError(f"the count of its {table} is missing")
        return totals[0], totals[1]

    def size(self, table: str) -> int:
        """Return how many records a table has."""
        return self._totals(table)[0]

    def count_from(self, table: str, key: int) -> int:
        """Return how many records have this key or a larger one."""
        sql = f"SELECT count(*) FROM {table} WHERE {_COLUMNS[table][0]} >= ?"
        return int(self.connection.execute(sql, [key]).fetchone()[0])

    def all(self, table: str) -> list[Any]:
        """Return every record, in the order of their keys."""
        sql = f"SELECT {', '.join(_COLUMNS[table])} FROM {table} ORDER BY 1"
        found = self.connection.execute(sql).fetchall()
        self.check_complete(table, found)
        return found

    def check_complete(self, table: str, records: list[Any]) -> None:
        """Refuse records that are not exactly those of the table."""
        if (len(records), sum(_checksums(records))) != self._totals(table):
            raise sqlite3.DatabaseError(f"some of its {table} are missing or have changed")

    def where(self, table: str, column: str, values: Iterable[Any]) -> list[Any]:
        """Return the records that have one of the values in an indexed column, in key order."""
        wanted, found = list(set(map(_as_stored, values))), []
        for start in range(0, len(wanted), _VALUES_AT_ONCE):
            part = wanted[start : start + _VALUES_AT_ONCE]
            sql = f"SELECT * FROM {table} WHERE {column} IN ({','.join('?' * len(part))})"
            found += self.connection.execute(sql, part).fetchall()
        records = [record[:-1] for record in found]
        if list(_checksums(records)) != [record[-1] for record in found]:
            raise sqlite3.DatabaseError(f"one of its {table} has changed")
        return sorted(records)

    def labels(self) -> list[str]:
        """Return the distinct labels of rows. The index gives one row of each, which is checked."""
        sql = "SELECT min(row) FROM rows WHERE label NOT NULL GROUP BY label"
        rows = [row for (row,) in self.connection.execute(sql)]
        return [label for _, label, *_ in self.where("rows", "row", rows)]

    def append(self, table: str, records: Iterable[Sequence[Any]]) -> None:
        """Add records that have no keys yet. They are numbered on from the last, starting at 1."""
        numbered = enumerate(records, start=self.size(table) + 1)
        self.insert(table, ((number, *record) for number, record in numbered))

    def insert(self, table: str, records: Iterable[Sequence[Any]]) -> None:
        """Add records with new keys."""
        plain = [tuple(map(_as_stored, record)) for record in records]
        if not plain:
            return
        checksums = list(_checksums(plain))
        places = ", ".join(["?"] * (len(_COLUMNS[table]) + 1))
        stored = ((*record, checksum) for record, checksum in zip(plain, checksums, strict=True))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({places})", stored)
        self._add_to_totals(table, len(plain), sum(checksums))

    def put(self, table: str, records: Iterable[Sequence[Any]]) -> None:
        """Add records, in place of any with the same keys."""
        listed = list(records)
        self.drop(table, (record[0] for record in listed))
        self.insert(table, listed)

    def drop(self, table: str, keys: Iterable[Any]) -> None:
        """Remove the records with these keys."""
        key = _COLUMNS[table][0]
        if old := self.where(table, key, keys):
            sql = f"DELETE FROM {table} WHERE {key} = ?"
            self.connection.executemany(sql, (record[:1] for record in old))
            self._add_to_totals(table, -len(old), -sum(_checksums(old)))

    def replace_all(self, table: str, records: Iterable[Sequence[Any]]) -> None:
        """Give a table these records in place of all that it has."""
        size, checksum = self._totals(table)
        self.connection.execute(f"DELETE FROM {table}")
        self._add_to_totals(table, -size, -checksum)
        self.insert(table, records)

    def rows_named(self) -> set[int]:
        """Return the rows that any record names, other than by giving its id."""
        rows = {record[at] for table, at in _ROW_COLUMN.items() for record in self.all(table)}
        return rows - {None}

    def renumber_rows(self, numbers: Mapping[int, int]) -> None:
        """Change the row of every record. ``numbers`` must have all of ``rows_named``."""
        for table, at in _ROW_COLUMN.items():
            records = [list(record) for record in self.all(table)]
            for record in records:
                if record[at] is not None:
                    record[at] = numbers[record[at]]
            self.replace_all(table, records)

    def _add_to_totals(self, table: str, size: int, checksum: int) -> None:
        sql = "UPDATE totals SET size = size + ?, checksum = checksum + ? WHERE name = ?"
        self.connection.execute(sql, (size, checksum, table))

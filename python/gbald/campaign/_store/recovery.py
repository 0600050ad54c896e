"""Reading the whole records out of a damaged campaign file.

A record holds its own row number and a checksum. So one that passes its checksum is as it was
written, wherever in the file it is found. The file itself is not changed: SQLite reads a copy.
"""

from __future__ import annotations

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from gbald.campaign._store.changes import Store
from gbald.campaign._store.file import existing_file
from gbald.campaign._store.records import Damaged
from gbald.campaign._store.schema import TABLES, VERSION, create_tables
from gbald.campaign._store.tables import Tables, is_whole

#: For each table, how many records are lost: 0 if it is complete, and None if that is unknown.
Missing = dict[str, int | None]

#: Where the header of a SQLite file gives its number of pages. Zero means "as many as there are".
_PAGE_COUNT = slice(28, 32)
_PAGE_BYTES = 4096
#: No key is this large.
_KEY_LIMIT = 2**40
# Python raises the last two when SQLite's own message or a name is not valid text.
_READ_ERRORS = (sqlite3.Error, MemoryError, UnicodeError, OverflowError)


@contextmanager
def recovered(folder: Path) -> Iterator[tuple[Store, Missing]]:
    """Yield a store in memory with the whole records, and how many are missing."""
    path = existing_file(folder)
    # If a command was killed, opening the file makes SQLite undo its unfinished change.
    with suppress(*_READ_ERRORS), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version")
    data = path.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        records, missing = _read(Path(scratch, "copy"), data)
        if any(number != 0 for number in missing.values()):
            # The first page says where the tables are. Those of a new file are in the same places.
            first_page = _empty_file(Path(scratch, "empty"))[:_PAGE_BYTES]
            mended = _read(Path(scratch, "mended"), first_page + data[_PAGE_BYTES:])
            if sum(map(len, mended[0].values())) > sum(map(len, records.values())):
                records, missing = mended
    if not any(records.values()):
        raise Damaged(f"no record of {path} can be read. Put a copy from `gbald backup` there.")
    with closing(sqlite3.connect(":memory:")) as connection:
        create_tables(connection)
        tables = Tables(connection)
        for table in ("settings", "ids", "shown", "rows"):
            tables.insert(table, records[table])
        for table in ("answers", "history", "notes"):  # Their keys must have no gaps.
            tables.append(table, (record[1:] for record in records[table]))
        yield Store(tables, is_writing=False), missing


def _empty_file(path: Path) -> bytes:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("BEGIN")
        create_tables(connection)
    return path.read_bytes()


def _read(path: Path, data: bytes) -> tuple[dict[str, list[Any]], Missing]:
    """Save ``data`` at ``path``. Return its whole records by table, and how many are missing."""
    # A file that was cut short is then read as far as it goes.
    path.write_bytes(data[: _PAGE_COUNT.start] + bytes(4) + data[_PAGE_COUNT.stop :])
    records: dict[str, list[Any]] = {}
    missing: Missing = dict.fromkeys(TABLES)
    with closing(sqlite3.connect(path)) as connection:
        connection.text_factory = lambda text: text.decode(errors="replace")
        with suppress(*_READ_ERRORS):  # This skips the tables whose definition is damaged.
            connection.execute("PRAGMA writable_schema = ON")
        for table in TABLES:
            if _is_newer_than_file(connection, table):
                records[table], missing[table] = [], 0
                continue
            found = _stored_records(connection, table)
            by_key = {stored[0]: stored[:-1] for stored in found if is_whole(table, stored)}
            records[table] = [by_key[key] for key in sorted(by_key)]
            with suppress(*_READ_ERRORS):
                tables = Tables(connection)
                if (lacking := tables.size(table) - len(records[table])) > 0:
                    missing[table] = lacking
                tables.check_complete(table, records[table])
                missing[table] = 0
    return records, missing


def _is_newer_than_file(connection: sqlite3.Connection, table: str) -> bool:
    """Say whether the file is of an earlier version, and has no trace of this table."""
    with suppress(*_READ_ERRORS):
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        sql = "SELECT name FROM sqlite_master UNION SELECT name FROM totals"
        return version < VERSION and (table,) not in connection.execute(sql).fetchall()
    return False


def _stored_records(connection: sqlite3.Connection, table: str) -> Iterator[Any]:
    """Yield what can be read of a table: all at once if possible, and else one record at a time.

    From a damaged place it jumps ahead in growing steps until a record can be read, and then
    reads backwards from there to get those that it jumped over.
    """
    with suppress(*_READ_ERRORS):
        yield from connection.execute(f"SELECT * FROM {table} NOT INDEXED").fetchall()
        return

    def nearest(condition: str, key: int) -> Any:
        sql = f"SELECT rowid, * FROM {table} WHERE rowid {condition} LIMIT 1"
        found = connection.execute(sql, [key]).fetchone()
        if found and not is_whole(table, found[1:]):
            raise sqlite3.DatabaseError
        return found

    next_key, jump = 0, 0
    while next_key + jump < _KEY_LIMIT:
        try:
            ahead = nearest(">= ? ORDER BY rowid", next_key + jump)
        except _READ_ERRORS:
            jump += 1 + jump // 8
            continue
        with suppress(*_READ_ERRORS):
            key = next_key + jump
            while key > next_key and (behind := nearest("< ? ORDER BY rowid DESC", key)):
                yield behind[1:]
                key = min(behind[0], key - 1)
        if ahead is None:
            return
        yield ahead[1:]
        next_key, jump = max(ahead[0], next_key + jump) + 1, 0

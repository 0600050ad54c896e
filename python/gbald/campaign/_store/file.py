"""Opening a campaign file for one transaction."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from gbald._checks import warn
from gbald._files import create_file, replacing
from gbald.campaign._store.changes import Store
from gbald.campaign._store.migrations import migrate
from gbald.campaign._store.records import Damaged, identity_from
from gbald.campaign._store.schema import APPLICATION_ID, TABLES, VERSION, create_tables
from gbald.campaign._store.tables import Tables, check_structure

FILE_NAME = "campaign.sqlite"
_WAIT_SECONDS = 1800.0
_WARN_AFTER_SECONDS = 10.0
#: SQLite reports these signs of damage with the same class of error as a full disk.
_DAMAGE_MESSAGES = ("no such", "Could not decode", "unsupported file", "table ", "SQL logic")


@contextmanager
def transaction(
    folder: Path, *, write: bool = False, create: bool = False, dry_run: bool = False
) -> Iterator[Store]:
    """Open the campaign file for one transaction, which commits if the block ends without error."""
    with _connected(folder, write=write, create=create) as connection:
        store = Store(Tables(connection), write or create)
        if create:
            store.set(identity=identity_from(os.urandom(16)))
        yield store
        if dry_run:
            connection.execute("ROLLBACK")


@contextmanager
def read_copy(folder: Path) -> Iterator[Store]:
    """Open a copy of the campaign file in memory, so that a long read holds up no writer."""
    with closing(sqlite3.connect(":memory:")) as copy:
        with _connected(folder) as connection:
            connection.backup(copy)
        with _explaining_errors(folder / FILE_NAME):
            yield Store(Tables(copy), is_writing=False)


def back_up(folder: Path, copy: Path) -> None:
    """Check every record of the campaign file, and write it as it is at one moment to ``copy``."""
    with _connected(folder) as connection:
        check_structure(connection)
        for table in TABLES:
            Tables(connection).all(table)
        try:
            with replacing(copy) as temporary, closing(sqlite3.connect(temporary)) as target:
                target.execute("PRAGMA journal_mode = OFF")
                connection.backup(target)
        except (sqlite3.OperationalError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise OSError(
                f"cannot write the backup {copy}: {reason}. The campaign is whole; check that the "
                "backup's disk has room and its folder can be written."
            ) from error


def existing_file(folder: Path) -> Path:
    """Return the path of the campaign file in ``folder``, or refuse a folder without one."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file. Name the campaign's folder first.")
    if not (folder / FILE_NAME).is_file():
        raise FileNotFoundError(f"{folder} holds no campaign; start one with `gbald init`.")
    return folder / FILE_NAME


@contextmanager
def _connected(
    folder: Path, *, write: bool = False, create: bool = False
) -> Iterator[sqlite3.Connection]:
    if create:
        with suppress(FileExistsError):  # `_version` refuses it, unless it is blank.
            create_file(folder / FILE_NAME)
    path = existing_file(folder)
    with _explaining_errors(path), ExitStack() as stack:
        # SQLite ignores Ctrl-C while it waits, so it waits briefly and is asked again.
        connection = sqlite3.connect(path, timeout=0.2, isolation_level=None)
        stack.callback(connection.close)
        _execute_when_free(connection, path, "PRAGMA synchronous = EXTRA")
        # On macOS, a plain fsync leaves the data in the disk's cache.
        connection.execute("PRAGMA fullfsync = ON")
        _execute_when_free(connection, path, "BEGIN IMMEDIATE" if write or create else "BEGIN")
        if _version(connection, path, create) < VERSION:
            connection = _migrated(connection, path, write)
            stack.callback(connection.close)
        yield connection
        if connection.in_transaction:
            _execute_when_free(connection, path, "COMMIT")


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the cause and what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        is_damage = str(error).startswith(_DAMAGE_MESSAGES)
        if isinstance(error, sqlite3.OperationalError) and not is_damage:
            raise OSError(
                f"cannot use {path}: {error}. Nothing was changed; check that the disk has room "
                "and the folder can be written, and run the command again."
            ) from error
        raise _damaged(path, str(error)) from error


def _damaged(path: Path, reason: str) -> Damaged:
    return Damaged(
        f"{path} is damaged or is not a campaign file ({reason}). Put a copy from `gbald backup` "
        "in its place and teach the later sheets again, or save its readable labels with "
        "`gbald salvage`."
    )


def _version(connection: sqlite3.Connection, path: Path, create: bool) -> int:
    """Return the file's format version, after giving a new file its tables."""
    is_blank = not _execute_when_free(connection, path, "SELECT 1 FROM sqlite_master")
    if create and not is_blank:
        raise FileExistsError(
            f"{path.parent} holds a campaign already. Go on with `gbald next`, or choose another "
            "folder."
        )
    if create:
        create_tables(connection)
    elif is_blank:
        raise Damaged(f"{path.parent} holds an unfinished `gbald init`; run that again.")
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _damaged(path, "its header says that it is another program's database")
    version = int(connection.execute("PRAGMA user_version").fetchone()[0])
    if version > VERSION:
        raise Damaged(
            f"{path} has format version {version}, but this gbald reads up to {VERSION}. "
            "Upgrade gbald."
        )
    return version


def _migrated(connection: sqlite3.Connection, path: Path, write: bool) -> sqlite3.Connection:
    """Return a transaction on the file in the current format, or on a copy if it is read-only."""
    if not write and not all(os.access(place, os.W_OK) for place in (path, path.parent)):
        copy = sqlite3.connect(":memory:", isolation_level=None)
        connection.backup(copy)
        connection = copy
    elif not write:
        # Two readers that both asked for the write lock would wait for each other.
        connection.execute("ROLLBACK")
    if not write:
        _execute_when_free(connection, path, "BEGIN IMMEDIATE")
    version = _version(connection, path, create=False)
    if version < VERSION:  # Another command may have migrated it while this one waited.
        migrate(connection, version, path.parent)
    if not write:  # SQLite cannot copy a file in the middle of a change.
        for sql in ("COMMIT", "BEGIN", "SELECT 1 FROM sqlite_master"):
            _execute_when_free(connection, path, sql)
    return connection


def _execute_when_free(connection: sqlite3.Connection, path: Path, sql: str) -> list[Any]:
    """Run a statement, waiting while another command holds the file."""
    start, has_warned = time.monotonic(), False
    while True:
        try:
            return connection.execute(sql).fetchall()
        except UnicodeDecodeError:  # SQLite's message quotes a damaged definition of a table.
            raise sqlite3.DatabaseError("the list of its tables cannot be read") from None
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
        waited = time.monotonic() - start
        if waited > _WAIT_SECONDS:
            raise TimeoutError(
                f"{path} is still held by another program after {waited:.0f} s. Nothing was "
                "changed; close that program and run the command again."
            )
        if waited > _WARN_AFTER_SECONDS and not has_warned:
            has_warned = True
            warn(f"waiting for another command to finish with {path}")
        time.sleep(0.01)

"""A campaign's state: one SQLite file.

Every change is one transaction under the write lock, so a kill or a full disk leaves the state as
it was, and two commands take turns. ``rows`` is the present, and its primary key makes it
impossible to hand a row out twice. ``history`` is only ever appended to.
"""

from __future__ import annotations

import datetime
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gbald._checks import warn

FILE_NAME = "campaign.sqlite"
VERSION = 1
PENDING, LABELED, SKIPPED, RELEASED = "pending", "labeled", "skipped", "released"
#: The two kinds of name under which ``said`` remembers a file.
BY_PATH, BY_CONTENT = "path:", "sha256:"

_APPLICATION_ID = int.from_bytes(b"GBLD", "big")
_WAIT_SECONDS = 1800.0
_WARN_AFTER_SECONDS = 10.0
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
    # Empty when the ids are the row numbers.
    "CREATE TABLE ids (row INTEGER PRIMARY KEY, id TEXT NOT NULL)",
    # Rows that are not here are free.
    """CREATE TABLE rows (
        row INTEGER PRIMARY KEY,
        state TEXT NOT NULL CHECK (state IN ('pending', 'labeled', 'skipped')),
        label TEXT CHECK ((label IS NOT NULL) = (state = 'labeled')),
        batch INTEGER)""",
    """CREATE TABLE batches (
        batch INTEGER PRIMARY KEY, time TEXT NOT NULL, strategy TEXT NOT NULL,
        file TEXT NOT NULL, staged TEXT NOT NULL)""",
    # The guess is the model's, from before the row was labelled.
    """CREATE TABLE picks (
        batch INTEGER NOT NULL, position INTEGER NOT NULL, row INTEGER NOT NULL, score REAL,
        guess TEXT, PRIMARY KEY (batch, position))""",
    # The events of one command share a step.
    """CREATE TABLE history (
        event INTEGER PRIMARY KEY, step INTEGER NOT NULL, time TEXT NOT NULL, row INTEGER NOT NULL,
        state TEXT NOT NULL, label TEXT, source TEXT NOT NULL)""",
    # What each file last said about each row; a NULL label is a skip.
    """CREATE TABLE said (
        source TEXT NOT NULL, row INTEGER NOT NULL, label TEXT, PRIMARY KEY (source, row))
        WITHOUT ROWID""",
)


@dataclass(frozen=True)
class State:
    """Every row that is not free."""

    labels: dict[int, str]
    #: The batch of each row that is out.
    pending: dict[int, int]
    skipped: set[int]


def now() -> str:
    """Return the time in UTC, in ISO 8601."""
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    """An open transaction on a campaign file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def query(self, sql: str, *values: object) -> list[Any]:
        """Run one statement and return its rows."""
        return self._connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row of values."""
        self._connection.executemany(sql, rows)

    def settings(self) -> dict[str, Any]:
        """Return every setting."""
        return {name: json.loads(text) for name, text in self.query("SELECT * FROM settings")}

    def set(self, **settings: object) -> None:
        """Store settings."""
        rows = ((name, json.dumps(value)) for name, value in settings.items())
        self.run_many("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def state(self) -> State:
        """Return the labelled, pending and skipped rows, each in ascending order."""
        rows = self.query("SELECT row, state, label, batch FROM rows ORDER BY row")
        return State(
            {row: label for row, state, label, _ in rows if state == LABELED},
            {row: batch for row, state, _, batch in rows if state == PENDING},
            {row for row, state, _, _ in rows if state == SKIPPED},
        )

    def hand_out(self, rows: Sequence[int], batch: int) -> None:
        """Mark free rows as pending."""
        self.run_many(
            "INSERT INTO rows VALUES (?, ?, NULL, ?)", ((r, PENDING, batch) for r in rows)
        )
        self._log([(row, PENDING, None) for row in rows], f"batch {batch}")
        # A row that goes out again may come back with the same answer in a file of the same name.
        self.query(
            "DELETE FROM said WHERE source LIKE ? "
            "AND row IN (SELECT row FROM rows WHERE batch = ?)",
            f"{BY_PATH}%",
            batch,
        )

    def answer(self, answers: dict[int, str | None], source: str) -> None:
        """Label rows, or skip those whose answer is None."""
        events = [(r, SKIPPED if label is None else LABELED, label) for r, label in answers.items()]
        self.run_many(
            "INSERT OR REPLACE INTO rows VALUES "
            "(:row, :state, :label, (SELECT batch FROM rows WHERE row = :row))",
            ({"row": row, "state": state, "label": label} for row, state, label in events),  # type: ignore[misc]
        )
        self._log(events, source)

    def release(self, rows: Sequence[int]) -> None:
        """Make rows free again."""
        self.run_many("DELETE FROM rows WHERE row = ?", ((r,) for r in rows))
        self._log([(row, RELEASED, None) for row in rows], "release")

    def _log(self, events: list[tuple[int, str, str | None]], source: str) -> None:
        last = self.query("SELECT step FROM history ORDER BY event DESC LIMIT 1")
        step, moment = (last[0][0] + 1 if last else 1), now()
        self.run_many(
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((step, moment, *event, source) for event in events),
        )


@contextmanager
def transaction(folder: Path, *, write: bool = False, create: bool = False) -> Iterator[Store]:
    """Open the campaign file for one transaction, which commits if the block ends without error."""
    path = folder / FILE_NAME
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file. Name the campaign's folder first.")
    if not (create or path.is_file()):
        raise FileNotFoundError(f"{folder} holds no campaign; start one with `gbald init`.")
    try:
        # SQLite's own wait is short, so that Ctrl-C is heard between the tries of `_patiently`.
        with closing(sqlite3.connect(path, timeout=0.2, isolation_level=None)) as connection:
            _patiently(connection, path, "PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, fsync stops at the disk's cache
            _patiently(connection, path, "BEGIN IMMEDIATE" if write or create else "BEGIN")
            is_blank = not _patiently(connection, path, "SELECT 1 FROM sqlite_master")
            if create:
                _create(connection, folder, is_blank)
            elif is_blank:
                raise ValueError(f"{folder} holds an unfinished `gbald init`; run that again.")
            _check_format(connection, path)
            yield Store(connection)
            _patiently(connection, path, "COMMIT")
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {path}: {error}. Nothing was changed; check that the disk has room and "
            "the folder can be written, and run the command again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"{path} is damaged or is not a campaign file ({error}); restore it from a copy."
        ) from error


def _patiently(connection: sqlite3.Connection, path: Path, sql: str) -> list[Any]:
    """Run a statement, waiting while another command holds the file."""
    start, has_warned = time.monotonic(), False
    while True:
        try:
            return connection.execute(sql).fetchall()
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


def _create(connection: sqlite3.Connection, folder: Path, is_blank: bool) -> None:
    if not is_blank:
        raise FileExistsError(
            f"{folder} holds a campaign already. Go on with `gbald next`, or choose another folder."
        )
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
    for statement in _SCHEMA:
        connection.execute(statement)


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise ValueError(f"{path} is another program's database, not a gbald campaign.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this gbald reads up to {VERSION}. "
            "Upgrade gbald."
        )

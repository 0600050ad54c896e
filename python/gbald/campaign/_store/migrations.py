"""Bringing the file of an earlier release to the current format, in the caller's transaction."""

from __future__ import annotations

import datetime
import json
import sqlite3
from pathlib import Path
from typing import Any

from gbald.campaign._store.records import (
    ANSWERED,
    AUDIT,
    OUT,
    PENDING,
    PICKS,
    RELEASED,
    Answer,
    Pick,
    identity_from,
)
from gbald.campaign._store.schema import create_tables
from gbald.campaign._store.tables import Tables, check_structure

_VERSION_1_TABLES = ("settings", "ids", "rows", "batches", "picks", "history", "said")


def migrate(connection: sqlite3.Connection, version: int, folder: Path) -> None:
    """Bring a file of version 1 or 2 to version 3, which has more tables and an identity."""
    if version == 1:
        _rewrite_version_1(connection)
    else:
        create_tables(connection)
    tables = Tables(connection)
    settings = dict(tables.all("settings"))
    if "identity" not in settings:
        # It is not random, so that an old backup gets the same one when it is restored here.
        identity = identity_from(ascii((settings.get("created"), str(folder.resolve()))).encode())
        tables.insert("settings", [("identity", json.dumps(identity))])


def _rewrite_version_1(connection: sqlite3.Connection) -> None:
    check_structure(connection)
    old = {}
    for table in _VERSION_1_TABLES:
        old[table] = connection.execute(f"SELECT * FROM {table} ORDER BY 1, 2").fetchall()
        connection.execute(f"DROP TABLE {table}")
    create_tables(connection)
    try:
        _from_version_1(Tables(connection), **old)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise sqlite3.DatabaseError(f"its records do not fit together: {error}") from error


def _from_version_1(
    tables: Tables,
    settings: list[Any],
    ids: list[Any],
    rows: list[Any],
    batches: list[Any],
    picks: list[Any],
    history: list[Any],
    said: list[Any],
) -> None:
    # Version 1 has no checksums, but its history must lead to the labels that it stores.
    replayed = {row: (state, label) for _, _, _, row, state, label, _ in history}
    present = {row: (state, label) for row, state, label, _ in rows}
    if present != {row: last for row, last in replayed.items() if last[0] != RELEASED}:
        raise ValueError("the labels differ from the history")
    pool = {name: json.loads(text) for name, text in settings}["link"]
    size = pool["size"] if pool["schema"]["id_column"] else 0
    if [row for row, name in ids if name and "\0" not in name] != list(range(size)):
        raise ValueError("ids are missing")

    tables.insert("settings", (("pool" if name == "link" else name, v) for name, v in settings))
    tables.insert("ids", ids)
    tables.insert("rows", ((row, label, 0, 0) for row, s, label, _ in rows if s != PENDING))
    tables.append("history", ((*event[1:], "") for event in history))
    steps = {source: step for _, step, _, _, state, _, source in history if state == PENDING}
    for number, time, strategy, *files in batches:
        kind = AUDIT if strategy == "random" else PICKS
        step = steps[f"batch {number}"]
        tables.append("batches", [(time, kind, strategy, *files, "", None, "{}", step)])
    states = {(batch, row): OUT if s == PENDING else ANSWERED for row, s, _, batch in rows}
    tables.append(
        "picks",
        (
            Pick(row, score, guess, batch=batch, state=states.get((batch, row), RELEASED))
            for batch, _, row, score, guess in picks
        ),
    )
    tables.append("answers", _answers(history, said))


def _answers(history: list[Any], said: list[Any]) -> list[Answer]:
    """Return the answers in the history, and then what each taught file said.

    The latter are stored as withdrawn. They only let a file be recognised if it is taught again.
    """
    released = {row: event for event, _, _, row, state, _, _ in history if state == RELEASED}
    answers, batches, seconds = [], dict[int, int](), 0.0
    for event, _, time, row, state, label, source in history:
        moment = datetime.datetime.fromisoformat(time.replace("Z", "+00:00"))
        seconds = max(seconds, moment.timestamp())  # The clock may have been set back.
        if state == PENDING:
            batches[row] = int(source.removeprefix("batch "))
        elif state != RELEASED:
            answer = Answer(row, label, "", seconds, False, source, batches.get(row), label)
            answers.append(answer._replace(is_withdrawn=event < released.get(row, 0)))
    for name, row, label in said:
        kind, _, value = name.partition(":")
        place, digest = (value, None) if kind == "path" else (None, value)
        answer = Answer(row, label, "", seconds, False, "", batches.get(row), label)
        answers.append(answer._replace(place=place, digest=digest, is_withdrawn=True))
    return answers

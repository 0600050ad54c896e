"""People's notes on rows, as a column of an export."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gbald.campaign._store import transaction

#: It is not called ``note``, since many pools have a column of that name.
NOTE_COLUMN = "label_note"


def with_notes(folder: Path, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Add the notes to a table that has a ``row`` column, if any of its rows has one."""
    with transaction(folder) as store:
        return add_notes(columns, store.notes())


def add_notes(
    columns: dict[str, list[Any]], notes: Mapping[int, Mapping[str, str]]
) -> dict[str, list[Any]]:
    """Do the same with notes that have been read already."""
    cells = [_as_cell(notes[row]) if row in notes else None for row in columns["row"]]
    return {**columns, NOTE_COLUMN: cells} if any(cells) else columns


def _as_cell(notes: Mapping[str, str]) -> str:
    """Return one note as it is, and several on a line each, after their authors' names."""
    if len(notes) == 1:
        return next(iter(notes.values()))
    return "\n".join(f"{name}: {text}" for name, text in notes.items())

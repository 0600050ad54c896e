"""Keeps a copy of a file with labels in it, before a command's output replaces that file."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from gbald._files import create_file
from gbald._tasks import Label
from gbald.io._labels.columns import OWN_NAMES
from gbald.io._labels.meaning import label_text
from gbald.io._labels.tools import read_responses
from gbald.io._tables import LABEL_NAMES, Columns, Table, as_cell, fold, read_table, unguard


def keep_untaught(
    path: Path, columns: Columns, taught: Iterable[tuple[str, Label]] = ()
) -> list[str]:
    """Before ``columns`` are written to ``path``, copy the file aside if labels would be lost.

    A label is any cell in a label column or in a column that someone added. It is not lost if it
    is among the new columns, or among the pairs of id and label that were ``taught``.
    Returns notes.
    """
    if not path.is_file() or not path.stat().st_size:
        return []
    safe = {(name, label_text(label)) for name, label in taught}
    new_ids, new_labels = (map(as_cell, columns.get(name, ())) for name in ("id", "label"))
    safe.update(zip(new_ids, new_labels, strict=False))
    try:
        is_safe = _labels_in(read_table(path), columns) <= safe
    except ValueError:  # It is not one of our tables, so nothing shows that it can go.
        is_safe = False
    if is_safe:
        return []
    return [f"{path} may hold labels that were never taught; kept it as {keep_beside(path)}"]


def _labels_in(table: Table, new_columns: Columns) -> set[tuple[str, str]]:
    """Return the id and the text of each filled cell in the columns that may hold labels."""
    ids = table.find("id").text()
    not_labels = set(map(fold, (*new_columns, *OWN_NAMES))) - set(LABEL_NAMES)
    found: set[tuple[str, str]] = set()
    for column in table.columns:
        if fold(column.name) not in not_labels:
            cells, lines, _ = read_responses(table, column)
            pairs = zip(lines, cells, strict=True)
            found.update((unguard(ids[line]), unguard(cell)) for line, cell in pairs if cell)
    return found


def keep_beside(path: Path) -> Path:
    """Copy a file to a free name beside it, and return that."""
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    create_file(copy, like=path.stat())
    shutil.copyfile(path, copy)
    return copy

"""The one rule against losing labels to a command's output: they are kept beside it."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from gbald._tasks import Label
from gbald.io._labels.matching import OWN_NAMES
from gbald.io._labels.meaning import label_text
from gbald.io._labels.sources import label_cells
from gbald.io._tables import LABEL_NAMES, Columns, as_cell, fold, read_table, unguard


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
    safe |= set(zip(*(map(as_cell, columns.get(n, ())) for n in ("id", "label")), strict=False))
    written = {fold(name) for name in (*columns, *OWN_NAMES)} - set(LABEL_NAMES)
    try:
        table = read_table(path)
        ids = table.find("id").text()
        filled = (label_cells(table, c) for c in table.columns if fold(c.name) not in written)
        pairs = (pair for cells in filled for pair in zip(ids, cells, strict=True) if pair[1])
        if all((unguard(name), unguard(cell)) in safe for name, cell in pairs):
            return []
    except ValueError:  # not one of our tables, so nothing shows that it can go
        pass
    return [f"{path} may hold labels that were never taught; kept it as {keep_beside(path)}"]


def keep_beside(path: Path) -> Path:
    """Copy a file to a free name beside it, and return that."""
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    shutil.copy2(path, copy)
    return copy

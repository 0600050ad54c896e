"""Adds to an export what a new campaign needs to be sure which row each label is about.

Ids are proof enough. A pool without ids has only positions, which shift when a row is removed. So
its exports repeat the cells that labellers saw, and reading them compares those with the new pool.
An export that is made after the pool has changed also says so.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gbald.campaign._store import transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import CHANGED_POOL_COLUMN, IDS_STILL_HOLD, ONLY_POSITIONS, beside


def with_proof_of_rows(folder: Path, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Return an export that has ``row`` and ``id`` but no cells of the pool, with that proof."""
    with transaction(folder) as store:
        stored = StoredPool.load(store)
        ids, as_shown = stored.ids(store), store.shown(columns["row"])
    return add_proof(folder, columns, stored, ids, as_shown)


def add_proof(
    folder: Path,
    columns: dict[str, list[Any]],
    stored: StoredPool,
    ids: Sequence[str],
    as_shown: Mapping[int, Mapping[str, str]],
) -> dict[str, list[Any]]:
    """Do the same from what the campaign has stored of its pool, its ids and its sheets' cells."""
    rows = columns["row"]
    has_ids = stored.schema["id_column"] is not None
    cells: dict[str, list[Any]] = {
        name: [as_shown.get(row, {}).get(name) for row in rows] for name in stored.schema["shown"]
    }
    mark = {}
    try:
        source = stored.open(folder, ids)
        if not has_ids:
            cells |= source.cells(rows)
    except (OSError, ImportError):  # The pool cannot be read now, which shows no change.
        pass
    except ValueError:
        mark = {CHANGED_POOL_COLUMN: [IDS_STILL_HOLD if has_ids else ONLY_POSITIONS] * len(rows)}
    proof = {} if has_ids else beside((*columns, CHANGED_POOL_COLUMN), cells)
    return columns | {name: list(column) for name, column in proof.items()} | mark

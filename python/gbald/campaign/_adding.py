"""Add rows to a pool that ``Campaign.create`` saved in the campaign's folder."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from gbald._checks import as_matrix, is_frame
from gbald._files import releasing_files_on_error, replacing
from gbald._model import open_rows
from gbald._wording import count, name_some
from gbald.campaign._in_memory import ARRAY_FILE, ROWS_FILE, SPARSE_FILE, TABLE_FILE
from gbald.campaign._store import Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import to_arrow
from gbald.kernels import runtime


def add_rows(folder: Path, more: Any, rows: Any) -> list[str]:
    """Do what ``Campaign.add`` describes. The longer pool is checked before it replaces the old."""
    with transaction(folder, write=True) as store:
        stored = StoredPool.load(store)
        pool_file, rows_file = _own_files(stored, folder)
        if (rows is None) != (rows_file is None):
            needed = "needs their table in `rows=`" if rows_file else "takes no `rows=`"
            raise ValueError(f"adding rows to this campaign {needed}, as starting it did.")
        with contextlib.ExitStack() as files:
            new_pool, new_rows = files.enter_context(replacing(pool_file)), None
            size = _write_longer_pool(pool_file, more, new_pool, stored.frame_columns)
            if rows_file:
                new_rows = files.enter_context(replacing(rows_file))
                # The table is replaced first, so a kill can have left it longer than the pool.
                table = _read_table(rows_file).slice(0, size)
                parquet.write_table(_longer_table(table, rows), new_rows)
            with releasing_files_on_error():
                ids = _check_and_record(store, stored, folder, new_pool, new_rows)
    return ids[size:]


def _check_and_record(
    store: Store, stored: StoredPool, folder: Path, new_pool: Path, new_rows: Path | None
) -> list[str]:
    """Return the longer pool's ids. Its file is then no longer mapped, so Windows can rename it."""
    source = stored.moved(folder, new_pool, new_rows).open(folder, stored.ids(store))
    with runtime(None) as run:  # Every value is checked at the end of this block.
        open_rows(source.X, store.settings().metric, run)
    stored.save(store, source)
    return list(source.ids)


def _own_files(stored: StoredPool, folder: Path) -> tuple[Path, Path | None]:
    """Return the pool's file and that of its table of rows. The user's own files are refused."""
    is_own = stored.pool[0] in (ARRAY_FILE, SPARSE_FILE, TABLE_FILE)
    if not is_own or (stored.rows and stored.rows[0] != ROWS_FILE):
        path = stored.rows[-1] if is_own and stored.rows else stored.pool[-1]
        raise ValueError(
            f"{path} is your own file, which gbald does not change. Add the rows to it, and they "
            "join the campaign."
        )
    return folder / stored.pool[0], folder / ROWS_FILE if stored.rows else None


def _write_longer_pool(path: Path, more: Any, output: Path, columns: Sequence[str]) -> int:
    """Write the pool with ``more`` at its end, and return how many rows it had."""
    if path.name == TABLE_FILE:
        table = _read_table(path)
        parquet.write_table(_longer_table(table, more), output)
        return len(table)
    if is_frame(more):
        if not columns:
            raise TypeError("the pool's columns have no names; pass the new rows as an array.")
        more = as_saved_array(more, columns)
    is_sparse = path.name == SPARSE_FILE
    old = sparse.load_npz(path) if is_sparse else np.load(path)
    new: Any = more if sparse.issparse(more) else as_matrix(more, "the new rows")
    if new.shape[1] != old.shape[1]:
        raise ValueError(
            f"the new rows have {count(new.shape[1], 'column')}, but the pool has {old.shape[1]:,}."
        )
    if is_sparse:
        sparse.save_npz(output, sparse.vstack([old, sparse.csr_matrix(new)], format="csr"))
    else:
        np.save(output, np.vstack([old, new.toarray() if sparse.issparse(new) else new]))
    return int(old.shape[0])


def as_saved_array(frame: Any, columns: Sequence[str]) -> Any:
    """Return a data frame as a matrix, with the columns of a pool that was saved as one."""
    has_index = hasattr(frame, "reset_index")
    table = _in_order_of(columns, to_arrow(frame.reset_index(drop=True) if has_index else frame))
    return np.column_stack([column.to_numpy() for column in table.columns])


def _read_table(path: Path) -> pa.Table:
    with path.open("rb") as file:
        return parquet.read_table(file)


def _longer_table(table: pa.Table, frame: Any) -> pa.Table:
    if not is_frame(frame):
        raise TypeError(
            f"the pool is a table, so new rows must be a data frame, not {type(frame).__name__}."
        )
    if hasattr(frame, "index") and frame.index.names == [None]:
        # An unnamed index is a column only if the pool's was.
        is_column = "index" in table.column_names and "index" not in frame.columns
        frame = frame.reset_index(drop=not is_column)
    more = _in_order_of(table.column_names, to_arrow(frame))
    try:
        with contextlib.suppress(pa.ArrowException):  # It fails where the types must widen.
            more = more.cast(table.schema)
        return pa.concat_tables([table, more], promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"the new rows have other types than the pool: {error}") from None


def _in_order_of(columns: Sequence[str], table: pa.Table) -> pa.Table:
    """Return the table with exactly these columns, in this order."""
    if missing := [name for name in columns if name not in table.column_names]:
        raise ValueError(f"the new rows lack the pool's columns {name_some(missing)}.")
    if extra := [name for name in table.column_names if name not in columns]:
        raise ValueError(f"the new rows have columns that the pool has not: {name_some(extra)}.")
    return table.select(list(columns))

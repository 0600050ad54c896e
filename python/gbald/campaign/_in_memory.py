"""Save a pool that is in memory into a new campaign's folder. A campaign's pool is on disk."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gbald._checks import as_matrix, is_frame
from gbald._files import replacing
from gbald._source import Source
from gbald.campaign._store import FILE_NAME
from gbald.io import PoolOptions, column_name, is_table, to_arrow

#: The names under which a pool, and its table of rows, are saved.
ARRAY_FILE, SPARSE_FILE, TABLE_FILE = "pool.npy", "pool.npz", "pool.parquet"
ROWS_FILE = "rows.parquet"


class PoolOnDisk(NamedTuple):
    """A pool's file, and the options to read it with."""

    path: Path
    options: PoolOptions
    #: Whether it was a frame whose index differs from its row numbers, and was not saved.
    had_index: bool = False
    #: The names of the columns, if it was a frame and is saved as an array.
    frame_columns: tuple[str, ...] = ()


def put_on_disk(
    folder: Path, pool: Any, options: PoolOptions, has_show: bool, undo: contextlib.ExitStack
) -> PoolOnDisk:
    """Save the pool and its table of rows, unless they are files already.

    A frame of plain numbers is saved as a matrix, whose ids are positions, unless an option names
    its columns. ``has_show`` says that ``show=`` does. Unwinding ``undo`` removes the new files.
    """

    def save(name: str, write: Callable[[Path], None]) -> Path:
        path, campaign_file = folder / name, folder / FILE_NAME
        if campaign_file.exists() and campaign_file.stat().st_size:
            raise FileExistsError(f"{campaign_file} exists already; choose another folder.")
        if path.exists():
            raise FileExistsError(
                f"{path} exists already; pass that path, or choose another folder."
            )
        with replacing(path) as temporary:
            write(temporary)
        undo.callback(try_to, path.unlink)
        return path

    if isinstance(pool, Source):
        raise TypeError(
            "this pool is on disk, and would have to be loaded and copied whole. Pass the "
            "path of its file instead."
        )
    if is_frame(rows := options.rows):
        options = replace(options, rows=save(ROWS_FILE, lambda path: _write_frame(rows, path)))
    if isinstance(pool, str | os.PathLike):
        return PoolOnDisk(Path(pool), options)
    if sparse.issparse(pool):
        matrix = pool.tocsr()
        return PoolOnDisk(save(SPARSE_FILE, lambda path: sparse.save_npz(path, matrix)), options)

    had_index = False
    if is_frame(pool) and options.rows is None:
        options = _without_column_of_labels(pool, options)
        names_columns = options.id_column or options.label_column or any(options.name_lists)
        if has_show or names_columns or is_table(pool):
            return PoolOnDisk(save(TABLE_FILE, lambda path: _write_frame(pool, path)), options)
        if (index := getattr(pool, "index", None)) is not None:
            had_index = list(index) != list(range(len(index)))
            if _is_keyed_by(options.labels, index):
                options = replace(options, labels=_by_position(options.labels, index))
    array = as_matrix(pool, "pool")
    columns = tuple(map(column_name, getattr(pool, "column_names", getattr(pool, "columns", ()))))
    path = save(ARRAY_FILE, lambda path: np.save(path, array))
    return PoolOnDisk(path, options, had_index, columns)


def _without_column_of_labels(frame: Any, options: PoolOptions) -> PoolOptions:
    """A column of the frame that is passed as ``labels=`` must be no feature."""
    name = getattr(options.labels, "name", None)
    if name not in list(getattr(frame, "columns", ())):
        return options
    return replace(options, exclude=(*(options.exclude or ()), str(name)))


def _write_frame(frame: Any, path: Path) -> None:
    from pyarrow import parquet

    parquet.write_table(to_arrow(frame), path)


def _is_keyed_by(labels: Any, index: Any) -> bool:
    """Say whether pandas labels name their rows by an index of this kind, and not in a column."""
    if not hasattr(labels, "set_axis") or labels.index.inferred_type != index.inferred_type:
        return False
    return {"id", "row"}.isdisjoint(map(str, getattr(labels, "columns", ())))


def _by_position(labels: Any, index: Any) -> Any:
    """Return pandas labels under the positions that their index has in the pool's."""
    if labels.index.equals(index):
        return labels.reset_index(drop=True)
    if not (index.is_unique and labels.index.isin(index).all()):
        raise ValueError("the index of the labels must be the pool's, or a part of it.")
    return labels.set_axis(index.get_indexer(labels.index)).sort_index()


def try_to(remove: Callable[[], None]) -> None:
    """Remove a file or a folder if possible. Windows cannot remove a file that is still mapped."""
    with contextlib.suppress(OSError):
        remove()

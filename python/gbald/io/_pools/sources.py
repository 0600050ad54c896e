"""What a path or a data frame holds: an array, a table, or an array with the table of its rows."""

import math
from typing import Any

import numpy as np

from gbald._source import open_source, storage_of
from gbald._wording import count, name_some
from gbald.io._embeddings import EmbeddedRows, read_rows, rows_path, sample_digest
from gbald.io._pools.molecules import molecule_step
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions, Schema
from gbald.io._tables import (
    ARRAY_SUFFIXES,
    FRAME,
    array_rows,
    path_of,
    read_array,
    read_table,
    suffix_of,
)


def read_source(data: Any, options: PoolOptions, schema: Schema | None) -> OpenedPool:
    """Return a pool with no roles yet. Its ``X`` is the array, or None."""
    path = path_of(data)
    storage = None if path is FRAME else storage_of(path)
    if path.is_dir() and not storage:
        raise ValueError(
            f"{path} is a folder, but not of Parquet shards or a Zarr array. Join CSV or JSON "
            "parts into one file. For images, use the .npy file that `gbald embed` writes."
        )
    if suffix_of(path) not in ARRAY_SUFFIXES and storage != "zarr":
        if options.rows is not None:
            raise ValueError(
                f"`rows=` describes the rows of an array, but {path} is a table already."
            )
        table = read_table(data, options.for_table(schema))
        return OpenedPool(path, None, table, notes=list(table.notes))

    if storage == "zarr":
        pool = OpenedPool(path, open_source(path))
    else:
        array, beside, notes = read_array(path, options.sheet if options.rows is None else None)
        pool = OpenedPool(path, array_rows(path, array), beside, notes=notes)
    pool.inputs = [pool.X]
    pool.array_step = {"kind": "array", "columns": [], "width": math.prod(pool.X.shape[1:])}
    if options.rows is not None:
        pool.table = read_table(options.rows, options.for_table(schema))
        pool.notes += pool.table.notes
    elif path.is_file() and (embedded := read_rows(rows_path(path))):
        _add_embedded(pool, embedded)
    if len(pool) != pool.X.shape[0]:
        assert pool.table is not None
        raise ValueError(
            f"{pool.table.path} has {count(len(pool), 'data row')} but {path} has "
            f"{pool.X.shape[0]:,}. They must describe the same rows, in the same order."
        )
    return pool


def _add_embedded(pool: OpenedPool, rows: EmbeddedRows) -> None:
    """Take the table, the ids and the encoder that ``gbald embed`` recorded."""
    if not isinstance(pool.X, np.ndarray) or rows.digest != sample_digest(pool.X):
        raise ValueError(
            f"{rows_path(pool.path)} describes another array than {pool.path}. Run `gbald embed` "
            "again, or delete that file."
        )
    assert pool.array_step is not None
    pool.table, pool.image_folder = rows.table(rows_path(pool.path)), rows.image_folder
    pool.shown = pool.table.find_each(rows.encoder.get("columns", [rows.shown]))
    pool.id_column = pool.table.find(rows.id_column) if rows.id_column else None
    if rows.encoder.get("kind") == MOLECULE:
        pool.smiles, pool.array_step = pool.shown[0], molecule_step(rows.shown)
        pool.unreadable = list(map(int, rows.unreadable))
        if pool.unreadable:
            pool.notes.append(f"the SMILES of row {name_some(rows.unreadable)} cannot be parsed")
        return
    pool.array_step |= {"columns": [column.name for column in pool.shown], "encoder": rows.encoder}
    # A known vector shows whether the encoder has changed when it is used again.
    if rows.probe is not None:
        pool.array_step["known"] = {"is_probe": True, "vector": rows.probe}
    elif not rows.image_folder and len(pool) == len(pool.X):  # A file of format version 1.
        texts = list(zip(*(c.take(range(min(len(pool), 100))) for c in pool.shown), strict=True))
        row = max(range(len(texts)), key=lambda row: sum(map(len, texts[row])))
        pool.array_step["known"] = {"cells": list(texts[row]), "vector": pool.X[row].tolist()}

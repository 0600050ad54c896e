"""Sources of row blocks: arrays that are read a block at a time, here or on Dask workers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from gbald._source.arrays import MappedArray, SparseRows, ZarrArray, open_npy, open_zarr
from gbald._source.base import Merge, Source
from gbald._source.dask_array import DaskArray, connect
from gbald._source.folders import (
    SUFFIXES,
    ShardList,
    list_shards,
    naming_damage,
    parquet_files,
    shards_by_name,
)
from gbald._source.parquet import ParquetShards
from gbald._source.shards import open_shards
from gbald._source.vectors import (
    BLURRED_INTEGERS,
    as_vectors,
    is_blurred_by_rounding,
    is_vector_type,
    number_type,
)
from gbald._typing import Data
from gbald._warnings import warn

__all__ = [
    "BLURRED_INTEGERS",
    "MappedArray",
    "Merge",
    "ParquetShards",
    "ShardList",
    "Source",
    "SparseRows",
    "as_source",
    "as_vectors",
    "connect",
    "is_blurred_by_rounding",
    "is_vector_type",
    "list_shards",
    "naming_damage",
    "number_type",
    "open_shards",
    "open_source",
    "shards_by_name",
    "storage_of",
]


def storage_of(path: Path) -> Literal["npy", "zarr", "parquet"] | None:
    """How a file or folder stores rows that can be read in blocks, if it does."""
    if any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
        return "zarr"
    if path.is_dir():
        return "parquet" if parquet_files(path) else None
    suffix = path.suffix.lower()
    return "npy" if suffix == ".npy" else "parquet" if suffix in SUFFIXES else None


def open_source(path: str | os.PathLike[str], *, columns: Sequence[str] | None = None) -> Source:
    """Open stored rows without loading them, to pass as ``X`` or ``probs``.

    A truncated or mismatched file gives an error that names it. So does a missing Zarr chunk,
    unless it is only a part of rows that are mostly zeros.

    Args:
        path: An ``.npy`` file, a Zarr array, or a Parquet file or folder of Parquet shards.
            Shards are read in the natural order of their names: ``part-2`` before ``part-10``.
            Beside a training split, the shards of test and validation splits are left out.
        columns: The Parquet columns that make a row: numbers, or vectors (lists, tensors or
            Spark's). By default the one column of vectors, or all columns if all hold floats.

    Returns:
        An object with ``shape`` and ``len``. Indexing it with row numbers reads those rows, and
        ``to_dask()`` gives a Dask array whose workers read the files themselves.
    """
    path = Path(path).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    storage = storage_of(path)
    if storage not in ("npy", "zarr"):
        shards = list_shards(path)
        if shards.held_out:
            warn(f"{path}: {shards.note_on_held_out()}")
        return ParquetShards(path, shards, columns)
    if columns is not None:
        raise ValueError(f"columns is for Parquet, but {path} is an array without named columns")
    return open_zarr(path) if storage == "zarr" else open_npy(path)


def as_source(value: Data) -> Source | None:
    """``value`` as a source, or None if it is in memory."""
    if isinstance(value, Source):
        return value
    if isinstance(value, np.memmap):
        return MappedArray(value) if getattr(value, "_mmap", None) and value.ndim else None
    library = type(value).__module__.partition(".")[0]
    if library == "zarr":
        return ZarrArray(value)
    return DaskArray(value) if library == "dask" else None

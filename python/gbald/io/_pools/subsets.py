"""Writing some of a pool's rows to a new file, with all their columns.

In the pool's own format the rows come out as they were written, byte for byte in a text file. Only
a change of format goes through the parsed cells.
"""

import copy
import gzip
import io
import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from gbald._extras import require
from gbald._files import replacing
from gbald._source import ShardList, as_source, open_shards, storage_of
from gbald._typing import Indices
from gbald._wording import quote
from gbald.io._embeddings import read_rows, rows_path, sample_digest, write_rows
from gbald.io._pools.pool import OpenedPool
from gbald.io._tables import (
    ARRAY_SUFFIXES,
    Column,
    Columns,
    Table,
    check_folder,
    check_table_path,
    read_array,
    ris_bytes,
    suffix_of,
    text_of_rows,
    write_table,
)

_TYPED_SUFFIXES = (".parquet", ".jsonl")


def subset_files(pool: OpenedPool, path: Path) -> list[Path]:
    """Return the files that ``write_subset`` would write, or refuse a format that it cannot."""
    check_folder(path)
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        if pool.array_step is None:
            raise ValueError(f"{pool.path} is a table, so its rows cannot be written to {path}.")
        own = ".npz" if sparse.issparse(pool.inputs[0]) else ".npy"
        if suffix != own:
            raise ValueError(f"cannot write {path}: the rows of this array go in a {own} file.")
        # An older rows file of that name would be taken to describe the new array.
        return [path, rows_path(path)]
    if not (pool.table and _is_own_format(pool.table, path)):
        check_table_path(path)
    return [path]


def write_subset(pool: OpenedPool, rows: Indices, path: Path) -> Columns:
    """Write these ascending rows, all or nothing. Returns the columns, if they were converted."""
    table = pool.table
    if path.suffix.lower() in ARRAY_SUFFIXES:
        _write_array(pool, rows, path)
    elif table and _is_own_format(table, path):
        with replacing(path) as temporary:
            _write_in_own_format(table, rows.tolist(), temporary, suffix_of(path))
    else:
        columns = _columns(table, rows.tolist(), path.suffix.lower() in _TYPED_SUFFIXES)
        write_table(path, columns)
        return columns
    return {}


def _is_own_format(table: Table, path: Path) -> bool:
    if table.records:
        return path.suffix.lower() == ".ris"
    if storage_of(table.path) == "parquet":
        return path.suffix.lower() == ".parquet"
    if not table.path.is_file() or suffix_of(path) != suffix_of(table.path):
        return False  # A pipe cannot be read again.
    if table.layout.sheet is not None:
        return path.suffix.lower() == ".xlsx"
    return table.unit in ("line", "item")


def _write_in_own_format(table: Table, rows: list[int], path: Path, suffix: str) -> None:
    if table.records:
        path.write_bytes(ris_bytes(replace(table, records=[table.records[r] for r in rows]), {}))
    elif storage_of(table.path) == "parquet":
        _write_parquet(table, np.array(rows, np.int64), path)
    elif suffix == ".xlsx":
        _write_workbook(table, rows, path)
    else:
        data = text_of_rows(table, rows)
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def _write_parquet(table: Table, rows: Indices, path: Path) -> None:
    """Copy the rows a block at a time, since a folder of shards may be larger than memory."""
    with pa.OSFile(os.fspath(path), "wb") as output:
        if table.layout.shards is None:
            with pa.OSFile(os.fsencode(table.path)) as file:
                pq.write_table(pq.read_table(file).take(rows), output)
            return
        shards, first = open_shards(table.path, ShardList(table.layout.shards)), 0
        with pq.ParquetWriter(output, shards.schema) as writer:
            for block in shards.to_batches(batch_readahead=1, fragment_readahead=1):
                start, end = np.searchsorted(rows, [first, first + len(block)])
                writer.write_batch(block.take(rows[start:end] - first))
                first += len(block)


def _write_workbook(table: Table, rows: list[int], path: Path) -> None:
    """Copy cells with their types and formats. A formula becomes its result, since rows move."""
    openpyxl = require("openpyxl", "tables")
    sheet = openpyxl.load_workbook(io.BytesIO(table.path.read_bytes()), data_only=True)
    wanted = {*range(1, table.lines[0]), *(table.lines[row] for row in rows)}
    book = openpyxl.Workbook()
    book.active.title = table.layout.sheet
    old_rows = enumerate(sheet[table.layout.sheet].iter_rows(max_row=table.lines[-1]), start=1)
    for number, cells in enumerate((cells for line, cells in old_rows if line in wanted), start=1):
        for old in (cell for cell in cells if cell.value is not None):
            new = book.active.cell(number, old.column, old.value)
            new.data_type, new.number_format = old.data_type, old.number_format
            new.font = copy.copy(old.font)
    book.save(path)


def _columns(table: Table | None, rows: list[int], is_typed: bool) -> Columns:
    """Return the cells of these rows, or for a bare array the row numbers."""
    if table is None:
        return {"row": rows}
    table.find_each(column.name for column in table.columns)  # It refuses a repeated name.
    return {column.name: _cells(table, column, rows, is_typed) for column in table.columns}


def _cells(table: Table, column: Column, rows: list[int], is_typed: bool) -> Sequence[Any]:
    if column.files is not None or (column.type and re.search("binary|struct", str(column.type))):
        raise ValueError(
            f"column {quote(column.name)} of {table.path} would be lost in that format; write the "
            "rows to a .parquet file."
        )
    if column.is_vector:
        vectors = column.values[rows].tolist()
        return vectors if is_typed else list(map(json.dumps, vectors))
    # The numbers of a CSV file stay text, which keeps codes such as 007 whole.
    if is_typed and not column.is_text and table.delimiter is None:
        return column.values.take(pa.array(rows, pa.int64())).to_pylist()
    return table.words(column, rows)


def _write_array(pool: OpenedPool, rows: Indices, path: Path) -> None:
    """Write the array's rows a block at a time, and their rows file if `gbald embed` made it."""
    X = pool.inputs[0]
    if sparse.issparse(X):
        with replacing(path) as temporary, temporary.open("wb") as file:
            sparse.save_npz(file, X[rows])
        return
    if storage_of(pool.path) == "npy":  # The pool has flattened images to rows.
        X = read_array(pool.path)[0]
    source = as_source(X)
    header = {"descr": X.dtype.str, "fortran_order": False, "shape": (len(rows), *X.shape[1:])}
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        if source is None:
            file.write(X[rows].tobytes())
        else:
            for block, wanted in zip(source.blocks(), source.split(rows), strict=True):
                file.write(block[wanted].astype(X.dtype).tobytes())
    _write_rows_file(pool, rows.tolist(), path)


def _write_rows_file(pool: OpenedPool, rows: list[int], path: Path) -> None:
    embedded = read_rows(rows_path(pool.path)) if "encoder" in (pool.array_step or {}) else None
    if embedded is None or not rows:
        rows_path(path).unlink(missing_ok=True)
        return
    embedded.keys = [embedded.keys[row] for row in rows]
    embedded.columns = {n: [cells[row] for row in rows] for n, cells in embedded.columns.items()}
    embedded.digest = sample_digest(np.load(path, mmap_mode="r"))
    write_rows(rows_path(path), embedded)

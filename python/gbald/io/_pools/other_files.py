"""Rows that are given beside a pool, such as a target or a test set, and read as the pool is."""

import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from gbald._checks import as_matrix, is_frame
from gbald._source import ParquetShards, ShardList
from gbald._typing import Data
from gbald._wording import count, name_some
from gbald.io._pools.features import recipe_of
from gbald.io._pools.new_rows import Embed, follow_recipe, read_new_rows
from gbald.io._pools.opening import add_ids
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions, Recipe
from gbald.io._pools.roles import find_id
from gbald.io._pools.steps import Step, is_standardised
from gbald.io._tables import Column, ValueReader, kind_of

_ARRAY = Path("the array")


def as_rows_like(pool: OpenedPool, data: Any) -> Any:
    """Return rows that are in memory as a data frame or a matrix. A path stays as it is."""
    if isinstance(data, str | os.PathLike) or is_frame(data):
        return data
    if isinstance(data, list | tuple) and data and all(isinstance(item, str) for item in data):
        steps = [s for s in _steps(pool) if s["kind"] != "array" or "encoder" in s]
        names = [name for step in steps for name in step["columns"]]
        if len(names) != 1:
            raise ValueError("a list of texts suits only a pool with one column of texts.")
        return pa.table({names[0]: list(data)})
    return data.tocsr() if sparse.issparse(data) else as_matrix(data, "the other rows")


def _steps(pool: OpenedPool) -> list[Step]:
    steps = [step for part in pool.recipe.get("parts", ()) for step in part["steps"]]
    return steps or ([pool.array_step] if pool.array_step else [])


def read_other(
    pool: OpenedPool, data: Any, texts: Sequence[Column], options: PoolOptions
) -> OpenedPool:
    """Read a file, a data frame, an array or a list of texts, which is to match the pool.

    The file may be saved in another way than the pool, so its format is detected anew.
    """
    data = as_rows_like(pool, data)
    if not (isinstance(data, str | os.PathLike) or is_frame(data)):
        other = OpenedPool(_ARRAY, data, array_step={"kind": "array", "columns": []})
    else:
        names = [column.name for column in (*texts, *pool.kinds)]  # They help to find the header.
        has_header = pool.table is None or pool.table.has_header
        own = PoolOptions(
            columns=None if pool.smiles else names,
            decimal=options.decimal,
            header=None if has_header else False,
            usual_encoding=options.encoding,
        )
        wordy = [{"kind": "words", "columns": [column.name for column in texts]}]
        other = read_new_rows(data, own, wordy if texts else _steps(pool))
    if other.table and other.id_column is None:
        other.id_column = find_id(other.table)
    add_ids(other)
    return other


def columns_in_other(
    pool: OpenedPool, other: OpenedPool, columns: Sequence[Column], needed: Collection[Column]
) -> list[list[Column]]:
    """Pair columns of the pool with those of the other file. It must have the ``needed`` ones."""
    found = {column: other.table.get(column.name) if other.table else None for column in columns}
    missing = [column.name for column in columns if found[column] is None and column in needed]
    if missing:
        raise _lacks(pool, other, missing)
    return [[column, match] for column, match in found.items() if match]


def _lacks(pool: OpenedPool, other: OpenedPool, missing: list[str]) -> ValueError:
    has = "It is an array, without named columns"
    if other.table:
        has = f"Its columns are {name_some((c.name for c in other.table.columns), 20)}"
    return ValueError(
        f"{other.path} has no column {name_some(missing, 20)}, by which the rows of {pool.path} "
        f"are compared. {has}. Rename its columns, or leave the pool's out with `exclude=`."
    )


def vectors_of(pool: OpenedPool) -> Data:
    """Return a pool's array, fingerprints or columns of vectors, without any joined columns."""
    if pool.array_step:
        return pool.inputs[0]
    if pool.smiles or pool.path.is_dir():
        return pool.X
    return _read_vectors(pool, [c for c, kind in pool.kinds.items() if kind == "vector"])


def _read_vectors(pool: OpenedPool, columns: Sequence[Column]) -> Data:
    table = pool.table
    assert table is not None
    if table.layout.shards is not None:
        names = [column.name for column in columns]
        return ParquetShards(pool.path.absolute(), ShardList(table.layout.shards), names)
    reader = ValueReader(table)
    parts = [reader.read(c, "vector" if kind_of(c) == "vector" else "number") for c in columns]
    return parts[0] if len(parts) == 1 and parts[0].ndim == 2 else np.column_stack(parts)


def vectors_in_other(pool: OpenedPool, other: OpenedPool, vectors: Data, embed: Embed) -> Data:
    """Return the other file's rows as ``vectors_of`` has returned the pool's."""
    if pool.array_step or pool.smiles:
        step = pool.array_step or _steps(pool)[0]
        _follow(pool, other, recipe_of([step]), PoolOptions(), embed)
        found = other.X
    elif other.X is not None:
        found = other.X
    else:
        own = [column for column, kind in pool.kinds.items() if kind == "vector"]
        found = _read_vectors(other, [pair[1] for pair in columns_in_other(pool, other, own, own)])
    _check_width(pool, other, found, math.prod(vectors.shape[1:]))
    return found


def _check_width(pool: OpenedPool, other: OpenedPool, rows: Data, width: int) -> None:
    if (found := math.prod(rows.shape[1:])) != width:
        raise ValueError(
            f"{other.path} has {count(found, 'number')} a row, but {pool.path} has {width:,}."
        )


def _follow(
    pool: OpenedPool, other: OpenedPool, recipe: Recipe, options: PoolOptions, embed: Embed
) -> None:
    """Give the other rows the recipe's features, or say how they differ from the pool's."""
    steps = [step for part in recipe["parts"] for step in part["steps"]]
    table = other.table
    arrays = [step for step in steps if step["kind"] == "array"]
    if other.X is None:
        needed = [step for step in steps if step["kind"] != MOLECULE]
    else:  # An array can stand for any features that are the numbers as they came.
        needed = [s for s in steps if s["kind"] in ("category", "words") or is_standardised(s)]
    names = [name for step in needed for name in step["columns"]]
    if missing := [name for name in names if not (table and table.get(name))]:
        raise _lacks(pool, other, missing)
    if other.X is not None and needed and not arrays:
        other.X = other.array_step = None  # The pool's columns are in the table of its rows.
    if other.X is not None:
        _check_width(pool, other, other.X, arrays[0]["width"] if arrays else recipe["width"])
    elif table and arrays and "encoder" not in arrays[0]:
        vectors = [column for column in table.columns if kind_of(column) == "vector"]
        if len(vectors) != 1:
            raise ValueError(
                f"{other.path} is a table, but {pool.path} is an array. Give an array with the "
                "same columns."
            )
    follow_recipe(other, recipe, options, embed)


def read_target(
    pool: OpenedPool, data: Any, options: PoolOptions, embed: Embed
) -> tuple[Data, list[str]]:
    """Return the target's rows in the pool's features, with its vocabulary and scale, and notes."""
    wordy = [column for column, kind in pool.kinds.items() if kind == "words"]
    other = read_other(pool, data, wordy if len(wordy) == len(pool.kinds) else (), options)
    _follow(pool, other, pool.recipe, PoolOptions(decimal=options.decimal), embed)
    notes = [f"{other.path}: {note}" for note in (*other.notes, *other.warnings)]
    is_usable = np.ones(len(other), bool)
    is_usable[other.unreadable] = False
    if wordy:
        is_usable &= other.X.getnnz(axis=1) > 0
    if is_usable.all():
        return other.X, notes
    fault = "no word that the pool's texts use" if wordy else "no readable molecule"
    if not is_usable.any():
        raise ValueError(f"the target {other.path} has {fault}.")
    notes.append(f"{other.path}: left out {count(int((~is_usable).sum()), 'row')} with {fault}")
    return other.X[np.flatnonzero(is_usable)], notes

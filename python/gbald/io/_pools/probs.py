"""A model's predictions for the pool, read from a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald._source import open_source
from gbald._typing import Data
from gbald._wording import count, name_some, quote
from gbald.io._labels import IdIndex
from gbald.io._tables import (
    ARRAY_SUFFIXES,
    Table,
    TableOptions,
    ValueReader,
    kind_of,
    read_array,
    read_table,
    suffix_of,
)


def read_probs(path: Path, ids: Sequence[str], id_name: str | None = None) -> Data:
    """Return (N, C) or (N, K, C) probabilities from an array, or a table with a column a class.

    A table's rows are matched by id if it has ids, and else are in the pool's order.
    """
    probs: Data
    if path.is_dir():
        probs = open_source(path)
    elif suffix_of(path) in ARRAY_SUFFIXES:
        probs = read_array(path)[0]
    else:
        names = tuple(filter(None, ("id", id_name)))
        probs = _from_table(read_table(path, TableOptions(expected=names)), ids, names)
    if probs.shape[:1] != (len(ids),):
        raise ValueError(
            f"{path} has shape {probs.shape}, but the pool has {count(len(ids), 'row')}. Give "
            "(rows, classes) or (rows, draws, classes), with the labelled rows included."
        )
    return probs


def _from_table(table: Table, ids: Sequence[str], id_names: tuple[str, ...]) -> NDArray[Any]:
    id_column, row_column = table.get(*id_names), table.get("row")
    first = table.columns[0]
    if table.has_header and not first.named:  # a data frame's index
        row_column = row_column or first
    columns = [column for column in table.columns if column not in (id_column, row_column)]
    if not columns:
        raise ValueError(f"{table.path} has no probabilities; give it one column for each class.")
    kinds = {column: kind_of(column) for column in columns}
    if others := [
        column.name for column, kind in kinds.items() if kind not in ("number", "vector")
    ]:
        raise ValueError(
            f"{table.path} has columns that are not probabilities: {name_some(others)}. Keep only "
            "'id' or 'row', and one column for each class."
        )
    probs = np.column_stack(list(map(ValueReader(table).read, kinds, kinds.values())))
    key = id_column or row_column
    if key is None:
        return probs
    index = IdIndex(ids)
    order = np.full(len(ids), -1)
    for place, cell in enumerate(table.words(key)):
        row = index.find(cell) if id_column else index.row_number(cell)
        if row is None or order[row] >= 0:
            fault = "is not in the pool" if row is None else "is there twice"
            raise ValueError(f"{table.where(place, key)}: {quote(cell)} {fault}; delete that row.")
        order[row] = place
    if (order < 0).any():
        missing = name_some(ids[row] for row in np.flatnonzero(order < 0).tolist())
        raise ValueError(f"{table.path} has no probabilities for {missing}; every row needs them.")
    return probs[order]

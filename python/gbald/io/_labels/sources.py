"""Every form that labels come in, as one table: files, frames, mappings and tools' exports."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gbald._checks import is_frame
from gbald._tasks import Task
from gbald.io._labels import labelstudio
from gbald.io._labels.columns import CAMPAIGN_COLUMN, ID_KEY
from gbald.io._labels.ids import IdIndex, RowNumbers
from gbald.io._labels.matching import Target
from gbald.io._tables import (
    ARRAY_SUFFIXES,
    LABEL_NAMES,
    Column,
    Table,
    TableOptions,
    as_cell,
    fold,
    read_array,
    read_table,
    suffix_of,
)


def is_mapping(given: Any) -> bool:
    """Say whether labels come as pairs of id and label, as in a dict or a pandas Series."""
    return hasattr(given, "items") and not hasattr(given, "columns")


def as_text(value: Any, *, is_list: bool = False) -> str:
    """Return an id or a label from Python as text. A tensor of one number is that number."""
    if getattr(value, "shape", None) in ((), (1,)) and not isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, Collection) or isinstance(value, (str, bytes)):
        return as_cell(value)
    if is_list:
        return json.dumps([as_text(item) for item in value], ensure_ascii=False)
    raise TypeError(
        f"an id or a label is one string or number, not a {type(value).__name__}; pass "
        "dict(zip(ids, labels)), with one label a row."
    )


def label_table(
    given: Any, target: Target, options: TableOptions, label_column: str | None, task: Task
) -> Table:
    """Return labels in any form as a table."""
    if is_mapping(given):
        return _pairs_table(given, target, task)
    if is_frame(given):
        return _frame_table(given, target)
    if not isinstance(given, (str, os.PathLike)):
        raise TypeError(
            f"labels must be a path, a data frame or a mapping from id to label, not "
            f"{type(given).__name__}; try dict(zip(ids, labels))."
        )
    path = Path(given)
    if suffix_of(path) in ARRAY_SUFFIXES:
        return _array_table(path, len(target.ids), options.sheet)
    if export := labelstudio.read_export(path, options.encoding, label_column, task):
        return export
    return _file_table(path, target, options, label_column)


def _file_table(
    path: Path, target: Target, options: TableOptions, label_column: str | None
) -> Table:
    names = (*options.expected, target.id_name, ID_KEY, "id", "label")
    options = replace(options, expected=tuple(filter(None, names)))
    table = read_table(path, options)
    if options.header is None and _starts_with_an_answer(table, target):
        table = read_table(path, replace(options, header=False))
    if not table.has_header and not label_column:
        _name_as_sheet(table, target)
    return table


def _starts_with_an_answer(table: Table, target: Target) -> bool:
    """Say whether the supposed header of two columns is really an id and its label."""
    is_pair = table.has_header and len(table.columns) == 2 and not table.get(*LABEL_NAMES)
    return is_pair and target.index.exact(table.columns[0].name) is not None


def _name_as_sheet(table: Table, target: Target) -> None:
    """Give a sheet that has lost its header its names again. Older sheets name no campaign."""
    older_header = [name for name in target.header if name != CAMPAIGN_COLUMN]
    for header in (target.header, older_header):
        if len(header) == len(table.columns):
            pairs = zip(header, table.columns, strict=True)
            table.columns = [Column(name, column.text()) for name, column in pairs]
            return


def _frame_table(frame: Any, target: Target) -> Table:
    """Beside a column of ids, an index without a name is only what filtering left behind."""
    table = read_table(frame)
    keys = {ID_KEY, "id", "row", target.id_name or "id"} - {"index"}
    if table.get(*keys):
        table.columns = [c for c in table.columns if not (c.is_index and c.name == "index")]
    return table


def _pairs_table(given: Any, target: Target, task: Task) -> Table:
    pairs = list(given.items())
    keys = [as_text(key) for key, _ in pairs]
    columns = [Column("label", [as_text(label, is_list=task.has_tags) for _, label in pairs])]
    if name := _key_name(getattr(given, "index", None), keys, target):
        columns.insert(0, Column(name, keys))
    return Table(Path("answers"), columns, range(1, len(keys) + 1), "item")


def _key_name(index: Any, keys: list[str], target: Target) -> str | None:
    """Return the pool's column that a mapping's keys are from, or None if it is in row order.

    ``index`` is that of a pandas Series, and None for other mappings.
    """
    id_name, index_name = target.id_name or "row", getattr(index, "name", None)
    if index_name is not None:
        name = str(index_name)
        if name in target.columns or fold(name) in (fold(id_name), "id") or not target.id_name:
            return name
    if id_name == "index" or getattr(index, "inferred_type", "") != "integer":
        return id_name
    return _meaning_of_integer_index(keys, target)


def _meaning_of_integer_index(keys: list[str], target: Target) -> str | None:
    """The integers of a Series may be ids, or the index of the frame that the pool came from."""
    id_name, size = target.id_name or "row", len(target.ids)
    has_index = "index" in target.columns
    pool_index = target.cells("index", range(size)) if has_index else RowNumbers(size)
    if len(keys) == size and keys == list(pool_index):
        return None
    rows_by_id = list(map(target.index.exact, keys))
    rows_by_index = list(map(IdIndex(pool_index).exact, keys))
    if None in rows_by_id:
        return "index" if has_index and None not in rows_by_index else id_name
    if None not in rows_by_index and rows_by_id != rows_by_index:
        raise ValueError(
            "the index of the labels could be the pool's ids or its index. For ids, pass a dict, "
            f"or name the index {id_name!r}; else give every row, missing where it has no label."
        )
    is_bare_array = not (target.id_name or target.columns or target.header)
    if len(keys) == size and is_bare_array:
        raise ValueError(
            "the labels cover every row of an array, but their index is out of order, so they may "
            "go by position or by index. No label was taken. For positions, pass "
            "labels.reset_index(drop=True); for the index, pass labels.sort_index()."
        )
    return id_name


def _array_table(path: Path, size: int, key: str | None) -> Table:
    array = read_array(path, key)[0]
    if array.shape not in ((size,), (size, 1)):
        raise ValueError(
            f"{path} has shape {array.shape}, but labels without ids need one value for each of "
            f"the pool's {size:,} rows."
        )
    cells = [as_cell(value) for value in array.ravel().tolist()]
    return Table(path, [Column("label", cells)], range(size), "row")

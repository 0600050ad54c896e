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
from gbald._wording import count
from gbald.io._labels import labelstudio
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

# What Prodigy, Mechanical Turk and Argilla say of a label: that it stands, or what replaces it.
_VERDICTS = {
    **dict.fromkeys(("accept", "approved", "submitted"), None),
    **dict.fromkeys(("reject", "rejected", "draft", ""), ""),
    **dict.fromkeys(("ignore", "discarded"), "?"),
}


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
    names = (*options.expected, target.id_name, labelstudio.ID_KEY, "id", "label")
    options = replace(options, expected=tuple(filter(None, names)))
    table = read_table(path, options)
    first = table.columns[0]
    is_pair = table.has_header and len(table.columns) == 2 and not table.get(*LABEL_NAMES)
    if is_pair and options.header is None and target.index.exact(first.name) is not None:
        table = read_table(path, replace(options, header=False))
    if not table.has_header and len(table.columns) == len(target.header) and not label_column:
        pairs = zip(target.header, table.columns, strict=True)
        table.columns = [Column(name, column.text()) for name, column in pairs]
    return table


def _frame_table(frame: Any, target: Target) -> Table:
    """Beside a column of ids, an index without a name is only what filtering left behind."""
    table = read_table(frame)
    keys = {labelstudio.ID_KEY, "id", "row", target.id_name or "id"} - {"index"}
    if table.get(*keys):
        table.columns = [c for c in table.columns if not (c.is_index and c.name == "index")]
    return table


def _pairs_table(given: Any, target: Target, task: Task) -> Table:
    pairs = list(given.items())
    keys = [as_text(key) for key, _ in pairs]
    columns = [Column("label", [as_text(v, is_list=task.has_tags) for _, v in pairs])]
    table = Table(Path("answers"), columns, range(1, len(keys) + 1), "item")
    if name := _key_name(getattr(given, "index", None), keys, target):
        columns.insert(0, Column(name, keys))
    if name == "row" and is_frame(given) and len(keys) == len(target.ids):
        table.notes.append("took the labels' index as row numbers, although it is out of order")
    return table


def _key_name(index: Any, keys: list[str], target: Target) -> str | None:
    """Return the pool's column that a mapping's keys are from, or None if it is in row order."""
    ids, name, size = target.id_name or "row", getattr(index, "name", None), len(target.ids)
    if name is not None and str(name) in target.columns:
        return str(name)
    if name is not None and (fold(str(name)) in (fold(ids), "id") or not target.id_name):
        return str(name)
    if ids == "index" or getattr(index, "inferred_type", "") != "integer":
        return ids
    # Whole numbers in a Series may be ids, or the index of the frame that the pool came from.
    has_index = "index" in target.columns
    ours = target.cells("index", range(size)) if has_index else RowNumbers(size)
    if len(keys) == size and keys == list(ours):
        return None
    frame = IdIndex(ours)
    as_ids, as_index = ([found.exact(key) for key in keys] for found in (target.index, frame))
    if None in as_ids:
        return "index" if has_index and None not in as_index else ids
    if None not in as_index and as_ids != as_index:
        raise ValueError(
            "the index of the labels could be the pool's ids or its index. For ids, pass a dict, "
            f"or name the index {ids!r}; else give every row, missing where it has no label."
        )
    return ids


def _array_table(path: Path, size: int, key: str | None) -> Table:
    array = read_array(path, key)[0]
    if array.shape not in ((size,), (size, 1)):
        raise ValueError(
            f"{path} has shape {array.shape}, but labels without ids need one value for each of "
            f"the pool's {size:,} rows."
        )
    cells = [as_cell(value) for value in array.ravel().tolist()]
    return Table(path, [Column("label", cells)], range(size), "row")


def label_cells(table: Table, column: Column, pools: Collection[Column] = ()) -> list[str]:
    """Return a table's label cells, as the tool that wrote it means them. ``pools`` say nothing."""

    def beside(*names: str) -> list[str]:
        other = table.get(*names)
        is_tools = other and other is not column and other not in pools
        return table.words(other) if other and is_tools else [""] * len(table)

    if column.is_vector:  # lists of numbered tags, all of one length
        return [as_text(row.tolist(), is_list=True).replace('.0"', '"') for row in column.values]
    cells = table.words(column)
    if table.get("annotation_id"):  # Label Studio's flat exports spread an answer over columns
        parts = (beside(labelstudio.NEW_LABEL), beside(f"{column.name}.choices"), cells)
        return [typed or several or cell for typed, several, cell in zip(*parts, strict=True)]
    if "model" in (authors := beside("label_source")):  # an export with accepted guesses
        return ["" if who == "model" else cell for who, cell in zip(authors, cells, strict=True)]
    said = beside(f"{column.name}.status", "AssignmentStatus", "answer")
    verdicts = [cell.strip("[]\"'").casefold() for cell in said]
    if not any(verdicts) or set(verdicts) - _VERDICTS.keys():
        return cells
    if rejected := sum(verdict.startswith("reject") for verdict in verdicts):
        table.notes.append(f"left out {count(rejected, 'rejected suggestion')}")
    instead = map(_VERDICTS.get, verdicts)
    return [
        chosen or cell if other is None else other
        for other, chosen, cell in zip(instead, beside("accept"), cells, strict=True)
    ]

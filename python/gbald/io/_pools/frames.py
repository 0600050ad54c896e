"""A data frame as the ``X`` of ``select`` or ``fit``."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gbald._checks import is_frame
from gbald._typing import Metric
from gbald._warnings import warn
from gbald.io._pools.features import recipe_of
from gbald.io._pools.label_columns import columns_holding, columns_recoding, could_hold
from gbald.io._pools.opening import open_pool
from gbald.io._pools.pool import PoolOptions, Recipe
from gbald.io._pools.roles import OWN_ID_NAMES, has_id_name
from gbald.io._tables import LABEL_NAMES, Column, as_cell, column_name, fold, read_table, to_arrow

_SAMPLE_ROWS = 100


def frame_features(
    frame: Any, labels: Any = None, metric: Metric | None = None, items: Any = None
) -> tuple[Any, Recipe | None]:
    """Return what ``read_pool`` makes of a table, or a matrix as it is, and the recipe.

    The columns that ``labels`` or the ids in ``items`` were taken from are left out.
    """
    names = [column_name(name).strip() for name in _names(frame)]
    if len(frame):
        is_more_than_matrix = is_table(frame)
        left_out = _label_columns(frame, labels, is_more_than_matrix)
        if items is not None:
            left_out += _columns_equal_to(frame, items)
        if is_more_than_matrix or left_out:
            # Ids play no part here, so they may repeat.
            left_out += [name for name in names if fold(name) in OWN_ID_NAMES]
            pool = open_pool(frame, PoolOptions(exclude=left_out, metric=metric))
            for message in pool.warnings:
                warn(message)
            return pool.X, pool.recipe
    if not names or len(set(names)) < len(names):
        return frame, None
    return frame, recipe_of([{"kind": "number", "columns": [name], "width": 1} for name in names])


def is_table(frame: Any) -> bool:
    """Say whether a frame is more than a matrix: it has text, vectors, gaps, ids or labels."""
    named = (Column(name, None) for name in _names(frame) if isinstance(name, str))
    if any(has_id_name(column) or fold(column.name) in LABEL_NAMES for column in named):
        return True
    if _is_pandas(frame):  # Converting it to Arrow would copy a large matrix.
        frame = (frame if frame.ndim > 1 else frame.to_frame()).infer_objects()
        is_plain = all(getattr(kind, "kind", "O") in "biuf" for kind in set(frame.dtypes))
        return not is_plain or bool(frame.isna().any(axis=None))
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    return any(
        not any(is_a(column.type) for is_a in tests)
        or pc.any(pc.is_null(column, nan_is_null=True)).as_py()
        for column in to_arrow(frame).columns
    )


def _is_pandas(frame: Any) -> bool:
    return hasattr(frame, "iloc")


def _names(frame: Any) -> list[Any]:
    """Return the names of a frame's columns. A single column has none."""
    if isinstance(frame, (pa.Table, pa.RecordBatch)):
        return list(frame.column_names)
    return list(frame.columns) if hasattr(type(frame), "columns") else []


def _columns_equal_to(frame: Any, values: Any) -> list[str]:
    names = [name for name in _names(frame) if np.array_equal(np.asarray(frame[name]), values)]
    return [column_name(name).strip() for name in names]


def _label_columns(frame: Any, labels: Any, is_more_than_matrix: bool) -> list[str]:
    """Return the columns that ``labels`` came from, by their names or else by their values."""
    if labels is None or len(_names(frame)) < 2:
        return []
    found = []
    for name, values in _columns_of(labels):
        is_named = name is not None and name in _names(frame)
        # Unrelated frames share the names 0, 1, 2..., and a name outlives a change such as x > 0.
        is_same_name_enough = is_more_than_matrix and isinstance(name, str)
        if is_named and (is_same_name_enough or _is_taken_from(frame[name], values)):
            found.append(column_name(name).strip())
        elif is_more_than_matrix or len(values) == len(frame):
            found += _columns_with_values(frame, values)
    return found


def _columns_of(labels: Any) -> list[tuple[Any, Any]]:
    """Return the name, if any, and the values of the labels' one column, or of each tag's."""
    if is_frame(labels):
        names = _names(labels)
        if len(set(names)) < len(names):
            return []
        return [(name, labels[name]) for name in names] or [(getattr(labels, "name", None), labels)]
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        return [(None, values) for values in labels.T]
    is_column = isinstance(labels, (list, tuple)) or getattr(labels, "ndim", None) == 1
    return [(None, labels)] if is_column else []


def _is_taken_from(column: Any, labels: Any) -> bool:
    if _is_pandas(column) and _is_pandas(labels) and isinstance(labels.name, (int, np.integer)):
        is_aligned = column.index.is_unique and labels.index.isin(column.index).all()
        return bool(is_aligned and column.loc[labels.index].equals(labels))
    numbers, given = np.asarray(column), np.asarray(labels)
    is_alike = given.dtype.kind in ("b" if numbers.dtype.kind == "b" else "iuf")
    return is_alike and bool(np.isin(given[~np.isnan(given)], numbers).all())


def _columns_with_values(frame: Any, values: Any) -> list[str]:
    if is_frame(values):
        labels = to_arrow(values).columns[-1].to_pylist()
    else:
        labels = values.tolist() if hasattr(values, "tolist") else list(values)
    if not all(label is None or np.isscalar(label) for label in labels):
        return []
    # The first rows rule out nearly every column, so that a large frame is not converted whole.
    top = frame.iloc[:_SAMPLE_ROWS] if _is_pandas(frame) else frame[:_SAMPLE_ROWS]
    likely = {column.name for column in could_hold(labels, read_table(top).columns)}
    names = [name for name in _names(frame) if column_name(name).strip() in likely]
    found = columns_holding(labels, _read_columns(frame, names))
    found += columns_recoding(labels, _read_columns(frame, _as_full_as(frame, labels)))
    return [column.name for column in found]


def _as_full_as(frame: Any, labels: list[Any]) -> list[Any]:
    """Return the names of the columns that have gaps, and as many values as there are labels."""
    size = sum(as_cell(label) != "" for label in labels)
    if size == len(frame):
        return []
    if _is_pandas(frame):
        sizes = frame.count().tolist()
    else:
        sizes = [len(frame) - column.null_count for column in to_arrow(frame).columns]
    return [name for name, own in zip(_names(frame), sizes, strict=True) if own == size]


def _read_columns(frame: Any, names: list[Any]) -> list[Column]:
    if not names:
        return []
    table = read_table(frame[names] if _is_pandas(frame) else frame.select(names))
    return [column for column in table.columns if not column.is_index]

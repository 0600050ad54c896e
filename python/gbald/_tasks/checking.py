"""Check the labels that a user passes as a list, an array or a frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from gbald._checks import as_array, as_rows, first_occurrences
from gbald._tasks.base import Labels, Task
from gbald._tasks.classification import CLASSIFICATION, COLLECTIONS, as_classes
from gbald._typing import Array, Data, Indices


def as_labels(
    labeled: Data | None,
    labels: Data | None,
    n_rows: int,
    task: Task = CLASSIFICATION,
    classes: Data | None = None,
) -> Labels:
    """Check ``labels``, which go with the ``labeled`` rows of a pool of ``n_rows``.

    Without ``labeled`` they go with all rows, and are missing where there is none yet.
    """
    if isinstance(labeled, set | frozenset) and labeled:
        raise TypeError("labeled is a set, which has no order to pair values by; pass a list")
    names = None if classes is None else _names(classes, task)
    if names is None and task.has_tags and hasattr(labels, "columns"):
        names = _names(list(getattr(labels, "column_names", None) or labels.columns), task)  # type: ignore[union-attr]
    rows, cells = as_rows(labeled, "labeled", n_rows), _cells(labels, "labels")
    if len(cells) == n_rows != len(rows):
        if labeled is None:
            rows = np.flatnonzero(~(_missing(cells) | _blank(cells)))
        if labeled is None or hasattr(labels, "to_numpy"):
            cells = cells[rows]
            if task.one_class_per_row and cells.dtype.kind == "f" and (cells % 1 == 0).all():
                cells = cells.astype(np.int64)  # The gaps had made them floats.
    if len(cells) != len(rows) or cells.ndim > (2 if task.has_tags else 1):
        hint = "; for several tags a row pass task='multilabel'" if cells.ndim == 2 else ""
        raise ValueError(
            f"labels has shape {cells.shape}, but labeled names {len(rows)} rows; give one "
            f"{task.label_noun} for each labelled row, in the same order{hint}"
        )
    if (missing := _missing(cells)).any():
        raise ValueError(
            f"labels has no {task.label_noun} for row {rows[missing][0]} ({cells[missing][0]}); "
            "leave that row out of labeled"
        )
    values, names = task.check_values(rows, cells, names)
    keep = _without_repeats(rows, values)
    return Labels(task, rows[keep], values[keep], names)


def _cells(labels: Data | None, name: str) -> Array:
    """One entry a row. Python's own values stay objects, or NumPy would make NaN a string."""
    if labels is None:
        return np.empty(0, np.int64)
    if isinstance(labels, list | tuple) and any(isinstance(row, COLLECTIONS) for row in labels):
        return np.fromiter(labels, object, len(labels))
    cells = as_array(labels, name)
    if cells.ndim == 0:
        raise TypeError(f"{name} must be a list or an array, not {type(labels).__name__}")
    listed = isinstance(labels, list | tuple) and cells.dtype.kind in "US"
    return np.array(labels, object) if listed else cells


def _missing(cells: Array) -> Array:
    """Which rows hold nothing but None, NaN or pandas' NA."""
    if cells.dtype.kind == "O":
        blank = np.fromiter(map(_is_missing, cells.flat), bool).reshape(cells.shape)
    else:
        blank = cells != cells
    return np.asarray(blank.all(axis=tuple(range(1, cells.ndim))))


def _blank(cells: Array) -> Array:
    """Which rows hold a text of nothing but spaces, as an empty cell of a file is read."""
    if cells.dtype.kind not in "OUT":
        return np.zeros(len(cells), bool)
    return np.array([isinstance(cell, str) and not cell.strip() for cell in cells.tolist()], bool)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, COLLECTIONS):
        return len(cell) > 0 and all(map(_is_missing, cell))
    return cell is None or str(cell == cell) != "True"  # pandas' NA has no truth value.


def _names(classes: Data, task: Task) -> Array:
    if not task.has_classes:
        raise ValueError("a regression has no classes; drop classes, or change task")
    if isinstance(classes, set | frozenset):
        raise TypeError("classes is a set, which has no order; pass a list")
    cells = _cells(classes, "classes")
    if cells.ndim != 1 or not len(cells):
        raise ValueError(f"classes must be a list of one name or more, but has shape {cells.shape}")
    names = as_classes(np.arange(len(cells)), cells, "classes")
    distinct, counts = np.unique(names, return_counts=True)
    if counts.max() > 1:
        raise ValueError(f"classes names {distinct.tolist()[counts.argmax()]!r} twice")
    return names


def _without_repeats(rows: Indices, values: Array) -> Indices:
    """The positions at which each row is first named."""
    keep = first_occurrences(rows)
    if len(keep) < len(rows):
        seen: dict[int, object] = {}
        for row, label in zip(rows.tolist(), values.tolist(), strict=True):
            if seen.setdefault(row, label) != label:
                raise ValueError(
                    f"labeled names row {row} twice, with labels {seen[row]!r} and {label!r}"
                )
    return keep

"""Check the labels that are passed as a list, an array or a frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gbald._checks import as_array, as_rows, first_occurrences
from gbald._tasks.base import Label, Labels, Task
from gbald._tasks.classification import CLASSIFICATION, COLLECTIONS, as_classes
from gbald._tasks.new_classes import admit_classes
from gbald._tasks.no_label import find_non_labels, is_failure
from gbald._tasks.rules import Rules, as_missing_labels, name_of
from gbald._typing import Array, Data, Indices


def as_labels(
    labeled: Data | None,
    labels: Data | None,
    n_rows: int,
    task: Task = CLASSIFICATION,
    classes: Data | None = None,
) -> Labels:
    """Pair ``labels`` with the ``labeled`` rows of a pool of ``n_rows``, and take them as they are.

    Without ``labeled`` they go with all rows, and are None or NaN where there is no label yet.
    This is for labels that are already known to be good. A user's go to ``admit_labels``.
    """
    names = _class_names(labels, task, classes)
    rows, cells = _pair(labeled, labels, n_rows, task)
    is_gap = _is_empty(cells)
    if labeled is not None:
        _refuse_gaps(rows, cells, is_gap, task)
    return _without_gaps(rows, cells, is_gap, task, names)


def labels_by_row(labels: Mapping[int, Label], n_rows: int, task: Task) -> Labels | None:
    """Return labels that were checked when they were read, in a form that ``select`` trusts."""
    return as_labels(list(labels), list(labels.values()), n_rows, task) if labels else None


def admit_labels(
    labeled: Data | None,
    labels: Data | None,
    n_rows: int,
    task: Task = CLASSIFICATION,
    classes: Data | None = None,
    missing_label: Any = None,
) -> Labels:
    """Do what ``as_labels`` does, and check the values by the same rules as a file's labels."""
    if isinstance(labels, Labels):  # checked already, by another part of gbald
        return labels
    return _admit(labeled, labels, n_rows, task, classes, missing_label, may_fail=False)[0]


def admit_measurements(
    labeled: Data | None,
    labels: Data | None,
    n_rows: int,
    task: Task,
    classes: Data | None = None,
    missing_label: Any = None,
) -> tuple[Labels, Indices]:
    """Do what ``admit_labels`` does, and also return the rows whose measurement failed.

    Those are the rows of ``labeled`` that have no value, and any row that has an infinity or
    the word ``failed``.
    """
    if isinstance(labels, Labels):
        known, tried = labels, as_rows(labeled, "labeled", n_rows)
    else:
        known, tried = _admit(labeled, labels, n_rows, task, classes, missing_label, may_fail=True)
    return known, np.setdiff1d(tried, known.rows)


def _admit(
    labeled: Data | None,
    labels: Data | None,
    n_rows: int,
    task: Task,
    classes: Data | None,
    missing_label: Any,
    *,
    may_fail: bool,
) -> tuple[Labels, Indices]:
    """Return the labels, and the rows that were labelled or measured without giving a value."""
    names = _class_names(labels, task, classes)
    declared = [] if names is None else list(map(name_of, names.tolist()))
    rules = Rules(task, declared, missing=as_missing_labels(missing_label), keeps_zeros=True)
    rows, cells = _pair(labeled, labels, n_rows, task)

    if may_fail and cells.dtype.kind in "OUT" and cells.ndim == 1:
        # One cell with the word "failed" makes a CSV reader take the whole column as text.
        cells = np.fromiter(map(_number_if_written, cells), object, len(cells))
    has_failed = _has_failed(cells) if may_fail else np.zeros(len(rows), bool)
    is_gap = _is_empty(cells) | has_failed
    texts, codes = _coded_texts(cells[~is_gap], rules)
    uses = Counter({"": n_rows - len(codes)})  # All other rows count as empty cells.
    for text, size in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text is not None:
            uses[text] += size
    # Rows that the caller names as labelled are believed to be, unless most of them have -1.
    is_whole_pool = len(rows) == n_rows and (labeled is None or 2 * uses["-1"] > n_rows)
    non_labels = find_non_labels(+uses, rules, is_whole_pool=is_whole_pool)
    is_declared_gap = np.zeros(len(rows), bool)
    is_declared_gap[~is_gap] = np.array([text in rules.missing for text in texts], bool)[codes]
    is_gap[~is_gap] = np.array([text in non_labels for text in texts], bool)[codes]
    if labeled is not None and not may_fail:
        _refuse_gaps(rows, cells, is_gap & ~is_declared_gap, task)

    known = _without_gaps(rows, cells, is_gap, task, names)
    if task.has_classes and names is None:
        are_examples = labels is not None and len(labels) < n_rows
        admit_classes(_class_uses(known), replace(rules, are_examples=are_examples))
    return known, rows[has_failed if labeled is None else is_gap]


def _class_names(labels: Data | None, task: Task, classes: Data | None) -> Array | None:
    """Return the classes that the caller listed, or the tags that head a frame's columns."""
    if classes is None and task.has_tags and hasattr(labels, "columns"):
        classes = list(getattr(labels, "column_names", None) or labels.columns)  # type: ignore[union-attr]
    if classes is None:
        return None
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


def _pair(
    labeled: Data | None, labels: Data | None, n_rows: int, task: Task
) -> tuple[Indices, Array]:
    """Return the rows that the labels are about, and one cell for each."""
    if isinstance(labeled, set | frozenset) and labeled:
        raise TypeError("labeled is a set, which has no order to pair values by; pass a list")
    rows, cells = as_rows(labeled, "labeled", n_rows), _cells(labels, "labels")
    if len(cells) == n_rows != len(rows):
        if labeled is None:
            rows = np.arange(n_rows)
        elif hasattr(labels, "to_numpy"):  # a whole column of a frame
            cells = _as_integers_again(cells[rows], task)
    if len(cells) != len(rows) or cells.ndim > (2 if task.has_tags else 1):
        hint = "; for several tags a row pass task='multilabel'" if cells.ndim == 2 else ""
        raise ValueError(
            f"labels has shape {cells.shape}, but labeled names {len(rows)} rows; give one "
            f"{task.label_noun} for each labelled row, in the same order{hint}"
        )
    return rows, cells


def _cells(labels: Data | None, name: str) -> Array:
    """Return one entry a row. A list's values stay objects, or NumPy would make NaN a string."""
    if labels is None:
        return np.empty(0, np.int64)
    if isinstance(labels, list | tuple) and any(isinstance(row, COLLECTIONS) for row in labels):
        return np.fromiter(labels, object, len(labels))
    cells = as_array(labels, name)
    if cells.ndim == 0:
        raise TypeError(f"{name} must be a list or an array, not {type(labels).__name__}")
    is_list_of_strings = isinstance(labels, list | tuple) and cells.dtype.kind in "US"
    return np.array(labels, object) if is_list_of_strings else cells


def _is_empty(cells: Array) -> Array:
    """Return which rows hold nothing but None, NaN, pandas' NA or spaces."""
    if cells.dtype.kind in "OUT":
        is_empty = np.fromiter(map(_is_empty_cell, cells.flat), bool).reshape(cells.shape)
    else:
        is_empty = cells != cells
    return np.asarray(is_empty.all(axis=tuple(range(1, cells.ndim))))


def _number_if_written(cell: Any) -> Any:
    try:
        return float(cell) if isinstance(cell, str) else cell
    except ValueError:
        return cell


def _has_failed(cells: Array) -> Array:
    marks = (
        is_failure(cell) if isinstance(cell, str) else str(cell) in ("inf", "-inf")
        for cell in cells.tolist()
    )
    return np.fromiter(marks, bool, len(cells))


def _is_empty_cell(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, COLLECTIONS):
        return len(cell) > 0 and all(map(_is_empty_cell, cell))
    return cell is None or str(cell == cell) != "True"  # pandas' NA has no truth value.


def _coded_texts(cells: Array, rules: Rules) -> tuple[list[str | None], Indices]:
    """Return the distinct values as text, and each row's position among them.

    A row of tags has the text None, unless it holds only a value that means "no label".
    """
    if cells.ndim == 1 and cells.dtype.kind != "O":
        distinct, codes = np.unique(cells, return_inverse=True)
        return [name_of(value).strip() for value in distinct], codes

    def text_of(cell: Any) -> str | None:
        if not isinstance(cell, COLLECTIONS):
            return name_of(cell).strip()
        items = set(map(name_of, cell)) if rules.missing else set()
        return items.pop() if len(items) == 1 and items <= set(rules.missing) else None

    code_of: dict[str | None, int] = {}
    found = [code_of.setdefault(text_of(cell), len(code_of)) for cell in cells]
    return list(code_of), np.array(found, np.int64)


def _refuse_gaps(rows: Indices, cells: Array, is_gap: Array, task: Task) -> None:
    if is_gap.any():
        first = is_gap.argmax()
        cell = cells[first : first + 1]
        advice = "leave that row out of labeled"
        if task.one_class_per_row and not _is_empty(cell).all():
            advice += " or pass `missing_label=`; if it is a class, list the classes in `classes=`"
        fault = f"labels has no {task.label_noun} for row {rows[first]} ({cell.tolist()[0]!r})"
        raise ValueError(f"{fault}; {advice}")


def _without_gaps(
    rows: Indices, cells: Array, is_gap: Array, task: Task, names: Array | None
) -> Labels:
    rows, cells = rows[~is_gap], cells[~is_gap]
    if is_gap.any():
        cells = _as_integers_again(cells, task)
    values, names = task.check_values(rows, cells, names)
    keep = _without_repeats(rows, values)
    return Labels(task, rows[keep], values[keep], names)


def _as_integers_again(cells: Array, task: Task) -> Array:
    """Return numbered classes as integers. The NaN in their column's gaps had made them floats."""
    if task.one_class_per_row and cells.dtype.kind == "f" and _are_whole(cells):
        return cells.astype(np.int64)
    return cells


def _are_whole(numbers: Array) -> bool:
    return bool((np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all())


def _class_uses(known: Labels) -> Counter[str]:
    """Return how many rows have each class or tag."""
    if known.names is not None:
        names, counts = known.names, known.values.sum(axis=0)
    elif known.values.dtype.kind == "f" and not _are_whole(known.values):
        return Counter()  # ``Labels.classes`` refuses fractions, but only if a model needs them.
    else:
        names, counts = np.unique(known.values, return_counts=True)
    return +Counter(dict(zip(map(name_of, names.tolist()), counts.tolist(), strict=True)))


def _without_repeats(rows: Indices, values: Array) -> Indices:
    """Return the positions at which each row is first named. A row must not have two labels."""
    keep = first_occurrences(rows)
    if len(keep) < len(rows):
        seen: dict[int, object] = {}
        for row, label in zip(rows.tolist(), values.tolist(), strict=True):
            if seen.setdefault(row, label) != label:
                raise ValueError(
                    f"labeled names row {row} twice, with labels {seen[row]!r} and {label!r}"
                )
    return keep

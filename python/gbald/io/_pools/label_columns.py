"""Finds the column that labels were taken from, which must not be among the features."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gbald.io._pools.steps import meaning_of
from gbald.io._tables import Column, as_cell

_SAMPLE_ROWS = 100
#: With fewer rows, a full column can equal the labels by chance.
_FEWEST_ROWS = 10
#: What a column of labels may hold in the rows that have no label yet.
_UNLABELLED = {"", -1.0}


def columns_holding(labels: Sequence[Any], columns: Iterable[Column]) -> list[Column]:
    """Return the columns that hold these labels and nothing else.

    The labels are those of all rows, or of some rows in any order.
    """
    meanings = _meanings(labels)
    counts = Counter(meaning for meaning in meanings if meaning != "")
    return [column for column in could_hold(labels, columns) if _holds(column, meanings, counts)]


def columns_recoding(labels: Sequence[Any], columns: Iterable[Column]) -> list[Column]:
    """Return the columns that hold these labels under other names, such as yes and no for 1 and 0.

    Such a column has gaps, and its other cells are the labels of some rows, in the rows' order.
    """
    given = [meaning for meaning in _meanings(labels) if meaning != ""]
    classes = len(set(given))
    if len(given) < _FEWEST_ROWS or not 1 < classes <= len(given) / 2:
        return []
    found = []
    for column in columns:
        if column.is_vector or not _has_few_values(column, classes):
            continue
        cells = _meanings(column.values.to_pylist())
        filled = [cell for cell in cells if cell != ""]
        if len(given) == len(filled) < len(cells):
            pairs = set(zip(given, filled, strict=True))
            if len(pairs) == len(set(filled)) == classes:
                found.append(column)
    return found


def _has_few_values(column: Column, classes: int) -> bool:
    """Say whether the first rows have no more values than the classes and a gap. That is quick."""
    return len(column.values[:_SAMPLE_ROWS].unique()) <= classes + 1


def could_hold(labels: Sequence[Any], columns: Iterable[Column]) -> list[Column]:
    """Return the columns whose first rows have no other values than the labels have."""
    allowed = set(_meanings(labels)) | _UNLABELLED
    return [
        column
        for column in columns
        if not column.is_vector
        and all(
            meaning_of(as_cell(value)) in allowed
            for value in column.values[:_SAMPLE_ROWS].to_pylist()
        )
    ]


def columns_holding_by_row(labels: Mapping[int, Any], columns: Sequence[Column]) -> list[Column]:
    """Return the columns that hold the labels of these rows, or say which rows have one tag."""
    given = [labels[row] for row in sorted(labels)]
    if not all(isinstance(label, tuple) for label in given):
        return [*columns_holding(given, columns), *columns_recoding(given, columns)]
    tags = {tag for label in given for tag in label}
    for_each_tag = ([tag in label for label in given] for tag in sorted(tags))
    return [column for has_tag in for_each_tag for column in columns_holding(has_tag, columns)]


def _holds(column: Column, meanings: list[Any], counts: Counter[Any]) -> bool:
    if not counts:
        return False
    cells = _meanings(column.values.to_pylist())
    if len(meanings) == len(cells):
        is_telling = "" in cells or (len(cells) >= _FEWEST_ROWS and len(counts) > 1)
        return is_telling and cells == meanings
    return Counter(cell for cell in cells if cell in counts or cell not in _UNLABELLED) == counts


def _meanings(values: Sequence[Any]) -> list[Any]:
    distinct = {value: meaning_of(as_cell(value)) for value in set(values)}
    return [distinct[value] for value in values]

"""The task in which each row has any number of tags."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._checks import as_floats
from gbald._statistics import Votes
from gbald._tasks.base import CellReader, Label, Labels, Task
from gbald._tasks.classification import CLASSIFICATION, COLLECTIONS, as_classes, check_listed
from gbald._tasks.merging import Merged, merge_tags
from gbald._typing import Array, Floats, Indices


class Multilabel(Task):
    """Each tag is a choice between yes and no, with its own sigmoid and log loss."""

    name = "multilabel"
    label_noun = "list of tags"
    default_scoring = "micro_average_precision"
    has_classes = True
    one_class_per_row = False
    has_tags = True

    def check_values(
        self, rows: Indices, cells: Array, names: Array | None
    ) -> tuple[Array, Array | None]:
        return _tags(rows, cells, names)

    def parse(self, cell: str, reader: CellReader) -> Label:
        return tuple(sorted(set(map(reader.as_class, reader.values(cell)))))

    def encode(self, labels: Labels) -> Floats:
        return labels.values.reshape(len(labels), labels.width).astype(np.float64)

    def base_rate(self, targets: Floats) -> Floats:
        # Half a row of each answer keeps every rate above 0 and below 1.
        return ((targets.sum(axis=0) + 0.5) / (len(targets) + 1)).astype(np.float32)

    def base_scores(self, base_rate: Floats) -> Floats:
        return np.log(base_rate / (1 - base_rate))

    def score_gain(self, base_rate: Floats) -> Floats:
        return 2.5 / np.sqrt(base_rate * (1 - base_rate))

    def link(self, scores: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -scores), out=scores)

    def inverse_link(self, outputs: Floats, floor: float) -> Floats:
        return np.log(outputs + floor) - np.log((1 - outputs).clip(0) + floor)

    def loss(self, scores: Floats, targets: Floats) -> Floats:
        losses = (np.logaddexp(0, scores) - targets * scores).sum(axis=1)
        self.link(scores)
        return losses

    def misfit(self, losses: Floats, random: float, width: int) -> tuple[float, Floats, float]:
        return losses.sum(), np.ones(len(losses)), 0.0

    def decide(self, outputs: Floats) -> Array:
        return outputs > 0.5

    def decode(self, decisions: Array, classes: Any) -> list[Label]:
        return [tuple(classes[has_tag].tolist()) for has_tag in decisions.astype(bool)]

    def chance_of_being_right(self, outputs: Floats) -> Floats:
        return np.maximum(outputs, 1 - outputs).prod(axis=1)

    def error(self, labels: Labels, outputs: Floats) -> Floats:
        """The error of a row is that of its least likely tag."""
        return np.abs(outputs - labels.values).max(axis=1)

    def share_changed(self, old: Sequence[Any], new: Sequence[Any], tolerance: float) -> float:
        """A row counts by the share of its old and new tags that are not in both."""
        pairs = [(set(a), set(b)) for a, b in zip(old, new, strict=True)]
        return float(np.mean([len(a ^ b) / max(len(a | b), 1) for a, b in pairs]))

    def merge(
        self, votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
    ) -> Merged:
        return merge_tags(votes, decided, outputs, classes)

    def from_stored(self, text: str) -> Label:
        return tuple(json.loads(text))


MULTILABEL = Multilabel()


def _tags(rows: Indices, cells: Array, names: Array | None) -> tuple[Array, Array]:
    if cells.ndim == 1 and _is_matrix(cells, names):
        cells = np.array(cells.tolist())
    if cells.ndim == 2 and cells.dtype.kind != "U":
        matrix = as_floats(cells, "labels")
        if (bad := ~np.isin(matrix, (0, 1)).all(axis=1)).any():
            raise ValueError(
                f"a matrix of tags must hold 0 or 1, but row {rows[bad.argmax()]} of labels holds "
                f"{matrix[bad.argmax()].tolist()}; or give a list of tags a row"
            )
        if names is not None and len(names) != matrix.shape[1]:
            raise ValueError(f"labels has {matrix.shape[1]} columns, but classes has {len(names)}")
        return matrix == 1, np.arange(matrix.shape[1]) if names is None else names
    for row, cell in zip(rows, cells, strict=True):
        if not isinstance(cell, COLLECTIONS):
            raise TypeError(
                f"labels must be a 0/1 matrix or a list of tags a row, but row {row} has {cell!r}"
            )
    owners = np.repeat(np.arange(len(rows)), [len(cell) for cell in cells])
    tags = as_classes(rows[owners], np.fromiter((tag for cell in cells for tag in cell), object))
    check_listed(rows[owners], tags, names)
    each = Labels(CLASSIFICATION, rows[owners], tags, names)
    matrix = np.zeros((len(rows), each.width), bool)
    if len(tags):
        matrix[owners, each.codes] = True
    return matrix, each.classes


def _is_matrix(cells: Array, names: Array | None) -> bool:
    """Whether lists are the rows of a 0/1 matrix, and not lists of the tags 0 and 1."""
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in cells}
    if (
        len(widths) != 1
        or not (width := widths.pop())
        or (names is not None and width != len(names))
    ):
        return False
    return all(cell in (0, 1) for row in cells for cell in row)

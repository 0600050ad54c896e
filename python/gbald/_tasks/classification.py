"""The task in which each row has exactly one class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._statistics import Votes
from gbald._tasks.base import CellReader, Label, Labels, Task
from gbald._tasks.merging import Merged, merge_classes
from gbald._typing import Array, Floats, Indices

#: The types of a cell that holds several labels.
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Classification(Task):
    """Outputs are a softmax over the classes, and the loss is the log loss."""

    name = "classification"
    label_noun = "class"
    default_scoring = "accuracy"
    has_classes = True
    one_class_per_row = True
    has_tags = False

    def check_values(
        self, rows: Indices, cells: Array, names: Array | None
    ) -> tuple[Array, Array | None]:
        values = as_classes(rows, cells)
        check_listed(rows, values, names)
        return values, names

    def parse(self, cell: str, reader: CellReader) -> Label:
        return reader.as_class(reader.one_value(cell))

    def encode(self, labels: Labels) -> Floats:
        return (labels.codes[:, None] == np.arange(labels.width)).astype(np.float32)

    def base_rate(self, targets: Floats) -> Floats:
        # Picked rows are not a sample, so the classes' shares among them say little.
        return np.full(targets.shape[1], 1 / targets.shape[1], np.float32)

    def score_gain(self, base_rate: Floats) -> Floats:
        return np.full_like(base_rate, 5)

    def link(self, scores: Floats) -> Floats:
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=-1, keepdims=True)
        return scores

    def inverse_link(self, outputs: Floats, floor: float) -> Floats:
        return np.log(outputs + floor)

    def loss(self, scores: Floats, targets: Floats) -> Floats:
        scores -= scores.max(axis=1, keepdims=True)
        true_class_scores = np.einsum("ij,ij->i", scores, targets)
        scores.clip(-60, None, out=scores)  # Lower scores give subnormal numbers, which are slow.
        sums = np.exp(scores, out=scores).sum(axis=1)
        scores /= sums[:, None]
        return np.log(sums) - true_class_scores

    def misfit(self, losses: Floats, random: float, width: int) -> tuple[float, Floats, float]:
        true_class = np.exp(-losses)
        chances = (1 - random) * true_class + random / width
        by_random = ((true_class - 1 / width) / chances).sum()
        return -np.log(chances).sum(), (1 - random) * true_class / chances, by_random

    def decide(self, outputs: Floats) -> Array:
        return outputs.argmax(axis=1)[:, None]

    def decode(self, decisions: Array, classes: Any) -> list[Label]:
        return list(classes[decisions[:, 0].astype(np.int64)].tolist())

    def chance_of_being_right(self, outputs: Floats) -> Floats:
        return outputs.max(axis=1)

    def error(self, labels: Labels, outputs: Floats) -> Floats:
        return 1 - outputs[np.arange(len(labels)), labels.codes].astype(np.float64)

    def share_changed(self, old: Sequence[Any], new: Sequence[Any], tolerance: float) -> float:
        return float(np.mean([a != b for a, b in zip(old, new, strict=True)]))

    def merge(
        self, votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
    ) -> Merged:
        return merge_classes(votes, decided, outputs, classes)

    def from_stored(self, text: str) -> Label:
        return text


CLASSIFICATION = Classification()


def as_classes(rows: Indices, cells: Array, name: str = "labels") -> Array:
    """Return the cells as an array of strings or of numbers, or refuse them."""
    if cells.dtype.kind not in "Of":
        return cells
    labels = cells.tolist()
    for row, label in zip(rows, labels, strict=True):
        number = isinstance(label, int | float | np.number | np.bool_)
        if not (isinstance(label, str | bytes) or (number and abs(label) < np.inf)):
            several = isinstance(label, COLLECTIONS)
            advice = "pass task='multilabel'" if several else "leave that row out of labeled"
            raise ValueError(f"{name} has no class for row {row} ({label!r}); {advice}")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise TypeError(f"{name} mixes strings and numbers, first at row {row}; use one kind")
    return np.array(labels) if cells.dtype.kind == "O" else cells


def check_listed(rows: Indices, values: Array, names: Array | None) -> None:
    """Refuse a class that is not among the ``names`` that the caller listed."""
    if names is not None:
        known = set(names.tolist())
        for row, value in zip(rows, values.tolist(), strict=True):
            if value not in known:
                raise ValueError(f"labels has {value!r} for row {row}, which is not among classes")

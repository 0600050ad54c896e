"""What every task provides, and the checked labels that it works on.

Shapes, for n rows and C classes or tags. A regression has C = 1.

- *values* are the labels as ``Labels`` holds them.
- *targets* are (n, C) numbers that a model is fitted to.
- *scores* are a model's (n, C) raw outputs: logits, or standardised values.
- *outputs* are (n, C) probabilities, or values.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from gbald._statistics import Votes
from gbald._tasks.merging import Merged
from gbald._typing import Array, Floats, Indices

TaskName = Literal["classification", "multilabel", "regression"]
#: The label of one row of a campaign or a file: a class, its tags in sorted order, or a number.
Label = str | tuple[str, ...] | float


class CellReader(Protocol):
    """Reads the text of a label cell, as the file that it is from spells its values."""

    def one_value(self, cell: str) -> str:
        """Return the only value in a cell, or "" for an empty list. Several are refused."""

    def values(self, cell: str) -> list[str]:
        """Return all the values that are listed or joined in a cell."""

    def as_class(self, value: str) -> str:
        """Return the name of the class or tag that a value stands for."""

    def as_number(self, value: str) -> float:
        """Return the number that a value stands for, or refuse it."""


@dataclass(frozen=True)
class Task(ABC):
    """One kind of label. It has no state, so two objects of the same class are equal."""

    #: What users write in ``task=``, and what stored files hold.
    name: ClassVar[TaskName]
    #: What messages call the label of one row.
    label_noun: ClassVar[str]
    #: The scikit-learn scorer that simulations use by default.
    default_scoring: ClassVar[str]
    #: Whether labels name classes or tags, so that a model's outputs are probabilities.
    has_classes: ClassVar[bool]
    #: Whether each row has exactly one class, so that its probabilities sum to 1.
    one_class_per_row: ClassVar[bool]
    #: Whether a row's label is a list, which can name any number of classes.
    has_tags: ClassVar[bool]

    @abstractmethod
    def check_values(
        self, rows: Indices, cells: Array, names: Array | None
    ) -> tuple[Array, Array | None]:
        """Return the values and class names for ``Labels``, from one cell for each of ``rows``."""

    @abstractmethod
    def parse(self, cell: str, reader: CellReader) -> Label:
        """Return the label in a cell of a file, or "" if the cell has none after all."""

    @abstractmethod
    def encode(self, labels: Labels) -> Floats:
        """Return the targets."""

    def centre_and_scale(self, targets: Floats) -> tuple[float, float]:
        """Return what to subtract from the targets and divide them by, before a fit."""
        return 0.0, 1.0

    @abstractmethod
    def base_rate(self, targets: Floats) -> Floats:
        """Return the (C,) scaled target to predict for a row that is far from every label."""

    def base_scores(self, base_rate: Floats) -> Floats:
        """Return the (C,) scores whose outputs are the ``base_rate``."""
        return np.zeros_like(base_rate)

    @abstractmethod
    def score_gain(self, base_rate: Floats) -> Floats:
        """Return the (C,) factors that bring a least-squares fit to about the size of a score."""

    @abstractmethod
    def link(self, scores: Floats) -> Floats:
        """Turn scores into outputs, in place."""

    @abstractmethod
    def inverse_link(self, outputs: Floats, floor: float) -> Floats:
        """Turn outputs into scores. ``floor`` is added to probabilities, so that none is 0."""

    @abstractmethod
    def loss(self, scores: Floats, targets: Floats) -> Floats:
        """Return each row's loss, and turn the scores into outputs in place.

        The gradient of the loss by the scores is then ``scores - targets``.
        """

    @abstractmethod
    def misfit(self, losses: Floats, random: float, width: int) -> tuple[float, Floats, float]:
        """Return minus the log likelihood of rows with these losses, and its derivatives.

        ``random`` is the share of rows whose label is one of ``width`` classes at random. The
        derivatives are by each row's loss, and by ``random``.
        """

    @abstractmethod
    def decide(self, outputs: Floats) -> Array:
        """Return the likeliest labels, as an array with a row for each row of ``outputs``."""

    @abstractmethod
    def decode(self, decisions: Array, classes: Any) -> list[Label]:
        """Turn the result of ``decide`` into one label for each row."""

    @abstractmethod
    def chance_of_being_right(self, outputs: Floats) -> Floats:
        """Return the probability that each row's likeliest label is exactly right."""

    @abstractmethod
    def error(self, labels: Labels, outputs: Floats) -> Floats:
        """Return how far each label is from the outputs for its row."""

    @abstractmethod
    def share_changed(self, old: Sequence[Any], new: Sequence[Any], tolerance: float) -> float:
        """Return how much two lists of labels differ, from 0 to 1.

        Two numbers that are within ``tolerance`` of each other count as equal.
        """

    @abstractmethod
    def merge(
        self, votes: Votes, decided: Sequence[Any], outputs: Floats | None, classes: Array | None
    ) -> Merged:
        """Turn several labellers' answers into one label for each row.

        Args:
            votes: Their values are labels.
            decided: For each row, a label that is beyond dispute, or None.
            outputs: A model's outputs for the rows, made without these answers, or None.
            classes: What that model's columns stand for.
        """

    @abstractmethod
    def from_stored(self, text: str) -> Label:
        """Return the label that a campaign's file holds as ``text``."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Checked labels.

    Attributes:
        rows: (n,) distinct rows of the pool, in the caller's order.
        values: (n,) classes, (n, C) booleans for tags, or (n,) float64 measurements.
        names: The tags, or the classes in the caller's order if the caller listed them.
    """

    task: Task
    rows: Indices
    values: Array
    names: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def classes(self) -> Any:
        """What a model's columns stand for; None in a regression."""
        if self.names is not None or not self.task.one_class_per_row:
            return self.names
        classes = np.unique(self.values)
        # This is not refused earlier, because a strategy that fits no model takes any labels.
        if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise ValueError(
                "labels must be classes (integers or strings) to fit a model, but they hold "
                "fractions; for measurements pass task='regression'"
            )
        return classes

    @functools.cached_property
    def codes(self) -> Indices:
        """The position in ``classes`` of each row's class."""
        order = np.argsort(self.classes)
        return order[np.searchsorted(self.classes, self.values, sorter=order)]

    @property
    def width(self) -> int:
        """How many values a model predicts for a row."""
        return len(self.classes) if self.task.has_classes else 1

    @property
    def learnable(self) -> bool:
        """Whether any two labels differ."""
        return bool((self.values != self.values[:1]).any())

    def targets(self) -> Floats:
        """(n, width) numbers: one-hot classes, 0/1 tags, or the measurements."""
        return self.task.encode(self)

    def standardised(self) -> tuple[Floats, float, float]:
        """Float32 targets t, and the level and unit that make level + unit × t the true ones."""
        targets = self.targets()
        level, unit = self.task.centre_and_scale(targets)
        if (level, unit) != (0.0, 1.0):
            targets = (targets - level) / unit
        return targets.astype(np.float32, copy=False), level, unit

    def take(self, positions: Indices) -> Labels:
        """Some of the labels, over the same classes."""
        rows, values = self.rows[positions], self.values[positions]
        return replace(self, rows=rows, values=values, names=self.classes)

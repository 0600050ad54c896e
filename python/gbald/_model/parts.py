"""What every part of the built-in model provides, and what it is fitted to.

A part gives each row (N, C) scores: logits, or standardised values. The model adds up the scores
of its parts, each times a weight. To add a part, write a class with the methods of ``Part`` and a
function that fits it, and name them in ``stacking.py``, ``weights.py`` and ``storing.py``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from gbald._model.rows import Matrix, first_copies
from gbald._tasks import Task
from gbald._typing import Floats, Indices

#: The smooth and graph parts start from this share of the prior, and fit what the labels add.
PRIOR_SHARE = 0.7

#: Arrays and plain values by name, as a model's file holds them. A value can be another such dict.
Stored = dict[str, Any]

_BLOCK_ROWS = 2048
#: With more labels × classes than this, there is time for two folds only.
_MANY_CELLS = 5_000_000
#: Copies share a fold if there are this many different rows, with at most this many copies each.
_LEAST_GROUPS, _MOST_COPIES = 10, 8


@dataclass(frozen=True)
class Inputs:
    """Some rows, in the forms in which the parts read them.

    Attributes:
        features: The scaled rows. In a table, columns with long tails are squashed too.
        attached: Sparse weights that give each row as a mean of the graph's nodes, or None.
        prior: The logits of the prior, if the model has one.
        unsquashed: For a table, the rows as they were before the squashing.
        table: For a table, the features and the columns that mark its gaps.
    """

    features: Matrix
    attached: Matrix
    prior: Floats | None = None
    unsquashed: Floats | None = None
    table: Floats | None = None

    def __len__(self) -> int:
        return int(self.features.shape[0])

    def __getitem__(self, which: Indices) -> Inputs:
        forms = self.features, self.attached, self.prior, self.unsquashed, self.table
        taken: list[Any] = [None if form is None else form[which] for form in forms]
        return Inputs(*taken)

    def form(self, name: str) -> Matrix:
        """Return the ``"unsquashed"`` or the ``"table"`` form; for other rows, the features."""
        form = {"unsquashed": self.unsquashed, "table": self.table}[name]
        return self.features if form is None else form


class Part(Protocol):
    """A fitted part."""

    #: The name of its class in a model's file. It must never change.
    kind: ClassVar[str]

    def scores(self, inputs: Inputs) -> Floats:
        """Return the (N, C) scores of these rows."""

    def stored(self) -> Stored:
        """Return everything that the scores depend on, constants included."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> Part:
        """Rebuild a part from the result of ``stored``."""


@dataclass(frozen=True)
class Training:
    """The labelled rows, in random order, with their standardised targets.

    ``groups`` has the same number for labels that must be held out together. ``is_fold`` is true
    of the labels that remain when a fold is held out.
    """

    task: Task
    inputs: Inputs
    targets: Floats
    groups: Indices
    is_fold: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, which: Indices) -> Training:
        return Training(self.task, self.inputs[which], self.targets[which], self.groups[which])

    def folds(self) -> Iterator[tuple[list[Indices], Training]]:
        """Yield the positions of each fold, in blocks of limited size, and the other labels.

        The labels of a class are dealt to different folds, so a rare class loses one at a time.
        """
        n_folds = int(np.clip(1000 // max(len(self), 1), 5, 10))
        if self.targets.size > _MANY_CELLS:
            n_folds = 2
        _, firsts, group_of = np.unique(self.groups, return_index=True, return_inverse=True)
        order = np.arange(len(firsts))
        if self.task.one_class_per_row:
            order = np.argsort(self.targets[firsts].argmax(axis=1), kind="stable")
        fold_of = (np.argsort(order) % n_folds)[group_of]
        for fold in np.unique(fold_of):
            held = np.flatnonzero(fold_of == fold)
            blocks = np.array_split(held, len(held) // _BLOCK_ROWS + 1)
            yield blocks, replace(self[np.flatnonzero(fold_of != fold)], is_fold=True)


def fold_groups(features: Matrix) -> Indices:
    """Put the copies of a row in one group, since a copy is no second opinion on a label.

    A table of a few categories has only a few different rows. New rows will be copies too, so
    there each label is a group of its own.
    """
    firsts = first_copies(features)
    n_distinct = len(np.unique(firsts))
    if n_distinct < max(_LEAST_GROUPS, len(firsts) / _MOST_COPIES):
        return np.arange(len(firsts))
    return firsts


class Fitted(NamedTuple):
    """A part that was fitted to all labels, and how it scores each label without seeing it."""

    part: Part
    held_out: Floats
    #: From a part that knows them, the variances of a regression's held-out errors.
    variances: Floats | None = None


def cross_validate(fit: Callable[[Training], Part], training: Training) -> Fitted:
    """Fit a part to all labels, and score each fold with a part that was fitted to the others."""
    held_out = np.zeros(training.targets.shape, np.float32)
    for blocks, others in training.folds():
        part = fit(others)
        for block in blocks:
            held_out[block] = part.scores(training.inputs[block])
    return Fitted(fit(training), held_out)


def base_scores(training: Training) -> Floats:
    """Return the (C,) scores of a row about which nothing is known."""
    return training.task.base_scores(training.task.base_rate(training.targets))


@dataclass(frozen=True)
class BasePart:
    """The same scores for every row: how common each tag is. Other parts add to these."""

    kind: ClassVar[str] = "base"

    values: Floats  # (C,)

    def scores(self, inputs: Inputs) -> Floats:
        return np.broadcast_to(self.values, (len(inputs), len(self.values)))

    def stored(self) -> Stored:
        return {"values": self.values}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> BasePart:
        return cls(stored["values"])


def fit_base_part(training: Training) -> Fitted:
    return cross_validate(lambda some: BasePart(base_scores(some)), training)


@dataclass(frozen=True)
class Baseline:
    """What a part predicts far from every label, if it is fitted to the targets by least squares.

    The part fits what is left of the targets after the baseline, and ``scores`` turns its
    predictions of that into scores.

    Attributes:
        rate: (C,) The target to expect without a prior.
        prior_share: How far the baseline moves from the rate towards the prior.
        gain: (C,) The factor from a change in the targets to a change in the scores.
    """

    task: Task
    rate: Floats
    prior_share: float
    gain: Floats

    @classmethod
    def of(cls, training: Training) -> Baseline:
        rate = training.task.base_rate(training.targets)
        return cls(training.task, rate, PRIOR_SHARE, training.task.score_gain(rate))

    def prior_shift(self, inputs: Inputs) -> Floats | float:
        """Return what the prior adds to the rate."""
        if inputs.prior is None:
            return 0.0
        return self.prior_share * (self.task.link(inputs.prior.copy()) - self.rate)

    def residuals(self, training: Training) -> Floats:
        return training.targets - self.rate - self.prior_shift(training.inputs)

    def scores(self, residuals: Floats, inputs: Inputs) -> Floats:
        return self.gain * (residuals + self.prior_shift(inputs))

    def stored(self) -> Stored:
        return {"rate": self.rate, "prior_share": self.prior_share, "gain": self.gain}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> Baseline:
        return cls(task, stored["rate"], float(stored["prior_share"]), stored["gain"])

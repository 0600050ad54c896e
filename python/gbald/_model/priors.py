"""Priors: probabilities that are known before any label, such as an older model's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gbald._checks import as_floats
from gbald._model.graph import Graph
from gbald._model.linear import Plane, fit_plane
from gbald._model.parts import Fitted, Inputs, Stored, Training, base_scores, cross_validate
from gbald._model.rows import Rows, is_sparse, per_row, project, square_lengths
from gbald._model.weights import fit_weights
from gbald._tasks import CLASSIFICATION, Labels, Task, as_labels
from gbald._typing import Array, Data, Floats

#: Turns the cosine between a row and a class's name into a logit.
NAME_SHARPNESS = 30.0

#: The weights of a prior's two estimates before any label, on a fully clustered graph.
_EXPECTED = (0.1, 1.25)
#: The standard deviation of a prior's weight before any label.
DEVIATION = 0.7
#: This much probability, shared among the classes, is added before a logarithm is taken.
FLOOR = 0.01


@dataclass(frozen=True)
class LearntPrior:
    """The prior as a function of the features, so that new rows have it too.

    Its logits are a weighted sum of two estimates: a linear fit to the prior, and the prior's mean
    over the nearby nodes of the graph. If the labels contradict the prior, both weights go to 0.
    """

    task: Task
    plane: Plane
    node_probs: Floats  # (nodes, C)
    floor: float
    weights: Floats  # (2,)

    @property
    def trust(self) -> float:
        """From 0 to 1: how well the prior predicts the labels."""
        return min(float(self.weights.sum()), 1.0)

    def logits(self, inputs: Inputs) -> Floats:
        return np.tensordot(np.float32(self.weights), self.estimates(inputs), 1)

    def estimates(self, inputs: Inputs) -> Floats:
        nearby = self.task.inverse_link(inputs.attached @ self.node_probs, self.floor)
        return np.stack([self.plane(inputs.features), nearby])

    def stored(self) -> Stored:
        return {
            "plane": self.plane.stored(),
            "node_probs": self.node_probs,
            "floor": self.floor,
            "weights": self.weights,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> LearntPrior:
        plane = Plane.from_stored(stored["plane"])
        return cls(task, plane, stored["node_probs"], float(stored["floor"]), stored["weights"])


def learn_prior(pool_probs: Floats, graph: Graph, training: Training) -> LearntPrior:
    """Learn the prior from its probabilities at the graph's nodes, and weigh it by the labels."""
    task, probs = training.task, pool_probs[graph.rows].astype(np.float32).clip(0, 1)
    # Take square roots, so that less likely classes count in the neighbours' average.
    roots, closeness = np.sqrt(probs), np.square(graph.covariance)
    if task.one_class_per_row:
        probs /= probs.sum(axis=1, keepdims=True)
        roots /= roots.sum(axis=1, keepdims=True)
    else:
        roots /= roots + np.sqrt(1 - probs)
    node_probs = closeness @ roots / closeness.sum(axis=1, keepdims=True)
    plane = fit_plane(graph.nodes.points, probs, task, tolerance=1e-4)
    linear_alone = np.array([1.0, 0.0])
    expected = (1 - graph.clustering) * linear_alone + graph.clustering * np.array(_EXPECTED)
    prior = LearntPrior(task, plane, node_probs, FLOOR / probs.shape[1], expected)
    estimates, deviations = prior.estimates(training.inputs), np.full(2, DEVIATION)
    weights = fit_weights(estimates, training.targets, task, expected, deviations).weights
    return replace(prior, weights=weights)


@dataclass(frozen=True)
class PriorPart:
    """The learnt prior as a part: what its logits add to the ``base`` scores."""

    kind: ClassVar[str] = "prior"

    base: Floats  # (C,)

    def scores(self, inputs: Inputs) -> Floats:
        assert inputs.prior is not None
        return inputs.prior - self.base

    def stored(self) -> Stored:
        return {"base": self.base}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> PriorPart:
        return cls(stored["base"])


def fit_prior_part(training: Training) -> Fitted:
    return cross_validate(lambda some: PriorPart(base_scores(some)), training)


@dataclass(frozen=True)
class OwnPrior:
    """Combines the model's probabilities for some rows with the prior of those very rows.

    A prior can know what the features do not show, and the learnt prior loses that. With no
    labels the result is the prior. The weights then depend on how well each predicts the labels.
    """

    task: Task
    floor: float
    weights: Floats  # Of the model's logits, and of the prior's.

    def __call__(self, outputs: Floats, probs: Floats) -> Floats:
        logits = np.tensordot(np.float32(self.weights), self.both(outputs, probs), 1)
        return np.where(_says_something(probs)[:, None], self.task.link(logits), outputs)

    def both(self, outputs: Floats, probs: Floats) -> Floats:
        return self.task.inverse_link(np.stack([outputs, probs], dtype=np.float32), self.floor)

    def stored(self) -> Stored:
        return {"floor": self.floor, "weights": self.weights}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> OwnPrior:
        return cls(task, float(stored["floor"]), stored["weights"])


def fit_own_prior(held_out: Floats, probs: Floats, labels: Labels) -> OwnPrior:
    """Fit the weights to the labelled rows' held-out outputs and prior."""
    prior_alone = np.array([0.0, 1.0])
    own = OwnPrior(labels.task, FLOOR / labels.width, prior_alone)
    used = _says_something(probs)
    scores, targets = own.both(held_out[used], probs[used]), labels.standardised()[0][used]
    found = fit_weights(scores, targets, labels.task, prior_alone, np.full(2, DEVIATION))
    return replace(own, weights=found.weights)


def _says_something(probs: Floats) -> Array:
    """Tell which rows have a guess. Without one, all classes or tags are equally unlikely."""
    is_flat = np.ptp(probs, axis=1) <= 1e-6
    return ~is_flat | (probs[:, 0] > 0.5) | (probs.shape[1] == 1)


def _checked(prior: Data, task: Task, n_rows: int) -> Floats:
    """Return ``prior`` as (n_rows, C) probabilities, or refuse it."""
    if not task.has_classes:
        raise ValueError("prior holds probabilities of classes or tags, so a regression takes none")
    probs = as_floats(prior, "prior")
    if probs.ndim != 2 or len(probs) != n_rows or not probs.shape[1]:
        raise ValueError(f"prior must be ({n_rows} rows, classes), but its shape is {probs.shape}")
    good = (probs.min(axis=1) >= 0) & (probs.max(axis=1) <= 1.01)
    if task.one_class_per_row:
        good &= np.abs(probs.sum(axis=1, dtype=np.float64) - 1) < 0.01
    if not good.all():
        summing = " that sum to 1" if task.one_class_per_row else ""
        raise ValueError(
            f"prior must hold probabilities{summing}, but row {good.argmin()} does not"
        )
    return probs


def as_prior(prior: Data, labels: Labels, n_rows: int) -> tuple[Floats, Labels]:
    """Return the checked (N, C) ``prior``, and the labels with a class for each of its columns."""
    prior, labels = _paired_by_name(prior, labels)
    probs = _checked(prior, labels.task, n_rows)
    width = probs.shape[1]
    if labels.width == width:
        return probs, labels
    numbered = np.arange(width)
    if not labels.width:
        return probs, as_labels(None, None, n_rows, labels.task, numbered)
    if labels.names is None and set(labels.classes.tolist()) <= set(range(width)):
        return probs, replace(labels, names=numbered)
    raise ValueError(
        f"prior has {width} columns, but there are {labels.width} classes; "
        "name the class of each column with classes="
    )


def _paired_by_name(prior: Data, labels: Labels) -> tuple[Data, Labels]:
    """Pair a frame's columns with the classes by their names, if they have those of the classes."""
    names = list(getattr(prior, "column_names", None) or getattr(prior, "columns", ()))
    if not labels.task.has_classes or not all(isinstance(name, str) for name in names):
        return prior, labels
    classes = labels.classes.tolist()
    if labels.task.one_class_per_row and labels.names is None and set(classes) < set(names):
        classes = sorted(names)
        labels = replace(labels, names=np.array(classes))
    if names and len(names) == len(classes) and set(names) == set(classes):
        prior = np.asarray(prior)[:, [names.index(name) for name in classes]]
    return prior, labels


def prior_from_names(rows: Rows, names: Data) -> Floats:
    """(N, C) probabilities, from the classes' names with the same features as the rows."""
    vectors = as_floats(names, "names").astype(np.float64)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return per_row(rows, partial(_by_cosine, vectors), sum(vectors.shape))


def _by_cosine(vectors: Floats, rows: Rows) -> Floats:
    lengths = np.sqrt(square_lengths(rows if is_sparse(rows) else rows.values())).clip(1e-30)
    cosines = project(rows, np.zeros(vectors.shape[1]), vectors) / lengths[:, None]
    return CLASSIFICATION.link(NAME_SHARPNESS * cosines.astype(np.float32))

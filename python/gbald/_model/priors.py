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
from gbald._typing import Data, Floats

#: Turns the cosine between a row and a class's name into a logit.
NAME_SHARPNESS = 30.0

#: The weights of a prior's two estimates before any label, on a fully clustered graph.
_EXPECTED, _DEVIATION = (0.1, 1.25), 0.7
#: This much probability, shared among the classes, is added before a logarithm is taken.
_FLOOR = 0.01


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
        nearby = logits_of(inputs.attached @ self.node_probs, self.task, self.floor)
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


def logits_of(probs: Floats, task: Task, floor: float) -> Floats:
    """Return the logits of probabilities, to which ``floor`` is added so that none is 0."""
    logits = np.log(probs + floor)
    if task.has_tags:
        logits -= np.log((1 - probs).clip(0) + floor)
    return logits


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
    prior = LearntPrior(task, plane, node_probs, _FLOOR / probs.shape[1], expected)
    estimates, deviations = prior.estimates(training.inputs), np.full(2, _DEVIATION)
    weights, _ = fit_weights(estimates, training.targets, task, expected, deviations)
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


def as_prior(prior: Data, labels: Labels, n_rows: int) -> tuple[Floats, Labels]:
    """The checked (N, C) ``prior``, and the labels with a class for each of its columns."""
    if not labels.task.has_classes:
        raise ValueError("prior holds probabilities of classes or tags, so a regression takes none")
    probs = as_floats(prior, "prior")
    if probs.ndim != 2 or len(probs) != n_rows or not probs.shape[1]:
        raise ValueError(f"prior must be ({n_rows} rows, classes), but its shape is {probs.shape}")
    good = (probs.min(axis=1) >= 0) & (probs.max(axis=1) <= 1.01)
    if labels.task.one_class_per_row:
        good &= np.abs(probs.sum(axis=1, dtype=np.float64) - 1) < 0.01
    if not good.all():
        summing = " that sum to 1" if labels.task.one_class_per_row else ""
        raise ValueError(
            f"prior must hold probabilities{summing}, but row {good.argmin()} does not"
        )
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


def prior_from_names(rows: Rows, names: Data) -> Floats:
    """(N, C) probabilities, from the classes' names with the same features as the rows."""
    vectors = as_floats(names, "names").astype(np.float64)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return per_row(rows, partial(_by_cosine, vectors), sum(vectors.shape))


def _by_cosine(vectors: Floats, rows: Rows) -> Floats:
    lengths = np.sqrt(square_lengths(rows if is_sparse(rows) else rows.values())).clip(1e-30)
    cosines = project(rows, np.zeros(vectors.shape[1]), vectors) / lengths[:, None]
    return CLASSIFICATION.link(NAME_SHARPNESS * cosines.astype(np.float32))

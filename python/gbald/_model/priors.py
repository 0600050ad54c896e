"""Probabilities from before any label."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gbald._checks import as_floats
from gbald._model.graph import Graph
from gbald._model.linear import Plane, fit_plane
from gbald._model.parts import Inputs
from gbald._model.rows import Rows, is_sparse, per_row, project, square_lengths
from gbald._model.weighing import fit_weights
from gbald._tasks import CLASSIFICATION, Labels, Task, as_labels
from gbald._typing import Data, Floats

#: Turns the cosine between a row and a class's name into a logit.
NAME_SHARPNESS = 30.0

#: The weights of a prior's two views before any label, on a graph of full promise.
_EXPECTED, _SPREAD = (0.1, 1.25), 0.7


@dataclass(frozen=True)
class Prior:
    """The prior as a function of the features, so that new rows have it too.

    Its logits are a weighted sum of a linear fit to it and of its mean over the graph. The labels
    bring both ``weights`` to 0 if it tells nothing.
    """

    task: Task
    linear: Plane
    graph: Floats  # (nodes, C) probabilities
    weights: Floats

    @property
    def trust(self) -> float:
        """From 0 to 1, as far as the labels bear it out."""
        return min(float(self.weights.sum()), 1.0)

    def __call__(self, inputs: Inputs) -> Floats:
        return np.tensordot(np.float32(self.weights), self.views(inputs), 1)

    def views(self, inputs: Inputs) -> Floats:
        near, floor = inputs.attached @ self.graph, 0.01 / self.graph.shape[1]
        logits = np.log(near + floor)
        if self.task.has_tags:
            logits -= np.log((1 - near).clip(0) + floor)
        return np.stack([self.linear(inputs.features), logits])


def fit_prior(
    probs: Floats, graph: Graph, covariance: Floats, inputs: Inputs, targets: Floats, task: Task
) -> Prior:
    """From the prior's ``probs`` at the graph's nodes, and the labelled rows."""
    probs = probs.astype(np.float32).clip(0, 1)
    # Roots, so that a row's second choices are heard among its neighbours.
    roots, closeness = np.sqrt(probs), np.square(covariance)
    if task.one_class_per_row:
        probs /= probs.sum(axis=1, keepdims=True)
        roots /= roots.sum(axis=1, keepdims=True)
    else:
        roots /= roots + np.sqrt(1 - probs)
    near = closeness @ roots / closeness.sum(axis=1, keepdims=True)
    expected = (1 - graph.promise) * np.array([1.0, 0.0]) + graph.promise * np.array(_EXPECTED)
    prior = Prior(task, fit_plane(graph.nodes, probs, task, tolerance=1e-4), near, expected)
    weights, _ = fit_weights(prior.views(inputs), targets, task, expected, np.full(2, _SPREAD))
    return replace(prior, weights=weights)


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

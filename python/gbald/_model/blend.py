"""The built-in model: three parts and a prior, each with the weight that the labels give it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gbald._model.graph import Graph, build_graph, node_rows
from gbald._model.parts import SCORES, Fitter, Inputs, Parts, cross_fit, fit_parts
from gbald._model.priors import Prior, fit_prior
from gbald._model.ridge import can_span
from gbald._model.rows import Rows, is_sparse, per_row, take
from gbald._model.scaling import Scaling, fit_scaling
from gbald._model.threads import one_thread
from gbald._model.weighing import Weighing, earn_weights
from gbald._random import row_uniforms
from gbald._selection import largest
from gbald._tasks import Labels, Task
from gbald._typing import Array, Floats, Indices

_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Blend:
    """The fitted model.

    Attributes:
        error, whitener: A regression's errors have the smooth part's variance, times ``error``².
        suspects, suspicion: The labelled rows, the likeliest wrong first, and their scores.
        held_out: For each label in its order, the prediction of fits that did not see it.
    """

    classes: Array | None
    scaling: Scaling
    graph: Graph
    prior: Prior | None
    parts: Parts
    weighing: Weighing
    error: float
    whitener: Floats | None
    suspects: Indices
    suspicion: Floats
    held_out: Floats | None

    @property
    def task(self) -> Task:
        return self.parts.task

    @property
    def sparse(self) -> bool:
        return is_sparse(self.graph.nodes)

    @property
    def columns(self) -> int:
        return len(self.scaling.units)

    @property
    def width(self) -> int:
        kernel = 2 * len(self.parts.smooth.weights)
        return kernel + len(SCORES) * len(self.parts.level) + (0 if self.sparse else self.columns)

    def predict(self, rows: Rows) -> Floats:
        return per_row(rows, self._predict, self.width)

    def draws(self, rows: Rows) -> Floats:
        return self.predict(rows)[:, None]

    def spread(self, rows: Rows) -> Floats:
        """The standard deviation of a regression's error on each row."""
        return per_row(rows, self._spread, self.width)

    def _predict(self, rows: Rows) -> Floats:
        features = self.scaling(rows)
        inputs = Inputs(features, self.graph.attach(features, rows))
        with one_thread():
            return self.weighing(self.parts.scores(_with_prior(inputs, self.prior)))

    def _spread(self, rows: Rows) -> Floats:
        assert self.whitener is not None
        features = self.scaling(rows)
        with one_thread():
            return self.error * np.sqrt(self.parts.smooth.variance(features, self.whitener))


def fit_blend(rows: Rows, labels: Labels, seed: int, probs: Floats | None) -> Blend:
    """``probs`` is the prior, with a row for each of the pool's."""
    order = np.argsort(row_uniforms(seed, labels.rows, "folds"))  # The caller's must not matter.
    labels, task = labels.take(order), labels.task
    targets, level, unit = labels.standardised()
    # Views that are alive are fetched in one pass over a file.
    labelled, _nodes = take(rows, labels.rows), take(rows, node_rows(rows, seed))
    scaling = fit_scaling(rows, seed)
    features, (graph, covariance) = scaling(labelled), build_graph(rows, seed)
    inputs = Inputs(features, graph.attach(features, rows))
    with one_thread():
        prior = None
        if probs is not None:
            prior = fit_prior(probs[graph.rows], graph, covariance, inputs, targets, task)
        inputs = _with_prior(inputs, prior)
        fit = partial(fit_parts, task=task, covariance=covariance, kernels=can_span(*targets.shape))
        scores, variances = _held_out_scores(fit, inputs, targets, task)
        weighing = earn_weights(scores, targets, task, graph.promise, prior.trust if prior else 0)
        weighing = replace(weighing, level=level, unit=unit)
        held_out = weighing(scores)
        del scores
        parts = fit(inputs, targets)
        whitener = None if task.has_classes else parts.smooth.whitener()
    suspicion, error = _suspicion(labels, held_out, variances, unit)
    ranked = largest(suspicion, len(labels))
    judged = labels.rows[ranked], suspicion[ranked], held_out[np.argsort(order)]
    return Blend(labels.classes, scaling, graph, prior, parts, weighing, error, whitener, *judged)


def _with_prior(inputs: Inputs, prior: Prior | None) -> Inputs:
    return inputs if prior is None else replace(inputs, prior=prior(inputs))


def _held_out_scores(
    fit: Fitter, inputs: Inputs, targets: Floats, task: Task
) -> tuple[Floats, Floats]:
    """The parts' scores for each label, and in a regression the smooth part's variance."""
    scores, variances = np.zeros((len(SCORES), *targets.shape), np.float32), np.ones(len(targets))
    for held, parts in cross_fit(fit, inputs, targets, task):
        whitener = None if task.has_classes else parts.smooth.whitener()
        for block in np.array_split(held, len(held) // _BLOCK_ROWS + 1):
            scores[:, block] = parts.scores(inputs[block])
            if whitener is not None:
                variances[block] = parts.smooth.variance(inputs.features[block], whitener)
    return scores, variances


def _suspicion(
    labels: Labels, held_out: Floats, variances: Floats, unit: float
) -> tuple[Floats, float]:
    """How far each label is from its prediction, and the size of a regression's errors."""
    errors = labels.task.error(labels, held_out)
    if labels.task.has_classes:
        return errors, 0.0
    gaps = errors / np.sqrt(variances) / unit
    error = float(np.sqrt((np.square(gaps).sum() + 1) / (len(gaps) + 1)))  # As if one more were 1.
    return gaps / error, unit * error

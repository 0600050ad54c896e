"""Fitting the built-in model: fit each part, weigh the parts, and judge each label."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gbald._model.graph import Graph, build_graph, fit_graph_part, node_rows
from gbald._model.linear import fit_linear_part
from gbald._model.parts import Fitted, Training, fit_base_part
from gbald._model.priors import fit_prior_part, learn_prior
from gbald._model.ridge import can_span
from gbald._model.rows import Rows, take
from gbald._model.scaling import fit_scaling
from gbald._model.smooth import fit_smooth_part
from gbald._model.stacked import Output, Reader, StackedModel, weighted_sum
from gbald._model.threads import one_thread
from gbald._model.weights import fit_stack_weights
from gbald._random import row_uniforms
from gbald._selection import largest
from gbald._tasks import Labels
from gbald._typing import Floats


def fit_stacked(rows: Rows, labels: Labels, seed: int, prior: Floats | None) -> StackedModel:
    """``prior`` has probabilities for every row of the pool."""
    # The labels are shuffled by their rows, so that the caller's order changes nothing.
    order = np.argsort(row_uniforms(seed, labels.rows, "folds"))
    labels, task = labels.take(order), labels.task
    targets, centre, scale = labels.standardised()
    # While both of these views exist, a file is read once for the two.
    labelled, _nodes = take(rows, labels.rows), take(rows, node_rows(rows, seed))
    graph = build_graph(rows, seed)
    reader = Reader(fit_scaling(rows, seed), graph.nodes)
    training = Training(task, reader(labelled), targets)
    with one_thread():
        if prior is not None:
            reader = replace(reader, prior=learn_prior(prior, graph, training))
            training = replace(training, inputs=reader.with_prior(training.inputs))
        fitted = _fit_parts(training, graph)
        scores = {name: fit.held_out for name, fit in fitted.items()}
        trust = reader.prior.trust if reader.prior else 0
        weights, even_share = fit_stack_weights(scores, training, graph.clustering, trust)
    reserved = np.full(labels.width, even_share / labels.width, np.float32)
    output = Output(task, reserved, centre, scale)
    held_out = output(weighted_sum(((weights[n], scores[n]) for n in weights), targets.shape))
    suspicion = task.error(labels, held_out)
    if not task.has_classes:
        gaps = suspicion / np.sqrt(fitted["smooth"].variances) / scale
        error = float(np.sqrt((np.square(gaps).sum() + 1) / (len(gaps) + 1)))
        suspicion, output = gaps / error, replace(output, error=scale * error)
    ranked = largest(suspicion, len(labels))
    return StackedModel(
        classes=labels.classes,
        reader=reader,
        parts={name: fit.part for name, fit in fitted.items()},
        weights=weights,
        output=output,
        suspects=labels.rows[ranked],
        suspicion=suspicion[ranked],
        held_out=held_out[np.argsort(order)],
    )


def _fit_parts(training: Training, graph: Graph) -> dict[str, Fitted]:
    """Fit the parts that suit these labels and rows."""
    fitted = {}
    if training.task.has_tags:
        fitted["base"] = fit_base_part(training)
    fitted["linear"] = fit_linear_part(training)
    if can_span(*training.targets.shape):
        fitted["smooth"] = fit_smooth_part(training)
        fitted["graph"] = fit_graph_part(training, graph)
    if training.inputs.prior is not None:
        fitted["prior"] = fit_prior_part(training)
    return fitted

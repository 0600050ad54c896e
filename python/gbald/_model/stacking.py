"""Fitting the built-in model: fit each part, weigh the parts, and judge each label.

The trees and the shrunk part are only for tables: dense rows with up to 128 columns of numbers, and
up to 32 classes. The graph has 3,000 rows of the pool, and the smooth part learns a scale for each
of up to 1,024 columns. Beyond 2,304 labels those two are fitted to a basis of 1,536, and beyond
3,072 labels in over 384 classes only the linear part is fitted.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gbald._model import trees
from gbald._model.confidence import with_honest_confidence
from gbald._model.graph import Graph, build_graph, fit_graph_part, node_rows
from gbald._model.linear import fit_linear_part, fit_shrunk_part
from gbald._model.means import on_means
from gbald._model.parts import Fitted, Inputs, Training, fit_base_part, fold_groups
from gbald._model.priors import fit_own_prior, fit_prior_part, learn_prior
from gbald._model.ridge import can_span
from gbald._model.rows import Rows, take
from gbald._model.smooth import fit_smooth_part
from gbald._model.stacked import Output, Reader, StackedModel, plain_reader, weighted_sum
from gbald._model.threads import one_thread
from gbald._model.weights import fit_stack_weights
from gbald._model.wild_values import clip_wild_values, wild_labels
from gbald._random import row_uniforms
from gbald._selection import largest
from gbald._tasks import Labels
from gbald._typing import Floats, Indices

#: With fewer labels than this, a table gets no parts of its own.
LEAST_TABLE_LABELS = 8

#: Variances are averaged over unlabelled rows if there are this many. With many labels, the
#: held-out variances are used, since their folds have fewer centres than the final fit.
_LEAST_UNLABELLED, _MANY_LABELS = 30, 1000
_VARIANCE_ROWS = 1000


class _Stack(NamedTuple):
    """A model that is still made of rows, with what it was fitted to and how well it did.

    ``held_out`` and ``variances`` have a row for each label. The variances are the smooth part's.
    ``wild`` are the positions of the labels that it was not fitted to.
    """

    model: StackedModel
    training: Training
    held_out: Floats
    variances: Floats
    wild: Indices = np.empty(0, np.int64)


def fit_stacked(rows: Rows, labels: Labels, seed: int, prior: Floats | None) -> StackedModel:
    """``prior`` has probabilities for every row of the pool."""
    # The labels are shuffled by their rows, so that the caller's order changes nothing.
    order = np.argsort(row_uniforms(seed, labels.rows, "folds"))
    are_listed = labels.names is not None  # Whether the caller named all the classes.
    labels = labels.take(order)
    # A pool on disk fetches the rows of all live views in one pass, so `_nodes` saves a pass.
    labelled, _nodes = take(rows, labels.rows), take(rows, node_rows(rows, seed))
    graph = build_graph(rows, seed)
    reader = replace(plain_reader(rows, seed), nodes=graph.nodes)
    inputs = reader(labelled)
    with one_thread():
        if labels.task.has_classes:
            stack = _fit_stack(reader, graph, inputs, labels, seed, prior)
            model = on_means(stack.model, graph, stack.training, rows, seed)
            if labels.task.one_class_per_row:
                model = with_honest_confidence(
                    model, graph, stack.training, stack.held_out, are_listed
                )
            model, suspicion = _judge_classes(model, stack.held_out, labels, prior)
        else:
            stack = _fit_without_wild_values(reader, graph, inputs, labels, seed)
            model = on_means(stack.model, graph, stack.training, rows, seed)
            model, suspicion = _judge_values(model, stack, graph, labels)
    ranked = largest(suspicion, len(labels))
    return replace(
        model,
        suspects=labels.rows[ranked],
        suspicion=suspicion[ranked],
        held_out=stack.held_out[np.argsort(order)],
    )


def _fit_stack(
    reader: Reader, graph: Graph, inputs: Inputs, labels: Labels, seed: int, prior: Floats | None
) -> _Stack:
    targets, centre, scale = labels.standardised()
    training = Training(labels.task, inputs, targets, fold_groups(inputs.features))
    if prior is not None:
        reader = replace(reader, prior=learn_prior(prior, graph, training))
        training = replace(training, inputs=reader.with_prior(inputs))
    fitted = _fit_parts(training, graph, seed)
    scores = {name: fit.held_out for name, fit in fitted.items()}
    weights, reserved = fit_stack_weights(
        scores,
        training,
        clustering=graph.clustering,
        trust=0.0 if reader.prior is None else reader.prior.trust,
        has_categories=reader.columns is not None and reader.columns.has_categories,
    )
    output = Output(labels.task, reserved, centre, scale)
    parts = {name: fit.part for name, fit in fitted.items()}
    held_out = output(weighted_sum(((weights[n], scores[n]) for n in weights), targets.shape))
    model = StackedModel(labels.classes, reader, parts, weights, output)
    variances = fitted["smooth"].variances if "smooth" in fitted else None
    if variances is None:
        variances = np.ones(len(labels))
    return _Stack(model, training, held_out, variances)


def _fit_parts(training: Training, graph: Graph, seed: int) -> dict[str, Fitted]:
    """Fit the parts that suit these labels and rows."""
    size, width = training.targets.shape
    # Only the graph part reads the sparse weights, which are slow to split into folds.
    on_graph, training = training, replace(training, inputs=replace(training.inputs, attached=None))
    fitted = {"linear": fit_linear_part(training)}
    if training.task.has_tags:
        fitted["base"] = fit_base_part(training)
    if can_span(size, width):
        fitted["smooth"] = fit_smooth_part(training)
        fitted["graph"] = fit_graph_part(on_graph, graph)
    if training.inputs.prior is not None:
        fitted["prior"] = fit_prior_part(training)
    is_table = training.inputs.table is not None
    if is_table and size >= LEAST_TABLE_LABELS and width <= trees.MOST_OUTPUTS:
        fitted["shrunk"] = fit_shrunk_part(training)
        fitted["trees"] = trees.fit_trees_part(training, seed)
    return fitted


def _fit_without_wild_values(
    reader: Reader, graph: Graph, inputs: Inputs, labels: Labels, seed: int
) -> _Stack:
    """Fit a regression. If that shows some labels to be wild, fit it again without them."""
    clipped = clip_wild_values(labels)
    first = _fit_stack(reader, graph, inputs, clipped, seed, None)
    wild = wild_labels(labels.values, first.held_out[:, 0], first.variances, inputs.features)
    if clipped is labels and not len(wild):
        return first
    kept = np.delete(np.arange(len(labels)), wild)
    second = _fit_stack(reader, graph, inputs[kept], labels.take(kept), seed, None)
    held_out, variances = second.model.outputs(inputs), second.model.variances(inputs)
    held_out[kept], variances[kept] = second.held_out, second.variances
    return second._replace(held_out=held_out, variances=variances, wild=wild)


def _judge_classes(
    model: StackedModel, held_out: Floats, labels: Labels, prior: Floats | None
) -> tuple[StackedModel, Floats]:
    """Weigh the rows' own prior against the model, and return how unlikely each label is."""
    if prior is not None:
        own_prior = fit_own_prior(held_out, prior[labels.rows], labels)
        model = replace(model, own_prior=own_prior)
        held_out = own_prior(held_out, prior[labels.rows])
    return model, labels.task.error(labels, held_out)


def _judge_values(
    model: StackedModel, stack: _Stack, graph: Graph, labels: Labels
) -> tuple[StackedModel, Floats]:
    """Give the model the size of its errors, and return each label's error in units of that."""
    scale = model.output.scale
    errors = labels.task.error(labels, stack.held_out) / np.sqrt(stack.variances) / scale
    believed = np.delete(errors, stack.wild)
    # One more error of 1 is counted, so that a few lucky labels do not make the model sure.
    error = float(np.sqrt((np.square(believed).sum() + 1) / (len(believed) + 1)))
    factor = _spread_factor(model, stack, graph, labels)
    output = replace(model.output, error=scale * error * factor)
    return replace(model, output=output), errors / error


def _spread_factor(model: StackedModel, stack: _Stack, graph: Graph, labels: Labels) -> float:
    """Return the factor that gives the model on means the average variance that it had on rows."""
    unlabelled = np.flatnonzero(~np.isin(graph.rows, labels.rows))[:_VARIANCE_ROWS]
    if len(unlabelled) >= _LEAST_UNLABELLED and len(labels) <= _MANY_LABELS:
        sample = Inputs(graph.nodes.points[unlabelled], None)
        wanted = stack.model.variances(sample).mean()
    else:
        sample = Inputs(graph.nodes.points[:_VARIANCE_ROWS], None)
        wanted = stack.variances.mean()
    return float(np.sqrt(wanted / model.variances(sample).mean()))

"""Corrects the confidence of a model of classes that has few labels.

The weights of the parts make the held-out labels likeliest. With few labels that misses two things:

- The weights fit those labels better than they fit new rows, so the model is too sure.
- Held-out labels say nothing of the classes that have no label yet.

Neither correction changes which of the labelled classes is the likeliest for a row. The constants
were set on some twenty sets, with pools of 500 to 3,000 rows and 15 to 300 labels.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gbald._model.graph import Graph
from gbald._model.parts import Training
from gbald._model.stacked import StackedModel
from gbald._model.weights import rows_of_each_class
from gbald._typing import Floats

#: The scores are divided by 1 + this ÷ the number of labels, which counts as at least 15.
_OPTIMISM, _LEAST_LABELS = 8.0, 15
#: That fades out as this share of the labels are alone in their class. Classes are then so small
#: that holding out a label makes the model look worse than it is.
_MANY_ALONE = 1 / 6
#: A label reaches the rows with which it has at least this covariance in the graph.
_REACH = 0.3
_MOST_UNSEEN = 0.9
_MOST_ROWS, _MOST_LABELS = 1000, 2000


def with_honest_confidence(
    model: StackedModel, graph: Graph, training: Training, held_out: Floats, are_listed: bool
) -> StackedModel:
    """Return the corrected model. ``are_listed`` says whether the caller named all the classes.

    The share of the labels that are alone in their class estimates how often a row has an unseen
    class (Good and Turing). But picks avoid each other, so they are also alone when each class has
    just been found. That share therefore counts only for the rows that no label speaks for.
    A prior knows the classes without labels, so the corrections shrink as far as it is trusted.
    """
    if not len(training):
        return model
    counts = rows_of_each_class(training)
    alone = np.count_nonzero(counts == 1) / counts.sum()
    right = _share_right(training, held_out, counts)
    covered = right * _share_reached(graph, training)
    distrust = 1.0 if model.reader.prior is None else 1 - model.reader.prior.trust

    optimism = _OPTIMISM / max(len(training), _LEAST_LABELS) * max(1 - alone / _MANY_ALONE, 0)
    # A lone label that has a cluster to itself is surer than the weights' defaults make it.
    factor = ((1 + alone * covered) / (1 + optimism)) ** distrust
    weights = {name: float(factor * weight) for name, weight in model.weights.items()}

    is_unseen = counts == 0
    if are_listed:
        unseen = distrust * min(alone * (1 - covered), is_unseen.mean(), _MOST_UNSEEN)
        for_unseen = unseen * is_unseen / max(is_unseen.sum(), 1)
    else:
        # Nothing shows that a class is missing, so the share is lower. Such a class has no column,
        # so all columns share its probability.
        unseen = distrust * min(alone**1.5 * (1 - covered), _MOST_UNSEEN)
        for_unseen = np.full(len(counts), unseen / len(counts))
    # Known classes can have unseen clusters too, which wrong held-out labels suggest.
    for_clusters = unseen * (1 - right)
    reserved = (1 - unseen) * model.output.reserved + for_unseen
    reserved = (1 - for_clusters) * reserved + for_clusters / len(counts)
    output = replace(model.output, reserved=reserved.astype(np.float32))
    return replace(model, weights=weights, output=output)


def _share_reached(graph: Graph, training: Training) -> float:
    """Return the share of the pool that the graph links closely to some label."""
    to_labels = training.inputs.attached[:_MOST_LABELS] @ graph.covariance
    return float(np.mean((graph.attached[:_MOST_ROWS] @ to_labels.T).max(axis=1) >= _REACH))


def _share_right(training: Training, held_out: Floats, counts: Floats) -> float:
    """Return how often a held-out label is predicted, of those that share their class."""
    classes = training.targets.argmax(axis=1)
    is_right = (held_out.argmax(axis=1) == classes)[counts[classes] > 1]
    if not len(is_right):  # Nothing suggests that the graph joins different classes.
        return 1.0
    # There can be very few such labels, so three more are counted, of which two are right.
    return float((is_right.sum() + 2) / (len(is_right) + 3))

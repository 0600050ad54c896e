"""Quick versions of the model's parts, which guide the picks of ``auto``.

Picking must take far less time than fitting, so nothing here is cross-validated: the parts have
fixed weights, and the forest has few trees.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from gbald._model import priors, ridge, smooth, trees
from gbald._model.columns import table_columns
from gbald._model.linear import SHRUNK_C, Plane, fit_plane
from gbald._model.parts import Inputs
from gbald._model.rows import Rows, per_row, take
from gbald._model.scaling import Scaling, dense_columns, fit_scaling
from gbald._model.stacked import plain_reader
from gbald._model.threads import one_thread
from gbald._model.weights import fit_weights
from gbald._model.wild_values import clip_wild_values
from gbald._random import row_uniforms
from gbald._tasks import Labels
from gbald._typing import Floats, Indices

_TREES = 12
#: A table without categories counts as noisy if it has at most this many classes.
_FEW_CLASSES = 3
#: The kernel's scale on unit vectors, and the factor from its fit to a logit.
_KERNEL_SCALE, _KERNEL_GAIN = 1.5, 10.0


def suits_trees(rows: Rows, labels: Labels, seed: int) -> bool:
    """Tell whether the pool is the kind of table on which the model leans on its trees."""
    if labels.width > trees.MOST_OUTPUTS or (columns := table_columns(rows, seed)) is None:
        return False
    return columns.has_categories or labels.width <= _FEW_CLASSES


def table_probabilities(rows: Rows, labels: Labels, asked: Inputs, seed: int) -> Floats:
    """Return a weighted mean of a small forest's and the shrunk linear part's probabilities.

    They weigh the same, unless the forest's held-out errors are below the linear part's errors on
    its own training rows. At half of those, the forest counts alone.
    """
    labels, task = _shuffled(labels, seed), labels.task
    table = plain_reader(rows, seed)(take(rows, labels.rows)).form("table")
    targets, is_seen = labels.targets(), trees.draw_labels(np.arange(len(labels)), _TREES, seed)
    with one_thread():
        forest = trees.grow_forest(table, targets, task, is_seen, seed)
        plane = fit_plane(table, targets, task, None, 3e-4, SHRUNK_C)
        by_forest = np.square(forest(table, ~is_seen) - targets).sum()
        by_plane = np.square(task.link(plane(table)) - targets).sum()
        linear_share = float(np.clip(by_forest / (by_plane + 1e-9) - 0.5, 0, 0.5))
        linear = task.link(plane(asked.form("table")))
        return linear_share * linear + (1 - linear_share) * forest(asked.form("table"))


def kernel_logits(places: Floats, labelled: Indices, labels: Labels) -> Floats:
    """Return the logits of a Gaussian process with fixed settings.

    ``places`` are unit vectors, and ``labelled`` has the position of each label among them.
    """
    order = np.argsort(labelled)
    scaled = (_KERNEL_SCALE * places).astype(np.float32)
    with one_thread():
        kernel = smooth.matern(scaled, scaled[labelled[order]])
        residuals = labels.targets()[order] - 1 / labels.width
        weights = ridge.solve(kernel[labelled[order]], residuals, smooth.NOISE)
        return np.asarray(_KERNEL_GAIN * kernel @ np.float32(weights))


def probs_from_prior(rows: Rows, labels: Labels, prior: Floats, seed: int) -> Floats:
    """Return probabilities for all rows: the prior, corrected by a linear fit to the labels.

    The prior's logits are first scaled by how well they predict the labels.
    """
    if not len(labels):
        return prior
    labels, task = _shuffled(labels, seed), labels.task
    logits = task.inverse_link(prior.astype(np.float32), priors.FLOOR / labels.width)
    scaling, targets = fit_scaling(rows, seed), labels.standardised()[0]
    with one_thread():
        expected, deviation = np.ones(1), np.full(1, priors.DEVIATION)
        logits *= fit_weights(logits[None, labels.rows], targets, task, expected, deviation)[0][0]
        features = scaling(take(rows, labels.rows))
        plane = fit_plane(features, targets, task, tolerance=3e-4, offsets=logits[labels.rows])
        width = labels.width + dense_columns(rows, seed)
        logits += per_row(rows, partial(_corrections, scaling, plane), width)
    return task.link(logits)


def _corrections(scaling: Scaling, plane: Plane, rows: Rows) -> Floats:
    return plane(scaling(rows))


class RegressionGuide(NamedTuple):
    """What a regression's labels say about some rows.

    Attributes:
        scales, noise: The settings of the smooth part's kernel.
        values: For a table, the standardised predictions of that part and a small forest.
        variances: For a table, how much the forest's trees disagree on each row.
    """

    scales: Floats
    noise: float
    values: Floats | None = None
    variances: Floats | None = None


def unlabelled_guide() -> RegressionGuide:
    """Return the settings that are expected before any label."""
    return RegressionGuide(np.full(1, 3**0.5 / smooth.LENGTH), smooth.NOISE)


def regression_guide(
    rows: Rows, labels: Labels, asked: Inputs | None, seed: int
) -> RegressionGuide:
    """``asked`` are rows of a table, or None for any other pool."""
    labels = clip_wild_values(_shuffled(labels, seed))
    inputs, targets = plain_reader(rows, seed)(take(rows, labels.rows)), labels.standardised()[0]
    searched = smooth.search_rows(targets, are_classes=False)
    with one_thread():
        features, values = inputs.features[searched], targets[searched]
        process = smooth.fit_process(features, values, np.arange(len(searched)))
        if asked is None:
            return RegressionGuide(process.scales, process.noise)
        is_seen = trees.draw_labels(np.arange(len(labels)), _TREES, seed)
        forest = trees.grow_forest(inputs.form("table"), targets, labels.task, is_seen, seed)
        by_process = process(asked.features)[:, 0]
    each_tree = forest.values[forest.leaves(asked.form("table")), 0]
    values = (by_process + each_tree.mean(axis=1)) / 2
    return RegressionGuide(process.scales, process.noise, values, each_tree.var(axis=1))


def variance_matrix(places: Floats, labelled: Floats, noise: float) -> Floats:
    """Return the smooth part's covariance between ``places``, given labels at ``labelled``."""
    covariance = smooth.matern(places, places)
    if len(labelled):
        whitener = ridge.whitener(smooth.matern(labelled, labelled), noise)
        explained = smooth.matern(places, labelled) @ whitener
        covariance -= explained @ explained.T
    return covariance


def _shuffled(labels: Labels, seed: int) -> Labels:
    """Shuffle the labels by their rows, so that the caller's order changes nothing."""
    return labels.take(np.argsort(row_uniforms(seed, labels.rows, "folds")))

"""What ``auto`` covers when the labels are classes or tags: a sample, and the space it lies in."""

from typing import NamedTuple

import numpy as np

from gbald._model import kernel_logits, plain_reader, suits_trees, table_probabilities
from gbald._random import row_uniforms, sample_rows
from gbald._selection import largest
from gbald._tasks import Labels
from gbald._typing import Floats, Indices
from gbald.kernels import Points, budget_radius
from gbald.strategies._auto.directions import (
    LEAST_COMPONENTS,
    MOST_COMPONENTS,
    Directions,
    directions_of,
    fit_directions,
)
from gbald.strategies._auto.sample import RADIUS_ROWS, Sample, distinct, draw, need_of, reweighed
from gbald.strategies._pool import Pool, given_probs, learnable, task_of
from gbald.strategies._shared import principal_axes

#: The bandwidth, as a share of the budget radius.
RADIUS_SHARE = 0.8
#: The length of the vector √p that is appended to a row's unit vector.
PREDICTION_WEIGHT = 0.6
#: A kernel helps if this share of the labels are those of their nearest labelled row.
GOOD_NEIGHBOURS = 0.6
#: With more labels than this, it would take too long.
KERNEL_LABELS = 1024

_LENDING_ROWS = 10_000
#: A pool of up to this many rows is not sampled.
_SMALL_POOL = 5_000


class Coverage(NamedTuple):
    """A sample, its rows as points, and whether a model or an uncertainty gave it its weights."""

    sample: Sample
    space: Points
    used_model: bool
    #: The predictions for the sample's rows, if there are any and the space is Euclidean.
    probs: Floats | None = None


def rows_to_cover(pool: Pool, n: int) -> Coverage:
    """Return what ``n`` picks are to cover."""
    if pool.points.metric.euclidean:
        return _by_directions(pool, n, components_for(pool, n))
    return _in_own_metric(pool, n)


def components_for(pool: Pool, n: int) -> int:
    """Return how many principal components suit the labels that there will be."""
    return min(max((len(pool.covered) + n) // 2, LEAST_COMPONENTS), MOST_COMPONENTS)


def radius_for(coverage: Coverage, n: int, seed: int) -> float:
    """Return the bandwidth for ``n`` picks."""
    sample, space = coverage.sample, coverage.space
    # Copies would shrink the radius to nothing, however far apart the other rows are.
    without_copies = space.take(distinct(space.first_copies()[sample.typical]))
    return RADIUS_SHARE * budget_radius(without_copies, len(sample.centres) + n, seed)


def _by_directions(pool: Pool, n: int, components: int) -> Coverage:
    labels = _labels_to_fit(pool)
    if labels is not None and pool.model is None and suits_trees(pool.features, labels, pool.seed):
        return _by_trees(pool, n, components, labels)
    directions = fit_directions(pool.points, components, pool.seed)
    predicts = given_probs(pool) is not None
    if labels is not None:
        by_model, by_neighbour = _shares_right(pool, directions, labels)
        # A model that fits its own labels worse than their neighbours do cannot follow the shapes
        # of the classes. Noisy labels do not cause that, since they hurt both.
        predicts = by_model >= by_neighbour
        if pool.model is None and by_neighbour > GOOD_NEIGHBOURS and len(labels) <= KERNEL_LABELS:
            return _by_kernel(pool, n, directions, labels, with_linear=predicts)
    unsure = pool.scores("margin", pool.scored) if predicts else pool.uncertainty
    sample = draw(pool, n, need_of(pool, unsure))
    places = directions(pool.points.take(sample.rows))
    if not predicts:
        return Coverage(sample, pool.points.at(places), pool.uncertainty is not None)
    probs = _predictions(pool, sample.rows, places)
    return Coverage(sample, _with_predictions(pool, places, probs), True, probs)


def _in_own_metric(pool: Pool, n: int) -> Coverage:
    """Cover the rows as they are, since projections keep only Euclidean distances."""
    predicts = given_probs(pool) is not None or _labels_to_fit(pool) is not None
    unsure = pool.scores("margin", pool.scored) if predicts else pool.uncertainty
    sample = draw(pool, n, need_of(pool, unsure))
    return Coverage(sample, pool.points.take(sample.rows).loaded(), unsure is not None)


def _labels_to_fit(pool: Pool) -> Labels | None:
    """Return the labels if a model is to be fitted. For tags, plain coverage does better."""
    is_given = given_probs(pool) is not None or pool.uncertainty is not None
    return None if is_given or not task_of(pool).one_class_per_row else learnable(pool)


def _by_trees(pool: Pool, n: int, components: int, labels: Labels) -> Coverage:
    """Cover a table by the square root of the Gini impurity of its predictions.

    With noisy labels or a rare class, the margin stays at the first border that it finds. The root
    is much flatter: it still reaches rows where a class is merely possible. Where the labels are
    clean the trees agree, so it is near 0 away from the borders all the same.
    """
    linear = None
    if len(pool.points) > _SMALL_POOL:  # Only the linear part is quick enough for every row.
        linear = np.sqrt(pool.scores("margin", pool.scored))
    sample = draw(pool, n, need_of(pool, linear))
    inputs = plain_reader(pool.features, pool.seed)(pool.points.take(sample.rows))
    probs = table_probabilities(pool.features, labels, inputs, pool.seed).astype(np.float64)
    unsure = np.sqrt((1 - np.square(probs).sum(axis=1)).clip(0))
    places = directions_of(inputs.features, sample.typical, components, pool)
    return Coverage(reweighed(sample, linear, unsure), pool.points.at(places), True, probs)


def _by_kernel(
    pool: Pool, n: int, directions: Directions, labels: Labels, with_linear: bool
) -> Coverage:
    """Cover by the margin of a kernel, which can follow curved borders, and the linear part."""
    linear = pool.scores("margin", pool.scored) if with_linear else None
    sample = draw(pool, n, need_of(pool, linear))
    places = directions(pool.points.take(sample.rows))
    logits = kernel_logits(places, sample.centres[: len(labels)], labels)
    if with_linear:
        logits = (logits + np.log(pool.predictions(sample.rows) + 1e-12)) / 2
    probs = labels.task.link(logits)
    second, first = np.partition(probs, -2, axis=1)[:, -2:].T
    sample = reweighed(sample, linear, 1 - (first - second).astype(np.float64))
    return Coverage(sample, _with_predictions(pool, places, probs), True, probs)


def _shares_right(pool: Pool, directions: Directions, labels: Labels) -> tuple[float, float]:
    """Return how often a label is the fitted model's, and the nearest other labelled row's."""
    if len(labels) > RADIUS_ROWS:
        labels = labels.take(largest(row_uniforms(pool.seed, labels.rows, "trust"), RADIUS_ROWS))
    placed = pool.points.at(directions(pool.points.take(labels.rows)))
    near = placed.neighbors(1, None, "auto", pool.seed).indices[:, 0]
    by_model = np.mean(pool.predictions(labels.rows).argmax(axis=1) == labels.codes)
    return float(by_model), float(np.mean(labels.codes[near] == labels.codes))


def _predictions(pool: Pool, rows: Indices, places: Floats) -> Floats:
    """Return the predictions for ``rows``. A row that has none gets those of the nearest row."""
    has_prediction = pool.positions(rows) < len(pool.scored)
    known, unknown = np.flatnonzero(has_prediction), np.flatnonzero(~has_prediction)
    source = np.cumsum(has_prediction) - 1
    if len(unknown):
        placed, lenders = (
            pool.points.at(places),
            np.sort(sample_rows(pool.seed, known, _LENDING_ROWS)),
        )
        nearest = placed.take(lenders).neighbors(1, placed.take(unknown)).indices[:, 0]
        source[unknown] = source[lenders[nearest]]
    return pool.predictions(rows[known])[source]


def _with_predictions(pool: Pool, places: Floats, probs: Floats) -> Points:
    """Return the points with √p as further columns. Copies of a row share those of the first."""
    roots = np.sqrt(probs, dtype=np.float64)
    if roots.shape[1] > MOST_COMPONENTS:
        mean = roots.mean(axis=0)
        axes, _ = principal_axes(roots - mean, MOST_COMPONENTS, pool.seed)
        roots = pool.points.at(roots).project(mean, axes)
    firsts = pool.points.at(places).first_copies()
    return pool.points.at(np.hstack([places, PREDICTION_WEIGHT * roots[firsts]]))

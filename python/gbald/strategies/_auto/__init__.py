"""The default strategy: coverage of the pool, weighted by uncertainty."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gbald._checks import without
from gbald._random import row_uniforms, sample_rows
from gbald._selection import Selection, chain, largest, with_info
from gbald._tasks import TASK_NAMES
from gbald._typing import Floats, Indices
from gbald.kernels import (
    Points,
    budget_radius,
    cover,
    draw_sample,
    expect_sampling,
    farthest_first,
)
from gbald.strategies._auto.directions import Directions, fit_directions
from gbald.strategies._auto.exchange import exchange
from gbald.strategies._auto.spread import relevant_space, spread
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, given_probs, learnable, task_of
from gbald.strategies._shared import principal_axes

#: The directions have a component for every two labels, within these bounds.
LEAST_COMPONENTS, MOST_COMPONENTS = 32, 128
#: The length of the vector √p that is appended to a row's unit vector.
PREDICTION_WEIGHT = 0.6
#: The bandwidth, as a share of the budget radius.
RADIUS_SHARE = 0.8
#: Every row's uncertainty is raised by this share of the mean, since a model can be sure and wrong.
DOUBT = 0.25
#: A first batch of up to this many picks is improved by exchanges.
EXCHANGE_PICKS = 200

_RADIUS_ROWS, _LENDING_ROWS = 4096, 10_000


@dataclass(frozen=True)
class Auto(Declarations):
    """``"auto"``: pick the rows that cover most of what the model is unsure about.

    It greedily maximises Σ_i u_i max(0, k(i, x) − c_i), where k = exp(−d²/r²), c_i is the largest
    k(i, ·) over the covered rows and earlier picks, and u_i is 1 − margin, or ``uncertainty``,
    plus a quarter of its mean (1 with no model), times ``weights``. That is UHerding (Bae et al.,
    arXiv 2412.20644), with these changes:

    - The bandwidth r is 0.8 of the median distance to a row's (N / labels)-th neighbour, where
      the labels include this batch. So it shrinks as they grow.
    - The distance d compares the directions of rows from the mean, on 32 to 128 principal
      components and with extreme column units evened out, and also 0.6 √p of their predictions.
    - A model fitted to ``labels`` is left out if it fits them worse than nearest neighbours do.
      For tags none is fitted, since plain coverage serves them better.
    - With no model, up to 200 picks are then exchanged for neighbours that cover more.

    A regression without ``uncertainty`` errs most at the edges, which coverage leaves out. It gets
    the picks of ``LCMD``, with each column as wide as it matters to the labels, and the prediction
    as one more. Rows far from all others come last.

    Under the Manhattan, Hamming and Tanimoto metrics, d is that metric's distance between the rows
    as they are, for every task.

    It scores every row once, and beyond 5,000 rows works on a sample drawn by u. Scores are the
    gains. ``info["radius"]`` is r, in a space where rows are about unit vectors, and
    ``info["used_model"]`` says whether any predictions or uncertainty were used.
    """

    needs = "predictions"
    tasks = TASK_NAMES
    takes = ("uncertainty", "weights")
    streams = True
    any_metric = True

    def select(self, pool: Pool, n: int) -> Selection:
        expect_sampling(pool.points, n, pool.covered, pool.seed)
        spreads = not task_of(pool).has_classes and pool.uncertainty is None
        if not pool.points.metric.euclidean:
            picks = _cover_in_metric(pool, n)
        elif spreads:
            picks = _spread_out(pool, n)
        else:
            picks = _cover_need(pool, n)
        if len(picks) == n:
            return picks
        # The sample is spent, but rows outside it may still be new.
        left, taken = without(pool.candidates, picks.indices), np.r_[pool.covered, picks.indices]
        rest = farthest_first(pool.points, n - len(picks), taken, left, seed=pool.seed)
        return with_info(chain(picks, Selection(rest.indices, np.zeros(len(rest)))), **picks.info)


class _Sample(NamedTuple):
    """The ascending rows of the pool that a search works on, and places among them."""

    rows: Indices
    centres: Indices
    free: Indices
    typical: Indices  # Drawn evenly.
    weights: Floats
    info: dict[str, Any]


def _sample(pool: Pool, n: int, need: Floats) -> _Sample:
    covered, size = pool.covered, len(need)
    targets, shares, offered, sampled = draw_sample(need, n, covered, pool.candidates, pool.seed)
    typical = sample_rows(pool.seed, np.arange(size), max(_RADIUS_ROWS, 4 * (len(covered) + n)))
    rows = _distinct(np.r_[targets, offered, covered, typical])
    places, weights = np.empty(size, np.int64), np.zeros(len(rows))
    places[rows] = np.arange(len(rows))
    weights[places[targets]] = shares
    info = {"sampled": sampled, "rows_used": len(targets)}
    return _Sample(rows, places[covered], places[offered], places[typical], weights, info)


def _spread_out(pool: Pool, n: int) -> Selection:
    rows, centres, free, _, weights, info = _sample(pool, n, _need(pool, False))
    space = relevant_space(pool, rows, _components(pool, n))
    found = spread(space, n, centres, free, weights, pool.seed)
    return with_info(
        Selection(rows[found.indices], found.scores), used_model=pool.can_predict, **info
    )


def _cover_need(pool: Pool, n: int) -> Selection:
    directions = fit_directions(pool.points, _components(pool, n), pool.seed)
    predicts = given_probs(pool) is not None or (
        pool.uncertainty is None
        and task_of(pool).one_class_per_row
        and pool.can_predict
        and _is_trusted(pool, directions)
    )
    informed = predicts or pool.uncertainty is not None
    sample = _sample(pool, n, _need(pool, predicts))
    return _cover_sample(pool, n, sample, _space(pool, sample.rows, directions, predicts), informed)


def _cover_in_metric(pool: Pool, n: int) -> Selection:
    predicts = given_probs(pool) is not None or (
        pool.uncertainty is None and task_of(pool).one_class_per_row and pool.can_predict
    )
    informed = predicts or pool.uncertainty is not None
    sample = _sample(pool, n, _need(pool, predicts))
    return _cover_sample(pool, n, sample, pool.points.take(sample.rows).loaded(), informed)


def _cover_sample(pool: Pool, n: int, sample: _Sample, space: Points, informed: bool) -> Selection:
    """Cover the sample, whose rows are the points of ``space``."""
    rows, centres, free, typical, weights, info = sample
    # Copies would shrink the radius to nothing, however far apart the other rows are.
    distinct = space.take(_distinct(space.first_copies()[typical]))
    radius = RADIUS_SHARE * budget_radius(distinct, len(centres) + n, pool.seed)

    def greedy(count: int, among: Indices) -> Selection:
        found = cover(
            space, count, centres, among, radius=radius, weights=weights, exact_rows=len(rows)
        )
        return Selection(found.indices[found.scores > 0], found.scores[found.scores > 0])

    found = greedy(n, free)
    if not informed and n <= EXCHANGE_PICKS:
        better = exchange(space, found.indices, centres, free, weights, radius)
        found = greedy(len(found), np.sort(better))
    picks = Selection(rows[found.indices], found.scores)
    return with_info(picks, radius=radius, used_model=informed, **info)


def _components(pool: Pool, n: int) -> int:
    return min(max((len(pool.covered) + n) // 2, LEAST_COMPONENTS), MOST_COMPONENTS)


def _distinct(rows: Indices) -> Indices:
    """``np.unique``, in linear time."""
    return np.flatnonzero(np.bincount(rows))


def _is_trusted(pool: Pool, directions: Directions) -> bool:
    """Whether to use the model: not if the classes have shapes that it cannot follow.

    The sign of that is a model that gets more of its own training rows wrong than each row's
    nearest other labelled row does. Noisy labels do not set it off, since they hurt both.
    """
    labels = learnable(pool)
    assert labels is not None
    if len(labels) > _RADIUS_ROWS:
        labels = labels.take(largest(row_uniforms(pool.seed, labels.rows, "trust"), _RADIUS_ROWS))
    placed = pool.points.at(directions(pool.points.take(labels.rows)))
    near = placed.neighbors(1, None, "auto", pool.seed).indices[:, 0]
    guesses = pool.predictions(labels.rows).argmax(axis=1), labels.codes[near]
    by_model, by_neighbour = (np.count_nonzero(guess == labels.codes) for guess in guesses)
    return bool(by_model >= by_neighbour)


def _need(pool: Pool, predicts: bool) -> Floats:
    """How much each row needs a label nearby, from 0 to about 1."""
    unsure = pool.scores("margin", pool.scored) if predicts else pool.uncertainty
    need = np.ones(len(pool.points))
    if unsure is not None and unsure.any():
        unsure = unsure / unsure.max()
        need[:] = 0
        need[pool.scored] = unsure + DOUBT * unsure.mean()
    if pool.weights is not None and pool.weights.any():
        need *= pool.weights / pool.weights.max()
    need[pool.covered] = 0
    return need


def _space(pool: Pool, rows: Indices, directions: Directions, predicts: bool) -> Points:
    """The ``rows`` as the kernel sees them: their direction, and their √p if known."""
    points = pool.points
    places = directions(points.take(rows))
    placed = points.at(places)
    if not predicts:
        return placed
    has_prediction = pool.positions(rows) < len(pool.scored)
    known, unknown = np.flatnonzero(has_prediction), np.flatnonzero(~has_prediction)
    roots = np.sqrt(pool.predictions(rows[known]), dtype=np.float64)
    if roots.shape[1] > MOST_COMPONENTS:
        mean = roots.mean(axis=0)
        axes, _ = principal_axes(roots - mean, MOST_COMPONENTS, pool.seed)
        roots = points.at(roots).project(mean, axes)
    # A row without a prediction borrows the nearest one, and copies of a row share the first's.
    source = np.cumsum(has_prediction) - 1
    if len(unknown):
        lenders = np.sort(sample_rows(pool.seed, known, _LENDING_ROWS))
        nearest = placed.take(lenders).neighbors(1, placed.take(unknown)).indices[:, 0]
        source[unknown] = source[lenders[nearest]]
    return points.at(np.c_[places, PREDICTION_WEIGHT * roots[source[placed.first_copies()]]])

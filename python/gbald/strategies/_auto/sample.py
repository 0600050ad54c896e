"""How much each row needs a label, and the sample of the pool on which ``auto`` works."""

import math
from typing import Any, NamedTuple

import numpy as np

from gbald._random import priority_sample, sample_rows
from gbald._typing import Floats, Indices
from gbald.kernels import UNLIMITED, Allowance, draw_sample
from gbald.strategies._items import Items
from gbald.strategies._pool import Pool

#: Every row's uncertainty is raised by this share of the mean, since a model can be sure and wrong.
DOUBT = 0.25
#: The bandwidth is measured on at least this many rows.
RADIUS_ROWS = 4096
#: With items, this many of their parts are on offer, or as many as are to be covered.
OFFERED_PARTS = 40_000


class Sample(NamedTuple):
    """The rows that a search works on. All fields but ``rows`` go by position in ``rows``.

    Attributes:
        rows: Ascending rows of the pool.
        centres: The labelled rows in their order, then the pending ones.
        free: The rows that can be picked, or with items the parts of those that can.
        typical: Rows that were drawn evenly, whatever their need.
        weights: The need that each row stands for: its own, and that of rows which were not drawn.
        budget: What may be picked of these rows. With items, see the pool's budget.
    """

    rows: Indices
    centres: Indices
    free: Indices
    typical: Indices
    weights: Floats
    info: dict[str, Any]
    budget: Allowance


def need_of(pool: Pool, unsure: Floats | None) -> Floats:
    """Return how much each row needs a label nearby, from 0 to about 1.

    ``unsure`` has the uncertainty of the rows ``pool.scored``, if any is known.
    """
    need = np.ones(len(pool.points))
    if unsure is not None and unsure.any():
        need[:] = 0
        need[pool.scored] = with_doubt(unsure / unsure.max())
    if pool.weights is not None and pool.weights.any():
        need *= pool.weights / pool.weights.max()
    need[pool.covered] = 0
    return need


def with_doubt(unsure: Floats) -> Floats:
    return unsure + DOUBT * unsure.mean()


def draw(pool: Pool, n: int, need: Floats) -> Sample:
    """Draw rows by their need. A small pool is taken whole."""
    covered, size = pool.covered, len(need)
    budget = pool.budget if pool.items is None else UNLIMITED
    targets, shares, offered, sampled = draw_sample(
        need, n, covered, pool.candidates, pool.seed, budget=budget
    )
    if pool.items is not None:
        offered = _parts_to_offer(pool, pool.items, n, need, max(OFFERED_PARTS, len(targets)))
    typical = sample_rows(pool.seed, np.arange(size), max(RADIUS_ROWS, 4 * (len(covered) + n)))
    rows = distinct(np.r_[targets, offered, covered, typical])
    positions, weights = np.empty(size, np.int64), np.zeros(len(rows))
    positions[rows] = np.arange(len(rows))
    weights[positions[targets]] = shares
    info = {"sampled": sampled, "rows_used": len(targets)}
    centres, free = positions[covered], positions[offered]
    return Sample(rows, centres, free, positions[typical], weights, info, budget.among(rows))


def _parts_to_offer(pool: Pool, items: Items, n_parts: int, need: Floats, size: int) -> Indices:
    """Draw items by the need of their parts, and return up to ``size`` of those parts.

    The items have about twice that many. The parts that are left out are mostly those of least
    need, which lie far from the rows that count.
    """
    needs = items.sums(pool.candidates, need[pool.candidates])
    wanted = np.flatnonzero(needs)
    if not len(wanted):
        return wanted
    mean_size = items.sizes[wanted].mean()
    n_picks, n_offered = math.ceil(n_parts / mean_size), math.ceil(2 * size / mean_size)
    offered = pool.budget.sample_to_offer(wanted, needs[wanted], n_picks, n_offered, pool.seed)
    parts = items.parts_of(offered)
    return priority_sample(pool.seed, parts, np.maximum(need[parts], 1e-300), size)[0]


def reweighed(sample: Sample, drawn_by: Floats | None, unsure: Floats) -> Sample:
    """Give a sample a better model's uncertainty, in place of the one that it was ``drawn_by``.

    ``drawn_by`` has a value for every row of the pool, and ``unsure`` for those of the sample.
    """
    if not unsure.any():
        return sample
    factors = unsure + DOUBT * (unsure[sample.typical].mean() or unsure.mean())
    if drawn_by is not None and drawn_by.any():
        factors = factors / with_doubt(drawn_by / drawn_by.max())[sample.rows]
    return sample._replace(weights=sample.weights * factors / unsure.max())


def distinct(rows: Indices) -> Indices:
    """Return what ``np.unique`` does, in linear time."""
    return np.flatnonzero(np.bincount(rows))

"""Picking items by their parts. An item covers whatever any of its parts covers.

The sample, its weights and the radius are those that ``auto`` would use to pick as many single rows
as the items are likely to have parts.
"""

import numpy as np

from gbald._random import row_uniforms
from gbald._selection import Selection, chain, no_picks, with_info
from gbald._typing import Floats, Indices
from gbald.kernels import Points, cover_by_items, expect_sampling, farthest_first
from gbald.strategies._auto.classes import Coverage, radius_for, rows_to_cover
from gbald.strategies._auto.target import votes_for
from gbald.strategies._items import Items
from gbald.strategies._pool import Pool, changed

#: Parts of different classes are this many radii apart, where the kernel is about 1e-7.
CLASS_DISTANCE = 4.0


def pick_items(pool: Pool, items: Items, n: int) -> Selection:
    """Pick up to ``n`` items. Those with no part that has a weight come last."""
    weights = np.ones(len(pool.points)) if pool.weights is None else pool.weights
    weighted = np.flatnonzero(items.sums(pool.candidates, weights[pool.candidates]))
    picks = no_picks()
    if len(offered := pool.budget.fitting(weighted)):
        picks = _worthwhile(changed(pool, candidates=items.parts_of(offered)), items, offered, n)
    picks = _fill_by_farthest(pool, items, picks, weighted, n)
    # Money that is too little for another item with a weight is left unspent, as it is for rows.
    may_stop = pool.budget.has_total and not pool.budget.after(picks.indices).is_short
    if may_stop and len(picks) < len(weighted):
        return picks
    return _fill_by_farthest(pool, items, picks, items.candidates, n)


def _worthwhile(pool: Pool, items: Items, offered: Indices, n: int) -> Selection:
    """Return up to ``n`` picks from a sample of the items, for as long as they gain anything."""
    typical = offered[pool.budget.best(offered, row_uniforms(pool.seed, offered, "typical"), n)]
    n_parts = int(items.sizes[typical].sum())
    expect_sampling(pool.points, n_parts, pool.covered, pool.seed)
    if pool.target is not None:
        weights = _weights_for_target(pool, items, min(2 * n, len(offered)))
        pool = changed(pool, weights=weights)
    coverage = rows_to_cover(pool, n_parts)
    sample, radius = coverage.sample, radius_for(coverage, n_parts, pool.seed)
    picks = cover_by_items(
        _with_classes_apart(coverage, radius),
        n,
        sample.centres,
        sample.free,
        items.owners[sample.rows[sample.free]],
        radius=radius,
        weights=sample.weights,
        budget=pool.budget,
    )
    return with_info(picks, radius=radius, used_model=coverage.used_model, **sample.info)


def _weights_for_target(pool: Pool, items: Items, least_items: int) -> Floats:
    """Return the weights times the target's votes. It votes again until enough items get one."""
    given = np.ones(len(pool.points)) if pool.weights is None else pool.weights / pool.weights.max()
    rows, reach = pool.candidates[given[pool.candidates] > 0], least_items
    votes = np.zeros(len(given))
    while True:
        votes[rows] = votes_for(pool, rows, reach)
        if np.count_nonzero(items.sums(rows, votes[rows])) >= least_items or reach > len(rows):
            return votes * given
        reach *= 4


def _with_classes_apart(coverage: Coverage, radius: float) -> Points:
    """Move the parts of each predicted class away from the others, by the bits of its number."""
    if coverage.probs is None:
        return coverage.space
    _, classes = np.unique(coverage.probs.argmax(axis=1), return_inverse=True)
    bits = (classes[:, None] >> np.arange(int(classes.max()).bit_length())) & 1
    return coverage.space.at(np.hstack([coverage.space.values(), CLASS_DISTANCE * radius * bits]))


def _fill_by_farthest(
    pool: Pool, items: Items, picks: Selection, among: Indices, n: int
) -> Selection:
    """Bring ``picks`` up to ``n`` with the items that have the farthest parts. They score 0."""
    budget = pool.budget.after(picks.indices)
    left = budget.fitting(np.setdiff1d(among, picks.indices, assume_unique=True))
    if len(picks) == n or not len(left):
        return picks

    def best(values: Floats) -> Indices:
        return left[budget.best(left, budget.per_cost(left, values), n - len(picks))]

    parts, covered = items.parts_of(left), np.r_[pool.covered, items.parts_of(picks.indices)]
    count = min(len(best(np.ones(len(left)))), len(parts))
    farthest = farthest_first(pool.points, count, covered, parts, seed=pool.seed)
    rest = best(items.sums(farthest.indices, farthest.scores)[left])
    return chain(picks, Selection(rest, np.zeros(len(rest))))

"""The default strategy: coverage of the pool, weighted by uncertainty.

``sample`` draws the rows to work on. ``classes`` gives them their weights and their place in the
space of ``directions``, and this file covers them. Numbers have picks of their own, in
``regression``. ``target`` finds the rows that are like those of a target. ``items``
picks sentences or images by their parts.
"""

from dataclasses import dataclass

import numpy as np

from gbald._checks import without
from gbald._selection import Selection, chain, no_picks, with_info
from gbald._tasks import TASK_NAMES
from gbald._typing import Indices
from gbald.kernels import (
    cover,
    expect_sampling,
    fill_by_farthest,
    weighted_rows_first,
)
from gbald.strategies._auto.classes import Coverage, components_for, radius_for, rows_to_cover
from gbald.strategies._auto.exchange import exchange
from gbald.strategies._auto.items import pick_items
from gbald.strategies._auto.regression import pick_for_regression
from gbald.strategies._auto.sample import draw, need_of
from gbald.strategies._auto.target import votes_for
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, changed, task_of

#: A first batch of up to this many picks is improved by exchanges.
EXCHANGE_PICKS = 200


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
    - From ``labels`` it fits a linear model, and a kernel if neighbours mostly share their label.
      A model is left out if it fits them worse than nearest neighbours do. For tags none is
      fitted, since plain coverage serves them better.
    - For a table with categories or few classes it fits a linear model and a small forest. There
      u is √(1 − Σp²), which explores more than the margin does, and d leaves out the predictions.
    - With no model, up to 200 picks are then exchanged for neighbours that cover more.

    A regression without ``uncertainty`` gets the picks that most reduce the variance of a Gaussian
    process over the pool. Rows far from all others come last.

    Under the Manhattan, Hamming and Tanimoto metrics, d is that metric's distance between the rows
    as they are, for every task.

    Under a budget, each pick has the largest gain ÷ cost that still fits. With a target, each of
    its rows votes for its nearest candidates, and the votes multiply u. Rows of weight 0 come last.

    With items, the rows are their parts, and k(i, x) is the largest value over the parts of item x.
    Under the Euclidean and cosine metrics, parts cover each other only if their predicted class is
    the same. There are no exchanges, and a regression is covered as classes are.

    It scores every row once, and beyond 5,000 rows works on a sample drawn by u. Scores are the
    gains. ``info["radius"]`` is r, in a space where rows are about unit vectors, and
    ``info["used_model"]`` says whether any predictions or uncertainty were used.
    """

    needs = "predictions"
    tasks = TASK_NAMES
    takes = ("uncertainty", "weights", "budget", "target", "items")
    streams = True
    any_metric = True

    def select(self, pool: Pool, n: int) -> Selection:
        if pool.items is not None:
            return pick_items(pool, pool.items, n)
        expect_sampling(pool.points, n, pool.covered, pool.seed)

        def pick(count: int, rows: Indices) -> Selection:
            among = changed(pool, candidates=rows)
            picks = _worthwhile(among, count) if pool.target is None else _for_target(among, count)
            # Nothing in the sample is worth picking any more, but rows outside it may still be new.
            filled = fill_by_farthest(
                pool.points, picks, count, pool.covered, rows, seed=pool.seed, budget=pool.budget
            )
            return Selection(filled.indices, filled.scores, picks.info)

        return weighted_rows_first(
            pick, pool.points, n, pool.covered, pool.candidates, pool.weights, pool.budget
        )


def _worthwhile(pool: Pool, n: int) -> Selection:
    """Return up to ``n`` picks from a sample of the pool, for as long as they gain anything."""
    is_regression = not task_of(pool).has_classes and pool.uncertainty is None
    if is_regression and pool.points.metric.euclidean:
        return _for_regression(pool, n, components_for(pool, n))
    return _cover(rows_to_cover(pool, n), n, pool.seed)


def _for_target(pool: Pool, n: int) -> Selection:
    """Pick among the rows that the target votes for, with the votes as their weights.

    Those rows may be too few, if they are copies or do not fit the budget. Then the target votes
    again among the others, for more rows each time.
    """
    picks, left, widening = no_picks(), pool.candidates, 1
    while len(picks) < n and len(left := pool.budget.fitting(left)):
        weights, reach = np.zeros(len(pool.points)), widening * (n - len(picks))
        weights[left] = votes_for(pool, left, reach)
        if pool.weights is not None and pool.weights[left].any():
            weights[left] *= pool.weights[left] / pool.weights[left].max()
        voted = np.flatnonzero(weights)
        found = _worthwhile(
            changed(pool, candidates=voted, weights=weights), min(n - len(picks), len(voted))
        )
        picks = with_info(chain(picks, found), **picks.info)
        if len(voted) == len(left) or reach > len(left):
            break
        left, widening = without(left, found.indices), 4 * widening
        pending = np.r_[pool.pending, found.indices]
        pool = changed(pool, pending=pending, budget=pool.budget.after(found.indices))
    return picks


def _for_regression(pool: Pool, n: int, components: int) -> Selection:
    sample = draw(pool, n, need_of(pool, None))
    found = pick_for_regression(pool, n, sample, components)
    picks = Selection(sample.rows[found.indices], found.scores)
    return with_info(picks, used_model=pool.can_predict, **sample.info)


def _cover(coverage: Coverage, n: int, seed: int) -> Selection:
    (rows, centres, free, _, weights, info, budget), space, used_model, _ = coverage
    radius = radius_for(coverage, n, seed)

    def greedy(count: int, among: Indices) -> Selection:
        found = cover(
            space,
            count,
            centres,
            among,
            radius=radius,
            weights=weights,
            exact_rows=len(rows),
            budget=budget,
        )
        return Selection(found.indices[found.scores > 0], found.scores[found.scores > 0])

    found = greedy(n, free)
    if not used_model and n <= EXCHANGE_PICKS:
        better = exchange(space, found.indices, centres, free, weights, radius, budget)
        found = greedy(len(found), np.sort(better))
    picks = Selection(rows[found.indices], found.scores)
    return with_info(picks, radius=radius, used_model=used_model, **info)

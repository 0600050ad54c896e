"""Facility location: the rows that leave every other row nearest to a pick."""

import functools

import numpy as np

from gbald._budget import Budget, columns_of
from gbald._checks import as_rows, as_seed, other_rows, without
from gbald._frames import check_positions
from gbald._random import priority_sample
from gbald._selection import Selection, chain, no_picks, with_info
from gbald._typing import Data, Device, Floats, Indices, Metric
from gbald.kernels.allowance import Allowance, open_budget
from gbald.kernels.coverage import GRAPH_ROWS, fill_by_farthest, weighted_rows_first
from gbald.kernels.points import CoverageProblem, Points, open_points, runtime
from gbald.kernels.weights import as_shares, sample_by_distance

#: Beyond ``GRAPH_ROWS`` rows, a sample has that many, or this many for each pick if that is more.
ROWS_PER_PICK = 64
#: A neighbour graph shows what a pick gains if there is a pick for every few rows on offer.
_OFFERED_PER_PICK = 8


def facility_location(
    X: Data,
    n: int | Budget,
    *,
    labeled: Data | None = None,
    weights: Data | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Selection:
    """Pick ``n`` rows that stand for all the others.

    It greedily minimises Σ_i w_i d_i², where d_i is the distance from row i to the nearest pick or
    labelled row. That is the facility-location function with the similarity −d², as in apricot.

    Up to 20,000 rows the greedy search is exact, in O(N² D). Beyond that it works on a weighted
    sample of 20,000 rows, or of 64 for each pick if that is more. A larger sample is searched on a
    graph of near neighbours, in near linear time for Euclidean and cosine rows, and in quadratic
    time under the other metrics. Memory is linear in the rows, beyond caches of 384 MB.

    Args:
        X: (N, D) rows, labelled ones included. It may be larger than memory, as in ``select``.
        n: How many to pick, or a ``Budget``. With costs, each pick has the largest gain ÷ cost.
            With nothing labelled, the first pick's gain is counted from the worst first pick.
        labeled: Row numbers or a boolean mask: rows that count as picked already.
        weights: (N,) non-negative values. A weight of 2 counts as two copies of the row. Rows of
            weight 0 are picked last.
        metric: As in ``knn``. Under ``"cosine"``, d² is 2 (1 − cos), as between unit rows.
        seed: Decides the sample.
        n_threads, progress, device: As in ``knn``.

    Returns:
        Picks scored by how much they lower the sum, which on a sample or graph is an estimate. With
        nothing labelled, the first pick scores the sum that it leaves. ``info["sampled"]`` and
        ``info["on_graph"]`` say how the picks were made.

    Example:
        >>> facility_location([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0], [13.0]], 2).indices
        array([3, 1])
    """
    check_positions(X, **columns_of(n))
    with runtime(n_threads, progress, "Facility location", device) as run:
        points = open_points(X, metric, run)
        centres = as_rows(labeled, "labeled", len(points))
        free = other_rows(len(points), centres)
        shares, heaviest = as_shares(weights, len(points))
        count, budget = open_budget(n, len(points), free, shares)
        locate = functools.partial(_locate, points, centres, shares, as_seed(seed), budget)
        picks = weighted_rows_first(locate, points, count, centres, free, shares, budget)
    return Selection(picks.indices, picks.scores * heaviest, {**picks.info, **run.info})


def _locate(
    points: Points,
    centres: Indices,
    weights: Floats,
    seed: int,
    budget: Allowance,
    n: int,
    free: Indices,
) -> Selection:
    if n == 0 or not budget.fits(free).any():
        return no_picks()
    if len(centres):
        return _add_picks(points, n, centres, free, weights, _gaps(points, centres), seed, budget)
    first = _best_single_row(points, free, weights, n, seed, budget)
    squares = _gaps(points, first)
    others, left = without(free, first), budget.after(first)
    rest = _add_picks(points, n - 1, first, others, weights, squares, seed, left)
    return chain(Selection(first, np.array([(weights * squares).sum()])), rest)


def _best_single_row(
    points: Points, free: Indices, weights: Floats, n: int, seed: int, budget: Allowance
) -> Indices:
    if points.metric.euclidean:  # The sum grows with the squared distance from the mean.
        mean = points.at(points.mean(weights)[None])
        rows, sums = budget.fitting(free), points.exact_squares(mean)[:, 0]
        return _best_first_pick(rows, sums[rows], budget)
    targets, shares = priority_sample(seed, free, weights[free], GRAPH_ROWS)
    rows = budget.sample_to_offer(free, weights[free], n, GRAPH_ROWS, seed)
    sample, offered = points.take(targets), points.take(rows)
    sums = np.empty(len(rows))
    # A few hundred candidates at a time, whose distances take 32 MB.
    for places, block in offered.blocks(len(sample) // 16 + 1):
        sums[places] = np.square(sample.distances(block)).T @ shares
    if budget.is_limited:
        return _best_first_pick(rows, sums, budget)
    # These sums are right to float32 rounding, so the few that may be the least are made exact.
    likely = np.argsort(sums, kind="stable")[:16]
    likely = np.sort(likely[sums[likely] <= sums.min() * (1 + 1e-5)])
    exact = (offered.take(likely).exact_squares(sample) * shares).sum(axis=1)
    return np.array([rows[likely[exact.argmin()]]])


def _best_first_pick(rows: Indices, sums: Floats, budget: Allowance) -> Indices:
    """Return the row that lowers the sum most for its cost, counting from the largest sum."""
    values = budget.per_cost(rows, sums.max() - sums)
    tied = np.flatnonzero(values == values.max())  # The subtraction can round sums together.
    return rows[tied[[sums[tied].argmin()]]]


def _gaps(points: Points, centres: Indices) -> Floats:
    """The squared distance from each row to its nearest centre."""
    return points.per_row(functools.partial(_gaps_of_block, points.take(centres).values()))


def _gaps_of_block(centres: Floats, block: Points) -> Floats:
    if len(centres) == 1:
        return block.exact_squares(block.like(centres))[:, 0]
    return np.square(block.like(centres).neighbors(1, block).distances[:, 0])


def _add_picks(
    points: Points,
    n: int,
    centres: Indices,
    free: Indices,
    weights: Floats,
    squares: Floats,
    seed: int,
    budget: Allowance,
) -> Selection:
    """Greedy picks among the ``free`` rows, whose ``squares`` are to the nearest of the centres."""
    size = max(GRAPH_ROWS, ROWS_PER_PICK * n + len(centres))
    targets, shares, sampled = free, weights[free], len(free) > size
    if sampled and shares.any():
        places, shares = sample_by_distance(
            shares, squares[free], size, seed, budget.among(free), n
        )
        targets = free[places]
    on_graph = len(targets) > GRAPH_ROWS
    picks = no_picks()
    if n and (shares * squares[targets]).any():
        # Gains are computed in float32, in units of a typical squared distance.
        unit = float(np.median(squares[squares > 0]))
        sample = points.take(targets)
        problem = CoverageProblem(
            shares, sample, points.take(centres), "quadratic", unit**0.5, on_graph=on_graph
        )
        offered = targets[_thinned(sample, problem, n)] if on_graph else targets
        if on_graph and budget.is_limited:  # Thinning knows nothing of costs or groups.
            suited = budget.sample_to_offer(targets, shares, n, _OFFERED_PER_PICK * n // 2, seed)
            offered = np.union1d(offered, suited)
        problem = problem._replace(offered=points.take(offered), budget=budget.among(offered))
        found, gains, _ = sample.greedy_coverage(problem, n)
        picks = Selection(offered[found], gains * unit)
    picks = fill_by_farthest(points, picks, n, centres, free, budget=budget)
    return with_info(Selection(picks.indices, picks.scores), sampled=sampled, on_graph=on_graph)


def _thinned(sample: Points, problem: CoverageProblem, n: int) -> Indices:
    """A few rows for each pick: the picks of a search with a larger budget, as often as needed."""
    offered = np.arange(len(sample))
    while len(offered) > _OFFERED_PER_PICK * n:
        count = max(len(offered) // _OFFERED_PER_PICK, _OFFERED_PER_PICK * n)
        found, _, _ = sample.greedy_coverage(problem._replace(offered=sample.take(offered)), count)
        offered = offered[np.sort(found)]
    return offered

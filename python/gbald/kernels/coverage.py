"""Greedy weighted coverage, and the radius that suits a label budget."""

from collections.abc import Callable

import numpy as np

from gbald._checks import warn, without
from gbald._random import sample_rows
from gbald._selection import Selection, chain, no_picks, with_info
from gbald._typing import Floats, Indices
from gbald.kernels.allowance import UNLIMITED, Allowance
from gbald.kernels.maxmin import farthest_first
from gbald.kernels.points import CoverageKernel, CoverageProblem, Points

#: Coverage is exact up to this many rows, and works on a sample of at least this size beyond.
SAMPLE_ROWS = 5_000
#: The sample also holds this many rows for every pick, and one for every earlier label.
SAMPLE_ROWS_PER_PICK = 6
#: A larger sample is covered on a neighbour graph, if it has a pick or label for every 8 rows.
GRAPH_ROWS = 20_000

_RADIUS_QUERIES = 256


def expect_sampling(points: Points, n: int, centres: Indices, seed: int, at_least: int = 0) -> None:
    """Let a streamed pool's first pass fetch what coverage without weights will ask for."""
    size = max(_sample_rows(n, len(centres)), _radius_rows(n + len(centres)), at_least)
    size += len(centres) + n  # Covered rows drop out of a sample, and later ones move up.
    points.prefetch(lambda: np.r_[centres, sample_rows(seed, np.arange(len(points)), size)])


def _sample_rows(n: int, n_centres: int, exact_rows: int = SAMPLE_ROWS) -> int:
    return max(exact_rows, SAMPLE_ROWS_PER_PICK * n + n_centres)


def _radius_rows(n_labels: int) -> int:
    return min(max(32 * n_labels, 512), max(4 * n_labels, 4096))


def budget_radius(points: Points, n_labels: int, seed: int) -> float:
    """The median distance from a row to its (N / ``n_labels``)-th neighbour, from a sample.

    Balls of this radius around ``n_labels`` well-spread rows hold about the whole pool. If
    duplicates make it 0, it is the median positive distance, else 1.
    """
    n_labels = max(n_labels, 1)
    sample = points.take(sample_rows(seed, np.arange(len(points)), _radius_rows(n_labels)))
    if len(sample) < 2:
        return 1.0
    queries = sample.take(np.arange(min(len(sample), _RADIUS_QUERIES)))
    rank = min(max(len(sample) // n_labels, 1), len(sample) - 1)
    # Each query finds itself first, so column `rank` holds its rank-th neighbour.
    radius = np.median(sample.neighbors(rank + 1, queries).distances[:, rank])
    if radius > 0:
        return float(radius)
    distances = queries.distances(sample.take(np.arange(min(len(sample), 4096))))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def draw_sample(
    weights: Floats,
    n: int,
    centres: Indices,
    free: Indices,
    seed: int,
    exact_rows: int = SAMPLE_ROWS,
    budget: Allowance = UNLIMITED,
) -> tuple[Indices, Floats, Indices, bool]:
    """The rows to cover, their weights, the rows on offer, and whether any were left out."""
    size = _sample_rows(n, len(centres), exact_rows)
    wanted = weights > 0
    wanted[centres] = False
    rows = np.flatnonzero(wanted)
    targets, target_weights = budget.sample_to_cover(rows, weights[rows], n, size, seed)
    offered = targets
    if not np.array_equal(free, rows):
        offered = budget.sample_to_offer(free, weights[free], n, size, seed)
    return targets, target_weights, offered, max(len(rows), len(free)) > size


def cover(
    points: Points,
    n: int,
    centres: Indices,
    free: Indices,
    *,
    radius: float,
    kernel: CoverageKernel = "gaussian",
    weights: Floats | None = None,
    eta: float = 1.0,
    exact_rows: int = SAMPLE_ROWS,
    seed: int = 0,
    budget: Allowance = UNLIMITED,
) -> Selection:
    """Greedily maximise Σ_i w_i max(0, k(i, x) − c_i) over x among the ascending ``free`` rows.

    c_i is the largest k(i, ·) over ``centres`` and earlier picks. With d the distance, k is
    exp(−d²/radius²) for ``"gaussian"``; (1 − p) log p with p = radius / max(d, radius) for
    ``"likelihood"``, which needs a centre; and d ≤ radius for ``"ball"``. ``weights`` is (N,),
    1 by default. ``eta`` < 1 adds the geodesic step, which needs a centre too.

    Beyond ``exact_rows`` rows it works on a priority sample, which grows with the picks and
    centres. Once they take it beyond 20,000 rows, gains count only pairs in a neighbour graph, in
    near linear time. Scores are the gains. Once every gain is 0 it goes on by farthest point,
    with a score of 0. Under a ``budget`` it goes by gain ÷ cost, and may end before ``n`` picks.
    """
    if n == 0:
        return no_picks()
    weights = np.ones(len(points)) if weights is None else weights
    targets, target_weights, offered, sampled = draw_sample(
        weights, n, centres, free, seed, exact_rows, budget
    )
    on_graph = GRAPH_ROWS < len(targets) <= 8 * (n + len(centres))
    problem = CoverageProblem(
        target_weights,
        points.take(offered),
        points.take(centres),
        kernel,
        radius,
        eta,
        on_graph,
        budget.among(offered),
    )
    picks, gains, best = points.take(targets).greedy_coverage(problem, n)
    found = Selection(offered[picks], gains)
    result = fill_by_farthest(points, found, n, centres, free, eta=eta, seed=seed, budget=budget)
    moved = int((picks != best).sum()) + result.info.get("moved", 0)
    return with_info(result, radius=radius, sampled=sampled, rows_used=len(targets), moved=moved)


def cover_by_items(
    points: Points,
    n: int,
    centres: Indices,
    parts: Indices,
    owners: Indices,
    *,
    radius: float,
    weights: Floats,
    budget: Allowance = UNLIMITED,
) -> Selection:
    """Do as ``cover`` does, but pick items, each of which covers what any of its parts covers.

    ``parts`` are the rows on offer, and ``owners`` has the item of each. The picks and the
    ``budget`` go by item. It takes no sample, and stops once every gain is 0.
    """
    targets = np.flatnonzero(weights)
    order = np.argsort(owners, kind="stable")
    items, starts = np.unique(owners[order], return_index=True)
    problem = CoverageProblem(
        weights[targets],
        points.take(parts[order]),
        points.take(centres),
        "gaussian",
        radius,
        on_graph=len(targets) > GRAPH_ROWS,
        budget=budget.among(items),
        item_starts=np.r_[starts, len(parts)].astype(np.int64),
    )
    picks, gains, _ = points.take(targets).greedy_coverage(problem, n)
    return Selection(items[picks], gains)


def fill_by_farthest(
    points: Points,
    picks: Selection,
    n: int,
    centres: Indices,
    free: Indices,
    *,
    eta: float = 1.0,
    seed: int = 0,
    budget: Allowance = UNLIMITED,
) -> Selection:
    """Bring ``picks`` up to ``n`` with the rows farthest from all so far, which score 0.

    ``budget`` is what was allowed before those picks.
    """
    if len(picks) == n:
        return picks
    left, covered = without(free, picks.indices), np.r_[centres, picks.indices]
    budget = budget.after(picks.indices)
    rest = farthest_first(points, n - len(picks), covered, left, eta=eta, seed=seed, budget=budget)
    return chain(picks, Selection(rest.indices, np.zeros(len(rest)), rest.info))


def weighted_rows_first(
    pick: Callable[[int, Indices], Selection],
    points: Points,
    n: int,
    centres: Indices,
    free: Indices,
    weights: Floats | None,
    budget: Allowance,
) -> Selection:
    """Run ``pick(count, rows)`` on the free rows that have a weight, and add others only if needed.

    Money that is too little for another row with a weight is left unspent.
    """
    weighted = free if weights is None else free[weights[free] > 0]
    if len(weighted) in (0, len(free)):
        return pick(n, free)
    picks = pick(min(n, len(weighted)), weighted)
    left, only_quotas = budget.after(picks.indices), budget.has_total and len(picks) < len(weighted)
    if only_quotas and not left.is_short:
        if n and not len(picks):
            warn("only rows of weight 0 fit the budget, so none is picked")
        return picks
    others = fill_by_farthest(points, picks, n, centres, free, budget=budget).indices[len(picks) :]
    if only_quotas:
        others = left.needed(others)
    return chain(picks, Selection(others, np.zeros(len(others))))

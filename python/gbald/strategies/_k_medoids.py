"""k-medoids (Park and Jun, "A simple and fast algorithm for K-medoids clustering", 2009)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gbald._checks import as_count, check_choice
from gbald._selection import Selection, largest
from gbald._tasks import TASK_NAMES
from gbald._typing import Floats, Indices
from gbald.kernels import Points
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._shared import distance_blocks, generator, plus_plus, working_rows

#: Larger pools are clustered on a sample of this many rows.
SAMPLE_ROWS = 10_000

_FINALISTS = 8


@dataclass(frozen=True, kw_only=True)
class KMedoids(Declarations):
    """``"k_medoids"``: alternately assign rows to medoids and move each to its cluster's middle.

    Covered rows are medoids that cannot move. Picks come largest cluster first, scored by the
    cluster's size; ``info["cost"]`` is the sum of distances to the medoids. A pass is quadratic
    in the cluster size, so beyond 10,000 rows it works on a sample.

    Attributes:
        start: ``"spread"`` seeds as k-means++ does. ``"central"`` is Park and Jun's start, which
            bunches in the middle of the pool; it was not checked against their paper.
        max_iter: The most passes.
    """

    tasks = TASK_NAMES
    takes = ()
    start: Literal["spread", "central"] = "spread"
    max_iter: int = 100

    def __post_init__(self) -> None:
        check_choice(self.start, "start", ("spread", "central"))
        as_count(self.max_iter, "max_iter")

    def select(self, pool: Pool, n: int) -> Selection:
        rows = working_rows(pool, n, SAMPLE_ROWS)
        points, fixed = pool.points.take(rows), np.searchsorted(rows, pool.covered)
        free = np.flatnonzero(np.isin(rows, pool.candidates))
        if self.start == "central":
            start = largest(-_outlyingness(points)[free], n)
        else:
            start = _spread(points.take(free), points.take(fixed), n, generator(pool))
        found = alternate(points, free[start], fixed, free, self.max_iter)
        info = {**found.info, "sampled": len(rows) < len(pool.points)}
        return Selection(rows[found.indices], found.scores, info)


def alternate(
    points: Points, start: Indices, fixed: Indices, free: Indices, max_iter: int
) -> Selection:
    """Improve the medoids ``start`` among the ``free`` rows, beside the ``fixed`` ones."""
    medoids, movable = np.sort(start), np.isin(np.arange(len(points)), free)
    for passes in range(max_iter + 1):
        found = points.take(np.r_[fixed, medoids]).neighbors(1, points)
        clusters = found.indices[:, 0] - len(fixed)
        clusters[medoids] = np.arange(len(medoids))  # A medoid keeps itself, even among copies.
        if passes == max_iter:
            break
        members = (np.flatnonzero(clusters == cluster) for cluster in range(len(medoids)))
        moved = np.sort([_medoid(points, rows, rows[movable[rows]]) for rows in members])
        if np.array_equal(moved, medoids):
            break
        medoids = moved
    sizes = np.bincount(clusters[clusters >= 0])
    order = largest(sizes, len(sizes))
    info = {"cost": float(found.distances.sum()), "passes": passes}
    return Selection(medoids[order], sizes[order].astype(np.float64), info)


def _medoid(points: Points, members: Indices, offered: Indices) -> int:
    """The row of ``offered`` with the least sum of distances to ``members``."""
    cluster = points.take(members)
    if len(offered) > _FINALISTS:  # Fast distances make a shortlist, and exact ones decide.
        blocks = distance_blocks(points.take(offered), cluster)
        sums = np.concatenate([block.sum(axis=1) for _, block in blocks])
        offered = offered[np.sort(largest(-sums, _FINALISTS))]
    exact = cluster.neighbors(len(members), points.take(offered), "brute").distances
    return int(offered[exact.sum(axis=1).argmin()])


def _outlyingness(points: Points) -> Floats:
    """Park and Jun's v_j = Σ_i d_ij / Σ_l d_il."""
    total = np.zeros(len(points))
    for _, block in distance_blocks(points, points):
        sums = block.sum(axis=1, keepdims=True)
        total += (block / np.where(sums > 0, sums, 1)).sum(axis=0)
    return total


def _spread(offered: Points, centres: Points, n: int, rng: np.random.Generator) -> Indices:
    def squares_to(position: int) -> Floats:
        return np.square(offered.distances(offered.take(np.array([position])))[:, 0])

    if len(centres):
        squares = np.square(centres.neighbors(1, offered).distances[:, 0])
    else:  # With no centre yet, all rows get the same value, above any true distance.
        squares = np.full(len(offered), 4 * squares_to(0).max())
    return plus_plus(squares, squares_to, n, rng).indices

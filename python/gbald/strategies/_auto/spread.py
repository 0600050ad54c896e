"""Large batches for a regression, whose largest errors are at the edges of the data.

The picks are LCMD's (Holzmüller et al., arXiv 2203.09410), which take nearly linear time.
"""

import numpy as np

from gbald._selection import Selection, largest
from gbald._typing import Array, Floats, Indices
from gbald.kernels import UNLIMITED, Allowance, Points

#: A row is a stray if its third neighbour is this many times as far as for nine rows in ten.
STRAY = 3.0
#: One in this many clusters is split at a time, so that the steps grow as the log of the picks.
_CLUSTERS_A_PICK = 16


def spread(
    space: Points,
    n: int,
    centres: Indices,
    free: Indices,
    weights: Floats,
    seed: int,
    budget: Allowance = UNLIMITED,
) -> Selection:
    """Up to ``n`` of the ``free`` rows: each time, the farthest one in the largest clusters.

    A row belongs to its nearest centre or pick, and adds its weight times its squared distance to
    that cluster's size. It stops when only copies, strays and rows of no weight are left.
    Under a ``budget``, a cluster's row is the one that fits and is farthest for its cost.
    """
    offered, shares = space.take(free), np.where(strays(space, seed), 0, weights)[free]
    picks, scores = np.empty(0, np.int64), np.empty(0)
    shares[~budget.fits(free)] = 0
    if not shares.any():
        return Selection(picks, scores)
    start = space.take(centres) if len(centres) else space.at(np.zeros((1, space.columns)))
    nearest = start.neighbors(1, offered, "auto", seed)
    clusters, gaps = nearest.indices[:, 0], nearest.distances[:, 0]
    while len(picks) < n and (gains := shares * np.square(gaps)).any():
        sizes, known = np.bincount(clusters, gains), len(centres) + len(picks)
        count = min(known // _CLUSTERS_A_PICK + 1, n - len(picks), int(np.count_nonzero(sizes)))
        # A sample gives cheap rows small weights, which must not count against them.
        values = budget.per_cost(free, gaps * (gains > 0)) if budget.has_total else gains
        new = _best_of_each(values, clusters)[largest(sizes, count)]
        new = new[budget.best(free[new], -np.arange(count, dtype=np.float64), count)]
        budget = budget.after(free[new])
        shares[~budget.fits(free)] = 0
        picks, scores, shares[new] = np.r_[picks, new], np.r_[scores, gains[new]], 0
        near, reach = (column[:, 0] for column in offered.take(new).neighbors(1, offered))
        closer = (reach < gaps) | (known == 0)  # The mean row was no centre.
        clusters[closer], gaps[closer] = known + near[closer], reach[closer]
    return Selection(free[picks], scores)


def _best_of_each(gains: Floats, clusters: Indices) -> Indices:
    """For each cluster, the first of its rows with the largest gain."""
    most, best = np.zeros(clusters.max() + 1), np.full(clusters.max() + 1, len(gains))
    np.maximum.at(most, clusters, gains)
    rows = np.flatnonzero(gains == most[clusters])
    np.minimum.at(best, clusters[rows], rows)
    return best


def strays(space: Points, seed: int) -> Array:
    """A mask of the rows whose labels would tell nothing of any other."""
    if len(space) < 10:
        return np.zeros(len(space), bool)
    reach = space.neighbors(3, None, "auto", seed).distances[:, -1]
    return reach > STRAY * (np.quantile(reach[reach > 0], 0.9) if reach.any() else 0)

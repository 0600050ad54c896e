"""LCMD (Holzmüller, Zaverkin, Kästner and Steinwart, arXiv 2203.09410)."""

from dataclasses import dataclass

import numpy as np

from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._shared import centre_and_scale

#: Fast distances are within this factor of the exact ones.
_TOLERANCE = 1.001


@dataclass(frozen=True)
class LCMD(Declarations):
    """``"lcmd"``: the farthest row of the largest cluster. It suits regression too.

    Every candidate belongs to its nearest covered or picked row, and a cluster's size is the sum
    of its squared distances. With nothing covered it starts farthest from the mean row. A pick
    costs O(N D), and is scored by its distance.
    """

    tasks = TASK_NAMES
    takes = ()

    def select(self, pool: Pool, n: int) -> Selection:
        points, centres = pool.points.take(pool.candidates), pool.points.take(pool.covered)
        if not len(centres):
            centres = points.at(centre_and_scale(pool.points, pool.seed)[0][None])
        clusters, gaps = (column[:, 0] for column in centres.neighbors(1, points))
        free = np.ones(len(points), bool)
        picks, scores = np.empty(n, np.int64), np.empty(n)
        for step in range(n):
            sizes = np.bincount(clusters, np.square(gaps / (gaps.max() or 1.0)))
            offered = free & (clusters == sizes.argmax()) if sizes.any() else free
            pick = int(np.where(offered, gaps, -1.0).argmax())
            picks[step], scores[step], free[pick] = pick, gaps[pick], False
            if step == 0 and not len(pool.covered):  # The mean row was no centre.
                gaps[:] = np.inf
            centre = points.take(picks[step : step + 1])
            near = np.flatnonzero(points.distances(centre)[:, 0] <= gaps * _TOLERANCE)
            exact = centre.neighbors(1, points.take(near), "brute").distances[:, 0]
            closer = exact < gaps[near]
            clusters[near[closer]], gaps[near[closer]] = len(centres) + step, exact[closer]
        return Selection(pool.candidates[picks], scores)

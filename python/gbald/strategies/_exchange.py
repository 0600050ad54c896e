"""Local search that improves the picks of a greedy coverage."""

import numpy as np

from gbald._selection import largest
from gbald._typing import Floats, Indices
from gbald.kernels.neighbors import neighbors
from gbald.kernels.points import Points

_ALTERNATIVES = 48
_PASSES = 2


def exchange(
    points: Points, picks: Indices, centres: Indices, free: Indices, weights: Floats, radius: float
) -> Indices:
    """Move each pick in turn to the nearby ``free`` row that covers most, given the others.

    A greedy search puts its first picks between clusters, where they serve several. Once those
    clusters have picks of their own, the early ones do more good elsewhere. The arguments are as
    in ``cover``, whose Gaussian objective never falls.
    """
    wanted = np.setdiff1d(np.flatnonzero(weights), centres)
    if not len(wanted) or len(picks) < 2:
        return picks
    targets, shares = points.take(wanted), (weights[wanted] / weights.max()).astype(np.float32)

    def similarity(distances: Floats) -> Floats:
        return np.exp(-np.square(np.minimum(distances / radius, 8), dtype=np.float32))

    floor = np.zeros(len(wanted), np.float32)
    if len(centres):
        floor = similarity(neighbors(points.take(centres), 1, targets).distances[:, 0])
    picks, offered = picks.copy(), points.take(free)
    reach = similarity(points.take(picks).distances(targets))
    for _ in range(_PASSES):
        for place in range(len(picks)):
            gaps = points.take(picks[place : place + 1]).distances(offered)[0]
            near = np.r_[picks[place], np.setdiff1d(free[largest(-gaps, _ALTERNATIVES)], picks)]
            reach[place] = floor
            others, options = reach.max(axis=0), similarity(points.take(near).distances(targets))
            best = np.einsum("ij,j->i", (options - others).clip(0), shares).argmax()
            picks[place], reach[place] = near[best], options[best]
    return picks

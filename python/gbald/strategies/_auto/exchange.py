"""Local search that improves the picks of a greedy coverage."""

import numpy as np

from gbald._typing import Floats, Indices
from gbald.kernels import UNLIMITED, Allowance, Points

_ALTERNATIVES = 48
_PASSES = 2


def exchange(
    points: Points,
    picks: Indices,
    centres: Indices,
    free: Indices,
    weights: Floats,
    radius: float,
    budget: Allowance = UNLIMITED,
) -> Indices:
    """Move each pick in turn to the nearby ``free`` row that covers most, given the others.

    A greedy search puts its first picks between clusters, where they serve several. Once those
    clusters have picks of their own, the early ones do more good elsewhere. The arguments are as
    in ``cover``, whose Gaussian objective never falls. The picks stay within the ``budget``.
    """
    wanted = np.setdiff1d(np.flatnonzero(weights), centres)
    if not len(wanted) or len(picks) < 2:
        return picks
    targets, shares = points.take(wanted), weights[wanted]

    def similarity(distances: Floats) -> Floats:
        return np.exp(-np.square(np.minimum(distances / radius, 8), dtype=np.float32))

    floor = np.zeros(len(wanted), np.float32)
    if len(centres):
        floor = similarity(points.take(centres).neighbors(1, targets).distances[:, 0])
    picks, offered = picks.copy(), points.take(free)
    reach = similarity(points.take(picks).distances(targets))
    for _ in range(_PASSES):
        around = offered.neighbors(min(_ALTERNATIVES, len(free)), points.take(picks)).indices
        earlier, later = floor, np.zeros_like(reach)  # How well the other picks cover.
        for place in reversed(range(len(picks) - 1)):
            later[place] = np.maximum(later[place + 1], reach[place + 1])
        for place, nearby in enumerate(free[around]):
            left = budget.after(np.delete(picks, place))
            near = np.r_[picks[place], left.fitting(np.setdiff1d(nearby, picks))]
            others = np.maximum(earlier, later[place])
            if best := targets.gaussian_gains(shares, others, points.take(near), radius).argmax():
                picks[place] = near[best]
                reach[place] = similarity(targets.distances(points.take(near[[best]]))[:, 0])
            earlier = np.maximum(earlier, reach[place])
    return picks

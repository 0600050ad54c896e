"""k-means, and the snapping of its centres to rows."""

from typing import NamedTuple

import numpy as np

from gbald import _core
from gbald._typing import Floats, Indices
from gbald.kernels.neighbors import neighbors
from gbald.kernels.points import Points


class Clustering(NamedTuple):
    """(k, D) centres, the (N,) cluster of each row, and the sum of squared distances."""

    centres: Floats
    clusters: Indices
    inertia: float


def kmeans(points: Points, k: int, seed: int, iterations: int = 20) -> Clustering:
    """Lloyd's algorithm from a greedy k-means++ start, in O(iterations N k D).

    There are fewer than ``k`` centres when there are fewer distinct rows.
    """
    return Clustering(*_core.kmeans(points.rows, k, iterations, seed, points.run))


def snap(points: Points, centres: Floats, free: Indices) -> Indices:
    """For each centre in turn, the nearest of the ascending ``free`` rows not yet taken."""
    offered = points.take(free)
    centres = centres[: len(free)]
    taken: dict[int, None] = {}
    nearest = neighbors(offered, min(4, len(free)), points.at(centres)).indices
    for centre, near in zip(centres, nearest, strict=True):
        if all(row in taken for row in near):
            near = neighbors(offered, len(taken) + 1, points.at(centre[None])).indices[0]
        taken[next(row for row in near if row not in taken)] = None
    return free[np.fromiter(taken, np.int64)]

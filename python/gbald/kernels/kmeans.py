"""k-means, and the snapping of its centres to rows."""

import functools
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


def mean_row(points: Points) -> Floats:
    """The mean, in one pass. It is rounded so that neither blocks nor a shift of the data show."""
    origin = points.take(np.zeros(1, np.int64)).values()[0]
    total, _ = points.scan(functools.partial(_sum_offsets, origin), np.add)
    mantissa, exponent = np.frexp(total / len(points))
    return origin + np.ldexp(np.round(mantissa * 2**27), exponent - 27)


def _sum_offsets(origin: Floats, block: Points, first: int, state: None) -> tuple[Floats, None]:
    parts = np.array_split(np.arange(len(block)), len(block) * block.columns // 2**17 + 1)
    return np.sum(
        [(block.take(part).values() - origin).sum(axis=0) for part in parts], axis=0
    ), None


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

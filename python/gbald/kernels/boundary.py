"""Cluster-boundary detection (GAL: Cao, doi 10.1016/j.eswa.2019.112907)."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from gbald._checks import as_number, as_seed, check_choice
from gbald._selection import Selection
from gbald._typing import Data, Floats, Method, Metric
from gbald.kernels.neighbors import tour
from gbald.kernels.points import Points, as_points
from gbald.kernels.runtime import runtime

#: Each detector scores (points, k, method, seed): low for core rows, highest for noise.
DETECTORS: dict[str, Callable[[Points, int, Method, int], Floats]] = {"gal": tour}


def boundary_points(
    X: Data,
    *,
    k: int = 20,
    inner: float = 0.7,
    outer: float = 0.95,
    detector: str = "gal",
    method: Method = "auto",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Selection:
    """Find the rows on the boundaries of clusters. It costs one neighbour search.

    Rows are sorted by ascending score. Those of rank up to ⌈N·inner⌉ are core, those above
    ⌈N·outer⌉ are noise, and those between are the boundary.

    Args:
        X: (N, D) rows.
        k: Neighbours a row.
        inner, outer: Shares of the pool, with 0 ≤ inner ≤ outer ≤ 1.
        detector: ``"gal"``, which scores by ``tour_scores``.
        method, metric, seed, n_threads, progress: As in ``tour_scores``.

    Returns:
        The boundary rows by ascending score. ``info["core"]`` and ``info["noise"]`` hold the
        other rows, in the same order.

    Example:
        >>> line = [[float(i)] for i in range(10)]
        >>> boundary_points(line, k=2, inner=0.8, outer=1.0).indices.tolist()
        [0, 9]
    """
    check_shares(inner, outer)
    check_choice(detector, "detector", DETECTORS)
    with runtime(n_threads, progress, "Boundary") as run:
        scores = DETECTORS[detector](as_points(X, metric, run), k, method, as_seed(seed))
    order = np.argsort(scores, kind="stable")
    order.flags.writeable = False
    low, high = rank_at(inner, len(order)), rank_at(outer, len(order))
    rows = order[low:high]
    return Selection(rows, scores[rows], {"core": order[:low], "noise": order[high:]})


def check_shares(inner: float, outer: float) -> None:
    if as_number(inner, "inner", 0, 1) > as_number(outer, "outer", 0, 1):
        raise ValueError(f"inner={inner} is above outer={outer}; the boundary lies between them")


def rank_at(share: float, size: int) -> int:
    """⌈size · share⌉ for the share as it was meant: 0.07 of 100 is 7, not 8."""
    return math.ceil(Fraction(float(share)).limit_denominator(10**6) * size)

"""Cluster-boundary detection (GAL: Cao, doi 10.1016/j.eswa.2019.112907)."""

import math
from fractions import Fraction

import numpy as np

from gbald._checks import as_count, as_number, as_seed, check_choice
from gbald._selection import Selection, ascending
from gbald._typing import Data, Device, Method, Metric
from gbald.kernels.detectors import DETECTORS
from gbald.kernels.points import open_points, runtime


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
    device: Device = None,
) -> Selection:
    """Find the rows on the boundaries of clusters. It costs one neighbour search.

    Rows are sorted by ascending score. Those of rank up to ⌈N·inner⌉ are core, those above
    ⌈N·outer⌉ are noise, and those between are the boundary.

    The detectors other than GAL's own are its baselines, and hold N × k neighbours in memory:

    - ``"border"`` scores minus the number of rows that have this one among their k nearest.
    - ``"brim"`` splits the neighbours within ε into the P on the side of the densest one and the
      Q others, and scores (P / max(Q, 1)) |P − Q|. ε is the median distance to the k-th
      neighbour, and at most 4k count. It was not checked against the original paper.
    - ``"spinver"`` scores how far the offsets to the neighbours fail to cancel, axis by axis.
    - ``"berge"`` counts the fuzzy c-means runs, of 20, in which a row is far from its centre for
      its membership.

    The last two are reconstructions from outlines, not checked against the original papers. The
    last three take the sparsest rows as the noise, and rank the others by score.

    Args:
        X: (N, D) rows.
        k: Neighbours a row.
        inner, outer: Shares of the pool, with 0 ≤ inner ≤ outer ≤ 1.
        detector: ``"gal"``, which scores by ``tour_scores``, or one of the baselines above.
        method, metric, seed, n_threads, progress, device: As in ``tour_scores``.

    Returns:
        The boundary rows by ascending score. ``info["core"]`` holds the rows below them, and
        ``info["noise"]`` the rest, ending with the most isolated.

    Example:
        >>> line = [[float(i)] for i in range(10)]
        >>> boundary_points(line, k=2, inner=0.8, outer=1.0).indices.tolist()
        [0, 9]
    """
    check_shares(inner, outer)
    check_choice(detector, "detector", DETECTORS)
    with runtime(n_threads, progress, "Boundary", device) as run:
        points = open_points(X, metric, run, stream=detector == "gal")
        if detector not in ("gal", "border"):  # The others use offsets between rows, or means.
            points.metric.require_euclidean(f"detector={detector!r}", "use 'gal' or 'border'")
        scores, noise = DETECTORS[detector](points, as_count(k, "k", 1), method, as_seed(seed))
    order = ascending(noise)
    low, high = rank_at(inner, len(order)), rank_at(outer, len(order))
    if noise is not scores:
        kept = np.sort(order[:high])
        order[:high] = kept[ascending(scores[kept])]
    order.flags.writeable = False
    rows = order[low:high]
    return Selection(rows, scores[rows], {"core": order[:low], "noise": order[high:], **run.info})


def check_shares(inner: float, outer: float) -> None:
    if as_number(inner, "inner", 0, 1) > as_number(outer, "outer", 0, 1):
        raise ValueError(f"inner={inner} is above outer={outer}; the boundary lies between them")


def rank_at(share: float, size: int) -> int:
    """⌈size · share⌉ for the share as it was meant: 0.07 of 100 is 7, not 8."""
    return math.ceil(Fraction(float(share)).limit_denominator(10**6) * size)

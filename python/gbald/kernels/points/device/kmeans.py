"""k-means, with the core's random draws, so that both find the same clusters as a rule."""

import numpy as np
import torch
from torch import Tensor

from gbald._random import CoreRandom
from gbald._typing import Floats, Indices
from gbald.kernels.points.base import Clustering, shortened
from gbald.kernels.points.device.nearest import closest
from gbald.kernels.points.device.rows import Rows
from gbald.kernels.points.device.ruler import Ruler
from gbald.kernels.points.device.workspace import fetch

#: The start is drawn from this many rows, or 8 a centre; each centre is the best of 8 trials.
_SAMPLE_ROWS, _TRIALS = 2048, 8


def kmeans(rows: Rows, k: int, seed: int, iterations: int) -> Clustering:
    work, random, k = rows.work, CoreRandom(seed), min(k, len(rows))
    sample = random.spread(len(rows), max(_SAMPLE_ROWS, 8 * k))
    start = _more_centres(rows, sample, [int(sample[random.below(len(sample))])], k, random)
    if len(start) < k and len(sample) < len(rows):
        start = _more_centres(rows, np.arange(len(rows)), start, k, random)

    seeds = rows[work.send(np.array(start))].copy()
    return lloyd(rows, seeds, work.full((len(rows),), 1, torch.float64), iterations)


def lloyd(rows: Rows, seeds: Tensor, weights: Tensor, iterations: int) -> Clustering:
    centres = seeds
    clusters, squares = closest(rows.like(centres), rows)
    for _ in range(iterations):
        sums, masses = _totals(rows, weights, clusters, seeds)
        # An empty cluster keeps its centre.
        centres = torch.where(masses > 0, seeds + shortened(sums / masses, 27), centres)
        before = clusters
        clusters, squares = closest(rows.like(centres), rows)
        if not (clusters != before).any():
            break
    return Clustering(fetch(centres), fetch(clusters), float((squares * weights).sum()))


def _more_centres(
    rows: Rows, among: Indices, centres: list[int], k: int, random: CoreRandom
) -> list[int]:
    """Greedy k-means++: of a few rows drawn by their squared distance, the best is kept."""
    work, sample = rows.work, rows[rows.work.send(among)]
    ruler, centres = Ruler(sample), list(centres)
    nearest: Floats = fetch(closest(rows[work.send(np.array(centres))], sample)[1])
    while len(centres) < k and nearest.any():
        cumulative = np.cumsum(nearest)
        places = random.uniforms(_TRIALS) * cumulative[-1]
        drawn = among[np.searchsorted(cumulative[:-1], places, side="right")]
        lowered = np.empty((_TRIALS, len(among)))
        for some, part, squares in ruler.tiles(rows[work.send(drawn)]):
            lowered[some, part] = np.minimum(fetch(squares), nearest[part])
        sums = lowered.sum(axis=1)
        best = (sums <= sums.min() * (1 + 1e-12)).argmax()
        centres.append(int(drawn[best]))
        nearest = lowered[best]
    return centres


def _totals(rows: Rows, weights: Tensor, clusters: Tensor, seeds: Tensor) -> tuple[Tensor, Tensor]:
    """For each cluster: the weighted sum of its rows' offsets from its seed, and their weight."""
    sums = rows.work.full((len(seeds), rows.columns), 0, torch.float64)
    masses = rows.work.full((len(seeds), 1), 0, torch.float64)
    numbers = rows.work.arange(0, len(seeds))[:, None]
    for part, block in rows.blocks(20 * len(seeds)):
        # A product adds in a fixed order, which a scatter on a GPU does not.
        members = torch.where(clusters[part] == numbers, weights[part], 0)
        sums += members @ (block.load() - seeds[clusters[part]])
        masses += members.sum(dim=1, keepdim=True)
    return sums, masses

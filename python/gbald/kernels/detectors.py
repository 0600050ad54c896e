"""The boundary detectors that GAL is compared with. ``boundary_points`` defines each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gbald._random import sample_rows
from gbald._selection import ascending
from gbald._typing import Floats, Indices, Method
from gbald.kernels.points import Points

#: BRIM counts at most this many times k neighbours within its radius.
BRIM_REACH = 4
#: BERGE's runs of fuzzy c-means have these numbers of centres. More would cut clusters into
#: cells, whose seams then win the votes.
BERGE_CENTRES = (2, 3, 4, 5, 6) * 4
#: Each run votes for this share of the rows.
BERGE_SHARE = 0.3

# The centres are fitted to a sample of the denser rows, so that noise captures none.
_BERGE_ROWS = 2_000
_BERGE_DENSE = 0.95
_BERGE_PASSES = 5


class Detection(NamedTuple):
    """Two (N,) scores: the first is high on a boundary, and the second is high for noise."""

    boundary: Floats
    noise: Floats


def gal(points: Points, k: int, method: Method, seed: int) -> Detection:
    """Cao (2020): the knight's tour."""
    scores = points.tour_scores(k, method, seed)
    return Detection(scores, scores)


def border(points: Points, k: int, method: Method, seed: int) -> Detection:
    """Xia, Hsu, Lee and Ooi (2006): few rows have a boundary row among their neighbours."""
    near = points.neighbors(k, None, method, seed).indices
    scores = 0.0 - np.bincount(near.ravel(), minlength=len(points))
    return Detection(scores, scores)


def brim(points: Points, k: int, method: Method, seed: int) -> Detection:
    """Qiu, Yue and Shen (2007): a boundary row's neighbours lie on its denser side."""
    reach = max(min(BRIM_REACH * k, len(points) - 1), k)
    near, distances = points.neighbors(reach, None, method, seed)
    inside = distances <= np.median(distances[:, k - 1])
    density, scores = inside.sum(axis=1), np.empty(len(points))
    densest = np.where(inside, density[near], -1).argmax(axis=1)
    for rows, offsets in _offsets(points, near):
        attractor = offsets[np.arange(len(offsets)), densest[rows]]
        facing = (inside[rows] & (np.einsum("nkd,nd->nk", offsets, attractor) >= 0)).sum(axis=1)
        behind = density[rows] - facing
        scores[rows] = facing / np.maximum(behind, 1) * np.abs(facing - behind)
    return Detection(scores, distances[:, k - 1])


def spinver(points: Points, k: int, method: Method, seed: int) -> Detection:
    """After Qiu and Cao (2016): the offsets to a boundary row's neighbours do not cancel."""
    near, distances = points.neighbors(k, None, method, seed)
    width = np.median(distances[:, -1]) or distances.max() or 1.0
    density = np.exp(-0.5 * np.square(np.minimum(distances, 40 * width) / width)).sum(axis=1)
    scores = np.empty(len(points))
    for rows, offsets in _offsets(points, near):
        total = np.abs(offsets).sum(axis=(1, 2))
        scores[rows] = np.abs(offsets.sum(axis=1)).sum(axis=1) / np.where(total > 0, total, 1)
    return Detection(scores, -density)


def berge(points: Points, k: int, method: Method, seed: int) -> Detection:
    """After Li, Geng and Qiu (2015): a boundary row fits badly in many fuzzy clusterings."""
    noise = points.neighbors(k, None, method, seed).distances[:, -1]
    dense = np.flatnonzero(noise <= np.quantile(noise, _BERGE_DENSE))
    sample = points.take(sample_rows(seed, dense, _BERGE_ROWS, "berge"))
    votes, ranks = np.zeros(len(points)), np.zeros(len(points))
    for run, count in enumerate(BERGE_CENTRES):
        centres = fuzzy_centres(sample, min(count, len(sample)), (seed + run) % 2**64)
        distances = points.distances(centres)
        clusters, gaps = distances.argmin(axis=1), distances.min(axis=1)
        usual = np.bincount(clusters, gaps)[clusters] / np.bincount(clusters)[clusters]
        misfit = gaps / np.where(usual > 0, usual, 1) / memberships(distances).max(axis=1)
        order, rank = ascending(misfit), np.empty(len(points))
        rank[order] = np.searchsorted(misfit[order], misfit[order]) / len(points)
        votes += rank >= 1 - BERGE_SHARE
        ranks += rank
    # The mean rank is below 1, so it only orders rows with equal votes.
    return Detection(votes + ranks / len(BERGE_CENTRES), noise)


DETECTORS: dict[str, Callable[[Points, int, Method, int], Detection]] = {
    detector.__name__: detector for detector in (gal, border, brim, spinver, berge)
}


def memberships(distances: Floats) -> Floats:
    """The memberships of fuzzy c-means with exponent 2, from (rows, centres) distances."""
    nearest = distances.min(axis=1, keepdims=True)
    shares = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0) ** 2
    return shares / shares.sum(axis=1, keepdims=True)


def fuzzy_centres(points: Points, count: int, seed: int) -> Points:
    """A few passes of fuzzy c-means from a k-means start.

    Run to its end in high dimension, it would merge every centre into the mean.
    """
    values = points.values()
    origin = values[0].copy()
    values -= origin
    centred = points.at(values)
    centres = centred.kmeans(count, seed).centers
    for _ in range(_BERGE_PASSES):
        weights = np.square(memberships(centred.distances(points.at(centres))))
        totals = np.maximum(weights.sum(axis=0), np.finfo(np.float64).tiny)
        centres = np.einsum("nc,nd->cd", weights / totals, values)
    return points.at(centres + origin)


def _offsets(points: Points, near: Indices) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows, each with the (rows, k, D) offsets to its neighbours."""
    for rows, block in points.blocks(near.shape[1] * points.columns):
        around = points.take(near[rows].ravel()).values().reshape(len(block), -1, points.columns)
        yield rows, around - block.values()[:, None]

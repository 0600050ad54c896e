"""Kernels on rows that come in blocks, written with the same kernels on each block.

They give the answers that the rows would give in memory, however the blocks are cut.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np

from gbald._typing import Array, Floats, Indices
from gbald.kernels.points.base import Clustering, NearPairs, Points, shortened

#: Pairs in no order: their queries, their rows and their squared distances.
LoosePairs = tuple[Indices, Indices, Floats]


def exact_squares(points: Points, other: Points) -> Floats:
    return points.per_row(functools.partial(_squares_of_block, other.values()))


def first_within(points: Points, queries: Points, square: float) -> Indices:
    step = functools.partial(_first_in_block, queries.values(), square)
    return points._scan(step, _earlier_found)[0]


def pairs_within(points: Points, queries: Points, square: float, most: int) -> NearPairs | None:
    step = functools.partial(_pairs_in_block, queries.values(), square, most)
    parts, _ = points._scan(step, functools.partial(_joined_pairs, most))
    return None if parts is None else sorted_pairs(parts, len(queries))


def sorted_pairs(parts: list[LoosePairs], n_queries: int) -> NearPairs:
    """Join parts in which, taken in turn, the rows of each query ascend."""
    none = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    queries, rows, squares = map(np.concatenate, zip(none, *parts, strict=True))
    order = np.argsort(queries, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(queries, minlength=n_queries))]
    return NearPairs(starts, rows[order], squares[order])


def originals(points: Points, blocks: Iterable[Points], square: float) -> Indices:
    """``Points.originals``: each of the ``blocks`` meets the rows kept so far, and then itself."""
    found = np.empty(len(points), np.int64)
    kept = np.empty(0, np.int64)
    start = 0
    for block in blocks:
        points.run.report((start / max(len(points), 1)) ** 2)
        new = np.arange(len(block))
        if len(kept):
            first = points.take(kept).first_within(block, square)
            found[start + new[first >= 0]] = kept[first[first >= 0]]
            new = new[first < 0]
        rows = start + new
        found[rows] = rows[block.take(new).originals(square)]
        kept = np.concatenate([kept, rows[found[rows] == rows]])
        start += len(block)
    return found


def lloyd(points: Points, start: Floats, weights: Floats, iterations: int) -> Clustering:
    """One pass for each iteration, and one more for the labels."""
    centres = start
    for done in range(iterations):
        points.run.report(done / iterations)
        totals, _ = points._scan(functools.partial(_sum_clusters, start, centres, weights), np.add)
        sums, masses = totals[:, :-1], totals[:, -1]
        filled = masses > 0
        moved = centres.copy()
        moved[filled] = start[filled] + shortened(sums[filled] / masses[filled, None], 27)
        if np.array_equal(moved, centres):
            break
        centres = moved
    parts, _ = points._scan(functools.partial(_label_block, centres, weights), list.__add__)
    labels, inertias = zip(*parts, strict=True)
    return Clustering(centres, np.concatenate(labels), float(sum(inertias)))


def _squares_of_block(others: Floats, block: Points) -> Floats:
    return block.exact_squares(block.like(others))


def _first_in_block(
    queries: Floats, square: float, block: Points, first: int, state: None
) -> tuple[Indices, None]:
    rows = block.first_within(block.like(queries), square)
    return np.where(rows >= 0, first + rows, -1), None


def _earlier_found(earlier: Indices, later: Indices) -> Indices:
    return np.where(earlier >= 0, earlier, later)


def _pairs_in_block(
    queries: Floats, square: float, most: int, block: Points, first: int, state: None
) -> tuple[list[LoosePairs] | None, None]:
    pairs = block.pairs_within(block.like(queries), square, most)
    if pairs is None:
        return None, None
    owners = np.repeat(np.arange(len(queries)), np.diff(pairs.starts))
    return [(owners, first + pairs.rows.astype(np.int64), pairs.squares)], None


def _joined_pairs(
    most: int, earlier: list[LoosePairs] | None, later: list[LoosePairs] | None
) -> list[LoosePairs] | None:
    if earlier is None or later is None:
        return None
    parts = earlier + later
    return parts if sum(len(rows) for _, rows, _ in parts) <= most else None


def _label_block(
    centres: Floats, weights: Floats, block: Points, first: int, state: None
) -> tuple[list[tuple[Indices, float]], None]:
    found = block.lloyd(centres, weights[first : first + len(block)], 0)
    return [(found.labels, found.inertia)], None


def _sum_clusters(
    start: Floats, centres: Floats, weights: Floats, block: Points, first: int, state: None
) -> tuple[Array, None]:
    """For each cluster, the weighted sum of its rows' offsets from its start, then their weight."""
    from scipy.sparse import csr_matrix

    weights = weights[first : first + len(block)]
    labels = block.lloyd(centres, weights, 0).labels
    totals = np.zeros((len(centres), block.columns + 1))
    totals[:, -1] = np.bincount(labels, weights, len(centres))
    for rows, part in block.blocks():
        clusters, places = np.unique(labels[rows], return_inverse=True)
        members = csr_matrix((weights[rows], (places, np.arange(len(part)))))
        offsets = part.values()
        offsets -= start[labels[rows]]
        totals[clusters, :-1] += members @ offsets
    return totals, None

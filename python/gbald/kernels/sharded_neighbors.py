"""Neighbour search over blocks: the core searches each, and the nearest of all are kept."""

import functools

import numpy as np

from gbald import _core
from gbald._typing import Array, Floats, Indices, Method
from gbald.kernels.points import Points
from gbald.kernels.streaming import Reader, Stream

#: (queries, at most k) rows and their squared distances.
Nearest = tuple[Indices, Floats]


def sharded_knn(points: Points, queries: Floats, k: int, method: Method, seed: int) -> Nearest:
    """The ``k`` nearest of ``points`` to each query, in one pass."""
    step = functools.partial(_search_block, queries, k, method, seed)
    return points.scan(step, functools.partial(_merge, k))[0]


def sharded_tour(stream: Stream, k: int, method: Method, seed: int) -> Floats:
    """Tour scores of a whole stream. Every block meets every other, and itself."""
    stream.check()
    source = stream.source
    pair = functools.partial(_search_pair, stream.reader(), k + 1, method, seed)
    scores = source.all_pairs(pair, functools.partial(_merge, k + 1), _tour_scores)
    stream.passes += 1 if source.distributed else source.n_blocks + 1
    return np.concatenate(scores)


def _search(
    block: Points, first: int, queries: Points, k: int, method: Method, seed: int
) -> Nearest:
    k = min(k, len(block))
    rows, squares = _core.knn(block.rows, queries.rows, k, method, seed, True, block.run)
    return rows + first, squares


def _search_block(
    queries: Floats, k: int, method: Method, seed: int, block: Points, first: int, state: None
) -> tuple[Nearest, None]:
    return _search(block, first, block.at(queries), k, method, seed), None


def _search_pair(
    read: Reader, k: int, method: Method, seed: int, a: Array, a_first: int, b: Array, b_first: int
) -> Nearest:
    return _search(read(b, b_first), b_first, read(a, a_first), k, method, seed)


def _merge(k: int, lower: Nearest, higher: Nearest) -> Nearest:
    rows, squares = np.hstack([lower[0], higher[0]]), np.hstack([lower[1], higher[1]])
    order = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(squares, order, axis=1)


def _tour_scores(nearest: Nearest) -> Floats:
    """A row is among its own neighbours here, which adds 0 to both sums."""
    squares = nearest[1]
    lengths = np.sqrt(squares).sum(axis=1)
    return squares.sum(axis=1) / np.where(lengths > 0, lengths, 1)

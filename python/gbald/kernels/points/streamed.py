"""Rows and probabilities that are read in blocks: from files, or on Dask workers."""

from __future__ import annotations

import functools
import math
import operator
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gbald._source import Merge, Source
from gbald._typing import Array, Floats, Indices, Method
from gbald.kernels.allowance import Allowance
from gbald.kernels.points import blockwise
from gbald.kernels.points.backend import Backend
from gbald.kernels.points.base import (
    BlockStep,
    Clustering,
    Nearest,
    NearPairs,
    Picks,
    Points,
    without_own,
)
from gbald.kernels.points.probs import Measure, Probs, probs_array, probs_shape
from gbald.kernels.points.run import Runtime
from gbald.kernels.points.shortlist import farthest_by_shortlist
from gbald.kernels.points.stream import Reader, Stream
from gbald.kernels.points.within_budget import farthest_in_passes

#: A view of up to this many rows is a sample, unless it is most of the pool.
SAMPLE_ROWS = 50_000


class StreamedPoints(Points):
    """Some rows of a stream. A sample is loaded when first used, with all others then in use."""

    def __init__(
        self,
        stream: Stream,
        listed: Indices,
        samples: weakref.WeakSet[StreamedPoints] | None = None,
    ) -> None:
        self._stream, self._listed = stream, listed
        self.columns, self.metric, self.run = stream.columns, stream.metric, stream.run
        self._is_sample = len(listed) <= min(SAMPLE_ROWS, math.ceil(len(stream.source) / 2))
        self._samples = weakref.WeakSet() if samples is None else samples
        self._in_memory: Points | None = None
        if self._is_sample:
            self._samples.add(self)

    def __len__(self) -> int:
        return len(self._listed)

    def take(self, rows: Indices) -> Points:
        if self._in_memory is not None:
            return self._in_memory.take(rows)
        return StreamedPoints(self._stream, self._listed[rows], self._samples)

    def values(self) -> Floats:
        return self.loaded().values()

    def parts(self) -> Iterator[tuple[slice, Points]]:
        first = 0
        for stored in self._stream.read(self._listed) if self._in_passes else [self.loaded()]:
            yield slice(first, first + len(stored)), stored
            first += len(stored)

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Points]]:
        for part, stored in self.parts():
            for rows, block in stored.blocks(width):
                yield slice(part.start + rows.start, part.start + rows.stop), block

    def per_row(self, compute: Callable[[Points], Array]) -> Array:
        if self._is_sample:
            return compute(self.loaded())
        rows, places = self._listed, slice(None)
        if not self._in_passes:
            rows, places = np.unique(rows, return_inverse=True)  # type: ignore[assignment]
        step = functools.partial(_compute, compute)
        return np.concatenate(self._stream.scan(rows, step, list.__add__)[0])[places]

    def exact_squares(self, other: Points | None) -> Floats:
        if other is None or not self._in_passes:
            return super().exact_squares(other)
        return blockwise.exact_squares(self, other)

    def project(self, origin: Floats, directions: Floats) -> Floats:
        return self.per_row(operator.methodcaller("project", origin, directions))

    def pairs_within(self, queries: Points, square: float, most: int) -> NearPairs | None:
        if not self._in_passes:
            return super().pairs_within(queries, square, most)
        return blockwise.pairs_within(self, queries, square, most)

    def first_within(self, queries: Points, square: float) -> Indices:
        if not self._in_passes:
            return super().first_within(queries, square)
        # The queries' values are copied, and may be sent to workers, so few are taken at a time.
        parts = queries.blocks(max(queries.columns // 64, 1))
        found = [blockwise.first_within(self, some, square) for _, some in parts]
        return np.concatenate([np.empty(0, np.int64), *found])

    def originals(self, square: float) -> Indices:
        self.check()
        return blockwise.originals(self, (part for _, part in self.parts()), square)

    def farthest(self, centres: Points, n: int, eta: float) -> Picks:
        if not self._in_passes:
            return self.loaded().farthest(centres, n, eta)
        local = not self._stream.source.distributed
        return farthest_by_shortlist(self, centres.values(), n, eta, local)

    def farthest_within(self, centres: Points, n: int, budget: Allowance) -> Picks:
        if not self._in_passes:
            return super().farthest_within(centres, n, budget)
        return farthest_in_passes(self, centres.values(), n, budget)

    def lloyd(self, start: Floats, weights: Floats, iterations: int) -> Clustering:
        if not self._in_passes:
            return super().lloyd(start, weights, iterations)
        return blockwise.lloyd(self, start, weights, iterations)

    def check(self) -> None:
        self._stream.check()

    def prefetch(self, rows: Callable[[], Indices]) -> None:
        self.run.expected_rows[self._stream] = lambda: self._listed[rows()]

    def _fallback(self) -> Points:
        return self.loaded()

    def _nearest(self, k: int, queries: Points | None, method: Method, seed: int) -> Nearest:
        if queries is not None and self._in_passes:
            step = functools.partial(_search_block, queries.values(), k, method, seed)
            return self._scan(step, functools.partial(_merge, k))[0]
        if queries is not None or not self._is_whole or self._is_mapped:
            return self.loaded()._nearest(k, queries, method, seed)
        if not self._stream.source.random_access:
            raise ValueError("X is read in blocks, so knn needs queries; or load X into memory")
        rows, squares = zip(*self._all_pairs(k + 1, method, seed, tuple), strict=True)
        return without_own(np.concatenate(rows), np.concatenate(squares), self._listed)

    def _tour_scores(self, k: int, method: Method, seed: int) -> Floats:
        if not self._is_whole or (self._is_mapped and self._stream.source.is_native):
            return self.loaded()._tour_scores(k, method, seed)
        return np.concatenate(self._all_pairs(k + 1, method, seed, _tour_scores))

    def _all_pairs(
        self, k: int, method: Method, seed: int, finish: Callable[..., Any]
    ) -> list[Any]:
        """``finish`` of the nearest rows to those of each block. Every block meets every other."""
        stream, source = self._stream, self._stream.source
        stream.check()
        pair = functools.partial(_search_pair, stream.reader(), k, method, seed)
        stream.passes += 1 if source.distributed else source.n_blocks + 1
        return source.all_pairs(pair, functools.partial(_merge, k), finish)

    def loaded(self) -> Points:
        if self._in_memory is None and not self._is_sample and self._is_mapped:
            whole = self._stream.whole
            return whole if self._is_whole else whole.take(self._listed)
        if self._in_memory is None:
            self._samples.discard(self)
            others = [sample._listed for sample in self._samples]
            self._in_memory = self._stream.gather(self._listed, others)
        return self._in_memory

    def _scan(self, step: BlockStep, merge: Merge, state: Any = None) -> tuple[Any, Any]:
        if not self._in_passes:
            return step(self.loaded(), 0, state)
        return self._stream.scan(self._listed, step, merge, state)

    @functools.cached_property
    def _in_passes(self) -> bool:
        return not self._is_sample and bool((np.diff(self._listed) > 0).all())

    @property
    def _is_whole(self) -> bool:
        return self._in_passes and len(self) == len(self._stream.source)

    @functools.cached_property
    def _is_mapped(self) -> bool:
        """Whether all rows can be had at once, without a pass."""
        source = self._stream.source
        return source.random_access and self._stream.backend.has_room(source)


class StreamedProbs(Probs):
    def __init__(self, source: Source, backend: Backend, run: Runtime) -> None:
        self._source, self._backend, self._run, self._passes = source, backend, run, 0
        self.shape = probs_shape(source.shape)

    @property
    def info(self) -> dict[str, Any]:
        return {"passes": 0, "probs_passes": self._passes}

    def __getitem__(self, rows: Indices) -> Floats:
        if not self._source.random_access:
            self._passes += 1
        return probs_array(self._source[rows])

    def _scores(self, measure: Measure | None) -> Floats:
        source = self._source
        run = None if source.distributed else self._run
        step = functools.partial(_score_block, self._backend, measure, run)
        scores, _ = source.scan(step, [True] * source.n_blocks, list.__add__)
        self._passes += 1
        return np.concatenate(scores or [np.empty(0)])

    def _joint_picks(
        self, rows: Indices, n: int, n_samples: int, seed: int
    ) -> tuple[Indices, Floats, int]:
        loaded = self._backend.probs(self[rows], self._run, 0)
        return loaded._joint_picks(np.arange(len(rows)), n, n_samples, seed)


def _compute(
    compute: Callable[[Points], Array], block: Points, first: int, state: None
) -> tuple[list[Array], None]:
    return [compute(block)], None


def _score_block(
    backend: Backend, measure: Measure | None, run: Runtime | None, block: Array, first: int, _: Any
) -> tuple[list[Floats], None]:
    return [backend.probs(block, run or Runtime(1), first)._scores(measure)], None


def _search(
    block: Points, first: int, queries: Points, k: int, method: Method, seed: int
) -> Nearest:
    rows, squares = block._nearest(min(k, len(block)), queries, method, seed)
    return rows + first, squares


def _search_block(
    queries: Floats, k: int, method: Method, seed: int, block: Points, first: int, state: None
) -> tuple[Nearest, None]:
    return _search(block, first, block.like(queries), k, method, seed), None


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

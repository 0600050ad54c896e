"""Points that are not in memory.

A kernel reaches them in one of two ways. Work on every row goes through ``scan``, a block at a
time. A sample is gathered, and from then on is like any rows in memory. The first pass also checks
the values and fetches the rows that are likely to be asked for, so that it is often the only one.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald import _core
from gbald._checks import as_matrix, check_row_count
from gbald._selection import Selection, with_info
from gbald._source import MappedArray, Source, as_source
from gbald._source.base import Merge
from gbald._typing import Array, Data, Indices, Metric
from gbald.kernels.points import BlockStep, Points, as_points, is_unit
from gbald.kernels.runtime import Runtime

#: A view of up to this many rows is a sample, unless it is most of the pool.
SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Reader:
    """Turns a block into points, wherever the block is."""

    metric: Metric
    check: bool
    run: Runtime | None  # None on a Dask worker, which runs a task on each of its threads.

    def __call__(self, block: Array, start: int) -> Points:
        return as_points(block, self.metric, self.run or Runtime(1), "X", start, self.check)


@dataclass(frozen=True)
class _Part:
    """What a scan needs to know of one block."""

    first: int  # The position in the view of its first row here.
    mask: Array | None  # Packed bits: which of its rows are in the view. None for no row.
    fetch: Indices
    state: Any = None


class Stream:
    """One call's access to a source: its passes so far, and the rows that it has fetched."""

    def __init__(self, source: Source, metric: Metric, run: Runtime) -> None:
        is_unit(metric)
        check_row_count(len(source), "X")
        self.columns = as_matrix(np.empty((0, *source.shape[1:]), source.dtype)).shape[1]
        self.source, self.metric, self.run = source, metric, run
        self.passes = 0
        self.expected: Callable[[], Indices] = lambda: np.empty(0, np.int64)
        self._held = np.empty(0, np.int64)
        self._values: Array = np.empty((0, self.columns), source.dtype)

    def reader(self) -> Reader:
        return Reader(self.metric, self.passes == 0, None if self.source.distributed else self.run)

    def scan(
        self, rows: Indices, step: BlockStep | None, merge: Merge | None, parts: Any = None
    ) -> tuple[Any, Any]:
        """One pass of ``step`` over the ascending ``rows``; without a step, it fetches them."""
        fetch = rows if step is None else rows[:0]
        if self.passes == 0 and not self.source.random_access:
            fetch = np.union1d(fetch, self.expected())
        if parts is None:
            parts = self._parts(rows[:0] if step is None else rows, fetch)
        visit = functools.partial(_visit, self.reader(), step)
        merged, parts = self.source.scan(visit, parts, functools.partial(_merge, merge))
        self.passes += 1
        results, fetched = merged or ([], [])
        if fetched:
            self._hold(fetch, np.concatenate(fetched))
        return (results[0] if results else None), parts

    def gather(self, rows: Indices) -> Points:
        missing = np.setdiff1d(rows, self._held)
        if len(missing) and self.source.random_access:
            self._hold(missing, self.source[missing])
        elif len(missing):
            self.scan(missing, None, None)
        order = np.argsort(self._held)
        values = self._values[order[np.searchsorted(self._held, rows, sorter=order)]]
        try:
            return as_points(values, self.metric, self.run)
        except ValueError:
            self.check()  # It raises, with the number of the first bad row of the pool.
            raise

    def check(self) -> None:
        """Make the pass that checks the values, if there has been none."""
        if self.passes == 0:
            self.expected = lambda: self._held[:0]
            self.scan(self._held[:0], None, None)

    def _hold(self, rows: Indices, values: Array) -> None:
        self._held = np.concatenate([self._held, rows])
        self._values = np.concatenate([self._values, values.reshape(len(rows), self.columns)])

    def _parts(self, rows: Indices, fetch: Indices) -> list[_Part | None]:
        source, parts, first = self.source, list[_Part | None](), 0
        pieces = zip(source.split(rows), source.split(fetch), np.diff(source.bounds), strict=False)
        for viewed, fetched, size in pieces:
            mask = np.zeros(size, bool)
            mask[viewed] = True
            part = _Part(first, np.packbits(mask) if len(viewed) else None, fetched)
            parts.append(part if len(viewed) or len(fetched) or self.passes == 0 else None)
            first += len(viewed)
        return parts


def _visit(
    reader: Reader, step: BlockStep | None, block: Array, start: int, part: _Part
) -> tuple[tuple[list[Any], list[Array]], _Part]:
    fetched = [block[part.fetch]] if len(part.fetch) else []
    results, state = [], None
    if reader.check or part.mask is not None:
        points = reader(block, start)
        if step is not None and part.mask is not None:
            viewed = np.flatnonzero(np.unpackbits(part.mask))
            view = points if len(viewed) == len(points) else points.take(viewed)
            result, state = step(view, part.first, part.state)
            results = [result]
    return (results, fetched), _Part(part.first, part.mask, part.fetch[:0], state)


def _merge(merge: Merge | None, a: Any, b: Any) -> tuple[list[Any], list[Array]]:
    results = a[0] + b[0]
    return [merge(*results)] if merge and len(results) == 2 else results, a[1] + b[1]


class StreamedPoints(Points):
    """Some rows of a stream."""

    def __init__(self, stream: Stream, listed: Indices) -> None:
        self.stream, self._listed = stream, listed
        self.columns, self.run = stream.columns, stream.run

    @functools.cached_property
    def rows(self) -> _core.Rows:
        return self.stream.gather(self._listed).rows

    @functools.cached_property
    def streamed(self) -> bool:
        return self._is_large() and bool((np.diff(self._listed) > 0).all())

    def __len__(self) -> int:
        return len(self._listed)

    def take(self, rows: Indices) -> Points:
        return StreamedPoints(self.stream, self._listed[rows])

    def per_row(self, compute: Callable[[Points], Array]) -> Array:
        if not self._is_large():
            return compute(self.loaded())
        step = functools.partial(_compute, compute)
        if self.streamed:
            return np.concatenate(self.stream.scan(self._listed, step, list.__add__)[0])
        distinct, places = np.unique(self._listed, return_inverse=True)
        return np.concatenate(self.stream.scan(distinct, step, list.__add__)[0])[places]

    def scan(self, step: BlockStep, merge: Merge, state: Any = None) -> tuple[Any, Any]:
        if not self.streamed:
            return step(self.loaded(), 0, state)
        return self.stream.scan(self._listed, step, merge, state)

    def _is_large(self) -> bool:
        return len(self) > min(SAMPLE_ROWS, math.ceil(len(self.stream.source) / 2))


def _compute(
    compute: Callable[[Points], Array], block: Points, first: int, state: None
) -> tuple[list[Array], None]:
    return [compute(block)], None


def open_points(X: Data, metric: Metric, run: Runtime, stream_mapped: bool = True) -> Points:
    """``X`` as points, streamed if it is not in memory. Pass the picks through ``finish``."""
    source = as_source(X)
    if source is None:
        return as_points(X, metric, run)
    if isinstance(source, MappedArray) and source.is_native and not stream_mapped:
        return as_points(source.array, metric, run)
    return StreamedPoints(Stream(source, metric, run), np.arange(len(source)))


def expect(points: Points, rows: Callable[[], Indices]) -> None:
    """Have the first pass fetch ``rows()``, if the points are streamed from a file."""
    if isinstance(points, StreamedPoints):
        points.stream.expected = rows


def load_together(points: Points, *samples: Indices) -> None:
    """Fetch several samples of streamed points in one pass, and not in one each."""
    if isinstance(points, StreamedPoints):
        points.take(np.unique(np.concatenate(samples))).loaded()


def finish(points: Points, picks: Selection) -> Selection:
    """Make sure that a streamed pool was checked, and count its passes in ``info``."""
    if not isinstance(points, StreamedPoints):
        return picks
    points.stream.check()
    return with_info(picks, passes=points.stream.passes)

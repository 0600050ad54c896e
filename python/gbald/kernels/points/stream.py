"""One call's passes over a source of rows.

Work on every row goes through ``scan``, a block at a time. A sample is gathered, and from then on
is like any rows in memory. The first pass also checks the values and fetches the rows that are
likely to be asked for, so that it is often the only one.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._checks import as_matrix, check_row_count
from gbald._source import Merge, Source
from gbald._typing import Array, Indices
from gbald.kernels.points.backend import Backend
from gbald.kernels.points.base import BlockStep, Points
from gbald.kernels.points.metrics import Metric
from gbald.kernels.points.run import Runtime


@dataclass(frozen=True)
class Reader:
    """Turns a block into points, wherever the block is."""

    backend: Backend
    metric: Metric
    name: str
    check: bool
    run: Runtime | None  # None on a Dask worker, which runs a task on each of its threads.

    def __call__(self, block: Array | Source, start: int) -> Points:
        run = self.run or Runtime(1)
        return self.backend.points(block, self.metric, run, self.name, start, self.check)


@dataclass(frozen=True)
class _Part:
    """What a scan needs to know of one block."""

    first: int  # The position in the view of its first row here.
    mask: Array | None  # Packed bits: which of its rows are in the view. None for no row.
    fetch: Indices
    state: Any = None


class Stream:
    """A source, its passes so far, and the rows that have been fetched from it."""

    def __init__(
        self, source: Source, backend: Backend, metric: Metric, run: Runtime, name: str
    ) -> None:
        check_row_count(len(source), name)
        self.columns = as_matrix(np.empty((0, *source.shape[1:]), source.dtype), name).shape[1]
        self.source, self.backend, self.run = source, backend, run
        self.metric, self._name = metric, name
        self.passes = 0
        self._held = np.empty(0, np.int64)
        self._values: Array = np.empty((0, self.columns), source.dtype)

    @property
    def info(self) -> dict[str, Any]:
        return {"passes": self.passes}

    @functools.cached_property
    def whole(self) -> Points:
        """All rows of a mapped array, as if they were in memory."""
        points = self.reader(here=True)(self.source, 0)
        self.passes += 1
        return points

    def reader(self, here: bool = False) -> Reader:
        run = self.run if here or not self.source.distributed else None
        return Reader(self.backend, self.metric, self._name, self.passes == 0, run)

    def read(self, rows: Indices) -> Iterator[Points]:
        """One pass over the ascending ``rows``, which brings each block to this process."""
        source, read = self.source, self.reader(here=True)
        parts = source.split(rows)
        wanted = [block for block, part in enumerate(parts) if len(part) or read.check]
        for block, values in zip(wanted, source.blocks(wanted), strict=True):
            yield read(values, int(source.bounds[block])).take(parts[block])
        self.passes += 1

    def scan(
        self, rows: Indices, step: BlockStep | None, merge: Merge | None, parts: Any = None
    ) -> tuple[Any, Any]:
        """One pass of ``step`` over the ascending ``rows``; without a step, it fetches them."""
        fetch = rows if step is None else rows[:0]
        expected = self.run.expected_rows.pop(self, None)
        if expected is not None and self.passes == 0 and not self.source.random_access:
            fetch = np.union1d(fetch, expected())
        if parts is None:
            parts = self._parts(rows[:0] if step is None else rows, fetch)
        visit = functools.partial(_visit, self.reader(), step)
        merged, parts = self.source.scan(visit, parts, functools.partial(_merge, merge))
        self.passes += 1
        results, fetched = merged or ([], [])
        if fetched:
            self._hold(fetch, np.concatenate(fetched))
        return (results[0] if results else None), parts

    def gather(self, rows: Indices, others: list[Indices]) -> Points:
        """``rows`` in memory. If that takes a pass, it fetches the ``others`` too."""
        missing = np.setdiff1d(rows, self._held)
        if len(missing) and self.source.random_access:
            self._hold(missing, self.source[missing])
        elif len(missing):
            self.scan(np.setdiff1d(np.concatenate([missing, *others]), self._held), None, None)
        order = np.argsort(self._held)
        values = self._values[order[np.searchsorted(self._held, rows, sorter=order)]]
        try:
            return self.backend.points(values, self.metric, self.run, self._name, 0, True)
        except ValueError:
            self.check()  # It raises, with the number of the first bad row of the pool.
            raise

    def check(self) -> None:
        """Make the pass that checks the values, if there has been none."""
        if self.passes == 0:
            self.run.expected_rows.pop(self, None)  # Nothing more will be asked for.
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
    if merge is not None and len(results) == 2:
        results = [merge(*results)]
    return results, a[1] + b[1]

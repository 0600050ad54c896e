"""What every source of row blocks offers."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from gbald._extras import require
from gbald._typing import Array, Data, Indices

#: How many values a block has, unless the storage fixes that.
BLOCK_CELLS = 1 << 24

#: Given a block, the number of its first row and its part, returns a result and its next part. A
#: part is whatever the caller keeps about one block from pass to pass.
Step = Callable[[Array, int, Any], tuple[Any, Any]]
Merge = Callable[[Any, Any], Any]


class Source(ABC):
    """Rows that are stored in blocks. Block i holds rows ``bounds[i]`` to ``bounds[i + 1]``."""

    #: Whether single rows can be read without a pass.
    random_access = False
    #: Whether all rows can be used where they lie, without a copy.
    is_native = False
    #: Whether ``scan`` runs on other threads or machines.
    distributed = False

    def __init__(self, shape: Sequence[int], dtype: Any, sizes: Sequence[int]) -> None:
        self.shape = tuple(int(size) for size in shape)
        self.dtype = np.dtype(dtype)
        self.bounds: Indices = np.cumsum([0, *sizes], dtype=np.int64)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def n_blocks(self) -> int:
        return len(self.bounds) - 1

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.shape} {self.dtype} rows in {self.n_blocks} blocks>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise TypeError("this pool is read in blocks; index it with row numbers to load some rows")

    @abstractmethod
    def read(self, block: int) -> Array:
        """The rows of one block."""

    def blocks(self, wanted: Sequence[int] | None = None) -> Iterator[Array]:
        """The blocks in order. The next is read while the caller works on one."""
        wanted = range(self.n_blocks) if wanted is None else wanted
        with ThreadPoolExecutor(1) as reader:
            ahead = [reader.submit(self.read, block) for block in wanted[:1]]
            for position in range(len(wanted)):
                values = ahead.pop().result()
                ahead = [reader.submit(self.read, b) for b in wanted[position + 1 : position + 2]]
                yield values

    def scan(self, step: Step, parts: Sequence[Any], merge: Merge) -> tuple[Any, list[Any]]:
        """One pass: run ``step`` on each block whose part is not None, and merge the results.

        ``merge`` must be associative. Also returns the next parts, which stay where their blocks
        are and are good only for another scan. Steps must not change what they are given, since a
        task can run twice.
        """
        wanted = [block for block, part in enumerate(parts) if part is not None]
        merged, following = None, list(parts)
        for block, values in zip(wanted, self.blocks(wanted), strict=True):
            result, following[block] = step(values, int(self.bounds[block]), parts[block])
            merged = result if block == wanted[0] else merge(merged, result)
        return merged, following

    def all_pairs(
        self,
        pair: Callable[[Array, int, Array, int], Any],
        merge: Merge,
        finish: Callable[[Any], Any],
    ) -> list[Any]:
        """For each block a: ``finish`` of ``pair(a, its first row, b, ...)`` merged over all b."""
        starts = self.bounds[:-1].tolist()
        return [
            finish(
                functools.reduce(
                    merge, map(functools.partial(pair, a, start), self.blocks(), starts)
                )
            )
            for a, start in zip(self.blocks(), starts, strict=True)
        ]

    def split(self, rows: Indices) -> list[Indices]:
        """Ascending rows, as the row numbers within each block."""
        parts = np.split(rows, np.searchsorted(rows, self.bounds[1:-1]))
        return [part - start for part, start in zip(parts, self.bounds[:-1], strict=False)]

    def __getitem__(self, rows: Data) -> Array:
        """Read the rows with those numbers, or a slice of rows."""
        listed = (
            np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        )
        if listed.size == 0:
            return np.empty((0, *self.shape[1:]), self.dtype)
        if listed.dtype.kind not in "iu" or listed.min() < 0 or listed.max() >= len(self):
            raise IndexError(f"rows must be numbers from 0 to {len(self) - 1}")
        distinct, places = np.unique(listed, return_inverse=True)
        return self._gather(distinct.astype(np.int64))[places.reshape(listed.shape)]

    def _gather(self, rows: Indices) -> Array:
        parts = [part if len(part) else None for part in self.split(rows)]
        return np.concatenate(self.scan(_pick, parts, list.__add__)[0])

    def to_dask(self) -> Any:
        """A Dask array of these rows. Its workers must see the files at the same paths."""
        dask, array = require("dask", "dask"), require("dask.array", "dask")
        source, read = dask.delayed(self, traverse=False), dask.delayed(_read)
        return array.concatenate(
            [
                array.from_delayed(read(source, block), (size, *self.shape[1:]), self.dtype)
                for block, size in enumerate(np.diff(self.bounds).tolist())
            ]
        )


def even_sizes(shape: Sequence[int], multiple: int = 1) -> list[int]:
    """Block sizes of about ``BLOCK_CELLS`` values that are a multiple of that many rows."""
    columns = max(int(np.prod(shape[1:])), 8)
    step = max(BLOCK_CELLS // columns // multiple, 1) * multiple
    return [min(step, shape[0] - start) for start in range(0, shape[0], step)]


def _pick(block: Array, start: int, rows: Indices) -> tuple[list[Array], None]:
    return [block[rows]], None


def _read(source: Source, block: int) -> Array:
    return source.read(block)

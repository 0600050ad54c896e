"""Memory-mapped, sparse and Zarr arrays as sources."""

import functools
import itertools
import math
import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gbald._extras import require
from gbald._source.base import Source, even_sizes
from gbald._typing import Array, Indices

#: From this size on, the kernel is told which pages come next and which are done with.
_ADVISED_BYTES = 1 << 28


class MappedArray(Source):
    """An ``np.memmap``. Its blocks are views, so nothing is allocated for them."""

    random_access = True

    def __init__(self, array: Any, path: Path | None = None) -> None:
        super().__init__(array.shape, array.dtype, even_sizes(array.shape))
        self.array, self._path = array, path
        is_plain = array.flags.c_contiguous and array.flags.aligned and self.dtype.isnative
        self.is_native = is_plain and self.dtype.char in "efdB?"

    def __reduce__(self) -> tuple[Any, ...]:
        return (open_npy, (self._path,)) if self._path else (MappedArray, (np.array(self.array),))

    def read(self, block: int) -> Array:
        return np.asarray(self.array[self.bounds[block] : self.bounds[block + 1]])

    def blocks(self, wanted: Sequence[int] | None = None) -> Iterator[Array]:
        self._advise("MADV_SEQUENTIAL", [0], len(self))
        for block in range(self.n_blocks) if wanted is None else wanted:
            values = self.read(block)
            yield values
            self._advise("MADV_DONTNEED", [self.bounds[block]], len(values))
        self._advise("MADV_NORMAL", [0], len(self))

    def _gather(self, rows: Indices) -> Array:
        self._advise("MADV_WILLNEED", rows.tolist(), 1)  # The disk then serves them together.
        values = np.asarray(self.array)[rows]
        self._advise("MADV_DONTNEED", [0], len(self))
        return values

    def _advise(self, advice: str, starts: Sequence[int], rows: int) -> None:
        array = self.array
        # Dropping the pages of a private, writable mapping would lose its changes.
        usable = getattr(array, "mode", None) == "r" and array.flags.c_contiguous
        if not (usable and array.nbytes >= _ADVISED_BYTES and hasattr(mmap, advice)):
            return
        offset = array.ctypes.data - np.frombuffer(array._mmap, np.uint8).ctypes.data
        for start in starts:
            first = offset + int(start) * array.strides[0]
            before = first % mmap.PAGESIZE
            array._mmap.madvise(
                getattr(mmap, advice), first - before, before + rows * array.strides[0]
            )


def open_npy(path: Path) -> MappedArray:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is truncated, or not an array of numbers: {error}") from error
    if not isinstance(array, np.ndarray) or array.ndim == 0:
        raise ValueError(f"{path} does not hold an array of rows")
    return MappedArray(array, path)


class SparseRows(Source):
    """A SciPy sparse matrix, which is made dense a block at a time. Small counts become bytes."""

    random_access = True

    def __init__(self, matrix: Any) -> None:
        matrix = matrix.tocsr()
        with np.errstate(invalid="ignore"):
            as_bytes = matrix.astype(np.uint8)
        self._matrix = matrix if (as_bytes != matrix).nnz else as_bytes
        super().__init__(matrix.shape, self._matrix.dtype, even_sizes(matrix.shape))

    def read(self, block: int) -> Array:
        return np.asarray(self._matrix[self.bounds[block] : self.bounds[block + 1]].toarray())

    def _gather(self, rows: Indices) -> Array:
        return np.asarray(self._matrix[rows].toarray())


class ZarrArray(Source):
    """A Zarr array, in blocks of whole chunks."""

    def __init__(self, array: Any) -> None:
        if not getattr(array, "shape", None):
            raise TypeError("expected a Zarr array of rows; from a group, pass group[name]")
        self.array = array
        #: The shape of what one file holds: a chunk, or a shard of several chunks.
        self._file_shape = tuple(getattr(array, "shards", None) or array.chunks)
        super().__init__(array.shape, array.dtype, even_sizes(array.shape, self._file_shape[0]))

    def read(self, block: int) -> Array:
        start, stop = self.bounds[block : block + 2].tolist()
        try:
            values = np.asarray(self.array[start:stop])
        except MemoryError:
            raise
        except Exception as error:  # Each codec has errors of its own.
            name = self._broken_file(start, stop)
            raise ValueError(f"{name} is truncated or damaged: {error}") from error
        if self.ndim > 1:
            self._check_stored(values, start)
        return values

    def _check_stored(self, values: Array, start: int) -> None:
        """Refuse a chunk that was lost, which Zarr reads as the fill value.

        Zarr also leaves out chunks that hold nothing but the fill value. That explains a missing
        chunk only if it is part of its rows, and the rest of those rows is mostly fill value too.
        """
        fill = self.array.fill_value or 0
        for index, region in self._files(start, start + len(values)):
            rows = values[region[0].start - start : region[0].stop - start]
            chunk = rows[(slice(None), *region[1:])]
            if chunk.flat[0] != fill or (chunk != fill).any() or self._has_every_chunk:
                continue
            other_cells = rows.size - chunk.size
            if not 0 < np.count_nonzero(rows != fill) < other_cells / 2:
                raise ValueError(
                    f"{self._file_name(index)} is missing, so rows {region[0].start} to "
                    f"{region[0].start + len(rows) - 1} would be read as {fill}. Copy the array "
                    "again or, if those are their values, write it with write_empty_chunks=True"
                )

    @functools.cached_property
    def _has_every_chunk(self) -> bool:
        # Zarr counts a shard at the array's edge as a full one.
        chunks_in_a_file = math.prod(self._file_shape) // math.prod(self.array.chunks)
        files = sum(1 for _ in self._files(0, len(self)))
        return bool(self.array.nchunks_initialized >= files * chunks_in_a_file)

    def _files(self, start: int, stop: int) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...]]]:
        """Yield the index and the region of each file that holds some of these rows."""
        sizes = zip((stop, *self.shape[1:]), self._file_shape, strict=True)
        grid = [range(math.ceil(size / step)) for size, step in sizes]
        for index in itertools.product(grid[0][start // self._file_shape[0] :], *grid[1:]):
            steps = zip(index, self._file_shape, strict=True)
            yield index, tuple(slice(i * step, (i + 1) * step) for i, step in steps)

    def _file_name(self, index: tuple[int, ...]) -> str:
        array = self.array
        if hasattr(array, "store_path"):
            store = str(array.store_path).removeprefix("file://")
            return f"{store}/{array.metadata.encode_chunk_key(index)}"
        return f"{getattr(array.store, 'path', 'the array')}/{array._chunk_key(index)}"  # Zarr 2

    def _broken_file(self, start: int, stop: int) -> str:
        for index, region in self._files(start, stop):
            try:
                self.array[region]
            except Exception:
                return self._file_name(index)
        return "the Zarr array"


def open_zarr(path: Path) -> ZarrArray:
    opened = require("zarr", "zarr").open(str(path), mode="r")
    if not hasattr(opened, "shape"):
        names = sorted(opened.array_keys())
        if len(names) != 1:
            raise ValueError(f"{path} is a Zarr group of the arrays {names}; give the path of one")
        opened = opened[names[0]]
    return ZarrArray(opened)

"""Checks that turn what users pass into plain arrays and numbers, or say what is wrong."""

import math
import numbers
import os
from collections.abc import Collection
from typing import Any

import numpy as np

from gbald._source import MappedArray, as_source
from gbald._typing import Array, Data, Floats, Indices
from gbald._warnings import warn as warn

#: The core keeps row numbers in 32 bits.
MAX_ROWS = 2**31 - 1
_FRAME_TYPES = {
    *((library, name) for library in ("pandas", "polars") for name in ("DataFrame", "Series")),
    *(("pyarrow", name) for name in ("Table", "RecordBatch", "Array", "ChunkedArray")),
}
#: A sparse matrix with more cells than this (1 GB as float32) is refused.
MAX_DENSIFIED_CELLS = 250_000_000
# Rounding changes the difference of integers this many float64 steps apart by at most 0.1%.
_STEPS_BETWEEN_INTEGERS = 1000


def as_array(value: Data, name: str) -> Array:
    """``value`` as a NumPy array, without a copy where it already has that layout."""
    if isinstance(value, str | os.PathLike):
        raise TypeError(
            f"{name} must be an array, not {str(value)!r}; for a column, pass its values, and "
            "for a file, see gbald.open_source"
        )
    source = as_source(value)
    if isinstance(source, MappedArray):
        return np.asarray(source.array)
    if source is not None and source.ndim == 1:  # One value a row fits in memory.
        return source[np.arange(len(source))]
    if source is not None:
        raise TypeError(
            f"this call cannot read {name} in blocks; load it into memory or map it from an .npy"
        )
    if hasattr(value, "detach") and hasattr(value, "cpu"):  # a torch tensor
        value = value.detach().cpu()
        if value.is_sparse:
            _check_dense_size(value.shape, name)
            value = value.to_dense()
        if "bfloat" in str(value.dtype):  # NumPy has no such type.
            value = value.float()
        return value.numpy()
    if hasattr(value, "toarray"):  # a SciPy sparse matrix
        _check_dense_size(value.shape, name)
        return np.asarray(value.toarray())
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        row = np.atleast_1d(np.ma.getmaskarray(value)).nonzero()[0][0]
        raise ValueError(f"{name} has a masked value in row {row}; fill it or drop the row")
    if isinstance(value, range | set | frozenset):
        value = list(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        sizes = [np.size(np.asarray(row, dtype=object)) for row in value]
        row = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
        raise ValueError(
            f"{name} is ragged at row {row}; all rows must have the same length"
        ) from error
    if is_frame(value) and array.dtype == np.float64 and array.ndim == 2:
        _check_integers_beside_floats(value, array, name)
    return array


def _check_dense_size(shape: tuple[int, ...], name: str) -> None:
    if math.prod(shape) > MAX_DENSIFIED_CELLS:
        raise ValueError(
            f"{name} is a sparse matrix of shape {tuple(shape)}, too large to make dense; "
            "reduce its columns first, for example with sklearn.decomposition.TruncatedSVD"
        )


def check_row_count(count: int, name: str) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"{name} has {count:,} rows, but the most is {MAX_ROWS:,}; split it")


def as_floats(value: Data, name: str) -> Floats:
    """``value`` as an aligned, contiguous float array that holds its numbers exactly."""
    array = as_array(value, name)
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, not {type(value).__name__}")
    check_row_count(len(array), name)
    dtype: Any = np.float64
    if array.dtype.kind == "f":
        dtype = f"f{min(array.itemsize, 8)}"
    elif array.dtype.kind in "biu":
        largest = max(int(array.max(initial=0)), -int(array.min(initial=0)))
        if largest <= 2**24:
            dtype = np.float32
        elif largest > 2**53:
            _check_rounding_is_harmless(array, name)
    elif array.dtype.kind == "O":
        for position, cell in enumerate(array.flat):
            if isinstance(cell, str | bytes | type) or not hasattr(cell, "__float__"):
                row = position // (array.size // len(array))
                raise TypeError(
                    f"{name} must hold numbers, but row {row} holds {cell!r}; "
                    "encode categories and text, and fill missing cells"
                )
        array = np.vectorize(_as_float, otypes=[dtype])(array)
    else:
        raise TypeError(
            f"{name} must hold real numbers, but its dtype is {array.dtype}; "
            "encode categories and text first"
        )
    with np.errstate(over="ignore"):  # What overflows is refused later, by its row.
        return np.require(array, dtype, ["C", "A"])


def _check_integers_beside_floats(frame: Any, floats: Array, name: str) -> None:
    """A frame's integer columns have been rounded already if it has columns of floats too."""
    largest = np.maximum(floats.max(axis=0, initial=0), -floats.min(axis=0, initial=0))
    for position in np.flatnonzero(largest > 2**53).tolist():
        if hasattr(frame, "iloc"):
            column = np.asarray(frame.iloc[:, position])
        elif hasattr(frame, "to_series"):  # polars
            column = np.asarray(frame.to_series(position))
        else:  # Arrow
            column = np.asarray(frame.column(position))
        if column.dtype.kind in "iu":
            _check_rounding_is_harmless(column, name)


def _check_rounding_is_harmless(integers: Array, name: str) -> None:
    """Refuse integers that lie so close together that float64 would change their differences."""
    for column in integers.reshape(len(integers), -1).T:
        values = np.unique(column)
        # How far each value is from the next float64.
        step = np.spacing(np.abs(values.astype(np.float64)))
        is_rounded = values % np.maximum(step, 1).astype(values.dtype) != 0
        gaps = np.diff(values.astype(np.uint64))  # Unsigned differences cannot overflow.
        is_too_close = gaps < _STEPS_BETWEEN_INTEGERS * np.maximum(step[:-1], step[1:])
        if (is_too_close & (is_rounded[:-1] | is_rounded[1:])).any():
            raise ValueError(
                f"{name} has integers beyond 2**53 that differ by too little to be told apart as "
                "floats; subtract an offset first, such as the smallest value of each column"
            )


def as_matrix(value: Data, name: str = "X") -> Floats:
    """``value`` as (rows, columns), with images flattened. Its values are not yet checked."""
    array = as_floats(value, name)
    if array.ndim == 1:
        raise ValueError(
            f"{name} must be (rows, columns), but its shape is {array.shape}; "
            f"for a single feature pass {name}.reshape(-1, 1)"
        )
    columns = math.prod(array.shape[1:])
    if columns == 0:
        raise ValueError(f"{name} has no columns: its shape is {array.shape}")
    return array.reshape(len(array), columns)


def as_count(value: Any, name: str, minimum: int = 0) -> int:
    """``value`` as an int of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def as_seed(value: Any) -> int:
    """A non-negative integer of any size, folded into 64 bits."""
    return as_count(value, "seed") % 2**64


def as_number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """``value`` as a finite float in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = _as_float(value)
    if not (math.isfinite(number) and low <= number <= high):
        raise ValueError(f"{name} must be a finite number from {low:g} to {high:g}, not {value}")
    return number


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf


def as_flag(value: Any, name: str) -> bool:
    """``value`` as a bool. Text is refused, since ``"no"`` would count as true."""
    if not (value is None or isinstance(value, numbers.Integral | np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_positive(value: Any, name: str) -> float:
    """``value`` as a finite float above zero."""
    if as_number(value, name) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def as_rows(value: Data, name: str, size: int) -> Indices:
    """Row numbers, or a boolean mask over ``size`` rows, as row numbers in the given order."""
    if value is None:
        return np.empty(0, np.int64)
    rows = as_array(value, name)
    if rows.ndim != 1:
        raise ValueError(
            f"{name} must be a list of row numbers or a boolean mask, but its shape is {rows.shape}"
        )
    if rows.size == 0:
        return np.empty(0, np.int64)
    if rows.dtype.kind == "b":
        if len(rows) != size:
            raise ValueError(f"{name} is a mask of {len(rows)} rows, but X has {size}")
        return np.flatnonzero(rows)
    if rows.dtype.kind not in "iu":
        raise TypeError(
            f"{name} must be integer row numbers or a boolean mask, but its dtype is {rows.dtype}"
        )
    outside = (rows < 0) | (rows >= size)
    if outside.any():
        raise ValueError(
            f"{name} names row {rows[outside.argmax()]}, but the rows of X are 0 to {size - 1}"
        )
    if len(rows) == size > 2 and rows.max() <= 1:
        raise ValueError(f"{name} looks like a mask of 0s and 1s; convert it with .astype(bool)")
    return rows.astype(np.int64)


def first_occurrences(rows: Indices) -> Indices:
    """The ascending positions at which each value first appears."""
    return np.sort(np.unique(rows, return_index=True)[1])


def other_rows(size: int, *taken: Indices) -> Indices:
    """The ascending rows below ``size`` that are in none of ``taken``."""
    free = np.ones(size, bool)
    for rows in taken:
        free[rows] = False
    return np.flatnonzero(free)


def without(rows: Indices, taken: Indices) -> Indices:
    """The ascending ``rows`` without those in ``taken``, which must all be among them."""
    return np.delete(rows, np.searchsorted(rows, taken))


def as_row_values(value: Data, name: str) -> Floats:
    """One finite, non-negative float64 a row."""
    values = as_floats(value, name).astype(np.float64, copy=False)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value a row, but its shape is {values.shape}")
    bad = ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        row = bad.argmax()
        raise ValueError(f"{name} must be finite and not negative, but row {row} is {values[row]}")
    return values


def clamp_picks(n: Any, left: int) -> int:
    """``n`` as a count, cut to the ``left`` rows that can be picked, with a warning."""
    count = as_count(n, "n")
    if count > left:
        warn(f"n={count}, but only {left} rows are left to pick, so all of them are returned")
    return min(count, left)


def is_frame(value: object) -> bool:
    """Whether ``value`` is a table or a column of pandas, polars or Arrow. It imports none."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(value).__mro__}
    return not kinds.isdisjoint(_FRAME_TYPES)

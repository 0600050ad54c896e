"""Arrow columns as numbers. A cell may hold a vector: a list, a tensor or a vector of Spark."""

from typing import Any

import numpy as np

from gbald._typing import Array

#: The fields of Spark's VectorUDT. Its ``type`` is 0 for a sparse vector and 1 for a dense one.
_SPARK_FIELDS = ["type", "size", "indices", "values"]
#: Rounding to floats is harmless if a column's range is this many times as large.
_ROUNDINGS_IN_A_RANGE = 10_000
BLURRED_INTEGERS = (
    "has integers beyond 2**53 that differ by too little to be told apart as floats; subtract an "
    "offset first, such as the smallest value"
)


def is_blurred_by_rounding(integers: Array) -> bool:
    """Whether floats lose much of what sets these apart, as with timestamps in nanoseconds."""
    low, high = int(integers.min()), int(integers.max())
    rounding = np.spacing(float(max(-low, high)))
    return bool(rounding > 1 and 0 < high - low < _ROUNDINGS_IN_A_RANGE * rounding)


def number_type(kind: Any) -> np.dtype[Any] | None:
    """The dtype of the numbers in a column of that Arrow type, or None if it holds others."""
    import pyarrow as pa

    while (inner := _inner_type(kind)) is not None:
        kind = inner
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return np.dtype(pa.array([], kind).to_numpy().dtype)
    return None


def is_vector_type(kind: Any) -> bool:
    """Whether each cell of a column of that Arrow type is a vector of numbers."""
    return _inner_type(_stored_type(kind)) is not None and number_type(kind) is not None


def as_vectors(column: Any, where: str, first_row: int = 0, width: int | None = None) -> Array:
    """An Arrow column of vectors, or of numbers, as (rows, ``width``). Tensors are flattened.

    ``width`` is by default that of the first cell. Errors start with ``where``, and count rows
    from ``first_row``.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = len(column)
    column = column.cast(_stored_type(column.type))
    if pa.types.is_struct(column.type):
        return _spark_vectors(column, where, first_row, width)
    # Nested lists are flattened one level at a time. ``ends`` tracks where each row's values end.
    ends = np.arange(rows + 1)
    while _inner_type(column.type) is not None:
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        ends = np.r_[0, np.cumsum(lengths)][ends]
        column = pc.list_flatten(column)
    width = _checked_width(np.diff(ends), width, where, first_row)
    if column.null_count:
        row = first_row + np.asarray(column.is_null()).argmax() // width
        raise ValueError(f"{where} has a missing value in row {row}; fill it or drop it")
    return np.asarray(column.to_numpy()).reshape(rows, width)


def _stored_type(kind: Any) -> Any:
    return getattr(kind, "storage_type", kind)


def _inner_type(kind: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        is_spark = [field.name for field in kind] == _SPARK_FIELDS
        return kind.field("values").type if is_spark else None
    if hasattr(kind, "storage_type"):
        return kind.storage_type
    return kind.value_type if hasattr(kind, "value_field") else None


def _checked_width(lengths: Array, width: int | None, where: str, first_row: int) -> int:
    if width is None:
        width = int(lengths[0]) if len(lengths) else 0
    if (wrong := lengths != width).any():
        row = wrong.argmax()
        raise ValueError(
            f"{where} has {lengths[row]} values in row {first_row + row}, "
            f"but the first row of the pool has {width}"
        )
    return width


def _spark_vectors(column: Any, where: str, first_row: int, width: int | None) -> Array:
    import pyarrow.compute as pc

    kinds, sizes, indices, values = (pc.struct_field(column, [i]) for i in range(4))
    sparse = kinds.fill_null(1).to_numpy() == 0
    counts = pc.list_value_length(values).fill_null(0).to_numpy()
    lengths = np.where(sparse, sizes.fill_null(0).to_numpy(), counts)
    vectors = np.zeros((len(column), _checked_width(lengths, width, where, first_row)))
    rows = np.repeat(np.arange(len(column)), counts)
    places = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    places[sparse[rows]] = pc.list_flatten(indices.filter(sparse)).to_numpy()
    vectors[rows, places] = np.asarray(pc.list_flatten(values))
    return vectors

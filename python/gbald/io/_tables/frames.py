"""pandas, polars and Arrow data in memory, as one kind of Arrow table."""

import contextlib
from typing import Any

import pyarrow as pa

from gbald._source import is_vector_type
from gbald.io._tables.cells import as_cell

#: Marks the field that was a frame's index. Parquet files keep it.
INDEX_MARK = {b"gbald": b"index"}


def to_arrow(frame: Any) -> pa.Table:
    """Return a frame, or one column, as an Arrow table. An index that names rows comes first."""
    if isinstance(frame, (pa.Array, pa.ChunkedArray)):
        return pa.table({"value": frame})
    if isinstance(frame, pa.RecordBatch):
        return pa.Table.from_batches([frame])
    if isinstance(frame, pa.Table):
        return frame
    if not hasattr(type(frame), "columns"):
        frame = frame.to_frame(frame.name or "value")
    if not hasattr(frame, "iloc"):
        return frame.to_arrow()
    names = [column_name(name) for name in frame.columns]
    fields: list[tuple[str, Any, Any]] = [
        (name, _array(cells), None) for name, (_, cells) in zip(names, frame.items(), strict=True)
    ]
    index = frame.index
    if index.names != [None] or not index.equals(frame.reset_index(drop=True).index):
        for level, name in reversed(list(enumerate(index.names))):
            name = f"index{level or ''}" if name is None else str(name)
            if name not in names:
                fields.insert(0, (name, _array(index.get_level_values(level)), INDEX_MARK))
    schema = pa.schema(pa.field(name, array.type, metadata=mark) for name, array, mark in fields)
    return pa.Table.from_arrays([array for _, array, _ in fields], schema=schema)


def column_name(name: Any) -> str:
    """Return a pandas column's name as text. It may be a number, or a tuple of several levels."""
    return ".".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _array(cells: Any) -> Any:
    """Return a pandas column in its Arrow type or, if it has none, as a CSV file would hold it."""
    faults = (pa.ArrowException, TypeError, ValueError, OverflowError)
    with contextlib.suppress(*faults):
        array = pa.array(cells, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if is_vector_type(kind) or not isinstance(kind, pa.BaseExtensionType):
            return array
    values = [
        None if is_gap else cell.tolist() if hasattr(cell, "tolist") else cell
        for cell, is_gap in zip(cells, cells.isna(), strict=True)
    ]
    with contextlib.suppress(*faults):
        return pa.array(values)
    return pa.array(map(as_cell, values), pa.string())

"""Tables that name their columns and type their cells: Arrow tables, Parquet and data frames."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gbald._source import as_vectors, is_vector_type
from gbald._wording import quote
from gbald.io._tables.cells import Number, as_cell
from gbald.io._tables.frames import INDEX_MARK
from gbald.io._tables.limits import FREE_ARRAY_BYTES, check_shape, check_unpacked
from gbald.io._tables.table import Column, Table

_CURE = "put it in a folder, from which it is streamed"


def read_parquet(path: Path) -> Table:
    """Read a Parquet file."""
    path.stat()  # A missing file gets the same error as in any other format.
    # With a Python file, Arrow's threads would still call into Python after the read has returned.
    with pa.OSFile(os.fsencode(path)) as file:
        try:
            parquet = pq.ParquetFile(file)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
            size = sum(max(4 * c.num_values, c.total_uncompressed_size) for c in chunks)
            check_unpacked(path, size, FREE_ARRAY_BYTES, _CURE)
            check_shape(path, 0, parquet.metadata.num_columns, 0)
            # A text is stored once, however many cells have it, so measure it before expanding it.
            texts = [
                f.name for f in parquet.schema_arrow if re.search("string$|binary$", str(f.type))
            ]
            data = pq.ParquetFile(file, read_dictionary=texts).read()
            data.validate(full=True)
            coded = (part for column in data.columns for part in column.chunks)
            check_unpacked(path, sum(map(_expanded_size, coded)), FREE_ARRAY_BYTES, _CURE)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(
                f"{path} is not a readable Parquet file ({error}); write or copy it again."
            ) from None
    return from_arrow(path, data)


def _expanded_size(cells: pa.Array) -> int:
    """Return the bytes that the cells take once each has its own copy of its text."""
    if not re.match("dictionary<values=(large_)?(string|binary)", str(cells.type)):
        return int(cells.nbytes)
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)


def from_arrow(path: Path, data: pa.Table) -> Table:
    """Return an Arrow table as ours. The fields of a structure become columns like ``a.b``."""
    if not data.num_rows or not data.num_columns:
        raise ValueError(f"{path} has no data rows.")
    table = Table(path, [], range(data.num_rows), "row")

    def add(name: str, values: Any) -> None:
        if pa.types.is_struct(values.type) and not is_vector_type(values.type):
            for field, inner in zip(values.type, values.flatten(), strict=True):
                add(f"{name}.{field.name}", inner)
        else:
            table.columns.append(arrow_column(table, name.strip(), values))

    for name, values in zip(data.column_names, data.columns, strict=True):
        add(name, values)
    return mark_index(table, data.schema)


def mark_index(table: Table, schema: pa.Schema) -> Table:
    """Mark the columns that were a data frame's index, by pandas' record or by our own."""
    index = [field.name for field in schema if field.metadata == INDEX_MARK]
    index += (schema.pandas_metadata or {}).get("index_columns", [])
    for column in table.columns:
        column.is_index = column.name in index
    return table


def arrow_column(table: Table, name: str, values: Any) -> Column:
    """Return an Arrow array as numbers, vectors or text, converted whole where Arrow can."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        plain = pa.large_string() if "string" in str(kind) else kind.value_type
        return arrow_column(table, name, values.cast(plain))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Column(name, values)
    if str(kind) in ("string", "large_string", "string_view", "bool", "null"):
        text = pc.replace_substring(values.cast(pa.large_string()).fill_null(""), "\0", "")
        return Column(name, pc.utf8_trim_whitespace(text))
    if is_vector_type(kind):
        try:
            vectors = as_vectors(values, f"{table.path}, column {name!r},")
            if vectors.shape[1] > 1:
                return Column(name, vectors)
        except ValueError:
            # Lists of many lengths are simply not vectors, but Spark's vectors must be whole.
            if pa.types.is_struct(kind):
                raise
    if "binary" in str(kind) and any(len(item or b"") > 256 for item in values[:100].to_pylist()):
        column = Column(name, [""] * len(values))  # These are images or sounds, not text.
        column.files = values
        return column
    return typed_column(table, name, values.to_pylist())


def typed_column(table: Table, name: str, values: list[Any]) -> Column:
    """Return Python values as text or, for lists of numbers that are mostly as long, as vectors."""
    first = next((value for value in values if isinstance(value, list)), [])
    size = len(first)
    if size > 1 and isinstance(first[0], (Number, int, float)):
        odd = [i for i, v in enumerate(values) if not isinstance(v, list) or len(v) != size]
        if odd and len(odd) <= len(values) / 4 + 1 and size > 4:
            raise ValueError(
                f"{table.where(odd[0])}: {quote(name)} is not a list of {size} numbers, as it is "
                "in other rows. Complete or delete that row."
            )
        if not odd:
            with contextlib.suppress(ValueError, TypeError):  # not numbers after all
                return Column(name, np.array(values, dtype=np.float64))
    return Column(name, [_cell(value) for value in values])


def _cell(value: Any) -> str:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list):
        value = json.dumps(value, default=str, ensure_ascii=False)
    return as_cell(value)

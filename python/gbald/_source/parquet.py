"""A folder of Parquet shards as a source. Each row group is a block."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gbald._extras import require
from gbald._source.base import Source
from gbald._typing import Array


class ParquetShards(Source):
    """Opening reads every shard's footer, so most faults are found before any work is done."""

    def __init__(self, path: Path, columns: Sequence[str] | None = None) -> None:
        self.files = shard_files(path)
        self._groups: list[tuple[Path, int, int]] = []  # A file, a group and its first row there.
        self._footer: tuple[Path, Any] | None = None
        sizes = []
        for file in self.files:
            with opened(file) as shard:
                schema, metadata = shard.schema_arrow, shard.metadata
            if file == self.files[0]:
                self.columns = _feature_columns(schema, columns, file)
                kinds = _number_types(schema, self.columns, file)
            elif (found := _number_types(schema, self.columns, file)) != kinds:
                raise ValueError(
                    f"{file} stores {self.columns} as {list(map(str, found))}, "
                    f"but {self.files[0].name} as {list(map(str, kinds))}"
                )
            first_row = 0
            for group in range(metadata.num_row_groups):
                if size := metadata.row_group(group).num_rows:
                    self._groups.append((file, group, first_row))
                    sizes.append(size)
                    first_row += size
        if not sizes:
            raise ValueError(f"{path} has no rows")
        with opened(self._groups[0][0]) as shard:
            first = next(shard.iter_batches(1, [self._groups[0][1]], self.columns))
        self._widths = [np.size(first[name][0].as_py()) for name in self.columns]
        super().__init__((sum(sizes), sum(self._widths)), np.result_type(*kinds), sizes)

    def read(self, block: int) -> Array:
        file, group, first_row = self._groups[block]
        footer = self._footer  # Parsing it for each of a file's groups would be quadratic.
        with opened(file, footer[1] if footer and footer[0] == file else None) as shard:
            table, self._footer = shard.read_row_group(group, self.columns), (file, shard.metadata)
        if len(table) != self.bounds[block + 1] - self.bounds[block]:
            raise ValueError(f"{file} changed while it was being read")
        parts = [
            _numbers(table[name], width, f"{file}, column {name!r},", first_row)
            for name, width in zip(self.columns, self._widths, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1, dtype=self.dtype)


def shard_files(path: Path) -> list[Path]:
    """The Parquet files under a folder, in natural order, without hidden and marker files."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq")
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise ValueError(f"{path} is a folder with neither .parquet shards nor a Zarr array")

    def natural(file: Path) -> list[Any]:
        return [int(p) if i % 2 else p for i, p in enumerate(re.split("([0-9]+)", file.as_posix()))]

    return sorted(sorted(files), key=natural)


@contextmanager
def opened(file: Path, footer: Any = None) -> Iterator[Any]:
    """The shard as a ``ParquetFile``. Errors in reading it name the file."""
    arrow, parquet = require("pyarrow", "tables"), require("pyarrow.parquet", "tables")
    try:
        with parquet.ParquetFile(file, metadata=footer) as shard:
            yield shard
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{file} is truncated, damaged or not Parquet: {error}") from error


def _is_list(kind: Any) -> bool:
    return "list" in str(kind).partition("<")[0]


def _feature_columns(schema: Any, columns: Sequence[str] | None, file: Path) -> list[str]:
    if columns:
        return [columns] if isinstance(columns, str) else list(columns)
    is_float = require("pyarrow", "tables").types.is_floating
    fields = [field for field in schema if not field.name.startswith("__index_level_")]
    lists = [f.name for f in fields if _is_list(f.type) and is_float(f.type.value_type)]
    if len(lists) == 1:
        return lists
    # An integer column may be an id or a label, so it is never taken unasked.
    if fields and all(is_float(field.type) for field in fields):
        return [field.name for field in fields]
    raise ValueError(f"name the columns that hold the features; {file} has {schema.names}")


def _number_types(schema: Any, columns: list[str], file: Path) -> list[np.dtype[Any]]:
    arrow = require("pyarrow", "tables")
    found = []
    for name in columns:
        if name not in schema.names:
            raise ValueError(f"{file} has no column {name!r}; it has {schema.names}")
        kind = schema.field(name).type
        kind = kind.value_type if _is_list(kind) else kind
        if not (arrow.types.is_floating(kind) or arrow.types.is_integer(kind)):
            raise ValueError(f"{file}, column {name!r}, holds {kind} and not numbers")
        found.append(arrow.array([], kind).to_numpy().dtype)
    return found


def _numbers(column: Any, width: int, where: str, first_row: int) -> Array:
    """One column of a row group as (rows, width)."""
    compute = require("pyarrow.compute", "tables")
    rows = len(column)
    if _is_list(column.type):
        lengths = compute.list_value_length(column).fill_null(0).to_numpy()
        if (lengths != width).any():
            row = (lengths != width).argmax()
            raise ValueError(
                f"{where} has {lengths[row]} values in row {first_row + row}, "
                f"but the first row of the pool has {width}"
            )
        column = compute.list_flatten(column)
    if column.null_count:
        row = column.is_null().to_numpy().argmax() // width
        raise ValueError(
            f"{where} has a missing value in row {first_row + row}; fill it or drop it"
        )
    return np.asarray(column.to_numpy()).reshape(rows, width)

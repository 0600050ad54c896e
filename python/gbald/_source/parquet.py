"""A Parquet file or folder as a source. Each row group is a block."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gbald._source.base import Source
from gbald._source.folders import ShardList, naming_damage
from gbald._source.shards import open_shards
from gbald._source.vectors import (
    BLURRED_INTEGERS,
    as_vectors,
    is_blurred_by_rounding,
    is_vector_type,
    number_type,
)
from gbald._typing import Array


class ParquetShards(Source):
    """Opening reads every shard's footer, so most faults are found before any work is done."""

    def __init__(self, path: Path, shard_list: ShardList, columns: Sequence[str] | None) -> None:
        if isinstance(columns, str):
            columns = [columns]
        dataset = open_shards(path, shard_list, numbers=columns or ())
        self._schema, shards = dataset.schema, list(dataset.get_fragments())
        self.files = [Path(shard.path) for shard in shards]
        self.columns = list(columns or _feature_columns(shards[0], self._schema))
        kinds = self._number_types(shards[0])
        self._groups: list[tuple[Any, int, int]] = []  # A shard, a group and its first row there.
        sizes = []
        for shard in shards:
            if (found := self._number_types(shard)) != kinds:
                raise ValueError(
                    f"{shard.path} stores {self.columns} as {list(map(str, found))}, "
                    f"but {self.files[0].name} as {list(map(str, kinds))}"
                )
            first_row = 0
            for group in shard.row_groups:
                if group.num_rows:
                    self._groups.append((shard, group.id, first_row))
                    sizes.append(group.num_rows)
                    first_row += group.num_rows
        if not sizes:
            raise ValueError(f"{path} has no rows")
        self.widths: Sequence[int | None] = [None] * len(self.columns)
        with naming_damage(self._groups[0][0].path):
            first = self._scanner(0, batch_size=1, batch_readahead=0).head(1)
        self.widths = widths = [part.shape[1] for part in self._parts(0, first)]
        super().__init__((sum(sizes), sum(widths)), np.result_type(*kinds), sizes)

    def read(self, block: int) -> Array:
        file, size = self._groups[block][0].path, self.bounds[block + 1] - self.bounds[block]
        with naming_damage(file):
            table = self._scanner(block, batch_size=size).to_table()
        if len(table) != size:
            raise ValueError(f"{file} changed while it was being read")
        parts = self._parts(block, table)
        if len(parts) == 1:
            return parts[0]
        for name, part in zip(self.columns, parts, strict=True):
            becomes_float = part.dtype.kind in "iu" and self.dtype.kind == "f"
            if becomes_float and is_blurred_by_rounding(part):
                raise ValueError(f"{file}, column {name!r}, {BLURRED_INTEGERS}")
        return np.concatenate(parts, axis=1, dtype=self.dtype)

    def _scanner(self, block: int, **options: Any) -> Any:
        shard, group, _ = self._groups[block]
        names = list(dict.fromkeys(self.columns))
        return shard.subset(row_group_ids=[group]).scanner(self._schema, columns=names, **options)

    def _parts(self, block: int, table: Any) -> list[Array]:
        shard, _, first_row = self._groups[block]
        return [
            as_vectors(table[name], f"{shard.path}, column {name!r},", first_row, width)
            for name, width in zip(self.columns, self.widths, strict=True)
        ]

    def _number_types(self, shard: Any) -> list[np.dtype[Any]]:
        from pyarrow.dataset import get_partition_keys

        stored, keys = shard.physical_schema, get_partition_keys(shard.partition_expression)
        names, found = set(stored.names), []
        for name in self.columns:
            if name not in names and name not in keys:
                raise ValueError(f"{shard.path} has no column {name!r}; it has {stored.names}")
            kind = (stored if name in names else self._schema).field(name).type
            if (dtype := number_type(kind)) is None:
                raise ValueError(f"{shard.path}, column {name!r}, holds {kind} and not numbers")
            found.append(dtype)
        return found


def _feature_columns(shard: Any, table_schema: Any) -> list[str]:
    """Choose the one column of vectors, or else all the columns if all hold floats."""
    schema = shard.physical_schema
    names = {name for name in table_schema.names if not name.startswith("__index_level_")}
    fields = [field for field in schema if field.name in names]
    vectors = [field.name for field in fields if is_vector_type(field.type)]
    floats = [field.name for field in fields if getattr(number_type(field.type), "kind", "") == "f"]
    # Vectors of integers may be token ids, and count only where there are none of floats.
    vectors = [name for name in vectors if name in floats] or vectors
    if len(vectors) == 1:
        return vectors
    # An integer column may be an id or a label, so it is never taken unasked.
    if floats and len(floats) == len(fields) and not vectors:
        return floats
    raise ValueError(f"name the columns that hold the features; {shard.path} has {schema.names}")

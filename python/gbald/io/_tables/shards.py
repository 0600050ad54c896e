"""A folder of Parquet shards as a table whose columns are read only when they are asked for."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from gbald._source import is_vector_type, list_shards, naming_damage, open_shards
from gbald.io._tables.table import Column, Layout, Table
from gbald.io._tables.typed import arrow_column, mark_index


class ShardColumn(Column):
    """A column that stays in its files until its cells are needed."""

    def __init__(self, table: Table, shards: Any, field: pa.Field) -> None:
        self.name = field.name
        self.named = True
        self.type = field.type
        self.is_mixed = False
        self.spelling = None
        self._table = table
        self._shards = shards

    @property
    def is_vector(self) -> bool:
        return is_vector_type(self.type)

    @cached_property
    def values(self) -> Any:
        return self._read(self._shards.to_table).values

    def take(self, rows: Sequence[int]) -> list[str]:
        places = pa.array(rows, pa.int64())
        return self._read(self._shards.take, places).take(range(len(rows))) if len(rows) else []

    def _read(self, method: Any, *rows: Any) -> Column:
        with naming_damage(self._table.path):
            return arrow_column(self._table, self.name, method(*rows, columns=[self.name])[0])


def read_shards(folder: Path, known: Sequence[str] | None = None) -> Table:
    """Return the shards as one table, the ``known`` ones first. Only their footers are read."""
    files = list_shards(folder, known)
    shards = open_shards(folder, files)
    table = Table(folder, [], range(shards.count_rows()), "row", Layout(shards=files.names))
    if files.held_out:
        table.notes.append(files.note_on_held_out())
    table.columns = [ShardColumn(table, shards, field) for field in shards.schema]
    return mark_index(table, shards.schema)

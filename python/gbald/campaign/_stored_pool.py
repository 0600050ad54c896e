"""A campaign's tie to its pool: where the file is, how to read it, and whether it is the same.

The fingerprint covers ids and feature values, not bytes, so saving a table in another way or
editing a column that is not used is no change. Rows may be appended.
"""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gbald._source import Source, as_source
from gbald._typing import Array
from gbald._wording import count, quote
from gbald.campaign._store import Store
from gbald.io import (
    OpenedPool,
    PoolOptions,
    RowNumbers,
    Schema,
    Table,
    Target,
    Values,
    open_pool,
    relative_to,
    rows_path,
    tidy,
)

_BLOCK_BYTES = 1 << 24
_KEPT_OPTIONS = ("standardize", "sheet", "header", "delimiter", "decimal", "encoding")
_CURE = (
    "Restore the file (new rows go at its end), or start afresh with the labels so far: "
    "`gbald export DIR -o labels.csv`, then `gbald init NEW POOL --labels labels.csv`."
)


@dataclass(frozen=True)
class StoredPool:
    """What a campaign stores about its pool."""

    #: The pool and its table of rows, each as a path from the campaign's folder and a full path.
    pool: list[str]
    rows: list[str] | None
    options: dict[str, Any]
    schema: dict[str, Any]
    size: int = 0
    types: Sequence[str] = ()
    digest: str = ""
    #: The names of its table's columns.
    columns: Sequence[str] = ()
    #: The size and time of its file when it was last read.
    stamp: list[int] | None = None
    #: Whether it came as a data frame whose index could be mistaken for its row numbers.
    had_index: bool = False

    @classmethod
    def load(cls, store: Store) -> StoredPool:
        """Return what is stored."""
        return cls(**store.pool())

    @classmethod
    def to(cls, folder: Path, path: Path, options: PoolOptions, source: OpenedPool) -> StoredPool:
        """Return the description of a pool that has just been read."""
        kept = {name: getattr(options, name) for name in _KEPT_OPTIONS}
        rows = None if options.rows is None else _both_paths(Path(options.rows), folder)
        return cls(_both_paths(path, folder), rows, kept, asdict(source.schema()))

    def moved(self, folder: Path, path: Path, rows: Path | None) -> StoredPool:
        """Return the description of the same pool in another place."""
        table = _both_paths(rows, folder) if rows else self.rows
        return replace(self, pool=_both_paths(path, folder), rows=table)

    def ids(self, store: Store) -> Sequence[str]:
        """Return the pool's ids, without opening the pool."""
        ids = self.ids_at_hand(store)
        return ids if isinstance(ids, RowNumbers) else list(ids)

    def ids_at_hand(self, store: Store) -> Sequence[str]:
        """Return the ids without loading them, for use while the transaction lasts."""
        return RowNumbers(self.size) if self.schema["id_column"] is None else store.ids()

    def target(
        self, store: Store, folder: Path, header: tuple[str, ...], notes: list[str]
    ) -> Target:
        """Return the pool as labels are matched to it. Only cells no sheet showed are read."""
        ids, id_name = self.ids_at_hand(store), self.schema["id_column"]
        shown = functools.cache(store.shown)

        @functools.cache
        def table() -> Table | None:
            try:
                return self.open(folder, ids).table
            except (ValueError, OSError, ImportError) as error:
                # The campaign has its own copy of the ids, so paid-for labels need not wait.
                notes.append(f"labels can still be taken by their ids, but {error}")
                return None

        def cells(name: str, rows: Sequence[int]) -> Sequence[str]:
            if name == id_name:
                return [ids[row] for row in rows]
            kept = shown(tuple(rows))
            if all(name in kept.get(row, ()) for row in rows):
                return [kept[row][name] for row in rows]
            column = (pool := table()) and pool.get(name)
            return column.take(rows) if column and not column.is_vector else [""] * len(rows)

        names = {*self.columns, *self.schema["kinds"], *self.schema["shown"]} - {id_name}
        return Target(ids, id_name, sorted(names), cells, header, self.schema["shown"])

    def change_note(self, folder: Path) -> list[str]:
        """Return a note if the pool's file is not as it was, without reading it."""
        if self.stamp in (None, self._stamp_now(folder)):
            return []
        return ["the pool's file has changed or moved; labels go to the rows as they were"]

    def _stamp_now(self, folder: Path) -> list[int] | None:
        return next(filter(None, (_stamp(folder / path) for path in self.pool)), None)

    def take_in_growth(self, store: Store, folder: Path) -> list[str]:
        """If rows have been appended to the pool, store them and return a note."""
        if self.stamp and self.stamp == self._stamp_now(folder):
            return []
        try:
            source = self.open(folder, self.ids_at_hand(store))
        except (ValueError, OSError, ImportError):
            return []
        self.save(store, source)
        return self.growth(source)

    def open(self, folder: Path, ids: Sequence[str]) -> OpenedPool:
        """Read the pool, and refuse it unless it begins with the rows that it had."""
        path = _locate(self.pool, folder)
        rows = _locate(self.rows, folder) if self.rows else None
        changes = []
        for schema in Schema(**self.schema).readings():
            try:
                source = open_pool(path, PoolOptions(rows=rows, **self.options), schema)
            except ValueError as error:
                changes.append(error)
                continue
            if not (change := self._change(source, ids)):
                return source
            changes.append(ValueError(f"the pool {path} has changed: {change}. {_CURE}"))
        raise changes[0]

    def _change(self, source: OpenedPool, ids: Sequence[str]) -> str | None:
        if len(source) < self.size:
            return f"it has {count(len(source), 'row')}, and had {self.size:,}"
        if self.schema["id_column"] is not None:
            for row, (old, new) in enumerate(zip(ids, source.ids, strict=False)):
                if tidy(old) != tidy(new):
                    return f"row {row} has the id {quote(new)}, and had {quote(old)}"
        if _digest(_identity(source), self.size, self.types) != self.digest:
            return f"the values in its first {count(self.size, 'row')} are not what they were"
        return None

    def growth(self, source: OpenedPool) -> list[str]:
        """Return a note if rows have been appended."""
        added = len(source) - self.size
        return [f"the pool has grown by {count(added, 'row')}"] if added > 0 else []

    def files(self, folder: Path) -> list[Path]:
        """Return the places where the files of the pool may be."""
        places = [folder / path for path in (*self.pool, *(self.rows or ()))]
        return [*places, *(rows_path(folder / path) for path in self.pool if path.endswith(".npy"))]

    def save(self, store: Store, source: OpenedPool) -> None:
        """Store it, taking in any appended rows."""
        names = (
            [column.name for column in source.table.columns if column.named] if source.table else []
        )
        stored = replace(self, columns=names, stamp=_stamp(source.path))
        added = range(self.size, len(source))
        if added:
            if source.id_column:
                store.add_ids((row, source.ids[row]) for row in added)
            values = _identity(source)
            types = [_type_name(column) for column in values]
            digest = _digest(values, added.stop, types)
            stored = replace(stored, size=added.stop, types=types, digest=digest)
        if store.pool() != asdict(stored):
            store.set(pool=asdict(stored))


def _stamp(path: Path) -> list[int] | None:
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


def _both_paths(path: Path, folder: Path) -> list[str]:
    return [relative_to(path, folder), str(path.resolve())]


def _locate(paths: list[str], folder: Path) -> Path:
    """Find a file that moved with the campaign's folder, or that stayed where it was."""
    for path in paths:
        if (folder / path).exists():
            return (folder / path).resolve()
    raise FileNotFoundError(
        f"the campaign's file {paths[-1]} is gone. Put it back, or say where it is with "
        f"`gbald init {folder} POOL --moved`."
    )


def _identity(source: OpenedPool) -> list[Values]:
    """Return what makes a row that row. Without ids, only its text ties a table to an array."""
    if source.id_column or source.kinds:
        return source.values
    return [*source.values, *([tidy(cell) for cell in column.text()] for column in source.shown)]


def _type_name(values: Values) -> str:
    return "text" if isinstance(values, list) else values.dtype.newbyteorder("<").str


def _blocks(values: Array | Source) -> Iterator[Array]:
    if (source := as_source(values)) is not None:
        return source.blocks()
    array = np.asarray(values)
    return iter(np.array_split(array, min(len(array), array.nbytes // _BLOCK_BYTES + 1)))


def _digest(columns: list[Values], size: int, types: Sequence[str]) -> str:
    """Hash the first ``size`` rows. Appending can widen floats, so they are cast to ``types``."""
    digest = hashlib.sha256()
    for position, values in enumerate(columns):
        if isinstance(values, list):
            digest.update(json.dumps(values[:size]).encode())
            continue
        kind, was = _type_name(values), types[position] if position < len(types) else ""
        kind = was if kind[1] == was[1:2] == "f" else kind
        digest.update(f"{kind}{values.shape[1:]}".encode())
        left = size
        for block in _blocks(values):
            with np.errstate(over="ignore"):
                digest.update(np.ascontiguousarray(block[:left], dtype=kind).data)
            left -= len(block)
            if left <= 0:
                break
    return digest.hexdigest()

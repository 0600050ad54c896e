"""What a campaign stores about its pool: where it is, how to read it, and its fingerprint.

``open`` gives a pool that still begins with the rows that it had. Rows may be appended, and the
table may be saved in another way. ``_pool_changes`` deals with every other change.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from gbald._typing import Array
from gbald._wording import count, quote
from gbald.campaign._fingerprint import fingerprint, identifying_values, row_hashes, type_name
from gbald.campaign._pool_migration import old_identifying_values, possible_schemas
from gbald.campaign._store import FILE_NAME, FIRST_REMOVED, Store, transaction
from gbald.io import (
    Layout,
    OpenedPool,
    PoolOptions,
    RowNumbers,
    Schema,
    Table,
    Target,
    open_pool,
    relative_to,
    rows_path,
    tidy,
)

_KEPT_OPTIONS = ("standardize", "sheet", "header", "delimiter", "decimal", "encoding", "metric")
_ADVICE = (
    "Restore the file (new rows go at its end), or start afresh with every answer so far: "
    "`gbald export DIR --answers -o answers.csv`, then `gbald init NEW POOL --labels answers.csv` "
    "with the options that you started with. A pool without ids must have kept its order."
)


#: The name under which the hash of each row is stored.
HASHES = "hashes"
#: In the campaign's folder, this file spares parsing a pool of SMILES again.
FINGERPRINTS_FILE = "fingerprints.cache"


class PoolChanged(ValueError):
    """The pool does not begin with the rows that it had. ``source`` is the pool as it is now."""

    def __init__(self, source: OpenedPool, change: str) -> None:
        self.source, self._change = source, f"the pool {source.path} has changed: {change}."
        super().__init__(f"{self._change} {_ADVICE}")

    def refusal(self, reason: str) -> ValueError:
        """Return the error for a change that the campaign cannot follow."""
        return ValueError(f"{self._change} {reason} {_ADVICE}")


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
    #: The names of the columns, if a data frame was saved as an array.
    frame_columns: Sequence[str] = ()
    #: How often its rows have changed, other than by appending.
    revision: int = 0

    @classmethod
    def load(cls, store: Store) -> StoredPool:
        """Return what is stored."""
        return cls(**store.pool())

    @classmethod
    def to(cls, folder: Path, path: Path, options: PoolOptions, source: OpenedPool) -> StoredPool:
        """Return the description of a pool that has just been read."""
        kept = {name: getattr(options, name) for name in _KEPT_OPTIONS}
        rows = None if options.rows is None else both_paths(Path(options.rows), folder)
        return cls(both_paths(path, folder), rows, kept, asdict(source.schema()))

    def moved(self, folder: Path, path: Path, rows: Path | None) -> StoredPool:
        """Return the description of the same pool in another place."""
        table = both_paths(rows, folder) if rows else self.rows
        return replace(self, pool=both_paths(path, folder), rows=table)

    def ids(self, store: Store) -> Sequence[str]:
        """Return the pool's ids, without opening the pool."""
        ids = self.ids_at_hand(store)
        return ids if isinstance(ids, RowNumbers) else list(ids)

    def ids_at_hand(self, store: Store) -> Sequence[str]:
        """Return the ids without loading them, for use while the transaction lasts."""
        return RowNumbers(self.size) if self.schema["id_column"] is None else store.ids()

    def id_lookup(self, store: Store) -> Callable[[int | None], str | None]:
        """Return a function that gives the id of any row on record, also of a removed one."""
        if self.schema["id_column"] is not None:
            return store.ids().by_row().get  # type: ignore[return-value]
        return lambda row: None if row is None or row >= FIRST_REMOVED else str(row)

    def target(
        self, store: Store, folder: Path, header: tuple[str, ...], notes: list[str]
    ) -> Target:
        """Describe the pool for matching labels. Cells that no sheet showed come from its file."""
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
            pool = table()
            column = pool.get(name) if pool else None
            if not column or column.is_vector:
                return [""] * len(rows)
            in_pool = [row for row in rows if row < FIRST_REMOVED]
            found = dict(zip(in_pool, column.take(in_pool), strict=True))
            return [found.get(row, "") for row in rows]

        names = {*self.columns, *self.schema["kinds"], *self.schema["shown"]} - {id_name}
        return Target(
            ids,
            id_name,
            sorted(names),
            cells,
            header,
            self.schema["shown"],
            revision=self.revision,
            edited=store.ever_edited(),
        )

    def change_note(self, folder: Path) -> list[str]:
        """Return a note if the pool's file is not as it was, without reading it."""
        if self.stamp in (None, self._stamp_now(folder)):
            return []
        return ["the pool's file has changed or moved; labels go to the rows as they were"]

    def _stamp_now(self, folder: Path) -> list[int] | None:
        for path in self.pool:
            if stamp := _stamp(folder / path):
                return stamp
        return None

    def is_untouched(self, folder: Path) -> bool:
        """Say whether the pool's file has the size and time that it had when it was last read."""
        return self.stamp is not None and self.stamp == self._stamp_now(folder)

    @property
    def needs_migration(self) -> bool:
        """Whether release 0.1 or 0.2 stored this, which did not record the pool's layout."""
        return "layout" not in self.schema

    def open(self, folder: Path, ids: Sequence[str]) -> OpenedPool:
        """Read the pool, and raise ``PoolChanged`` unless it begins with the rows that it had."""
        path = _locate(self.pool, folder)
        rows = _locate(self.rows, folder) if self.rows else None
        options = PoolOptions(
            rows=rows, fingerprint_cache=folder / FINGERPRINTS_FILE, **self.options
        )
        errors, changes = [], []
        with_same_rows: list[OpenedPool] = []
        for schema in self._schemas_to_try(rows or path):
            try:
                source = open_pool(path, options, schema)
            except ValueError as error:
                errors.append(error)
                continue
            change = self._change_of_rows(source, ids)
            if change is None and self._has_same_values(source):
                return source
            if change is None and len(source) == self.size and not with_same_rows:
                with_same_rows.append(source)
            first_rows = f"its first {count(self.size, 'row')}"
            change = change or f"the values in {first_rows} are not what they were"
            changes.append(PoolChanged(source, change))
        # If the file is untouched, other values can only come from reading a cell in a new way.
        is_untouched = not self.rows and self.stamp is not None and self.stamp == _stamp(path)
        if self.needs_migration and is_untouched and with_same_rows:
            return with_same_rows[0]
        # An error that stayed in its list would form a reference cycle, and keep the file mapped.
        raise (changes or errors).pop(0)

    def _schemas_to_try(self, table_path: Path) -> Iterator[Schema]:
        """Yield the stored schema, and then those for a table that was saved in another way."""
        if self.needs_migration:
            yield from possible_schemas(self.schema, table_path, self.options["encoding"])
            return
        stored = Layout(**self.schema["layout"])
        layouts = [stored, Layout(encoding=stored.encoding), Layout()]
        for position, layout in enumerate(layouts):
            if layout not in layouts[:position]:
                yield Schema(**{**self.schema, "layout": layout})

    def _change_of_rows(self, source: OpenedPool, ids: Sequence[str]) -> str | None:
        """Say how the pool has lost rows or changed ids, if it has."""
        if len(source) < self.size:
            return f"it has {count(len(source), 'row')}, and had {self.size:,}"
        if self.schema["id_column"] is not None:
            for row, (old, new) in enumerate(zip(ids, source.ids, strict=False)):
                if tidy(old) != tidy(new):
                    return f"row {row} has the id {quote(new)}, and had {quote(old)}"
        return None

    def _has_same_values(self, source: OpenedPool) -> bool:
        if self.needs_migration:
            readings = old_identifying_values(self.schema, source)
        else:
            readings = iter([identifying_values(source)])
        return any(fingerprint(values, self.size, self.types) == self.digest for values in readings)

    def growth(self, source: OpenedPool) -> list[str]:
        """Return a note if rows have been appended."""
        added = len(source) - self.size
        return [f"the pool has grown by {count(added, 'row')}"] if added > 0 else []

    def files(self, folder: Path) -> list[Path]:
        """Return the places where the files of the pool may be."""
        places = [folder / path for path in (*self.pool, *(self.rows or ()))]
        return [*places, *(rows_path(folder / path) for path in self.pool if path.endswith(".npy"))]

    def save(self, store: Store, source: OpenedPool) -> None:
        """Store how the pool has just been read, and take in any appended rows."""
        stored = replace(
            self._read_as(source, max(self.size, len(source))), stamp=_stamp(source.path)
        )
        if source.id_column and len(source) > self.size:
            store.add_ids((row, source.ids[row]) for row in range(self.size, len(source)))
        if len(source) > self.size or self.needs_migration:
            _save_hashes(store, source, stored.size)
        if store.pool() != asdict(stored):
            store.set(pool=asdict(stored))

    def save_revision(self, store: Store, source: OpenedPool, hashes: Array) -> None:
        """Store a pool whose rows have changed, once the records have followed them."""
        stored = replace(self, size=0)._read_as(source, len(source))
        store.set(
            pool=asdict(replace(stored, stamp=_stamp(source.path), revision=self.revision + 1))
        )
        store.set_array(HASHES, hashes)

    def save_migration(self, folder: Path, source: OpenedPool) -> None:
        """Give an earlier release's pool its layout and a new fingerprint, in one transaction."""
        # A campaign that cannot be written is migrated again whenever it is opened.
        is_writable = all(os.access(place, os.W_OK) for place in (folder, folder / FILE_NAME))
        if not (self.needs_migration and is_writable):
            return
        migrated = self._read_as(source, self.size)
        with transaction(folder, write=True) as store:
            if StoredPool.load(store) == self:  # Another command may have been first.
                store.set(pool=asdict(migrated))
                _save_hashes(store, source, self.size)

    def _read_as(self, source: OpenedPool, size: int) -> StoredPool:
        """Return the description of the first ``size`` rows of a pool that has been checked."""
        schema = asdict(source.schema())
        if not self.needs_migration:
            schema = {**self.schema, "layout": schema["layout"]}
        columns = source.table.columns if source.table else []
        stored = replace(self, schema=schema, columns=[c.name for c in columns if c.named])
        if size == self.size and not self.needs_migration:
            return stored
        values = identifying_values(source)
        types = [type_name(column) for column in values]
        return replace(stored, size=size, types=types, digest=fingerprint(values, size, types))


def _save_hashes(store: Store, source: OpenedPool, size: int) -> None:
    """Store what recognises the first ``size`` rows. A bare array's rows are never followed."""
    if source.id_column or source.shown:
        store.set_array(HASHES, row_hashes(source)[:size])


def _stamp(path: Path) -> list[int] | None:
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


def both_paths(path: Path, folder: Path) -> list[str]:
    """Return the path as seen from the campaign's folder, and the full path."""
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

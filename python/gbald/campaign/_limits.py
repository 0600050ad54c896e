"""A campaign's limits on its batches: costs, groups, a target, and rows to avoid.

They are stored by the names of columns and the paths of files, and read again for each batch. So
they hold for rows that have moved or joined the pool, and for a test set that has grown.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import parquet
from scipy import sparse

from gbald._checks import is_frame
from gbald._features import embed_items
from gbald._files import replacing
from gbald._typing import Data, Indices
from gbald.campaign._adding import as_saved_array
from gbald.campaign._in_memory import try_to
from gbald.campaign._store import Settings
from gbald.campaign._stored_pool import StoredPool, both_paths
from gbald.io import (
    CopyRule,
    Limits,
    OpenedPool,
    PoolOptions,
    as_rows_like,
    find_copies,
    ignored_columns,
    read_target,
    rows_path,
    to_arrow,
)

_FILES = ("target", "avoid")


def to_store(
    folder: Path,
    limits: Limits,
    source: OpenedPool,
    options: PoolOptions,
    stored: StoredPool,
    undo: contextlib.ExitStack,
) -> dict[str, Any]:
    """Return the limits as JSON. Rows in memory are saved in the folder, until ``undo`` unwinds."""

    def paths(data: Any, name: str) -> list[str]:
        if not isinstance(data, str | os.PathLike):
            data = _save(_like_pool(data, source, stored), folder / name)
            undo.callback(try_to, data.unlink)
        return both_paths(Path(data), folder)

    plain = {f.name: getattr(limits, f.name) for f in fields(limits) if f.name not in _FILES}
    return plain | {
        "target": None if limits.target is None else paths(limits.target, "target"),
        "avoid": [paths(data, f"avoid-{place}") for place, data in enumerate(limits.avoid, 1)],
        # These two say what counts as a copy, also for a file that only one batch avoids.
        "metric": options.metric,
        "ignored": ignored_columns(source, options),
    }


def _like_pool(data: Any, source: OpenedPool, stored: StoredPool) -> Any:
    if is_frame(data) and stored.frame_columns:
        return as_saved_array(data, stored.frame_columns)
    return as_rows_like(source, data)


def _save(rows: Any, stem: Path) -> Path:
    suffix = ".parquet" if is_frame(rows) else ".npz" if sparse.issparse(rows) else ".npy"
    path = stem.with_suffix(suffix)
    if path.exists():
        raise FileExistsError(f"{path} exists already; pass that path, or choose another folder.")
    with replacing(path) as temporary:
        if is_frame(rows):
            parquet.write_table(to_arrow(rows), temporary)
        elif sparse.issparse(rows):
            sparse.save_npz(temporary, rows)
        else:
            np.save(temporary, rows)
    return path


def moved(settings: Settings, folder: Path, new: Limits) -> dict[str, Any]:
    """Return the stored limits with the target, or the files to avoid, in other places."""
    stored = dict(settings.limits)
    if len(new.files) < len(new.avoid) + (new.target is not None):
        raise TypeError("`target=` and `avoid=` must be paths here.")
    if new.target is not None:
        stored["target"] = both_paths(Path(new.target), folder)
    if new.avoid:
        stored["avoid"] = [both_paths(Path(path), folder) for path in new.avoid]
    return stored


def limit_files(settings: Settings, folder: Path) -> list[Path]:
    """Return the places where the target and the files to avoid may be."""
    pairs = [settings.limits.get("target") or [], *settings.limits.get("avoid", ())]
    places = [folder / path for pair in pairs for path in pair]
    return [*places, *(rows_path(path) for path in places if path.suffix == ".npy")]


class StandingLimits:
    """The limits that a campaign was started with, on its pool as it is now."""

    def __init__(
        self, folder: Path, settings: Settings, source: OpenedPool, stored: StoredPool
    ) -> None:
        self._folder, self._stored_limits = folder, settings.limits
        self._source, self._stored_pool = source, stored
        self.options = PoolOptions(**stored.options)
        names = {field.name for field in fields(Limits)} - set(_FILES)
        self._plain = {name: settings.limits[name] for name in names & settings.limits.keys()}

    def for_batch(self, given: Limits) -> Limits:
        """Return the limits on costs and groups. The ``given`` ones replace the campaign's."""
        standing = Limits(**self._plain)
        if given.cost_column and given.cost_column != standing.cost_column:
            standing = replace(standing, total=None)
        if given.group_column and given.group_column != standing.group_column:
            standing = replace(standing, at_least=None, at_most=None)
        names = (field.name for field in fields(given) if field.name not in _FILES)
        changes = {name: value for name in names if (value := getattr(given, name)) is not None}
        return replace(standing, **changes)

    @cached_property
    def target(self) -> tuple[Data | None, list[str]]:
        """The features of the campaign's target, and notes."""
        paths = self._stored_limits.get("target")
        return self.read_target(self._locate(paths, "target")) if paths else (None, [])

    def read_target(self, data: Any) -> tuple[Data, list[str]]:
        """Return the features of a target, and notes."""
        data = _like_pool(data, self._source, self._stored_pool)
        return read_target(self._source, data, self.options, embed_items)

    @property
    def files_to_avoid(self) -> list[Path]:
        """The files whose rows the campaign avoids."""
        return [self._locate(paths, "avoid") for paths in self._stored_limits.get("avoid", ())]

    @cached_property
    def avoided(self) -> tuple[Indices, list[str]]:
        """The pool's copies of those rows, and notes."""
        return self.copies_of(self.files_to_avoid, self._plain.get("radius"))

    def copies_of(self, avoid: Sequence[Any], radius: float | None) -> tuple[Indices, list[str]]:
        """Return the pool's copies of these sets of rows, and notes."""
        if not avoid:
            return np.empty(0, np.int64), []
        stored = self._stored_limits
        files = [_like_pool(data, self._source, self._stored_pool) for data in avoid]
        rule = CopyRule(radius, stored.get("metric"), stored.get("ignored", ()))
        copies = find_copies(self._source, files, rule, self.options, embed_items, within=False)
        return copies.dropped, [*copies.notes, f"avoiding {copies.summary(within=False)}"]

    def read_files(self) -> list[str]:
        """Read the target and the rows to avoid, which refuses unfit ones, and return notes."""
        return [*self.target[1], *self.avoided[1]]

    def _locate(self, paths: list[str], option: str) -> Path:
        for path in paths:
            if (self._folder / path).exists():
                return Path(os.path.normpath(self._folder / path))
        raise FileNotFoundError(
            f"the campaign's file {paths[-1]} is gone. Put it back, or say where it is with "
            f"`gbald init {self._folder} POOL --moved --{option} FILE`."
        )

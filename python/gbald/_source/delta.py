"""What a Delta table's log says of its newest version, as read by the ``deltalake`` library."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gbald._extras import require


@dataclass(frozen=True)
class DeltaLog:
    """The newest version of a Delta table. Its folder also keeps the files of older ones."""

    #: Each file as a path from the folder, with a key that sorts the files as they were added.
    files: dict[str, tuple[int, int]]
    columns: list[str]
    has_column_mapping: bool


def read_delta_log(folder: Path) -> DeltaLog:
    """Read the log, and refuse a table whose rows are not simply those of files in its folder."""
    import pyarrow as pa

    try:
        deltalake = require("deltalake", "delta")
    except ImportError as error:
        raise ValueError(f"{folder} is a Delta table: {error}") from error
    try:
        table = deltalake.DeltaTable(folder.absolute())
        added = pa.table(table.get_add_actions()).select(["path", "modification_time"]).to_pylist()
        columns = [field.name for field in table.schema().fields]
        mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
        has_deleted_rows = _has_deletion_vectors(table)
        commits = _commits_of_files(folder)
    except MemoryError:
        raise
    except Exception as error:  # The library has errors of its own, and raises plain ones too.
        raise ValueError(
            f"{folder} is a Delta table whose log cannot be read ({error}); export its current "
            "rows as plain Parquet"
        ) from error

    files = {unquote(file["path"]): _order_key(file, commits) for file in added}
    if has_deleted_rows or any(Path(name).is_absolute() or "://" in name for name in files):
        raise ValueError(
            f"{folder} is a Delta table with deletion vectors or files elsewhere; export its "
            "current rows as plain Parquet"
        )
    return DeltaLog(files, columns, mapping != "none")


def _order_key(file: dict[str, Any], commits: dict[str, int]) -> tuple[int, int]:
    """The files of one commit tie. Those of deleted commits come first, by their times."""
    if file["path"] in commits:
        return commits[file["path"]], 0
    return -1, file["modification_time"]


def _has_deletion_vectors(table: Any) -> bool:
    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return False
    return any(batch.num_rows for batch in table.deletion_vectors())


def _commits_of_files(folder: Path) -> dict[str, int]:
    """Return the commit that added each file, which the library does not tell.

    Old commits get deleted, and their files are then missing here.
    """
    commits: dict[str, int] = {}
    for commit in sorted((folder / "_delta_log").glob("*.json")):
        if commit.stem.isdecimal():
            for line in commit.read_bytes().splitlines():
                action = json.loads(line) if line.strip() else {}
                if action.get("add"):
                    commits.setdefault(action["add"]["path"], int(commit.stem))
    return commits

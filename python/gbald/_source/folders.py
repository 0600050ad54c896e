"""Which files of a Parquet folder make up its table, and in what order."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gbald._source.delta import read_delta_log
from gbald._wording import count, name_some

SUFFIXES = (".parquet", ".parq", ".pq")

_POOL_SPLITS = ("train", "unlabeled", "unlabelled")
_HELD_OUT_SPLITS = ("test", "validation", "valid", "val", "dev", "eval", "holdout", "heldout")
#: The name of a split within a path, as in test/0.parquet, data_val-1.parquet or TrainSet.parquet.
_SPLIT = re.compile(
    rf"(?<![a-z])({'|'.join((*_POOL_SPLITS, *_HELD_OUT_SPLITS))})(?:ing)?(?:set|data)?(?![a-z])"
)


@dataclass(frozen=True)
class ShardList:
    """The files that hold a table's rows, as paths from their folder."""

    #: In the order of their rows.
    names: list[str]
    #: The files of the test and validation splits, which are not among ``names``.
    held_out: list[str] = field(default_factory=list)
    #: The table's columns, if a log lists them. The files may have more.
    columns: list[str] | None = None

    def note_on_held_out(self) -> str:
        """Say which files were left out."""
        return (
            f"read only the training split, and left out {count(len(self.held_out), 'file')}: "
            f"{name_some(self.held_out, 3)}"
        )


def list_shards(path: Path, known: Sequence[str] | None = None) -> ShardList:
    """Return the shards of a folder, or a single file as one shard.

    ``known`` are the shards that the table had earlier. They keep their places, and new shards
    follow them.
    """
    if not path.is_dir():
        return ShardList([path.name])
    if (path / "_delta_log").is_dir():
        names, columns = _delta_shards(path, is_new=known is None)
        return ShardList(_after(known or [], names, path), columns=columns)

    names = shards_by_name(path)
    if _is_hudi_or_iceberg(path):
        if known is None:
            raise ValueError(
                f"{path} is a Hudi or Iceberg table, whose folder also keeps deleted and replaced "
                "rows; export its current rows as plain Parquet"
            )
        # Its new files may hold the same rows again, so only the known ones are read.
        return ShardList(_after(known, [name for name in names if name in known], path))
    ordered = _after(known or [], names, path)
    held_out = _held_out(ordered, len(known or []), path)
    unwanted = set(held_out)
    return ShardList([name for name in ordered if name not in unwanted], held_out)


def shards_by_name(folder: Path) -> list[str]:
    """Return all of a table's files in the order of their names: ``part-2`` before ``part-10``."""
    if (folder / "_delta_log").is_dir():
        return sorted(sorted(read_delta_log(folder).files), key=_natural_order)
    folder = folder.absolute()
    names = sorted(file.relative_to(folder).as_posix() for file in parquet_files(folder))
    by_target: dict[Path, str] = {}
    for name in sorted(names, key=_natural_order):
        by_target.setdefault((folder / name).resolve(), name)  # Links may repeat a shard.
    return list(by_target.values())


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files under a folder and its links, without hidden and marker files."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    with naming_damage(folder):
        found = ds.dataset(folder.absolute().as_posix(), pa.schema([]), format="parquet").files
    return [Path(name) for name in found if name.lower().endswith(SUFFIXES)]


@contextlib.contextmanager
def naming_damage(file: Path | str) -> Iterator[None]:
    """Turn the errors of reading Parquet into one that names the file."""
    import pyarrow as pa

    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{file} is truncated, damaged or not Parquet: {error}") from error


def _is_hudi_or_iceberg(folder: Path) -> bool:
    """Iceberg keeps its rows in a folder ``data``, which may be the one that is given."""
    table = folder.absolute().parent if folder.absolute().name == "data" else folder
    return any(
        (place / ".hoodie").is_dir() or any(place.glob("metadata/*.metadata.json"))
        for place in (folder, table)
    )


def _natural_order(name: str) -> list[Any]:
    parts = re.split("([0-9]+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _delta_shards(folder: Path, is_new: bool) -> tuple[list[str], list[str] | None]:
    """Return a Delta table's files in the order in which they were added, and its columns."""
    log = read_delta_log(folder)
    if log.has_column_mapping and is_new:
        raise ValueError(
            f"{folder} is a Delta table with column mapping, whose files have other columns than "
            "the table; export its current rows as plain Parquet"
        )
    names = sorted(log.files, key=lambda name: (log.files[name], _natural_order(name), name))
    return names, None if log.has_column_mapping else log.columns


def _after(known: Sequence[str], names: list[str], folder: Path) -> list[str]:
    """Return the known shards, and then the others."""
    if not names:
        raise ValueError(f"{folder} is a folder with neither .parquet shards nor a Zarr array")
    gone = set(known).difference(names)
    if gone:
        raise ValueError(f"{folder} no longer has the shards {name_some(sorted(gone), 3)}")
    return list(dict.fromkeys([*known, *names]))


def _held_out(names: list[str], known: int, folder: Path) -> list[str]:
    """Return the test and validation files beside training files, but for the first ``known``."""
    splits = {}
    for name in names:
        found = _SPLIT.findall(name.lower())
        if found:
            splits[name] = "train" if found[-1] in _POOL_SPLITS else found[-1]
    kinds = sorted(set(splits.values()))
    if len(kinds) < 2:
        return []
    if "train" not in kinds and not known:
        raise ValueError(
            f"{folder} holds the splits {', '.join(kinds)}; give a file, or a folder with only one"
        )
    return [name for name in names[known:] if splits.get(name, "train") != "train"]

"""What ``gbald embed`` writes: ``NAME.npy``, and ``NAME.rows.jsonl`` to say what each row is.

The rows file starts with one line of settings. Each further line is an object with the row's cells
under ``"cells"`` and the hash of what was embedded under ``"key"``. Format version 2 adds the
``"probe"``, and the encoder's prompt or pooling. Version 1 reads as version 2 without them.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald._files import replacing
from gbald.io._tables import Column, Table

FORMAT, VERSION = "gbald-embedding", 2
IMAGE_COLUMN = "image"
_DIGEST_ROWS = 256


@dataclass
class EmbeddedRows:
    """The content of a rows file."""

    #: Everything that decides the vectors: the kind of input, the model and how it is run.
    encoder: dict[str, Any]
    columns: dict[str, list[str]]
    keys: list[str]
    #: The column that labellers see.
    shown: str
    id_column: str | None = None
    image_folder: Path | None = None
    #: The reason for each image that was left out.
    unreadable: dict[str, str] = field(default_factory=dict)
    #: The ``sample_digest`` of the array.
    digest: str = ""
    #: The vector of a fixed text or picture, by which to notice that the encoder has changed.
    probe: list[float] | None = None

    def table(self, path: Path) -> Table:
        """Return the cells as a table."""
        columns = [Column(name, cells) for name, cells in self.columns.items()]
        return Table(path, columns, range(len(self.keys)), "row")


def rows_path(array_path: Path) -> Path:
    """Return where the rows file of an array lies."""
    return array_path.with_suffix(".rows.jsonl")


def sample_digest(array: NDArray[Any]) -> str:
    """Return a hash of the shape and a spread of rows, which ties a rows file to its array."""
    sample = np.ascontiguousarray(array[:: len(array) // _DIGEST_ROWS + 1], dtype="<f4")
    return hashlib.sha256(repr(array.shape).encode() + sample.tobytes()).hexdigest()


def relative_to(path: Path, folder: Path) -> str:
    """Return the path as seen from a folder, so that the two can be moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return str(path.resolve())


def write_rows(path: Path, rows: EmbeddedRows) -> None:
    """Write a rows file, all or nothing."""
    settings = {
        "format": FORMAT,
        "version": VERSION,
        "encoder": rows.encoder,
        "shown": rows.shown,
        "id_column": rows.id_column,
        "image_folder": rows.image_folder and relative_to(rows.image_folder, path.parent),
        "unreadable": rows.unreadable,
        "digest": rows.digest,
        "probe": rows.probe,
    }
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(settings) + "\n")
        for key, *cells in zip(rows.keys, *rows.columns.values(), strict=True):
            row = {"key": key, "cells": dict(zip(rows.columns, cells, strict=True))}
            file.write(json.dumps(row, ensure_ascii=False) + "\n")


def read_rows(path: Path) -> EmbeddedRows | None:
    """Return the content of a rows file, or None if there is none."""
    if not path.is_file():
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            settings = json.loads(file.readline())
            if settings["format"] != FORMAT:
                raise KeyError("format")
            if settings["version"] <= VERSION:
                lines = [json.loads(line) for line in file if line.strip()]
                folder = settings["image_folder"]
                names = lines[0]["cells"]
                columns = {name: [line["cells"][name] for line in lines] for name in names}
                for cells in columns.values():
                    "".join(cells).encode()  # This raises unless every cell is text.
                return EmbeddedRows(
                    settings["encoder"],
                    columns,
                    [line["key"] for line in lines],
                    settings["shown"],
                    settings["id_column"],
                    (path.parent / folder).resolve() if folder else None,
                    settings["unreadable"],
                    settings["digest"],
                    settings.get("probe"),
                )
    except (ValueError, KeyError, TypeError, IndexError):
        raise ValueError(
            f"{path} is damaged, or was not written by `gbald embed`. Delete it and embed again, "
            "or name your own table in `rows=`."
        ) from None
    raise ValueError(
        f"{path} has format version {settings['version']}, but this gbald reads up to {VERSION}. "
        "Upgrade gbald."
    )

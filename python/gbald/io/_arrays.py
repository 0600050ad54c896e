"""NumPy files. An ``.npy`` file is memory-mapped, so only the rows in use are read."""

from __future__ import annotations

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald.io._cells import fold, name_some, quote
from gbald.io._table import Column, Table, as_cell

ARRAY_SUFFIXES = (".npy", ".npz")
_USUAL_KEYS = ("x", "embeddings", "embedding", "features", "probs")
_DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if "object" in str(error).lower():
            raise ValueError(
                f"{path} holds Python objects, which are not safe to load. Save numbers, or "
                "strings as array.astype(str)."
            ) from None
        raise ValueError(
            f"{path} is cut short or is not a NumPy file. Copy it again, or write it with "
            "numpy.save."
        ) from None


def read_array(path: Path, key: str | None = None) -> tuple[NDArray[Any], Table | None, list[str]]:
    """Return the file's array, an npz file's other arrays of that length as a table, and notes."""
    with path.open("rb") as file:
        if not file.read(4).startswith(b"PK"):
            with _reading(path):
                return np.lib.format.open_memmap(path, mode="r"), None, []
        file.seek(0)
        with _reading(path):
            archive = np.load(file, allow_pickle=False)
        arrays, unsafe = {}, []
        with _reading(path), archive:
            for name in archive.files:
                try:
                    arrays[name] = np.asarray(archive[name])
                except ValueError as error:
                    if "object" not in str(error).lower():
                        raise
                    unsafe.append(name)
    notes = [f"left out (Python objects; save them as str): {name_some(unsafe)}"] if unsafe else []
    name = _choose(path, arrays, key, notes)
    array = arrays.pop(name)
    size = len(array) if array.ndim else 0
    columns = [
        Column(other, values if values.dtype.kind in "iuf" else list(map(as_cell, values.tolist())))
        for other, values in arrays.items()
        if values.shape == (size,)
    ]
    if arrays:
        notes.append(f"read the array {quote(name)}; --key chooses another")
    return array, Table(path, columns, range(size), "row") if columns else None, notes


def _choose(path: Path, arrays: dict[str, NDArray[Any]], key: str | None, notes: list[str]) -> str:
    if {"indptr", "indices", "data"} <= arrays.keys():
        raise ValueError(
            f"{path} holds a sparse matrix. Reduce it first, for example with scikit-learn's "
            "TruncatedSVD, and save the dense result."
        )
    if key is not None:
        found = [key] if key in arrays else [name for name in arrays if fold(name) == fold(key)]
    else:
        found = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
        found = [name for name in found if fold(name) in _USUAL_KEYS] or found
    if len(found) == 1:
        return found[0]
    fault = "does not say which array to read" if key is None else f"has no array {quote(key)}"
    choice = f"Pass --key with one of {name_some(arrays, 20)}" if arrays else "It has no numbers"
    raise ValueError(". ".join([f"{path} {fault}", choice, *notes]) + ".")


def as_rows(path: Path, array: NDArray[Any]) -> NDArray[Any]:
    """Return the array as (N, D), which copies nothing unless it is in Fortran order."""
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} holds {array.dtype} values, not numbers. `gbald embed` turns a table of "
            "texts into numbers."
        )
    if not array.ndim or not array.size:
        raise ValueError(f"{path} has shape {array.shape}; a pool needs rows and columns.")
    return array if array.ndim == 2 else array.reshape(len(array), -1)

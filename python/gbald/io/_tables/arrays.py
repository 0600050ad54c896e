"""NumPy files. An ``.npy`` file is memory-mapped, so only the rows in use are read."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gbald._wording import name_some, quote
from gbald.io._tables.cells import fold
from gbald.io._tables.limits import FREE_ARRAY_BYTES, LimitError, check_unpacked
from gbald.io._tables.table import Table
from gbald.io._tables.typed import typed_column

ARRAY_SUFFIXES = (".npy", ".npz")
_USUAL_KEYS = ("x", "embeddings", "embedding", "features", "probs")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a header that an old NumPy wrote
            yield
    except (MemoryError, LimitError):
        raise
    except Exception as error:  # damage surfaces from zip, zlib, mmap and the header's parser alike
        if "object" in str(error).lower():
            raise ValueError(
                f"{path} holds Python objects, which are not safe to load. Save numbers, or "
                "strings as array.astype(str)."
            ) from None
        raise ValueError(
            f"{path} is cut short, is too large for memory, or is not a NumPy file. Copy it again, "
            "or write it with numpy.save."
        ) from None


def _check_text(array: NDArray[Any]) -> NDArray[Any]:
    """Refuse strings with codes beyond Unicode, on which ``tolist`` would fail."""
    if array.dtype.kind == "U":
        codes = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
        if codes.max(initial=0) > sys.maxunicode:
            raise ValueError("not text")
    return array


def read_npz(path: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Return the arrays of an npz file, and the names of those that hold Python objects."""
    arrays, unsafe = {}, []
    with path.open("rb") as file, _reading(path), np.load(file) as archive:
        size = sum(member.file_size for member in archive.zip.infolist())
        check_unpacked(path, size, FREE_ARRAY_BYTES, "save it as .npy or as a sparse matrix")
        for name in archive.files:
            try:
                member = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                unsafe.append(name)
            except MemoryError:
                raise ValueError("its header asks for more memory than there is") from None
            else:
                if isinstance(member, np.ndarray):
                    arrays[name] = _check_text(member)
    return arrays, unsafe


def read_array(path: Path, key: str | None = None) -> tuple[Any, Table | None, list[str]]:
    """Return the file's array, an npz file's other arrays of that length as a table, and notes."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if not is_zip:
        with _reading(path):
            return _check_text(np.lib.format.open_memmap(path, mode="r")), None, []
    arrays, unsafe = read_npz(path)
    if {"format", "shape", "data"} <= arrays.keys():
        return _read_sparse(path), None, []
    notes = [f"left out (Python objects; save them as str): {name_some(unsafe)}"] if unsafe else []
    name = _choose(path, arrays, key, notes)
    array = arrays.pop(name)
    size = len(array) if array.ndim else 0
    table = Table(path, [], range(size), "row")
    table.columns = [
        typed_column(table, n, a.tolist()) for n, a in arrays.items() if a.shape == (size,)
    ]
    if arrays:
        notes.append(f"read the array {quote(name)}; `sheet=` chooses another")
    return array, table if table.columns else None, notes


def _read_sparse(path: Path) -> Any:
    """Return what ``scipy.sparse.save_npz`` wrote as tidy CSR, after checking every index in it."""
    with _reading(path):
        matrix = sparse.load_npz(path)
        check_unpacked(path, 8 * max(matrix.shape), FREE_ARRAY_BYTES, "drop its empty columns")
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        rows = sparse.csr_matrix(matrix)
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def _choose(path: Path, arrays: dict[str, NDArray[Any]], key: str | None, notes: list[str]) -> str:
    if key is not None:
        found = [key] if key in arrays else [name for name in arrays if fold(name) == fold(key)]
    else:
        found = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
        found = [name for name in found if fold(name) in _USUAL_KEYS] or found
    if len(found) == 1:
        return found[0]
    fault = "does not say which array to read" if key is None else f"has no array {quote(key)}"
    choice = f"Pass `sheet=` with one of {name_some(arrays, 20)}" if arrays else "It has no numbers"
    raise ValueError(". ".join([f"{path} {fault}", choice, *notes]) + ".")


def array_rows(path: Path, array: Any) -> Any:
    """Return the array as (N, D), which copies nothing unless it is in Fortran order."""
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} holds {array.dtype} values, not numbers. `gbald embed` turns a table of "
            "texts into numbers."
        )
    if not array.ndim or 0 in array.shape:
        raise ValueError(f"{path} has shape {array.shape}; a pool needs rows and columns.")
    return array if array.ndim == 2 else array.reshape(len(array), -1)

"""Readers for the formats in which the benchmark sets are published.

Each takes the paths of a set's files, in the order that the catalogue lists them.
"""

from __future__ import annotations

import csv
import gzip
import io
import math
import pickle
import pickletools
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gbald.datasets._dataset import Dataset
from gbald.io import read_npz

CIFAR_BATCHES = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")
_CIFAR_RECORD = 1 + 3 * 32 * 32

Split = tuple[NDArray[Any], NDArray[Any]]


def read_mnist(paths: Sequence[Path]) -> Dataset:
    """Read training images and labels, then test images and labels, in IDX format."""
    x, y, x_test, y_test = (
        _read_idx(path, n_axes) for path, n_axes in zip(paths, (3, 1, 3, 1), strict=True)
    )
    return Dataset(x, y.astype(np.int64), x_test, y_test.astype(np.int64))


def read_svhn(paths: Sequence[Path]) -> Dataset:
    """Read the cropped digits from MATLAB files, where rows come last and a zero is class 10."""
    from scipy.io import loadmat

    arrays: list[NDArray[Any]] = []
    for path in paths:
        with path.open("rb") as stream:
            content = loadmat(stream)
        arrays.append(np.ascontiguousarray(np.moveaxis(content["X"], 3, 0)))
        arrays.append(_whole(content["y"].ravel()) % 10)
    return Dataset(*arrays)


def read_cifar_batches(paths: Sequence[Path]) -> Dataset:
    """Read the six unpacked batches of CIFAR-10, in the binary or the Python version."""
    return _join_cifar([_cifar_batch(path.name, path.read_bytes()) for path in paths])


def read_cifar_archive(paths: Sequence[Path]) -> Dataset:
    """Read either version of CIFAR-10 from its archive, without unpacking it."""
    found = {}
    with gzip.open(paths[0]) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if name.stem in CIFAR_BATCHES and member.isfile():
                stream = archive.extractfile(member)
                assert stream is not None
                found[name.stem] = _cifar_batch(name.name, stream.read())
        while packed.read(1 << 20):  # gzip checks its checksum at the end
            pass
    return _join_cifar([found[name] for name in CIFAR_BATCHES])


def read_arrays(paths: Sequence[Path]) -> Dataset:
    """Read the arrays ``x`` and ``y``, or ``x_train``, ``y_train``, ``x_test`` and ``y_test``."""
    arrays, _ = read_npz(paths[0])
    if "x" in arrays:
        y = arrays["y"]
        return Dataset(arrays["x"], _whole(y) if y.shape[1:] > (1,) else _classes(y))
    return Dataset(
        arrays["x_train"], _classes(arrays["y_train"]), arrays["x_test"], _classes(arrays["y_test"])
    )


def read_points(paths: Sequence[Path]) -> Dataset:
    """Read lines of coordinates followed by a class number."""
    data = read_measurements(paths)
    return Dataset(data.x, _whole(data.y))


def read_measurements(paths: Sequence[Path]) -> Dataset:
    """Read lines of features followed by the value to predict."""
    table = np.array([line.split() for line in _lines(paths[0])], dtype=np.float64)
    return Dataset(table[:, :-1].copy(), table[:, -1].copy())


def read_letter(paths: Sequence[Path]) -> Dataset:
    """Read lines of a letter followed by its features."""
    table = np.array(list(csv.reader(_lines(paths[0]))))
    return Dataset(table[:, 1:].astype(np.float64), _classes(table[:, 0]))


def read_labelled_csv(paths: Sequence[Path]) -> Dataset:
    """Read a table of numbers with a header, whose last column is the class."""
    table = np.array(list(csv.reader(_lines(paths[0])))[1:])
    return Dataset(table[:, :-1].astype(np.float64), _classes(table[:, -1]))


def read_texts(paths: Sequence[Path]) -> Dataset:
    """Read training and test tables with a header and two columns: a text and its class."""
    arrays: list[NDArray[Any]] = []
    for path in paths:
        texts, labels = zip(*[row for row in csv.reader(_text(path)) if row][1:], strict=True)
        arrays += [np.array(texts, dtype=object), np.array(labels)]
    return Dataset(*arrays)


def read_tagged_texts(paths: Sequence[Path]) -> Dataset:
    """Read ``read_texts``' tables with tags joined by ``;``, giving a column a tag, sorted."""
    data = read_texts(paths)
    assert data.y_test is not None
    rows = [cell.split(";") for cell in (*data.y, *data.y_test)]
    tags = sorted({tag for row in rows for tag in row if tag})
    y = np.array([[tag in row for tag in tags] for row in rows], np.int64)
    return Dataset(data.x, y[: len(data.x)], data.x_test, y[len(data.x) :])


def read_review(paths: Sequence[Path]) -> Dataset:
    """Read rows of a title and an abstract, of class 1 if the review included the paper."""
    records = list(csv.DictReader(_text(paths[0])))
    texts = [(record["title"], record["abstract"]) for record in records]
    included = [record.get("label_included") or record["included"] for record in records]
    return Dataset(np.array(texts, dtype=object), _whole(np.array(included, np.float64)))


def _unpacked(path: Path) -> bytes:
    data = path.read_bytes()
    # By content, since browsers unpack a download and keep its name.
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def _text(path: Path) -> io.StringIO:
    return io.StringIO(_unpacked(path).decode("utf-8-sig"), newline="")


def _lines(path: Path) -> list[str]:
    return [line for line in _text(path) if line.strip()]


def _whole(labels: NDArray[Any]) -> NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int64)
    if (whole != labels).any():
        raise ValueError(f"the class {labels[whole != labels][0]} is not a whole number")
    return whole


def _classes(labels: NDArray[Any]) -> NDArray[Any]:
    labels = labels.ravel()
    if labels.dtype.kind != "U":
        return _whole(labels)
    try:
        return labels.astype(np.int64)
    except ValueError:
        return np.array(labels.tolist())


def _read_idx(path: Path, n_axes: int) -> NDArray[np.uint8]:
    data = _unpacked(path)
    if data[:4] != bytes([0, 0, 8, n_axes]):
        raise ValueError(f"{path.name} is not an IDX file of bytes with {n_axes} axes")
    shape = np.frombuffer(data, ">u4", n_axes, offset=4).tolist()
    body = np.frombuffer(data, np.uint8, offset=4 + 4 * n_axes)
    if len(body) != math.prod(shape):
        raise ValueError(f"{path.name} holds {len(body)} values, not {math.prod(shape)}")
    return body.reshape(shape).copy()


class _Pickled:
    """Stands in for a pickled array or dtype, since NumPy trusts the state that it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def pixels(self) -> NDArray[np.uint8]:
        _, shape, dtype, is_fortran, data = self.state
        if dtype.arguments[0] != "u1":
            raise ValueError("its pixels are not bytes")
        raw = data.encode("latin1") if isinstance(data, str) else data  # from Python 2
        return np.frombuffer(raw, np.uint8).reshape(shape, order="F" if is_fortran else "C")


class _ArrayUnpickler(pickle.Unpickler):
    """Builds stand-ins for arrays and nothing else, so that a data file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _Pickled
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not an array")


def _cifar_batch(name: str, data: bytes) -> Split:
    if name.endswith(".bin"):
        if not data or len(data) % _CIFAR_RECORD:
            raise ValueError(f"{name} is not a whole number of {_CIFAR_RECORD}-byte records")
        records = np.frombuffer(data, np.uint8).reshape(-1, _CIFAR_RECORD)
        pixels, labels = records[:, 1:], records[:, 0]
    else:
        # pickle allocates whatever a damaged length or memo number asks for; this reads them first.
        for code, argument, _ in pickletools.genops(data):
            if code.name.endswith("PUT") and cast(int, argument) > len(data):
                raise ValueError(f"{name} is not a whole pickle")
        batch = _ArrayUnpickler(io.BytesIO(data), encoding="latin1").load()
        pixels, labels = batch["data"].pixels(), np.array(batch["labels"])
    return pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), labels.astype(np.int64)


def _join_cifar(batches: Sequence[Split]) -> Dataset:
    *training, (x_test, y_test) = batches
    x, y = (np.ascontiguousarray(np.concatenate(part)) for part in zip(*training, strict=True))
    return Dataset(x, y, np.ascontiguousarray(x_test), y_test)

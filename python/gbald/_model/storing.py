"""The model's file: a zip of ``.npy`` arrays, as ``numpy.savez`` writes it, read without pickle.

``header`` is JSON. It holds the format and its version, what the caller adds, and the ``Blend`` as
a tree of its fields, in which an array is named by its member of the zip.
"""

from __future__ import annotations

import dataclasses
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gbald._files import replacing
from gbald._model.blend import Blend
from gbald._model.graph import Graph
from gbald._model.linear import Plane
from gbald._model.parts import Parts
from gbald._model.priors import Prior
from gbald._model.rows import open_rows
from gbald._model.scaling import Scaling
from gbald._model.smooth import Smooth
from gbald._model.weighing import Weighing
from gbald._tasks import Task, as_task
from gbald._typing import Array

FORMAT, VERSION = "gbald model", 1

_PARTS = {
    part.__name__: part for part in (Blend, Graph, Parts, Plane, Prior, Scaling, Smooth, Weighing)
}
_DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    AttributeError,
)


def write_model(path: str | os.PathLike[str], blend: Blend, about: Mapping[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    tree = _packed(dataclasses.replace(blend, held_out=None), "model", arrays)
    header = json.dumps({"format": FORMAT, "version": VERSION, **about, "model": tree})
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[Blend, dict[str, Any]]:
    """The blend, and the header."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header["format"] == FORMAT and header["version"] == VERSION:
                    return _tried(_unpacked(header["model"], arrays)), header
                newer = header["format"] == FORMAT and header["version"] > VERSION
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a gbald model: {error}") from error
    if newer:
        raise ValueError(f"{path} is a model of format version {header['version']}; upgrade gbald")
    raise ValueError(f"{path} is not a gbald model")


def _tried(blend: Blend) -> Blend:
    """The zip's checksums catch damage; one prediction shows that the arrays fit together."""
    origin = open_rows(blend.scaling.origin[None], "euclidean", None, sparse=blend.sparse)
    width = 1 if blend.classes is None else len(blend.classes)
    if blend.predict(origin).shape != (1, width):
        raise ValueError("its arrays do not fit together")
    return blend


def _packed(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, Task):
        return value.name
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        fields = {key: _packed(getattr(value, key), f"{name}.{key}", arrays) for key in names}
        return {"part": type(value).__name__, "fields": fields}
    if hasattr(value, "indptr"):
        keys = ("data", "indices", "indptr")
        pieces = [_packed(getattr(value, key), f"{name}.{key}", arrays) for key in keys]
        return {"csr": pieces, "shape": [int(size) for size in value.shape]}
    if isinstance(value, np.ndarray):
        arrays[name] = np.array(value.tolist()) if value.dtype.kind in "OT" else value
        return {"array": name}
    return value


def _unpacked(node: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    if "csr" in node:
        from scipy.sparse import csr_matrix

        pieces = tuple(_unpacked(piece, arrays) for piece in node["csr"])
        matrix = csr_matrix(pieces, tuple(node["shape"]))
        matrix.check_format()
        return matrix
    fields = {key: _unpacked(value, arrays) for key, value in node["fields"].items()}
    if "task" in fields:
        fields["task"] = as_task(fields["task"])
    return _PARTS[node["part"]](**fields)

"""Saved models, format 2. ``archive.py`` has the container, and ``format_1.py`` the older format.

The header is JSON, with the keys ``format``, ``version``, ``metric``, ``recipe`` and ``model``.
``model`` is what ``_stored`` returns, with each array replaced by ``{"array": its member's name}``.
It holds every constant that a prediction depends on, so a later release can change its defaults.

Every key is written out as a string, here or in a ``stored`` method, so that renaming a class or a
field cannot change the format. No key and no part's ``kind`` may change without a new version.
"""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gbald._files import replacing
from gbald._model import archive
from gbald._model.columns import TableColumns
from gbald._model.format_1 import from_format_1
from gbald._model.graph import GraphPart, Nodes
from gbald._model.linear import LinearPart
from gbald._model.parts import BasePart, Part, Stored
from gbald._model.priors import LearntPrior, OwnPrior, PriorPart
from gbald._model.rows import is_sparse, open_rows
from gbald._model.scaling import Scaling
from gbald._model.smooth import SmoothPart
from gbald._model.stacked import Output, Reader, StackedModel
from gbald._model.trees import TreesPart
from gbald._tasks import as_task
from gbald._typing import Array

FORMAT, VERSION = "gbald model", 2

_PART_CLASSES: tuple[type[Part], ...] = (
    BasePart,
    LinearPart,
    SmoothPart,
    GraphPart,
    PriorPart,
    TreesPart,
)
#: What reading a file of the wrong content can raise.
_DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    AttributeError,
    ArithmeticError,
    AssertionError,
)


def write_model(
    path: str | os.PathLike[str], model: StackedModel, about: Mapping[str, Any]
) -> None:
    """Write the model, and the JSON values of ``about`` beside it."""
    arrays: dict[str, Array] = {}
    config = _without_arrays(_stored(model), "model", arrays)
    header = {"format": FORMAT, "version": VERSION, **about, "model": config}
    with replacing(path) as temporary:
        temporary.write_bytes(archive.pack(header, arrays))


def read_model(path: str | os.PathLike[str]) -> tuple[StackedModel, dict[str, Any]]:
    """Return the model and the header."""
    data = Path(path).read_bytes()
    try:
        header, arrays = archive.unpack(data)
        if header["format"] != FORMAT:
            raise ValueError("it has another format")
        if header["version"] <= VERSION:
            stored = _with_arrays(header["model"], arrays)
            if header["version"] == 1:
                stored = from_format_1(stored)
            else:
                archive.check_digest(data)
            model = _from_stored(stored)
            _try_out(model)
            return model, header
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, or is not a gbald model: {error}") from error
    raise ValueError(f"{path} is a model of format version {header['version']}; upgrade gbald")


def _stored(model: StackedModel) -> Stored:
    reader, output = model.reader, model.output
    return {
        "task": model.task.name,
        "classes": model.classes,
        "holds_rows": model.holds_rows,
        "sparse": reader.is_sparse,
        "scaling": reader.scaling.stored(),
        "table": reader.columns and reader.columns.stored(),
        "nodes": reader.nodes and reader.nodes.stored(),
        "prior": reader.prior and reader.prior.stored(),
        "own_prior": model.own_prior and model.own_prior.stored(),
        "parts": {
            name: {"kind": part.kind, "weight": model.weights[name], **part.stored()}
            for name, part in model.parts.items()
        },
        "output": {
            "reserved": output.reserved,
            "centre": output.centre,
            "scale": output.scale,
            "error": output.error,
        },
        "suspects": model.suspects,
        "suspicion": model.suspicion,
    }


def _from_stored(stored: Mapping[str, Any]) -> StackedModel:
    task, output = as_task(stored["task"]), stored["output"]
    part_classes = {part_class.kind: part_class for part_class in _PART_CLASSES}
    return StackedModel(
        classes=stored["classes"],
        reader=Reader(
            is_sparse=stored["sparse"],
            scaling=Scaling.from_stored(stored["scaling"]),
            columns=stored["table"] and TableColumns.from_stored(stored["table"]),
            nodes=stored["nodes"] and Nodes.from_stored(stored["nodes"]),
            prior=stored["prior"] and LearntPrior.from_stored(stored["prior"], task),
        ),
        parts={
            name: part_classes[part["kind"]].from_stored(part, task)
            for name, part in stored["parts"].items()
        },
        weights={name: float(part["weight"]) for name, part in stored["parts"].items()},
        output=Output(task, output["reserved"], output["centre"], output["scale"], output["error"]),
        own_prior=stored["own_prior"] and OwnPrior.from_stored(stored["own_prior"], task),
        holds_rows=stored["holds_rows"],
        suspects=stored["suspects"],
        suspicion=stored["suspicion"],
    )


def _try_out(model: StackedModel) -> None:
    """Predict one row, which shows that the arrays fit together."""
    row = open_rows(np.zeros((1, model.columns)), "euclidean", None, sparse=model.sparse)
    width = 1 if model.classes is None else len(model.classes)
    if model.predict(row).shape != (1, width):
        raise ValueError("its arrays do not fit together")


def _without_arrays(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Return ``value`` as JSON data, and move the arrays that it holds into ``arrays``."""
    if isinstance(value, dict):
        return {key: _without_arrays(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if is_sparse(value):
        pieces = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
        names = _without_arrays(pieces, name, arrays)
        return {"csr": list(names.values()), "shape": [int(size) for size in value.shape]}
    if isinstance(value, np.ndarray):
        # Classes can be Python's strings, which NumPy would pickle.
        arrays[name] = np.array(value.tolist()) if value.dtype.kind in "OT" else value
        return {"array": name}
    return value


def _with_arrays(value: Any, arrays: Mapping[str, Array]) -> Any:
    """Undo ``_without_arrays``. Both formats name their arrays in this way."""
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "csr" in value:
        from scipy.sparse import csr_matrix

        pieces = tuple(_with_arrays(piece, arrays) for piece in value["csr"])
        matrix = csr_matrix(pieces, tuple(value["shape"]))
        matrix.check_format()
        return matrix
    return {key: _with_arrays(item, arrays) for key, item in value.items()}

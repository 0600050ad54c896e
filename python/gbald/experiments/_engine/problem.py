"""A pool whose labels are known, and the rows that a model is scored on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald._tasks import Labels, Task, as_labels
from gbald.experiments._engine.describe import digest


@dataclass(frozen=True, eq=False)
class Problem:
    """The data of one run.

    The model sees ``x``, and strategies measure distances on ``features``, or on ``x`` if that
    is None. Without a test set the model is scored on the whole pool.
    """

    x: Any
    y: NDArray[Any]
    x_test: Any = None
    y_test: NDArray[Any] | None = None
    features: Any = None

    def __post_init__(self) -> None:
        if (self.x_test is None) != (self.y_test is None):
            raise ValueError("X_test and y_test must be given together")
        for name, rows, labels in (("", self.x, self.y), ("_test", self.x_test, self.y_test)):
            if rows is None or labels is None:
                continue
            if labels.ndim not in (1, 2) or rows.shape[:1] != labels.shape[:1] or not len(labels):
                raise ValueError(
                    f"y{name} must hold a label for each row of X{name}, and at least one; "
                    f"their shapes are {labels.shape} and {rows.shape}"
                )
            missing = _missing(labels.ravel()).reshape(len(labels), -1).any(axis=1)
            if missing.any():
                raise ValueError(
                    f"y{name} has no class in row {int(missing.argmax())}; a simulation needs "
                    "every label, so leave such rows out"
                )
        if self.y_test is not None and isinstance(self.y[0], str) != isinstance(
            self.y_test[0], str
        ):
            raise TypeError("one of y and y_test holds strings and the other numbers; use one kind")
        if self.features is not None and self.features.shape[:1] != self.y.shape[:1]:
            raise ValueError(
                f"features has shape {self.features.shape}; it needs one row for each of the "
                f"{len(self.y)} rows of X"
            )

    def labels(self, task: Task) -> Labels:
        """Return the labels of the pool and then of the test set, with classes numbered from 0."""
        y = self.y if self.y_test is None else np.concatenate([self.y, self.y_test])
        labels = as_labels(np.arange(len(y)), y, len(y), task)
        if not task.one_class_per_row:
            return labels
        return Labels(task, labels.rows, labels.codes, np.arange(labels.width))

    def fingerprint(self) -> str:
        """Return a hash of the rows and labels that ignores the last bits of computed values."""
        arrays = (self.x, self.y, self.x_test, self.y_test)
        return digest([None if array is None else _coarse(array) for array in arrays])


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind != "O":
        return np.asarray(labels != labels)
    # pandas' NA compares to NA, which has no truth value.
    return np.array([label is None or str(label == label) != "True" for label in labels])


def _coarse(array: Any) -> Any:
    if hasattr(array, "tocsr"):
        return [array.shape, _coarse(array.data)]
    if array.dtype.kind != "f":
        return array
    # The last bits of computed values depend on the thread count, so a few rounded sums are hashed.
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    sizes = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
    return [array.shape, [f"{part.sum():.3e}" for part in np.array_split(sizes, 4)]]

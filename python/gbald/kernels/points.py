"""Checked rows under a metric: what every geometric kernel takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gbald import _core
from gbald._checks import as_matrix, check_choice
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.kernels.runtime import Runtime

#: step(block, its first row, its state or None) -> (result, its next state)
BlockStep = Callable[["Points", int, Any], tuple[Any, Any]]


class Points:
    """A view of finite rows. Under the cosine metric they read as unit rows.

    Distances between points are always Euclidean. Nothing is copied until ``values`` is called.
    ``StreamedPoints`` is the same for rows that are not in memory.
    """

    def __init__(self, rows: _core.Rows, columns: int, run: Runtime) -> None:
        self._rows, self.columns, self.run = rows, columns, run

    @property
    def rows(self) -> _core.Rows:
        """The rows as the core takes them."""
        return self._rows

    @property
    def streamed(self) -> bool:
        """Whether the rows should be reached by ``scan`` and not loaded."""
        return False

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> Points:
        """A view of those rows, numbered from 0 in that order."""
        return Points(self.rows.take(rows), self.columns, self.run)

    def loaded(self) -> Points:
        """The same rows, in memory."""
        return Points(self.rows, self.columns, self.run)

    def values(self) -> Floats:
        """A (rows, columns) float64 copy."""
        return self.rows.values()

    def at(self, values: Floats) -> Points:
        """Other points of the same space, such as cluster centres."""
        return points_at(values, self.run)

    def distances(self, other: Points) -> Floats:
        """The (len(self), len(other)) float64 distances, to about four digits; 0 for copies."""
        return _core.distances(self.rows, other.rows, self.run)

    def project(self, origin: Floats, directions: Floats) -> Floats:
        """``(values - origin) @ directions.T`` to float32 rounding, whatever the other rows."""
        return _core.project(self.rows, origin, points_at(directions, self.run).rows, self.run)

    def first_copies(self) -> Indices:
        """For each row, the lowest row with the same values."""
        return _core.first_copies(self.rows, self.run)

    def per_row(self, compute: Callable[[Points], Array]) -> Array:
        """``compute(self)``, for a picklable function whose result for a row depends on it alone.

        On a streamed pool this is one pass, and runs where the blocks are.
        """
        return compute(self)

    def scan(
        self, step: BlockStep, merge: Callable[[Any, Any], Any], state: Any = None
    ) -> tuple[Any, Any]:
        """Merge the results of ``step`` over blocks of these rows. In memory there is one block.

        Also returns a state that the next scan of the same view can be given.
        """
        return step(self, 0, state)


def points_at(values: Floats, run: Runtime) -> Points:
    """Points whose values are known to be good."""
    array = np.require(values, np.float64, ["C", "A"])
    return Points(_core.Rows(array, False, run), array.shape[1], run)


def as_points(
    X: Data, metric: Metric, run: Runtime, name: str = "X", first_row: int = 0, check: bool = True
) -> Points:
    """Check an ``X`` that is in memory, and view it under ``metric``."""
    array, unit = as_matrix(X, name), is_unit(metric)
    row = _core.first_bad_row(array, unit, run) if check else -1
    if row >= 0:
        raise ValueError(f"{name} {_fault(array[row].astype(np.float64), first_row + row)}")
    return Points(_core.Rows(array, unit, run), array.shape[1], run)


def is_unit(metric: Metric) -> bool:
    check_choice(metric, "metric", ("euclidean", "cosine"))
    return metric == "cosine"


def _fault(values: Floats, row: int) -> str:
    if not np.isfinite(values).all():
        column = int(np.isfinite(values).argmin())
        kind = "NaN" if np.isnan(values[column]) else "an infinity"
        return f"has {kind} in row {row}, column {column}; fill it or drop the row"
    if np.abs(values).max() > _core.MAX_MAGNITUDE:
        return f"has a value beyond {_core.MAX_MAGNITUDE:g} in row {row}; scale the data down"
    return f"has length zero in row {row}, so its cosine is undefined; drop it or use 'euclidean'"

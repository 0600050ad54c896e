"""Checked rows under a metric: what every geometric kernel takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gbald import _core
from gbald._checks import as_matrix, check_choice
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.kernels.runtime import Runtime


@dataclass(frozen=True)
class Points:
    """A view of finite rows. Under the cosine metric they read as unit rows.

    Distances between points are always Euclidean. Nothing is copied until ``values`` is called.
    """

    rows: _core.Rows
    columns: int
    run: Runtime

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> Points:
        """A view of those rows, numbered from 0 in that order."""
        return Points(self.rows.take(rows), self.columns, self.run)

    def values(self) -> Floats:
        """A (rows, columns) float64 copy."""
        return self.rows.values()

    def at(self, values: Floats) -> Points:
        """Other points of the same space, such as cluster centres."""
        array = np.ascontiguousarray(values, np.float64)
        return Points(_core.Rows(array, False, self.run), self.columns, self.run)

    def distances(self, other: Points) -> Floats:
        """The (len(self), len(other)) float64 distances, to about four digits; 0 for copies."""
        return _core.distances(self.rows, other.rows, self.run)

    def project(self, origin: Floats, directions: Floats) -> Floats:
        """``(values - origin) @ directions.T`` to float32 rounding, whatever the other rows."""
        return _core.project(self.rows, origin, np.ascontiguousarray(directions), self.run)

    def per_row(self, compute: Callable[[Points], Array]) -> Array:
        """``compute(self)``, for a picklable function whose result for a row depends on it alone.

        On a streamed pool this is one pass, and runs where the blocks are.
        """
        return compute(self)

    def first_copies(self) -> Indices:
        """For each row, the lowest row with the same values."""
        return _core.first_copies(self.rows, self.run)


def as_points(X: Data, metric: Metric, run: Runtime, name: str = "X") -> Points:
    """Check ``X`` and view it under ``metric``."""
    check_choice(metric, "metric", ("euclidean", "cosine"))
    array = as_matrix(X, name)
    unit = metric == "cosine"
    row = _core.first_bad_row(array, unit, run)
    if row >= 0:
        raise ValueError(f"{name} {_fault(array[row].astype(np.float64), row)}")
    return Points(_core.Rows(array, unit, run), array.shape[1], run)


def _fault(values: Floats, row: int) -> str:
    if not np.isfinite(values).all():
        column = int(np.isfinite(values).argmin())
        kind = "NaN" if np.isnan(values[column]) else "an infinity"
        return f"has {kind} in row {row}, column {column}; fill it or drop the row"
    if np.abs(values).max() > _core.MAX_MAGNITUDE:
        return f"has a value beyond {_core.MAX_MAGNITUDE:g} in row {row}; scale the data down"
    return f"has length zero in row {row}, so its cosine is undefined; drop it or use 'euclidean'"

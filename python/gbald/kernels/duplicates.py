"""Rows that repeat earlier ones, exactly or nearly."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_number
from gbald._typing import Data, Device, Indices, Metric
from gbald.kernels.points import Points, open_points, runtime


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The result of ``find_duplicates``.

    Attributes:
        keep: The ascending rows to keep.
        original: (N,) int64. For a dropped row, the first kept row within the radius, or -1 if it
            repeats a row of ``against``. For a kept row, the row itself.
        against_row: (N,) int64: the first row of ``against`` within the radius, or -1.
    """

    keep: Indices
    original: Indices
    against_row: Indices


def find_duplicates(
    X: Data,
    radius: float,
    *,
    metric: Metric = "cosine",
    against: Data | None = None,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Duplicates:
    """Go through the rows in order, and keep each unless a kept row is within ``radius``. Exact.

    So no two kept rows are within the radius, every dropped row is within it of a kept one, and
    groups never chain. Chemists know this as leader or sphere-exclusion clustering.

    Rows are compared only with kept rows, so it costs at most O(N K D) for K kept rows, and much
    less in low dimension or with a small radius. Memory is linear in the rows.

    Args:
        X: (N, D) rows. It may be larger than memory, as in ``select``. Each block then takes a
            pass over the blocks before it.
        radius: In the units of the metric, and included. For a cosine similarity of at least 0.95,
            pass 0.05.
        metric, n_threads, progress, device: As in ``knn``.
        against: (M, D) other rows, such as a test set. A row within the radius of one of these is
            dropped too. It may also be larger than memory.

    Example:
        >>> found = find_duplicates([[0.0], [0.8], [1.6], [1.7]], 1, metric="euclidean")
        >>> found.keep.tolist(), found.original.tolist()
        ([0, 2], [0, 0, 2, 2])
    """
    radius = as_number(radius, "radius", 0)
    with runtime(n_threads, progress, "Duplicates", device) as run:
        points = open_points(X, metric, run)
        square = points.metric.squared_radius(radius)
        against_row = np.full(len(points), -1, np.int64)
        if against is not None:
            others = open_points(against, metric, run, name="against")
            points.check_columns(others, "against")
            against_row = _first_of_others(points, others, square)
        new = np.flatnonzero(against_row < 0)
        original = np.full(len(points), -1, np.int64)
        original[new] = new[points.take(new).originals(square)]
    return Duplicates(new[original[new] == new], original, against_row)


def _first_of_others(points: Points, others: Points, square: float) -> Indices:
    first = np.full(len(points), -1, np.int64)
    for rows, part in points.parts():
        first[rows] = others.first_within(part, square)
    return first

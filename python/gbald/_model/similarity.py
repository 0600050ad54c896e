"""The kernels of a search for the best values: how alike the values of two rows should be.

Euclidean rows get the smooth part's kernel. Under the other metrics the kernel is exp(−d / length)
of the core's distance d, which is positive definite for Manhattan, Hamming and Tanimoto.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gbald._model import smooth
from gbald._model.rows import Matrix, Rows, is_sparse
from gbald._model.stacked import Reader, plain_reader
from gbald._typing import Floats
from gbald.kernels import Points, open_points


class Kernel(Protocol):
    """A kernel that is 1 between a row and itself. It can be pickled."""

    def centres(self, rows: Rows) -> Matrix:
        """Return some rows in a form that can be sent to a worker."""

    def against(self, centres: Matrix, like: Rows) -> Callable[[Rows], Floats]:
        """Return a function that compares rows such as ``like`` with each of the ``centres``."""


@dataclass(frozen=True)
class ScaledKernel:
    """Matérn 3/2 on the model's features, each multiplied by its scale."""

    reader: Reader
    scales: Floats

    def centres(self, rows: Rows) -> Matrix:
        return smooth.stretched(self.reader(rows).features, self.scales)

    def against(self, centres: Matrix, like: Rows) -> Callable[[Rows], Floats]:
        return lambda rows: smooth.matern(self.centres(rows), centres)


@dataclass(frozen=True)
class MetricKernel:
    """exp(−d / length), where d is the distance under the rows' own metric."""

    length: float

    def centres(self, rows: Points) -> Matrix:
        values = rows.values()
        as_bytes = values.clip(0, 255).astype(np.uint8)
        return as_bytes if np.array_equal(as_bytes, values) else values

    def against(self, centres: Matrix, like: Points) -> Callable[[Points], Floats]:
        others = open_points(centres, like.metric.name, like.run)

        def compare(rows: Points) -> Floats:
            distances = rows.distances(others)
            distances *= -1 / self.length
            return np.exp(distances, out=distances)

        return compare


def learn_kernel(pool: Rows, measured: Rows, targets: Floats, seed: int) -> tuple[Kernel, float]:
    """Return the kernel and the noise that suit the standardised ``targets`` of a few rows."""
    if is_sparse(pool) or pool.metric.euclidean:
        reader = plain_reader(pool, seed)
        scales, noise = smooth.learn_scales(reader(measured).features, targets[:, None])
        return ScaledKernel(reader, scales), noise
    distances = measured.distances(measured)
    usual = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    return MetricKernel(4 * usual), 0.025

"""The kernels of a search for the best values: how alike the values of two rows should be.

Euclidean rows get the smooth part's kernel, which learns which columns matter. Under the other
metrics the kernel is a function of the core's distance, and the rows are compared as they are.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gbald._model import smooth
from gbald._model.rows import Matrix, Rows, is_sparse, metric_of
from gbald._model.stacked import Reader, plain_reader
from gbald._random import sample_rows
from gbald._typing import Floats
from gbald.kernels import Points, open_points

#: The share of the Tanimoto kernel that compares the sums of two rows.
SIZE_SHARE = 0.25
#: The noise is at least this share of the kernel's variance, since ranks are never quite smooth.
LEAST_NOISE = 1e-3
#: Under Tanimoto that floor rises to this with the number of measurements. The likelihood favours
#: less noise, but a smoother fit to many values is better at finding the best rows.
TANIMOTO_NOISE, _MANY_MEASUREMENTS = 0.25, 1250

#: A row's angle, in radians, for each standard deviation by which its sum is above the mean.
_ANGLE = 0.4
_SAMPLE_ROWS = 512
#: The settings that are tried, as logarithms of their ratio to the expected setting.
_LOG_LENGTHS, _LOG_NOISES = np.arange(-2.0, 3.0), np.arange(-4.0, 6.0)
_EXPECTED_NOISE = 0.08


class Kernel(Protocol):
    """A kernel that is 1 between a row and itself. It can be pickled."""

    def centres(self, rows: Rows) -> Matrix:
        """Return some rows as a matrix, which can be sent to a worker."""

    def __call__(self, rows: Rows, centres: Matrix) -> Floats:
        """Return the (rows, centres) values of the kernel."""

    def width(self, rows: Rows) -> int:
        """Return about how many numbers it holds for a row, besides those values."""


@dataclass(frozen=True)
class ScaledKernel:
    """Matérn 3/2 on the model's features, each multiplied by its scale."""

    reader: Reader
    scales: Floats

    def centres(self, rows: Rows) -> Matrix:
        return smooth.stretched(self.reader(rows).features, self.scales)

    def __call__(self, rows: Rows, centres: Matrix) -> Floats:
        return smooth.matern(self.centres(rows), centres)

    def width(self, rows: Rows) -> int:
        return 0 if is_sparse(rows) else 3 * rows.columns


class _OnDistances:
    """What the kernels that are functions of the metric's distance have in common."""

    def centres(self, rows: Points) -> Matrix:
        """Return the rows as a matrix, of bytes if they are bits or small counts."""
        return np.concatenate([_bytes_if_exact(block.values()) for _, block in rows.blocks()])

    def width(self, rows: Points) -> int:
        return 0

    def distances(self, rows: Points, centres: Matrix) -> Floats:
        return rows.distances(open_points(centres, rows.metric.name, rows.run))


@dataclass(frozen=True)
class LaplaceKernel(_OnDistances):
    """exp(−d / length), which is positive definite for Manhattan and Hamming distances."""

    length: float

    def __call__(self, rows: Points, centres: Matrix) -> Floats:
        distances = self.distances(rows, centres)
        distances *= -1 / self.length
        return np.exp(distances, out=distances)


@dataclass(frozen=True)
class TanimotoKernel(_OnDistances):
    """The Tanimoto similarity, mixed with a comparison of the rows' sums.

    Two rows that share no column have a similarity of 0 whatever their sums are, yet values often
    follow the sum, as a molecule's do its size. So each sum becomes an angle, and the cosine of the
    difference between two angles is added. That is nearly a linear trend, and is bounded.
    """

    mean_sum: float
    deviation: float

    def __call__(self, rows: Points, centres: Matrix) -> Floats:
        own = self._size_vectors(_sums(rows))
        others = self._size_vectors(centres.sum(axis=1, dtype=np.float64))
        kernel = self.distances(rows, centres)
        kernel *= SIZE_SHARE - 1
        kernel += own @ others.T
        return kernel

    def _size_vectors(self, sums: Floats) -> Floats:
        """Return a vector for each sum. The product of two is the kernel at a distance of 0."""
        angles = (_ANGLE * (sums - self.mean_sum) / self.deviation).clip(-np.pi / 2, np.pi / 2)
        vectors = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(sums))])
        return vectors * np.sqrt([SIZE_SHARE, SIZE_SHARE, 1 - SIZE_SHARE])


def _bytes_if_exact(values: Floats) -> Matrix:
    as_bytes = values.clip(0, 255).astype(np.uint8)
    return as_bytes if np.array_equal(as_bytes, values) else values


def _sums(rows: Points) -> Floats:
    return rows.project(np.zeros(rows.columns), np.ones((1, rows.columns)))[:, 0]


class Learnt(NamedTuple):
    kernel: Kernel
    noise: float


def learn_kernel(pool: Rows, measured: Rows, targets: Floats, n_measured: int, seed: int) -> Learnt:
    """Return the kernel and noise that best explain the ``targets`` of a few measured rows."""
    metric = metric_of(pool)
    if metric.euclidean:
        reader = plain_reader(pool, seed)
        scales, noise = smooth.learn_scales(reader(measured).features, targets[:, None])
        return Learnt(ScaledKernel(reader, scales), max(noise, LEAST_NOISE))
    sample = pool.take(sample_rows(seed, np.arange(len(pool)), _SAMPLE_ROWS))
    kernels: list[tuple[Kernel, float]]
    least_noise = LEAST_NOISE
    if metric.name == "tanimoto":
        low, middle, high = np.quantile(_sums(sample), [0.16, 0.5, 0.84])
        kernels = [(TanimotoKernel(middle, (high - low) / 2 or middle or 1.0), 0.0)]
        least_noise = TANIMOTO_NOISE * min(n_measured / _MANY_MEASUREMENTS, 1)
    else:
        distances = sample.distances(sample)
        usual = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        kernels = [(LaplaceKernel(usual * np.exp(log)), log**2 / 2) for log in _LOG_LENGTHS]
    centres = kernels[0][0].centres(measured)
    tried = []
    for kernel, penalty in kernels:
        loss, noise = _best_noise(kernel(measured, centres), targets)
        tried.append((loss + penalty, Learnt(kernel, max(noise, least_noise))))
    return min(tried, key=lambda pair: pair[0])[1]


def _best_noise(covariance: Floats, targets: Floats) -> tuple[float, float]:
    """Return minus the log posterior of the likeliest noise, and that noise.

    It is the loss of ``smooth.marginal_loss``. One decomposition serves every noise.
    """
    variances, axes = np.linalg.eigh(covariance)
    noises = _EXPECTED_NOISE * np.exp(_LOG_NOISES)
    totals = variances.clip(0) + noises[:, None]
    misfits = (np.square(targets @ axes) / totals).sum(axis=1)
    losses = (len(targets) * np.log(misfits) + np.log(totals).sum(axis=1) + _LOG_NOISES**2) / 2
    return float(losses.min()), float(noises[losses.argmin()])

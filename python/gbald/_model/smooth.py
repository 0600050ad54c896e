"""The smooth part: a Gaussian process that learns from the labels which columns matter.

Its kernel is Matérn 3/2. The scale of each column and the noise maximise the marginal likelihood
of a few hundred labels (Rasmussen and Williams 2006, section 5.4.1) under log-normal priors.
``ridge.py`` has the algebra, which serves any kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gbald._model import ridge
from gbald._model.parts import Baseline, Fitted, Inputs, Stored, Training
from gbald._model.rows import Matrix, is_sparse, square_distances
from gbald._tasks import Task
from gbald._typing import Floats, Indices

#: Before any label: the kernel's length, on features of unit mean square norm, and the noise.
LENGTH, NOISE = 1.5, 0.03
#: Rows of more columns than this, and sparse ones, have one scale for all columns.
MOST_COLUMNS = 1024

_LEAST_NOISE = 1e-5
_SEARCH_ROWS, _SEARCH_CLASSES, _SEARCH_STEPS = 256, 50, 12


@dataclass(frozen=True)
class GaussianProcess:
    """Its mean is Σ_j k(x, centre j) weights_j, where x is a row's features times ``scales``."""

    scales: Floats  # (D,) or (1,)
    noise: float
    centres: Matrix  # Already multiplied by the scales.
    weights: Floats  # (centres, C)

    def __call__(self, features: Matrix) -> Floats:
        return (self.kernel(features) @ self.weights).astype(np.float32)

    def kernel(self, features: Matrix) -> Floats:
        return matern(stretched(features, self.scales), self.centres)

    def whitener(self) -> Floats:
        """Return the matrix that ``variance`` needs, if the centres are the labelled rows."""
        return ridge.whitener(matern(self.centres, self.centres), self.noise)

    def variance(self, features: Matrix, whitener: Floats) -> Floats:
        """Return the variance of each row's label, as a share of that far from all labels."""
        explained = np.square(self.kernel(features) @ whitener).sum(axis=1)
        return (1 - explained).clip(0) + self.noise


@dataclass(frozen=True)
class SmoothPart:
    """A Gaussian process as a part. Only a regression has a ``whitener``, for its variances."""

    kind: ClassVar[str] = "matern 3/2"

    process: GaussianProcess
    baseline: Baseline
    whitener: Floats | None

    def scores(self, inputs: Inputs) -> Floats:
        return self.baseline.scores(self.process(inputs.features), inputs)

    def variance(self, inputs: Inputs) -> Floats:
        assert self.whitener is not None
        return self.process.variance(inputs.features, self.whitener)

    def stored(self) -> Stored:
        return {
            "scales": self.process.scales,
            "noise": self.process.noise,
            "centres": self.process.centres,
            "weights": self.process.weights,
            "baseline": self.baseline.stored(),
            "whitener": self.whitener,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> SmoothPart:
        process = GaussianProcess(
            stored["scales"], float(stored["noise"]), stored["centres"], stored["weights"]
        )
        return cls(process, Baseline.from_stored(stored["baseline"], task), stored["whitener"])


def fit_smooth_part(training: Training) -> Fitted:
    """This is ``cross_validate``, except that it also collects a regression's variances."""
    held_out, variances = np.zeros(training.targets.shape, np.float32), np.ones(len(training))
    for blocks, others in training.folds():
        part = _fit_part(others)
        for block in blocks:
            held_out[block] = part.scores(training.inputs[block])
            if part.whitener is not None:
                variances[block] = part.variance(training.inputs[block])
    return Fitted(_fit_part(training), held_out, variances)


def _fit_part(training: Training) -> SmoothPart:
    baseline, task = Baseline.of(training), training.task
    searched = search_rows(training.targets, task.one_class_per_row)
    features, residuals = training.inputs.features, baseline.residuals(training)
    process = fit_process(features, residuals, searched, training.is_fold)
    return SmoothPart(process, baseline, None if task.has_classes else process.whitener())


def fit_process(
    features: Matrix, residuals: Floats, searched: Indices, is_fold: bool = False
) -> GaussianProcess:
    """Fit all the rows, with scales that are learnt from those at the ``searched`` positions."""
    scales, noise = learn_scales(features[searched], residuals[searched])
    chosen = ridge.centres_of(residuals, is_fold)
    centres = stretched(features[chosen], scales)
    weights = ridge.fit_ridge(
        lambda some: matern(stretched(features[some], scales), centres), chosen, residuals, noise
    )
    return GaussianProcess(scales, noise, centres, weights)


def search_rows(targets: Floats, are_classes: bool) -> Indices:
    """Return the positions of the labels from which to learn the scales.

    Where there are many classes, only the commonest are used, so that each has several rows.
    """
    rows = np.arange(len(targets))
    if are_classes:
        commonest = np.argsort(-targets.sum(axis=0), kind="stable")[:_SEARCH_CLASSES]
        rows = np.flatnonzero(targets[:, commonest].any(axis=1))
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _SEARCH_ROWS)).astype(np.int64)]


def matern(rows: Matrix, centres: Matrix) -> Floats:
    """Return (1 + d) exp(−d) for each pair. It works in place, since the matrices are large."""
    distances = square_distances(rows, centres)
    np.sqrt(distances, out=distances)
    kernel = np.negative(distances)
    np.exp(kernel, out=kernel)
    distances += 1
    kernel *= distances
    return kernel


def stretched(features: Matrix, scales: Floats) -> Matrix:
    return features * (scales if len(scales) > 1 else scales[0])


def learn_scales(features: Matrix, residuals: Floats) -> tuple[Floats, float]:
    """Return the factors for the columns, and the noise."""
    from scipy.optimize import minimize

    loss, size = marginal_loss(features, residuals)
    parameters = np.zeros(size)
    if residuals.any():
        bounds, options = [(-4, 3)] * size, {"maxiter": _SEARCH_STEPS, "ftol": 1e-4}
        parameters = minimize(
            loss, parameters, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    scales, noise = _scales_and_noise(parameters)
    return scales, noise + _LEAST_NOISE


def _scales_and_noise(parameters: Floats) -> tuple[Floats, float]:
    """Turn the parameters of the search, whose prior is standard normal, into settings.

    The first sets the noise, and the second the scale of all columns. Any others adjust one
    column each.
    """
    log_scales = parameters[1] + parameters[2:] if len(parameters) > 2 else parameters[1:]
    return np.exp(log_scales) * 3**0.5 / LENGTH, float(NOISE * np.exp(2 * parameters[0]))


def marginal_loss(
    features: Matrix, residuals: Floats
) -> tuple[Callable[[Floats], tuple[float, Floats]], int]:
    """Return minus the log posterior of the parameters, with its gradient, and their number.

    All outputs together count as one, since the columns of one-hot classes are not independent.
    """
    from scipy.linalg import cholesky, lapack

    size, y = len(residuals), residuals.astype(np.float64)
    has_scale_for_each = not is_sparse(features) and features.shape[1] <= MOST_COLUMNS
    squares = None if has_scale_for_each else square_distances(features, features)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        scales, noise = _scales_and_noise(parameters)
        if squares is None:
            x = features * scales
            distances = np.sqrt(square_distances(x, x))
        else:
            distances = np.sqrt(squares) * scales
        decay = np.exp(-distances)
        covariance = (1 + distances) * decay
        np.fill_diagonal(covariance, 1 + noise + _LEAST_NOISE)
        root = cholesky(covariance, lower=True, check_finite=False)
        triangle = lapack.dpotri(root, lower=True)[0]  # The upper half of the inverse is left 0.
        inverse = triangle + triangle.T
        np.fill_diagonal(inverse, triangle.diagonal())
        weights = inverse @ y
        misfit = float(np.vdot(weights, y))
        by_cell = inverse - size / misfit * (weights @ weights.T)  # Twice ∂loss/∂covariance.
        by_noise, pull = np.trace(by_cell) * noise, -by_cell * decay
        if squares is None:
            by_column = pull.sum(axis=1) @ np.square(x) - np.einsum("ij,ij->j", x, pull @ x)
            gradient = np.r_[by_noise, by_column.sum(), by_column]
        else:
            gradient = np.array([by_noise, np.vdot(pull, np.square(distances)) / 2])
        value = size * np.log(misfit) / 2 + np.log(root.diagonal()).sum()
        return value + parameters @ parameters / 2, gradient + parameters

    return loss, (2 + features.shape[1] if has_scale_for_each else 2)

"""The linear model: logistic regression for classes and for each tag, and ridge regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._model.descent import minimise
from gbald._model.rows import Matrix, Rows, count, is_sparse, project, take
from gbald._model.scaling import fit_scaling
from gbald._model.threads import one_thread
from gbald._tasks import Labels, Task
from gbald._typing import Array, Floats, Indices

#: Bootstrap fits where a strategy needs draws.
DRAWS = 10
#: Inverse strength of the L2 penalty, on features of unit mean square norm.
PENALTY_C = 30.0

#: The intercept is the weight of a column of this value, which suits the descent.
_CONSTANT = 0.3
#: Its share of the penalty, which keeps a class or tag that no row has finite.
_INTERCEPT_PENALTY = 0.01
#: The descent's tolerance is at least the labels over this, or its steps would grow with them.
_LOOSE_ROWS = 1e8


@dataclass(frozen=True)
class Plane:
    """Logits or values that are linear in scaled features. Of sparse ones it reads ``columns``."""

    columns: Indices | None
    weights: Floats  # (columns, C)
    biases: Floats  # (C,)

    def __call__(self, features: Matrix) -> Floats:
        read = features if self.columns is None else features[:, self.columns]
        return (read @ self.weights + self.biases).astype(np.float32, copy=False)


def fit_plane(
    features: Matrix,
    targets: Floats,
    task: Task,
    shares: Floats | None = None,
    tolerance: float = 1e-5,
) -> Plane:
    """Fit probabilities or standardised values, with each row counted ``shares`` times."""
    columns = np.unique(features.indices) if is_sparse(features) else None
    x = (features if columns is None else features[:, columns]).astype(np.float32)
    y = targets.astype(np.float32, copy=False)
    counts = (np.ones(len(y)) if shares is None else shares).astype(np.float32)[:, None]
    # Two classes are usually given one set of weights; shared between two, it costs half.
    has_two_classes = task.one_class_per_row and y.shape[1] == 2
    strength = (2 if has_two_classes else 1) / PENALTY_C
    penalty = strength * np.array([1] * x.shape[1] + [_INTERCEPT_PENALTY], np.float32)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = x @ weights[:-1]
        scores += _CONSTANT * weights[-1]
        value = float((task.loss(scores, y) * counts[:, 0]).sum(dtype=np.float64))
        scores -= y
        scores *= counts
        slope = penalty * weights
        value += float(np.vdot(slope, weights)) / 2
        slope[:-1] += x.T @ scores
        slope[-1] += _CONSTANT * scores.sum(axis=0)
        return value, slope

    tolerance = max(tolerance, len(y) / _LOOSE_ROWS)
    weights = minimise(loss, np.zeros((x.shape[1] + 1, y.shape[1]), np.float32), tolerance)
    return Plane(columns, weights[:-1], _CONSTANT * weights[-1])


@dataclass(frozen=True)
class Linear:
    """K planes with C outputs each, applied to unscaled rows in one product."""

    task: Task
    classes: Array | None
    columns: Indices | None
    origin: Floats  # (D,)
    weights: Floats  # (K C, D)
    biases: Floats  # (K, C)
    unit: float  # Of a regression's values.

    @property
    def width(self) -> int:
        return self.biases.size

    def predict(self, rows: Rows) -> Floats:
        draws = self.draws(rows)
        return draws[:, 0] if len(self.biases) == 1 else draws.mean(axis=1)

    def draws(self, rows: Rows) -> Floats:
        read = rows if self.columns is None else rows[:, self.columns]
        scores = project(read, self.origin, self.weights).reshape(count(rows), *self.biases.shape)
        if not self.task.has_classes:
            return self.unit * scores.astype(np.float64) + self.biases
        scores += self.biases
        return self.task.link(scores)


def fit_linear(rows: Rows, labels: Labels, seed: int, draws: int) -> Linear:
    """With ``draws`` > 1 each fit is a Bayesian bootstrap, which keeps every class."""
    labelled = take(rows, labels.rows)
    scaling, rng = fit_scaling(rows, seed), np.random.default_rng(seed)
    features, (targets, level, unit) = scaling(labelled), labels.standardised()
    shares = [rng.exponential(size=len(labels)) if draws > 1 else None for _ in range(draws)]
    with one_thread():
        planes = [fit_plane(features, targets, labels.task, share) for share in shares]
    read = slice(None) if planes[0].columns is None else planes[0].columns
    weights = np.hstack([plane.weights for plane in planes]).T / scaling.units[read]
    biases = np.stack([plane.biases for plane in planes])
    if not labels.task.has_classes:
        biases = level + unit * biases.astype(np.float64)
    origin = scaling.origin[read]
    return Linear(labels.task, labels.classes, planes[0].columns, origin, weights, biases, unit)


def logistic(**options: Any) -> Any:
    """scikit-learn's logistic regression with the built-in penalty, unfitted."""
    from sklearn.linear_model import LogisticRegression

    if "alpha" in LogisticRegression().get_params():  # It replaces C from scikit-learn 1.10 on.
        return LogisticRegression(alpha=1 / PENALTY_C, **options)
    return LogisticRegression(C=PENALTY_C, **options)

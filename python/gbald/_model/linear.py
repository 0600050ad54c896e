"""The linear model: logistic regression for classes and for each tag, and ridge regression."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gbald._model.descent import minimise
from gbald._model.levels import Levels
from gbald._model.parts import Fitted, Inputs, Stored, Training, base_scores, cross_validate
from gbald._model.rows import Matrix, Rows, count, is_sparse, per_row, project, take
from gbald._model.scaling import fit_scaling
from gbald._model.threads import one_thread
from gbald._tasks import Labels, Task
from gbald._typing import Array, Floats, Indices

#: Bootstrap fits where a strategy needs draws.
DRAWS = 10
#: Inverse strength of the L2 penalty, on features of unit mean square norm.
PENALTY_C = 30.0
#: The same for the second linear part that a table gets.
SHRUNK_C = 3.0

#: The intercept is fitted as the weight of a constant column. This value makes it converge fast.
_CONSTANT = 0.3
#: The intercept gets this share of the penalty, so that it stays finite for a class with no row.
_INTERCEPT_PENALTY = 0.01
#: The tolerance is at least the number of labels over this, so that more labels take no more steps.
_LOOSE_ROWS = 1e8


@dataclass(frozen=True)
class Plane:
    """Scores that are linear in the features. Of sparse features it reads only ``columns``."""

    columns: Indices | None
    weights: Floats  # (columns, C)
    biases: Floats  # (C,)

    def __call__(self, features: Matrix) -> Floats:
        read = features if self.columns is None else features[:, self.columns]
        return (read @ self.weights + self.biases).astype(np.float32, copy=False)

    def stored(self) -> Stored:
        return {"columns": self.columns, "weights": self.weights, "biases": self.biases}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Plane:
        return cls(stored["columns"], stored["weights"], stored["biases"])


def fit_plane(
    features: Matrix,
    targets: Floats,
    task: Task,
    shares: Floats | None = None,
    tolerance: float = 1e-5,
    inverse_penalty: float = PENALTY_C,
    offsets: Floats | None = None,
) -> Plane:
    """Fit probabilities or standardised values, with each row counted ``shares`` times.

    With ``offsets``, the plane is what must be added to those scores.
    """
    columns = np.unique(features.indices) if is_sparse(features) else None
    x = (features if columns is None else features[:, columns]).astype(np.float32)
    y = targets.astype(np.float32, copy=False)
    counts = (np.ones(len(y)) if shares is None else shares).astype(np.float32)[:, None]
    # Two classes usually get one set of weights. Split over two columns, as here, the same model
    # would pay half the penalty, so the penalty is doubled.
    has_two_classes = task.one_class_per_row and y.shape[1] == 2
    strength = (2 if has_two_classes else 1) / inverse_penalty
    penalty = np.full((x.shape[1] + 1, 1), strength, np.float32)
    penalty[-1] *= _INTERCEPT_PENALTY

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = x @ weights[:-1]
        scores += _CONSTANT * weights[-1]
        if offsets is not None:
            scores += offsets
        value = float((task.loss(scores, y) * counts[:, 0]).sum(dtype=np.float64))
        scores -= y
        scores *= counts
        gradient = penalty * weights
        value += float(np.vdot(gradient, weights)) / 2
        gradient[:-1] += x.T @ scores
        gradient[-1] += _CONSTANT * scores.sum(axis=0)
        return value, gradient

    tolerance = max(tolerance, len(y) / _LOOSE_ROWS)
    weights = minimise(loss, np.zeros((x.shape[1] + 1, y.shape[1]), np.float32), tolerance)
    return Plane(columns, weights[:-1], _CONSTANT * weights[-1])


@dataclass(frozen=True)
class LinearPart:
    """A linear model as a part of the built-in model."""

    kind: ClassVar[str] = "linear"

    plane: Plane
    #: The form of the rows that it reads; see ``Inputs.form``.
    form: str = "unsquashed"

    def scores(self, inputs: Inputs) -> Floats:
        return self.plane(inputs.form(self.form))

    def stored(self) -> Stored:
        return {**self.plane.stored(), "form": self.form}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> LinearPart:
        return cls(Plane.from_stored(stored), stored["form"])


def fit_linear_part(training: Training) -> Fitted:
    return cross_validate(partial(_fit_part, "unsquashed", PENALTY_C), training)


def fit_shrunk_part(training: Training) -> Fitted:
    """Fit a table with a stronger penalty, which suits noisy labels."""
    return cross_validate(partial(_fit_part, "table", SHRUNK_C), training)


def _fit_part(form: str, inverse_penalty: float, training: Training) -> LinearPart:
    task, features = training.task, training.inputs.form(form)
    tolerance = 3e-4 if task.has_classes else 1e-5
    plane = fit_plane(features, training.targets, task, None, tolerance, inverse_penalty)
    return LinearPart(replace(plane, biases=plane.biases - base_scores(training)), form)


@dataclass(frozen=True)
class LinearModel:
    """The linear model alone: K fits with C outputs each, in one product with unscaled rows."""

    task: Task
    classes: Array | None
    columns: Indices | None
    origin: Floats  # (D,)
    weights: Floats  # (K C, D)
    biases: Floats  # (K, C)
    unit: float  # Of a regression's values.
    #: If there are levels, the fields above refer to their columns.
    levels: Levels | None = None

    @property
    def width(self) -> int:
        return self.biases.size

    def predict(self, rows: Rows) -> Floats:
        draws = self.draws(rows)
        return draws[:, 0] if len(self.biases) == 1 else draws.mean(axis=1)

    def draws(self, rows: Rows) -> Floats:
        if self.levels is None:
            scores = self._products(rows)
        else:
            scores = per_row(rows, self._products, len(self.levels.columns))
        scores = scores.reshape(count(rows), *self.biases.shape)
        if not self.task.has_classes:
            return self.unit * scores.astype(np.float64) + self.biases
        scores += self.biases
        return self.task.link(scores)

    def _products(self, rows: Rows) -> Floats:
        read = rows if self.levels is None else self.levels(rows)
        read = read if self.columns is None else read[:, self.columns]
        return project(read, self.origin, self.weights)


def fit_linear(rows: Rows, labels: Labels, seed: int, draws: int) -> LinearModel:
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
    return LinearModel(
        labels.task,
        labels.classes,
        planes[0].columns,
        origin,
        weights,
        biases,
        unit,
        scaling.levels,
    )


def logistic(**options: Any) -> Any:
    """scikit-learn's logistic regression with the built-in penalty, unfitted."""
    from sklearn.linear_model import LogisticRegression

    if "alpha" in LogisticRegression().get_params():  # It replaces C from scikit-learn 1.10 on.
        return LogisticRegression(alpha=1 / PENALTY_C, **options)
    return LogisticRegression(C=PENALTY_C, **options)

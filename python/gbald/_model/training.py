"""``train``, which fits any of the models, and the interface that they share."""

from __future__ import annotations

from functools import partial
from typing import Any, Protocol

import numpy as np

from gbald._model.estimators import fit_user_estimator
from gbald._model.linear import fit_linear
from gbald._model.rows import Rows, per_row
from gbald._model.stacking import fit_stacked
from gbald._tasks import Labels
from gbald._typing import Floats, Indices


class Predictor(Protocol):
    """A fitted model. It can be pickled, and its result for a row depends on that row alone."""

    @property
    def classes(self) -> Any:
        """What its columns stand for; None in a regression."""

    @property
    def width(self) -> int:
        """About how many numbers it holds for a row while it predicts."""

    def predict(self, rows: Rows) -> Floats:
        """(N, C) float32 probabilities of classes or tags, or (N, 1) float64 values."""

    def draws(self, rows: Rows) -> Floats:
        """(N, K, C): the same from each of K fits."""


def train(
    rows: Rows,
    labels: Labels,
    seed: int,
    model: Any = "stacked",
    draws: int = 1,
    prior: Floats | None = None,
) -> Any:
    """Fit a ``Predictor`` to the ``labels`` of some of the pool's ``rows``.

    Args:
        model: ``"stacked"``, the built-in model; ``"linear"``, its linear part alone; or a user's
            unfitted estimator.
        draws: How many bootstrap fits. Not for the stacked model.
        prior: (N, C) checked probabilities from before any label. For the stacked model alone.
    """
    if not isinstance(model, str):
        return fit_user_estimator(model, rows, labels, seed, draws)
    if model == "linear":
        return fit_linear(rows, labels, seed, draws)
    return fit_stacked(rows, labels, seed, prior)


def likeliest(predictor: Predictor, rows: Rows) -> tuple[Indices, Floats]:
    """Each row's likeliest class, as a code, and its probability, without holding all (N, C)."""
    best = per_row(rows, partial(_best, predictor), predictor.width)
    return best[:, 0].astype(np.int64), best[:, 1]


def _best(predictor: Predictor, rows: Rows) -> Floats:
    probs = predictor.predict(rows)
    return np.column_stack([probs.argmax(axis=1), probs.max(axis=1)])

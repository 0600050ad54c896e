"""The built-in model: logistic regression on the pool's own features."""

from __future__ import annotations

import functools
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._random import sample_rows
from gbald._typing import Array, Floats, Indices
from gbald.kernels.points import Points

#: Bootstrap heads fitted where a strategy needs draws.
DRAWS = 10
#: Inverse strength of the L2 penalty, on features of unit mean square norm.
PENALTY_C = 30.0

_SCALE_ROWS = 4096
_BLOCK_CELLS = 1 << 18
_fitting = threading.RLock()


@dataclass(frozen=True)
class Head:
    """K linear classifiers over the sorted ``classes``."""

    classes: Array  # (C,)
    origin: Floats  # (D,)
    weights: Floats  # (K, C, D)
    biases: Floats  # (K, C)

    def predict(self, points: Points) -> Floats:
        """(N, K, C) float32 probabilities."""
        logits = points.project(self.origin, self.weights.reshape(-1, points.columns))
        logits = np.nan_to_num(logits, copy=False).clip(-1e30, 1e30, out=logits)
        logits = logits.reshape(len(points), *self.biases.shape)
        logits += self.biases.astype(np.float32)
        logits -= logits.max(axis=-1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=-1, keepdims=True)
        return logits


def centre_and_scale(points: Points, seed: int) -> tuple[Floats, float]:
    """The mean row and the root mean square distance to it (1 if that is 0), from a sample."""
    sample = points.take(sample_rows(seed, np.arange(len(points)), _SCALE_ROWS))
    first = sample.take(np.arange(1)).values()[0]
    total = np.sum([(block - first).sum(axis=0) for block in value_blocks(sample)], axis=0)
    # Rounded as an offset from a row, the mean moves exactly with a shift of the data.
    mantissa, exponent = np.frexp(total / len(sample))
    offset = np.ldexp(mantissa.astype(np.float32).astype(np.float64), exponent)
    squares = sum(np.square(block - first - offset).sum() for block in value_blocks(sample))
    return first + offset, float(np.sqrt(squares / len(sample))) or 1.0


def value_blocks(points: Points) -> Iterator[Floats]:
    """The values of the points in order, a few megabytes at a time."""
    step = max(_BLOCK_CELLS // points.columns, 1)
    for start in range(0, len(points), step):
        yield points.take(np.arange(start, min(start + step, len(points)))).values()


def holds_fractions(labels: Array) -> bool:
    """Whether these are a regression's targets rather than classes."""
    return labels.dtype.kind == "f" and bool((labels != np.round(labels)).any())


def class_codes(labels: Array) -> tuple[Array, Indices]:
    """The sorted classes, and each label's place among them."""
    classes, codes = np.unique(labels, return_inverse=True)
    if holds_fractions(classes):
        raise ValueError(
            "labels must be classes (integers or strings) to fit a model, but they hold "
            "fractions; for regression, leave them out or pass uncertainty="
        )
    return classes, codes


def logistic(**options: Any) -> Any:
    """An unfitted logistic regression with the head's penalty."""
    from sklearn.linear_model import LogisticRegression

    if "alpha" in LogisticRegression().get_params():  # It replaces C from scikit-learn 1.10 on.
        return LogisticRegression(alpha=1 / PENALTY_C, **options)
    return LogisticRegression(C=PENALTY_C, **options)


def new_model() -> Any:
    """The unfitted head. Fitted again, it starts from its last weights."""
    return logistic(max_iter=200, warm_start=True)


def fit_head(
    points: Points,
    rows: Indices,
    labels: Array,
    seed: int,
    draws: int = 1,
    frame: tuple[Floats, Floats] | None = None,
) -> Head:
    """Fit on the labelled ``rows``, which must hold two classes or more.

    With ``draws`` > 1 each head weighs the rows by a Bayesian bootstrap, which keeps every class.
    ``frame`` is an origin and a divisor for each column, in place of ``centre_and_scale``'s.
    """
    classes, codes = class_codes(labels)
    origin, scale = frame or centre_and_scale(points, seed)
    features = (points.take(rows).values() - origin) / scale
    rng = np.random.default_rng(seed)
    model = new_model()
    weights = np.zeros((draws, len(classes), points.columns))
    biases = np.zeros((draws, len(classes)))
    with quiet_fit():
        for draw in range(draws):
            model.fit(features, codes, rng.exponential(size=len(rows)) if draws > 1 else None)
            fitted = slice(len(classes) - len(model.coef_), None)  # Two classes give one row.
            weights[draw, fitted], biases[draw, fitted] = model.coef_ / scale, model.intercept_
    return Head(classes, origin, weights, biases)


@contextmanager
def quiet_fit() -> Iterator[None]:
    """Fit scikit-learn models on one thread, without their warnings about small training sets."""
    from sklearn.exceptions import ConvergenceWarning

    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Run BLAS on one thread, so that results do not depend on the core count."""
    with _fitting, _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def _forget_lock() -> None:
    """A forked child has none of the threads that might hold it."""
    global _fitting
    _fitting = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_lock)


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> Any:
    """The pools of the loaded libraries. Finding them is slow, so it waits for a new import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

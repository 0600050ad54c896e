"""The built-in head's predictions, for guesses, exports and the hint on when to stop."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gbald._selection import no_picks
from gbald._typing import Array, Data, Indices, Metric
from gbald.kernels.points import Points
from gbald.kernels.runtime import runtime
from gbald.kernels.streaming import finish, open_points
from gbald.strategies._head import Head, fit_head

_BLOCK_ROWS = 1 << 14


@dataclass(frozen=True)
class Guesses:
    """The likeliest class of some rows, and the head's probability for it."""

    labels: list[str]
    confidence: list[float]


def pool_points(X: Data, metric: Metric) -> Points:
    """Return the pool as kernels take it. A pool on disk is read as far as it is needed."""
    with runtime(None) as run:
        return open_points(X, metric, run)


def check_pool(X: Data, metric: Metric) -> None:
    """Refuse a pool with values that are not finite."""
    finish(pool_points(X, metric), no_picks())


def guess(
    points: Points, labels: Mapping[int, str], rows: Sequence[int] | Indices, seed: int
) -> Guesses | None:
    """Fit the head to the labels and apply it to ``rows``. Under two classes there is no head."""
    if len(set(labels.values())) < 2:
        return None
    known = sorted(labels)
    head = fit_head(points, np.array(known), np.array([labels[row] for row in known]), seed)
    if not len(rows):
        return Guesses([], [])
    best = points.take(np.array(rows, dtype=np.int64)).per_row(functools.partial(_best, head))
    return Guesses(head.classes[best[:, 0].astype(int)].tolist(), best[:, 1].round(4).tolist())


def _best(head: Head, points: Points) -> Array:
    """Return each row's likeliest class and its probability, without holding all (N, C)."""
    parts = np.array_split(np.arange(len(points)), len(points) // _BLOCK_ROWS + 1)
    probs = (head.predict(points.take(part))[:, 0] for part in parts)
    return np.concatenate([np.column_stack([p.argmax(axis=1), p.max(axis=1)]) for p in probs])

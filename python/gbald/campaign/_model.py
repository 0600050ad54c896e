"""The built-in head's predictions, for guesses, exports and the hint on when to stop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gbald._typing import Array, Indices, Metric
from gbald.kernels.points import Points, as_points
from gbald.kernels.runtime import runtime
from gbald.strategies._head import fit_head

_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True)
class Guesses:
    """The likeliest class of some rows, and the head's probability for it."""

    labels: list[str]
    confidence: list[float]


def checked_points(X: Array, metric: Metric) -> Points:
    """Return the pool as kernels take it, refusing values that are not finite."""
    with runtime(None) as run:
        return as_points(X, metric, run, "the pool")


def guess(
    points: Points, labels: Mapping[int, str], rows: Sequence[int] | Indices, seed: int
) -> Guesses | None:
    """Fit the head to the labels and apply it to ``rows``. Under two classes there is no head."""
    if len(set(labels.values())) < 2:
        return None
    known = sorted(labels)
    head = fit_head(points, np.array(known), np.array([labels[row] for row in known]), seed)
    found = Guesses([], [])
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = np.array(rows[first : first + _BLOCK_ROWS], dtype=np.int64)
        probs = head.predict(points.take(block))[:, 0]
        found.labels.extend(head.classes[probs.argmax(axis=1)].tolist())
        found.confidence.extend(probs.max(axis=1).astype(np.float64).round(4).tolist())
    return found

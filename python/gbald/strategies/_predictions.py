"""Predictions for a strategy: the caller's, or else those of the built-in head."""

from functools import partial

import numpy as np

from gbald._typing import Floats, Indices
from gbald.kernels.points import Points
from gbald.kernels.uncertainty import Measure, require_draws, uncertainty, warn_if_inactive
from gbald.strategies._head import DRAWS, Head, fit_head
from gbald.strategies._pool import Pool

_BLOCK_CELLS = 1 << 22


def can_fit(pool: Pool) -> bool:
    """Whether two classes or more are labelled."""
    return pool.labels is not None and len(np.unique(pool.labels)) >= 2


def can_predict(pool: Pool) -> bool:
    """Whether the functions below can be called; if not, a strategy makes a cold start."""
    return pool.probs is not None or can_fit(pool)


def predictions(pool: Pool, rows: Indices, head: Head | None = None) -> Floats:
    """(len(rows), C) probabilities; draws are averaged. ``rows`` must be among ``pool.scored``."""
    if pool.probs is None:
        return (head or _head(pool, 1)).predict(pool._points.take(rows))[:, 0]
    probs = pool.probs[pool.positions(rows)]
    return probs.mean(axis=1) if probs.ndim == 3 else probs


def draws(pool: Pool) -> tuple[Floats, Indices]:
    """(M, K, C) probabilities, and the position in them of each candidate."""
    if pool.probs is None:
        probs = _head(pool, DRAWS).predict(pool._points.take(pool.candidates))
        return probs, np.arange(len(probs))
    require_draws(pool.probs)
    warn_if_inactive(pool.probs, uncertainty(pool.probs, "bald", pool._points.run))
    return pool.probs, pool.positions(pool.candidates)


def scores(pool: Pool, measure: Measure, rows: Indices, head: Head | None = None) -> Floats:
    """The uncertainty of ``rows``, in memory that does not grow with the draws or classes."""
    run = pool._points.run
    if pool.probs is not None:
        if measure == "bald":
            require_draws(pool.probs)
        values = uncertainty(pool.probs, measure, run)
        if measure == "bald":
            warn_if_inactive(pool.probs, values)
        return values[pool.positions(rows)]
    head = head or _head(pool, DRAWS if measure == "bald" else 1)
    return pool._points.take(rows).per_row(partial(_head_scores, head, measure))


def _head_scores(head: Head, measure: Measure, points: Points) -> Floats:
    values = np.empty(len(points))
    step = max(_BLOCK_CELLS // head.biases.size, 1)
    for start in range(0, len(points), step):
        block = points.take(np.arange(start, min(start + step, len(points))))
        values[start : start + step] = uncertainty(head.predict(block), measure, points.run)
    return values


def _head(pool: Pool, count: int) -> Head:
    assert pool.labels is not None
    return fit_head(pool._points, pool.labeled, pool.labels, pool.seed, count)

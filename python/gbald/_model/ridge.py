"""Kernel ridge regression, which is the mean of a Gaussian process."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gbald._typing import Floats, Indices

#: Up to this many labelled rows the fit is exact. Beyond, this many of them span it (Nyström).
MOST_CENTRES = 1536

_BLOCK_ROWS = 2048
_JITTER = 1e-4


def centres_of(size: int) -> Indices:
    """Evenly spaced positions among ``size`` labels."""
    return np.linspace(0, size - 1, min(size, MOST_CENTRES)).astype(np.int64)


def can_span(size: int, width: int) -> bool:
    """Whether the centres can stand for ``size`` labels, so that each class keeps several."""
    return size <= 2 * MOST_CENTRES or 4 * width <= MOST_CENTRES


def fit_ridge(kernel: Callable[[Indices], Floats], targets: Floats, noise: float) -> Floats:
    """The (centres, C) weights. ``kernel(part)`` compares those labelled rows with the centres."""
    if not len(targets):
        return targets
    centres = centres_of(len(targets))
    if len(targets) <= MOST_CENTRES:
        return solve(kernel(centres), targets, noise)
    whiten = whitener(kernel(centres), _JITTER)
    gram, sums = np.zeros((len(centres), len(centres))), np.zeros((len(centres), targets.shape[1]))
    for part in np.array_split(np.arange(len(targets)), len(targets) // _BLOCK_ROWS + 1):
        features = kernel(part).astype(np.float32) @ whiten
        gram += features.T @ features
        sums += features.T @ targets[part]
    return whiten @ solve(gram, sums, max(noise, 0.01))


def solve(covariance: Floats, targets: Floats, noise: float) -> Floats:
    """Return the inverse of ``covariance``, with ``noise`` added to its diagonal, times targets."""
    from scipy.linalg import cho_factor, cho_solve

    return np.asarray(cho_solve(cho_factor(_noisy(covariance, noise)), targets))


def whitener(covariance: Floats, noise: float) -> Floats:
    """The float32 W for which W Wᵀ is the inverse of ``covariance`` with ``noise`` added."""
    from scipy.linalg import cholesky, lapack

    if not len(covariance):
        return np.zeros((0, 0), np.float32)
    return lapack.dtrtri(cholesky(_noisy(covariance, noise)))[0].astype(np.float32)


def _noisy(covariance: Floats, noise: float) -> Floats:
    return covariance + noise * np.eye(len(covariance))

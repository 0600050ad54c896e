"""Kernel ridge regression, which is the mean of a Gaussian process."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gbald._typing import Floats, Indices

#: A fit to many labels is a sum of kernels at this many of them (Nyström's method).
MOST_CENTRES = 1536

_BLOCK_ROWS = 2048
_JITTER = 1e-4
#: Each class or tag should keep this many centres.
_CENTRES_A_CLASS = 4


def centres_of(targets: Floats, is_fold: bool = False) -> Indices:
    """Return the positions of the labels that serve as centres: all, or evenly spaced ones.

    A fit without one fold serves only to weigh the parts, so it gets half as many centres.
    """
    size, width = targets.shape
    most = MOST_CENTRES
    if is_fold:
        most = min(max(most // 2, _CENTRES_A_CLASS * width), most)
    if size <= 1.5 * most:  # Up to here the exact fit is also the faster one.
        return np.arange(size)
    return np.linspace(0, size - 1, most).astype(np.int64)


def can_span(size: int, width: int) -> bool:
    """Whether the centres can stand for ``size`` labels, so that each class keeps several."""
    return size <= 2 * MOST_CENTRES or _CENTRES_A_CLASS * width <= MOST_CENTRES


def fit_ridge(
    kernel: Callable[[Indices], Floats], centres: Indices, targets: Floats, noise: float
) -> Floats:
    """Return (centres, C) weights. ``kernel(some)`` compares those labels with the centres."""
    if not len(targets):
        return targets
    if len(centres) == len(targets):
        return solve(kernel(centres), targets, noise)
    whiten = whitener(kernel(centres), _JITTER)
    gram, sums = np.zeros((len(centres), len(centres))), np.zeros((len(centres), targets.shape[1]))
    for block in np.array_split(np.arange(len(targets)), len(targets) // _BLOCK_ROWS + 1):
        features = kernel(block).astype(np.float32) @ whiten
        gram += features.T @ features
        sums += features.T @ targets[block]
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

"""Recent strategies, written as they are defined."""

import numpy as np
from scipy.spatial.distance import cdist


def coverage_gains(kernel, weights, covered):
    """What each row would add to Σ_i w_i max over the covered j of kernel[j, i]."""
    before = kernel[covered].max(axis=0, initial=0)
    gains = np.maximum(kernel - before, 0) @ weights
    gains[covered] = -np.inf
    return gains


def lcmd(X, n, labeled):
    centres = list(labeled)
    if not centres:
        centres.append(int(np.linalg.norm(X - X.mean(axis=0), axis=1).argmax()))
    while len(centres) < len(labeled) + n:
        squares = cdist(X, X[centres], "sqeuclidean")
        owner, gap = squares.argmin(axis=1), squares.min(axis=1)
        largest = max(range(len(centres)), key=lambda c: gap[owner == c].sum())
        centres.append(int(np.where(owner == largest, gap, -1).argmax()))
    return centres[len(labeled) :]


def gradients(X, probs):
    errors = probs - np.eye(probs.shape[1])[probs.argmax(axis=1)]
    return np.array([np.outer(error, x).ravel() for error, x in zip(errors, X, strict=True)])


def purity(X, clusters, radius):
    """The share of balls that hold one cluster only."""
    return np.mean([len(set(clusters[row <= radius])) == 1 for row in cdist(X, X)])

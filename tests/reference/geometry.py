"""Slow, obvious versions of the geometric kernels."""

import numpy as np


def unit(X):
    X = np.asarray(X, np.float64)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def squared_distances(A, B):
    B = np.asarray(B, np.float64)
    return np.array([((B - a) ** 2).sum(axis=1) for a in np.asarray(A, np.float64)])


def knn(X, k, queries=None):
    squares = squared_distances(X if queries is None else queries, X)
    if queries is None:
        np.fill_diagonal(squares, np.inf)
    order = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return order, np.sqrt(np.take_along_axis(squares, order, axis=1))


def tour_scores(X, k):
    distances = knn(X, k)[1]
    total = distances.sum(axis=1)
    return (distances**2).sum(axis=1) / np.where(total > 0, total, 1)


def geodesic_pick(X, previous, best, eta, free):
    if eta == 1:
        return best
    offsets = np.asarray(X, np.float64) - np.asarray(X[previous], np.float64)
    squares = ((offsets - eta * offsets[best]) ** 2).sum(axis=1)
    return int(np.where(free, squares, np.inf).argmin())


def farthest_first(X, n, centres, eta=1.0):
    """Returns the picks, the distance of each step's best row, and how many picks moved."""
    centres, scores, moved = list(centres), [], 0
    free = np.ones(len(X), bool)
    free[centres] = False
    nearest = squared_distances(X[centres], X).min(axis=0)
    for _ in range(n):
        best = int(np.where(free, nearest, -1).argmax())
        pick = geodesic_pick(X, centres[-1], best, eta, free)
        scores.append(np.sqrt(nearest[best]))
        moved += pick != best
        centres.append(pick)
        free[pick] = False
        nearest = np.minimum(nearest, squared_distances(X[[pick]], X)[0])
    return centres[len(centres) - n :], scores, moved


def kernel_matrix(X, kernel, radius):
    distances = np.sqrt(squared_distances(X, X))
    if kernel == "gaussian":
        return np.exp(-((distances / radius) ** 2))
    if kernel == "ball":
        return (distances <= radius).astype(float)
    p = radius / np.maximum(distances, radius)
    return (1 - p) * np.log(p)


def coverage_gains(kernels, weights, centres):
    """What each row would add to the weighted coverage by the centres."""
    covered = kernels[list(centres)].max(axis=0) if len(centres) else 0
    return np.maximum(kernels - covered, 0) @ weights

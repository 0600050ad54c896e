"""Slow, obvious versions of the kernels that take any metric, and rows to try them on."""

import numpy as np

SUMMED = ["manhattan", "hamming", "tanimoto"]
METRICS = ["euclidean", "cosine", *SUMMED]


def distances(A, B, metric):
    A, B = np.asarray(A, np.float64), np.asarray(B, np.float64)
    if metric == "cosine":
        A, B = (M / np.linalg.norm(M, axis=1, keepdims=True) for M in (A, B))
    return np.array([_from_row(a, B, metric) for a in A]).reshape(len(A), len(B))


def _from_row(a, B, metric):
    if metric == "euclidean":
        return np.sqrt(np.square(B - a).sum(axis=1))
    if metric == "cosine":
        return np.square(B - a).sum(axis=1) / 2
    if metric == "manhattan":
        return np.abs(B - a).sum(axis=1)
    if metric == "hamming":
        return (a != B).sum(axis=1).astype(float)
    smaller, larger = np.minimum(a, B).sum(axis=1), np.maximum(a, B).sum(axis=1)
    return (larger - smaller) / np.where(larger > 0, larger, 1)


def farthest_first(matrix, n, centres):
    picks = list(centres)
    for _ in range(n):
        nearest = matrix[picks].min(axis=0)
        nearest[picks] = -1
        picks.append(int(nearest.argmax()))
    return picks[len(centres) :]


def originals(near):
    """For each row, the first kept row that the Boolean matrix says is near it."""
    kept, found = [], []
    for row in range(len(near)):
        earlier = np.flatnonzero(near[row, kept])
        if len(earlier):
            found.append(kept[earlier[0]])
        else:
            kept.append(row)
            found.append(row)
    return found


def facility_sums(squares, weights, centres):
    """The weighted sum of squared distances that each row would leave, as one more centre."""
    nearest = squares[list(centres)].min(axis=0, initial=np.inf)
    return np.minimum(squares, nearest) @ weights


def rows_of(kind, size, columns, seed=0):
    """Rows near a few prototypes, with ties, copies and rows of zeros. Their sums are exact."""
    rng = np.random.default_rng(seed)
    share = 0.5 if kind == "dense bits" else min(0.5, 12 / columns)
    X = (rng.random((size // 12 + 1, columns)) < share)[rng.integers(size // 12 + 1, size=size)]
    X ^= rng.random(X.shape) < share / 4
    if kind in ("counts", "fractions"):
        X = (X * rng.choice([1, 1, 2, 3, 255], X.shape)).astype(np.uint8)
    X[5::23] = 0
    X[7::31] = X[0]
    return X.astype(np.float32) / 4 if kind == "fractions" else X


KINDS = ["sparse bits", "dense bits", "counts", "fractions"]

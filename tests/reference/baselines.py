"""The papers' baselines and boundary detectors, written as they are defined."""

import math

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import cdist
from scipy.stats import entropy


def ted(X, n, labeled, sigma, ridge):
    """Greedily minimise the trace of the pool's posterior covariance; returns picks and drops."""
    K = np.exp(-cdist(X, X, "sqeuclidean") / (2 * sigma**2))

    def explained(rows):
        inner = K[np.ix_(rows, rows)] + ridge * np.eye(len(rows))
        return np.trace(K[:, rows] @ np.linalg.inv(inner) @ K[rows]) if rows else 0.0

    rows, gains = list(labeled), []
    for _ in range(n):
        best = max((j for j in range(len(X)) if j not in rows), key=lambda j: explained([*rows, j]))
        gains.append(explained([*rows, best]) - explained(rows))
        rows.append(best)
    return rows[len(labeled) :], gains


def frank_wolfe(probs, steps):
    """The distinct rows of Frank-Wolfe in order of entry, with explicit weights."""
    L = np.array([[-entropy(row.mean(axis=0), draw) for draw in row] for row in probs])
    L /= math.sqrt(probs.shape[1])
    s = np.linalg.norm(L, axis=1)
    w, order = np.zeros(len(L)), []
    for _ in range(steps):
        r = L.sum(axis=0) - w @ L
        f = int(np.argmax(L @ r / s))
        u = s.sum() / s[f] * L[f] - w @ L
        gamma = np.clip(u @ r / (u @ u), 0, 1)
        w *= 1 - gamma
        w[f] += gamma * s.sum() / s[f]
        order.append(f)
    return list(dict.fromkeys(order))


def node_cost(size, labels, classes):
    if not labels:
        return size
    n, c = len(labels), 1 - len(labels) / size
    lower, upper = {}, {}
    for label in classes:
        p = labels.count(label) / n
        delta = c / n + math.sqrt(c * p * (1 - p) / n)
        lower[label], upper[label] = max(p - delta, 0), min(p + delta, 1)
    admissible = [
        a for a in classes if all(1 - lower[a] < 2 * (1 - upper[b]) for b in classes if b != a)
    ]
    return size * (1 - max((lower[a] for a in admissible), default=0))


def pruning(X, known):
    """The cheapest pruning of the Ward tree, as (rows, cost) pairs; `known` maps row to class."""

    def best(node):
        rows = node.pre_order()
        cost = node_cost(len(rows), [known[r] for r in rows if r in known], set(known.values()))
        if node.is_leaf():
            return [(rows, cost)]
        parts = best(node.left) + best(node.right)
        return parts if sum(c for _, c in parts) < cost - 1e-9 else [(rows, cost)]

    return best(to_tree(linkage(X, "ward")))


def _neighbours(X):
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    return np.argsort(distances, axis=1, kind="stable"), np.sort(distances, axis=1)


def border(X, k):
    near = _neighbours(X)[0][:, :k]
    return np.array([-sum(i in row for row in near) for i in range(len(X))])


def brim(X, k):
    order, distances = _neighbours(X)
    radius = np.median(distances[:, k - 1])
    balls = [row[gaps <= radius] for row, gaps in zip(order, distances, strict=True)]
    scores = np.zeros(len(X))
    for i, ball in enumerate(balls):
        if len(ball):
            densest = max(ball, key=lambda j: len(balls[j]))
            P = sum((X[j] - X[i]) @ (X[densest] - X[i]) >= 0 for j in ball)
            Q = len(ball) - P
            scores[i] = P / max(Q, 1) * abs(P - Q)
    return scores


def spinver(X, k):
    offsets = [X[row[:k]] - X[i] for i, row in enumerate(_neighbours(X)[0])]
    return np.array([sum(abs(sum(axis)) for axis in v.T) / np.abs(v).sum() for v in offsets])


def berge(X, runs):
    """Votes from each run's centres, for the 30% of rows that fit worst."""
    votes = np.zeros(len(X))
    for centres in runs:
        distances, misfit = cdist(X, centres), []
        for row in distances:
            usual = distances[distances.argmin(axis=1) == row.argmin(), row.argmin()].mean()
            membership = 1 / np.square(row.min() / row).sum()
            misfit.append(row.min() / usual / membership)
        votes[np.argsort(misfit)[round(0.7 * len(X)) :]] += 1
    return votes

"""A small logistic regression with an offset for each group of rows.

scikit-learn's cannot shrink its weights towards given values, and takes many times longer on
problems of this size, which are solved again after every batch of answers.
"""

import numpy as np

from gbald._typing import Array, Floats, Indices

_MAX_STEPS = 30


def predict_chances(
    features: Floats,
    groups: Indices,
    known: Indices,
    outcomes: Array,
    prior: Floats,
    prior_sd: Floats,
    group_sd: float,
) -> Floats:
    """Fit to the ``outcomes`` of the ``known`` rows, and return the chance of True for all rows.

    Args:
        features: (N, F) numbers.
        groups: (N,) group numbers, from 0.
        known: The rows whose outcome is known.
        outcomes: For each of those, True or False.
        prior: (F,) the weights to assume before any outcome is known.
        prior_sd: (F,) how far from those the weights are expected to be.
        group_sd: How far from 0 a group's offset is expected to be.
    """
    from scipy.special import expit

    x, group, group_count = features[known], groups[known], int(groups.max(initial=0)) + 1
    weights, offsets = prior.astype(np.float64), np.zeros(group_count)
    for _ in range(_MAX_STEPS):
        chances = expit(x @ weights + offsets[group])
        residuals, curvature = outcomes - chances, chances * (1 - chances)
        gradient = x.T @ residuals - (weights - prior) / prior_sd**2
        group_gradient = np.bincount(group, residuals, group_count) - offsets / group_sd**2
        # Newton's step. The offsets' block of the Hessian is diagonal, so it is eliminated first.
        weighted = x * curvature[:, None]
        diagonal = np.bincount(group, curvature, group_count) + 1 / group_sd**2
        mixed = np.array([np.bincount(group, column, group_count) for column in weighted.T])
        hessian = x.T @ weighted + np.diag(1 / prior_sd**2) - (mixed / diagonal) @ mixed.T
        step = np.linalg.solve(hessian, gradient - mixed @ (group_gradient / diagonal))
        group_step = (group_gradient - mixed.T @ step) / diagonal
        longest = max(np.abs(step).max(), np.abs(group_step).max())
        # Long steps overshoot where the outcomes are nearly all alike.
        weights += step / max(longest, 1)
        offsets += group_step / max(longest, 1)
        if longest < 0.01:
            break
    return np.asarray(expit(features @ weights + offsets[groups]))

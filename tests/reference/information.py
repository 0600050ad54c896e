"""Slow, obvious versions of the scores on (rows, draws, classes) probabilities."""

import itertools

import numpy as np
from scipy.special import entr


def entropy(probs):
    return entr(np.asarray(probs, np.float64).mean(axis=1)).sum(axis=1)


def bald(probs):
    return entropy(probs) - entr(np.asarray(probs, np.float64)).sum(axis=2).mean(axis=1)


def margin(probs):
    mean = np.sort(np.asarray(probs, np.float64).mean(axis=1), axis=1)
    return 1 - (mean[:, -1] - mean[:, -2])


def variation_ratio(probs):
    return 1 - np.asarray(probs, np.float64).mean(axis=1).max(axis=1)


def joint_information(probs, rows):
    """The mutual information between the labels of `rows` and the draw, over all labellings."""
    chosen = np.asarray(probs, np.float64)[list(rows)]
    labellings = itertools.product(range(chosen.shape[2]), repeat=len(chosen))
    joint = [chosen[np.arange(len(chosen)), :, labels].prod(axis=0).mean() for labels in labellings]
    return entr(joint).sum() - entr(chosen).sum(axis=2).mean(axis=1).sum()


def batch_bald(probs, n):
    picks, scores = [], []
    for _ in range(n):
        joint = [
            -1 if row in picks else joint_information(probs, [*picks, row])
            for row in range(len(probs))
        ]
        picks.append(int(np.argmax(joint)))
        scores.append(max(joint))
    return picks, scores

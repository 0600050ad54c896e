"""Dawid and Skene's consensus, with a full confusion matrix for each labeller."""

import numpy as np


def dawid_skene(rows, labellers, answers, rounds=100):
    classes = answers.max() + 1
    belief = np.zeros((rows.max() + 1, classes))
    np.add.at(belief, (rows, answers), 1)
    for _ in range(rounds):
        belief /= belief.sum(axis=1, keepdims=True)
        # Indexed by labeller, answer and true class.
        matrices = np.full((labellers.max() + 1, classes, classes), 0.01)
        np.add.at(matrices, (labellers, answers), belief[rows])
        matrices /= matrices.sum(axis=1, keepdims=True)
        scores = np.tile(np.log(belief.mean(axis=0)), (len(belief), 1))
        np.add.at(scores, rows, np.log(matrices[labellers, answers]))
        belief = np.exp(scores - scores.max(axis=1, keepdims=True))
    return belief.argmax(axis=1)

"""How much each part counts: stacking (Wolpert 1992), on the scores of held-out labels.

The model is a weighted sum of the parts' scores. The weights maximise the likelihood of the
held-out labels, so they also calibrate the probabilities. That likelihood allows for a share of
classes that were given at random. Otherwise a few wrong labels would blur every prediction.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gbald._model.parts import Training
from gbald._tasks import CLASSIFICATION, MULTILABEL, REGRESSION, Task
from gbald._typing import Floats

#: For each part, the mean and the standard deviation of its weight before any label.
Expected = dict[str, tuple[float, float]]

EXPECTED: dict[Task, Expected] = {
    CLASSIFICATION: {
        "linear": (0.2, 0.3),
        "smooth": (0.3, 0.3),
        "graph": (1.0, 0.5),
        "prior": (0.1, 0.2),
    },
    MULTILABEL: {
        "base": (1.0, 0.2),
        "linear": (0.3, 0.3),
        "smooth": (0.4, 0.3),
        "graph": (0.3, 0.3),
        "prior": (0.5, 0.2),
    },
    REGRESSION: {"linear": (0.1, 0.2), "smooth": (0.9, 0.2), "graph": (0.0, 0.2)},
}
#: Random classes up to this share are put down to the labellers. More stays in the probabilities.
SLIPS = 0.06

#: The mean of the exponential prior on the share of random classes.
_EXPECTED_RANDOM = 0.06
#: Once each class has this many labels, a prior no longer changes the expected weights.
_LABELS_A_CLASS = 10
#: The weights are fitted to no more labels × classes than this.
_WEIGHED_CELLS = 1 << 21


class StackWeights(NamedTuple):
    """The weight of each part, and the share of the probability to spread over all classes."""

    weights: dict[str, float]
    even_share: float


def fit_stack_weights(
    held_out: Mapping[str, Floats], training: Training, clustering: float, trust: float
) -> StackWeights:
    """Fit a weight for each part to its ``held_out`` scores.

    ``clustering`` is that of the graph. ``trust`` is that of the prior, or 0 without one.
    """
    task, targets, names = training.task, training.targets, list(held_out)
    expected = _expected_with_prior(EXPECTED[task], targets, trust, clustering)
    means, deviations = np.array([expected[name] for name in names]).T
    used = np.arange(len(targets))
    if task.one_class_per_row:  # A class's only label cannot be predicted from the others.
        used = np.flatnonzero(targets @ targets.sum(axis=0) > 1)
    used = used[: _WEIGHED_CELLS // targets.shape[1]]
    scores = np.stack([held_out[name][used] for name in names])
    weights, random = fit_weights(scores, targets[used], task, means, deviations)
    return StackWeights(dict(zip(names, weights.tolist(), strict=True)), max(random - SLIPS, 0.0))


def _expected_with_prior(
    expected: Expected, targets: Floats, trust: float, clustering: float
) -> Expected:
    """Return the weights to expect while a prior knows more than the labels do.

    Until most classes have a label, the model predicts the prior. Then the smooth and graph parts
    take over, since they start from it. The other parts know nothing of it, and join last.
    """
    few_labels = trust * max(1 - len(targets) / (_LABELS_A_CLASS * targets.shape[1]), 0)
    prior_alone = trust * max(1 - 1.2 * float(targets.any(axis=0).mean()), 0)
    changed = {}
    for name, (mean, deviation) in expected.items():
        kept = 1.0 if name in ("base", "smooth", "graph") else 1 - few_labels
        mean *= kept
        if name == "graph":
            mean *= clustering
        if name == "smooth":
            mean += few_labels / 2
        mean *= 1 - prior_alone
        if name in ("base", "prior"):
            mean += prior_alone
        changed[name] = mean, deviation * max(kept * (1 - prior_alone), 1e-3)
    return changed


def fit_weights(
    scores: Floats, targets: Floats, task: Task, means: Floats, deviations: Floats
) -> tuple[Floats, float]:
    """Return the likeliest weights for the (parts, n, C) scores, and the share of random classes.

    No weight is negative, and their prior is normal with these ``means`` and ``deviations``.
    """
    from scipy.optimize import minimize

    if not len(targets):
        return means, 0.0
    flat = scores.reshape(len(scores), -1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        """The parameters are the weights and the random share, in the units of their priors."""
        offsets, random = parameters[:-1], parameters[-1] * _EXPECTED_RANDOM
        outputs = (np.float32(means + deviations * offsets) @ flat).reshape(targets.shape)
        losses = task.loss(outputs, targets).astype(np.float64)
        misfit, by_loss, by_random = task.misfit(losses, random, targets.shape[1])
        by_score = (outputs - targets) * by_loss.astype(np.float32)[:, None]
        by_offset = deviations * (flat @ by_score.ravel())
        gradient = np.r_[by_offset + offsets, by_random * _EXPECTED_RANDOM + 1]
        return misfit + offsets @ offsets / 2 + parameters[-1], gradient

    bounds = [*((low, None) for low in -means / deviations), (1e-3, 0.5 / _EXPECTED_RANDOM)]
    start, options = np.r_[np.zeros(len(scores)), 0.2], {"ftol": 1e-6}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return (means + deviations * best[:-1]).clip(0), float(best[-1] * _EXPECTED_RANDOM)

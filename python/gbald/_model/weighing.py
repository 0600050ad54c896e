"""How much each part counts: stacking (Wolpert 1992), on the scores of held-out labels.

The model is a weighted sum of the parts' scores, as logits or as values. The weights maximise the
likelihood of the held-out labels, so they calibrate it as they blend it. That likelihood lets a
share of the classes have been given at random, or a few wrong labels would blur every prediction.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gbald._model.parts import SCORES
from gbald._tasks import CLASSIFICATION, MULTILABEL, REGRESSION, Task
from gbald._typing import Floats

#: The weights of ``SCORES`` that are expected before any label, and their standard deviations.
EXPECTED: dict[Task, tuple[tuple[float, ...], tuple[float, ...]]] = {
    CLASSIFICATION: ((0.0, 0.2, 0.3, 1.0, 0.1), (0.1, 0.3, 0.3, 0.5, 0.2)),
    MULTILABEL: ((1.0, 0.3, 0.4, 0.3, 0.5), (0.2, 0.3, 0.3, 0.3, 0.2)),
    REGRESSION: ((0.0, 0.1, 0.9, 0.0, 0.0), (0.1, 0.2, 0.2, 0.2, 0.1)),
}
#: Random classes up to this share are put down to the labellers. More stays in the probabilities.
SLIPS = 0.06

#: The mean of the exponential prior on the share of random classes.
_EXPECTED_RANDOM = 0.06
#: With this many labels a class, a prior has no say in the weights.
_LABELS_A_CLASS = 10
#: The weights are fitted to no more labels × classes than this.
_WEIGHED_CELLS = 1 << 21


@dataclass(frozen=True)
class Weighing:
    """Turns scores into probabilities, or into a regression's ``level + unit ×`` their sum."""

    task: Task
    weights: Floats
    random: float = 0.0
    level: float = 0.0
    unit: float = 1.0

    def __call__(self, scores: Floats) -> Floats:
        total = np.zeros(scores.shape[1:], np.float32)
        for weight, part in zip(self.weights.tolist(), scores, strict=True):
            total += weight * part
        if not self.task.has_classes:
            return self.level + self.unit * total.astype(np.float64)
        kept = max(self.random - SLIPS, 0.0)
        return (1 - kept) * self.task.link(total) + kept / scores.shape[-1]


def earn_weights(
    scores: Floats, targets: Floats, task: Task, promise: float, trust: float
) -> Weighing:
    """From the held-out ``scores`` of the parts.

    ``promise`` is that of the graph, and ``trust`` that of the prior: 0 if there is none.
    """
    expected, spread = map(np.array, EXPECTED[task])
    expected[SCORES.index("graph")] *= promise
    expected, spread = _led_by_prior(expected, spread, targets, trust)
    telling = np.arange(len(targets))
    if task.one_class_per_row:  # Held out, a lone label has no class.
        telling = np.flatnonzero(targets @ targets.sum(axis=0) > 1)
    telling = telling[: _WEIGHED_CELLS // targets.shape[1]]
    evidence = scores[:, telling], targets[telling]
    return Weighing(task, *fit_weights(*evidence, task, expected, spread))


def _led_by_prior(
    expected: Floats, spread: Floats, targets: Floats, trust: float
) -> tuple[Floats, Floats]:
    """The weights to expect while a prior knows more than the labels.

    It decides alone until the classes have labels. Then the smooth and graph parts, which start
    from it, take over. The linear part knows nothing of it, and joins last.
    """
    early = trust * max(1 - len(targets) / (_LABELS_A_CLASS * targets.shape[1]), 0)
    kept = np.where(np.isin(SCORES, ("linear", "prior")), 1 - early, 1)
    expected = kept * expected + early * np.isin(SCORES, "smooth") / 2
    waiting = trust * max(1 - 1.2 * float(targets.any(axis=0).mean()), 0)
    alone = np.isin(SCORES, ("base", "prior"))
    expected = (1 - waiting) * expected + waiting * alone
    return expected, spread * np.maximum(kept * (1 - waiting), 1e-3)


def fit_weights(
    scores: Floats, targets: Floats, task: Task, expected: Floats, spread: Floats
) -> tuple[Floats, float]:
    """The likeliest non-negative weights under a normal prior, and the share of random classes."""
    from scipy.optimize import minimize

    if not len(targets):
        return expected, 0.0
    flat = scores.reshape(len(scores), -1)

    def loss(guess: Floats) -> tuple[float, Floats]:
        pull, random = guess[:-1], guess[-1] * _EXPECTED_RANDOM
        outputs = (np.float32(expected + spread * pull) @ flat).reshape(targets.shape)
        losses = task.loss(outputs, targets).astype(np.float64)
        value, shares, by_random = _likelihood(losses, task, random, targets.shape[1])
        errors = (outputs - targets) * shares.astype(np.float32)[:, None]
        slope = spread * (flat @ errors.ravel())
        slopes = np.r_[slope + pull, by_random * _EXPECTED_RANDOM + 1]
        return value + pull @ pull / 2 + guess[-1], slopes

    bounds = [*((low, None) for low in -expected / spread), (1e-3, 0.5 / _EXPECTED_RANDOM)]
    start, options = np.r_[np.zeros(len(scores)), 0.2], {"ftol": 1e-6}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return (expected + spread * best[:-1]).clip(0), float(best[-1] * _EXPECTED_RANDOM)


def _likelihood(
    losses: Floats, task: Task, random: float, width: int
) -> tuple[float, Floats, float]:
    """Minus the log likelihood, and its slopes by each row's loss and by ``random``."""
    if task.has_tags:
        return losses.sum(), np.ones(len(losses)), 0.0
    if not task.has_classes:  # The errors are normal, of the size that fits best.
        mean = losses.mean() + 1e-12
        return len(losses) * np.log(mean) / 2, np.full(len(losses), 0.5 / mean), 0.0
    own = np.exp(-losses)
    chances = (1 - random) * own + random / width
    by_random = ((own - 1 / width) / chances).sum()
    return -np.log(chances).sum(), (1 - random) * own / chances, by_random

"""Uncertainty Herding (Bae, Oliveira and Sutherland, arXiv 2412.20644)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_positive
from gbald._model import take, train
from gbald._random import sample_rows
from gbald._selection import Selection, with_info
from gbald._typing import Floats
from gbald.kernels import Points, cover
from gbald.strategies._base import Declarations
from gbald.strategies._max_herding import unit_bandwidth
from gbald.strategies._pool import Pool, learnable

#: The temperatures tried, nearest to 1 first so that a tie changes least.
TEMPERATURES = sorted(2.0 ** np.arange(-4, 4.1, 0.25), key=lambda t: abs(np.log(t)))

_BINS = 15


@dataclass(frozen=True, kw_only=True)
class UHerding(Declarations):
    """``"uherding"``: coverage by exp(−d²/bandwidth²), weighted by calibrated 1 − margin.

    Without a model every weight is 1. Beyond 5,000 rows it works on a sample drawn by weight.
    Scores are coverage gains.

    Attributes:
        bandwidth: By default the smallest non-zero distance between labelled rows, and until
            there is one, that of ``MaxHerding``.
        temperature: Divides the log-probabilities. By default the one with the least expected
            calibration error on 30% of the labels, for the model fitted to the rest. The model
            behind ``probs`` cannot be refitted from here, so pass its temperature if you know it.
    """

    needs = "predictions"
    takes = ("budget",)
    any_metric = True
    bandwidth: float | None = None
    temperature: float | None = None

    def __post_init__(self) -> None:
        for name in ("bandwidth", "temperature"):
            if getattr(self, name) is not None:
                as_positive(getattr(self, name), name)

    def select(self, pool: Pool, n: int) -> Selection:
        points, weights, temperature = pool.points, None, 1.0
        if pool.can_predict:
            temperature = self.temperature or _calibrate(pool)
            ranked = np.sort(_temper(pool.predictions(pool.scored), temperature), axis=1)
            weights = np.zeros(len(points))
            weights[pool.scored] = 1 - (ranked[:, -1] - ranked[:, -2])
        radius = self.bandwidth or _least_gap(points.take(pool.labeled)) or unit_bandwidth(pool)
        picks = cover(
            points,
            n,
            pool.covered,
            pool.candidates,
            radius=radius,
            weights=weights,
            seed=pool.seed,
            budget=pool.budget,
        )
        return with_info(picks, temperature=temperature)


def _least_gap(points: Points) -> float:
    """The smallest non-zero distance between two of the points, or 0."""
    if len(points) > 1:
        points = points.take(np.unique(points.first_copies()))
    return float(points.neighbors(1).distances.min()) if len(points) > 1 else 0.0


def _temper(probs: Floats, temperature: float) -> Floats:
    power = min(max(1 / float(temperature), 1e-30), 1e30)
    powers = (probs / probs.max(axis=1, keepdims=True)) ** power
    return powers / powers.sum(axis=1, keepdims=True)


def _calibrate(pool: Pool) -> float:
    if (labels := learnable(pool)) is None:
        return 1.0
    size = len(labels)
    held, kept = np.split(sample_rows(pool.seed, np.arange(size), size, "split"), [size * 3 // 10])
    if not len(held) or not labels.take(kept).learnable:
        return 1.0
    model = "linear" if pool.model is None else pool.model
    fitted = train(pool.features, labels.take(kept), pool.seed, model)
    probs = fitted.predict(take(pool.features, labels.rows[held])).astype(np.float64)
    right = probs.argmax(axis=1) == labels.codes[held]

    def calibration_error(temperature: float) -> float:
        confidence = _temper(probs, temperature).max(axis=1)
        bins = np.ceil(confidence * _BINS).astype(np.int64)
        return float(np.abs(np.bincount(bins, confidence - right)).sum())

    return float(min(TEMPERATURES, key=calibration_error))

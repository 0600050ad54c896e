"""Margin sampling with support vector machines (Tong and Koller, 2001)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from gbald._checks import as_positive, check_choice
from gbald._interrupt import interruptible
from gbald._model import quiet_fit
from gbald._selection import Selection
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool, learnable
from gbald.strategies._random import cold_start
from gbald.strategies._shared import centre_and_scale, distance_blocks


@dataclass(frozen=True, kw_only=True)
class SVMMargin(Declarations):
    """``"svm_margin"``: the rows with the smallest |f(x)| over one-against-rest SVMs.

    It fits its own models to ``labels`` and does not read ``probs``; with under two labelled
    classes it picks at random. Scores are −|f(x)|. This definition was not checked against the
    original paper. Under a budget it passes over the rows that do not fit.

    Attributes:
        kernel: ``"rbf"``, or ``"linear"`` on rows scaled to unit mean square norm.
        C: The cost of a margin violation.
        gamma: The RBF kernel is exp(−gamma d²), with d in the units of ``X``. By default, one
            over the mean square distance to the mean row.
    """

    takes = ("budget",)
    kernel: Literal["rbf", "linear"] = "rbf"
    C: float = 1.0
    gamma: float | None = None

    def __post_init__(self) -> None:
        check_choice(self.kernel, "kernel", ("rbf", "linear"))
        as_positive(self.C, "C")
        if self.gamma is not None:
            as_positive(self.gamma, "gamma")

    def select(self, pool: Pool, n: int) -> Selection:
        if (labels := learnable(pool)) is None:
            return cold_start(pool, n)
        from sklearn.svm import SVC

        classes, codes = labels.classes, labels.codes
        origin, scale = centre_and_scale(pool.points, pool.seed)
        labelled, offered = pool.points.take(pool.labeled), pool.points.take(pool.candidates)
        features = (labelled.values() - origin) / scale
        gamma = 1.0 if self.gamma is None else min(float(self.gamma) * scale**2, 1e100)
        machines = 1 if len(classes) == 2 else len(classes)
        duals, biases = np.zeros((len(codes), machines)), np.empty(machines)
        svm = SVC(kernel=self.kernel, C=float(self.C), gamma=gamma, random_state=0)
        with quiet_fit():
            for code in range(machines):
                interruptible(partial(svm.fit, features, codes == code))
                duals[svm.support_, code], biases[code] = svm.dual_coef_[0], svm.intercept_[0]
            if self.kernel == "linear":
                gaps = np.abs(offered.project(origin, duals.T @ features / scale) + biases).min(1)
            else:
                gaps = np.empty(len(offered))
                for part, block in distance_blocks(offered, labelled):
                    similarity = np.exp(-gamma * np.square(block / scale))
                    gaps[part] = np.abs(similarity @ duals + biases).min(axis=1)
        return pool.best(-gaps, n)

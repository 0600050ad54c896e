"""The result of one simulated run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Round = dict[str, Any]
"""One round as it is saved: ``picks``, the rows labelled in it, and ``scores``, a list of
``[labels, score]`` for the checkpoints that it passed. ``judged`` holds the same for further
models, by name, ``measures`` for further measures, and ``found_at``
the label counts at which rows of a sought class came."""


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """A model's test score against the number of labels.

    Attributes:
        n_labels, scores: One entry a checkpoint. ``n_labels`` counts every label, the initial ones
            too.
        labeled: The labelled rows, in the order they were picked.
        name, scoring: The strategy and the kind of score.
    """

    n_labels: NDArray[np.int64]
    scores: NDArray[np.float64]
    labeled: NDArray[np.int64]
    name: str = ""
    scoring: str = "accuracy"

    def labels_to_reach(self, score: float) -> int | None:
        """Return the first checkpoint with at least this score, or None if there is none."""
        return first_reaching(self.n_labels, self.scores, score)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve on ``ax`` or a new figure, which ``.figure.savefig(path)`` then saves."""
        return plot_curves([self], ax)


def plot_curves(curves: Iterable[LearningCurve], ax: Axes | None = None) -> Axes:
    """Draw curves on ``ax`` or a new figure, and return the axes.

    Curves of the same name are repeats: their mean is drawn, in a band of one standard error.
    """
    from gbald._plots import draw_curves

    by_name: dict[str, list[LearningCurve]] = {}
    for curve in curves:
        by_name.setdefault(curve.name, []).append(curve)
    if not by_name:
        raise ValueError("curves is empty, so there is nothing to draw")
    scoring = next(iter(by_name.values()))[0].scoring
    series = {name: stack(repeats) for name, repeats in by_name.items()}
    return draw_curves(series, ax, xlabel="labels", ylabel=scoring.replace("_", " "))


def curve_from(rounds: Sequence[Round], name: str, scoring: str) -> LearningCurve:
    """Put saved rounds together."""
    points = np.array([point for r in rounds for point in r.get("scores", ())]).reshape(-1, 2)
    picks = np.array([row for r in rounds for row in r.get("picks", ())], np.int64)
    return LearningCurve(points[:, 0].astype(np.int64), points[:, 1], picks, name, scoring)


def stack(curves: Sequence[LearningCurve]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the checkpoints that repeats share, and their (repeats, checkpoints) scores."""
    n_labels = curves[0].n_labels
    if any(not np.array_equal(curve.n_labels, n_labels) for curve in curves):
        raise ValueError(
            f"the curves named {curves[0].name!r} have different checkpoints, so they cannot be "
            "averaged; name them apart"
        )
    return n_labels, np.array([curve.scores for curve in curves])


def first_reaching(n_labels: ArrayLike, scores: ArrayLike, target: float) -> int | None:
    """Return the first of ``n_labels`` whose score is at least ``target``."""
    reached = np.asarray(n_labels)[np.asarray(scores) >= target]
    return int(reached[0]) if len(reached) else None

"""The built-in model once it is fitted: a weighted sum of parts. ``stacking.py`` fits it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gbald._model.graph import Nodes
from gbald._model.parts import Inputs, Part
from gbald._model.priors import LearntPrior
from gbald._model.rows import Rows, is_sparse, per_row
from gbald._model.scaling import Scaling
from gbald._model.smooth import SmoothPart
from gbald._model.threads import one_thread
from gbald._tasks import Task
from gbald._typing import Array, Floats, Indices


@dataclass(frozen=True)
class Reader:
    """Turns rows into the ``Inputs`` of the parts."""

    scaling: Scaling
    nodes: Nodes
    prior: LearntPrior | None = None

    def __call__(self, rows: Rows) -> Inputs:
        features = self.scaling(rows)
        return self.with_prior(Inputs(features, self.nodes.attach(features, rows)))

    def with_prior(self, inputs: Inputs) -> Inputs:
        if self.prior is None:
            return inputs
        with one_thread():
            return replace(inputs, prior=self.prior.logits(inputs))


@dataclass(frozen=True)
class Output:
    """Turns the sum of the parts' scores into probabilities or values.

    Attributes:
        reserved: (C,) Probability that each class has whatever the scores are.
        centre, scale: A regression's value is ``centre + scale × score``.
        error: The standard deviation of a regression's error where the smooth part's variance is 1.
    """

    task: Task
    reserved: Floats
    centre: float = 0.0
    scale: float = 1.0
    error: float = 0.0

    def __call__(self, scores: Floats) -> Floats:
        if not self.task.has_classes:
            return self.centre + self.scale * scores.astype(np.float64)
        return (1 - self.reserved.sum()) * self.task.link(scores) + self.reserved


def weighted_sum(terms: Iterable[tuple[float, Floats]], shape: tuple[int, ...]) -> Floats:
    total = np.zeros(shape, np.float32)
    for weight, scores in terms:
        total += weight * scores
    return total


@dataclass(frozen=True)
class StackedModel:
    """The fitted model.

    Attributes:
        parts, weights: By the name of the part.
        suspects, suspicion: The labelled rows, the likeliest wrong first, and their scores.
        held_out: For each label, in the caller's order, the outputs of fits that did not see it.
            It is not saved.
    """

    classes: Array | None
    reader: Reader
    parts: dict[str, Part]
    weights: dict[str, float]
    output: Output
    suspects: Indices
    suspicion: Floats
    held_out: Floats | None = None

    @property
    def task(self) -> Task:
        return self.output.task

    @property
    def sparse(self) -> bool:
        """Whether it reads sparse rows."""
        return is_sparse(self.reader.nodes.points)

    @property
    def columns(self) -> int:
        return len(self.reader.scaling.units)

    @property
    def width(self) -> int:
        """About how many numbers it holds for a row while it predicts."""
        smooth = self.parts.get("smooth")
        centres = len(smooth.process.weights) if isinstance(smooth, SmoothPart) else 0
        return 2 * centres + 5 * len(self.output.reserved) + (0 if self.sparse else self.columns)

    def predict(self, rows: Rows) -> Floats:
        return per_row(rows, self._predict, self.width)

    def draws(self, rows: Rows) -> Floats:
        return self.predict(rows)[:, None]

    def spread(self, rows: Rows) -> Floats:
        """Return the standard deviation of a regression's error on each row."""
        return per_row(rows, self._spread, self.width)

    def _predict(self, rows: Rows) -> Floats:
        inputs = self.reader(rows)
        used = [(weight, self.parts[name]) for name, weight in self.weights.items() if weight]
        with one_thread():
            terms = ((weight, part.scores(inputs)) for weight, part in used)
            return self.output(weighted_sum(terms, (len(inputs), len(self.output.reserved))))

    def _spread(self, rows: Rows) -> Floats:
        inputs, smooth = self.reader(rows), self.parts["smooth"]
        assert isinstance(smooth, SmoothPart)
        with one_thread():
            return self.output.error * np.sqrt(smooth.variance(inputs))

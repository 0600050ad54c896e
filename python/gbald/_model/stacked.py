"""The built-in model once it is fitted: a weighted sum of parts. ``stacking.py`` fits it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from gbald._model.columns import TableColumns, table_columns
from gbald._model.graph import Nodes
from gbald._model.parts import Inputs, Part
from gbald._model.priors import LearntPrior, OwnPrior
from gbald._model.rows import Rows, is_sparse, per_row
from gbald._model.scaling import Scaling, fit_scaling
from gbald._model.smooth import SmoothPart
from gbald._model.threads import one_thread
from gbald._model.trees import TREES
from gbald._tasks import Task
from gbald._typing import Array, Floats, Indices


@dataclass(frozen=True)
class Reader:
    """Turns rows into the ``Inputs`` of the parts."""

    is_sparse: bool
    scaling: Scaling
    columns: TableColumns | None
    nodes: Nodes | None
    prior: LearntPrior | None = None

    def __call__(self, rows: Rows) -> Inputs:
        scaled = self.scaling(rows)
        features = scaled if self.columns is None else self.columns.squashed(scaled)
        inputs = Inputs(features, None if self.nodes is None else self.nodes.attach(features, rows))
        if self.columns is not None:
            table = self.columns.with_flags(scaled, features)
            inputs = replace(inputs, unsquashed=scaled, table=table)
        return self.with_prior(inputs)

    def with_prior(self, inputs: Inputs) -> Inputs:
        if self.prior is None:
            return inputs
        with one_thread():
            return replace(inputs, prior=self.prior.logits(inputs))


def plain_reader(rows: Rows, seed: int) -> Reader:
    """Return the reader for a pool, without a graph or a prior."""
    return Reader(is_sparse(rows), fit_scaling(rows, seed), table_columns(rows, seed), None)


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
        own_prior: With a prior, what to do for rows whose own prior is known.
        suspects, suspicion: The labelled rows, the likeliest wrong first, and their scores.
        held_out: For each label, in the caller's order, the outputs of fits that did not see it.
            It is not saved.
        holds_rows: Whether it comes from a file of format 1, which holds rows of the pool.
    """

    classes: Array | None
    reader: Reader
    parts: dict[str, Part]
    weights: dict[str, float]
    output: Output
    own_prior: OwnPrior | None = None
    suspects: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    suspicion: Floats = field(default_factory=lambda: np.empty(0))
    held_out: Floats | None = None
    holds_rows: bool = False

    @property
    def task(self) -> Task:
        return self.output.task

    @property
    def sparse(self) -> bool:
        """Whether it reads sparse rows."""
        return self.reader.is_sparse

    @property
    def columns(self) -> int:
        return self.reader.scaling.n_columns

    @property
    def width(self) -> int:
        """About how many numbers it holds for a row while it predicts."""
        smooth = self.parts.get("smooth")
        centres = len(smooth.process.weights) if isinstance(smooth, SmoothPart) else 0
        for_trees = 8 * TREES if "trees" in self.parts else 0
        for_features = self.reader.scaling.dense_columns(self.sparse)
        return 2 * centres + for_trees + for_features + 5 * len(self.output.reserved)

    def predict(self, rows: Rows) -> Floats:
        return per_row(rows, self._predict, self.width)

    def with_own_prior(self, outputs: Floats, probs: Floats | None) -> Floats:
        """Combine the ``outputs`` for some rows with the prior of those rows, if it is given."""
        if probs is None:
            return outputs
        assert self.own_prior is not None
        return self.own_prior(outputs, probs)

    def draws(self, rows: Rows) -> Floats:
        return self.predict(rows)[:, None]

    def spread(self, rows: Rows) -> Floats:
        """Return the standard deviation of a regression's error on each row."""
        return per_row(rows, self._spread, self.width)

    def outputs(self, inputs: Inputs) -> Floats:
        used = [(weight, self.parts[name]) for name, weight in self.weights.items() if weight]
        with one_thread():
            terms = ((weight, part.scores(inputs)) for weight, part in used)
            return self.output(weighted_sum(terms, (len(inputs), len(self.output.reserved))))

    def variances(self, inputs: Inputs) -> Floats:
        smooth = self.parts["smooth"]
        assert isinstance(smooth, SmoothPart)
        with one_thread():
            return smooth.variance(inputs)

    def _predict(self, rows: Rows) -> Floats:
        return self.outputs(self.reader(rows))

    def _spread(self, rows: Rows) -> Floats:
        without_graph = replace(self.reader, nodes=None)
        return self.output.error * np.sqrt(self.variances(without_graph(rows)))

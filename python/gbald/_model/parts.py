"""The linear, smooth and graph parts together: fitted to the same labels, scored on one scale."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gbald._model.graph import spread_labels
from gbald._model.linear import Plane, fit_plane
from gbald._model.rows import Matrix
from gbald._model.smooth import Smooth, fit_smooth, search_rows
from gbald._tasks import Task
from gbald._typing import Floats, Indices

#: The scores that are weighed, in order.
SCORES = ("base", "linear", "smooth", "graph", "prior")
#: The smooth and graph parts start from this share of the prior, and fit what the labels add.
PRIOR_SHARE = 0.7

#: Brings a fit to 0/1 targets to about the size of a logit.
_GAIN = 5.0
#: With more labels × classes than this, there is time for two folds only.
_MANY_CELLS = 5_000_000


@dataclass(frozen=True)
class Inputs:
    """Rows as the parts read them: scaled, attached to the graph, and with the prior's logits."""

    features: Matrix
    attached: Matrix
    prior: Floats | None = None

    def __getitem__(self, which: Indices) -> Inputs:
        prior = None if self.prior is None else self.prior[which]
        return Inputs(self.features[which], self.attached[which], prior)


@dataclass(frozen=True)
class Parts:
    task: Task
    level: Floats  # (C,) What is predicted far from all labels: 1 / C, each tag's rate, or 0.
    linear: Plane
    smooth: Smooth
    graph: Floats  # (nodes, C)

    def scores(self, inputs: Inputs) -> Floats:
        """(len(SCORES), N, C) logits or standardised values."""
        linear, lead = self.linear(inputs.features), _lead(self.task, self.level, inputs)
        smooth, graph = self.smooth(inputs.features) + lead, inputs.attached @ self.graph + lead
        base = np.zeros_like(linear)
        if self.task.one_class_per_row:
            smooth, graph = _GAIN * smooth, _GAIN * graph
        elif self.task.has_tags:
            base += np.log(self.level / (1 - self.level))
            gain = _GAIN / 2 / np.sqrt(self.level * (1 - self.level))
            smooth, graph = gain * smooth, gain * graph
        prior = base if inputs.prior is None else inputs.prior
        return np.stack([base, linear - base, smooth, graph, prior - base], dtype=np.float32)


Fitter = Callable[[Inputs, Floats], Parts]


def fit_parts(
    inputs: Inputs, targets: Floats, task: Task, covariance: Floats, kernels: bool
) -> Parts:
    """Without ``kernels`` the smooth and graph parts are given no labels, and say nothing."""
    level = task.base_rate(targets)
    used = np.arange(len(targets) * kernels)
    near = inputs[used]
    lead = _lead(task, level, near)
    residuals = targets[used] - level - lead
    rival = float(np.abs(lead).max(initial=0))  # Far from the labels, the prior should decide.
    return Parts(
        task,
        level,
        fit_plane(inputs.features, targets, task, tolerance=3e-4 if task.has_classes else 1e-5),
        fit_smooth(near.features, residuals, search_rows(targets[used], task.one_class_per_row)),
        spread_labels(covariance, near.attached, residuals, rival),
    )


def cross_fit(
    fit: Fitter, inputs: Inputs, targets: Floats, task: Task
) -> Iterator[tuple[Indices, Parts]]:
    """Each fold of the labels, which come in random order, with the parts fitted to the rest.

    The labels of a class are dealt to different folds, so that a rare class loses one at a time.
    """
    size = len(targets)
    count = int(np.clip(1000 // max(size, 1), 5, 10)) if targets.size <= _MANY_CELLS else 2
    order = np.arange(size)
    if task.one_class_per_row:
        order = np.argsort(targets.argmax(axis=1), kind="stable")
    for fold in range(min(count, size)):
        held = order[fold::count]
        rest = np.delete(np.arange(size), held)
        yield held, fit(inputs[rest], targets[rest])


def _lead(task: Task, level: Floats, inputs: Inputs) -> Floats | float:
    """What the prior adds to the level."""
    if inputs.prior is None:
        return 0.0
    return PRIOR_SHARE * (task.link(inputs.prior.copy()) - level)

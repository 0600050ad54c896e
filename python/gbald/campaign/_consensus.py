"""Labellers' votes on the rows that several of them have answered.

Nothing here is stored: it follows from the standing votes alone, so the order in which they came
cannot matter.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gbald._statistics import agreement, settle_classes, settle_numbers
from gbald._tasks import Label, Task
from gbald._typing import Floats
from gbald.campaign._predictions import Fit, tally

Votes = Mapping[int, Mapping[str, Label]]


class Agreement(NamedTuple):
    """Of the ``rows`` with several labellers, how many are ``unanimous``; Krippendorff's alpha."""

    rows: int
    unanimous: int
    alpha: float


class Settlement(NamedTuple):
    """A label for each row that has several votes, and each of their labellers' reliability."""

    labels: dict[int, Label]
    reliability: dict[str, float]
    agreement: Agreement | None
    #: Without a model, nothing tells two labellers apart.
    has_model: bool


def settle(votes: Votes, decided: Mapping[int, Label], task: Task, fit: Fit | None) -> Settlement:
    """Weigh the votes. Tags are settled one by one, as a choice between yes and no."""
    if not votes:
        return Settlement({}, {}, None, False)
    rows = sorted(votes)
    people = sorted({name for row in rows for name in votes[row]})
    given = [label for row in rows for label in votes[row].values()]
    names = _names([*given, *decided.values()], fit) if task.has_classes else []
    columns = [[votes[row].get(name) for row in rows] for name in people]
    table = np.column_stack([_encoded(column, task, names) for column in columns])
    fixed = _encoded([decided.get(row) for row in rows], task, names)
    labels: list[Any]
    if not task.has_classes:
        predicted = fit.unseen(rows)[:, 0] if fit else np.full(len(rows), np.nan)
        values, reliability = settle_numbers(table, predicted, fixed)
        labels = [float(f"{value:.7g}") for value in values]
    elif task.has_tags:
        yes = _probabilities(fit, rows, names, 0.5).ravel()
        values, reliability = settle_classes(table, np.column_stack([1 - yes, yes]), fixed)
        chosen = values.reshape(len(rows), -1)
        labels = [tuple(names[place] for place in np.flatnonzero(row)) for row in chosen]
    else:
        probs = _probabilities(fit, rows, names, 1 / len(names))
        values, reliability = settle_classes(table, probs / probs.sum(axis=1)[:, None], fixed)
        labels = [names[value] for value in values]
    unanimous = sum(len(set(votes[row].values())) == 1 for row in rows)
    return Settlement(
        dict(zip(rows, labels, strict=True)),
        dict(zip(people, reliability.tolist(), strict=True)),
        Agreement(len(rows), unanimous, agreement(table, numbers=not task.has_classes)),
        fit is not None,
    )


def _names(labels: list[Label], fit: Fit | None) -> list[str]:
    # If nobody gave any tag, they still agree on one.
    return sorted({*tally(labels), *(fit.labels.classes.tolist() if fit else ())}) or [""]


def _encoded(labels: list[Any], task: Task, names: list[str]) -> Floats:
    """A number, a class's place in ``names``, or 0 or 1 for each tag; NaN for no label."""
    if task.has_tags:
        cells = [None if tags is None else name in tags for tags in labels for name in names]
        return np.array(cells, float)
    places = {name: place for place, name in enumerate(names)}
    return np.array([places.get(label, label) for label in labels], float)


def _probabilities(fit: Fit | None, rows: list[int], names: list[str], unknown: float) -> Floats:
    """What the model says of each name, and ``unknown`` of those that it has never seen."""
    probs = np.full((len(rows), len(names)), unknown, np.float32)
    if fit:
        probs[:, np.searchsorted(names, fit.labels.classes)] = fit.unseen(rows)
    return probs

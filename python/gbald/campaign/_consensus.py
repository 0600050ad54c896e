"""Labellers' votes on the rows that several of them have answered.

Nothing here is stored: it follows from the standing votes alone, so the order in which they came
cannot matter.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gbald._statistics import Votes
from gbald._tasks import Label, Task
from gbald.campaign._predictions import Fit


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


def settle(
    votes: Mapping[int, Mapping[str, Label]],
    decided: Mapping[int, Label],
    task: Task,
    fit: Fit | None,
) -> Settlement:
    """Weigh the votes, which are given by row and then by labeller."""
    if not votes:
        return Settlement({}, {}, None, False)
    rows = sorted(votes)
    people = sorted({name for row in rows for name in votes[row]})
    number_of = {name: number for number, name in enumerate(people)}
    answers = [sorted(votes[row].items()) for row in rows]
    listed = Votes(
        np.repeat(np.arange(len(rows)), [len(given) for given in answers]),
        np.array([number_of[name] for given in answers for name, _ in given]),
        np.fromiter((label for given in answers for _, label in given), object),
    )
    outputs = fit.predict_held_out(rows) if fit else None
    classes = fit.labels.classes if fit else None
    merged = task.merge(listed, [decided.get(row) for row in rows], outputs, classes)
    unanimous = sum(len(set(votes[row].values())) == 1 for row in rows)
    return Settlement(
        dict(zip(rows, merged.labels, strict=True)),
        dict(zip(people, merged.reliability.tolist(), strict=True)),
        Agreement(len(rows), unanimous, merged.alpha),
        fit is not None,
    )

"""What an audit shows.

It counts only once all of it is back, since people do the easy rows first. Its rows are judged by
their plain votes, never by a consensus in which the model has a say.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gbald._statistics import Estimate, estimate_mean, estimate_share
from gbald._typing import Array, Floats
from gbald.campaign._predictions import tally
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import BatchRecord
from gbald.io import classes_in


class Estimates(NamedTuple):
    """What an audit shows of the rows that were free when it was drawn."""

    batch: int
    rows: int
    skipped: int
    #: The share of guesses that were right; for numbers, their mean absolute error.
    model: Estimate
    #: The same for always giving the commonest label, or the median.
    baseline: Estimate
    #: By class or tag: its share of the rows, and the share of its rows that the model finds.
    shares: dict[str, Estimate]
    recalls: dict[str, Estimate]


class Unfinished(NamedTuple):
    """An audit of which only some ``rows`` are ``back``, and some may still be ``out``."""

    batch: int
    rows: int
    back: int
    out: int


def latest_audit(now: Snapshot) -> tuple[BatchRecord | None, list[Unfinished]]:
    """Return the latest audit that is all back, and those after it."""
    unfinished: list[Unfinished] = []
    for batch in reversed(now.audits):
        rows = {pick.row for pick in now.picks[batch.number]}
        labelled = len(rows & now.state.labels.keys())
        back = labelled + len(rows & now.state.skipped)
        if back == len(rows) and labelled:
            return batch, unfinished
        if back < len(rows):
            out = len(rows & now.state.pending.keys())
            unfinished.insert(0, Unfinished(batch.number, len(rows), back, out))
    return None, unfinished


def estimate(now: Snapshot, batch: BatchRecord, confidence: float) -> Estimates:
    """Return what a finished audit shows. Skipped rows stand for rows that have no answer."""
    picks = sorted(now.picks[batch.number], key=lambda pick: pick.score or 0)
    truths: list[Any] = [now.state.labels.get(pick.row, pick.guess) for pick in picks]
    guesses: list[Any] = [pick.guess for pick in picks]
    answered = np.array([pick.row in now.state.labels for pick in picks])
    # Batches of format version 1 do not say how many rows they were drawn from.
    inclusion = np.array([pick.probability or 1e-9 for pick in picks])
    counts = (batch.number, int(answered.sum()), int((~answered).sum()))
    if not now.settings.task.has_classes:
        values = np.array(truths)
        model, baseline = (
            estimate_mean(np.abs(values - other), inclusion, confidence, answered)
            for other in (np.array(guesses), np.median(values[answered]))
        )
        return Estimates(*counts, model, baseline, {}, {})

    def share(hits: Array, among: Array = answered) -> Estimate:
        return estimate_share(hits, inclusion, confidence, among)

    has, guessed = _members(truths, now.classes), _members(guesses, now.classes)
    return Estimates(
        *counts,
        share(np.array([truth == guess for truth, guess in zip(truths, guesses, strict=True)])),
        _commonest(truths, inclusion, confidence, answered),
        {name: share(has[name]) for name in now.classes},
        {
            name: share(guessed[name], among)
            for name in now.classes
            if (among := has[name] & answered).any()
        },
    )


def _members(labels: list[Any], classes: list[str]) -> dict[str, Array]:
    has = {name: np.zeros(len(labels), bool) for name in [*classes, *tally(labels)]}
    for place, label in enumerate(labels):
        for name in classes_in(label):
            has[name][place] = True
    return has


def _commonest(truths: list[Any], inclusion: Floats, confidence: float, among: Array) -> Estimate:
    """The largest share of any label. Some label leads by luck, so the low end allows for all."""
    places = {label: place for place, label in enumerate(dict.fromkeys(truths))}
    codes = np.array([places[truth] for truth in truths])
    hits = codes == np.bincount(codes, among / inclusion).argmax()
    strict = 1 - (1 - confidence) / len(places)
    low = estimate_share(hits, inclusion, strict, among).low
    return estimate_share(hits, inclusion, confidence, among)._replace(low=low)

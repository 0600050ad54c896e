"""What an audit shows.

An audit counts only once all of it is back, since people do the easy rows first. Its rows are
judged by their plain votes, never by a consensus in which the model has a say. It describes the
model and the free rows at the time when it was drawn, so its result says what has changed since.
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

#: An audit is out of date once the labels have grown or changed by more than this share.
_OUTDATED_SHARE = 0.25


class Estimates(NamedTuple):
    """What an audit shows of the model, and of the rows that were free, when it was drawn."""

    batch: int
    #: How many of its rows were labelled, and how many skipped.
    rows: int
    skipped: int
    #: The share of guesses that were right; for numbers, their mean absolute error.
    model: Estimate
    #: The same for always giving the commonest label, or the median.
    baseline: Estimate
    #: By class or tag: its share of the rows, and the share of its rows that the model finds.
    shares: dict[str, Estimate]
    recalls: dict[str, Estimate]
    #: How many labels the audited model had.
    labels: int
    #: How many were added, changed or removed since, not counting the audit's own.
    later_labels: int
    #: How many rows have joined the pool since. The audit says nothing about them.
    appended: int
    #: Whether the pool has grown, or the labels differ by over a quarter.
    is_outdated: bool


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
    given = now.audit_labels(batch)
    picks = sorted(given, key=lambda pick: pick.score or 0)
    truths: list[Any] = [pick.guess if given[pick] is None else given[pick] for pick in picks]
    guesses: list[Any] = [pick.guess for pick in picks]
    answered = np.array([given[pick] is not None for pick in picks])
    # Release 0.1 did not store the chances. They were equal, and tiny ones give wide intervals.
    inclusion = np.array([pick.probability or 1e-9 for pick in picks])
    shares, recalls = {}, {}

    def share(hits: Array, among: Array = answered) -> Estimate:
        return estimate_share(hits, inclusion, confidence, among)

    if now.settings.task.has_classes:
        model = share(np.array([a == b for a, b in zip(truths, guesses, strict=True)]))
        baseline = _commonest(truths, inclusion, confidence, answered)
        has, guessed = _members(truths, now.classes), _members(guesses, now.classes)
        for name in now.classes:
            shares[name] = share(has[name])
            if (has[name] & answered).any():
                recalls[name] = share(guessed[name], has[name] & answered)
    else:
        values = np.array(truths)
        model, baseline = (
            estimate_mean(np.abs(values - other), inclusion, confidence, answered)
            for other in (np.array(guesses), np.median(values[answered]))
        )

    before, labels = now.labels_before(batch), now.state.labels
    others = (before.keys() | labels.keys()) - {pick.row for pick in picks}
    later = sum(before.get(row) != labels.get(row) for row in others)
    appended = now.workspace.size - batch.details.get("rows", now.stored_size)
    return Estimates(
        batch=batch.number,
        rows=int(answered.sum()),
        skipped=int((~answered).sum()),
        model=model,
        baseline=baseline,
        shares=shares,
        recalls=recalls,
        labels=len(before),
        later_labels=later,
        appended=appended,
        is_outdated=appended > 0 or later > _OUTDATED_SHARE * len(before),
    )


def _members(labels: list[Any], classes: list[str]) -> dict[str, Array]:
    """Return, for each class or tag, which of the labels have it."""
    has = {name: np.zeros(len(labels), bool) for name in [*classes, *tally(labels)]}
    for place, label in enumerate(labels):
        for name in classes_in(label):
            has[name][place] = True
    return has


def _commonest(truths: list[Any], inclusion: Floats, confidence: float, among: Array) -> Estimate:
    """Estimate the share of the commonest label.

    A label may lead the sample by luck, so the low end is corrected for the number of labels.
    """
    places = {label: place for place, label in enumerate(dict.fromkeys(truths))}
    codes = np.array([places[truth] for truth in truths])
    hits = codes == np.bincount(codes, among / inclusion).argmax()
    strict = 1 - (1 - confidence) / len(places)
    low = estimate_share(hits, inclusion, strict, among).low
    return estimate_share(hits, inclusion, confidence, among)._replace(low=low)

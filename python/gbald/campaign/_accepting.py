"""Which of the model's guesses the audits let stand as labels.

A further audit draws all rows equally often, and adds to the evidence of the earlier ones. Once
the other labels have grown by a quarter, or the pool has grown, the next audit starts afresh, with
a new model and an error limit of its own.
"""

from __future__ import annotations

import math
from collections.abc import Set

import numpy as np

from gbald._checks import warn
from gbald._statistics import AuditedGuesses, AuditResult
from gbald._typing import Array, Indices
from gbald._wording import count
from gbald.campaign._predictions import Guess
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._status import latest_audit
from gbald.campaign._store import BatchRecord

#: A first audit of this many rows, divided by the error allowed, accepts most sure guesses.
_ROWS_TO_ACCEPT = 15
#: An audit starts again with a new model if labels from outside audits have grown by this share.
_NEW_MODEL_GROWTH = 0.25


def accepted_guesses(now: Snapshot, max_error: float, confidence: float) -> dict[int, Guess]:
    """Return the most guesses of which, at this confidence, at most ``max_error`` are wrong.

    They come from a model of the labels from before the audits, so it has not learnt the rows on
    which it is judged.
    """
    if not now.settings.task.has_classes:
        raise ValueError(
            "`accept=` counts wrong classes or tags, so it cannot be used in a regression."
        )
    audits = _audits_of_one_model(now)
    if not audits:
        raise ValueError(_why_no_audit(now, max_error))
    first, known = audits[0], now.labels_before(audits[0]).keys()
    model = now.fit({row: label for row, label in now.labels.items() if row in known})
    if model is None:
        advice = _first_audit(now, max_error)
        raise ValueError(f"the labels from before audit {first.number} are gone; try {advice}.")
    frame = _free_rows(now, first)
    guesses = model.guesses(frame)
    order = np.argsort([-guess.confidence for guess in guesses], kind="stable")
    rows, guesses = frame[order], [guesses[place] for place in order]
    # A removed row cannot be ranked, so an error in it counts as one among the surest guesses.
    removed = _errors_in_removed_rows(now, audits)
    rows = np.concatenate([np.array(list(removed), np.int64), rows])
    guesses = [*removed.values(), *guesses]

    answered = now.labels.keys() | now.state.skipped | now.state.disputed | removed.keys()
    is_answered = np.isin(rows, list(answered))
    # These are the plain votes, since the model has a say in how disputes are weighed.
    pairs = zip(rows.tolist(), guesses, strict=True)
    is_wrong = np.array([now.state.labels.get(row) != guess.label for row, guess in pairs])
    results = [_result(now, audit, rows, is_wrong) for audit in audits]
    is_open = ~is_answered & np.all([result.was_free for result in results], axis=0)
    audited = AuditedGuesses(is_open, is_wrong & is_answered, results, max_error, confidence)
    places = np.flatnonzero(is_open[: audited.accepted])

    if later := len(now.labels.keys() - known - _drawn_rows(now, audits)):
        warn(f"the audited model lacks {count(later, 'later label')}")
    if len(places) < is_open.sum() / 2:
        helpful = audited.helpful_audit(np.array([guess.confidence for guess in guesses]))
        warn(_advice(len(places), int(is_open.sum()), helpful))
    return {int(rows[place]): guesses[place] for place in places}


def _errors_in_removed_rows(now: Snapshot, audits: list[BatchRecord]) -> dict[int, Guess]:
    """Return the guesses that these audits did not confirm, of rows that have left the pool."""
    return {
        pick.row: Guess(pick.guess, pick.confidence or 0.0)
        for audit in audits
        for pick, label in now.audit_labels(audit).items()
        if pick.row in now.removed and pick.guess is not None and pick.guess != label
    }


def _audits_of_one_model(now: Snapshot) -> list[BatchRecord]:
    """Return the latest finished audits between which few other labels came, the oldest first."""
    answered = now.state.labels.keys() | now.state.skipped
    audits: list[BatchRecord] = []
    for audit in now.audits:
        rows = _drawn_rows(now, [audit])
        # Release 0.1 did not store which rows an audit was drawn from.
        if "taken" not in audit.details or not rows <= answered or rows <= now.state.skipped:
            continue
        if not _adds_to(audits, now, now.labels_before(audit).keys(), audit.details["rows"]):
            audits = []
        audits.append(audit)
    return audits


def would_add_to_audits(now: Snapshot) -> bool:
    """Say whether an audit that is drawn now would be judged together with earlier ones."""
    return _adds_to(_audits_of_one_model(now), now, now.state.labels.keys(), now.workspace.size)


def _adds_to(audits: list[BatchRecord], now: Snapshot, labelled: Set[int], size: int) -> bool:
    """Say whether an audit adds to these, if drawn with those ``labelled`` rows and pool size."""
    if not audits or size > audits[0].details["rows"]:
        return False
    known = now.labels_before(audits[0]).keys()
    return len(labelled - known - _drawn_rows(now, audits)) <= _NEW_MODEL_GROWTH * len(known)


def _drawn_rows(now: Snapshot, audits: list[BatchRecord]) -> set[int]:
    return {pick.row for audit in audits for pick in now.picks[audit.number]}


def _free_rows(now: Snapshot, audit: BatchRecord) -> Indices:
    """Return the rows from which an audit was drawn."""
    return np.setdiff1d(
        now.workspace.join_order[: audit.details["rows"]],
        np.array(audit.details["taken"], np.int64),
    )


def _result(now: Snapshot, audit: BatchRecord, rows: Indices, is_wrong: Array) -> AuditResult:
    chance_of = {pick.row: pick.probability for pick in now.audit_labels(audit)}
    caught = np.flatnonzero(np.isin(rows, list(chance_of)) & is_wrong)
    chances = np.array([chance_of[row] for row in rows[caught]], float)
    was_free = np.isin(rows, _free_rows(now, audit)) | np.isin(rows, list(chance_of))
    return AuditResult(was_free, caught, chances, audit.details["least_inclusion"])


def _advice(accepted: int, open_rows: int, helpful: tuple[int, int] | None) -> str:
    found = f"the audits vouch for {accepted:,} of {count(open_rows, 'guess', 'guesses')}"
    if helpful:
        size, likely = helpful
        return (
            f"{found}; {size:,} more audited rows would likely raise that to about {likely:,}, "
            f"and add to those so far: `gbald audit DIR -n {size}`"
        )
    return (
        f"{found}, and auditing more rows is unlikely to help; allow more errors, or improve the "
        "model with `gbald next` and then audit it again"
    )


def _first_audit(now: Snapshot, max_error: float) -> str:
    size = math.ceil(_ROWS_TO_ACCEPT / max_error)
    return f"`gbald audit DIR -n {size}`" if size < len(now.free) else "`gbald audit DIR`"


def _why_no_audit(now: Snapshot, max_error: float) -> str:
    finished, unfinished = latest_audit(now)
    needed = f"a newer audit than batch {finished.number}" if finished else "a finished audit"
    advice = f"try {_first_audit(now, max_error)}"
    if unfinished:
        last = unfinished[-1]
        advice = f"audit {last.batch} has {last.back} of {last.rows} rows back"
    return f"accepting the model's labels needs {needed}; {advice}."

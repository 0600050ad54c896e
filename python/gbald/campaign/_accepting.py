"""Which of the model's guesses an audit lets stand as labels."""

from __future__ import annotations

import math

import numpy as np

from gbald._checks import other_rows, warn
from gbald._statistics import count_accepted
from gbald._wording import count
from gbald.campaign._predictions import Guess
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._status import latest_audit

#: An audit of this many rows over the error allowed is large enough to accept most sure guesses.
_ROWS_TO_ACCEPT = 15


def accepted_guesses(now: Snapshot, max_error: float, confidence: float) -> dict[int, Guess]:
    """Return the most guesses of which, at this confidence, at most ``max_error`` are wrong.

    They come from a model of the rows that were out or back before the audit, which knows none of
    the rows that it is judged on.
    """
    if not now.settings.task.has_classes:
        raise ValueError("a number is never exactly right, so `accept=` is for classes and tags.")
    needed = math.ceil(_ROWS_TO_ACCEPT / max_error)
    enough = f"`gbald audit -n {needed}`" if needed < len(now.free) else "`gbald audit`"
    batch, unfinished = latest_audit(now)
    if batch is None or "taken" not in batch.details:
        last = unfinished[-1] if unfinished else None
        cure = f"audit {last.batch} has {last.back} of {last.rows} rows back" if last else None
        audit = f"a newer audit than batch {batch.number}" if batch else "a finished audit"
        raise ValueError(f"accepting the model's labels needs {audit}; {cure or f'try {enough}'}.")
    taken = set(batch.details["taken"])
    model = now.fit({row: label for row, label in now.labels.items() if row in taken})
    if model is None:
        raise ValueError(f"the labels from before audit {batch.number} are gone; try {enough}.")
    frame = other_rows(batch.details["rows"], np.fromiter(taken, np.int64))
    pairs = zip(frame.tolist(), model.guesses(frame), strict=True)
    surest = dict(sorted(pairs, key=lambda pair: -pair[1].confidence))
    answered = now.labels.keys() | now.state.skipped | now.state.disputed
    is_open = np.array([row not in answered for row in surest])
    is_wrong = np.array([now.state.labels.get(row) != g.label for row, g in surest.items()])
    drawn = {pick.row: pick.probability for pick in now.picks[batch.number]}
    caught = {i: drawn[row] for i, row in enumerate(surest) if row in drawn and is_wrong[i]}
    size = count_accepted(
        is_open,
        is_wrong & ~is_open,
        np.fromiter(caught, np.int64),
        np.array(list(caught.values()), float),
        least_inclusion=batch.details["least_inclusion"],
        max_error=max_error,
        confidence=confidence,
    )
    accepted = {row: guess for row, guess in list(surest.items())[:size] if row not in answered}
    if later := len(now.labels.keys() - taken - drawn.keys()):
        warn(f"the audited model lacks {count(later, 'later label')}; a new audit would use them")
    if not accepted and is_open.any():
        is_small = len(drawn) < needed < len(now.free)
        cure = f"a larger audit, such as {enough}," if is_small else "more labels and a new audit"
        cure = f"{cure} or a wider bound may help"
        if len(drawn) < needed and not is_small:
            cure = f"this bound takes an audit of about {needed:,} rows, so widen it"
        warn(f"audit {batch.number} cannot vouch for any guess; {cure}")
    return accepted

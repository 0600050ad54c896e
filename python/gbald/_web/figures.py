"""The figures in the side panel: accuracy or recall, agreement, and the verdict on stopping.

They are measured in a thread of their own, so that nobody waits for them.
"""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from gbald._wording import count
from gbald.campaign import Best, Snapshot, Status, estimate, measure, number_text, summary, tally

#: The thread rests this many times as long as it has measured, to leave the processor to others.
_REST = 3
_BEST_ROWS = 5
_NO_FIGURES: dict[str, Any] = {
    "hint": "",
    "doubts": [],
    "may_stop": False,
    "estimate": None,
    "agreement": None,
    "curve": None,
    "best": None,
}


class FigureWorker:
    """Measures snapshots, in one thread. Other threads may call ``figures``."""

    def __init__(self) -> None:
        #: The last snapshot that was measured, and its figures.
        self._latest: tuple[Snapshot | None, dict[str, Any]] = (None, _NO_FIGURES)
        self._next_time = 0.0

    def update(self, now: Snapshot) -> None:
        """Measure a snapshot, unless nothing has changed or the last measurement was just now."""
        last, _ = self._latest
        start = time.monotonic()
        if start < self._next_time or (last and _basis(last) == _basis(now)):
            return
        try:
            self._latest = (now, _figures(now, measure(now)))
        finally:
            end = time.monotonic()
            self._next_time = end + _REST * (end - start)

    def figures(self, counts: dict[str, Any]) -> dict[str, Any]:
        """Return the latest figures. ``counts`` are newer, and may withdraw the advice to stop."""
        measured, figures = self._latest
        if measured and figures["may_stop"] and _has_new_doubts(measured, counts):
            return {**figures, "may_stop": False, "hint": "The latest answers are being checked."}
        return figures


def _has_new_doubts(measured: Snapshot, counts: dict[str, Any]) -> bool:
    """Say whether there has been a skip, a dispute or a find since a snapshot was taken."""
    state, sought = measured.state, measured.settings.find
    found = tally(state.labels.values())[sought] if sought else 0
    return bool(
        counts["skipped"] > len(state.skipped)
        or counts["disputed"] > len(state.disputed)
        or dict(counts["counts"]).get(sought, 0) != found
    )


def _basis(now: Snapshot) -> object:
    """Return what the figures depend on."""
    return now.events, now.votes, now.decided, now.state.skipped, now.released, now.workspace.size


def _figures(now: Snapshot, status: Status) -> dict[str, Any]:
    said, search = summary(status), status.search
    figure, detail = _present_accuracy(now, status) or (said.figure, said.detail)
    return {
        "hint": said.hint,
        "doubts": said.doubts,
        "may_stop": said.may_stop,
        "estimate": {"title": said.title, "figure": figure, "detail": detail},
        "agreement": _agreement(status),
        "curve": {"read": search.read, "finds": search.curve} if search else None,
        "best": _best(status.best) if status.best and status.best.rows else None,
    }


def _best(best: Best) -> dict[str, Any]:
    """Return the ids and values of the best rows, and the best value after each round."""
    return {
        "rows": [[found.id, number_text(found.value)] for found in best.rows[:_BEST_ROWS]],
        "curve": [found.best_so_far for found in best.rounds],
    }


def _present_accuracy(now: Snapshot, status: Status) -> tuple[str, str] | None:
    """Return the present model's accuracy or mean error, and a sentence about it.

    An audit's own figure is that of the model when it was drawn, which may have had few labels.
    So the model is fitted to all labels but the audit's, and guesses the audit's rows again.
    """
    audit = status.estimates
    if audit is None or status.search or status.best or now.is_blind:
        return None
    picks = now.picks[audit.batch]
    rows = [pick.row for pick in picks]
    labels = {row: now.labels[row] for row in sorted(now.labels.keys() - set(rows))}
    model = now.fit(labels)
    if model is None:
        return None
    guessed_again = [
        pick._replace(guess=guess.label)
        for pick, guess in zip(picks, model.guesses(rows), strict=True)
    ]
    batch = next(batch for batch in now.audits if batch.number == audit.batch)
    scored = replace(now, picks={**now.picks, audit.batch: guessed_again})
    found = estimate(scored, batch, status.confidence).model

    number_format = ".0%" if now.settings.task.has_classes else ".3g"
    value, low, high = (format(number, number_format) for number in found)
    detail = (
        f"(between {low} and {high}, at {status.confidence:.0%} confidence) for the model of "
        f"{count(len(labels), 'label')}, tried on {count(audit.rows, 'other, random row')}."
    )
    if audit.appended:
        detail += f" It says nothing of the {count(audit.appended, 'row')} added since."
    return value, detail


def _agreement(status: Status) -> dict[str, str] | None:
    agreement = status.agreement
    if agreement is None:
        return None
    detail = (
        f"on the {count(agreement.rows, 'row')} that several people answered. Allowing for chance "
        f"it is {agreement.alpha:.2f}, where 1 is perfect (Krippendorff's alpha)."
    )
    return {
        "title": "Agreement",
        "figure": f"{agreement.unanimous / agreement.rows:.0%}",
        "detail": detail,
    }

"""The one rule that turns a row's answers into its label, whatever order they arrived in."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gbald._tasks import Label


class Vote(NamedTuple):
    """One answer about one row. A label of None is a skip, and a labeller of "" has no name."""

    row: int
    label: Label | None
    labeller: str = ""
    #: When it was given, in seconds since 1970, if that is known.
    time: float | None = None
    is_decision: bool = False


class Outcome(NamedTuple):
    """What a row's answers come to. There is no label after only skips, or on a tie."""

    label: Label | None
    is_disputed: bool = False
    #: Whether the label stands over the named answers, so that no weighing of them changes it.
    is_decided: bool = False

    @property
    def is_skipped(self) -> bool:
        """Whether the row has only been skipped."""
        return self.label is None and not self.is_disputed


def settle(votes: Iterable[Vote]) -> Outcome:
    """Return the outcome of one row's answers.

    The newest decision stands. Without one, each named labeller's newest answer is a vote, and
    the most votes win, or the median of numbers. An answer without a name takes no part in votes:
    it replaces all before it but a named decision. Any label beats a skip.
    """
    final: Vote | None = None  # the decision, or the answer without a name, that stands so far
    latest: dict[str, Label] = {}
    has_overruled = False
    for vote in sorted(votes, key=lambda vote: vote.time or 0.0):
        if vote.label is None:
            continue
        if vote.labeller and not vote.is_decision:
            latest[vote.labeller] = vote.label
            if final and not final.is_decision:
                final = None
            continue
        has_named_decision = final is not None and final.is_decision and bool(final.labeller)
        if vote.is_decision or not has_named_decision:
            has_overruled = has_overruled or vote.is_decision or bool(latest)
            final, latest = vote, {}
    if final:
        return Outcome(final.label, is_decided=has_overruled)
    tally = Counter(latest.values()).most_common()
    if len(tally) < 2:
        return Outcome(tally[0][0] if tally else None)
    if numbers := [label for label in latest.values() if isinstance(label, float)]:
        return Outcome(float(f"{statistics.median(numbers):.15g}"), is_disputed=True)
    return Outcome(tally[0][0] if tally[0][1] > tally[1][1] else None, is_disputed=True)

"""The one list of what is still open in a campaign.

``status`` does not advise stopping while the list has an entry. ``next`` hands out the rows in it,
and ``export`` marks them. All three call ``open_doubts``, so they agree.

A search hands out skipped rows and second readings at once. The other doubts, and rows that were
skipped twice, wait until its test passes on the remaining rows. Disputes go out as a review.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gbald._random import sample_rows
from gbald._wording import count, name_some, quote
from gbald.campaign._predictions import tally
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import FIND, PICKS, REVIEW
from gbald.io import fold
from gbald.strategies import may_mean, means_other_than

# The kinds of doubt. Exports write these words beside a row.
DISPUTED = "disputed"
SECOND_READING = "needs a second reading"
OTHER_WORDS = "answered in other words"
SKIPPED = "skipped"
UNDECIDED = "undecided"
RELEASED = "released unread"
NO_ABSTRACT = "no abstract"
APPENDED = "appended"
EDITED = "edited since it was labelled"

#: In a search, these labels leave open whether a row is relevant, even if they were declared.
_MAYBE = ("maybe", "unsure", "not sure", "unclear", "uncertain", "undecided", "unknown")


class Doubt(NamedTuple):
    """Some ``rows`` that keep a campaign from being finished, and a ``text`` that says why."""

    kind: str
    rows: list[int]
    text: str


def open_doubts(now: Snapshot) -> list[Doubt]:
    """Return the doubts that have rows, starting with those about labels that were given."""
    doubts = [_disputed(now), _edited(now), _second_readings(now)]
    if now.settings.find is None:
        doubts.append(_appended(now))
    else:
        doubts.append(_in_other_words(now, now.settings.find))
        doubts += [_undecided(now), _skipped(now), _released(now), _without_abstract(now)]
    return [doubt for doubt in doubts if doubt.rows]


def _avoided(now: Snapshot) -> set[int]:
    """Return the rows to avoid, or none if their file is unreadable: an export must not fail."""
    try:
        return now.avoided
    except (ValueError, OSError, ImportError):
        return set()


def _disputed(now: Snapshot) -> Doubt:
    rows = now.contested
    return Doubt(DISPUTED, rows, f"Labellers disagree on {count(len(rows), 'row')}.")


def _edited(now: Snapshot) -> Doubt:
    rows = now.edited
    text = f"The values of {count(len(rows), 'labelled row')} have been edited in the pool."
    return Doubt(EDITED, rows, text)


def _second_readings(now: Snapshot) -> Doubt:
    """As many rows as are missing from the share that two named labellers must have read."""
    rows: list[int] = []
    if now.settings.overlap:
        # Examples and the labels that the campaign began with are nobody's first reading.
        batches = [batch for batch in now.batches if batch.kind != REVIEW]
        picks = [pick for batch in batches for pick in now.picks[batch.number]]
        read = now.votes.keys() | ({pick.row for pick in picks} & now.state.labels.keys())
        read_once = {row for row in read - now.decided if len(now.votes.get(row, ())) < 2}
        wanted = math.floor(round(now.settings.overlap * len(read), 6))
        missing = max(wanted - (len(read) - len(read_once)), 0)
        already_out = read_once & now.out
        rest = np.array(sorted(read_once - already_out), np.int64)
        drawn = sample_rows(now.settings.seed, rest, missing, "second opinions").tolist()
        rows = [*sorted(already_out), *drawn][:missing]
    text = f"A second named labeller has yet to read {count(len(rows), 'row')}."
    return Doubt(SECOND_READING, rows, text)


def _in_other_words(now: Snapshot, target: str) -> Doubt:
    """Rows whose label may be another word for the class that is sought.

    A class surely means something else if it was declared, or if it is a plain "no". Where no such
    class is in use, the commonest other label stands for the rows that are not sought, unless it is
    a plain "yes". ``teach`` refuses unclear labels, but earlier releases took them.
    """
    others = [name for name, _ in tally(now.state.labels.values()).most_common() if name != target]
    declared = now.settings.classes
    others = [name for name in others if fold(name) not in _MAYBE]
    unclear = [n for n in others if n not in declared and not means_other_than(n, target)]
    if others and unclear == others and not may_mean(others[0], target):
        unclear = unclear[1:]
    rows = [row for row, label in now.state.labels.items() if label in unclear]
    text = (
        f"Only {quote(target)} counts as found, but {name_some(unclear)} is the label of "
        f"{count(len(rows), 'row')}, and may mean the same."
    )
    return Doubt(OTHER_WORDS, rows, text)


def _undecided(now: Snapshot) -> Doubt:
    names = [name for name in now.classes if fold(name) in _MAYBE and name != now.settings.find]
    rows = [row for row, label in now.state.labels.items() if label in names]
    text = f"A clear answer is needed for {count(len(rows), 'row')} labelled {name_some(names)}."
    return Doubt(UNDECIDED, rows, text)


def _skipped(now: Snapshot) -> Doubt:
    rows = sorted(now.state.skipped)
    text = f"An answer is needed for {count(len(rows), 'skipped row')}, which may be relevant."
    return Doubt(SKIPPED, rows, text)


def _released(now: Snapshot) -> Doubt:
    """Rows that ranked above some that were read, and were released without a label.

    The doubt ends when a batch comes back that was picked while these rows were free again.
    """
    passed_over: list[int] = []
    unread: list[int] = []
    last_step = 0
    for batch in now.batches:
        picks = [p for p in now.picks[batch.number] if batch.strategy == FIND and not p.is_second]
        for pick in picks:
            if pick.is_answered:
                passed_over += unread
                unread = []
            else:
                unread.append(pick.row)
        if any(pick.is_answered for pick in picks) and not any(pick.is_out for pick in picks):
            last_step = batch.step
    taken = now.state.taken | _avoided(now)
    rows = [
        row
        for row in dict.fromkeys(passed_over)
        if row not in taken and now.released.get(row, 0) > last_step
    ]
    text = f"The ranking put {count(len(rows), 'released row')} above rows that have been read."
    return Doubt(RELEASED, rows, text)


def _without_abstract(now: Snapshot) -> Doubt:
    state = now.state
    answered = state.labels.keys() | state.skipped | state.disputed | _avoided(now)
    rows = [row for row in now.workspace.without_abstract if row not in answered]
    text = (
        f"The ranking cannot judge {count(len(rows), 'unread record')} without an abstract, so "
        "each must be read."
    )
    return Doubt(NO_ABSTRACT, rows, text)


def _appended(now: Snapshot) -> Doubt:
    """Rows that were added to the pool after the last batch that has come back was picked."""
    sizes = [
        batch.details["rows"]
        for batch in now.batches
        if "rows" in batch.details  # Release 0.1 did not store it.
        and (batch.kind == PICKS or batch.strategy == now.settings.strategy)
        and any(pick.is_answered for pick in now.picks[batch.number])
    ]
    added = sorted(now.workspace.join_order[max(sizes, default=now.stored_size) :].tolist())
    settled = now.state.labels.keys() | now.state.skipped | _avoided(now)
    rows = [row for row in added if row not in settled]
    text = f"The labels so far were chosen before {count(len(rows), 'row')} joined the pool."
    return Doubt(APPENDED, rows, text)

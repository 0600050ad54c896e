"""How far a search for one class has come, and whether it may stop.

The test takes the rows read last for random draws from those that were left. So a relevant row
counts wherever it was found, but an irrelevant one is evidence only if the ranking or chance chose
it from today's pool, and every row before it is back.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gbald._statistics import assured_recall, misses_to_stop, recall_test
from gbald._typing import Array
from gbald._wording import count, name_some, quote
from gbald.campaign._picking import FIND, RANDOM
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import AUDIT, REVIEW
from gbald.io import classes_in, rows_without_abstract

#: Relevant rows are taken to be growing commoner below this p-value.
_RISING = 0.01


class Search(NamedTuple):
    """The rows of the class ``target`` that were ``found`` among those ``read``."""

    target: str
    found: int
    read: int
    #: For each row found, how many had been read by then.
    curve: list[int]
    recall: float
    p_value: float
    #: Whether the test passes, and no assumption of it is known to fail.
    may_stop: bool
    #: The highest recall that the test accepts.
    assured: float
    #: How many more must be read, with none found, for the test to pass.
    misses_to_stop: int
    #: Where the test's assumptions do not hold.
    caveats: list[str]


def measure_search(now: Snapshot, target: str, recall: float, confidence: float) -> Search:
    """Apply the test to the rows in the order in which they were picked."""
    hits = {row for row, label in now.labels.items() if target in classes_in(label)}
    order, fair = _reading(now)
    awaited = next((i for i, row in enumerate(order) if row in now.state.pending), len(order))
    read = [row for row in order if row in now.labels]
    counted = [
        row
        for place, row in enumerate(order)
        if row in hits or (place < awaited and row in fair and row in now.labels)
    ]
    unfair = now.labels.keys() - fair - hits
    outcomes = np.array([row in hits for row in counted], bool)
    size = now.workspace.size - len(unfair)
    p_value = recall_test(outcomes, size, recall=recall)

    is_rising = len(read) < now.workspace.size and _is_rising(outcomes)
    early = len(read) - len(counted) - len(unfair)
    late = len(unfair & {pick.row for picks in now.picks.values() for pick in picks})
    return Search(
        target,
        len(hits),
        len(read),
        [place for place, row in enumerate(read, start=1) if row in hits],
        recall,
        p_value,
        p_value < 1 - confidence and not is_rising,
        assured_recall(outcomes, size, confidence),
        misses_to_stop(outcomes, size, recall, confidence),
        _caveats(now, is_rising, early, late),
    )


def _caveats(now: Snapshot, is_rising: bool, early: int, late: int) -> list[str]:
    caveats = []
    if is_rising:
        caveats.append(
            "Relevant rows are turning up more often than before, so the ranking may be worse "
            "than random, and the test does not hold."
        )
    if early:
        caveats.append(
            f"Rows that were picked earlier are still out, so the test leaves out "
            f"{count(early, 'later answer')}."
        )
    if late:
        caveats.append(
            f"The test leaves out {count(late, 'row')} that another strategy picked, or that were "
            "read before the pool grew."
        )
    if skipped := len(now.state.skipped):
        caveats.append(
            f"It takes {count(skipped, 'skipped row')} for unread, and for no likelier to be "
            "relevant than the rest."
        )
    source = now.workspace.source
    if bare := [row for row in rows_without_abstract(source.table) if row not in now.labels]:
        caveats.append(
            f"Records without an abstract can rank too low, so read the {len(bare):,} still unread "
            f"before you stop: {name_some(source.ids[row] for row in bare)}."
        )
    if disputed := len(now.state.disputed):
        caveats.append(f"It takes every label for right, but {disputed:,} are disputed.")
    return caveats


def _reading(now: Snapshot) -> tuple[list[int], set[int]]:
    """Return the rows that are answered or out, in order, and those that were picked fairly."""
    when: dict[int, tuple[int, int]] = {}
    for step, row, label in now.events:
        if label is not None:
            when.setdefault(row, (step, 0))
    is_fair = {}
    for batch in now.batches:
        is_drawn = batch.kind == AUDIT or batch.strategy in (FIND, RANDOM)
        for place, pick in enumerate(now.picks[batch.number]):
            if batch.kind != REVIEW and not pick.is_second:
                when[pick.row] = (batch.step, place)
                is_fair[pick.row] = is_drawn and batch.details.get("rows") == now.workspace.size
    order = sorted(now.state.taken, key=lambda row: (*when.get(row, (0, 0)), row))
    return order, {row for row, fair in is_fair.items() if fair}


def _is_rising(outcomes: Array) -> bool:
    """Whether the later half of the reading, from the first find on, is the richer one."""
    from scipy.stats import hypergeom

    since = outcomes[outcomes.argmax() + 1 :] if outcomes.any() else outcomes[:0]
    later = since[len(since) // 2 :]
    if not later.any():
        return False
    return bool(hypergeom.sf(later.sum() - 1, len(since), since.sum(), len(later)) < _RISING)


def verdict(search: Search, confidence: float) -> str:
    """Say in plain words whether the wanted recall has been reached."""
    found = f"Found {search.found:,} {quote(search.target)} in {count(search.read, 'row')} read."
    wanted = f"{100 * search.recall:g}% recall"
    sure = f"with {100 * confidence:g}% confidence (p = {search.p_value:.2g})"
    if search.may_stop:
        answer = f"{wanted} has been reached {sure}, so you can stop."
    elif not search.misses_to_stop:
        answer = f"It is unknown whether {wanted} has been reached."
    else:
        answer = (
            f"{wanted} is not yet shown {sure}; so far {search.assured:.0%} is. It would be after "
            f"{count(search.misses_to_stop, 'more row')} without a find."
        )
    return " ".join([found, answer, *search.caveats])

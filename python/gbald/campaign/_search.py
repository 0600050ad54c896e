"""How far a search for one class has come, and whether it may stop.

The statistical test treats the rows that were read last as random draws from the rows that were
left. A relevant row counts wherever it was found. An irrelevant row is evidence only if the ranking
or chance chose it from the present pool, and every row that was picked before it has come back.

The test says nothing about rows that the ranking cannot judge, or that got no clear answer. Those
are left out of it, and are open doubts until someone has read them.

A relevant row still counts after it has been removed from the pool. Without it, the rows that were
read around it would look like a long run without a find.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gbald._statistics import assured_recall, misses_to_stop, recall_test
from gbald._typing import Array
from gbald._wording import count, quote
from gbald.campaign._doubts import Doubt
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import ASKED_AGAIN, AUDIT, FIND, RANDOM, REVIEW

#: The confidence level of the test, unless the user gives another.
CONFIDENCE = 0.95
#: Below this p-value, relevant rows are turning up more often than they did earlier.
_RISING_LEVEL = 0.01


class Search(NamedTuple):
    """The rows of the class ``target`` that were ``found`` among those ``read``."""

    target: str
    found: int
    read: int
    #: For each row that was found, how many rows had been read by then.
    curve: list[int]
    #: The share of the relevant rows that is to be found.
    recall: float
    #: The test's p-value. It is 1 while a doubt is open.
    p_value: float
    #: Whether the test passes, no doubt is open, and no assumption of the test is known to fail.
    may_stop: bool
    #: The highest recall that the test accepts, if every row in doubt should be relevant.
    assured: float
    #: How many more ranked rows must be read, with none found, for the test to pass.
    misses_to_stop: int
    #: The open doubts, and the answers that the test could not use, in sentences.
    caveats: list[str]


class _Evidence(NamedTuple):
    """What the test is applied to."""

    #: The labelled rows, in the order in which they were picked.
    read: list[int]
    found: set[int]
    #: Whether each row that the test counts is relevant, and the number of rows that it is about.
    outcomes: Array
    size: int
    #: Irrelevant rows that do not count yet, because a row before them is still out.
    early: int
    #: Irrelevant rows that were handed out, but not by the ranking of the present pool.
    unranked: int


def passes_apart_from_doubts(now: Snapshot, target: str) -> bool:
    """Say whether the ranked rows have been read far enough for the campaign's recall."""
    evidence = _evidence(now, target)
    p_value = recall_test(evidence.outcomes, evidence.size, recall=now.settings.recall)
    return p_value < 1 - CONFIDENCE


def measure_search(
    now: Snapshot, target: str, doubts: list[Doubt], recall: float, confidence: float
) -> Search:
    """Apply the test to the rows in the order in which they were picked."""
    evidence = _evidence(now, target)
    read, found, outcomes, size = evidence.read, evidence.found, evidence.outcomes, evidence.size
    p_value = 1.0 if doubts else recall_test(outcomes, size, recall=recall)
    is_rising = len(outcomes) < size and _is_rising(outcomes)
    assured = assured_recall(outcomes, size, confidence)
    if assured and (in_doubt := {row for doubt in doubts for row in doubt.rows} - found):
        most_relevant = len(found) / assured + len(in_doubt)
        assured = math.floor(100 * len(found) / most_relevant) / 100
    return Search(
        target=target,
        found=len(found),
        read=len(read),
        curve=[place for place, row in enumerate(read, start=1) if row in found],
        recall=recall,
        p_value=p_value,
        may_stop=p_value < 1 - confidence and not is_rising,
        assured=assured,
        misses_to_stop=misses_to_stop(outcomes, size, recall, confidence),
        caveats=[*(doubt.text for doubt in doubts), *_caveats(evidence, is_rising)],
    )


def _evidence(now: Snapshot, target: str) -> _Evidence:
    labels, state = now.labels, now.state
    removed_finds = {row for row, removed in now.removed.items() if removed.label == target}
    found = {row for row, label in labels.items() if label == target} | removed_finds
    order, is_ranked = _order_of_picking(now, removed_finds)
    without_abstract = set(now.workspace.without_abstract)
    unclear = state.skipped | (state.disputed - labels.keys())
    not_ranked = {row for row in labels if not is_ranked.get(row)} - found - without_abstract
    left_out = without_abstract | unclear | not_ranked | now.avoided

    # Relevant records without an abstract add to what was found, but were not drawn by the ranking.
    outcomes = [True] * len(found & without_abstract)
    size = now.workspace.size + len(removed_finds) - len(left_out) + len(outcomes)
    early, is_waiting = 0, False
    for row in order:
        if row in left_out:
            continue
        if row in state.pending:
            is_waiting = True
        elif row in found or not is_waiting:
            outcomes.append(row in found)
        else:
            early += 1
    read = [row for row in order if row in labels or row in removed_finds]
    unranked = len(not_ranked & is_ranked.keys())
    return _Evidence(read, found, np.array(outcomes, bool), size, early, unranked)


def _order_of_picking(now: Snapshot, removed: set[int]) -> tuple[list[int], dict[int, bool]]:
    """Return the rows that are answered or out, in order, and how those in a batch were chosen.

    The second value says whether the ranking or chance chose the row from the present pool. A row
    that was in no batch, or has been ``removed``, has the place at which it was first answered.
    """
    position = {row: (now.removed[row].step, 0) for row in removed}
    for step, row, label in now.events:
        if label is not None:
            position.setdefault(row, (step, 0))
    is_ranked = {}
    for batch in now.batches:
        is_drawn = batch.kind == AUDIT or batch.strategy in (FIND, RANDOM)
        asked_again = set(batch.details.get(ASKED_AGAIN, ()))
        for place, pick in enumerate(now.picks[batch.number]):
            if batch.kind != REVIEW and not pick.is_second and pick.row not in asked_again:
                position[pick.row] = (batch.step, place)
                is_ranked[pick.row] = is_drawn and batch.details.get("rows") == now.workspace.size
    order = sorted(now.state.taken | removed, key=lambda row: (*position.get(row, (0, 0)), row))
    return order, is_ranked


def _is_rising(outcomes: Array) -> bool:
    """Say whether, after the first find, the later half of the rows read has clearly more finds."""
    from scipy.stats import hypergeom

    if not outcomes.any():
        return False
    since_first = outcomes[outcomes.argmax() + 1 :]
    later = since_first[len(since_first) // 2 :]
    if not later.any():
        return False
    p_value = hypergeom.sf(later.sum() - 1, len(since_first), since_first.sum(), len(later))
    return bool(p_value < _RISING_LEVEL)


def _caveats(evidence: _Evidence, is_rising: bool) -> list[str]:
    caveats = []
    if is_rising:
        caveats.append(
            "Relevant rows are turning up more often than before, so the ranking may be worse "
            "than random, and the test does not hold."
        )
    if evidence.early:
        caveats.append(
            "Rows that were picked earlier are still out, so the test leaves out "
            f"{count(evidence.early, 'later answer')}."
        )
    if evidence.unranked:
        caveats.append(
            f"The test leaves out {count(evidence.unranked, 'row')} that another strategy picked, "
            "or that were read before the pool grew or an unread row was edited."
        )
    return caveats


def describe_search(search: Search, confidence: float) -> str:
    """Say in plain words whether the wanted recall has been reached."""
    found = f"Found {search.found:,} {quote(search.target)} in {count(search.read, 'row')} read."
    goal, level = f"{100 * search.recall:g}% recall", f"{100 * confidence:g}% confidence"
    if search.may_stop:
        advice = (
            f"{goal} has been reached with {level} (p = {search.p_value:.2g}), so you can stop."
        )
    elif not search.misses_to_stop:
        advice = f"Do not stop yet: it is unknown whether {goal} has been reached."
    elif not search.assured:
        advice = "Keep reading: too few rows have been read to estimate recall."
    else:
        advice = (
            f"Keep reading: with {level}, recall is at least {search.assured:.0%} so far. The test "
            f"for {goal} would pass after {count(search.misses_to_stop, 'more row')} without a "
            "find."
        )
    return f"{found} {advice}"

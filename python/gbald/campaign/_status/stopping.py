"""Whether more labels still help, judged by how much the predictions changed in recent rounds.

Audited rows, and those confirmed in the page's grid, are left out. They were not chosen to teach
the model, so a round of them would look like a reason to stop.

The models of earlier rounds are compared on a sample of the pool. Small batches are merged, so that
each step adds at least a tenth of the labels. The advice is to stop after two steps that each
changed under 2% of the predictions. Beyond 2,000 labels, one step of 40% of the labels decides.
There is no such advice while new classes turn up, while a rare class is still being found or its
predictions still move, or while any row is in doubt.
"""

from __future__ import annotations

import itertools
from collections import Counter
from typing import NamedTuple

from gbald._tasks import Label
from gbald._typing import Indices
from gbald._wording import count, name_some, quote
from gbald.campaign._predictions import tally
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import GRID
from gbald.io import classes_in

#: Steps that change fewer predictions than this count as settled.
SETTLED = 0.02
#: A class is rare when it has less than this part of an even share.
_RARE = 1 / 3
#: A rare class is unsettled when this share of its rows is gained or lost.
_UNSETTLED_SHARE = 0.15
#: At most this many earlier models are fitted, to about ``_BUDGET`` labels in all.
_MAX_STEPS = 8
_BUDGET = 4000
#: Each earlier model has at most this share of the next one's labels. With more labels than half
#: of the budget, there is one long step in place of two short ones.
_STEP, _LONG_STEP = 0.9, 0.6

Stage = dict[int, Label]


class Change(NamedTuple):
    """The share of the pool whose prediction changed between two label counts."""

    labels_before: int
    labels_after: int
    share: float


class Verdict(NamedTuple):
    """Recent changes, what they suggest, and whether that is to stop."""

    changes: list[Change]
    hint: str
    is_settled: bool


def judge(now: Snapshot, sample: Indices, *, has_doubts: bool) -> Verdict:
    """Compare the predictions of successive models on a ``sample`` of the pool."""
    is_large = len(now.labels) > _BUDGET / 2
    stages = _stages(now, is_large)
    guesses: list[list[Label]] = []
    for stage in reversed(stages):  # The newest is first, since its model may be fitted already.
        fit = now.model if stage == now.labels else now.fit(stage)
        guesses.insert(0, [guess.label for guess in fit.guesses(sample)] if fit else [])
    changes = [
        Change(len(before), len(after), now.settings.task.share_changed(old, new, now.tolerance))
        for (before, old), (after, new) in itertools.pairwise(zip(stages, guesses, strict=True))
        if old and new and before
    ]
    if not (changes and guesses[-1] and guesses[-2]):
        hint = "Too early to say: it takes two rounds of labels"
        if stages[-1] != now.labels:
            hint += " besides audits"
        previous = stages[-2] if len(stages) > 1 else stages[-1]
        if now.classes and len(tally(previous.values())) < 2:
            hint += ", in two classes or more"
        return Verdict(changes, f"{hint}.", False)

    last = changes[-1]
    facts = (
        f"The last {count(last.labels_after - last.labels_before, 'label')} changed "
        f"{last.share:.1%} of the predictions"
    )
    before, after = tally(stages[-2].values()), tally(stages[-1].values())
    if new := len(after.keys() - before.keys()):
        hint = f"{facts} and found {count(new, 'new class', 'new classes')}: keep labelling."
    elif last.share >= SETTLED:
        hint = f"{facts}: more labels are still likely to help."
    elif rare := _rare_class(now, before, after, guesses[-2], guesses[-1]):
        hint = f"{facts}, but {rare}: keep labelling."
    elif not is_large and (len(changes) < 2 or changes[-2].share >= SETTLED):
        hint = f"{facts}. If the next round is as quiet, consider stopping."
    elif has_doubts:
        hint = f"{facts}: the predictions have settled, but do not stop yet."
    else:
        earlier = "" if is_large else f", and those before {changes[-2].share:.1%}"
        unseen = sorted(set(now.classes) - tally(now.labels.values()).keys())
        caveat = "a rare kind of row may still be unseen"
        if unseen:
            caveat = f"no row is labelled {name_some(unseen)}"
        hint = (
            f"{facts}{earlier}: the predictions have settled, so consider stopping. Settled does "
            f"not mean right, and {caveat}."
        )
        return Verdict(changes, hint, True)
    return Verdict(changes, hint, False)


def _stages(now: Snapshot, is_large: bool) -> list[Stage]:
    """Return the labels as they stood after some steps, the present last.

    Each stage has a tenth fewer labels than the next, or less still: a handful of labels changes
    little, and would look like a reason to stop.
    """
    audits = [batch for batch in now.audits if batch.strategy != now.settings.strategy]
    grids = [batch for batch in now.batches if batch.strategy == GRID]
    audited = {pick.row for batch in audits + grids for pick in now.picks[batch.number]}
    events = [event for event in now.events if event[1] not in audited]
    seen: set[int] = set()
    ends = {}  # For each step, the position of its last event and the number of labels then.
    for position, (step, row, label) in enumerate(events, start=1):
        if label is None:
            seen.discard(row)
        else:
            seen.add(row)
        ends[step] = (position, len(seen))
    stages = [{row: label for row, label in now.labels.items() if row not in audited}]
    spent, step_back = 0, _LONG_STEP if is_large else _STEP
    for position, size in reversed(ends.values()):
        if len(stages) > (1 if is_large else _MAX_STEPS) or (spent and spent + size > _BUDGET):
            break
        if 0 < size <= step_back * len(stages[0]):
            latest = {row: label for _, row, label in events[:position]}
            stages.insert(0, {row: label for row, label in latest.items() if label is not None})
            spent += size
    if is_large:  # With the audited rows in both stages, the campaign's model is the last one.
        kept = {row: now.labels[row] for row in audited & now.labels.keys()}
        return [stage | kept for stage in stages]
    return stages


def _rare_class(
    now: Snapshot, before: Counter[str], after: Counter[str], old: list[Label], new: list[Label]
) -> str | None:
    """Describe a rare class that is still changing, though too few rows change to show it."""
    predicted, added = tally(new), after - before
    moved = Counter(
        name for a, b in zip(old, new, strict=True) for name in {*classes_in(a)} ^ {*classes_in(b)}
    )
    for name in sorted(after, key=lambda name: -added[name]):
        share = predicted[name] / len(new)
        if share >= _RARE / max(len(after), 2):
            continue
        in_pool = max(share * now.workspace.size, after[name])
        if added[name] > max(1, 2 * share * added.total(), SETTLED * in_pool):
            return (
                f"they hold {added[name]:,} of the {after[name]:,} rows of the rare {quote(name)}"
            )
        if moved[name] > max(2, _UNSETTLED_SHARE * predicted[name]):
            return f"the rows taken for the rare {quote(name)} are still changing"
    return None

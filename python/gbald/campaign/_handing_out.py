"""Choose a batch and send it, with the notes and the suggestions that go with it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from gbald._wording import count, quote
from gbald.campaign._batches import Batch, BatchPlan, Delivery, batch_numbered, send, send_again
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import (
    ASKED_AGAIN,
    PICKS,
    RANDOM,
    REVIEW,
    Taken,
    transaction,
)


def hand_out(folder: Path, choose: Callable[[Snapshot], BatchPlan], delivery: Delivery) -> Batch:
    """Choose a batch and send it, or choose again if its rows were taken meanwhile."""
    delivery.check(folder)
    workspace = Workspace.open(folder)
    now = Snapshot.take(workspace)
    while True:
        try:
            plan = _with_suggestions(now, choose(now), delivery)
            batch = send(folder, now.workspace.source, now.workspace.revision, plan, delivery)
            break
        except Taken:
            before, now = now, Snapshot.take(now.workspace)
            if (now.state, now.picks) == (before.state, before.picks):
                raise  # No other command was at work, so another try would end in the same way.
    batch.notes.extend(plan.notes)
    if now.settings.find:
        batch.notes.append(f"label each row {' or '.join(map(quote, now.classes))}")
    if plan.kind == REVIEW:
        batch.notes.append("each answer in this batch is a decision, which overrules all votes")
    if again := (plan.details or {}).get(ASKED_AGAIN):
        batch.notes.append(f"asking again about {count(len(again), 'row')} without a clear answer")
    if pending := len(now.state.pending):
        batch.notes.append(f"still pending from before: {count(pending, 'row')}")
    batch.notes[:0] = [note for note in workspace.notes if note not in batch.notes]
    return batch


def hand_out_again(folder: Path, number: int, delivery: Delivery) -> Batch:
    """Send the rows of a batch that are still out again."""
    now = Snapshot.take(Workspace.open(folder))
    with transaction(folder) as store:
        record, picks = batch_numbered(store, number), store.picks(number)
    places = [place for place, pick in enumerate(picks) if pick.is_out]
    if not places:
        raise ValueError(f"no row of batch {number} is pending; `gbald next` picks new ones.")
    columns = {
        name: [cells[place] for place in places]
        for name, cells in record.details.get("columns", {}).items()
    }
    out = [picks[place] for place in places]
    plan = BatchPlan(record.kind, record.strategy, out, record.labeller, columns=columns)
    plan = _with_suggestions(now, plan, delivery)
    batch = send_again(folder, now.workspace.source, now.workspace.revision, plan, delivery, number)
    batch.notes[:0] = now.workspace.notes
    return batch


def _with_suggestions(now: Snapshot, plan: BatchPlan, delivery: Delivery) -> BatchPlan:
    """Add the model's guesses for Label Studio. Audits and second opinions must not show them."""
    if now.is_blind or not delivery.is_tasks or plan.kind != PICKS or plan.strategy == RANDOM:
        return plan
    rows = [pick.row for pick in plan.picks if not pick.is_second]
    return plan._replace(suggestions=now.guesses(rows))

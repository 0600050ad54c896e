"""Choose the rows of a batch, an audit or a review, and hand them out.

No lock is held while rows are chosen. An audit stores each row's guess and its chance of being
drawn when the row goes out, so no later label can change them.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gbald._checks import clamp_picks
from gbald._random import sample_rows
from gbald._select import select
from gbald._selection import Selection
from gbald._statistics import draw_audit
from gbald._tasks import labels_by_row
from gbald._typing import Data
from gbald._wording import count, quote
from gbald.campaign._batches import Batch, BatchPlan, Delivery, batch_numbered, send, send_again
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import AUDIT, PICKS, REVIEW, Pick, Taken, transaction
from gbald.io import StrPath, label_text, on_cluster, read_probs
from gbald.strategies import Find, Random, Strategy, resolve

RANDOM, FIND = "random", "find"


class NothingToHandOut(ValueError):
    """No row is left for a batch of this kind."""


class PickOptions(NamedTuple):
    """The arguments of ``Campaign.next`` that say how to pick."""

    strategy: str | Strategy | None = None
    probs: StrPath | Data | None = None
    scheduler: str | None = None
    device: str | None = None
    progress: bool = False


def pick(now: Snapshot, n: int, labeller: str = "", how: PickOptions = PickOptions()) -> BatchPlan:  # noqa: B008
    """Choose ``n`` rows. A share of them are those that need ``labeller``'s second opinion."""
    name, strategy = _strategy(now, how.strategy)
    is_sample = name == RANDOM  # If that was asked for, nothing else may be mixed in.
    seconds = [] if is_sample and how.strategy else _second_opinions(now, n, labeller)
    picks = []
    if not seconds:
        check_free(now)
    if len(seconds) < n and len(now.free):
        chosen = _select(now, n - len(seconds), strategy, how)
        picks = list(map(Pick, chosen.indices.tolist(), chosen.scores.tolist()))
    if is_sample and not seconds and (guesses := now.guesses([pick.row for pick in picks])):
        chance = len(picks) / len(now.free)
        picks = [Pick(pick.row, pick.score, *guesses[pick.row], chance) for pick in picks]
        return BatchPlan(AUDIT, name, picks, labeller, details=frame_details(now, chance))
    # Spread through the batch, so that they get the same care as the rest.
    for place, row in enumerate(seconds, start=1):
        picks.insert(place * n // (len(seconds) + 1), Pick(row, is_second=True))
    return BatchPlan(PICKS, name, picks, labeller, details={"rows": now.workspace.size})


def check_free(now: Snapshot) -> None:
    """Refuse to go on if no row is free."""
    if not len(now.free):
        state = now.state
        cure = "teach or release those" if state.pending or state.skipped else None
        raise NothingToHandOut(
            f"no row is free: {len(state.labels.keys() | state.disputed):,} are labelled, "
            f"{len(state.pending):,} pending and {len(state.skipped):,} skipped; "
            f"{cure or 'append rows to the pool'}."
        )


def next_seed(now: Snapshot) -> int:
    """Return the seed of the next batch."""
    return (now.settings.seed + len(now.batches)) % 2**64


def frame_details(now: Snapshot, least_inclusion: float) -> dict[str, Any]:
    """Return what an audit keeps about the rows that it was drawn from."""
    taken = sorted(now.state.taken)
    return {"rows": now.workspace.size, "taken": taken, "least_inclusion": least_inclusion}


def _strategy(now: Snapshot, given: str | Strategy | None) -> tuple[str, Strategy]:
    strategy = now.settings.strategy if given is None else given
    if strategy == FIND and now.settings.find is not None:
        return FIND, Find(now.settings.find, query=now.workspace.query)
    chosen = resolve(strategy)
    name = strategy if isinstance(strategy, str) else type(strategy).__name__
    return {Random: RANDOM, Find: FIND}.get(type(chosen), name), chosen


def _second_opinions(now: Snapshot, n: int, labeller: str) -> list[int]:
    """Draw as many as keep the share of rows with two labellers at the campaign's ``overlap``."""
    overlap = now.settings.overlap
    if not (labeller and overlap):
        return []
    with transaction(now.workspace.folder) as store:
        wanting = np.array(sorted(store.needs_second(labeller)), np.int64)
    named = [pick for b in now.batches if b.labeller for pick in now.picks[b.number]]
    standing = [pick for pick in named if pick.is_out or pick.row in now.votes]
    seconds = sum(pick.is_second for pick in standing)
    firsts = len(standing) - seconds
    due = overlap * firsts - seconds
    if len(now.free):  # Each new row of this batch adds to what is due.
        due = (due + overlap * n) / (1 + overlap)
    size = min(max(round(due), 0), n)
    return list(sample_rows(next_seed(now), wanting, size, "second opinions").tolist())


def _select(now: Snapshot, n: int, strategy: Strategy, how: PickOptions) -> Selection:
    source, probs, labels = now.workspace.source, how.probs, now.labels
    if isinstance(probs, str | os.PathLike):
        probs = read_probs(Path(probs), source.ids, source.id_name)
    with on_cluster(how.scheduler, source) as X:
        return select(
            X,
            n,
            labels=labels_by_row(labels, len(source), now.settings.task),
            probs=probs,
            pending=sorted(now.state.taken - labels.keys()) or None,
            strategy=strategy,
            task=now.settings.task.name,
            metric=now.settings.metric,
            seed=next_seed(now),
            device=how.device,
            progress=how.progress,
        )


def plan_audit(now: Snapshot, n: int, labeller: str = "") -> BatchPlan:
    """Draw free rows, the more often the less sure the model is of them."""
    check_free(now)
    guesses = now.required_model("an audit needs").guesses(now.free)
    sureness = np.array([guess.confidence for guess in guesses])
    if not now.settings.task.has_classes:  # The confidence of a number is no probability.
        sureness = np.zeros(len(guesses))
    sample = draw_audit(sureness, clamp_picks(n, len(guesses)), next_seed(now))
    stratum = {place: rank for rank, place in enumerate(sample.info["strata"].tolist())}
    picks = [
        Pick(int(now.free[place]), stratum[place], *guesses[place], probability)
        for place, probability in zip(sample, sample.scores.tolist(), strict=True)
    ]
    details = frame_details(now, sample.info["least_inclusion"])
    return BatchPlan(AUDIT, "audit", picks, labeller, details=details)


def _suspects(now: Snapshot) -> dict[int, float]:
    """Return the suspicion of each label, worst first, unless disputed, decided or in review."""
    if now.model is None:
        return {}
    blend, closed = now.model.blend, {*now.decided, *now.contested, *now.state.in_review}
    ranked = zip(blend.suspects.tolist(), blend.suspicion.tolist(), strict=True)
    return {row: score for row, score in ranked if row not in closed}


def plan_review(now: Snapshot, n: int, labeller: str = "") -> BatchPlan:
    """Choose up to ``n`` labelled rows, with their label, the model's, and why they were chosen."""
    doubtful = _suspects(now)
    rows = [*(row for row in now.contested if row not in now.state.in_review), *doubtful][:n]
    if not rows:
        now.required_model("a review needs")
        raise NothingToHandOut("every label has had a second look, or is out for one.")
    guesses = now.model.second_guesses(rows) if now.model else [""] * len(rows)
    columns = {
        "current": [label_text(now.labels.get(row, "")) for row in rows],
        "suggestion": [label_text(f"{g:.4g}" if isinstance(g, float) else g) for g in guesses],
        "why": [_reason(now, row, doubtful.get(row)) for row in rows],
    }
    picks = [Pick(row, doubtful.get(row)) for row in rows]
    return BatchPlan(REVIEW, "review", picks, labeller, columns=columns)


def _reason(now: Snapshot, row: int, suspicion: float | None) -> str:
    if suspicion is None:
        votes = sorted(now.votes[row].items())
        return "disputed: " + ", ".join(f"{name} said {label_text(said)}" for name, said in votes)
    if not now.settings.task.has_classes:
        return f"{suspicion:.1f} standard deviations from the model's value"
    return f"the model gives the label {1 - suspicion:.0%}"


def hand_out(folder: Path, choose: Callable[[Snapshot], BatchPlan], delivery: Delivery) -> Batch:
    """Choose a batch and send it, or choose again if its rows were taken meanwhile."""
    delivery.check(folder)
    workspace = Workspace.open(folder)
    while True:  # Each lost race is another command's progress, so this ends.
        now = Snapshot.take(workspace)
        plan = _with_suggestions(now, choose(now), delivery)
        with contextlib.suppress(Taken):
            batch = send(folder, now.workspace.source, plan, delivery)
            if now.settings.find:
                batch.notes.append(f"label each row {' or '.join(map(quote, now.classes))}")
            if pending := len(now.state.pending):
                batch.notes.append(f"still pending from before: {count(pending, 'row')}")
            batch.notes[:0] = [note for note in workspace.notes if note not in batch.notes]
            return batch


def hand_out_again(folder: Path, number: int, delivery: Delivery) -> Batch:
    """Send the rows of a batch that are still out again."""
    with transaction(folder) as store:
        record, picks = batch_numbered(store, number), store.picks(number)
    places = [place for place, pick in enumerate(picks) if pick.is_out]
    if not places:
        raise ValueError(f"no row of batch {number} is pending; `gbald next -n` picks new ones.")
    columns = {
        name: [cells[place] for place in places]
        for name, cells in record.details.get("columns", {}).items()
    }
    out = [picks[place] for place in places]
    plan = BatchPlan(record.kind, record.strategy, out, record.labeller, columns=columns)
    now = Snapshot.take(Workspace.open(folder))
    plan = _with_suggestions(now, plan, delivery)
    batch = send_again(folder, now.workspace.source, plan, delivery, number)
    batch.notes[:0] = now.workspace.notes
    return batch


def _with_suggestions(now: Snapshot, plan: BatchPlan, delivery: Delivery) -> BatchPlan:
    """Audits and second opinions measure the model and people, so they show no guess."""
    if not delivery.is_tasks or plan.kind != PICKS or plan.strategy == RANDOM:
        return plan
    rows = [pick.row for pick in plan.picks if not pick.is_second]
    return plan._replace(suggestions=now.guesses(rows))

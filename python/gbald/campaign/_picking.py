"""Choose the rows of a batch, an audit or a review.

No lock is held while rows are chosen. An audit stores each row's guess and its chance of being
drawn when the row goes out, so no later label can change them.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gbald._budget import Budget, is_limited
from gbald._checks import clamp_picks
from gbald._features import queries_like
from gbald._random import sample_rows
from gbald._select import select
from gbald._selection import Selection
from gbald._statistics import draw_audit
from gbald._tasks import labels_by_row
from gbald._typing import Data
from gbald._wording import count, name_some, quote
from gbald.campaign._accepting import would_add_to_audits
from gbald.campaign._batches import BatchPlan
from gbald.campaign._budgeting import NO_EVIDENCE, BatchLimits
from gbald.campaign._checking import CHECK, rows_to_check, why_none_to_check
from gbald.campaign._classes import opposite_of
from gbald.campaign._doubts import (
    APPENDED,
    NO_ABSTRACT,
    OTHER_WORDS,
    RELEASED,
    SECOND_READING,
    SKIPPED,
    UNDECIDED,
    Doubt,
    open_doubts,
)
from gbald.campaign._predictions import Prior, tally
from gbald.campaign._search import passes_apart_from_doubts
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import (
    ASKED_AGAIN,
    AUDIT,
    FIND,
    PICKS,
    RANDOM,
    REVIEW,
    Pick,
    transaction,
)
from gbald.io import Limits, StrPath, as_text, fold, label_text, on_cluster, read_probs
from gbald.strategies import Auto, Find, Random, Strategy, check_declared, declared, resolve

#: The rows of these doubts are handed out by ``pick``. Disputes go out in a review instead.
_TO_BE_READ = (SKIPPED, UNDECIDED, RELEASED, NO_ABSTRACT, OTHER_WORDS)
#: This ends the name of a batch's strategy, if limits made it no fair sample or no plain ranking.
_WITHIN_LIMITS = "within limits"
_NOTHING_FITS = "no row that is left fits the limits on a batch; raise `total=` or `at_most=`."


class NothingToHandOut(ValueError):
    """No row is left for a batch of this kind."""


class PickOptions(NamedTuple):
    """The arguments of ``Campaign.next`` that say how to pick."""

    strategy: str | Strategy | None = None
    probs: StrPath | Data | None = None
    scheduler: str | None = None
    device: str | None = None
    progress: bool = False
    #: Hand out only rows that are in doubt.
    doubts: bool = False
    #: Rows that must not be in the batch, such as those that this labeller has just skipped.
    leave_out: Collection[int] = ()
    #: The limits for this batch, beside the campaign's own.
    limits: Limits = Limits()
    #: Whether the labelling page asks, whose number of rows gives way to the campaign's limits.
    is_refill: bool = False


_NO_OPTIONS = PickOptions()


def plan_next(now: Snapshot, n: int | Budget | None, labeller: str, how: PickOptions) -> BatchPlan:
    """Return what ``pick`` does, or a review if only disputed and edited rows are left to do."""
    disputes = [row for row in dict.fromkeys([*now.contested, *now.edited]) if row not in now.out]
    may_review = how.doubts or (now.settings.find is not None and how.strategy is None)
    if disputes and may_review and _is_time_for_doubts(now, how):
        to_read, second_readings = _rows_in_doubt(now, open_doubts(now), labeller, how)
        if not (to_read or second_readings):
            return _review_within_limits(now, BatchLimits(now, n, how.limits), disputes, labeller)
    return pick(now, n, labeller, how)


def _review_within_limits(
    now: Snapshot, limits: BatchLimits, disputes: list[int], labeller: str
) -> BatchPlan:
    in_order = sorted(disputes, key=lambda row: fold(labeller) in map(fold, now.votes.get(row, ())))
    rows = limits.share(now.free[:0]).carry(in_order)
    if not rows:
        raise NothingToHandOut(_NOTHING_FITS)
    plan = plan_review(now, len(rows), labeller, leave_out={*disputes} - {*rows})
    return plan._replace(notes=limits.by_row.report(rows))


def pick(
    now: Snapshot, n: int | Budget | None, labeller: str = "", how: PickOptions = _NO_OPTIONS
) -> BatchPlan:
    """Choose a batch: the rows in doubt, ``labeller``'s second opinions, and the strategy's."""
    name, strategy = _strategy(now, how.strategy)
    limits = BatchLimits(now, n, how.limits, is_refill=how.is_refill)
    check_declared(strategy, now.settings.task.name, n=limits.budget, target=limits.target)
    left_out = {*how.leave_out, *limits.avoided}
    free = np.setdiff1d(now.free, list(left_out)) if left_out else now.free
    budget = limits.share(free[:0] if how.doubts else free)
    in_doubt: list[int] = []
    seconds: list[int] = []
    is_wanted = bool(len(free)) and not how.doubts
    if name != RANDOM or how.strategy is None or how.doubts:  # A sample must have no other rows.
        to_read, owed = _rows_in_doubt(now, open_doubts(now), labeller, how)
        in_doubt = budget.carry([row for row in to_read if row not in left_out])
        room = max(budget.likely_size - len(in_doubt), 1)
        others = [] if how.doubts else _second_opinions(now, room, labeller)
        barred = {*to_read, *left_out}
        offered = [row for row in dict.fromkeys([*owed, *others]) if row not in barred]
        seconds = budget.carry(offered[: max(len(owed), len(others))])
        is_wanted = is_wanted or bool(offered or {*to_read} - left_out)

    picks, rest = [Pick(row) for row in in_doubt], budget.for_strategy()
    if not (picks or seconds or rest):
        if is_wanted:
            raise NothingToHandOut(_NOTHING_FITS)
        raise NothingToHandOut(_why_no_doubts(now) if how.doubts else _why_none_is_free(now))
    barred = {*in_doubt, *how.leave_out} - now.state.taken
    if isinstance(rest, int) and rest and name == CHECK:
        picks += map(Pick, rows_to_check(now, rest, barred))
        if not (picks or seconds):
            raise NothingToHandOut(why_none_to_check(now))
    elif rest:
        chosen = _select(now, rest, strategy, how, barred, limits)
        picks += map(Pick, chosen.indices.tolist(), chosen.scores.tolist())

    notes = [*limits.notes, *budget.notes]
    notes += limits.by_row.report([*(pick.row for pick in picks), *seconds])
    is_whole_pool = len(free) == len(now.free)
    if name == RANDOM and (is_limited(limits.budget) or not is_whole_pool):
        name = f"{RANDOM} {_WITHIN_LIMITS}"
        notes.append("a batch with limits is no fair sample; `gbald audit` draws one")
    elif name == FIND and (limits.skips_ranked_rows(free) or not is_whole_pool):
        name = f"{FIND} {_WITHIN_LIMITS}"
        notes.append(NO_EVIDENCE)
    is_sample = name == RANDOM and not (in_doubt or seconds or barred)
    if is_sample and (guesses := now.guesses([pick.row for pick in picks])):
        chance = len(picks) / len(now.free)
        picks = [Pick(pick.row, pick.score, *guesses[pick.row], chance) for pick in picks]
        details = _audit_details(now, chance)
        return BatchPlan(AUDIT, name, picks, labeller, details=details, notes=notes)
    # Second opinions are spread through the batch, so that they get the same care as the rest.
    size = len(picks) + len(seconds)
    for place, row in enumerate(seconds, start=1):
        picks.insert(place * size // (len(seconds) + 1), Pick(row, is_second=True))
    details = {"rows": now.workspace.size}
    if again := sorted(now.state.taken.intersection(in_doubt)):
        details[ASKED_AGAIN] = again
    return BatchPlan(PICKS, name, picks, labeller, details=details, notes=notes)


def _is_time_for_doubts(now: Snapshot, how: PickOptions) -> bool:
    """Say whether the doubts are all that is left to do, or the caller has asked for them."""
    if how.doubts or not len(now.free):
        return True
    return now.settings.find is not None and passes_apart_from_doubts(now, now.settings.find)


def _rows_in_doubt(
    now: Snapshot, doubts: list[Doubt], labeller: str, how: PickOptions
) -> tuple[list[int], list[int]]:
    """Return the rows in doubt that ``labeller`` is to answer now, and their second readings.

    Second readings go out at once, and so does a skipped row, one time. The other rows wait until
    nothing else is left to do, so that they do not hold up the likeliest rows.
    """
    barred = {*now.out, *how.leave_out}
    rows = {doubt.kind: [row for row in doubt.rows if row not in barred] for doubt in doubts}
    to_read = [row for kind in _TO_BE_READ for row in rows.get(kind, ())]
    owed = []
    if labeller and SECOND_READING in rows:
        with transaction(now.workspace.folder) as store:
            person, answers = store.person(labeller), store.heard(rows[SECOND_READING])
        for row in rows[SECOND_READING]:
            if not any(a.labeller == person and not a.is_withdrawn for a in answers[row]):
                owed.append(row)
            elif person not in now.votes.get(row, ()):  # They have skipped it.
                to_read.append(row)
    if to_read and not _is_time_for_doubts(now, how):
        asked_again = {row for b in now.batches for row in b.details.get(ASKED_AGAIN, ())}
        to_read = [row for row in rows.get(SKIPPED, ()) if row not in asked_again]
    return list(dict.fromkeys(to_read)), owed


def _why_none_is_free(now: Snapshot) -> str:
    state = now.state
    if not (state.pending or state.skipped):
        if now.avoided or len(now.free):
            return "no row is free: those without a label are copies of rows to avoid."
        return f"no row is free: all {count(len(state.taken), 'row')} are labelled."
    return (
        f"no row is free: {len(state.labels.keys() | state.disputed):,} are labelled, "
        f"{len(state.pending):,} pending and {len(state.skipped):,} skipped; teach or release "
        "those."
    )


def _why_no_doubts(now: Snapshot) -> str:
    kinds = {doubt.kind for doubt in open_doubts(now) if not now.out.issuperset(doubt.rows)}
    if SECOND_READING in kinds:
        return "the second readings need someone who has not read those rows; pass `labeller=`."
    if APPENDED in kinds:
        return "the appended rows are not all to be labelled; pick a batch without `doubts=True`."
    return "no row in doubt is left to hand out; `gbald status` gives the next step."


def next_seed(now: Snapshot) -> int:
    """Return the seed of the next batch."""
    return (now.settings.seed + len(now.batches)) % 2**64


def _audit_details(now: Snapshot, least_inclusion: float) -> dict[str, Any]:
    """Return what an audit stores about the rows that it was drawn from."""
    taken = sorted(now.unavailable)
    return {"rows": now.workspace.size, "taken": taken, "least_inclusion": least_inclusion}


def _strategy(now: Snapshot, given: str | Strategy | None) -> tuple[str, Strategy]:
    """Return the name under which the batch is recorded, and the strategy."""
    strategy = now.settings.strategy if given is None else given
    chosen = resolve(strategy)
    if given is None and now.settings.max_error is not None:
        return CHECK, chosen
    if isinstance(chosen, Find):
        return _find(now, chosen)
    if type(chosen) is Random:
        return RANDOM, chosen
    return strategy if isinstance(strategy, str) else type(strategy).__name__, chosen


def _find(now: Snapshot, given: Find) -> tuple[str, Find]:
    """Complete a ``Find`` with the campaign's class and query, and turn its words into features."""
    sought = now.settings.find
    target = sought if given.target is None else as_text(given.target)
    if target is not None and now.settings.closed and target not in now.classes:
        raise ValueError(
            f"no row can be labelled {quote(target)}: the closed list of classes has only "
            f"{name_some(now.classes)}."
        )
    query, recipe = given.query, now.workspace.source.recipe
    if isinstance(query, str) and recipe["text"]:
        query = queries_like(recipe, [query])
    elif query is None and target == sought:
        query = now.workspace.query
    # Rows that were ranked for another class are no evidence that this search may stop.
    name = FIND if sought in (None, target) else f"{FIND} {target}"
    return name, replace(given, target=target, query=query)


def _second_opinions(now: Snapshot, n: int, labeller: str) -> list[int]:
    """Draw enough rows to keep the share with two labellers at the campaign's ``overlap``."""
    overlap = now.settings.overlap
    if not (labeller and overlap):
        return []
    with transaction(now.workspace.folder) as store:
        candidates = np.array(sorted(store.needs_second(labeller)), np.int64)
    named = [pick for b in now.batches if b.labeller for pick in now.picks[b.number]]
    standing = [pick for pick in named if pick.is_out or pick.row in now.votes]
    seconds = sum(pick.is_second for pick in standing)
    firsts = len(standing) - seconds
    due = overlap * firsts - seconds
    if len(now.free):  # Each new row of this batch adds to what is due.
        due = (due + overlap * n) / (1 + overlap)
    size = min(max(round(due), 0), n)
    return list(sample_rows(next_seed(now), candidates, size, "second opinions").tolist())


def _select(
    now: Snapshot,
    n: int | Budget,
    strategy: Strategy,
    how: PickOptions,
    barred: set[int],
    limits: BatchLimits,
) -> Selection:
    source, probs, labels = now.workspace.source, how.probs, now.labels
    if isinstance(probs, str | os.PathLike):
        probs = read_probs(Path(probs), source.ids, source.id_name)
    target = strategy.target if isinstance(strategy, Find) and probs is None else None
    is_unseen = target in now.settings.classes and target not in tally(labels.values())
    if is_unseen and now.settings.task.one_class_per_row:
        # `Find` cannot know that the class was declared, and may take another label for its name.
        labels = dict.fromkeys(labels, opposite_of(str(target)))
    # A search for the best values learns from the rows that were tried without giving one.
    is_search = bool(labels and declared(strategy, "direction"))
    # Rows to avoid are not pending, since those would count as covering the rows around them.
    candidates = np.setdiff1d(now.free, list(limits.avoided)) if limits.avoided else None
    known = labels_by_row(labels, len(source), now.settings.task)
    prior = _prior_for(now, strategy) if probs is None else None
    if prior and known:
        known = replace(known, names=np.array(prior.classes))
    with on_cluster(how.scheduler, source) as X:
        return select(
            X,
            n,
            labeled=[*labels, *now.state.skipped] if is_search else None,
            labels=known,
            probs=probs,
            prior=prior.probs if prior else None,
            pending=sorted((now.unavailable | barred) - labels.keys() - now.avoided) or None,
            candidates=candidates,
            target=limits.target,
            strategy=strategy,
            task=now.settings.task.name,
            metric=now.settings.metric,
            seed=next_seed(now),
            device=how.device,
            progress=how.progress,
        )


def _prior_for(now: Snapshot, strategy: Strategy) -> Prior | None:
    """Return the campaign's prior if it is to guide the picks.

    Only ``auto`` gets it. Every guess is equally sure, so a ranking by doubt would be all ties.
    Tags are served best by plain coverage.
    """
    if not (isinstance(strategy, Auto) and now.settings.task.one_class_per_row):
        return None
    return now.workspace.prior(now.settings, now.classes)


def plan_audit(now: Snapshot, n: int, labeller: str = "") -> BatchPlan:
    """Draw free rows at random. A row that the model is unsure of has a higher chance."""
    if not len(now.free):
        raise NothingToHandOut(_why_none_is_free(now))
    guesses = now.required_model("an audit needs").guesses(now.free)
    sureness = np.array([guess.confidence for guess in guesses])
    if not now.settings.task.has_classes:  # The confidence of a number is no probability.
        sureness = np.zeros(len(guesses))
    # A further audit serves to accept the surest guesses, so it must not draw those less often.
    size, evenly = clamp_picks(n, len(guesses)), would_add_to_audits(now)
    sample = draw_audit(sureness, size, next_seed(now), evenly=evenly)
    stratum = {place: rank for rank, place in enumerate(sample.info["strata"].tolist())}
    picks = [
        Pick(int(now.free[place]), stratum[place], *guesses[place], probability)
        for place, probability in zip(sample, sample.scores.tolist(), strict=True)
    ]
    details = _audit_details(now, sample.info["least_inclusion"])
    return BatchPlan(AUDIT, "audit", picks, labeller, details=details, notes=_unlimited(now))


def _unlimited(now: Snapshot) -> list[str]:
    """Return a note for an audit or a review, if the campaign's other batches have a budget."""
    limits = now.workspace.limits.for_batch(Limits())
    if limits.total is None and not limits.has_quota:
        return []
    return ["the limits on costs and groups hold for `gbald next`, and not for this batch"]


def _suspects(now: Snapshot) -> dict[int, float]:
    """Return how suspect each label is, the most first. Disputed and decided rows are left out."""
    if now.model is None:
        return {}
    model, closed = now.model.stacked, {*now.decided, *now.contested}
    ranked = zip(model.suspects.tolist(), model.suspicion.tolist(), strict=True)
    return {row: score for row, score in ranked if row not in closed}


def plan_review(
    now: Snapshot, n: int, labeller: str = "", leave_out: Collection[int] = ()
) -> BatchPlan:
    """Choose up to ``n`` labelled rows, with their label, the model's, and why they were chosen.

    Disputes come first, starting with those in which ``labeller`` took no part. Edited rows are
    next. A row that is out with someone else waits until it is back.
    """
    doubtful, barred = _suspects(now), {*now.out, *leave_out}
    disputes = sorted(now.contested, key=lambda row: fold(labeller) in map(fold, now.votes[row]))
    in_order = dict.fromkeys([*disputes, *now.edited, *doubtful])
    rows = [row for row in in_order if row not in barred][:n]
    if not rows:
        now.required_model("a review needs")
        raise NothingToHandOut("every label has been reviewed already, or is being reviewed.")
    guesses = now.model.second_guesses(rows) if now.model else [""] * len(rows)
    columns = {
        "current": [label_text(now.labels.get(row, "")) for row in rows],
        "suggestion": [label_text(f"{g:.4g}" if isinstance(g, float) else g) for g in guesses],
        "why": [_reason(now, row, doubtful.get(row)) for row in rows],
    }
    if now.is_blind:
        del columns["suggestion"]
    picks = [Pick(row, doubtful.get(row)) for row in rows]
    return BatchPlan(REVIEW, "review", picks, labeller, columns=columns, notes=_unlimited(now))


def _reason(now: Snapshot, row: int, suspicion: float | None) -> str:
    if row in now.edited:
        return "its values were edited after it was labelled"
    if suspicion is None:
        votes = sorted(now.votes[row].items())
        return "disputed: " + ", ".join(f"{name} said {label_text(said)}" for name, said in votes)
    if now.is_blind:
        return "chosen for a second look"
    if not now.settings.task.has_classes:
        return f"{suspicion:.1f} standard deviations from the model's value"
    return f"the model gives the label {1 - suspicion:.0%}"

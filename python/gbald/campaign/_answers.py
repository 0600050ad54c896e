"""Record answers from a file, from Python or from the page. Each call is one transaction."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gbald._wording import count, name_some, quote
from gbald.campaign._batches import finish_interrupted
from gbald.campaign._repeats import Origin, new_answers
from gbald.campaign._sheets import sheet_header
from gbald.campaign._store import Answer, Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    BLANK,
    Answers,
    Outcome,
    Rules,
    TableOptions,
    Vote,
    admit,
    as_text,
    classes_in,
    fold,
    is_mapping,
    label_text,
    read_answers,
    read_labels,
    tidy,
    with_names,
)

_NONE = Outcome(None)


@dataclass(frozen=True)
class Lesson:
    """What one ``teach`` did, in rows.

    Attributes:
        added: Rows that got their first label.
        corrected: Rows whose label changed. The history keeps the old one.
        unchanged: Rows whose answer was known already, or has been overtaken by a later one.
        skipped: Rows set aside without a label. They are not handed out again unless released.
        blank: Rows without an answer. They stay pending.
        new_classes: Classes that the campaign had not seen.
        notes: Anything else worth knowing.
        disputed: Rows on which named labellers now differ.
    """

    added: int
    corrected: int
    unchanged: int
    skipped: int
    blank: int
    new_classes: list[str]
    notes: list[str]
    disputed: int = 0


def learn(
    store: Store, answers: Answers, origin: Origin, rules: Rules, ids: Sequence[str]
) -> Lesson:
    """Record the answers that are new, and say what they changed."""
    notes, rows = answers.notes, dict.fromkeys(vote.row for vote in answers.votes)
    people = store.enrol(vote.labeller for vote in answers.votes)
    notes += [f"took the labeller {quote(a)} for {quote(b)}" for a, b in people.items() if a != b]
    votes = [vote._replace(labeller=people[vote.labeller]) for vote in answers.votes]
    fresh = new_answers(store, replace(answers, votes=votes), origin)
    names = admit((answer.label for answer in fresh), rules, notes)
    fresh = [a._replace(label=a.label and with_names(a.label, names)) for a in fresh]
    before = store.outcomes(rows)
    store.add_answers(fresh)
    after = store.outcomes(rows)
    pairs = {row: (before.get(row, _NONE).label, after.get(row, _NONE).label) for row in rows}
    added = [row for row, (old, new) in pairs.items() if old is None and new is not None]
    changed = (row for row, (old, new) in pairs.items() if old != new and None not in (old, new))
    corrected = [row for row in changed if not after[row].is_disputed]
    skipped = [row for row in after if row not in before and after[row] == _NONE]
    disputed = sorted({answer.row for answer in fresh if after[answer.row].is_disputed})

    notes += _why_not_taken(answers.votes, fresh, after, ids)
    notes += _corrections({row: pairs[row] for row in corrected}, ids)
    ties = [row for row in disputed if after[row].label is None]
    for found, how in ((ties, "are split evenly"), (sorted(set(disputed) - set(ties)), "differ")):
        if found:
            notes.append(f"labellers {how}: {name_some((ids[row] for row in found), 20)}")
    used = {name for outcome in after.values() for name in classes_in(outcome.label)}
    new_classes, sought = sorted(used - set(rules.classes)), store.settings().find
    if sought and new_classes:
        notes.append(
            f"only {quote(sought)} counts as found, and {name_some(new_classes)} as not; "
            "`gbald classes --rename` merges a class into it"
        )
    return Lesson(
        len(added),
        len(corrected),
        len(rows) - len({*added, *corrected, *skipped, *disputed}),
        len(skipped),
        answers.blank,
        new_classes,
        notes,
        len(disputed),
    )


def _corrections(pairs: dict[int, tuple[Any, Any]], ids: Sequence[str]) -> list[str]:
    changes = [
        f"{quote(ids[row])} from {label_text(old)!r} to {label_text(new)!r}"
        for row, (old, new) in list(pairs.items())[:20]
    ]
    return [f"corrected {', '.join(changes)}{' and more' * (len(pairs) > 20)}"] if pairs else []


def _why_not_taken(
    votes: list[Vote], fresh: list[Answer], after: dict[int, Outcome], ids: Sequence[str]
) -> list[str]:
    """Return notes on the rows that do not end with any label that the lesson has for them."""
    said: dict[int, set[str]] = {}
    for vote in (*votes, *(answer.vote for answer in fresh)):
        labels = said.setdefault(vote.row, set())
        labels |= set() if vote.label is None else {label_text(vote.label).casefold()}
    reasons: dict[str, list[int]] = {}
    is_fresh = {answer.row for answer in fresh}
    unnamed = {vote.row for vote in votes if not vote.labeller}
    for row, labels in said.items():
        label, is_disputed, is_decided = after.get(row, _NONE)
        is_kept = label_text(label).casefold() in labels if label is not None else not labels
        if row not in unnamed if is_disputed else is_kept:
            continue
        if is_disputed:
            reason = "left {} disputed; `decide=True` with `labeller=` settles that"
        elif label is None:
            reason = "left {} without a label, since this one was taught before and then released"
            reason += "; `overwrite=True` takes it again"
        elif not labels:
            reason = "kept the label of {}: a skip does not remove one"
        elif is_decided and row in is_fresh:
            reason = "kept the decision on {}; `decide=True` makes a new one"
        else:
            reason = "kept the later label of {}; `overwrite=True` goes back to this one"
        reasons.setdefault(reason, []).append(row)
    return [reason.format(named_rows(rows, ids)) for reason, rows in reasons.items()]


def named_rows(rows: Collection[int], ids: Sequence[str]) -> str:
    """Return a count of rows with some of their ids, for a message."""
    return f"{count(len(rows), 'row')} ({name_some(ids[row] for row in rows)})"


def as_labeller(name: Any) -> str:
    """Return a person's name as it is stored, or "" for none."""
    return tidy(as_text(name))


def rules_of(store: Store, spelling: str = "refuse") -> Rules:
    """Return what a label may be in this campaign."""
    settings = store.settings()
    return Rules(settings.task, store.classes(), settings.closed, settings.renamed, spelling)


def teach(
    folder: Path,
    given: Any,
    options: TableOptions,
    *,
    id_column: str | None,
    label_column: str | None,
    labeller: str,
    decide: bool,
    spelling: str,
    overwrite: bool,
    dry_run: bool,
) -> Lesson:
    """Read answers from a file, a frame or a mapping and record them, in one transaction."""
    if decide and not labeller:
        raise ValueError("a decision is kept with the name of who made it; pass `labeller=`.")
    with transaction(folder, write=True, dry_run=dry_run) as store:
        notes, rules = finish_interrupted(store, folder), rules_of(store, spelling)

        def read() -> Answers:
            target = stored.target(store, folder, sheet_header(stored.schema["shown"]), notes)
            return read_answers(
                given, target, rules, options, id_column=id_column, label_column=label_column
            )

        stored = StoredPool.load(store)
        try:
            answers = read()
        except ValueError:
            if not (growth := stored.take_in_growth(store, folder)):
                raise
            stored, notes = StoredPool.load(store), notes + growth
            answers = read()
        notes += stored.change_note(folder) + answers.notes
        is_file = isinstance(given, (str, os.PathLike))
        origin = Origin.of_file(Path(given)) if is_file else Origin("Python")
        origin = origin._replace(is_live=overwrite or is_mapping(given))
        ids = stored.ids_at_hand(store)
        notes += _check_handed_out(store, answers, ids, given, stored.had_index)
        named = {vote.labeller for vote in answers.votes if vote.labeller}
        if labeller and not decide and (others := [n for n in named if fold(n) != fold(labeller)]):
            notes.append(f"kept the file's own names over `labeller=`: {name_some(sorted(others))}")
        votes = [
            vote._replace(
                labeller=labeller if decide else vote.labeller or labeller,
                time=None if decide else vote.time,
                is_decision=vote.is_decision or decide,
            )
            for vote in _to_repeat(answers.votes, overwrite, decide, ids)
        ]
        return learn(store, replace(answers, votes=votes, notes=notes), origin, rules, ids)


def _to_repeat(votes: list[Vote], overwrite: bool, decide: bool, ids: Sequence[str]) -> list[Vote]:
    """Return the votes, as if given now where they are to override what came later."""
    if decide:
        said = {vote.row: vote.label for vote in votes if vote.label is not None}
        if split := [ids[v.row] for v in votes if v.label not in (None, said.get(v.row))]:
            raise ValueError(f"a decision gives a row one label, but {name_some(split)} has two.")
    if not overwrite:
        return votes
    return [vote._replace(time=None) for vote in sorted(votes, key=lambda vote: vote.time or 0)]


def _never_out(store: Store, rows: Collection[int]) -> list[int]:
    known = {pick.row for pick in store.picks_of(rows)} | store.heard(rows).keys()
    return sorted(set(rows) - known)


def _check_handed_out(
    store: Store, answers: Answers, ids: Sequence[str], given: Any, had_index: bool
) -> list[str]:
    """Where nothing but a number ties a line to its row, the row must be one that went out."""
    has_ids = {"id", "row"} & set(map(str, getattr(given, "columns", ())))
    index = getattr(given, "index", None)
    may_be_index = had_index and not has_ids and getattr(index, "inferred_type", "") == "integer"
    if had_index and not answers.is_unconfirmed_sheet:
        doubt = "the ids are positions in the frame that the campaign began with, not its index"
        cure = "Key the labels by position, in a dict"
    else:
        doubt = "the file may be another campaign's"
        cure = "If it is for this pool, keep only its columns of ids and labels, in a CSV file"
    is_in_doubt = answers.votes and (answers.is_unconfirmed_sheet or may_be_index)
    if is_in_doubt and (rows := _never_out(store, answers.rows)):
        raise ValueError(
            f"{named_rows(rows, ids)} had not been handed out; {doubt}. No label was taken. {cure}."
        )
    rows = _never_out(store, {vote.row for vote in answers.votes})
    if rows and (had_index or not is_mapping(given)):
        return [f"{named_rows(rows, ids)} had not been handed out; {doubt}"]
    return [doubt] * may_be_index


def record_answer(
    folder: Path,
    row: int,
    label: Any,
    *,
    labeller: str,
    key: str,
    batch: int | None = None,
    new_class: bool = False,
    decide: bool = False,
) -> bool:
    """Record one label, or None for a skip. Returns False if ``key`` has been seen before."""
    with transaction(folder, write=True) as store:
        if store.has_key(key):
            return False
        rules, ids = rules_of(store), StoredPool.load(store).ids_at_hand(store)
        if not 0 <= row < len(ids):
            raise ValueError(f"the pool has no row {row}.")
        if label is not None:
            cell = as_text(label, is_list=rules.task.has_tags)
            (label,) = read_labels([cell], lambda _: f"row {row}", rules, [])
            if label == BLANK:
                raise ValueError(f"{quote(cell)} is not a label.")
        vote = Vote(row, label, as_labeller(labeller), None, decide)
        origin = Origin("page", is_live=True, batch=batch, key=key)
        rules = replace(rules, closed=rules.closed or not new_class)
        learn(store, Answers([vote], {row}), origin, rules, ids)
    return True


def undo_answer(folder: Path, key: str) -> bool:
    """Take back the answer that came under ``key``, and say whether there was one."""
    with transaction(folder, write=True) as store:
        return store.undo(key)

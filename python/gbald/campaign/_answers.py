"""Take answers from a file, from Python or from the page. Each call is one transaction.

``gbald.io`` reads the answers and finds their rows, and ``_lessons`` stores them. The pool is read
only when the campaign's own record of it is not enough.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gbald._tasks import Rules, as_missing_labels
from gbald._wording import name_some, quote
from gbald.campaign._batches import finish_interrupted
from gbald.campaign._lessons import Lesson, learn, named_rows
from gbald.campaign._pool_changes import take_in_changes
from gbald.campaign._repeats import Origin
from gbald.campaign._sheets import sheet_header
from gbald.campaign._store import Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    BLANK,
    Answers,
    TableOptions,
    Vote,
    as_text,
    check_numbers_before_gap,
    fold,
    is_mapping,
    read_answers,
    read_labels,
    tidy,
)


def as_labeller(name: Any) -> str:
    """Return a person's name as it is stored, or "" for none."""
    return tidy(as_text(name))


def rules_of(store: Store, spelling: str | None = None, missing_label: Any = None) -> Rules:
    """Return what a label may be in this campaign."""
    settings = store.settings()
    return Rules(
        settings.task,
        store.classes(),
        is_listed=bool(settings.classes),
        closed=settings.closed,
        renamed=settings.renamed,
        spelling=spelling,
        missing=as_missing_labels(missing_label),
        expects_skips=True,
        has_repeats=bool(settings.direction),
    )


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
    missing_label: Any,
    overwrite: bool,
    dry_run: bool,
) -> Lesson:
    """Read answers from a file, a frame or a mapping, and record them."""
    if decide and not labeller:
        raise ValueError("a decision needs the name of the person who made it; pass `labeller=`.")
    with transaction(folder, write=True, dry_run=dry_run) as store:
        notes = finish_interrupted(store, folder)
        rules = rules_of(store, spelling, missing_label)

        def read(stored: StoredPool) -> Answers:
            target = stored.target(store, folder, sheet_header(stored.schema["shown"]), notes)
            target.campaign = store.settings().identity
            return read_answers(
                given, target, rules, options, id_column=id_column, label_column=label_column
            )

        stored = StoredPool.load(store)
        try:
            answers = read(stored)
        except ValueError:  # An unknown id may be that of a row which was added to the pool.
            changes = take_in_changes(store, folder)
            if not changes:
                raise
            notes += changes
            stored = StoredPool.load(store)
            answers = read(stored)
        notes += stored.change_note(folder) + answers.notes

        ids = stored.ids_at_hand(store)
        notes += _check_handed_out(store, answers, ids, given, stored.had_index)
        if stored.revision and stored.schema["id_column"] and answers.rows_by_number_alone:
            raise ValueError(
                "the labels go by row numbers, and the pool's rows have moved since the campaign "
                "began. No label was taken. Give the rows' ids."
            )
        if stored.change_note(folder) and _never_handed_out(store, answers.rows_by_number_alone):
            _check_positions_hold(stored, folder, ids)
        if decide:
            votes = _as_decisions(answers.votes, labeller, ids)
        else:
            votes = _with_labeller(answers.votes, labeller, notes)
        if overwrite:
            oldest_first = sorted(votes, key=lambda vote: vote.time or 0)
            votes = [vote._replace(time=None) for vote in oldest_first]
        is_file = isinstance(given, str | os.PathLike)
        origin = Origin.of_file(Path(given)) if is_file else Origin("Python")
        origin = origin._replace(is_live=overwrite or is_mapping(given))
        return learn(store, replace(answers, votes=votes, notes=notes), origin, rules, ids)


def _as_decisions(votes: list[Vote], labeller: str, ids: Sequence[str]) -> list[Vote]:
    last_labels = {vote.row: vote.label for vote in votes if vote.label is not None}
    if split := [ids[v.row] for v in votes if v.label not in (None, last_labels.get(v.row))]:
        raise ValueError(f"a decision gives a row one label, but {name_some(split)} has two.")
    return [vote._replace(labeller=labeller, time=None, is_decision=True) for vote in votes]


def _with_labeller(votes: list[Vote], labeller: str, notes: list[str]) -> list[Vote]:
    """Give the labeller's name to the votes that have none."""
    named = {vote.labeller for vote in votes if vote.labeller}
    others = sorted(name for name in named if fold(name) != fold(labeller))
    if labeller and others:
        notes.append(f"kept the file's own names over `labeller=`: {name_some(others)}")
    return [vote._replace(labeller=vote.labeller or labeller) for vote in votes]


def _check_handed_out(
    store: Store, answers: Answers, ids: Sequence[str], given: Any, had_index: bool
) -> list[str]:
    """Where only a doubtful number ties a label to its row, the row must have been handed out.

    ``had_index`` says that the pool was a frame whose index differs from its row numbers.
    Returns notes.
    """
    if not answers.votes:
        return []
    if answers.is_unconfirmed_sheet and (rows := _never_handed_out(store, answers.rows)):
        raise ValueError(
            f"{named_rows(rows, ids)} had not been handed out, so the file may be another "
            "campaign's. No label was taken. If it is for this pool, keep only its columns of ids "
            "and labels, in a CSV file."
        )
    rows = _never_handed_out(store, {vote.row for vote in answers.votes})
    unproven = answers.rows_by_number_alone.intersection(rows)
    check_numbers_before_gap(unproven, store.setting("first_row_after_gap"))
    index = getattr(given, "index", None)
    if had_index and not answers.names_positions and getattr(index, "name", None) != "row":
        has_id_column = "id" in map(str, getattr(given, "columns", ()))
        is_keyed_by_index = getattr(index, "inferred_type", "") == "integer" and not has_id_column
        if rows or is_keyed_by_index:
            raise ValueError(
                "the ids are positions in the frame that the campaign began with, not its index, "
                "and these labels could be keyed by either. No label was taken. Key them by the "
                "batch's ids, or pass a table with their positions in a column 'row'."
            )
    if rows and not is_mapping(given):
        return [f"{named_rows(rows, ids)} had not been handed out"]
    return []


def _check_positions_hold(stored: StoredPool, folder: Path, ids: Sequence[str]) -> None:
    """Refuse the user's own row numbers if the pool has changed: they may count its new rows."""
    try:
        stored.open(folder, ids)
    except (OSError, ImportError):  # The pool cannot be read now, which shows no change.
        pass
    except ValueError as error:
        raise ValueError(
            "the labels go by row numbers that were not handed out, and these may count the rows "
            f"of the old pool or of the new one. No label was taken, since {error}"
        ) from None


def _never_handed_out(store: Store, rows: Collection[int]) -> list[int]:
    known = {pick.row for pick in store.picks_of(rows)} | store.heard(rows).keys()
    return sorted(set(rows) - known)


class SeenAs(NamedTuple):
    """The id that the page showed for a row, and the revision of the pool at that time."""

    id: str
    revision: int


def present_row(store: Store, row: int, seen_as: SeenAs | None) -> int:
    """Return the number that a row of the page has now. It differs if the pool has changed."""
    stored = StoredPool.load(store)
    if seen_as is None or seen_as.revision == stored.revision:
        if not 0 <= row < stored.size:
            raise ValueError(f"the pool has no row {row}.")
        return row
    found = store.ids().row_of(seen_as.id)
    if found is None:
        raise ValueError("the pool has changed since this row was shown, so it was not saved.")
    return found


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
    seen_as: SeenAs | None = None,
) -> bool:
    """Record one label from the page, or None for a skip.

    Returns False, and changes nothing, if ``key`` has been seen before. So a request is safe to
    send twice.
    """
    with transaction(folder, write=True) as store:
        if store.has_key(key):
            return False
        rules, ids = rules_of(store), StoredPool.load(store).ids_at_hand(store)
        row = present_row(store, row, seen_as)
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

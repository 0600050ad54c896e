"""Working out the labels of a damaged campaign from the records that are still whole.

The file holds each label three times: as answers, as the row's outcome, and in the history. Each
of those records names its row, so a label cannot move to another one. A label is certain if its
outcome can be read, or if all answers or all the history can. Otherwise a later correction may have
been lost, and the label is marked as unconfirmed. A file that release 0.1 wrote last has no
checksums, and cannot be salvaged.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from gbald._wording import count, name_some
from gbald.campaign._store import FIRST_REMOVED, Answer, Missing, Settings, Store, recovered
from gbald.campaign._stored_pool import StoredPool
from gbald.io import Outcome, tidy, with_names


class Remains(NamedTuple):
    """What can be read of a damaged campaign."""

    settings: Settings
    #: By row, ascending.
    outcomes: dict[int, Outcome]
    #: Answers that lead to those outcomes, oldest first.
    answers: list[Answer]
    #: The id of each of those rows, or None if it is lost.
    ids: dict[int, str | None]
    #: The rows whose label may have been corrected in a record that is lost.
    unconfirmed: set[int]
    #: What is stored about the pool, unless that is lost, and the cells that sheets showed.
    pool: StoredPool | None
    shown: dict[int, dict[str, str]]
    notes: dict[int, dict[str, str]]
    #: What is lost of the labels and their ids, and what else is lost, in sentences.
    lost_labels: list[str]
    lost_otherwise: list[str]


def read_remains(folder: Path) -> Remains:
    """Return the labels that can be read, and what is lost."""
    with recovered(folder) as (store, missing):
        by_row = defaultdict(list)
        for answer in store.answers():
            by_row[answer.row].append(answer)
        from_answers = {row: store.outcome_of(a.vote for a in by_row[row]) for row in by_row}
        outcomes, unconfirmed = _outcomes(store, missing, from_answers)
        pool = StoredPool.load(store) if store.pool() else None
        ids = _ids(folder, store, pool, missing, outcomes)
        shown, notes, settings = store.shown(outcomes), store.notes(), store.settings()
        lost_labels = _lost_labels(store, missing, outcomes, unconfirmed)

    answers, now = [], time.time()
    for row, outcome in outcomes.items():
        if from_answers.get(row) == outcome:
            answers += by_row[row]
        elif outcome.label is not None:  # Some of its answers are lost, so the label stands alone.
            answers.append(Answer(row, outcome.label, "", now, False, "salvage"))
    answers.sort(key=lambda answer: answer.seconds)

    if no_id := [str(row) for row, name in ids.items() if name is None]:
        lost_labels.append(
            f"The ids of {count(len(no_id), 'row')} are lost, so only the row numbers are given: "
            f"{name_some(no_id)}."
        )
    lost_otherwise = []
    for table, number in missing.items():
        if number is None:
            lost_otherwise.append(f"The table {table!r} is damaged, and may have lost records.")
        elif number:
            lost_otherwise.append(f"The table {table!r} has lost {count(number, 'record')}.")
    return Remains(
        settings,
        outcomes,
        answers,
        ids,
        unconfirmed,
        pool,
        shown,
        notes,
        lost_labels,
        lost_otherwise,
    )


def _outcomes(
    store: Store, missing: Missing, from_answers: dict[int, Outcome]
) -> tuple[dict[int, Outcome], set[int]]:
    """Return each row's outcome from the surest source, and the rows where that is not certain."""
    if missing["answers"] == 0:
        return dict(sorted(from_answers.items())), set()
    stored = store.outcomes()
    if missing["rows"] == 0:
        return stored, set()
    renamed = store.settings().renamed
    latest = {row: label for _, row, label in store.label_events()}
    from_history = {
        row: Outcome(with_names(label, renamed) if missing["history"] != 0 else label)
        for row, label in latest.items()
        if label is not None
    }
    if missing["history"] == 0:
        # The answers also tell of skips and disputes, so they are used where they agree.
        agreeing = {row: o for row, o in from_answers.items() if o.label == latest.get(row)}
        return dict(sorted((from_history | agreeing | stored).items())), set()
    outcomes = dict(sorted((from_history | from_answers | stored).items()))
    return outcomes, {row for row in outcomes.keys() - stored if outcomes[row].label is not None}


def _lost_labels(
    store: Store, missing: Missing, outcomes: dict[int, Outcome], unconfirmed: set[int]
) -> list[str]:
    if missing["settings"] != 0 and store.setting("task") is None:
        lost = ["The task is lost, so tags and numbers may be given as text."]
    else:
        lost = []
    if 0 in (missing["answers"], missing["rows"]):
        return lost
    if missing["rows"] is None:
        lost.append("The labels of an unknown number of rows may be lost.")
    elif (rows := len(store.outcomes()) + missing["rows"] - len(outcomes)) > 0:
        lost.append(f"The answers about {count(rows, 'row')} are lost.")
    if unconfirmed:
        lost.append(
            f"The labels of {count(len(unconfirmed), 'row')} may have been corrected later; they "
            "are marked as unconfirmed."
        )
    return lost


def _ids(
    folder: Path, store: Store, pool: StoredPool | None, missing: Missing, rows: Collection[int]
) -> dict[int, str | None]:
    """Return the ids of the rows. Those that are lost come from the pool, if it is unchanged."""
    stored = store.ids().by_row()
    if pool:
        has_own_ids = pool.schema["id_column"] is not None
    else:
        has_own_ids = bool(stored) or missing["ids"] != 0
    if not has_own_ids:
        return {row: str(row) for row in rows}
    if pool and not all(row in stored for row in rows):
        try:
            in_pool = pool.open(folder, ()).ids  # This checks the fingerprint of its values.
        except (ValueError, OSError, ImportError):
            in_pool = ()
        known = [(row, name) for row, name in stored.items() if row < FIRST_REMOVED]
        if in_pool and all(tidy(in_pool[row]) == tidy(name) for row, name in known):
            stored |= dict(enumerate(in_pool))
    return {row: stored.get(row) for row in rows}

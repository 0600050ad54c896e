"""The tables that a campaign exports: its labels, predictions, answers and history."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gbald._checks import warn
from gbald._tasks import FAILED, Label
from gbald._wording import count
from gbald.campaign._accepting import accepted_guesses
from gbald.campaign._checking import promise, standing_guesses
from gbald.campaign._doubts import APPENDED, DISPUTED, open_doubts
from gbald.campaign._notes import NOTE_COLUMN, add_notes
from gbald.campaign._predictions import guess_columns
from gbald.campaign._row_proof import add_proof
from gbald.campaign._salvage import Remains, read_remains
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import FIRST_REMOVED, Answer, Settings, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    OpenedPool,
    beside,
    label_text,
)

Columns = dict[str, list[Any]]
#: In an export with the model's labels, the column that says who gave each label, and its values.
SOURCE, PERSON, MODEL = "label_source", "person", "model"
#: The column that says why a row is in doubt. It is left out if no exported row is.
UNSETTLED = "unsettled"
#: A column of the pool that has one of these names is exported under another.
_NAMES = ("row", "id", "label", "prediction", "confidence", NOTE_COLUMN)


class Salvage(NamedTuple):
    """What ``Campaign.salvage`` saved.

    Attributes:
        columns: The labels or answers, as ``Campaign.export`` gives them.
        lost: What could not be read, in sentences.
        has_all_labels: Whether every label is there for certain, with its id.
    """

    columns: Columns
    lost: list[str]
    has_all_labels: bool


def with_rows(
    rows: Sequence[int], ids: Sequence[str], source: OpenedPool | None, own: Columns
) -> Columns:
    """Put the rows' numbers and ids before ``own``, and their cells if the pool is at hand."""
    shown = beside((*_NAMES, *own), source.cells(rows) if source else {})
    cells = {name: list(column) for name, column in shown.items()}
    return {"row": list(rows), "id": [ids[row] for row in rows], **cells, **own}


def skip_cell(settings: Settings) -> str | None:
    """Return the label to export for a skip. A search for the best values learns from failures."""
    return FAILED if settings.direction else None


def _with_failures(
    labels: Mapping[int, Label], skipped: Iterable[int], settings: Settings
) -> Mapping[int, Label]:
    if cell := skip_cell(settings):
        return {row: labels.get(row, cell) for row in sorted({*labels, *skipped})}
    return labels


def label_columns(now: Snapshot) -> Columns:
    """Return the labelled rows."""
    labels = _with_failures(now.labels, now.state.skipped, now.settings)
    source, rows = now.workspace.source, list(labels)
    own = {"label": list(labels.values()), **_unsettled_column(rows, _reasons(now))}
    return _with_removed_rows(now.workspace.folder, with_rows(rows, source.ids, source, own))


def _with_removed_rows(folder: Path, columns: Columns) -> Columns:
    """Add the labels of the rows that have left the pool, with the cells that a sheet showed."""
    with transaction(folder) as store:
        labels = store.removed_labels()
        ids, shown = [store.ids()[row] for row in labels], store.shown(labels)
    if not labels:
        return columns
    columns = {**columns, UNSETTLED: columns.get(UNSETTLED, [None] * len(columns["row"]))}
    cells: Columns = {name: [shown.get(row, {}).get(name) for row in labels] for name in columns}
    cells |= {"row": list(labels), "id": ids, "label": list(labels.values())}
    cells[UNSETTLED] = ["removed from the pool"] * len(labels)
    return {name: columns[name] + cells[name] for name in columns}


def without_numbers_of_removed_rows(columns: Columns) -> Columns:
    """Empty the ``row`` of removed rows, whose numbers mean something only inside the store."""
    rows = [None if row is None or row >= FIRST_REMOVED else row for row in columns["row"]]
    return {**columns, "row": rows}


def bare_label_columns(folder: Path) -> Columns:
    """Return ids and labels without the pool. With no model, the majority decides a dispute."""
    with transaction(folder) as store:
        state, ids = store.state(), StoredPool.load(store).ids(store)
        labels = _with_failures(state.labels, state.skipped, store.settings())
    rows, reasons = list(labels), dict.fromkeys(state.disputed, DISPUTED)
    own = {"label": list(labels.values()), **_unsettled_column(rows, reasons)}
    return _with_removed_rows(folder, with_rows(rows, ids, None, own))


def _reasons(now: Snapshot) -> dict[int, str]:
    """Return the first reason why each row is in doubt. Appended rows are free, and get none."""
    reasons: dict[int, str] = {}
    for doubt in open_doubts(now):
        if doubt.kind != APPENDED:
            reasons = dict.fromkeys(doubt.rows, doubt.kind) | reasons
    return reasons


def _unsettled_column(rows: Iterable[int], reasons: Mapping[int, str]) -> Columns:
    cells = [reasons.get(row) for row in rows]
    return {UNSETTLED: cells} if any(cells) else {}


def salvage(folder: Path, *, answers: bool) -> Salvage:
    """Return the labels or the answers that can be read from a damaged campaign."""
    remains = read_remains(folder)
    if answers:
        columns = _answer_table(remains.answers, remains.ids.get, remains.settings)
    else:
        given = {row: o.label for row, o in remains.outcomes.items() if o.label is not None}
        skipped = [row for row, o in remains.outcomes.items() if o.is_skipped]
        labels = _with_failures(given, skipped, remains.settings)
        ids = [remains.ids[row] for row in labels]
        columns = {"row": list(labels), "id": ids, "label": list(labels.values())}
    columns |= _unsettled_column(columns["row"], _salvage_reasons(remains))
    if remains.pool:
        columns = add_proof(folder, columns, remains.pool, (), remains.shown)
    columns = without_numbers_of_removed_rows(add_notes(columns, remains.notes))
    lost = [*remains.lost_otherwise, *remains.lost_labels]
    return Salvage(columns, lost, has_all_labels=not remains.lost_labels)


def _salvage_reasons(remains: Remains) -> dict[int, str]:
    disputed = (row for row, outcome in remains.outcomes.items() if outcome.is_disputed)
    return dict.fromkeys(disputed, DISPUTED) | dict.fromkeys(remains.unconfirmed, "unconfirmed")


def prediction_columns(now: Snapshot) -> Columns:
    """Return every row, with a guess where it has no label."""
    left_out = {*now.labels, *now.workspace.source.unreadable}
    rest = [row for row in range(now.workspace.size) if row not in left_out]
    guesses = dict(zip(rest, now.required_model("predictions need").guesses(rest), strict=True))
    every = [guesses.get(row) for row in range(now.workspace.size)]
    return _every_row(now, now.labels, guess_columns(now.settings.task, every))


def accepted_columns(now: Snapshot, max_error: float, confidence: float) -> Columns:
    """Return every row, with the model's label where an audit vouches for it."""
    accepted, rows = accepted_guesses(now, max_error, confidence), range(now.workspace.size)
    labels = now.labels | {row: guess.label for row, guess in accepted.items()}
    sources = dict.fromkeys(now.labels, PERSON) | dict.fromkeys(accepted, MODEL)
    sure = guess_columns(now.settings.task, list(map(accepted.get, rows)))["confidence"]
    return _every_row(now, labels, {SOURCE: list(map(sources.get, rows)), "confidence": sure})


def checked_columns(now: Snapshot) -> Columns:
    """Return every row, with the guesses that stand in a check of a model's labels."""
    accepted, rows = standing_guesses(now), range(now.workspace.size)
    if left := len(rows) - len({*accepted, *now.labels, *now.state.skipped}):
        warn(f"the check is not finished, so {count(left, 'row')} have no label yet")
    sources = dict.fromkeys(now.labels, PERSON) | dict.fromkeys(accepted, MODEL)
    return _every_row(now, now.labels | accepted, {SOURCE: list(map(sources.get, rows))})


def certificate(folder: Path, sources: Sequence[str | None]) -> str:
    """Say who gave the labels of ``checked_columns``, and how many of them may be wrong."""
    with transaction(folder) as store:
        max_error = store.settings().max_error
    assert max_error is not None
    counts = Counter(sources)
    given = f"People labelled {count(counts[PERSON], 'row')} and the model {counts[MODEL]:,}"
    if counts[None]:
        given += f", which leaves {counts[None]:,} without a label"
    return f"{given}. {promise(max_error)}"


def acceptance(columns: Columns, max_error: float, confidence: float) -> str:
    """Say what ``accepted_columns`` holds, and what is left."""
    counts = Counter(columns[SOURCE])
    return (
        f"People labelled {count(counts[PERSON], 'row')} and the model {counts[MODEL]:,}, of which "
        f"at most {100 * max_error:g}% are wrong, with {100 * confidence:g}% confidence. "
        f"Left for people: {count(counts[None], 'row')}."
    )


def _every_row(now: Snapshot, labels: Mapping[int, Label], more: Columns) -> Columns:
    source, rows = now.workspace.source, range(now.workspace.size)
    labels = _with_failures(labels, now.state.skipped, now.settings)
    own = {"label": list(map(labels.get, rows)), **more, **_unsettled_column(rows, _reasons(now))}
    return with_rows(rows, source.ids, source, own)


def history_columns(folder: Path) -> Columns:
    """Return every event, oldest first."""
    with transaction(folder) as store:
        events, id_of = store.history(), StoredPool.load(store).id_lookup(store)
    columns: Columns = {
        "time": [event.time for event in events],
        "row": [event.row for event in events],
        "id": [id_of(event.row) for event in events],
        "state": [event.state for event in events],
        "label": [event.label for event in events],
        "source": [event.source for event in events],
    }
    if any(event.labeller for event in events):
        columns["labeller"] = [event.labeller or None for event in events]
    return columns


def answer_columns(folder: Path) -> Columns:
    """Return every answer that has not been withdrawn, oldest first."""
    with transaction(folder) as store:
        answers, id_of = store.answers(), StoredPool.load(store).id_lookup(store)
        settings = store.settings()
    return _answer_table(answers, id_of, settings)


def _answer_table(
    answers: list[Answer], id_of: Callable[[int], str | None], settings: Settings
) -> Columns:
    skip = skip_cell(settings)
    return {
        "time": [answer.time for answer in answers],
        "row": [answer.row for answer in answers],
        "id": [id_of(answer.row) for answer in answers],
        "labeller": [answer.labeller or None for answer in answers],
        "label": [skip if answer.label is None else answer.label for answer in answers],
        "decision": [bool(answer.is_decision) for answer in answers],
        "source": [answer.source for answer in answers],
    }


def as_cells(columns: Columns) -> Columns:
    """Return the columns with each row's tags in one cell, as a sheet takes them."""
    return columns | {
        name: [label_text(cell) if isinstance(cell, tuple) else cell for cell in columns[name]]
        for name in columns.keys() & {"label", "prediction"}
    }

"""Export a campaign's labels, predictions, history and model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gbald._checks import warn
from gbald._files import replacing
from gbald._fit import Model, load_model
from gbald._tasks import Label
from gbald._wording import count
from gbald.campaign._accepting import accepted_guesses
from gbald.campaign._checking import promise, standing_guesses
from gbald.campaign._doubts import APPENDED, DISPUTED, open_doubts
from gbald.campaign._notes import NOTE_COLUMN, add_notes, with_notes
from gbald.campaign._predictions import guess_columns
from gbald.campaign._row_proof import add_proof, with_proof_of_rows
from gbald.campaign._salvage import Remains, read_remains
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import FIRST_REMOVED, Answer, Damaged, Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    OpenedPool,
    beside,
    check_folder,
    check_not_among,
    check_table_path,
    keep_untaught,
    label_text,
    ris_bytes,
    write_table,
)

Columns = dict[str, list[Any]]
#: The column that says who gave a label, once the model's are among them, and its values.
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


def label_columns(now: Snapshot) -> Columns:
    """Return the labelled rows."""
    source, rows = now.workspace.source, list(now.labels)
    own = {"label": list(now.labels.values()), **_unsettled_column(rows, _reasons(now))}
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


def _without_numbers_of_removed_rows(columns: Columns) -> Columns:
    """A removed row has a number only inside the campaign's file."""
    rows = [None if row is None or row >= FIRST_REMOVED else row for row in columns["row"]]
    return {**columns, "row": rows}


def bare_label_columns(folder: Path) -> Columns:
    """Return ids and labels without the pool. With no model, the majority decides a dispute."""
    with transaction(folder) as store:
        state, ids = store.state(), StoredPool.load(store).ids(store)
    rows, reasons = list(state.labels), dict.fromkeys(state.disputed, DISPUTED)
    own = {"label": list(state.labels.values()), **_unsettled_column(rows, reasons)}
    return _with_removed_rows(folder, with_rows(rows, ids, None, own))


def _reasons(now: Snapshot) -> dict[int, str]:
    """Return why each row is in doubt. A row that was appended is no more so than any free row."""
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
        columns = _answer_table(remains.answers, remains.ids.get)
    else:
        labels = {row: o.label for row, o in remains.outcomes.items() if o.label is not None}
        ids = [remains.ids[row] for row in labels]
        columns = {"row": list(labels), "id": ids, "label": list(labels.values())}
    columns |= _unsettled_column(columns["row"], _salvage_reasons(remains))
    if remains.pool:
        columns = add_proof(folder, columns, remains.pool, (), remains.shown)
    columns = _without_numbers_of_removed_rows(add_notes(columns, remains.notes))
    lost = [*remains.lost_otherwise, *remains.lost_labels]
    return Salvage(columns, lost, has_all_labels=not remains.lost_labels)


def _salvage_reasons(remains: Remains) -> dict[int, str]:
    disputed = (row for row, outcome in remains.outcomes.items() if outcome.is_disputed)
    return dict.fromkeys(disputed, DISPUTED) | dict.fromkeys(remains.unconfirmed, "unconfirmed")


def prediction_columns(now: Snapshot) -> Columns:
    """Return every row, with a guess where it has no label."""
    rest = [row for row in range(now.workspace.size) if row not in now.labels]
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
    names = [event.labeller or None for event in events]
    return columns | ({"labeller": names} if any(names) else {})


def answer_columns(folder: Path) -> Columns:
    """Return every answer that has not been withdrawn, oldest first."""
    with transaction(folder) as store:
        answers, id_of = store.answers(), StoredPool.load(store).id_lookup(store)
    return _answer_table(answers, id_of)


def _answer_table(answers: list[Answer], id_of: Callable[[int], str | None]) -> Columns:
    return {
        "time": [answer.time for answer in answers],
        "row": [answer.row for answer in answers],
        "id": [id_of(answer.row) for answer in answers],
        "labeller": [answer.labeller or None for answer in answers],
        "label": [answer.label for answer in answers],
        "decision": [bool(answer.is_decision) for answer in answers],
        "source": [answer.source for answer in answers],
    }


def as_cells(columns: Columns) -> Columns:
    """Return the columns with each row's tags in one cell, as a sheet takes them."""
    return columns | {
        name: [label_text(cell) if isinstance(cell, tuple) else cell for cell in columns[name]]
        for name in columns.keys() & {"label", "prediction"}
    }


_RIS = ".ris"


def check_output(folder: Path, path: Path, *, is_plain: bool) -> None:
    """Refuse, before any work is done, a file that cannot be written or that the campaign needs."""
    if path.suffix.lower() != _RIS:
        check_table_path(path)
    elif is_plain:
        check_folder(path)
    else:
        raise ValueError(f"{path} can hold only people's decisions; for more, write a table.")
    with transaction(folder) as store:
        pool = StoredPool.load(store).files(folder)
        sheets = [folder / batch.file for batch in store.batches() if batch.file]
    check_not_among(path, pool, "the campaign's pool")
    check_not_among(path, sheets, "a batch's sheet and may hold labels")


def write_columns(folder: Path, path: Path, columns: Columns, source: OpenedPool | None) -> None:
    """Write a table, or the pool's own records with their labels. No label in ``path`` is lost."""
    columns = as_cells(columns)
    if path.suffix.lower() == _RIS:
        if source is None or source.table is None or not source.table.records:
            raise ValueError(f"{path} needs the records of a pool in RIS; write a table instead.")
        reasons = dict(zip(columns["row"], columns.get(UNSETTLED, ()), strict=False))
        doubts = {row: reason for row, reason in reasons.items() if reason}
        # A reference manager filters by the label's note, so a disputed record gets none.
        labels = zip(columns["row"], columns["label"], strict=True)
        settled = {r: label for r, label in labels if r is not None and doubts.get(r) != DISPUTED}
        notes = dict(zip(columns["row"], columns.get(NOTE_COLUMN, ()), strict=False))
        data = ris_bytes(source.table, settled, doubts, notes)
        with replacing(path) as temporary:
            temporary.write_bytes(data)
        return
    if path.exists():
        with transaction(folder) as store:
            id_of = StoredPool.load(store).id_lookup(store)
            given = [(id_of(row), label) for row, label in _ever_given(store)]
        taught = [(name, label) for name, label in given if name is not None and label is not None]
        for note in keep_untaught(path, columns, taught):
            warn(note)
    write_table(path, columns)


def _ever_given(store: Store) -> list[tuple[int, Label | None]]:
    events = [(event.row, event.label) for event in store.history() if event.row is not None]
    return events + [(answer.row, answer.label) for answer in store.answers()]


def check_model_path(path: Path) -> None:
    """Refuse to write a model over anything but a model."""
    check_folder(path)
    if path.is_file() and path.stat().st_size:
        try:
            load_model(path)
        except ValueError:
            raise FileExistsError(f"{path} exists and is no model; choose another name.") from None


def save_model(now: Snapshot, path: Path) -> None:
    """Write the model, with the way in which its features were made."""
    fit, settings = now.required_model("a model needs"), now.settings
    guesses = None
    if fit.own_prior is not None:
        guesses = {"column": settings.prior_column, "renamed": dict(settings.renamed)}
    Model(fit.stacked, settings.metric, now.workspace.for_model[1], guesses).save(path)


def export(
    folder: Path,
    output: Path | None,
    model: Path | None,
    *,
    predictions: bool,
    history: bool,
    answers: bool,
    accept: float | None,
    confidence: float,
) -> Columns:
    """Do what ``Campaign.export`` describes."""
    asked = sum(map(bool, (predictions, history, answers, accept)))
    if asked > 1:
        raise ValueError(
            "predictions, accepted labels, answers and the history are different tables; "
            "ask for one."
        )
    if output:
        check_output(folder, output, is_plain=not asked)
    if model:
        check_model_path(model)
    is_record, now = history or answers, None
    if model or not is_record:
        try:
            now = Snapshot.take(Workspace.open(folder))
        except (ValueError, OSError, ImportError) as error:
            # Labels were paid for, so they can leave even if the pool or the file is not whole.
            if asked or model:
                raise
            if isinstance(error, Damaged):
                return _export_from_damaged(folder, output, error)
            warn(f"exporting only ids and labels, because {error}")
    if is_record:
        columns = (history_columns if history else answer_columns)(folder)
    elif now is None:
        columns = bare_label_columns(folder)
    elif accept:
        columns = accepted_columns(now, accept, confidence)
    elif (
        now.settings.max_error
        and not predictions
        and not (output and output.suffix.lower() == _RIS)
    ):
        columns = checked_columns(now)
    else:
        columns = (prediction_columns if predictions else label_columns)(now)
    if answers or (now is None and not history):
        columns = with_proof_of_rows(folder, columns)
    if not history:
        columns = with_notes(folder, columns)
    columns = _without_numbers_of_removed_rows(columns)
    if now and model:
        save_model(now, model)
    if output:
        write_columns(folder, output, columns, now.workspace.source if now else None)
    return columns


def _export_from_damaged(folder: Path, output: Path | None, damage: Damaged) -> Columns:
    """Export ids and labels if the damage has spared all of them, and otherwise refuse."""
    saved = salvage(folder, answers=False)
    if not saved.has_all_labels or (output and output.suffix.lower() == _RIS):
        raise damage
    warn(f"exporting only ids and labels, which are all whole. But {damage}")
    if output:
        for note in keep_untaught(output, saved.columns, ()):
            warn(note)
        write_table(output, as_cells(saved.columns))
    return saved.columns

"""Choose the table that an export asks for, and write it or the model without losing a label."""

from __future__ import annotations

from pathlib import Path

from gbald._checks import warn
from gbald._files import replacing
from gbald._fit import Model, load_model
from gbald._tasks import Label
from gbald.campaign._doubts import DISPUTED
from gbald.campaign._export_tables import (
    UNSETTLED,
    Columns,
    accepted_columns,
    answer_columns,
    as_cells,
    bare_label_columns,
    checked_columns,
    history_columns,
    label_columns,
    prediction_columns,
    salvage,
    skip_cell,
    without_numbers_of_removed_rows,
)
from gbald.campaign._notes import NOTE_COLUMN, with_notes
from gbald.campaign._row_proof import with_proof_of_rows
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import Damaged, Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    OpenedPool,
    check_folder,
    check_not_among,
    check_table_path,
    keep_untaught,
    ris_bytes,
    write_table,
)


def _is_ris(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".ris"


def check_output(folder: Path, path: Path, *, is_labels: bool) -> None:
    """Refuse, before any work is done, a file that cannot be written or that the campaign needs."""
    if not _is_ris(path):
        check_table_path(path)
    elif is_labels:
        check_folder(path)
    else:
        raise ValueError(
            f"{path} can hold only people's decisions. For predictions, answers or the "
            "history, write a table such as a .csv file."
        )
    with transaction(folder) as store:
        pool = StoredPool.load(store).files(folder)
        sheets = [folder / batch.file for batch in store.batches() if batch.file]
    check_not_among(path, pool, "the campaign's pool")
    check_not_among(path, sheets, "a batch's sheet and may hold labels")


def write_columns(folder: Path, path: Path, columns: Columns, source: OpenedPool | None) -> None:
    """Write a table, or the pool's own records with their labels. No label in ``path`` is lost."""
    columns = as_cells(columns)
    if _is_ris(path):
        if source is None or source.table is None or not source.table.records:
            raise ValueError(
                f"{path} can be written only if the pool is a list of references. Write a "
                "table such as a .csv file instead."
            )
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
    skip = skip_cell(store.settings())
    return events + [(a.row, skip if a.label is None else a.label) for a in store.answers()]


def check_model_path(path: Path) -> None:
    """Refuse to write a model over anything but a model."""
    check_folder(path)
    if path.is_file() and path.stat().st_size:
        try:
            load_model(path)
        except ValueError:
            raise FileExistsError(
                f"{path} exists and is not a model, so it is not overwritten. Choose another name."
            ) from None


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
    other_tables = [option for option in (predictions, history, answers, accept) if option]
    if len(other_tables) > 1:
        raise ValueError(
            "predictions, accepted labels, answers and the history are different tables; "
            "ask for one."
        )
    if output:
        check_output(folder, output, is_labels=not other_tables)
    if model:
        check_model_path(model)
    now = None
    if model or not (history or answers):
        try:
            now = Snapshot.take(Workspace.open(folder))
        except (ValueError, OSError, ImportError) as error:
            # Labels were paid for, so they are exported even if the pool or the file is damaged.
            if other_tables or model:
                raise
            if isinstance(error, Damaged):
                return _export_from_damaged(folder, output, error)
            warn(f"exporting only ids and labels, because {error}")
    if history:
        columns = history_columns(folder)
    elif answers:
        columns = answer_columns(folder)
    elif now is None:
        columns = bare_label_columns(folder)
    elif accept:
        columns = accepted_columns(now, accept, confidence)
    elif predictions:
        columns = prediction_columns(now)
    elif now.settings.max_error and not _is_ris(output):
        columns = checked_columns(now)
    else:
        columns = label_columns(now)
    if answers or (now is None and not history):
        columns = with_proof_of_rows(folder, columns)
    if not history:
        columns = with_notes(folder, columns)
    columns = without_numbers_of_removed_rows(columns)
    if now and model:
        save_model(now, model)
    if output:
        write_columns(folder, output, columns, now.workspace.source if now else None)
    return columns


def _export_from_damaged(folder: Path, output: Path | None, damage: Damaged) -> Columns:
    """Export ids and labels if the damage has spared all of them, and otherwise refuse."""
    saved = salvage(folder, answers=False)
    if not saved.has_all_labels or _is_ris(output):
        raise damage
    warn(f"exporting only ids and labels, which are all whole. But {damage}")
    if output:
        for note in keep_untaught(output, saved.columns, ()):
            warn(note)
        write_table(output, as_cells(saved.columns))
    return saved.columns

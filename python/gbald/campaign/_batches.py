"""Hand a batch out in a file, and take its rows back.

The file is first written under a hidden name ("staged"). It gets its real name ("published") only
after its rows are stored as pending, so no visible file holds rows that could be handed out again.
If a command is killed between the two steps, the next command publishes the file.
"""

from __future__ import annotations

import contextlib
import os
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from gbald._files import create_file
from gbald._wording import count, name_some
from gbald.campaign._sheets import Content, Suggestions
from gbald.campaign._store import LABELED, PENDING, SKIPPED, BatchRecord, Pick, Store, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import IdIndex, OpenedPool, as_text, check_folder, check_table_path, relative_to

_TASKS = ".json"
_SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv",
    "xlsx": ".xlsx",
    "jsonl": ".jsonl",
    "label-studio": _TASKS,
}


@dataclass(frozen=True)
class Batch:
    """Rows that were handed out, in pick order.

    Attributes:
        number: The batch's number in its campaign, from 1.
        rows: Rows of the pool.
        ids: Their ids.
        path: The sheet, or the Label Studio tasks.
        notes: Anything else worth knowing.
    """

    number: int
    rows: list[int] = field(repr=False)
    ids: list[str] = field(repr=False)
    path: Path
    notes: list[str]


class BatchPlan(NamedTuple):
    """A batch that has been picked and is to go out."""

    kind: str
    strategy: str
    picks: Sequence[Pick]
    labeller: str = ""
    #: Shown in Label Studio.
    suggestions: Suggestions | None = None
    details: Mapping[str, Any] | None = None
    #: More columns for labellers to read, which ``teach`` ignores.
    columns: Mapping[str, Sequence[Any]] | None = None
    #: What the user should know about how it was picked.
    notes: Sequence[str] = ()


class Delivery(NamedTuple):
    """Where a batch is written, and in which format."""

    output: Path | None = None
    format: str | None = None
    image_url: str | None = None

    @property
    def is_tasks(self) -> bool:
        """Whether it is for Label Studio."""
        suffix = self.output.suffix.lower() if self.output else _SUFFIXES.get(self.format or "")
        return suffix == _TASKS

    def check(self, folder: Path) -> None:
        """Refuse, before rows are picked, a file that could not be written."""
        with transaction(folder) as store:
            self.path(folder, store.next_batch())

    def path(self, folder: Path, number: int) -> Path:
        """Return where a batch is written, refusing a file that exists: it may hold labels."""
        form = self.format
        if form is not None and form not in _SUFFIXES:
            raise ValueError(f"unknown format {form!r}; choose from {', '.join(_SUFFIXES)}.")
        path = self.output or folder / f"batch-{number:03}{_SUFFIXES[form or 'csv']}"
        if form and path.suffix.lower() != _SUFFIXES[form]:
            raise ValueError(
                f"the format {form} is written to a {_SUFFIXES[form]} file, not to {path}."
            )
        if self.is_tasks:
            check_folder(path)
        else:
            check_table_path(path)
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists and may hold labels. Move it, or name another.")
        return path


def send(
    folder: Path, source: OpenedPool, revision: int, plan: BatchPlan, delivery: Delivery
) -> Batch:
    """Record a batch and write its file. Raises ``Taken`` if its rows are no longer free."""
    staged = _staged_path(folder, delivery)
    try:
        with transaction(folder, write=True) as store:
            store.check_revision(revision)
            notes = finish_interrupted(store, folder, staged.parent)
            stored = StoredPool.load(store)
            notes += stored.growth(source)
            stored.save(store, source)
            path = delivery.path(folder, store.next_batch())
            details = dict(plan.details or {})
            if plan.columns:  # They are kept so that the batch can be written again.
                details["columns"] = plan.columns
            number = store.add_batch(
                plan.kind,
                plan.strategy,
                plan.picks,
                labeller=plan.labeller,
                details=details,
                file=relative_to(path, folder),
                staged=relative_to(staged, folder),
            )
            batch = _stage(store, source, plan, delivery, number, path, staged, notes)
    except Exception:
        staged.unlink(missing_ok=True)
        raise
    _publish(staged, path)
    return batch


def send_again(
    folder: Path,
    source: OpenedPool,
    revision: int,
    plan: BatchPlan,
    delivery: Delivery,
    number: int,
) -> Batch:
    """Write another file for a batch that is on record."""
    staged = _staged_path(folder, delivery)
    with transaction(folder, write=True) as store, contextlib.ExitStack() as stack:
        stack.callback(staged.unlink, missing_ok=True)
        store.check_revision(revision)
        notes = finish_interrupted(store, folder, staged.parent)
        path = delivery.path(folder, number)
        batch = _stage(store, source, plan, delivery, number, path, staged, notes)
        _publish(staged, path)
    return batch


def batch_numbered(store: Store, number: int) -> BatchRecord:
    """Return the batch with this number, or refuse the number."""
    if not 1 <= number < store.next_batch():
        made = count(store.next_batch() - 1, "batch", "batches")
        raise ValueError(f"there is no batch {number}; the campaign has {made}, numbered from 1.")
    return store.batches([number])[0]


def _stage(
    store: Store,
    source: OpenedPool,
    plan: BatchPlan,
    delivery: Delivery,
    number: int,
    path: Path,
    staged: Path,
    notes: list[str],
) -> Batch:
    """Write a batch's file under its hidden name, and make sure that it is on the disk."""
    rows = [int(pick.row) for pick in plan.picks]
    store.keep_shown(rows, {column.name: column.take(rows) for column in source.shown})
    content = Content(
        source,
        rows,
        store.settings(),
        store.revision(),
        store.classes(),
        plan.labeller,
        plan.columns or {},
    )
    if delivery.is_tasks:
        config = path.with_suffix(".config.xml")
        data = content.tasks(config, plan.suggestions or {}, delivery.image_url, notes)
    else:
        data = content.sheet(path.suffix)
    try:
        create_file(staged)
        with staged.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}. No row was handed out.") from error
    return Batch(number, rows, [source.ids[row] for row in rows], path, notes)


def _staged_prefix(folder: Path) -> str:
    """Return how this campaign's staged files begin. Others may write to the same folder."""
    return f".gbald-{zlib.crc32(os.fsencode(folder.resolve())):08x}-"


def _staged_path(folder: Path, delivery: Delivery) -> Path:
    place = delivery.output.parent if delivery.output else folder
    return place / f"{_staged_prefix(folder)}{uuid.uuid4().hex}.part"


def _publish(staged: Path, path: Path) -> bool:
    """Give a staged file its real name, unless that is taken. Returns whether it did."""
    if os.path.lexists(path):
        return False
    try:
        staged.rename(path)
    except FileNotFoundError:  # Another command has just published it.
        return False
    return True


def finish_interrupted(store: Store, folder: Path, *places: Path) -> list[str]:
    """Publish the files of batches that are on record but still staged, and return notes.

    In a writing transaction no other command can be staging. So any staged file that is not on
    record was left behind, and is removed from the campaign's folder and from ``places``.
    """
    sheets = {
        b.number: (folder / b.staged, folder / b.file)
        for b in store.batches()
        if b.staged and b.file
    }
    if store.is_writing:
        recorded = {staged.name for staged, _ in sheets.values()}
        ours = (file for place in places for file in place.glob(f"{_staged_prefix(folder)}*.part"))
        for file in (*folder.glob(".gbald-*.part"), *ours):
            if file.name not in recorded:
                file.unlink(missing_ok=True)
    return [
        f"finished writing batch {number}, to {os.path.normpath(path)}"
        for number, (staged, path) in sheets.items()
        if staged.exists() and _publish(staged, path)
    ]


def release(
    folder: Path, wanted: Iterable[Any] | None, batch: int | None, *, skipped: bool, labeled: bool
) -> list[str]:
    """Free the rows that the arguments of ``Campaign.release`` describe, and return their ids."""
    if labeled and wanted is None and batch is None:
        raise ValueError(
            "name the rows whose labels are to be removed, by their ids or their batch."
        )
    states = _states_to_release(has_ids=wanted is not None, skipped=skipped, labeled=labeled)
    with transaction(folder, write=True) as store:
        finish_interrupted(store, folder)
        ids, state = StoredPool.load(store).ids_at_hand(store), store.state()
        with_label = state.labels.keys() | state.disputed | store.removed_labels().keys()
        answered: set[int] = set()
        if SKIPPED in states:
            answered |= state.skipped
        if LABELED in states:
            answered |= with_label
        out = store.out() if PENDING in states else []
        if batch is not None:
            picks = store.picks(batch_numbered(store, batch).number)
            answered &= {pick.row for pick in picks if pick.is_answered}
            out = [pick for pick in out if pick.batch == batch]
        rows = answered | {pick.row for pick in out}

        if wanted is not None:
            names = map(as_text, [wanted] if isinstance(wanted, str | Integral) else wanted)
            index = IdIndex(ids)
            found = {name: index.find(name) for name in names}
            if wrong := [name for name, row in found.items() if row not in rows]:
                where = "" if batch is None else f" in batch {batch}"
                has_label = not labeled and any(found[name] in with_label for name in wrong)
                hint = "; `labeled=True` removes a label" if has_label else ""
                raise ValueError(
                    f"these rows are not {' or '.join(states)}{where}: {name_some(wrong)}. "
                    f"Nothing was released{hint}."
                )
            rows &= set(found.values())
        store.release([pick for pick in out if pick.row in rows], sorted(answered & rows))
        return [ids[row] for row in sorted(rows)]


def _states_to_release(*, has_ids: bool, skipped: bool, labeled: bool) -> list[str]:
    asked = [state for state, is_asked in ((SKIPPED, skipped), (LABELED, labeled)) if is_asked]
    if asked:
        return asked
    return [PENDING, SKIPPED] if has_ids else [PENDING]

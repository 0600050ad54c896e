"""Start a campaign: check its settings, read its pool, and store the labels that it begins with."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scipy import sparse

from gbald._features import queries_like
from gbald._files import create_folder, releasing_files_on_error
from gbald._model import open_rows
from gbald._tasks import Rules
from gbald._typing import Data
from gbald._wording import name_some
from gbald.campaign._budgeting import check_limits, try_limits
from gbald.campaign._classes import check_other_classes, opposite_of
from gbald.campaign._given_guesses import check_guess_settings, guess_columns_of, prepare_check
from gbald.campaign._in_memory import PoolOnDisk, put_on_disk, try_to
from gbald.campaign._lessons import learn
from gbald.campaign._limits import StandingLimits, to_store
from gbald.campaign._predictions import class_text
from gbald.campaign._repeats import Origin
from gbald.campaign._store import Settings, transaction
from gbald.campaign._stored_pool import FINGERPRINTS_FILE, StoredPool
from gbald.io import (
    Answers,
    IdIndex,
    Limits,
    Names,
    OpenedPool,
    PoolOptions,
    StrPath,
    Vote,
    admit,
    as_cell,
    as_text,
    classes_in,
    open_pool,
)
from gbald.kernels import runtime
from gbald.strategies import check_metric, resolve


def start(
    folder: Path,
    pool: StrPath | Data,
    options: PoolOptions,
    show: Names | None,
    settings: Settings,
    examples: Iterable[Any],
    limits: Limits,
) -> list[str]:
    """Create the campaign file and return notes. If that fails, nothing is left behind."""
    example_ids = list(map(as_text, [examples] if isinstance(examples, str) else examples))
    _check_settings(settings, bool(example_ids))
    check_guess_settings(settings)
    check_limits(limits, settings)
    if hidden := guess_columns_of(settings):  # They are no features, and would sway labellers.
        options = replace(options, exclude=(*(options.exclude or ()), *hidden))
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name the campaign's folder, then the pool.")
    with contextlib.ExitStack() as undo:
        if not folder.exists():
            create_folder(folder)
            undo.callback(try_to, folder.rmdir)
        cache = folder / FINGERPRINTS_FILE
        if not cache.exists():
            undo.callback(try_to, cache.unlink)
        options = replace(options, fingerprint_cache=cache)
        on_disk = put_on_disk(folder, pool, options, show is not None or bool(limits.columns), undo)
        undo.enter_context(releasing_files_on_error())
        source = _create(folder, on_disk, show, settings, example_ids, limits, undo)
        undo.pop_all()
    if source.shown:
        return [*source.notes, f"sheets will show {name_some((c.name for c in source.shown), 30)}"]
    return [*source.notes, "sheets will show only ids; `rows=` and `show=` add columns to them"]


def _create(
    folder: Path,
    on_disk: PoolOnDisk,
    show: Names | None,
    settings: Settings,
    example_ids: list[str],
    limits: Limits,
    undo: contextlib.ExitStack,
) -> OpenedPool:
    """Read and check the pool, write the campaign file, and return the pool."""
    path, options = on_disk.path, on_disk.options
    known = [*settings.classes, settings.find] if settings.find else settings.classes
    options = replace(options, has_repeats=bool(settings.direction))
    source = open_pool(path, replace(options, task=settings.task.name, classes=known))
    check_metric(resolve(settings.strategy), source.metric)
    settings = replace(settings, metric=source.metric)
    if show is not None:
        source.show(show)
    if settings.max_error is not None:
        prepare_check(source, settings, may_hide=show is None)
    source.cells([0])  # This refuses text whose encoding is in doubt.
    _check_words(source, settings)
    source.notes += _check_class_words(source, settings)
    with runtime(None) as run:  # Every value is checked at the end of this block.
        open_rows(source.X, settings.metric, run)
    stored = replace(
        StoredPool.to(folder, path, options, source),
        had_index=on_disk.had_index,
        frame_columns=list(on_disk.frame_columns),
    )
    settings = replace(settings, limits=to_store(folder, limits, source, options, stored, undo))
    source.notes += try_limits(StandingLimits(folder, settings, source, stored), source, settings)
    votes = [*source.votes, *_examples(source, example_ids, settings.find)]
    origin = options.labels if isinstance(options.labels, str | os.PathLike) else path
    # Reading the pool has checked the labels. Only a closed list is left to refuse some, and it
    # does so here, before there is a file to leave behind.
    rules = Rules(settings.task, known, closed=settings.closed, spelling="keep")
    admit((vote.label for vote in votes), rules, [])
    settings = _with_classes_of_search(settings, source.votes)
    with transaction(folder, create=True) as store:
        store.set(**asdict(settings) | {"task": settings.task.name})
        stored.save(store, source)
        if source.table and source.table.first_row_after_gap is not None:
            store.set(first_row_after_gap=source.table.first_row_after_gap)
        answers = Answers(votes, {vote.row for vote in votes})
        learn(store, answers, Origin(as_cell(Path(origin).name)), rules, source.ids)
    return source


def _check_settings(settings: Settings, has_examples: bool) -> None:
    if settings.direction and settings.task.has_classes:
        raise ValueError(f"{settings.strategy} searches among numbers; pass `task='regression'`.")
    if not 0 <= settings.overlap <= 1:
        raise ValueError(f"overlap is a share of rows, from 0 to 1, not {settings.overlap}.")
    if not 0 < settings.recall < 1:
        raise ValueError(f"recall must lie between 0 and 1, not {settings.recall}.")
    if not settings.task.has_classes and settings.classes:
        raise ValueError("regression has no classes; leave `classes=` out.")
    if (settings.closed or settings.prior_from_names) and not settings.classes:
        raise ValueError("`closed=True` and `prior_from_names=True` need the names in `classes=`.")
    if not settings.find and (settings.query or has_examples):
        raise ValueError("`query=` and `examples=` describe a class to find; name it in `find=`.")
    if settings.find and not settings.task.one_class_per_row:
        raise ValueError(
            f"`find=` looks for a class, so it cannot be used with {settings.task.name}."
        )
    if settings.find and settings.find not in settings.classes and len(settings.classes) > 1:
        raise ValueError(
            f"{settings.find!r} is not among the classes, {name_some(settings.classes)}."
        )


def _check_words(source: OpenedPool, settings: Settings) -> None:
    """Refuse a query or class names that cannot be compared with the pool's rows."""
    if settings.query and source.smiles and not settings.prior_from_names:
        queries_like(source.recipe, [settings.query])  # It refuses a SMILES that cannot be parsed.
    elif (settings.query or settings.prior_from_names) and not source.recipe["text"]:
        raise ValueError("`query=` and `prior_from_names=True` need features made from texts.")
    query = settings.query
    if query and sparse.issparse(source.X) and not abs(queries_like(source.recipe, [query])).sum():
        raise ValueError("no word of `query=` is in two or more texts of the pool; reword it.")


def _check_class_words(source: OpenedPool, settings: Settings) -> list[str]:
    """Return a note on the classes whose names match no word, and refuse if half of them do not."""
    if not (settings.prior_from_names and sparse.issparse(source.X)):
        return []
    rows = queries_like(source.recipe, [class_text(name, settings) for name in settings.classes])
    unmatched = [name for row, name in enumerate(settings.classes) if not abs(rows[row]).sum()]
    if not unmatched:
        return []
    fault = f"no word of the class names {name_some(unmatched)} is in two or more texts of the pool"
    if len(unmatched) > 1 and 2 * len(unmatched) >= len(settings.classes):
        raise ValueError(f"{fault}. Describe those classes in the pool's words, in `classes=`.")
    return [f"{fault}, so the model learns those classes from their labels alone"]


def _examples(source: OpenedPool, names: list[str], label: str | None) -> list[Vote]:
    """Return the rows that are known to be of the class to find."""
    index = IdIndex(source.ids)
    rows = {name: index.find(name) for name in names}
    if unknown := [name for name, row in rows.items() if row is None]:
        raise ValueError(f"`examples=` has ids that are not in the pool: {name_some(unknown)}.")
    return [Vote(row, label) for row in set(rows.values()) if row is not None]


def _with_classes_of_search(settings: Settings, votes: list[Vote]) -> Settings:
    """Declare the class to find and the other classes so far, or else one for the other rows."""
    sought = settings.find
    if not sought:
        return settings
    declared = [name for name in settings.classes if name != sought]
    used = {name for vote in votes for name in classes_in(vote.label)}
    undeclared = sorted(used - {sought, *declared})
    if sought not in used:
        check_other_classes(sought, undeclared, declared)
    others = [*declared, *undeclared] or [opposite_of(sought)]
    return replace(settings, classes=[sought, *others])

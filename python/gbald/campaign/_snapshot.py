"""A campaign at one moment, with its pool and its model.

``Workspace`` keeps what is slow to make: the opened pool, the prior and the latest model.
``Snapshot`` is one short reading of the store, so no lock is held while a model is fitted. Picks,
status and exports all start from a snapshot, so they agree.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gbald._checks import other_rows
from gbald._features import for_model, queries_like
from gbald._model import Rows, open_rows
from gbald._tasks import Label
from gbald._typing import Data, Indices
from gbald.campaign._batches import finish_interrupted
from gbald.campaign._consensus import Settlement, settle
from gbald.campaign._limits import StandingLimits
from gbald.campaign._pool_changes import CurrentPool, open_current_pool
from gbald.campaign._predictions import Fit, Guess, Prior, RowList, find_prior, fit
from gbald.campaign._store import (
    AUDIT,
    BatchRecord,
    Pick,
    RemovedRow,
    Settings,
    State,
    Store,
    read_copy,
    transaction,
)
from gbald.campaign._stored_pool import StoredPool
from gbald.io import Recipe, rows_without_abstract


class Workspace:
    """The pool of the campaign in ``folder``. It holds no lock and no labels."""

    def __init__(self, folder: Path, pool: CurrentPool, settings: Settings) -> None:
        self.folder, self.source, self.notes = folder, pool.source, pool.notes
        self.size, self.revision, self.join_order = len(pool.source), pool.revision, pool.join_order
        self._settings = settings
        self._last_prior: tuple[object, Prior | None] = (None, None)
        self._last_fit: tuple[object, Fit | None] = (None, None)

    @classmethod
    def open(cls, folder: Path) -> Workspace:
        """Read the pool. If it has changed, the campaign follows its rows or refuses it."""
        with transaction(folder) as store:
            store.check_indexes()
            notes = finish_interrupted(store, folder)
            settings = store.settings()
        pool = open_current_pool(folder)
        return cls(folder, pool._replace(notes=notes + pool.notes), settings)

    def confirm(self, store: Store) -> None:
        """Before rows go out, store any that were appended. Raises ``Taken`` if rows have moved."""
        store.check_revision(self.revision)
        stored = StoredPool.load(store)
        if stored.size < self.size:
            stored.save(store, self.source)

    @functools.cached_property
    def rows(self) -> Rows:
        """All the features. A pool on disk is read as far as it is needed."""
        return open_rows(self.source.X, self._settings.metric, None)

    @functools.cached_property
    def for_model(self) -> tuple[Rows, Recipe | None]:
        """The features that the model may know, which leave out rare terms, and their recipe."""
        X, recipe = for_model(self.source.X, self.source.recipe)
        rows = self.rows if X is self.source.X else open_rows(X, self._settings.metric, None)
        return rows, recipe

    @functools.cached_property
    def limits(self) -> StandingLimits:
        """The limits on each batch."""
        with transaction(self.folder) as store:
            stored = StoredPool.load(store)
        return StandingLimits(self.folder, self._settings, self.source, stored)

    @functools.cached_property
    def query(self) -> Data | None:
        """The features of a search's query in words."""
        words = self._settings.query
        return queries_like(self.source.recipe, [words]) if words else None

    @functools.cached_property
    def without_abstract(self) -> list[int]:
        """The records of a bibliography that have no abstract, if others have one."""
        return rows_without_abstract(self.source.table)

    def prior(self, settings: Settings, classes: Sequence[str]) -> Prior | None:
        """Return the prior that the settings ask for. The latest is kept."""
        key = (settings, sorted(classes))
        last_key, prior = self._last_prior
        if last_key != key:
            prior = find_prior(self.source, self.rows, settings, classes)
            self._last_prior = (key, prior)
        return prior

    def fit(
        self, labels: Mapping[int, Label], settings: Settings, classes: Sequence[str]
    ) -> Fit | None:
        """Return the model of these labels. The latest model is kept, and not fitted again."""
        key = (settings, sorted(classes))
        last_key, found = self._last_fit
        if last_key != (key, labels):
            found = fit(self.for_model[0], labels, settings, classes, self.prior(settings, classes))
            self._last_fit = ((key, dict(labels)), found)
        return found


#: With fewer answered rows, votes are not weighted: the majority wins, and a tie has no label.
_ENOUGH_TO_WEIGH = 20
#: Numbers count as alike within this share of the labels' standard deviation.
_ALIKE = 0.25


@dataclass(frozen=True)
class Snapshot:
    """What the store held at one moment. The model is fitted when it is first used."""

    workspace: Workspace
    settings: Settings
    classes: list[str]
    state: State
    votes: dict[int, dict[str, Label]]
    decided: set[int]
    batches: list[BatchRecord]
    tallies: Mapping[int, Counter[str]]
    #: By batch, in pick order.
    picks: dict[int, list[Pick]]
    #: Each label and each release, as (step, row, label or None).
    events: list[tuple[int, int, Label | None]]
    #: How many rows the pool had when the campaign last stored its size.
    stored_size: int
    #: The labelled rows whose values have changed since their last answer.
    edited: list[int]
    #: The answered rows that have left the pool. Only audits and a search's test still count them.
    removed: dict[int, RemovedRow]

    @classmethod
    def take(cls, workspace: Workspace) -> Snapshot:
        """Read the campaign as it is now, and the pool again if another command saw it change."""
        with read_copy(workspace.folder) as store:
            stored, batches, state = StoredPool.load(store), store.batches(), store.state()
            picks: dict[int, list[Pick]] = {batch.number: [] for batch in batches}
            for pick in store.picks():
                picks[pick.batch].append(pick)
            now = cls(
                workspace,
                store.settings(),
                store.classes(),
                state,
                store.votes(),
                store.decided(),
                batches,
                store.tallies(),
                picks,
                store.label_events(),
                stored.size,
                [row for row in store.edited() if row in state.labels],
                store.removed_rows(),
            )
        if stored.size > workspace.size or stored.revision != workspace.revision:
            return cls.take(Workspace.open(workspace.folder))
        return now

    @cached_property
    def free(self) -> Indices:
        """The rows that can be picked."""
        return other_rows(self.workspace.size, np.fromiter(self.unavailable, np.int64))

    @cached_property
    def unavailable(self) -> set[int]:
        """The rows that have an answer or are out, those to avoid, and unreadable SMILES."""
        return self.state.taken.union(self.workspace.source.unreadable, self.avoided)

    @cached_property
    def avoided(self) -> set[int]:
        """The copies of rows that the campaign avoids, unless they have an answer or are out."""
        if not self.settings.limits.get("avoid"):
            return set()
        return set(self.workspace.limits.avoided[0].tolist()) - self.state.taken

    @cached_property
    def out(self) -> set[int]:
        """The rows that wait for an answer, including those that have one and were sent again."""
        return {pick.row for picks in self.picks.values() for pick in picks if pick.is_out}

    @cached_property
    def released(self) -> dict[int, int]:
        """The step at which each row was last released or lost its label."""
        return {row: step for step, row, label in self.events if label is None}

    def labels_before(self, batch: BatchRecord) -> dict[int, Label]:
        """Return the labels as they stood when a batch went out. Pending rows had none."""
        latest = {row: label for step, row, label in self.events if step < batch.step}
        return {row: label for row, label in sorted(latest.items()) if label is not None}

    @cached_property
    def audits(self) -> list[BatchRecord]:
        """The batches that were drawn at random while there was a model to measure."""
        return [
            batch
            for batch in self.batches
            if batch.kind == AUDIT and any(p.guess is not None for p in self.picks[batch.number])
        ]

    def audit_labels(self, audit: BatchRecord) -> dict[Pick, Label | None]:
        """Return each pick of an audit with its row's label, also if the row has been removed.

        People remove the odd rows that they come across, and the model gets those wrong most
        often. Leaving them out would make it look better than it is on the rows that remain.
        """
        labels = {pick: self.state.labels.get(pick.row) for pick in self.picks[audit.number]}
        for removed in self.removed.values():
            for pick in removed.picks:
                if pick.batch == audit.number:
                    labels[pick] = removed.label
        return labels

    @cached_property
    def tolerance(self) -> float:
        """How far two numbers may be apart and still count as the same answer."""
        numbers = [label for label in self.state.labels.values() if isinstance(label, float)]
        return _ALIKE * float(np.std(numbers)) if numbers else 0.0

    @cached_property
    def contested(self) -> list[int]:
        """The disputed rows: ties first, or the numbers farthest apart. Close numbers agree."""
        labels, disputed = self.state.labels, sorted(self.state.disputed)
        if self.settings.task.has_classes:
            return sorted(disputed, key=lambda row: row in labels)
        gaps = {row: np.ptp(np.array([*self.votes[row].values()])) for row in disputed}
        return sorted((r for r in disputed if gaps[r] > self.tolerance), key=lambda r: -gaps[r])

    @cached_property
    def settlement(self) -> Settlement:
        """The result of weighing the votes, with a model of the labels that nobody disputes."""
        shared = {row: votes for row, votes in self.votes.items() if len(votes) > 1}
        labels, disputed = self.state.labels, self.state.disputed
        agreed = {row: label for row, label in labels.items() if row not in disputed}
        decided = {row: labels[row] for row in self.decided & shared.keys() & labels.keys()}
        model = None
        if shared:
            model = self.fit(agreed) if disputed else self.model
        return settle(shared, decided, self.settings.task, model)

    @cached_property
    def labels(self) -> dict[int, Label]:
        """The label of each row, ascending, with disagreements settled where they can be."""
        labels, disputed = self.state.labels, self.state.disputed
        if not disputed or len(labels.keys() | disputed) < _ENOUGH_TO_WEIGH:
            return labels
        settled = self.settlement
        weighed = disputed if settled.has_model else disputed & labels.keys()
        return dict(sorted((labels | {row: settled.labels[row] for row in weighed}).items()))

    @cached_property
    def model(self) -> Fit | None:
        """The model of ``labels``, if there can be one yet."""
        return self.fit(self.labels)

    def required_model(self, purpose: str) -> Fit:
        """Return the model, or say that ``purpose`` needs one."""
        if self.model is None:
            is_class = self.settings.task.one_class_per_row
            what = "labels in two classes or more" if is_class else "labels that are not all alike"
            raise ValueError(f"{purpose} {what}. Label more rows and teach them first.")
        return self.model

    def fit(self, labels: Mapping[int, Label]) -> Fit | None:
        """Return the campaign's model of other labels."""
        return self.workspace.fit(labels, self.settings, self.classes)

    def guesses(self, rows: list[int]) -> dict[int, Guess]:
        """Guess the labels of these rows, if there is a model."""
        return dict(zip(rows, self.model.guesses(rows), strict=True)) if self.model else {}

    def suggestions(self, rows: RowList, k: int = 3) -> list[list[tuple[Any, float]]]:
        """Return what ``Fit.suggestions`` does, or empty lists if there is no model to show."""
        # A guess is no help to someone who measures.
        if self.is_blind or self.settings.direction or self.model is None:
            return [[] for _ in rows]
        return self.model.suggestions(rows, k)

    @property
    def is_blind(self) -> bool:
        """Whether labellers must see no model's opinion, since their answers test its guesses."""
        return self.settings.max_error is not None

"""What can be asked of a campaign file.

The queries that picks and the model rest on leave out the rows that were removed from the pool:
``state``, ``decided``, ``votes``, ``out``, ``label_events`` and the ``picks`` of all batches.
"""

from __future__ import annotations

import base64
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, overload

import numpy as np

from gbald._tasks import Label, Task, as_task
from gbald._typing import Array
from gbald.campaign._store.records import (
    FIRST_REMOVED,
    LABELED,
    OUT,
    PENDING,
    RELEASED,
    RENAME_OF,
    REVIEW,
    SKIPPED,
    Answer,
    BatchRecord,
    Event,
    FixedGuess,
    Pick,
    RemovedRow,
    Settings,
    State,
    Taken,
)
from gbald.campaign._store.schema import TABLES
from gbald.campaign._store.tables import Tables, check_structure
from gbald.io import Outcome, classes_in, fold, with_names


class StoredIds(Sequence[str]):
    """The pool's ids, looked up one at a time while the transaction lasts.

    The id of a removed row can be looked up too, but is not counted or listed.
    """

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: dict[int, str] = {}

    @cached_property
    def _size(self) -> int:
        return self._tables.size("ids") - self._tables.count_from("ids", FIRST_REMOVED)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return (name for row, name in self._tables.all("ids") if row < FIRST_REMOVED)

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        if isinstance(row, slice):
            return list(self)[row]
        if row not in self._known:
            found = self._tables.where("ids", "row", [row])
            # If the id is missing, reading the whole table shows whether the file is damaged.
            self._known.update(found or self._tables.all("ids"))
        return self._known[row]

    def by_row(self) -> dict[int, str]:
        """Return every id with its row."""
        return dict(self._tables.all("ids"))

    def row_of(self, name: str) -> int | None:
        """Return the row that has this id."""
        found = dict(self._tables.where("ids", "id", [name]))
        self._known.update(found)
        return next(iter(found), None)


class Queries:
    """The reading half of an open transaction."""

    def __init__(self, tables: Tables, is_writing: bool) -> None:
        self._tables, self.is_writing = tables, is_writing
        self._now, self._ids = time.time(), StoredIds(tables)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._tables.all("settings")}

    def settings(self) -> Settings:
        """Return the settings."""
        names = self._settings.keys() & {field.name for field in fields(Settings)}
        stored = {name: self._settings[name] for name in names}
        stored["task"] = self._task
        return Settings(**stored)

    @cached_property
    def _task(self) -> Task:
        return as_task(self._settings.get("task", Settings.task.name))

    def check_indexes(self) -> None:
        """Refuse damage that would make a look-up miss records.

        The ids are left out, since there may be millions. An id that is found has its checksum
        checked, and one that is not found is looked for in the whole table.
        """
        for table in TABLES.keys() - {"ids"}:
            check_structure(self._tables.connection, table)

    def setting(self, name: str, default: Any = None) -> Any:
        """Return a value that ``Store.set`` stored under a name that ``Settings`` does not have."""
        return self._settings.get(name, default)

    def revision(self) -> int:
        """Return how often the pool's rows have changed, other than by appending."""
        return int(self._settings.get("pool", {}).get("revision", 0))

    def check_revision(self, revision: int) -> None:
        """Raise ``Taken`` if rows may have moved since the pool was read in this revision."""
        if revision != self.revision():
            raise Taken("the pool changed while rows were being picked; pick again.")

    def pool(self) -> dict[str, Any]:
        """Return what is stored about the pool."""
        return dict(self._settings.get("pool", {}))

    def ids(self) -> StoredIds:
        """Return the pool's own ids."""
        return self._ids

    def array(self, name: str) -> Array | None:
        """Return the array of integers that ``Store.set_array`` stored under a name."""
        found = self._tables.where("arrays", "name", [name])
        return np.frombuffer(base64.b64decode(found[0][1]), "<i8") if found else None

    def rows_on_record(self) -> set[int]:
        """Return the rows that have ever been handed out, answered or given a note.

        Those that an audit could not draw count too, since it lists them.
        """
        undrawn = (batch.details.get("taken", ()) for batch in self.batches())
        return self._tables.rows_named().union(*undrawn)

    def ever_edited(self) -> set[int]:
        """Return the rows whose values have changed since they first went out."""
        return {row for row, _, _ in self._tables.all("edits")}

    def edited(self) -> list[int]:
        """Return the rows whose values have changed since anyone last answered about them."""
        edits = [edit for edit in self._tables.all("edits") if edit[0] < FIRST_REMOVED]
        heard = self.heard(row for row, _, _ in edits)

        def is_later(answer: Answer, seconds: float, batch: int) -> bool:
            # A sheet that went out before the edit shows the old values.
            has_new_values = answer.batch is None or answer.batch >= batch
            is_standing = answer.label is not None and not answer.is_withdrawn
            return is_standing and has_new_values and answer.seconds > seconds

        return [
            row
            for row, seconds, batch in edits
            if not any(is_later(answer, seconds, batch) for answer in heard[row])
        ]

    def shown(self, rows: Iterable[int]) -> dict[int, dict[str, str]]:
        """Return what sheets showed of these rows, by column."""
        return {row: json.loads(text) for row, text in self._tables.where("shown", "row", rows)}

    def _decode(self, text: str | None) -> Label | None:
        return None if text is None else self._task.from_stored(text)

    def _select(self, table: str, column: str, values: Iterable[Any] | None) -> list[Any]:
        tables = self._tables
        return tables.all(table) if values is None else tables.where(table, column, values)

    def classes(self) -> list[str]:
        """Return the declared classes or tags in their order, then the others that are in use."""
        settings = self.settings()
        if not settings.task.has_classes:
            return []
        used = {name for text in self._tables.labels() for name in classes_in(self._decode(text))}
        return [*settings.classes, *sorted(used - set(settings.classes))]

    def outcomes(self, rows: Iterable[int] | None = None) -> dict[int, Outcome]:
        """Return the outcome of each row that has answers, in ascending order of rows."""
        return {
            row: Outcome(self._decode(label), bool(is_disputed), bool(is_decided))
            for row, label, is_disputed, is_decided in self._select("rows", "row", rows)
        }

    def outcomes_in_pool(self) -> dict[int, Outcome]:
        """Return all ``outcomes`` but those of removed rows."""
        return {row: outcome for row, outcome in self.outcomes().items() if row < FIRST_REMOVED}

    def removed_rows(self) -> dict[int, RemovedRow]:
        """Return the rows that have answers and were removed from the pool."""
        if not self._tables.count_from("rows", FIRST_REMOVED):
            return {}
        first_steps: dict[int | None, int] = {}
        for event in self.history():
            if event.state not in (PENDING, RELEASED):
                first_steps.setdefault(event.row, event.step)
        return {
            row: RemovedRow(outcome.label, first_steps.get(row, 0), self.picks_of([row]))
            for row, outcome in self.outcomes().items()
            if row >= FIRST_REMOVED
        }

    def removed_labels(self) -> dict[int, Label]:
        """Return the labels of the rows that were removed from the pool."""
        removed = self.removed_rows()
        return {row: found.label for row, found in removed.items() if found.label is not None}

    def state(self) -> State:
        """Return the rows that are not free, each kind in ascending order."""
        outcomes = self.outcomes_in_pool()
        out = sorted(self.out(), key=lambda pick: pick.row)
        batches = self.batches({pick.batch for pick in out})
        reviews = {batch.number for batch in batches if batch.kind == REVIEW}
        return State(
            labels={row: o.label for row, o in outcomes.items() if o.label is not None},
            pending={pick.row: pick.batch for pick in out if pick.row not in outcomes},
            skipped={row for row, o in outcomes.items() if o.is_skipped},
            disputed={row for row, o in outcomes.items() if o.is_disputed},
            in_review={pick.row: pick.batch for pick in out if pick.batch in reviews},
        )

    def decided(self) -> set[int]:
        """Return the rows whose label no weighing of votes may change."""
        return {row for row, outcome in self.outcomes_in_pool().items() if outcome.is_decided}

    def _answers(self, column: str, values: Iterable[Any] | None) -> dict[int, Answer]:
        return {
            number: Answer(row, self._decode(label), *rest)
            for number, row, label, *rest in self._select("answers", column, values)
        }

    def answers(self) -> list[Answer]:
        """Return the answers that have not been withdrawn, oldest first."""
        standing = (a for a in self._answers("row", None).values() if not a.is_withdrawn)
        return sorted(standing, key=lambda answer: answer.seconds)

    def heard(self, rows: Iterable[int]) -> dict[int, list[Answer]]:
        """Return every answer ever given about these rows, in the order of teaching."""
        by_row = defaultdict(list)
        for answer in self._answers("row", rows).values():
            by_row[answer.row].append(answer)
        return by_row

    def has_key(self, key: str) -> bool:
        """Say whether an answer came under this key, even one that has been taken back."""
        return bool(self._answers("key", [key]))

    def person(self, name: str) -> str:
        """Return a labeller's name as it was first written, whatever its case and spacing now."""
        return str(self._settings.get("labellers", {}).get(fold(name), name))

    def labellers(self) -> list[str]:
        """Return the names of all who have answered, written a note or been handed rows."""
        return list(self._settings.get("labellers", {}).values())

    def notes(self, rows: Iterable[int] | None = None) -> dict[int, dict[str, str]]:
        """Return each person's note on these rows, or on all, for the rows that have any."""
        newest = {}
        for _, row, labeller, text, _, _ in self._select("notes", "row", rows):
            newest[row, labeller] = text
        notes: dict[int, dict[str, str]] = {}
        for (row, labeller), text in newest.items():
            if text:
                notes.setdefault(row, {})[labeller] = text
        return notes

    def votes(self) -> dict[int, dict[str, Label]]:
        """Return each named labeller's newest label for each row, without decisions."""
        votes: dict[int, dict[str, Label]] = {}
        for answer in self.answers():
            if answer.row >= FIRST_REMOVED or answer.is_decision:
                continue
            if answer.labeller and answer.label is not None:
                votes.setdefault(answer.row, {})[answer.labeller] = answer.label
        return votes

    def needs_second(self, labeller: str) -> list[int]:
        """Return the rows that exactly one other named person has answered or holds."""
        people, labeller = defaultdict(set), self.person(labeller)
        for answer in self.answers():
            if answer.row < FIRST_REMOVED:
                people[answer.row].add(answer.labeller)
        names, out = {batch.number: batch.labeller for batch in self.batches()}, self.out()
        for pick in out:
            people[pick.row].add(names[pick.batch])
        state = self.state()
        done = {*self.decided(), *state.skipped, *state.in_review}
        done |= {pick.row for pick in out if pick.is_second}
        return sorted(
            row
            for row, names in people.items()
            if len(names - {""}) == 1 and labeller not in names and row not in done
        )

    def batches(self, numbers: Iterable[int] | None = None) -> list[BatchRecord]:
        """Return these batches, or all, oldest first."""
        found = map(BatchRecord._make, self._select("batches", "batch", numbers))
        return [batch._replace(details=json.loads(str(batch.details))) for batch in found]

    def next_batch(self) -> int:
        """Return the number that the next batch will get."""
        return self._tables.size("batches") + 1

    def _picks(self, column: str, values: Iterable[Any] | None) -> dict[int, Pick]:
        """Return picks by key, as stored. Those whose lease has run out still say ``OUT``."""
        return {
            number: Pick(row, score, self._decode(guess), *rest)
            for number, row, score, guess, *rest in self._select("picks", column, values)
        }

    def _after_lapses(self, stored: dict[int, Pick]) -> list[Pick]:
        """Return the picks, with those whose lease has run out marked as released."""
        batches = self.batches({pick.batch for pick in stored.values() if pick.is_out})
        lapsed = {
            b.number for b in batches if b.lease_until is not None and b.lease_until < self._now
        }
        return [
            pick._replace(state=RELEASED) if pick.is_out and pick.batch in lapsed else pick
            for pick in stored.values()
        ]

    def picks(self, batch: int | None = None) -> list[Pick]:
        """Return the picks of one batch, or of all, in order."""
        if batch is not None:
            return self._after_lapses(self._picks("batch", [batch]))
        return [p for p in self._after_lapses(self._picks("batch", None)) if p.row < FIRST_REMOVED]

    def picks_of(self, rows: Iterable[int]) -> list[Pick]:
        """Return every pick of these rows, in order."""
        return self._after_lapses(self._picks("row", rows))

    def out(self) -> list[Pick]:
        """Return the picks that await an answer."""
        picks = self._after_lapses(self._picks("state", [OUT]))
        return [pick for pick in picks if pick.is_out and pick.row < FIRST_REMOVED]

    def tallies(self) -> dict[int, Counter[str]]:
        """Return how many ``rows`` each batch has, and how many are in each state."""
        skipped = self.state().skipped
        tallies = defaultdict[int, Counter[str]](Counter)
        for pick in self.picks():
            if pick.is_answered:
                state = SKIPPED if pick.row in skipped else LABELED
            else:
                state = PENDING if pick.is_out else RELEASED
            tallies[pick.batch].update(("rows", state))
        return tallies

    def fixed_guesses(self) -> list[FixedGuess]:
        """Return the guesses that a check has fixed, in the order in which they count."""
        return [
            FixedGuess(row, self._task.from_stored(guess), bool(is_test))
            for _, row, guess, is_test in self._tables.all("checks")
        ]

    def history(self) -> list[Event]:
        """Return every event, oldest first."""
        events = (Event(*record[1:]) for record in self._tables.all("history"))
        return [
            event._replace(label=self._decode(str(event.label)))
            if event.state == LABELED
            else event
            for event in events
        ]

    def label_events(self) -> list[tuple[int, int, Label | None]]:
        """Return each new label and each loss of one, as (step, row, label or None).

        A row that is released counts too, even without a label. Classes have their present names.
        """
        changes: list[tuple[int, int, Label | None]] = []
        labelled = set()
        for event in self.history():
            if event.row is None:
                names = {event.source.removeprefix(RENAME_OF): str(event.label)}
                changes = [
                    (step, row, None if label is None else with_names(label, names))
                    for step, row, label in changes
                ]
            elif event.row >= FIRST_REMOVED:
                continue
            elif event.state == LABELED:
                labelled.add(event.row)
                changes.append((event.step, event.row, event.label))
            elif event.state == RELEASED or (event.state != PENDING and event.row in labelled):
                changes.append((event.step, event.row, None))
        return changes

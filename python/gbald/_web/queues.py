"""Who is labelling, which rows each tab holds, and the leases on those rows."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gbald.campaign import BatchPlan, Store, Workspace, transaction

#: How long rows stay out after the server was last heard from.
LEASE_SECONDS = 60.0
#: How long a silent tab keeps its rows. Browsers wake a hidden tab only once a minute.
SILENCE_SECONDS = 150.0


class QueueKind(NamedTuple):
    """Which rows a tab wants: new ones, labels to ``review``, or a ``grid`` of the named class."""

    review: bool = False
    grid: str | None = None


@dataclass
class QueuedRow:
    """A row that waits for someone's answer."""

    row: int
    batch: int = 0
    #: An audit measures the model and a second opinion measures people, so neither shows a
    #: suggestion or another person's answer.
    is_audit: bool = False
    is_second_opinion: bool = False
    #: The model's likeliest labels, each with its probability.
    suggestions: list[tuple[Any, float]] = field(default_factory=list)


@dataclass
class TabQueue:
    """The rows that one browser tab holds."""

    name: str
    kind: QueueKind
    waiting: list[QueuedRow] = field(default_factory=list)
    #: The rows that were answered, by the key of the answer.
    answered: dict[str, QueuedRow] = field(default_factory=dict)
    #: The rows that were unticked in a grid.
    declined: set[int] = field(default_factory=set)
    batches: list[int] = field(default_factory=list)
    last_seen: float = field(default_factory=time.monotonic)
    answer_times: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    #: Why the last refill found no rows, if it found none.
    end_message: str | None = None

    @property
    def is_starved(self) -> bool:
        """Whether the tab has no rows, though there may be some for it."""
        return not self.waiting and self.end_message is None

    def answers_a_second(self) -> float:
        """Return the recent pace, and at least one answer a second."""
        times = list(self.answer_times)
        if not times:
            return 1.0
        return max(1.0, (len(times) - 1) / (times[-1] - times[0] + 0.01))

    def batch_of(self, row: int) -> int | None:
        """Return the batch in which this tab was last given a row, if it ever was."""
        for queued in [*self.waiting, *reversed(self.answered.values())]:
            if queued.row == row:
                return queued.batch
        return None

    def mark_answered(self, row: int, key: str) -> None:
        """Take a row out of the queue, if it is there."""
        for queued in self.waiting:
            if queued.row == row:
                self.waiting.remove(queued)
                self.answered[key] = queued
                self.answer_times.append(time.monotonic())
                return

    def rows_seen(self, last: int | None = None) -> set[int]:
        """Return the rows that this tab has answered or skipped: all, or only the ``last``."""
        newest_first = list(self.answered.values())[::-1]
        return {queued.row for queued in newest_first[:last]}


class TabQueues:
    """The queues of all tabs, and the audit that they share.

    Hold ``lock`` to change either, and to write to the campaign. Threads then take turns at once,
    where SQLite would have them sleep and retry.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self.by_tab: dict[str, TabQueue] = {}
        self.audit_batch: int | None = None
        #: The audit's rows that no tab holds yet.
        self.audit_rows: list[QueuedRow] = []

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """Hold the lock and a transaction, for a read that is quick."""
        with self.lock, transaction(self.folder) as store:
            yield store

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """Hold the lock and a transaction that may write."""
        with self.lock, transaction(self.folder, write=True) as store:
            yield store

    def present(self) -> list[TabQueue]:
        """Return the queues as they are now."""
        with self.lock:
            return list(self.by_tab.values())

    def join(self, tab: str, name: str, kind: QueueKind) -> TabQueue:
        """Return the tab's queue. A tab that changes its name or its kind gives up its rows."""
        with self.lock:
            known = self.by_tab.get(tab)
            if known and (known.name, known.kind) != (name, kind):
                self.leave([tab])
            queue = self.by_tab.setdefault(tab, TabQueue(name, kind))
            queue.last_seen = time.monotonic()
            return queue

    def leave(self, tabs: Iterable[str]) -> None:
        """Free the rows that these tabs hold."""
        with self.writing() as store:
            for tab in list(tabs):
                queue = self.by_tab.pop(tab, None)
                if queue is None:
                    continue
                self.audit_rows[:0] = [queued for queued in queue.waiting if queued.is_audit]
                for batch in queue.batches:
                    store.end_batch(batch)

    def decline(self, queue: TabQueue, rows: Collection[int]) -> None:
        """Free some rows of a grid without an answer."""
        with self.writing() as store:
            held = [pick for pick in store.picks_of(rows) if pick.batch in queue.batches]
            store.release([pick for pick in held if pick.is_out], ())
            queue.declined.update(rows)
            queue.waiting = [queued for queued in queue.waiting if queued.row not in rows]

    def drop_settled_rows(self) -> None:
        """Forget the rows that a sheet has answered or a command has released."""
        with self.reading() as store:
            out = {(pick.batch, pick.row) for pick in store.out()}
            for rows in [self.audit_rows, *(queue.waiting for queue in self.by_tab.values())]:
                rows[:] = [queued for queued in rows if (queued.batch, queued.row) in out]

    def lease(self, plan: BatchPlan, workspace: Workspace) -> int:
        """Record a batch without a sheet, and return its number."""
        with self.writing() as store:
            workspace.confirm(store)
            return store.add_batch(
                plan.kind,
                plan.strategy,
                plan.picks,
                labeller=plan.labeller,
                details=plan.details,
                lease_until=time.time() + LEASE_SECONDS,
            )

    def renew(self) -> None:
        """Extend the leases of the tabs that are still there, and free the others' rows."""
        with self.lock:
            cutoff = time.monotonic() - SILENCE_SECONDS
            silent = [tab for tab, queue in self.by_tab.items() if queue.last_seen < cutoff]
            if silent:
                self.leave(silent)
            held = {queued.batch for queue in self.by_tab.values() for queued in queue.waiting}
            held |= {queued.batch for queued in self.audit_rows}
            if held:
                with self.writing() as store:
                    for batch in held:
                        store.renew(batch, time.time() + LEASE_SECONDS)

    def close(self) -> None:
        """Free every row. The audit's lease only ends, so that it can be resumed later."""
        with self.lock:
            self.leave(self.by_tab)
            if self.audit_batch is not None:
                with self.writing() as store:
                    store.renew(self.audit_batch, 0)
            self.audit_batch, self.audit_rows = None, []

"""Who is labelling, which rows each of them holds, and the leases on those rows."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gbald.campaign import BatchPlan, Store, transaction

#: How long rows stay out after the server was last heard from.
LEASE_SECONDS = 60.0
#: How long a silent tab keeps its rows. Browsers wake a hidden tab only once a minute.
SILENCE_SECONDS = 150.0


@dataclass
class Card:
    """A row that waits for someone's answer."""

    row: int
    batch: int
    #: An audit's answers must not lean on the model, so its rows come without suggestions.
    is_audit: bool = False
    suggestions: list[tuple[Any, float]] = field(default_factory=list)
    #: For a review: the row's present label, and who said what.
    label: Any = None
    answers: list[tuple[str, Any]] = field(default_factory=list)


@dataclass
class Seat:
    """One tab's queue, of new rows or of rows to review."""

    name: str
    review: bool
    waiting: list[Card] = field(default_factory=list)
    #: By the key of their answers.
    given: dict[str, Card] = field(default_factory=dict)
    batches: list[int] = field(default_factory=list)
    seen: float = field(default_factory=time.monotonic)
    answer_times: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    #: Why there are no more rows, if there are none.
    excuse: str | None = None

    def pace(self) -> float:
        """Return the recent answers a second, and at least one."""
        times = self.answer_times
        return max(1.0, (len(times) - 1) / (times[-1] - times[0] + 0.01)) if times else 1.0


class Seats:
    """The seats by tab, and the audit that they share.

    Hold ``lock`` to change either, and to write to the campaign: threads then take turns at once,
    where SQLite would have them sleep and retry.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self.by_tab: dict[str, Seat] = {}
        self.audit: int | None = None
        #: The audit's rows that no seat holds.
        self.undealt: list[Card] = []

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """Hold the lock and a transaction."""
        with self.lock, transaction(self.folder, write=True) as store:
            yield store

    def present(self) -> list[Seat]:
        """Return the seats as they are now."""
        with self.lock:
            return list(self.by_tab.values())

    def sit(self, tab: str, name: str, review: bool) -> Seat:
        """Return the tab's seat. It gives up its rows on changing its name or its queue."""
        with self.lock:
            if (seat := self.by_tab.get(tab)) and (seat.name, seat.review) != (name, review):
                self.leave([tab])
            seat = self.by_tab.setdefault(tab, Seat(name, review))
            seat.seen = time.monotonic()
            return seat

    def leave(self, tabs: Iterable[str]) -> None:
        """Free the rows that these tabs hold."""
        with self.writing() as store:
            for seat in [self.by_tab.pop(tab) for tab in [*tabs] if tab in self.by_tab]:
                self.undealt[:0] = (card for card in seat.waiting if card.is_audit)
                for batch in seat.batches:
                    store.end_batch(batch)

    def lease(self, order: BatchPlan) -> int:
        """Record a batch without a sheet, and return its number."""
        with self.writing() as store:
            return store.add_batch(
                order.kind,
                order.strategy,
                order.picks,
                labeller=order.labeller,
                details=order.details,
                lease_until=time.time() + LEASE_SECONDS,
            )

    def renew(self) -> None:
        """Extend the leases of the tabs that are still there, and free the others' rows."""
        with self.lock:
            cutoff = time.monotonic() - SILENCE_SECONDS
            if silent := [tab for tab, seat in self.by_tab.items() if seat.seen < cutoff]:
                self.leave(silent)
            held = {card.batch for seat in self.by_tab.values() for card in seat.waiting}
            if held := held | {card.batch for card in self.undealt}:
                with self.writing() as store:
                    for batch in held:
                        store.renew(batch, time.time() + LEASE_SECONDS)

    def close(self) -> None:
        """Free every row. The audit only lapses, so that the next desk can go on with it."""
        with self.lock:
            self.leave(self.by_tab)
            if self.audit is not None:
                with self.writing() as store:
                    store.renew(self.audit, 0)

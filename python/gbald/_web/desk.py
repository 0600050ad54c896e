"""What the page can ask of a campaign. No call waits for the model."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gbald._web import views
from gbald._web.seats import LEASE_SECONDS, Card, Seat, Seats
from gbald._web.supplier import Supplier
from gbald.campaign import (
    Campaign,
    Damaged,
    Workspace,
    as_labeller,
    record_answer,
    transaction,
    undo_answer,
)

#: A tab is sent this many rows, so that the next is there before its answer has arrived.
HAND = 4
SEARCH_RESULTS = 50
#: How often to look for what other commands have done, and the rest between two rounds.
_LOOK_SECONDS, _REST_SECONDS = 3.0, 0.1


class Desk:
    """A campaign that is open for labelling, while its ``with`` block lasts."""

    def __init__(self, folder: Path) -> None:
        self.folder = Campaign(folder).folder
        self._seats = Seats(self.folder)
        self._supplier = Supplier(Workspace.open(self.folder), self._seats)
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._problems: dict[object, str] = {}
        # Renewals have a thread of their own, since a round may outlast a lease.
        jobs = ((self._supply, _REST_SECONDS), (self._seats.renew, LEASE_SECONDS / 4))
        self._threads = [threading.Thread(target=self._repeat, args=j, daemon=True) for j in jobs]

    def __enter__(self) -> Desk:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._wanted.set()
        for thread in self._threads:
            thread.join()
        self._seats.close()

    def _repeat(self, job: Callable[[], None], rest: float) -> None:
        while not self._closed.wait(rest):
            try:
                job()
                self._problems.pop(job, None)
            except Exception as error:  # Answers can still be taken, so say it and try again.
                self._problems[job] = str(error) or type(error).__name__

    def _supply(self) -> None:
        self._wanted.wait(_LOOK_SECONDS)
        self._wanted.clear()
        if self._seats.present() and not self._closed.is_set():
            self._supplier.round()

    def overview(self) -> dict[str, Any]:
        """Return what the side panel shows, and what a label can be."""
        with self._seats.lock, transaction(self.folder) as store:
            state, classes = store.state(), store.classes()
        return views.overview(self._supplier.now, self._supplier.status, state, classes) | {
            "people": sorted({seat.name for seat in self._seats.present()}),
            "problem": " ".join(list(self._problems.values())),
        }

    def hand(self, tab: str, name: str, review: bool) -> dict[str, Any]:
        """Return the tab's next rows, which stay its own as long as it keeps asking."""
        seat = self._seats.sit(tab, _named(name), review)
        if not (seat.waiting or seat.excuse):
            self._wanted.set()
        return self._hand(seat)

    def _hand(self, seat: Seat) -> dict[str, Any]:
        excuse = seat.excuse and seat.excuse[0].upper() + seat.excuse[1:]
        return {
            "items": views.items(
                self._supplier.now.workspace.source, seat.waiting[:HAND], seat.review
            ),
            "message": excuse or "Choosing rows…",
            "finished": bool(excuse),
        }

    def answer(
        self, tab: str, name: str, review: bool, key: str, row: int, label: Any, added: list[str]
    ) -> dict[str, Any] | None:
        """Put a label, or None for a skip, on disk, and return the tab's hand if it has one.

        A repeat of ``key`` counts once. A new class is taken only if some were ``added`` on
        purpose, and an answer in ``review`` is a decision.
        """
        with self._seats.lock:
            seat = self._seat(tab, review)
            card = next((card for card in seat.waiting if card.row == row), None)
            try:
                is_new = record_answer(
                    self.folder,
                    row,
                    label,
                    labeller=_named(name),
                    key=key,
                    batch=card.batch if card else None,
                    new_class=bool(added),
                    decide=review and label is not None,
                )
            except Damaged as error:  # The answer is not at fault, and must be kept.
                raise OSError(str(error)) from error
            if card and is_new:
                seat.waiting.remove(card)
                seat.given[key] = card
                seat.answer_times.append(time.monotonic())
        return self._changed(seat)

    def undo(self, tab: str, review: bool, key: str) -> dict[str, Any] | None:
        """Take back the answer that came under ``key``, and return what ``answer`` does."""
        with self._seats.lock:
            seat = self._seat(tab, review)
            undo_answer(self.folder, key)
            if key in seat.given:
                seat.waiting.insert(0, seat.given.pop(key))
        return self._changed(seat)

    def _seat(self, tab: str, review: bool) -> Seat:
        """Return the tab's seat, or a nameless one: an answer may come after its tab has left."""
        seat = self._seats.by_tab.get(tab)
        return seat if seat and seat.review == review else Seat("", review)

    def _changed(self, seat: Seat) -> dict[str, Any] | None:
        seat.seen = time.monotonic()
        self._wanted.set()
        return self._hand(seat) if seat.name else None

    def leave(self, tab: str) -> None:
        """Free the rows of a tab that is closing."""
        self._seats.leave([tab])
        self._wanted.set()

    def search(self, words: str) -> dict[str, Any]:
        """Return the first rows that match, with their labels, and how many there are."""
        source = self._supplier.now.workspace.source
        rows = views.matching(source, words)
        cards = [Card(row, 0) for row in rows[:SEARCH_RESULTS]]
        with self._seats.lock, transaction(self.folder) as store:
            known = store.outcomes(card.row for card in cards)
        for card in cards:
            if outcome := known.get(card.row):
                card.label = outcome.label
                card.answers = [("", "disputed" if outcome.is_disputed else outcome.label)]
        return {"items": views.items(source, cards), "total": len(rows)}

    def image(self, row: int) -> bytes:
        """Return a row's picture as a JPEG."""
        return views.image(self._supplier.now.workspace.source, row)


def _named(name: str) -> str:
    if not as_labeller(name):
        raise ValueError("give your name first.")
    return as_labeller(name)

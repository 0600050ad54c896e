"""The work behind the desk: refit the model, refill the queues, and measure the status."""

from __future__ import annotations

import contextlib
import math
import time

from gbald._web.seats import LEASE_SECONDS, Card, Seat, Seats
from gbald.campaign import (
    AUDIT,
    REVIEW,
    BatchPlan,
    Fit,
    NothingToHandOut,
    Snapshot,
    Status,
    Taken,
    Workspace,
    measure,
    pick,
    plan_audit,
    plan_review,
)

SUGGESTIONS = 5
#: The bounds on a refill. Small ones follow the model closely, and large ones outlast a slow fit.
LEAST_ROWS, MOST_ROWS = 10, 500
#: The first audit is drawn at this many labels, and the next whenever they have tripled.
FIRST_AUDIT = 50
#: An audit has a row for ten labels, within these bounds, and takes every fourth place in a queue.
LEAST_AUDIT, MOST_AUDIT, AUDIT_EVERY = 30, 200, 4


class Supplier:
    """One round after another, from one thread. Others may read ``now`` and ``status``."""

    def __init__(self, workspace: Workspace, seats: Seats) -> None:
        self.now = Snapshot.take(workspace)
        self.status: Status | None = None
        self._seats = seats
        self._model: Fit | None = None
        self._measured: object = None
        self._next_measure = 0.0
        self._round_seconds = 1.0

    def round(self) -> None:
        """Bring everything up to date with the campaign's file."""
        start = time.monotonic()
        self._model = self._look().model
        self._keep_audit()
        for seat in sorted(self._seats.present(), key=lambda seat: len(seat.waiting)):
            self._suggest(seat.waiting[:])
            # Enough to last two rounds, since the next look at this seat is a round away.
            stock = min(math.ceil(2 * seat.pace() * self._round_seconds), MOST_ROWS)
            if len(seat.waiting) <= max(stock, LEAST_ROWS // 2):
                self._refill(seat, max(stock, LEAST_ROWS))
        self._measure()
        self._round_seconds = max(time.monotonic() - start, 0.8 * self._round_seconds)

    def _look(self) -> Snapshot:
        """Read the campaign, and drop the rows that a sheet has answered or a command released."""
        with self._seats.lock:
            now = self.now = Snapshot.take(self.now.workspace)
            out = {(p.batch, p.row) for picks in now.picks.values() for p in picks if p.is_out}
            for cards in (self._seats.undealt, *(s.waiting for s in self._seats.present())):
                cards[:] = (card for card in cards if (card.batch, card.row) in out)
        return now

    def _suggest(self, cards: list[Card]) -> None:
        cards = [card for card in cards if not card.is_audit]
        if cards and self._model:
            rows = [card.row for card in cards]
            for card, best in zip(cards, self._model.suggestions(rows, SUGGESTIONS), strict=True):
                card.suggestions = best

    def _refill(self, seat: Seat, n: int) -> None:
        now, seats = self._look(), self._seats
        try:
            order = _order(now, seat, n)
        except NothingToHandOut as reason:
            order, seat.excuse = None, str(reason)
        cards = _cards(now, order) if order else []
        self._suggest(cards)
        with seats.lock, contextlib.suppress(Taken):  # The next round picks again.
            if not any(seat is other for other in seats.present()):
                return
            if order:
                seat.batches.append(seats.lease(order))
                seat.excuse = None
            for card in cards:
                card.batch = seat.batches[-1]
            if not seat.review:
                share = len(cards) // (AUDIT_EVERY - 1) or n
                for place, card in enumerate(seats.undealt[:share], start=1):
                    cards.insert(place * AUDIT_EVERY - 1, card)
                del seats.undealt[:share]
            seat.waiting += cards

    def _keep_audit(self) -> None:
        """Go on with an audit that a page left unfinished, or draw one if it is due."""
        now, seats = self.now, self._seats
        if now.settings.find is not None or self._model is None:
            return
        last = now.audits[-1] if now.audits else None
        picks = now.picks[last.number] if last else []
        if any(pick.is_out for pick in picks):
            return
        if last and last.file is None and not all(pick.is_answered for pick in picks):
            with seats.writing() as store:
                if rows := store.renew(last.number, time.time() + LEASE_SECONDS):
                    return self._hold_audit(last.number, rows)
        before = len(last.details.get("taken", now.labels)) if last else 0
        size = min(max(len(now.labels) // 10, LEAST_AUDIT), MOST_AUDIT)
        if len(now.labels) >= max(FIRST_AUDIT, 3 * before) and len(now.free) >= 2 * size:
            order = plan_audit(now, size)
            with contextlib.suppress(Taken):
                self._hold_audit(seats.lease(order), [pick.row for pick in order.picks])

    def _hold_audit(self, batch: int, rows: list[int]) -> None:
        with self._seats.lock:
            self._seats.audit = batch
            self._seats.undealt = [Card(row, batch, is_audit=True) for row in rows]

    def _measure(self) -> None:
        """Measure the status if the labels have changed, in at most a quarter of the time."""
        now, start, work = self.now, time.monotonic(), time.thread_time()
        basis = (now.events, now.state.skipped)
        if basis != self._measured and start >= self._next_measure:
            self.status, self._measured = measure(now), basis
            self._next_measure = start + 4 * (time.thread_time() - work)


def _order(now: Snapshot, seat: Seat, n: int) -> BatchPlan:
    if not seat.review:
        return pick(now, min(n, len(now.free) or n), seat.name)
    if not (now.state.disputed or now.model):
        raise NothingToHandOut("there are too few labels to review yet.")
    passed = {card.row for card in list(seat.given.values())}
    order = plan_review(now, n + len(passed), seat.name)
    if picks := [pick for pick in order.picks if pick.row not in passed][:n]:
        return order._replace(picks=picks)
    raise NothingToHandOut("you have seen every label that is left to review.")


def _cards(now: Snapshot, order: BatchPlan) -> list[Card]:
    cards = [Card(pick.row, 0, order.kind == AUDIT) for pick in order.picks]
    if order.kind == REVIEW:
        for card in cards:
            card.label = now.labels.get(card.row)
            card.answers = sorted(now.votes.get(card.row, {"": card.label}).items())
    return cards

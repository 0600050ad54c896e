"""The work that keeps the queues full: refit the model, pick rows, and draw audits.

From 50 labels on, an audit's rows take every fourth place in a queue. Another audit is drawn when
the labels have tripled, or the pool has grown by a quarter. Review does not give someone a dispute
in which they took a side, as long as the team has a third person.
"""

from __future__ import annotations

import contextlib
import math
import time

import numpy as np

from gbald._random import sample_rows
from gbald._web.queues import LEASE_SECONDS, QueuedRow, QueueKind, TabQueue, TabQueues
from gbald.campaign import (
    AUDIT,
    GRID,
    PICKS,
    BatchPlan,
    NothingToHandOut,
    Pick,
    PickOptions,
    Snapshot,
    Taken,
    Workspace,
    pick,
    plan_audit,
    plan_review,
)
from gbald.io import fold

SUGGESTIONS = 5
#: The bounds on a refill. Small ones follow the model closely, and large ones outlast a slow fit.
LEAST_ROWS, MOST_ROWS = 10, 500
#: The first audit is drawn at this many labels.
FIRST_AUDIT = 50
#: The next is drawn when the labels, or the pool's rows, have grown by these factors.
_LABEL_GROWTH, _POOL_GROWTH = 3, 1.25
#: An audit has a row for ten labels, within these bounds, and takes every fourth place in a queue.
LEAST_AUDIT, MOST_AUDIT, AUDIT_EVERY = 30, 200, 4
#: A grid shows this many rows, which are the likeliest among a sample of the free rows.
GRID_ROWS, _GRID_SAMPLE = 24, 10_000
_ANSWERS_BEFORE_ASKING_AGAIN = 20


class RefillWorker:
    """Runs one round after another, in one thread. Other threads may read ``snapshot``."""

    def __init__(self, workspace: Workspace, queues: TabQueues) -> None:
        #: The campaign as the last round saw it.
        self.snapshot = Snapshot.take(workspace)
        self.has_run = False
        self._queues = queues
        self._round_seconds = 1.0

    def run_round(self) -> None:
        """Bring the model, the suggestions and the queues up to date with the campaign's file."""
        start = time.monotonic()
        fitted = Snapshot.take(self.snapshot.workspace)
        if fitted.workspace.revision != self.snapshot.workspace.revision:
            with self._queues.lock:  # The queues hold the rows' old numbers.
                self._queues.close()
                self.snapshot = fitted
        self._queues.drop_settled_rows()
        # A search and a check of a model's labels have tests of their own, and need no audit.
        is_search = fitted.settings.find is not None or fitted.settings.direction
        if not (is_search or fitted.is_blind) and fitted.model is not None:
            self._keep_audit_going(fitted)
        self.snapshot, self.has_run = fitted, True
        for queue in sorted(self._queues.present(), key=lambda queue: len(queue.waiting)):
            self._suggest(queue, list(queue.waiting))
            if size := self._rows_wanted(queue):
                self._refill(queue, size)
        self._round_seconds = max(time.monotonic() - start, 0.8 * self._round_seconds)

    def _rows_wanted(self, queue: TabQueue) -> int:
        """Return how many rows to add to a queue, or 0 if it has enough."""
        if queue.kind.grid is not None:
            # The next grid is ready while the present one is on screen.
            return GRID_ROWS if len(queue.waiting) <= GRID_ROWS else 0
        # Enough to last two rounds, since the next look at this queue is a round away.
        enough = min(math.ceil(2 * queue.answers_a_second() * self._round_seconds), MOST_ROWS)
        if len(queue.waiting) > max(enough, LEAST_ROWS // 2):
            return 0
        return max(enough, LEAST_ROWS)

    def _suggest(self, queue: TabQueue, rows: list[QueuedRow]) -> None:
        if queue.kind.grid is not None:
            return
        rows = [queued for queued in rows if not (queued.is_audit or queued.is_second_opinion)]
        if rows:
            found = self.snapshot.suggestions([queued.row for queued in rows], SUGGESTIONS)
            for queued, suggestions in zip(rows, found, strict=True):
                queued.suggestions = suggestions

    def _refill(self, queue: TabQueue, size: int) -> None:
        # A new snapshot, since other queues have been given rows since the round began.
        now, queues = Snapshot.take(self.snapshot.workspace), self._queues
        if now.workspace.revision != self.snapshot.workspace.revision:
            return  # The next round starts all queues afresh.
        plan, end_message = None, None
        try:
            plan = self._plan(now, queue, size)
        except NothingToHandOut as reason:
            end_message = str(reason)
        except Taken:
            return  # A command was picking at the same time, so the next round picks again.
        rows = _queued_rows(plan, queue.kind) if plan else []
        self._suggest(queue, rows)
        # If a command has taken some of the rows meanwhile, the next round picks again.
        with queues.lock, contextlib.suppress(Taken):
            if not any(queue is other for other in queues.present()):
                return
            if plan:
                batch = queues.lease(plan, now.workspace)
                queue.batches.append(batch)
                for queued in rows:
                    queued.batch = batch
            if queue.kind == QueueKind():
                self._mix_in_audit(rows, size)
            queue.waiting += rows
            queue.end_message = None if rows else end_message

    def _plan(self, now: Snapshot, queue: TabQueue, size: int) -> BatchPlan:
        """Choose a queue's next rows.

        Raises:
            NothingToHandOut: With the sentence that the page shows.
        """
        if queue.kind.review:
            return _plan_review(now, queue, size, [other.name for other in self._queues.present()])
        if queue.kind.grid is not None:
            return _plan_grid(now, self.snapshot, queue, queue.kind.grid)
        return _plan_new_rows(now, queue, size)

    def _mix_in_audit(self, rows: list[QueuedRow], size: int) -> None:
        """Put audit rows among ``rows``. If there are few others left, they fill the queue."""
        audit_rows = self._queues.audit_rows
        share = len(rows) // (AUDIT_EVERY - 1) or size
        for number, queued in enumerate(audit_rows[:share], start=1):
            rows.insert(number * AUDIT_EVERY - 1, queued)
        del audit_rows[:share]

    def _keep_audit_going(self, now: Snapshot) -> None:
        """Resume an audit that the page left unfinished, or draw one if it is due."""
        last = now.audits[-1] if now.audits else None
        picks = now.picks[last.number] if last else []
        if any(pick.is_out for pick in picks):
            return
        if last and last.file is None and not all(pick.is_answered for pick in picks):
            with self._queues.writing() as store:
                store.check_revision(now.workspace.revision)
                rows = store.renew(last.number, time.time() + LEASE_SECONDS)
            if rows:
                self._hold_audit(last.number, rows)
                return
        size = min(max(len(now.labels) // 10, LEAST_AUDIT), MOST_AUDIT)
        if _is_audit_due(now) and len(now.free) >= 2 * size:
            plan = plan_audit(now, size)
            with contextlib.suppress(Taken):
                batch = self._queues.lease(plan, now.workspace)
                self._hold_audit(batch, [pick.row for pick in plan.picks])

    def _hold_audit(self, batch: int, rows: list[int]) -> None:
        with self._queues.lock:
            self._queues.audit_batch = batch
            self._queues.audit_rows = [QueuedRow(row, batch, is_audit=True) for row in rows]


def _is_audit_due(now: Snapshot) -> bool:
    if len(now.labels) < FIRST_AUDIT:
        return False
    if not now.audits:
        return True
    last, size = now.audits[-1], now.workspace.size
    has_pool_grown = size > _POOL_GROWTH * last.details.get("rows", size)
    return has_pool_grown or len(now.labels) >= _LABEL_GROWTH * len(now.labels_before(last))


def _plan_new_rows(now: Snapshot, queue: TabQueue, size: int) -> BatchPlan:
    # A search asks again for rows that were skipped, but should not do so at once.
    just_seen = now.state.taken & queue.rows_seen(last=_ANSWERS_BEFORE_ASKING_AGAIN)
    try:
        size = min(size, len(now.free) or size)
        return pick(now, size, queue.name, PickOptions(leave_out=just_seen, is_refill=True))
    except NothingToHandOut:
        raise NothingToHandOut("No row is left for you.") from None


def _plan_review(now: Snapshot, queue: TabQueue, size: int, present: list[str]) -> BatchPlan:
    if not (now.state.disputed or now.model):
        raise NothingToHandOut("There are too few labels to review yet.")
    leave_out = queue.rows_seen() | _disputes_for_others(now, queue.name, present)
    can_settle = any(row not in leave_out and row not in now.out for row in now.contested)
    if can_settle or now.model:
        with contextlib.suppress(NothingToHandOut):
            return plan_review(now, size, queue.name, leave_out)
    raise NothingToHandOut("No label needs a second look from you now.")


def _disputes_for_others(now: Snapshot, name: str, present: list[str]) -> set[int]:
    """Return the disputes in which ``name`` took a side, and someone else in the team did not."""
    team = {*map(fold, present), *(fold(voter) for votes in now.votes.values() for voter in votes)}
    sides = {row: set(map(fold, now.votes[row])) for row in now.contested}
    return {row for row, voters in sides.items() if fold(name) in voters and team - voters}


def _plan_grid(now: Snapshot, fitted: Snapshot, queue: TabQueue, name: str) -> BatchPlan:
    """Choose the free rows that the model takes most surely for the class ``name``.

    ``fitted`` is an earlier snapshot, whose model is at hand.
    """
    if now.is_blind:
        raise NothingToHandOut("There is no grid while a model's labels are being checked.")
    if fitted.model is None:
        raise NothingToHandOut("Label a few rows of two classes first, so that there is a model.")
    free = np.setdiff1d(now.free, np.array(list(queue.declined), np.int64))
    sample = sample_rows(len(now.batches), free, _GRID_SAMPLE).tolist()
    chances = {
        row: guess.confidence
        for row, guess in fitted.guesses(sample).items()
        if guess.label == name
    }
    if not chances:
        raise NothingToHandOut("The model takes no more of the free rows for this class.")
    surest = sorted(chances, key=chances.__getitem__, reverse=True)[:GRID_ROWS]
    picks = [Pick(row, chances[row]) for row in surest]
    return BatchPlan(PICKS, GRID, picks, queue.name, details={"rows": now.workspace.size})


def _queued_rows(plan: BatchPlan, kind: QueueKind) -> list[QueuedRow]:
    return [
        QueuedRow(
            pick.row,
            is_audit=plan.kind == AUDIT,
            is_second_opinion=bool(pick.is_second) and not kind.review,
        )
        for pick in plan.picks
    ]

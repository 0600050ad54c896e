"""What the page can ask of a campaign. Only a download ever waits for the model."""

from __future__ import annotations

import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gbald._web import labels
from gbald._web.figures import FigureWorker
from gbald._web.items import image, items, matching_rows
from gbald._web.overview import (
    assign_keys,
    guidelines_of,
    read_overview,
    set_guidelines,
    stored_keys,
    version_of,
)
from gbald._web.queues import LEASE_SECONDS, QueueKind, TabQueue, TabQueues
from gbald._web.refill import GRID_ROWS, RefillWorker
from gbald.campaign import (
    Campaign,
    SeenAs,
    Workspace,
    as_labeller,
    present_row,
    read_copy,
    record_answer,
    undo_answer,
)
from gbald.io import OpenedPool

#: A tab is sent this many rows, so that the next is there before its answer has arrived.
ROWS_AHEAD = 4
#: The search and the list of labels are sent in parts of this many rows.
PAGE_SIZE = 50
MAX_NOTE = 2000
#: How often to look for what other commands have done, and the rest between two rounds.
_LOOK_SECONDS, _REST_SECONDS = 3.0, 0.1
#: Counts that take longer than this to read are kept for ``_REUSE`` times as long as they took.
_SLOW_READ_SECONDS, _REUSE = 0.05, 10

Reply = dict[str, Any]


class LabelService:
    """A campaign that is open for labelling, while its ``with`` block lasts.

    ``tab`` is the key that a browser tab has chosen for itself, and ``name`` is its labeller's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = Campaign(folder).folder
        self._queues = TabQueues(self.folder)
        workspace = Workspace.open(self.folder)
        with self._queues.writing() as store:
            workspace.confirm(store)
        self._refiller = RefillWorker(workspace, self._queues)
        self._measurer = FigureWorker()
        self._counts: tuple[float, Reply] = (0.0, {})
        self._round_wanted, self._closed = threading.Event(), threading.Event()
        #: Why a background job failed when it last ran.
        self._problems: dict[object, str] = {}
        jobs = [
            (self._refill, _REST_SECONDS),
            (self._measure, _REST_SECONDS),
            # Renewals have a thread of their own, since a round may outlast a lease.
            (self._queues.renew, LEASE_SECONDS / 4),
        ]
        self._threads = [threading.Thread(target=self._repeat, args=j, daemon=True) for j in jobs]

    def __enter__(self) -> LabelService:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._round_wanted.set()
        for thread in self._threads:
            thread.join()
        self._queues.close()

    def _repeat(self, job: Callable[[], None], rest_seconds: float) -> None:
        while not self._closed.wait(rest_seconds):
            try:
                job()
                self._problems.pop(job, None)
            except Exception as error:  # Answers can still be taken, so say it and try again.
                self._problems[job] = str(error) or type(error).__name__

    def _refill(self) -> None:
        self._round_wanted.wait(_LOOK_SECONDS)
        self._round_wanted.clear()
        if self._queues.present() and not self._closed.is_set():
            self._refiller.run_round()

    def _measure(self) -> None:
        # While someone waits for rows, picking them gets all of the processor.
        if self._refiller.has_run and not any(q.is_starved for q in self._queues.present()):
            self._measurer.update(self._refiller.snapshot)

    @property
    def _workspace(self) -> Workspace:
        return self._refiller.snapshot.workspace

    @property
    def _source(self) -> OpenedPool:
        return self._workspace.source

    def _seen_as(self, row: int, id: str | None, revision: int | None) -> SeenAs:
        """Return what a request says of its row, or else what the page shows for that row."""
        if id is not None and revision is not None:
            return SeenAs(id, revision)
        workspace = self._workspace
        if row >= workspace.size:
            raise ValueError(f"the pool has no row {row}.")
        return SeenAs(workspace.source.ids[row], workspace.revision)

    def overview(self) -> Reply:
        """Return what the side panel shows, and what a label can be."""
        counts, now = self._read_counts(), self._refiller.snapshot
        # Two numbers that are close are no dispute.
        disputed = counts["disputed"] if now.settings.task.has_classes else len(now.contested)
        has_images = self._source.has_pictures
        return {
            **counts,
            **self._measurer.figures(counts),
            "name": self.folder.resolve().name,
            "rows": len(self._source),
            "disputed": disputed,
            "has_grid": has_images and counts["control"] == "class" and not now.is_blind,
            "people": sorted({queue.name for queue in self._queues.present()}),
            "problem": " ".join(set(self._problems.values())),
        }

    def _read_counts(self) -> Reply:
        valid_until, counts = self._counts
        if time.monotonic() < valid_until:
            return counts
        start = time.thread_time()
        with read_copy(self.folder) as store:
            counts, keys, old_keys = read_overview(store), assign_keys(store), stored_keys(store)
        seconds = time.thread_time() - start
        if keys != old_keys:
            with self._queues.writing() as store:
                keys = assign_keys(store)
                store.set(class_keys=keys)
        # Where a name starts with a digit, the digits are needed to type it.
        counts["keys"] = [] if any(name[:1].isdigit() for name in counts["classes"]) else keys
        if seconds > _SLOW_READ_SECONDS:
            self._counts = (time.monotonic() + _REUSE * seconds, counts)
        return counts

    def hand(self, tab: str, name: str, review: bool, grid: str | None = None) -> Reply:
        """Return the tab's next rows, which stay its own as long as it keeps asking."""
        queue = self._queues.join(tab, _checked_name(name), QueueKind(review, grid))
        if queue.is_starved:
            self._round_wanted.set()
        return self._next_rows(queue)

    def _next_rows(self, queue: TabQueue) -> Reply:
        review, grid = queue.kind
        with self._queues.lock:
            waiting = queue.waiting[: ROWS_AHEAD if grid is None else 2 * GRID_ROWS]
            end_message, workspace = queue.end_message, self._workspace
            if all(queue is not other for other in self._queues.present()):
                waiting = []  # It was closed, perhaps because the pool has changed.
        shown = items(workspace, [queued.row for queued in waiting])
        with self._queues.reading() as store:
            if store.revision() != workspace.revision:
                shown, waiting = [], []
            labels.add_labels(store, shown, queue.name, show_answers=review)
        for item, queued in zip(shown, waiting, strict=True):
            item["batch"], item["review"] = queued.batch, review
            item["suggestions"] = [
                {"label": label, "chance": chance} for label, chance in queued.suggestions
            ]
        return {
            "items": shown,
            "review": review,
            "grid": grid,
            "finished": end_message is not None,
            "message": end_message or "Choosing rows…",
        }

    def answer(
        self,
        tab: str,
        name: str,
        review: bool,
        key: str,
        row: int,
        label: Any,
        added: list[str],
        correct: bool = False,
        id: str | None = None,
        revision: int | None = None,
    ) -> Reply:
        """Put a label, or None for a skip, on disk. Return its effect and the tab's next rows.

        A repeat of ``key`` counts once. A new class is taken only if some were ``added`` on
        purpose. An answer in ``review`` is a decision, and so is one that is to ``correct`` what
        someone else has said. ``id`` and ``revision`` find the row if the pool has changed.
        """
        name, seen_as = _checked_name(name), self._seen_as(row, id, revision)
        with self._queues.lock:
            # An answer may come after its tab has left, or has turned to another kind of row.
            queue = self._queues.by_tab.get(tab)
            holder = queue if queue and (correct or queue.kind.review == review) else None
            with self._queues.reading() as store:
                row = present_row(store, row, seen_as)
                if store.revision() != self._workspace.revision:
                    holder = None  # Its rows have their old numbers.
                before = store.outcomes([row]).get(row, labels.NO_OUTCOME)
                is_decision = review or (correct and labels.needs_decision(store, row, name))
            is_new = record_answer(
                self.folder,
                row,
                label,
                labeller=name,
                key=key,
                batch=holder.batch_of(row) if holder else None,
                new_class=bool(added),
                decide=is_decision and label is not None,
                seen_as=seen_as,
            )
            if holder and is_new:
                holder.mark_answered(row, key)
            with self._queues.reading() as store:
                after = store.outcomes([row]).get(row, labels.NO_OUTCOME)
                # The label as it was stored, which may be spelt as its class already is.
                stored = [answer.label for answer in store.heard([row])[row] if answer.key == key]
        effect = labels.effect(stored[0] if stored else None, before, after)
        return {"effect": effect, **self._after_change(queue)}

    def undo(self, tab: str, review: bool, key: str) -> Reply:
        """Take back the answer that came under ``key``, and return the tab's next rows."""
        with self._queues.lock:
            queue = self._queues.by_tab.get(tab)
            undo_answer(self.folder, key)
            if queue and queue.kind.review == review and key in queue.answered:
                queue.waiting.insert(0, queue.answered.pop(key))
        return self._after_change(queue)

    def _after_change(self, queue: TabQueue | None) -> Reply:
        self._round_wanted.set()
        if queue is None:
            return {}
        queue.last_seen = time.monotonic()
        return self._next_rows(queue)

    def decline(self, tab: str, rows: list[int]) -> None:
        """Free the rows that were unticked in a grid."""
        queue = self._queues.by_tab.get(tab)
        if queue and queue.kind.grid is not None:
            self._queues.decline(queue, rows)
            self._round_wanted.set()

    def leave(self, tab: str) -> None:
        """Free the rows of a tab that is closing."""
        self._queues.leave([tab])
        self._round_wanted.set()

    def note(
        self,
        name: str,
        key: str,
        row: int,
        text: str,
        id: str | None = None,
        revision: int | None = None,
    ) -> Reply:
        """Put a person's note on a row on disk. An empty one removes their note."""
        seen_as = self._seen_as(row, id, revision)
        if len(text) > MAX_NOTE:
            raise ValueError(f"a note may have {MAX_NOTE:,} characters.")
        with self._queues.writing() as store:
            store.add_note(present_row(store, row, seen_as), _checked_name(name), text.strip(), key)
        return {}

    def guidelines(self, text: str, version: int) -> Reply:
        """Replace the guidelines, unless they have changed since the editor read that version."""
        with self._queues.writing() as store:
            is_saved = version_of(guidelines_of(store)) == version
            if is_saved:
                set_guidelines(store, text)
            stored = guidelines_of(store)
        self._counts = (0.0, {})
        return {"saved": is_saved, "text": stored, "version": version_of(stored)}

    def replace_guidelines(self, text: str) -> None:
        """Replace the guidelines, whatever they are."""
        with self._queues.writing() as store:
            set_guidelines(store, text)

    def search(self, words: str, name: str = "", start: int = 0) -> Reply:
        """Return a part of the rows that match, with their labels, and how many there are."""
        return self._part_of(matching_rows(self._source, words), start, name)

    def labels(
        self,
        name: str = "",
        having: str = "",
        person: str = "",
        state: str = "labeled",
        start: int = 0,
    ) -> Reply:
        """Return a part of the answered rows, as ``labels.find_rows`` filters them."""
        with read_copy(self.folder) as store:
            rows = labels.find_rows(store, name, having, person, state)
        return self._part_of(rows, start, name)

    def _part_of(self, rows: list[int], start: int, name: str) -> Reply:
        # A command may have labelled rows that were added to the pool since the last round.
        workspace = self._workspace
        rows = [row for row in rows if row < workspace.size]
        shown = items(workspace, rows[start : start + PAGE_SIZE])
        with self._queues.reading() as store:
            if store.revision() != workspace.revision:
                raise ValueError("the pool has just changed; try again in a moment.")
            labels.add_labels(store, shown, name, show_answers=True)
        for item in shown:
            item["review"], item["suggestions"] = False, []
            item["correct"] = item["label"] is not None or item["disputed"]
        return {"items": shown, "total": len(rows), "page_size": PAGE_SIZE}

    def history(self, row: int, name: str = "") -> Reply:
        """Return every answer that a row has had."""
        with self._queues.reading() as store:
            return {"events": labels.history(store, row, name)}

    def image(self, row: int, size: str, revision: str | None = None) -> bytes:
        """Return a row's picture as a JPEG, unless the row's number is of another revision."""
        workspace = self._workspace
        if revision not in (None, str(workspace.revision)):
            raise ValueError("the pool has changed since this row was shown.")
        return image(workspace.source, row, size)

    def download(self, suffix: str) -> bytes:
        """Return the file that ``gbald export`` would write."""
        with tempfile.TemporaryDirectory() as private_folder:
            path = Path(private_folder, f"labels{suffix}")
            Campaign(self.folder).export(path)
            return path.read_bytes()


def _checked_name(name: str) -> str:
    if not as_labeller(name):
        raise ValueError("give your name first.")
    return as_labeller(name)

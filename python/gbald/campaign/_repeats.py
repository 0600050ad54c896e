"""Tell new answers from those that were taught before, whatever file they come in.

People teach old sheets and whole exports again. That must not undo a correction made since.

So an answer is recognised by its row, label, author and time. ``overwrite`` takes it anyway, and so
does editing a cell back in the same file. Answers are ordered by their ``updated_at`` column, or
else by when they were first taught.
"""

from __future__ import annotations

import hashlib
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from gbald.campaign._store import REVIEW, Answer, BatchRecord, Pick, Store, iso_time
from gbald.io import Answers, Vote, as_cell, label_text


class Origin(NamedTuple):
    """Where answers come from."""

    #: What the history calls it, such as the file's name.
    source: str
    #: A file's path, and a hash of its content.
    place: str | None = None
    digest: str | None = None
    #: Whether they are being given now, on the page or in Python, and are not from an old file.
    is_live: bool = False
    #: The batch that they are for, if the caller knows it.
    batch: int | None = None
    #: The page's name for the request that brought them.
    key: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> Origin:
        """Describe a file or a folder."""
        place = str(path.resolve()).encode(errors="backslashreplace").decode()
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:32] if path.is_file() else None
        return cls(as_cell(path.name), place, digest)


def new_answers(store: Store, given: Answers, origin: Origin) -> list[Answer]:
    """Return the votes that the campaign does not have yet, each with its time and batch."""
    earlier_by_row = store.heard(vote.row for vote in given.votes)
    picks_by_row, rows_by_batch = defaultdict(list), Counter[int]()
    for out in store.picks_of(given.rows):
        rows_by_batch[out.batch] += 1
        if origin.batch in (None, out.batch):
            picks_by_row[out.row].append(out)
    batches = {batch.number: batch for batch in store.batches(rows_by_batch)}

    now, answers = time.time(), []
    for vote in given.votes:
        earlier = earlier_by_row[vote.row]
        pick = _pick_answered(vote, picks_by_row[vote.row], earlier, batches, rows_by_batch)
        is_review = pick is not None and batches[pick.batch].kind == REVIEW
        answer = Answer(
            vote.row,
            vote.label,
            vote.labeller,
            # An answer without a time is the newest, even if the clock has been set back.
            seconds=vote.time or max([now, *(other.seconds for other in earlier)]),
            is_decision=vote.is_decision or is_review,
            source=origin.source,
            batch=pick.batch if pick else None,
            written=None if vote.label is None else label_text(vote.label),
            is_dated=bool(vote.time),
            place=origin.place,
            digest=origin.digest,
            key=origin.key,
        )
        is_awaited = pick is not None and pick.is_out
        if not (is_awaited or origin.key) and _skips_own_label(answer, earlier):
            continue  # It changes nothing now, and must still be new once the label is released.
        if origin.is_live:
            is_new = is_awaited or bool(origin.key) or not _repeats_latest(answer, earlier)
        else:
            is_new = not _was_taught(answer, vote.is_decision, earlier, is_awaited, given.is_ours)
        if is_new:
            answers.append(answer)
    return answers


def _pick_answered(
    vote: Vote,
    picks: list[Pick],
    earlier: list[Answer],
    batches: dict[int, BatchRecord],
    rows_by_batch: Counter[int],
) -> Pick | None:
    """Of the times that a row went out, return the one that the vote answers.

    ``rows_by_batch`` says how many of the file's rows each batch had.
    """
    answered_batches = {
        answer.batch
        for answer in earlier
        if answer.labeller == vote.labeller and not answer.is_withdrawn
    }

    def can_be_answered(pick: Pick) -> bool:
        batch = batches[pick.batch]
        if not pick.is_second or pick.batch in answered_batches:
            return True
        if vote.time and iso_time(vote.time) < batch.time:
            return False
        if batch.kind == REVIEW:  # A review is answered only once.
            return pick.is_out
        # Nobody gives a second opinion on their own answer.
        return not (vote.labeller and answered_batches)

    def likelihood(pick: Pick) -> tuple[bool, int, bool, int]:
        is_theirs = bool(vote.labeller) and batches[pick.batch].labeller == vote.labeller
        # A sheet has the rows of its own batch. An export with times has those of every batch.
        shared_rows = 0 if vote.time else rows_by_batch[pick.batch]
        return is_theirs, shared_rows, pick.is_out, pick.batch

    return max(filter(can_be_answered, picks), key=likelihood, default=None)


def _skips_own_label(answer: Answer, earlier: list[Answer]) -> bool:
    """Say whether the answer is a skip of a row that its author has labelled."""
    own = (old for old in earlier if old.labeller == answer.labeller and not old.is_withdrawn)
    return answer.label is None and any(old.label is not None for old in own)


def _repeats_latest(answer: Answer, earlier: list[Answer]) -> bool:
    """Say whether the row's latest answer is this one, apart from its time."""
    latest = max(reversed(earlier), key=lambda other: other.seconds, default=None)
    if latest is None or latest.is_withdrawn:
        return False
    return latest.vote == answer.vote._replace(time=latest.seconds)


def _was_taught(
    answer: Answer, is_decision: bool, earlier: list[Answer], is_awaited: bool, is_ours: bool
) -> bool:
    """Say whether an answer from a file is one of the row's earlier answers.

    ``is_awaited`` says that the row is out for labelling, and ``is_ours`` that the file is a sheet
    or an export of gbald's.
    """
    alike = [
        old
        for old in earlier
        if old.written == answer.written or old.label == answer.label
        if old.is_decision or not is_decision
    ]
    if answer.is_dated:
        return any(
            (old.labeller, old.seconds) == (answer.labeller, answer.seconds)
            or (old.is_withdrawn and old.seconds >= answer.seconds)
            for old in alike
        )
    if _is_edited_cell(answer, earlier):
        return False
    for old in alike:
        may_be_same_person = old.labeller == answer.labeller or not (
            old.labeller and answer.labeller
        )
        if answer.digest and old.digest == answer.digest and may_be_same_person:
            return True  # The very same file was taught before.
    if is_awaited:
        return False
    if is_ours and not answer.labeller:  # A file without names can repeat anybody's answer.
        return bool(alike)
    return any(old.labeller == answer.labeller for old in alike)


def _is_edited_cell(answer: Answer, earlier: list[Answer]) -> bool:
    """Say whether the file at this path said something else when it was last taught."""
    if not answer.place:
        return False
    from_there = [
        old for old in earlier if (old.place, old.labeller) == (answer.place, answer.labeller)
    ]
    return bool(from_there) and from_there[-1].written != answer.written

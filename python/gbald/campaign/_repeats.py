"""Telling new answers from old ones. The answer is recognised, whatever file it comes in."""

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

    source: str
    #: A file's path, and a hash of its content.
    place: str | None = None
    digest: str | None = None
    #: Whether they are given now, so that none can be an old one coming back.
    is_live: bool = False
    #: The batch that they are for, if the caller knows, and a client's name for the request.
    batch: int | None = None
    key: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> Origin:
        """Describe a file or a folder."""
        place = str(path.resolve()).encode(errors="backslashreplace").decode()
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:32] if path.is_file() else None
        return cls(as_cell(path.name), place, digest)


def new_answers(store: Store, said: Answers, origin: Origin) -> list[Answer]:
    """Return the votes that the campaign has not heard, each with its time and batch."""
    heard, picks = store.heard(vote.row for vote in said.votes), defaultdict(list)
    for out in store.picks_of(said.rows):
        picks[out.row].append(out)
    in_file = Counter(pick.batch for of_row in picks.values() for pick in of_row)
    batches = {batch.number: batch for batch in store.batches(in_file)}
    now, answers = time.time(), []
    for vote in said.votes:
        earlier = heard[vote.row]
        given = [pick for pick in picks[vote.row] if origin.batch in (None, pick.batch)]
        pick = _pick_answered(vote, given, earlier, batches, in_file)
        answer = Answer(
            vote.row,
            vote.label,
            vote.labeller,
            vote.time or max([now, *(other.seconds for other in earlier)]),
            vote.is_decision or bool(pick and batches[pick.batch].kind == REVIEW),
            origin.source,
            batch=pick.batch if pick else None,
            written=None if vote.label is None else label_text(vote.label),
            is_dated=bool(vote.time),
            place=origin.place,
            digest=origin.digest,
            key=origin.key,
        )
        is_awaited = bool(pick and pick.is_out)
        if origin.is_live:
            is_new = is_awaited or bool(origin.key) or not _is_last_word(answer, earlier)
        else:
            is_new = not _is_heard(answer, vote.is_decision, earlier, is_awaited, said.is_ours)
        answers += [answer] * is_new
    return answers


def _pick_answered(
    vote: Vote,
    picks: list[Pick],
    earlier: list[Answer],
    batches: dict[int, BatchRecord],
    in_file: Counter[int],
) -> Pick | None:
    """Of the times that a row went out, return the one that the vote answers."""
    own = {a.batch for a in earlier if a.labeller == vote.labeller and not a.is_withdrawn}

    def fits(pick: Pick) -> bool:
        batch = batches[pick.batch]
        if not pick.is_second or pick.batch in own:
            return True
        if vote.time and iso_time(vote.time) < batch.time:
            return False
        # Nobody gives a second opinion on their own answer, and a review is answered once.
        return pick.is_out if batch.kind == REVIEW else not (own and vote.labeller)

    def likelihood(pick: Pick) -> tuple[bool, int, bool, int]:
        is_theirs = bool(vote.labeller) and batches[pick.batch].labeller == vote.labeller
        # A sheet has most of its own batch's rows. A dated export has those of every batch.
        return is_theirs, 0 if vote.time else in_file[pick.batch], pick.is_out, pick.batch

    return max(filter(fits, picks), key=likelihood, default=None)


def _is_last_word(answer: Answer, earlier: list[Answer]) -> bool:
    last = max(reversed(earlier), key=lambda other: other.seconds, default=None)
    return bool(
        last and not last.is_withdrawn and last.vote == answer.vote._replace(time=last.seconds)
    )


def _is_heard(
    answer: Answer, is_decision: bool, earlier: list[Answer], is_awaited: bool, is_ours: bool
) -> bool:
    same = [
        a
        for a in earlier
        if (a.written == answer.written or a.label == answer.label) and a.is_decision >= is_decision
    ]
    if answer.is_dated:
        return any(
            (a.labeller, a.seconds) == (answer.labeller, answer.seconds)
            or (a.is_withdrawn and a.seconds >= answer.seconds)
            for a in same
        )
    in_place = [a for a in earlier if answer.place and a.place == answer.place]
    in_place = [a for a in in_place if a.labeller == answer.labeller]
    if in_place and in_place[-1].written != answer.written:
        return False  # the cell was edited, if only back to what it was
    if answer.digest and any(
        a.digest == answer.digest
        and (a.labeller == answer.labeller or "" in (a.labeller, answer.labeller))
        for a in same
    ):
        return True
    # An export, or a sheet that is taught again without its name, repeats anybody's answer.
    is_copy = is_ours and not answer.labeller
    return not is_awaited and any(is_copy or a.labeller == answer.labeller for a in same)

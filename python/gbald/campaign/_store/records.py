"""What a campaign file holds, as Python values."""

from __future__ import annotations

import datetime
import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gbald._tasks import CLASSIFICATION, Label, Task
from gbald._typing import Metric
from gbald.io import Vote
from gbald.strategies import declared, resolve

#: The states in the history.
PENDING, LABELED, SKIPPED, RELEASED = "pending", "labeled", "skipped", "released"
DISPUTED, RENAMED = "disputed", "renamed"
#: The kinds of batch.
PICKS, REVIEW, AUDIT = "picks", "review", "audit"
#: The strategies whose batches a search can count as evidence.
FIND, RANDOM = "find", "random"
#: The strategy of a batch of the model's surest guesses, which the page shows in a grid.
GRID = "grid"
#: The states of a pick. It can also be ``RELEASED``.
OUT, ANSWERED = "out", "answered"
#: Under this key, a batch's details list the rows that had an answer and were sent for a new one.
ASKED_AGAIN = "asked_again"
#: Rows that have left the pool keep their records, under numbers from this one on.
FIRST_REMOVED = 2**39
#: In the history, the source of a renaming is this text followed by the old name.
RENAME_OF = "rename of "


def iso_time(seconds: float) -> str:
    """Return a time in UTC, in ISO 8601."""
    moment = datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def identity_from(data: bytes) -> str:
    """Return a campaign's identity. It starts with letters, so spreadsheets keep it as text."""
    return "gb" + hashlib.sha256(data).hexdigest()[:10]


@dataclass(frozen=True)
class Settings:
    """What a campaign was started with. ``Campaign.create`` describes most of these.

    A new setting needs only a field with a default, which files that lack the setting then get.
    """

    #: Tells this campaign from others, even on the same pool. The store sets it, once.
    identity: str = ""
    strategy: str = "auto"
    metric: Metric = "euclidean"
    seed: int = 0
    created: str = ""
    task: Task = CLASSIFICATION
    classes: list[str] = field(default_factory=list)
    closed: bool = False
    #: The present name of each class that was renamed.
    renamed: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    prior_from_names: bool = False
    prior_column: str | None = None
    confidence_column: str | None = None
    #: If this is set, the campaign checks the guesses in ``prior_column``.
    max_error: float | None = None
    find: str | None = None
    query: str | None = None
    recall: float = 0.95
    overlap: float = 0.0
    #: The limits on each batch, as ``_limits.py`` stores them.
    limits: dict[str, Any] = field(default_factory=dict)

    @property
    def direction(self) -> int:
        """1 in a search for the highest values, -1 for the lowest, and 0 in any other campaign."""
        return int(declared(resolve(self.strategy), "direction"))


@dataclass(frozen=True)
class State:
    """The rows that are not free to be picked."""

    labels: dict[int, Label]
    #: The batch of each row that is out and has no answer yet.
    pending: dict[int, int]
    skipped: set[int]
    #: Rows whose labellers differ, without a decision. On a tie, a row is not in ``labels``.
    disputed: set[int]
    #: The batch of each row that is out for review.
    in_review: dict[int, int]

    @property
    def taken(self) -> set[int]:
        """The rows that cannot be picked."""
        return {*self.labels, *self.pending, *self.skipped, *self.disputed}


class BatchRecord(NamedTuple):
    """A batch that was handed out.

    The labelling page has no file. It holds its rows until ``lease_until``, and renews that time
    while it is open, so the rows become free if it is killed.
    """

    number: int
    time: str
    kind: str
    strategy: str
    file: str | None
    staged: str | None
    labeller: str
    lease_until: float | None
    details: dict[str, Any]
    #: The step of the history at which it went out.
    step: int


class Pick(NamedTuple):
    """One row of a batch. The guess and its confidence are from before it was labelled."""

    row: int
    score: float | None = None
    guess: Label | None = None
    confidence: float | None = None
    #: The chance that the row had of being drawn.
    probability: float | None = None
    #: Whether it is a second opinion or a review of a row that another pick covers.
    is_second: bool = False
    #: The store sets these two. A pick whose lease has run out is ``RELEASED``.
    batch: int = 0
    state: str = OUT

    @property
    def is_out(self) -> bool:
        """Whether an answer is still awaited."""
        return self.state == OUT

    @property
    def is_answered(self) -> bool:
        """Whether an answer came and has not been withdrawn."""
        return self.state == ANSWERED


class RemovedRow(NamedTuple):
    """A row that was answered and has left the pool. It has no label if it was skipped or tied."""

    label: Label | None
    #: The step of the history at which it was first answered.
    step: int
    picks: list[Pick]


class Answer(NamedTuple):
    """What someone said about a row. A label of None is a skip."""

    row: int
    label: Label | None
    labeller: str
    #: The time at which it was given if ``is_dated``, and otherwise at which it was taught.
    seconds: float
    is_decision: bool
    source: str
    batch: int | None = None
    #: The label as it was given, before any class was renamed.
    written: str | None = None
    is_dated: bool = False
    #: The path and the hash of the file that it came in.
    place: str | None = None
    digest: str | None = None
    #: The labelling page's name for the request, so that a repeated request counts once.
    key: str | None = None
    is_withdrawn: bool = False

    @property
    def time(self) -> str:
        """``seconds`` in ISO 8601."""
        return iso_time(self.seconds)

    @property
    def vote(self) -> Vote:
        """The part that decides a row's label."""
        return Vote(self.row, self.label, self.labeller, self.seconds, bool(self.is_decision))


class FixedGuess(NamedTuple):
    """A row's guess in a check of a model's labels, and whether a person must answer the row."""

    row: int
    guess: Label
    is_test: bool


class Event(NamedTuple):
    """One line of the history. A renaming has no row."""

    step: int
    time: str
    row: int | None
    state: str
    label: Label | None
    source: str
    labeller: str


class Damaged(ValueError):
    """The file is damaged, is of a later release, or is no campaign."""


class Taken(ValueError):
    """Another command has handed out some of the rows since they were picked."""

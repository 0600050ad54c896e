"""What a campaign file holds, as Python values."""

from __future__ import annotations

import datetime
import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gbald._tasks import CLASSIFICATION, Label, Task
from gbald._typing import Metric
from gbald.io import Vote

#: The states in the history.
PENDING, LABELED, SKIPPED, RELEASED = "pending", "labeled", "skipped", "released"
DISPUTED, RENAMED = "disputed", "renamed"
#: The kinds of batch.
PICKS, REVIEW, AUDIT = "picks", "review", "audit"
#: The states of a pick, with ``RELEASED``.
OUT, ANSWERED = "out", "answered"
#: The source of a renaming in the history is this and the old name.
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
    #: Today's name for each class that was renamed.
    renamed: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    prior_from_names: bool = False
    prior_column: str | None = None
    find: str | None = None
    query: str | None = None
    recall: float = 0.95
    overlap: float = 0.0


@dataclass(frozen=True)
class State:
    """Every row that is not free."""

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
    """A batch that went out. One without a file is leased, and lapses unless it is renewed."""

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
    is_second: bool = False
    #: Set by the store. The state is ``OUT``, ``ANSWERED``, or ``RELEASED`` (lapsed too).
    batch: int = 0
    state: str = OUT

    @property
    def is_out(self) -> bool:
        """Whether an answer is still awaited."""
        return self.state == OUT

    @property
    def is_answered(self) -> bool:
        """Whether an answer came, and stands."""
        return self.state == ANSWERED


class Answer(NamedTuple):
    """What someone said about a row. A label of None is a skip."""

    row: int
    label: Label | None
    labeller: str
    #: When it was given if it ``is_dated``, and else when it was taught.
    seconds: float
    is_decision: bool
    source: str
    batch: int | None = None
    #: The label before any renaming, and the path and the hash of the file that it came in.
    written: str | None = None
    is_dated: bool = False
    place: str | None = None
    digest: str | None = None
    #: A client's name for the request that brought it.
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

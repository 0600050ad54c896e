"""A campaign's state: one SQLite file. All SQL is in this package.

Each change is one transaction under the write lock (``file``), so a kill or a full disk leaves the
state as it was, and two commands take turns. The answers are the primary record. A row's label is
worked out from its answers whenever they change, and the history logs each change of label.

- ``schema`` defines the tables, and ``migrations`` brings older files up to date.
- ``queries`` and ``changes`` read and write the Python values that ``records`` defines.
- ``tables`` keeps checksums, so that damage is noticed. ``recovery`` reads what is still whole.
"""

from gbald.campaign._store.changes import Store
from gbald.campaign._store.file import FILE_NAME, back_up, read_copy, transaction
from gbald.campaign._store.records import (
    ASKED_AGAIN,
    AUDIT,
    FIND,
    FIRST_REMOVED,
    GRID,
    LABELED,
    PENDING,
    PICKS,
    RANDOM,
    REVIEW,
    SKIPPED,
    Answer,
    BatchRecord,
    Damaged,
    FixedGuess,
    Pick,
    RemovedRow,
    Settings,
    State,
    Taken,
    iso_time,
)
from gbald.campaign._store.recovery import Missing, recovered

__all__ = [
    "ASKED_AGAIN",
    "AUDIT",
    "FILE_NAME",
    "FIND",
    "FIRST_REMOVED",
    "GRID",
    "LABELED",
    "PENDING",
    "PICKS",
    "RANDOM",
    "REVIEW",
    "SKIPPED",
    "Answer",
    "BatchRecord",
    "Damaged",
    "FixedGuess",
    "Missing",
    "Pick",
    "RemovedRow",
    "Settings",
    "State",
    "Store",
    "Taken",
    "back_up",
    "iso_time",
    "read_copy",
    "recovered",
    "transaction",
]

"""A campaign that checks another model's labels, as ``gbald.Verifier`` does in memory.

The plan is written to the campaign's file before any of its rows goes out, and is only ever added
to. So neither a restart nor a released batch can draw its tests again.
"""

from __future__ import annotations

import threading
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gbald._statistics import RISK
from gbald._tasks import Label
from gbald._typing import Array, Indices
from gbald._verify import NONE, Check, Plan, Ranker, Ranking
from gbald._wording import count
from gbald.campaign._given_guesses import read_confidences, read_guesses
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._store import FixedGuess, read_copy, transaction

#: The strategy that is recorded for a check's batches.
CHECK = "check"
#: The name under which a plan's rate and number of catches are stored.
_TESTS = "check_tests"


class CheckProgress(NamedTuple):
    """How far a check of a model's labels has come."""

    max_error: float
    #: About how many more rows people must label, with those that are pending.
    remaining: int
    #: How many guesses stand so far.
    accepted: int
    #: How many tests are back, and how many of those did not confirm their guess.
    tests: int
    failed: int
    is_done: bool


class _Guesses:
    """The pool's guesses and their ranking, which the labelling page's threads share."""

    def __init__(self, now: Snapshot) -> None:
        self.key = _key(now)
        #: The labels that have a number. A set of tags counts as one class.
        self.labels: list[Label] = []
        self._codes: dict[Label, int] = {}
        self._lock = threading.Lock()
        source, settings = now.workspace.source, now.settings
        guesses = self.encode(read_guesses(source, settings, now.classes))
        self._ranker = Ranker(guesses, read_confidences(source, settings), settings.seed)

    def encode(self, labels: Iterable[Label | None]) -> Indices:
        """Return the number of each label, and ``NONE`` for None."""
        codes = []
        with self._lock:
            for label in labels:
                if label is not None and label not in self._codes:
                    self._codes[label] = len(self.labels)
                    self.labels.append(label)
                codes.append(NONE if label is None else self._codes[label])
        return np.array(codes, np.int64)

    def ranking(self, answers: Indices, workspace: Workspace) -> Ranking:
        """Return the ranking that these answers give."""
        has_features = bool(workspace.source.inputs)
        with self._lock:
            return self._ranker.ranking(answers, workspace.rows if has_features else None)


_KEPT: weakref.WeakKeyDictionary[Workspace, _Guesses] = weakref.WeakKeyDictionary()


def _key(now: Snapshot) -> object:
    """Return what the reading of the guesses depends on."""
    return now.settings, sorted(now.classes)


def _open_check(now: Snapshot, barred: Collection[int] = ()) -> tuple[Check, _Guesses]:
    """Return the check as it stands. The ``barred`` rows count as being out."""
    assert now.settings.max_error is not None
    workspace, state = now.workspace, now.state
    guesses = _KEPT.get(workspace)
    if guesses is None or guesses.key != _key(now):
        guesses = _KEPT[workspace] = _Guesses(now)
    # These may be newer than the snapshot. Its answers then lack some tests, which count as failed.
    with read_copy(workspace.folder) as store:
        fixed, tests, given = store.fixed_guesses(), store.setting(_TESTS), store.answers()
    # Rows that were appended since the pool was read end the plan early, which is always safe.
    fixed = fixed[: next((i for i, f in enumerate(fixed) if f.row >= workspace.size), None)]
    plan = None
    if fixed:
        rows, labels, is_test = zip(*fixed, strict=True)
        codes = guesses.encode(labels)
        plan = Plan(tests["rate"], tests["catches"], np.array(rows), codes, np.array(is_test))
    heard = defaultdict(set)
    for answer in given:
        if answer.label is not None and answer.row < workspace.size:
            heard[answer.row].add(answer.label)

    def mask(rows: Iterable[int]) -> Array:
        is_listed = np.zeros(workspace.size, bool)
        is_listed[list(rows)] = True
        return is_listed

    # These are the plain votes, since the model has a say in how disputes are weighed.
    answers = guesses.encode(map(state.labels.get, range(workspace.size)))
    check = Check(
        now.settings.max_error,
        now.settings.seed,
        plan,
        answers,
        is_skipped=mask(state.skipped | (state.disputed - state.labels.keys())),
        is_out=mask([*state.pending, *barred]),
        is_contested=mask(row for row, labels in heard.items() if len(labels) > 1),
        get_ranking=lambda: guesses.ranking(answers, workspace),
    )
    return check, guesses


def rows_to_check(now: Snapshot, n: int, barred: Collection[int]) -> list[int]:
    """Choose up to ``n`` free rows, and store what that adds to the plan.

    Raises:
        Taken: Another command has added to the plan meanwhile.
    """
    check, guesses = _open_check(now, barred)
    rows, plan = check.next_rows(n)
    if plan is not None and plan is not check.plan:
        start = 0 if check.plan is None else len(check.plan.rows)
        added = (part[start:].tolist() for part in (plan.rows, plan.guesses, plan.is_test))
        fixed = [
            FixedGuess(row, guesses.labels[code], is_test)
            for row, code, is_test in zip(*added, strict=True)
        ]
        with transaction(now.workspace.folder, write=True) as store:
            store.fix_guesses(fixed, start)
            store.set(**{_TESTS: {"rate": plan.rate, "catches": plan.catches}})
    return list(rows.tolist())


def short_batch_notes(folder: Path, rows: int, asked: int) -> list[str]:
    """Return a note if a check has handed out fewer rows than were asked for."""
    with transaction(folder) as store:
        if rows >= asked or store.settings().max_error is None:
            return []
    return [f"only {count(rows, 'row')} for now; their answers decide whether more are needed"]


def why_none_to_check(now: Snapshot) -> str:
    """Say why ``rows_to_check`` has returned no row."""
    if left := len(_open_check(now)[0].unfinished()):
        return f"no more rows are needed now; {count(left, 'row')} wait for the pending answers."
    return "the check is finished, and people need label no more rows."


def standing_guesses(now: Snapshot) -> dict[int, Label]:
    """Return the guesses that stand within the campaign's ``max_error``, by row."""
    check, guesses = _open_check(now)
    rows, codes = check.accepted()
    return {row: guesses.labels[code] for row, code in zip(rows.tolist(), codes, strict=True)}


def check_progress(now: Snapshot) -> CheckProgress | None:
    """Return how far the check has come, or None if the campaign is no check."""
    if now.settings.max_error is None:
        return None
    check, _ = _open_check(now)
    is_done = not len(check.unfinished())
    return CheckProgress(
        check.max_error,
        remaining=0 if is_done else max(check.likely_left(), 1),
        accepted=len(check.accepted()[0]),
        tests=check.answered_tests,
        failed=check.failed_tests,
        is_done=is_done,
    )


def promise(max_error: float) -> str:
    """Return the bound as a sentence."""
    return (
        f"With {1 - RISK:.0%} confidence, at most {100 * max_error:g}% of the rows have a wrong "
        "label, if people's answers are right."
    )


def describe_check(check: CheckProgress) -> str:
    """Say whether people may stop, and if not, how much is likely left."""
    accepted = count(check.accepted, "guess", "guesses")
    if check.is_done:
        return f"The check is finished, with {accepted} accepted. {promise(check.max_error)}"
    left = f"Keep going: about {count(check.remaining, 'row')} still to check."
    return f"{left} Accepted so far: {accepted}." if check.accepted else left

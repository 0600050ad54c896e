"""Store the answers that are new, and report what they changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from gbald._tasks import Label, Rules
from gbald._wording import count, name_some, quote
from gbald.campaign._classes import check_classes_of_search
from gbald.campaign._repeats import Origin, new_answers
from gbald.campaign._store import Answer, Store
from gbald.io import Answers, Outcome, Vote, admit, classes_in, label_text, with_names

_NO_OUTCOME = Outcome(None)
_ROWS_NAMED = 20


@dataclass(frozen=True)
class Lesson:
    """What one ``teach`` did, in rows.

    Attributes:
        added: Rows that got their first label.
        corrected: Rows whose label changed. The history keeps the old one.
        unchanged: Rows whose answer was known already, or has been replaced by a later one.
        skipped: Rows set aside without a label. They are not handed out again unless released.
        blank: Rows without an answer. They stay pending.
        new_classes: Classes that the campaign had not seen.
        notes: Anything else worth knowing.
        disputed: Rows on which named labellers now differ.
    """

    added: int
    corrected: int
    unchanged: int
    skipped: int
    blank: int
    new_classes: list[str]
    notes: list[str]
    disputed: int = 0


def learn(
    store: Store, answers: Answers, origin: Origin, rules: Rules, ids: Sequence[str]
) -> Lesson:
    """Record the answers that are new, and say what they changed."""
    notes = answers.notes
    votes = _with_known_spelling_of_names(store, answers.votes, notes)
    fresh = new_answers(store, replace(answers, votes=votes), origin)
    names = admit((answer.label for answer in fresh), rules, notes)
    fresh = [answer._replace(label=_renamed(answer.label, names)) for answer in fresh]
    check_classes_of_search(store, {name for answer in fresh for name in classes_in(answer.label)})

    rows = dict.fromkeys(vote.row for vote in votes)
    before = store.outcomes(rows)
    store.add_answers(fresh)
    after = store.outcomes(rows)

    added, corrected, skipped = [], {}, []
    for row in rows:
        old, new = before.get(row, _NO_OUTCOME), after.get(row, _NO_OUTCOME)
        if new.label is None:
            if row in after and row not in before and not new.is_disputed:
                skipped.append(row)
        elif old.label is None:
            added.append(row)
        elif old.label != new.label and not new.is_disputed:
            corrected[row] = (old.label, new.label)
    disputed = sorted({answer.row for answer in fresh if after[answer.row].is_disputed})

    notes += _notes_on_answers_not_taken(votes, fresh, after, ids, rules.has_repeats)
    notes += _notes_on_corrections(corrected, ids)
    if rules.has_repeats and any(a.row in corrected and not a.labeller for a in fresh):
        notes.append("if those are repeated measurements, teach one file with a line for each")
    notes += _notes_on_disputes(disputed, after, ids)
    classes_used = {name for outcome in after.values() for name in classes_in(outcome.label)}
    return Lesson(
        added=len(added),
        corrected=len(corrected),
        unchanged=len(rows) - len({*added, *corrected, *skipped, *disputed}),
        skipped=len(skipped),
        blank=answers.blank,
        new_classes=sorted(classes_used - set(rules.classes)),
        notes=notes,
        disputed=len(disputed),
    )


def named_rows(rows: Collection[int], ids: Sequence[str]) -> str:
    """Return a count of rows with some of their ids, for a message."""
    return f"{count(len(rows), 'row')} ({name_some(ids[row] for row in rows)})"


def _with_known_spelling_of_names(store: Store, votes: list[Vote], notes: list[str]) -> list[Vote]:
    people = store.enrol(vote.labeller for vote in votes)
    for written, person in people.items():
        if written != person:
            notes.append(f"took the labeller {quote(written)} for {quote(person)}")
    return [vote._replace(labeller=people[vote.labeller]) for vote in votes]


def _renamed(label: Label | None, names: Mapping[str, str]) -> Label | None:
    return None if label is None else with_names(label, names)


def _notes_on_corrections(
    corrected: dict[int, tuple[Label, Label]], ids: Sequence[str]
) -> list[str]:
    if not corrected:
        return []
    changes = [
        f"{quote(ids[row])} from {label_text(old)!r} to {label_text(new)!r}"
        for row, (old, new) in list(corrected.items())[:_ROWS_NAMED]
    ]
    more = " and more" if len(corrected) > _ROWS_NAMED else ""
    return [f"corrected {', '.join(changes)}{more}"]


def _notes_on_disputes(rows: list[int], after: dict[int, Outcome], ids: Sequence[str]) -> list[str]:
    notes = []
    if ties := [ids[row] for row in rows if after[row].label is None]:
        notes.append(f"labellers are split evenly: {name_some(ties, _ROWS_NAMED)}")
    if others := [ids[row] for row in rows if after[row].label is not None]:
        notes.append(f"labellers differ: {name_some(others, _ROWS_NAMED)}")
    return notes


def _notes_on_answers_not_taken(
    votes: list[Vote],
    fresh: list[Answer],
    after: dict[int, Outcome],
    ids: Sequence[str],
    has_repeats: bool,
) -> list[str]:
    """Explain each row whose label is now none of those that the lesson has for it."""
    given: dict[int, set[str]] = {vote.row: set() for vote in votes}
    for vote in (*votes, *(answer.vote for answer in fresh)):
        if vote.label is not None:
            given[vote.row].add(label_text(vote.label).casefold())
    fresh_rows = {answer.row for answer in fresh}
    unnamed_rows = {vote.row for vote in votes if not vote.labeller}
    rows_by_reason = defaultdict(list)
    for row, labels in given.items():
        outcome = after.get(row)
        is_fresh, is_unnamed = row in fresh_rows, row in unnamed_rows
        if has_repeats and labels and is_fresh and not is_unnamed and not after[row].is_decided:
            continue  # The value counts in the median of the labellers' values.
        if reason := _why_not_taken(outcome, labels, is_fresh, is_unnamed):
            rows_by_reason[reason].append(row)
    return [reason.format(named_rows(rows, ids)) for reason, rows in rows_by_reason.items()]


def _why_not_taken(
    outcome: Outcome | None, given: set[str], is_fresh: bool, is_unnamed: bool
) -> str:
    """Return a sentence with a place for the rows, or "" if the row's answer did count."""
    if outcome is None and not given:
        return (
            "did not set {} aside, since that answer was taught before and then released; "
            "`overwrite=True` takes it again"
        )
    outcome = outcome or _NO_OUTCOME
    if outcome.is_disputed:
        return "left {} disputed; `decide=True` with `labeller=` settles that" if is_unnamed else ""
    if outcome.label is None:
        if not given:
            return ""
        return (
            "left {} without a label, since this one was taught before and then released; "
            "`overwrite=True` takes it again"
        )
    if label_text(outcome.label).casefold() in given:
        return ""
    if not given:
        return (
            "kept the label of {}: a skip does not remove one; `gbald release DIR --labeled` does"
        )
    if outcome.is_decided and is_fresh:
        return "kept the decision on {}; `decide=True` makes a new one"
    return "kept the later label of {}; `overwrite=True` goes back to this one"

"""What people have said about rows, as the page shows it: labels, notes, history and effects.

A person never sees other people's answers or notes on a row that awaits their second opinion.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from gbald._checks import check_choice
from gbald._tasks import Label
from gbald._web.items import Item
from gbald.campaign import REVIEW, Answer, Store
from gbald.io import Outcome, classes_in

NO_OUTCOME = Outcome(None)
STATES = ("labeled", "disputed", "skipped", "noted")


def blind_rows(store: Store, name: str) -> set[int]:
    """Return the rows that await this person's second opinion, on the page or in a sheet."""
    seconds = [pick for pick in store.out() if pick.is_second]
    theirs = {
        batch.number
        for batch in store.batches({pick.batch for pick in seconds})
        if batch.kind != REVIEW and batch.labeller == store.person(name)
    }
    return {pick.row for pick in seconds if pick.batch in theirs}


def add_labels(store: Store, items: Sequence[Item], name: str, *, show_answers: bool) -> None:
    """Give items their notes and, with ``show_answers``, their label and who said what."""
    rows, person = [item["row"] for item in items], store.person(name)
    notes = store.notes(rows)
    blind = blind_rows(store, name) if notes or show_answers else set()
    visible = [row for row in rows if row not in blind] if show_answers else []
    outcomes, heard = store.outcomes(visible), store.heard(visible)
    for item in items:
        row = item["row"]
        outcome = outcomes.get(row, NO_OUTCOME)
        item["label"], item["disputed"] = outcome.label, outcome.is_disputed
        item["answers"] = [
            {"by": answer.labeller, "label": answer.label}
            for answer in _answers_behind(outcome, heard.get(row, []))
        ]
        item["notes"] = [
            {"by": author, "text": text, "own": author == person}
            for author, text in notes.get(row, {}).items()
            if author == person or row not in blind
        ]


def _answers_behind(outcome: Outcome, answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers that a row's outcome rests on, one for each person."""
    standing = sorted((a for a in answers if not a.is_withdrawn), key=lambda a: a.seconds)
    counted = [answer for answer in standing if answer.label is not None] or standing
    if outcome.is_decided:
        deciding = [a for a in counted if a.is_decision or not a.labeller]
        return [answer for answer in deciding if answer.label == outcome.label][-1:]
    newest = {answer.labeller: answer for answer in counted}
    if len(newest) > 1 and counted[-1].labeller:
        newest.pop("", None)  # Named answers replace an earlier one without a name.
    return [newest[person] for person in sorted(newest)]


def find_rows(store: Store, name: str, having: str, person: str, state: str) -> list[int]:
    """Return the rows in a state, the most recently answered first.

    With ``person``, only the rows that they have answered or written a note on. With ``having``,
    only those whose label has that class, or where a side in a dispute has it.
    """
    check_choice(state, "state", STATES)
    outcomes, notes = store.outcomes(), store.notes()
    answers_of: dict[int, list[Answer]] = defaultdict(list)
    last_answered = {}
    for place, answer in enumerate(store.answers()):
        answers_of[answer.row].append(answer)
        last_answered[answer.row] = place

    def is_wanted(row: int) -> bool:
        outcome, answers = outcomes.get(row, NO_OUTCOME), answers_of[row]
        is_labelled = outcome.label is not None or outcome.is_disputed
        is_in_state = {
            "labeled": is_labelled,
            "disputed": outcome.is_disputed,
            "skipped": row in outcomes and not is_labelled,
            "noted": row in notes,
        }
        if not is_in_state[state]:
            return False
        if person and person not in {*(a.labeller for a in answers), *notes.get(row, ())}:
            return False
        labels = [outcome.label]
        if outcome.is_disputed:
            labels = [answer.label for answer in _answers_behind(outcome, answers)]
        return not having or any(having in classes_in(label) for label in labels)

    rows = filter(is_wanted, (outcomes.keys() | notes.keys()) - blind_rows(store, name))
    return sorted(rows, key=lambda row: (-last_answered.get(row, -1), row))


def history(store: Store, row: int, name: str) -> list[dict[str, Any]]:
    """Return every answer that a row has had, oldest first, with those that were taken back."""
    if row in blind_rows(store, name):
        return []
    return [
        {
            "time": answer.time,
            "by": answer.labeller,
            "label": answer.label,
            "decision": bool(answer.is_decision) and answer.label is not None,
            "withdrawn": bool(answer.is_withdrawn),
            "source": "" if answer.key else answer.source,
        }
        for answer in sorted(store.heard([row])[row], key=lambda answer: answer.seconds)
    ]


def needs_decision(store: Store, row: int, name: str) -> bool:
    """Say whether a correction must be a decision: a vote replaces only the person's own vote."""
    person = store.person(name)
    return any(
        answer.labeller != person or answer.is_decision
        for answer in store.heard([row])[row]
        if answer.label is not None and not answer.is_withdrawn
    )


def effect(given: Label | None, before: Outcome, after: Outcome) -> dict[str, Any]:
    """Say what an answer, or None for a skip, did to its row. The page puts it into words."""
    if given is None:
        kind = "skipped" if after == NO_OUTCOME else "passed"
    elif after.is_disputed:
        kind = "disputed"
    elif after.label != given:
        kind = "overruled"
    elif before.label is None or before.is_disputed:
        kind = "labelled"
    elif before.label == given:
        kind = "confirmed"
    else:
        kind = "changed"
    return {"kind": kind, "label": after.label, "before": before.label}

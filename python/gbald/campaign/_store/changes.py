"""Every change that a command can make to a campaign file."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gbald._tasks import Label
from gbald._typing import Array, Indices
from gbald.campaign._store.queries import Queries, StoredIds
from gbald.campaign._store.records import (
    ANSWERED,
    ASKED_AGAIN,
    DISPUTED,
    LABELED,
    OUT,
    PENDING,
    RELEASED,
    RENAME_OF,
    RENAMED,
    REVIEW,
    SKIPPED,
    Answer,
    BatchRecord,
    FixedGuess,
    Pick,
    Taken,
    iso_time,
)
from gbald.io import COMPARED_CHARACTERS, Outcome, Vote, fold, settle, with_names


def _encode(label: Label | None) -> str | None:
    return label if label is None or isinstance(label, str) else json.dumps(label)


def _state_of(outcome: Outcome | None) -> tuple[str, Label | None]:
    if outcome is None:
        return RELEASED, None
    if outcome.label is None:
        return DISPUTED if outcome.is_disputed else SKIPPED, None
    return LABELED, outcome.label


class Store(Queries):
    """An open transaction on a campaign file."""

    def set(self, **settings: Any) -> None:
        """Store values as JSON under their names: fields of ``Settings``, or any others."""
        if "identity" in self._settings:
            settings.pop("identity", None)
        self._tables.put("settings", ((name, json.dumps(v)) for name, v in settings.items()))
        for cached in ("_settings", "_task"):
            self.__dict__.pop(cached, None)

    def enrol(self, names: Iterable[str]) -> dict[str, str]:
        """Remember how new labellers are written, and return the person behind each name."""
        given = [name for name in dict.fromkeys(names) if name]
        known = self._settings.get("labellers", {})
        spellings = dict(known)
        for name in given:
            spellings.setdefault(fold(name), name)
        if spellings != known:
            self.set(labellers=spellings)
        return {name: self.person(name) for name in ("", *given)}

    def add_ids(self, ids: Iterable[tuple[int, str]]) -> None:
        """Store the ids of new rows."""
        self._tables.insert("ids", ids)
        self._ids = StoredIds(self._tables)

    def replace_ids(self, ids: Iterable[tuple[int, str]]) -> None:
        """Store the ids of all rows anew."""
        self._tables.replace_all("ids", ids)
        self._ids = StoredIds(self._tables)

    def set_array(self, name: str, values: Array) -> None:
        """Store an array of 64-bit integers under a name."""
        text = base64.b64encode(values.astype("<i8").tobytes()).decode()
        self._tables.put("arrays", [(name, text)])

    def renumber(self, numbers: Mapping[int, int], pool_sizes: Indices) -> None:
        """Give each of ``rows_on_record`` its new number, in every record.

        A batch stores how many rows the pool had when it was picked. ``pool_sizes[n]`` says how
        many of the first ``n`` rows to join are still in the pool.
        """
        self._tables.renumber_rows(numbers)
        batches = self.batches()
        for details in (batch.details for batch in batches):
            # A batch that stored no size is taken to have been picked from the whole pool.
            details["rows"] = int(pool_sizes[details.get("rows", -1)])
            for key in details.keys() & {"taken", ASKED_AGAIN}:
                details[key] = sorted(numbers[row] for row in details[key])
        records = (batch._asdict() | {"details": json.dumps(batch.details)} for batch in batches)
        self._tables.put("batches", (tuple(record.values()) for record in records))

    def mark_edited(self, rows: Iterable[int]) -> None:
        """Record that the values of these rows have just changed."""
        self._tables.put("edits", ((row, self._now, self.next_batch()) for row in rows))

    def keep_shown(self, rows: Sequence[int], cells: Mapping[str, Sequence[str]]) -> None:
        """Store what a sheet shows of its rows."""
        starts = (
            (row, json.dumps({name: c[place][:COMPARED_CHARACTERS] for name, c in cells.items()}))
            for place, row in enumerate(rows)
        )
        self._tables.put("shown", starts if cells else ())

    def _step(self) -> int:
        """Return the step that the next events in the history will have."""
        last = self._tables.where("history", "event", [self._tables.size("history")])
        return int(last[0][1]) + 1 if last else 1

    def _log(self, events: Iterable[tuple[int | None, str, Label | None, str, str]]) -> None:
        """Add events to the history, each as (row, state, label, source, labeller)."""
        step, time = self._step(), iso_time(self._now)
        lines = (
            (step, time, row, state, _encode(label), source, labeller)
            for row, state, label, source, labeller in events
        )
        self._tables.append("history", lines)

    def _put_picks(self, picks: Mapping[int, Pick], **changes: Any) -> None:
        changed = {n: p._replace(guess=_encode(p.guess), **changes) for n, p in picks.items()}
        self._tables.put("picks", ((number, *pick) for number, pick in changed.items()))

    def _put_answers(self, answers: Mapping[int, Answer], **changes: Any) -> None:
        changed = {n: a._replace(label=_encode(a.label), **changes) for n, a in answers.items()}
        self._tables.put("answers", ((number, *answer) for number, answer in changed.items()))

    def _put_outcomes(self, outcomes: Mapping[int, Outcome]) -> None:
        self._tables.put("rows", ((r, _encode(o.label), *o[1:]) for r, o in outcomes.items()))

    def add_batch(
        self,
        kind: str,
        strategy: str,
        picks: Sequence[Pick],
        *,
        labeller: str = "",
        lease_until: float | None = None,
        details: Mapping[str, Any] | None = None,
        file: str | None = None,
        staged: str | None = None,
    ) -> int:
        """Record that rows go out, and return the batch's number.

        Raises:
            Taken: A row is not free. A review or a second opinion is refused only if its row is
                out for one already, and a row that is asked again only if it is out.
        """
        number, rows = self.next_batch(), [int(pick.row) for pick in picks]
        labeller = self.enrol([labeller])[labeller]
        picks = [
            p._replace(is_second=p.is_second or kind == REVIEW, batch=number, state=OUT)
            for p in picks
        ]
        out = [pick for pick in self.picks_of(rows) if pick.is_out]
        answered = self.outcomes(rows).keys() - set((details or {}).get(ASKED_AGAIN, ()))
        taken = answered | {pick.row for pick in out}
        out_for_second = {pick.row for pick in out if pick.is_second}
        if any(pick.row in (out_for_second if pick.is_second else taken) for pick in picks):
            raise Taken("another command has handed out some of these rows; pick again.")
        # A lease that has run out can be renewed, but it must not get these rows back.
        live = {(pick.batch, pick.row) for pick in out}
        lapsed = {
            key: pick
            for key, pick in self._picks("row", rows).items()
            if pick.is_out and (pick.batch, pick.row) not in live
        }
        self._put_picks(lapsed, state=RELEASED)
        head = (iso_time(self._now), kind, strategy, file, staged, labeller, lease_until)
        self._tables.append("batches", [(*head, json.dumps(details or {}), self._step())])
        self._put_picks(dict(enumerate(picks, start=self._tables.size("picks") + 1)))
        self._log((row, PENDING, None, f"batch {number}", labeller) for row in rows)
        return number

    def fix_guesses(self, guesses: Sequence[FixedGuess], start: int) -> None:
        """Add to a check's guesses. Raises ``Taken`` unless it has ``start`` of them so far."""
        if self._tables.size("checks") != start:
            raise Taken("another command has chosen the next rows to check; pick again.")
        self._put_fixed_guesses(dict(enumerate(guesses, start=start + 1)))

    def _put_fixed_guesses(self, guesses: Mapping[int, FixedGuess]) -> None:
        records = ((n, g.row, _encode(g.guess), g.is_test) for n, g in guesses.items())
        self._tables.put("checks", records)

    def renew(self, batch: int, until: float) -> list[int]:
        """Extend a lease, and return the rows that it still holds: those that nobody took."""
        (record,) = self._tables.where("batches", "batch", [batch])
        self._tables.put("batches", [BatchRecord(*record)._replace(lease_until=float(until))])
        return [pick.row for pick in self._picks("batch", [batch]).values() if pick.is_out]

    def end_batch(self, batch: int) -> None:
        """Free the rows of a batch that have no answer."""
        self.release([p for p in self._picks("batch", [batch]).values() if p.is_out], ())

    def release(self, picks: Sequence[Pick], answered: Sequence[int]) -> None:
        """Stop waiting for ``picks``, and withdraw every answer about the ``answered`` rows."""
        wanted, cleared = {(pick.batch, pick.row) for pick in picks}, set(answered)
        rows = sorted({*cleared, *(pick.row for pick in picks)})
        ended = {
            number: pick
            for number, pick in self._picks("row", rows).items()
            if pick.row in cleared or (pick.batch, pick.row) in wanted
        }
        self._put_picks(ended, state=RELEASED)
        self._put_answers(self._answers("row", cleared), is_withdrawn=True)
        self._tables.drop("rows", cleared)
        kept = {*self.outcomes(rows), *(pick.row for pick in self.picks_of(rows) if pick.is_out)}
        self._log((row, RELEASED, None, "release", "") for row in rows if row not in kept)

    def add_answers(self, answers: Sequence[Answer]) -> None:
        """Store answers, work out their rows' labels again, and stop waiting for those rows."""
        self._put_answers(dict(enumerate(answers, start=self._tables.size("answers") + 1)))
        newest = {a.row: a for a in sorted(answers, key=lambda answer: answer.seconds)}
        picks, given = self._picks("row", newest), {(a.batch, a.row) for a in answers}
        seconds = {(p.batch, p.row) for p in picks.values() if p.is_second}
        # After a second opinion, the first is still awaited. Any other answer ends that wait.
        firsts = {row for _, row in given - seconds}
        closed = {
            number: pick
            for number, pick in picks.items()
            if (pick.batch, pick.row) in given
            or (pick.is_out and not pick.is_second and pick.row in firsts)
        }
        self._put_picks(closed, state=ANSWERED)
        self._settle({row: (a.source, a.labeller) for row, a in newest.items()})

    def add_note(self, row: int, labeller: str, text: str, key: str) -> None:
        """Keep a note in place of the person's earlier one. A repeat of ``key`` changes nothing."""
        if not self._tables.where("notes", "key", [key]):
            person = self.enrol([labeller])[labeller]
            self._tables.append("notes", [(row, person, text, self._now, key)])

    def undo(self, key: str) -> bool:
        """Withdraw the answer that came under this key, and await its row again."""
        found = {n: a for n, a in self._answers("key", [key]).items() if not a.is_withdrawn}
        self._put_answers(found, is_withdrawn=True)
        for answer in found.values():
            others = self.heard([answer.row])[answer.row]
            if not any(a.batch == answer.batch and not a.is_withdrawn for a in others):
                picks = self._picks("row", [answer.row]).items()
                self._put_picks({n: p for n, p in picks if p.batch == answer.batch}, state=OUT)
            self._settle({answer.row: ("undo", answer.labeller)})
        return bool(found)

    def outcome_of(self, votes: Iterable[Vote]) -> Outcome:
        """Return what a row's answers come to. Repeated measurements differ without a dispute."""
        outcome = settle(votes)
        if outcome.is_disputed and self.settings().direction:
            return outcome._replace(is_disputed=False)
        return outcome

    def _settle(self, causes: Mapping[int, tuple[str, str]]) -> None:
        """Work out the rows' labels again, and log each change with its source and labeller."""
        before, after = self.outcomes(causes), {}
        for row, answers in self.heard(causes).items():
            if votes := [answer.vote for answer in answers if not answer.is_withdrawn]:
                after[row] = self.outcome_of(votes)
        self._tables.drop("rows", before.keys() - after.keys())
        self._put_outcomes(after)
        self._log(
            (row, *_state_of(after.get(row)), *cause)
            for row, cause in causes.items()
            if _state_of(before.get(row)) != _state_of(after.get(row))
        )

    def rename(self, old: str, new: str) -> int:
        """Give a class or a tag another name, which may be in use. Returns how many rows had it."""
        names, settings = {old: new}, self.settings()

        def renamed(records: Mapping[int, Any], field: str) -> dict[int, Any]:
            labels = {n: getattr(record, field) for n, record in records.items()}
            return {
                n: records[n]._replace(**{field: with_names(label, names)})
                for n, label in labels.items()
                if label is not None and with_names(label, names) != label
            }

        answers = renamed(self._answers("row", None), "label")
        outcomes = renamed(self.outcomes(), "label")
        self._put_answers(answers)
        self._put_outcomes(outcomes)
        self._put_picks(renamed(self._picks("row", None), "guess"))
        self._put_fixed_guesses(renamed(dict(enumerate(self.fixed_guesses(), start=1)), "guess"))
        aliases = {was: names.get(now, now) for was, now in settings.renamed.items()} | names
        descriptions = dict(settings.descriptions)
        if old in descriptions:  # In a merge, the class that stays keeps its own description.
            descriptions.setdefault(new, descriptions.pop(old))
        self.set(
            classes=list(dict.fromkeys(names.get(name, name) for name in settings.classes)),
            renamed={was: now for was, now in aliases.items() if was != new},
            descriptions=descriptions,
            find=new if settings.find == old else settings.find,
        )
        self._log([(None, RENAMED, new, RENAME_OF + old, "")])
        self._settle({answer.row: (RENAME_OF + old, "") for answer in answers.values()})
        return len(outcomes)

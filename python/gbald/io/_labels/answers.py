"""Reading labels for a pool: the one path that ``teach``, ``labels=`` and frames all take."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gbald._tasks import CLASSIFICATION, Label, Task
from gbald._wording import count, name_some, quote
from gbald.io._labels.labelstudio import DECISION, ID_KEY, NEW_LABEL, ROW_KEY
from gbald.io._labels.matching import LABELLER_NAMES, OWN_NAMES, TIME_NAMES, Matcher, Target
from gbald.io._labels.meaning import BLANK, Rules, admit, classes_in, read_labels
from gbald.io._labels.sources import is_mapping, label_cells, label_table
from gbald.io._labels.votes import Vote, settle
from gbald.io._tables import (
    LABEL_NAMES,
    Column,
    Table,
    TableOptions,
    fold,
    parse_date,
    readings,
    tidy,
    unguard,
)


@dataclass
class Answers:
    """What a file says about the pool's rows."""

    votes: list[Vote]
    #: Every row that the file has a line for, and how many lines have no answer.
    rows: set[int]
    blank: int = 0
    #: Whether it has the form of a table that gbald wrote: a sheet, or an export.
    is_ours: bool = False
    #: Whether it has the form of a batch's file, but no cell shows that it is for this pool.
    is_unconfirmed_sheet: bool = False
    notes: list[str] = field(default_factory=list)


def read_answers(
    given: Any,
    target: Target,
    rules: Rules,
    options: TableOptions | None = None,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    label_names: Sequence[str] = (),
) -> Answers:
    """Return the answers in a file, a frame or a mapping, each on its row, or refuse them all."""
    expected = tuple(filter(None, (id_column, label_column)))
    options = replace(options or TableOptions(), expected=expected)
    table = label_table(given, target, options, label_column, rules.task)
    key = table.find(id_column) if id_column else None
    if table.unit == "task" or is_mapping(given):
        column = table.find("label")
    else:
        column = table.find(label_column) if label_column else _labels(table, target, label_names)
    matcher = Matcher(table, target, column, key)
    is_whole = len(table) == len(target.ids) and not matcher.numbers
    cells = label_cells(table, column, matcher.shared)
    labels = read_labels(cells, table.where, rules, table.notes, is_whole_pool=is_whole)
    rows = matcher.match(line for line, label in enumerate(labels) if label != BLANK)
    votes = _votes(matcher, rows, labels)
    if target.header and not rows:
        _point_to_filled(table, column, target)
    blank = [line for line, label in enumerate(labels) if label == BLANK]
    listed = {matcher.find(line) for line in blank} if target.header else set()
    is_ours = bool(matcher.key and matcher.numbers) and not table.get(ID_KEY)
    is_batch = is_ours and not table.get("score", "prediction", "label_source", "decision")
    is_batch = is_batch or bool(table.get(ID_KEY) and not target.id_name)
    return Answers(
        votes,
        {row for row in (*rows.values(), *listed) if row is not None},
        len(blank),
        is_ours,
        is_batch and not matcher.is_confirmed,
        table.notes,
    )


def _votes(matcher: Matcher, rows: dict[int, int], labels: list[Label | None]) -> list[Vote]:
    """Return the answers on these lines, with who gave them and when, each once."""
    table = matcher.table

    def about(*names: str) -> list[str]:
        found = table.get(*names)
        is_own = found and (found not in matcher.shared or table.get("annotation_id", "row"))
        return table.words(found) if found and is_own else [""] * len(table)

    is_record = all(map(table.get, ("time", "labeller", "decision", "source")))  # export's answers
    names, times = about(*LABELLER_NAMES), about(*("time",) * is_record, *TIME_NAMES)
    decisions = about("decision" if is_record else DECISION)
    # Prodigy can ask about one tag at a time.
    is_tag_by_tag = bool(table.get("answer") and table.get("_input_hash", "_annotator_id"))
    is_tag_by_tag &= not table.get("accept")
    votes: dict[tuple[Any, ...], tuple[int, Vote]] = {}
    typed = {cell: tidy(unguard(cell)) for cell in dict.fromkeys(names)}
    spelt = {fold(name): name for name in reversed(typed.values())}  # Ann and ann are one person
    people = {cell: spelt[fold(name)] for cell, name in typed.items()}
    for line, row in rows.items():
        name, is_decision = people[names[line]], decisions[line].lower() == "true"
        vote = Vote(row, labels[line], name, _seconds(times[line]), is_decision)
        is_part = is_tag_by_tag and isinstance(vote.label, tuple)
        key = (row, name) if is_part else (row, *vote[2:], is_record and line)
        first, other = votes.setdefault(key, (line, vote))
        if is_part:
            tags = tuple(sorted({*classes_in(other.label), *classes_in(vote.label)}))
            votes[key] = line, vote._replace(label=tags)
        elif other.label is None:
            votes[key] = line, vote
        elif vote.label not in (None, other.label):
            raise ValueError(
                f"{table.where(line)}: the id {quote(matcher.target.ids[row])} is labelled "
                f"{vote.label!r} here and {other.label!r} at {table.where(first)}. Keep one of "
                "them, or say who gave each in a column 'labeller'."
            )
    return [vote for _, vote in votes.values()]


def _seconds(cell: str) -> float | None:
    """Return a time in ISO 8601, to the month or finer, or in (milli)seconds since 1970."""
    if not cell:
        return None
    if (days := parse_date(cell, "iso") or parse_date(f"{cell}-01", "iso")) is not None:
        return round(days * 86400, 3)
    times = (value / unit for value in readings(cell) for unit in (1, 1000))
    return next((value for value in times if 1e9 < value < 1e10), None)


def _labels(table: Table, target: Target, names: Sequence[str]) -> Column:
    """Return the column that holds the labels, where the caller has not named one."""
    tools = (NEW_LABEL, "label.choices") * bool(table.get("annotation_id"))
    if found := table.get(*LABEL_NAMES, *names, *tools, *("accept",) * bool(table.get("answer"))):
        return found
    keys = {fold(name) for name in (ID_KEY, ROW_KEY, "id", "row", target.id_name or "id")}
    rest = [
        column for column in table.columns if fold(column.name) not in keys and not column.is_index
    ]
    is_pair = len(table.columns) <= 2 or len(rest) == 1
    written = (*target.header, *OWN_NAMES * bool(table.get("row") and table.get("id")))
    if rest and is_pair and fold(rest[-1].name) not in map(fold, written):
        table.notes.append(f"took the labels from column {quote(rest[-1].name)}")
        return rest[-1]
    raise ValueError(
        f"{table.path} has no 'label' column; name the one with the labels in `label_column=`. Its "
        f"columns are {name_some((column.name for column in table.columns), 20)}."
    )


def _point_to_filled(table: Table, labels: Column, target: Target) -> None:
    ours = {fold(name) for name in (*target.header, *OWN_NAMES)}
    added = [c for c in table.columns if fold(c.name) not in ours and not table.get(ID_KEY)]
    if filled := [column.name for column in added if column.is_vector or any(column.text())]:
        table.notes.append(
            f"column {quote(labels.name)} is empty; if the labels are in {name_some(filled)}, "
            "name that column in `label_column=`"
        )


def _target_of(table: Table | None, ids: Sequence[str], id_name: str | None) -> Target:
    """Return a pool that is at hand as the target of labels."""
    if table is None:
        return Target(ids)
    columns = {c.name: c for c in table.columns if c.named and not c.is_vector}
    columns.pop(id_name or "", None)
    return Target(ids, id_name, columns, lambda name, rows: table.find(name).take(rows))


def pool_labels(
    table: Table | None,
    column: Column | None,
    labels: Any,
    ids: Sequence[str],
    *,
    id_column: Column | None = None,
    label_name: str | None = None,
    encoding: str | None = None,
    classes: Sequence[str] = (),
    task: Task = CLASSIFICATION,
) -> tuple[dict[int, Label], list[Vote], list[str]]:
    """Return a pool's labels by row, the answers behind them, and notes.

    They come from its own label ``column``, overridden by ``labels``: a file, a frame or a mapping.
    """
    rules, notes, votes = Rules(task, classes), list[str](), list[Vote]()
    if table and column:
        found = read_labels(
            label_cells(table, column),
            lambda row: table.where(row, column),
            rules,
            notes,
            is_whole_pool=True,
        )
        votes = [Vote(row, x) for row, x in enumerate(found) if x is not None and x != BLANK]
    if labels is not None:
        answers = read_answers(
            labels,
            _target_of(table, ids, id_column.name if id_column else None),
            rules,
            TableOptions(encoding=encoding),
            label_column=None if column else label_name,
            label_names=[column.name] if column and column.named else [],
        )
        notes += answers.notes
        given = [vote for vote in answers.votes if vote.label is not None]
        own, rows = {vote.row: vote.label for vote in votes}, {vote.row for vote in given}
        if changed := {ids[v.row] for v in given if own.get(v.row, v.label) != v.label}:
            notes.append(f"`labels=` overrides the pool's label of {name_some(sorted(changed))}")
        votes = [vote for vote in votes if vote.row not in rows] + given
    admit((vote.label for vote in votes), rules, notes)
    by_row = defaultdict(list)
    for vote in votes:
        by_row[vote.row].append(vote)
    settled = {r: c[0].label if len(c) == 1 else settle(c).label for r, c in sorted(by_row.items())}
    if ties := [ids[row] for row, label in settled.items() if label is None]:
        notes.append(f"left out, because labellers are split evenly: {name_some(ties, 20)}")
    kept = {row: label for row, label in settled.items() if label is not None}
    if column or labels is not None:
        kinds = {name for label in set(kept.values()) for name in classes_in(label)}
        among = f", in {count(len(kinds), 'class', 'classes')}" if task.has_classes else ""
        notes.append(f"{count(len(kept), 'row')} labelled{among}")
    return kept, votes, notes

"""Reading labels for a pool: the one path that ``teach``, ``labels=`` and frames all take."""

from __future__ import annotations

import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gbald._tasks import Label, Rules
from gbald._wording import count, name_some, quote
from gbald.io._labels import labelstudio, tools
from gbald.io._labels.columns import (
    ID_KEY,
    LABELLER_NAMES,
    OWN_NAMES,
    ROW_KEY,
    TIME_NAMES,
    is_record_of_answers,
)
from gbald.io._labels.matching import Matcher, Target
from gbald.io._labels.meaning import BLANK, classes_in, read_labels
from gbald.io._labels.sources import is_mapping, label_table
from gbald.io._labels.votes import Vote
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

_SECONDS_A_DAY = 86_400
#: A model's guesses and a labeller's remarks are labels only if the user says so.
_NO_ANSWERS = re.compile(r"(?:.*[. ])?(?:suggestion|prediction|guess|comment|note|remark)s?")


@dataclass
class Answers:
    """What a file says about the pool's rows."""

    votes: list[Vote]
    #: Every row that the file has a line for.
    rows: set[int]
    #: How many of them have no answer.
    blank: int = 0
    #: Whether it has the form of a table that gbald wrote: a sheet, or an export.
    is_ours: bool = False
    #: Whether it has the form of a batch's file, but nothing in it shows that it is for this pool.
    is_unconfirmed_sheet: bool = False
    #: Whether it names its rows by a column of row numbers, or by cells that the pool has too.
    names_positions: bool = False
    #: The rows that only the user's own count of the pool's rows names.
    rows_by_number_alone: set[int] = field(default_factory=set)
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
    """Return the answers in a file, a frame or a mapping, each on its row, or refuse them all.

    Without ``label_column``, the labels may also be in a column with one of the ``label_names``.
    """
    expected = tuple(filter(None, (id_column, label_column)))
    options = replace(options or TableOptions(), expected=expected)
    table = label_table(given, target, options, label_column, rules.task)
    if table.unit == labelstudio.UNIT or is_mapping(given):
        column = table.find("label")
    elif label_column:
        column = table.find(label_column)
    else:
        column = _find_label_column(table, target, label_names)
    matcher = Matcher(table, target, column, table.find(id_column) if id_column else None)

    responses = tools.read_responses(table, column, matcher.shared)
    added = [
        other for other in table.columns if other is not column and other not in matcher.shared
    ]
    tools.check_no_status(table, responses, added)
    labels = read_labels(
        responses.cells,
        lambda place: table.where(responses.lines[place]),
        rules,
        table.notes,
        is_whole_pool=len(table) == len(target.ids) and not matcher.numbers,
    )
    answered = (line for line, label in zip(responses.lines, labels, strict=True) if label != BLANK)
    answered_lines = dict.fromkeys(answered)
    rows = matcher.match(answered_lines)

    answered_rows, blank_rows = set(rows.values()), set[int]()
    if target.campaign:  # Only a campaign waits for the rows that have no answer yet.
        found = (matcher.find(line) for line in range(len(table)) if line not in answered_lines)
        blank_rows = {row for row in found if row is not None} - answered_rows
        if not rows:
            _point_to_filled_columns(table, column, target)
    is_ours = bool(matcher.key and matcher.numbers) and not table.get(ID_KEY)
    is_sheet = is_ours and not table.get("score", "prediction", "label_source", "decision")
    is_tasks_by_position = bool(table.get(ID_KEY)) and not target.id_name
    given_by_line = _every_vote(matcher, rows, responses, labels)
    if rules.has_repeats and not is_record_of_answers(table):
        given_by_line = _with_medians(given_by_line, table.notes, target.ids)
    votes = _votes(matcher, given_by_line)
    return Answers(
        votes,
        answered_rows | blank_rows,
        blank=len(blank_rows),
        is_ours=is_ours,
        is_unconfirmed_sheet=(is_sheet or is_tasks_by_position) and not matcher.is_confirmed,
        names_positions=matcher.is_confirmed or bool(matcher.numbers and not is_mapping(given)),
        rows_by_number_alone=matcher.rows_by_number_alone,
        notes=table.notes,
    )


def check_numbers_before_gap(rows: Collection[int], first_row_after_gap: int | None) -> None:
    """Refuse row numbers beyond an empty row of the pool. pandas counts it, and gbald does not."""
    if first_row_after_gap is not None and any(row >= first_row_after_gap for row in rows):
        raise ValueError(
            f"the pool has a row of empty cells before row {first_row_after_gap}, and the labels' "
            "row numbers may or may not count it. No label was taken. Give the labels a column "
            "that the pool has too, such as its ids, or delete the empty rows and number again."
        )


def _find_label_column(table: Table, target: Target, names: Sequence[str]) -> Column:
    """Return the column that holds the labels, where the caller has not named one."""
    if found := table.get(*LABEL_NAMES, *names) or tools.tool_label_column(table):
        return found
    keys = set(map(fold, (ID_KEY, ROW_KEY, "id", "row", target.id_name or "id")))
    rest = [c for c in table.columns if fold(c.name) not in keys and not c.is_index]
    is_ours = table.get("row") and table.get("id")
    written_by_gbald = set(map(fold, (*target.header, *OWN_NAMES) if is_ours else target.header))
    is_keys_and_labels = len(table.columns) <= 2 or len(rest) == 1
    name = fold(rest[-1].name) if rest else ""
    may_be_answers = name not in written_by_gbald and not _NO_ANSWERS.fullmatch(name)
    if rest and is_keys_and_labels and may_be_answers:
        table.notes.append(f"took the labels from column {quote(rest[-1].name)}")
        return rest[-1]
    raise ValueError(
        f"{table.path} has no 'label' column; name the one with the labels in `label_column=`. Its "
        f"columns are {name_some((column.name for column in table.columns), 20)}."
    )


def _point_to_filled_columns(table: Table, labels: Column, target: Target) -> None:
    """Say where the labels may be, when a sheet comes back with none in its label column."""
    if table.get(ID_KEY):
        return
    ours = set(map(fold, (*target.header, *OWN_NAMES)))
    added = [column for column in table.columns if fold(column.name) not in ours]
    filled = [c.name for c in added if c is not labels and (c.is_vector or any(c.text()))]
    if filled:
        table.notes.append(
            f"column {quote(labels.name)} is empty; if the labels are in {name_some(filled)}, "
            "name that column in `label_column=`"
        )


def _with_medians(
    votes: list[tuple[int, Vote]], notes: list[str], ids: Sequence[str]
) -> list[tuple[int, Vote]]:
    """Replace each value by the median of all that its labeller has measured for its row."""
    values = defaultdict(list)
    for _, vote in votes:
        if isinstance(vote.label, float):
            values[vote.row, vote.labeller].append(vote.label)
    medians = {
        key: float(f"{statistics.median(found):.15g}")
        for key, found in values.items()
        if len(found) > 1
    }
    if repeated := dict.fromkeys(ids[row] for row, _ in medians):
        rows = f"{count(len(repeated), 'row')} ({name_some(repeated)})"
        notes.append(f"took the median of the repeated measurements of {rows}")
    return [
        (line, vote._replace(label=medians.get((vote.row, vote.labeller), vote.label)))
        for line, vote in votes
    ]


def _votes(matcher: Matcher, given_by_line: list[tuple[int, Vote]]) -> list[Vote]:
    """Return the answers, with who gave them and when. One that is repeated counts once."""
    table = matcher.table
    is_record = is_record_of_answers(table)
    joins_tags = tools.asks_tag_by_tag(table)
    votes: dict[tuple[Any, ...], Vote] = {}
    first_lines: dict[tuple[Any, ...], int] = {}
    for line, vote in given_by_line:
        is_some_tags = joins_tags and isinstance(vote.label, tuple)
        key: tuple[Any, ...] = (vote.row, vote.labeller, vote.time, vote.is_decision)
        if is_some_tags:
            key = (vote.row, vote.labeller)
        elif is_record:  # It can hold an answer and its correction from the same second.
            key = (line,)
        earlier = votes.setdefault(key, vote)
        first_line = first_lines.setdefault(key, line)
        if is_some_tags:
            tags = {*classes_in(earlier.label), *classes_in(vote.label)}
            votes[key] = vote._replace(label=tuple(sorted(tags)))
        elif earlier.label is None:
            votes[key], first_lines[key] = vote, line
        elif vote.label not in (None, earlier.label):
            raise ValueError(
                f"{table.where(line)}: the id {quote(matcher.target.ids[vote.row])} is labelled "
                f"{vote.label!r} here and {earlier.label!r} at {table.where(first_line)}. Keep one "
                "of them, or say who gave each in a column 'labeller'."
            )
    return list(votes.values())


def _every_vote(
    matcher: Matcher, rows: dict[int, int], responses: tools.Responses, labels: list[Label | None]
) -> list[tuple[int, Vote]]:
    """Return each answer with its line."""
    table = matcher.table
    is_by_gbald_or_label_studio = bool(table.get("annotation_id", "row"))

    def cells_of(*names: str) -> list[str]:
        """A column of the pool with one of these names says nothing about the answers."""
        column = table.get(*names)
        if column and (is_by_gbald_or_label_studio or column not in matcher.shared):
            return table.words(column)
        return [""] * len(table)

    if is_record_of_answers(table):
        times, decisions = cells_of("time"), cells_of("decision")
    else:
        times, decisions = cells_of(*TIME_NAMES), cells_of(labelstudio.DECISION)
    by_line = cells_of(*LABELLER_NAMES)
    names = _one_spelling_each(responses.labellers or [by_line[line] for line in responses.lines])
    return [
        (
            line,
            Vote(rows[line], label, name, _seconds(times[line]), decisions[line].lower() == "true"),
        )
        for line, label, name in zip(responses.lines, labels, names, strict=True)
        if label != BLANK and line in rows
    ]


def _one_spelling_each(cells: Sequence[str]) -> list[str]:
    """Return labellers' names as each was first written, since Ann and ann are one person."""
    first_spellings: dict[str, str] = {}
    people = {}
    for cell in dict.fromkeys(cells):
        name = tidy(unguard(cell))
        people[cell] = first_spellings.setdefault(fold(name), name)
    return [people[cell] for cell in cells]


def _seconds(cell: str) -> float | None:
    """Read a time in ISO 8601, to the month or finer, or in seconds or milliseconds since 1970."""
    if not cell:
        return None
    days = parse_date(cell, "iso") or parse_date(f"{cell}-01", "iso")
    if days is not None:
        return round(days * _SECONDS_A_DAY, 3)
    times = (value / unit for value in readings(cell) for unit in (1, 1000))
    return next((value for value in times if 1e9 < value < 1e10), None)  # the years 2001 to 2286

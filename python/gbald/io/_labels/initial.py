"""The labels that a pool comes with: those in its own label column, and those in ``labels=``."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gbald._tasks import Label, Rules
from gbald._wording import count, name_some
from gbald.io._labels import tools
from gbald.io._labels.answers import check_numbers_before_gap, read_answers
from gbald.io._labels.matching import Target
from gbald.io._labels.meaning import BLANK, admit, classes_in, read_labels, with_names
from gbald.io._labels.votes import Vote, settle
from gbald.io._tables import Column, Table, TableOptions


def pool_labels(
    table: Table | None,
    column: Column | None,
    labels: Any,
    ids: Sequence[str],
    rules: Rules,
    *,
    id_column: Column | None = None,
    label_name: str | None = None,
    encoding: str | None = None,
) -> tuple[dict[int, Label], list[Vote], list[str]]:
    """Return a pool's labels by row, the answers behind them, and notes.

    They come from its own label ``column``, overridden by ``labels``: a file, a frame or a mapping.
    An answer without a label is a failed measurement.
    """
    if column is None and labels is None:
        return {}, [], []
    notes: list[str] = []
    votes = _own_votes(table, column, rules, notes) if table and column else []
    if labels is not None:
        answers = read_answers(
            labels,
            _as_target(table, ids, id_column.name if id_column else None),
            rules,
            TableOptions(encoding=encoding),
            label_column=None if column else label_name,
            label_names=[column.name] if column and column.named else [],
        )
        if table:
            check_numbers_before_gap(answers.rows_by_number_alone, table.first_row_after_gap)
        notes += answers.notes
        votes = _overridden(votes, answers.votes, ids, notes)
    if table and labels is None and table.delimiter is None and table.layout.sheet is None:
        rules = replace(rules, keeps_zeros=True)  # It is neither delimited text nor a workbook.
    if names := admit((vote.label for vote in votes), rules, notes):
        votes = [v._replace(label=with_names(v.label, names)) for v in votes if v.label is not None]

    by_row = _settled(votes, ids, notes)
    summary = f"{count(len(by_row), 'row')} labelled"
    if rules.task.has_classes:
        classes = {name for label in set(by_row.values()) for name in classes_in(label)}
        summary += f", in {count(len(classes), 'class', 'classes')}"
    if failed := {vote.row for vote in votes if vote.label is None} - by_row.keys():
        summary += f", and {len(failed):,} failed"
    return by_row, votes, [*notes, summary]


def _as_target(table: Table | None, ids: Sequence[str], id_name: str | None) -> Target:
    if table is None:
        return Target(ids)
    names = {column.name for column in table.columns if column.named and not column.is_vector}
    return Target(
        ids, id_name, sorted(names - {id_name}), lambda name, rows: table.find(name).take(rows)
    )


def _own_votes(table: Table, column: Column, rules: Rules, notes: list[str]) -> list[Vote]:
    """Return the answers in the pool's own label column."""
    cells, rows, labellers = tools.read_responses(table, column)
    labels = read_labels(
        cells, lambda place: table.where(rows[place], column), rules, notes, is_whole_pool=True
    )
    return [
        Vote(rows[place], label, labellers[place] if labellers else "")
        for place, label in enumerate(labels)
        if label != BLANK
    ]


def _overridden(
    own: list[Vote], given: list[Vote], ids: Sequence[str], notes: list[str]
) -> list[Vote]:
    own_labels = {vote.row: vote.label for vote in own}
    changed = {ids[v.row] for v in given if own_labels.get(v.row, v.label) != v.label}
    if changed:
        notes.append(f"`labels=` overrides the pool's label of {name_some(sorted(changed))}")
    given_rows = {vote.row for vote in given}
    return [vote for vote in own if vote.row not in given_rows] + given


def _settled(votes: list[Vote], ids: Sequence[str], notes: list[str]) -> dict[int, Label]:
    """Return the label of each row, in the order of the rows."""
    by_row = defaultdict(list)
    for vote in votes:
        by_row[vote.row].append(vote)
    labels, ties = {}, []
    for row, of_row in sorted(by_row.items()):
        label = of_row[0].label if len(of_row) == 1 else settle(of_row).label
        if label is not None:
            labels[row] = label
        elif any(vote.label is not None for vote in of_row):
            ties.append(ids[row])
    if ties:
        notes.append(f"left out, because labellers are split evenly: {name_some(ties, 20)}")
    return labels

"""Which cells of another tool's export are answers.

Labelling tools also export drafts, rejected work and rows that nobody has opened. Each of those
becomes an empty cell here, so its row stays without a label. Label Studio's JSON has its own
reader, in ``labelstudio``.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gbald._wording import count, name_some, quote
from gbald.io._labels import labelstudio
from gbald.io._labels.meaning import SKIP_CELL, list_in
from gbald.io._tables import Column, Table, as_cell, fold

_ARGILLA_SUFFIX = ".responses"
# What Argilla, Prodigy and Mechanical Turk say about a response.
_ACCEPTED = ("accept", "accepted", "approved", "submitted", "validated")
_WITHHELD = ("reject", "rejected", "draft")
_SET_ASIDE = ("ignore", "discarded")
# How the columns of other tools mark an answer that is not final: by a status, or by a flag.
_STATUS_NAME = re.compile(r".*status|(?:\w+ )?state|review ?(?:result|decision)?")
_UNFINISHED = (
    "skipped",
    "cancelled",
    "canceled",
    "deleted",
    "returned",
    "in progress",
    "in rework",
)
_WITHHELD_FLAG = re.compile(r"(?:is |was )?(?:draft|rejected|skipped|cancell?ed|deleted|tainted)")
_ACCEPTED_FLAG = re.compile(r"(?:is |was )?(?:accepted|approved|confirmed|submitted)")


class Responses(NamedTuple):
    """The label cells of a table. A line can hold the responses of several people."""

    cells: Sequence[str]
    #: The line of the table that each cell is from.
    lines: Sequence[int]
    #: Who gave each response, if the tool keeps that with the response and not with the line.
    labellers: Sequence[str] = ()


def tool_label_column(table: Table) -> Column | None:
    """Return the column in which a known tool keeps its labels, if the table is its export."""
    if labelstudio.is_flat_export(table):
        return table.get(labelstudio.NEW_LABEL, f"{labelstudio.LABEL}.choices")
    if _is_asreview(table):
        return table.get("asreview_label", "included")
    questions = [column for column in table.columns if column.name.endswith(_ARGILLA_SUFFIX)]
    if len(questions) == 1:
        return questions[0]
    return table.get("accept") if table.get("answer") else None


def asks_tag_by_tag(table: Table) -> bool:
    """Say whether this is Prodigy's export of yes-or-no questions, with a line for each tag."""
    is_prodigy = table.get("answer") and table.get("_input_hash", "_annotator_id")
    return bool(is_prodigy) and not table.get("accept")


def read_responses(table: Table, labels: Column, of_pool: Collection[Column] = ()) -> Responses:
    """Return the cells of a label column, as the tool that wrote the table means them.

    The columns ``of_pool`` hold the user's data, so they say nothing about the labels.
    """

    def cells_of(*names: str) -> list[str]:
        column = table.get(*names)
        if column is None or column is labels or column in of_pool:
            return []
        return _text_cells(table, column)

    cells = _text_cells(table, labels)
    statuses = cells_of(f"{labels.name}.status")
    if statuses:
        return _argilla_responses(table, cells, statuses, cells_of(f"{labels.name}.users"))

    if labelstudio.is_flat_export(table):
        cells = _preferring(cells_of(f"{labels.name}.choices"), cells)
        cells = _preferring(cells_of(labelstudio.NEW_LABEL), cells)
        cells = _without(cells, cells_of("last_action"), "rejected")
    elif authors := cells_of("label_source"):  # gbald's own export, with the model's labels
        cells = _without(cells, authors, "model")
    elif _is_asreview(table):  # -1 marks a record that nobody has seen
        cells = _without(cells, cells, "-1")
    elif _is_doccano(table):  # an example that nobody has opened has an empty list of labels
        cells = _without(cells, cells, "[]")
    elif _holds_verdicts(verdicts := cells_of("AssignmentStatus", "answer")):
        cells = _preferring(cells_of("accept"), cells)
        cells = [
            _judged(table, line, cell, verdict)
            for line, (cell, verdict) in enumerate(zip(cells, verdicts, strict=True))
        ]
    return Responses(cells, range(len(table)))


def check_no_status(table: Table, responses: Responses, others: Collection[Column]) -> None:
    """Refuse labels that a column of no known tool seems to mark as drafts or as rejected.

    Such a column may as well describe the row, as the status of an order does.
    """
    for column in others:
        marks = _marks_of_no_answer(fold(column.name).lstrip("_"))
        if not marks or column.is_vector:
            continue
        statuses = column.text()
        marked = Counter(
            statuses[line]
            for line, cell in zip(responses.lines, responses.cells, strict=True)
            if cell.casefold() not in ("", SKIP_CELL, "skip") and fold(statuses[line]) in marks
        )
        if marked:
            raise ValueError(
                f"{table.path}: column {quote(column.name)} marks "
                f"{count(marked.total(), 'label')} as {name_some(marked)}. No label was taken. "
                "Delete those lines, or delete the column if it is not about the labels."
            )


def _marks_of_no_answer(name: str) -> tuple[str, ...]:
    """Return the cells by which a column of this name would say that a label does not count."""
    if _STATUS_NAME.fullmatch(name):
        return (*_WITHHELD, *_SET_ASIDE, *_UNFINISHED)
    if _WITHHELD_FLAG.fullmatch(name):
        return ("true", "yes", "1")
    if _ACCEPTED_FLAG.fullmatch(name):
        return ("false", "no", "0")
    return ()


def _is_asreview(table: Table) -> bool:
    return any(column.name.startswith("asreview_") for column in table.columns)


def _is_doccano(table: Table) -> bool:
    """Each version exports a column that shows it. Some call the text ``data``."""
    names = {column.name for column in table.columns}
    has_own_column = not names.isdisjoint(("Comments", "data", "annotation_approver"))
    return has_own_column and not names.isdisjoint(("label", "labels"))


def _text_cells(table: Table, column: Column) -> list[str]:
    """Return a column as text. Lists of numbers that are all as long were read as vectors."""
    if not column.is_vector:
        return table.words(column)
    return [json.dumps([as_cell(number) for number in row]) for row in column.values.tolist()]


def _preferring(better: list[str], cells: list[str]) -> list[str]:
    """Return the cells, with those of ``better`` in their place wherever it has one."""
    if not better:
        return cells
    return [first or second for first, second in zip(better, cells, strict=True)]


def _without(cells: list[str], marks: list[str], mark: str) -> list[str]:
    """Return the cells, emptied on the lines that have this mark."""
    if not marks:
        return cells
    return ["" if found == mark else cell for cell, found in zip(cells, marks, strict=True)]


def _holds_verdicts(cells: list[str]) -> bool:
    return any(cell.casefold() in (*_ACCEPTED, *_WITHHELD, *_SET_ASIDE) for cell in set(cells))


def _judged(table: Table, line: int, cell: str, verdict: str) -> str:
    """Return what a label cell comes to, given the tool's verdict on it."""
    word = verdict.casefold()
    if word in _ACCEPTED:
        return cell
    if word in _SET_ASIDE:
        return SKIP_CELL
    if word in _WITHHELD or not word or not cell:
        return ""
    raise ValueError(
        f"{table.where(line)}: it is unclear whether the status {quote(verdict)} accepts the label "
        f"{quote(cell)}. No label was taken. Write 'accepted' or 'rejected' in its place."
    )


def _argilla_responses(
    table: Table, cells: list[str], statuses: list[str], users: list[str]
) -> Responses:
    """Argilla gives each record a list of responses, and lists of their statuses and authors."""
    found, lines, labellers = [], [], []
    for line, cell in enumerate(cells):
        verdicts = _as_list(statuses[line]) or [""]
        values = _as_list(cell) if len(verdicts) > 1 else [cell]
        names = _as_list(users[line]) if users else []
        if len(values) != len(verdicts):
            raise ValueError(
                f"{table.where(line)} has {count(len(values), 'response')} but "
                f"{count(len(verdicts), 'status', 'statuses')}. No label was taken. Export the "
                "records again, as JSON Lines or Parquet."
            )
        for place, (value, verdict) in enumerate(zip(values, verdicts, strict=True)):
            found.append(_judged(table, line, value, verdict))
            lines.append(line)
            labellers.append(names[place] if place < len(names) else "")
    return Responses(found, lines, labellers)


def _as_list(cell: str) -> list[str]:
    """Return the items of a list as cells. The reader of tables unwraps a list of one item."""
    items = list_in(cell)
    if items is None:
        return [cell] if cell else []
    return [
        json.dumps(item, ensure_ascii=False) if isinstance(item, list | dict) else as_cell(item)
        for item in items
    ]

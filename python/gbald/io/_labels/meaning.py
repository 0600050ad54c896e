"""What the text in a label cell means: a class, some tags, a number, a skip or nothing.

The rules that do not depend on how a file spells its values are in ``gbald._tasks``.
"""

from __future__ import annotations

import ast
import contextlib
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from gbald._tasks import (
    DECLARE,
    FRACTION,
    Label,
    Rules,
    admit_classes,
    find_non_labels,
    is_skip,
    plain_words,
    sets_row_aside,
    split_tags,
)
from gbald._wording import name_some, quote
from gbald.io._tables import as_cell, parse_number, readings, tidy, unguard

#: What a cell without an answer gives. A skip gives None.
BLANK = ""
SKIP_CELL = "?"
NO_TAGS = "none"

# The start of a list or an object, in JSON or as Python prints it; or a list of numbers.
_STRUCTURE = re.compile(r"""\[\s*(?:["'{[]|\]|null\b|None\b)|[{(]\s*["']|\[[-\d\s.,]+\]\Z""")
_QUOTED = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
# NumPy prints an array of strings without commas.
_PRINTED_STRINGS = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED.pattern})[\s,]*)+[\])}}]")
# The keys under which Label Studio's flat exports wrap a value.
_WRAPPERS = ("choices", "text", "number", "rating")
# How data frames save whole numbers in a column with gaps: 3.0.
_WHOLE_AS_FLOAT = re.compile(r"(-?\d+)[.,]00?")
_YES_OR_NO = re.compile(r"[01](?:\.0*)?|true|false|yes|no", re.IGNORECASE)


def label_text(label: Label) -> str:
    """Return a label as the text of a cell, which reads back as the same label."""
    if not isinstance(label, tuple):
        return as_cell(label)
    if list(map(plain_words, label)) == [NO_TAGS] or any(split_tags(tag) != [tag] for tag in label):
        return json.dumps(label, ensure_ascii=False)
    return "; ".join(label) or NO_TAGS


def classes_in(label: Label | None) -> tuple[str, ...]:
    """Return the classes or tags that a label names."""
    if isinstance(label, str):
        return (label,)
    return label if isinstance(label, tuple) else ()


def with_names(label: Label, names: Mapping[str, str]) -> Label:
    """Return the label with some classes or tags under other names."""
    if isinstance(label, tuple):
        return tuple(sorted({names.get(tag, tag) for tag in label}))
    return names.get(label, label) if isinstance(label, str) else label


def admit(labels: Iterable[Label | None], rules: Rules, notes: list[str]) -> dict[str, str]:
    """Refuse new classes that nobody may have meant, and return the names that stand for others."""
    uses = Counter(name for label in labels for name in classes_in(label))
    names = admit_classes(uses, rules)
    if merged := [
        f"{old!r} into {new!r}" for old, new in names.items() if old not in rules.renamed
    ]:
        notes.append(f"merged {', '.join(merged)}")
    return names


def read_labels(
    cells: Sequence[str],
    where: Callable[[int], str],
    rules: Rules,
    notes: list[str],
    *,
    is_whole_pool: bool = False,
) -> list[Label | None]:
    """Return what each cell of a column says: a label, ``BLANK``, or None for a skip.

    ``where`` gives the place of a cell for a message, from its position.
    """
    known, cell_uses = rules.known, Counter(cells)
    texts = {cell: _cleaned(cell, known) for cell in cell_uses}
    uses = Counter[str]()
    for cell, text in texts.items():
        uses[text] += cell_uses[cell]
    non_labels = find_non_labels(uses, rules, is_whole_pool=is_whole_pool)
    if marks := sorted(text for text in non_labels if text and not is_skip(text, rules)):
        notes.append(f"took {name_some(marks)} as no label")

    answers = uses.keys() - non_labels
    reader = _CellReader(answers, known)
    meanings: dict[str, Label | None] = {}
    for cell, text in texts.items():
        if text in non_labels:
            meanings[cell] = None if sets_row_aside(text, rules) else BLANK
            continue
        try:
            meanings[cell] = rules.task.parse(text, reader)
        except ValueError as error:
            raise ValueError(f"{where(cells.index(cell))}: {error}") from None
    if rules.task.has_tags and (example := _marks_in_place_of_tags(answers, known)):
        first = next(cell for cell in texts if texts[cell] == example)
        raise ValueError(
            f"{where(cells.index(first))}: {quote(example)} looks like a mark for each tag. No "
            f"label was taken. Give the names of the tags that apply. If these are their names, "
            f"{DECLARE}."
        )
    return [meanings[cell] for cell in cells]


def _cleaned(cell: str, known: Collection[str]) -> str:
    """Return a cell without stray spaces. Its line breaks stay, since they may separate tags."""
    cell = unguard(cell)
    on_one_line = tidy(cell)
    if on_one_line in known or _STRUCTURE.match(on_one_line):
        return on_one_line
    return "\n".join(filter(None, map(tidy, re.split(r"[\r\n]", cell))))


class _CellReader:
    """Reads single cells. How it reads numbers depends on all the cells of their column."""

    def __init__(self, texts: Collection[str], known: Collection[str]) -> None:
        self._known = known
        self._has_fractions = any(map(FRACTION.fullmatch, (*texts, *self._known)))
        numbers = [text for text in texts if readings(text)]
        self._decimal_marks = [
            mark for mark in ".," if all(parse_number(text, mark) is not None for text in numbers)
        ]

    def one_value(self, cell: str) -> str:
        values = self._values_of_list(cell)
        if values is None:
            return cell
        if len(values) > 1:
            raise ValueError(
                f"{name_some(values)} are several labels, and a row takes one. For tags, start "
                "with `task='multilabel'`."
            )
        return values[0] if values else BLANK

    def values(self, cell: str) -> list[str]:
        values = self._values_of_list(cell)
        if values is not None:
            return values
        return [] if plain_words(cell) == NO_TAGS else split_tags(cell)

    def _values_of_list(self, cell: str) -> list[str] | None:
        """Return the values of a cell that holds a list or a known class. None for other text."""
        if cell in self._known:
            return [cell]
        if set(cell) <= {"?", " "}:
            raise ValueError(
                f"the label is {quote(cell)}, as if its letters were lost when the file was saved. "
                "Save it as CSV UTF-8 or .xlsx; for a skip, write one '?'."
            )
        return _values_in_structure(cell) if _STRUCTURE.match(cell) else None

    def as_class(self, value: str) -> str:
        """Return 3 for 3.0, unless fractions in the column show that the decimals are meant."""
        whole = _WHOLE_AS_FLOAT.fullmatch(value)
        if whole and not self._has_fractions and value not in self._known:
            return whole[1]
        return value

    def as_number(self, value: str) -> float:
        """Return a cell's value under the decimal marks that fit its whole column."""
        if not readings(value):
            raise ValueError(
                f"{quote(value)} is not a number, and the task is regression. If it means that a "
                "row has no label, pass it as `missing_label=`. For a failed measurement, write "
                "'failed'."
            )
        fitting = [parse_number(value, mark) for mark in self._decimal_marks]
        numbers = [number for number in readings(value) if number in fitting]
        if not numbers or ("," in value and numbers[0] != numbers[-1]):
            raise ValueError(
                f"the column does not show whether the decimal mark of {quote(value)} is a point "
                "or a comma. Write decimal points, and no separator of thousands."
            )
        return numbers[0]


def _marks_in_place_of_tags(texts: Collection[str], known: Collection[str]) -> str | None:
    """Return a cell that says yes or no for each tag, such as ``[1, 0]``, if there is one."""
    items_of = {text: re.findall(r"[\w.]+", text) for text in sorted(texts) if text not in known}
    marks_of = {
        text: items for text, items in items_of.items() if all(map(_YES_OR_NO.fullmatch, items))
    }
    for text, marks in marks_of.items():
        if len(set(marks)) < len(marks):  # No row has the same tag twice.
            return text
    # The tags 0 and 1 are real only where other cells have other tags, or they are known.
    used = {mark for marks in marks_of.values() for mark in marks}
    if len(marks_of) == len(items_of) and len(used) > 1 and not used <= set(known):
        return next(text for text, marks in marks_of.items() if marks)
    return None


def list_in(text: str) -> list[Any] | None:
    """Return the list that a cell holds, in JSON or as Python prints it. None if it holds none."""
    value = _structure_in(text)
    return value if isinstance(value, list) else None


def _structure_in(text: str) -> Any:
    if not _STRUCTURE.match(text):
        return None
    if _PRINTED_STRINGS.fullmatch(text):
        return [single or double for single, double in _QUOTED.findall(text)]
    if re.fullmatch(r"\[[-\d\s.]+\]", text):  # numbers, as NumPy prints them
        return [number.removesuffix(".") for number in text[1:-1].split()]
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return None


def _values_in_structure(text: str) -> list[str]:
    value = _structure_in(text)
    if isinstance(value, list) and len(value) == 1 and value[0] is not None:
        value = value[0]
    if isinstance(value, dict) and len(value) == 1:
        value = next((value[key] for key in _WRAPPERS if key in value), value)
    values = value if isinstance(value, list) else [value]
    if value is None or any(isinstance(item, dict | list | tuple) for item in values):
        raise ValueError(
            f"{quote(text)} is a tool's record or a marked region, not the label of a row. "
            "Export plain values, and name their column or control in `label_column=`."
        )
    return list(filter(None, (tidy(as_cell(item)) for item in values)))

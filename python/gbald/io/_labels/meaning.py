"""What the text in a label cell means, and which texts may become classes."""

from __future__ import annotations

import contextlib
import difflib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gbald._tasks import CLASSIFICATION, Label, Task
from gbald._wording import name_some, quote
from gbald.io._tables import MISSING, as_cell, fold, parse_number, readings, tidy, unguard

#: What a cell without an answer gives. A skip is None.
BLANK = ""
NO_TAGS = "none"
SPELLING_RULES = ("refuse", "merge", "keep")

_SKIP_WORDS = ("skip", "skipped", "?")
_STRUCTURE = re.compile(r"""\[\s*(?:["'{[]|\])|[{(]\s*["']|\[[\d\s.,]+\]\Z""")
_QUOTED = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
# A list, tuple, set or array of strings, as Python prints it.
_PRINTED = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED.pattern})[\s,]*)+[\])}}]")
# What may stand between tags. A comma or doccano's "#" may be part of a name too.
_SURE_BREAK, _BREAK = "[;|]", r",|(?<=\w)#(?=\w)"
_PLACEHOLDER = re.compile(r"-1|-100|-99+|[-\u2013\u2014]+|unlabell?ed|todo|tbd", re.IGNORECASE)
# The keys under which Label Studio's flat exports wrap a value.
_WRAPPERS = ("choices", "text", "number", "rating")
_WHOLE = re.compile(r"(-?\d+)[.,]00?")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(?:e-?\d+)?")
_MEASUREMENT = re.compile(rf"[$€£]?{_FRACTION.pattern} ?[^\s\d]{{0,4}}")
_MANY_FRACTIONS, _MANY_NUMBERS = 4, 20
_CLOSE = 0.85
# Classes such as "type 1" and "grade A" are meant to be alike.
_NUMBERED = re.compile(r"\d|[ _-][^\W_]$")


@dataclass(frozen=True)
class Rules:
    """What a label may be."""

    task: Task = CLASSIFICATION
    #: The classes or tags so far. They are labels even if they are called ``NA`` or ``skip``.
    classes: Sequence[str] = ()
    closed: bool = False
    #: Today's name for each class that was renamed.
    renamed: Mapping[str, str] = field(default_factory=dict)
    spelling: str = "keep"


def label_text(label: Label) -> str:
    """Return a label as the text of a cell, which reads back as the same label."""
    if not isinstance(label, tuple):
        return as_cell(label)
    is_plain = label != (NO_TAGS,) and all(_items_of(tag) == [tag] for tag in label)
    return ("; ".join(label) or NO_TAGS) if is_plain else json.dumps(label, ensure_ascii=False)


def classes_in(label: Label | None) -> tuple[str, ...]:
    """Return the classes or tags that a label names."""
    return label if isinstance(label, tuple) else (label,) if isinstance(label, str) else ()


def with_names(label: Label, names: Mapping[str, str]) -> Label:
    """Return the label with some classes or tags under other names."""
    if isinstance(label, tuple):
        return tuple(sorted({names.get(tag, tag) for tag in label}))
    return names.get(label, label) if isinstance(label, str) else label


def read_labels(
    cells: Sequence[str],
    where: Callable[[int], str],
    rules: Rules,
    notes: list[str],
    *,
    is_whole_pool: bool = False,
) -> list[Label | None]:
    """Return what each cell of a column says: a label, ``BLANK``, or None for a skip."""
    known = {*rules.classes, *rules.renamed}
    texts = {cell: tidy(unguard(cell)) for cell in dict.fromkeys(cells)}
    said = set(texts.values())
    gaps = {text for text in said - known if text.casefold() in MISSING - {"?"}}
    # Only a column that cannot leave a row out needs a number for "no label".
    if is_whole_pool and rules.task.one_class_per_row and not gaps and said != {"-1", "1"}:
        gaps = said & {"-1", "-1.0"} - known
    if gaps - {""}:
        notes.append(f"took {name_some(sorted(gaps - {''}))} as no label")
    has_fractions = any(map(_FRACTION.fullmatch, said | known))
    marks = [m for m in ".," if all(parse_number(t, m) is not None for t in said if readings(t))]

    def meaning(text: str) -> Label | None:
        if text in gaps:
            return BLANK
        if text not in known and text.casefold() in _SKIP_WORDS:
            return None
        items = [text] if text in known else _items(text, rules)
        if rules.task.has_tags:
            return tuple(sorted(set(items)))
        if len(items) > 1:
            raise ValueError(
                f"{name_some(items)} are several labels, and a row takes one. For tags, start "
                "with `task='multilabel'`."
            )
        if not items:
            return BLANK
        if not rules.task.has_classes:
            return _number(items[0], marks)
        whole = _WHOLE.fullmatch(items[0])  # how data frames save whole numbers beside gaps
        if not whole or has_fractions or items[0] in known:
            return items[0]
        if whole[1] in said or whole[1] in known:
            merged.append(f"took {quote(text)} as {quote(whole[1])}; `classes=` can declare both")
        return whole[1]

    meanings, merged = {}, list[str]()
    for cell, text in texts.items():
        try:
            meanings[cell] = meaning(text)
        except ValueError as error:
            raise ValueError(f"{where(cells.index(cell))}: {error}") from None
    notes += merged[:1]
    return [meanings[cell] for cell in cells]


def _items(text: str, rules: Rules) -> list[str]:
    """Return the values in a cell: one, or those of a list."""
    if set(text) <= {"?", " "}:
        raise ValueError(
            f"the label is {quote(text)}, as if its letters were lost when the file was saved. "
            "Save it as CSV UTF-8 or .xlsx; for a skip, write one '?'."
        )
    if not _STRUCTURE.match(text):
        if not rules.task.has_tags:
            return [text]
        return [] if text.casefold() == NO_TAGS else _items_of(text)
    items = _unwrap(text)
    is_one_each = len(items) == len(rules.classes) > 1 and not set(items) <= set(rules.classes)
    if (is_one_each or len(set(items)) < len(items)) and set(items) <= {"0", "1", "true", "false"}:
        raise ValueError(f"{quote(text)} has a mark for each class; give the names that apply.")
    return items


def _items_of(text: str) -> list[str]:
    """Split joined tags, which may stand in brackets."""
    text = re.sub(r"^\[([^\[\]]*)\]$", r"\1", text)
    parts = re.split(_SURE_BREAK if re.search(_SURE_BREAK, text) else _BREAK, text)
    return list(filter(None, map(tidy, parts)))


def _unwrap(text: str) -> list[str]:
    if _PRINTED.fullmatch(text):
        return list(filter(None, (tidy(a or b) for a, b in _QUOTED.findall(text))))
    value: object = {}
    for form in (text.replace("'", '"'), text):  # as Python prints it, and as JSON
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(form)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and len(value) == 1:
        value = next((value[key] for key in _WRAPPERS if key in value), value)
    values = value if isinstance(value, list) else [value]
    if any(isinstance(item, (dict, list)) for item in values):
        raise ValueError(
            f"{quote(text)} is a tool's record or a marked region, not the label of a row. "
            "Export plain values, and name their column or control in `label_column=`."
        )
    return list(filter(None, (tidy(as_cell(item)) for item in values)))


def _number(text: str, marks: Sequence[str]) -> float:
    """Return a cell's value under the decimal marks that fit its whole column."""
    values = [value for value in readings(text) if value in (parse_number(text, m) for m in marks)]
    if not readings(text):
        raise ValueError(f"{quote(text)} is not a number, and the task is regression.")
    if not values or ("," in text and values[0] != values[-1]):
        raise ValueError(
            f"the column does not show whether the decimal mark of {quote(text)} is a point or a "
            "comma. Write decimal points, and no separator of thousands."
        )
    return values[0]


def admit(labels: Iterable[Label | None], rules: Rules, notes: list[str]) -> dict[str, str]:
    """Refuse new classes that nobody meant, and return the names that stand for others."""
    uses = Counter(name for label in labels for name in classes_in(label))
    known = set(rules.classes)
    names = {old: rules.renamed[old] for old in uses if old in rules.renamed}
    new = [name for name, _ in uses.most_common() if name not in known and name not in names]
    if not new:
        return names
    doubts = _doubts(new, uses, known) if rules.task.one_class_per_row else []
    if doubts and rules.spelling != "keep" and not rules.closed:
        raise ValueError(
            f"{doubts[0]}. No label was taken; if they are classes, pass `spelling='keep'`."
        )
    notes += doubts
    fresh = set(new)
    groups = [group for group in _spellings([*rules.classes, *new]) if group[-1] in fresh]
    pairs = "; ".join(" beside ".join(map(quote, reversed(group))) for group in groups[:20])
    if groups and rules.spelling == "refuse":
        raise ValueError(
            f"found {pairs}. No label was taken; correct the file, or pass `spelling='merge'` "
            "(they are one class) or `spelling='keep'` (they differ)."
        )
    if groups and rules.spelling == "merge":
        merged = {name: group[0] for group in groups for name in group[1:] if name in fresh}
        notes.append("merged " + ", ".join(f"{a!r} into {b!r}" for a, b in merged.items()))
        names |= merged
    elif groups:
        notes.append(f"these count as different classes: {pairs}")
    new = [name for name in new if name not in names]
    typos = _near_misses(new, rules)
    if new and rules.closed:
        raise ValueError(
            f"not in the closed list of classes: {name_some(new)}{typos and f' ({typos})'}. No "
            "label was taken; correct that, or add the class with `gbald classes --add`."
        )
    if marks := list(filter(_PLACEHOLDER.fullmatch, new)):
        notes.append(f"took {name_some(marks)} as a class; a row without a label has an empty cell")
    notes += [f"check the spelling: {typos}"] * bool(typos)
    return names


def _doubts(new: list[str], uses: Counter[str], known: Collection[str]) -> list[str]:
    """Return the signs that the labels are of another task."""
    doubts = []
    fractions = list(filter(_MEASUREMENT.fullmatch, new))
    numbers = [name for name in new if readings(name) or _MEASUREMENT.fullmatch(name)]
    so_far = len(numbers) + sum(1 for name in known if _MEASUREMENT.fullmatch(name))
    is_wide = len(numbers) >= _MANY_NUMBERS and any(
        value > 100 * len(numbers) for name in numbers for value in readings(name)[:1]
    )
    hardly_repeat = len(numbers) >= 0.8 * uses.total()
    if len(fractions) >= _MANY_NUMBERS or (
        hardly_repeat and (is_wide or (fractions and so_far >= _MANY_FRACTIONS))
    ):
        doubts.append(f"{name_some(numbers, 3)} look like measurements, for `task='regression'`")
    parts = {name: _items_of(name) for name in {*uses, *known} - set(numbers)}
    seen = Counter(part for of_name in parts.values() for part in set(of_name))
    joined = [
        name
        for name in new
        if len(parts.get(name, ())) > 1
        if re.search(_SURE_BREAK, name) or all(seen[part] > 1 for part in parts[name])
    ]
    if joined:
        doubts.append(f"several tags are joined in {name_some(joined, 3)}, for `task='multilabel'`")
    return doubts


def _spellings(names: Iterable[str]) -> list[list[str]]:
    """Return the groups of names that differ only as typing differs: Cat and cat, or 1 and 01."""
    groups = defaultdict(list)
    for name in names:
        number = parse_number(name, ".")
        letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
        groups[fold(letters).rstrip(".") if number is None else number].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _near_misses(new: list[str], rules: Rules) -> str:
    """Name the new classes that may be typing mistakes for a known or a commoner new one."""
    others = [] if rules.closed else new
    pairs = [
        f"{name!r} is close to {close!r}"
        for place, name in enumerate(new[:200])
        if not _NUMBERED.search(name)
        for close in difflib.get_close_matches(name, [*rules.classes, *others[:place]], 1, _CLOSE)
        if abs(len(name) - len(close)) <= 1 and fold(name) != fold(close)
    ]
    return "; ".join(pairs[:20])

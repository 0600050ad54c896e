"""Which values in a column of labels mean that a row has no label.

A value that could as well be a class is refused. The user then decides, with ``classes=`` or with
``missing_label=``.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from gbald._tasks.rules import DECLARE, Rules, plain_words
from gbald._wording import name_some

_SKIP_WORDS = ("skip", "skipped", "?")
# What programs write for a missing value. Nobody calls a class that.
_ALWAYS_MISSING = re.compile(
    r"|nan|(?-i:NaT)|<na>|\\n|#n/a|#(?:div/0|value|ref|num|null)!|#name\?", re.IGNORECASE
)
# Programs write these too, but they can also mean North America or "not applicable".
_OFTEN_MISSING = ("na", "n/a", "null")
_CODE = re.compile(r"[A-Z]{2,5}")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?", re.IGNORECASE)
# The numbers that programs use for "no label" where a column cannot have a gap.
_SENTINEL = re.compile(r"-(?:1|100|9+)(?:[.,]0+)?")
_HIGH_SENTINEL = re.compile(r"255|65535|99+")
_ZERO = re.compile(r"0(?:[.,]0+)?")
_ONE = re.compile(r"\+?1(?:[.,]0+)?")
# What people write where they have no answer yet.
_PLACEHOLDER = re.compile(
    r"[-\u2013\u2014\u2026_./ ]+|to ?do|tb[acd]|fixme|wip|n\.a|skip|idk|unsure|not sure"
    r"|(?:don'?t|do not) know|no label|(?:un|not )(?:label|annotat|review|see)(?:l?ed|n)"
)
# These are often real classes. They are doubted only where the user's list of classes lacks them,
# or where they fill most of the pool.
_VAGUE_WORDS = (
    *("pending", "unknown", "unclear", "undecided", "unassigned", "missing", "empty", "blank"),
    *("none", "maybe", "later", "check", "x", "xx", "xxx"),
)


def is_skip(text: str, rules: Rules) -> bool:
    """Say whether a labeller has set the row aside."""
    return text not in rules.known and plain_words(text) in _SKIP_WORDS


def find_non_labels(uses: Counter[str], rules: Rules, *, is_whole_pool: bool) -> set[str]:
    """Return the values of a column that are no label, skips among them.

    Args:
        uses: How many cells have each value. An empty cell has the value "".
        rules: What is known of the labels.
        is_whole_pool: Whether the column has a cell for every row of the pool.
    """
    undeclared = uses.keys() - rules.known - set(rules.missing)
    # No program writes Na, Nan or Null for a gap, so those are left to be checked as new classes.
    marks = {text for text in undeclared if not (text.isalpha() and text.istitle())}
    often = {text for text in marks if text.casefold() in _OFTEN_MISSING}
    skips = {text for text in undeclared if not _NUMBER.fullmatch(text) and is_skip(text, rules)}
    gaps = often | set(filter(_ALWAYS_MISSING.fullmatch, marks))
    gaps |= {text for text in uses if text.removesuffix(".0") in rules.missing}
    answers = uses.keys() - gaps - skips

    # A file has one way to say "missing". If that is the empty cell, NA may be something else.
    has_words = rules.task.has_classes and not all(map(_NUMBER.fullmatch, answers))
    is_among_codes = "NA" in often and all(map(_CODE.fullmatch, answers))
    if often and has_words and (uses[""] or is_among_codes):
        raise two_readings(often)

    # A column without a single gap can mark its unlabelled rows only by a special value.
    if is_whole_pool and not gaps:
        skip_words = skips - {"?"}
        if skip_words and rules.task.has_classes and not rules.expects_skips:
            raise two_readings(skip_words)
        commonest, size = uses.most_common(1)[0] if uses else ("", 0)
        if 2 * size > uses.total() and commonest in undeclared and rules.task.one_class_per_row:
            _check_no_filler(commonest)
        gaps = _sentinels_for_no_label(uses, answers, rules)
    return gaps | skips


def _check_no_filler(text: str) -> None:
    """Refuse a value such as ``unknown``, ``None`` or 255 that most rows of the pool have."""
    if plain_words(text) in _VAGUE_WORDS or _HIGH_SENTINEL.fullmatch(text):
        raise two_readings([text])


def _sentinels_for_no_label(uses: Counter[str], answers: set[str], rules: Rules) -> set[str]:
    """Return -1 where it marks unlabelled rows, as it does in scikit-learn."""
    sentinels = _lone_sentinels(answers, answers | rules.known) - rules.known
    others = answers - sentinels
    is_most_rows = 2 * sum(uses[text] for text in sentinels) > uses.total()
    if not sentinels or rules.task.has_tags:
        return set()
    if not rules.task.has_classes:
        if is_most_rows and len(others) > 2 and not rules.missing:
            raise ValueError(
                f"{name_some(sorted(sentinels))} is on most rows, so it may mean that a row has no "
                "label. No label was taken. If it does, pass it as `missing_label=`; if it is a "
                "real value, pass `missing_label=''`."
            )
        return set()
    if others and all(map(_ONE.fullmatch, others)):  # the two classes -1 and 1
        return set()
    if others and _are_zero_or_one(others):  # a scale of -1, 0 and 1, or two classes and gaps
        raise two_readings(sentinels)
    return sentinels if is_most_rows else set()


def _lone_sentinels(candidates: Collection[str], names: Collection[str]) -> set[str]:
    """Return those such as -1 and -999, unless another negative number shows that they are real."""
    negative = (name for name in names if name.startswith("-") and _NUMBER.fullmatch(name))
    if not all(map(_SENTINEL.fullmatch, negative)):
        return set()
    return set(filter(_SENTINEL.fullmatch, candidates))


def _are_zero_or_one(names: Collection[str]) -> bool:
    return all(_ZERO.fullmatch(name) or _ONE.fullmatch(name) for name in names)


def check_no_placeholder(new: Collection[str], rules: Rules) -> None:
    """Refuse new classes such as ``todo``, ``-`` or ``-999``, which may stand for no answer."""
    names = {*new, *rules.classes}
    doubtful = _lone_sentinels(new, names)
    if _are_zero_or_one(names - {"-1"}):
        doubtful.discard("-1")
    has_plus = "+" in names
    for name in new:
        words = plain_words(name)
        is_sign = has_plus and set(name) == {"-"}
        is_vague = rules.is_listed and words in _VAGUE_WORDS
        is_gap = words in _OFTEN_MISSING or _ALWAYS_MISSING.fullmatch(words)  # inside a list
        if is_vague or is_gap or (_PLACEHOLDER.fullmatch(words) and not is_sign):
            doubtful.add(name)
    if doubtful:
        raise two_readings(doubtful)


def two_readings(texts: Collection[str]) -> ValueError:
    """Return the refusal of values that may be classes, or may mean "no label"."""
    return ValueError(
        f"{name_some(sorted(texts))} may be a class, or may mean that a row has no label. No label "
        f"was taken. If it is a class, {DECLARE}. If not, pass it as `missing_label=`."
    )

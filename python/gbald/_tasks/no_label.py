"""Which values in a column of labels mean that a row has no label.

A value that could as well be a class is refused. The user then decides, with ``classes=`` or with
``missing_label=``. These are the cases:

- ``NA`` beside empty cells, or among codes such as ``EU``.
- ``skip`` in a pool's column without gaps, and ``unknown`` or ``None`` on most rows of one.
- -1 beside 0 and 1 in a column without gaps, unless four rows in five have it, and -1 beside other
  classes. The classes -1 and 1 alone, and scales such as -2 to 2, are not in doubt. Nor are -1, 0
  and 1 on rows that ``labeled`` names or an estimator gets, unless most have -1.
"""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Collection

from gbald._tasks.non_answers import is_placeholder, is_vague
from gbald._tasks.rules import DECLARE, Rules, plain_words
from gbald._wording import name_some

_SKIP_WORDS = ("skip", "skipped", "?")
#: What stands in place of a value when a measurement has failed.
FAILED = "failed"
_FAILURE_WORDS = (FAILED, "fail")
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
_NINES = re.compile(r"9{3,}(?:[.,]0+)?")
_ZERO = re.compile(r"0(?:[.,]0+)?")
_ONE = re.compile(r"\+?1(?:[.,]0+)?")
# Beside 0 and 1, the value -1 may be negative sentiment. It means "no label" from this share on.
_NEARLY_ALL_ROWS = 0.8
# A measurement such as -999 is doubted if it lies this many times the others' range from them.
_FAR_RANGES = 3
_FEWEST_MEASUREMENTS = 5


def is_skip(text: str, rules: Rules) -> bool:
    """Say whether a labeller has set the row aside, or could not measure it."""
    is_skipped = text not in rules.known and plain_words(text) in _SKIP_WORDS
    return is_skipped or (not rules.task.has_classes and is_failure(text))


def is_failure(text: str) -> bool:
    """Say whether a cell among measurements says that the measurement failed."""
    return plain_words(text) in _FAILURE_WORDS


def sets_row_aside(text: str, rules: Rules) -> bool:
    """Say whether a row must not be picked again. Outside a campaign, a skip is just a gap."""
    return is_skip(text, rules) and (rules.expects_skips or is_failure(text))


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

    has_no_gap = is_whole_pool and not gaps
    if not rules.task.has_classes:
        if not rules.missing:
            _check_measurements(uses, answers, has_no_gap=has_no_gap)
        return gaps | skips

    # A column without a single gap can mark its unlabelled rows only by a special value.
    if has_no_gap:
        skip_words = skips - {"?"}
        if skip_words and not rules.expects_skips:
            raise two_readings(skip_words)
        commonest, size = uses.most_common(1)[0] if uses else ("", 0)
        if 2 * size > uses.total() and commonest in undeclared and rules.task.one_class_per_row:
            _check_no_filler(commonest)
        gaps = _sentinels_for_no_label(uses, answers, rules)
    return gaps | skips


def _check_no_filler(text: str) -> None:
    """Refuse a value such as ``unknown``, ``None`` or 255 that most rows of the pool have."""
    if text == "none":  # Many sets of classes have this one. Python prints a gap as None.
        return
    if is_vague(text) or _HIGH_SENTINEL.fullmatch(text):
        raise two_readings([text])


def _sentinels_for_no_label(uses: Counter[str], answers: set[str], rules: Rules) -> set[str]:
    """Return -1 where it marks unlabelled rows, as it does in scikit-learn."""
    sentinels = _lone_sentinels(answers, answers | rules.known) - rules.known
    if not sentinels or rules.task.has_tags:
        return set()
    others = answers - sentinels
    share = sum(uses[text] for text in sentinels) / uses.total()
    if others and all(map(_ONE.fullmatch, others)):  # the two classes -1 and 1
        return set()
    if others and _are_zero_or_one(others) and share < _NEARLY_ALL_ROWS:
        raise two_readings(sentinels)
    return sentinels if share > 0.5 else set()


def _check_measurements(uses: Counter[str], answers: set[str], *, has_no_gap: bool) -> None:
    """Refuse a number such as -999 that is on most rows, or that repeats far from all others."""
    sentinels = {text for text in answers if _SENTINEL.fullmatch(text) or _NINES.fullmatch(text)}
    if not sentinels:
        return
    others = _numbers(answers - sentinels)
    doubtful = set()
    if has_no_gap and len(others) > 2:
        lone = _lone_sentinels(sentinels, answers)
        doubtful = {text for text in lone if 2 * uses[text] > uses.total()}
    if len(others) >= _FEWEST_MEASUREMENTS:
        margin = _FAR_RANGES * (max(others) - min(others))
        low, high = min(others) - margin, max(others) + margin
        repeated = [text for text in sentinels if uses[text] > 1]
        doubtful.update(text for text in repeated if not low <= _numbers([text])[0] <= high)
    if doubtful:
        raise ValueError(
            f"{name_some(sorted(doubtful))} may be a measurement, or may mean that a row has no "
            "label. No label was taken. If it means that, pass it as `missing_label=`; if it is a "
            "real value, pass `missing_label=''`."
        )


def _numbers(texts: Collection[str]) -> list[float]:
    """Return the values of those texts that are plain numbers, with a decimal point or comma."""
    numbers = []
    for text in texts:
        with contextlib.suppress(ValueError):
            numbers.append(float(text.replace(",", ".")))
    return numbers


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
    all_words = set(map(plain_words, names))
    for name in new:
        words = plain_words(name)
        is_gap = words in _OFTEN_MISSING or _ALWAYS_MISSING.fullmatch(words)  # inside a list
        is_unlisted = rules.is_listed and is_vague(name)
        if is_gap or is_unlisted or (is_placeholder(name) and not _has_opposite(words, all_words)):
            doubtful.add(name)
    if doubtful:
        raise two_readings(doubtful)


def _has_opposite(words: str, all_words: Collection[str]) -> bool:
    """Say whether a name is one of a pair of classes, such as + and -, or seen and unseen."""
    if set(words) == {"-"}:
        return "+" in all_words
    positive = re.sub(r"^(?:un|not )", "", words)
    return positive != words and positive in all_words


def two_readings(texts: Collection[str]) -> ValueError:
    """Return the refusal of values that may be classes, or may mean "no label"."""
    return ValueError(
        f"{name_some(sorted(texts))} may be a class, or may mean that a row has no label. No label "
        f"was taken. If it is a class, {DECLARE}. If not, pass it as `missing_label=`."
    )

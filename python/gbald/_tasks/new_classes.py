"""Which new names may become classes or tags.

A known class always passes. A new name is refused if it may be no answer at all, a known class
written in another way, or a label of another task.
"""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from gbald._tasks.no_label import check_no_placeholder
from gbald._tasks.rules import DECLARE, Rules, plain_words
from gbald._wording import count, name_some, quote

FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(?:e-?\d+)?")
_MEASUREMENT = re.compile(rf"[$€£]?{FRACTION.pattern} ?[^\s\d]{{0,4}}")
_WHOLE_AMOUNT = re.compile(r"[$€£]?-?(\d{1,18})(?:[.,]0+)? ?[%€]?")
_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,15}(?:\.\d*)?")
_MANY_FRACTIONS, _MANY_NUMBERS = 4, 20
# These always stand between tags. A comma or a slash may also be part of a name.
_SURE_SEPARATOR = re.compile(r";#|[;；|\n]|<br ?/?>")
_LIKELY_SEPARATOR = re.compile(r"[,，、]|(?<=\w)#(?=\w)")
_POSSIBLE_SEPARATOR = re.compile(r"[/+&]| and | or ")
# What is left of a list as R, PostgreSQL or Python prints it, and a digit for each tag: 010.
_PRINTED_LIST = re.compile(r"\{.*|c\(.*|character\(0\)|(?:set|list)?\(\)")
_DIGIT_FOR_EACH_TAG = re.compile(r"[01]{3,}")
# The encodings in which spreadsheets save text.
_ENCODINGS = (
    *("utf-8", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "cp850"),
    *("mac-roman", "mac-latin2", "cp932", "gbk", "cp949"),
)
# Spreadsheets turn true into TRUE in their own language, and people switch between y, yes and 1.
_YES = ("1", "y", "yes", "true", "ja", "wahr", "waar", "oui", "vrai", "si", "verdadero", "vero")
_NO = ("0", "n", "no", "false", "nein", "falsch", "onwaar", "non", "faux", "falso")
_LOST_LETTER = re.compile(r"\ufffd|[^\W\d]\?+[^\W\d]")


def admit_classes(uses: Counter[str], rules: Rules) -> dict[str, str]:
    """Refuse new classes that nobody may have meant.

    ``uses`` says how many labels name each class or tag. Returns the names that stand for another:
    those of renamed classes, and with ``spelling="merge"`` other spellings.
    """
    known = rules.known
    replaced = {old: rules.renamed[old] for old in uses if old in rules.renamed}
    new = [name for name, _ in uses.most_common() if name not in known]
    if not new:
        return replaced
    check_no_placeholder(new, rules)
    _check_letters(new, rules.classes)
    if rules.spelling == "merge":
        for first, *others in _groups_of_spellings(new, rules):
            replaced |= {name: first for name in others if name not in known}
        new = [name for name in new if name not in replaced]
    if new and rules.closed:
        typos = _typing_mistakes(new, uses, rules.classes)
        hint = f" ({typos})" if typos else ""
        raise ValueError(
            f"not in the closed list of classes: {name_some(new)}{hint}. No label was taken. "
            "Correct that, or add the class with `gbald classes DIR --add`."
        )
    if rules.spelling != "keep":
        _check_task(new, uses, rules)
        _check_spelling(new, uses, rules)
    return replaced


def split_tags(text: str) -> list[str]:
    """Return the tags that are joined in a text. They may stand in brackets, or one a line."""
    text = re.sub(r"^\[([^\[\]]*)\]$", r"\1", text)
    text = re.sub(r"(?m)^[-*\u2022] +", "", text)  # the bullets of a list
    text = text.replace(",\n", "\n")
    separator = _SURE_SEPARATOR if _SURE_SEPARATOR.search(text) else _LIKELY_SEPARATOR
    return [tag.strip() for tag in separator.split(text) if tag.strip()]


def _refusal(cause: str, rules: Rules, remedy: str) -> ValueError:
    keep = "" if rules.spelling is None else ", or pass `spelling='keep'`"
    return ValueError(
        f"{cause}. No label was taken. {remedy}. If the names are right, {DECLARE}{keep}."
    )


def _check_letters(new: list[str], classes: Collection[str]) -> None:
    """Refuse a name whose letters were lost or changed by saving it in the wrong encoding."""
    advice = "No label was taken. Save the labels as UTF-8, or name the encoding in `encoding=`."
    foreign = {name for name in new if not name.isascii() or "?" in name}
    for name in classes if foreign else ():
        if garbled := foreign & _garbled_forms(name):
            raise ValueError(
                f"{quote(min(garbled))} is the class {quote(name)} with garbled letters. {advice}"
            )
    if lost := sorted(filter(_LOST_LETTER.search, foreign)):
        raise ValueError(f"letters seem to have been lost in {name_some(lost)}. {advice}")


def _garbled_forms(name: str) -> set[str]:
    """Return what a name becomes when it is saved in one encoding and read in another."""
    if name.isascii():
        return set()
    forms = (
        name.encode(saved, "replace").decode(read, "replace")
        for saved, read in itertools.product(_ENCODINGS, repeat=2)
    )
    return {" ".join(unicodedata.normalize("NFC", form).split()) for form in forms}


def _check_task(new: list[str], uses: Counter[str], rules: Rules) -> None:
    """Refuse names that look like measurements, like ids, or like several tags."""
    is_one_class = rules.task.one_class_per_row
    if is_one_class and (numbers := _measurements(new, uses, rules.classes)):
        cause = f"{name_some(numbers, 3)} look like measurements"
        raise _refusal(cause, rules, "For numbers, start with `task='regression'`")
    # A first batch among a thousand classes has few repeats too, so small numbers prove nothing.
    share = len(new) / uses.total()
    never_repeat = len(new) >= 200 and share >= 0.97 and not rules.are_examples
    if never_repeat or (len(new) >= 2000 and share >= 0.5):
        cause = (
            f"{count(uses.total(), 'label')} name {count(len(new), 'new class', 'new classes')}, "
            f"such as {name_some(sorted(new), 3)}, so they look like ids or free text"
        )
        raise _refusal(cause, rules, "Check that this is the column with the labels")
    if rules.task.has_tags and (lists := _lists_in_place_of_tags(new)):
        cause = f"{name_some(lists, 3)} may be a whole list of tags, or a piece of one"
        raise _refusal(cause, rules, "Write the names of the tags, with a semicolon between them")
    if joined := _joined_names(new, {*uses, *rules.classes}, rules):
        cause = f"several classes seem to be joined in {name_some(joined, 3)}"
        if is_one_class:
            raise _refusal(cause, rules, "Give each row one, or start with `task='multilabel'`")
        raise _refusal(cause, rules, "Put a semicolon between tags")


def _lists_in_place_of_tags(new: list[str]) -> list[str]:
    if len(new) > 1 and all(map(_DIGIT_FOR_EACH_TAG.fullmatch, new)):
        return new
    return list(filter(_PRINTED_LIST.fullmatch, new))


def _measurements(new: list[str], uses: Counter[str], classes: Collection[str]) -> list[str]:
    """Return the new names that are numbers, if they look measured rather than chosen."""
    fractions = list(filter(_MEASUREMENT.fullmatch, new))
    wholes = {name: int(found[1]) for name in new if (found := _WHOLE_AMOUNT.fullmatch(name))}
    numbers = list(dict.fromkeys([*fractions, *wholes]))
    known_fractions = list(filter(_MEASUREMENT.fullmatch, classes))
    has_fractions = bool(fractions) and len(numbers) + len(known_fractions) >= _MANY_FRACTIONS
    # Numbered classes lie close together, and amounts such as prices do not.
    are_spread = len(wholes) >= _MANY_NUMBERS and max(wholes.values()) > 100 * len(numbers)
    hardly_repeat = len(numbers) >= 0.8 * uses.total()
    if len(fractions) >= _MANY_NUMBERS or (hardly_repeat and (has_fractions or are_spread)):
        return numbers
    return []


def _joined_names(new: list[str], names: set[str], rules: Rules) -> list[str]:
    """Return the new names that consist of other classes, such as ``cat, dog`` or ``cat/dog``."""
    parts_of = {name: split_tags(name) for name in names if not _MEASUREMENT.fullmatch(name)}
    names_with = Counter(part for parts in parts_of.values() for part in set(parts))

    def is_joined(name: str) -> bool:
        parts = parts_of.get(name, [])
        if len(parts) > 1:  # "Salem, OR" is one class, unless both parts also occur elsewhere
            is_sure = bool(_SURE_SEPARATOR.search(name))
            return is_sure or all(names_with[part] > 1 for part in parts)
        splits = [_POSSIBLE_SEPARATOR.split(name)]
        if rules.task.has_tags:
            splits.append(name.split())
        return any(len(split) > 1 and {p.strip() for p in split} <= names for split in splits)

    return list(filter(is_joined, new))


def _check_spelling(new: list[str], uses: Counter[str], rules: Rules) -> None:
    if groups := _groups_of_spellings(new, rules):
        pairs = "; ".join(" beside ".join(map(quote, reversed(group))) for group in groups[:20])
        merge = "" if rules.spelling is None else ", or pass `spelling='merge'`"
        raise _refusal(f"found {pairs}", rules, f"Spell each class in one way{merge}")
    if typos := _typing_mistakes(new, uses, rules.classes):
        raise _refusal(f"{typos}, and may be a typing mistake", rules, "Correct the spelling")


def _groups_of_spellings(new: list[str], rules: Rules) -> list[list[str]]:
    """Return the groups of names, such as Cat and cat, that are written in more than one way.

    Each group has a new name. Its first name is a known class, or else the commonest spelling.
    """
    names = (*rules.classes, *new)
    is_yes_or_no = all(plain_words(name) in (*_YES, *_NO) for name in names)
    groups = defaultdict(list)
    for name in names:
        key = plain_words(name) in _YES if is_yes_or_no else _spelling_key(name, rules)
        groups[key].append(name)
    is_new = set(new)
    return [group for group in groups.values() if len(group) > 1 and group[-1] in is_new]


def _spelling_key(name: str, rules: Rules) -> str | float:
    """Return what the spellings of one class have in common. For 1 and 01 that is their value."""
    if rules.keeps_zeros and name.isdecimal() and name != "0" and name.startswith("0"):
        return name
    return float(name) if _PLAIN_NUMBER.fullmatch(name) else plain_words(name)


def _typing_mistakes(new: list[str], uses: Counter[str], classes: Iterable[str]) -> str:
    """Describe the new names that are one letter away from a known or a much commoner class."""
    owners = {form: name for name in classes for form in _with_one_letter_less(name)}
    is_new, found = set(new), []
    for name in new:  # the commonest first
        forms = _with_one_letter_less(name)
        close = next((owners[form] for form in forms if form in owners), None)
        if close is None:
            owners |= dict.fromkeys(forms, name)
        elif close not in is_new or (uses[name] <= 2 and uses[close] >= 2 * uses[name]):
            found.append(f"{name!r} is close to {close!r}")
    return "; ".join(found[:20])


def _with_one_letter_less(name: str) -> list[str]:
    """Return a name and each way to drop a letter from it. Names one slip apart share an entry.

    Short names, short words and first letters are left alone, since they tell real classes apart:
    horse and house, grade A and grade B, typical and atypical.
    """
    if not 6 <= len(name) <= 100:
        return []
    words = re.finditer(r"[a-zA-Z\u00c0-\u024f\u0370-\u04ff]{4,}", name)
    places = (place for word in words for place in range(word.start() + 1, word.end()))
    return [name, *(name[:place] + name[place + 1 :] for place in places)]

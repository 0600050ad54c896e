"""Checks that the class to find is one that the labels can have."""

import re
from typing import Any

#: With more distinct numbers than this, the labels are measurements unless a class is named.
_MOST_NUMBERED_CLASSES = 10

# The usual words for a decision in screening.
_YES = re.compile(r"1|y|yes|true|pos(itive)?|relevant|included?|accept(ed)?|eligible|keep")
_NO = re.compile(
    r"0|n|no|false|neg(ative)?|irrelevant|excluded?|reject(ed)?|ineligible|(not|non)[ _-].+"
)


def may_mean(label: Any, target: Any) -> bool:
    """Say whether a label is a usual word for "yes", and so may stand for the class to find."""
    is_target_plain = not (_NO.fullmatch(_folded(target)) or _is_number(_folded(target)))
    return is_target_plain and bool(_YES.fullmatch(_folded(label)))


def means_other_than(label: Any, target: Any) -> bool:
    """Say whether a label is a usual word for "no", and the class to find is not."""
    return bool(_NO.fullmatch(_folded(label)) and not _NO.fullmatch(_folded(target)))


def check_not_measurements(target: Any, classes: list[Any]) -> None:
    """Refuse labels that are measured values, each of which would count as a class."""
    try:
        numbers = [float(name) for name in classes]
    except ValueError:
        return
    has_fractions = any(not number.is_integer() for number in numbers)
    are_many = len(numbers) > _MOST_NUMBERED_CLASSES
    if target is None:
        are_measurements = are_many or (has_fractions and len(numbers) > 2)
    else:
        are_measurements = are_many and has_fractions
    if are_measurements:
        raise ValueError(
            f"the labels are {len(numbers):,} different numbers, which look like measurements, but "
            "find looks for one class. To find the highest values, use strategy='maximize' with "
            "task='regression', or 'minimize' for the lowest; if they are classes, name the one "
            "to find"
        )


def check_may_turn_up(target: Any, classes: list[Any]) -> None:
    """Refuse a class that no label has, if the labels seem to call it something else.

    Otherwise it is a class that has not been found yet.
    """
    names = [_folded(name) for name in classes]
    is_spelt_otherwise = _folded(target) in names
    is_other_type = isinstance(target, str) != isinstance(classes[0], str)
    are_codes = len(names) > 1 and all(map(_is_number, names)) and not _is_number(_folded(target))
    are_decisions = all(_YES.fullmatch(name) or _NO.fullmatch(name) for name in names)
    has_other_yes = are_decisions and any(may_mean(name, target) for name in names)
    if is_spelt_otherwise or is_other_type or are_codes or has_other_yes:
        raise ValueError(
            f"the class to find (target) is {target!r}, but the labels are written like "
            f"{classes[:5]}; name it as the labels do"
        )


def _folded(label: Any) -> str:
    return str(label).strip().casefold()


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text))

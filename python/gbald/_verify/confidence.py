"""Reading a model's confidence, in whatever form it was stated.

Only the order of the values is used, and the answers show what they are worth. So probabilities,
percentages, log-probabilities and scores from 1 to 5 need not be told apart.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._typing import Floats

#: Confidence in words, from the lowest level to the highest.
_LEVELS = (
    ("very low",),
    ("low",),
    ("medium", "moderate"),
    ("high",),
    ("very high",),
    ("certain",),
)
_LEVEL_OF = {word: level for level, words in enumerate(_LEVELS) for word in words}
_NOT_STATED = ("", "na", "n/a", "nan", "none", "null")


def read_confidence(cells: Sequence[Any], name: str) -> Floats:
    """One number for each cell, higher where the model is surer, and NaN for None.

    Args:
        cells: Numbers, or texts such as ``0.9``, ``90%`` or ``high``.
        name: What to call them in a message.
    """
    values = np.full(len(cells), np.nan)
    first_row_of: dict[str, int] = {}
    for row, cell in enumerate(cells):
        text = "" if cell is None else str(cell).strip().casefold().replace("_", " ")
        if text in _NOT_STATED:
            continue
        try:
            values[row], form = _read(text)
        except ValueError:
            words = ", ".join(words[0] for words in _LEVELS)
            raise ValueError(
                f"{name} has {cell!r} in row {row}, which is no confidence; give numbers that "
                f"rise with the confidence, or the words {words}"
            ) from None
        first_row_of.setdefault(form, row)
    if "word" in first_row_of and len(first_row_of) > 1:
        first, second = sorted(first_row_of.values())
        raise ValueError(
            f"{name} has {cells[first]!r} in row {first} and {cells[second]!r} in row {second}, "
            "which cannot be compared; write every confidence in the same form"
        )
    if _mixes_percentages_in(values):
        values[values > 1] /= 100
    return values


def _mixes_percentages_in(values: Floats) -> bool:
    """Whether some values are like 0.9 and the others like 90, with none in between."""
    has_fractions = ((values > 0) & (values < 1)).any()
    above_one = values[values > 1]
    return bool(has_fractions and ((above_one >= 10) & (above_one <= 100)).all())


def _read(text: str) -> tuple[float, str]:
    """The value of one cell, and the form in which it is written."""
    if text in _LEVEL_OF:
        return _LEVEL_OF[text], "word"
    if text in ("true", "false"):
        return float(text == "true"), "number"
    number = float(text.removesuffix("%").replace(",", "."))
    if number == math.inf:
        raise ValueError(text)
    return number / 100 if text.endswith("%") else number, "number"

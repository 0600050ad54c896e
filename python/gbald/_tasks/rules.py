"""What a label may be. Files, frames, arrays and the estimators all check their labels by this."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gbald._tasks.base import Task
from gbald._tasks.classification import CLASSIFICATION, COLLECTIONS

#: The values of ``spelling=``.
SPELLING_RULES = ("refuse", "merge", "keep")
#: How a message tells the user to say that a doubtful name is a class.
DECLARE = "declare the classes in `classes=` (for a running campaign, `gbald classes DIR --add`)"
# Accents, once they are split from their letters, and spaces of no width.
_INVISIBLE = re.compile("[\u0300-\u036f\u200b\ufeff]")
# HTML for the style of text, and a terminal's colour codes.
_MARKUP = re.compile(r"</?(?:b|i|u|p|em|strong|span|div|br)(?: [^<>]*)?>|&nbsp;?|\x1b\[[\d;]*m")
# Words in quotation marks, brackets or Markdown's stars.
_WRAPPED = re.compile(r"""[*`"'\u201c\u2018(\[<]+(\w[\w .-]*)[*`"'\u201d\u2019)\]>]+""")


@dataclass(frozen=True)
class Rules:
    """What the caller knows about the labels before they are read."""

    task: Task = CLASSIFICATION
    #: The classes or tags so far. Each is a class whatever it looks like, even ``NA`` or ``todo``.
    classes: Sequence[str] = ()
    #: Whether the user listed classes in advance, and whether all others are refused.
    is_listed: bool = False
    closed: bool = False
    #: Today's name for each class that was renamed.
    renamed: Mapping[str, str] = field(default_factory=dict)
    #: One of ``SPELLING_RULES``, or None where the call has no such option.
    spelling: str | None = None
    #: The values that the user says mean "no label".
    missing: Collection[str] = ()
    #: Whether the labels answer a campaign, where ``skip`` is the word for setting a row aside.
    expects_skips: bool = False
    #: Whether no spreadsheet can have dropped leading zeros, so that 01 and 1 are two classes.
    keeps_zeros: bool = False
    #: Whether the labels are not a whole column of the pool, and so may be one example a class.
    are_examples: bool = False
    #: Whether several values for one row in one file are repeated measurements, and no mistake.
    has_repeats: bool = False

    @property
    def known(self) -> set[str]:
        """The names that are certainly classes."""
        return {*self.classes, *self.renamed}


def name_of(value: Any) -> str:
    """Return a value from Python as a file would spell it, so that both meet the same checks."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value)


def plain_words(name: str) -> str:
    """Return a name without what typing and pasting add: case, accents, markup and final stops."""
    letters = _INVISIBLE.sub("", unicodedata.normalize("NFKD", name)).casefold()
    words = _MARKUP.sub("", letters).strip()
    if wrapped := _WRAPPED.fullmatch(words):
        words = wrapped[1]
    words = re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", " ", words)
    return re.sub(r"(?<=\w) ?(?:[.,?!]+|\(\?+\))$", "", words)


def as_missing_labels(given: Any) -> tuple[str, ...]:
    """Return the argument ``missing_label``, which is one value or a list, as names."""
    if given is None:
        return ()
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = given if isinstance(given, COLLECTIONS) else [given]
    return tuple(name_of(value).strip() for value in values)

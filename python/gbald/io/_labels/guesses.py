"""A column of another model's guesses, as labels and as probabilities."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gbald._tasks import Label, Rules
from gbald._typing import Floats
from gbald.io._labels.meaning import classes_in, read_labels, with_names

#: How far a guess is believed at first. The model then weighs the prior by the labels.
_TRUST = 0.9
#: Of a column's guesses that are no known class, this many of the commonest become classes.
_MAX_NEW_CLASSES = 1000


def read_guess(cell: str, rules: Rules) -> Label | None:
    """Return the label in a cell of another model's guesses, or None if it holds none."""
    with contextlib.suppress(ValueError):  # Another model's output need not be a label at all.
        (label,) = read_labels([cell], str, rules, [])
        if label is not None and label != "":
            return with_names(label, rules.renamed)
    return None


def guessed_classes(cells: Sequence[str], rules: Rules) -> list[str]:
    """Return the known classes and those that the guesses add, sorted."""
    spelling = {name.casefold(): name for name in rules.classes}
    commonest = (cell for cell, _ in Counter(cells).most_common())
    for cell in itertools.islice(commonest, _MAX_NEW_CLASSES):
        for name in _classes_of_guess(cell, rules):
            spelling.setdefault(name.casefold(), name)
    return sorted({*rules.classes, *spelling.values()})


def guessed_probs(cells: Sequence[str], rules: Rules) -> Floats:
    """Return (cells, C) probabilities of ``rules.classes``. Any other guess says nothing."""
    exact = {name: column for column, name in enumerate(rules.classes)}
    folded = {name.casefold(): column for name, column in exact.items()}
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    probs = np.zeros((len(places), len(exact)), np.float32)
    for cell, place in places.items():
        for name in _classes_of_guess(cell, rules):
            if (column := exact.get(name, folded.get(name.casefold()))) is not None:
                probs[place, column] = _TRUST
    rest = 1 - _TRUST if rules.task.has_tags else 1 - probs.sum(axis=1, keepdims=True)
    probs += rest / len(exact)
    return probs[[places[cell] for cell in cells]]


def _classes_of_guess(cell: str, rules: Rules) -> list[str]:
    return [name for name in classes_in(read_guess(cell, rules)) if name]

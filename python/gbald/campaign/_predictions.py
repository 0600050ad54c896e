"""The built-in model of a campaign: its prior, its fit to the labels, and its guesses."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gbald._features import queries_like
from gbald._model import Blend, Rows, count, per_row, prior_from_names, take, train
from gbald._tasks import Label, Labels, Rules, Task, as_labels
from gbald._typing import Array, Floats, Indices
from gbald.campaign._store import Settings
from gbald.io import OpenedPool, classes_in, name_as_words, read_labels, with_names

RowList = Sequence[int] | Indices


class Guess(NamedTuple):
    """A predicted label. The confidence is its probability; for a number, its likely error."""

    label: Label
    confidence: float


class Prior(NamedTuple):
    """(N, C) probabilities from before any label, and the classes of their columns."""

    probs: Floats
    classes: list[str]


@dataclass(frozen=True)
class Fit:
    """The model of some labels, on the pool's rows."""

    rows: Rows
    labels: Labels
    blend: Blend

    def guesses(self, rows: RowList) -> list[Guess]:
        """Guess the labels of these rows."""
        return guess(self.blend, self._take(rows)) if len(rows) else []

    def suggestions(self, rows: RowList, k: int) -> list[list[tuple[Any, float]]]:
        """Return each row's ``k`` likeliest classes or tags, or its number, with a confidence."""
        if self.blend.classes is None:
            return [[guess] for guess in self.guesses(rows)]
        names = self.blend.classes.tolist()
        return [
            [(names[code], float(probs[code])) for code in np.argsort(-probs, kind="stable")[:k]]
            for probs in self.unseen(rows)
        ]

    def unseen(self, rows: RowList) -> Floats:
        """Return the model's outputs for these rows, each made without the row's own label."""
        assert self.blend.held_out is not None
        wanted = np.asarray(rows, dtype=np.int64)
        is_seen = np.isin(wanted, self.labels.rows)
        outputs = np.empty((len(wanted), self.labels.width), self.blend.held_out.dtype)
        outputs[is_seen] = self.blend.held_out[np.searchsorted(self.labels.rows, wanted[is_seen])]
        if not is_seen.all():
            rest = self._take(wanted[~is_seen])
            outputs[~is_seen] = per_row(rest, self.blend.predict, self.blend.width)
        return outputs

    def second_guesses(self, rows: RowList) -> list[Label]:
        """Return what the model would say of these rows if it had not seen their labels."""
        task = self.blend.task
        return task.decode(task.decide(self.unseen(rows)), self.blend.classes)

    def _take(self, rows: RowList) -> Rows:
        return take(self.rows, np.asarray(rows, dtype=np.int64))


def fit(
    rows: Rows, labels: Mapping[int, Label], task: Task, prior: Prior | None, seed: int
) -> Fit | None:
    """Fit the model. Without a prior there is none until two labels differ."""
    if prior is None and len(set(labels.values())) < 2:
        return None
    order = sorted(labels)
    values = [labels[row] for row in order]
    known = as_labels(order, values, count(rows), task, prior and prior.classes)
    return Fit(rows, known, train(rows, known, seed, prior=prior and prior.probs))


def guess(blend: Blend, rows: Rows) -> list[Guess]:
    """Guess a label for each row, without holding the probabilities of all."""
    found = per_row(rows, partial(_predict, blend), blend.width)
    labels = blend.task.decode(found[:, :-1], blend.classes)
    return list(map(Guess, labels, found[:, -1].tolist()))


def guess_columns(task: Task, guesses: Sequence[Guess | None]) -> dict[str, list[Any]]:
    """Return guesses in columns of their own, so that they are never mistaken for labels."""
    if not task.has_classes:
        return {
            "prediction": [g and float(f"{g.label:.7g}") for g in guesses],
            "std": [g and float(f"{g.confidence:.4g}") for g in guesses],
        }
    return {
        "prediction": [g and g.label for g in guesses],
        "confidence": [g and round(g.confidence, 4) for g in guesses],
    }


def tally(labels: Iterable[Label]) -> Counter[str]:
    """Count the rows of each class or tag."""
    return Counter(name for label in labels for name in classes_in(label))


def _predict(blend: Blend, rows: Rows) -> Array:
    outputs = blend.predict(rows)
    task = blend.task
    confidence = task.chance_of_being_right(outputs) if task.has_classes else blend.spread(rows)
    return np.column_stack([task.decide(outputs), confidence])


#: How far a guess is believed at first. The model then weighs the prior by the labels.
_TRUST = 0.9
#: Of a column's guesses that are no known class, this many of the commonest become classes.
_MAX_NEW_CLASSES = 1000


def find_prior(
    source: OpenedPool, rows: Rows, settings: Settings, classes: Sequence[str]
) -> Prior | None:
    """Return the prior that the settings ask for, over these classes and any that it adds."""
    if not settings.task.has_classes:
        return None
    if settings.prior_column is not None:
        assert source.table is not None
        cells = source.table.find(settings.prior_column).text()
        return _from_guesses(cells, settings, classes)
    is_wanted = settings.descriptions or settings.prior_from_names
    if is_wanted and source.recipe["text"] and len(classes) > 1:
        names = sorted(classes)
        texts = [class_text(name, settings) for name in names]
        return Prior(prior_from_names(rows, queries_like(source.recipe, texts)), names)
    return None


def class_text(name: str, settings: Settings) -> str:
    """Return the text that stands for a class when it is compared with the pool's texts."""
    # CardArrival is two words and PayPal is one, so both readings of such a name are given.
    readings = dict.fromkeys([name_as_words(name), name.replace("_", " ")])
    return settings.descriptions.get(name) or " ".join(readings)


def _from_guesses(cells: Sequence[str], settings: Settings, classes: Sequence[str]) -> Prior | None:
    """An empty cell says nothing, nor does a class that a campaign with a list of them lacks."""
    rules = Rules(settings.task, classes, renamed=settings.renamed)
    named = {cell: _classes_of_guess(cell, rules) for cell, _ in Counter(cells).most_common()}
    spelling = {name.casefold(): name for name in classes}
    if not settings.classes:
        for names in itertools.islice(named.values(), _MAX_NEW_CLASSES):
            for name in names:
                spelling.setdefault(name.casefold(), name)
    order = sorted({*classes, *spelling.values()})
    if len(order) < 2:
        return None
    column = {name: place for place, name in enumerate(order)}
    column = {folded: column[name] for folded, name in spelling.items()} | column
    probs = np.zeros((len(named), len(order)), np.float32)
    for place, names in enumerate(named.values()):
        found = (column.get(name, column.get(name.casefold())) for name in names)
        probs[place, [code for code in found if code is not None]] = _TRUST
    rest = 1 - _TRUST if settings.task.has_tags else 1 - probs.sum(axis=1, keepdims=True)
    probs += rest / len(order)
    places = {cell: place for place, cell in enumerate(named)}
    return Prior(probs[[places[cell] for cell in cells]], order)


def _classes_of_guess(cell: str, rules: Rules) -> list[str]:
    return [name for name in classes_in(read_guess(cell, rules)) if name]


def read_guess(cell: str, rules: Rules) -> Label | None:
    """Return the label in a cell of another model's guesses, or None if it holds none."""
    with contextlib.suppress(ValueError):  # Another model's output need not be a label at all.
        (label,) = read_labels([cell], str, rules, [])
        if label is not None and label != "":
            return with_names(label, rules.renamed)
    return None

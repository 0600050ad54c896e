"""The built-in model of a campaign: its prior, its fit to the labels, and its guesses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gbald._features import queries_like
from gbald._model import Rows, StackedModel, count, per_row, prior_from_names, take, train
from gbald._tasks import Label, Labels, Rules, Task, as_labels
from gbald._typing import Array, Floats, Indices
from gbald.campaign._store import Settings
from gbald.io import OpenedPool, classes_in, guessed_classes, guessed_probs, name_as_words

RowList = Sequence[int] | Indices


class Guess(NamedTuple):
    """A predicted label. The confidence is its probability; for a number, its likely error."""

    label: Label
    confidence: float


class Prior(NamedTuple):
    """(N, C) probabilities from before any label, and the classes of their columns.

    The model can learn a prior that was computed from the features. Any other may know more than
    the features show, so it also counts directly for the pool's own rows.
    """

    probs: Floats
    classes: list[str]
    is_from_features: bool = True


@dataclass(frozen=True)
class Fit:
    """The model of some labels, on the pool's rows. ``own_prior`` has a row for each of those."""

    rows: Rows
    labels: Labels
    stacked: StackedModel
    own_prior: Floats | None = None

    def guesses(self, rows: RowList) -> list[Guess]:
        """Guess the labels of these rows."""
        wanted = np.asarray(rows, dtype=np.int64)
        if not len(wanted):
            return []
        return guess(self.stacked, take(self.rows, wanted), self._prior_of(wanted))

    def suggestions(self, rows: RowList, k: int) -> list[list[tuple[Any, float]]]:
        """Return each row's ``k`` likeliest classes or tags, or its number, with a confidence."""
        if self.stacked.classes is None:
            return [[guess] for guess in self.guesses(rows)]
        names = self.stacked.classes.tolist()
        return [
            [(names[code], float(probs[code])) for code in np.argsort(-probs, kind="stable")[:k]]
            for probs in self.predict_held_out(rows)
        ]

    def predict_held_out(self, rows: RowList) -> Floats:
        """Return the model's outputs for these rows, each made without the row's own label."""
        held_out = self.stacked.held_out
        assert held_out is not None
        wanted = np.asarray(rows, dtype=np.int64)
        is_labelled = np.isin(wanted, self.labels.rows)
        outputs = np.empty((len(wanted), self.labels.width), held_out.dtype)
        outputs[is_labelled] = held_out[np.searchsorted(self.labels.rows, wanted[is_labelled])]
        if not is_labelled.all():
            outputs[~is_labelled] = self.stacked.predict(take(self.rows, wanted[~is_labelled]))
        return self.stacked.with_own_prior(outputs, self._prior_of(wanted))

    def second_guesses(self, rows: RowList) -> list[Label]:
        """Return what the model would say of these rows if it had not seen their labels."""
        task = self.stacked.task
        return task.decode(task.decide(self.predict_held_out(rows)), self.stacked.classes)

    def _prior_of(self, rows: Indices) -> Floats | None:
        return None if self.own_prior is None else self.own_prior[rows]


def fit(
    rows: Rows,
    labels: Mapping[int, Label],
    settings: Settings,
    classes: Sequence[str],
    prior: Prior | None,
) -> Fit | None:
    """Fit the model. Without a prior there is none until two labels differ.

    If the campaign has a list of classes, the model also knows those that have no label yet.
    """
    if prior is None and len(set(labels.values())) < 2:
        return None
    order = sorted(labels)
    values = [labels[row] for row in order]
    listed = sorted(classes) if settings.classes else None
    known = as_labels(order, values, count(rows), settings.task, prior.classes if prior else listed)
    stacked = train(rows, known, settings.seed, prior=prior.probs if prior else None)
    own_prior = None if prior is None or prior.is_from_features else prior.probs
    return Fit(rows, known, stacked, own_prior)


def guess(stacked: StackedModel, rows: Rows, own_prior: Floats | None) -> list[Guess]:
    """Guess a label for each row. Without a prior, it goes block by block to save memory."""
    if own_prior is None:
        found = per_row(rows, partial(_decide, stacked, None), stacked.width)
    else:
        found = _decide(stacked, own_prior, rows)
    labels = stacked.task.decode(found[:, :-1], stacked.classes)
    return list(map(Guess, labels, found[:, -1].tolist()))


def guess_columns(task: Task, guesses: Sequence[Guess | None]) -> dict[str, list[Any]]:
    """Return guesses in columns of their own, so that they are never mistaken for labels."""
    if not task.has_classes:
        return {
            "prediction": [float(f"{g.label:.7g}") if g else None for g in guesses],
            "std": [float(f"{g.confidence:.4g}") if g else None for g in guesses],
        }
    return {
        "prediction": [g.label if g else None for g in guesses],
        "confidence": [round(g.confidence, 4) if g else None for g in guesses],
    }


def tally(labels: Iterable[Label]) -> Counter[str]:
    """Count the rows of each class or tag."""
    return Counter(name for label in labels for name in classes_in(label))


def _decide(stacked: StackedModel, own_prior: Floats | None, rows: Rows) -> Array:
    """Return each row's decision, with its confidence as the last column."""
    outputs, task = stacked.with_own_prior(stacked.predict(rows), own_prior), stacked.task
    confidence = task.chance_of_being_right(outputs) if task.has_classes else stacked.spread(rows)
    return np.column_stack([task.decide(outputs), confidence])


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
    """Guesses can add classes, unless the campaign has a list of them."""
    rules = Rules(settings.task, classes, renamed=settings.renamed)
    names = sorted(classes) if settings.classes else guessed_classes(cells, rules)
    if len(names) < 2:
        return None
    probs = guessed_probs(cells, Rules(settings.task, names, renamed=settings.renamed))
    return Prior(probs, names, is_from_features=False)

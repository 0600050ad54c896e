"""``fit``, and the ``Model`` that it returns."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from gbald._checks import as_flag, as_seed
from gbald._features import as_features, for_model, is_table, like, metric_for, open_like
from gbald._frames import check_positions
from gbald._model import (
    Rows,
    StackedModel,
    as_prior,
    count,
    likeliest,
    open_rows,
    read_model,
    train,
    write_model,
)
from gbald._selection import Selection
from gbald._tasks import Rules, TaskName, admit_labels, as_labels, as_task
from gbald._typing import Array, Data, Floats, Metric
from gbald._warnings import warn
from gbald.kernels import Runtime, runtime

if TYPE_CHECKING:
    from gbald.io import OpenedPool


def fit(
    X: Data,
    labeled: Data | None = None,
    labels: Data | None = None,
    *,
    task: TaskName = "classification",
    classes: Data | None = None,
    missing_label: Any = None,
    prior: Data | None = None,
    metric: Metric | None = None,
    seed: int = 0,
) -> Model:
    """Fit the built-in model to the labels so far. It learns from the unlabelled rows too.

    Args:
        X: The whole pool, in any form that ``select`` takes. Sparse rows stay sparse.
        labeled: The labelled rows, as row numbers or a boolean mask.
        labels: Their labels, in the same order. Or leave out ``labeled``, and give one entry for
            each row of ``X``, missing where it has no label.
        task: ``"classification"``; ``"multilabel"``, for a 0/1 matrix or a list of tags a row; or
            ``"regression"``.
        classes: All classes or tags, in the order wanted. By default the sorted ones of ``labels``.
        missing_label: A value, or a list of values, that means a row has no label, such as -1.
        prior: (N, C) probabilities from before any label, with a column for each of ``classes``,
            which a frame may name. With no labels, the model predicts the prior. Its weight then
            depends on how well it predicts the labels.
        metric: With ``"cosine"``, rows are scaled to unit length. Under any other metric of
            ``select``, rows count as alike if that metric says so. The default is Euclidean, or
            Tanimoto for a table of SMILES.
        seed: The same input and seed give the same model, at any thread count.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> rows = range(0, 150, 10)
        >>> fit(X, rows, y[rows]).predict(X[[1, 51, 105]]).tolist()
        [0, 1, 2]
    """
    if labels is None and labeled is not None and prior is None:
        raise ValueError("labels is missing; pass fit(X, labeled, labels), or fit(X, labels=y)")
    check_positions(X, labeled=labeled, labels=labels, prior=prior)
    X, recipe = for_model(*as_features(X, labels, metric))
    metric = metric_for(recipe, metric)
    with runtime(None) as run:
        rows = open_rows(X, metric, run)
        known = admit_labels(labeled, labels, count(rows), as_task(task), classes, missing_label)
        if prior is not None:
            prior, known = as_prior(prior, known, count(rows))
        elif not len(known) or not known.width:
            raise ValueError("there is nothing to learn from; pass labeled and labels, or prior")
        return Model(train(rows, known, as_seed(seed), prior=prior), metric, recipe)


class Model:
    """A fitted model, as ``fit`` and ``load_model`` return it.

    New rows are an array of the same features. If it was fitted to a table, they can be a data
    frame or a file with the same columns, or a list of texts or SMILES where the table had those.
    A table's row whose SMILES cannot be parsed gets no prediction: NaN, or None for a class.
    """

    def __init__(
        self,
        stacked: StackedModel,
        metric: Metric,
        recipe: dict[str, Any] | None = None,
        guesses: dict[str, Any] | None = None,
    ) -> None:
        """``guesses`` has the ``column`` that a campaign's prior came from, and its ``renamed``."""
        self._stacked, self._metric, self._recipe, self._guesses = stacked, metric, recipe, guesses

    @property
    def task(self) -> TaskName:
        """``"classification"``, ``"multilabel"`` or ``"regression"``."""
        return self._stacked.task.name

    @property
    def classes(self) -> Array | None:
        """The classes or tags, in the order of the columns of ``predict_proba``; else None."""
        return None if self._stacked.classes is None else self._stacked.classes.copy()

    def predict(self, X_new: Data, return_std: bool = False, *, prior: Data | None = None) -> Any:
        """Each row's likeliest class, its row of a 0/1 matrix of tags, or its value.

        With ``return_std``, a regression also returns the standard deviation of each error.
        ``prior`` is as in ``predict_proba``.
        """
        stacked, task = self._stacked, self._stacked.task
        if as_flag(return_std, "return_std") and task.has_classes:
            raise ValueError(f"return_std is for regression; for {self.task} use predict_proba")
        with runtime(None) as run:
            rows, probs, unreadable = self._read(X_new, prior, run)
            labels = _with_gaps(self._labels(rows, probs), unreadable, task.one_class_per_row)
            return (labels, _with_gaps(stacked.spread(rows), unreadable)) if return_std else labels

    def predict_proba(self, X_new: Data, *, prior: Data | None = None) -> Floats:
        """(N, C) calibrated probabilities of the classes, or of each tag.

        If the model was fitted with a prior and you have it for these rows too, pass it as
        ``prior``. Without it, the model knows only as much of the prior as the features show.
        """
        if not self._stacked.task.has_classes:
            raise ValueError("a regression has no probabilities; use predict(X, return_std=True)")
        with runtime(None) as run:
            rows, probs, unreadable = self._read(X_new, prior, run)
            predicted = self._stacked.with_own_prior(self._stacked.predict(rows), probs)
        return _with_gaps(predicted, unreadable)

    def suspects(self) -> Selection:
        """All labelled rows, the likeliest to have a wrong label first.

        Each is judged by the prediction made without its label. Its score is 1 less the
        probability of the label (for tags, of the least likely one), or the error in standard
        deviations.
        """
        return Selection(self._stacked.suspects, self._stacked.suspicion)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file for ``load_model``. It holds no code and no row of data."""
        if self._recipe and self._recipe.get("has_rare_terms"):
            raise ValueError(
                "the model cannot be saved: it relies on words or categories that fewer than five "
                "rows have, and its file would give those away. Add more rows to the pool, which "
                "need no labels, or embed the texts with `gbald embed`"
            )
        if self._stacked.holds_rows:
            warn("this model is from gbald 0.2 and holds rows of its pool; fit it anew to share it")
        about = {"metric": self._metric, "recipe": self._recipe, "guesses": self._guesses}
        write_model(path, self._stacked, about)

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes)} classes"
        return f"<Model: {self.task}{classes}, {len(self._stacked.suspects)} labels>"

    def _labels(self, rows: Rows, probs: Floats | None) -> Array:
        stacked, task = self._stacked, self._stacked.task
        if stacked.classes is None:
            return stacked.predict(rows)[:, 0]
        if probs is None and task.one_class_per_row:
            return stacked.classes[likeliest(stacked, rows)[0]]
        decisions = task.decide(stacked.with_own_prior(stacked.predict(rows), probs))
        return decisions.astype(np.int64) if task.has_tags else stacked.classes[decisions[:, 0]]

    def _read(
        self, X_new: Data, prior: Data | None, run: Runtime
    ) -> tuple[Rows, Floats | None, list[int]]:
        """Return the new rows, their own prior, and the rows whose SMILES cannot be parsed.

        The prior is the given one, or else comes from one of their columns, or is None.
        """
        stacked = self._stacked
        check_positions(X_new, prior=prior)
        if self._recipe and is_table(X_new):
            source = open_like(self._recipe, X_new)
            rows, unreadable = self._rows(source.X, run), source.unreadable
            if prior is None:
                return rows, self._guessed(source), unreadable
        else:
            rows, unreadable = self._rows(like(self._recipe, X_new), run), []
        if prior is None:
            return rows, None, unreadable
        if stacked.own_prior is None:
            raise ValueError(
                "this model was not fitted with a prior, so it cannot use one to predict"
            )
        no_labels = as_labels(None, None, count(rows), stacked.task, stacked.classes)
        return rows, as_prior(prior, no_labels, count(rows))[0], unreadable

    def _guessed(self, source: OpenedPool) -> Floats | None:
        """Return the prior of a table that has the campaign's column of guesses."""
        from gbald.io import guessed_probs

        if not self._guesses or source.table is None or self.classes is None:
            return None
        if (column := source.table.get(self._guesses["column"])) is None:
            return None
        rules = Rules(self._stacked.task, self.classes.tolist(), renamed=self._guesses["renamed"])
        return guessed_probs(column.text(), rules)

    def _rows(self, X: Data, run: Runtime) -> Rows:
        rows = open_rows(X, self._metric, run, name="X_new", sparse=self._stacked.sparse)
        columns = rows.shape[1] if self._stacked.sparse else rows.columns
        if columns != self._stacked.columns:
            raise ValueError(
                f"X_new has {columns} columns, but the model was fitted to {self._stacked.columns}"
            )
        return rows


def _with_gaps(predicted: Array, rows: list[int], are_classes: bool = False) -> Array:
    """Replace the predictions of some rows by NaN, or by None if they are classes."""
    if rows:
        predicted = predicted.astype(object if are_classes else np.float64)
        predicted[rows] = None if are_classes else np.nan
    return predicted


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a file written by ``Model.save`` or by ``gbald export --model``."""
    stacked, about = read_model(path)
    return Model(stacked, about["metric"], about["recipe"], about.get("guesses"))

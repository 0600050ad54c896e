"""Fitting a user's scikit-learn estimator in place of the built-in model."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._model.outputs import outputs
from gbald._model.rows import Rows, count, take
from gbald._tasks import Labels, Task
from gbald._typing import Array, Data, Floats, Indices
from gbald.kernels import Points


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "get_params")):
        raise TypeError(
            f"model must be a scikit-learn estimator, such as SVC(), not {estimator!r}; wrap a "
            "function that builds a network in gbald.deep.TorchClassifier"
        )


class Learner:
    """Seeded copies of an estimator, fitted to the labelled rows ``x`` as it takes them.

    Classes reach it as their codes. If its ``fit`` takes ``classes``, as a network's does, it is
    told all of them; if it takes ``unlabeled``, it is given those rows.
    """

    def __init__(
        self, estimator: Any, x: Data, labels: Labels, seed: int, unlabeled: Data | None = None
    ) -> None:
        from sklearn.utils.validation import has_fit_parameter

        check_estimator(estimator)
        scores_classes = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
        if not labels.task.has_classes and scores_classes:
            raise TypeError(f"model is a classifier, but task is 'regression': {estimator!r}")
        self._estimator, self._x, self._labels, self._seed = estimator, x, labels, seed
        self._options: dict[str, Any] = {}
        if labels.task.one_class_per_row and has_fit_parameter(estimator, "classes"):
            self._options["classes"] = np.arange(labels.width)
        if unlabeled is not None and has_fit_parameter(estimator, "unlabeled"):
            self._options["unlabeled"] = unlabeled

    @property
    def can_fit(self) -> bool:
        """Whether the labels vary enough for this estimator."""
        return len(self._labels) > 0 if "classes" in self._options else self._labels.learnable

    @functools.cached_property
    def fitted(self) -> Any:
        """The estimator fitted to all labels, with an output for every class or tag."""
        return self._fit(np.arange(len(self._labels)), _draw_seed(self._generator(3)))

    def refits(self, n_draws: int) -> list[Any]:
        """The estimator fitted to bootstrap samples."""
        rng = self._generator(2)
        return [self._fit(self._resample(rng), _draw_seed(rng)) for _ in range(n_draws)]

    def predict(self, x: Data) -> Floats | None:
        return outputs(self.fitted, x, self._labels.task) if self.predicts else None

    def draws(self, x: Data, n_draws: int) -> Floats | None:
        """(N, K, C) from the estimator's own ``predict_draws``, or else from refits."""
        if not self.predicts:
            return None
        if hasattr(self._estimator, "predict_draws"):
            return self.fitted.predict_draws(x, n_draws, seed=_draw_seed(self._generator(2)))
        tables: list[Any] = [outputs(fit, x, self._labels.task) for fit in self.refits(n_draws)]
        return np.stack(tables, axis=1)

    @property
    def predicts(self) -> bool:
        """Whether it gives values or probabilities."""
        return not self._labels.task.has_classes or hasattr(self._estimator, "predict_proba")

    def _generator(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, len(self._labels), purpose])

    def _fit(self, positions: Indices, seed: int) -> Any:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier, DummyRegressor

        from gbald._model.wrappers import EachTag, Widened

        labels, x = self._labels.take(positions), self._x[positions]
        model, options = clone(self._estimator), self._options
        seeds = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
        model.set_params(**dict.fromkeys(seeds, seed))
        if not self.can_fit:
            model = DummyClassifier() if labels.task.has_classes else DummyRegressor()
            options = {}
        with warnings.catch_warnings():
            # A handful of labels often has nearly as many classes, which is no mistake here.
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            if not labels.task.has_classes:
                return model.fit(x, labels.values, **options)
            if labels.task.has_tags:
                return EachTag(model).fit(x, labels.values.astype(np.int64), **options)
            model.fit(x, labels.codes, **options)
        narrow = hasattr(model, "predict_proba") and len(np.unique(labels.codes)) < labels.width
        return Widened(model, labels.width) if narrow and "classes" not in options else model

    def _resample(self, rng: np.random.Generator) -> Indices:
        """A bootstrap sample, plus one row of each class that it lost."""
        sample = rng.choice(len(self._labels), len(self._labels))
        if not self._labels.task.one_class_per_row:
            return sample
        shuffled, codes = rng.permutation(len(self._labels)), self._labels.codes
        classes, first = np.unique(codes[shuffled], return_index=True)
        return np.concatenate([sample, shuffled[first[~np.isin(classes, codes[sample])]]])


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


@dataclass(frozen=True)
class UserEstimator:
    """Fitted estimators in the place of the built-in model. They see the rows unscaled."""

    task: Task
    classes: Array | None
    fits: Sequence[Any]
    width: int

    def predict(self, rows: Rows) -> Floats:
        return self.draws(rows).mean(axis=1)

    def draws(self, rows: Rows) -> Floats:
        width = self.width // len(self.fits)
        if not count(rows):
            return np.empty((0, len(self.fits), width), np.float32)
        x = _matrix(rows)
        draws = np.stack([_scores(fit, x, self.task, width) for fit in self.fits], axis=1)
        return draws.astype(np.float32) if self.task.has_classes else draws


def fit_user_estimator(
    estimator: Any, rows: Rows, labels: Labels, seed: int, draws: int
) -> UserEstimator:
    learner = Learner(estimator, _matrix(take(rows, labels.rows)), labels, seed)
    if not (learner.predicts or hasattr(estimator, "decision_function")):
        raise TypeError(
            f"model has neither predict_proba nor decision_function: {estimator!r}; "
            "for a regressor pass task='regression'"
        )
    fits = [learner.fitted] if draws == 1 else learner.refits(draws)
    return UserEstimator(labels.task, labels.classes, fits, draws * labels.width)


def _matrix(rows: Rows) -> Floats:
    return rows.values() if isinstance(rows, Points) else rows


def _scores(fitted: Any, x: Floats, task: Task, width: int) -> Floats:
    """``outputs``, or for an estimator with no probabilities, a softmax of its margins."""
    if (known := outputs(fitted, x, task)) is not None:
        return known
    margins = np.asarray(fitted.decision_function(x), np.float64)
    logits = np.full((len(margins), width), -np.inf)
    logits[:, fitted.classes_] = np.c_[-margins, margins] if margins.ndim == 1 else margins
    return task.link(logits)

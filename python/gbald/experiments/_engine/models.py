"""The models of a simulation: what a user may give as one, and their fits and test scores."""

from __future__ import annotations

import copy
import inspect
import sys
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from gbald._checks import other_rows
from gbald._fit import Model
from gbald._model import Learner, Rows, check_estimator, open_rows, train
from gbald._tasks import MULTILABEL, Labels
from gbald._typing import Array, Indices, Metric
from gbald.experiments._engine.measures import measure_classes
from gbald.experiments._engine.problem import Problem
from gbald.kernels import runtime

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
# A timed fit of this length is mostly training steps, and little of it is setting up.
_SECONDS_TO_TIME = 0.5


def is_module(model: Any) -> bool:
    """Tell whether it is a torch module, without importing torch."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def is_network(model: Any) -> bool:
    """Tell whether it is a ``TorchClassifier`` itself; a subclass may fit in its own way."""
    return type(model) is getattr(sys.modules.get("gbald.deep"), "TorchClassifier", None)


def own_model(given: Any, **training: Any) -> Any:
    """Return a study's ``model`` as an estimator; a network is trained with these settings.

    It may be an estimator, a module, a class or function that makes either from no arguments, or
    one that makes a module from ``(input_shape, n_classes)``.
    """
    if callable(given) and not is_module(given):
        parameters = inspect.signature(given).parameters
        required = [
            p for p in parameters.values() if p.default is p.empty and p.kind in _POSITIONAL
        ]
        if required or "input_shape" in parameters:
            return _classifier(given, training)
        # A network is made anew at each fit, so that the seed decides its first weights.
        if is_module(made := given()):
            return _classifier(partial(_ignoring_arguments, given), training)
        given = made
    if is_module(given):
        return _classifier(given, training)
    check_estimator(given)
    return given


def _classifier(network: Any, training: dict[str, Any]) -> Any:
    from gbald.deep import TorchClassifier

    return TorchClassifier(network, **training)


def _ignoring_arguments(make: Callable[[], Any], *_: Any) -> Any:
    return make()


def scorer_named(name: str) -> Callable[[Any, Any, Array], float]:
    """Return one of scikit-learn's scorers, or ours for tags."""
    from sklearn.metrics import average_precision_score, get_scorer

    def over_all_tags(model: Any, x: Any, y: Array) -> float:
        predict = getattr(model, "predict_proba", None) or model.decision_function
        return float(average_precision_score(y.ravel(), predict(x).ravel()))

    return over_all_tags if name == MULTILABEL.default_scoring else get_scorer(name)


class Judge:
    """Fits one model, or with None the built-in one, to sets of labelled rows, and scores it.

    ``labels`` are those of the pool, and then those of the test set.
    """

    def __init__(
        self,
        model: Any,
        problem: Problem,
        labels: Labels,
        scoring: str,
        seed: int,
        metric: Metric = "euclidean",
    ) -> None:
        self._is_built_in, self._metric = model is None, metric
        if model is None:
            from gbald.integrations.sklearn import Classifier, Regressor

            model = Classifier() if labels.task.has_classes else Regressor()
        self.model = _classifier(model, {}) if is_module(model) else model
        check_estimator(self.model)
        if is_network(self.model) and not labels.task.one_class_per_row:
            raise ValueError(f"a torch network is trained on classes, not for {labels.task.name!r}")
        self._x, self._labels, self._seed = problem.x, labels, seed
        self._x_test = problem.x if problem.x_test is None else problem.x_test
        self._y_test = labels.values[-self._x_test.shape[0] :]
        self._scorer = scorer_named(scoring)
        self._latest: tuple[Indices, Learner] | None = None

    def learner(self, rows: Indices) -> Learner:
        """Return the model of these rows. The latest is kept, so that it is fitted once."""
        from sklearn.utils.validation import has_fit_parameter

        if self._latest is None or not np.array_equal(self._latest[0], rows):
            x, others = self._x, None
            if has_fit_parameter(self.model, "unlabeled"):
                others = x[other_rows(x.shape[0], rows)]
            learner = Learner(self.model, x[rows], self._labels.take(rows), self._seed, others)
            self._latest = rows, learner
        return self._latest[1]

    def scores(self, row_sets: Sequence[Indices], more: bool = False) -> list[dict[str, float]]:
        """Return the test ``"score"`` of the model that is trained on each set.

        With ``more``, each also has the further measures of a classifier.
        """
        fits: Any = map(self._fitted, row_sets)
        if is_network(self.model):
            from gbald.deep import side_by_side

            with side_by_side():
                fits = list(fits)
        return [self._tested(fit, more) for fit in fits]

    def _tested(self, fitted: Any, more: bool) -> dict[str, float]:
        measures = measure_classes(fitted, self._x_test, self._y_test) if more else {}
        return {"score": float(self._scorer(fitted, self._x_test, self._y_test)), **measures}

    def _fitted(self, rows: Indices) -> Any:
        if not self._is_built_in:
            return self.learner(rows).fitted
        fitted = copy.copy(self.model)
        fitted.model_ = Model(train(self._pool, self._labels.take(rows), self._seed), self._metric)
        fitted.classes_, fitted.n_features_in_ = self._labels.classes, self._x.shape[1]
        return fitted

    @cached_property
    def _pool(self) -> Rows:
        """The rows, opened once, so that the built-in model builds its graph once."""
        with runtime(None) as run:
            return open_rows(self._x, self._metric, run)

    def seconds_a_fit(self, n_labels: int) -> float:
        """Time a fit and its score. Of a network's steps only a few are taken."""
        from sklearn.base import clone

        rows = np.random.default_rng(0).permutation(self._x.shape[0])[:n_labels]

        def timed(work: Callable[[], Any]) -> float:
            started = time.perf_counter()
            work()
            return time.perf_counter() - started

        if not is_network(self.model):  # The first fit also imports, and builds the pool's graph.
            return min(timed(partial(self.scores, [order])) for order in (rows, rows[::-1]))
        x, y, brief = self._x[rows], self._labels.values[rows], clone(self.model)
        steps = max(self.model.min_steps, self.model.epochs * n_labels / self.model.batch_size)
        brief.set_params(epochs=0, min_steps=1).fit(x, y)  # The first fit also imports.
        taken = 8
        while True:
            seconds = timed(partial(brief.set_params(min_steps=taken).fit, x, y))
            if seconds >= _SECONDS_TO_TIME or taken >= steps:
                return seconds * steps / taken
            taken *= 2

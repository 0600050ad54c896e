"""Wrappers for a user's estimator. They are kept apart because scikit-learn is slow to import."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from gbald._model.outputs import outputs
from gbald._typing import Array, Floats


class Widened(ClassifierMixin, BaseEstimator):
    """Gives probability 0 to the classes, numbered from 0, that ``model`` has not met."""

    def __init__(self, model: Any, n_classes: int) -> None:
        self.model = model
        self.n_classes = n_classes
        self.classes_ = np.arange(n_classes)

    def predict(self, X: Array) -> Array:
        return self.model.predict(X)

    def predict_proba(self, X: Array) -> Floats:
        probs = np.zeros((X.shape[0], self.n_classes))
        probs[:, self.model.classes_] = self.model.predict_proba(X)
        return probs


class EachTag(ClassifierMixin, BaseEstimator):
    """Fits a 0/1 matrix: at once if ``model`` can, else a copy for each tag.

    A tag that is the same on all rows is predicted to stay so, since few models can fit it.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Array, y: Array, **options: Any) -> "EachTag":
        self.classes_, self.usual_ = np.arange(y.shape[1]), y[0]
        self.varied_ = np.flatnonzero((y != y[0]).any(axis=0))
        y = y[:, self.varied_]
        self.joint_ = y.shape[1] > 1 and _takes_tags(self.model)
        targets = [y] if self.joint_ else y.T
        self.fits_ = [clone(self.model).fit(X, target, **options) for target in targets]
        return self

    def predict(self, X: Array) -> Array:
        return self._joined(X, self.usual_, [fit.predict(X) for fit in self.fits_])

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Array) -> Floats:
        tables: list[Any] = [outputs(fit, X) for fit in self.fits_]
        columns = tables if self.joint_ else [table[:, 1] for table in tables]
        return self._joined(X, self.usual_.astype(np.float64), columns)

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Array) -> Floats:
        margins = [fit.decision_function(X) for fit in self.fits_]
        return self._joined(X, np.where(self.usual_, 1e4, -1e4), margins)

    def _joined(self, X: Array, constants: Array, columns: list[Array]) -> Array:
        table = np.tile(constants, (X.shape[0], 1))
        if columns:
            table[:, self.varied_] = np.column_stack(columns)
        return table


def _takes_tags(model: Any) -> bool:
    """Whether the model, or the last step of a pipeline, declares that it fits a matrix of tags."""
    model = model.steps[-1][1] if hasattr(model, "steps") else model
    if hasattr(model, "__sklearn_tags__"):  # From scikit-learn 1.6 on.
        tags = model.__sklearn_tags__()
        return tags.target_tags.multi_output or getattr(tags.classifier_tags, "multi_label", False)
    tags = model._get_tags()
    return bool(tags["multilabel"] or tags["multioutput"] or tags["multioutput_only"])

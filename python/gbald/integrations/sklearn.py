"""The built-in model as scikit-learn estimators."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from gbald._fit import fit
from gbald._frames import check_positions
from gbald._tasks import CLASSIFICATION, MULTILABEL, REGRESSION, Labels, admit_labels
from gbald._typing import Array, Data, Floats, Metric
from gbald._wording import name_some

__all__ = ["Classifier", "Regressor"]


def _column_names(X: Data) -> list[Any] | None:
    """Return the names of a pandas, polars or Arrow table's columns, which may be numbers."""
    names = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if names is None else list(names)


class _Estimator(BaseEstimator):
    metric: Metric
    random_state: int | None
    #: The names of the columns that ``fit`` saw, if it was given a table.
    _columns: list[Any] | None = None

    def _checked_X_y(self, X: Data, y: Data, **options: Any) -> tuple[Any, Array]:
        """Check the arguments of ``fit``, and remember the columns of X."""
        check_positions(X, y=y)
        self._columns = _column_names(X)
        if self._columns and all(isinstance(name, str) for name in self._columns):
            self.feature_names_in_ = np.array(self._columns, object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        X, y = check_X_y(X, y, accept_sparse="csr", **options)
        self.n_features_in_ = X.shape[1]
        return X, y

    def _fit(self, X: Any, labels: Labels, unlabeled: Data | None) -> None:
        if unlabeled is not None and np.shape(unlabeled)[0]:
            parts = [X, self._checked(unlabeled)]
            X = sparse.vstack(parts) if any(map(sparse.issparse, parts)) else np.vstack(parts)
        seed = self.random_state or 0
        self.model_ = fit(X, labels=labels, task=labels.task.name, metric=self.metric, seed=seed)

    def _checked(self, X: Data) -> Any:
        """Return new rows as a matrix, with a table's columns in the order that ``fit`` saw."""
        check_is_fitted(self)
        names, expected = _column_names(X), self._columns
        X = check_array(X, accept_sparse="csr")
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if names is None or expected is None or names == expected:
            return X
        if set(names) != set(expected) or len(set(names)) < len(names):
            raise ValueError(
                f"X has the columns {name_some(map(str, names))}, but {type(self).__name__} was "
                f"fitted to {name_some(map(str, expected))}"
            )
        return X[:, [names.index(name) for name in expected]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, _Estimator):
    """``gbald.fit`` for classes, or for a 0/1 matrix of tags. ``model_`` is the fitted ``Model``.

    Args:
        metric, classes, missing_label: As in ``gbald.fit``.
        random_state: The ``seed`` of ``gbald.fit``.

    Example:
        >>> Classifier().fit([[0], [9]], ["a", "b"], unlabeled=[[1], [8]]).predict([[2]]).tolist()
        ['a']
    """

    def __init__(
        self,
        metric: Metric = "euclidean",
        random_state: int | None = 0,
        *,
        classes: Data | None = None,
        missing_label: Any = None,
    ) -> None:
        self.metric = metric
        self.random_state = random_state
        self.classes = classes
        self.missing_label = missing_label

    def fit(self, X: Data, y: Data, unlabeled: Data | None = None) -> Classifier:
        """``unlabeled`` are further rows of the pool, which the model also learns from."""
        y = y.toarray() if sparse.issparse(y) else y
        has_tags = np.asarray(y).shape[1:] > (1,)
        X, y = self._checked_X_y(X, y, multi_output=has_tags)
        task = MULTILABEL if has_tags else CLASSIFICATION
        if y.dtype.kind == "f":
            check_classification_targets(y)
        labels = admit_labels(np.arange(len(y)), y, len(y), task, self.classes, self.missing_label)
        self._fit(X, labels, unlabeled)
        self.classes_ = self.model_.classes
        if has_tags and labels.width == 2:
            # scikit-learn's scorers take any two classes for a binary problem, and would drop the
            # first tag's column. They understand a row of possible values for each tag.
            self.classes_ = np.array([[0, 1], [0, 1]])
        return self

    def predict(self, X: Data) -> Array:
        X = self._checked(X)
        return self.model_.predict(X)

    def predict_proba(self, X: Data) -> Floats:
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _more_tags(self) -> dict[str, bool]:  # scikit-learn reads this before version 1.6.
        return {"multilabel": True}


class Regressor(RegressorMixin, _Estimator):
    """``gbald.fit`` for measurements, with the arguments of ``Classifier`` except ``classes``."""

    def __init__(
        self,
        metric: Metric = "euclidean",
        random_state: int | None = 0,
        *,
        missing_label: Any = None,
    ) -> None:
        self.metric = metric
        self.random_state = random_state
        self.missing_label = missing_label

    def fit(self, X: Data, y: Data, unlabeled: Data | None = None) -> Regressor:
        X, y = self._checked_X_y(X, y, y_numeric=True)
        labels = admit_labels(np.arange(len(y)), y, len(y), REGRESSION, None, self.missing_label)
        self._fit(X, labels, unlabeled)
        return self

    def predict(self, X: Data, return_std: bool = False) -> Any:
        X = self._checked(X)
        return self.model_.predict(X, return_std)

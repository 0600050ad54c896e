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
from gbald._tasks import TaskName
from gbald._typing import Array, Data, Floats, Metric

__all__ = ["Classifier", "Regressor"]


class _Estimator(BaseEstimator):
    def __init__(self, metric: Metric = "euclidean", random_state: int | None = 0) -> None:
        self.metric = metric
        self.random_state = random_state

    def _fit(self, X: Any, y: Array, unlabeled: Data | None, task: TaskName) -> None:
        self.n_features_in_ = X.shape[1]
        if unlabeled is not None and np.shape(unlabeled)[0]:
            parts = [X, self._checked(unlabeled)]
            X = sparse.vstack(parts) if any(map(sparse.issparse, parts)) else np.vstack(parts)
        seed = self.random_state or 0
        self.model_ = fit(X, np.arange(len(y)), y, task=task, metric=self.metric, seed=seed)

    def _checked(self, X: Data) -> Any:
        check_is_fitted(self)
        X = check_array(X, accept_sparse="csr")
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, _Estimator):
    """``gbald.fit`` for classes, or for a 0/1 matrix of tags. ``model_`` is the fitted ``Model``.

    Args:
        metric, random_state: The ``metric`` and ``seed`` of ``gbald.fit``.

    Example:
        >>> Classifier().fit([[0], [9]], ["a", "b"], unlabeled=[[1], [8]]).predict([[2]]).tolist()
        ['a']
    """

    def fit(self, X: Data, y: Data, unlabeled: Data | None = None) -> Classifier:
        """``unlabeled`` are further rows of the pool, which the model also learns from."""
        y = y.toarray() if sparse.issparse(y) else y
        tags = np.asarray(y).shape[1:] > (1,)
        X, y = check_X_y(X, y, accept_sparse="csr", multi_output=tags)
        check_classification_targets(y)
        self._fit(X, np.asarray(y), unlabeled, "multilabel" if tags else "classification")
        self.classes_ = self.model_.classes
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

    def _more_tags(self) -> dict[str, bool]:  # Read before scikit-learn 1.6.
        return {"multilabel": True}


class Regressor(RegressorMixin, _Estimator):
    """``gbald.fit`` for measurements, with the arguments of ``Classifier``."""

    def fit(self, X: Data, y: Data, unlabeled: Data | None = None) -> Regressor:
        X, y = check_X_y(X, y, accept_sparse="csr", y_numeric=True)
        self._fit(X, np.asarray(y), unlabeled, "regression")
        return self

    def predict(self, X: Data, return_std: bool = False) -> Any:
        X = self._checked(X)
        return self.model_.predict(X, return_std)

"""A query function for modAL. It does not import modAL."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from gbald._checks import as_array, as_matrix
from gbald._select import select
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.integrations._hosts import predictions_for
from gbald.strategies import Strategy

__all__ = ["query"]


def query(
    learner: Any,
    X_pool: Data,
    n_instances: int = 1,
    *,
    strategy: str | Strategy = "auto",
    metric: Metric = "euclidean",
    seed: int = 0,
) -> tuple[Indices, Floats]:
    """Pass this as ``query_strategy``, through ``functools.partial`` for other settings.

    The learner's training rows count as labelled. A committee's learners give the draws of BALD
    methods. Where the rows are texts, distances are between their TF-IDF vectors.

    Returns:
        Rows of ``X_pool`` and their scores.
    """
    members = getattr(learner, "learner_list", None)
    first = members[0] if members else learner
    X_training = getattr(first, "X_training", None)
    size = X_pool.shape[0] if hasattr(X_pool, "shape") else len(X_pool)
    options: dict[str, Any] = {"strategy": strategy, "metric": metric, "seed": seed}
    if X_training is not None:
        labels = _classes(first.y_training)
        options |= {"labeled": np.arange(size, size + len(labels)), "labels": labels}
    if X_training is not None or _is_fitted(getattr(first, "estimator", None)):
        model = learner if members else learner.estimator
        options["probs"] = predictions_for(strategy, model, members, X_pool)
    X = _joined([X_pool] if X_training is None else [X_pool, X_training])
    picks = select(X, n_instances, candidates=np.arange(size), **options)
    return picks.indices.copy(), picks.scores.copy()


def _is_fitted(estimator: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return True


def _classes(y: Data) -> Array:
    """Return one class a row, from a list of classes, a column of them, or one-hot rows."""
    labels = as_array(y, "y_training")
    if labels.ndim != 2 or labels.shape[1] == 1:
        return labels.ravel()
    if not ((labels == 1).sum(axis=1) == 1).all() or not np.isin(labels, (0, 1)).all():
        raise ValueError("y_training must hold one class a row; for tags call gbald.select")
    return labels.argmax(axis=1)


def _joined(parts: list[Any]) -> Data:
    """The pool and the training rows, one below the other, as ``select`` takes them."""
    if any(sparse.issparse(part) for part in parts):
        return sparse.vstack([sparse.csr_matrix(part) for part in parts], "csr")
    if all(hasattr(part, "iloc") and part.ndim == 2 for part in parts):
        return sys.modules["pandas"].concat(parts, ignore_index=True)
    if not hasattr(parts[0], "columns") and isinstance(next(iter(parts[0]), None), str):
        from sklearn.feature_extraction.text import TfidfVectorizer

        return TfidfVectorizer().fit_transform([text for part in parts for text in part])
    return np.concatenate(list(map(as_matrix, parts, ("X_pool", "X_training"))))

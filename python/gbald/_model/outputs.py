"""The predictions of a fitted scikit-learn estimator, in one shape for every task."""

from typing import Any

import numpy as np

from gbald._tasks import CLASSIFICATION, Task
from gbald._typing import Data, Floats


def outputs(fitted: Any, x: Data, task: Task = CLASSIFICATION) -> Floats | None:
    """(N, C) probabilities or (N, 1) values; None from a classifier that has no probabilities."""
    if not task.has_classes:
        return np.asarray(fitted.predict(x), np.float64).reshape(-1, 1)
    if not hasattr(fitted, "predict_proba"):
        return None
    probs = fitted.predict_proba(x)
    if isinstance(probs, list):  # Forests and MultiOutputClassifier give a table for each tag.
        pairs = zip(probs, fitted.classes_, strict=True)
        return np.column_stack([table @ (np.asarray(seen) == 1) for table, seen in pairs])
    return np.asarray(probs)

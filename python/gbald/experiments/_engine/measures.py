"""Further measures of a classifier. Accuracy alone hides how it does on a rare class."""

from __future__ import annotations

from typing import Any

import numpy as np

from gbald._typing import Floats, Indices

#: The title of each measure, by the name under which it is saved.
MEASURES = {
    "roc_auc": "area under the ROC curve",
    "balanced_accuracy": "balanced accuracy",
    "confidence": "confidence",
}


def measure_classes(fitted: Any, x: Any, truth: Indices) -> dict[str, float]:
    """Return those of the ``MEASURES`` that the model allows. Classes are numbered from 0."""
    found = {}
    if hasattr(fitted, "predict_proba"):
        probs = np.asarray(fitted.predict_proba(x))
        guesses = probs.argmax(axis=1)
        found = {"roc_auc": area_under_curve(probs, truth), "confidence": probs.max(axis=1).mean()}
    else:
        guesses = fitted.predict(x)
    recalls = [np.mean(guesses[truth == code] == code) for code in np.unique(truth)]
    found["balanced_accuracy"] = np.mean(recalls)
    return {name: float(value) for name, value in found.items()}


def area_under_curve(probs: Floats, truth: Indices) -> float:
    """Return the area for each class against the rest, averaged over the classes in ``truth``."""
    from scipy.stats import rankdata

    areas = []
    for code in np.unique(truth):
        is_member = truth == code
        inside, outside = is_member.sum(), len(truth) - is_member.sum()
        pairs_in_order = rankdata(probs[:, code])[is_member].sum() - inside * (inside + 1) / 2
        areas.append(pairs_in_order / (inside * outside) if outside else 0.5)
    return float(np.mean(areas))

"""Further measures of a classifier, and the measure of a search for the best values.

Accuracy alone hides how a classifier does on a rare class.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from gbald._tasks import TaskName, as_task
from gbald._typing import Floats, Indices

#: The targets of a search in a regression, with their directions.
DIRECTIONS = {"highest": 1, "lowest": -1}
#: The title of each measure, by the name under which it is saved.
MEASURES = {
    "roc_auc": "area under the ROC curve",
    "balanced_accuracy": "balanced accuracy",
    "confidence": "confidence",
}


def search_scoring(task: TaskName) -> str:
    """Return the name of the score of a search for a target."""
    return "recall" if as_task(task).has_classes else "share of the best rows found"


def share_of_best(values: Floats, measured: Indices, top: float) -> float:
    """Return how many of the highest ``values``, a share ``top`` of them, have been measured.

    It compares values and not rows, as MolPAL does (Graff, Shakhnovich and Coley, 2021). So of the
    rows that tie at the cut-off any will do, but only as many count as there are places for.
    """
    count = max(round(top * len(values)), 1)
    best = Counter(np.sort(values)[-count:].tolist())
    return (best & Counter(values[measured].tolist())).total() / count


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

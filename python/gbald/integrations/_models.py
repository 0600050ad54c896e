"""Predictions from another library's classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._typing import Data, Floats
from gbald.strategies._base import Strategy
from gbald.strategies._registry import resolve


def predictions_for(
    strategy: str | Strategy, model: Any, members: Sequence[Any] | None, X: Data
) -> Floats | None:
    """What the strategy needs of a fitted model; None where the built-in head must stand in.

    Draws come from the ``members`` of an ensemble, which must all know the same classes.
    """
    needs = getattr(resolve(strategy), "needs", "predictions")
    if needs == "predictions" and hasattr(model, "predict_proba"):
        probs = np.asarray(model.predict_proba(X))
        return probs if probs.shape[1] > 1 else None  # One column is one class, not a sigmoid.
    if needs == "draws" and members and all(hasattr(one, "predict_proba") for one in members):
        draws = [np.asarray(one.predict_proba(X)) for one in members]
        if len({draw.shape for draw in draws}) > 1:
            raise ValueError("the ensemble's members know different classes; fit them on the same")
        return np.stack(draws, axis=1) if draws[0].shape[1] > 1 else None
    return None

"""Predictions from the classifier that another library has fitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._model import outputs
from gbald._typing import Data, Floats
from gbald.strategies import Strategy, resolve


def predictions_for(
    strategy: str | Strategy, model: Any, members: Sequence[Any] | None, X: Data
) -> Floats | None:
    """Return the predictions that a strategy needs, or None if gbald must fit its own model.

    Draws come from the ``members`` of an ensemble, which must all know the same classes.
    """
    needs = getattr(resolve(strategy), "needs", "predictions")
    if needs == "nothing":
        return None
    models = (members or []) if needs == "draws" else [model]
    tables = [table for one in models if (table := outputs(one, X)) is not None]
    if not tables or len(tables) < len(models):  # Some give no probabilities.
        return None
    if len({table.shape for table in tables}) > 1:
        raise ValueError("the ensemble's members know different classes; fit them on the same")
    if tables[0].shape[1] == 1:  # The model has seen only one class.
        return None
    return np.stack(tables, axis=1) if needs == "draws" else tables[0]

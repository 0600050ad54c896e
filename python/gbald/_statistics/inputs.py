"""Checks of the arguments that these calls share."""

from typing import Any

import numpy as np

from gbald._checks import as_array, as_number
from gbald._typing import Array, Data


def as_outcomes(value: Data, name: str) -> Array:
    """Check that there is a 0 or a 1 for each row, and return them as booleans."""
    values = as_array(value, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value a row, but its shape is {values.shape}")
    for position, cell in enumerate(values.tolist()):
        if not (isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1)):
            raise ValueError(f"{name} must hold only 0 and 1, but entry {position} is {cell!r}")
    return values.astype(bool)


def as_level(value: Any, name: str, usual: float = 0.95) -> float:
    """Check a probability that may be neither 0 nor 1. Messages give ``usual`` as an example."""
    if not 0 < as_number(value, name) < 1:
        raise ValueError(f"{name} must be above 0 and below 1, such as {usual}, not {value}")
    return float(value)


def as_recall(value: Any) -> float:
    """Check a share of the relevant rows, which may be 1."""
    if not 0 < as_number(value, "recall") <= 1:
        raise ValueError(f"recall must be above 0 and at most 1, such as 0.95, not {value}")
    return float(value)

"""Weights of rows in a sum of squared distances, and samples that stand for such a sum."""

import numpy as np

from gbald._checks import as_row_values
from gbald._typing import Data, Floats, Indices
from gbald.kernels.allowance import UNLIMITED, Allowance


def as_shares(weights: Data | None, size: int) -> tuple[Floats, float]:
    """The user's weights as shares of the largest, which cannot overflow, and that largest one."""
    if weights is None:
        return np.ones(size), 1.0
    values = as_row_values(weights, "weights")
    if len(values) != size:
        raise ValueError(f"weights has {len(values)} values, but X has {size} rows")
    if size and not values.any():
        raise ValueError("weights are all 0; give at least one row a weight")
    heaviest = float(values.max(initial=0))
    return values / heaviest, heaviest


def sample_by_distance(
    weights: Floats,
    squares: Floats,
    size: int,
    seed: int,
    budget: Allowance = UNLIMITED,
    n: int = 0,
) -> tuple[Indices, Floats]:
    """Up to ``size`` ascending rows, with weights that keep every weighted sum unbiased.

    Half of a row's chance comes from its weight, and half from its weight times its squared
    distance to some centre. So a small cluster far from the rest is not missed. That is the
    lightweight coreset of Bachem, Lucic and Krause (arXiv 1702.08248). The rows that suit
    the ``n`` picks of a ``budget`` get better chances.
    """
    rows = np.flatnonzero(weights)
    mean_square = np.average(squares[rows], weights=weights[rows]) or 1.0
    boosts = 1 + squares / mean_square
    sample, chances = budget.sample_to_cover(rows, weights[rows] * boosts[rows], n, size, seed)
    return sample, chances / boosts[sample]

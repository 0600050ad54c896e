"""What several strategies use, and is no method itself: samples, scales and trees."""

from gbald.strategies._shared.axes import centre_and_scale, principal_axes
from gbald.strategies._shared.copies import best_apart, distance_quantiles, first_apart
from gbald.strategies._shared.sampling import (
    distance_blocks,
    generator,
    plus_plus,
    require_small,
    working_rows,
)
from gbald.strategies._shared.ward import ward_children

__all__ = [
    "best_apart",
    "centre_and_scale",
    "distance_blocks",
    "distance_quantiles",
    "first_apart",
    "generator",
    "plus_plus",
    "principal_axes",
    "require_small",
    "ward_children",
    "working_rows",
]

"""The space in which ``auto`` measures distance, fitted to a sample of the pool.

Raw Euclidean distance fails in three common ways, and each has a step here:

1. A column in large units drowns the others, so rows are scaled as they are for a model.
2. Minor directions are mostly noise, so only the leading principal components are kept.
3. In high dimension rows near the mean are close to everything, and would be picked although
   they are typical of nothing. So rows are compared by their direction from the mean. In low
   dimension, where length matters too, the viewpoint is lifted away from the data.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gbald._model import scaled_sample
from gbald._typing import Floats, Indices
from gbald.kernels import Points
from gbald.strategies._pool import Pool
from gbald.strategies._shared import principal_axes

#: The directions have a component for every two labels, within these bounds.
LEAST_COMPONENTS, MOST_COMPONENTS = 32, 128

_TYPICAL_ROWS = 1024
#: While the axes are fitted, a scaled value is cut off here, so that one wild cell gets no axis.
_FARTHEST = 3.0


@dataclass(frozen=True)
class Directions:
    """A map from rows to unit vectors."""

    origin: Floats  # (D,) the mean row
    axes: Floats  # (components, D)
    lift: float

    def __call__(self, points: Points) -> Floats:
        """(len(points), components + 1) coordinates; copies of a row get the same ones."""
        plane = points.project(self.origin, self.axes)
        if not -1e30 <= plane.min(initial=0) <= plane.max(initial=0) <= 1e30:
            plane = np.nan_to_num(plane).clip(-1e30, 1e30)
        lifted = np.empty((len(plane), len(self.axes) + 1))
        lifted[:, :-1], lifted[:, -1] = plane, self.lift
        lifted /= np.sqrt(np.einsum("ij,ij->i", lifted, lifted))[:, None]
        return lifted


def fit_directions(points: Points, components: int, seed: int) -> Directions:
    scaling, values = scaled_sample(points, seed)
    axes, lift = _axes_and_lift(values, components, seed)
    return Directions(scaling.origin, axes / scaling.units, lift)


def whole_directions(points: Points, components: int, seed: int) -> Callable[[Points], Floats]:
    """Return a map from rows to float32 vectors, by steps 1 and 3. Their lengths are not 1."""
    scaling, values = scaled_sample(points, seed)
    _, lift = _axes_and_lift(values, components, seed)

    def lifted(rows: Points) -> Floats:
        vectors = np.empty((len(rows), rows.columns + 1), np.float32)
        vectors[:, -1] = lift
        for places, block in rows.blocks():
            vectors[places, :-1] = scaling(block)
        return vectors

    return lifted


def directions_of(features: Floats, typical: Indices, components: int, pool: Pool) -> Floats:
    """Return the unit vectors of rows that are scaled already, of which some are ``typical``."""
    values = features[typical[:_TYPICAL_ROWS]].clip(-_FARTHEST, _FARTHEST)
    mean = values.mean(axis=0)
    axes, lift = _axes_and_lift(values - mean, components, pool.seed)
    return Directions(mean, axes, lift)(pool.points.at(features))


def _axes_and_lift(centred: Floats, components: int, seed: int) -> tuple[Floats, float]:
    axes, variances = principal_axes(centred, components, seed)
    total = float(variances.sum()) or 1.0
    dimension = max(total**2 / (float(np.square(variances).sum()) or 1.0), 1.0)
    return axes / total**0.5, (3 / dimension) ** 2

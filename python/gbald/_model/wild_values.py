"""Labels of a regression that are wildly wrong, such as a value that has lost its decimal point.

Least squares would follow one such value everywhere. A value is called wild only if it stands
alone: a long tail of large values is left as it is.
"""

from dataclasses import replace

import numpy as np

from gbald._model.rows import Matrix, square_distances
from gbald._tasks import Labels
from gbald._typing import Floats, Indices

#: With fewer labels than this, none is called wild. Nor is more than one in this many.
_LEAST_LABELS, _ONE_IN = 8, 20
#: An outlier is this many times the median, and its square outweighs up to this many other squares.
_TIMES_MEDIAN, _OUTWEIGHED = 10, 100


def clip_wild_values(labels: Labels) -> Labels:
    """Move values that lie far from all others to the edge of the rest."""
    far = _outliers(_from_median(labels.values))
    if not len(far):
        return labels
    rest = np.delete(labels.values, far)
    return replace(labels, values=labels.values.clip(rest.min(), rest.max()))


def wild_labels(values: Floats, predicted: Floats, variances: Floats, features: Matrix) -> Indices:
    """Return the positions of the values that lie far from their held-out predictions.

    A value is believed if the nearest other labelled row has a similar one.
    """
    errors = np.abs(values - predicted)
    if not len(far := _outliers(errors / np.sqrt(variances))):
        return far
    if not np.median(_from_median(values)):  # Where most values are equal, any other stands out.
        return far[:0]
    squares = square_distances(features[far], features)
    squares[squares < 1e-9] = np.inf  # The row itself and its copies are no second opinion.
    neighbours = values[squares.argmin(axis=1)]
    return far[np.abs(values[far] - neighbours) > errors[far] / 2]


def _from_median(values: Floats) -> Floats:
    return np.abs(values - np.median(values)) if len(values) else values


def _outliers(distances: Floats) -> Indices:
    """Return the positions of the few distances that dwarf all the others."""
    order = np.argsort(-distances, kind="stable")
    if len(order) >= _LEAST_LABELS and (median := np.median(distances)) > 0:
        for count in range(max(len(order) // _ONE_IN, 1), 0, -1):
            smallest, rest = distances[order[count - 1]], distances[order[count:]]
            if smallest > _TIMES_MEDIAN * median:
                squares_of_rest = np.square(rest / smallest).mean() * min(len(rest), _OUTWEIGHED)
                if squares_of_rest < 1:
                    return order[:count]
    return order[:0]

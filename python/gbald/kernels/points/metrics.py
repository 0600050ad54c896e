"""One object for each metric. The core mirrors them in ``cpp/src/metric.cpp``.

``Points`` work with one distance for each metric, and mostly with its square. Under the cosine
metric that is the Euclidean distance between unit rows. ``reported`` turns it into the units in
which users give a radius and read a distance.
"""

import math
from typing import Any

from gbald._checks import check_choice
from gbald._typing import Floats


class Metric:
    """How rows are compared. The methods that take arrays also take tensors."""

    name: str
    #: Whether the distance is Euclidean. That permits trees, projections, means and k-means.
    euclidean: bool
    #: Whether rows are first scaled to length 1.
    unit_rows = False
    allows_negatives = True
    #: The p of the p-norm of two rows' difference, from which their distance follows.
    order: int

    def from_norms(self, norms: Any, both_sums: Any) -> Any:
        """Distances, from the norms of differences and the sums of the values of both rows."""
        return norms

    def reported(self, distances: Floats) -> Floats:
        """Distances between points in the metric's own units. It may overwrite them."""
        return distances

    def squared_radius(self, radius: float) -> float:
        """The largest squared distance between points that is within ``radius``."""
        square = radius * radius
        while square < math.inf and math.sqrt(math.nextafter(square, math.inf)) <= radius:
            square = math.nextafter(square, math.inf)
        return square

    @property
    def of_values(self) -> "Metric":
        """The metric that compares the results of ``Points.values``, which are already scaled."""
        return EUCLIDEAN if self.euclidean else self

    def require_euclidean(self, user: str, advice: str = "use 'euclidean' or 'cosine'") -> None:
        if not self.euclidean:
            raise ValueError(f"{user} cannot use metric={self.name!r}; {advice}")

    def __reduce__(self) -> tuple[Any, ...]:
        return metric_named, (self.name,)


class _Euclidean(Metric):
    name, euclidean, order = "euclidean", True, 2


class _Cosine(Metric):
    """1 − cos, which is half the squared distance between unit rows."""

    name, euclidean, order = "cosine", True, 2
    unit_rows = True

    def reported(self, distances: Floats) -> Floats:
        distances *= distances / 2
        return distances

    def squared_radius(self, radius: float) -> float:
        # Scaling rounds the rows. The margin keeps a multiple of a row within a radius of 0.
        distance = math.sqrt(2 * radius) + 1e-14
        return distance * distance


class _Manhattan(Metric):
    """Σ|a − b|."""

    name, euclidean, order = "manhattan", False, 1


class _Hamming(Metric):
    """The number of columns that differ."""

    name, euclidean, order = "hamming", False, 0


class _Tanimoto(Metric):
    """1 − Σmin / Σmax, and 0 between two rows of zeros."""

    name, euclidean, order = "tanimoto", False, 1
    allows_negatives = False

    def from_norms(self, norms: Any, both_sums: Any) -> Any:
        twice_max = (both_sums + norms).clip(min=math.ulp(0))  # It is 0 for two rows of zeros.
        return (2 * norms / twice_max).clip(max=1)


EUCLIDEAN = _Euclidean()
_METRICS = {m.name: m for m in (EUCLIDEAN, _Cosine(), _Manhattan(), _Hamming(), _Tanimoto())}
_METRICS["jaccard"] = _METRICS["tanimoto"]


def metric_named(name: str) -> Metric:
    check_choice(name, "metric", _METRICS)
    return _METRICS[name]

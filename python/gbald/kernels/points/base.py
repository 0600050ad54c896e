"""Checked rows under a metric: what every geometric kernel takes."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, NoReturn, get_args

import numpy as np

from gbald import _core
from gbald._checks import as_count, check_choice
from gbald._typing import Array, Floats, Indices, Method
from gbald.kernels.allowance import UNLIMITED, Allowance
from gbald.kernels.points.metrics import EUCLIDEAN, Metric
from gbald.kernels.points.run import Runtime

#: ``blocks`` holds about this many values at a time.
BLOCK_CELLS = 1 << 18

CoverageKernel = Literal["gaussian", "likelihood", "ball", "quadratic"]
#: (queries, k) rows and their squared distances, which are the ones that decided.
Nearest = tuple[Indices, Floats]
#: The picks of a greedy search, their scores, and the best rows before any geodesic step.
Picks = tuple[Indices, Floats, Indices]
#: step(block, its first row, its state or None) -> (result, its next state)
BlockStep = Callable[[Any, int, Any], tuple[Any, Any]]


class Neighbors(NamedTuple):
    """The result of ``knn``.

    Attributes:
        indices: (queries, k) int64 rows of ``X``.
        distances: (queries, k) float64, ascending.
    """

    indices: Indices
    distances: Floats


class Clustering(NamedTuple):
    """The result of ``kmeans``.

    Attributes:
        centers: (k, D) float64.
        labels: (N,) int64: the nearest centre of each row. Ties go to the lower centre.
        inertia: The weighted sum of the squared distances from the rows to their centres.
    """

    centers: Floats
    labels: Indices
    inertia: float


class NearPairs(NamedTuple):
    """Query q is near the ascending ``rows[starts[q] : starts[q + 1]]``."""

    starts: Indices
    rows: Array
    squares: Floats


class CoverageProblem(NamedTuple):
    """How some points are to be covered. ``cover`` describes the objective."""

    weights: Floats
    offered: Points
    centres: Points
    kernel: CoverageKernel
    radius: float
    eta: float = 1.0
    #: Whether gains count only the pairs of a neighbour graph, which takes near linear time.
    on_graph: bool = False
    #: What may be picked of ``offered``. Each step then takes the largest gain per cost that fits.
    budget: Allowance = UNLIMITED
    #: If given, the picks and the budget go by item, and item i is the offered points from
    #: ``item_starts[i]`` up to ``item_starts[i + 1]``.
    item_starts: Indices | None = None


class Points(ABC):
    """A view of finite rows under a metric. Under the cosine metric they read as unit rows.

    Distances are those of the metric, and Euclidean between unit rows under the cosine. Ties go to
    the lower row. Nothing is copied until ``values`` is called.

    A back end needs only the abstract methods. Every other kernel is passed on to ``_fallback``,
    and so to the core, unless the back end has a version of its own.
    """

    columns: int
    metric: Metric
    run: Runtime

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Indices) -> Points:
        """A view of those rows, numbered from 0 in that order."""

    @abstractmethod
    def values(self) -> Floats:
        """A (rows, columns) float64 copy."""

    def at(self, values: Floats, metric: Metric = EUCLIDEAN) -> Points:
        """Other points, such as cluster centres or projections, unchecked and on the host."""
        from gbald.kernels.points.native import points_at  # That module needs this class first.

        return points_at(values, self.run, metric)

    def like(self, values: Floats) -> Points:
        """The same, for ``values`` of points that are to be compared with these."""
        return self.at(values, self.metric.of_values)

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Points]]:
        """The rows in order, a few megabytes at a time if each needs ``width`` values."""
        step = max(BLOCK_CELLS // (width or self.columns), 1)
        for start in range(0, len(self), step):
            stop = min(start + step, len(self))
            yield slice(start, stop), self.take(np.arange(start, stop))

    def parts(self) -> Iterator[tuple[slice, Points]]:
        """The rows in order, as many at a time as are in memory together."""
        yield slice(0, len(self)), self

    def per_row(self, compute: Callable[[Points], Array]) -> Array:
        """``compute(self)``, for a picklable function whose result for a row depends on it alone.

        On a streamed pool this is one pass, and runs where the blocks are.
        """
        return compute(self)

    def loaded(self) -> Points:
        """The same rows, in memory."""
        return self

    def indexed(self) -> Points:
        """The same points, which keep whatever makes many searches among them faster."""
        return self

    def mean(self, weights: Floats | None = None) -> Floats:
        """The mean row. It is rounded so that neither blocks nor a shift of the data show."""
        origin = self.take(np.zeros(1, np.int64)).values()[0]
        total, _ = self._scan(functools.partial(_sum_block, origin, weights), np.add)
        mantissa, exponent = np.frexp(total / (len(self) if weights is None else weights.sum()))
        return origin + np.ldexp(np.round(mantissa * 2**27), exponent - 27)

    def distances(self, other: Points) -> Floats:
        """The (len(self), len(other)) float64 distances, to about four digits; 0 for copies."""
        return self._fallback().distances(other)

    def exact_squares(self, other: Points | None) -> Floats:
        """The squared distances that decide exact searches: to ``other``, or among these rows."""
        return self._fallback().exact_squares(other)

    def project(self, origin: Floats, directions: Floats) -> Floats:
        """``(values - origin) @ directions.T`` to float32 rounding, whatever the other rows."""
        return self._fallback().project(origin, directions)

    def first_copies(self) -> Indices:
        """For each row, the lowest row with the same values."""
        return self._fallback().first_copies()

    def neighbors(
        self, k: int, queries: Points | None = None, method: Method = "exact", seed: int = 0
    ) -> Neighbors:
        """The ``k`` nearest of these rows to each query, or to each row of the others."""
        if queries is not None:
            self.check_columns(queries, "queries")
        k = self._checked_k(k, method, own_rows=queries is None)
        rows, squares = self._nearest(k, queries, method, seed)
        return Neighbors(rows, np.sqrt(squares, out=squares))

    def tour_scores(self, k: int, method: Method = "auto", seed: int = 0) -> Floats:
        """Σd² / Σd over each row's ``k`` nearest other rows, or 0 if all are copies of it."""
        return self._tour_scores(self._checked_k(k, method, own_rows=True), method, seed)

    def pairs_within(self, queries: Points, square: float, most: int) -> NearPairs | None:
        """The rows within that squared distance of each query; None beyond ``most`` pairs."""
        return self._fallback().pairs_within(queries, square, most)

    def first_within(self, queries: Points, square: float) -> Indices:
        """For each query, the lowest row within that squared distance, or -1."""
        return self._fallback().first_within(queries, square)

    def originals(self, square: float) -> Indices:
        """For each row, the lowest kept row within that squared distance. See find_duplicates."""
        return self._fallback().originals(square)

    def farthest(self, centres: Points, n: int, eta: float) -> Picks:
        """``n`` times, the row x farthest from the centres and picks, with its squared distance.

        With ``eta`` < 1 the pick is the free row nearest to prev + eta (x − prev), where prev is
        the last pick, and at first the last centre. There must be a centre.
        """
        return self._fallback().farthest(centres, n, eta)

    def farthest_within(self, centres: Points, n: int, budget: Allowance) -> Picks:
        """Up to ``n`` times, the row with the largest such distance per cost that still fits."""
        return self._fallback().farthest_within(centres, n, budget)

    def greedy_coverage(self, problem: CoverageProblem, n: int) -> Picks:
        """Up to ``n`` of the offered points to cover these rows, for as long as any gains."""
        return self._fallback().greedy_coverage(problem, n)

    def gaussian_gains(
        self, weights: Floats, covered: Floats, offered: Points, radius: float
    ) -> Floats:
        """The gain of each offered row over these rows, as in ``cover`` with c_i = ``covered``."""
        return self._fallback().gaussian_gains(weights, covered, offered, radius)

    def kmeans(self, k: int, seed: int, iterations: int = 20) -> Clustering:
        """Lloyd's algorithm from a greedy k-means++ start, in O(iterations N k D).

        There are fewer than ``k`` centres when there are fewer distinct rows.
        """
        return self._fallback().kmeans(k, seed, iterations)

    def kmeans_start(self, weights: Floats, k: int, seed: int) -> Floats:
        """The values of up to ``k`` distinct rows that have a weight, by greedy k-means++."""
        return self._fallback().kmeans_start(weights, k, seed)

    def lloyd(self, start: Floats, weights: Floats, iterations: int) -> Clustering:
        """Lloyd's algorithm from those centres. An empty cluster keeps its centre."""
        return self._fallback().lloyd(start, weights, iterations)

    def check_columns(self, other: Points, name: str, own_name: str = "X") -> None:
        if other.columns != self.columns:
            raise ValueError(
                f"{name} has {other.columns} columns, but {own_name} has {self.columns}"
            )

    def check(self) -> None:  # noqa: B027
        """Raise for a bad value now, if the rows have not all been read yet."""

    def prefetch(self, rows: Callable[[], Indices]) -> None:  # noqa: B027
        """A hint that ``rows()`` will be wanted, which may save a pass over a file."""

    # What follows is for the implementations alone.

    def _fallback(self) -> Points:
        """The same points on the back end that runs the kernels which this one lacks."""
        return self.like(self.values())

    def _nearest(self, k: int, queries: Points | None, method: Method, seed: int) -> Nearest:
        return self._fallback()._nearest(k, queries, method, seed)

    def _tour_scores(self, k: int, method: Method, seed: int) -> Floats:
        return self._fallback()._tour_scores(k, method, seed)

    def _sum_offsets(self, origin: Floats, weights: Floats | None) -> Floats:
        sums = []
        for rows, block in self.blocks():
            offsets = block.values() - origin
            if weights is not None:
                offsets *= weights[rows, None]
            sums.append(offsets.sum(axis=0))
        return np.sum(sums, axis=0)

    def _beside(self, other: Points) -> Points:
        """The points of ``other``, where these are."""
        return other.like(other.values())

    def _scan(
        self, step: BlockStep, merge: Callable[[Any, Any], Any], state: Any = None
    ) -> tuple[Any, Any]:
        """Merge the results of ``step`` over the stored blocks. In memory there is one.

        Also returns a state that the next scan of the same view can be given.
        """
        return step(self, 0, state)

    def _checked_k(self, k: int, method: Method, own_rows: bool) -> int:
        check_choice(method, "method", get_args(Method))
        if method in ("tree", "approximate"):
            self.metric.require_euclidean(f"method={method!r}", "use method='exact'")
        k = as_count(k, "k", 1)
        most = max(len(self) - 1, 0) if own_rows else len(self)
        if k > most:
            raise ValueError(
                f"k={k} is too large: X has {len(self)} rows, so there are at most {most} "
                "neighbours"
            )
        return k


def refuse_row(values: Floats, row: int, name: str, metric: Metric) -> NoReturn:
    """Say what is wrong with the float64 ``values`` of a row that failed the check."""
    if not np.isfinite(values).all():
        column = int(np.isfinite(values).argmin())
        kind = "NaN" if np.isnan(values[column]) else "an infinity"
        fault = f"{kind} in row {row}, column {column}; fill it or drop the row"
    elif np.abs(values).max() > _core.MAX_MAGNITUDE:
        fault = f"a value beyond {_core.MAX_MAGNITUDE:g} in row {row}; scale the data down"
    elif not metric.allows_negatives:
        column = int((values < 0).argmax())
        fault = (
            f"a negative value, {values[column]:g}, in row {row}, column {column}. The "
            f"{metric.name} metric is for bits and counts; for signed values use 'cosine' or "
            "'manhattan'. Reading a table centres its columns, so give bits as an array or .npy"
        )
    else:
        fault = f"length zero in row {row}, so its cosine is undefined; drop it or use 'euclidean'"
    raise ValueError(f"{name} has {fault}")


def without_own(rows: Any, squares: Any, own: Any) -> Any:
    """The k + 1 nearest to the rows ``own``, as arrays or tensors, less each row itself.

    If lower copies have crowded it out, the last one goes.
    """
    dropped = rows == own[:, None]
    dropped[:, -1] |= ~dropped.any(1)
    return rows[~dropped].reshape(len(own), -1), squares[~dropped].reshape(len(own), -1)


def shortened(values: Any, bits: int) -> Any:
    """Float64 values rounded to that many bits, which hides the order of the sums behind them."""
    split = values * (2.0 ** (53 - bits) + 1)
    return split - (split - values)


def _sum_block(
    origin: Floats, weights: Floats | None, block: Points, first: int, state: None
) -> tuple[Floats, None]:
    own_weights = None if weights is None else weights[first : first + len(block)]
    return block._sum_offsets(origin, own_weights), None

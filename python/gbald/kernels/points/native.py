"""Rows and probabilities in the host's memory, as the C++ core takes them."""

from __future__ import annotations

import numpy as np

from gbald import _core
from gbald._checks import as_array, as_matrix, check_row_count, other_rows
from gbald._selection import largest
from gbald._typing import Array, Data, Floats, Indices, Method
from gbald.kernels.allowance import Allowance
from gbald.kernels.points.base import (
    Clustering,
    CoverageProblem,
    Nearest,
    NearPairs,
    Picks,
    Points,
    refuse_row,
)
from gbald.kernels.points.metrics import EUCLIDEAN, Metric
from gbald.kernels.points.probs import Measure, Probs, probs_array, refuse_prediction
from gbald.kernels.points.run import Runtime


class NativePoints(Points):
    def __init__(self, rows: _core.Rows, columns: int, metric: Metric, run: Runtime) -> None:
        self._rows, self.columns, self.metric, self.run = rows, columns, metric, run

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Indices) -> NativePoints:
        return NativePoints(self._rows.take(rows), self.columns, self.metric, self.run)

    def values(self) -> Floats:
        return self._rows.values()

    def indexed(self) -> Points:
        return NativePoints(self._rows.indexed(self.run.core), self.columns, self.metric, self.run)

    def distances(self, other: Points) -> Floats:
        if self._should_join(other):
            return other.loaded()._beside(self).distances(other)
        return _core.distances(self._rows, _rows_of(other), self.run.core)

    def exact_squares(self, other: Points | None) -> Floats:
        if other is not None and self._should_join(other):
            return other.loaded()._beside(self).exact_squares(other)
        others = None if other is None else _rows_of(other)
        return _core.exact_squared_distances(self._rows, others, self.run.core)

    def project(self, origin: Floats, directions: Floats) -> Floats:
        return _core.project(self._rows, origin, _rows_of(self.at(directions)), self.run.core)

    def first_copies(self) -> Indices:
        return _core.first_copies(self._rows, self.run.core)

    def pairs_within(self, queries: Points, square: float, most: int) -> NearPairs | None:
        if self._should_join(queries):
            return queries.loaded()._beside(self).pairs_within(queries, square, most)
        pairs = _core.pairs_within(self._rows, _rows_of(queries), square, most, self.run.core)
        return None if pairs is None else NearPairs(*pairs)

    def first_within(self, queries: Points, square: float) -> Indices:
        if self._should_join(queries):
            return queries.loaded()._beside(self).first_within(queries, square)
        return _core.first_within(self._rows, _rows_of(queries), square, self.run.core)

    def originals(self, square: float) -> Indices:
        return _core.find_originals(self._rows, square, self.run.core)

    def farthest(self, centres: Points, n: int, eta: float, floor: float = 0.0) -> Picks:
        """It stops early at a squared distance below ``floor``."""
        return _core.farthest_first(self._rows, _rows_of(centres), n, eta, floor, self.run.core)

    def farthest_within(
        self, centres: Points, n: int, budget: Allowance, floor: float = 0.0
    ) -> Picks:
        """It stops early at a ``budget.per_cost`` of the distance that is below ``floor``."""
        assert budget.core is not None
        others = _rows_of(centres)
        return _core.farthest_within(self._rows, others, n, budget.core, floor, self.run.core)

    def greedy_coverage(self, problem: CoverageProblem, n: int) -> Picks:
        return _core.greedy_coverage(
            self._rows,
            problem.weights,
            _rows_of(problem.offered),
            _rows_of(problem.centres),
            problem.kernel,
            problem.radius,
            n,
            problem.eta,
            self.run.core,
            problem.on_graph,
            problem.budget.core,
            problem.item_starts,
        )

    def gaussian_gains(
        self, weights: Floats, covered: Floats, offered: Points, radius: float
    ) -> Floats:
        return _core.gaussian_gains(
            self._rows, weights, covered, _rows_of(offered), radius, self.run.core
        )

    def kmeans(self, k: int, seed: int, iterations: int = 20) -> Clustering:
        return Clustering(*_core.kmeans(self._rows, k, iterations, seed, self.run.core))

    def kmeans_start(self, weights: Floats, k: int, seed: int) -> Floats:
        return _core.kmeans_start(self._rows, weights, k, seed, self.run.core)

    def lloyd(self, start: Floats, weights: Floats, iterations: int) -> Clustering:
        return Clustering(*_core.lloyd(self._rows, weights, start, iterations, self.run.core))

    def _nearest(self, k: int, queries: Points | None, method: Method, seed: int) -> Nearest:
        if queries is not None and self._should_join(queries):
            return queries.loaded()._beside(self)._nearest(k, queries, method, seed)
        others = None if queries is None else _rows_of(queries)
        return _core.knn(self._rows, others, k, method, seed, True, self.run.core)

    def _tour_scores(self, k: int, method: Method, seed: int) -> Floats:
        return _core.tour_scores(self._rows, k, method, seed, self.run.core)

    def _lowered(self, centres: Floats, state: Floats | None) -> Floats:
        nearest = np.full(len(self), np.inf) if state is None else state
        others = _rows_of(self.like(centres))
        return _core.lowered_distances(self._rows, others, nearest, self.run.core)

    def _farthest_rows(
        self, state: Floats, excluded: Indices, count: int
    ) -> tuple[Indices, Floats]:
        rows = other_rows(len(self), excluded)
        rows = np.sort(rows[largest(state[rows], count)])
        return rows, state[rows]

    def _should_join(self, other: Points) -> bool:
        """Of two sets of points in different places, the smaller one moves."""
        return len(other) > len(self) and not isinstance(other.loaded(), NativePoints)


def _rows_of(points: Points) -> _core.Rows:
    points = points.loaded()
    if not isinstance(points, NativePoints):
        points = points_at(points.values(), points.run, points.metric.of_values)
    return points._rows


class NativeProbs(Probs):
    """``first_row`` is where a block starts in the pool, for errors."""

    def __init__(self, probs: Data, run: Runtime, first_row: int = 0) -> None:
        self._array, self._run, self._first_row = probs_array(probs), run, first_row
        self._draws = self._array if self._array.ndim == 3 else self._array[:, None, :]
        self.shape = self._array.shape

    def __getitem__(self, rows: Indices) -> Floats:
        return self.values()[rows]

    def values(self) -> Floats:
        self.check()
        return self._array

    def _scores(self, measure: Measure | None) -> Floats:
        scores: Floats = np.empty(0)
        if measure is None:
            bad = _core.first_bad_prediction(self._draws, self._run.core)
        else:
            scores, bad = _core.uncertainty(self._draws, measure, self._run.core)
        if bad >= 0:
            refuse_prediction(self._array[bad], self._first_row + bad)
        return scores

    def _joint_picks(
        self, rows: Indices, n: int, n_samples: int, seed: int
    ) -> tuple[Indices, Floats, int]:
        return _core.batch_bald(self._draws, rows, n, n_samples, seed, self._run.core)


def as_stored(X: Data, name: str) -> Array:
    """``X`` as a matrix of floats, or of bytes if it holds Booleans or integers from 0 to 255."""
    array = as_array(X, name)
    if array.ndim == 0:
        return as_matrix(X, name)  # It raises, and names the type that was passed.
    is_bytes = array.dtype in (np.bool_, np.uint8)
    if array.dtype.kind in "iu" and not is_bytes:
        is_bytes = array.min(initial=0) >= 0 and array.max(initial=0) <= 255
    if not is_bytes or array.ndim == 1 or array.size == 0:
        return as_matrix(array, name)
    check_row_count(len(array), name)
    if array.dtype == np.bool_:
        array = array.view(np.uint8)
    return np.ascontiguousarray(array, np.uint8).reshape(len(array), -1)


def native_points(
    X: Data, metric: Metric, run: Runtime, name: str = "X", first_row: int = 0, check: bool = True
) -> Points:
    """A view of ``X`` under the metric. Errors count rows from ``first_row``."""
    array = as_stored(X, name)
    bad = _core.first_bad_row(array, metric.unit_rows, run.core) if check else -1
    if bad < 0:
        rows = _core.Rows(array, metric.name, run.core)
        if check and not metric.allows_negatives:
            bad = _core.first_negative_row(rows, run.core)
    if bad >= 0:
        refuse_row(array[bad].astype(np.float64), first_row + bad, name, metric)
    return NativePoints(rows, array.shape[1], metric, run)


def points_at(values: Floats, run: Runtime, metric: Metric = EUCLIDEAN) -> NativePoints:
    """Points whose values are known to be good."""
    array = np.require(values, np.float64, ["C", "A"])
    return NativePoints(_core.Rows(array, metric.name, run.core), array.shape[1], metric, run)


def probs_at(values: Floats, run: Runtime) -> Probs:
    """Probabilities that gbald itself has worked out."""
    return NativeProbs(values, run)

"""Rows in a tensor."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gbald import _core
from gbald._checks import check_row_count
from gbald._typing import Data, Floats, Indices, Method
from gbald.kernels.allowance import Allowance
from gbald.kernels.points import blockwise
from gbald.kernels.points.base import (
    Clustering,
    CoverageProblem,
    Nearest,
    NearPairs,
    Picks,
    Points,
    refuse_row,
    shortened,
    without_own,
)
from gbald.kernels.points.device import coverage, kmeans, maxmin, nearest, radius
from gbald.kernels.points.device.rows import (
    VALUE_BYTES,
    Rows,
    exact_squares,
    first_copies,
    sum_squares,
)
from gbald.kernels.points.device.ruler import Ruler
from gbald.kernels.points.device.workspace import (
    Workspace,
    fetch,
    fetch_into,
    guarded,
    is_dense_tensor,
)
from gbald.kernels.points.metrics import Metric
from gbald.kernels.points.native import as_stored
from gbald.kernels.points.run import Runtime
from gbald.kernels.points.shortlist import farthest_by_shortlist
from gbald.kernels.points.within_budget import farthest_in_passes

#: With up to this many columns the core's trees skip nearly all pairs. That is worth a copy to the
#: host from this many queries or picks on, in a pool of at least as many rows.
TREE_COLUMNS, TREE_QUERIES, TREE_PICKS = 8, 20_000, 1_000
#: Duplicates among this many rows are settled in the core, once the device has dropped the rest.
SETTLED_ROWS = 8_192


class DevicePoints(Points):
    def __init__(self, rows: Rows, metric: Metric, run: Runtime) -> None:
        self._rows, self._work = rows, rows.work
        self.columns, self.metric, self.run = rows.columns, metric, run

    def __len__(self) -> int:
        return len(self._rows)

    @guarded
    def take(self, rows: Indices) -> Points:
        listed = np.asarray(rows, np.int64)
        if not len(listed):
            return DevicePoints(self._rows[:0], self.metric, self.run)
        first, last = int(listed[0]), int(listed[-1])
        is_run = last - first == len(listed) - 1 and (listed[1:] > listed[:-1]).all()
        low, high = (first, last) if is_run else (listed.min(), listed.max())
        if low < 0 or high >= len(self):  # On a GPU it would spoil every later call of the process.
            raise ValueError("a row number is out of range")
        view = slice(first, last + 1) if is_run else self._work.send(listed, copy=True)
        return DevicePoints(self._rows[view], self.metric, self.run)

    @guarded
    def values(self) -> Floats:
        values = np.empty((len(self), self.columns))
        for part, block in self._rows.blocks():
            loaded = block.load()
            values[part] = fetch(loaded.float() if loaded.dtype == torch.bfloat16 else loaded)
        return values

    @guarded
    def distances(self, other: Points) -> Floats:
        squares = np.empty((len(self), len(other)))
        if squares.size:
            for some, part, tile in Ruler(self._rows_of(other)).tiles(self._rows):
                fetch_into(squares[some, part], tile.clamp_(min=0).sqrt_())
        return squares

    @guarded
    def exact_squares(self, other: Points | None) -> Floats:
        others = self._rows if other is None else self._rows_of(other)
        squares = np.empty((len(self), len(others)))
        for part, right in others.blocks(3 * VALUE_BYTES * self.columns):
            for some, left in self._rows.blocks(VALUE_BYTES * self.columns * len(right)):
                tile = exact_squares(left.load(), right.load()[None], left.metric)
                fetch_into(squares[some, part], tile)
        return squares

    @guarded
    def pairs_within(self, queries: Points, square: float, most: int) -> NearPairs | None:
        if not (len(self) and len(queries)) or self._suits_tree(len(queries), "exact"):
            return super().pairs_within(queries.like(queries.values()), square, most)
        return radius.pairs_within(self._rows, self._rows_of(queries), square, most)

    @guarded
    def first_within(self, queries: Points, square: float) -> Indices:
        if not (len(self) and len(queries)):
            return np.full(len(queries), -1, np.int64)
        if self._suits_tree(len(queries), "exact"):
            return super().first_within(queries.like(queries.values()), square)
        return radius.first_within(self._rows, self._rows_of(queries), square)

    def originals(self, square: float) -> Indices:
        if len(self) <= SETTLED_ROWS or self._suits_tree(len(self), "exact"):
            return super().originals(square)
        starts = range(0, len(self), SETTLED_ROWS)
        blocks = (self.take(np.arange(i, min(i + SETTLED_ROWS, len(self)))) for i in starts)
        return blockwise.originals(self, blocks, square)

    @guarded
    def project(self, origin: Floats, directions: Floats) -> Floats:
        start, along = (self._work.send(np.asarray(v, np.float64)) for v in (origin, directions))
        products = np.empty((len(self), len(along)))
        for part, block in self._rows.blocks(32 * len(along)):
            fetch_into(products[part], shortened(torch.mm(block.load() - start, along.T), 24))
        return products

    @guarded
    def first_copies(self) -> Indices:
        return fetch(first_copies(self._rows))

    @guarded
    def farthest(self, centres: Points, n: int, eta: float) -> Picks:
        if self._has_few_columns and n >= TREE_PICKS:
            return super().farthest(centres, n, eta)
        if eta < 1:
            return farthest_by_shortlist(self, centres.values(), n, eta, local=False)
        picks, squares = maxmin.farthest(self._rows, self._rows_of(centres), n, self.run)
        return picks, squares, picks

    def farthest_within(self, centres: Points, n: int, budget: Allowance) -> Picks:
        return farthest_in_passes(self, centres.values(), n, budget)

    @guarded
    def greedy_coverage(self, problem: CoverageProblem, n: int) -> Picks:
        if not (len(self) and len(problem.offered)):
            return np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64)
        if problem.on_graph or problem.budget.is_limited or problem.item_starts is not None:
            return super().greedy_coverage(problem, n)
        offered, centres = self._rows_of(problem.offered), self._rows_of(problem.centres)
        covering = coverage.Coverage(
            self._rows, problem.weights, offered, problem.kernel, problem.radius
        )
        return coverage.greedy(covering, offered, centres, n, problem.eta, self.run)

    @guarded
    def gaussian_gains(
        self, weights: Floats, covered: Floats, offered: Points, radius: float
    ) -> Floats:
        if not len(self):
            return np.zeros(len(offered))
        rows = self._rows_of(offered)
        covering = coverage.Coverage(self._rows, weights, rows, "gaussian", radius)
        covering.covered = self._work.send(covered.astype(np.float32))
        return covering.gains(np.arange(len(offered)))

    @guarded
    def kmeans(self, k: int, seed: int, iterations: int = 20) -> Clustering:
        return kmeans.kmeans(self._rows, k, seed, iterations)

    @guarded
    def lloyd(self, start: Floats, weights: Floats, iterations: int) -> Clustering:
        seeds = self._work.send(start, copy=True)
        return kmeans.lloyd(self._rows, seeds, self._work.send(weights), iterations)

    @guarded
    def _nearest(self, k: int, queries: Points | None, method: Method, seed: int) -> Nearest:
        asking, own = (self, True) if queries is None else (queries, False)
        if self._suits_tree(len(asking), method):
            others = None if own else self.like(asking.values())
            return super()._nearest(k, others, method, seed)
        rows, squares = np.empty((len(asking), k), np.int64), np.empty((len(asking), k))
        wanted = k + 1 if own else k
        for part, near, gaps in nearest.nearest(self._rows, self._rows_of(asking), wanted):
            if own:
                near, gaps = without_own(near, gaps, self._work.arange(part.start, part.stop))
            fetch_into(rows[part], near)
            fetch_into(squares[part], gaps)
            self.run.report(part.stop / len(asking))
        return rows, squares

    @guarded
    def _tour_scores(self, k: int, method: Method, seed: int) -> Floats:
        if self._suits_tree(len(self), method):
            return super()._tour_scores(k, method, seed)
        scores = np.empty(len(self))
        # A row is among its own neighbours here, which adds 0 to both sums.
        for part, _, squares in nearest.nearest(self._rows, self._rows, k + 1):
            columns = torch.stack([squares, squares.sqrt()]).unbind(2)
            total, lengths = sum(columns[1:], columns[0])  # In turn, as the core adds them.
            scores[part] = fetch(torch.where(lengths > 0, total / lengths, 0))
            self.run.report(part.stop / len(self))
        return scores

    @guarded
    def _sum_offsets(self, origin: Floats, weights: Floats | None) -> Floats:
        start, sums = self._work.send(origin), []
        for part, block in self._rows.blocks():
            offsets = block.load() - start
            if weights is not None:
                offsets *= self._work.send(weights[part])[:, None]
            sums.append(offsets.sum(dim=0))
        return fetch(torch.stack(sums).sum(dim=0))

    @guarded
    def _lowered(self, centres: Floats, state: Any) -> tuple[Tensor, Tensor]:
        """The state is upper bounds, made exact only for the farthest rows, and every centre."""
        added = self._work.send(centres)
        upper, earlier = state or (
            self._work.full((len(self),), math.inf, torch.float64),
            added[:0],
        )
        upper = maxmin.lowered(self._rows, self._rows.like(added), upper)
        return upper, torch.cat([earlier, added])

    @guarded
    def _farthest_rows(self, state: Any, excluded: Indices, count: int) -> tuple[Indices, Floats]:
        upper, centres = state
        rows, squares = maxmin.shortlist(
            self._rows, self._rows.like(centres), upper, excluded, count
        )
        order = np.argsort(rows)
        return rows[order], squares[order]

    @guarded
    def _beside(self, other: Points) -> Points:
        return DevicePoints(self._rows_of(other), other.metric, self.run)

    def _rows_of(self, other: Points) -> Rows:
        if other.metric.of_values is not self.metric.of_values:
            raise ValueError("the matrices must have the same metric")
        other = other.loaded()
        if isinstance(other, DevicePoints) and other._work.device == self._work.device:
            return replace(other._rows, work=self._work)
        return self._rows.like(self._work.send(other.values()))

    def _suits_tree(self, queries: int, method: Method) -> bool:
        is_large = min(len(self), queries) >= TREE_QUERIES
        return method == "tree" or (method != "brute" and is_large and self._has_few_columns)

    @property
    def _has_few_columns(self) -> bool:
        return self.metric.euclidean and self.columns <= TREE_COLUMNS


def device_points(
    device: str, X: Data, metric: Metric, run: Runtime, name: str, first_row: int, check: bool
) -> Points:
    """``X`` on the device, under the metric. Errors count rows from ``first_row``."""
    return DevicePoints(_Opening(device).rows(X, metric, name, first_row, check), metric, run)


class _Opening:
    def __init__(self, device: str) -> None:
        self._work = Workspace(device)

    @guarded
    def rows(self, X: Data, metric: Metric, name: str, first_row: int, check: bool) -> Rows:
        work, unit = self._work, metric.unit_rows
        if is_dense_tensor(X):
            check_row_count(len(X), name)
            stored = X.detach().flatten(1).to(work.device)
        else:
            stored = work.send(as_stored(X, name))
        rows = Rows(stored, work, metric=metric.of_values)
        bad = np.zeros(len(rows), bool)
        if check and len(rows):
            highest = _core.MAX_MAGNITUDE
            lowest = -highest if metric.allows_negatives else 0
            ends = [torch.stack(block.load().aminmax()) for _, block in rows.blocks()]
            extremes = fetch(torch.stack(ends).double())
            if not lowest <= extremes.min() <= extremes.max() <= highest:
                for part, block in rows.blocks():
                    low, high = block.copy().aminmax(dim=1)
                    bad[part] = ~fetch((low >= lowest) & (high <= highest))
        squares = np.empty(len(rows) if unit else 0)
        if unit:
            for part, block in rows.blocks():
                squares[part] = fetch(sum_squares(block.copy()))
            bad |= squares < np.finfo(np.float64).tiny
        if bad.any():
            row = int(bad.argmax())
            refuse_row(fetch(rows[row : row + 1].copy())[0], first_row + row, name, metric)
        # NumPy's square root is correctly rounded, as the core's is.
        return replace(rows, scales=work.send(1 / np.sqrt(squares))) if unit else rows

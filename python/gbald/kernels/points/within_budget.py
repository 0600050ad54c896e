"""Exact max-min search under a budget, for rows in blocks or on a device.

A pass finds how far each row that still fits is from the centres. The rows with the largest
distance per cost are then loaded. Distances only shrink, so the core's search can run on that
shortlist for as long as its best row beats the best row that was left out.
"""

from __future__ import annotations

import functools

import numpy as np

from gbald._checks import without
from gbald._selection import largest
from gbald._typing import Floats
from gbald.kernels.allowance import Allowance
from gbald.kernels.points.base import Picks, Points
from gbald.kernels.points.native import points_at
from gbald.kernels.points.shortlist import shortlist_size


def farthest_in_passes(points: Points, centres: Floats, n: int, budget: Allowance) -> Picks:
    """``Points.farthest_within``, with the very picks of the core."""
    size = shortlist_size(n, points.columns, local=True)
    rows, squares = np.arange(len(points)), np.full(len(points), np.inf)
    picks, scores, measured = np.empty(0, np.int64), np.empty(0), 0
    while len(picks) < n and len(rows := budget.fitting(rows)):
        to_new_centres = functools.partial(_squares_to_nearest, centres[measured:])
        squares[rows] = np.minimum(squares[rows], points.take(rows).per_row(to_new_centres))
        values = budget.per_cost(rows, np.sqrt(squares[rows]))
        order = largest(values, size + 1)
        # The best row that is left out. Ties go to the lower row.
        bound = (values[order[size]], -rows[order[size]]) if len(rows) > size else (0, -np.inf)
        listed = rows[np.sort(order[:size])]
        loaded = points_at(points.take(listed).values(), points.run, points.metric.of_values)
        count, floor = min(n - len(picks), len(listed)), bound[0] * (1 - 1e-9)
        found, gaps, _ = loaded.farthest_within(
            loaded.like(centres), count, budget.among(listed), floor
        )
        reached = zip(budget.per_cost(listed[found], np.sqrt(gaps)), -listed[found], strict=True)
        # The first pick needs no test, since the shortlist has the best row of all.
        found = found[: max(sum(step > bound for step in reached), 1)]
        new = listed[found]
        picks, scores, measured = np.r_[picks, new], np.r_[scores, gaps[: len(new)]], len(centres)
        centres = np.concatenate([centres, loaded.take(found).values()])
        rows, budget = without(rows, new), budget.after(new)
        size = shortlist_size(size // 2, points.columns, local=True)  # It doubles, up to a limit.
    return picks, scores, picks


def _squares_to_nearest(centres: Floats, block: Points) -> Floats:
    return block.like(centres)._nearest(1, block, "exact", 0)[1][:, 0]

"""Exact max-min search, in a few passes over the rows.

Every row has an upper bound on its distance to the nearest centre. A pass lowers the bounds and
measures the rows with the largest, which gives a shortlist of the farthest rows and a floor: the
best row left out. Distances only shrink, so picks from the shortlist stand while they beat the
floor. The host makes those picks from what the listed rows do to each other, without their values.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gbald._selection import largest
from gbald._typing import Array, Floats, Indices
from gbald.kernels.points.device.bounds import Bounds, bounds_between
from gbald.kernels.points.device.nearest import closest
from gbald.kernels.points.device.rows import Rows, first_copies, pair_squares
from gbald.kernels.points.device.ruler import SLACK, UNDERFLOW, Ruler
from gbald.kernels.points.device.workspace import fetch
from gbald.kernels.points.run import Runtime

#: A shortlist has 8 rows a pick within these limits, if the working set has room for its pairs.
SHORTLIST_ROWS = (1_024, 4_096)

#: Bounds are loose, so this many times the shortlist's rows are measured for it.
_SPARE = 3
#: A shortlist is halved until it has at most this many pairs to measure, for each row at first.
_PAIRS_PER_ROW = 32


def farthest(rows: Rows, centres: Rows, n: int, run: Runtime) -> tuple[Indices, Floats]:
    """``Points.farthest`` without the geodesic step: the picks and their squared distances."""
    work = rows.work
    size = min(int(np.clip(8 * n, *SHORTLIST_ROWS)), math.isqrt(work.bytes // 128))
    reach, has_copies = _Reach(rows, centres, _SPARE * size), True
    picks, scores = list[int](), list[float]()
    while len(picks) < n:
        run.report(len(picks) / n)
        count, taken = min(size + 1, len(rows) - len(picks)), np.array(picks, np.int64)
        if picks:
            reach.add(rows[work.send(taken[len(reach.centres) - len(centres) :])])
        listed, squares = shortlist(rows, reach.centres, reach.upper, taken, count)
        if has_copies and 2 * len(np.unique(squares)) < count:
            # Copies would fill the shortlist. A later one is at 0 by the time it could be the best.
            reach.upper.masked_fill_(first_copies(rows) != work.arange(0, len(rows)), 0)
            listed, squares = shortlist(rows, reach.centres, reach.upper, taken, count)
            has_copies = False
        for pick, square in _greedy(rows, listed, squares, size, n - len(picks)):
            picks.append(pick)
            scores.append(square)
    return np.array(picks, np.int64), np.array(scores, np.float64)


def lowered(rows: Rows, centres: Rows, upper: Tensor) -> Tensor:
    """Upper bounds on the squared distance to the nearest centre, given those for earlier ones."""
    bounds = bounds_between(rows, centres, coarse=True)
    parts = [
        _upper_bounds(bounds, _sketch(bounds, rows[part]), centres)[: part.stop - part.start]
        for part in rows.work.slices(len(rows), 3 * bounds.row_bytes)
    ]
    return torch.minimum(upper, torch.cat(parts))


def shortlist(
    rows: Rows, centres: Rows, upper: Tensor, excluded: Indices, count: int
) -> tuple[Indices, Floats]:
    """The ``count`` farthest of the other rows, best first, and their exact squared distances.

    Whatever it measures also tightens ``upper``.
    """

    def measure(some: Tensor) -> Tensor:
        squares = upper[some] = torch.minimum(upper[some], closest(centres, rows[some])[1])
        return squares

    offered = upper.index_fill(0, rows.work.send(excluded), -1)
    likely = offered.topk(min(_SPARE * count, len(rows) - len(excluded)), sorted=False).indices
    squares = offered[likely] = measure(likely)
    wanted = offered >= squares.topk(count, sorted=False).values.amin()
    others = wanted.index_fill(0, likely, False).nonzero()[:, 0]
    if len(others):
        measure(others)
    found = wanted.nonzero()[:, 0]
    listed, values = fetch(found), fetch(upper[found])
    best = largest(values, count)
    return listed[best], values[best]


class _Reach:
    """The centres so far, and each row's upper bound.

    Sketching the rows costs more than multiplying them. So the rows with the largest bounds, the
    front, stay sketched, and the others wait until fewer than ``needed`` of those are ahead.
    """

    def __init__(self, rows: Rows, centres: Rows, needed: int) -> None:
        self._rows, self._needed, self._bounds = (
            rows,
            needed,
            bounds_between(rows, centres, coarse=True),
        )
        self._room = max(rows.work.bytes // (3 * self._bounds.row_bytes), 1)
        self.centres = rows.like(centres.load())
        if len(rows) <= self._room:
            self._front: slice | Tensor = slice(None)
            self._sketched = _sketch(self._bounds, rows)
            self.upper = _upper_bounds(self._bounds, self._sketched, centres)[: len(rows)]
        else:
            self.upper, self._applied = rows.work.full((len(rows),), math.inf, torch.float64), 0
            self._catch_up()

    def add(self, picks: Rows) -> None:
        self.centres = picks.like(torch.cat([self.centres.stored, picks.load()]))
        front = self.upper[self._front]
        front = front.minimum(_upper_bounds(self._bounds, self._sketched, picks)[: len(front)])
        self.upper[self._front] = front
        if len(front) < len(self._rows) and int((front > self._behind).sum()) < self._needed:
            del self._sketched
            self._catch_up()

    def _catch_up(self) -> None:
        self.upper = lowered(self._rows, self.centres[self._applied :], self.upper)
        ahead, self._front = self.upper.topk(self._room, sorted=False)
        self._applied, self._behind = len(self.centres), ahead.amin()
        self._sketched = _sketch(self._bounds, self._rows[self._front])


def _sketch(bounds: Bounds, rows: Rows) -> Tensor:
    return bounds.sketch(rows, +1, left=False, multiple=8)


def _upper_bounds(bounds: Bounds, sketched: Tensor, centres: Rows) -> Tensor:
    least = centres.work.full((len(sketched),), math.inf, bounds.dtype)
    for _, some in centres.blocks():
        left = bounds.sketch(some, +1, left=True)
        for part in centres.work.slices(len(sketched), 2 * bounds.pair_bytes * len(some)):
            least[part] = least[part].minimum(bounds.product(left, sketched[part]).amin(dim=0))
    return bounds.squares_below(least)


class _Effects(NamedTuple):
    """What a pick of each listed row does to the others."""

    sunk: Array  # Packed bits: the rows that it takes below the floor.
    starts: Indices  # Its stretch of the next two:
    others: Indices  # the other rows that it may come nearer to than their centres are,
    squares: Floats  # and their exact squared distances from it.


def _greedy(
    rows: Rows, listed: Indices, squares: Floats, size: int, n: int
) -> Iterator[tuple[int, float]]:
    """From 1 to ``n`` picks among the first ``size`` or fewer of a shortlist."""
    most_pairs, effects = _PAIRS_PER_ROW * size, None
    while effects is None:
        floor = (squares[size], -listed[size]) if size < len(listed) else (-1.0, 0)
        order = np.argsort(listed[:size])  # Ties go to the lower row.
        kept, live, size = listed[order], squares[order], len(order) // 2
        effects = _effects(rows[rows.work.send(kept)], live, floor[0], most_pairs)
    for _ in range(n):
        best = live.argmax()
        if (live[best], -kept[best]) < floor:
            return
        yield kept[best], live[best]
        own = slice(effects.starts[best], effects.starts[best + 1])
        live[effects.others[own]] = np.minimum(live[effects.others[own]], effects.squares[own])
        live[np.unpackbits(effects.sunk[best], count=len(live)).view(bool)] = live[best] = -2


def _effects(rows: Rows, squares: Floats, floor: float, most_pairs: int) -> _Effects | None:
    work, size = rows.work, len(rows)
    reach = work.send(np.where(squares > 0, squares * (1 + SLACK) + UNDERFLOW, -1))
    sunk, near = (work.full((size, size + -size % 64), False, torch.bool) for _ in range(2))
    for some, part, tile in Ruler(rows).tiles(rows):
        sunk[some, part] = tile < floor * (1 - SLACK) - UNDERFLOW
        near[some, part] = tile <= torch.minimum(reach[some, None], reach[part])
    if int(near.logical_and_(~sunk).sum()) > most_pairs:
        return None
    pairs = near.nonzero()
    exact = pair_squares(rows[pairs[:, 0]], rows[pairs[:, 1]])
    bits = sunk.view(size, -1, 8) * work.send(np.uint8(128) >> np.arange(8, dtype=np.uint8))
    picked, others = fetch(pairs.T.contiguous())
    starts = np.searchsorted(picked, np.arange(size + 1))
    words = bits.sum(dim=2, dtype=torch.uint8).view(torch.int64)
    return _Effects(fetch(words).view(np.uint8), starts, others, fetch(exact))

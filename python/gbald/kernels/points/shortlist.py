"""Exact max-min search over blocks, in few passes.

A pass updates every row's distance and returns a shortlist of the farthest rows, with a bound:
the best row left out. Distances only shrink, so the core's own search can run on the shortlist
for as long as its best row beats that bound.

The geodesic step may want a row outside the shortlist. So its picks are guesses, and the next
pass also looks for outsiders near each step's goal. The steps before the first such outsider
stand; the outsiders join the shortlist, and the search goes on from there.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from gbald._checks import other_rows
from gbald._selection import largest
from gbald._typing import Array, Floats, Indices
from gbald.kernels.points.base import Picks, Points
from gbald.kernels.points.native import points_at
from gbald.kernels.points.run import Runtime

#: A shortlist has 4 rows a pick within these limits, or ``LOCAL_CELLS`` values if it stays local.
SHORTLIST_ROWS = (1_024, 16_384)
LOCAL_CELLS = 1 << 20
_OUTSIDERS_PER_GOAL = 12
#: At first a block offers this many times its fair part of a shortlist, and a few rows more.
_SPARE, _FEW = 3, 64


class _Block(Protocol):
    """What a pass asks of points in memory, beyond their public methods."""

    def _lowered(self, centres: Floats, state: Any) -> Any:
        """A new state, which knows how far each row is from these and all earlier centres."""

    def _farthest_rows(self, state: Any, excluded: Indices, count: int) -> tuple[Indices, Floats]:
        """The ``count`` farthest of the other rows, ascending, and their squared distances."""


class _Rows(NamedTuple):
    """Rows of the pool, each with its values and a key: a squared distance, or a goal's step."""

    rows: Indices
    values: Floats
    keys: Array

    def only(self, which: Array) -> _Rows:
        return _Rows(self.rows[which], self.values[which], self.keys[which])

    def joined(self, other: _Rows) -> _Rows:
        return _Rows(*map(np.concatenate, zip(self, other, strict=True)))

    def first_copies(self) -> Indices:
        return points_at(self.values, Runtime(1)).first_copies()


class _Found(NamedTuple):
    """What a pass returns for a run of blocks."""

    shortlist: _Rows  # Ascending rows.
    bound: tuple[float, int]  # The squared distance of the best row left out, and minus its row.
    outsiders: _Rows
    gaps: Floats  # From each outsider to its goal.


@dataclass(frozen=True)
class _Guess:
    """The steps that a pass verifies: outsiders within ``reach`` of a goal cast doubt on one."""

    goals: Floats
    reach: Floats
    insiders: Indices


def shortlist_size(n: int, columns: int, local: bool) -> int:
    size = int(np.clip(4 * n, *SHORTLIST_ROWS))
    return max(size, LOCAL_CELLS // columns) if local else size


def farthest_by_shortlist(
    points: Points, centres: Floats, n: int, eta: float, local: bool
) -> Picks:
    """``Points.farthest``, with the very picks of the core."""
    size = shortlist_size(n, points.columns, local)
    share = _SPARE * size / len(points)

    def scan(new_centres: Floats, picks: Indices, guess: _Guess | None, state: Any) -> Any:
        nonlocal share
        step = functools.partial(_scan_block, new_centres, picks, size, share, guess)
        found, state = points._scan(step, functools.partial(_merge, size), state)
        if (found.shortlist.keys < found.bound[0]).any():
            share = 1.0  # The far rows bunch in some block, so any may fill the shortlist.
        return found, state

    picks, best, scores = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    found, state = scan(centres, picks, None, None)
    known, applied, stride = found.shortlist, len(centres), n
    while len(picks) < n:
        known = known.only(~np.isin(known.rows, picks))
        offered = min(n - len(picks), len(known.rows), stride)
        listed = points_at(known.values, points.run, points.metric.of_values)
        guessed, squares, tops = listed.farthest(listed.like(centres), offered, eta, found.bound[0])
        beaten = [(s, -r) <= found.bound for s, r in zip(squares, known.rows[tops], strict=True)]
        count = beaten.index(True) if any(beaten) else len(beaten)
        guessed, tops = known.only(guessed[:count]), known.only(tops[:count])

        guess = None
        if eta < 1 and count and len(known.rows) + len(picks) < len(points):
            guess = _guess(centres[-1], guessed, tops, eta, np.r_[known.rows, picks])
        stands, after = count, None
        if guess is not None or len(picks) + count < n:
            new_centres = np.concatenate([centres[applied:], guessed.values])
            after, after_state = scan(new_centres, np.r_[picks, guessed.rows], guess, state)
            stands = _steps_that_stand(after.outsiders, guessed)

        picks, best = np.r_[picks, guessed.rows[:stands]], np.r_[best, tops.rows[:stands]]
        scores = np.r_[scores, squares[:stands]]
        centres = np.concatenate([centres, guessed.values[:stands]])
        if after is not None and stands == count:
            found, state, known, applied = after, after_state, after.shortlist, len(centres)
            stride *= 2
        elif after is not None:
            known = known.joined(after.outsiders)
            known = known.only(np.unique(known.rows, return_index=True)[1])
            stride = 2 * stands + 16
    return picks, scores, best


def _guess(last: Floats, guessed: _Rows, tops: _Rows, eta: float, insiders: Indices) -> _Guess:
    previous = np.concatenate([last[None], guessed.values[:-1]])
    goals = previous + eta * (tops.values - previous)
    # The core measures from the previous pick, so its rounding differs a little from this.
    slack = 1e-14 * np.linalg.norm(np.abs(previous) + np.abs(tops.values), axis=1) + 1e-150
    reach = np.linalg.norm(guessed.values - goals, axis=1) * (1 + 1e-9) + slack
    return _Guess(goals, reach, insiders)


def _steps_that_stand(outsiders: _Rows, guessed: _Rows) -> int:
    picked = guessed.only(outsiders.keys)
    later_copy = (outsiders.values == picked.values).all(axis=1) & (outsiders.rows > picked.rows)
    return int(outsiders.keys[~later_copy].min(initial=len(guessed.rows)))


def _scan_block(
    centres: Floats,
    picks: Indices,
    size: int,
    share: float,
    guess: _Guess | None,
    block: Points,
    first: int,
    state: Any,
) -> tuple[_Found, Any]:
    measured = cast("_Block", block)
    state, taken = measured._lowered(centres, state), _within(picks, first, len(block))

    def farthest(excluded: Indices) -> tuple[Indices, Floats]:
        count = min(size + 1, len(block) - len(excluded))
        return (
            measured._farthest_rows(state, excluded, count) if count else (taken[:0], np.empty(0))
        )

    size = min(size, int(share * len(block)) + _FEW)
    (rows, squares), bound = farthest(taken), (-1.0, 0)
    if len(rows) > size:
        if (block.take(rows).first_copies() != np.arange(len(rows))).any():
            # Copies would fill the shortlist, so all later ones in the block count as at 0.
            free = other_rows(len(block), taken)
            copies = free[block.take(free).first_copies() != np.arange(len(free))]
            distinct, keys = farthest(np.r_[taken, copies])
            rows = np.union1d(distinct, copies[: size + 1])
            squares = np.zeros(len(rows))
            squares[np.searchsorted(rows, distinct)] = keys
        keep, bound = _cut(first + rows, squares, size)
        rows, squares = rows[keep], squares[keep]
    shortlist = _Rows(first + rows, block.take(rows).values(), squares)
    return _Found(shortlist, bound, *_outsiders(guess, block, first)), state


def _cut(rows: Indices, squares: Floats, size: int) -> tuple[Indices, tuple[float, int]]:
    """The positions of the best ``size`` rows, and the bound on the others."""
    order = largest(squares, size + 1)
    bound = (
        (float(squares[order[size]]), -int(rows[order[size]])) if len(rows) > size else (-1.0, 0)
    )
    return np.sort(order[:size]), bound


def _outsiders(guess: _Guess | None, block: Points, first: int) -> tuple[_Rows, Floats]:
    """The distinct rows nearest to each goal, of those within its reach."""
    rows = steps = np.empty(0, np.int64)
    gaps: Floats = np.empty(0)
    if guess is not None:
        outside = np.delete(np.arange(len(block)), _within(guess.insiders, first, len(block)))
        goals, reach = block.at(guess.goals), guess.reach
        if len(outside):
            gap = block.take(outside).neighbors(1, goals).distances
            steps = np.flatnonzero(gap[:, 0] <= reach)
        if len(steps):
            outside = np.unique(outside[block.take(outside).first_copies()])
            k = min(_OUTSIDERS_PER_GOAL, len(outside))
            near, gap = block.take(outside).neighbors(k, goals.take(steps))
            close = gap <= reach[steps, None]
            rows, gaps, steps = outside[near[close]], gap[close], steps[np.nonzero(close)[0]]
    return _Rows(first + rows, block.take(rows).values(), steps), gaps


def _within(rows: Indices, first: int, size: int) -> Indices:
    return rows[(rows >= first) & (rows < first + size)] - first


def _merge(size: int, a: _Found, b: _Found) -> _Found:
    shortlist, bound = a.shortlist.joined(b.shortlist), max(a.bound, b.bound)
    if len(shortlist.rows) > size:
        # A later copy counts as being at distance 0: it is, by the time that it could be the best.
        is_first = shortlist.first_copies() == np.arange(len(shortlist.rows))
        keep, cut = _cut(shortlist.rows, np.where(is_first, shortlist.keys, 0), size)
        shortlist, bound = shortlist.only(keep), max(bound, cut)

    outsiders, gaps = a.outsiders.joined(b.outsiders), np.concatenate([a.gaps, b.gaps])
    # For each goal, the nearest few distinct places; a block's lowest copy comes first.
    places = np.c_[outsiders.keys, outsiders.first_copies()]
    order = np.unique(places, axis=0, return_index=True)[1]
    order = order[np.lexsort((gaps[order], outsiders.keys[order]))]
    steps = outsiders.keys[order]
    keep = order[np.arange(len(order)) - np.searchsorted(steps, steps) < _OUTSIDERS_PER_GOAL]
    return _Found(shortlist, bound, outsiders.only(keep), gaps[keep])

"""What is left of a budget while a search picks rows. The rules are in the core's allowance.hpp."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np

from gbald import _core
from gbald._budget import Budget, is_limited, terms_of
from gbald._checks import clamp_picks, warn
from gbald._random import priority_sample
from gbald._selection import ascending, largest
from gbald._typing import Array, Floats, Indices
from gbald._wording import count

#: A ranking is first sorted this far, and then four times as far each time.
_FIRST_RANKS = 4096


class Allowance:
    """What a budget still allows. This class allows everything, and serves a plain ``n``.

    It never changes: ``after`` returns a new one. Ask it only about rows that could be picked and
    have not been. A search that takes rows that fit, until none does, meets the budget.
    """

    #: Whether there are costs or groups.
    is_limited = False
    #: Whether there are costs. Only then can the picks be fewer than ``open_budget`` says.
    has_total = False
    #: Whether a group still has fewer picks than its ``at_least``.
    is_short = False
    core: _core.Allowance | None = None

    def fits(self, rows: Indices) -> Array:
        """Return a mask of the rows that can be the next pick. One that cannot never will."""
        return np.ones(len(rows), bool)

    def fitting(self, rows: Indices) -> Indices:
        """Return the rows that can be the next pick."""
        return rows

    def per_cost(self, rows: Indices, gains: Floats) -> Floats:
        """Return values that order the rows by gain ÷ cost. The gains must not be negative."""
        return gains

    def after(self, picks: Indices) -> Allowance:
        """Return what is left after these picks. It raises ``ValueError`` if they do not fit."""
        return self

    def among(self, rows: Indices) -> Allowance:
        """Return the same for these rows, numbered from 0 in their order."""
        return self

    def needed(self, picks: Indices) -> Indices:
        """Return those of the picks that go, in their turn, to a group that is still short."""
        return picks[:0]

    def best(self, rows: Indices, scores: Floats, n: int) -> Indices:
        """Go down the scores, take up to ``n`` rows that fit, and return their positions."""
        return largest(scores, n)

    def sample_to_cover(
        self, rows: Indices, weights: Floats, n: int, size: int, seed: int
    ) -> tuple[Indices, Floats]:
        """Return a ``priority_sample`` with enough cheap rows, and enough of every group."""
        return priority_sample(seed, rows, weights, size)

    def sample_to_offer(
        self, rows: Indices, weights: Floats, n: int, size: int, seed: int
    ) -> Indices:
        """Return up to ``size`` of the ascending rows, among which ``n`` good picks are likely."""
        if self.is_limited:
            fits = self.fits(rows)
            rows, weights = rows[fits], weights[fits]
        return self.sample_to_cover(rows, np.maximum(weights, 1e-300), n, size, seed)[0]


UNLIMITED = Allowance()


@dataclass(frozen=True, eq=False)
class _Limited(Allowance):
    """``groups`` has the group of each row, and ``taken`` that of each pick so far."""

    left: _core.Allowance
    groups: Indices
    at_least: Indices
    at_most: Indices
    taken: Indices
    has_total: bool

    is_limited = True

    @property
    def core(self) -> _core.Allowance:  # type: ignore[override]
        return self.left

    @property
    def is_short(self) -> bool:  # type: ignore[override]
        return bool(self._limits()[0].any())

    def fits(self, rows: Indices) -> Array:
        return self.left.fits(rows)

    def fitting(self, rows: Indices) -> Indices:
        return rows[self.fits(rows)]

    def per_cost(self, rows: Indices, gains: Floats) -> Floats:
        return self.left.per_cost(rows, gains)

    def after(self, picks: Indices) -> Allowance:
        picks = np.asarray(picks, np.int64)
        taken, left = self.left.take_in_turn(picks)
        if len(taken) < len(picks):
            raise ValueError(f"row {np.delete(picks, taken)[0]} does not fit the budget")
        return replace(self, left=left, taken=np.concatenate([self.taken, self._groups_of(picks)]))

    def among(self, rows: Indices) -> Allowance:
        return replace(self, left=self.left.among(rows), groups=self._groups_of(rows))

    def needed(self, picks: Indices) -> Indices:
        return _first_of_each_group(picks, self.groups, self._limits()[0])

    def best(self, rows: Indices, scores: Floats, n: int) -> Indices:
        left, found, ranks = self.left, np.empty(0, np.int64), _FIRST_RANKS
        order = largest(scores, ranks)
        is_open = np.ones(len(rows), bool)
        while len(order):
            taken, left = left.take_in_turn(rows[order])
            found = np.r_[found, order[taken]]
            if len(found) >= n:
                break
            is_open[order] = False
            is_open &= left.fits(rows)
            places, ranks = np.flatnonzero(is_open), 4 * ranks
            order = places[largest(scores[places], ranks)]
        return found[:n]

    def sample_to_cover(
        self, rows: Indices, weights: Floats, n: int, size: int, seed: int
    ) -> tuple[Indices, Floats]:
        if len(rows) <= size:
            return rows, weights
        chances = self._favour_cheap(rows, weights, n) if self.has_total else weights.copy()
        if len(self.at_most):
            groups = self.groups[rows]
            chances *= self._boosts(groups, chances, n)[groups]
        sample, raised = priority_sample(seed, rows, chances, size)
        places = np.searchsorted(rows, sample)
        return sample, weights[places] * (raised / chances[places])

    def _favour_cheap(self, rows: Indices, weights: Floats, n: int) -> Floats:
        """Return the weights, plus as much again that is shared out by weight ÷ cost².

        Gain per cost favours cheap rows that strongly. No row counts as cheaper than the n-th
        cheapest, or a few rows would get all of that share.
        """
        extra = self.per_cost(rows, np.ones(len(rows)))
        extra /= extra[largest(extra, max(n, 1))[-1]]
        np.square(np.minimum(extra, 1, out=extra), out=extra)
        extra *= weights
        extra *= weights.sum() / (extra.sum() or 1)
        extra += weights
        return extra

    def _groups_of(self, rows: Indices) -> Indices:
        return self.groups[rows] if len(self.at_most) else self.groups

    def _limits(self) -> tuple[Indices, Indices]:
        """Return how many more picks each group needs, and how many more it may get."""
        counts = np.bincount(self.taken, minlength=len(self.at_most))
        return np.maximum(self.at_least - counts, 0), self.at_most - counts

    def _boosts(self, groups: Indices, weights: Floats, n: int) -> Floats:
        """Return for each group its likely share of the picks ÷ its share of the weight, or 1.

        Groups get picks in proportion to their weights, as far as their limits allow. One that gets
        fewer keeps its chance, since its rows are still to be covered.
        """
        short, room = self._limits()
        masses = np.bincount(groups, weights, len(room))
        unlimited = np.maximum(n * masses / masses.sum(), 1e-100)
        if ((short <= unlimited) & (unlimited <= room)).all():
            return np.ones(len(room))
        low, high = -20.0, 20.0  # Bisect for the log of the factor at which the picks add up to n.
        for _ in range(12):
            middle = (low + high) / 2
            picks = np.clip(unlimited * np.exp(middle), short, room)
            low, high = (middle, high) if picks.sum() < n else (low, middle)
        return np.maximum(picks / unlimited, 1)


def open_budget(
    n: int | Budget, size: int, free: Indices, weights: Floats | None = None
) -> tuple[int, Allowance]:
    """Return a limit on the picks among the ``free`` rows, and what the budget allows.

    Without a total, there will be exactly that many picks. A budget that cannot be met is refused.
    If the total allows, the money for the quotas is kept for rows whose ``weights`` are not 0.
    """
    if not isinstance(n, Budget):
        return clamp_picks(n, len(free)), UNLIMITED
    if not is_limited(n):
        return clamp_picks(n.n, len(free)), UNLIMITED
    budget = n
    costs, _, groups, at_least, at_most = terms_of(budget)
    for name, column in (("costs", costs), ("groups", groups)):
        if getattr(budget, name) is not None and len(column) != size:
            raise ValueError(f"{name} has {len(column):,} values, but X has {size:,} rows")
    most = _most_picks(budget, free)
    start = functools.partial(
        _core.Allowance, size, most, costs, budget.total or 0, groups, at_least, at_most
    )
    left = start(free)
    if not left.is_affordable():
        raise ValueError(
            f"the budget cannot be met: the cheapest rows that meet at_least cost "
            f"{left.cost_set_aside():.12g}, but total={budget.total:.12g}"
        )
    if weights is not None and len(costs) and at_least.any() and not weights.all():
        weighted, weightless = free[weights[free] > 0], free[weights[free] == 0]
        lacking = at_least - _group_sizes(budget, weighted)
        unavoidable = _first_of_each_group(
            weightless[ascending(costs[weightless])], groups, lacking
        )
        if (preferred := start(np.r_[weighted, unavoidable])).is_affordable():
            left = preferred
    allowance = _Limited(
        left, groups, at_least, at_most, groups[:0], has_total=budget.total is not None
    )
    if budget.total is None or most == 0:
        return most, allowance
    if not (allowance.is_short or allowance.fits(free).any()):
        allowed = free[at_most[groups[free]] > 0] if len(at_most) else free
        raise ValueError(
            f"the budget cannot be met: the cheapest row that can be picked costs "
            f"{costs[allowed].min():.12g}, but total={budget.total:.12g}"
        )
    return _most_paid_for(costs[free], most, budget.total), allowance


def _most_paid_for(costs: Floats, n: int, total: float) -> int:
    """Return how many of the cheapest rows the total pays for, up to ``n``, or slightly more."""
    if (lowest := costs.min()) * n > 2 * total:
        n = int(total / lowest) + 1
    with np.errstate(over="ignore"):
        sums = np.cumsum(costs[largest(-costs, n)])
    return int(np.count_nonzero(sums <= total * (1 + 1e-6)))


def _first_of_each_group(rows: Indices, groups: Indices, counts: Indices) -> Indices:
    """Return the first ``counts[g]`` of the rows in each group g, in their order."""
    order = ascending(groups[rows])
    in_order = groups[rows[order]]
    ranks = np.arange(len(rows)) - np.searchsorted(in_order, in_order)
    return rows[np.sort(order[ranks < counts[in_order]])]


def _group_sizes(budget: Budget, rows: Indices) -> Indices:
    _, names, groups, _, _ = terms_of(budget)
    return np.bincount(groups[rows] if len(rows) < len(groups) else groups, minlength=len(names))


def _most_picks(budget: Budget, free: Indices) -> int:
    """Return how many rows n and the groups allow, whatever they cost, or refuse the budget."""
    _, names, _, at_least, at_most = terms_of(budget)
    sizes = _group_sizes(budget, free)
    if (too_small := sizes < at_least).any():
        group = too_small.argmax()
        raise ValueError(
            f"the budget cannot be met: group {names[group]!r} has at_least={at_least[group]}, but "
            f"only {count(sizes[group], 'row')} that can be picked"
        )
    room = int(np.minimum(sizes, at_most).sum()) if names else len(free)
    if room == 0 < len(free) and budget.n != 0:
        raise ValueError("the budget cannot be met: at_most allows no row that can be picked")
    if budget.n is None:
        if room == 0:
            warn("no rows are left to pick")
        return room
    if budget.total is not None and room > 0:
        return min(budget.n, room)
    if room < min(budget.n, len(free)):
        raise ValueError(
            f"the budget cannot be met: n={budget.n}, but at_most allows only {count(room, 'row')} "
            "of those that can be picked; lower n or leave it out"
        )
    return clamp_picks(budget.n, len(free))

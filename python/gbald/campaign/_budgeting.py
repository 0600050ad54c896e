"""The limits on one batch, and how its budget is shared between its rows.

Second readings and rows in doubt go first, as far as they fit, and count like any other row. The
strategy gets what is left. So the batch as a whole keeps every limit.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gbald._budget import Budget, is_limited, terms_of
from gbald._typing import Indices
from gbald._wording import count, name_some
from gbald.campaign._limits import StandingLimits
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._store import Settings
from gbald.io import Limits, OpenedPool, RowLimits
from gbald.kernels import open_budget
from gbald.strategies import check_declared, resolve

NO_EVIDENCE = (
    "these limits keep some likely rows out of a batch, so its misses do not count towards "
    "stopping the search"
)
_NOT_IN_A_CHECK = (
    "a check with `max_error=` must be free to ask about any row, so it takes no costs, groups, "
    "target or rows to avoid."
)
_RADIUS_ALONE = "`radius=` says what counts as a copy; name the rows to avoid in `avoid=`."


#: A batch that has no size of its own gets at most this many rows on the labelling page.
_MOST_ON_THE_PAGE = 500


def check_limits(limits: Limits, settings: Settings) -> None:
    """Refuse limits that a new campaign with these settings could not keep."""
    limits.check()
    if limits.are_given and settings.max_error is not None:
        raise ValueError(_NOT_IN_A_CHECK)
    if limits.radius is not None and not limits.avoid:
        raise ValueError(_RADIUS_ALONE)
    check_declared(resolve(settings.strategy), settings.task.name, target=limits.target)


def try_limits(standing: StandingLimits, source: OpenedPool, settings: Settings) -> list[str]:
    """Refuse limits that a new campaign's first batch could not meet, and return notes."""
    limits, notes = standing.for_batch(Limits()), standing.read_files()
    budget = RowLimits.read(source, limits, standing.options.decimal).budget(len(source))
    check_declared(resolve(settings.strategy), settings.task.name, n=budget)
    avoided = standing.avoided[0]
    if len(avoided) == len(source):
        raise ValueError(f"every row of {source.path} is a copy of one in `avoid=`.")
    free = np.setdiff1d(np.arange(len(source)), [*avoided, *source.labels, *source.unreadable])
    if is_limited(budget) and len(free):
        _, names, groups, fewest, most = terms_of(budget)
        room = np.minimum(most, np.bincount(groups[free], minlength=len(names))) if names else most
        size = max(room.sum(), fewest.sum()) if names else len(free)
        open_budget(replace(budget, n=int(size)), len(source), free)
    if leaked := source.labels.keys() & set(avoided.tolist()):
        notes.append(f"{count(len(leaked), 'copy', 'copies')} of rows to avoid had a label already")
    if settings.find and limits.has_quota:
        notes.append(NO_EVIDENCE)
    return notes


class BatchLimits:
    """All the limits on one batch: the campaign's own, and those ``given`` for it."""

    def __init__(
        self, now: Snapshot, n: int | Budget | None, given: Limits, *, is_refill: bool = False
    ) -> None:
        self._size = now.workspace.size
        standing, source = now.workspace.limits, now.workspace.source
        if now.settings.max_error is not None and (given.are_given or is_limited(n)):
            raise ValueError(_NOT_IN_A_CHECK)
        limits = standing.for_batch(given)
        has_own = bool(given.columns) or given.total is not None or given.has_quota
        #: Whether the caller has just asked for these quotas, so that they must be met.
        self._is_strict = given.has_quota or isinstance(n, Budget)
        if isinstance(n, Budget) and is_limited(n):
            if has_own:
                raise ValueError("give the costs and groups in the Budget or by columns, not both.")
            self.by_row, self.budget = RowLimits.of_budget(n), n
        else:
            self.by_row = RowLimits.read(source, limits, standing.options.decimal)
            size = n.n if isinstance(n, Budget) else n
            self.budget = self._budget_of(size, is_refill, skips_absent_groups=not given.has_quota)

        is_target_given = given.target is not None
        self.target, notes = (
            standing.read_target(given.target) if is_target_given else standing.target
        )
        self.notes = list(notes)
        #: The rows that must not be in the batch, even as a second reading.
        self.avoided = set(standing.avoided[0].tolist())
        self.notes += standing.avoided[1][-1:]
        if given.avoid or given.radius is not None:
            files = [*(standing.files_to_avoid if given.radius is not None else ()), *given.avoid]
            if not files:
                raise ValueError(_RADIUS_ALONE)
            copies, notes = standing.copies_of(files, limits.radius)
            self.avoided.update(copies.tolist())
            self.notes += notes

    def _budget_of(self, n: int | None, is_refill: bool, *, skips_absent_groups: bool) -> Budget:
        """Return the budget. The page asks for a few rows, but gets a batch that meets limits."""
        if not (is_refill and n):
            return self.by_row.budget(n, skips_absent_groups=skips_absent_groups)
        widest = self.by_row.budget(sys.maxsize, skips_absent_groups=True)
        _, names, groups, fewest, most = terms_of(widest)
        if widest.total is not None or (names and most.max() < len(groups)):
            n = _MOST_ON_THE_PAGE
        n = max(n, int(fewest.sum()))
        return replace(widest, n=min(n, int(most.sum())) if names else n)

    def share(self, free: Indices) -> BatchBudget:
        """Return the budget, for carried rows and for picks among the ``free`` ones."""
        return BatchBudget(self.budget, self._size, free, is_strict=self._is_strict)

    def skips_ranked_rows(self, free: Indices) -> bool:
        """Say whether the budget can keep a free row out of batch after batch, however it ranks."""
        costs, names, *_ = terms_of(self.budget)
        total = self.budget.total
        return bool(names) or (total is not None and bool((costs[free] > total).any()))


class BatchBudget:
    """A budget, the ``free`` rows that the strategy may pick, and the rows carried so far.

    Groups run out as a campaign goes on. Unless ``is_strict``, a group then gives the rows that it
    has left, with a note, so that the campaign does not come to a halt.
    """

    def __init__(self, budget: Budget, size: int, free: Indices, *, is_strict: bool) -> None:
        self._budget, self._size, self._free = budget, size, free
        self._costs, self._names, self._groups, self._fewest, self._most = terms_of(budget)
        self._carried: list[int] = []
        self.notes: list[str] = []
        for name, column in (("costs", self._costs), ("groups", self._groups)):
            if len(column) not in (0, size):
                raise ValueError(f"{name} has {len(column):,} values, but the pool {size:,} rows.")
        if is_strict and len(free) and is_limited(budget):
            open_budget(budget, size, free)
        elif (
            len(free)
            and budget.total is None
            and self._names
            and (budget.n or 0) > self._most.sum()
        ):
            raise ValueError(
                f"the budget cannot be met: n={budget.n}, but `at_most=` allows only "
                f"{self._most.sum():,} rows in a batch; lower n or leave it out."
            )
        sizes = self._count(free)
        if len(free) and (is_short := sizes < self._fewest).any():
            names = name_some(str(self._names[group]) for group in np.flatnonzero(is_short))
            self.notes.append(f"too few rows are left for `at_least=` in {names}")
        self._fewest = np.minimum(self._fewest, sizes)

    @property
    def likely_size(self) -> int:
        """About how many rows the batch will have."""
        sizes = [self._size if self._budget.n is None else self._budget.n]
        if self._names:
            sizes.append(int(self._most.sum()))
        if self._budget.total is not None and (usual := self._costs.mean()):
            sizes.append(math.ceil(min(self._budget.total / usual, self._size)))
        return min(sizes)

    def carry(self, rows: Sequence[int]) -> list[int]:
        """Take these rows in order, as far as they fit and leave room for the short groups."""
        offered = np.array(rows, np.int64)
        if not is_limited(self._budget):
            taken = offered[: (self._budget.n or 0) - len(self._carried)].tolist()
        elif len(offered) and (left := self._left(among := np.union1d(self._free, offered))):
            most, allowance = open_budget(left, self._size, among)
            taken = offered[
                allowance.best(offered, -np.arange(len(rows), dtype=float), most)
            ].tolist()
        else:
            taken = []
        self._carried += taken
        self._free = np.setdiff1d(self._free, taken) if taken else self._free
        return list(taken)

    def for_strategy(self) -> int | Budget:
        """Return what is left for the strategy, which is 0 if no free row fits."""
        if not len(self._free):
            return 0
        if not is_limited(self._budget):
            return (self._budget.n or 0) - len(self._carried)
        return self._left(self._free) or 0

    def _count(self, rows: Sequence[int] | Indices) -> Indices:
        groups = self._groups[np.asarray(rows, np.int64)] if self._names else self._groups
        return np.bincount(groups, minlength=len(self._names))

    def _left(self, rows: Indices) -> Budget | None:
        """Return the budget less the carried rows, or None if none of ``rows`` fits in it."""
        budget, used = self._budget, self._count(self._carried)
        fewest, most = np.maximum(self._fewest - used, 0), self._most - used
        n, quotas, total = len(rows), {}, budget.total
        if self._names:
            n = int(np.minimum(most, self._count(rows)).sum())
            rows = rows[most[self._groups[rows]] > 0]
            quotas = {
                "groups": budget.groups,
                "at_least": dict(zip(self._names, fewest.tolist(), strict=True)),
                "at_most": dict(zip(self._names, most.tolist(), strict=True)),
            }
        if budget.n is not None:
            n = min(n, budget.n - len(self._carried))
        if total is not None:
            total = max(total - self._costs[self._carried].sum(), 0)
            if n and not fewest.any() and self._costs[rows].min() > total:
                return None
        return Budget(n, costs=budget.costs, total=total, **quotas) if n else None

"""The limits on a batch as users give them, by columns and files, and the ``Budget`` they make."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._budget import Budget, terms_of
from gbald._checks import as_count, as_number
from gbald._typing import Array, Floats
from gbald._wording import count, name_some, quote
from gbald.io._pools.pool import OpenedPool
from gbald.io._pools.steps import level_of
from gbald.io._tables import Column, Table, ValueReader, kind_of, parse_number, tidy

#: In a mapping from groups to limits, this key stands for all the groups that are not named.
OTHER_GROUPS = "*"
_GROUPS_IN_A_NOTE = 50
_FILE_NAME = re.compile(r"(?i).+\.(csv|tsv|txt|jsonl?|parquet|xlsx|ris|smi|np[yz]|zarr|gz)")

Quota = int | Mapping[Any, int]


@dataclass(frozen=True)
class Limits:
    """What a batch may cost, how many rows each group gets, and rows to serve or to avoid."""

    cost_column: str | None = None
    total: float | None = None
    group_column: str | None = None
    at_least: Quota | None = None
    at_most: Quota | None = None
    #: Each is a file, a data frame, an array or a list of texts.
    target: Any = None
    #: One such set of rows or several, which become a tuple.
    avoid: Any = ()
    #: How near a row must be to one that is avoided, if not as near as suits the pool.
    radius: float | None = None

    def __post_init__(self) -> None:
        """Check the numbers, and make them plain values that can be stored as JSON."""
        for name in ("total", "radius"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, as_number(value, name, 0))
        for name in ("at_least", "at_most"):
            if isinstance(quota := getattr(self, name), Mapping):
                plain = {str(group): as_count(limit, name) for group, limit in quota.items()}
                object.__setattr__(self, name, plain)
            elif quota is not None:
                object.__setattr__(self, name, as_count(quota, name))
        for name in ("cost_column", "group_column"):
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"`{name}=` names a column, but is a {type(value).__name__}.")
        object.__setattr__(self, "avoid", _as_several(self.avoid))

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns of costs and of groups."""
        return tuple(name for name in (self.cost_column, self.group_column) if name)

    @property
    def files(self) -> list[Any]:
        """The target and the rows to avoid, where they are paths."""
        return [data for data in (self.target, *self.avoid) if isinstance(data, str | os.PathLike)]

    @property
    def has_quota(self) -> bool:
        """Whether the number of rows from each group is limited."""
        return self.at_least is not None or self.at_most is not None

    @property
    def are_given(self) -> bool:
        """Whether there is any limit, or a column to report on."""
        numbers = (self.total, self.at_least, self.at_most, self.radius, self.target)
        return bool(self.columns or self.avoid) or any(value is not None for value in numbers)

    def check(self) -> None:
        """Refuse a limit without the column that it is about."""
        if self.total is not None and not self.cost_column:
            raise ValueError("`total=` needs each row's cost; name its column in `cost_column=`.")
        if self.has_quota and not self.group_column:
            raise ValueError(
                "`at_least=` and `at_most=` need each row's group; name its column in "
                "`group_column=`."
            )


def _as_several(avoid: Any) -> tuple[Any, ...]:
    """Return a tuple of sets of rows. A list of paths is several, and a list of texts is one."""
    if avoid is None:
        return ()
    is_list = isinstance(avoid, list | tuple)
    if is_list and all(hasattr(item, "shape") and len(item.shape) > 1 for item in avoid):
        return tuple(avoid)
    if is_list and any(isinstance(item, os.PathLike) or _is_file(item) for item in avoid):
        return tuple(avoid)
    return tuple(avoid) if isinstance(avoid, tuple) else (avoid,)


def _is_file(item: Any) -> bool:
    """Say whether a string is a path. A mistyped one must not pass for a text."""
    return isinstance(item, str) and (bool(_FILE_NAME.fullmatch(item)) or os.path.isdir(item))


@dataclass(frozen=True)
class RowLimits:
    """``Limits`` with the cost and the group of each row of a pool."""

    limits: Limits
    costs: Floats | None = None
    #: The name of each row's group, as it is first spelt in the pool.
    groups: Array | None = None
    #: Whether the groups are numbers, so that 1 and 1.0 are one group.
    are_groups_numbers: bool = False

    @classmethod
    def read(cls, pool: OpenedPool, limits: Limits, decimal: str | None) -> RowLimits:
        """Read the columns that ``limits`` names."""
        limits.check()
        if not limits.columns:
            return cls(limits)
        if pool.table is None:
            raise ValueError(
                f"{pool.path} is an array, and has no column {quote(limits.columns[0])}; name a "
                "table that has it, with a line for each row, in `rows=`."
            )
        costs = _read_costs(pool, limits.cost_column, decimal) if limits.cost_column else None
        if not limits.group_column:
            return cls(limits, costs)
        column = pool.table.find(limits.group_column)
        are_numbers = kind_of(column) == "number"
        return cls(limits, costs, _read_groups(pool.table, column, are_numbers), are_numbers)

    def budget(self, n: int | None, *, skips_absent_groups: bool = False) -> Budget:
        """Return the budget of up to ``n`` rows."""
        limits = self.limits
        if n is None and limits.total is None and limits.at_most is None:
            raise ValueError("say how many rows to pick, with -n, `total=` or `at_most=`.")
        quotas: dict[str, Any] = {}
        if limits.has_quota and self.groups is not None:
            names = list(dict.fromkeys(self.groups.tolist()))
            quotas["groups"] = self.groups
            for option in ("at_least", "at_most"):
                quotas[option] = self._by_name(option, names, skips_absent_groups)
        costs = None if limits.total is None else self.costs
        return Budget(n, costs=costs, total=limits.total, **quotas)

    def _by_name(self, option: str, names: list[str], skips_absent: bool) -> Quota | None:
        """Return a quota with its groups spelt as the pool spells them."""
        quota: Quota | None = getattr(self.limits, option)
        if not isinstance(quota, Mapping):
            return quota
        spelling = {_group_key(name, self.are_groups_numbers): name for name in names}
        found = {name: quota[OTHER_GROUPS] for name in names if OTHER_GROUPS in quota}
        for group, limit in quota.items():
            name = spelling.get(_group_key(group, self.are_groups_numbers))
            if name is not None:
                found[name] = limit
            elif group != OTHER_GROUPS and not skips_absent:
                raise ValueError(
                    f"`{option}=` names the group {quote(group)}, but the column "
                    f"{quote(str(self.limits.group_column))} has only {name_some(names, 20)}."
                )
        return found

    @classmethod
    def of_budget(cls, budget: Budget) -> RowLimits:
        """Return the costs and the groups of a ``Budget``, to report on."""
        costs, names, numbers, _, _ = terms_of(budget)
        groups = np.array(list(map(str, names)), object)[numbers] if names else None
        return cls(Limits(total=budget.total), None if budget.costs is None else costs, groups)

    def report(self, rows: Sequence[int]) -> list[str]:
        """Say what these rows cost, and how many each group has."""
        notes, limits = [], self.limits
        if self.costs is not None:
            of_total = "" if limits.total is None else f" of {limits.total:,.12g}"
            unit = f" in {quote(limits.cost_column)}" if limits.cost_column else ""
            spent = f"{self.costs[list(rows)].sum():,.12g}{of_total}{unit}"
            notes.append(f"spent {spent}, on {count(len(rows), 'row')}")
        if self.groups is not None:
            sizes = Counter(dict.fromkeys(self.groups.tolist(), 0))
            sizes.update(self.groups[list(rows)].tolist())
            most = sizes.most_common(_GROUPS_IN_A_NOTE)
            listed = ", ".join(f"{quote(name)} {size:,}" for name, size in most)
            if rest := len(sizes) - len(most):
                left = len(rows) - sum(size for _, size in most)
                listed += f", and {left:,} in {count(rest, 'other group')}"
            notes.append(f"rows by {quote(limits.group_column or 'group')}: {listed}")
        return notes


def _read_costs(pool: OpenedPool, name: str, decimal: str | None) -> Floats:
    table = pool.table
    assert table is not None
    column = table.find(name)
    costs = ValueReader(table, decimal, is_for_model=True).read(column, "number")
    if len(wrong := np.flatnonzero(~(costs >= 0))):
        row = int(wrong[0])
        own_id = f" (id {quote(pool.ids[row])})" if pool.id_column else ""
        fault = "has no cost" if np.isnan(costs[row]) else f"has the negative cost {costs[row]:g}"
        more = f", and mend {count(len(wrong) - 1, 'other row')} too" if len(wrong) > 1 else ""
        raise ValueError(
            f"{table.where(row, column)}: row {row}{own_id} {fault}. Give it a cost of 0 or "
            f"more{more}."
        )
    return costs


def _read_groups(table: Table, column: Column, are_numbers: bool) -> Array:
    """Return each row's group. It may be spelt as a category may, and empty cells are a group."""
    table.words(column, [])  # This refuses text whose encoding is in doubt.
    first_spellings: dict[str | float, str] = {}
    names = [
        first_spellings.setdefault(_group_key(cell, are_numbers), tidy(cell))
        for cell in column.coded.dictionary.to_pylist()
    ]
    return np.array(names, object)[np.asarray(column.coded.indices)]


def _group_key(cell: str, is_number: bool) -> str | float:
    is_whole = is_number and len(cell) < 16 and not cell.partition(".")[2].strip("0")
    number = parse_number(cell, ".") if is_whole else None
    if number is not None:
        return number
    return level_of(cell) or tidy(cell).casefold()  # As a group, NA may be North America.

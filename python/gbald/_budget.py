"""``Budget``: how much may be picked, in rows, in cost, and from each group."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gbald._checks import as_array, as_count, as_number, as_row_values, is_frame
from gbald._typing import Data, Floats, Indices

#: One number for every group, or a number for each of the groups that are named.
Quota = int | Mapping[Any, int]

#: A group without a limit may have this many picks, which is more than any pool has rows.
_NO_LIMIT = 2**31


class Terms(NamedTuple):
    """A budget's own copy of its costs and groups. The arrays that it lacks are empty."""

    costs: Floats
    #: The names of the groups.
    names: list[Hashable]
    #: For each row, the position of its group in ``names``.
    groups: Indices
    #: For each group, the limits on its picks.
    fewest: Indices
    most: Indices


@dataclass(frozen=True, eq=False, repr=False)
class Budget:
    """Limits on the picks. Pass it as ``n`` to ``select``, ``k_centers`` or ``facility_location``.

    Each step of a search takes the row with the largest gain per cost among those that still fit.
    Room and money are kept for the groups that are short of picks. A budget that cannot be met is
    refused, with the reason. Only the new picks count, and not labelled or pending rows.

    Args:
        n: How many rows to pick. With ``total`` it is an upper limit, and picking stops at
            whichever is reached first. It can be left out if ``total`` or ``at_most`` limits the
            picks.
        costs: (N,) what each row costs, such as tokens or minutes. Zero is allowed.
        total: The most that the picks may cost together. Rounding is forgiven, so three costs of
            0.1 fit a total of 0.3.
        groups: (N,) the group of each row, as numbers or strings. The rows where it is missing
            form one group, whose name is ``None``.
        at_least: The fewest picks from a group: one number for every group, or a mapping from some
            groups to numbers.
        at_most: The most picks from a group, in the same form.

    Example:
        >>> import gbald
        >>> X = [[0.0], [1.0], [5.0], [9.0]]
        >>> budget = Budget(costs=[1, 1, 1, 8], total=3, groups=list("aabb"), at_most={"a": 1})
        >>> gbald.k_centers(X, budget, labeled=[0]).indices.tolist()
        [2, 1]
    """

    n: int | None = None
    _: KW_ONLY
    costs: Data | None = None
    total: float | None = None
    groups: Data | None = None
    at_least: Quota | None = None
    at_most: Quota | None = None
    _terms: Terms = field(init=False)

    def __post_init__(self) -> None:
        costs, total, groups = self.costs, self.total, self.groups
        if (costs is None) != (total is None):
            raise ValueError(
                "costs and total go together: give each row's cost, and the most to spend in all"
            )
        if (groups is None) != (self.at_least is None and self.at_most is None):
            raise ValueError(
                "groups goes with at_least or at_most: give each row's group, and a limit for them"
            )
        if self.n is not None:
            object.__setattr__(self, "n", as_count(self.n, "n"))
        if total is not None:
            object.__setattr__(self, "total", as_number(total, "total", 0))
        names, numbers = _numbered([] if groups is None else groups)
        terms = Terms(
            costs=np.empty(0) if costs is None else as_row_values(costs, "costs").copy(),
            names=names,
            groups=numbers,
            fewest=_for_each_group(self.at_least, "at_least", names, 0),
            most=_for_each_group(self.at_most, "at_most", names, _NO_LIMIT),
        )
        object.__setattr__(self, "_terms", terms)
        self._check_limits()

    def __repr__(self) -> str:
        limits = ("n", "total", "at_least", "at_most")
        given = {name: getattr(self, name) for name in limits if getattr(self, name) is not None}
        return f"Budget({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def _check_limits(self) -> None:
        _, names, _, fewest, most = self._terms
        is_capped = self.at_most is not None and (most < _NO_LIMIT).all()
        if self.n is None and self.total is None and not is_capped:
            raise ValueError(
                "nothing limits this budget; give n, a total, or at_most for every group"
            )
        if (crossed := fewest > most).any():
            group = crossed.argmax()
            raise ValueError(
                f"the budget cannot be met: group {names[group]!r} has "
                f"at_least={fewest[group]}, but at_most={most[group]}"
            )
        if self.n is not None and fewest.sum() > self.n:
            raise ValueError(
                f"the budget cannot be met: at_least asks for {fewest.sum():,} rows over all "
                f"groups, but n={self.n}"
            )


def is_limited(n: object) -> bool:
    """Tell whether ``n`` is a budget that says more than a number of rows does."""
    return isinstance(n, Budget) and not (n.costs is None and n.groups is None)


def columns_of(n: int | Budget) -> dict[str, Data]:
    """Return the costs and groups as the user gave them, by the names of their arguments."""
    return {"costs": n.costs, "groups": n.groups} if isinstance(n, Budget) else {}


def terms_of(budget: Budget) -> Terms:
    """Return the budget's costs and groups as checked arrays."""
    return budget._terms


def _numbered(groups: Data) -> tuple[list[Any], Indices]:
    """Return the names of the groups, and for each row the position of its group among them."""
    if isinstance(groups, list | tuple):  # NumPy would turn numbers and NaN beside text into text.
        values = np.array(groups, dtype=object)
    elif is_frame(groups) and hasattr(groups, "to_pylist") and hasattr(groups, "null_count"):
        values = np.array(groups.to_pylist(), dtype=object)  # An Arrow column.
    else:
        values = as_array(groups, "groups")
    if values.ndim != 1:
        raise ValueError(f"groups must have one value a row, but its shape is {values.shape}")
    if (
        values.dtype.kind in "iu"
        and len(values)
        and 0 <= values.min() <= values.max() < len(values)
    ):
        values = values.astype(np.int64, copy=False)
        is_used = np.bincount(values) > 0
        return np.flatnonzero(is_used).tolist(), (np.cumsum(is_used, dtype=np.int64) - 1)[values]
    cells = values.tolist()
    try:
        found = dict.fromkeys(cells, 0)
    except TypeError as error:
        raise TypeError(f"groups must be numbers or strings, one for each row: {error}") from error
    numbers: dict[Hashable, int] = {}
    for cell in found:
        found[cell] = numbers.setdefault(_name_of(cell), len(numbers))
    return list(numbers), np.fromiter(map(found.__getitem__, cells), np.int64, len(cells))


def _name_of(group: Any) -> Hashable:
    """Return the value, or None if it is missing. NaN and its like do not equal themselves."""
    group = group.item() if isinstance(group, np.generic) else group
    return group if (group == group) is True else None


def _for_each_group(
    quota: Quota | None, name: str, groups: list[Hashable], default: int
) -> Indices:
    if quota is None:
        return np.full(len(groups), default, np.int64)
    if is_frame(quota) and hasattr(quota, "items"):  # A pandas Series, as value_counts gives.
        quota = dict(quota.items())
    if not isinstance(quota, Mapping):
        return np.full(len(groups), min(as_count(quota, name), _NO_LIMIT - 1), np.int64)
    limits = np.full(len(groups), default, np.int64)
    numbers = {group: number for number, group in enumerate(groups)}
    for group, limit in quota.items():
        if _name_of(group) not in numbers:
            raise ValueError(
                f"{name} names the group {group!r}, but no row is in it; the groups are "
                f"{', '.join(map(repr, groups[:8]))}{', ...' if len(groups) > 8 else ''}"
            )
        limits[numbers[_name_of(group)]] = min(as_count(limit, f"{name}[{group!r}]"), _NO_LIMIT - 1)
    return limits

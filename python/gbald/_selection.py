"""The result of every call that picks rows."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, overload

import numpy as np

from gbald._interrupt import interruptible
from gbald._typing import Array, Floats, Indices

_LONG_SORT = 100_000


@dataclass(frozen=True, eq=False)
class Selection:
    """Rows to label, in pick order. ``len(s)``, iteration, ``s[:5]`` and ``X[s]`` work.

    Attributes:
        indices: (n,) int64 rows of ``X``.
        scores: (n,) float64, one a pick; higher is better. The unit depends on the method.
        info: Read-only diagnostics, such as the radius used or whether rows were sampled.
    """

    indices: Indices
    scores: Floats
    info: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        indices = np.asarray(self.indices)
        if indices.size and indices.dtype.kind not in "iu":
            raise TypeError(f"indices must be row numbers, but their dtype is {indices.dtype}")
        indices = indices.astype(np.int64)
        scores = np.array(self.scores, dtype=np.float64)
        if indices.ndim != 1 or scores.shape != indices.shape:
            raise ValueError(
                "indices and scores must be one-dimensional and of equal length, "
                f"but their shapes are {indices.shape} and {scores.shape}"
            )
        indices.flags.writeable = scores.flags.writeable = False
        object.__setattr__(self, "indices", indices)
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "info", MappingProxyType(dict(self.info)))

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices.tolist())

    @overload
    def __getitem__(self, which: int) -> int: ...
    @overload
    def __getitem__(self, which: slice) -> Selection: ...
    def __getitem__(self, which: int | slice) -> int | Selection:
        """One pick's row, or a slice of the picks."""
        if isinstance(which, slice):
            return Selection(self.indices[which], self.scores[which], self.info)
        return int(self.indices[operator.index(which)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.indices.astype(dtype or np.int64, copy=bool(copy))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Selection):
            return NotImplemented
        return np.array_equal(self.indices, other.indices) and np.array_equal(
            self.scores, other.scores
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self.indices, self.scores, dict(self.info))


def no_picks() -> Selection:
    return Selection(np.empty(0, np.int64), np.empty(0))


def with_info(selection: Selection, **info: Any) -> Selection:
    """The same picks with more diagnostics."""
    return Selection(selection.indices, selection.scores, {**selection.info, **info})


def chain(first: Selection, second: Selection) -> Selection:
    """The picks of ``first``, then those of ``second``, with the diagnostics of both."""
    return Selection(
        np.concatenate([first.indices, second.indices]),
        np.concatenate([first.scores, second.scores]),
        {**first.info, **second.info},
    )


def ascending(values: Array) -> Indices:
    """The positions that sort ``values``; ties go to the lower position."""
    if len(values) < _LONG_SORT:
        return np.argsort(values, kind="stable")

    def sort() -> Indices:
        # NumPy's unstable sort is vectorised, and twice is still faster than its stable one.
        order = np.argsort(values)
        ordered = values[order]
        # Each key holds the rank of a value in its upper 32 bits, and its position in the lower.
        ranks = np.r_[0, np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int64)]
        return np.sort((ranks << 32) | order) & 0xFFFFFFFF

    return interruptible(sort)


def largest(values: Array, n: int) -> Indices:
    """Positions of the ``n`` largest values, best first; ties go to the lower position."""
    if not 0 < n < len(values):
        return ascending(-values)[:n]
    # The n-th best of some values is a floor for that of all, which spares ordering most of them.
    some = values[:: int((len(values) / n) ** 0.5)]
    keep = np.flatnonzero(values >= np.partition(some, -n)[-n])
    keep = keep[values[keep] >= np.partition(values[keep], -n)[-n]]
    return keep[ascending(-values[keep])[:n]]


def top(rows: Indices, scores: Array, n: int, **info: Any) -> Selection:
    """The ``n`` of the ascending ``rows`` whose scores are highest."""
    best = largest(scores, n)
    return Selection(rows[best], scores[best], info)

"""Items, such as sentences or images, whose parts are the rows of ``X``.

The caller names items by their ids. Inside a call they are numbered from 0, in the order of their
ids, and ``Items.ids`` turns the picks back into ids.
"""

from collections.abc import Sized
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gbald._checks import as_array
from gbald._frames import check_in_order_of_ids
from gbald._typing import Array, Data, Floats, Indices
from gbald.kernels import PADDING_ADVICE


@dataclass(frozen=True, eq=False)
class Items:
    """Which item each row of ``X`` is a part of, and which items can be picked.

    Attributes:
        ids: The caller's id of each item, ascending.
        owners: (N,) the item of each row.
        candidates: The ascending items that can be picked.
    """

    ids: Indices
    owners: Indices
    candidates: Indices

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def sizes(self) -> Indices:
        """How many parts each item has."""
        return np.bincount(self.owners, minlength=len(self))

    def parts_of(self, items: Indices) -> Indices:
        """Return the ascending rows of these items."""
        is_wanted = np.zeros(len(self), bool)
        is_wanted[items] = True
        return np.flatnonzero(is_wanted[self.owners])

    def sums(self, rows: Indices, values: Floats) -> Floats:
        """Return for every item the sum of the ``values`` of its parts among ``rows``."""
        return np.bincount(self.owners[rows], values, len(self)).astype(np.float64, copy=False)


def as_item_ids(items: Data, labels: Data | None) -> Indices:
    """Return the id of each row's item. Refuse ``labels`` unless there is one for each row."""
    if isinstance(items, set | frozenset):
        raise TypeError("items is a set, which has no order to pair with the rows; pass a list")
    owners = as_array(items, "items")
    if owners.ndim != 1:
        raise ValueError(f"items must be flat, but its shape is {owners.shape}. {PADDING_ADVICE}")
    if len(owners) and owners.dtype.kind not in "iu":
        raise TypeError(
            f"items must be integer ids, but its dtype is {owners.dtype}; number them first, with "
            "names, items = np.unique(items, return_inverse=True)"
        )
    ids = owners.astype(np.int64)
    if (ids < 0).any():
        row = (ids < 0).argmax()
        raise ValueError(
            f"items must be from 0 to 2**63 - 1, but row {row} has {owners[row]}; if that marks "
            "padding, leave those rows out of X, probs and items"
        )
    if isinstance(labels, Sized) and len(labels) != len(ids):
        raise ValueError(
            f"with items, labels needs one entry for each of the {len(ids):,} parts, but it has "
            f"{len(labels):,}; give None for the parts that have no label yet"
        )
    return ids


def number_items(
    owners: Indices, lists: dict[str, Data | None], columns: dict[str, Data | None]
) -> tuple[Indices, Indices, dict[str, Indices]]:
    """Return the items' ids, each row's item, and the items in each of the ``lists`` that is given.

    ``owners`` has each row's item id, and ``lists`` hold ids or are boolean masks. A mask and the
    ``columns`` have an entry for each id from 0 on, so their length may show that there are
    further items, which have no parts.
    """
    given = {name: _as_list(value, name) for name, value in lists.items() if value is not None}
    lengths = {name: len(value) for name, value in given.items() if value.dtype == bool}
    lengths |= {name: len(value) for name, value in columns.items() if value is not None}
    n_ids = _count_ids(owners, lengths)
    for name in lengths:
        check_in_order_of_ids(name, (lists | columns)[name])
    named = {name: _ids_in(value, name, n_ids) for name, value in given.items()}
    if lengths:
        return np.arange(n_ids, dtype=np.int64), owners, named
    ids = np.unique(np.concatenate([owners, *named.values()]))
    numbers = {name: np.searchsorted(ids, some) for name, some in named.items()}
    return ids, np.searchsorted(ids, owners), numbers


def _as_list(value: Data, name: str) -> Array:
    listed = as_array(value, name)
    if listed.ndim != 1 or (len(listed) and listed.dtype.kind not in "biu"):
        raise TypeError(
            f"with items, {name} must be a list of item ids or a boolean mask over the items, but "
            f"it has shape {listed.shape} and dtype {listed.dtype}"
        )
    return listed if len(listed) else np.empty(0, np.int64)


def _count_ids(owners: Indices, lengths: dict[str, int]) -> int:
    """Return one more than the highest id. ``lengths`` are those of arrays that go by id."""
    seen = int(owners.max(initial=-1)) + 1
    for name, length in lengths.items():
        if length < seen or length == len(owners) > seen:
            raise ValueError(
                f"with items, {name} needs one entry for each item id from 0 to {seen - 1:,}, but "
                f"it has {length:,}" + (", one for each row of X" if length > seen else "")
            )
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"with items, each needs one entry for each item, but {found}")
    return max(lengths.values(), default=seen)


def _ids_in(listed: Array, name: str, n_ids: int) -> Indices:
    if listed.dtype == bool:
        return np.flatnonzero(listed)
    is_outside = (listed < 0) | (listed >= n_ids)
    if is_outside.any():
        raise ValueError(
            f"{name} names {listed[is_outside.argmax()]}, but the item ids are 0 to {n_ids - 1}. "
            f"With items, {name} names items and not rows. If the last items have no rows in X, "
            "pass it as a boolean mask with an entry for every item"
        )
    if len(listed) >= n_ids > 2 and listed.max() <= 1:
        raise ValueError(f"{name} looks like a mask of 0s and 1s; convert it with .astype(bool)")
    return listed.astype(np.int64)

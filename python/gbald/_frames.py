"""Row numbers are positions. These checks refuse a pandas index that may be meant instead."""

import math
from typing import Any

import numpy as np

from gbald._selection import Selection
from gbald._typing import Data

_ROW_LISTS = ("labeled", "pending", "candidates")
#: For the arguments that may hold values for only some rows, the argument that lists those rows.
_LISTED_IN = {"labels": "labeled", "probs": "candidates", "uncertainty": "candidates"}
#: A list is taken for labels of the index if positions would fit it this seldom by chance.
_LEAST_CHANCE = 1e-6


def check_positions(X: Data, **arguments: Data | None) -> None:
    """Refuse an argument that seems to go by the index of the frame ``X``, and not by position.

    An array has no index. Where it comes with a whole column of labels, theirs stands in for it.
    """
    index = _index_of(X)
    if index is None:
        index = _index_of(arguments.get("labels"))
        if index is None or (len(index),) != getattr(X, "shape", ())[:1]:
            return
    for name, value in arguments.items():
        rows = arguments.get(_LISTED_IN.get(name, ""))
        if _is_paired_with(value, rows):
            continue
        if _is_reordering(_index_of(value), index) and not _is_row_list(name, value):
            raise ValueError(
                f"{name} has the index of X in another order, but rows are paired by position; "
                f"pass {name}.reindex(X.index), or {name}.to_numpy() if its order is right"
            )
    for name in _ROW_LISTS:
        paired = {key: arguments.get(key) for key, rows in _LISTED_IN.items() if rows == name}
        _check_row_list(name, arguments.get(name), index, paired)


def check_in_order_of_ids(name: str, values: Data) -> None:
    """Refuse a Series with a value for each item whose index has the ids in another order."""
    index = _index_of(values)
    if index is None or index.inferred_type != "integer":
        return
    ids = np.arange(len(index))
    if np.array_equal(np.sort(index), ids) and not np.array_equal(index, ids):
        raise ValueError(
            f"the index of {name} has the item ids in another order, but its values go by "
            f"position; pass {name}.sort_index(), or {name}.to_numpy() if its order is right"
        )


def _check_row_list(name: str, value: Data, index: Any, paired: dict[str, Data]) -> None:
    """Check a list of rows, and the arguments in ``paired``, which have a value for each."""
    rows = _plain_list(value)
    if not rows:
        return
    if isinstance(rows[0], bool | np.bool_):
        if len(rows) == len(index):
            _check_order(name, index[np.array(rows, bool)], paired)
        return
    are_in_index = set(rows) <= set(index[index.isin(rows)])
    if not all(isinstance(row, int | np.integer) and 0 <= row < len(index) for row in rows):
        if are_in_index:
            raise ValueError(
                f"{name} holds labels of the index of X; row numbers are positions, so pass "
                f"X.index.get_indexer({name})"
            )
        return
    indexes = [found for found in map(_index_of, paired.values()) if found is not None]
    is_from_index = hasattr(value, "get_indexer") or any(list(other) == rows for other in indexes)
    is_ambiguous = are_in_index and list(index[rows]) != rows
    if is_ambiguous and (is_from_index or _fits_index_too_well(rows, index)):
        raise ValueError(
            f"{name} looks like labels of the index of X, but row numbers are positions; pass "
            f"X.index.get_indexer({name}), or X.reset_index(drop=True) and plain lists if they "
            "are positions already"
        )
    others = {key: other for key, other in paired.items() if not _is_paired_with(other, value)}
    _check_order(name, index[rows], others)


def _fits_index_too_well(rows: list[int], index: Any) -> bool:
    """Say whether numbers follow the index in a way that positions hardly could by chance.

    They may come in the order of a shuffled index, or miss every gap of a filtered one.
    """
    if not index.is_unique or index.inferred_type != "integer":
        return False
    rows = list(dict.fromkeys(rows))
    is_in_index_order = bool((np.diff(index.get_indexer(rows)) > 0).all())
    is_sorted = rows in (sorted(rows), sorted(rows, reverse=True))
    if is_in_index_order and not is_sorted:
        return -math.lgamma(len(rows) + 1) < math.log(_LEAST_CHANCE)  # one order in len(rows)!
    span = np.arange(min(rows), max(rows) + 1)
    share_in_index = np.isin(span, index).mean()
    # Positions from a few ranges can miss a long gap, so each run of rows counts once.
    runs = 1 + np.count_nonzero(np.diff(sorted(rows)) > 1)
    return bool(share_in_index**runs < _LEAST_CHANCE)


def _check_order(name: str, index_of_rows: Any, paired: dict[str, Data]) -> None:
    for key, other in paired.items():
        if _is_reordering(_index_of(other), index_of_rows):
            raise ValueError(
                f"{key} has the rows of {name} in another order, but they are paired by position; "
                f"put them in the same order, or pass {key}.to_numpy() if its order is right"
            )


def _is_row_list(name: str, value: Data) -> bool:
    """Say whether an argument lists row numbers, unlike a mask, which has an entry for each row."""
    return name in _ROW_LISTS and not _is_mask(value)


def _is_paired_with(values: Data, rows: Data) -> bool:
    """Say whether values and their row numbers are columns of one frame, so in the same order."""
    index, index_of_rows = _index_of(values), _index_of(rows)
    if index is None or index_of_rows is None or _is_mask(rows):
        return False
    return bool(index.equals(index_of_rows))


def _is_mask(value: Data) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", "") == "b"


def _plain_list(value: Data) -> list[Any]:
    """Return the entries of a flat sequence. Anything else is left to the later checks."""
    rows = value.tolist() if hasattr(value, "tolist") else value
    is_flat = isinstance(rows, list | tuple | range | Selection) and all(map(np.isscalar, rows))
    return list(rows) if is_flat else []


def _index_of(value: Data) -> Any:
    """Return the index of a pandas frame or Series, or None. A list's ``index`` is a method."""
    index = getattr(value, "index", None)
    return index if hasattr(index, "get_indexer") else None


def _is_reordering(index: Any, other: Any) -> bool:
    if index is None or len(index) != len(other) or index.equals(other):
        return False
    return set(index) == set(other)

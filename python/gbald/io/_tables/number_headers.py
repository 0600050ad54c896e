"""Tells column names that are numbers, such as years or wavelengths, from a first row of data."""

import itertools
import math
from collections.abc import Sequence

from gbald.io._tables.cells import is_date, readings
from gbald.io._tables.rows import Row

#: Fewer rows than this say too little of what the data looks like.
_FEWEST_ROWS_BELOW = 5
_SAMPLE_COLUMNS = 200
#: The share of the columns in which a first row must be unlike the others to stand out.
_MOST_COLUMNS = 0.8


def are_names(row: Row, below: Sequence[Row]) -> bool | None:
    """Say whether a row's numbers or dates name the columns. None means that they may."""
    if len(below) < _FEWEST_ROWS_BELOW:
        return False
    if _has_dates_above_numbers(row, below):
        return True
    if row.cells == ["0"]:  # pandas gives a single column this name.
        return None if _is_odd_zero([n for other in below for n in _numbers(other, [0])]) else False
    places = [place for place, cell in enumerate(row.cells[:_SAMPLE_COLUMNS]) if readings(cell)]
    names = _numbers(row, places)
    if len(names) < 2 or len(set(names)) < len(names):
        return False
    data = [numbers for other in below if len(numbers := _numbers(other, places)) == len(places)]
    if len(data) < _FEWEST_ROWS_BELOW:
        return False

    columns = list(zip(*data, strict=True))
    enough = _MOST_COLUMNS * len(names)
    is_far = sum(map(_is_far, names, columns)) >= enough
    is_rounder = sum(map(_is_whole_above_fractions, names, columns)) >= enough
    are_years = _are_years(names)
    if _is_series(names) and sum(map(_is_series, data)) < len(data) / 4:
        if is_far or is_rounder or are_years or len(names) > 4:
            return True
        # Programs name columns 0, 1, 2... or 1, 2, 3..., but small counts can look just the same.
        return None if names[:2] == [0, 1] or names == [1, 2, 3, 4] else False
    has_rare_years = are_years and sum(map(_are_years, data)) < len(data) / 4
    has_only_fractions = sum(map(_is_fraction_above_whole, names, columns)) >= enough
    if has_only_fractions or (has_rare_years and not is_far):
        return None
    is_alone_in_order = _is_in_order(names) and sum(map(_is_in_order, data)) < len(data) / 2
    is_usual = are_years or names == [0, 1] or (is_alone_in_order and len(names) > 4)
    if is_far and is_usual:
        return True
    return None if is_far and (is_rounder or len(names) > 4) else False


def _numbers(row: Row, places: list[int]) -> list[float]:
    return [values[0] for place in places if (values := readings(row.at(place)))]


def _has_dates_above_numbers(row: Row, below: Sequence[Row]) -> bool:
    dated = [place for place, cell in enumerate(row.cells[:_SAMPLE_COLUMNS]) if is_date(cell)]
    cells = [other.at(place) for other in below for place in dated]
    return len(dated) > 1 and any(map(readings, cells)) and not any(map(is_date, cells))


def _is_odd_zero(column: list[float]) -> bool:
    """Say whether 0 stands out from the numbers below it, and does not begin a rising series."""
    if len(column) < _FEWEST_ROWS_BELOW or _is_in_order([0.0, *column]):
        return False
    return _is_far(0.0, column) or _is_whole_above_fractions(0.0, column)


def _are_years(numbers: list[float]) -> bool:
    return all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)


def _is_series(numbers: list[float]) -> bool:
    """Say whether there are three numbers or more, which go up or down in equal steps."""
    steps = [second - first for first, second in itertools.pairwise(numbers)]
    is_even = all(math.isclose(step, steps[0], rel_tol=0.05) for step in steps)
    return len(steps) > 1 and steps[0] != 0 and is_even


def _is_in_order(numbers: list[float]) -> bool:
    return numbers in (sorted(numbers), sorted(numbers, reverse=True))


def _is_far(name: float, column: Sequence[float]) -> bool:
    """Say whether a number lies outside a column's range by over half of that range's width."""
    low, high = min(column), max(column)
    margin = (high - low) / 2
    return margin > 0 and not low - margin <= name <= high + margin


def _is_fraction_above_whole(name: float, column: Sequence[float]) -> bool:
    return not name.is_integer() and all(number.is_integer() for number in column)


def _is_whole_above_fractions(name: float, column: Sequence[float]) -> bool:
    fractions = sum(not number.is_integer() for number in column)
    return name.is_integer() and fractions > _MOST_COLUMNS * len(column)

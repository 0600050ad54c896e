"""The columns of a table: long tails are squashed, and filled gaps are marked.

Both are found in a sample of the scaled rows, so an array is treated like the table it came from.
Rows with many columns of numbers, such as embeddings, and sparse rows are not treated as a table.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbald._model.parts import Stored
from gbald._model.rows import Rows, count, remembered, take
from gbald._model.scaling import dense_columns, fit_scaling
from gbald._random import sample_rows
from gbald._typing import Floats, Indices

#: A table has at most this many columns, and at most this many with more than two values.
MOST_COLUMNS, MOST_NUMBER_COLUMNS = 1024, 128
#: A column has a long tail if its kurtosis is above this. A normal distribution's is 3.
LONG_TAIL = 5.0

_SAMPLE_ROWS = 1024
#: This share of the sample is cut off at each end of a column, so that a wild cell does not count.
_TRIMMED = 0.002
#: A table has categories if this share of its columns have two values, as one-hot columns do.
_CATEGORY_SHARE = 0.2
#: A value stands for gaps if this many rows have it, and several times as many as the next values.
_LEAST_GAPS, _GAP_FACTOR = 5, 3


@dataclass(frozen=True)
class TableColumns:
    """How the scaled columns of a table are changed.

    Attributes:
        long_tailed: The columns that become ``asinh((x - median) / width) × gain + offset``. That
            is nearly linear around the median and like a logarithm far from it, and the gain and
            the offset keep the column's mean and spread.
        with_gaps, fills: The columns in which one value was filled in for missing cells, and those
            values. A cell counts as filled if it is within ``tolerance`` of the value.
        flag: The value that marks a filled cell, in a column of its own.
        has_categories: Whether many columns have just two values. It does not affect predictions.
    """

    long_tailed: Indices
    medians: Floats
    widths: Floats
    gains: Floats
    offsets: Floats
    with_gaps: Indices
    fills: Floats
    flag: float
    tolerance: float = 1e-6
    has_categories: bool = False

    def squashed(self, scaled: Floats) -> Floats:
        if not len(self.long_tailed):
            return scaled
        features = scaled.copy()
        curved = np.arcsinh((scaled[:, self.long_tailed] - self.medians) / self.widths)
        features[:, self.long_tailed] = curved * self.gains + self.offsets
        return features

    def with_flags(self, scaled: Floats, squashed: Floats) -> Floats:
        """Return the squashed rows as float32, with one more column for each column with gaps."""
        is_filled = np.abs(scaled[:, self.with_gaps] - self.fills) <= self.tolerance
        flags = np.where(is_filled, self.flag, 0)
        return np.ascontiguousarray(np.concatenate([squashed, flags], axis=1, dtype=np.float32))

    def stored(self) -> Stored:
        return {
            "long_tailed": self.long_tailed,
            "medians": self.medians,
            "widths": self.widths,
            "gains": self.gains,
            "offsets": self.offsets,
            "with_gaps": self.with_gaps,
            "fills": self.fills,
            "flag": self.flag,
            "tolerance": self.tolerance,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> TableColumns:
        return cls(
            stored["long_tailed"],
            stored["medians"],
            stored["widths"],
            stored["gains"],
            stored["offsets"],
            stored["with_gaps"],
            stored["fills"],
            float(stored["flag"]),
            float(stored["tolerance"]),
        )


@remembered
def table_columns(rows: Rows, seed: int) -> TableColumns | None:
    """Return None if the rows are not a table."""
    if not 0 < dense_columns(rows, seed) <= MOST_COLUMNS:
        return None
    sample = take(rows, sample_rows(seed, np.arange(count(rows)), _SAMPLE_ROWS))
    scaled = fit_scaling(rows, seed)(sample)
    is_between_ends = (scaled > scaled.min(axis=0)) & (scaled < scaled.max(axis=0))
    numbers = np.flatnonzero(is_between_ends.any(axis=0))
    if len(numbers) > MOST_NUMBER_COLUMNS:
        return None
    ordered = np.sort(scaled[:, numbers], axis=0)
    cut = int(_TRIMMED * len(ordered))
    trimmed = ordered.clip(ordered[cut], ordered[-1 - cut])
    spreads = trimmed.std(axis=0)
    fourth_moments = np.square(np.square(trimmed - trimmed.mean(axis=0))).mean(axis=0)
    is_long = (fourth_moments > LONG_TAIL * spreads**4) & (spreads > 1e-12)
    tails = trimmed[:, is_long]
    medians, widths = tails[len(tails) // 2], spreads[is_long] / 2
    curved = np.arcsinh((tails - medians) / widths)
    gains = spreads[is_long] / curved.std(axis=0)
    fills = np.array([_filled_value(column) for column in ordered.T])
    has_gaps = ~np.isnan(fills)
    n_varied = int(np.count_nonzero(np.ptp(scaled, axis=0)))
    return TableColumns(
        long_tailed=numbers[is_long],
        medians=medians,
        widths=widths,
        gains=gains,
        offsets=tails.mean(axis=0) - gains * curved.mean(axis=0),
        with_gaps=numbers[has_gaps],
        fills=fills[has_gaps],
        flag=float(np.median(spreads)) if len(spreads) else 0.0,
        has_categories=n_varied - len(numbers) > _CATEGORY_SHARE * n_varied,
    )


def _filled_value(column: Floats) -> float:
    """Return the value that seems to have been filled in for missing cells, or NaN.

    A median or a mean that is filled in makes a spike: one value inside the column's range that
    is far commoner than the values next to it. ``column`` is sorted.
    """
    if not (column[_LEAST_GAPS - 1 :] == column[: 1 - _LEAST_GAPS]).any():
        return np.nan
    values, counts = np.unique(column, return_counts=True)
    inner = counts[1:-1]
    is_spike = inner >= np.maximum(_GAP_FACTOR * np.maximum(counts[:-2], counts[2:]), _LEAST_GAPS)
    if not is_spike.any():
        return np.nan
    return float(values[1:-1][is_spike][inner[is_spike].argmax()])

"""The scaling of the features. It is fitted to a sample of the pool, and uses no label.

A column in large units would drown the others, so units far from the usual one are evened out.
The rows are then centred and given a mean square norm of 1. Sparse rows are not centred.
Under a metric that is not Euclidean, the columns are first replaced by their ``levels``.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gbald._model.levels import Levels, fit_levels
from gbald._model.parts import Stored
from gbald._model.rows import Matrix, Rows, count, is_sparse, metric_of, remembered, take
from gbald._random import sample_rows
from gbald._typing import Floats
from gbald.kernels import Points, open_points

#: A column whose spread is within this factor of the usual one keeps its unit.
UNIT_BAND = 2.0
#: If the widest tenth of the columns are this much wider than the narrowest, all are made equal.
MIXED_UNITS = 5.0

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 4096, 256, 1 << 21
_FRAME_ROWS = 512
_STEPS = 64
#: A column this much narrower than the usual one is rounding error, and is not stretched.
_RESIDUE = 1e-6
#: While fitting, no row counts as farther out than this many times the 90th percentile.
_REACH = 3.0
#: A scaled value is cut off here, so that one wild cell cannot upset a fit.
_FARTHEST = 100.0


@dataclass(frozen=True)
class Scaling:
    """A scaled row is ``(row - origin) / units``, cut off at ± ``limit``."""

    origin: Floats  # (D,)
    units: Floats  # (D,)
    limit: float = _FARTHEST
    #: If there are levels, the origin and the units are those of their columns.
    levels: Levels | None = None

    @property
    def n_columns(self) -> int:
        """How many columns the rows have before they are scaled."""
        return len(self.units) if self.levels is None else self.levels.n_columns

    def dense_columns(self, rows_are_sparse: bool) -> int:
        """Return how many columns the scaled rows have, or 0 if they are sparse."""
        gives_sparse = rows_are_sparse if self.levels is None else self.levels.gives_sparse
        return 0 if gives_sparse else len(self.units)

    def __call__(self, rows: Rows) -> Matrix:
        """A scaled float64 copy of some rows, which is sparse if they or their levels are."""
        if self.levels is not None:
            rows = self.levels(rows)
        if not is_sparse(rows):
            values = rows.values() if isinstance(rows, Points) else rows
            values -= self.origin
            values /= self.units
            return values.clip(-self.limit, self.limit, out=values)
        scaled = rows.astype(np.float64)
        scaled.data = (scaled.data / self.units[scaled.indices]).clip(-self.limit, self.limit)
        return scaled

    def stored(self) -> Stored:
        levels = self.levels and self.levels.stored()
        return {"origin": self.origin, "units": self.units, "limit": self.limit, "levels": levels}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Scaling:
        levels = stored["levels"] and Levels.from_stored(stored["levels"])
        return cls(stored["origin"], stored["units"], float(stored["limit"]), levels)


def fit_scaling(rows: Rows, seed: int) -> Scaling:
    if not metric_of(rows).euclidean:
        return _scaling_of_levels(rows, seed)
    if isinstance(rows, Points):
        return scaled_sample(rows, seed)[0]
    sample = take(rows, sample_rows(seed, np.arange(count(rows)), _MOST_ROWS))
    scale = float(np.sqrt(np.square(sample.data, dtype=np.float64).sum() / count(sample))) or 1.0
    return Scaling(np.zeros(rows.shape[1]), np.full(rows.shape[1], scale))


def dense_columns(rows: Rows, seed: int) -> int:
    """Return how many columns the pool's scaled rows have, or 0 if they are sparse."""
    if not metric_of(rows).euclidean:
        return fit_scaling(rows, seed).dense_columns(is_sparse(rows))
    return 0 if is_sparse(rows) else int(rows.columns)


@remembered
def _scaling_of_levels(rows: Rows, seed: int) -> Scaling:
    sampled = sample_rows(seed, np.arange(count(rows)), _MOST_ROWS)
    levels = fit_levels(rows, sampled)
    if levels.gives_sparse:
        sample = levels(take(rows, sampled))
    else:
        sample = open_points(levels(take(rows, sampled[: _sample_size(len(levels.columns))])))
    return replace(fit_scaling(sample, seed), levels=levels)


def _sample_size(n_columns: int) -> int:
    return int(np.clip(_MOST_CELLS // n_columns, _LEAST_ROWS, _MOST_ROWS))


@remembered
def scaled_sample(points: Points, seed: int) -> tuple[Scaling, Floats]:
    """The scaling, and the float32 sample that it came from, with outliers pulled inwards."""
    sample = points.take(sample_rows(seed, np.arange(len(points)), _sample_size(points.columns)))
    middle, units, reach = _frame(sample.take(np.arange(min(len(sample), _FRAME_ROWS))))
    blocks = []
    for _, block in sample.blocks():
        # Offsets to values of the data are exact, so a shift of the data changes nothing.
        offsets = (block.values() - middle) / units
        offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), reach)
        blocks.append(offsets.astype(np.float32))
    values = np.concatenate(blocks)
    del blocks
    units = units * reach
    mean = values.mean(axis=0, dtype=np.float64)
    values -= mean.astype(np.float32)
    scale = float(np.sqrt(np.einsum("ij,ij->i", values, values).mean())) or 1.0
    values /= scale
    # The mean is rounded to 20 bits, so that adding it to shifted data causes no further rounding.
    grid = 2.0 ** (np.frexp(units * scale)[1] - 20)
    return Scaling(middle + np.round(mean * units / grid) * grid, units * scale), values


def _frame(points: Points) -> tuple[Floats, Floats, float]:
    """The median row, the columns' units, and the length beyond which a row is an outlier."""
    values = points.values()
    ordered = np.sort(values, axis=0)
    middle, units = ordered[len(values) // 2].copy(), column_units(ordered)
    values -= middle
    values /= units
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    usual = float(np.quantile(lengths[lengths > 0], 0.9)) if lengths.any() else 1.0
    return middle, units, _REACH * usual


def column_units(ordered: Floats) -> Floats:
    """Divisors that bring sorted columns near to the usual spread.

    Three widths are measured. A column's *extent* is its whole range, its *span* is the range
    between its outer quantiles, and its *bulk* is the span without the wide gaps between quantiles.
    A column is shrunk only if its bulk is large, and stretched only if its extent is small. So one
    that is wide because it separates clusters is left alone, and so are pixels and one-hot columns.
    """
    places = np.linspace(0, len(ordered) - 1, _STEPS + 1)[1:-1].round().astype(np.int64)
    steps = np.sort(np.diff(ordered[places], axis=0), axis=0)
    rising, span = np.count_nonzero(steps, axis=0), steps.sum(axis=0)
    varied = span > 1e-100  # Dividing by a narrower span could overflow.
    if not varied.any():
        return np.ones(len(span))
    bulk = rising * steps[-1 - rising // 2, np.arange(len(span))]
    usual_span, usual_bulk = (np.quantile(v[varied], 0.5, method="lower") for v in (span, bulk))
    extent = ordered[-1] - ordered[0]
    alive = extent > _RESIDUE * usual_span
    varied &= alive
    if np.quantile(bulk[varied], 0.9) > MIXED_UNITS * np.quantile(extent[varied], 0.1):
        return np.where(alive, np.where(varied, span, extent) / usual_span, 1)
    shrink = np.maximum(bulk / (UNIT_BAND * usual_span), 1)
    return np.where(varied, shrink * np.minimum(extent * UNIT_BAND / usual_bulk, 1), 1)

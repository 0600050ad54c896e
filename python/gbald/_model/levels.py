"""Turns rows under the Manhattan, Hamming or Tanimoto metric into rows for a Euclidean model.

Each column is replaced by one column for each of its levels, so that the squared Euclidean
distance between the new rows follows the metric. Means of the new rows make sense, which those of
codes or counts do not.

- Hamming: a level is one value, and its column tells whether a row has that value.
- Manhattan: a level is a stretch of values, and its column tells how much of that stretch lies
  between 0 and the row's value. The distance is exact between rows at the ends of stretches.
- Tanimoto: the same, divided by the root of the row's sum. The product of two rows is then
  Σmin(a, b) / √(Σa Σb), which ranks neighbours nearly as Σmin / Σmax does.

The levels come from a sample of the pool. One that few rows reach is left out, like a rare word.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from gbald._model.parts import Stored
from gbald._model.rows import DENSE_COLUMNS, Matrix, Rows, count, is_sparse, metric_of, take
from gbald._typing import Floats, Indices

#: A level needs this many rows of the sample, or one in ``_ONE_IN`` if that is fewer.
LEAST_ROWS = 5

_ONE_IN = 20
#: The stretches of a column end at these quantiles of its values, on each side of 0.
_QUANTILES = (0.3, 0.6, 0.85, 1.0)
#: Rows with more cells than this that are not 0 get only every second of those ends.
_MANY_CELLS = 128
#: Wide rows come out sparse if less than this share of the sample's cells are not 0.
_SPARSE_SHARE = 0.2


@dataclass(frozen=True)
class Levels:
    """The new columns. Each array has one entry for each of them.

    Attributes:
        n_columns: How many columns the rows have before the change.
        columns: The column that a level belongs to.
        starts, ends: Its stretch, which leads away from 0. Under Hamming both are its value.
    """

    metric: str
    n_columns: int
    columns: Indices
    starts: Floats
    ends: Floats
    gives_sparse: bool

    def __call__(self, rows: Rows) -> Matrix:
        from scipy import sparse

        cells = as_sparse(rows) if self.gives_sparse or is_sparse(rows) else rows.values()
        new = cells[:, self.columns].astype(np.float64, copy=False)
        if self.gives_sparse:
            new.data = self._of_cells(new.data, new.indices)
            new.eliminate_zeros()
        else:
            new = self._of_cells(new.toarray() if is_sparse(new) else new, slice(None))
        if self.metric == "tanimoto":
            sums = np.asarray(cells.sum(axis=1, dtype=np.float64)).ravel()
            new = sparse.diags(np.where(sums > 0, sums, 1) ** -0.5) @ new
        return new if self.gives_sparse else np.ascontiguousarray(new)

    def _of_cells(self, values: Floats, levels: Indices | slice) -> Floats:
        """A cell of 0 always gives 0, so that sparse rows stay sparse."""
        starts, widths = self.starts[levels], (self.ends - self.starts)[levels]
        if self.metric == "hamming":  # The column of the value 0 is inverted.
            return np.asarray((values == starts) != (starts == 0), np.float64)
        passed = (values - starts).clip(np.minimum(widths, 0), np.maximum(widths, 0))
        return np.abs(passed) / np.sqrt(np.abs(widths))

    def stored(self) -> Stored:
        return {
            "metric": self.metric,
            "n_columns": self.n_columns,
            "columns": self.columns,
            "starts": self.starts,
            "ends": self.ends,
            "gives_sparse": self.gives_sparse,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Levels:
        arrays = stored["columns"], stored["starts"], stored["ends"]
        return cls(stored["metric"], int(stored["n_columns"]), *arrays, stored["gives_sparse"])


def as_sparse(rows: Rows) -> Matrix:
    """Return rows as a CSR matrix. Dense ones are read a few megabytes at a time."""
    from scipy import sparse

    if is_sparse(rows):
        return rows
    blocks = [sparse.csr_matrix((0, rows.columns))]
    for _, block in rows.blocks():
        values = block.values()
        places = np.flatnonzero(values != 0)  # This is several times as fast as SciPy's search.
        starts = np.searchsorted(places, np.arange(len(values) + 1, dtype=np.int64) * rows.columns)
        cells = values.ravel()[places], places % rows.columns, starts
        blocks.append(sparse.csr_matrix(cells, values.shape))
    return sparse.vstack(blocks, "csr")


def fit_levels(rows: Rows, sampled: Indices) -> Levels:
    """Find the levels of the pool's ``rows`` in those that are ``sampled``."""
    metric, sample = metric_of(rows).name, as_sparse(take(rows, sampled))
    size, n_columns = sample.shape
    least = min(max(size // _ONE_IN, 1), LEAST_ROWS)
    quantiles = np.array(_QUANTILES if sample.nnz <= _MANY_CELLS * size else _QUANTILES[1::2])
    found: list[tuple[float, float, float]] = []
    for column, values in _values_by_column(sample, least):
        if metric == "hamming":
            found += [(column, value, value) for value in _common_values(values, size, least)]
            continue
        for sign in (1, -1):
            ends = sign * _ends(np.sort(sign * values[sign * values > 0]), size, least, quantiles)
            if metric == "manhattan" and (sign * values > 0).sum() == size:
                ends = ends[1:]  # Every row has passed the stretch from 0 to the lowest value.
            found += [(column, start, end) for start, end in pairwise(ends)]
    columns, starts, ends = np.array(found or [(0, 0, 1)], np.float64).T.copy()
    levels = Levels(metric, n_columns, columns.astype(np.int64), starts, ends, True)
    is_sparse_enough = levels(sample).nnz < _SPARSE_SHARE * count(sample) * len(columns)
    return replace(levels, gives_sparse=bool(len(columns) > DENSE_COLUMNS and is_sparse_enough))


def _values_by_column(sample: Matrix, least: int) -> Iterator[tuple[int, Floats]]:
    """Yield the values other than 0 of each column that has at least ``least`` of them."""
    by_column = sample.astype(np.float64).tocsc()
    by_column.eliminate_zeros()
    for column in np.flatnonzero(np.diff(by_column.indptr) >= least).tolist():
        yield column, by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]


def _common_values(values: Floats, size: int, least: int) -> list[float]:
    distinct, counts = np.unique(values, return_counts=True)
    return [*([0.0] if size - len(values) >= least else []), *distinct[counts >= least].tolist()]


def _ends(ordered: Floats, size: int, least: int, quantiles: Floats) -> Floats:
    """Return 0 and the ends of the stretches, for the ascending positive values of a column."""
    if len(ordered) < least:
        return np.zeros(1)
    ends = ordered[(quantiles * (len(ordered) - least)).astype(np.int64)]
    lowest = ordered[0] if len(ordered) == size else 0.0
    return np.unique([0.0, lowest, *ends])

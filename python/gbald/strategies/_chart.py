"""The space in which ``auto`` measures distance, fitted to a sample of the pool.

Raw Euclidean distance fails in three common ways, and each has a step here:

1. A column in large units drowns the others, so units far from the usual one are evened out.
2. Minor directions are mostly noise, so only the leading principal components are kept.
3. In high dimension rows near the mean are close to everything, and would be picked although
   they are typical of nothing. So rows are compared by their direction from the mean. In low
   dimension, where length matters too, the viewpoint is lifted away from the data.
"""

from dataclasses import dataclass

import numpy as np

from gbald._random import sample_rows
from gbald._typing import Floats
from gbald.kernels.points import Points
from gbald.strategies._head import one_thread, value_blocks

#: A column whose spread is within this factor of the usual one keeps its unit.
UNIT_BAND = 2.0
#: If the widest tenth of the columns are this much wider than the narrowest, all are made equal.
MIXED_UNITS = 5.0

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 4096, 256, 1 << 21
_FRAME_ROWS = 512
_STEPS = 64
#: A column this much narrower than the usual one is rounding error, and is not stretched.
_RESIDUE = 1e-6
_POWER_ITERATIONS = 3
#: While fitting, no row counts as farther out than this many times the 90th percentile.
_REACH = 3.0


@dataclass(frozen=True)
class Chart:
    """A map from rows to unit vectors."""

    origin: Floats  # (D,) the mean row
    units: Floats  # (D,) divides each column, which leaves a mean square norm of 1
    axes: Floats  # (components, D)
    lift: float

    def __call__(self, points: Points) -> Floats:
        """(len(points), components + 1) coordinates; copies of a row get the same ones."""
        plane = np.nan_to_num(points.project(self.origin, self.axes)).clip(-1e30, 1e30)
        lifted = np.c_[plane, np.full(len(plane), self.lift)]
        return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)


def fit_chart(points: Points, components: int, seed: int) -> Chart:
    size = int(np.clip(_MOST_CELLS // points.columns, _LEAST_ROWS, _MOST_ROWS))
    sample = points.take(sample_rows(seed, np.arange(len(points)), size))
    middle, units, reach = _frame(sample.take(np.arange(min(len(sample), _FRAME_ROWS))))
    blocks = []
    for block in value_blocks(sample):
        # Offsets to values of the data are exact, so a shift of the data changes nothing.
        offsets = (block - middle) / units
        offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), reach)
        blocks.append(offsets.astype(np.float32))
    values = np.concatenate(blocks)
    del blocks
    units = units * reach
    mean = values.mean(axis=0, dtype=np.float64)
    values -= mean.astype(np.float32)
    scale = float(np.sqrt(np.einsum("ij,ij->i", values, values).mean())) or 1.0
    values /= scale
    axes, variances = principal_axes(values, components, seed)
    total = float(variances.sum()) or 1.0
    dimension = max(total**2 / (float(np.square(variances).sum()) or 1.0), 1.0)
    grid = 2.0 ** (np.frexp(units * scale)[1] - 20)  # On it, the mean adds to a shift exactly.
    origin = middle + np.round(mean * units / grid) * grid
    return Chart(origin, units * scale, axes / (units * scale * total**0.5), (3 / dimension) ** 2)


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

    A column's span runs across its quantiles, and its bulk leaves out the wide gaps among them.
    It is shrunk only if its bulk is large and stretched only if its span is small, so one that is
    wide because it separates clusters is left alone, and so are pixels and one-hot columns.
    """
    places = np.linspace(0, len(ordered) - 1, _STEPS + 1)[1:-1].round().astype(np.int64)
    steps = np.sort(np.diff(ordered[places], axis=0), axis=0)
    rising, span = np.count_nonzero(steps, axis=0), steps.sum(axis=0)
    varied = rising > 0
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


def principal_axes(centred: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """Up to ``count`` leading directions as rows, and the variance along each.

    This is subspace iteration, which spares a cold start the import of scikit-learn.
    """
    columns, rows = centred.shape[1], centred.astype(np.float32, copy=False)
    with one_thread():
        basis = np.eye(min(columns, count))
        if columns > count:
            basis = np.random.default_rng(seed).normal(size=(columns, count))
            for _ in range(_POWER_ITERATIONS):
                basis = np.linalg.qr(rows.T @ (rows @ basis.astype(np.float32)))[0]
        inside = (rows @ basis.astype(np.float32)).astype(np.float64)
        variances, rotation = np.linalg.eigh(inside.T @ inside / len(rows))
        return (basis @ rotation).T, variances.clip(0)

"""The picks of a regression: those that most reduce a Gaussian process's variance over the pool.

That is Cohn's criterion (1996), or A-optimal design. The kernel is the smooth part's, in which a
column is as wide as it matters, and the prediction is one more column. In a table, rows count for
more where the trees of a small forest disagree, since the errors are larger there.
"""

import numpy as np

from gbald._model import (
    Inputs,
    RegressionGuide,
    one_thread,
    plain_reader,
    regression_guide,
    scaled_sample,
    unlabelled_guide,
    variance_matrix,
)
from gbald._selection import Selection
from gbald._typing import Floats, Indices
from gbald.kernels import UNLIMITED, Allowance, Points
from gbald.strategies._auto.sample import Sample
from gbald.strategies._auto.spread import spread, strays
from gbald.strategies._pool import Pool, learnable
from gbald.strategies._shared import principal_axes

#: The spread of the predictions, as a share of that of all other columns together.
PREDICTION_WEIGHT = 0.7
#: Every row's weight is raised by this share of the mean disagreement of the trees.
EVEN_SHARE = 0.5
#: The picks assume this share of the fitted noise, which spreads them out more.
NOISE_SHARE = 0.2
#: The variances are those of this many rows. Larger batches and more labels get LCMD's picks.
VARIANCE_ROWS, MOST_PICKS, MOST_LABELS = 1000, 256, 1024


def pick_for_regression(pool: Pool, n: int, sample: Sample, components: int) -> Selection:
    """Return up to ``n`` positions in the sample."""
    labels, reader = learnable(pool), plain_reader(pool.features, pool.seed)
    inputs = None if reader.columns is None else reader(pool.points.take(sample.rows))
    guide = unlabelled_guide()
    if labels is not None:
        guide = regression_guide(pool.features, labels, inputs, pool.seed)
    space, weights = _space(pool, sample, inputs, guide, components), sample.weights
    if guide.variances is not None and guide.variances.any():
        weights = weights * (guide.variances / guide.variances.mean() + EVEN_SHARE)
    if n > MOST_PICKS or len(sample.centres) > MOST_LABELS:
        return spread(space, n, sample.centres, sample.free, weights, pool.seed, sample.budget)
    return _least_variance(space, n, sample._replace(weights=weights), guide.noise, pool.seed)


def _space(
    pool: Pool, sample: Sample, inputs: Inputs | None, guide: RegressionGuide, components: int
) -> Points:
    """Return the sample in the kernel's units, on its leading principal components."""
    points, labels = pool.points, learnable(pool)
    scaling, scaled = scaled_sample(points, pool.seed)
    axes, variances = principal_axes(scaled * guide.scales, components, pool.seed)
    if inputs is None:
        directions = axes * guide.scales / scaling.units
        places = points.take(sample.rows).project(scaling.origin, directions)
    else:
        places = points.at(inputs.features).project(np.zeros(points.columns), axes * guide.scales)
    if labels is not None:
        values = guide.values
        if values is None or pool.model is not None:
            _, centre, scale = labels.standardised()
            values = (pool.predictions(sample.rows)[:, 0] - centre) / scale
        places = np.column_stack([places, PREDICTION_WEIGHT * variances.sum() ** 0.5 * values])
    return points.at(np.nan_to_num(places, copy=False).clip(-1e15, 1e15, out=places))


def _least_variance(space: Points, n: int, sample: Sample, noise: float, seed: int) -> Selection:
    """Pick among some of the free rows. Copies, strays and rows of no weight are left out."""
    firsts = space.first_copies()
    free = sample.free[~np.isin(firsts[sample.free], firsts[sample.centres])]
    _, first_free, copy_of = np.unique(firsts[free], return_index=True, return_inverse=True)
    weights = np.zeros(len(space))
    weights[free[first_free]] = np.bincount(copy_of, sample.weights[free], len(first_free))
    rows = np.flatnonzero(weights)
    rows, shares = sample.budget.sample_to_cover(rows, weights[rows], n, VARIANCE_ROWS, seed)
    is_kept = ~strays(space.take(rows), seed)
    rows, shares = rows[is_kept], shares[is_kept]
    labelled = space.take(np.sort(sample.centres)).values()
    with one_thread():
        covariance = variance_matrix(space.take(rows).values(), labelled, NOISE_SHARE * noise)
        picks, gains = reduce_variance(
            covariance, shares, NOISE_SHARE * noise, min(n, len(rows)), sample.budget.among(rows)
        )
    return Selection(rows[picks], gains)


def reduce_variance(
    covariance: Floats,
    weights: Floats,
    noise: float,
    n: int,
    budget: Allowance = UNLIMITED,
) -> tuple[Indices, Floats]:
    """Greedily pick the rows whose labels take most off the weighted sum of all the variances.

    A label at row j takes Σ_i w_i S_ij² / (S_jj + noise) off it, where S is the covariance given
    the picks so far. S is never formed: it is ``covariance`` less one outer product for each pick.
    Under a ``budget`` it goes by gain ÷ cost, and ends when no row fits.
    """
    variances = covariance.diagonal().copy()
    sums = np.einsum("i,ij,ij->j", weights, covariance, covariance)
    factors = np.zeros((n, len(weights)))
    picks, gains = np.empty(n, np.int64), np.empty(n)
    rows = np.arange(len(weights))
    for step in range(n):
        each_gain = sums.clip(0) / (variances.clip(0) + noise)
        if not len(rows := budget.fitting(rows)):
            return picks[:step], gains[:step]
        picks[step] = pick = rows[budget.per_cost(rows, each_gain[rows]).argmax()]
        rows, budget = rows[rows != pick], budget.after(picks[step : step + 1])
        gains[step], earlier = each_gain[pick], factors[:step]
        factor = covariance[pick] - earlier[:, pick] @ earlier
        factor /= np.sqrt(max(variances[pick], 0) + noise)
        weighted = weights * factor
        overlaps = covariance @ weighted - (earlier @ weighted) @ earlier
        sums += factor * (factor * (weighted @ factor) - 2 * overlaps)
        variances -= np.square(factor)
        factors[step] = factor
    return picks, gains

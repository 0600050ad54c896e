"""From the scores of rows to a batch that does not spend itself on one spot."""

import numpy as np

from gbald._checks import without
from gbald._model import Rows, count, one_thread, take
from gbald._random import sample_rows
from gbald._selection import Selection, chain, largest, no_picks
from gbald._typing import Floats, Indices
from gbald.kernels import Allowance, Points
from gbald.strategies._best.values import OPTIMISM, Beliefs
from gbald.strategies._pool import Pool, changed
from gbald.strategies._shared import distance_quantiles, first_apart

#: Of more candidates than this, the rough scores choose which ones get full scores.
SCREENED_ROWS = 30_000
#: The batch is chosen from a shortlist of this many rows for each pick, and at least this many.
ROWS_PER_PICK, LEAST_SHORTLIST = 5, 600
#: This many picks, and as many pending rows, lower the uncertainty of the rows around them.
MOST_CONDITIONS = 512
#: Each rule has two quantiles of the distances between rows, and the share of the first within
#: which rows are near copies. The second rule serves a pool in which up to half of the rows are
#: near copies of one, so that the low quantiles are distances between copies.
NEAR_RULES = ((0.05, 0.25, 0.1), (0.3, 0.6, 0.02))
#: At most one pick in this many is a near copy of a measured row.
PICKS_PER_REPEAT = 4
#: A row's chance of being among the best is taken to grow as exp(this × its score). So under a
#: budget, a row that costs twice as much as another must score about 0.23 more.
ODDS_RATE = 3.0


def pick_batch(pool: Pool, n: int, beliefs: Beliefs) -> Selection:
    """Pick from one shortlist after another. Without a budget or many copies, one is enough."""
    ranking, near = _Ranking(pool, beliefs, n), near_distance(pool.features, pool.seed)
    picks, left, copies = no_picks(), pool.candidates, pool.candidates[:0]
    while len(picks) < n and len(left := pool.budget.fitting(left)):
        ranked, wanted = ranking.best_of(left), n - len(picks)
        most_repeats = 0 if len(picks) else n // PICKS_PER_REPEAT
        short = _shortlist(pool, ranked, wanted, near, most_repeats)
        if not len(short):
            copies, left = np.r_[copies, ranked], without(left, ranked)
            continue
        if beliefs.process is not None and len(picks) < MOST_CONDITIONS:
            new = _one_by_one(pool, short, min(wanted, MOST_CONDITIONS - len(picks)), beliefs)
        else:
            new = ranking.take(pool.budget, short, wanted)
        picks, left = chain(picks, new), without(left, new.indices)
        waiting = np.r_[pool.pending, new.indices]
        pool = changed(pool, pending=waiting, budget=pool.budget.after(new.indices))
    return chain(picks, ranking.take(pool.budget, np.sort(copies), n - len(picks)))


class _Ranking:
    """The scores of the candidates. A row gets its full score once its rough one is high enough."""

    def __init__(self, pool: Pool, beliefs: Beliefs, n: int) -> None:
        self._pool, self._beliefs, self._size = pool, beliefs, max(SCREENED_ROWS, 2 * n)
        self._rough, self._scores = np.zeros(0), np.full(count(pool.features), np.nan)
        if len(free := pool.candidates) > self._size:
            self._rough = np.zeros(len(self._scores))
            self._rough[free] = beliefs.rough(take(pool.features, free))

    def best_of(self, rows: Indices) -> Indices:
        """Return the best of the ascending ``rows`` in order, as many as are screened at once."""
        budget = self._pool.budget
        if len(rows) > self._size:
            rows = np.sort(rows[largest(_worth(budget, rows, self._rough[rows]), self._size)])
        if len(new := rows[np.isnan(self._scores[rows])]):
            self._scores[new] = self._beliefs.full(_in_memory(self._pool, new))
        return rows[largest(_worth(budget, rows, self._scores[rows]), len(rows))]

    def take(self, budget: Allowance, rows: Indices, n: int) -> Selection:
        """Return the best ``n`` of ``rows`` that fit, which must have their full scores."""
        picks = rows[budget.best(rows, _worth(budget, rows, self._scores[rows]), n)]
        return Selection(picks, self._scores[picks])


def _worth(budget: Allowance, rows: Indices, scores: Floats) -> Floats:
    """Return values that order the rows by their chance of being among the best, for their cost."""
    if not budget.has_total:
        return scores
    return budget.per_cost(rows, np.exp(ODDS_RATE * scores.clip(-20, 20)))


def _in_memory(pool: Pool, rows: Indices) -> Rows:
    taken = take(pool.features, rows)
    return taken.loaded() if isinstance(taken, Points) else taken


def _shortlist(pool: Pool, ranked: Indices, n: int, near: float, most_repeats: int) -> Indices:
    """Return the first few of the ``ranked`` rows that are no near copies, for a batch of ``n``.

    Up to ``most_repeats`` may be near copies of measured rows all the same, since rows with the
    same features can be different things that are as good.
    """
    size = max(n, ROWS_PER_PICK * min(n, MOST_CONDITIONS), LEAST_SHORTLIST)
    new = first_apart(_in_memory(pool, ranked), size, _in_memory(pool, pool.covered), near)
    passed = np.setdiff1d(np.arange(min(size, len(ranked))), new)
    avoided = _in_memory(pool, np.r_[pool.pending, pool.failed, ranked[new]])
    repeats = passed[first_apart(_in_memory(pool, ranked[passed]), most_repeats, avoided, near)]
    return ranked[np.union1d(new, repeats)]


def near_distance(rows: Rows, seed: int) -> float:
    """Return the distance within which two rows are near copies.

    It is a share of a low quantile of the distances. But where rows fill a space of few dimensions,
    ordinary neighbours are that close too. So it is kept to a distance within which a row has one
    unrelated row on average, if the share of the pairs within a distance is a power of it.
    """
    found = [0.0]
    for low, high, share in NEAR_RULES:
        at_low, at_high = distance_quantiles(rows, [low, high], seed)
        if at_low:
            inverse_power = np.log(at_high / at_low) / np.log(high / low)
            found.append(at_low * min(share, max(low * count(rows), 1) ** -inverse_power))
    return float(max(found))


def _one_by_one(pool: Pool, short: Indices, n: int, beliefs: Beliefs) -> Selection:
    """Return up to ``n`` picks among ``short``, for as long as any fits the budget.

    The uncertainty after a measurement does not depend on its value. So each pending row and each
    pick lowers that of the rows around it at once, and the next pick looks elsewhere. That is
    GP-BUCB (Desautels, Krause and Burdick 2014).
    """
    process, budget = beliefs.process, pool.budget
    assert process is not None
    pending = sample_rows(pool.seed, pool.pending, MOST_CONDITIONS)
    numbers = np.r_[pending, short[: ROWS_PER_PICK * MOST_CONDITIONS]]
    rows = _in_memory(pool, numbers)
    means, covariance = process.posterior(rows)
    chances = beliefs.full.chances_of_failing(rows)
    variances = _Variances(covariance, process.noise, len(pending) + n)
    free, picks, own_scores = np.arange(len(pending), len(numbers)), list[int](), list[float]()
    with one_thread():
        for place in range(len(pending)):
            variances.measure(place)
        while len(picks) < n and len(free := free[budget.fits(numbers[free])]):
            bounds = means + OPTIMISM * process.amplitude * np.sqrt(variances.left)
            scores = beliefs.full.discounted(bounds, chances)[free]
            best = _worth(budget, numbers[free], scores).argmax()
            picks.append(numbers[free[best]])
            own_scores.append(scores[best])
            variances.measure(free[best])
            free, budget = np.delete(free, best), budget.after(np.array(picks[-1:]))
    return Selection(np.array(picks), np.array(own_scores))


class _Variances:
    """The variances that are ``left`` after some rows are measured, by Cholesky's steps."""

    def __init__(self, covariance: Floats, noise: float, most_steps: int) -> None:
        self._covariance, self._noise, self._steps = covariance, noise, 0
        self._factors = np.zeros((most_steps, len(covariance)))
        self.left = covariance.diagonal().clip(0)

    def measure(self, row: int) -> None:
        earlier = self._factors[: self._steps]
        column = self._covariance[row] - earlier[:, row] @ earlier
        # Rounding must not make the covariance of two rows more than their variances allow.
        limit = np.sqrt(self.left * self.left[row])
        factor = column.clip(-limit, limit) / np.sqrt(self.left[row] + self._noise)
        self._factors[self._steps] = factor
        self._steps += 1
        self.left = (self.left - np.square(factor)).clip(0)

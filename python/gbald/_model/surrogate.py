"""The model of a search for the best values: a Gaussian process under any metric.

The measurements are put in one order, in which the best ones alternate with random ones. Whatever
cannot afford all of them takes the first few: the search for the kernel's settings, the centres of
the rough fit that screens a large pool, and the centres of the full fit.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gbald._model import ridge
from gbald._model.rows import Matrix, Rows, per_row, take
from gbald._model.similarity import Kernel, learn_kernel
from gbald._model.threads import one_thread
from gbald._random import row_uniforms
from gbald._typing import Floats, Indices

#: The kernel's settings are learnt from this many measurements.
SEARCH_ROWS = 256
#: A rough fit has this many centres, and a full one this many. Both are fitted to all values.
ROUGH_CENTRES, MOST_CENTRES = 256, 3072

_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Estimator:
    """Gives each row its mean, plus ``optimism`` times an upper bound on its standard deviation.

    The bound counts only the centres that the ``whitener`` covers. It can be pickled.
    """

    kernel: Kernel
    centres: Matrix
    weights: Floats
    whitener: Floats
    optimism: float

    def __call__(self, rows: Rows) -> Floats:
        """Return the estimates. On rows that are read in blocks, that is one pass."""
        return per_row(rows, self._of_block, 2 * len(self.weights) + self.kernel.width(rows))

    def _of_block(self, rows: Rows) -> Floats:
        with one_thread():
            kernel = self.kernel(rows, self.centres)
            means = _means(kernel, self.weights)
            if not self.optimism:
                return means
            explained = kernel[:, : len(self.whitener)].astype(np.float32) @ self.whitener
        variances = 1 - np.einsum("ij,ij->i", explained, explained)
        return means + self.optimism * np.sqrt(variances.clip(0))


def _means(kernel: Floats, weights: Floats) -> Floats:
    """BLAS is not used, since it would give two copies of a row different last digits."""
    return np.einsum("ij,j->i", kernel, weights) + weights.sum()


class Surrogate:
    """A Gaussian process fitted to ``targets``, which must vary, at some ``rows`` of the pool.

    The means come from the kernel plus 1. That constant lets the process find the level far from
    all measurements, which their mean would overstate, since a search measures mostly good rows.
    """

    def __init__(
        self, pool: Rows, rows: Indices, targets: Floats, seed: int, *, is_rough: bool = False
    ) -> None:
        self._most_centres = ROUGH_CENTRES if is_rough else MOST_CENTRES
        order = _best_and_random(targets, row_uniforms(seed, rows, "centres"))
        self._measured, self._targets = take(pool, rows[order]), targets[order]
        searched = np.arange(min(len(rows), SEARCH_ROWS))
        with one_thread():
            few = take(self._measured, searched)
            learnt = learn_kernel(pool, few, self._targets[searched], len(rows), seed)
        self.kernel, self.noise = learnt
        self._fits: dict[int, tuple[Matrix, Floats]] = {}

    def estimator(self, optimism: float, *, is_rough: bool = False) -> Estimator:
        """``optimism`` is the number of standard deviations to add to each mean.

        A rough fit that leaves measurements out of its centres adds none: its bound on them would
        be loose, and take as long as its means do.
        """
        if is_rough and len(self._targets) > ROUGH_CENTRES:
            optimism = 0.0
        centres, weights = self._fit(ROUGH_CENTRES if is_rough else self._most_centres)
        whitener = np.ascontiguousarray(self._whitener[:ROUGH_CENTRES, :ROUGH_CENTRES])
        return Estimator(self.kernel, centres, weights, whitener, optimism * self.amplitude)

    def posterior(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the means of a few thousand rows, and their covariance in the kernel's unit."""
        centres, weights = self._fit(self._most_centres)
        with one_thread():
            kernel = self.kernel(rows, centres)
            explained = kernel.astype(np.float32) @ self._whitener
            covariance = self.kernel(rows, self.kernel.centres(rows))
            covariance -= explained @ explained.T
        return _means(kernel, weights), covariance

    def beats_chance(self) -> bool:
        """Tell whether the centres' targets clearly follow their leave-one-out predictions."""
        whitener = self._whitener.astype(np.float64)
        targets = self._targets[: len(whitener)] - self._targets[: len(whitener)].mean()
        with one_thread():
            predicted = targets - whitener @ (targets @ whitener) / np.square(whitener).sum(axis=1)
            products = targets * (predicted - predicted.mean())
        return bool(products.sum() > _STANDARD_ERRORS * np.sqrt(np.square(products).sum()))

    @cached_property
    def amplitude(self) -> float:
        """The standard deviation, in the targets' unit, that a variance of 1 stands for."""
        level = self._fit(self._most_centres)[1].sum()
        offsets = np.float32(self._targets[: len(self._whitener)] - level)
        return float(np.sqrt(np.square(np.einsum("i,ij->j", offsets, self._whitener)).mean()))

    @cached_property
    def _whitener(self) -> Floats:
        """It is triangular, so its leading block is the whitener of the first centres."""
        centres, weights = self._fit(self._most_centres)
        with one_thread():
            return ridge.whitener(self._against(centres, np.arange(len(weights))), self.noise)

    def _fit(self, most_centres: int) -> tuple[Matrix, Floats]:
        chosen = np.arange(min(len(self._targets), most_centres))
        if len(chosen) not in self._fits:
            with one_thread():
                centres = self.kernel.centres(take(self._measured, chosen))
                kernel = partial(self._against, centres, constant=1.0)
                weights = ridge.fit_ridge(kernel, chosen, self._targets[:, None], self.noise)
            self._fits[len(chosen)] = centres, weights[:, 0]
        return self._fits[len(chosen)]

    def _against(self, centres: Matrix, positions: Indices, constant: float = 0.0) -> Floats:
        kernel = self.kernel(take(self._measured, positions), centres)
        kernel += constant
        return kernel


def _best_and_random(targets: Floats, uniforms: Floats) -> Indices:
    """Return an order in which the highest targets alternate with random ones."""
    by_target = np.argsort(np.lexsort([uniforms, -targets]))
    by_chance = np.argsort(np.argsort(uniforms))
    return np.argsort(np.minimum(by_target, by_chance + 0.5))

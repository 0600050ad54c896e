"""The model of a search for the best values: a Gaussian process under any metric."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from gbald._model import ridge
from gbald._model.rows import Matrix, Rows, per_row, take
from gbald._model.similarity import Kernel, learn_kernel
from gbald._model.threads import one_thread
from gbald._random import sample_rows
from gbald._selection import largest
from gbald._typing import Floats, Indices

_MOST_CENTRES, _SEARCH_ROWS = 3072, 256


@dataclass(frozen=True)
class Surrogate:
    kernel: Kernel
    centres: Matrix
    weights: Floats

    def means(self, rows: Rows) -> Floats:
        return per_row(rows, partial(_means, self), len(self.weights) + self.centres.shape[1])


def _means(model: Surrogate, rows: Rows) -> Floats:
    return np.einsum("ij,j->i", model.kernel.against(model.centres, rows)(rows), model.weights)


def fit_surrogate(pool: Rows, rows: Indices, targets: Floats, seed: int) -> Surrogate:
    measured, positions = take(pool, rows), np.arange(len(rows))
    searched = sample_rows(seed, positions, _SEARCH_ROWS)
    chosen = np.sort(largest(targets, _MOST_CENTRES))
    with one_thread():
        kernel, noise = learn_kernel(pool, take(measured, searched), targets[searched], seed)
        centres = kernel.centres(take(measured, chosen))
        compare = kernel.against(centres, measured)
        weights = ridge.fit_ridge(
            lambda some: compare(take(measured, some)), chosen, targets[:, None], noise
        )
    return Surrogate(kernel, centres, weights[:, 0])

"""Transductive experimental design (Yu, Bi and Tresp, 2006)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_number, as_positive
from gbald._model import one_thread
from gbald._selection import Selection
from gbald._tasks import TASK_NAMES
from gbald._typing import Floats, Indices
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._shared import centre_and_scale, distance_blocks, require_small

_BLOCK = 128


@dataclass(frozen=True, kw_only=True)
class TED(Declarations):
    """``"ted"``: the rows from which kernel ridge regression best reconstructs the pool.

    With K = exp(−d²/2σ²), it picks the j with the largest ‖K[:, j]‖² / (K_jj + ridge), which is
    its score, and subtracts K[:, j] K[j, :] / (K_jj + ridge). Covered rows are subtracted first.
    It holds K, 8N² bytes, and refuses more than 10,000 rows. A pick costs O(N²).

    Attributes:
        sigma: In the units of ``X``; the GAL paper uses 1.8. By default 2σ² is the mean square
            distance to the mean row.
        ridge: The regulariser, at least 0.001.
    """

    tasks = TASK_NAMES
    takes = ()
    sigma: float | None = None
    ridge: float = 0.1

    def __post_init__(self) -> None:
        if self.sigma is not None:
            as_positive(self.sigma, "sigma")
        as_number(self.ridge, "ridge", 1e-3)

    def select(self, pool: Pool, n: int) -> Selection:
        points = pool.points
        require_small(len(points), "ted")
        sigma = float(self.sigma or centre_and_scale(points, pool.seed)[1] / np.sqrt(2))
        kernel = np.empty((len(points), len(points)))
        for part, block in distance_blocks(points, points):
            kernel[part] = np.exp(-0.5 * np.square(np.minimum(block, 40 * sigma) / sigma))
        with one_thread():
            for start in range(0, len(pool.covered), _BLOCK):
                self._subtract(kernel, pool.covered[start : start + _BLOCK])
            picks, scores = self._greedy(kernel, pool.candidates, n)
        return Selection(picks, scores, {"sigma": sigma})

    def _subtract(self, kernel: Floats, rows: Indices) -> None:
        known = kernel[rows]
        solved = np.linalg.solve(known[:, rows] + float(self.ridge) * np.eye(len(rows)), known)
        for start in range(0, len(kernel), _BLOCK):
            kernel[start : start + _BLOCK] -= known[:, start : start + _BLOCK].T @ solved

    def _greedy(self, kernel: Floats, free: Indices, n: int) -> tuple[Indices, Floats]:
        # The residual is kernel − factorsᵀ factors. Only its row norms and diagonal are stored.
        factors, ridge = np.zeros((n, len(kernel))), float(self.ridge)
        norms, diagonal = np.einsum("ij,ij->i", kernel, kernel), kernel.diagonal().clip(0)
        picks, scores = np.empty(n, np.int64), np.empty(n)
        for step in range(n):
            gains = norms[free] / (diagonal[free] + ridge)
            best, done = int(gains.argmax()), factors[:step]
            pick = picks[step] = free[best]
            scores[step], free = gains[best], np.delete(free, best)
            factor = (kernel[pick] - done[:, pick] @ done) / np.sqrt(diagonal[pick] + ridge)
            overlap = kernel @ factor - (done @ factor) @ done
            norms += factor * (factor * (factor @ factor) - 2 * overlap)
            diagonal = (diagonal - factor**2).clip(0)
            factors[step] = factor
        return picks, scores

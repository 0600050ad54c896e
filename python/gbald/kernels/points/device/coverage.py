"""Lazy greedy coverage. Gains only shrink, so only the largest old ones are worked out again."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gbald._selection import largest
from gbald._typing import Floats, Indices
from gbald.kernels.points.base import CoverageKernel, Picks
from gbald.kernels.points.device.rows import Rows, first_copies
from gbald.kernels.points.device.ruler import Ruler
from gbald.kernels.points.device.workspace import fetch
from gbald.kernels.points.run import Runtime

#: A step first looks again at this many rows, and then at four times as many each time.
_FIRST_BATCH = 64


class Coverage:
    """How well each target is covered. The kernel's values are float32, as in the core."""

    def __init__(
        self, targets: Rows, weights: Floats, offered: Rows, kernel: CoverageKernel, radius: float
    ) -> None:
        self._work, self._ruler, self._offered = targets.work, Ruler(targets), offered
        self._kernel, self._inverse = kernel, 1 / float(np.clip(radius, 1e-150, 1e150)) ** 2
        self._heaviest = float(weights.max()) or 1.0
        self._weights = self._work.send((weights / self._heaviest).astype(np.float32))
        floor = -1e30 if kernel in ("likelihood", "quadratic") else 0
        self.covered = self._work.full((len(targets),), floor, torch.float32)
        self._matrix: Tensor | None = None

    def remember(self) -> None:
        """Keep the kernel's value for every pair, if they fit half of the working set."""
        shape = len(self._offered), len(self.covered)
        if 8 * shape[0] * shape[1] <= self._work.bytes:
            matrix = self._work.full(shape, 0, torch.float32)
            for some, part, values in self._values(self._offered):
                matrix[some, part] = values
            self._matrix = matrix

    def cover_by(self, centres: Rows) -> None:
        for _, part, values in self._values(centres):
            self.covered[part] = torch.maximum(self.covered[part], values.amax(dim=0))

    def pick(self, row: int) -> None:
        if self._matrix is None:
            self.cover_by(self._offered[row : row + 1])
        else:
            self.covered = torch.maximum(self.covered, self._matrix[row])

    def gains(self, rows: Indices) -> Floats:
        gains = self._work.full((len(rows),), 0, torch.float64)
        for some, part, values in self._offered_values(rows):
            values.sub_(self.covered[part]).clamp_(min=0).mul_(self._weights[part])
            gains[some] += values.sum(dim=1)
        return fetch(gains) * self._heaviest

    def _offered_values(self, rows: Indices) -> Iterator[tuple[slice, slice, Tensor]]:
        listed = self._work.send(rows)
        if self._matrix is None:
            return self._values(self._offered[listed])
        matrix, runs = self._matrix, self._work.slices(len(rows), 24 * len(self.covered))
        return ((some, slice(None), matrix.index_select(0, listed[some])) for some in runs)

    def _values(self, rows: Rows) -> Iterator[tuple[slice, slice, Tensor]]:
        for some, part, squares in self._ruler.tiles(rows):
            ratios = torch.empty_like(squares, dtype=torch.float32)
            if self._kernel == "gaussian":
                yield some, part, torch.mul(squares, -self._inverse, out=ratios).exp_()
                continue
            torch.mul(squares, self._inverse, out=ratios)
            if self._kernel == "ball":
                yield some, part, ratios.le_(1)
            elif self._kernel == "quadratic":
                yield some, part, ratios.clamp_(0, 1e30).neg_()
            else:
                shares = ratios.clamp_(1, 1e37).rsqrt_()
                yield some, part, shares.log().mul_(1 - shares)


def greedy(
    coverage: Coverage, offered: Rows, centres: Rows, n: int, eta: float, run: Runtime
) -> Picks:
    """``Points.greedy_coverage``."""
    coverage.remember()
    coverage.cover_by(centres)
    # A later copy never gains more than the first, whatever rounding says.
    gains = np.where(fetch(first_copies(offered)) == np.arange(len(offered)), np.inf, 0)
    taken, previous = offered.work.full((len(offered),), False, torch.bool), centres[-1:]
    picks, scores, tops = list[int](), list[float](), list[int]()
    while len(picks) < n:
        run.report(len(picks) / n)
        fresh, batch = gains == 0, _FIRST_BATCH if picks else len(offered)
        while not fresh[gains.argmax()]:
            stale = np.flatnonzero(~fresh & (gains >= gains[fresh].max(initial=0)))
            stale = stale[largest(gains[stale], batch)]
            gains[stale], fresh[stale], batch = coverage.gains(stale), True, 4 * batch
        best = int(gains.argmax())
        if gains[best] == 0:
            break
        pick = best if eta == 1 else _geodesic_pick(offered, previous, best, eta, taken)
        picks.append(pick)
        scores.append(gains[best])
        tops.append(best)
        gains[pick], taken[pick], previous = 0, True, offered[pick : pick + 1]
        coverage.pick(pick)
    return np.array(picks, np.int64), np.array(scores, np.float64), np.array(tops, np.int64)


def _geodesic_pick(offered: Rows, previous: Rows, best: int, eta: float, taken: Tensor) -> int:
    """Measured from the previous pick, so that a shift of the data changes no rounding."""
    start = previous.copy()
    stride = offered[best : best + 1].copy().sub_(start).mul_(eta)
    gaps = torch.cat(
        [
            torch.linalg.vector_norm((block.load() - start).sub_(stride), dim=1)
            for _, block in offered.blocks()
        ]
    ).masked_fill_(taken, torch.inf)
    # A device may add up copies of a row in different orders, and they must still tie.
    return int((gaps <= gaps.min() * (1 + 1e-13)).byte().argmax())

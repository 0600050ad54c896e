"""Squared distances between all pairs, to float32 rounding, computed in float64."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gbald.kernels.points.device.bounds import middle_of
from gbald.kernels.points.device.rows import VALUE_BYTES, Rows, pair_squares, summed_squares

#: More than the relative and the absolute error of a ``Ruler``.
SLACK, UNDERFLOW = 1e-6, 1e-300
#: What a pair needs, with room for what is made of its distance and for measuring it again.
_PAIR_BYTES = 96


class Ruler:
    """Measures from any rows to those of ``targets``."""

    def __init__(self, targets: Rows) -> None:
        self._targets, self._origin = targets, middle_of(targets)[0]
        self._parts = [part for part, _ in targets.blocks(VALUE_BYTES * targets.columns)]
        is_kept = len(self._parts) == 1 and targets.metric.euclidean
        self._only = self._centred(targets) if is_kept else None
        # A pair that is closer than this share of its squared norms has lost too many digits.
        self._doubt = (targets.columns + 4) * 2.0**-28

    def tiles(self, rows: Rows) -> Iterator[tuple[slice, slice, Tensor]]:
        """Runs of ``rows`` and of the targets, and the squares between them; 0 for copies."""
        if self._targets.metric.euclidean:
            return self._product_tiles(rows)
        return self._summed_tiles(rows)

    def _summed_tiles(self, rows: Rows) -> Iterator[tuple[slice, slice, Tensor]]:
        for part in self._parts:
            targets = self._targets[part].copy()
            for some, block in rows.blocks(_PAIR_BYTES * len(targets)):
                yield some, part, summed_squares(block.copy(), targets, rows.metric)

    def _product_tiles(self, rows: Rows) -> Iterator[tuple[slice, slice, Tensor]]:
        for part in self._parts:
            targets = self._targets[part]
            right, _ = self._only or self._centred(targets)
            for some, block in rows.blocks(_PAIR_BYTES * len(targets)):
                left, left_norms = self._centred(block)
                # The norms ride in two more columns, which saves two passes over the result.
                left[:, :-2] *= -2
                left[:, -2], left[:, -1] = 1, left_norms
                squares = torch.mm(left, right.T)
                # By the triangle inequality, so close a pair has about equal norms.
                i, j = (squares < 4 * self._doubt * left_norms[:, None]).nonzero(as_tuple=True)
                squares[i, j] = pair_squares(block[i], targets[j])
                yield some, part, squares

    def _centred(self, rows: Rows) -> tuple[Tensor, Tensor]:
        centred = rows.work.full((len(rows), rows.columns + 2), 1, torch.float64)
        body = torch.sub(rows.load(), self._origin, out=centred[:, :-2])
        norms = centred[:, -2] = torch.linalg.vector_norm(body, dim=1).square()
        return centred, norms

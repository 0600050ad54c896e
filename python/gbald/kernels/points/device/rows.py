"""A view of a tensor's rows, and the float64 distances that decide every exact search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from gbald.kernels.points.device.workspace import Workspace
from gbald.kernels.points.metrics import EUCLIDEAN, Metric

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
#: What a block of rows needs for each value: a gathered copy, and up to three in float64.
VALUE_BYTES = 32


@dataclass(frozen=True, eq=False)
class Rows:
    """Row i is ``scales[j] * stored[j]`` with j = ``listed[i]``; either may be left out."""

    stored: Tensor
    work: Workspace
    scales: Tensor | None = None
    listed: Tensor | None = None
    metric: Metric = EUCLIDEAN  # Unit rows count as Euclidean ones here.

    def __len__(self) -> int:
        return len(self.stored if self.listed is None else self.listed)

    @property
    def columns(self) -> int:
        return self.stored.shape[1]

    def __getitem__(self, rows: slice | Tensor) -> Rows:
        if self.listed is not None:
            return replace(self, listed=self.listed[rows])
        if isinstance(rows, Tensor):
            return replace(self, listed=rows)
        scales = None if self.scales is None else self.scales[rows]
        return replace(self, stored=self.stored[rows], scales=scales)

    def like(self, values: Tensor) -> Rows:
        """Other rows under the same metric."""
        return Rows(values, self.work, metric=self.metric)

    def blocks(self, bytes_each: int = 0) -> Iterator[tuple[slice, Rows]]:
        """Runs of rows that fit the working set, if each needs that many bytes more."""
        for part in self.work.slices(len(self), VALUE_BYTES * self.columns + bytes_each):
            yield part, self if part.stop - part.start == len(self) else self[part]

    def load(self) -> Tensor:
        """The exact values, in a float dtype. It may be the user's memory, so is only read."""
        values, scales = self.stored, self.scales
        if self.listed is not None:
            values = values.index_select(0, self.listed)
            scales = None if scales is None else scales[self.listed]
        values = values if values.dtype in FLOATS else values.double()
        return values if scales is None else values * scales[:, None]

    def copy(self) -> Tensor:
        """The values as a new float64 tensor."""
        return self.load().to(torch.float64, copy=True)


def pair_squares(a: Rows, b: Rows) -> Tensor:
    """The squared distance from each row of ``b`` to its row of ``a``, which has equally many."""
    squares, each = a.work.full((len(b),), 0, torch.float64), len(b) // max(len(a), 1)
    for part, block in a.blocks(each * VALUE_BYTES * a.columns):
        theirs = slice(part.start * each, part.stop * each)
        others = b[theirs].load().reshape(len(block), each, -1)
        squares[theirs] = exact_squares(block.load(), others, a.metric).flatten()
    return squares


def exact_squares(rows: Tensor, others: Tensor, metric: Metric) -> Tensor:
    """The core's squared distances from each of n rows to its (n or 1, m, columns) others."""
    gaps = others - rows.double()[:, None]
    shape = gaps.shape[:2]
    gaps = gaps.flatten(0, 1)
    if metric.euclidean:
        return sum_squares(gaps).view(shape)
    norms = _sum_in_order(gaps.abs_() if metric.order == 1 else gaps.ne_(0)).view(shape)
    others_sums = _sum_in_order(others.double().flatten(0, 1)).view(others.shape[:2])
    return metric.from_norms(norms, _sum_in_order(rows.double())[:, None] + others_sums).square()


def summed_squares(a: Tensor, b: Tensor, metric: Metric) -> Tensor:
    """All squared distances between float64 rows under a metric that is not Euclidean.

    They are right to float64 rounding, and 0 for copies.
    """
    sums = a.sum(dim=1)[:, None] + b.sum(dim=1)
    if _is_bit(a).all() & _is_bit(b).all():
        # A product counts the bits that differ exactly, and is far faster than ``cdist``.
        norms = torch.addmm(sums, a, b.T, alpha=-2)
    else:
        norms = torch.cdist(a, b, p=metric.order)
    return metric.from_norms(norms, sums).square()


def _is_bit(values: Tensor) -> Tensor:
    return (values == 0) | (values == 1)


def sum_squares(gaps: Tensor) -> Tensor:
    """Σ gap² for each row of a float64 tensor, which is overwritten, to the core's last bit."""
    return _sum_in_order(gaps.mul_(gaps))


def _sum_in_order(values: Tensor) -> Tensor:
    """The core's order: eight interleaved sums, joined pairwise, then the other columns in turn."""
    steps = values.shape[1] // 8
    terms = values[:, 8 * steps :].unbind(1)
    if steps:
        # Pooling adds its window up from first to last. ``sum`` chooses an order of its own.
        lanes = values[:, : 8 * steps].reshape(-1, steps, 8)
        lanes = avg_pool2d(lanes, (steps, 1), divisor_override=1)[:, 0]
        for _ in range(3):
            lanes = lanes[:, ::2] + lanes[:, 1::2]
        terms = (lanes[:, 0], *terms)
    return sum(terms[1:], terms[0])


def first_copies(rows: Rows) -> Tensor:
    """For each row, the lowest row with the same values. Hashes propose, and values decide."""
    work, hashes = rows.work, _hashes(rows)
    ordered, order = hashes.sort(stable=True)
    first = order[torch.searchsorted(ordered, hashes)]

    later = (first != work.arange(0, len(rows))).nonzero()[:, 0]
    differs = work.full((len(later),), False, torch.bool)
    for part, block in rows[later].blocks():
        differs[part] = (block.load() != rows[first[later[part]]].load()).any(dim=1)
    collided = later[differs]
    if len(collided):
        first[collided] = collided[first_copies(rows[collided])]
    return first


def _hashes(rows: Rows) -> Tensor:
    odd = rows.work.send(np.random.default_rng(0).integers(2**62, size=rows.columns) * 2 + 1)
    hashes = rows.work.full((len(rows),), 0, torch.int64)
    for part, block in rows.blocks():
        bits = block.copy().add_(0.0).view(torch.int64)  # -0.0 becomes 0.0.
        for _ in range(2):
            bits.bitwise_xor_(bits >> 29).mul_(odd)
        hashes[part] = bits.sum(dim=1)
    return hashes

"""Sound bounds on squared distances, from one matrix product.

Rows are centred, scaled by a power of two and rounded to the product's dtype, whose roundoff is u.
A rounded row x is then within e = u‖x‖ of the true one. For the distance d̂ between two rounded
rows, |d − d̂| ≤ e₁ + e₂, so d² lies within (1 ± 4u)(d̂² ± (e₁² + e₂²) / 2u). Each row thus brings
an error of its own, in proportion to ‖x‖², as does the rounding of the product's sums. That error
is added to or taken from ‖x‖², which rides in four more columns, so that the product itself is
the bound, up to a factor that is applied to what it is compared with.

The other metrics have no such product. Their distances are computed in float64, and are their own
bounds up to a factor.
"""

from __future__ import annotations

import math
import threading
from typing import TypeAlias

import torch
from torch import Tensor

from gbald.kernels.points.device.rows import Rows, summed_squares

_SAMPLE_ROWS = 128
#: In float16 most rows get a length of 8 to 16. Beyond this square a row's bounds are infinite.
_LONGEST_SQUARE = 120**2
#: Wider rows have so much rounding in their sums that float16 bounds say nothing.
_HALF_COLUMNS = 1 << 15
#: More than a float64 squared distance can lose to underflow.
_UNDERFLOW = 1e-300
#: With these, cuBLAS may add up a float16 product in float16.
_LOOSE_SUMS = ("allow_fp16_reduced_precision_reduction", "allow_fp16_accumulation")
_settings = threading.Lock()


def middle_of(*views: Rows) -> tuple[Tensor, Tensor]:
    """The median of a sample of rows, and their offsets from it. It moves exactly with a shift."""
    sample = torch.cat([rows[:: len(rows) // _SAMPLE_ROWS + 1].copy() for rows in views])
    middle = sample.sort(dim=0).values[len(sample) // 2].clone()
    return middle, sample.sub_(middle)


class ProductBounds:
    """Bounds between Euclidean rows of ``a`` and ``b``: in float16 if coarse, else float64."""

    def __init__(self, a: Rows, b: Rows, coarse: bool) -> None:
        origin, offsets = middle_of(a, b)
        # Some of AMD's products flush small float16 values to zero.
        self._half = coarse and a.columns <= _HALF_COLUMNS and not torch.version.hip
        self.dtype, self._scale = torch.float64, 1.0
        terms = a.columns + 4
        roundoff, sum_roundoff, self._least_error = 2.0**-53, 2.0**-53, _UNDERFLOW
        if self._half:
            lengths = torch.linalg.vector_norm(offsets, dim=1).sort().values.tolist()
            exponent = math.frexp(lengths[len(lengths) * 9 // 10] or lengths[-1])[1]
            self.dtype, self._scale = torch.float16, 2.0 ** min(4 - exponent, 480)
            roundoff, sum_roundoff = 2.0**-11, 2.0**-24
            self._least_error = 2.0**-22 + terms * 2.0**-35  # From subnormal values.
        self._shift = origin * -self._scale
        # Tensor cores truncate as they add, so a sum is allowed four roundoffs a term.
        self._error = 0.6 * roundoff + 10 * (terms + 4) * sum_roundoff
        self._factor = 1 + 8 * roundoff
        self._on_gpu = self._half and origin.is_cuda
        # Tensor cores read rows fastest in whole lines of 128 bytes, and need a multiple of 16.
        self._width = terms + -terms % (64 if self._on_gpu and terms > 128 else 8)
        #: What a sketch needs for each row, and a product for each pair.
        self.row_bytes = self._width * self.dtype.itemsize + 48
        self.pair_bytes = 2 if self._on_gpu else 10

    def sketch(self, rows: Rows, sign: int, left: bool, multiple: int = 1) -> Tensor:
        """Rows as one side of ``product``, for lower (``sign`` −1) or upper (+1) bounds.

        Rows of zeros pad them to a ``multiple``.
        """
        size, columns = len(rows), rows.columns
        padded = size + -size % multiple
        sketch = torch.empty((padded, self._width), dtype=self.dtype, device=rows.work.device)
        sketch[size:] = 0
        body, extra = sketch[:size, :columns], sketch[:size, columns:]
        exact = torch.float32 if self._half else torch.float64
        squares = rows.work.full((size,), 0, torch.float64)
        for part, block in rows.blocks():
            torch.add(self._shift, block.load(), alpha=self._scale, out=body[part])
            squares[part] = torch.linalg.vector_norm(body[part], dim=1, dtype=exact)
        norms = squares.square_() * (1 + sign * self._error) + sign * self._least_error
        high = norms.to(self.dtype)
        low = norms - high
        if self._half:
            far = (squares > _LONGEST_SQUARE).nonzero()[:, 0]
            if len(far):
                body[far], high[far], low[far] = 0, sign * math.inf, 0
        own, other = (0, 2) if left else (2, 0)
        extra.zero_()
        extra[:, own], extra[:, own + 1], extra[:, other : other + 2] = high, low, 1
        if left:
            body.mul_(-2)
        return sketch

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        """The (len(left), len(right)) bounds, in this object's own unit."""
        if not self._on_gpu:  # Few CPUs can multiply float16.
            return torch.mm(left.double(), right.double().T).to(self.dtype)
        settings = torch.backends.cuda.matmul
        with _settings:
            loose = [name for name in _LOOSE_SUMS if getattr(settings, name, False)]
            try:
                for name in loose:
                    setattr(settings, name, False)
                return torch.mm(left, right.T)
            finally:
                for name in loose:
                    setattr(settings, name, True)

    def reach(self, squares: Tensor) -> Tensor:
        """The largest lower bound that a pair within those squared distances can have."""
        return (squares + _UNDERFLOW) * (self._scale**2 * self._factor)

    def squares_below(self, upper: Tensor) -> Tensor:
        """The largest squared distance that a pair with those upper bounds can have."""
        return upper.double() * (self._factor / self._scale**2) + _UNDERFLOW


class SummedBounds:
    """The same calls for the metrics that add up a gap for each column."""

    dtype = torch.float64
    pair_bytes = 40

    def __init__(self, rows: Rows) -> None:
        self._metric = rows.metric
        self._factor = 1 + (rows.columns + 8) * 2.0**-49
        self.row_bytes = 16 * rows.columns

    def sketch(self, rows: Rows, sign: int, left: bool, multiple: int = 1) -> Tensor:
        padded = len(rows) + -len(rows) % multiple
        sketch = rows.work.full((padded, rows.columns), 0, torch.float64)
        sketch[: len(rows)] = rows.load()
        return sketch

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        return summed_squares(left, right, self._metric)

    def reach(self, squares: Tensor) -> Tensor:
        return squares * self._factor + _UNDERFLOW

    squares_below = reach


Bounds: TypeAlias = ProductBounds | SummedBounds


def bounds_between(a: Rows, b: Rows, coarse: bool) -> Bounds:
    return ProductBounds(a, b, coarse) if a.metric.euclidean else SummedBounds(a)

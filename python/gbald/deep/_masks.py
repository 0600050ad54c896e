"""Dropout masks that are the same for every row.

In eval mode a dropout module is the identity, so a forward hook can apply a mask of our own
without touching the module or its mode. Each *site*, one call of one module within a pass, owns K
masks; a module that is called twice has two sites. Which axis of a site runs over the rows is
measured, by passing two and then three rows, so layers need not be batch-first.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import nn

from gbald.deep._batches import Batch

Site = tuple[int, int]
Shape = tuple[int, ...]

_SPATIAL_AXES = {
    nn.Dropout.forward: 0,
    nn.AlphaDropout.forward: 0,
    nn.Dropout1d.forward: 1,
    nn.Dropout2d.forward: 2,
    nn.Dropout3d.forward: 3,
    nn.FeatureAlphaDropout.forward: -1,
}
_SELU_FLOOR = 1.7580993408473766  # SELU's scale times its alpha


class Masks:
    """The K masks of every dropout site of one model."""

    def __init__(self, model: nn.Module, n_draws: int, seed: int) -> None:
        self.model = model
        self.n_draws = n_draws
        self.seed = seed
        self.row_bytes = 0
        """Size of the largest dropout input, for one row and one draw."""
        self.irregular: set[str] = set()
        """Names of the modules whose masks could not be shared between rows."""
        # A subclass with a forward pass of its own may not be the identity in eval mode.
        self._modules = [
            (name, module)
            for name, module in model.named_modules()
            if isinstance(module, nn.modules.dropout._DropoutNd)
            and type(module).forward in _SPATIAL_AXES
        ]
        self._calls: Counter[int] = Counter()
        self._draw: torch.Tensor | None = None
        self._seen: dict[Site, torch.Tensor] = {}
        self._layouts: dict[Site, tuple[int | None, Shape]] = {}
        self._shared: dict[Site, torch.Tensor] = {}
        self._unshared: dict[tuple[Site, Shape], torch.Tensor] = {}
        self._n_batches = 0

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Hook the dropout modules for the length of the block."""
        with ExitStack() as stack:
            for number, (_, module) in enumerate(self._modules):
                stack.enter_context(module.register_forward_hook(partial(self._hook, number)))
            yield

    def measure(self, batch: Batch) -> None:
        """Find the row axis and mask shape of every site."""
        passes = []
        for n_rows in (2, 3):
            self._seen = {}
            self.run(batch[[0] * n_rows], None)
            passes.append(self._seen)
        for site, three in passes[1].items():
            self.row_bytes = max(self.row_bytes, three.numel() * three.element_size() // 3)
            two = passes[0].get(site)
            if two is None or two.ndim != three.ndim:
                continue
            moved = [axis for axis in range(two.ndim) if two.shape[axis] != three.shape[axis]]
            if not moved or (len(moved) == 1 and three.shape[moved[0]] == 3):
                axis = moved[0] if moved else None
                self._layouts[site] = (axis, self._mask_shape(site, three, axis))
        self._seen = {}

    def next_batch(self) -> None:
        """Forget the masks that belonged to the last batch alone."""
        self._unshared.clear()
        self._n_batches += 1

    def run(self, batch: Batch, draw: torch.Tensor | None) -> torch.Tensor:
        """Pass ``batch`` through the model under the mask numbered by ``draw``, of shape (1,)."""
        self._calls.clear()
        self._draw = draw
        try:
            return batch.through(self.model)
        finally:
            self._draw = None

    def _hook(self, number: int, module: nn.Module, _: object, x: torch.Tensor) -> torch.Tensor:
        site = (number, self._calls[number])
        self._calls[number] += 1
        if self._draw is None:
            self._seen[site] = x
            return x
        p = float(module.p)  # type: ignore[arg-type]
        if p == 0:
            return x
        keep = self._keep(site, x, p).index_select(0, self._draw)[0]
        if p == 1:
            return x * keep
        if isinstance(module, (nn.AlphaDropout, nn.FeatureAlphaDropout)):
            scale = 1 / math.sqrt((1 + p * _SELU_FLOOR**2) * (1 - p))
            return scale * (x * keep + _SELU_FLOOR * (keep - 1 + p))
        return x * (keep / (1 - p))

    def _keep(self, site: Site, x: torch.Tensor, p: float) -> torch.Tensor:
        layout = self._layouts.get(site)
        if layout is not None and layout[1] == self._mask_shape(site, x, layout[0]):
            if site not in self._shared:
                self._shared[site] = self._sample((*site, 0), layout[1], p, x)
            return self._shared[site]
        self.irregular.add(self._modules[site[0]][0])
        shape = self._mask_shape(site, x, None)
        if (site, shape) not in self._unshared:
            self._unshared[site, shape] = self._sample((*site, 1 + self._n_batches), shape, p, x)
        return self._unshared[site, shape]

    def _mask_shape(self, site: Site, x: torch.Tensor, row_axis: int | None) -> Shape:
        spatial = _SPATIAL_AXES[type(self._modules[site[0]][1]).forward]
        # Channel dropout keeps two leading axes, or one where torch reads the input as unbatched.
        kept = x.ndim if spatial == 0 else 1 if spatial != 2 and x.ndim == spatial + 1 else 2
        return tuple(
            1 if axis == row_axis or axis >= kept else size for axis, size in enumerate(x.shape)
        )

    def _sample(self, key: Shape, shape: Shape, p: float, like: torch.Tensor) -> torch.Tensor:
        # NumPy's generator gives the same masks on every device, and leaves torch's state alone.
        uniform = np.random.default_rng([self.seed, *key]).random((self.n_draws, *shape), "float32")
        return torch.from_numpy(uniform >= p).to(like.device, like.dtype)

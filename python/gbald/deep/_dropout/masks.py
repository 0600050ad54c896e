"""Dropout masks that are the same for every row.

In eval mode a dropout module does nothing, so a forward hook can apply a mask without touching the
module or its mode. A *site* is one use of dropout within a pass, and has K masks. A module that is
called twice has two sites. An intercepted call counts as a site of the module that started last.
To find which axis of a site runs over the rows, two and then three rows are passed, so layers need
not be batch-first.
"""

from __future__ import annotations

import math
from collections import Counter
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from gbald.deep._dropout.catching import KINDS, BernoulliCatcher, FunctionCatcher, Kind
from gbald.deep._dropout.switching import DropoutCalls, switch_on_dropout
from gbald.deep._inputs import Batch, class_name
from gbald.deep._state import setting

Shape = tuple[int, ...]

# Looked up by forward method, since a subclass with its own may do something in eval mode.
_KIND_OF_FORWARD = {module.forward: kind for kind, (module, _) in KINDS.items()}
_SELU_FLOOR = 1.7580993408473766  # SELU's scale times its alpha


class _Site(NamedTuple):
    module: int
    call: int


class _Layout(NamedTuple):
    """What a site's input looked like with three rows."""

    shape: Shape
    #: None if the input does not grow with the rows, as when dropout is applied to weights.
    row_axis: int | None

    def fits(self, x: torch.Tensor, n_rows: int) -> bool:
        if self.row_axis is None:
            return x.shape == self.shape
        return x.ndim == len(self.shape) and x.shape[self.row_axis] == n_rows


class Masks(ExitStack):
    """The K masks of every dropout site of one model. The model stays hooked until the exit."""

    def __init__(self, model: nn.Module, n_draws: int, seed: int) -> None:
        super().__init__()
        self.model = model
        self.n_draws = n_draws
        self.seed = seed
        #: The size of the largest dropout input, for one row and one draw.
        self.row_bytes = 0
        #: Set once a site has had no axis of its own for the rows. It can then only be given a
        #: mask one row at a time, and the outputs of larger batches must be discarded.
        self.needs_single_rows = False
        self._functions = FunctionCatcher(self._drop_in_latest_module)
        self._bernoulli = BernoulliCatcher(self._drop_in_latest_module)
        self._catchers: list[Any] = []
        self._layouts: dict[_Site, _Layout | None] = {}
        self._masks: dict[tuple[_Site, int], torch.Tensor] = {}
        # The state of the pass that is running.
        self._draw: torch.Tensor | None = None
        self._n_rows = 0
        self._latest_module = 0
        self._module_calls = 0
        self._calls: Counter[int] = Counter()
        self._shapes: dict[_Site, Shape] = {}

    def attach(self, batch: Batch) -> None:
        """Find the model's dropout, by trial passes on the first row of ``batch``."""
        modules = [m for m in self.model.modules() if not isinstance(m, torch.jit.ScriptModule)]
        dropouts = [module for module in modules if type(module).forward in _KIND_OF_FORWARD]
        for number, module in enumerate(dropouts):
            self.enter_context(module.register_forward_pre_hook(self._before_dropout))
            self.enter_context(module.register_forward_hook(partial(self._after_dropout, number)))
        self._expose_scripted_dropout()

        self._catchers = [self._functions, self._bernoulli]
        calls = switch_on_dropout(self.model, partial(self.run, batch[[0, 0]], None), self._count)
        # A catcher slows every operation, so only those that caught something stay.
        if not calls.functions:
            self._catchers.remove(self._functions)
        if not calls.bernoulli:
            self._catchers.remove(self._bernoulli)
        if self._catchers:
            for number, module in enumerate(modules, start=len(dropouts)):
                hook = partial(self._before_module, number)
                self.enter_context(module.register_forward_pre_hook(hook))
        self._find_row_axes(batch)

    def _expose_scripted_dropout(self) -> None:
        """Keep TorchScript from the fused kernels that draw their masks out of sight."""
        modules = self.model.modules()
        scripted = {class_name(m) for m in modules if isinstance(m, torch.jit.ScriptModule)}
        if scripted:
            self.enter_context(torch.jit.optimized_execution(False))
            self.enter_context(sdpa_kernel(SDPBackend.MATH))
        if scripted & {"LSTM", "GRU", "RNN"}:
            self.enter_context(setting(torch.backends.cudnn, "enabled", False))

    def _count(self) -> DropoutCalls:
        return DropoutCalls(self._module_calls, self._functions.count, self._bernoulli.count)

    def _find_row_axes(self, batch: Batch) -> None:
        self.run(batch[[0, 0]], None)
        with_two_rows = self._shapes
        self.run(batch[[0, 0, 0]], None)
        for site, shape in self._shapes.items():
            self._layouts[site] = _layout(with_two_rows.get(site), shape)

    @property
    def found_dropout(self) -> bool:
        """Whether the trial passes met any dropout with a rate above 0."""
        return bool(self._layouts)

    def run(self, batch: Batch, draw: torch.Tensor | None) -> torch.Tensor:
        """Return the model's output under the masks of one draw, or with None under no masks.

        ``draw`` holds the draw's number, and has the shape (1,).
        """
        self._draw, self._n_rows, self._shapes = draw, len(batch), {}
        self._calls.clear()
        self._module_calls = self._functions.count = self._bernoulli.count = 0
        self._functions.paused = False
        try:
            with ExitStack() as stack:
                for catcher in self._catchers:
                    stack.enter_context(catcher)
                return batch.through(self.model)
        finally:
            self._draw = None

    def _before_module(self, number: int, *_: object) -> None:
        self._latest_module = number

    def _before_dropout(self, *_: object) -> None:
        self._functions.paused = True

    def _after_dropout(self, number: int, module: Any, _: object, x: torch.Tensor) -> torch.Tensor:
        self._functions.paused = False
        self._module_calls += 1
        return self._drop(number, x, float(module.p), _KIND_OF_FORWARD[type(module).forward])

    def _drop_in_latest_module(self, x: torch.Tensor, p: float, kind: Kind) -> torch.Tensor:
        return self._drop(self._latest_module, x, p, kind)

    def _drop(self, module: int, x: torch.Tensor, p: float, kind: Kind) -> torch.Tensor:
        site = _Site(module, self._calls[module])
        self._calls[module] += 1
        if p == 0:
            return x
        if self._draw is None:
            self._shapes[site] = tuple(x.shape)
            self.row_bytes = max(self.row_bytes, x.numel() * x.element_size() // self._n_rows)
            return x
        row_axis = None
        if self._n_rows > 1:
            # A loop over time steps makes more calls for a longer row than the trial saw.
            layout = self._layouts.get(site, self._layouts.get(_Site(module, 0)))
            if layout is None or not layout.fits(x, self._n_rows):
                self.needs_single_rows = True
                return x
            row_axis = layout.row_axis
        masks = self._masks_of(site, _mask_shape(kind, x, row_axis), p, x)
        keep = masks.index_select(0, self._draw.to(x.device))[0]
        if p == 1:
            return x * keep
        if kind.alpha:
            scale = 1 / math.sqrt((1 + p * _SELU_FLOOR**2) * (1 - p))
            return scale * (x * keep + _SELU_FLOOR * (keep - 1 + p))
        return x * (keep / (1 - p))

    def _masks_of(self, site: _Site, shape: Shape, p: float, like: torch.Tensor) -> torch.Tensor:
        """Return a site's K masks of this shape.

        A shorter sequence gets the start of the masks. For a longer one they are extended.
        """
        key = (site, len(shape))
        masks = self._masks.get(key)
        if masks is None:
            masks = self._masks[key] = self._sample((*site, 0), shape, p, like)
        held = tuple(masks.shape[1:])
        if held == shape:
            return masks
        needed = tuple(map(max, held, shape))
        if needed != held:
            longer = self._sample((*site, *needed), needed, p, like)
            longer[_first(held)] = masks
            masks = self._masks[key] = longer
        return masks[_first(shape)]

    def _sample(self, key: Shape, shape: Shape, p: float, like: torch.Tensor) -> torch.Tensor:
        # NumPy's generator gives the same masks on every device, and leaves torch's state alone.
        uniform = np.random.default_rng([self.seed, *key]).random((self.n_draws, *shape), "float32")
        return torch.from_numpy(uniform >= p).to(like.device, like.dtype)


def _layout(with_two_rows: Shape | None, with_three_rows: Shape) -> _Layout | None:
    """Return the layout of an input, or None if its rows are merged with another axis."""
    if with_two_rows is None or len(with_two_rows) != len(with_three_rows):
        return None
    grown = [axis for axis, size in enumerate(with_three_rows) if size != with_two_rows[axis]]
    if not grown:
        return _Layout(with_three_rows, None)
    if len(grown) == 1 and with_three_rows[grown[0]] == 3:
        return _Layout(with_three_rows, grown[0])
    return None


def _mask_shape(kind: Kind, x: torch.Tensor, row_axis: int | None) -> Shape:
    """Return the shape of ``x``, with 1 on each axis along which the mask is repeated."""
    if kind.spatial == 0:
        n_masked_axes = x.ndim
    elif kind.spatial != 2 and x.ndim == kind.spatial + 1:
        n_masked_axes = 1  # Torch reads such an input as the channels of one row.
    else:
        n_masked_axes = 2
    return tuple(
        size if axis != row_axis and axis < n_masked_axes else 1
        for axis, size in enumerate(x.shape)
    )


def _first(shape: Shape) -> tuple[slice, ...]:
    """Return the index of the leading part of every draw's mask."""
    return (slice(None), *(slice(size) for size in shape))

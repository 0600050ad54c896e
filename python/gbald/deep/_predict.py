"""Single deterministic passes: class probabilities and hidden features."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from gbald.deep._batches import map_batches
from gbald.deep._inputs import Batch, class_name, unwrapped
from gbald.deep._outputs import Output, Probabilities, score_rows
from gbald.deep._state import Device, evaluating, observable


def predict_proba(
    model: nn.Module,
    data: Any,
    *,
    output: Output | None = None,
    batch_size: int | None = None,
    device: Device = None,
    as_tensor: bool = False,
    progress: bool = False,
) -> Any:
    """Return (N, C) class probabilities from one pass in eval mode.

    The arguments are those of ``mc_dropout``, and the model is likewise left as it was found.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import mlp, predict_proba
        >>> predict_proba(mlp((8,), 3), np.ones((100, 8))).shape
        (100, 3)
    """
    probabilities = Probabilities(model, output)

    def compute(batch: Batch) -> torch.Tensor:
        scores = score_rows(batch.through(model), len(batch))
        probabilities.find_kind(scores, lambda: batch[:3].through(model))
        return scores

    with evaluating(model, device):
        result = map_batches(
            compute, probabilities.convert, data, model, batch_size, as_tensor, progress
        )
    probabilities.check_kind()
    return result


def features(
    model: nn.Module,
    data: Any,
    *,
    layer: str | nn.Module | None = None,
    batch_size: int | None = None,
    device: Device = None,
    as_tensor: bool = False,
    progress: bool = False,
) -> Any:
    """Return (N, D) hidden features, to pass to ``gbald.select`` as ``X``.

    Args:
        layer: A submodule, or its name in ``model.named_modules()``, whose *output* is wanted. By
            default the penultimate features: the *input* of the last linear layer that runs.
        model, data, batch_size, device, as_tensor, progress: As for ``mc_dropout``. The pass is in
            eval mode, and the model is left as it was found.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import features, mlp
        >>> features(mlp((8,), 3, hidden=(32, 16)), np.ones((100, 8))).shape
        (100, 16)
    """

    def compute(batch: Batch) -> torch.Tensor:
        batch.through(model)
        values = read_layer()
        if len(values) != len(batch):
            raise ValueError(
                f"the features have shape {tuple(values.shape)} for {len(batch)} rows; "
                "name a batch-first module with layer="
            )
        if layer is None and math.prod(values.shape[1:-1]) > 1:
            raise ValueError(
                f"the last linear layer gets a vector for every token or position, in the shape "
                f"{tuple(values.shape)}; name a module that pools them with layer=, or use "
                "embed_texts. For a token classifier, use predict_tokens"
            )
        return values.reshape(len(batch), -1).float()

    with evaluating(model, device), watching(model, layer) as read_layer:
        return map_batches(
            compute, lambda rows, _: rows, data, model, batch_size, as_tensor, progress
        )


@contextmanager
def watching(
    model: nn.Module, layer: str | nn.Module | None
) -> Iterator[Callable[[], torch.Tensor]]:
    """Yield a function that returns the features of the latest pass. See ``features``."""
    latest: list[Any] = []

    def keep(_: nn.Module, inputs: tuple[Any, ...], result: Any) -> None:
        value = inputs if layer is None else result
        value = value[0] if isinstance(value, tuple) else value
        # A copy, because the next layer may work in place.
        latest[:] = [value.clone() if isinstance(value, torch.Tensor) else value]

    def read_layer() -> torch.Tensor:
        values = latest.pop() if latest else None
        if not isinstance(values, torch.Tensor):
            missing = "no nn.Linear ran" if layer is None else "layer gave no tensor"
            raise ValueError(f"{missing}; name the module whose output you want with layer=")
        return values

    with observable(model), ExitStack() as stack:
        watched = _watched(model, layer)
        if watched and isinstance(watched[-1], torch.jit.ScriptModule):
            raise ValueError(
                "the features lie inside TorchScript, where they cannot be read; pass the module "
                "from before torch.jit.script or torch.jit.trace"
            )
        for module in watched:
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(keep))
        yield read_layer


def _is_linear(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear) or class_name(module) == "Linear"


def _watched(model: nn.Module, layer: str | nn.Module | None) -> list[nn.Module]:
    """Return the modules to hook. The last of them that runs gives the features."""
    if layer is None:
        return [module for module in model.modules() if _is_linear(module)]
    if isinstance(layer, nn.Module):
        return [layer]
    modules = dict(model.named_modules()) | dict(unwrapped(model).named_modules())
    if layer not in modules:
        raise ValueError(
            f"layer {layer!r} is not in the model; its last modules are {list(modules)[-5:]}"
        )
    return [modules[layer]]

"""Single deterministic passes: class probabilities and hidden features."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gbald._checks import check_choice
from gbald.deep._batches import Batch, map_batches
from gbald.deep._state import Device, evaluating

Output = Literal["logits", "probs"]


def predict_proba(
    model: nn.Module,
    data: Any,
    *,
    output: Output = "logits",
    batch_size: int = 256,
    device: Device = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Return (N, C) class probabilities from one pass in eval mode.

    The arguments are those of ``mc_dropout``, and the model is likewise left as it was found.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import mlp, predict_proba
        >>> predict_proba(mlp((8,), 3), np.ones((100, 8))).shape
        (100, 3)
    """
    check_choice(output, "output", get_args(Output))

    def compute(batch: Batch, first_row: int) -> NDArray[np.float32]:
        return probabilities(score_rows(batch.through(model), len(batch)), output, first_row)

    with evaluating(model, device):
        return map_batches(compute, data, model, batch_size, progress)


def features(
    model: nn.Module,
    data: Any,
    *,
    layer: str | nn.Module | None = None,
    batch_size: int = 256,
    device: Device = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """Return (N, D) hidden features, to pass to ``gbald.select`` as ``X``.

    Args:
        layer: A submodule, or its name in ``model.named_modules()``, whose *output* is wanted. By
            default the penultimate features: the *input* of the last linear layer that runs.
        model, data, batch_size, device, progress: As for ``mc_dropout``. The pass is in eval mode,
            and the model is left as it was found.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import features, mlp
        >>> features(mlp((8,), 3, hidden=(32, 16)), np.ones((100, 8))).shape
        (100, 16)
    """
    latest: list[Any] = []

    def keep(_: nn.Module, inputs: tuple[Any, ...], result: Any) -> None:
        value = inputs if layer is None else result
        value = value[0] if isinstance(value, tuple) else value
        # A copy, because the next layer may work in place.
        latest[:] = [value.clone() if isinstance(value, torch.Tensor) else value]

    def compute(batch: Batch, _: int) -> NDArray[np.float32]:
        latest.clear()
        batch.through(model)
        if not latest or not isinstance(latest[0], torch.Tensor):
            missing = "no nn.Linear ran" if layer is None else "layer gave no tensor"
            raise ValueError(f"{missing}; name the module whose output you want with layer=")
        if len(latest[0]) != len(batch):
            raise ValueError(
                f"the features have shape {tuple(latest[0].shape)} for {len(batch)} rows; "
                "name a batch-first module with layer="
            )
        return latest[0].reshape(len(batch), -1).to("cpu", torch.float32).numpy()

    with evaluating(model, device), ExitStack() as stack:
        for module in _watched(model, layer):
            stack.enter_context(module.register_forward_hook(keep))
        return map_batches(compute, data, model, batch_size, progress)


def score_rows(scores: torch.Tensor, n_rows: int) -> torch.Tensor:
    """Return a model's output as (rows, columns), restoring an axis that it squeezed away."""
    if scores.ndim == 2 and len(scores) == n_rows:
        return scores
    if scores.shape == (n_rows,) or (n_rows == 1 and scores.ndim < 2):
        return scores.reshape(n_rows, -1)
    raise ValueError(
        f"model returned shape {tuple(scores.shape)} for {n_rows} rows; it must return one row "
        "of class scores for each"
    )


def probabilities(scores: torch.Tensor, output: Output, first_row: int) -> NDArray[np.float32]:
    """Turn (rows, ..., C) scores into probabilities; errors count rows from ``first_row``."""
    scores = scores.float()
    if scores.shape[-1] == 1:
        positive = scores.sigmoid() if output == "logits" else scores
        probs = torch.cat([1 - positive, positive], dim=-1)
    else:
        probs = scores.softmax(dim=-1) if output == "logits" else scores
    array = probs.contiguous().cpu().numpy()
    valid = np.isfinite(array)
    if output == "probs":
        valid &= (array >= 0) & (np.abs(array.sum(axis=-1, keepdims=True) - 1) < 0.02)
    if not valid.all():
        row = int(np.argmin(valid.reshape(len(array), -1).all(axis=1)))
        fault = (
            "is not a probability distribution; pass output='logits' if it returns logits"
            if np.isfinite(array[row]).all()
            else "is not finite; check that row of data, and that training did not diverge"
        )
        raise ValueError(f"the model's output for row {first_row + row} {fault}")
    return array


def _watched(model: nn.Module, layer: str | nn.Module | None) -> list[nn.Module]:
    if layer is None:
        return [module for module in model.modules() if isinstance(module, nn.Linear)]
    if isinstance(layer, nn.Module):
        return [layer]
    modules = dict(model.named_modules())
    if layer not in modules:
        raise ValueError(
            f"layer {layer!r} is not in the model; its last modules are {list(modules)[-5:]}"
        )
    return [modules[layer]]

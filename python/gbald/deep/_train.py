"""Training a classifier on the few rows labelled so far."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from gbald._checks import as_array, as_count, as_number, as_seed
from gbald._progress import progress_bar
from gbald.deep._batches import Batch, as_batch, as_tensor, placed_like
from gbald.deep._predict import score_rows
from gbald.deep._state import Device, check_device, device_of, in_mode, seeded

_FUSED_DEVICES = ("cpu", "cuda")


def train(
    model: nn.Module,
    X: Any,
    y: Any,
    *,
    epochs: int = 30,
    min_steps: int = 300,
    batch_size: int = 32,
    learning_rate: float = 2e-3,
    weight_decay: float = 0.0,
    device: Device = None,
    seed: int = 0,
    progress: bool = False,
) -> nn.Module:
    """Train ``model`` in place by Adam on the cross-entropy, and return it.

    The learning rate rises over the first tenth of the steps and then falls linearly to 0, so no
    validation labels are needed to decide when to stop. Each module's mode and torch's random
    state are restored afterwards.

    Args:
        model: Returns (rows, C) logits, or one logit a row for two classes.
        X, y: The labelled rows, as an array, a tensor or a tokeniser's mapping of them, and their
            class numbers from 0 to C - 1.
        epochs, min_steps: Training lasts ``epochs`` passes or ``min_steps`` updates, whichever is
            longer: a few dozen labels need many more passes than a few thousand.
        batch_size, learning_rate, weight_decay: Rows an update, the peak rate and the decoupled
            decay.
        device: Where to train; the model stays there. By default, where it is.
        seed: Decides the order of the rows and the dropout masks.
        progress: Show a progress bar.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import mlp, predict_proba, train
        >>> X, y = np.eye(3), [0, 1, 2]
        >>> predict_proba(train(mlp((3,), 3), X, y, min_steps=50), X).argmax(axis=1).tolist()
        [0, 1, 2]
    """
    rows, targets = _check_examples(X, y)
    batch_size = min(as_count(batch_size, "batch_size", 1), len(rows))
    n_steps = max(
        math.ceil(as_count(epochs, "epochs") * len(rows) / batch_size),
        as_count(min_steps, "min_steps"),
    )
    learning_rate = as_number(learning_rate, "learning_rate", 0)
    weight_decay = as_number(weight_decay, "weight_decay", 0)
    seed = as_seed(seed)
    top_class = int(targets.max())
    with in_mode(model, training=True), torch.enable_grad():
        if not any(weight.requires_grad for weight in model.parameters()):
            raise ValueError("model has no weights to train; unfreeze some with requires_grad_()")
        if device is not None:
            model.to(check_device(device))
        where, place = device_of(model), placed_like(model)
        optimizer = torch.optim.AdamW(
            model.parameters(),
            learning_rate,
            weight_decay=weight_decay,
            fused=where.type in _FUSED_DEVICES,
        )
        order = _shuffled(len(rows), batch_size, seed)
        with seeded(seed, where), progress_bar("Training", n_steps, progress) as advance:
            for step in range(n_steps):
                share = min((step + 1) / (0.1 * n_steps), (n_steps - step) / (0.9 * n_steps), 1)
                optimizer.param_groups[0]["lr"] = learning_rate * share
                chosen = next(order)
                logits = score_rows(rows[chosen].map(place).through(model), batch_size)
                loss = _loss(logits, targets[chosen].to(where), top_class)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                advance(step + 1)
        optimizer.zero_grad()
    if not all(bool(weight.isfinite().all()) for weight in model.parameters()):
        raise ValueError("training diverged; scale X, or lower learning_rate")
    return model


def _check_examples(X: Any, y: Any) -> tuple[Batch, torch.Tensor]:
    rows, targets = as_batch(X, "X"), as_array(y, "y")
    for tensor in rows.inputs.values() if isinstance(rows.inputs, dict) else [rows.inputs]:
        if targets.ndim != 1 or tensor.shape[:1] != targets.shape or not len(targets):
            raise ValueError(
                f"y must hold one class for each row of X, and at least one; got X of shape "
                f"{tuple(tensor.shape)} and y of shape {targets.shape}"
            )
        finite = tensor.isfinite().reshape(len(tensor), -1).all(dim=1)
        if not finite.all():
            row = int(finite.int().argmin())
            raise ValueError(f"X has a NaN or infinity in row {row}; fill it in")
    if targets.dtype.kind not in "biu" or targets.min() < 0:
        raise ValueError("y must hold class numbers from 0; TorchClassifier takes any labels")
    return rows, as_tensor(targets, "y").long()


def _shuffled(n_rows: int, batch_size: int, seed: int) -> Iterator[torch.Tensor]:
    # Passes run into one another, so that batch normalisation never meets a short last batch.
    rng = np.random.default_rng(seed)
    queue = np.empty(0, np.int64)
    while True:
        if len(queue) < batch_size:
            queue = np.concatenate([queue, rng.permutation(n_rows)])
        yield torch.from_numpy(queue[:batch_size])
        queue = queue[batch_size:]


def _loss(logits: torch.Tensor, targets: torch.Tensor, top_class: int) -> torch.Tensor:
    if logits.shape[1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
    if top_class >= logits.shape[1]:
        raise ValueError(
            f"y holds class {top_class}, but the model scores only {logits.shape[1]} classes; "
            "widen its last layer"
        )
    return nn.functional.cross_entropy(logits, targets)

"""One network's training, as a step that needs nothing from the host.

The rows, their order, the learning rates and the number of the step all lie on the device. A step
is therefore the same operations on the same memory each time, which is what a CUDA graph replays.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gbald._checks import as_array
from gbald.deep._inputs import Batch, Feeder, as_batch, to_tensor
from gbald.deep._outputs import OutputKind, is_within_0_and_1, output_kind, score_rows
from gbald.deep._state import Device, Snapshot, check_device, check_model, seeded

# Labelled rows that would take more of a GPU's memory than this stay where they are.
_MEMORY_SHARE = 0.1


class Training:
    """The state of one call of ``train``, whose arguments it takes.

    A replayed step runs no Python, so the caller of ``update`` counts ``steps_left`` down.
    """

    def __init__(
        self,
        model: nn.Module,
        X: Any,
        y: Any,
        *,
        epochs: int,
        min_steps: int,
        batch_size: int,
        learning_rate: float,
        weight_decay: float,
        device: Device,
        seed: int,
    ) -> None:
        check_model(model)
        rows, targets = _check_examples(Feeder(model), X, y)
        if not any(weight.requires_grad for weight in model.parameters()):
            raise ValueError("model has no weights to train; unfreeze some with requires_grad_()")
        if device is not None:
            model.to(check_device(device))
        self.model, self.seed, self._feeder = model, seed, Feeder(model)
        self.device = self._feeder.device
        self._top_class = int(targets.max())
        batch_size = min(batch_size, len(rows))
        n_steps = max(math.ceil(epochs * len(rows) / batch_size), min_steps)
        self.steps_left = n_steps

        self._rows = rows.map(self._feeder.send) if _fits(rows, self.device) else rows
        self._targets = targets.to(self.device)
        self._order = _shuffled(len(rows), n_steps, batch_size, seed).to(self.device)
        dtype = torch.float64 if self.device.type == "cpu" else torch.float32
        self._rates = torch.tensor(learning_rate * _schedule(n_steps), dtype=dtype).to(self.device)
        self._rate = torch.zeros((), dtype=dtype, device=self.device)
        self._step = torch.zeros(1, dtype=torch.int64, device=self.device)
        self._kind: OutputKind | None = None
        self._latest_scores = torch.empty(0)
        self.optimizer = torch.optim.AdamW(
            model.parameters(),
            self._rate,
            weight_decay=weight_decay,
            fused=self.device.type in ("cpu", "cuda"),
        )

    def loss(self) -> torch.Tensor:
        """Return the cross-entropy on the rows of the present step."""
        chosen = self._order.index_select(0, self._step)[0]
        batch = self._feeder.place(self._rows.map(lambda tensor: tensor[chosen.to(tensor.device)]))
        scores = score_rows(batch.through(self.model, copy=False), len(batch))
        self._latest_scores = scores.detach()
        if self._kind is None:
            self._kind = output_kind(self.model, scores.detach(), lambda: self._trial_pass(batch))
        n_classes = max(2, scores.shape[1])
        if self._top_class >= n_classes:
            raise ValueError(
                f"y holds class {self._top_class}, but the model scores only {n_classes} "
                "classes; widen its last layer"
            )
        targets = self._targets.index_select(0, chosen).to(scores.device)
        return _cross_entropy(scores, self._kind, targets)

    def _trial_pass(self, batch: Batch) -> torch.Tensor:
        """Run the model without changing its statistics or the random state."""
        snapshot = Snapshot(self.model)
        try:
            with seeded(self.seed, self.device), torch.no_grad():
                return batch.through(self.model)
        finally:
            snapshot.restore()

    def update(self) -> None:
        """Take one step."""
        self._rate.copy_(self._rates.index_select(0, self._step)[0])
        self.drop_gradients()
        self.loss().backward()
        self.optimizer.step()
        self._step += 1

    def drop_gradients(self) -> None:
        """Clear the gradients. ``zero_grad`` does the same, but slows a small network's step."""
        for weight in self.optimizer.param_groups[0]["params"]:
            weight.grad = None

    def release(self) -> None:
        """Let go of the gradients and the optimiser's state."""
        self.drop_gradients()
        self.optimizer.state.clear()

    def finish(self) -> None:
        """Check the trained network."""
        self.release()
        if not all(bool(weight.isfinite().all()) for weight in self.model.parameters()):
            raise ValueError("training diverged; scale X, or lower learning_rate")
        if self._kind is OutputKind.UNCLEAR and is_within_0_and_1(self._latest_scores):
            raise ValueError(
                "the model's outputs stayed between 0 and 1, so they could be logits or "
                "probabilities; end the model with a linear layer, a softmax or a sigmoid"
            )


def _cross_entropy(scores: torch.Tensor, kind: OutputKind, targets: torch.Tensor) -> torch.Tensor:
    """Return the mean loss. A single column of scores stands for the second of two classes."""
    n_columns = scores.shape[1]
    if kind in (OutputKind.LOGITS, OutputKind.UNCLEAR):
        logits = torch.cat([torch.zeros_like(scores), scores], dim=1) if n_columns == 1 else scores
        return nn.functional.cross_entropy(logits, targets)
    tiny = torch.finfo(scores.dtype).tiny
    if kind is OutputKind.CLASS_PROBS:
        return nn.functional.nll_loss((scores + tiny).log(), targets)
    # Each column is the probability of its own class against all others.
    classes = 1 if n_columns == 1 else torch.arange(n_columns, device=scores.device)
    likelihoods = torch.where(targets[:, None] == classes, scores, 1 - scores)
    return -(likelihoods + tiny).log().sum(dim=1).mean()


def _schedule(n_steps: int) -> NDArray[np.float64]:
    """Return each step's share of the peak learning rate."""
    steps = np.arange(n_steps)
    rising, falling = (steps + 1) / (0.1 * n_steps), (n_steps - steps) / (0.9 * n_steps)
    return np.minimum(rising, falling).clip(max=1)


def _check_examples(feeder: Feeder, X: Any, y: Any) -> tuple[Batch, torch.Tensor]:
    rows = as_batch(feeder.arguments(X) if feeder.is_example(X) else {0: X}, "X")
    targets = as_array(y, "y")
    if targets.shape != (len(rows),) or not len(rows):
        raise ValueError(
            f"y must hold one class for each row of X, and at least one; got X of shape "
            f"{tuple(rows.first.shape)} and y of shape {targets.shape}"
        )
    for tensor in rows.inputs.values():
        finite = tensor.isfinite().reshape(len(tensor), -1).all(dim=1)
        if not finite.all():
            row = int(finite.int().argmin())
            raise ValueError(f"X has a NaN or infinity in row {row}; fill it in")
    if targets.dtype.kind not in "biu" or targets.min() < 0:
        raise ValueError("y must hold class numbers from 0; TorchClassifier takes any labels")
    return rows, to_tensor(targets, "y").long()


def _fits(rows: Batch, device: torch.device) -> bool:
    """Tell whether the rows may be kept on the device."""
    if device.type != "cuda":
        return True
    return rows.n_bytes <= _MEMORY_SHARE * torch.cuda.get_device_properties(device).total_memory


def _shuffled(n_rows: int, n_steps: int, batch_size: int, seed: int) -> torch.Tensor:
    """Return the (steps, batch_size) row numbers of every step."""
    # Passes run into one another, so that batch normalisation never meets a short last batch.
    rng = np.random.default_rng(seed)
    passes = [rng.permutation(n_rows) for _ in range(n_steps * batch_size // n_rows + 1)]
    rows = np.concatenate(passes)[: n_steps * batch_size]
    return torch.from_numpy(rows.reshape(n_steps, batch_size))

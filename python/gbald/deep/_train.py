"""Training a classifier on the few rows labelled so far."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import nn

from gbald._checks import as_count, as_number, as_seed
from gbald._progress import progress_bar
from gbald.deep._graphs import can_capture, replay_together
from gbald.deep._state import Device, deterministic, in_mode, seeded
from gbald.deep._training import Training

_waiting: ContextVar[list[Training] | None] = ContextVar("waiting", default=None)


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
    state are restored afterwards. The same seed gives the same network on the same device.

    On a GPU it uses torch's deterministic algorithms, and torch warns of an operation that has
    none. The rows stay on the device if they take under a tenth of its memory, and the step is
    replayed as a CUDA graph where the model allows it.

    Args:
        model: Returns (rows, C) logits or probabilities, or one a row for two classes.
        X, y: The labelled rows, as an array, a tensor, or a tuple or mapping of them, and their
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
    training = Training(
        model,
        X,
        y,
        epochs=as_count(epochs, "epochs"),
        min_steps=as_count(min_steps, "min_steps"),
        batch_size=as_count(batch_size, "batch_size", 1),
        learning_rate=as_number(learning_rate, "learning_rate", 0),
        weight_decay=as_number(weight_decay, "weight_decay", 0),
        device=device,
        seed=as_seed(seed),
    )
    waiting = _waiting.get()
    if waiting is None:
        _run([training], progress)
    else:
        waiting.append(training)
    return model


@contextmanager
def side_by_side() -> Iterator[None]:
    """Put off the block's calls of ``train`` to its end, where a GPU runs them all at once.

    Each network ends as it would have alone.
    """
    trainings: list[Training] = []
    token = _waiting.set(trainings)
    try:
        yield
    finally:
        _waiting.reset(token)
    _run(trainings, progress=False)


def _run(trainings: Sequence[Training], progress: bool) -> None:
    total = sum(training.steps_left for training in trainings)
    with ExitStack() as stack, torch.enable_grad():
        show = stack.enter_context(progress_bar("Training", total, progress))

        def advance() -> None:
            show(total - sum(training.steps_left for training in trainings))

        for training in trainings:
            stack.enter_context(in_mode(training.model, training=True))
        if any(training.device.type != "cpu" for training in trainings):
            stack.enter_context(deterministic())
        replay_together([t for t in trainings if _has_graphs(t.device) and can_capture(t)], advance)
        # Whatever could not be replayed as a graph runs step by step.
        for training in trainings:
            with seeded(training.seed, training.device):
                while training.steps_left:
                    training.update()
                    training.steps_left -= 1
                    advance()
            training.finish()


def _has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"

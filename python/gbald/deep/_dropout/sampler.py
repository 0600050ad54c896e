"""``mc_dropout``, and the passes that make its draws.

Usually the K draws are one ``torch.vmap`` over the draw's number. Whatever does not depend on a
mask, such as everything before the first dropout, is then computed once.

If the model draws random numbers of its own, or merges its rows with another axis, the rows of a
batch cannot be given one mask. Each row is then a batch by itself, under the draw's seed, and
``torch.vmap`` runs over the rows instead.

Not every model can be vectorised: an in-place sum, a recurrent layer or a branch on values
prevents it. So ``vmap`` must first agree with a plain loop on a few rows, and the loop takes over
wherever it fails.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from gbald._checks import as_count, as_seed
from gbald.deep._batches import map_batches
from gbald.deep._dropout.masks import Masks
from gbald.deep._inputs import Batch
from gbald.deep._outputs import Output, Probabilities, score_rows
from gbald.deep._state import (
    Device,
    are_close,
    device_of,
    evaluating,
    is_out_of_memory,
    observable,
    rng_state,
    seeded,
)

# Draws are vectorised over chunks of rows whose largest dropout output is about this size. On a
# CPU it then stays in the cache, and on an accelerator it fills the device.
_CPU_CHUNK_BYTES = 8 << 20
_ACCELERATOR_CHUNK_BYTES = 1 << 30

#: A way to compute the (draws, rows, C) outputs of a batch, given the number of draws.
Method = Callable[[Batch, int], torch.Tensor]


def mc_dropout(
    model: nn.Module,
    data: Any,
    n_draws: int = 20,
    *,
    output: Output | None = None,
    reduce: Callable[[Any], Any] | None = None,
    batch_size: int | None = None,
    device: Device = None,
    seed: int = 0,
    as_tensor: bool = False,
    progress: bool = False,
) -> Any:
    """Predict class probabilities under ``n_draws`` dropout masks, the same masks for every row.

    All dropout is switched on, including that inside attention, recurrent layers and TorchScript.
    Batch normalisation and all else run in eval mode. The model's weights, statistics, modes and
    device, and torch's random state, are left as they were found. Layers that come before the
    first dropout run once, not ``n_draws`` times. That shortcut is first checked on a few rows,
    so your own hooks see some extra calls.

    Where sequences vary in length, a shorter one gets the start of each mask. A model that draws
    random numbers of its own is run one row at a time, which is slower. ``nn.DataParallel`` runs
    on its first device only. Input is converted to the model's floating-point type, but integers
    stay integers if the model has an embedding.

    Args:
        model: Returns (rows, C) scores, alone, first in a tuple or under the key ``"logits"``. A
            single column is read as the second of two classes.
        data: An array or tensor of N rows, a mapping of them, a ``Dataset`` or a ``DataLoader``
            that keeps their order. Of a tuple the model gets the parts that it requires, and a
            mask if it takes one. A mapping is passed as keywords, without its strings and its
            ``label`` or ``labels``.
        n_draws: K, the number of masks.
        output: What the model returns: ``"logits"`` (log-probabilities too) or ``"probs"``. By
            default gbald finds out, from the outputs and the last operations that made them.
        reduce: Applied to each (rows, K, C) block, so that the whole array is never held; for
            instance ``gbald.bald_scores``.
        batch_size: The most rows in one forward pass. The default is 256 on a CPU and up to 8,192
            on an accelerator. It is halved if memory runs out. A ``DataLoader`` keeps its own.
        device: Where to compute; by default, where the model is.
        seed: Decides the masks. For rows of one shape they do not depend on the batch size.
        as_tensor: Leave the result on that device, for ``gbald.select``. ``reduce`` then gets
            tensors too.
        progress: Show a progress bar.

    Returns:
        (N, K, C) float32 probabilities, or the joined results of ``reduce``.

    Raises:
        ValueError: If some dropout cannot be switched on, or the draws are all identical.

    Example:
        >>> import numpy as np
        >>> from gbald.deep import mc_dropout, mlp
        >>> mc_dropout(mlp((8,), 3), np.ones((100, 8)), 20).shape
        (100, 20, 3)
    """
    n_draws = as_count(n_draws, "n_draws", 1)
    seed = as_seed(seed)
    probabilities = Probabilities(model, output)

    def compute(batch: Batch) -> torch.Tensor:
        scores = sampler.draws(batch)
        probabilities.find_kind(scores, lambda: masks.run(batch[:3], None))
        return scores

    def finish(scores: torch.Tensor, first_row: int) -> Any:
        probs = probabilities.convert(scores, first_row)
        if reduce is None:
            return probs
        return reduce(probs if as_tensor else probs.cpu().numpy())

    with (
        torch.inference_mode(False),  # In that mode TorchScript's masks cannot be intercepted.
        evaluating(model, device),
        observable(model),
        seeded(seed, device_of(model)),
        Masks(model, n_draws, seed) as masks,
    ):
        sampler = _Sampler(masks)
        result = map_batches(compute, finish, data, model, batch_size, as_tensor, progress)
    probabilities.check_kind()
    if n_draws > 1 and not sampler.draws_differ:
        raise _no_dropout_error()
    return result


def _no_dropout_error() -> ValueError:
    return ValueError(
        "the draws are identical, because no dropout affects the model's output. Add dropout with "
        "p > 0, and pass a model that is not frozen or exported; or use predict_proba with the "
        "strategy 'margin'"
    )


class _Sampler:
    """Makes the K outputs of each batch, by the fastest method that gives the right answer."""

    def __init__(self, masks: Masks) -> None:
        self.masks = masks
        self.draws_differ = False
        self._device = device_of(masks.model)
        self._draw_numbers = torch.arange(masks.n_draws, device=self._device)[:, None]
        self._draw_seeds = np.random.default_rng(masks.seed).integers(2**63, size=masks.n_draws)
        self._is_attached = False
        self._is_prepared = False
        self._single_rows = False
        self._channels_last = False
        self._can_vectorise = False

    def draws(self, batch: Batch) -> torch.Tensor:
        """Return the model's (rows, K, C) outputs."""
        if not self._is_prepared:
            self._prepare(batch)
        outputs = self._all_draws(batch)
        if self.masks.needs_single_rows and not self._single_rows:
            self._prepare(batch)  # This batch reached a site that the trial rows did not.
            outputs = self._all_draws(batch)
        self.draws_differ = self.draws_differ or bool((outputs != outputs[:1]).any())
        return outputs.transpose(0, 1)

    def _prepare(self, batch: Batch) -> None:
        """Choose the method, by trials on three rows."""
        if not self._is_attached:
            self.masks.attach(batch)
            self._is_attached = True
        rows = batch[[0, len(batch) // 2, len(batch) - 1]]
        n_draws = min(2, self.masks.n_draws)
        generators = rng_state(self._device)
        expected = self._loop_over_draws(rows, n_draws)
        is_random = rng_state(self._device) != generators
        self._single_rows = is_random or self.masks.needs_single_rows
        loop, vectorised = self._methods()
        if self._single_rows:
            expected = loop(rows, n_draws)
        if not are_close(loop(rows, n_draws), expected):
            raise ValueError(
                "the model gives other outputs each time under the same masks and the same torch "
                "seed, so a draw would not be one network for every row. Let it keep no state "
                "between calls, and take its random numbers from torch's default generator"
            )
        if self.masks.n_draws > 1 and not (is_random or self.masks.found_dropout):
            raise _no_dropout_error()

        def agrees(method: Method) -> bool:
            try:
                return are_close(method(self._in_memory_format(rows), n_draws), expected)
            except Exception:  # The loop worked, so the fault lies with the shortcut.
                return False

        if all(tensor.ndim == 4 for tensor in rows.inputs.values()):
            self._channels_last = True
            self._channels_last = agrees(loop)
        self._can_vectorise = agrees(vectorised)
        self._is_prepared = True

    def _methods(self) -> tuple[Method, Method]:
        """Return the plain loop and its vectorised form."""
        if self._single_rows:
            return self._loop_over_rows, self._vmap_over_rows
        return self._loop_over_draws, self._vmap_over_draws

    def _all_draws(self, batch: Batch) -> torch.Tensor:
        batch = self._in_memory_format(batch)
        loop, vectorised = self._methods()
        if self._can_vectorise:
            try:
                return vectorised(batch, self.masks.n_draws)
            except Exception as error:
                if is_out_of_memory(error):
                    raise  # The caller tries a smaller batch.
                self._can_vectorise = False  # If the fault is the model's, the loop raises it.
        return loop(batch, self.masks.n_draws)

    def _in_memory_format(self, batch: Batch) -> Batch:
        # Convolution and pooling are several times faster on channels-last images.
        if not self._channels_last:
            return batch
        return batch.map(lambda x: torch.empty_like(x, memory_format=torch.channels_last).copy_(x))

    def _one_pass(self, batch: Batch, draw: torch.Tensor) -> torch.Tensor:
        return score_rows(self.masks.run(batch, draw), len(batch))

    def _loop_over_draws(self, batch: Batch, n_draws: int) -> torch.Tensor:
        return torch.stack([self._one_pass(batch, draw) for draw in self._draw_numbers[:n_draws]])

    def _vmap_over_draws(self, batch: Batch, n_draws: int) -> torch.Tensor:
        budget = _CPU_CHUNK_BYTES if self._device.type == "cpu" else _ACCELERATOR_CHUNK_BYTES
        most_rows = max(1, budget // max(1, self.masks.row_bytes * n_draws))
        n_chunks = math.ceil(len(batch) / most_rows)
        chunks = batch.split(math.ceil(len(batch) / n_chunks))
        draws = self._draw_numbers[:n_draws]
        return torch.cat([_vmap(partial(self._one_pass, rows), draws) for rows in chunks], dim=1)

    def _loop_over_rows(self, batch: Batch, n_draws: int) -> torch.Tensor:
        def one_row(row: Batch, number: int) -> torch.Tensor:
            with seeded(int(self._draw_seeds[number]), self._device):
                return self._one_pass(row, self._draw_numbers[number])

        rows = batch.split(1)
        return torch.stack([torch.cat([one_row(row, k) for row in rows]) for k in range(n_draws)])

    def _vmap_over_rows(self, batch: Batch, n_draws: int) -> torch.Tensor:
        def one_row(number: int, inputs: dict[int | str, torch.Tensor]) -> torch.Tensor:
            return self._one_pass(Batch(inputs), self._draw_numbers[number])[0]

        batches_of_one = batch.map(lambda tensor: tensor[:, None]).inputs
        outputs = []
        for number in range(n_draws):
            with seeded(int(self._draw_seeds[number]), self._device):
                outputs.append(_vmap(partial(one_row, number), batches_of_one, randomness="same"))
        return torch.stack(outputs)


def _vmap(function: Callable[[Any], torch.Tensor], values: Any, **options: Any) -> torch.Tensor:
    with warnings.catch_warnings():
        # Torch loops over an operator that it cannot vectorise, which is no worse than our loop.
        warnings.filterwarnings("ignore", message="There is a performance drop")
        outputs: torch.Tensor = torch.vmap(function, **options)(values)
    return outputs

"""Feeding a model: arrays, data sets and data loaders as one stream of batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.utils.data import (
    DataLoader,
    Dataset,
    RandomSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

from gbald._checks import as_array, as_count
from gbald._progress import progress_bar

_TARGET_KEYS = frozenset({"label", "labels"})
_SHUFFLERS = (RandomSampler, SubsetRandomSampler, WeightedRandomSampler)


@dataclass(frozen=True)
class Batch:
    """Some rows of a model's input: one positional tensor, or keyword tensors."""

    inputs: torch.Tensor | dict[str, torch.Tensor]

    def __len__(self) -> int:
        if isinstance(self.inputs, dict):
            return len(next(iter(self.inputs.values())))
        return len(self.inputs)

    def __getitem__(self, rows: slice | list[int]) -> Batch:
        return self.map(lambda tensor: tensor[rows])

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Batch:
        """Return the batch with ``change`` applied to each tensor."""
        if isinstance(self.inputs, dict):
            return Batch({name: change(tensor) for name, tensor in self.inputs.items()})
        return Batch(change(self.inputs))

    def through(self, model: nn.Module) -> torch.Tensor:
        """Return the model's output for these rows."""
        # A copy, because a first layer may work in place and the rows may be the caller's.
        inputs = self.map(torch.clone).inputs
        output = model(**inputs) if isinstance(inputs, dict) else model(inputs)
        if isinstance(output, Mapping) and "logits" in output:
            output = output["logits"]
        elif isinstance(output, (tuple, list)) and output:
            output = output[0]
        if not isinstance(output, torch.Tensor):
            raise TypeError(
                f"model returned a {type(output).__name__}; it must return a tensor, a tuple "
                "that starts with one, or a mapping with 'logits'"
            )
        return output


def as_tensor(rows: Any) -> torch.Tensor:
    """Return ``rows`` as a tensor, copying an array so that read-only input works."""
    if isinstance(rows, torch.Tensor):
        return rows.detach()
    array = np.array(as_array(rows, "data"), order="C")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"data must hold numbers, not {array.dtype}; encode it first")
    return torch.from_numpy(array)


def placed_like(model: nn.Module) -> Callable[[torch.Tensor], torch.Tensor]:
    """Return a function that gives a tensor the model's device and floating-point type.

    Integers become floats too, unless the model has an embedding that could look them up.
    """
    weight = next((p for p in model.parameters() if p.is_floating_point()), torch.empty(0))
    takes_ids = any(isinstance(m, (nn.Embedding, nn.EmbeddingBag)) for m in model.modules())

    def place(tensor: torch.Tensor) -> torch.Tensor:
        keep_type = takes_ids and not tensor.is_floating_point()
        return tensor.to(weight.device, tensor.dtype if keep_type else weight.dtype)

    return place


def map_batches(
    compute: Callable[[Batch, int], NDArray[Any]],
    data: Any,
    model: nn.Module,
    batch_size: int,
    progress: bool,
) -> NDArray[Any]:
    """Join ``compute(batch, its first row)`` over the rows of ``data``, placed for ``model``."""
    items, total = _items(data, as_count(batch_size, "batch_size", 1))
    place = placed_like(model)
    blocks: list[NDArray[Any]] = []
    first_row = 0
    with progress_bar("Running the model", total, progress and total > 0) as advance:
        for item in items:
            batch = _inputs_of(item).map(place)
            blocks.append(compute(batch, first_row))
            first_row += len(batch)
            advance(len(blocks))
    if not blocks:
        raise ValueError("data has no rows")
    return np.concatenate(blocks)


def _items(data: Any, batch_size: int) -> tuple[Iterable[Any], int]:
    """Return the batches of ``data`` and their number, or 0 if that is unknown."""
    if isinstance(data, Dataset):
        data = DataLoader(data, batch_size=batch_size)
    if isinstance(data, DataLoader):
        _check_loader(data)
        return data, len(data) if isinstance(data.dataset, Sized) else 0
    if isinstance(data, Mapping):
        whole = _inputs_of(data)
        starts = range(0, len(whole), batch_size)
        return (whole[start : start + batch_size].inputs for start in starts), len(starts)
    if hasattr(data, "to_numpy"):
        data = data.to_numpy()
    if not hasattr(data, "__getitem__") or isinstance(data, str):
        raise TypeError(
            "data must be an array, a tensor, a torch Dataset or a DataLoader, "
            f"not {type(data).__name__}"
        )
    starts = range(0, data.shape[0] if hasattr(data, "shape") else len(data), batch_size)
    return (as_tensor(data[start : start + batch_size]) for start in starts), len(starts)


def _check_loader(loader: DataLoader[Any]) -> None:
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if isinstance(sampler, _SHUFFLERS) or getattr(sampler, "shuffle", False):
        raise ValueError(
            "data is a DataLoader that shuffles, so results could not be matched to rows; "
            "build it with shuffle=False"
        )
    if getattr(loader.batch_sampler, "drop_last", False):
        raise ValueError("data is a DataLoader that drops rows; build it with drop_last=False")


def _inputs_of(item: Any) -> Batch:
    if isinstance(item, (tuple, list)):
        item = item[0]
    if not isinstance(item, Mapping):
        return Batch(as_tensor(item))
    tensors = {
        name: value
        for name, value in item.items()
        if name not in _TARGET_KEYS and isinstance(value, torch.Tensor)
    }
    if not tensors:
        raise TypeError("data has a mapping without any tensor; convert its values to tensors")
    return Batch(tensors)

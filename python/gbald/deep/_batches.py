"""Feeding a model: arrays, data sets and data loaders as one stream of batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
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

from gbald._checks import as_array, as_count, as_floats
from gbald._progress import progress_bar

_TARGET_KEYS = frozenset({"label", "labels"})
_ID_TYPES = (torch.bool, torch.int32, torch.int64)  # An embedding refuses narrower integers.
_SHUFFLERS = (RandomSampler, SubsetRandomSampler, WeightedRandomSampler)


@dataclass(frozen=True)
class Batch:
    """Some rows of a model's input: one positional tensor, or keyword tensors."""

    inputs: torch.Tensor | dict[str, torch.Tensor]

    def __len__(self) -> int:
        if isinstance(self.inputs, dict):
            return len(next(iter(self.inputs.values())))
        return len(self.inputs)

    def __getitem__(self, rows: slice | list[int] | torch.Tensor) -> Batch:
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


def as_tensor(rows: Any, name: str) -> torch.Tensor:
    """Return ``rows`` as a tensor, copying an array so that read-only input works."""
    if isinstance(rows, torch.Tensor):
        return rows.detach()
    array = as_array(rows, name)
    if array.dtype.kind == "O":  # as from a data frame whose columns differ in type
        array = as_floats(array, name)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}; encode it first")
    return torch.from_numpy(np.array(array, array.dtype.newbyteorder("="), order="C"))


def as_batch(data: Any, name: str) -> Batch:
    """Return an array, or a mapping of arrays such as a tokeniser gives, as one batch."""
    if not isinstance(data, Mapping):
        return Batch(as_tensor(data, name))
    inputs = {
        key: as_tensor(value, f"{name}[{key!r}]")
        for key, value in data.items()
        if key not in _TARGET_KEYS and not _is_text(value)
    }
    shapes = {key: tuple(tensor.shape) for key, tensor in inputs.items()}
    if len({shape[:1] for shape in shapes.values()}) != 1 or () in shapes.values():
        raise ValueError(f"{name} must map to arrays with one number of rows, not to {shapes}")
    return Batch(inputs)


def placed_like(model: nn.Module) -> Callable[[torch.Tensor], torch.Tensor]:
    """Return a function that gives a tensor the model's device and floating-point type.

    Integers become floats too, unless the model has an embedding that could look them up.
    """
    weight = next((p for p in model.parameters() if p.is_floating_point()), torch.empty(0))
    takes_ids = any(isinstance(m, (nn.Embedding, nn.EmbeddingBag)) for m in model.modules())

    def place(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.is_floating_point() or not takes_ids:
            return tensor.to(weight.device, weight.dtype)
        return tensor.to(weight.device, tensor.dtype if tensor.dtype in _ID_TYPES else torch.int64)

    return place


def map_batches(
    compute: Callable[[Batch, int], NDArray[Any]],
    data: Any,
    model: nn.Module,
    batch_size: int,
    progress: bool,
) -> NDArray[Any]:
    """Join ``compute(batch, its first row)`` over the rows of ``data``, placed for ``model``."""
    batches, total = _batches(data, as_count(batch_size, "batch_size", 1))
    place = placed_like(model)
    blocks: list[NDArray[Any]] = []
    first_row = 0
    with progress_bar("Running the model", total, progress and total > 0) as advance:
        for batch in batches:
            blocks.append(compute(batch.map(place), first_row))
            first_row += len(batch)
            advance(len(blocks))
    if not blocks:
        raise ValueError("data has no rows")
    return np.concatenate(blocks)


def _batches(data: Any, batch_size: int) -> tuple[Iterable[Batch], int]:
    """Return the batches of ``data`` and their number, or 0 if that is unknown."""
    if _is_example(data) and not isinstance(data, Mapping):
        data = data[0]
    if isinstance(data, Dataset) or _holds_examples(data):
        data = DataLoader(data, batch_size=batch_size)
    if isinstance(data, DataLoader):
        _check_loader(data)
        return map(_inputs_of, data), len(data) if isinstance(data.dataset, Sized) else 0
    if isinstance(data, Mapping):
        whole = as_batch(data, "data")
        starts = range(0, len(whole), batch_size)
        return (whole[start : start + batch_size] for start in starts), len(starts)
    if hasattr(data, "to_numpy"):
        data = data.to_numpy()
    elif hasattr(data, "tocsr"):
        data = data.tocsr()
    if not hasattr(data, "__getitem__") or isinstance(data, str):
        raise TypeError(
            "data must be an array, a tensor, a torch Dataset or a DataLoader, "
            f"not {type(data).__name__}"
        )
    starts = range(0, data.shape[0] if hasattr(data, "shape") else len(data), batch_size)
    return (as_batch(data[start : start + batch_size], "data") for start in starts), len(starts)


def _is_example(item: Any) -> bool:
    """Tell a mapping of inputs, or an ``(x, y)`` pair, from a sequence of like rows."""
    if isinstance(item, tuple) and len(item) == 2 and hasattr(item[0], "shape"):
        return len(item[0].shape) > np.ndim(item[1])
    return isinstance(item, Mapping)


def _holds_examples(data: Any) -> bool:
    """Tell whether ``data`` is a data set in all but its class, as a list of pairs is."""
    if isinstance(data, Mapping) or hasattr(data, "shape") or not hasattr(data, "__getitem__"):
        return False
    return len(data) > 0 and _is_example(data[0])


def _is_text(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) > 0 and isinstance(value[0], str)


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
    """Return the model's part of what a loader yields."""
    if isinstance(item, (tuple, list)):
        item = item[0]
    if isinstance(item, Mapping):
        for key, value in item.items():
            # Torch collates a list of numbers into a list of columns.
            collated = isinstance(value, list) and value and isinstance(value[0], torch.Tensor)
            if collated and key not in _TARGET_KEYS:
                raise TypeError(f"data's items hold a list under {key!r}; make it a tensor")
        item = {k: v for k, v in item.items() if isinstance(v, (torch.Tensor, np.ndarray))}
    return as_batch(item, "data")

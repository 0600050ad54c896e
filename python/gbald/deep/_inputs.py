"""What a model is called with: which parts of an example, of what type, on which device."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from gbald._checks import as_array, as_floats
from gbald._wording import name_some
from gbald.deep._state import PARALLEL_WRAPPERS

_TARGET_KEYS = frozenset({"label", "labels"})
_ID_TYPES = (torch.bool, torch.int32, torch.int64)  # An embedding refuses narrower integers.
_CHECKED_ROWS = 256
_NAME_THEM = (
    "give each example as a mapping from the names of the model's arguments to tensors, as "
    "torch.utils.data.StackDataset(name=tensor, ...) does"
)

#: A model's arguments, by position or by name.
Arguments = dict[int | str, Any]


@dataclass(frozen=True)
class Batch:
    """Some rows of a model's arguments."""

    inputs: dict[int | str, torch.Tensor]

    @property
    def first(self) -> torch.Tensor:
        return next(iter(self.inputs.values()))

    @property
    def n_bytes(self) -> int:
        return sum(tensor.numel() * tensor.element_size() for tensor in self.inputs.values())

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: slice | list[int] | torch.Tensor) -> Batch:
        return self.map(lambda tensor: tensor[rows])

    def split(self, n_rows: int) -> list[Batch]:
        """Return the rows in order, in batches of at most ``n_rows``."""
        return [self[start : start + n_rows] for start in range(0, len(self), n_rows)]

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Batch:
        """Return the batch with ``change`` applied to each tensor."""
        return Batch({key: change(tensor) for key, tensor in self.inputs.items()})

    def through(self, model: nn.Module, *, copy: bool = True) -> torch.Tensor:
        """Return the model's output for these rows."""
        # A copy, because a first layer may work in place and the rows may be the caller's.
        inputs = (self.map(torch.clone) if copy else self).inputs.items()
        named = {key: tensor for key, tensor in inputs if isinstance(key, str)}
        output = model(*(tensor for key, tensor in inputs if isinstance(key, int)), **named)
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


def to_tensor(rows: Any, name: str) -> torch.Tensor:
    """Return ``rows`` as a tensor, copying an array so that read-only input works."""
    if isinstance(rows, torch.Tensor):
        return rows.detach()
    array = as_array(rows, name)
    if array.dtype.kind == "O":  # as from a column of arrays, or columns that differ in type
        holds_arrays = array.ndim == 1 and len(array) > 0 and np.ndim(array[0]) > 0
        array = as_array(list(array), name) if holds_arrays else as_floats(array, name)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}; encode it first")
    return torch.from_numpy(np.array(array, array.dtype.newbyteorder("="), order="C"))


def as_batch(arguments: Arguments, name: str) -> Batch:
    """Return the arguments as tensors with one number of rows."""
    inputs = {
        key: to_tensor(value, f"{name}[{key!r}]" if key else name)
        for key, value in arguments.items()
    }
    check_lengths({key: tensor.shape for key, tensor in inputs.items()}, name)
    return Batch(inputs)


def check_lengths(shapes: Mapping[int | str, Sequence[int]], name: str) -> None:
    """Refuse arguments of these shapes unless they have one number of rows."""
    lengths = {tuple(shape[:1]) for shape in shapes.values()}
    if len(lengths) != 1 or () in lengths:
        shown = {key: tuple(shape) for key, shape in shapes.items()}
        raise ValueError(f"{name} must hold arrays with one number of rows, not {shown}")


class Feeder:
    """Turns examples into the arguments of one model, by the signature of its ``forward``."""

    def __init__(self, model: nn.Module) -> None:
        floats = (weight for weight in model.parameters() if weight.is_floating_point())
        first_weight = next(floats, torch.empty(0))
        self.device, self.dtype = first_weight.device, first_weight.dtype
        self._takes_ids = any(
            class_name(module) in ("Embedding", "EmbeddingBag")
            or isinstance(module, (nn.Embedding, nn.EmbeddingBag))
            for module in model.modules()
        )
        parameters = _parameters(model)
        positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._n_required = max(1, sum(p.default is p.empty for p in positional))
        takes_any_number = any(p.kind == p.VAR_POSITIONAL for p in parameters)
        self._most_inputs = math.inf if takes_any_number else len(positional)
        # The further arguments that could be tensors: those that default to None, or have a star.
        self._optional = [
            p.name
            for p in parameters
            if (p.default is None or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
            and p not in positional[: self._n_required]
            and p.name not in _TARGET_KEYS
        ]
        self._mask = _mask_argument(self._optional)

    def is_example(self, item: Any) -> bool:
        """Tell a mapping, or a tuple of inputs and labels, from a sequence of rows."""
        if not isinstance(item, tuple) or len(item) < 2:
            return isinstance(item, Mapping)
        first, last = item[0], item[-1]
        if not hasattr(first, "shape"):
            return isinstance(first, (Mapping, tuple)) and type(first) is not type(last)
        n_axes = len(first.shape)
        if n_axes > np.ndim(last):  # Labels have fewer axes than inputs.
            return True
        if self._n_required > 1 or self._mask is not None:
            return n_axes > 0
        return n_axes > 1 and bool(self._optional)

    def arguments(self, example: Any) -> Arguments:
        """Return the model's arguments from many examples that are stacked part by part."""
        if isinstance(example, Mapping):
            kept = (key for key in example if key not in _TARGET_KEYS)
            return {key: example[key] for key in kept if _holds_numbers(example[key])}
        if not isinstance(example, (tuple, list)):
            return {0: example}
        if isinstance(example[0], Mapping):
            return self.arguments(example[0])
        is_nested = isinstance(example[0], (tuple, list))  # as in ((a, b), label)
        inputs = example[0] if is_nested else example[: self._n_required]
        if not self._n_required <= len(inputs) <= self._most_inputs:
            raise TypeError(
                f"the model takes {self._n_required} inputs, but an example holds {len(inputs)}; "
                + _NAME_THEM
            )
        arguments: Arguments = dict(enumerate(inputs))
        return arguments if is_nested else arguments | self._optional_arguments(example)

    def _optional_arguments(self, example: Sequence[Any]) -> Arguments:
        """Place the parts that the model does not require, or refuse if their place is unclear.

        They may be a mask and then a label. Anything else is left out only if the model has no
        argument that could take it.
        """
        parts = [part for part in example[self._n_required :] if _holds_numbers(part)]
        unfilled = list(self._optional)
        arguments: Arguments = {}
        if parts and self._mask and self._is_mask(parts[0], example[0]):
            arguments[self._mask] = parts.pop(0)
            unfilled.remove(self._mask)
        # One number a row is taken for the label, unless it could be the length of a sequence.
        is_label = len(parts) == 1 and np.ndim(parts[0]) == 1
        if is_label and not any("len" in name for name in unfilled):
            parts = []
        if parts and unfilled:
            raise TypeError(
                f"each example has {len(example)} parts, and it is unclear which of them are for "
                f"the model's arguments {name_some(self._optional)}; {_NAME_THEM}"
            )
        return arguments

    def _is_mask(self, part: Any, tokens: Any) -> bool:
        """Tell whether ``part`` marks the padding of ``tokens``."""
        if np.ndim(part) < 2 or np.shape(part)[:2] != np.shape(tokens)[:2]:
            return False
        mask = as_array(part[:_CHECKED_ROWS], "data")
        is_additive = mask.dtype.kind == "f" and (mask <= 0).all()  # 0 or a large negative number
        if not (is_additive or np.isin(mask, (0, 1)).all()):
            return False
        takes_types = any("type" in name or "segment" in name for name in self._optional)
        if not takes_types or mask.dtype.kind in "bf":
            return True
        # Token types are zeros and ones too, but a mask's zeros all lie on the padding token.
        ids = as_array(tokens[:_CHECKED_ROWS], "data")
        return len(np.unique(ids[mask == 0])) <= 1

    def place(self, batch: Batch) -> Batch:
        """Give the tensors the model's device and floating-point type.

        Integers become floats too, unless the model has an embedding that could look them up, or
        they are a mask or one number a row beside the first input.
        """
        inputs: dict[int | str, torch.Tensor] = {}
        for key, tensor in batch.inputs.items():
            is_mask_or_count = bool(inputs) and (tensor.dtype == torch.bool or tensor.ndim == 1)
            if tensor.is_floating_point() or not (self._takes_ids or is_mask_or_count):
                dtype = self.dtype
            else:
                dtype = tensor.dtype if tensor.dtype in _ID_TYPES else torch.int64
            inputs[key] = self.send(tensor).to(dtype)
        return Batch(inputs)

    def send(self, tensor: torch.Tensor) -> torch.Tensor:
        """Move a tensor to the model's device."""
        if tensor.is_floating_point():  # It is converted first, since Apple's GPU has no float64.
            tensor = tensor.to(self.dtype)
        return tensor.to(self.device)


def unwrapped(model: nn.Module) -> nn.Module:
    """Return the module inside ``torch.compile`` or a wrapper for several GPUs."""
    if isinstance(model, PARALLEL_WRAPPERS):
        return unwrapped(model.module)
    inner = getattr(model, "_orig_mod", None)
    return model if inner is None else unwrapped(inner)


def class_name(module: nn.Module) -> str:
    """Return the name of the module's class, or of the class that it was scripted from."""
    return str(getattr(module, "original_name", type(module).__name__))


def _parameters(model: nn.Module) -> list[inspect.Parameter]:
    forward = unwrapped(model).forward
    if not hasattr(forward, "schema"):
        return list(inspect.signature(forward).parameters.values())
    # TorchScript has a schema in place of a signature. Its first argument is the module.
    return [
        inspect.Parameter(
            argument.name.replace(".", "_"),
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=(
                argument.default_value if argument.has_default_value() else inspect.Parameter.empty
            ),
        )
        for argument in forward.schema.arguments[1:]
    ]


def _mask_argument(names: Sequence[str]) -> str | None:
    """Return the name of the argument that takes a padding mask, if exactly one could."""
    masks = [name for name in names if "mask" in name]
    if len(masks) > 1:
        masks = [name for name in masks if name == "attention_mask" or "pad" in name]
    return masks[0] if len(masks) == 1 else None


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, Sequence) and len(value) > 0:
        return not isinstance(value[0], (str, type(None)))
    return value is not None

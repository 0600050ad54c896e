"""Running a model over arrays, data sets and data loaders, so that result i is that of row i."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch
from torch import nn
from torch.utils.data import (
    DataLoader,
    Dataset,
    IterableDataset,
    RandomSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
    default_collate,
)

from gbald._checks import as_count
from gbald._progress import progress_bar
from gbald.deep._inputs import Batch, Feeder, as_batch, check_lengths
from gbald.deep._state import is_out_of_memory

_SHUFFLERS = (RandomSampler, SubsetRandomSampler, WeightedRandomSampler)
_UNMATCHED = "so results could not be matched to rows"
_CPU_BATCH_ROWS = 256
# An accelerator's batch, unless the caller names one: this much input, in at most so many rows.
_ACCELERATOR_BYTES, _ACCELERATOR_ROWS = 64 << 20, 8192

Result = TypeVar("Result")


class MemoryLimit:
    """Splits work into parts that fit in a device's memory, and remembers their size."""

    def __init__(self) -> None:
        self._most_rows = sys.maxsize

    def run(self, compute: Callable[[Any], Result], rows: Any) -> list[Result]:
        """Return ``compute`` of consecutive slices of ``rows``, halving them as needed."""
        while True:
            size = min(self._most_rows, len(rows))
            try:
                return [compute(rows[start : start + size]) for start in range(0, len(rows), size)]
            except RuntimeError as error:
                if size == 1 or not is_out_of_memory(error):
                    raise
                self._most_rows = size // 2


def map_batches(
    compute: Callable[[Batch], torch.Tensor],
    finish: Callable[[torch.Tensor, int], Any],
    data: Any,
    model: nn.Module,
    batch_size: int | None,
    as_tensor: bool,
    progress: bool,
) -> Any:
    """Join ``finish(compute(batch), the number of its first row)`` over the rows of ``data``.

    ``finish`` may wait for the device. It is called once the next batch has been read, so that
    reading overlaps an accelerator's work.
    """
    feeder, memory = Feeder(model), MemoryLimit()
    if batch_size is None:
        batch_size = _default_batch_size(data, feeder)
    batches, n_batches = _batches(data, feeder, as_count(batch_size, "batch_size", 1))
    batches = (batch for batch in batches if len(batch))
    blocks: list[Any] = []
    first_row = 0
    with progress_bar("Running the model", n_batches, progress and n_batches > 0) as advance:
        batch = next(batches, None)
        while batch is not None:
            parts = memory.run(lambda rows: compute(feeder.place(rows)), batch)
            batch = next(batches, None)
            for part in parts:
                block = finish(part, first_row)
                blocks.append(_on_device(block, feeder.device) if as_tensor else _on_host(block))
                first_row += len(part)
            advance(len(blocks))
    if not blocks:
        raise ValueError("data has no rows")
    return torch.cat(blocks) if as_tensor else np.concatenate(blocks)


def _on_device(block: Any, device: torch.device) -> torch.Tensor:
    tensor = torch.as_tensor(block)
    if tensor.dtype == torch.float64 and device.type not in ("cpu", "cuda"):
        tensor = tensor.float()  # Apple's GPU has no float64.
    return tensor.to(device)


def _on_host(block: Any) -> Any:
    return block.cpu().numpy() if isinstance(block, torch.Tensor) else block


def _default_batch_size(data: Any, feeder: Feeder) -> int:
    # Finding a row's size reads it, and an iterable data set may only be read once.
    if feeder.device.type == "cpu" or isinstance(data, (DataLoader, IterableDataset)):
        return _CPU_BATCH_ROWS
    first_row = next(_batches(data, feeder, 1)[0], None)
    if first_row is None:
        return _CPU_BATCH_ROWS
    fitting = _ACCELERATOR_BYTES // max(1, first_row.n_bytes)
    return min(max(fitting, _CPU_BATCH_ROWS), _ACCELERATOR_ROWS)


def _batches(data: Any, feeder: Feeder, batch_size: int) -> tuple[Iterator[Batch], int]:
    """Return the batches of ``data`` and their number, or 0 if that is unknown."""
    if isinstance(data, Dataset) or _holds_examples(data, feeder):
        data = DataLoader(data, batch_size=batch_size)
    if isinstance(data, DataLoader):
        n_batches = len(data) if isinstance(data.dataset, Sized) else 0
        return _loaded(data, feeder), n_batches
    given = feeder.arguments(data) if feeder.is_example(data) else {0: data}
    arrays = {key: _sliceable(value) for key, value in given.items()}
    shapes = {key: a.shape if hasattr(a, "shape") else [len(a)] for key, a in arrays.items()}
    check_lengths(shapes, "data")
    n_rows = next(iter(shapes.values()))[0]
    starts = range(0, n_rows, batch_size)
    blocks = ({key: a[start : start + batch_size] for key, a in arrays.items()} for start in starts)
    return (as_batch(block, "data") for block in blocks), len(starts)


def _sliceable(rows: Any) -> Any:
    if hasattr(rows, "to_numpy"):
        return rows.to_numpy()
    if hasattr(rows, "tocsr"):
        return rows.tocsr()
    if not hasattr(rows, "__getitem__") or isinstance(rows, (str, Mapping)):
        raise TypeError(
            "data must be an array, a tensor, a torch Dataset or a DataLoader, "
            f"not {type(rows).__name__}"
        )
    return rows


def _holds_examples(data: Any, feeder: Feeder) -> bool:
    """Tell whether ``data`` is a data set in all but its class, as a list of pairs is."""
    if feeder.is_example(data) or hasattr(data, "shape") or not hasattr(data, "__getitem__"):
        return False
    return len(data) > 0 and feeder.is_example(data[0])


def _loaded(loader: DataLoader[Any], feeder: Feeder) -> Iterator[Batch]:
    n_rows, seen = _check_order(loader), 0
    if n_rows and loader.collate_fn is not default_collate:
        _check_collation(loader, feeder, n_rows)
    for item in loader:
        batch = _collated(item, feeder)
        seen += len(batch)
        yield batch
    if n_rows and seen != n_rows:
        raise ValueError(
            f"data is a DataLoader that gave {seen} rows for its {n_rows} examples, {_UNMATCHED}; "
            "its collate_fn must give one row for each, along the first axis"
        )


def _collated(item: Any, feeder: Feeder) -> Batch:
    arguments = feeder.arguments(item)
    for key, value in arguments.items():
        # Torch collates a list of numbers into a list of columns.
        if isinstance(value, Mapping) or (isinstance(value, list) and torch.is_tensor(value[0])):
            kind = "list" if isinstance(value, list) else "mapping"
            raise TypeError(f"data's items hold a {kind} under {key!r}; make it a tensor")
    return as_batch(arguments, "data")


def _check_order(loader: DataLoader[Any]) -> int:
    """Refuse a loader that does not ask for each row in turn.

    Returns how many rows it should give, or 0 if that is unknown.
    """
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    is_iterable = isinstance(loader.dataset, IterableDataset)
    if isinstance(sampler, _SHUFFLERS) or getattr(sampler, "shuffle", False):
        _refuse_loader("shuffles", "shuffle=False")
    if getattr(loader.batch_sampler, "drop_last", False):
        _refuse_loader("drops rows", "drop_last=False")
    if loader.num_workers > 1 and (is_iterable or not getattr(loader, "in_order", True)):
        _refuse_loader("mixes the rows of several workers", "num_workers=1")
    if is_iterable:
        return 0
    steps: Iterable[Any] = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    rows = [row for step in steps for row in np.ravel(step).tolist()]
    n_rows = len(loader.dataset) if isinstance(loader.dataset, Sized) else len(rows)
    if rows != list(range(n_rows)):
        _refuse_loader(
            "sorts, repeats or drops rows", "no sampler, on a Subset if you want only some"
        )
    # Without a batch sampler, each item of the data set is a batch of any size.
    return 0 if loader.batch_sampler is None else n_rows


def _refuse_loader(fault: str, remedy: str) -> NoReturn:
    raise ValueError(f"data is a DataLoader that {fault}, {_UNMATCHED}; build it with {remedy}")


def _check_collation(loader: DataLoader[Any], feeder: Feeder, n_rows: int) -> None:
    """Refuse a ``collate_fn`` that shuffles, or that sorts as those for packed sequences do."""
    items = [loader.dataset[row] for row in range(0, n_rows, n_rows // 16 + 1)]

    def collate(some: list[Any]) -> torch.Tensor:
        return _collated(loader.collate_fn(list(some)), feeder).first.cpu().double().nan_to_num()

    first, again = collate(items), collate(items)
    if torch.equal(first, again):
        reorders = not _close(first, collate(items[::-1]).flip(0))
    else:  # It is random. It shuffles if it gave the same rows; otherwise it augments them.
        reorders = first.shape == again.shape and torch.equal(first.sort(0)[0], again.sort(0)[0])
    if reorders:
        raise ValueError(
            f"data is a DataLoader whose collate_fn reorders rows, {_UNMATCHED}; keep their order "
            "along the first axis, and pack sequences with enforce_sorted=False"
        )


def _close(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=0, atol=1e-4)

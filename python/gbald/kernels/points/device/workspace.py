"""A device, and the memory that a call may use on it beyond its input.

The working set starts at 4 GiB, or at half of the free memory if that is less. When memory runs
out, it is halved and the step is repeated. At 1 MiB the call raises ``MemoryError``.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from gbald._typing import Array, Data

#: The working set on a GPU, unless that is more than half of its free memory; and on the CPU.
GPU_BYTES, CPU_BYTES = 4 << 30, 64 << 20
#: A working set that runs out of memory is halved, down to this.
LEAST_BYTES = 1 << 20

#: A GPU multiplies matrices in tiles of up to this many rows, and pays in full for a part of one.
_PRODUCT_TILE = 256

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Workspace:
    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    @functools.cached_property
    def bytes(self) -> int:
        if self.device.type != "cuda":
            return CPU_BYTES
        return max(min(GPU_BYTES, _free_bytes(self.device) // 2), LEAST_BYTES)

    def slices(self, count: int, bytes_each: int) -> Iterator[slice]:
        """``count`` items in runs that fit the working set."""
        step = max(self.bytes // bytes_each, 1)
        if count > step > _PRODUCT_TILE:
            step -= step % _PRODUCT_TILE
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def send(self, array: Array, copy: bool = False) -> Tensor:
        """The array on the device. Without ``copy`` it may share memory, so it is only read."""
        array = np.ascontiguousarray(array)
        # Torch has no read-only tensors, and warns of an array that says it is one.
        layout = array.__array_interface__ | {"data": (array.ctypes.data, False), "strides": None}
        alias = np.asarray(SimpleNamespace(__array_interface__=layout, owner=array))
        return torch.from_numpy(alias).to(self.device, copy=copy)

    def full(self, shape: tuple[int, ...], value: float, dtype: torch.dtype) -> Tensor:
        return torch.full(shape, value, dtype=dtype, device=self.device)

    def arange(self, start: int, stop: int) -> Tensor:
        return torch.arange(start, stop, device=self.device)


def fetch(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()


def fetch_into(array: Array, tensor: Tensor) -> None:
    torch.from_numpy(array).copy_(tensor)


def guarded(method: _Method) -> _Method:
    """Run a method of an object with a ``_work`` free of autocast, and again if memory runs out."""

    @functools.wraps(method)
    def run(self: Any, *arguments: Any, **options: Any) -> Any:
        work = self._work
        while True:
            try:
                with torch.autocast(work.device.type, enabled=False):
                    return method(self, *arguments, **options)
            except RuntimeError as error:
                # The driver and cuBLAS run out with other errors than torch's allocator does.
                if not re.search("out of memory|ALLOC_FAILED", str(error)):
                    raise
                if work.bytes <= LEAST_BYTES:
                    raise MemoryError(
                        f"{work.device} is out of memory, even for the smallest blocks; "
                        "free some, or pass device='cpu'"
                    ) from error
            work.bytes //= 2

    return cast("_Method", run)


def is_dense_tensor(data: Data) -> bool:
    """Whether it can be read as it is. Other input goes through the checks of host arrays."""
    if not isinstance(data, Tensor) or data.is_nested or data.layout != torch.strided:
        return False
    return not (data.is_complex() or data.is_quantized) and data.ndim >= 2 and data.numel() > 0


def has_room(device: str, data: Data) -> bool:
    """Whether ``data`` is on the device, or would take at most half of its free memory."""
    target = torch.device(device)
    if target.type == "cpu" or (isinstance(data, Tensor) and data.device == target):
        return True
    itemsize = getattr(getattr(data, "dtype", None), "itemsize", 8)
    # Host integers are sent as float32.
    size = np.prod(getattr(data, "shape", 0), dtype=float) * max(itemsize, 4)
    return bool(size <= _free_bytes(target) / 2)


def _free_bytes(device: torch.device) -> int:
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)

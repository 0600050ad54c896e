"""What computes on rows that are in memory: the C++ core, or torch on a device."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass

from gbald._checks import check_choice
from gbald._extras import require
from gbald._typing import Data, Device
from gbald.kernels.points.base import Points
from gbald.kernels.points.metrics import Metric
from gbald.kernels.points.native import NativeProbs, native_points
from gbald.kernels.points.probs import Probs
from gbald.kernels.points.run import Runtime

#: Where ``GBALD_BACKEND=torch`` sends what is on the host.
TORCH_DEVICE = "cpu"


@dataclass(frozen=True)
class Backend:
    """It is picklable, to be sent to Dask workers."""

    name: str
    #: (X, its metric, run, its name, its first row, whether to check it)
    points: Callable[[Data, Metric, Runtime, str, int, bool], Points]
    #: (probs, run, its first row)
    probs: Callable[[Data, Runtime, int], Probs]
    #: Whether it can take all of an array at once.
    has_room: Callable[[Data], bool]


def backend_for(data: Data, device: Device) -> Backend:
    """The back end for a checked ``device``; without one, that of the place where ``data`` is."""
    is_on_gpu = getattr(data, "is_cuda", False) is True
    if device is not None and not _is_cuda(device):
        return _NATIVE
    if device is not None:  # A bare "cuda" moves nothing from one GPU to another.
        return _torch(str(data.device if is_on_gpu and str(device) == "cuda" else device))
    forced = os.environ.get("GBALD_BACKEND", "")
    if forced:
        check_choice(forced, "GBALD_BACKEND", ("native", "torch"))
    if forced != "native" and is_on_gpu:
        return _torch(str(data.device))
    return _torch(TORCH_DEVICE) if forced == "torch" else _NATIVE


def _is_cuda(device: Device) -> bool:
    """Other accelerators may lack float64, so the core does their work."""
    return str(device).partition(":")[0] == "cuda"


def _torch(place: str) -> Backend:
    torch = require("torch", "torch")
    from gbald.kernels.points.device import DeviceProbs, device_points, has_room

    place = f"cuda:{torch.cuda.current_device()}" if place == "cuda" else place
    parts = (functools.partial(part, place) for part in (device_points, DeviceProbs, has_room))
    return Backend("torch", *parts)  # type: ignore[arg-type]


def _always(data: Data) -> bool:
    return True


_NATIVE = Backend("native", native_points, NativeProbs, _always)

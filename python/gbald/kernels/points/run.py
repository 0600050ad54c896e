"""One public call: its threads, progress and device, and the inputs that it has opened."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

from gbald import _core
from gbald._checks import as_count, as_flag
from gbald._extras import require
from gbald._progress import progress_bar
from gbald._typing import Device, Indices

simd_level = _core.simd_level
simd_levels = _core.simd_levels
set_simd_level = _core.set_simd_level

#: More threads than this are never started, whatever is asked.
MAX_THREADS = 1024


class Input(Protocol):
    """Rows or probabilities from the user."""

    @property
    def info(self) -> dict[str, Any]: ...

    def check(self) -> None: ...


class Runtime:
    """How a call runs. ``progress`` is told the share of the work that is done."""

    def __init__(
        self, n_threads: int, progress: Callable[[float], None] | None = None, device: Device = None
    ) -> None:
        self.core = _core.Runtime(n_threads, progress)
        self._progress, self.device = progress, device
        self.is_in_block = False
        self._inputs: list[Input] = []
        #: For each stream, what gives the rows that its first pass should fetch.
        self.expected_rows: dict[object, Callable[[], Indices]] = {}
        #: Diagnostics of the inputs, there once the call's ``with`` block has ended.
        self.info: dict[str, Any] = {}

    def report(self, share: float) -> None:
        if self._progress is not None:
            self._progress(share)

    def add_input(self, opened: Input) -> None:
        """Have an input checked at the end of the call's ``with`` block, if there is one."""
        if self.is_in_block:
            self._inputs.append(opened)

    def close(self) -> None:
        """Check the inputs that no kernel has read, and collect their diagnostics."""
        for opened in self._inputs:
            opened.check()
        for opened in self._inputs:
            self.info = opened.info | self.info
        self.info.setdefault("backend", "native")

    def release(self) -> None:
        """Let go of all that refers back to this object.

        A cycle of references would keep a file mapped until the garbage collector next runs, and
        Windows cannot write, replace or delete a mapped file.
        """
        self.is_in_block = False
        self._inputs.clear()
        self.expected_rows.clear()


def thread_count(n_threads: int | None) -> int:
    """``n_threads``, or the cores this process may use, capped by ``OMP_NUM_THREADS``."""
    if n_threads is not None:
        return min(as_count(n_threads, "n_threads", 1), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    most = int(cap) if cap.isdecimal() and int(cap) > 0 else MAX_THREADS
    return min(cores or 1, most)


def check_device(device: Device) -> None:
    """Raise unless ``device`` names a device that is here."""
    if device is None or str(device) == "cpu":
        return
    if not (isinstance(device, str) or type(device).__module__ == "torch"):
        raise TypeError(f"device must be 'cpu', 'cuda', 'cuda:N' or a torch.device, not {device!r}")
    torch = require("torch", "torch")
    try:
        torch.empty(0, device=device)
    except Exception as error:  # Each kind of device is missing in a way of its own.
        raise ValueError(
            f"device {str(device)!r} is not available: torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA device(s); use 'cpu', or 'cuda:N' for one of those"
        ) from error


@contextmanager
def runtime(
    n_threads: int | None, progress: bool = False, task: str = "", device: Device = None
) -> Iterator[Runtime]:
    """The ``Runtime`` of one public call, with a progress bar named ``task`` if asked."""
    threads = thread_count(n_threads)
    check_device(device)
    bar = progress_bar(task, 1.0) if as_flag(progress, "progress") else nullcontext()
    with bar as report:
        run = Runtime(threads, report, device)
        run.is_in_block = True
        try:
            yield run
            run.close()
        finally:
            run.release()

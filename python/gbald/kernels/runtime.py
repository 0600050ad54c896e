"""Threads, progress and the SIMD level of a call."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gbald import _core
from gbald._checks import as_count, as_flag
from gbald._progress import progress_bar

Runtime = _core.Runtime
simd_level = _core.simd_level
simd_levels = _core.simd_levels
set_simd_level = _core.set_simd_level

#: More threads than this are never started, whatever is asked.
MAX_THREADS = 1024


def thread_count(n_threads: int | None) -> int:
    """``n_threads``, or the cores this process may use, capped by ``OMP_NUM_THREADS``."""
    if n_threads is not None:
        return min(as_count(n_threads, "n_threads", 1), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(cap) if cap.isdecimal() and int(cap) > 0 else MAX_THREADS)


@contextmanager
def runtime(n_threads: int | None, progress: bool = False, task: str = "") -> Iterator[Runtime]:
    """The ``Runtime`` of one public call, with a progress bar named ``task`` if asked."""
    threads = thread_count(n_threads)
    if not as_flag(progress, "progress"):
        yield Runtime(threads)
        return
    with progress_bar(task, 1.0) as report:
        yield Runtime(threads, report)

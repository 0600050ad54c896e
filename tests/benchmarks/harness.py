"""Runs gbald and its peers on one input, checks their answers and records time and memory."""

import contextlib
import ctypes
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pytest

from gbald import _core

OURS, OURS_ALONE, OURS_AVX2 = "gbald", "gbald, 1 thread", "gbald, AVX2"


@dataclass
class Workload:
    """One row of the results.

    `make(data_folder)` gives the input. `ours(input, n_threads)` and each `peer(input)` give an
    answer, and `check(input, our_answer, peer_answer)` asserts that the two agree; it may return
    figures to record. `in_core` is false if the threads are another library's.
    """

    name: str
    make: Callable
    ours: Callable
    peers: dict
    check: Callable
    needs_data: bool = False
    in_core: bool = True


class _Current:
    """The input and our answer, kept while a workload's contenders run."""

    def __init__(self, workload, folder):
        self.workload, self.input = workload, workload.make(folder)

    @cached_property
    def answer(self):
        return self.workload.ours(self.input, None)


_current = {}


def contenders(workloads, alone=True, avx2=False):
    """Parametrises a test over every contender of every workload."""
    ours = [OURS, OURS_ALONE] if alone else [OURS]
    if avx2 and "avx2" in _core.simd_levels() and _core.simd_level() != "avx2":
        ours.append(OURS_AVX2)
    cases = [
        pytest.param(workload, name, id=f"{workload.name}: {name}")
        for workload in workloads
        for name in [*ours, *workload.peers]
    ]
    return pytest.mark.parametrize(("workload", "contender"), cases)


def compete(benchmark, request, workload, contender, seconds=1.5):
    if workload.name not in _current:
        _current.clear()
        folder = request.getfixturevalue("shared_data") if workload.needs_data else None
        _current[workload.name] = _Current(workload, folder)
    current = _current[workload.name]
    benchmark.group = workload.name
    benchmark.extra_info.update(contender=contender, in_core=workload.in_core)
    if contender in (OURS, OURS_ALONE, OURS_AVX2):
        n_threads, level = 1 if contender == OURS_ALONE else None, _core.simd_level()
        _core.set_simd_level("avx2" if contender == OURS_AVX2 else level)
        try:
            call = partial(workload.ours, current.input, n_threads)
            current.answer = measure(benchmark, call, seconds)
        finally:
            _core.set_simd_level(level)
        return
    peer = workload.peers[contender]
    if hasattr(peer, "warm_up"):
        peer.warm_up(current.input)
    answer = measure(benchmark, lambda: peer(current.input), seconds)
    benchmark.extra_info.update(workload.check(current.input, current.answer, answer) or {})


def measure(benchmark, call, seconds, prepare=lambda: None):
    """Times `call` for about that long, and records the peak memory of its first run.

    It also records the least time that a run spent outside the loops that the core's threads share.
    """
    time.sleep(0.15)  # The last contender's thread pool may still be spinning.
    took, serial, answers = [], [], []

    def once():
        answers.clear()
        start, shared = time.perf_counter(), _core.seconds_in_parallel()
        answers.append(call())
        took.append(time.perf_counter() - start)
        serial.append(took[-1] - (_core.seconds_in_parallel() - shared))

    with peak_memory() as peak:
        benchmark.pedantic(once, setup=prepare, rounds=1)
    benchmark.extra_info.update(peak)
    # pedantic() needs the rounds in advance, which would cost the slowest peers a second run.
    while len(took) < 300 and (sum(took) < seconds or (len(took) < 2 and took[0] < 3 * seconds)):
        prepare()
        once()
        benchmark.stats.update(took[-1])
    benchmark.extra_info["serial_seconds"] = min(serial)
    return answers[0]


def record(benchmark, study):
    """Runs a study of quality once, and prints and saves its figures."""
    figures = benchmark.pedantic(study, rounds=1)
    benchmark.extra_info.update(figures)
    print(benchmark.name, {name: round(float(value), 3) for name, value in figures.items()})
    return figures


@contextlib.contextmanager
def peak_memory():
    """Gives a dict that gets the block's `peak_bytes` at its end, if the system can tell them."""
    peak, before = {}, _reset_peak()
    yield peak
    if before is not None:
        peak["peak_bytes"] = max(_status("VmHWM") - before, 0)


def _reset_peak():
    """Resets the peak resident size and returns the present one; None where that cannot be done."""
    gc.collect()
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _status("VmRSS")


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))

"""Borrowing a model and torch's random state, and giving both back as they were."""

from __future__ import annotations

import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

Device = str | torch.device | None
PARALLEL_WRAPPERS = (nn.DataParallel, nn.parallel.DistributedDataParallel)


def device_of(model: nn.Module) -> torch.device:
    """Return the device that holds the model's first tensor."""
    return next(chain(model.parameters(), model.buffers()), torch.empty(0)).device


def check_device(device: str | torch.device) -> torch.device:
    """Return ``device`` if torch can compute on it here."""
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"device {str(device)!r} cannot be used ({reason}); try 'cpu'") from error


def best_device() -> torch.device:
    """Return an NVIDIA or AMD GPU if there is one, else Apple's GPU, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether a device ran out of memory. Apple's GPU says so in a plain RuntimeError."""
    if isinstance(error, torch.cuda.OutOfMemoryError):
        return True
    phrases = ("out of memory", "Invalid buffer size")
    return isinstance(error, RuntimeError) and any(phrase in str(error) for phrase in phrases)


def are_close(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    """Tell whether two outputs of a model differ only by rounding."""
    if actual.shape != expected.shape:
        return False
    # A GPU may convolve float32 with 10 bits of mantissa.
    tolerance = max(1e-4 if expected.is_cpu else 1e-2, 8 * torch.finfo(expected.dtype).eps)
    scale = float(expected.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=True)


def check_model(model: nn.Module) -> None:
    """Refuse anything but a torch module."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")


@contextmanager
def in_mode(model: nn.Module, *, training: bool) -> Iterator[None]:
    """Put the model in one mode, then restore each module's own."""
    check_model(model)
    # A frozen TorchScript module has no mode.
    modes = [(m, m.training) for m in model.modules() if hasattr(m, "training")]
    try:
        model.train(training)
        yield
    finally:
        for module, mode in modes:
            module.training = mode


@contextmanager
def evaluating(model: nn.Module, device: Device) -> Iterator[None]:
    """Run the model in eval mode on ``device``, without gradients, then put it back."""
    with in_mode(model, training=False), torch.no_grad():
        home = device_of(model)
        if device is not None and len({weight.device for weight in model.parameters()}) > 1:
            raise ValueError(
                "the model is spread over several devices, and could not be put back after a "
                "move; leave out device="
            )
        must_move = device is not None and check_device(device) != home
        try:
            if must_move:
                model.to(device)
            yield
        finally:
            if must_move:
                model.to(home)


@contextmanager
def setting(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Set an attribute, such as one of torch's switches, then restore it."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for the CPU and ``device``, then restore them."""
    if device.type == "cpu":
        forked = torch.random.fork_rng(devices=[])
    else:
        forked = torch.random.fork_rng(devices=[device], device_type=device.type)
    with forked:
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":  # torch.manual_seed would reseed the other devices too.
            state = torch.Generator(device).manual_seed(seed).get_state()
            getattr(torch, device.type).set_rng_state(state, device)
        yield


def rng_state(device: torch.device) -> bytes:
    """Return something that changes whenever torch draws a number on the CPU or ``device``."""
    own = [] if device.type == "cpu" else [getattr(torch, device.type).get_rng_state(device)]
    return torch.cat([torch.get_rng_state(), *own]).numpy().tobytes()


@contextmanager
def observable(model: nn.Module) -> Iterator[None]:
    """Run the model so that a hook sees each layer once a pass, with the whole batch.

    Compiled code misses the hooks that are added later, so it runs as Python. ``nn.DataParallel``
    runs copies of its module on parts of the batch, so it is bypassed and one device is used.
    """
    with ExitStack() as stack:
        dynamo = sys.modules.get("torch._dynamo")
        if dynamo and hasattr(torch.compiler, "set_stance"):
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        elif dynamo:  # Before torch 2.6. It remembers what it has compiled, and what it has not.
            dynamo.reset()
            stack.callback(dynamo.reset)
            stack.enter_context(dynamo.config.patch(disable=True))
        for module in model.modules():
            if isinstance(module, PARALLEL_WRAPPERS) and "forward" not in vars(module):
                vars(module)["forward"] = module.module.__call__
                stack.callback(vars(module).pop, "forward")
        yield


@contextmanager
def deterministic() -> Iterator[None]:
    """Ask an accelerator for the algorithms that repeat exactly. Torch warns where it has none."""
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    try:
        torch.use_deterministic_algorithms(True, warn_only=only_warned or not was_on)
        with (
            setting(torch.backends.cudnn, "benchmark", False),
            setting(torch.utils.deterministic, "fill_uninitialized_memory", False),
            warnings.catch_warnings(),
        ):
            # It concerns streams that share a workspace, and torch gives each its own.
            warnings.filterwarnings("ignore", "(?s).*CUBLAS_WORKSPACE_CONFIG")
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Compute float32 as float32, so that every device gives the same result.

    By default, recent NVIDIA cards round the inputs of a convolution to 10 bits (TF32). The caller
    may also have lowered the precision of matrix products, or switched on autocast.
    """
    backends: Any = torch.backends
    with ExitStack() as stack:
        # Torch has old and new switches, and refuses to read an old one after a new one was set.
        try:
            stack.enter_context(setting(backends.cudnn, "allow_tf32", False))
        except RuntimeError:
            stack.enter_context(setting(backends.cudnn.conv, "fp32_precision", "ieee"))
        try:
            precision = torch.get_float32_matmul_precision()
        except RuntimeError:
            for products in (backends.cuda.matmul, backends.mkldnn.matmul):
                stack.enter_context(setting(products, "fp32_precision", "ieee"))
        else:
            if precision != "highest":
                stack.callback(torch.set_float32_matmul_precision, precision)
                torch.set_float32_matmul_precision("highest")
        if torch.amp.is_autocast_available(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


class Snapshot:
    """A copy of what a trial pass in training mode may change, other than torch's generators.

    That is the model's attributes, weights and buffers, and Python's and NumPy's generators.
    """

    def __init__(self, model: nn.Module) -> None:
        modules = [m for m in model.modules() if not isinstance(m, torch.jit.ScriptModule)]
        spaces: list[dict[str, Any]] = [
            space for m in modules for space in (vars(m), m._parameters, m._buffers)
        ]
        self._spaces = [(space, dict(space)) for space in spaces]
        tensors = chain(model.parameters(), model.buffers())
        self._tensors = [(tensor, tensor.detach().to("cpu", copy=True)) for tensor in tensors]
        self._generators = random.getstate(), np.random.get_state()  # noqa: NPY002
        self._host = self._host_state()

    def _host_state(self) -> Any:
        numbers = [
            [v for v in space.values() if type(v) in (int, float)] for space, _ in self._spaces
        ]
        _, key, place, *_ = np.random.get_state()  # noqa: NPY002
        return numbers, random.getstate(), np.asarray(key).tobytes(), place

    def host_changed(self) -> bool:
        """Tell whether a module has counted something, or Python or NumPy has drawn a number."""
        return bool(self._host_state() != self._host)

    def restore(self) -> bool:
        """Put everything back, modes too, and tell whether anything but modes had changed."""
        changed = self.host_changed()
        for space, contents in self._spaces:
            space.clear()
            space.update(contents)
        for tensor, saved in self._tensors:
            if not torch.equal(tensor.detach().cpu(), saved):
                tensor.data = saved.to(tensor.device, copy=True)
                changed = True
        random.setstate(self._generators[0])
        np.random.set_state(self._generators[1])  # noqa: NPY002
        return changed

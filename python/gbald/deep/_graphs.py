"""Training steps as CUDA graphs, several networks at once.

A small network's step is a hundred short kernels, and Python cannot start them as fast as a GPU
ends them. A graph starts them in one call. Each network has a stream and a random state of its
own, so that networks overlap and none depends on which others train beside it.

A network runs step by step instead if it has hooks or recurrent layers, is compiled, or lets Python
read a value, count or draw a number. So does one whose earlier loss the caller still holds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.autograd.graph import get_gradient_edge
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gbald.deep._state import Snapshot, seeded
from gbald.deep._training import Training

# Plain steps come first, so that the optimiser's state and the libraries' workspaces exist.
_WARM_UP, _FEWEST_STEPS = 3, 10
# Torch hands out 32 streams in turn, and graphs that were captured on one must not overlap.
_MOST_AT_ONCE = 16
# These use a random state, threads or an interpreter of their own.
_NOT_CAPTURABLE = (nn.RNNBase, nn.DataParallel, torch.jit.ScriptModule)
# Operators with these tags read a value on the host.
_READING = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)


class _Captured(NamedTuple):
    training: Training
    stream: Any
    graph: Any


def can_capture(training: Training) -> bool:
    """Tell whether a replayed step would do all that the model's Python code does."""
    if training.steps_left < _FEWEST_STEPS or torch.is_autocast_enabled():
        return False
    if not all(map(_is_plain, training.model.modules())):
        return False
    if any(_is_in_live_graph(weight) for weight in training.model.parameters()):
        return False
    snapshot = Snapshot(training.model)
    traces = [Trace(training.device), Trace(training.device)]
    try:
        with seeded(training.seed, training.device), torch.no_grad():
            training.loss()  # Only the first call examines the model's output.
            for trace in traces:
                with trace:
                    training.loss()
        is_static = traces[0].calls == traces[1].calls and not snapshot.host_changed()
        return is_static and not (traces[0].waits or traces[0].leaves)
    finally:
        snapshot.restore()


def _is_in_live_graph(weight: torch.Tensor) -> bool:
    """Tell whether a tensor that was computed from the weight, such as an old loss, still exists.

    It keeps the autograd node that accumulates the weight's gradient. That node belongs to the
    stream it was made on, and a capture that waits for another stream fails.
    """
    if not weight.requires_grad:
        return False

    def metadata() -> Any:
        return get_gradient_edge(weight).node.metadata

    metadata()["gbald_mark"] = True
    # Unless something else holds the node, it is freed at once and the next one has no mark.
    return bool(metadata().pop("gbald_mark", False))


def _is_plain(module: nn.Module) -> bool:
    """Tell whether it is neither hooked nor compiled. A lazy module has a hook."""
    hooks = (module._forward_hooks, module._forward_pre_hooks, module._backward_hooks)
    is_compiled = hasattr(module, "_orig_mod") or module._compiled_call_impl is not None
    return not (any(hooks) or is_compiled or isinstance(module, _NOT_CAPTURABLE))


class Trace(TorchDispatchMode):
    """Lists the operations that run, and notes any that waits for the device or leaves it."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.calls: list[Any] = []
        self.waits = self.leaves = False
        self._device = device

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = tree_leaves((args, kwargs))
        self.calls.append((func, [v.shape if torch.is_tensor(v) else v for v in given]))
        tensors = [v for v in (*given, *tree_leaves(result)[:1]) if torch.is_tensor(v)]
        if func.overloadpacket.__name__.rstrip("_") in ("index", "index_put"):
            self.waits |= any(v is not None and v.dtype == torch.bool for v in args[1])
        else:
            self.waits |= any(tag in func.tags for tag in _READING)
        is_new = func is torch.ops.aten.lift_fresh.default  # torch.tensor(), from host memory
        self.leaves |= is_new or any(v.device != self._device for v in tensors)
        return result


def replay_together(trainings: Sequence[Training], advance: Callable[[], None]) -> None:
    """Take these trainings to their end. One that cannot be captured is left after its warm-up."""
    group: list[_Captured] = []
    for training in trainings:
        with torch.cuda.device(training.device):
            if not group:
                torch.cuda.empty_cache()  # Nothing else frees the memory of earlier graphs.
            captured = _capture(training)
            if captured is not None:
                group.append(captured)
            free, total = torch.cuda.mem_get_info()
        if len(group) == _MOST_AT_ONCE or free < total / 2 or training is trainings[-1]:
            _replay(group, advance)
            group = []


def _capture(training: Training) -> _Captured | None:
    """Take the warm-up steps and record one more. Return None if it cannot be recorded."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    shared = generator.graphsafe_get_state()
    torch.cuda.synchronize()
    # A graph keeps drawing from the state that the generator had during its capture.
    generator.graphsafe_set_state(torch.Generator(training.device).manual_seed(training.seed))
    try:
        with torch.cuda.stream(stream):
            # Torch may not recover from a failed capture, so the backward pass is watched too.
            with Trace(training.device) as trace:
                for _ in range(_WARM_UP):
                    training.update()
                    training.steps_left -= 1
            stream.synchronize()
            is_recorded = not trace.waits and _record(training, graph)
            return _Captured(training, stream, graph) if is_recorded else None
    finally:
        generator.graphsafe_set_state(shared)


def _record(training: Training, graph: Any) -> bool:
    """Record a step, which does not take it."""
    training.drop_gradients()
    settings = training.optimizer.param_groups[0]
    settings["capturable"] = True  # Torch warns if it is set during plain steps.
    try:
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            training.update()
        finally:
            graph.capture_end()
    except RuntimeError:  # A kernel waited for the host where no trace can see it.
        return False
    finally:
        settings["capturable"] = False
    return True


def _replay(group: Sequence[_Captured], advance: Callable[[], None]) -> None:
    try:
        while running := [each for each in group if each.training.steps_left]:
            for training, stream, graph in running:
                with torch.cuda.stream(stream):
                    graph.replay()
                training.steps_left -= 1
            advance()
    finally:
        for _, stream, _ in group:
            stream.synchronize()
    for training, _, _ in group:
        training.release()

"""Finding the modules that apply dropout only in training mode, and switching them to it.

Attention gives its rate only in training mode, and so does TorchScript's dropout. That mode may
change other things too, such as batch statistics. So each class of module is tried in it on a few
rows, with every mask left out, and is switched only if the model's output stays the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import nn

from gbald.deep._inputs import class_name
from gbald.deep._state import Snapshot, are_close, device_of, rng_state, seeded


class DropoutCalls(NamedTuple):
    """How often a pass used dropout, in each of three ways."""

    modules: int
    functions: int
    bernoulli: int


class _Trial(NamedTuple):
    """What one pass did."""

    calls: DropoutCalls
    #: None if the model raised an exception.
    output: torch.Tensor | None
    #: The state of torch's generators afterwards.
    generators: bytes
    changed_model: bool


def switch_on_dropout(
    model: nn.Module, run: Callable[[], torch.Tensor], calls: Callable[[], DropoutCalls]
) -> DropoutCalls:
    """Put in training mode each class of module in which that adds dropout and nothing else.

    ``run`` passes a few rows through the model without masks, and ``calls`` describes the latest
    pass. Returns the calls that the model makes afterwards. Refuses a model with dropout that
    cannot be switched on.
    """
    _refuse_traced_dropout(model)
    classes: dict[str, list[nn.Module]] = {}
    for module in filter(_may_hide_dropout, model.modules()):
        classes.setdefault(_full_name(module), []).append(module)
    if not classes:
        return DropoutCalls(0, 0, 0)
    run()  # A first pass may fill the model's caches.
    snapshot = Snapshot(model)

    def try_in_training_mode(modules: list[nn.Module]) -> _Trial:
        _set_training(modules, True)
        with seeded(0, device_of(model)):
            try:
                output = run()
            except Exception:  # It may need labels in that mode.
                output = None
            finally:
                _set_training(modules, False)
                changed_model = snapshot.restore()
            return _Trial(calls(), output, rng_state(device_of(model)), changed_model)

    def modules_of(names: Iterable[str]) -> list[nn.Module]:
        return [module for name in names for module in classes[name]]

    in_eval = try_in_training_mode([])
    switched = {
        name
        for name, modules in classes.items()
        if _should_switch(modules[0], in_eval, try_in_training_mode(modules))
    }
    # Some dropout needs two classes in training mode, as a scripted layer and its parent may.
    with_all = try_in_training_mode(modules_of(classes))
    if sum(with_all.calls) > sum(try_in_training_mode(modules_of(switched)).calls):
        for name in classes.keys() - switched:
            with_others = try_in_training_mode(modules_of(classes.keys() - {name}))
            if _should_switch(classes[name][0], with_others, with_all):
                switched.add(name)
    _set_training(modules_of(switched), True)
    run()
    return calls()


def _should_switch(module: nn.Module, off: _Trial, on: _Trial) -> bool:
    """Decide from two passes, with the module's class in eval mode and in training mode."""
    adds_dropout = on.calls.modules > off.calls.modules or on.calls.functions > off.calls.functions
    adds_bernoulli = on.calls.bernoulli > off.calls.bernoulli
    adds_randomness = adds_bernoulli or on.generators != off.generators
    # Layers such as DropPath and Gaussian dropout draw in ways that cannot be left out of a trial.
    name = class_name(module)
    is_dropout_layer = adds_randomness and "drop" in name.lower() and _is_leaf(module)
    if not (adds_dropout or adds_bernoulli or is_dropout_layer):
        return False

    changes_model = on.changed_model and not off.changed_model
    if not changes_model and on.output is not None and off.output is not None:
        if is_dropout_layer or are_close(on.output, off.output):
            return True
        if not adds_dropout and not isinstance(module, torch.jit.ScriptModule):
            return False  # Its draws change the expected output, so they augment the data.
    raise ValueError(
        f"the dropout in {name} cannot be switched on, because that module also does other work "
        "in training mode only. Use an nn.Dropout module, and call it in eval mode too"
    )


def _refuse_traced_dropout(model: nn.Module) -> None:
    """Refuse a part that was traced in eval mode, since its dropout is off for good."""
    for module in model.modules():
        if not isinstance(module, torch.jit.TopLevelTracedModule):
            continue
        for node in module.inlined_graph.nodes():
            if node.kind().endswith("dropout"):
                _, rate, is_on = (value.toIValue() for value in node.inputs())
                if rate and is_on is False:
                    raise ValueError(
                        f"{class_name(module)} was traced with its dropout off, so it cannot be "
                        "sampled. Pass the module from before torch.jit.trace"
                    )


def _set_training(modules: list[nn.Module], training: bool) -> None:
    for module in modules:
        module.training = training  # Module.train would switch its children too.


def _is_leaf(module: nn.Module) -> bool:
    return next(module.children(), None) is None


def _may_hide_dropout(module: nn.Module) -> bool:
    if isinstance(module, (torch.jit.ScriptModule, nn.RNNBase)):
        return hasattr(module, "training")  # A frozen module has no mode.
    is_torchs_own = type(module).__module__.startswith("torch.")
    is_plain_layer = is_torchs_own and _is_leaf(module)
    return not is_plain_layer and type(module) not in (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def _full_name(module: nn.Module) -> str:
    return f"{type(module).__module__}.{class_name(module)}"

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
    changed_model: bool = False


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
    trials = _Trials(model, classes, run, calls)
    try:
        switched = _classes_to_switch(trials, classes)
    finally:
        trials.snapshot.restore()
    for name in switched:
        _set_training(classes[name], True)
    run()
    return calls()


class _Trials:
    """Makes passes with some classes of module in training mode."""

    def __init__(
        self,
        model: nn.Module,
        classes: dict[str, list[nn.Module]],
        run: Callable[[], torch.Tensor],
        calls: Callable[[], DropoutCalls],
    ) -> None:
        self._classes, self._run, self._calls = classes, run, calls
        self._device = device_of(model)
        self.snapshot = Snapshot(model)

    def quick(self, names: Iterable[str]) -> _Trial:
        """Make a pass without checking whether it changes the model, which reads every weight."""
        modules = [module for name in names for module in self._classes[name]]
        _set_training(modules, True)
        with seeded(0, self._device):
            try:
                output = self._run()
            except Exception:  # It may need labels in that mode.
                output = None
            finally:
                _set_training(modules, False)
            return _Trial(self._calls(), output, rng_state(self._device))

    def checked(self, names: Iterable[str]) -> _Trial:
        """Make a pass from the model's first state, and note whether it changes the model."""
        self.snapshot.restore()
        trial = self.quick(names)
        return trial._replace(changed_model=self.snapshot.restore())


def _classes_to_switch(trials: _Trials, classes: dict[str, list[nn.Module]]) -> set[str]:
    in_eval = trials.checked([])
    switched = set()
    for name, modules in classes.items():
        trial = trials.quick([name])
        draws_more = trial.calls != in_eval.calls or trial.generators != in_eval.generators
        if draws_more and _should_switch(modules[0], in_eval, trials.checked([name])):
            switched.add(name)
    # Some dropout needs two classes in training mode, as a scripted layer and its parent may.
    if sum(trials.quick(classes).calls) > sum(trials.quick(switched).calls):
        with_all = trials.checked(classes)
        for name in classes.keys() - switched:
            if _should_switch(classes[name][0], trials.checked(classes.keys() - {name}), with_all):
                switched.add(name)
    return switched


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

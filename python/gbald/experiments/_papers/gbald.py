"""The experiments of the GBALD paper (Cao and Tsang, arXiv 2105.02543), as declarations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gbald._checks import as_count, check_choice
from gbald.datasets import is_present
from gbald.experiments._engine import Declaration, Images, Run, Simulation, grid
from gbald.experiments._papers.recipes import FromClass
from gbald.experiments._papers.settings import Settings
from gbald.strategies import GBALD, BatchBALD

_SUBSETS = {"svhn": "svhn_10k", "cifar10": "cifar10_12k"}
_TITLES = {"mnist": "MNIST", "svhn": "SVHN", "cifar10": "CIFAR-10"}
_BASELINES = ("variation_ratio", "bald", "entropy", "k_medoids", "k_centers")
_COMPARISON = ({"view": "curves"}, {"view": "summary"}, {"view": "lead"})
_AGAINST_BALD = (*_COMPARISON, {"view": "lead", "over": "bald"})


def one_class_start(s: Settings) -> Declaration:
    """Section 5.1: BALD at several batch sizes against the core-set alone."""
    runs = []
    for digit in s["start.digits"]:
        plan = replace(_short_plan(s), initial=FromClass(digit, s["mnist.initial"]))
        arms = {f"bald, batch {n}": _using(plan, "bald", n) for n in s["start.batches"]}
        arms["gbald"] = replace(_using(plan, _gbald(s, 1)), coreset_size=plan.budget)
        runs += _compare(s, f"from digit {digit}", _images(s, "mnist"), plan, arms, "start.seeds")
    return runs, _COMPARISON


def shortlist(s: Settings) -> Declaration:
    """Section 5.2: the ranking alone, with a shortlist of b rows for each one that is labelled."""
    plan, n = _short_plan(s), s["start.single"]
    arms = {"bald": _using(plan, "bald", n)}
    arms |= {
        f"gbald, b = {b * n}": _using(plan, _gbald(s, b * n), n) for b in s["start.shortlists"]
    }
    return _compare(s, "MNIST", _images(s, "mnist"), plan, arms, "start.seeds"), _AGAINST_BALD


def baselines(s: Settings) -> Declaration:
    """Section 5.3."""
    runs = []
    for name in _image_sets(s, "images"):
        plan = _plan(s, name)
        arms = {strategy: _using(plan, strategy) for strategy in _BASELINES}
        arms["gbald"] = _two_stages(s, name)
        runs += _compare(s, _TITLES[name], _images(s, name), plan, arms, f"{name}.seeds")
    return runs, (*_AGAINST_BALD, {"view": "labels_needed", "targets": [0.7, 0.8, 0.9]})


def batchbald(s: Settings) -> Declaration:
    """Section 5.4."""
    plan, single = _plan(s, "mnist"), s["batchbald.single"]
    joint = BatchBALD(n_samples=s["batchbald.samples"])
    arms = {"bald": _using(plan, "bald", single)}
    arms |= {f"batch_bald, batch {n}": _using(plan, joint, n) for n in s["batchbald.batches"]}
    arms["gbald"] = _using(
        _two_stages(s, "mnist"), _gbald(s, s["shortlist_factor"] * single), single
    )
    return _compare(s, "MNIST", _images(s, "mnist"), plan, arms, "batchbald.seeds"), _AGAINST_BALD


def repeated(s: Settings) -> Declaration:
    """Appendix C.2."""
    return _spoilt(s, "repeated"), _AGAINST_BALD


def noisy(s: Settings) -> Declaration:
    """Appendix C.3."""
    return _spoilt(s, "noisy"), _AGAINST_BALD


def acceleration(s: Settings) -> Declaration:
    """Appendix C.5: another view of the runs of 5.3, C.2 and C.3."""
    spoilt = [*_spoilt(s, "repeated"), *_spoilt(s, "noisy")]
    runs = [*baselines(s)[0], *(run for run in spoilt if run.group not in _TITLES.values())]
    return runs, ({"view": "acceleration"},)


def penalty(s: Settings) -> Declaration:
    """Appendix C.7: another view of the runs of 5.3."""
    return baselines(s)[0], ({"view": "penalty"},)


def coreset_size(s: Settings) -> Declaration:
    """Appendix C.6."""
    initial, budget, batch = s["svhn.initial"], s["coreset.budget"], s["coreset.batch"]
    plan = _schedule(s, _model(s, "svhn", "filters", "svhn.steps"), initial, budget, batch, batch)
    method = _using(plan, _gbald(s, s["coreset.shortlist"]))
    arms = {
        f"gbald, core-set {n}": replace(method, coreset_size=initial + n)
        for n in s["coreset.sizes"]
    }
    ends = {"view": "start_and_end", "starts": {name: a.coreset_size for name, a in arms.items()}}
    runs = _compare(s, "SVHN", _images(s, "svhn"), plan, arms, "svhn.seeds")
    return runs, (*_COMPARISON, ends)


def ablation(s: Settings) -> Declaration:
    """Not in the paper: GBALD on MNIST with one choice changed at a time."""
    full, data = _two_stages(s, "mnist"), _images(s, "mnist")
    method = full.strategy
    assert isinstance(method, GBALD)
    variants = {
        "objective = farthest": replace(method, objective="farthest"),
        **{f"eta = {eta:g}": replace(method, eta=eta) for eta in s["ablation.etas"]},
        **{f"R0 = {r:g}": replace(method, radius=r) for r in s["ablation.radii"]},
        "ranking = nearest": replace(method, ranking="nearest"),
    }
    arms = {"gbald": full, **{name: _using(full, variant) for name, variant in variants.items()}}
    arms["no ranking"] = _using(full, replace(method, shortlist=full.batch_size))
    arms["no core-set"] = replace(full, coreset_size=0)
    runs = _compare(s, "MNIST", data, _plan(s, "mnist"), arms, "mnist.seeds")
    printed = _using(full, replace(method, radius=2000.0, objective="farthest", ranking="nearest"))
    on_pixels = {"raw pixels": full, "raw pixels, farthest, nearest": printed}
    runs += grid("MNIST", replace(data, components=0), on_pixels, s["mnist.seeds"])
    return runs, (*_COMPARISON, {"view": "lead", "over": "gbald"})


def _spoilt(s: Settings, fault: str) -> list[Run]:
    runs = []
    for name in _image_sets(s, "spoilt.images"):
        plan = _plan(s, name)
        arms = {strategy: _using(plan, strategy) for strategy in ("variation_ratio", "bald")}
        arms["gbald"] = _two_stages(s, name)
        for count in s["spoilt"]:
            group = f"{_TITLES[name]}, {count} {fault}" if count else _TITLES[name]
            data = replace(_images(s, name), **{fault: count})
            runs += _compare(s, group, data, plan, arms, f"{name}.seeds")
    return runs


def _image_sets(s: Settings, setting: str) -> list[str]:
    names: list[str] = s[setting]
    for name in names:
        check_choice(name, f"each of {setting}", _TITLES)
    return names


def _compare(
    s: Settings,
    group: str,
    data: Images,
    plan: Simulation,
    arms: Mapping[str, Simulation],
    seeds: str,
) -> list[Run]:
    """Return the runs of ``arms``, and of the strategies that join every experiment."""
    joining = {name: _using(plan, strategy) for name, strategy in s.joining(arms).items()}
    return grid(group, data, {**arms, **joining}, s[seeds])


def _images(s: Settings, name: str) -> Images:
    source = name
    if s.scale != "paper" and name in _SUBSETS and is_present(_SUBSETS[name], s.folder):
        source = _SUBSETS[name]
    s.used[f"{name}.source"] = source
    s.need(source)
    return Images(source, s.folder, s["pool"], s["test"], s["shrink"], s["components"])


def _model(s: Settings, name: str, filters: str, steps: str) -> Any:
    from gbald.deep import TorchClassifier, check_device, paper_cnn

    check_device(s.device)
    s.used["device"] = s.device
    rate = s[f"{name}.learning_rate"]
    training = {"epochs": s["epochs"], "min_steps": s[steps], "learning_rate": rate}
    if s.model is not None:
        return s.own_model(**training)
    network = partial(
        paper_cnn,
        filters=s[filters],
        hidden=s[f"{name}.hidden"],
        dropout=s[f"{name}.dropout"],
        conv_dropout=s["conv_dropout"],
    )
    return TorchClassifier(network, device=s.device, **training)


def _schedule(
    s: Settings, model: Any, initial: int, budget: int, batch: int, step: int
) -> Simulation:
    step = as_count(step, "step", 1)
    return Simulation(
        model,
        "random",
        budget=budget,
        batch_size=batch,
        initial=initial,
        n_candidates=s["candidates"] or None,
        n_draws=s["draws"],
        checkpoints=[*range(initial or step, budget, step), budget],
    )


def _plan(s: Settings, name: str) -> Simulation:
    """Return the protocol of section 5.3, with random picks."""
    model, initial = _model(s, name, "filters", f"{name}.steps"), s[f"{name}.initial"]
    budget = initial + s[f"{name}.acquire"]
    return _schedule(s, model, initial, budget, s[f"{name}.batch"], s[f"{name}.step"])


def _short_plan(s: Settings) -> Simulation:
    """Return the protocol of sections 5.1 and 5.2, with random picks."""
    model, initial = _model(s, "mnist", "start.filters", "start.steps"), s["mnist.initial"]
    step = s["start.step"]
    return _schedule(s, model, initial, initial + s["start.acquire"], step, step)


def _two_stages(s: Settings, name: str) -> Simulation:
    plan = _plan(s, name)
    method = _gbald(s, s["shortlist_factor"] * plan.batch_size)
    return replace(plan, strategy=method, coreset_size=s[f"{name}.initial"] + s[f"{name}.coreset"])


def _gbald(s: Settings, shortlist: int) -> GBALD:
    return GBALD(
        shortlist=shortlist,
        eta=s["eta"],
        radius=s["radius"] or None,
        objective=s["objective"],
        ranking=s["ranking"],
    )


def _using(plan: Simulation, strategy: Any, batch_size: int | None = None) -> Simulation:
    size = plan.batch_size if batch_size is None else batch_size
    return replace(plan, strategy=strategy, batch_size=size)

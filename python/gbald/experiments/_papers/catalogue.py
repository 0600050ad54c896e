"""The papers' experiments by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, get_args

from gbald._checks import check_choice
from gbald.experiments._engine import Declaration, Results, Study, describe, run_study
from gbald.experiments._papers import gal, gbald
from gbald.experiments._papers.settings import Scale, Settings
from gbald.experiments._reports import write_report
from gbald.strategies import Strategy

EXPERIMENTS: dict[str, tuple[str, Callable[[Settings], Declaration]]] = {
    "one-class": ("GBALD 5.1: a start from one class", gbald.one_class_start),
    "shortlist": ("GBALD 5.2: shortlist sizes", gbald.shortlist),
    "baselines": ("GBALD Tables 1 and 2: the baselines on three image sets", gbald.baselines),
    "batchbald": ("GBALD Table 3: against BatchBALD", gbald.batchbald),
    "repeated": ("GBALD Table 4: repeated samples", gbald.repeated),
    "noisy": ("GBALD Table 5: noisy labels", gbald.noisy),
    "coreset-size": ("GBALD Table 6: the size of the core-set", gbald.coreset_size),
    "acceleration": ("GBALD Figs. 9 to 11: acceleration curves", gbald.acceleration),
    "penalty": ("GBALD Fig. 12: the penalty matrix", gbald.penalty),
    "ablation": ("GBALD ablation: objective, eta, R0 and ranking direction", gbald.ablation),
    "boundary": ("GAL Table 2: boundary detection", gal.boundary),
    "shapes": ("GAL Table 3: an SVM on clusters in the plane", gal.shapes),
    "letter": ("GAL Fig. 7: an SVM on letters", gal.letter),
    "timing": ("GAL Fig. 8: time against rows, columns and classes", gal.timing),
}


def experiment_names() -> list[str]:
    """Return every name that ``run_experiment`` accepts."""
    return list(EXPERIMENTS)


def run_experiment(
    name: str,
    data: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    scale: Scale = "paper",
    settings: Mapping[str, Any] | None = None,
    strategies: Mapping[str, str | Strategy] | None = None,
    model: Any = None,
    skip: Collection[str] = (),
    device: str = "cpu",
    jobs: int = 1,
    download: bool = False,
    progress: bool = True,
) -> Results:
    """Run or resume one of the papers' experiments, and write its report.

    Args:
        name: One of ``experiment_names()``.
        data: The folder of data sets, as in ``gbald.datasets.load``.
        out: The results folder; by default ``results/SCALE``. Experiments in one folder share
            identical runs. A folder that holds this experiment with other settings is refused.
        scale: ``"paper"`` is the full protocol, ``"small"`` takes minutes on a CPU, and ``"tiny"``
            only shows that everything runs.
        settings: Changes to the scale's settings, such as ``{"seeds": 10}``. A bare name such as
            ``seeds`` changes every ``*.seeds``. A size of 0 means all rows, ``components=0`` raw
            pixels, and ``radius=0`` a radius that is set from the data. ``*.steps`` is the least
            number of training updates, and ``*.step`` the labels between checkpoints.
        strategies: More arms, by name: anything that ``gbald.select`` accepts.
        model: In place of the paper's network or SVM: a function ``(input_shape, n_classes)`` that
            builds a torch module, a module or its class, all trained as the settings say; or a
            scikit-learn classifier, ``TorchClassifier`` included, which is used as it is. Each
            gets standardised images of shape (channels, H, W), which the smaller scales shrink.
        skip: Arms to leave for a later call.
        device: Where networks train. All else runs on the CPU.
        jobs: How many runs go at once, each in a process of its own.
        download: Fetch MNIST, SVHN or CIFAR-10 if it is missing.
        progress: Show a progress bar on a terminal, and say so if the run will take hours.
    """
    study = declare(name, data, scale, settings, strategies, device, download, model)
    arms = {run.arm for run in study.runs}
    for arm in skip:
        check_choice(arm, "each arm to skip", sorted(arms))
    folder = results_folder(out, scale)
    results = run_study(study, folder, jobs=jobs, skip=skip, progress=progress)
    write_report(folder, name)
    return results


def results_folder(out: str | os.PathLike[str] | None, scale: str) -> Path:
    """Return ``out``, or the default folder of that scale."""
    return Path("results", scale) if out is None else Path(out)


def declare(
    name: str,
    data: str | os.PathLike[str] | None,
    scale: Scale,
    settings: Mapping[str, Any] | None = None,
    strategies: Mapping[str, str | Strategy] | None = None,
    device: str = "cpu",
    download: bool = False,
    model: Any = None,
) -> Study:
    """Return the experiment's runs and views, having checked that its data is there."""
    check_choice(name, "name", EXPERIMENTS)
    check_choice(scale, "scale", get_args(Scale))
    folder = None if data is None else Path(data).expanduser().absolute()
    chosen = Settings(scale, folder, settings or {}, strategies or {}, device, download, model)
    title, declaration = EXPERIMENTS[name]
    runs, views = declaration(chosen)
    chosen.check_all_used(name)
    extra = {"strategies": describe(chosen.extra)} if chosen.extra else {}
    return Study(
        name, title, {"scale": scale, **dict(sorted(chosen.used.items())), **extra}, runs, views
    )

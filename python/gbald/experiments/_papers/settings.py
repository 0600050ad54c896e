"""Every setting of the papers' experiments, at each of the three scales."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from gbald.datasets import LETTER_PAIRS, LETTER_RANGES, SCENES, SHAPES, locate
from gbald.experiments._engine import own_model
from gbald.strategies import Strategy

Scale = Literal["paper", "small", "tiny"]


def _same(value: Any) -> tuple[Any, Any, Any]:
    return value, value, value


# name: (paper, small, tiny). Where a paper gives no value, the first is our choice.
PRESETS: dict[str, tuple[Any, Any, Any]] = {
    # GBALD: the data. A pool or test size of 0 takes every row.
    "pool": (0, 8000, 120),
    "test": (0, 2000, 30),
    "shrink": (1, 2, 4),
    "components": (50, 50, 5),
    # GBALD: the network and its training
    "filters": ([32, 64, 128], [16, 32], [4]),
    "conv_dropout": (0.5, 0.1, 0.1),
    "epochs": (60, 0, 0),
    "draws": (20, 10, 3),
    "candidates": (2000, 2000, 40),
    # GBALD: the method. A radius of 0 is set from the data.
    "shortlist_factor": _same(3),
    "eta": _same(0.9),
    "radius": _same(0.0),
    "objective": _same("coverage"),
    "ranking": _same("farthest"),
    # GBALD, section 5.3: labels at the start, in the core-set, acquired in all, a round, and
    # between checkpoints; then the least number of training steps, and the dense layer.
    "images": _same(["mnist", "svhn", "cifar10"]),
    "mnist.initial": (20, 20, 4),
    "mnist.coreset": (100, 40, 4),
    "mnist.acquire": (600, 240, 8),
    "mnist.batch": (100, 40, 4),
    "mnist.step": (10, 20, 4),
    "mnist.steps": (1500, 150, 2),
    "mnist.hidden": (128, 64, 8),
    "mnist.dropout": (0.5, 0.5, 0.5),
    "mnist.learning_rate": (0.001, 0.008, 0.01),
    "mnist.seeds": (3, 5, 2),
    "svhn.initial": (1000, 200, 4),
    "svhn.coreset": (1000, 200, 4),
    "svhn.acquire": (10000, 800, 8),
    "svhn.batch": (100, 200, 4),
    "svhn.step": (100, 200, 4),
    "svhn.steps": (3000, 350, 2),
    "svhn.hidden": (128, 128, 8),
    "svhn.dropout": (0.5, 0.25, 0.5),
    "svhn.learning_rate": (0.001, 0.005, 0.01),
    "svhn.seeds": (3, 3, 2),
    "cifar10.initial": (1000, 200, 4),
    "cifar10.coreset": (1000, 200, 4),
    "cifar10.acquire": (20000, 800, 8),
    "cifar10.batch": (100, 200, 4),
    "cifar10.step": (100, 200, 4),
    "cifar10.steps": (3000, 350, 2),
    "cifar10.hidden": (128, 128, 8),
    "cifar10.dropout": (0.5, 0.25, 0.5),
    "cifar10.learning_rate": (0.001, 0.005, 0.01),
    "cifar10.seeds": (3, 3, 2),
    # GBALD, sections 5.1 and 5.2
    "start.filters": ([32], [16], [4]),
    "start.steps": (1500, 120, 2),
    "start.acquire": (130, 80, 4),
    "start.step": (10, 10, 2),
    "start.digits": ([0, 1], [0], [0, 1]),
    "start.batches": ([1, 10, 20, 30, 40], [1, 10, 20, 30, 40], [1, 4]),
    "start.shortlists": _same([3, 5, 7]),
    "start.single": (1, 5, 1),
    "start.seeds": (3, 3, 2),
    # GBALD, Table 3
    "batchbald.single": (1, 10, 2),
    "batchbald.batches": ([10, 40, 100], [10, 40, 100], [2, 4]),
    "batchbald.samples": (10000, 1000, 50),
    "batchbald.seeds": (3, 3, 2),
    # GBALD, Tables 4 to 6. The small count is the paper's larger share of the pool.
    "spoilt.images": _same(["svhn"]),
    "spoilt": ([0, 5000, 10000], [0, 1100], [0, 20]),
    "coreset.sizes": ([1000, 2000, 3000, 4000, 5000], [200, 400, 600], [4, 8]),
    "coreset.budget": (20000, 1000, 12),
    "coreset.batch": (500, 200, 4),
    "coreset.shortlist": (1000, 400, 8),
    # The ablation. Radii are in grey levels.
    "ablation.etas": ([1.0, 0.7, 0.5], [1.0, 0.5], [1.0]),
    "ablation.radii": ([100.0, 1000.0, 2000.0], [100.0, 1000.0, 2000.0], [2000.0]),
    # GAL: the baselines
    "ted.sigma": _same(1.8),
    "ted.ridge": _same(0.01),
    "ted.ridges": ([i / 100 for i in range(1, 101)], [0.01, 0.1, 1.0], [0.01, 1.0]),
    "reactive.shortlist": (200, 20, 5),
    "reactive.rows": (10000, 1500, 100),  # it is left out of larger pools
    # GAL: the grid of the tuned arms. 0 tries every k up to 5% of the rows.
    "tuning.ks": (0, 6, 2),
    "tuning.inners": (30, 6, 2),
    # GAL, Table 2. 0 rows is the size of the paper's sets.
    "boundary.sets": _same([*SCENES, "waving_trees"]),
    "boundary.rows": (0, 0, 150),
    "boundary.ks": (list(range(5, 105, 5)), [5, 10, 20, 40, 80], [5, 20]),
    "boundary.seeds": (10, 3, 1),
    # GAL, Table 3. A round takes one row, or this share of the rows if that is more.
    "shapes.sets": (list(SHAPES), list(SHAPES), ["flame", "r15"]),
    "shapes.percents": (*[[1, 5, 10, 15, 20, 30, 40, 50, 60]] * 2, [10, 20]),
    "shapes.batch_share": (0.0, 0.025, 0.05),
    "shapes.seeds": (100, 5, 2),
    # GAL, Fig. 7
    "letter.sets": (
        [*LETTER_PAIRS, *LETTER_RANGES],
        ["DvsP", "EvsF", "IvsJ", "A-D", "A-L", "A-Z"],
        ["DvsP", "A-D"],
    ),
    "letter.rows": (10000, 1500, 60),
    "letter.budget": (300, 150, 12),
    "letter.step": (10, 30, 6),
    "letter.batch": (1, 10, 4),
    "letter.seeds": (100, 3, 2),
    # GAL, Fig. 8
    "timing.rows": (
        [1000, 2000, 5000, 10000, 20000, 40000],
        [1000, 2000, 4000, 20000, 40000],
        [40, 80],
    ),
    "timing.columns": ([2, 10, 50, 100, 300, 700], [2, 30, 700], [2, 5]),
    "timing.classes": ([2, 5, 10, 15, 20, 25, 30], [2, 10, 30], [2, 3]),
    "timing.picks": (100, 100, 4),
    "timing.batch": (1, 10, 2),
    "timing.seeds": (3, 3, 1),
}


@dataclass
class Settings:
    """What a declaration reads its numbers from. It notes which ones are read.

    Attributes:
        changes: Values in place of the presets. A bare ``seeds`` stands for every ``*.seeds``.
        extra: The user's own strategies, by the name of their arm.
        model: The user's own network or estimator, in place of the paper's.
        used: The settings read so far, which are those that the experiment depends on.
    """

    scale: Scale
    folder: Path | None
    changes: Mapping[str, Any] = field(default_factory=dict)
    extra: Mapping[str, str | Strategy] = field(default_factory=dict)
    device: str = "cpu"
    download: bool = False
    model: Any = None
    used: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        preset = PRESETS[name][get_args(Scale).index(self.scale)]
        value = self.changes.get(name, self.changes.get(_last_part(name), preset))
        self.used[name] = _like(preset, value, name)
        return self.used[name]

    def joining(self, arms: Collection[str]) -> dict[str, str | Strategy]:
        """Return the strategies that join every experiment's ``arms``."""
        own: dict[str, str | Strategy] = {"auto": "auto", "random": "random"}
        for name in self.extra.keys() & {*arms, *own}:
            raise ValueError(f"the experiment already has an arm named {name!r}")
        return {**own, **self.extra}

    def own_model(self, **training: Any) -> Any:
        """Return the user's model as an estimator. A network is trained with these settings."""
        model = own_model(self.model, device=self.device, **training)
        self.used["model"] = self.model
        return model

    def need(self, name: str) -> None:
        """Make sure that a data set is there, before anything is run."""
        locate(name, self.folder, download=self.download, progress=True)

    def check_all_used(self, experiment: str) -> None:
        """Refuse a change that would have had no effect."""
        if self.model is not None and "model" not in self.used:
            raise ValueError(f"{experiment} has no model for yours to replace")
        read = self.used.keys() & PRESETS.keys()
        for name in self.changes.keys() - read - set(map(_last_part, read)):
            known = ", ".join(sorted(read))
            raise ValueError(f"{experiment} has no setting {name!r}; its settings are {known}")


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _like(preset: Any, value: Any, name: str) -> Any:
    """Return ``value`` in the type of ``preset``. Text is parsed, as from a command line."""
    if isinstance(preset, list):
        if isinstance(value, str):
            value = [item.strip() for item in value.strip("[]").split(",") if item.strip()]
        items = list(value) if isinstance(value, (list, tuple, range)) else [value]
        if not items:
            raise ValueError(f"the setting {name} needs at least one value")
        return [_like(preset[0], item, name) for item in items]
    if isinstance(preset, str):
        return str(value)
    try:
        number = type(preset)(str(value))
    except ValueError:
        number = -1
    if not number >= 0:
        kind = "whole number" if isinstance(preset, int) else "number"
        raise ValueError(f"the setting {name} must be a {kind} from 0 up, not {value!r}")
    return number

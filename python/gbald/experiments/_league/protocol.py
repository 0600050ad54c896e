"""The league's protocol: the runs that one data set gets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gbald import datasets as catalogue
from gbald._checks import as_array, as_matrix, check_choice
from gbald._features import as_features, metric_for
from gbald._model import open_rows
from gbald._tasks import TaskName, as_task
from gbald._typing import Array, Data, Metric
from gbald.experiments._engine import (
    Images,
    Problem,
    Run,
    Simulation,
    as_targets,
    grid,
    one_per_class,
)
from gbald.experiments._league.data import (
    GENERATED,
    SPOILERS,
    SUITES,
    UNSCALED,
    Given,
    Named,
    Split,
)
from gbald.experiments._league.models import MODELS, league_model, wants_pixels
from gbald.kernels import metric_named, runtime
from gbald.strategies import ProbCover, Strategy, declared, resolve

SCHEDULES = ("batch-1", "batch-500", "third")
#: Bootstrap refits or dropout masks, for the strategies that need draws.
N_DRAWS = 5

_CONDITIONS = (*SPOILERS, UNSCALED, *SCHEDULES, *MODELS)
_IMBALANCED = ("mammography",)
_IMAGES = ("mnist", "svhn", "cifar10")
_LEAST_ROWS = 12


@dataclass(frozen=True)
class Protocol:
    """The checked arguments of ``run_league``.

    If the arms ``are_defaults``, those that cannot use a data set's metric are left out.
    """

    arms: dict[str, str | Strategy]
    model: Any
    judges: Mapping[str, Any]
    task: TaskName
    target: Any
    device: str | None
    seeds: int
    rounds: int
    batch_size: int | None
    pool_size: int
    test_size: int
    scoring: str | None
    data: Path | None
    cache: Path
    are_defaults: bool = False
    metric: Metric | None = None
    top: float = Simulation.top

    def runs(self, title: str, entry: str | tuple[Data, Data]) -> list[Run]:
        """Return every arm under every seed on one data set."""
        base, *conditions = entry.split("+") if isinstance(entry, str) else [""]
        for condition in conditions:
            check_choice(condition, f"each condition of {entry!r}", _CONDITIONS)
        source: Named | Given
        if isinstance(entry, str):
            source, metric = self._named(base), metric_for(None, self.metric)
        else:
            source, metric = self._given(title, entry)
        x, y = source()
        distinct = len(np.unique(y, axis=0 if y.ndim > 1 else None))
        if distinct < 2 or len(y) < _LEAST_ROWS:
            raise ValueError(
                f"a league needs {_LEAST_ROWS} labelled rows or more, of two classes or more, but "
                f"{title} has {len(y)} of {distinct}"
            )
        spoilers = tuple(name for name in conditions if name not in (*SCHEDULES, *MODELS))
        if spoilers and (hasattr(x, "tocsr") or not as_task(self.task).one_class_per_row):
            raise ValueError(f"{title}: only dense rows with classes can be given {spoilers[0]}")
        if spoilers and metric != "euclidean":
            raise ValueError(f"{title}: only Euclidean rows can be given {spoilers[0]}")
        given = next((name for name in conditions if name in MODELS), self.model)
        model = league_model(given, self.task, self.device)
        classes = distinct if as_task(self.task).one_class_per_row else None
        recipe: Split | Images
        if self.target is None:
            size = min(self.pool_size, 2 * len(y) // 3)
            recipe = Split(source, size, self.test_size, spoilers, self.task)
            options = self._schedule(title, conditions, size, classes or 0) | self._scoring(base)
        elif not as_task(self.task).has_classes:
            size = min(self.pool_size, len(y))
            recipe = Split(source, size, 0, task=self.task)
            options = self._schedule(title, conditions, size, 0) | {"target": self.target}
            options["initial"] = max(options["batch_size"], options["budget"] // self.rounds)
            model = None if given == "linear" else model
        else:
            size, classes = min(self.pool_size, len(y)), 2
            recipe = Split(source, size, 0, spoilers, target=self._sought(title, y))
            options, model = self._search(size), None if given == "linear" else model
        recipe = replace(recipe, keeps_rows=metric != "euclidean")
        options |= {"task": self.task, "metric": metric, "top": self.top}
        is_images = base.startswith(_IMAGES) and not spoilers and self.target is None
        if given == "cnn" and not is_images:
            raise ValueError(f"'cnn' needs unspoilt MNIST, SVHN or CIFAR-10, not {title!r}")
        if is_images and wants_pixels(given, model, x, y):
            recipe = Images(base, self.data, size, self.test_size)
        plans, is_euclidean = {}, metric_named(metric).euclidean
        for arm, strategy in self.arms.items():
            if self.are_defaults and not (
                is_euclidean or declared(resolve(strategy), "any_metric")
            ):
                continue
            told = ProbCover(n_classes=classes) if strategy == "prob_cover" else strategy
            plans[arm] = Simulation(model, told, n_draws=N_DRAWS, **options)
        return grid(title, recipe, plans, self.seeds)

    def _given(self, title: str, entry: tuple[Data, Data]) -> tuple[Given, Metric]:
        if not isinstance(entry, tuple | list) or len(entry) != 2:
            raise TypeError(f"datasets[{title!r}] must be a name or a pair (X, y)")
        (x, recipe), name = as_features(*entry, self.metric), f"X of {title}"
        metric = metric_for(recipe, self.metric)
        as_dense = as_matrix if metric_named(metric).euclidean else as_array  # Counts stay bytes.
        x = x.tocsr() if hasattr(x, "tocsr") else as_dense(x, name)
        with runtime(None) as run:
            open_rows(x, metric, run, name=name)
        checked = Problem(x, as_targets(self.task, entry[1])[0])
        values = checked.labels(as_task(self.task)).values
        return Given(x, checked.y if as_task(self.task).has_classes else values), metric

    def _scoring(self, base: str) -> dict[str, Any]:
        usual = "balanced_accuracy" if base in _IMBALANCED else as_task(self.task).default_scoring
        judges = {name: league_model(m, self.task, self.device) for name, m in self.judges.items()}
        return {
            "scoring": self.scoring or usual,
            "judges": judges or None,
            "more_measures": as_task(self.task).one_class_per_row,
        }

    def _sought(self, title: str, y: Array) -> Any:
        """Return the target as ``y`` writes it; a command line gives every class as text."""
        classes = np.unique(y).tolist()
        for label in classes:
            if label == self.target or str(label) == str(self.target):
                return label
        raise ValueError(f"{title} has no class {self.target!r} to find; it has {classes[:10]}")

    def _search(self, size: int) -> dict[str, Any]:
        return {
            "budget": size,
            "batch_size": self.batch_size or 10,
            "initial": one_per_class,
            "checkpoints": np.ceil(np.arange(1, 51) * size / 50).astype(int).tolist(),
            "target": 1,
        }

    def _named(self, name: str) -> Named:
        if name not in GENERATED and name.partition(":")[0].lower() not in catalogue.names():
            known = ", ".join([*SUITES, *GENERATED, *catalogue.names()])
            raise ValueError(f"{name!r} is neither a file nor a data set; choose from {known}")
        return Named(name.lower(), self.data, self.cache)

    def _schedule(
        self, title: str, conditions: list[str], size: int, classes: int
    ) -> dict[str, Any]:
        rounds, third = self.rounds, max(size // (3 * self.rounds), 1)
        batch = third if "third" in conditions else self.batch_size or min(max(20, classes), third)
        if "batch-1" in conditions:  # One at a time is slow, so the budget is a quarter.
            step = max(batch // 4, 1)
            checkpoints = range(step, step * rounds + 1, step)
            return {"budget": step * rounds, "batch_size": 1, "checkpoints": checkpoints}
        if "batch-500" in conditions:
            batch, rounds = 500, max(size // 1500, 1)
        if batch * rounds > size:
            raise ValueError(
                f"{rounds} rounds of {batch} need {batch * rounds} rows, but the pool of {title} "
                f"has {size}; use fewer rounds or a smaller batch_size"
            )
        return {"budget": batch * rounds, "batch_size": batch}

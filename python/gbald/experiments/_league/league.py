"""The league: any strategies on any data sets, under one protocol and shared seeds."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from gbald._checks import as_count, check_choice
from gbald._tasks import REGRESSION, TASK_NAMES, TaskName, as_task
from gbald._typing import Data, Metric
from gbald.experiments._engine import (
    DIRECTIONS,
    Results,
    Simulation,
    Study,
    run_study,
    scorer_named,
    search_scoring,
    strategy_name,
    target_of,
)
from gbald.experiments._league.data import SUITES
from gbald.experiments._league.greedy_forest import GreedyForest
from gbald.experiments._league.protocol import Protocol
from gbald.experiments._reports import write_report
from gbald.strategies import Strategy, declared, resolve

STRATEGIES = (
    *("auto", "random", "margin", "power_bald", "badge", "lcmd"),
    *("max_herding", "uherding", "prob_cover", "typiclust"),
)
_FINDERS = ("find", "auto", "margin", "random")
_SEARCHES = {"highest": ("maximize", "auto"), "lowest": ("minimize", "auto")}
#: The suites whose sets are not for classification.
_SUITE_TASKS = {"regression": "regression", "tags": "multilabel"}


def run_league(
    datasets: str | Iterable[str] | Mapping[str, str | tuple[Data, Data]] = "standard",
    out: str | os.PathLike[str] = "results/league",
    *,
    data: str | os.PathLike[str] | None = None,
    strategies: Iterable[str | Strategy] | Mapping[str, str | Strategy] = STRATEGIES,
    model: Any = "linear",
    judges: Iterable[str] | Mapping[str, Any] = (),
    task: TaskName = "classification",
    target: Any = None,
    top: float = 0.01,
    metric: Metric | None = None,
    seeds: int = 10,
    rounds: int = 10,
    batch_size: int | None = None,
    pool_size: int = 3_000,
    test_size: int = 3_000,
    scoring: str | None = None,
    name: str = "league",
    skip: Collection[str] = (),
    device: str | None = None,
    jobs: int = 1,
    progress: bool = True,
) -> Results:
    """Compare strategies on labelled data, and write ``NAME.html`` and ``NAME.csv`` to ``out``.

    Each seed draws a pool and a test set, which every strategy then shares. For classes, the report
    also has the area under the ROC curve, balanced accuracy and confidence. Features are centred
    and scaled to unit mean square norm. A run starts with no labels and is saved after every
    round, so the same call resumes it, and one with more seeds or strategies under another
    ``name`` reuses it.

    Args:
        datasets: Names, or a mapping from a title to a name or to your own ``(X, y)``. A name is
            a suite (standard, stress, regression, tags, reviews), a generated set (irrelevant,
            categories, friedman) or one of ``gbald.datasets.names()``.
            Conditions follow it after a ``+``, as in
            ``"usps+noise+forest"``: noise, one-hot, duplicates, outliers, wrong-labels, unscaled,
            batch-1, batch-500, third, or the name of a model.
        out: The results folder.
        data: The folder of the named sets, as in ``gbald.datasets.load``.
        strategies: Names or objects, or a mapping from titles to those. ``"random"`` is always
            added, and ``"prob_cover"`` is told the number of classes. Of the default ones, those
            run that serve the task; with a class to find, find, auto and margin.
        model: ``"linear"`` (logistic regression with C = 30), ``"builtin"`` (``gbald.fit``),
            ``"forest"``, ``"svm"``, ``"spreading"`` (``LabelSpreading``), ``"cnn"`` (for the named
            image sets), or your own, as in ``run_experiment``.
        judges: Names of further models, or a mapping from titles to models, that are scored on the
            same labels. The report then sets the picks' gain apart from the model's.
        task: That of your own data, as in ``gbald.select``. Named sets have their own.
        target: A class to find, as the reviews' included papers are. A run then starts from one
            row of it and one other, and reads until it has them all. The default model is left
            to the strategies. In a regression it is ``"highest"`` or ``"lowest"``, which the
            strategies ``"maximize"`` and ``"minimize"`` imply. A run then starts from one random
            batch, its score is the share of the best values found, and a greedy random forest is
            added as a rival.
        top: The share of the pool that counts as the best values.
        metric: As in ``gbald.select``. Under any but the Euclidean, the rows are left as they are.
        seeds: How many repeats.
        rounds: How many batches.
        batch_size: By default 20, or the number of classes if that is more, but never so many that
            over a third of the pool is labelled. With a class to find, 10.
        pool_size, test_size: The most rows of each. The pool takes at most two thirds of a set.
        scoring: A scikit-learn scorer. By default as in ``simulate``, and for mammography
            balanced accuracy.
        name: Names the report, and this league among others in ``out``.
        skip: Strategies to leave for a later call.
        device: Where networks train.
        jobs: Runs at once.
        progress: Show a progress bar on a terminal, and say so if the league will take hours.

    Example:
        >>> import tempfile
        >>> from sklearn.datasets import load_iris
        >>> own = {"iris": load_iris(return_X_y=True)}
        >>> results = run_league(own, tempfile.mkdtemp(), strategies=["auto"], seeds=2, rounds=3)
        >>> results.curves()["iris"]["auto"][0].n_labels.tolist()
        [11, 22, 33]
    """
    scorer_named(scoring or "accuracy")
    entries = _entries(datasets)
    arms = _arms(strategies)
    if sought := best_sought(arms.values()):
        # The default task may not have been meant, and these strategies serve only one.
        task = REGRESSION.name if as_task(task).one_class_per_row else task
        target = sought if target is None else target
    task, target = _task(entries, task, target)
    if strategies is STRATEGIES:
        arms = _arms(_default_strategies(task, target))
    if target in DIRECTIONS and not as_task(task).has_classes:
        arms.setdefault("greedy forest", GreedyForest(DIRECTIONS[target]))
        if scoring is not None:
            raise ValueError("no model is scored while the best values are sought; drop scoring")
    if not isinstance(judges, Mapping):
        judges = {name: name for name in ([judges] if isinstance(judges, str) else judges)}
    if judges and target is not None:
        raise ValueError("no model is scored while a target is sought; drop judges or target")
    protocol = Protocol(
        arms,
        model,
        judges,
        task,
        target,
        device,
        as_count(seeds, "seeds", 1),
        as_count(rounds, "rounds", 1),
        None if batch_size is None else as_count(batch_size, "batch_size", 1),
        as_count(pool_size, "pool_size", 2),
        as_count(test_size, "test_size", 1),
        scoring,
        None if data is None else Path(data).expanduser().absolute(),
        Path(out, "features").absolute(),
        strategies is STRATEGIES,
        metric,
        top,
    )
    if unknown := set(skip) - set(protocol.arms):
        raise ValueError(f"skip names {min(unknown)!r}, which is not among the strategies")
    runs = [run for title, entry in entries.items() for run in protocol.runs(title, entry)]
    scorings = {run.plan.scoring for run in runs if isinstance(run.plan, Simulation)}
    settings = {
        "data sets": list(entries),
        "strategies": list(protocol.arms),
        "model": model,
        "seeds": seeds,
        "rounds": rounds,
        "batch_size": batch_size,
        "pool_size": pool_size,
        "test_size": test_size,
        "scoring": scorings.pop() if len(scorings) == 1 else "score",
    }
    # These are added only where they apply, so that a league saved without them can be resumed.
    if task != "classification":
        settings["task"] = task
    if judges:
        settings["judges"] = list(judges)
    if target is not None:
        settings |= {"target": target, "scoring": search_scoring(task)}
    if target is not None and not as_task(task).has_classes:
        settings["top"] = top
    if metric not in (None, "euclidean"):
        settings["metric"] = metric
    views = [{"view": "league"}, {"view": "curves"}]
    study = Study(name, "Strategy league", settings, runs, views)
    results = run_study(study, out, jobs=jobs, skip=skip, progress=progress)
    write_report(out, name)
    return results


def best_sought(strategies: Iterable[str | Strategy]) -> str | None:
    """Return ``"highest"`` or ``"lowest"`` if one of the strategies seeks those values."""
    seeking = (one for one in strategies if declared(resolve(one), "direction"))
    return next(map(target_of, seeking), None)


def _default_strategies(task: TaskName, target: Any) -> Iterable[str]:
    if target is None:
        return [name for name in STRATEGIES if task in declared(resolve(name), "tasks")]
    return _FINDERS if as_task(task).has_classes else _SEARCHES.get(target, ())


def _entries(datasets: Any) -> dict[str, str | tuple[Data, Data]]:
    names = [datasets] if isinstance(datasets, str) else datasets
    entries: dict[str, str | tuple[Data, Data]] = {}
    for title in names:
        if not isinstance(title, str):
            raise TypeError("datasets must be names; pass your own data as {'title': (X, y)}")
        entry = names[title] if isinstance(names, Mapping) else title
        suite = SUITES.get(entry) if isinstance(entry, str) else None
        entries |= {name: name for name in suite} if suite else {title: entry}
    if not entries:
        raise ValueError("datasets is empty; name at least one")
    return entries


def _arms(strategies: Any) -> dict[str, str | Strategy]:
    if isinstance(strategies, Mapping):
        arms = dict(strategies)
    else:
        listed = [strategies] if isinstance(strategies, str) else list(strategies)
        arms = {strategy_name(strategy): strategy for strategy in listed}
        if len(arms) < len(listed):
            raise ValueError("two strategies have one name; pass a mapping from titles to them")
    arms.setdefault("random", "random")
    return arms


def _task(entries: Mapping[str, Any], task: TaskName, target: Any) -> tuple[TaskName, Any]:
    """Return the task and the target: those given, unless the named sets have their own."""
    check_choice(task, "task", TASK_NAMES)
    tasks: set[Any] = set()
    for entry in entries.values():
        if not isinstance(entry, str):
            tasks.add(task)
            continue
        name = entry.partition("+")[0].lower()
        suites = [suite for suite in _SUITE_TASKS if name in SUITES[suite]]
        tasks.add(_SUITE_TASKS[suites[0]] if suites else "classification")
        if name in SUITES["reviews"] and target is None:
            target = 1  # The included papers.
    if task != "classification":  # That is the default, so it may not have been meant.
        tasks.add(task)
    if len(tasks) > 1:
        raise ValueError(f"a league has one task, but this one mixes {' and '.join(sorted(tasks))}")
    return tasks.pop(), target

"""The one active-learning loop, run against labels that are already known.

Every random choice of a round is seeded by the run's seed and the number of labels held. A run
can therefore go on from its picks alone, and strategies under one seed share their initial rows
and their models' first weights, which makes comparisons paired.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from gbald._checks import as_count, as_number, as_rows, first_occurrences, other_rows
from gbald._select import select
from gbald._tasks import CLASSIFICATION, Labels, TaskName, as_labels, as_task
from gbald._typing import Array, Indices, Metric
from gbald.experiments._curve import Round, curve_from
from gbald.experiments._engine.describe import changed_settings
from gbald.experiments._engine.measures import DIRECTIONS, share_of_best
from gbald.experiments._engine.models import Judge
from gbald.experiments._engine.problem import Problem
from gbald.strategies import (
    Find,
    Maximize,
    Minimize,
    Strategy,
    check_metric,
    declared,
    name_of,
    resolve,
)

Initial = int | Sequence[int] | Indices | Callable[[Array, np.random.Generator], Indices]


def strategy_name(strategy: str | Strategy) -> str:
    """Return the strategy's registered or class name, with the plain settings that it changes."""
    chosen = resolve(strategy)
    name, changed = name_of(chosen), changed_settings(chosen).items()
    shown = [f"{key}={value!r}" for key, value in changed if isinstance(value, (int, float, str))]
    return f"{name}({', '.join(shown)})" if shown else name


def target_of(strategy: str | Strategy) -> Any:
    """Return what a strategy seeks: a class, ``"highest"``, ``"lowest"``, or None."""
    chosen = resolve(strategy)
    if isinstance(chosen, Find):
        return chosen.target
    direction = declared(chosen, "direction")
    return next((name for name, sign in DIRECTIONS.items() if sign == direction), None)


@dataclass(frozen=True)
class Simulation:
    """The settings of ``simulate``, as a plan for the runner.

    ``initial`` may also be a function of the classes and a generator that returns rows. ``judges``
    are further models, by name, that are scored on the same labels and have no say in the picks.
    With ``more_measures``, a classifier's further measures are saved too. That changes no pick and
    no score, so it is not part of a run's key.
    """

    model: Any
    strategy: str | Strategy
    budget: int
    batch_size: int = 10
    initial: Initial = 0
    coreset_size: int = 0
    n_candidates: int | None = None
    n_draws: int = 20
    checkpoints: Sequence[int] | None = None
    scoring: str = "accuracy"
    task: TaskName = "classification"
    target: Any = None
    judges: Mapping[str, Any] | None = None
    more_measures: bool = field(default=False, compare=False)
    metric: Metric = "euclidean"
    top: float = 0.01

    def __post_init__(self) -> None:
        # A name is replaced by its object, so that both give the same saved run.
        object.__setattr__(self, "strategy", resolve(self.strategy))
        if self.task not in declared(resolve(self.strategy), "tasks"):
            raise ValueError(f"{strategy_name(self.strategy)} does not serve task={self.task!r}")
        check_metric(resolve(self.strategy), self.metric)
        self._check_target()
        as_count(self.budget, "budget", 1)
        as_count(self.batch_size, "batch_size", 1)
        as_count(self.n_draws, "n_draws", 2)
        if as_count(self.coreset_size, "coreset_size") > self.budget:
            raise ValueError(f"coreset_size={self.coreset_size} is above budget={self.budget}")
        if self.n_candidates is not None:
            as_count(self.n_candidates, "n_candidates", self.batch_size)
        if self.checkpoints is not None:
            counts = sorted({as_count(n, "each checkpoint", 1) for n in self.checkpoints})
            if not counts or counts[-1] > self.budget:
                raise ValueError(f"checkpoints must be label counts up to budget={self.budget}")
            object.__setattr__(self, "checkpoints", tuple(counts))

    def _check_target(self) -> None:
        if self._seeks_class and not as_task(self.task).one_class_per_row:
            raise ValueError(
                f"target is a class to find, but task is {self.task!r}; only a regression can "
                "seek the 'highest' or the 'lowest' values"
            )
        if declared(resolve(self.strategy), "direction") not in (0, self._direction):
            raise ValueError(
                f"{strategy_name(self.strategy)} seeks the {target_of(self.strategy)} values, but "
                f"target is {self.target!r}; compare strategies of one direction"
            )
        if not as_number(self.top, "top", 0, 1):
            raise ValueError(
                "top is the share of the pool that counts as the best, so it cannot be 0"
            )
        if self.top != Simulation.top and not self._direction:
            raise ValueError("top is for a search for the highest or lowest values; drop it")

    @property
    def _direction(self) -> int:
        """1 or -1 in a search for the highest or lowest values, and otherwise 0."""
        return 0 if as_task(self.task).has_classes else DIRECTIONS.get(self.target, 0)

    @property
    def _seeks_class(self) -> bool:
        return self.target is not None and not self._direction

    def rounds(self, problem: Problem, seed: int, done: Sequence[Round]) -> Iterator[Round]:
        """Yield the rounds that follow ``done``; ``seconds`` is the time spent in ``select``."""
        if self.budget > len(problem.y):
            raise ValueError(f"budget={self.budget}, but the pool has only {len(problem.y)} rows")
        labels = self._labels(problem)
        y = labels.values[: len(problem.y)]
        judge = Judge(self.model, problem, labels, self.scoring, seed, self.metric)
        others = {
            name: Judge(model, problem, labels, self.scoring, seed, self.metric)
            for name, model in (self.judges or {}).items()
        }
        labeled = curve_from(done, "", "").labeled
        while len(labeled) < self.budget and not self._all_found(y, labeled):
            held, seconds = len(labeled), 0.0
            picks = labeled[:0] if held else self._initial_rows(y, seed)
            if not len(picks):
                picks, seconds = self._pick(problem, judge, y, labeled, seed)
            labeled = np.concatenate([labeled, picks])
            last = self.budget if self._all_found(y, labeled) else len(labeled)
            counts = [n for n in self.checkpoints or [len(labeled)] if held < n <= last]
            record: Round = {"picks": picks.tolist()}
            if self.target is None:
                measures = _measures(judge, labeled, counts, self.more_measures)
                record["scores"] = measures.pop("score")
                if measures:
                    record["measures"] = measures
            elif self._direction:
                share = partial(share_of_best, self._direction * y, top=self.top)
                record["scores"] = [[n, share(labeled[:n])] for n in counts]
            else:
                record["scores"] = [[n, float(y[labeled[:n]].sum() / y.sum())] for n in counts]
                record["found_at"] = (held + 1 + np.flatnonzero(y[picks])).tolist()
            if others:
                record["judged"] = {
                    name: _measures(other, labeled, counts, False)["score"]
                    for name, other in others.items()
                }
            yield record | {"seconds": round(seconds, 6)}

    def workload(self) -> tuple[int, Simulation]:
        """Return about how many models it fits, and the plan whose ``seconds_a_fit`` times one."""
        start = max(self.coreset_size, self.initial if isinstance(self.initial, int) else 0)
        rounds = -(-(self.budget - start) // self.batch_size)
        needs = declared(resolve(self.strategy), "needs")
        refits = needs == "draws" and not hasattr(self.model, "predict_draws")
        for_picks = 0 if needs == "nothing" else rounds * (self.n_draws if refits else 1)
        for_scores = len(self.checkpoints or range(rounds)) if self.target is None else 0
        return max(for_picks, for_scores), self

    def seconds_a_fit(self, problem: Problem) -> float:
        """Time a fit to half of the budget."""
        judge = Judge(self.model, problem, self._labels(problem), self.scoring, 0, self.metric)
        return judge.seconds_a_fit(self.budget // 2 + 1)

    def _labels(self, problem: Problem) -> Labels:
        if not self._seeks_class:
            return problem.labels(as_task(self.task))
        sought = np.array([label == self.target for label in problem.y.tolist()], np.int64)
        if not sought.any():
            raise ValueError(f"target is {self.target!r}, but no row of the pool has that class")
        return Labels(CLASSIFICATION, np.arange(len(sought)), sought, np.arange(2))

    def _all_found(self, y: Array, labeled: Indices) -> bool:
        return self._seeks_class and y[labeled].sum() == y.sum()

    def _initial_rows(self, y: Array, seed: int) -> Indices:
        rng, size = np.random.default_rng(seed), len(y)
        if callable(self.initial):
            rows = self.initial(y, rng)
        elif np.isscalar(self.initial):
            rows = rng.permutation(size)[: as_count(self.initial, "initial")]
        else:
            rows = as_rows(self.initial, "initial", size)
        rows = rows[first_occurrences(rows)]
        if len(rows) > self.budget:
            raise ValueError(f"initial has {len(rows)} rows, which is above budget={self.budget}")
        return rows

    def _pick(
        self, problem: Problem, judge: Judge, y: Array, labeled: Indices, seed: int
    ) -> tuple[Indices, float]:
        held, strategy = len(labeled), resolve(self.strategy)
        if self.target is not None and isinstance(strategy, Find):
            strategy = replace(strategy, target=1)
        rng = np.random.default_rng([seed, held, 1])
        known: dict[str, Any] = {"seed": int(rng.integers(2**31)), "task": self.task}
        known["metric"] = self.metric
        n = self.coreset_size - held
        if n <= 0:
            n = min(self.batch_size, self.budget - held)
            if held:  # These are true labels, so no value means 'missing', not even -1.
                known["labels"] = as_labels(labeled, y[labeled], len(y), as_task(self.task))
            needs = declared(strategy, "needs")
            if isinstance(strategy, Find | Maximize | Minimize) and self.model is not None:
                needs = "predictions"  # It has a ranker of its own, which a given model replaces.
            if needs != "nothing" and held and judge.learner(labeled).can_fit:
                known |= self._guidance(problem, judge, labeled, needs == "draws", rng)
        points = problem.x if problem.features is None else problem.features
        started = time.perf_counter()
        picks = select(points, n, labeled=labeled, strategy=strategy, **known)
        return picks.indices, time.perf_counter() - started

    def _guidance(
        self,
        problem: Problem,
        judge: Judge,
        labeled: Indices,
        draws: bool,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        """Return what ``select`` is told of the model. Of the built-in one it needs no telling."""
        rows, free = None, other_rows(len(problem.y), labeled)
        if self.n_candidates is not None and self.n_candidates < len(free):
            rows = np.sort(rng.choice(free, self.n_candidates, replace=False))
        if self.model is None or not as_task(self.task).has_classes:
            return {"candidates": rows, "model": self.model if problem.features is None else None}
        learner, x = judge.learner(labeled), problem.x if rows is None else problem.x[rows]
        probs = learner.draws(x, self.n_draws) if draws else learner.predict(x)
        return {"candidates": rows, "probs": probs}


def _measures(
    judge: Judge, labeled: Indices, counts: list[int], more: bool
) -> dict[str, list[list[float]]]:
    """Return a list of ``[labels, value]`` for the ``"score"``, and for each further measure."""
    measures: dict[str, list[list[float]]] = {"score": []}
    for n, values in zip(counts, judge.scores([labeled[:n] for n in counts], more), strict=True):
        for name, value in values.items():
            measures.setdefault(name, []).append([n, value])
    return measures

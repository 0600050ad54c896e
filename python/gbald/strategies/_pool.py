"""What a strategy sees: the checked arguments of ``select``, distances and predictions."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from gbald._checks import as_matrix, check_choice
from gbald._model import DRAWS, Predictor, Rows, count, per_row, take, train
from gbald._selection import Selection
from gbald._tasks import Labels, Task, TaskName, as_task
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.kernels import (
    UNLIMITED,
    Allowance,
    Measure,
    Points,
    Probs,
    Runtime,
    check_disagreement,
    open_probs,
    runtime,
)
from gbald.strategies._items import Items
from gbald.strategies._reduction import reduced
from gbald.strategies._tag_probs import TagProbs

_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Call:
    """What the pools of one call of ``select`` share, however a strategy changes them."""

    rows: Rows
    run: Runtime
    seed: int
    #: Turns texts into rows like those of ``X``, if that was a table of texts.
    encode: Callable[[list[str]], Data] | None = None

    @cached_property
    def points(self) -> Points:
        rows = self.rows
        return rows if isinstance(rows, Points) else reduced(rows, self.run, self.seed)


class _OnDemand:
    """A field that is converted when it is first read, so that a pool on a GPU can stay there."""

    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self.convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, pool: Pool, value: Data) -> None:
        vars(pool)[f"_given_{self.name}"] = value

    def __get__(self, pool: Pool | None, owner: type) -> Any:
        if pool is None:  # This tells the dataclass that the field has no default.
            raise AttributeError(self.name)
        if self.name not in vars(pool):
            vars(pool)[self.name] = self.convert(vars(pool)[f"_given_{self.name}"])
        return vars(pool)[self.name]


def _read_only(X: Data) -> Floats:
    view = as_matrix(X).view()
    view.flags.writeable = False
    return view


def _values(probs: Probs | Floats | None) -> Floats | None:
    if not isinstance(probs, Probs):
        return probs
    probs.check()
    return probs.values()


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """What ``select`` hands to a strategy. Treat its arrays as read-only.

    ``X`` and ``probs`` are NumPy arrays, so reading them makes a sparse matrix dense and brings a
    tensor to the host. ``points`` and the methods work wherever the data is.

    Attributes:
        X: (N, D) finite floats, labelled rows included.
        labeled: Distinct labelled rows, in the caller's order.
        labels: Their classes, (labelled, C) tags or values, or None.
        pending: Rows that are out for labelling and not yet labelled.
        candidates: The ascending rows that can be picked: never labelled or pending.
        probs: (M, C) or (M, K, C) checked probabilities, or None.
        uncertainty: (M,) non-negative values given in place of ``probs``, or None.
        scored: The (M,) rows that ``probs`` or ``uncertainty`` describe, in their order: every
            row, or the caller's candidates.
        weights: (N,) non-negative importance of the rows, or None.
        metric: ``"euclidean"`` or ``"cosine"``, or any if the strategy declares ``any_metric``.
        seed: The seed of every random choice.
        task: ``"classification"``, ``"multilabel"`` or ``"regression"``.
        tags: The names of the columns of multi-label ``labels``, or None.
        model: The caller's unfitted estimator, or None.
        failed: Rows whose measurement gave no value, if the strategy declares a ``direction``.
        budget: What a ``Budget`` allows; with a plain ``n``, everything. ``fits(rows)`` is a mask
            of those that can be picked next, ``per_cost(rows, gains)`` orders them by gain ÷ cost,
            and ``after(picks)`` returns what is then left. Whatever else it has is internal.
        target: The rows that the picks should serve, in the form of ``features``, or None.
        items: None unless the rows are parts of items. Then the other fields still go by row, but
            ``budget`` and the picks go by item: make the picks with ``best``.
    """

    X: Floats
    labeled: Indices
    labels: Array | None
    pending: Indices
    candidates: Indices
    probs: Floats | None
    uncertainty: Floats | None
    scored: Indices
    weights: Floats | None
    metric: Metric
    seed: int
    _call: Call
    task: TaskName = "classification"
    tags: Array | None = None
    model: Any = None
    failed: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    budget: Allowance = UNLIMITED
    target: Rows | None = None
    items: Items | None = None
    if not TYPE_CHECKING:  # To a type checker these would be defaults.
        X = _OnDemand(_read_only)
        probs = _OnDemand(_values)

    @property
    def covered(self) -> Indices:
        """The labelled rows, then the pending ones, then the failed ones."""
        return np.concatenate([self.labeled, self.pending, self.failed])

    @property
    def features(self) -> Rows:
        """What models are fitted to: a wide sparse ``X`` as a CSR matrix, else ``points``."""
        return self._call.rows

    @property
    def points(self) -> Points:
        """The rows under the metric, as a view that copies nothing until it is asked for values.

        It has a length, ``take(rows)`` for a smaller view, ``values()``, ``distances(other)`` and
        ``neighbors(k, queries=None)``. Whatever else it has is internal. A wide sparse ``X`` is
        reduced to its 256 leading singular directions.
        """
        return self._call.points

    @property
    def can_predict(self) -> bool:
        """Whether there are ``probs``, or labels enough for a model. If not, start cold."""
        return given_probs(self) is not None or learnable(self) is not None

    def positions(self, rows: Indices) -> Indices:
        """Where ``rows`` are in ``probs`` or ``uncertainty``; every candidate has a place."""
        return self._places[rows]

    def best(self, scores: Floats, n: int, *, per_cost: bool = False) -> Selection:
        """Up to ``n`` candidates with the highest ``scores``, passing over any that do not fit.

        There is a score for each candidate. With ``per_cost`` they must not be negative, and they
        are divided by the budget's costs for the ranking. With items it picks those, and the score
        of an item is the sum of its parts' scores.
        """
        rows, scores = self.candidates, np.asarray(scores)
        if scores.shape != rows.shape:
            raise ValueError(
                f"scores has shape {scores.shape}, but there are {len(rows)} candidates"
            )
        if self.items is not None:
            scores = self.items.sums(rows, scores)[self.items.candidates]
        return best_choices(self, scores, n, per_cost=per_cost)

    def distances(self, rows: Indices, others: Indices) -> Floats:
        """(len(rows), len(others)) distances; under the cosine, those between unit rows."""
        return self.points.take(np.asarray(rows)).distances(self.points.take(np.asarray(others)))

    def predictions(self, rows: Indices) -> Floats:
        """(len(rows), C) probabilities: the mean of ``probs``, or else those of a fitted model.

        In a regression they are (len(rows), 1) values.
        """
        rows = np.asarray(rows)
        if (probs := given_probs(self)) is not None:
            probs.check()
            return probs.mean(self.positions(rows))
        return self._fitted.predict(take(self.features, rows))

    def draws(self, rows: Indices) -> Floats:
        """(len(rows), K, C) probabilities: ``probs``, or else those of 10 bootstrapped models."""
        probs, places = draws_of(self, np.asarray(rows))
        return probs[places]

    def scores(self, measure: Measure, rows: Indices) -> Floats:
        """The uncertainty of ``rows``, in memory that does not grow with the draws or classes.

        ``measure`` is ``"margin"``, ``"entropy"``, ``"variation_ratio"`` or ``"bald"``.
        """
        check_choice(measure, "measure", get_args(Measure))
        if not task_of(self).has_classes:
            raise ValueError(f"{measure} scores probabilities, and a regression has none")
        rows = np.asarray(rows)
        if (probs := given_probs(self)) is not None:
            if measure == "bald":
                return check_disagreement(probs.bald_scores())[self.positions(rows)]
            return probs.scores(measure)[self.positions(rows)]
        fitted = self._ensemble if measure == "bald" else self._fitted
        score = partial(_scores, fitted, task_of(self), measure)
        values = per_row(take(self.features, rows), score, fitted.width)
        if measure == "bald" and self.model is not None:  # Trees often agree on every row.
            check_disagreement(values)
        return values

    @cached_property
    def _places(self) -> Indices:
        places = np.full(count(self.features), len(self.scored))
        places[self.scored[::-1]] = np.arange(len(self.scored))[::-1]
        return places

    @cached_property
    def _labels(self) -> Labels | None:
        if self.labels is None:
            return None
        return Labels(task_of(self), self.labeled, np.asarray(self.labels), self.tags)

    @cached_property
    def _fitted(self) -> Predictor:
        return self._train(1)

    @cached_property
    def _ensemble(self) -> Predictor:
        return self._train(DRAWS)

    def _train(self, draws: int) -> Predictor:
        if (labels := learnable(self)) is None:
            raise ValueError("there are no probs and too few labels; check pool.can_predict")
        model = "linear" if self.model is None else self.model
        return train(self.features, labels, self.seed, model, draws)


def as_probs(probs: Data, task: Task, run: Runtime, stream: bool = False) -> Probs:
    return TagProbs(probs, run) if task.has_tags else open_probs(probs, run, stream=stream)


def task_of(pool: Pool) -> Task:
    """The task as an object. ``pool.task`` is its name, which users' strategies read."""
    return as_task(pool.task)


def choices_of(pool: Pool) -> Indices:
    """What can be picked: the candidates, or with items the items that can."""
    return pool.candidates if pool.items is None else pool.items.candidates


def best_choices(pool: Pool, scores: Floats, n: int, *, per_cost: bool = False) -> Selection:
    """Do as ``Pool.best`` does, with a score for each of ``choices_of(pool)``."""
    choices = choices_of(pool)
    values = pool.budget.per_cost(choices, scores) if per_cost else scores
    places = pool.budget.best(choices, values, n)
    return Selection(choices[places], scores[places])


def run_of(pool: Pool) -> Runtime:
    return pool._call.run


def rows_of_texts(pool: Pool, texts: list[str], name: str) -> Data:
    if pool._call.encode is None:
        raise ValueError(
            f"{name} is text, but X is not a table of texts; pass it as a row like those of X"
        )
    return pool._call.encode(texts)


def changed(pool: Pool, **fields: Any) -> Pool:
    """The same pool with other values in some fields. ``dataclasses.replace`` would read ``X``."""
    other = copy.copy(pool)
    vars(other).update(fields)
    return other


def without_labels(pool: Pool) -> Pool:
    """The same pool, whose labelled rows are only covered."""
    return changed(pool, labels=None, _labels=None)


def labels_of(pool: Pool) -> Labels | None:
    """The labels as a model takes them."""
    return pool._labels


def learnable(pool: Pool) -> Labels | None:
    """The labels, if a model can be fitted to them."""
    labels = pool._labels
    return labels if labels is not None and labels.learnable else None


def given_rows(pool: Pool) -> Data:
    """The caller's ``X``, unconverted."""
    return vars(pool)["_given_X"]


def given_probs(pool: Pool) -> Probs | None:
    """The caller's ``probs``, wherever they are."""
    probs = vars(pool)["_given_probs"]
    if probs is None or isinstance(probs, Probs):
        return probs
    return as_probs(probs, task_of(pool), run_of(pool))  # A strategy has replaced them.


def prediction_blocks(pool: Pool, rows: Indices, width: int = 0) -> list[Indices]:
    """``rows`` in blocks whose predictions, and ``width`` more numbers a row, take a few MB."""
    probs = given_probs(pool)
    width += pool._fitted.width if probs is None else math.prod(probs.shape[1:])
    return np.array_split(rows, min(len(rows) * width // _BLOCK_CELLS + 1, len(rows)))


def draws_of(pool: Pool, rows: Indices) -> tuple[Probs, Indices]:
    """(M, K, C) probabilities, and the position in them of each of ``rows``."""
    if (probs := given_probs(pool)) is not None:
        check_disagreement(probs.bald_scores())
        return probs, pool.positions(rows)
    draws = pool._ensemble.draws(take(pool.features, rows))
    return as_probs(draws, task_of(pool), run_of(pool)), np.arange(len(rows))


def _scores(fitted: Predictor, task: Task, measure: Measure, rows: Rows) -> Floats:
    probs = fitted.draws(rows) if measure == "bald" else fitted.predict(rows)
    with runtime(1) as alone:
        run = rows.run if isinstance(rows, Points) else alone
        return as_probs(probs, task, run).scores(measure)

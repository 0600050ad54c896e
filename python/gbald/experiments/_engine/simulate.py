"""The loop as one call, on a user's own arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbald._checks import as_array, as_seed, check_choice
from gbald._features import as_features, like, metric_for
from gbald._progress import progress_bar
from gbald._tasks import TASK_NAMES, TaskName, as_labels, as_task
from gbald._typing import Data, Metric
from gbald.experiments._curve import LearningCurve, Round, curve_from
from gbald.experiments._engine.loop import Simulation, strategy_name, target_of
from gbald.experiments._engine.measures import search_scoring
from gbald.experiments._engine.problem import Problem
from gbald.strategies import Strategy


def simulate(
    model: Any,
    X: Data,
    y: Data,
    X_test: Data | None = None,
    y_test: Data | None = None,
    *,
    strategy: str | Strategy = "auto",
    budget: int,
    batch_size: int = 10,
    initial: int | Data = 0,
    coreset_size: int = 0,
    n_candidates: int | None = None,
    n_draws: int = 20,
    checkpoints: Sequence[int] | None = None,
    features: Data | None = None,
    scoring: str | None = None,
    task: TaskName = "classification",
    target: Any = None,
    top: float = 0.01,
    metric: Metric | None = None,
    seed: int = 0,
    progress: bool = True,
) -> LearningCurve:
    """Let a strategy pick rows in rounds, reveal their labels, and score a model as they grow.

    With ``strategy=GBALD(shortlist=b)``, ``batch_size=b′`` and ``coreset_size=N_M`` this is
    GBALD's Algorithm 1. Its N_M leaves out the ``initial`` rows, and its Q is ``budget``.

    Args:
        model: A scikit-learn estimator, a ``gbald.deep.TorchClassifier``, a torch module, or None
            for the built-in model of ``gbald.fit``. It is copied and trained afresh on each set of
            labels, and is itself never changed. Draws come from MC dropout, or from bootstrap
            refits. If it gives no probabilities, strategies fit their own model.
        X, y: The pool, as an array that the model takes, and the label of every row.
        X_test, y_test: What the model is scored on; by default the whole pool.
        strategy: As in ``gbald.select``. One without a ``needs`` attribute is given predictions.
        budget: The number of labels at the end, the initial ones included.
        batch_size: Labels a round.
        initial: How many random rows are labelled at the start, or which.
        coreset_size: Up to this many labels are picked in one first round, with no model and no
            classes. That is stage 1 of ``"gbald"``, and any other strategy's cold start.
        n_candidates: Predict on, and pick among, only this many random rows each round.
            Strategies that need no model still see the whole pool.
        n_draws: Draws for the strategies that need them.
        checkpoints: The label counts at which to score; by default the end of each round. One that
            falls inside a batch uses the batch's first picks.
        features: The rows that strategies measure distances on, such as principal components or
            embeddings; by default ``X``.
        scoring: The name of a scikit-learn scorer, such as ``"balanced_accuracy"``. The default
            is ``"accuracy"`` for classes, ``"micro_average_precision"`` for tags, and for numbers
            ``"neg_root_mean_squared_error"``.
        task, metric: As in ``gbald.select``.
        target: A class to find; by default that of a ``Find`` strategy. Strategies then see it as
            1 and all others as 0, the score is the share of its rows that are labelled, and the
            run ends once all are. In a regression it is ``"highest"`` or ``"lowest"``, by default
            as ``"maximize"`` or ``"minimize"`` says, and the score is the share of the best values
            that have been found.
        top: The share of the pool that counts as the best values.
        seed: Decides everything random, the model's ``random_state`` too.
        progress: Show a progress bar on a terminal.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = load_iris(return_X_y=True)
        >>> curve = simulate(LogisticRegression(max_iter=500), X, y, budget=30)
        >>> curve.n_labels.tolist()
        [10, 20, 30]
    """
    check_choice(task, "task", TASK_NAMES)
    recipe = None
    if model is None:  # The built-in model takes data frames, as ``gbald.fit`` does.
        X, recipe = as_features(X, y, metric)
        X_test = None if X_test is None else like(recipe, X_test)
    y, y_test = as_targets(task, y, y_test)
    x, x_test = _indexable(X, "X"), _indexable(X_test, "X_test")
    problem = Problem(x, y, x_test, y_test, _indexable(features, "features"))
    target = target_of(strategy) if target is None else target
    if scoring is None:
        scoring = as_task(task).default_scoring
    simulation = Simulation(
        model,
        strategy,
        budget=budget,
        batch_size=batch_size,
        initial=initial,
        coreset_size=coreset_size,
        n_candidates=n_candidates,
        n_draws=n_draws,
        checkpoints=checkpoints,
        scoring=scoring,
        task=task,
        target=target,
        metric=metric_for(recipe, metric),
        top=top,
    )
    name = strategy_name(strategy)
    rounds: list[Round] = []
    n_labels = 0
    with progress_bar(name, budget, progress) as advance:
        for record in simulation.rounds(problem, as_seed(seed), ()):
            rounds.append(record)
            n_labels += len(record["picks"])
            advance(n_labels)
    return curve_from(rounds, name, scoring if target is None else search_scoring(task))


def _indexable(rows: Data | None, name: str) -> Any:
    """Return an array, or a CSR matrix if the rows are sparse."""
    if rows is None:
        return None
    return rows.tocsr() if hasattr(rows, "tocsr") else as_array(rows, name)


def as_targets(task: TaskName, *parts: Data | None) -> list[Any]:
    """Return each part as an array; tags as 0/1 matrices with the same columns."""
    if not as_task(task).has_tags:
        return [None if part is None else as_array(part, "y") for part in parts]
    given = [
        p if isinstance(p, list) else as_array(p, "y").tolist() for p in parts if p is not None
    ]
    rows = [row for part in given for row in part]
    matrix = as_labels(np.arange(len(rows)), rows, len(rows), as_task(task)).values
    split = iter(np.split(matrix, np.cumsum([len(part) for part in given])))
    return [None if part is None else next(split) for part in parts]

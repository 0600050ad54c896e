"""The rules that every strategy is held to, built-in or not."""

import numpy as np

from gbald._budget import is_limited
from gbald._checks import check_choice
from gbald._selection import Selection
from gbald._source import MappedArray, as_source
from gbald._tasks import TASK_NAMES
from gbald._typing import Data
from gbald.kernels import metric_named
from gbald.strategies._base import Strategy, declared
from gbald.strategies._pool import Pool, choices_of
from gbald.strategies._registry import REGISTRY


def check_declared(strategy: Strategy, task: str, **arguments: Data | None) -> None:
    """Refuse, before anything is read, the arguments that a strategy cannot use."""
    title = type(strategy).__name__
    check_choice(task, "task", TASK_NAMES)
    if task not in declared(strategy, "tasks"):
        able = [key for key, kind in REGISTRY.items() if task in kind.tasks]
        advice = f"use one of {', '.join(able)}"
        if declared(strategy, "direction"):
            advice += ". To search for the best measured values, pass task='regression'"
        raise ValueError(f"{title} cannot serve task={task!r}; {advice}")
    for name in ("uncertainty", "weights", "target"):
        if arguments.get(name) is not None and name not in declared(strategy, "takes"):
            raise ValueError(f"{title} does not use {name}; drop it or use strategy='auto'")
    if arguments.get("items") is not None and "items" not in declared(strategy, "takes"):
        able = [key for key, kind in REGISTRY.items() if "items" in kind.takes]
        raise ValueError(f"{title} picks single rows, and not items; use one of {', '.join(able)}")
    if is_limited(arguments.get("n")) and "budget" not in declared(strategy, "takes"):
        able = [key for key, kind in REGISTRY.items() if "budget" in kind.takes]
        raise ValueError(
            f"{title} cannot keep to a budget with costs or groups; use one of {', '.join(able)}. "
            "A strategy of your own declares takes = ('budget',)"
        )
    for name in () if declared(strategy, "streams") else ("X", "probs"):
        source = as_source(arguments.get(name))
        if source is not None and not isinstance(source, MappedArray):
            able = [key for key, kind in REGISTRY.items() if kind.streams]
            raise ValueError(
                f"{title} needs all of {name} at once, but it is read in blocks; load it into "
                f"memory, or use one of {', '.join(able)}"
            )


def check_metric(strategy: Strategy, metric: str) -> None:
    if not declared(strategy, "any_metric"):
        able = ", ".join(key for key, kind in REGISTRY.items() if kind.any_metric)
        name = f"strategy {type(strategy).__name__}"
        metric_named(metric).require_euclidean(name, f"use one of {able}")


def checked_picks(strategy: Strategy, pool: Pool, n: int) -> Selection:
    """Run a strategy, and make sure that it gave ``n`` distinct candidates, or met its budget.

    Items are returned by the caller's ids.
    """
    name = f"strategy {type(strategy).__name__}"
    check_metric(strategy, pool.metric)
    try:
        result = strategy.select(pool, n)
    except Exception as error:
        if not type(strategy).__module__.startswith("gbald."):
            _name_in(error, name)
        raise
    if not isinstance(result, Selection):
        raise TypeError(f"{name} must return a gbald.Selection, not {type(result).__name__}")
    distinct = len(np.unique(result.indices))
    expected = min(len(result), n) if pool.budget.has_total else n
    if len(result) != expected or distinct != expected:
        raise ValueError(
            f"{name} must return {expected} distinct rows, but gave {len(result)} with {distinct} "
            "distinct"
        )
    choices = choices_of(pool)
    places = np.searchsorted(choices, result.indices).clip(max=len(choices) - 1)
    wrong = result.indices[choices[places] != result.indices]
    if len(wrong):
        raise ValueError(f"{name} picked row {wrong[0]}, which is not among pool.candidates")
    try:
        left = pool.budget.after(result.indices)
    except ValueError as error:
        raise ValueError(f"{name} broke the budget: {error}") from None
    if left.is_short:
        raise ValueError(f"{name} broke the budget: a group has fewer picks than its at_least")
    if pool.items is not None:
        return Selection(pool.items.ids[result.indices], result.scores, result.info)
    return result


def _name_in(error: Exception, name: str) -> None:
    """Add a user's strategy to an error's message. It keeps its type, which may be caught."""
    if len(error.args) <= 1 and type(error).__str__ is BaseException.__str__:
        error.args = (f"{error} (in {name})".lstrip(),)
    else:  # Its arguments mean something, as a KeyError's do. A traceback shows the note.
        vars(error).setdefault("__notes__", []).append(f"in {name}")

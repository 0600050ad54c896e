"""From the arguments of ``select`` to a ``Pool``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gbald._budget import Budget, columns_of
from gbald._checks import (
    MAX_DENSIFIED_CELLS,
    as_array,
    as_row_values,
    as_rows,
    as_seed,
    first_occurrences,
    other_rows,
)
from gbald._model import Rows, as_prior, check_estimator, count, open_rows, probs_from_prior
from gbald._source import SparseRows
from gbald._tasks import TaskName, admit_labels, admit_measurements, as_labels, as_task
from gbald._typing import Data, Indices, Metric
from gbald.kernels import PADDING_ADVICE, Points, Runtime, metric_named, open_beside, open_budget
from gbald.strategies._items import Items, number_items
from gbald.strategies._pool import Call, Pool, as_probs, changed

_MOST_STREAMED_COLUMNS = 16_384


def make_pool(
    X: Data,
    run: Runtime,
    *,
    labeled: Data | None = None,
    labels: Data | None = None,
    probs: Data | None = None,
    prior: Data | None = None,
    pending: Data | None = None,
    candidates: Data | None = None,
    uncertainty: Data | None = None,
    weights: Data | None = None,
    target: Data | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    task: TaskName = "classification",
    classes: Data | None = None,
    missing_label: Any = None,
    model: Any = None,
    stream: bool = False,
    may_fail: bool = False,
    encode: Callable[[list[str]], Data] | None = None,
) -> Pool:
    """Check the arguments of ``select``. Without ``stream`` they must be in memory or mapped.

    With ``may_fail``, a labelled row that has no value is a failed measurement.
    """
    # A wide sparse matrix is reduced to its main directions, which keeps only Euclidean distances.
    sparse = None if metric_named(metric).euclidean else False
    is_streamed = stream and sparse is False and _is_tall_and_sparse(X)
    features = open_rows(
        SparseRows(X) if is_streamed else X, metric, run, sparse=sparse, stream=stream
    )
    size, seed, tags = count(features), as_seed(seed), None
    kind = as_task(task)

    failed = np.empty(0, np.int64)
    if labels is None:
        rows = as_rows(labeled, "labeled", size)
        rows, known = rows[first_occurrences(rows)], None
    else:
        if may_fail:
            known, failed = admit_measurements(labeled, labels, size, kind, classes, missing_label)
        else:
            known = admit_labels(labeled, labels, size, kind, classes, missing_label)
        rows, labels, tags = known.rows, known.values, known.names if kind.has_tags else None
    waiting = np.setdiff1d(as_rows(pending, "pending", size), np.r_[rows, failed])
    free = other_rows(size, rows, waiting, failed)
    listed = None
    if candidates is not None:
        if isinstance(candidates, set | frozenset) and not (probs is None and uncertainty is None):
            raise TypeError("candidates is a set, which has no order to pair by; pass a list")
        listed = as_rows(candidates, "candidates", size)
        free = free[np.isin(free, listed)]

    if probs is not None and uncertainty is not None:
        raise ValueError("pass probs or uncertainty, not both")
    if probs is not None and not kind.has_classes:
        raise ValueError("a regression has no probs; pass its standard deviations as uncertainty")
    if model is not None:
        check_estimator(model)
        if probs is not None or uncertainty is not None:
            raise ValueError("pass model, or its probs or uncertainty, not both")
    scored = np.arange(size)
    if prior is not None:
        if not (probs is None and uncertainty is None and model is None):
            raise ValueError(
                "prior is used by the built-in model, so it cannot be combined with probs, "
                "uncertainty or model"
            )
        if known is None:
            known = as_labels(None, None, size, kind, classes)
        prior, known = as_prior(prior, known, size)
        probs = as_probs(probs_from_prior(features, known, prior, seed), kind, run)
    elif probs is not None:
        probs = as_probs(probs, kind, run, stream)
        fits = len(probs) == size or (listed is not None and len(probs) == len(listed))
        if not fits and probs.ndim == 3 and probs.shape[0] * probs.shape[1] == size:
            raise ValueError(
                f"probs has shape {probs.shape}, but X has {size} rows. If those are the tokens of "
                f"sentences, use items=. {PADDING_ADVICE}"
            )
        scored = _scored_rows("probs", len(probs), size, listed)
    if uncertainty is not None:
        uncertainty = as_row_values(uncertainty, "uncertainty")
        scored = _scored_rows("uncertainty", len(uncertainty), size, listed)
    if weights is not None:
        weights = as_row_values(weights, "weights")
        _scored_rows("weights", len(weights), size, None)
    return Pool(
        X=X,
        labeled=rows,
        labels=labels,
        pending=waiting,
        candidates=free,
        probs=probs,  # type: ignore[arg-type]  # It becomes an array when it is read.
        uncertainty=uncertainty,
        scored=scored,
        weights=weights,
        metric=metric,
        seed=seed,
        _call=Call(features, run, seed, encode),
        task=task,
        tags=tags,
        model=model,
        failed=failed,
        target=None if target is None else _open_target(target, features, metric),
    )


def _is_tall_and_sparse(X: Data) -> bool:
    """Tell whether ``X`` is too large to make dense, although a sample of its rows is not."""
    is_large = hasattr(X, "tocsr") and math.prod(X.shape) > MAX_DENSIFIED_CELLS
    return is_large and X.shape[-1] <= _MOST_STREAMED_COLUMNS


def with_items(pool: Pool, items: Indices, n: int | Budget, **lists: Data | None) -> Pool:
    """Return the pool as the parts of items. ``lists`` are labeled, pending and candidates.

    An item with a labelled part counts as labelled, and all of its parts as covered. An item with
    no parts can be picked only if ``candidates`` names it, since its id may not be in use.
    """
    if len(items) != count(pool.features):
        raise ValueError(
            f"items has {len(items):,} values, but must name the item of each of the "
            f"{count(pool.features):,} rows of X. {PADDING_ADVICE}"
        )
    ids, owners, named = number_items(items, lists, columns_of(n))
    labeled = named.get("labeled", owners[pool.labeled])
    if len(strays := np.setdiff1d(owners[pool.labeled], labeled)):
        raise ValueError(
            f"labels has a label for a part of item {ids[strays[0]]}, which is not in labeled; "
            "give None for the parts that have no label yet, or leave out labeled"
        )
    taken = np.r_[labeled, named.get("pending", labeled)]
    is_free = np.zeros(len(ids), bool)
    is_free[named.get("candidates", owners)] = True
    is_free[taken] = False
    found = Items(ids, owners, np.flatnonzero(is_free))
    rows = found.parts_of(labeled) if pool.labels is None else pool.labeled
    return changed(
        pool,
        items=found,
        labeled=rows,
        pending=np.setdiff1d(np.r_[pool.pending, found.parts_of(taken)], rows),
        candidates=pool.candidates[is_free[owners[pool.candidates]]],
    )


def within_budget(pool: Pool, n: int | Budget) -> tuple[Pool, int]:
    """Return the pool with what ``n`` allows, and the most picks that it can get."""
    size, free, weights = count(pool.features), pool.candidates, pool.weights
    if (items := pool.items) is not None:
        if weights is not None:
            weights = items.sums(free, weights[free])
        size, free = len(items), items.candidates
    most, budget = open_budget(n, size, free, weights)
    return changed(pool, budget=budget), most


def _open_target(target: Data, features: Rows, metric: Metric) -> Rows:
    """Return the target's rows in the same form as the pool's, dense or sparse."""
    if not hasattr(target, "ndim"):
        target = as_array(target, "target")
    if target.shape[:1] == (0,):
        raise ValueError("target has no rows; give rows like those that the picks should serve")
    if isinstance(features, Points):
        return open_beside(features, target, "target")
    rows = open_rows(
        target.reshape(1, -1) if target.ndim == 1 else target,
        metric,
        None,
        name="target",
        sparse=True,
    )
    if rows.shape[1] != features.shape[1]:
        raise ValueError(f"target has {rows.shape[1]} columns, but X has {features.shape[1]}")
    return rows


def _scored_rows(name: str, count: int, size: int, listed: Indices | None) -> Indices:
    if listed is not None and count == len(listed):
        return listed
    if count == size:
        return np.arange(size)
    other = "" if listed is None else f" and there are {len(listed)} candidates"
    raise ValueError(
        f"{name} has {count} rows, but X has {size}{other}; its first axis must be the rows"
    )

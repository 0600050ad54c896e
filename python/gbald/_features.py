"""Data frames, and new rows of any kind, as features for ``select`` and ``fit``.

``io`` loads Arrow and ``deep`` loads torch, so each is imported only when it is needed.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gbald._checks import as_rows, is_frame
from gbald._typing import Data, Metric
from gbald._warnings import warn

if TYPE_CHECKING:
    from gbald.io import OpenedPool, Recipe


def as_features(
    X: Data, labels: Data = None, metric: Metric | None = None, items: Data = None
) -> tuple[Data, Recipe | None]:
    """Return the features of a data frame and their recipe. Anything else is returned as it is.

    A column of the frame that the ``labels`` or ``items`` were taken from is no feature.
    """
    if is_strings(X):
        raise TypeError(
            "X is a list of strings; put them in a data frame, in a column named 'text', or "
            "'smiles' for molecules"
        )
    if not is_frame(X):
        return X, None
    from gbald.io import frame_features

    return frame_features(X, labels, metric, items)


def metric_for(recipe: Recipe | None, given: Metric | None) -> Metric:
    """Return the metric that the user gave, or else the one that suits the features."""
    if given is not None:
        return given
    if recipe is None:
        return "euclidean"
    from gbald.io import own_metric

    return own_metric(recipe)


def with_unreadable(pending: Data | None, X: Data, recipe: Recipe | None) -> Data | None:
    """Add the rows whose SMILES cannot be parsed to the pending ones, so that none is picked."""
    if recipe is None:
        return pending
    from gbald.io import is_for_molecules, unreadable_rows

    if not is_for_molecules(recipe):
        return pending
    return np.union1d(as_rows(pending, "pending", len(X)), unreadable_rows(X))


def for_model(X: Data, recipe: Recipe | None) -> tuple[Data, Recipe | None]:
    """Return the features and the recipe that a model may know: those without rare terms."""
    if recipe is None:
        return X, None
    from gbald.io import without_rare_terms

    return without_rare_terms(X, recipe)


def is_strings(data: Data) -> bool:
    """Tell whether rows are a list or a flat array of strings, such as texts or SMILES."""
    is_flat = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_flat and len(data) > 0 and all(isinstance(item, str) for item in data)


def is_table(data: Data) -> bool:
    """Tell whether new rows are a data frame or the path of a file."""
    return is_frame(data) or isinstance(data, (str, os.PathLike))


def like(recipe: Recipe | None, data: Data) -> Data:
    """Return the features that a recipe makes of a data frame, a file or a list of texts."""
    if recipe is None:
        if isinstance(data, str | os.PathLike) or is_strings(data):
            raise TypeError(
                "the pool was given as plain numbers, so new rows must be numbers in the same "
                "columns, and cannot be a file's path or texts"
            )
        return data if hasattr(data, "columns") else as_features(data)[0]
    if is_table(data):
        return open_like(recipe, data).X
    from gbald.io import check_features, text_rows_like

    if is_strings(data):
        return text_rows_like(recipe, list(data), embed_items)
    check_features(recipe, data)
    return data


def target_like(recipe: Recipe | None, target: Data | None) -> Data | None:
    """Return the features of ``select``'s target. A column or array of texts is read as a list."""
    if target is None:
        return None
    is_column = is_frame(target) and not hasattr(target, "columns")
    if is_column or (isinstance(target, np.ndarray) and target.ndim == 1):
        target = np.asarray(target).tolist()
    try:
        return like(recipe, target)
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"target cannot be read as X was: {error}") from error


def open_like(recipe: Recipe, data: Data, **options: Any) -> OpenedPool:
    """Read new rows by a recipe, with their ids. The ``options`` are those of ``read_pool``."""
    from gbald.io import PoolOptions, open_rows_like

    rows = open_rows_like(recipe, data, PoolOptions(**options), embed_items)
    for message in rows.warnings:
        warn(message)
    return rows


def queries_like(recipe: Recipe | None, queries: list[str]) -> Data:
    """Return the features of texts to search a pool with, under its encoder's query prompt."""
    if recipe is None:
        return queries
    from gbald.io import text_rows_like

    return text_rows_like(recipe, queries, partial(embed_items, queries=True))


def embed_items(step: dict[str, Any], items: Sequence[Any], queries: bool = False) -> Data:
    """Embed texts or images in the way that the step of a recipe records."""
    from gbald.deep import embed_like

    return embed_like(step["encoder"], items, known=step.get("known"), queries=queries)

"""A pool's features and recipe as a model may know them: with no text and no rare term.

A model is saved with its recipe, and shared. So the words, pairs of words and levels of categories
that few rows have are taken out before it is fitted. Picks and searches still use all of them.

A model also gets a column for the gaps of each column of numbers. In the pool's own features a gap
looks like the median, which many rows may really have.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gbald._warnings import warn
from gbald._wording import name_some
from gbald.io._pools.features import join
from gbald.io._pools.pool import Recipe
from gbald.io._pools.steps import LEAST_ROWS, Step
from gbald.io._pools.words import common_terms


def without_rare_terms(X: Any, recipe: Recipe) -> tuple[Any, Recipe]:
    """Return the features that the new recipe makes of the same pool, and that recipe.

    If nothing but rare terms tells the rows apart, they are kept, and the recipe says so in
    ``has_rare_terms``. Such a model can predict, but must not be saved.
    """
    X, recipe = _with_gap_columns(X, recipe)
    parts, blocks, start = [], [], 0
    for part in recipe["parts"]:
        steps = []
        for step in part["steps"]:
            columns = slice(start, start + step["width"])
            start = columns.stop
            new, block = _without_text(step), None
            if "words" in step:
                new, block = common_terms(step, X[:, columns], part["weight"], LEAST_ROWS)
            elif "levels" in step:
                new, block = _common_levels(step, X[:, columns])
            if new["width"]:
                steps.append(new)
            blocks.append((columns, block))
        if steps:
            parts.append({**part, "steps": steps})
    if blocks and all(block is not None and not abs(block).sum() for _, block in blocks):
        return X, {**recipe, "has_rare_terms": True}
    for step in (step for part in parts for step in part["steps"] if step.get("words") == [""]):
        warn(
            f"no word of {name_some(step['columns'])} is in five rows, so the model uses only the "
            "other columns; add more rows to the pool, which need no labels"
        )
    if not parts:  # As for a pool of equal rows, there is then one column of zeros.
        no_steps = [{"weight": 1.0, "steps": []}]
        return np.zeros((X.shape[0], 1)), {**recipe, "width": 1, "parts": no_steps}
    if any(block is not None for _, block in blocks):
        pieces = [X[:, columns] if block is None else block for columns, block in blocks]
        X = sparse.hstack(pieces, "csr", X.dtype) if sparse.issparse(X) else np.hstack(pieces)
    width = sum(step["width"] for part in parts for step in part["steps"])
    return X, {**recipe, "width": width, "parts": parts}


def _with_gap_columns(X: Any, recipe: Recipe) -> tuple[Any, Recipe]:
    """Turn the ``gap_rows`` of the steps into further columns, which are the recipe's last part."""
    parts, gap_steps, columns, weight = [], [], [], 1.0
    for part in recipe["parts"]:
        steps = [dict(step) for step in part["steps"]]
        for step in steps:
            if bits := step.pop("gap_rows", None):
                packed = np.frombuffer(bytes.fromhex(bits), np.uint8)
                columns.append(np.unpackbits(packed, count=X.shape[0]))
                gap_steps.append(
                    {"kind": "gap", "columns": [], "of": step["columns"][0], "width": 1}
                )
                weight = part["weight"]
        parts.append({**part, "steps": steps})
    if not columns:
        return X, recipe
    parts.append({"weight": weight, "steps": gap_steps})
    X = join([X, np.column_stack(columns)], [1.0, weight])
    return X, {**recipe, "width": X.shape[1], "parts": parts}


def _without_text(step: Step) -> Step:
    """Drop the text of the pool by which an older file of embeddings recognises its encoder."""
    if step.get("known") and not step["known"].get("is_probe"):
        return {key: value for key, value in step.items() if key != "known"}
    return step


def _common_levels(step: Step, one_hot: Any) -> tuple[Step, Any]:
    """Return the step and its columns without the rare levels. None stands for the same columns."""
    counts: NDArray[np.int64] = np.asarray((one_hot != 0).sum(axis=0)).ravel()
    kept = np.flatnonzero(counts >= LEAST_ROWS)
    if len(kept) == len(counts):
        return step, None
    changes = {
        "width": len(kept),
        "levels": [step["levels"][place] for place in kept],
        "unlisted": 1 - int(counts[kept].sum()) / one_hot.shape[0],
    }
    return step | changes, one_hot[:, kept]

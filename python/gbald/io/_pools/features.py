"""Turns a pool's array and columns into the matrix that distances are measured on.

What was fitted is the recipe, which is plain JSON and makes the same features of new rows::

    {"version": 2, "width": 390, "text": True, "parts": [{"weight": 1.0, "steps": [...]}, ...]}

The parts are the words, the embeddings and the other columns, as far as there are any. ``text``
says whether bare texts can become rows. ``steps.py`` describes a step.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gbald._wording import count, name_some, quote
from gbald.io._pools.pool import OpenedPool, PoolOptions, Recipe
from gbald.io._pools.steps import (
    MAX_LEVELS,
    Step,
    Values,
    assemble,
    booleans_as_digits,
    fit_step,
    levels_of,
)
from gbald.io._pools.words import fit_words
from gbald.io._tables import Column, ValueReader, tidy
from gbald.kernels import metric_named

RECIPE_VERSION = 2
_NAMES_IN_A_NOTE = 40
_PARTS = {"words": "the words", "array": "the embedding", "vector": "the embedding"}
_OTHERS = "the other columns"


def grouped_notes(verdicts: Iterable[tuple[Column, str]]) -> list[str]:
    """Return one note for each verdict, naming the columns that share it."""
    groups: dict[str, list[str]] = defaultdict(list)
    for column, verdict in verdicts:
        groups[verdict].append(column.name)
    return [f"{verdict}: {name_some(names, _NAMES_IN_A_NOTE)}" for verdict, names in groups.items()]


def recipe_of(*parts: Sequence[Step], weights: Sequence[float] = (1.0,)) -> Recipe:
    """Return the recipe that has these steps in each part."""
    steps = [step for part in parts for step in part]
    has_encoder = any(step.get("encoder") for step in steps)
    return {
        "version": RECIPE_VERSION,
        "width": sum(step["width"] for step in steps) or 1,
        "text": has_encoder or any(step["kind"] == "words" for step in steps),
        "parts": [{"weight": w, "steps": list(s)} for w, s in zip(weights, parts, strict=True)],
    }


def upgraded(recipe: Recipe) -> Recipe:
    """Return the recipe of a saved model in today's version. It makes the same features."""
    if recipe["version"] > RECIPE_VERSION:
        raise ValueError("the model's features were made by a newer gbald; upgrade gbald.")
    if recipe["version"] == RECIPE_VERSION:
        return recipe
    parts = [
        {**part, "steps": [_step_from_version_1(step) for step in part["steps"]]}
        for part in recipe["parts"]
    ]
    return {**recipe, "version": RECIPE_VERSION, "parts": parts}


def _step_from_version_1(old: Step) -> Step:
    # "spelling" said whether the levels had kept their letter case. Both kinds now match.
    step = {key: value for key, value in old.items() if key != "spelling"}
    if "words" in step:
        step["splits_at_marks"] = True
    if "levels" in step:
        # Only a full list of levels can have left some out, and their share was not recorded.
        step["unlisted"] = 1.0 if len(step["levels"]) == MAX_LEVELS else 0.0
    return step


def texts_of(pool: OpenedPool, columns: Iterable[Column]) -> list[list[str]]:
    """Return the cells of text columns."""
    assert pool.table is not None
    return [list(map(tidy, pool.table.words(column))) for column in columns]


def add_features(pool: OpenedPool, options: PoolOptions) -> None:
    """Give a pool the features of its ``kinds``, beside its array if any, and their recipe."""
    fitted = [(pool.array_step, pool.X)] if pool.array_step else []
    cells_by_column, reader = _read_columns(pool, options)
    standardize = _is_to_be_standardised(options, cells_by_column)
    # Shifting a column, or dropping one that all rows share, would change Tanimoto distances.
    are_counts = not standardize and _is_metric_of_counts(options)
    if reader:
        fitted += _fit_columns(pool, cells_by_column, reader, standardize, are_counts)
    names = [*dict.fromkeys(_PARTS.values()), _OTHERS]
    parts: dict[str, list[tuple[Step, Values]]] = {name: [] for name in names}
    for step, cells in fitted:
        is_apart = standardize or step["kind"] in ("words", "array")
        parts[_PARTS.get(step["kind"], _OTHERS) if is_apart else _OTHERS].append((step, cells))
    parts = {name: part for name, part in parts.items() if part} or {_OTHERS: []}
    blocks = [assemble(part, len(pool)) for part in parts.values()]
    weights = [1.0] * len(blocks)
    if standardize and len(blocks) > 1:
        variances = [_total_variance(block) for block in blocks]
        first = variances[0]
        weights = [(first / own) ** 0.5 if first and own else 1.0 for own in variances]
        pool.notes.append(f"scaled to weigh the same, by total variance: {' and '.join(parts)}")
    pool.X = join(blocks, weights)
    if are_counts and not pool.array_step and _are_counts(pool.X) and pool.X.max() < 256:
        pool.X = pool.X.astype(np.uint8)
    pool.recipe = recipe_of(
        *([step for step, _ in part] for part in parts.values()), weights=weights
    )


def _is_metric_of_counts(options: PoolOptions) -> bool:
    return options.metric is not None and not metric_named(options.metric).euclidean


def _are_counts(values: Any) -> bool:
    """Say whether all values are whole numbers from 0 on. A gap counts as one."""
    return not sparse.issparse(values) and not ((values < 0) | (values % 1 > 0)).any()


def _is_to_be_standardised(options: PoolOptions, cells: dict[Column, Values]) -> bool:
    """Unless the user decides, numbers stay as they are where the metric compares counts."""
    if options.standardize is not None:
        return options.standardize
    if options.metric == "manhattan":  # Measurements in different units still need one scale.
        numbers = (values for values in cells.values() if isinstance(values, np.ndarray))
        return not all(map(_are_counts, numbers))
    return not _is_metric_of_counts(options)


def _read_columns(
    pool: OpenedPool, options: PoolOptions
) -> tuple[dict[Column, Values], ValueReader | None]:
    """Return the values of the columns that are not words, and what has read them."""
    if pool.table is None or not pool.kinds:
        return {}, None
    any_scale = options.standardize
    if any_scale is None:
        any_scale = not _is_metric_of_counts(options)
    reader = ValueReader(pool.table, options.decimal, any_scale=any_scale)
    cells: dict[Column, Values] = {}
    for column, kind in pool.kinds.items():
        # As a category, a bit that two rows both lack would make them more alike.
        digits = booleans_as_digits(column) if _is_metric_of_counts(options) else column
        if digits is not column and kind != "words":
            pool.kinds[column], cells[column] = "number", reader.read(digits, "number")
        elif kind != "words":
            cells[column] = levels_of(column) if kind == "category" else reader.read(column, kind)
    return cells, reader


def _fit_columns(
    pool: OpenedPool,
    cells_by_column: dict[Column, Values],
    reader: ValueReader,
    standardize: bool,
    keeps_constants: bool,
) -> list[tuple[Step, Values]]:
    fitted, verdicts, gaps = [], [], []
    wordy = [column for column, kind in pool.kinds.items() if kind == "words"]
    if wordy:
        texts = texts_of(pool, wordy)
        pool.inputs += texts
        vocabulary, rows = fit_words(texts)
        if not rows.nnz:
            raise ValueError(f"{pool.path} has no words in {name_some(c.name for c in wordy)}.")
        fitted.append(({"kind": "words", "columns": [c.name for c in wordy], **vocabulary}, rows))
        verdict = f"TF-IDF of {count(rows.shape[1], 'word')} and pairs (or see `gbald embed`)"
        verdicts += [(column, verdict) for column in wordy]
    for column, cells in cells_by_column.items():
        kind = pool.kinds[column]
        pool.inputs.append(cells)
        step, verdict = fit_step(kind, cells, standardize, keeps_constants)
        verdicts.append((column, verdict if step else "left out (constant)"))
        if "fill" in step and column in reader.styles:
            step["style"] = reader.styles[column]
        if step:
            fitted.append(({"kind": kind, "columns": [column.name], **step}, cells))
        if step.get("gaps"):
            gaps.append(f"{step['gaps']:,} in {quote(column.name)}")
    verdicts += [
        (c, "read with a decimal comma") for c, mark in reader.styles.items() if mark == ","
    ]
    pool.notes += grouped_notes(verdicts)
    if gaps:
        more = ", ..." if len(gaps) > _NAMES_IN_A_NOTE else ""
        listed = ", ".join(gaps[:_NAMES_IN_A_NOTE])
        pool.notes.append(f"missing cells filled with the median: {listed}{more}")
    return fitted


def _total_variance(block: Any) -> float:
    """Return the sum of the columns' variances, which is half the mean squared row distance."""
    if not sparse.issparse(block):
        return float(np.var(block[:: len(block) // 50_000 + 1], axis=0, dtype=float).sum())
    mean = np.bincount(block.indices, block.data) / block.shape[0]
    return max(float(np.square(block.data).sum(dtype=float) / block.shape[0] - mean @ mean), 0.0)


def join(blocks: Sequence[Any], weights: Sequence[float]) -> Any:
    """Return the weighted parts side by side, in the first one's precision. Sparse stays sparse."""
    if len(blocks) == 1:
        return blocks[0]
    kind = np.result_type(blocks[0].dtype, np.float32)
    blocks = [(block * weight).astype(kind) for block, weight in zip(blocks, weights, strict=True)]
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack(list(map(sparse.csr_matrix, blocks)), format="csr")
    return np.hstack(blocks)

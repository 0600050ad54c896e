"""Whether new rows are like the pool that a model was fitted to.

A model gives confident predictions for any numbers, so rows that were spelt, scaled or laid out in
another way than the pool are matched to it here, or refused.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gbald._checks import as_array
from gbald._wording import count, name_some, quote
from gbald.io._pools.pool import Recipe
from gbald.io._pools.steps import Step, is_standardised, level_of, levels_of, meaning_of
from gbald.io._tables import Column, Table, tidy

#: Fewer odd rows than this may be real outliers or new levels, even if there are no other rows.
_FEW_ROWS = 5
#: Numbers this many standard deviations from the pool's mean may be of another unit or column.
_FAR = 10
_SAMPLE_ROWS = 1000
#: A column with a mean this near to 0, and a scale this near to 1, is about its own feature.
_NEARLY_STANDARD = 0.25
_CLEAR_LOG_ODDS = 10


def match_levels(
    step: Step, table: Table, column: Column, warnings: list[str]
) -> pa.DictionaryArray:
    """Return each cell as the model's level that it spells, or as itself if there is none."""
    known = set(step["levels"])
    by_meaning = defaultdict(list)
    for level in step["levels"]:
        by_meaning[meaning_of(level)].append(level)

    def model_level(cell: str) -> str:
        # A saved model may list levels that today would be one, such as Red and red.
        for spelling in (tidy(cell), _in_lower_case(cell), level_of(cell)):
            if spelling in known:
                return spelling
        alike = by_meaning.get(meaning_of(cell), [])
        return alike[0] if len(alike) == 1 else level_of(cell)

    levels = levels_of(column, model_level)
    sizes = zip(levels.dictionary.to_pylist(), np.bincount(levels.indices).tolist(), strict=True)
    unknown = {level: size for level, size in sizes if level and level not in known}
    if not unknown:
        return levels
    table.words(column)  # The cause may be a wrong encoding, which this refuses.
    rows = sum(unknown.values())
    fault = f"the model knows no level {name_some(sorted(unknown))} of {quote(column.name)}"
    if rows >= _FEW_ROWS and rows / len(table) > step["unlisted"] + (1 - step["unlisted"]) / 2:
        raise ValueError(
            f"{table.path}: {fault}, which most rows have. Write the levels as the pool did "
            f"({name_some(filter(None, step['levels']))}) or, if they are new, empty those cells."
        )
    if not step["unlisted"]:  # Otherwise the pool had such rows too.
        warnings.append(f"{fault}, so it predicts {count(rows, 'row')} from the other columns")
    return levels


def _in_lower_case(cell: str) -> str:
    """Return the cell in lower case, unless it is a genotype such as AA."""
    level = level_of(cell)
    return tidy(cell.casefold()) if level == level.casefold() else level


def check_range(
    step: Step, table: Table, column: Column, values: NDArray[Any], warnings: list[str]
) -> None:
    """Refuse numbers that are mostly far beyond the pool's, as when their unit has changed."""
    if not is_standardised(step):
        return
    limit = max(_FAR, step.get("reach", 0)) * step["scale"]
    far = int(np.sum(abs(values - step["mean"]) > limit))
    if far <= np.sum(~np.isnan(values)) / 2:
        return
    fault = f"{quote(column.name)} is far from the pool's values in most rows"
    # New rows are expected to have later dates than the pool's.
    if far >= _FEW_ROWS and step["kind"] != "date":
        raise ValueError(
            f"{table.path}: {fault}. Check its unit and its place or, to predict without it, "
            "empty its cells."
        )
    warnings.append(f"{fault}, so the model has to extrapolate")


def check_array(recipe: Recipe, rows: Any) -> None:
    """Refuse an array that holds a table's own numbers, where the model takes its features."""
    steps = [step for part in recipe["parts"] for step in part["steps"]]
    if not any("levels" in step or is_standardised(step) for step in steps):
        return
    if not isinstance(rows, (np.ndarray, list, tuple)) and not hasattr(rows, "detach"):
        return
    cells = as_array(rows, "X_new")
    has_width = cells.shape[1:] == (recipe["width"],)
    if has_width and cells.dtype.kind in "biuf" and _are_features(recipe, cells[:_SAMPLE_ROWS]):
        return
    names = name_some((name for step in steps for name in step["columns"]), 20)
    raise ValueError(
        f"the model takes a table of {names}, and turns it into {recipe['width']:,} features. "
        "X_new is an array, and does not look like those features but like the table's own "
        "numbers; pass a data frame or a file with these columns"
    )


def _are_features(recipe: Recipe, cells: NDArray[Any]) -> bool:
    """Say whether categories are one-hot, and numbers are likelier standardised than not."""
    start = 0
    log_odds_of_own = 0.0
    readings_differ = False
    for part in recipe["parts"]:
        for step in part["steps"]:
            block = cells[:, start : start + step["width"]].astype(float)
            features = block / part["weight"]
            start += step["width"]
            if "levels" in step and not _is_one_hot(features):
                return False
            if is_standardised(step):
                mean, scale = step["mean"], step["scale"]
                as_own = -np.square((block - mean) / scale) / 2 - np.log(scale)
                as_features = -np.square(features) / 2 - np.log(part["weight"])
                log_odds_of_own += np.nansum(as_own - as_features)
                readings_differ |= max(abs(mean), abs(scale - 1)) > _NEARLY_STANDARD
    return log_odds_of_own <= (0 if readings_differ else _CLEAR_LOG_ODDS)


def _is_one_hot(block: NDArray[Any]) -> bool:
    is_one = np.isclose(block, 1, atol=1e-2)
    return bool((is_one | (block == 0)).all() and (is_one.sum(axis=1) <= 1).all())

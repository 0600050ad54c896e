"""How one column becomes features.

A step is plain JSON: the ``kind``, the names of its ``columns``, the ``width`` of its features, and
what was fitted: ``fill``, ``mean``, ``scale`` and the ``style`` of its numbers or dates; or
``levels``, a vocabulary or an ``encoder``.
"""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gbald._wording import count
from gbald.io._tables import MISSING, Column, tidy

#: Rarer levels of a category get no column of their own.
MAX_LEVELS = 64
_BLOCK_ROWS = 8192
_GENOTYPE = re.compile(r"(?:(.)\1)+")
_SWITCHES = ("true", "false", "yes", "no")

#: A column as it was read: numbers, vectors or levels.
Values = Any
Step = dict[str, Any]


def levels_of(column: Column, version: int) -> pa.DictionaryArray:
    """Return each cell's level. Letter case matters only in genotypes such as AA, Aa and aa."""

    def level(cell: str) -> str:
        folded = cell.casefold()
        is_word = folded in _SWITCHES or (version > 1 and not _GENOTYPE.fullmatch(folded))
        return "" if folded in MISSING else tidy(folded if is_word else cell)

    levels = pa.array(map(level, column.coded.dictionary.to_pylist()), pa.string())
    return levels.dictionary_encode().take(column.coded.indices)


def fit_step(kind: str, cells: Values, standardize: bool) -> tuple[Step, str]:
    """Return what is fitted, which is nothing for a constant, and the words for it in a note."""
    if kind == "vector":
        width = cells.shape[1]
        return {"width": width}, f"embedding of {width:,} numbers, as it is"
    if kind == "category":
        # Two levels lie at a squared distance of 2, as two standardised numbers do on average.
        counts = Counter(
            dict(zip(cells.dictionary.to_pylist(), np.bincount(cells.indices), strict=True))
        )
        levels = [level for level, _ in counts.most_common(MAX_LEVELS)]
        details = [count(len(counts) - ("" in counts), "level")]
        details += [f"and one for {count(counts[''], 'missing cell')}"] * ("" in counts)
        details += [f"of which the {MAX_LEVELS} most common are kept"] * (len(counts) > MAX_LEVELS)
        step = {"width": len(levels), "levels": levels} if len(levels) > 1 else {}
        return step, f"categories, one-hot ({', '.join(details)})"
    gaps = np.isnan(cells)
    known = cells[~gaps] if gaps.any() else cells
    if not len(known) or (low := known.min()) == (high := known.max()):
        return {}, ""
    # A power of two changes no digit, and keeps the squares of huge or tiny numbers in range.
    unit = 2.0 ** max(int(np.frexp(max(-low, high))[1]) - 1, -1000)
    # Without gaps the fill serves only later tables, so a spread of the cells will do.
    fill = np.median(known[:: 1 if gaps.any() else len(known) // _BLOCK_ROWS + 1] / unit)
    filled = cells / unit
    filled[gaps] = fill
    mean, scale = (filled.mean() * unit, filled.std() * unit) if standardize else (0, 1)
    step = {"fill": float(fill * unit), "mean": float(mean), "scale": float(scale)}
    verdict = f"{kind}s, {'standardised' if standardize else 'as they are'}"
    return {"width": 1, **step}, verdict


def is_standardised(step: Step) -> bool:
    """Say whether a step shifts and scales its column."""
    return (step.get("mean", 0), step.get("scale", 1)) != (0, 1)


def _block(step: Step, cells: Values) -> NDArray[Any]:
    if "levels" in step:
        return np.asarray(np.arange(step["width"])[:, None] == cells).T
    if "fill" in step:
        filled = np.where(gaps, step["fill"], cells) if (gaps := np.isnan(cells)).any() else cells
        return np.asarray((filled - step["mean"]) / step["scale"])[:, None]
    return np.asarray(cells).reshape(-1, step["width"])


def _places(levels: list[str], cells: pa.DictionaryArray) -> NDArray[np.int32]:
    places = pc.index_in(cells.dictionary, pa.array(levels, pa.string())).fill_null(-1)
    return np.asarray(places.take(cells.indices))


def assemble(parts: list[tuple[Step, Values]], size: int) -> Any:
    """Return the steps' features side by side. Rows that are all alike get one column of zeros."""
    if len(parts) == 1 and parts[0][0]["kind"] in ("vector", "array", "words"):
        return parts[0][1]
    types = [np.dtype("f4") if "levels" in step else cells.dtype for step, cells in parts]
    ends = np.cumsum([0, *(step["width"] for step, _ in parts)])
    matrix = np.empty((size, ends[-1] or 1), np.result_type(*set(types) or {float}))
    parts = [(s, _places(s["levels"], cells) if "levels" in s else cells) for s, cells in parts]
    for first in range(0, size, _BLOCK_ROWS):  # a block's columns are filled while it is in cache
        rows = slice(first, first + _BLOCK_ROWS)
        block = np.zeros_like(matrix[rows], order="F")
        for (step, cells), start, end in zip(parts, ends, ends[1:], strict=False):
            block[:, start:end] = _block(step, cells[rows])
        matrix[rows] = block
    return matrix

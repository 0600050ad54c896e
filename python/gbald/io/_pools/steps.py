"""How one column becomes features.

A step is plain JSON. It has a ``kind``, the names of its ``columns``, the ``width`` of its
features, and what was fitted:

- Numbers and dates have ``mean`` and ``scale``, the ``fill`` for their ``gaps``, the ``style`` that
  they were written in, and ``reach``, a bound on how many times ``scale`` they lie from ``mean``.
  If there are several gaps, ``gap_rows`` has a bit for each row of the pool, in hexadecimal.
- A model's recipe has a step of kind ``"gap"`` in place of ``gap_rows``. Its feature is 1 where the
  column that it is ``of`` has a gap.
- Categories have ``levels``, and ``unlisted``, the share of the rows with other levels.
- Molecules have the ``radius`` of their fingerprints (see ``molecules.py``).
- Words have a vocabulary (see ``words.py``), and embedded texts or images an ``encoder``.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gbald._wording import count
from gbald.io._tables import FULL_WIDTH, MISSING, Column, parse_number, tidy

#: Rarer levels of a category get no column of their own.
MAX_LEVELS = 64
#: A model knows a word, a level or a column's gaps only if this many rows of the pool have them.
LEAST_ROWS = 5
_BLOCK_ROWS = 8192
_GENOTYPE = re.compile(r"(?:(.)\1)+")
_SWITCHES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

#: A column as it was read: numbers, vectors or levels.
Values = Any
Step = dict[str, Any]


def level_of(cell: str) -> str:
    """Return a cell's level, which ignores full-width letters and a full stop after a word.

    It ignores letter case too, except in genotypes such as AA, Aa and aa.
    """
    level = tidy(cell).translate(FULL_WIDTH)
    if level.count(".") == 1 and level.endswith(".") and level[-2:-1].isalpha():
        level = level[:-1]
    folded = level.casefold()
    if folded in MISSING:
        return ""
    return level if _GENOTYPE.fullmatch(folded) else tidy(folded)


def meaning_of(cell: str) -> float | str:
    """Return a key that 01, 1, 1.0 and true share, since programs rewrite one as another."""
    level = level_of(cell)
    number = parse_number(level, ".")
    return _SWITCHES.get(level, level) if number is None else number


def levels_of(column: Column, level: Callable[[str], str] = level_of) -> pa.DictionaryArray:
    """Return the level of each cell of a column."""
    levels = pa.array(map(level, column.coded.dictionary.to_pylist()), pa.string())
    return levels.dictionary_encode().take(column.coded.indices)


def booleans_as_digits(column: Column) -> Column:
    """Return a column of true and false as one of 1 and 0. Any other is returned itself."""
    if not column.is_text:
        return column
    digits = {"true": "1", "false": "0"}
    levels = {cell.lower() for cell in column.coded.dictionary[:10].to_pylist()} - MISSING
    if not levels or not levels <= digits.keys():
        return column
    return Column(column.name, [digits.get(cell.lower(), cell) for cell in column.text()])


def fit_step(
    kind: str, cells: Values, standardize: bool, keeps_constants: bool
) -> tuple[Step, str]:
    """Return what is fitted, which is nothing for a column to leave out, and words for a note."""
    if kind == "vector":
        width = cells.shape[1]
        return {"width": width}, f"embedding of {width:,} numbers, as it is"
    if kind == "category":
        return _fit_levels(cells)
    verdict = f"{kind}s, {'standardised' if standardize else 'as they are'}"
    return _fit_numbers(cells, standardize, keeps_constants), verdict


def _fit_levels(cells: pa.DictionaryArray) -> tuple[Step, str]:
    """Two levels lie at a squared distance of 2, as two standardised numbers do on average."""
    sizes = np.bincount(cells.indices).tolist()
    counts = Counter(dict(zip(cells.dictionary.to_pylist(), sizes, strict=True)))
    levels = [level for level, _ in counts.most_common(MAX_LEVELS)]
    details = [count(len(counts.keys() - {""}), "level")]
    if "" in counts:
        details.append(f"and one for {count(counts[''], 'missing cell')}")
    if len(counts) > MAX_LEVELS:
        details.append(f"of which the {MAX_LEVELS} most common are kept")
    unlisted = 1 - sum(counts[level] for level in levels) / len(cells)
    step = {"width": len(levels), "levels": levels, "unlisted": unlisted}
    return step if len(levels) > 1 else {}, f"categories, one-hot ({', '.join(details)})"


def _fit_numbers(cells: NDArray[np.float64], standardize: bool, keeps_constants: bool) -> Step:
    is_gap = np.isnan(cells)
    gaps = int(is_gap.sum())
    known = cells[~is_gap] if gaps else cells
    if not len(known):
        return {}
    low, high = known.min(), known.max()
    if low == high and not keeps_constants:
        return {}
    # Dividing by a power of two changes no digit, and keeps huge or tiny squares in range.
    unit = 2.0 ** max(int(np.frexp(max(-low, high))[1]) - 1, -1000)
    # Without gaps the fill serves only later tables, so a sample of the cells will do.
    sample = known if gaps else known[:: len(known) // _BLOCK_ROWS + 1]
    fill = np.median(sample / unit)
    step: Step = {"width": 1, "fill": float(fill * unit), "gaps": gaps, "mean": 0.0, "scale": 1.0}
    if gaps >= LEAST_ROWS:
        step["gap_rows"] = np.packbits(is_gap).tobytes().hex()
    if standardize:
        filled = cells / unit
        filled[is_gap] = fill
        mean, scale = filled.mean(), filled.std()
        furthest = max(high / unit - mean, mean - low / unit) / scale
        # The reach is rounded up to a power of two, so that it gives away no row's value.
        reach = 2.0 ** math.ceil(math.log2(furthest))
        step |= {"mean": float(mean * unit), "scale": float(scale * unit), "reach": reach}
    return step


def is_standardised(step: Step) -> bool:
    """Say whether a step shifts and scales its column."""
    return (step.get("mean", 0), step.get("scale", 1)) != (0, 1)


def _block(step: Step, cells: Values) -> NDArray[Any]:
    if "levels" in step:
        return np.asarray(np.arange(step["width"])[:, None] == cells).T
    if "fill" in step:
        is_gap = np.isnan(cells)
        filled = np.where(is_gap, step["fill"], cells) if is_gap.any() else cells
        return np.asarray((filled - step["mean"]) / step["scale"])[:, None]
    return np.asarray(cells).reshape(-1, step["width"])


def _places(levels: list[str], cells: pa.DictionaryArray) -> NDArray[np.int32]:
    places = pc.index_in(cells.dictionary, pa.array(levels, pa.string())).fill_null(-1)
    return np.asarray(places.take(cells.indices))


def assemble(parts: list[tuple[Step, Values]], size: int) -> Any:
    """Return the steps' features side by side. Rows that are all alike get one column of zeros."""
    if len(parts) == 1 and parts[0][0]["kind"] in ("vector", "array", "words", "molecule"):
        return parts[0][1]
    types = [np.dtype("f4") if "levels" in step else cells.dtype for step, cells in parts]
    ends = np.cumsum([0, *(step["width"] for step, _ in parts)])
    matrix = np.empty((size, ends[-1] or 1), np.result_type(*set(types) or {float}))
    parts = [(s, _places(s["levels"], cells) if "levels" in s else cells) for s, cells in parts]
    for first in range(0, size, _BLOCK_ROWS):  # A block's columns are filled while it is cached.
        rows = slice(first, first + _BLOCK_ROWS)
        block = np.zeros_like(matrix[rows], order="F")
        for (step, cells), start, end in zip(parts, ends, ends[1:], strict=False):
            block[:, start:end] = _block(step, cells[rows])
        matrix[rows] = block
    return matrix

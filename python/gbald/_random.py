"""Random draws keyed by seed and row, so that they do not depend on order or chunking."""

import numpy as np

from gbald._selection import largest
from gbald._typing import Floats, Indices

#: The stream of the samples that need not be independent of each other. Each of them is a prefix
#: of one random order, so a single pass over a file can fetch them all.
COMMON = "radius"

_CACHED_ROWS = 1 << 15


def row_uniforms(seed: int, rows: Indices, purpose: str) -> Floats:
    """One uniform number in (0, 1) a row. Draws for different purposes are independent."""
    key = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    uniforms = np.empty(len(rows))
    for start in range(0, len(rows), _CACHED_ROWS):
        bits = rows[start : start + _CACHED_ROWS].astype(np.uint64)
        # SplitMix64, evaluated at each row's position in the stream.
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits += key
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
        bits >>= np.uint64(12)
        uniforms[start : start + _CACHED_ROWS] = (bits.view(np.int64) + 0.5) * 2.0**-52
    return uniforms


def sample_rows(seed: int, rows: Indices, size: int, purpose: str = COMMON) -> Indices:
    """Up to ``size`` distinct entries of ``rows``, in random order."""
    return rows[largest(row_uniforms(seed, rows, purpose), size)]


def priority_sample(seed: int, rows: Indices, weights: Floats, size: int) -> tuple[Indices, Floats]:
    """Up to ``size`` of the ascending ``rows``, with weights that keep every sum unbiased.

    Priority sampling keeps the rows with the largest weight / uniform, and raises their weights
    to the first priority that was left out.
    """
    if len(rows) <= size:
        return rows, weights
    priorities = weights / (1 - row_uniforms(seed, rows, COMMON))
    best = largest(priorities, size + 1)
    keep = np.sort(best[:-1])
    return rows[keep], np.maximum(weights[keep], priorities[best[-1]])

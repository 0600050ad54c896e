"""Random draws keyed by seed and row, so that they do not depend on order or chunking."""

import numpy as np

from gbald._selection import largest
from gbald._typing import Array, Floats, Indices

#: The stream of the samples that need not be independent of each other. Each of them is a prefix
#: of one random order, so a single pass over a file can fetch them all.
COMMON = "radius"

_CACHED_ROWS = 1 << 15
_STEP = np.uint64(0x9E3779B97F4A7C15)


def row_uniforms(seed: int, rows: Indices, purpose: str) -> Floats:
    """One uniform number in (0, 1) a row. Draws for different purposes are independent."""
    key = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    uniforms = np.empty(len(rows))
    for start in range(0, len(rows), _CACHED_ROWS):
        bits = rows[start : start + _CACHED_ROWS].astype(np.uint64)
        # SplitMix64, evaluated at each row's position in the stream.
        bits *= _STEP
        bits += key
        mix_bits(bits)
        bits >>= np.uint64(12)
        uniforms[start : start + _CACHED_ROWS] = (bits.view(np.int64) + 0.5) * 2.0**-52
    return uniforms


def mix_bits(bits: Array) -> Array:
    """SplitMix64's scrambling, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


class CoreRandom:
    """The C++ core's generator, so that another back end can make the same draws."""

    def __init__(self, seed: int) -> None:
        self._key, self._drawn = mix_bits(np.array([seed], np.uint64)), 0

    def uniforms(self, count: int) -> Floats:
        return (self._next(count) >> np.uint64(11)) * 2.0**-53

    def below(self, size: int) -> int:
        return int(self._next(1)[0]) % size

    def spread(self, size: int, count: int) -> Indices:
        """Up to ``count`` ascending numbers below ``size``, from as many equal stretches."""
        if count >= size:
            return np.arange(size)
        starts = np.arange(count + 1, dtype=np.int64) * size // count
        offsets = self._next(count) % np.diff(starts).astype(np.uint64)
        return starts[:-1] + offsets.astype(np.int64)

    def _next(self, count: int) -> Array:
        steps = np.arange(self._drawn + 1, self._drawn + count + 1, dtype=np.uint64)
        self._drawn += count
        return mix_bits(steps * _STEP + self._key)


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

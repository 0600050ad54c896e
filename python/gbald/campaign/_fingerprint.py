"""The fingerprint of a pool: a hash of the values that make each row that row.

It covers values and not bytes, so saving a table in another way or editing a column that is not
used does not change it.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence

import numpy as np

from gbald._source import Source, as_source
from gbald._typing import Array
from gbald.io import Column, OpenedPool, Values, tidy

_BLOCK_BYTES = 1 << 24


def identifying_values(source: OpenedPool) -> list[Values]:
    """Return the columns of values that the fingerprint covers."""
    texts = [[tidy(cell) for cell in column.text()] for column in identifying_texts(source)]
    return [*source.values, *texts]


def identifying_texts(source: OpenedPool) -> list[Column]:
    """Return the shown columns, if nothing else ties the rows of a table to those of an array."""
    return [] if source.id_column or source.kinds else source.shown


def type_name(values: Values) -> str:
    """Return "text", or NumPy's name for the type of the numbers."""
    return "text" if isinstance(values, list) else values.dtype.newbyteorder("<").str


def fingerprint(columns: list[Values], size: int, types: Sequence[str]) -> str:
    """Hash the first ``size`` rows. Appending can widen floats, so they are cast to ``types``."""
    digest = hashlib.sha256()
    for position, values in enumerate(columns):
        if isinstance(values, list):
            digest.update(json.dumps(values[:size]).encode())
            continue
        kind = type_name(values)
        earlier_kind = types[position] if position < len(types) else ""
        if kind.startswith("<f") and earlier_kind.startswith("<f"):
            kind = earlier_kind
        digest.update(f"{kind}{values.shape[1:]}".encode())
        left = size
        for block in _blocks(values):
            with np.errstate(over="ignore"):
                digest.update(np.ascontiguousarray(block[:left], dtype=kind).data)
            left -= len(block)
            if left <= 0:
                break
    return digest.hexdigest()


def _blocks(values: Array | Source) -> Iterator[Array]:
    if (source := as_source(values)) is not None:
        return source.blocks()
    array = np.asarray(values)
    return iter(np.array_split(array, min(len(array), array.nbytes // _BLOCK_BYTES + 1)))

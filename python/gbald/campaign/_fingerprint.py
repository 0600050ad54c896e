"""The fingerprint of a pool: a hash of the values that make each row that row.

It covers values and not bytes, so saving a table in another way or editing a column that is not
used does not change it.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence

import numpy as np

from gbald._random import mix_bits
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


def row_hashes(source: OpenedPool) -> Array:
    """Return a 64-bit hash of each row's identifying values, which recognises it after a move.

    Numbers are hashed as float32, so that a column which has been widened gives the same hashes.
    """
    hashes = np.zeros(len(source), np.uint64)
    for values in identifying_values(source):
        if isinstance(values, list):
            digests = (hashlib.blake2b(ascii(cell).encode(), digest_size=8) for cell in values)
            own = np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")
        else:
            own = np.concatenate([_hashes_of_numbers(block) for block in _blocks(values)])
        hashes = mix_bits(hashes + own)
    return hashes.view(np.int64)


def _hashes_of_numbers(block: Array) -> Array:
    rows = block.reshape(len(block), -1)
    if rows.dtype != np.uint64:  # These are the hashes of sparse rows, and are kept as they are.
        with np.errstate(over="ignore"):
            floats = rows.astype(np.float32) + np.float32(0)  # Adding 0 turns -0.0 into 0.0.
        rows = np.where(np.isnan(floats), np.float32(np.nan), floats).view(np.uint32)
    columns = np.arange(1, rows.shape[1] + 1, dtype=np.uint64) << np.uint64(32)
    return mix_bits(rows + columns).sum(axis=1, dtype=np.uint64)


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

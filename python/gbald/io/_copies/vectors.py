"""Which rows of numbers are the same, and how near two embeddings must be to be copies."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gbald._source import as_source
from gbald._typing import Array, Data, Indices, Metric
from gbald.kernels import open_points, pairwise_distances, runtime

#: Stands for the row that is repeated by a row which repeats none.
NO_ROW = -1
#: Embeddings are copies within this share of the usual cosine distance between two of them. Some
#: encoders put all their vectors close together, so no fixed radius suits them all.
_SHARE_OF_USUAL_DISTANCE = 0.025
_SAMPLE_ROWS, _BLOCK_ROWS = 512, 4096
_FEWEST_COLUMNS = 32
#: No column of an embedding holds more than this share of the variance.
_LARGEST_SHARE = 0.25
#: An encoder gives the same input vectors within this cosine distance, whatever the batch.
_ROUNDING = 1e-6


def embedding_radius(X: Data) -> float:
    """Return the cosine distance within which these rows are copies, or 0 if they are no embedding.

    In measurements, counts and pixels a small difference may be all that tells two rows apart.
    """
    if sparse.issparse(X) or X.dtype.kind != "f" or math.prod(X.shape[1:]) < _FEWEST_COLUMNS:
        return 0.0
    rows = np.unique(np.linspace(0, X.shape[0] - 1, _SAMPLE_ROWS).astype(np.int64))
    sample = np.unique(_take(X, rows), axis=0)
    sample = sample[sample.any(axis=1)]  # An empty text may have been given a row of zeros.
    lengths = np.linalg.norm(sample, axis=1)
    if len(sample) < 2 or not np.isfinite(lengths).all():
        return 0.0
    variances = sample.var(axis=0)
    levels = (np.diff(np.sort(sample, axis=0), axis=0) != 0).sum(axis=0) + 1
    is_continuous = np.quantile(levels, 0.1) > len(sample) / 4
    is_even = variances.max() <= _LARGEST_SHARE * variances.sum()
    is_direction = (sample < 0).mean() > 0.1 or np.allclose(lengths, 1, atol=0.01)
    if not (is_continuous and is_even and is_direction):
        return 0.0
    distances = pairwise_distances(sample, metric="cosine")[np.triu_indices(len(sample), 1)]
    return float(f"{_SHARE_OF_USUAL_DISTANCE * np.median(distances):.2g}")


def first_near(
    X: Data, rows: Indices, against: Data | None, radius: float, metric: Metric, progress: bool
) -> Indices:
    """Return for each of ``rows`` the first row within the radius, or ``NO_ROW``.

    It is a row of ``against`` if that is given, and otherwise an earlier one of ``rows``. A row of
    zeros has no cosine, so under that metric it is near no row.
    """
    if metric != "cosine":
        return _first_near(X, rows, against, radius, metric, progress)
    X, own = _without_zeros(X)
    against, others = (None, own) if against is None else _without_zeros(against)
    found, places = np.full(len(rows), NO_ROW), np.flatnonzero(np.isin(rows, own))
    if len(places) and len(others):
        near = _first_near(X, np.searchsorted(own, rows[places]), against, radius, metric, progress)
        found[places] = np.where(near == NO_ROW, NO_ROW, others[near])
    return found


def _without_zeros(X: Data) -> tuple[Data, Indices]:
    """Return the rows that are not all zeros, and their numbers."""
    if sparse.issparse(X):
        rows = np.unique(X.nonzero()[0]).astype(np.int64)
    else:
        is_used = [block.reshape(len(block), -1).any(axis=1) for block in _blocks(X)]
        rows = np.flatnonzero(np.concatenate(is_used))
    return (X if len(rows) == X.shape[0] else X[rows]), rows


def _first_near(
    X: Data, rows: Indices, against: Data | None, radius: float, metric: Metric, progress: bool
) -> Indices:
    with runtime(None, progress, "Copies") as run:
        points = open_points(X, metric, run, name="the pool")
        square = points.metric.squared_radius(radius)
        if against is not None:
            others = open_points(against, metric, run, name="the other file")
            parts = points.take(rows).parts()
            return np.concatenate([others.first_within(part, square) for _, part in parts])
        places = points.take(rows).originals(square)
    return np.where(places == np.arange(len(rows)), NO_ROW, rows[places])


def row_codes(arrays: Sequence[Data]) -> Indices:
    """Return a number for each row of these arrays, which is the same for rows of equal values."""
    floats = [X.dtype for X in arrays if X.dtype.kind == "f"]
    # A copy that was saved with fewer digits is still a copy.
    kind = min(floats, key=lambda own: own.itemsize, default=np.dtype(np.int64))
    is_sparse = any(map(sparse.issparse, arrays))
    digests = bytearray()
    for X in arrays:
        for data in _sparse_rows(X, kind) if is_sparse else _dense_rows(X, kind):
            digests += hashlib.sha256(data).digest()[:16]
    return np.unique(np.frombuffer(digests, "V16"), return_inverse=True)[1].astype(np.int64)


def _dense_rows(X: Data, kind: np.dtype[Any]) -> Iterator[Any]:
    for block in _blocks(X):
        # Adding 0 turns -0.0 into 0.0.
        yield from np.ascontiguousarray(block, kind.newbyteorder("=")) + kind.type(0)


def _sparse_rows(X: Data, kind: np.dtype[Any]) -> Iterator[bytes]:
    rows = sparse.csr_matrix(X, dtype=kind).sorted_indices()
    columns = rows.indices.astype(np.int64)
    for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
        yield columns[start:end].tobytes() + rows.data[start:end].tobytes()


def _blocks(X: Data) -> Iterator[Array]:
    if (source := as_source(X)) is not None:
        return source.blocks()
    return (X[first : first + _BLOCK_ROWS] for first in range(0, len(X), _BLOCK_ROWS))


def are_the_same(X: Data, rows: Indices, other: Data, other_rows: Indices) -> NDArray[np.bool_]:
    """Say for each pair of embeddings whether they are the same, apart from rounding."""
    is_same = np.zeros(len(rows), bool)
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        a, b = _take(X, rows[block]), _take(other, other_rows[block])
        is_same[block] = np.square(a - b).sum(axis=1) <= 2 * _ROUNDING * np.square(a).sum(axis=1)
    return is_same


def _take(X: Data, rows: Indices) -> Array:
    taken = X[rows].toarray() if sparse.issparse(X) else X[rows]
    return np.asarray(taken, float).reshape(len(rows), -1)

"""What a model reads: ``Points``, or a SciPy CSR matrix, which is never made dense."""

import copy
import math
import weakref
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, get_args

import numpy as np

from gbald import kernels
from gbald._checks import MAX_DENSIFIED_CELLS, as_floats, as_matrix, check_choice, check_row_count
from gbald._model.threads import one_thread
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.kernels import Points, Runtime, metric_named, open_points

#: ``Points`` or a CSR matrix. SciPy has no types to name the second by.
Rows = Any
#: Scaled rows, as a NumPy array or a CSR matrix.
Matrix = Any

_Result = TypeVar("_Result")

#: A sparse matrix of up to this many columns is treated as its dense self.
DENSE_COLUMNS = 1024

_LARGEST = 1e15
_BLOCK_CELLS = 1 << 22


def open_rows(
    X: Data,
    metric: Metric,
    run: Runtime | None,
    *,
    name: str = "X",
    sparse: bool | None = None,
    **how: bool,
) -> Rows:
    """Check ``X``. Unless ``sparse`` says which, a wide or large sparse matrix stays sparse.

    Anything else goes to ``open_points``, with the options ``how``.
    """
    if sparse is None:
        sparse = hasattr(X, "tocsr") and (
            X.shape[-1] > DENSE_COLUMNS or math.prod(X.shape) > MAX_DENSIFIED_CELLS
        )
    if not sparse:
        return open_points(X, metric, run, name=name, **how)
    from scipy.sparse import csr_matrix

    check_choice(metric, "metric", get_args(Metric))
    matrix: Any = X  # The caller's own matrix caches has_canonical_format for later calls.
    if not isinstance(matrix, csr_matrix):
        matrix = csr_matrix(X if hasattr(X, "tocsr") else as_matrix(X, name))
    check_row_count(matrix.shape[0], name)
    if matrix.dtype not in (np.float32, np.float64):
        matrix = csr_matrix((as_floats(matrix.data, name), matrix.indices, matrix.indptr), X.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    lowest = -_LARGEST if metric_named(metric).allows_negatives else 0
    if not lowest <= matrix.data.min(initial=0) <= matrix.data.max(initial=0) <= _LARGEST:
        cell = ((matrix.data >= lowest) & (matrix.data <= _LARGEST)).argmin()
        also = "" if lowest else f", and the {metric} metric takes no negative value"
        row = np.searchsorted(matrix.indptr, cell, "right") - 1
        raise ValueError(
            f"{name} has {matrix.data[cell]} in row {row}, column {matrix.indices[cell]}; values "
            f"must be finite and within {_LARGEST:g}{also}"
        )
    if metric == "cosine":  # A text with no known word stays a row of zeros.
        lengths = np.repeat(np.sqrt(square_lengths(matrix)), np.diff(matrix.indptr))
        data = (matrix.data / lengths.clip(1e-300)).astype(matrix.dtype)
        matrix = csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)
    matrix = copy.copy(matrix)  # A new object, since `remembered` would miss a change to X.
    matrix.metric = metric_named(metric)
    return matrix


def metric_of(rows: Rows) -> kernels.Metric:
    """Return the metric of rows from ``open_rows``. Any other sparse matrix is Euclidean."""
    return getattr(rows, "metric", metric_named("euclidean"))


def is_sparse(rows: Rows | Matrix) -> bool:
    return hasattr(rows, "indptr")


def square_lengths(matrix: Matrix) -> Floats:
    if is_sparse(matrix):
        return np.asarray(matrix.astype(np.float64, copy=False).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", matrix, matrix)


def square_distances(a: Matrix, b: Matrix) -> Floats:
    if not is_sparse(a):
        squares = a @ b.T
    elif b.shape[0] * b.shape[1] <= _BLOCK_CELLS:  # A product with a dense matrix is much faster.
        squares = a.astype(b.dtype, copy=False) @ b.T.toarray(order="C")
    else:
        squares = (a @ b.T).toarray()
    squares *= -2
    squares += square_lengths(a).astype(squares.dtype)[:, None]
    squares += square_lengths(b).astype(squares.dtype)
    return squares.clip(0, out=squares)


def stack_rows(top: Matrix, bottom: Matrix) -> Matrix:
    from scipy import sparse

    return sparse.vstack([top, bottom], "csr") if is_sparse(top) else np.vstack([top, bottom])


def first_copies(matrix: Matrix) -> Indices:
    """For each row, the position of the first row that equals it.

    Rows are compared by one random projection, which serves sparse rows too.
    """
    with one_thread():
        projections = matrix @ np.random.default_rng(0).normal(size=matrix.shape[1])
    rounded = projections.astype(np.float32)  # BLAS may sum two equal rows in different orders.
    _, firsts, groups = np.unique(rounded, return_index=True, return_inverse=True)
    return firsts[groups]


def nearest(nodes: Matrix, k: int, queries: Matrix | None, like: Rows) -> tuple[Indices, Floats]:
    """``Points.neighbors`` among ``nodes``, on the host, with the threads of ``like``."""
    if not is_sparse(nodes):
        points = open_points(nodes) if is_sparse(like) else like.at(nodes)
        return points.neighbors(k, None if queries is None else points.at(queries))

    def search(rows: Matrix) -> Floats:
        squares = square_distances(rows, nodes)
        near = np.argpartition(squares, wanted - 1, axis=1)[:, :wanted]
        near = np.take_along_axis(near, np.take_along_axis(squares, near, 1).argsort(axis=1), 1)
        return np.stack([near, np.sqrt(np.take_along_axis(squares, near, 1))], axis=1)

    wanted = k + 1 if queries is None else k  # A node finds itself first, and is dropped below.
    found = per_row(nodes if queries is None else queries, search, count(nodes))[:, :, -k:]
    return found[:, 0].astype(np.int64), found[:, 1]


def remembered(compute: Callable[[Rows, int], _Result]) -> Callable[[Rows, int], _Result]:
    """Keep ``compute(rows, seed)`` while the rows live, for every fit and strategy that asks."""
    known: dict[tuple[int, int], _Result] = {}

    @wraps(compute)
    def recall(rows: Rows, seed: int) -> _Result:
        if (key := (id(rows), seed)) not in known:
            known[key] = compute(rows, seed)
            weakref.finalize(rows, known.pop, key, None)
        return known[key]

    return recall


def count(rows: Rows) -> int:
    return len(rows) if isinstance(rows, Points) else int(rows.shape[0])


def take(rows: Rows, positions: Indices) -> Rows:
    if isinstance(rows, Points):
        return rows.take(positions)
    taken = rows[positions]
    taken.metric = metric_of(rows)
    return taken


def project(rows: Rows, origin: Floats, directions: Floats) -> Floats:
    """``(rows - origin) @ directions.T`` as finite float32, whatever the other rows."""
    if isinstance(rows, Points):
        values = rows.project(origin, directions)
    else:
        with one_thread():
            values = rows @ directions.T - (directions * origin).sum(axis=1)
    return np.nan_to_num(values, copy=False).clip(-1e30, 1e30).astype(np.float32, copy=False)


def per_row(rows: Rows, compute: Callable[[Rows], Array], width: int) -> Array:
    """``compute`` over blocks of the rows, where it needs ``width`` numbers for each."""
    blockwise = partial(_blockwise, compute, width)
    return rows.per_row(blockwise) if isinstance(rows, Points) else blockwise(rows)


def _blockwise(compute: Callable[[Rows], Array], width: int, rows: Rows) -> Array:
    size, step = count(rows), max(_BLOCK_CELLS // max(width, 1), 1)
    if size <= step:
        return compute(rows)
    blocks = (np.arange(start, min(start + step, size)) for start in range(0, size, step))
    return np.concatenate([compute(take(rows, block)) for block in blocks])

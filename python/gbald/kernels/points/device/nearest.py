"""Exact neighbours.

A query keeps the rows with the least lower bounds, and measures those that might be among its
nearest. It is done if the last bound that it kept is beyond its k-th distance. If not, it is
searched again with float64 bounds and a longer list, until it is.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from gbald.kernels.points.device.bounds import Bounds, bounds_between
from gbald.kernels.points.device.rows import Rows, first_copies, pair_squares

#: What a query needs for each row on its list: bounds, row numbers, distances, and sorts of them.
_LISTED_BYTES = 256
_GROUP = 32


def nearest(rows: Rows, queries: Rows, k: int) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """For each run of queries, their (queries, k) nearest rows and squared distances."""
    if not len(queries):
        return
    coarse, fine = bounds_between(rows, queries, coarse=True), None
    for part in rows.work.slices(len(queries), _query_bytes(coarse, _list_length(k))):
        block, keep = queries[part], _list_length(k)
        found, squares, doubtful = _search(rows, block, k, coarse, keep)
        while len(doubtful):
            if fine is None:
                fine, kept = (
                    bounds_between(rows, queries, coarse=False),
                    _without_excess_copies(rows, k),
                )
            left = []
            for some in rows.work.slices(len(doubtful), _query_bytes(fine, min(keep, len(kept)))):
                again = doubtful[some]
                near, squares[again], still = _search(rows[kept], block[again], k, fine, keep)
                found[again] = kept[near]
                left.append(again[still])
            doubtful, keep = torch.cat(left), 8 * keep
        yield part, found, squares


def closest(rows: Rows, queries: Rows) -> tuple[Tensor, Tensor]:
    """Each query's nearest row, and the squared distance to it. There must be a query."""
    _, found, squares = zip(*nearest(rows, queries, 1), strict=True)
    return torch.cat(found)[:, 0], torch.cat(squares)[:, 0]


def _list_length(k: int) -> int:
    return 2 * k + 16


def _query_bytes(bounds: Bounds, keep: int) -> int:
    return _LISTED_BYTES * keep + 8 * bounds.row_bytes


def _search(
    rows: Rows, queries: Rows, k: int, bounds: Bounds, keep: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The nearest of each query's ``keep`` likeliest rows, and the queries that are in doubt."""
    lower, listed = _likeliest(rows, queries, bounds, min(keep, len(rows)))
    squares = rows.work.full(tuple(listed.shape), math.inf, torch.float64)
    squares[:, :k] = pair_squares(queries, rows[listed[:, :k].flatten()]).view(-1, k)
    within = lower[:, k:] <= bounds.reach(squares[:, :k].amax(dim=1, keepdim=True))
    query, place = within.nonzero(as_tuple=True)
    squares[query, k + place] = pair_squares(queries[query], rows[listed[query, k + place]])

    listed, order = listed.sort(dim=1)  # Ties go to the lower row.
    squares, order = squares.gather(1, order).sort(dim=1, stable=True)
    found, squares = listed.gather(1, order[:, :k]), squares[:, :k].clone()
    if keep >= len(rows):
        return found, squares, query[:0]
    return found, squares, (lower[:, -1] <= bounds.reach(squares[:, -1])).nonzero()[:, 0]


def _likeliest(rows: Rows, queries: Rows, bounds: Bounds, keep: int) -> tuple[Tensor, Tensor]:
    """Each query's ``keep`` least lower bounds, ascending, and their rows."""
    left = bounds.sketch(queries, -1, left=True)
    lower, listed = left[:, :0], rows.work.full((len(queries), 0), 0, torch.int64)
    for part in rows.work.slices(len(rows), 4 * bounds.row_bytes):
        values, columns = _least_in_tile(rows[part], left, bounds, keep)
        values, order = torch.cat([lower, values], dim=1).sort(dim=1)
        listed = torch.cat([listed, columns + part.start], dim=1).gather(1, order[:, :keep])
        lower = values[:, :keep]
    return lower, listed


def _least_in_tile(tile: Rows, left: Tensor, bounds: Bounds, keep: int) -> tuple[Tensor, Tensor]:
    keep = min(keep, len(tile))
    levels = int(math.log(max(len(tile) / keep / 2, 1), _GROUP))
    right = bounds.sketch(tile, -1, left=False, multiple=8 * _GROUP**levels)

    def least(some: slice) -> tuple[Tensor, Tensor]:
        values = bounds.product(left[some], right)
        values[:, len(tile) :] = math.inf
        return _least(values, keep, levels)

    runs = tile.work.slices(len(left), 2 * bounds.pair_bytes * len(right) + _LISTED_BYTES * keep)
    values, columns = zip(*map(least, runs), strict=True)
    return torch.cat(values), torch.cat(columns)


def _least(values: Tensor, keep: int, levels: int) -> tuple[Tensor, Tensor]:
    """The ``keep`` least of each row's values, and their columns.

    They lie in the groups of columns with the least minima. Those cost one read, where a selection
    from all columns costs many.
    """
    if levels == 0:
        return values.topk(keep, dim=1, largest=False, sorted=False)
    grouped = values.view(len(values), _GROUP, -1)
    _, groups = _least(grouped.amin(dim=1), keep, levels - 1)
    inside = grouped.gather(2, groups[:, None, :].expand(-1, _GROUP, -1)).flatten(1)
    least, places = _least(inside, keep, 0)
    return least, places // keep * grouped.shape[2] + groups.gather(1, places % keep)


def _without_excess_copies(rows: Rows, k: int) -> Tensor:
    """All rows but the copies beyond a row's first k, which are nobody's neighbours."""
    first, order = first_copies(rows).sort(stable=True)
    rank = rows.work.arange(0, len(rows)) - torch.searchsorted(first, first)
    return order[rank < k].sort().values

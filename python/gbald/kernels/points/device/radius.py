"""Exact searches within a radius. A ``Ruler`` settles nearly all pairs, and float64 the rest."""

import torch

from gbald._typing import Indices
from gbald.kernels.points.base import NearPairs
from gbald.kernels.points.blockwise import LoosePairs, sorted_pairs
from gbald.kernels.points.device.rows import Rows, pair_squares
from gbald.kernels.points.device.ruler import SLACK, UNDERFLOW, Ruler
from gbald.kernels.points.device.workspace import fetch


def pairs_within(rows: Rows, queries: Rows, square: float, most: int) -> NearPairs | None:
    parts: list[LoosePairs] = []
    count = 0
    for some, part, tile in Ruler(rows).tiles(queries):
        query, row = (tile <= square * (1 + SLACK) + UNDERFLOW).nonzero(as_tuple=True)
        query, row = query + some.start, row + part.start
        squares = pair_squares(queries[query], rows[row])
        near = squares <= square
        parts.append((fetch(query[near]), fetch(row[near]), fetch(squares[near])))
        count += len(parts[-1][0])
        if count > most:
            return None
    return sorted_pairs(parts, len(queries))


def first_within(rows: Rows, queries: Rows, square: float) -> Indices:
    lowest = rows.work.full((len(queries),), len(rows), torch.int64)
    for some, part, tile in Ruler(rows).tiles(queries):
        near = tile <= square * (1 + SLACK) + UNDERFLOW
        query, row = (near & (tile >= square * (1 - SLACK) - UNDERFLOW)).nonzero(as_tuple=True)
        near[query, row] = pair_squares(queries[some][query], rows[part][row]) <= square
        numbers = torch.where(near, rows.work.arange(part.start, part.stop), len(rows))
        lowest[some] = torch.minimum(lowest[some], numbers.amin(dim=1))
    return fetch(torch.where(lowest < len(rows), lowest, -1))

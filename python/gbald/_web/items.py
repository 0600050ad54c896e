"""Rows of the pool as the page shows them: their cells, their images, and a search of them."""

from __future__ import annotations

import functools
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gbald._web.number_formats import as_displayed
from gbald.campaign import Workspace
from gbald.io import IMAGE_COLUMN, OpenedPool

#: What the page is told of one row, as JSON.
Item = dict[str, Any]
#: The longest side of an image in pixels: in a list or a grid, while labelling, and enlarged.
IMAGE_SIZES = {"small": 400, "normal": 1600, "full": 8000}
#: A cell this long is a text to read, even in a pool whose features are not made from it.
_LONG_CELL = 80


def items(workspace: Workspace, rows: Sequence[int]) -> list[Item]:
    """Return each row's id and shown cells. ``main`` names the cells that are its text."""
    source = workspace.source
    cells = source.cells(rows)
    has_images, unreadable = source.has_pictures, set(source.unreadable)
    if source.image_folder:
        cells.pop(IMAGE_COLUMN, None)
    for column in source.shown:
        if column.name in cells:
            cells[column.name] = as_displayed(column, rows, cells[column.name])
    read_by_model = [name for name in cells if name in _text_columns(source)]
    found = []
    for place, row in enumerate(rows):
        fields = {name: column[place] for name, column in cells.items()}
        long_texts = [name for name, cell in fields.items() if len(cell) >= _LONG_CELL]
        is_lone_cell = len(fields) == 1 and not has_images
        found.append(
            {
                "row": row,
                "id": source.ids[row],
                "revision": workspace.revision,
                "image": has_images and row not in unreadable,
                "fields": list(fields.items()),
                "main": list(fields) if is_lone_cell else read_by_model or long_texts,
            }
        )
    return found


def _text_columns(source: OpenedPool) -> set[str]:
    """Return the columns whose words or embeddings are features."""
    words = {column.name for column, kind in source.kinds.items() if kind == "words"}
    embedded = (
        source.array_step.get("columns", []) if source.array_step and not source.smiles else []
    )
    return words.union(embedded)


def image(source: OpenedPool, row: int, size: str) -> bytes:
    """Return a row's picture as a JPEG. It is decoded, so no other kind of file can be served."""
    if size not in IMAGE_SIZES:
        raise ValueError(f"the size must be one of {', '.join(IMAGE_SIZES)}.")
    picture, data = source.picture(row, IMAGE_SIZES[size]), io.BytesIO()
    picture.save(data, "JPEG", quality=95, subsampling=0)
    return data.getvalue()


def matching_rows(source: OpenedPool, words: str) -> list[int]:
    """Return the row with this id, then the rows whose shown cells hold every word."""
    if not words.split():
        return []
    ids = pa.array(source.ids[:], pa.large_string())
    columns = [ids, *(column.cells for column in source.shown)]
    has_all = np.ones(len(ids), bool)
    for word in words.split():
        found = (pc.match_substring(cells, word, ignore_case=True) for cells in columns)
        has_all &= np.asarray(functools.reduce(pc.or_, found))
    is_named = np.asarray(pc.equal(ids, words.strip()))
    return [*np.flatnonzero(is_named).tolist(), *np.flatnonzero(has_all & ~is_named).tolist()]

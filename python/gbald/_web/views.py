"""The pool and the status as plain values, for the page to show."""

from __future__ import annotations

import functools
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gbald._tasks import as_task
from gbald._web.seats import Card
from gbald.campaign import Snapshot, State, Status, tally
from gbald.io import IMAGE_COLUMN, OpenedPool, decode_image

_LONGEST_SIDE = 1600


def items(source: OpenedPool, cards: Sequence[Card], review: bool = False) -> list[dict[str, Any]]:
    """Return what is shown of these rows."""
    cells = source.cells([card.row for card in cards])
    has_images = bool(source.image_folder) and cells.pop(IMAGE_COLUMN, None) is not None
    return [
        {
            "row": card.row,
            "id": source.ids[card.row],
            "image": has_images,
            "fields": [[name, column[place]] for name, column in cells.items()],
            "suggestions": [{"label": name, "chance": chance} for name, chance in card.suggestions],
            "review": review,
            "label": card.label,
            "answers": [{"by": name, "label": label} for name, label in card.answers],
        }
        for place, card in enumerate(cards)
    ]


def image(source: OpenedPool, row: int) -> bytes:
    """Return a row's picture as a JPEG. It is decoded, so no other kind of file can be served."""
    folder = source.image_folder
    paths = source.cells([row]).get(IMAGE_COLUMN) if folder and row < len(source.ids) else None
    if not (folder and paths) or ".." in Path(paths[0]).relative_to(folder).parts:
        raise ValueError(f"the pool has no image for row {row}.")
    picture, data = decode_image(Path(paths[0]).read_bytes()), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(data, "JPEG", quality=95, subsampling=0)
    return data.getvalue()


def matching(source: OpenedPool, words: str) -> list[int]:
    """Return the row with this id, then the rows whose shown cells hold every word."""
    ids = pa.array(source.ids[:], pa.large_string())
    columns = [ids, *(column.cells for column in source.shown)]
    has_all = np.full(len(ids), bool(words.split()))
    for word in words.split():
        found = (pc.match_substring(cells, word, ignore_case=True) for cells in columns)
        has_all &= np.asarray(functools.reduce(pc.or_, found))
    is_named = np.asarray(pc.equal(ids, words.strip()))
    return [*np.flatnonzero(is_named).tolist(), *np.flatnonzero(has_all & ~is_named).tolist()]


def overview(
    now: Snapshot, status: Status | None, state: State, classes: list[str]
) -> dict[str, Any]:
    """Return the kind of answer and the progress. ``state`` and ``classes`` may be newer."""
    settings, counts = now.settings, tally(state.labels.values())
    others = [name for name in classes if name != settings.find]
    is_screening = settings.find and settings.task.one_class_per_row and len(others) == 1
    return {
        "name": now.workspace.folder.resolve().name,
        "task": settings.task.name,
        "screening": [settings.find, *others] if is_screening else None,
        "classes": classes,
        "closed": settings.closed,
        "rows": now.workspace.size,
        "labeled": len(state.labels.keys() | state.disputed),
        "skipped": len(state.skipped),
        "disputed": len(now.contested),
        "counts": sorted(([name, counts[name]] for name in classes), key=lambda pair: -pair[1]),
        "hint": status.hint if status else "",
        "estimate": status and _estimate(status),
    }


def _estimate(status: Status) -> dict[str, str]:
    sure = f"{status.confidence:.0%} confidence"
    if search := status.search:
        detail = f"or more, at {sure}; {search.found:,} found"
        return {"title": "Recall", "figure": f"{search.assured:.0%}", "detail": detail}
    title, form = ("Accuracy", ".0%") if as_task(status.task).has_classes else ("Mean error", ".3g")
    if status.estimates is None:
        audit = status.unfinished[-1] if status.unfinished else None
        back = f"; {audit.back} of its {audit.rows} rows are done" if audit else ""
        return {"title": title, "figure": "", "detail": f"An audit will tell{back}."}
    value, low, high = (format(number, form) for number in status.estimates.model)
    detail = f"{low} to {high} at {sure}, when the last audit was drawn"
    return {"title": title, "figure": value, "detail": detail}

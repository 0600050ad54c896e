"""What a batch's file holds: a sheet, or Label Studio tasks."""

from __future__ import annotations

import json
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gbald._files import write_text
from gbald._tasks import Label
from gbald.campaign._store import Settings
from gbald.io import (
    CAMPAIGN_COLUMN,
    ID_KEY,
    IMAGE_COLUMN,
    ROW_KEY,
    Choices,
    OpenedPool,
    beside,
    campaign_name,
    keep_beside,
    labelstudio,
    table_bytes,
)

#: The model's label for some rows, and its confidence.
Suggestions = Mapping[int, tuple[Label, float | None]]
_FIXED_COLUMNS = ("row", "id", CAMPAIGN_COLUMN, "labeller", "label")


def sheet_header(shown: Sequence[str]) -> tuple[str, ...]:
    """Return the column names of a plain sheet."""
    shown_names = beside(_FIXED_COLUMNS, dict.fromkeys(shown, ()))
    return ("row", "id", *shown_names, CAMPAIGN_COLUMN, "label")


@dataclass(frozen=True)
class Content:
    """The rows of a batch, and what labellers are told about them."""

    source: OpenedPool
    rows: list[int]
    settings: Settings
    #: The revision of the pool, which the row numbers belong to.
    revision: int
    classes: list[str]
    labeller: str
    #: More columns to read, such as the present label of a row under review.
    columns: Mapping[str, Sequence[Any]]

    def sheet(self, suffix: str) -> bytes:
        """Return a sheet. Each line names the campaign and the labeller: files get renamed."""
        size, settings = len(self.rows), self.settings
        columns: dict[str, Sequence[Any]] = {
            "row": self.rows,
            "id": [self.source.ids[row] for row in self.rows],
            **beside((*_FIXED_COLUMNS, *self.columns), self.source.cells(self.rows)),
            **self.columns,
            CAMPAIGN_COLUMN: [campaign_name(settings.identity, self.revision)] * size,
        }
        if self.labeller:
            columns["labeller"] = [self.labeller] * size
        columns["label"] = [""] * size
        is_strict = settings.closed and settings.task.one_class_per_row
        choices = Choices("label", list(dict.fromkeys([*self.classes, "skip"])), is_strict)
        return table_bytes(suffix, columns, choices if self.classes else None)

    def tasks(
        self, config: Path, suggestions: Suggestions, image_url: str | None, notes: list[str]
    ) -> bytes:
        """Return Label Studio tasks, and write their labelling config."""
        kind, contents = self._task_contents(image_url, notes)
        settings, tasks = self.settings, []
        for place, row in enumerate(self.rows):
            data = {
                ID_KEY: self.source.ids[row],
                ROW_KEY: row,
                CAMPAIGN_COLUMN: campaign_name(settings.identity, self.revision),
                kind: contents[place],
                **{name: cells[place] for name, cells in self.columns.items()},
            }
            tasks.append(labelstudio.task(data, kind, suggestions.get(row)))
        text = labelstudio.config(kind, settings.task, self.classes, closed=settings.closed)
        if config.is_file() and config.read_bytes() != text.encode():
            notes.append(f"kept the other config that was there as {keep_beside(config)}")
        write_text(config, text)
        notes.append(f"the labelling config for these tasks is {config}")
        return (json.dumps(tasks, ensure_ascii=False, indent=1) + "\n").encode()

    def _task_contents(self, image_url: str | None, notes: list[str]) -> tuple[str, list[str]]:
        """Return whether the tasks show a text or an image, and each one's text or address."""
        source, folder = self.source, self.source.image_folder
        shown = source.cells(self.rows)
        if folder and IMAGE_COLUMN in shown:
            prefix = image_url
            if prefix is None:
                prefix = labelstudio.LOCAL_FILES + urllib.parse.quote(folder.name)
                notes.append(
                    f"for the images to load, serve local files from {folder.parent} and add "
                    f"{folder} as a local storage; or pass `image_url=`"
                )
            paths = [Path(path).relative_to(folder).as_posix() for path in shown[IMAGE_COLUMN]]
            return "image", _addresses(prefix, paths)
        if image_url is not None:
            if len(shown) != 1:
                raise ValueError("`image_url=` needs one shown column, with the images' paths.")
            (paths,) = shown.values()
            if not image_url:  # The column holds whole addresses.
                return "image", paths
            return "image", _addresses(image_url, paths)
        shown = shown or {"id": [source.ids[row] for row in self.rows]}
        if len(shown) == 1 and source.shown:
            return "text", next(iter(shown.values()))
        rows = (zip(shown, cells, strict=True) for cells in zip(*shown.values(), strict=True))
        return "text", ["\n".join(f"{name}: {cell}" for name, cell in row) for row in rows]


def _addresses(prefix: str, paths: list[str]) -> list[str]:
    return [f"{prefix.rstrip('/')}/{urllib.parse.quote(path)}" for path in paths]

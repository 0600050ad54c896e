"""A study's report: one HTML page and one CSV file, from its saved results alone."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gbald._files import write_text
from gbald._plots import Block, Table, render_page
from gbald.experiments._engine import Results, load_results
from gbald.experiments._reports import views
from gbald.experiments._reports.league import league_tables
from gbald.io import write_csv

_COLUMNS = ("group", "arm", "seed", "labels", "measure", "value")
#: Saved studies name their views, so a name and its options must stay once released.
_VIEWS: dict[str, Callable[..., Iterator[Block]]] = {
    "curves": views.curves,
    "acceleration": views.acceleration,
    "summary": views.summary,
    "lead": views.lead,
    "labels_needed": views.labels_needed,
    "checkpoints": views.checkpoints,
    "start_and_end": views.start_and_end,
    "penalty": views.penalty,
    "detection": views.detection,
    "seconds": views.seconds,
    "league": league_tables,
}


def write_report(folder: str | os.PathLike[str], name: str) -> Path:
    """Write ``NAME.html`` and ``NAME.csv`` beside a study's results, and return the page's path.

    It needs neither the data nor torch. Unfinished runs are counted and left out.
    """
    results = load_results(folder, name)
    page = Path(folder, f"{results.name}.html")
    lead = status(results)
    write_text(page, render_page(results.title, lead, [*blocks_of(results), _settings(results)]))
    text, rows = io.StringIO(), list(_score_rows(results))
    write_csv(text, {column: [row[i] for row in rows] for i, column in enumerate(_COLUMNS)})
    write_text(page.with_suffix(".csv"), text.getvalue())
    return page


def blocks_of(results: Results) -> list[Block]:
    """Return the tables and plots that the study declares."""
    blocks: list[Block] = []
    for view in results.views if results.finished_runs() else ():
        options = dict(view)
        kind = options.pop("view")
        if kind not in _VIEWS:
            raise ValueError(f"{results.name} asks for the unknown view {kind!r}; upgrade gbald")
        blocks += _VIEWS[kind](results, **options)
    return blocks


def tables_of(results: Results) -> list[Table]:
    """Return the study's tables alone."""
    return [block for block in blocks_of(results) if isinstance(block, Table)]


def status(results: Results) -> str:
    """Say how much of the study has been run, and whether its figures can be relied on."""
    finished = sum(run.finished for run in results.runs)
    if finished == len(results.runs):
        text = f"All {finished} runs are finished."
    else:
        text = f"{finished} of {len(results.runs)} runs are finished; the others are left out."
    if results.settings.get("scale") == "tiny":
        text += " The tiny scale is only a smoke test: its figures say nothing about the methods."
    return text


def settings_table(title: str, settings: Mapping[str, Any]) -> Table:
    """Return the settings as a table, with lists written as ``--set`` takes them."""
    rows = [
        [name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)]
        for name, value in settings.items()
    ]
    return Table(title, ["", "value"], rows)


def _settings(results: Results) -> Table:
    versions: dict[str, set[str]] = {}
    for run in results.runs:
        for sitting in run.versions:
            for package, version in sitting.items():
                versions.setdefault(package, set()).add(version)
    packages = {f"{package} version": sorted(seen) for package, seen in versions.items()}
    return settings_table("Settings", results.settings | packages)


def _score_rows(results: Results) -> Iterator[list[object]]:
    scoring = results.settings.get("scoring", "accuracy")
    for run in (run for run in results.runs if run.finished):
        who = [run.group, run.arm, run.seed]
        n_labels = 0
        for record in run.rounds:
            n_labels += len(record.get("picks", ()))
            for n, score in record.get("scores", ()):
                yield [*who, n, scoring, score]
            for judge, scores in record.get("judged", {}).items():
                yield from ([*who, n, f"{scoring} of {judge}", score] for n, score in scores)
            if "seconds" in record:
                yield [*who, n_labels, "seconds", record["seconds"]]
            for name in ("precision", "recall", "f1") if "f1" in record else ():
                yield [*who, record["found"], f"{record['setting']} {name}", record[name]]

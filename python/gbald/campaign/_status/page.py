"""A campaign's status as one HTML page, with plots and examples."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path

from gbald._files import derived_from, write_text
from gbald._plots import (
    Block,
    Examples,
    Plot,
    Table,
    any_script,
    new_figure,
    picks_map,
    render_page,
)
from gbald._wording import count, quote
from gbald.campaign._search import Search
from gbald.campaign._snapshot import Snapshot
from gbald.campaign._status.best import Best, best_plot, number_text
from gbald.campaign._status.measuring import Status
from gbald.campaign._status.stopping import SETTLED
from gbald.campaign._status.wording import findings, headline, tables
from gbald.io import OpenedPool, check_folder, classes_in

_BLUE, _GREY = "#0072b2", "#6b6b6b"
_EXAMPLE_LETTERS, _PICTURE_PIXELS, _MOLECULE_PIXELS = 200, 160, 330
_HELD_OUT_NOTE = "Each row is predicted without its own label. Picked rows are harder than most."


def check_page_path(path: Path) -> None:
    """Refuse, before any work is done, a page that cannot be written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"cannot write the page to {path}: use the extension .html.")
    check_folder(path)


def write_page(path: Path, now: Snapshot, status: Status) -> None:
    """Write the status as one self-contained page."""
    folder, source = now.workspace.folder, now.workspace.source
    sentences = [f"{k}: {v}".replace("`", "") for k, v in findings(status, folder).items()]
    blocks: list[Block] = []
    if status.search:
        blocks.append(_recall_curve(status.search, status.rows))
    elif status.best and status.best.rows:
        blocks.append(best_plot(now, status.best))
        if source.has_pictures:
            blocks.append(_pictures_of_best(status.best, source))
    elif status.changes:
        blocks.append(_changes(status))
    if status.weak_classes:
        rows = [[c.name, f"{c.found:,}", f"{c.rows:,}"] for c in status.weak_classes]
        blocks.append(Table("Weak classes", ["class", "found", "rows"], rows, _HELD_OUT_NOTE))
    if status.confusions:
        blocks.append(_confusions(status, source))
    names = {row: "; ".join(classes_in(label)) or "labelled" for row, label in now.labels.items()}
    pending, metric = list(now.state.pending), now.settings.metric
    chart = picks_map(source.X, names, pending, "pending", "", metric, numbered=False)
    blocks += [Plot("Map of the pool", chart), *tables(status)]
    lead = "\n".join([headline(status), *sentences])
    with any_script():
        page = render_page(f"Campaign {folder.resolve().name}", lead, blocks)
    with derived_from(source.image_folder):
        write_text(path, page)


def _confusions(status: Status, source: OpenedPool) -> Examples:
    groups = {
        f"{quote(pair.label)} taken for {quote(pair.guess)}: {count(pair.rows, 'row')}": [
            (f"id {source.ids[row]}", _example(source, row)) for row in pair.examples
        ]
        for pair in status.confusions
    }
    return Examples("Confused pairs", groups, "Either the model or the label is wrong.")


def _pictures_of_best(best: Best, source: OpenedPool) -> Examples:
    pictures = [
        (f"id {found.id}: {number_text(found.value)}", _example(source, found.row))
        for found in best.rows
    ]
    return Examples("Pictures of the best rows", {f"The {best.goal} value first": pictures})


def _example(source: OpenedPool, row: int) -> str | bytes:
    """Return a row's picture, or else the start of what a labeller sees of it."""
    cells = {name: cell for name, (cell,) in source.cells([row]).items()}
    with contextlib.suppress(OSError, ValueError):
        pixels = _MOLECULE_PIXELS if source.smiles else _PICTURE_PIXELS
        source.picture(row, pixels).save(jpeg := io.BytesIO(), "jpeg", quality=90)
        return jpeg.getvalue()
    if len(cells) == 1:
        (text,) = cells.values()
    else:
        text = "; ".join(f"{name}: {cell}" for name, cell in cells.items())
    return text if len(text) <= _EXAMPLE_LETTERS else text[:_EXAMPLE_LETTERS] + "…"


def _recall_curve(search: Search, size: int) -> Plot:
    figure = new_figure(7.0, 3.0)
    ax = figure.add_subplot()
    found = [*range(search.found + 1), search.found]
    ax.step([0, *search.curve, search.read], found, where="post", color=_BLUE, clip_on=False)
    ax.set(xlabel=f"rows read, of {size:,}", ylabel="found", xlim=(0, None), ylim=(0, None))
    ax.spines[["top", "right"]].set_visible(False)
    return Plot("Recall curve", figure, "The curve flattens as the relevant rows run out.")


def _changes(status: Status) -> Plot:
    figure = new_figure(7.0, 3.0)
    ax = figure.add_subplot()
    labels = [change.labels_after for change in status.changes]
    shares = [100 * change.share for change in status.changes]
    ax.plot(labels, shares, marker="o", color=_BLUE, clip_on=False)
    ax.axhline(100 * SETTLED, linestyle="--", color=_GREY, label=f"settled: under {SETTLED:.0%}")
    top = 1.2 * max(*shares, 200 * SETTLED)
    ax.set(xlabel="labels", ylabel="predictions changed (%)", xticks=labels, ylim=(0, top))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper right")
    return Plot("When to stop", figure)

"""The status of a search for the best values: the best rows so far, and what each round found."""

from __future__ import annotations

import bisect
import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gbald._plots import Plot, Table, new_figure
from gbald._wording import count, quote
from gbald.campaign._snapshot import Snapshot

#: How many of the best rows are listed, and how many of the latest rounds.
_LISTED = 10
_SHOWN_COLUMNS, _CELL_LETTERS = 3, 80
#: The plot leaves out poor values that lie this many interquartile ranges beyond the middle half.
_FAR = 5


class BestRow(NamedTuple):
    """A measured row, and the batch that it came back in."""

    row: int
    id: str
    value: float
    batch: int
    #: What its sheet showed in the first columns, such as its SMILES.
    cells: dict[str, str]


class Round(NamedTuple):
    """What a batch found. The values that a campaign began with are batch 0."""

    batch: int
    measured: int
    median: float
    best: float
    best_so_far: float


class Best(NamedTuple):
    """Whether the ``"highest"`` or ``"lowest"`` values are sought, and what has been found."""

    goal: str
    rows: list[BestRow]
    rounds: list[Round]


def find_best(now: Snapshot) -> Best:
    """Return the best rows, with the earlier of two equal ones first, and the rounds."""
    sign, source = now.settings.direction, now.workspace.source
    best_of = max if sign > 0 else min
    measured = _values_by_batch(now)
    rounds: list[Round] = []
    for batch, values in measured.items():
        best = best_of(values.values())
        so_far = best_of(best, rounds[-1].best_so_far) if rounds else best
        median = float(np.median(list(values.values())))
        rounds.append(Round(batch, len(values), median, best, so_far))

    every = ((row, v, batch) for batch, values in measured.items() for row, v in values.items())
    top = heapq.nlargest(_LISTED, every, key=lambda found: sign * found[1])
    columns = source.cells([row for row, _, _ in top])
    names = list(columns)[:_SHOWN_COLUMNS]
    rows = [
        BestRow(row, source.ids[row], value, batch, {name: columns[name][place] for name in names})
        for place, (row, value, batch) in enumerate(top)
    ]
    return Best("highest" if sign > 0 else "lowest", rows, rounds)


def _values_by_batch(now: Snapshot) -> dict[int, dict[int, float]]:
    """Return the rows' values by batch, in order.

    A row that was never handed out counts with the last batch before its first value.
    """
    starts = [batch.step for batch in now.batches]
    numbers = [0, *(batch.number for batch in now.batches)]
    batch_of: dict[int, int] = {}
    for step, row, label in now.events:
        if label is not None:
            batch_of.setdefault(row, numbers[bisect.bisect(starts, step)])
    for number, picks in now.picks.items():
        batch_of |= {pick.row: number for pick in picks if pick.is_answered and not pick.is_second}
    found: dict[int, dict[int, float]] = defaultdict(dict)
    for row, label in now.labels.items():
        assert isinstance(label, float)
        found[batch_of.get(row, 0)][row] = label
    return dict(sorted(found.items()))


def number_text(value: float) -> str:
    """Return a measured value without the digits that rounding errors add."""
    return f"{value:.7g}"


def describe_best(best: Best) -> str:
    """Name the best value and its row."""
    if not best.rows:
        return "Nothing has been measured yet."
    first = best.rows[0]
    origin = f"from batch {first.batch}" if first.batch else "which was known at the start"
    value = number_text(first.value)
    return f"The {best.goal} value is {value}, for id {quote(first.id)}, {origin}."


def describe_progress(best: Best) -> str:
    """Say whether the latest rounds still find good rows. Nothing can prove that none is left."""
    if len(best.rounds) < 2:
        return "It is too early to say."
    last, listed = best.rounds[-1].batch, f"the {count(len(best.rows), 'best row')}"
    newest = max(row.batch for row in best.rows)
    if newest == last:
        size = sum(row.batch == last for row in best.rows)
        return f"The search still pays: batch {last} found {size} of {listed}."
    since = sum(later.measured for later in best.rounds if later.batch > newest)
    return (
        f"The last {count(since, 'measurement')} beat none of {listed}. A better row may "
        "remain, so weigh that against the cost of a batch."
    )


def best_tables(best: Best) -> list[Table]:
    """Return the tables of the best rows and of the latest rounds."""
    names = list(best.rows[0].cells) if best.rows else []
    rows = [
        [row.id, number_text(row.value), str(row.batch or "start"), *map(_cut, row.cells.values())]
        for row in best.rows
    ]
    rounds = [
        [str(batch or "start"), f"{measured:,}", *map(number_text, values)]
        for batch, measured, *values in best.rounds[-_LISTED:]
    ]
    return [
        Table("Best rows", ["id", "value", "batch", *names], rows),
        Table("Rounds", ["batch", "measured", "median", best.goal, "best so far"], rounds),
    ]


def _cut(cell: str) -> str:
    return cell if len(cell) <= _CELL_LETTERS else cell[: _CELL_LETTERS - 1] + "…"


def best_plot(now: Snapshot, best: Best) -> Plot:
    """Draw every value above its round, and the best so far as a line."""
    measured = _values_by_batch(now)
    values = np.array([value for found in measured.values() for value in found.values()])
    # Each round's points are spread sideways, so that equal values can be told apart.
    places = np.concatenate(
        [
            batch + np.linspace(-0.25, 0.25, len(found) + 2)[1:-1]
            for batch, found in measured.items()
        ]
    )
    low, high = np.quantile(now.settings.direction * values, [0.25, 0.75])
    is_drawn = (now.settings.direction * values >= low - _FAR * (high - low)) | (low == high)

    figure = new_figure(7.0, 3.4)
    ax = figure.add_subplot()
    ax.scatter(places[is_drawn], values[is_drawn], 10, "#a8a8a8", linewidths=0, label="measured")
    so_far = [found.best_so_far for found in best.rounds]
    ax.plot(list(measured), so_far, marker="o", color="#0072b2", label=f"{best.goal} so far")
    ax.set(xlabel="batch", ylabel="value")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right upper")
    notes = ["Batch 0 has the values that the campaign began with."] if 0 in measured else []
    if left_out := int((~is_drawn).sum()):
        notes.append(f"The plot leaves out {count(left_out, 'very poor value')}.")
    return Plot("Best value by round", figure, " ".join(notes))

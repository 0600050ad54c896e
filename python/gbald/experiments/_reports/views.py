"""The tables and plots that a study can ask for by name. Each is made from saved results alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gbald._plots import Block, Plot, Table, curve_panels, matrix_panels
from gbald._typing import Floats, Indices
from gbald.experiments._curve import LearningCurve, curve_from, first_reaching, stack
from gbald.experiments._engine import Results, SavedRun
from gbald.experiments._reports.statistics import curve_t_score, interval_text, penalty_matrix

T = TypeVar("T")
_BAND = "Mean over seeds, in a band of one standard error."


@dataclass(frozen=True)
class Repeats:
    """One arm's (seeds, checkpoints) scores on one data set."""

    seeds: list[int]
    n_labels: Indices
    scores: Floats

    def under(self, seeds: Sequence[int]) -> Floats:
        """Return the scores of those seeds."""
        return self.scores[[self.seeds.index(seed) for seed in seeds]]


def repeats(results: Results, judge: str | None = None) -> dict[str, dict[str, Repeats]]:
    """Return the finished runs' scores by group and arm: their model's, or a judge's."""

    def of(runs: list[SavedRun]) -> Repeats:
        rounds = (
            [{"scores": r["judged"][judge]} if judge else r for r in run.rounds] for run in runs
        )
        return Repeats([run.seed for run in runs], *stack([curve_from(r, "", "") for r in rounds]))

    groups = results.finished_runs().items()
    return {group: {arm: of(runs) for arm, runs in arms.items()} for group, arms in groups}


def measured(results: Results, measure: str) -> dict[str, dict[str, Repeats]]:
    """Return a further measure as ``repeats`` does the scores, of the runs that saved it."""
    groups: dict[str, dict[str, Repeats]] = {}
    for group, arms in results.finished_runs().items():
        for arm, runs in arms.items():
            curves = {run.seed: _curve_of(run, measure) for run in runs}
            n_scores = len(curve_from(runs[0].rounds, "", "").scores)
            whole = {seed: c for seed, c in curves.items() if len(c.scores) == n_scores}
            if whole:
                groups.setdefault(group, {})[arm] = Repeats([*whole], *stack([*whole.values()]))
    return groups


def _curve_of(run: SavedRun, measure: str) -> LearningCurve:
    rounds = [{"scores": r.get("measures", {}).get(measure, [])} for r in run.rounds]
    return curve_from(rounds, "", "")


def paired(arms: Sequence[Repeats]) -> list[Floats] | None:
    """Return the arms' scores under the seeds they share, if their checkpoints agree."""
    seeds = sorted(set.intersection(*(set(arm.seeds) for arm in arms)))
    if not seeds or any(not np.array_equal(arm.n_labels, arms[0].n_labels) for arm in arms):
        return None
    return [arm.under(seeds) for arm in arms]


def arms_by_groups(
    title: str, groups: Mapping[str, Mapping[str, T]], cell: Callable[[str, T], str], note: str
) -> Table:
    """Return a table with a row for each arm and a column for each group."""
    names = dict.fromkeys(arm for arms in groups.values() for arm in arms)
    rows = [
        [name, *(cell(group, arms[name]) if name in arms else "" for group, arms in groups.items())]
        for name in names
    ]
    return Table(title, ["", *groups], rows, note)


def scoring_of(results: Results) -> str:
    """Return the name of the study's score, in words."""
    return str(results.settings.get("scoring", "accuracy")).replace("_", " ")


def curves(results: Results) -> Iterator[Block]:
    panels = {
        group: {name: (arm.n_labels, arm.scores) for name, arm in arms.items()}
        for group, arms in repeats(results).items()
    }
    figure = curve_panels(panels, xlabel="labels", ylabel=scoring_of(results))
    yield Plot("Learning curves", figure, _BAND)


def acceleration(results: Results) -> Iterator[Block]:
    panels = {
        group: {name: (arm.n_labels[1:], np.diff(arm.scores)) for name, arm in arms.items()}
        for group, arms in repeats(results).items()
    }
    figure = curve_panels(panels, xlabel="labels", ylabel=f"gain in {scoring_of(results)}")
    yield Plot("Acceleration", figure, f"The first difference of each learning curve. {_BAND}")


def summary(results: Results) -> Iterator[Block]:
    def cell(_: str, arm: Repeats) -> str:
        curve = 100 * arm.scores.mean(axis=0)
        return f"{curve.mean():.1f} ± {curve.std():.1f}"

    note = "As in the GBALD paper, ± is the spread along the curve, not an error across seeds."
    yield arms_by_groups(f"Mean {scoring_of(results)} (%)", repeats(results), cell, note)


def lead(results: Results, over: str = "random") -> Iterator[Block]:
    groups = {group: arms for group, arms in repeats(results).items() if over in arms}

    def cell(group: str, arm: Repeats) -> str:
        pair = paired([arm, groups[group][over]])
        if pair is None:
            return ""
        return interval_text(100 * (pair[0] - pair[1]).mean(axis=1), "+")

    others = {
        g: {name: a for name, a in arms.items() if name != over} for g, arms in groups.items()
    }
    if any(others.values()):
        note = "Mean along the curve, with a 95% interval across seeds, paired."
        yield arms_by_groups(f"Lead over {over} (points)", others, cell, note)


def labels_needed(results: Results, targets: Sequence[float]) -> Iterator[Block]:
    def cell(_: str, arm: Repeats) -> str:
        counts = [first_reaching(arm.n_labels, arm.scores.mean(axis=0), t) for t in targets]
        return " / ".join(f">{arm.n_labels[-1]}" if n is None else str(n) for n in counts)

    title = f"Labels needed to reach {' / '.join(f'{target:.0%}' for target in targets)}"
    note = "The first checkpoint at which the mean curve gets there, initial labels included."
    yield arms_by_groups(title, repeats(results), cell, note)


def checkpoints(results: Results, deviations: bool = True) -> Iterator[Block]:
    def cell(arm: Repeats, n: int) -> str:
        scores = 100 * arm.scores[:, arm.n_labels == n]
        if not scores.size:
            return ""
        spread = f" ± {scores.std(ddof=1):.1f}" if deviations and len(scores) > 1 else ""
        return f"{scores.mean():.1f}{spread}"

    note = "Mean ± standard deviation across seeds." if deviations else "Mean over seeds."
    for group, arms in repeats(results).items():
        counts = sorted({int(n) for arm in arms.values() for n in arm.n_labels})
        rows = [[name, *(cell(arm, n) for n in counts)] for name, arm in arms.items()]
        title = f"{group}: {scoring_of(results)} (%) by number of labels"
        yield Table(title, ["", *map(str, counts)], rows, note)


def start_and_end(results: Results, starts: Mapping[str, int]) -> Iterator[Block]:
    for group, arms in repeats(results).items():
        rows = []
        for name, arm in arms.items():
            curve = 100 * arm.scores.mean(axis=0)[arm.n_labels >= starts.get(name, 0)]
            cells = (
                f"{curve[0]:.1f}",
                f"{curve[-1]:.1f}",
                f"{curve.mean():.1f} ± {curve.std():.1f}",
            )
            rows.append([name, *cells])
        note = "From the end of the core-set onwards; for the other arms, along the whole curve."
        yield Table(f"{group}: accuracy (%)", ["", "start", "ultimate", "mean"], rows, note)


def penalty(results: Results) -> Iterator[Block]:
    panels, tables = {}, []
    for group, arms in repeats(results).items():
        if (scores := paired(list(arms.values()))) is None:
            continue
        matrix = penalty_matrix(scores)
        panels[group] = (list(arms), matrix)
        rows = []
        for i, name in enumerate(arms):
            t_scores = (curve_t_score(scores[i], other) for other in scores)
            totals = (f"{matrix[i].sum():.2f}", f"{matrix[:, i].sum():.2f}")
            rows.append([name, *totals, *("" if math.isnan(t) else f"{t:+.1f}" for t in t_scores)])
        note = (
            "The matrix's row and column sums, then the paper's t-score of the row against each "
            "column along the mean curves. The t-scores describe; they are not tests."
        )
        tables.append(
            Table(f"{group}: wins and t-scores", ["", "wins", "losses", *arms], rows, note)
        )
    if panels:
        note = (
            "The share of checkpoints at which the row beats the column, in a two-sided t-test "
            "paired by seed at p < 0.05."
        )
        yield Plot("Penalty matrix", matrix_panels(panels), note)
    yield from tables


def detection(results: Results) -> Iterator[Block]:
    groups = results.finished_runs()
    notes = {
        "fixed": "At the default settings, told only how many rows to return.",
        "tuned": "At the settings with the best F1, found by looking at the true boundary.",
    }
    for number, (setting, note) in enumerate(notes.items()):
        cells = {
            group: {
                arm: " / ".join(
                    f"{np.mean([run.rounds[number][name] for run in runs]):.2f}"
                    for name in ("precision", "recall", "f1")
                )
                for arm, runs in arms.items()
                if len(runs[0].rounds) > number
            }
            for group, arms in groups.items()
        }
        title = f"Precision / recall / F1, {setting} settings"
        yield arms_by_groups(title, cells, lambda _, text: text, f"{note} Mean over seeds.")


def seconds(results: Results, axes: Mapping[str, Mapping[str, int]]) -> Iterator[Block]:
    times = {
        group: {
            arm: float(np.median([sum(r["seconds"] for r in run.rounds) for run in runs]))
            for arm, runs in arms.items()
        }
        for group, arms in results.finished_runs().items()
    }
    note = "Time spent choosing, with a strategy's own model fits. Median over seeds."
    panels, tables = {}, []
    for axis, sizes in axes.items():
        along = {str(size): times[group] for group, size in sizes.items() if group in times}
        series = {}
        for arm in dict.fromkeys(arm for arms in along.values() for arm in arms):
            points = np.array(
                [(int(size), arms[arm]) for size, arms in along.items() if arm in arms]
            )
            series[arm] = (points[:, 0], points[None, :, 1])
        if series:
            panels[axis] = series
            tables.append(arms_by_groups(f"Seconds against {axis}", along, _three_digits, ""))
    yield Plot("Running time", curve_panels(panels, xlabel=None, ylabel="seconds", log=True), note)
    yield from tables


def _three_digits(_: str, value: float) -> str:
    return f"{value:.3g}"

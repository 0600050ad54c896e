"""The league's tables: scores, labels needed and the gap to the best rival, with 95% intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from gbald._plots import Table
from gbald._typing import Array, Floats
from gbald.experiments._engine import MEASURES, Results
from gbald.experiments._reports.statistics import interval_text
from gbald.experiments._reports.views import Repeats, measured, repeats, scoring_of

#: The share of labels that is charged to a strategy that never reaches random's last score.
NEVER = 1.2

_RESAMPLES = 1_000
_ALL = "mean"
_INTERVAL = "Mean over seeds, with a 95% interval."

Groups = Mapping[str, Mapping[str, Repeats]]
Cells = dict[str, dict[str, Floats]]


def labels_needed(n_labels: Array, curve: Floats, target: float) -> float:
    """Return the share of the last label count at which the interpolated curve reaches target."""
    reached = np.flatnonzero(curve >= target)
    if not len(reached):
        return NEVER
    span = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(target, curve[span], n_labels[span]) / n_labels[-1])


def finding_measures(found_at: Sequence[int], n_rows: int) -> tuple[float, float]:
    """Return a search's loss and its work saved at 95% recall, from when each positive came.

    The loss is the area above the recall curve: 0 for the best order, and 1 for the worst.
    """
    count = len(found_at)
    loss = (sum(found_at) - count * (count + 1) / 2) / (count * (n_rows - count))
    return loss, 0.95 - found_at[-(-95 * count // 100) - 1] / n_rows


def league_tables(results: Results) -> Iterator[Table]:
    """Yield the tables, over the seeds that every arm of a data set has finished."""
    groups = _on_shared_seeds(repeats(results))
    if "top" in results.settings:
        tables = _searching(results, groups)
    elif "target" in results.settings:
        tables = _finding(results, groups)
    else:
        tables = chain(_learning(results, groups), _further(results), _judging(results, groups))
    yield from (table for table in tables if table.rows and len(table.header) > 1)


def _learning(results: Results, groups: Groups) -> Iterator[Table]:
    means = _means(groups)
    order = _best_first(means)
    yield _scores(results, means, order)
    yield _labels(groups, "random", order)
    yield _leads(results, "random", means, lambda name, _: "random", order)

    def best_other(name: str, arms: Mapping[str, Floats]) -> str:
        return max(arms, key=lambda other: (other != name, arms[other].mean()))

    yield _leads(results, "the best other strategy", means, best_other, order)


def _further(results: Results) -> Iterator[Table]:
    """Yield a table for each further measure of a classifier, unless it is the score itself."""
    for measure, title in MEASURES.items():
        if measure != results.settings.get("scoring"):
            means = _means(_on_shared_seeds(measured(results, measure)))
            note = f"Over the rounds. {_INTERVAL}"
            yield _table(
                f"Mean {title} (%)", _with_mean(means), _best_first(means), interval_text, note
            )


def _judging(results: Results, groups: Groups) -> Iterator[Table]:
    """Yield the tables of each strategy under each model, against the first judge."""
    judges, model = results.settings.get("judges"), results.settings.get("model")
    if not judges:
        return
    crossed: dict[str, dict[str, Repeats]] = {group: {} for group in groups}
    for judge in (None, *judges):
        title = judge or (model if isinstance(model, str) else "own model")
        for group, arms in _on_shared_seeds(repeats(results, judge)).items():
            crossed[group] |= {f"{name} + {title}": arm for name, arm in arms.items()}
    means, first = _means(crossed), judges[0]
    order = _best_first(means)
    yield _scores(results, means, order, ", by picks and model")
    yield _labels(crossed, f"random + {first}", order, ", by picks and model")
    rival = f"{first} on the same labels"
    yield _leads(results, rival, means, lambda n, _: f"{n.rpartition(' + ')[0]} + {first}", order)


def _finding(results: Results, groups: Groups) -> Iterator[Table]:
    losses: Cells = {group: {} for group in groups}
    savings: Cells = {group: {} for group in groups}
    for group, arms in groups.items():
        for name, arm in arms.items():
            runs = [run for run in results.finished_runs()[group][name] if run.seed in arm.seeds]
            found = ([n for record in run.rounds for n in record["found_at"]] for run in runs)
            measures = 100 * np.array([finding_measures(at, arm.n_labels[-1]) for at in found])
            losses[group][name], savings[group][name] = measures.T
    order = _best_first(losses)[::-1]
    note = "The area above the recall curve: 0 for the best order, about 50 for a random one."
    yield _table("Loss (%)", _with_mean(losses), order, interval_text, f"{note} {_INTERVAL}")
    note = f"The share of the pool that is left unread, less 5 points. {_INTERVAL}"
    yield _table("Work saved at 95% recall (%)", _with_mean(savings), order, interval_text, note)


def _searching(results: Results, groups: Groups) -> Iterator[Table]:
    """Yield the tables of a search for the best values."""
    found = {
        group: {name: 100 * arm.scores[:, -1] for name, arm in arms.items()}
        for group, arms in groups.items()
    }
    order, settings = _best_first(found), results.settings
    title = f"Share found of the {settings['target']} {100 * settings['top']:g}% of values (%)"
    note = f"After the last round. {_INTERVAL}"
    yield _table(title, _with_mean(found), order, interval_text, note)
    yield _leads(results, "the greedy forest", found, lambda name, _: "greedy forest", order)
    yield _labels(groups, "greedy forest", order)


def _means(groups: Groups) -> Cells:
    return {
        group: {name: 100 * arm.scores.mean(axis=1) for name, arm in arms.items()}
        for group, arms in groups.items()
    }


def _best_first(cells: Cells) -> list[str]:
    names = dict.fromkeys(name for arms in cells.values() for name in arms)
    means = {n: np.mean([a[n].mean() for a in cells.values() if n in a]) for n in names}
    return sorted(means, key=lambda name: -means[name])


def _is_error(results: Results) -> bool:
    """Tell whether the scores are a regression's errors, negated."""
    return results.settings.get("task") == "regression" and scoring_of(results).startswith("neg ")


def _scores(results: Results, means: Cells, order: list[str], which: str = "") -> Table:
    title, note = f"Mean {scoring_of(results)} (%){which}", f"Over the rounds. {_INTERVAL}"
    if _is_error(results):
        means = {group: {n: -v for n, v in arms.items()} for group, arms in means.items()}
        title, note = title.replace("neg ", "", 1), f"On standardised values. {note}"
    return _table(title, _with_mean(means), order, interval_text, note)


def _labels(groups: Groups, base: str, order: list[str], which: str = "") -> Table:
    note = (
        f"The share of the labels of {base} at which the mean curve reaches its last score "
        f"({NEVER} if it never does), with a 95% bootstrap interval over seeds."
    )
    needed = {group: _needed(arms, base) for group, arms in groups.items() if base in arms}
    return _table(f"Labels needed{which}", _with_mean(needed), order, _percentiles, note)


def _leads(
    results: Results,
    title: str,
    means: Cells,
    rival: Callable[[str, Mapping[str, Floats]], str],
    order: list[str],
) -> Table:
    """Return each arm's lead over the arm that ``rival`` names for it."""
    relative = _is_error(results)
    leads: Cells = {}
    for group, arms in _with_mean(means).items():
        rivals = {name: rival(name, arms) for name in arms}
        leads[group] = {
            name: (arms[name] - arms[other]) * (-100 / arms[other].mean() if relative else 1)
            for name, other in rivals.items()
            if other != name and other in arms
        }
    if relative:  # Each set counts alike, whatever the size of its errors.
        leads = _with_mean({group: leads[group] for group in means})
    unit = "% of its error" if relative else "points"
    note = "Paired by seed, with a 95% interval."
    return _table(f"Lead over {title} ({unit})", leads, order, _lead, note)


def _on_shared_seeds(groups: Groups) -> Groups:
    shared = {}
    for group, arms in groups.items():
        if seeds := sorted(set.intersection(*(set(arm.seeds) for arm in arms.values()))):
            shared[group] = {
                name: Repeats(seeds, arm.n_labels, arm.under(seeds)) for name, arm in arms.items()
            }
    return shared


def _with_mean(cells: Cells) -> Cells:
    """Add the mean over the data sets, if there are several and each has as many values."""
    sizes = {len(values) for arms in cells.values() for values in arms.values()}
    if len(cells) < 2 or len(sizes) > 1 or _ALL in cells:
        return cells
    everywhere = [n for n in next(iter(cells.values())) if all(n in a for a in cells.values())]
    overall = {name: np.mean([arms[name] for arms in cells.values()], 0) for name in everywhere}
    return {**cells, _ALL: overall}


def _needed(arms: Mapping[str, Repeats], base: str) -> dict[str, Floats]:
    """Return each arm's share under all seeds, followed by those under resampled seeds."""
    count = len(arms[base].seeds)
    n_resamples = _RESAMPLES if count > 1 else 0
    resampled = np.random.default_rng(0).integers(count, size=(n_resamples, count))
    draws = np.vstack([np.arange(count), resampled])
    targets = arms[base].scores[draws].mean(axis=1)[:, -1]
    return {
        name: np.array(
            [
                labels_needed(arm.n_labels, curve, target)
                for curve, target in zip(arm.scores[draws].mean(axis=1), targets, strict=True)
            ]
        )
        for name, arm in arms.items()
    }


def _lead(values: Floats) -> str:
    return interval_text(values, "+")


def _percentiles(values: Floats) -> str:
    if len(values) == 1:
        return f"{values[0]:.2f}"
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.2f} ({low:.2f}–{high:.2f})"


def _table(
    title: str,
    cells: Mapping[str, Mapping[str, Floats]],
    order: list[str],
    text: Callable[[Floats], str],
    note: str,
) -> Table:
    """Return a table of strategies by data sets, turned so that the longer side runs down."""
    names = [name for name in order if any(name in arms for arms in cells.values())]
    rows = [["", *names]]
    for group, arms in cells.items():
        rows.append([group, *(text(arms[name]) if name in arms else "" for name in names)])
    if len(names) > len(cells) or len(cells) == 1:
        rows = [list(column) for column in zip(*rows, strict=True)]
    return Table(title, rows[0], rows[1:], note)

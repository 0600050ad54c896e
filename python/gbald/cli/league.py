"""``gbald league``: compare strategies on labelled data."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald._tasks import REGRESSION, as_task
from gbald.cli._arms import parse_arm, parse_model
from gbald.cli._console import say, say_notes
from gbald.cli._options import Metric, reads_pool
from gbald.cli._tables import print_table


@reads_pool
def command(
    datasets: Annotated[
        list[str] | None,
        typer.Argument(
            help="Your labelled files, or names of benchmark data sets.", show_default="standard"
        ),
    ] = None,
    strategy: Annotated[
        list[str] | None,
        typer.Option(
            help="Strategies to compare, separated by commas. Use `module:object` for your own.",
            show_default="auto and its rivals",
        ),
    ] = None,
    model: Annotated[
        str,
        typer.Option(
            help="The model that guides the picks and is scored: `linear`, `builtin`, `forest`, "
            "`svm`, `spreading`, `cnn`, or `module:object` for your own network or estimator."
        ),
    ] = "linear",
    judge: Annotated[
        list[str] | None,
        typer.Option(help="Also score these models on the same picks, separated by commas."),
    ] = None,
    task: Annotated[
        str,
        typer.Option(
            help="What a file's labels are: `classification`, `multilabel` or `regression`."
        ),
    ] = "classification",
    find: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS",
            help="Measure how soon all rows of this class are found. In a regression, `highest` or "
            "`lowest`, which `--strategy maximize` or `minimize` implies.",
        ),
    ] = None,
    top: Annotated[
        float, typer.Option(help="The share of the pool that counts as the best values.")
    ] = 0.01,
    metric: Metric = None,
    seeds: Annotated[
        int,
        typer.Option(help="How many runs to average over, each with its own pool and test set."),
    ] = 10,
    rounds: Annotated[int, typer.Option(help="How many batches each run picks.")] = 10,
    batch_size: Annotated[
        int | None,
        typer.Option(
            help="How many rows each batch has.", show_default="20, or the number of classes"
        ),
    ] = None,
    pool_size: Annotated[
        int, typer.Option(help="The largest number of rows to pick from.")
    ] = 3_000,
    test_size: Annotated[int, typer.Option(help="The largest number of rows to test on.")] = 3_000,
    scoring: Annotated[
        str | None,
        typer.Option(
            help="The name of a scikit-learn scorer, such as `balanced_accuracy`.",
            show_default="accuracy",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            help="The folder that holds the data sets.",
            show_default="$GBALD_DATA or ~/.cache/gbald",
        ),
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="The results folder.")] = Path(
        "results/league"
    ),
    name: Annotated[
        str, typer.Option(help="The report's name. Use a new one for other settings.")
    ] = "league",
    skip: Annotated[
        list[str] | None,
        typer.Option(help="Do not run this strategy now. A later call can add it."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="The device to train networks on, such as `cuda`.")
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="How many runs to do in parallel.")] = 1,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare strategies on labelled data: accuracy, labels needed and learning curves.

    To choose a strategy for your own data, give a file and `--label-column`; its labelled rows
    are used. Results are saved after every round: repeat the command to resume. It prints the
    tables, and writes NAME.html and NAME.csv to the results folder.

    - `standard` is mnist, usps, letter, pendigits, segment and banking77.
    - `stress` is 19 harder sets and conditions.
    - `regression`, `tags` and `reviews` are groups of sets for regression, tags and searches.
    - To make a set harder, add conditions to its name, as in `usps+noise+forest`. They are
      `noise`, `one-hot`, `duplicates`, `outliers`, `wrong-labels`, `unscaled`, `batch-1`,
      `batch-500`, `third`, and the names of models.
    """
    from gbald.experiments import STRATEGIES, best_sought, league_tables, run_league, status

    arms = dict(map(parse_arm, _parts(strategy)))
    if best_sought(arms.values()) and as_task(task).one_class_per_row:
        task = REGRESSION.name
    reading |= {"task": task, "metric": metric}
    read = {text: _entry(text, reading) for text in datasets or ["standard"]}
    metrics = {own for _, own in read.values()}
    if len(metrics) > 1:
        raise ValueError(
            f"These data sets need different metrics ({', '.join(sorted(metrics))}). Run a league "
            "for each."
        )
    results = run_league(
        {text: entry for text, (entry, _) in read.items()},
        out,
        data=data,
        strategies=arms or STRATEGIES,
        model=parse_model(model),
        judges={text: parse_model(text) for text in _parts(judge)},
        task=task,  # type: ignore[arg-type]
        target=find,
        top=top,
        metric=metrics.pop(),
        device=device,
        seeds=seeds,
        rounds=rounds,
        batch_size=batch_size,
        pool_size=pool_size,
        test_size=test_size,
        scoring=scoring,
        name=name,
        skip=skip or (),
        jobs=jobs,
    )
    for table in league_tables(results):
        print_table(table)
        if table.note:
            say(f"{table.title}: {table.note}\n")
    say(f"{status(results)} The report is {out / name}.html")


def _parts(texts: list[str] | None) -> list[str]:
    return [part.strip() for text in texts or () for part in text.split(",")]


def _entry(text: str, reading: dict[str, Any]) -> tuple[Any, Any]:
    """Return the labelled rows of a file, or else the name, and the metric that suits them.

    Rows whose SMILES cannot be parsed are left out.
    """
    import numpy as np

    from gbald.io import read_pool

    if not (Path(text).suffix or Path(text).is_file()):
        return text, reading["metric"] or "euclidean"
    pool = read_pool(text, **reading)
    say_notes(pool.notes)
    if not pool.labels:
        raise ValueError(f"{text} has no labels; name them with --label-column or --labels.")
    places = np.flatnonzero(~np.isin(pool.labeled, pool.unreadable))
    return (pool.X[pool.labeled[places]], [pool.labels[place] for place in places]), pool.metric

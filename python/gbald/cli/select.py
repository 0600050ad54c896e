"""``gbald select``: one batch from a file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald._tasks import as_task
from gbald.cli import _options as options
from gbald.cli._console import say_notes
from gbald.cli._limits import Overwrite, as_arguments, takes_limits


@options.reads_pool
@takes_limits
def command(
    pool: options.PoolPath,
    n: Annotated[
        int | None,
        typer.Option("-n", help="How many rows to pick. With `--total`, the most to pick."),
    ] = None,
    output: options.Output = None,
    subset: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Also write the picked rows with all their columns, as they are in the pool.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    dedupe: Annotated[
        bool,
        typer.Option("--dedupe", help="Pick no row that `gbald dedupe` would drop as a copy."),
    ] = False,
    probs: options.Probs = None,
    strategy: options.Strategy = "auto",
    task: options.Task = None,
    find: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Pick the rows that are likeliest to be of this class."),
    ] = None,
    query: Annotated[
        str | None,
        typer.Option(help="In a pool of texts, pick those that best match these words."),
    ] = None,
    metric: options.Metric = None,
    seed: options.Seed = 0,
    show: options.Show = None,
    plot: options.Plot = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    *,
    limits: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Pick the rows to label next.

    It prints the picks in order, as CSV. `row` counts the data rows from 0, `id` is the row's own
    id, and a higher `score` is better.
    """
    import numpy as np

    import gbald
    from gbald._features import embed_items, queries_like
    from gbald._plots import check_picture_path, picks_map, save_picture
    from gbald._tasks import labels_by_row
    from gbald.cli._curating import rows_without_copies
    from gbald.cli._output import check_new_files, check_output, emit, note_guards
    from gbald.io import (
        Limits,
        PoolOptions,
        RowLimits,
        beside,
        label_text,
        on_cluster,
        open_pool,
        read_probs,
        read_target,
        subset_files,
        write_subset,
    )
    from gbald.kernels import check_device
    from gbald.strategies import Find, check_declared, declared, name_of, resolve

    asked = Limits(**as_arguments(limits))
    if n is None and asked.total is None and asked.at_most is None:
        raise typer.BadParameter("say how many rows to pick, with -n, --total or --at-most.")
    asked.check()
    if asked.radius is not None and not (asked.avoid or dedupe):
        raise ValueError("--radius says what counts as a copy; add --avoid or --dedupe.")
    inputs = [pool, probs, reading["labels"], reading["rows"], *asked.files]
    check_output(output, *inputs)
    check_picture_path(plot)
    check_device(device)
    chosen = resolve(strategy)
    if (find or query) and strategy not in ("auto", "find"):
        raise ValueError(f"--find and --query use the strategy find, not {strategy}.")
    task, seeks_best = task or declared(chosen, "tasks")[0], bool(declared(chosen, "direction"))
    check_declared(chosen, task)
    reading |= {"task": task, "metric": metric, "has_repeats": seeks_best}
    how = PoolOptions(**reading, not_features=asked.columns, notes_copies=not dedupe)
    source = open_pool(pool, how)
    subset_paths = [file for path in subset or () for file in subset_files(source, path)]
    check_new_files(subset_paths, inputs, overwrite, also_written=[output, plot])
    if find or query:
        chosen = Find(find, query=queries_like(source.recipe, [query]) if query else None)
    say_notes(source.notes)
    if show:
        source.show(show)
    by_row, target = RowLimits.read(source, asked, how.decimal), None
    budget = by_row.budget(n)
    check_declared(chosen, task, n=budget, target=asked.target)
    if asked.target is not None:
        target, notes = read_target(source, asked.target, how, embed_items)
        say_notes(notes)
    candidates = rows_without_copies(source, how, asked, within=dedupe)
    with on_cluster(scheduler, source) as X:
        picks = gbald.select(
            X,
            budget,
            labeled=[*source.labels, *source.failed] if seeks_best and source.labels else None,
            labels=labels_by_row(source.labels, len(source), as_task(task)),
            probs=read_probs(probs, source.ids, source.id_name) if probs else None,
            pending=[*source.unreadable, *source.failed] or None,
            candidates=candidates,
            target=target,
            strategy=chosen,
            metric=source.metric,
            seed=seed,
            task=task,  # type: ignore[arg-type]
            device=device,
            progress=True,
        )
    rows = picks.indices.tolist()
    table = {"row": rows, "id": [source.ids[row] for row in rows], "score": picks.scores.tolist()}
    taught = ((source.ids[row], label) for row, label in source.labels.items())
    for path in subset or ():
        note_guards(write_subset(source, np.sort(picks.indices), path), path)
    emit(table | beside(table, source.cells(rows) if show else {}), output, taught)
    say_notes(by_row.report(rows))
    if plot:
        title = f"{len(rows):,} picks by {name_of(chosen)} in {pool.name}"
        names = {row: label_text(label) for row, label in source.labels.items()}
        names = names if as_task(task).has_classes else dict.fromkeys(names, "labelled")
        save_picture(picks_map(source.X, names, rows, "picked", title, source.metric), plot)

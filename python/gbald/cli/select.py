"""``gbald select``: one batch from a file."""

from typing import Annotated, Any

import typer

from gbald._tasks import as_task
from gbald.cli import _options as options
from gbald.cli._console import say_notes


@options.reads_pool
def command(
    pool: options.PoolPath,
    n: Annotated[int, typer.Option("-n", help="How many rows to pick.", show_default=False)],
    output: options.Output = None,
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
    reading: dict[str, Any],
) -> None:
    """Pick the rows to label next.

    It prints the picks in order, as CSV. `row` counts the data rows from 0, `id` is the row's own
    id, and a higher `score` is better.
    """
    import gbald
    from gbald._features import queries_like
    from gbald._plots import check_picture_path, picks_map, save_picture
    from gbald._tasks import labels_by_row
    from gbald.cli._output import check_output, emit
    from gbald.io import PoolOptions, beside, label_text, on_cluster, open_pool, read_probs
    from gbald.kernels import check_device
    from gbald.strategies import Find, check_declared, declared, name_of, resolve

    check_output(output, pool, probs, reading["labels"], reading["rows"])
    check_picture_path(plot)
    check_device(device)
    chosen = resolve(strategy)
    if (find or query) and strategy not in ("auto", "find"):
        raise ValueError(f"--find and --query use the strategy find, not {strategy}.")
    task, seeks_best = task or declared(chosen, "tasks")[0], bool(declared(chosen, "direction"))
    check_declared(chosen, task)
    reading |= {"task": task, "metric": metric, "has_repeats": seeks_best}
    source = open_pool(pool, PoolOptions(**reading))
    if find or query:
        chosen = Find(find, query=queries_like(source.recipe, [query]) if query else None)
    say_notes(source.notes)
    if show:
        source.show(show)
    with on_cluster(scheduler, source) as X:
        picks = gbald.select(
            X,
            n,
            labeled=[*source.labels, *source.failed] if seeks_best and source.labels else None,
            labels=labels_by_row(source.labels, len(source), as_task(task)),
            probs=read_probs(probs, source.ids, source.id_name) if probs else None,
            pending=[*source.unreadable, *source.failed] or None,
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
    emit(table | beside(table, source.cells(rows) if show else {}), output, taught)
    if plot:
        title = f"{len(rows):,} picks by {name_of(chosen)} in {pool.name}"
        names = {row: label_text(label) for row, label in source.labels.items()}
        names = names if as_task(task).has_classes else dict.fromkeys(names, "labelled")
        save_picture(picks_map(source.X, names, rows, "picked", title, source.metric), plot)

"""``gbald boundary``: core, boundary and noise rows."""

from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import say_notes


@options.reads_pool
def command(
    pool: options.PoolPath,
    output: options.Output = None,
    k: Annotated[int, typer.Option("-k", help="How many neighbours of each row to look at.")] = 20,
    inner: Annotated[float, typer.Option(help="The share of rows to mark as core.")] = 0.7,
    outer: Annotated[
        float, typer.Option(help="The share of rows to mark as core or boundary.")
    ] = 0.95,
    detector: Annotated[
        str, typer.Option(help="How to score rows: `gal`, `border`, `brim`, `spinver` or `berge`.")
    ] = "gal",
    metric: options.Metric = None,
    seed: options.Seed = 0,
    show: options.Show = None,
    plot: options.Plot = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Mark each row as the core of a cluster, its boundary, or noise.

    Prints `row`, `id`, `kind` and `score` as CSV, in the pool's order.
    """
    import numpy as np

    import gbald
    from gbald._plots import boundary_map, check_picture_path, save_picture
    from gbald.cli._output import check_output, emit
    from gbald.io import PoolOptions, beside, on_cluster, open_pool
    from gbald.kernels import check_device, check_shares, rank_at

    check_output(output, pool, reading["labels"], reading["rows"])
    check_picture_path(plot)
    check_shares(inner, outer)
    check_device(device)
    source = open_pool(pool, PoolOptions(**reading, metric=metric))  # type: ignore[arg-type]
    say_notes(source.notes)
    if show:
        source.show(show)
    if detector != "gal" and (scheduler or pool.is_dir()):
        raise ValueError("only --detector gal works on Zarr, Parquet shards or a cluster.")
    size = len(source)
    # With the widest shares every row is returned, ranked and with its score.
    with on_cluster(scheduler, source) as X:
        ranked = gbald.boundary_points(
            X,
            k=k,
            inner=0.0,
            outer=1.0,
            detector=detector,
            metric=source.metric,
            seed=seed,
            device=device,
            progress=True,
        )
    ranks = np.argsort(ranked.indices)
    names = np.array(["core", "boundary", "noise"])
    kinds = names[np.digitize(ranks, [rank_at(inner, size), rank_at(outer, size)])]
    kinds[source.unreadable] = "noise"
    scores = ranked.scores[ranks].tolist()
    table = {"row": range(size), "id": source.ids, "kind": kinds.tolist(), "score": scores}
    emit({**table, **beside(table, source.cells(range(size)) if show else {})}, output)
    say_notes([", ".join(f"{(kinds == name).sum():,} {name}" for name in names)])
    if plot:
        title = f"Boundary rows by {detector} in {pool.name}"
        save_picture(boundary_map(source.X, kinds, title, source.metric), plot)

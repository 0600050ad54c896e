"""``gbald init``: start a campaign."""

from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import say, say_notes


@options.reads_pool
def command(
    folder: options.Folder,
    pool: options.PoolPath,
    classes: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Classes known in advance, such as `cat,dog`."),
    ] = None,
    show: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="The columns that labellers see.")
    ] = None,
    strategy: options.Strategy = "auto",
    metric: options.Metric = "euclidean",
    seed: options.Seed = 0,
    moved: Annotated[
        bool, typer.Option("--moved", help="Only tell an existing campaign where its pool is now.")
    ] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Start a labelling campaign in a folder.

    The pool is not copied. Rows may be appended to it later; any other change is refused.
    """
    import csv

    from gbald.campaign import Campaign

    if moved:
        Campaign(folder).relocate(pool, rows=reading["rows"])
        say(f"The pool of {folder} is now {pool}.")
        return
    campaign = Campaign.create(
        folder,
        pool,
        classes=[name for names in csv.reader(classes or ()) for name in names],
        show=show or None,
        strategy=strategy,
        metric=metric,  # type: ignore[arg-type]
        seed=seed,
        **reading,
    )
    say_notes(campaign.notes)
    say(f"Started {folder}. Hand out the first rows with `gbald next {folder} -n 50`.")

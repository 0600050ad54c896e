"""``gbald next``: hand rows out."""

from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli import _sheets as sheets
from gbald.cli._limits import as_arguments, takes_limits


@takes_limits
def command(
    folder: options.Folder,
    n: Annotated[
        int | None,
        typer.Option("-n", help="How many rows to hand out. With a total cost, the most."),
    ] = None,
    output: sheets.Sheet = None,
    format: sheets.Format = None,
    labeller: sheets.Labeller = None,
    strategy: Annotated[
        str | None,
        typer.Option(help="Use this strategy for this batch only. With `random`, it is an audit."),
    ] = None,
    probs: options.Probs = None,
    image_url: sheets.ImageUrl = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    doubts: Annotated[
        bool, typer.Option("--doubts", help="Hand out only rows that `status` lists as in doubt.")
    ] = False,
    resend: Annotated[
        int | None,
        typer.Option(metavar="BATCH", help="Write this batch's pending rows again, and pick none."),
    ] = None,
    *,
    limits: dict[str, Any],
) -> None:
    """Pick the next rows to label, and write them to a sheet or as Label Studio tasks.

    It prints the file's path. Fill in the `label` column, and pass the file to `gbald teach`. Until
    then the rows are pending, and are not picked again. Limits that are given here replace those
    of `gbald init` for this batch, except that `--avoid` adds to them.
    """
    from gbald.campaign import Campaign

    campaign, path = Campaign(folder), sheets.file_of(output, format)
    has_pick_options = any((strategy, probs, scheduler, device, labeller, doubts))
    has_limits = any(value not in (None, [], ()) for value in limits.values())
    if resend is None:
        batch = campaign.next(
            n,
            path,
            format=format,
            strategy=strategy,
            probs=probs,
            image_url=image_url,
            scheduler=scheduler,
            progress=True,
            labeller=labeller,
            device=device,
            doubts=doubts,
            **as_arguments(limits),
        )
    elif n is None and not (has_pick_options or has_limits):
        batch = campaign.resend(resend, path, format=format, image_url=image_url)
    else:
        raise ValueError("pass either -n to pick new rows, or --resend to write a batch again.")
    sheets.announce(batch, output, "label")

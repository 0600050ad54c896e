"""``gbald next``: hand rows out."""

from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli import _sheets as sheets


def command(
    folder: options.Folder,
    n: Annotated[int | None, typer.Option("-n", help="How many rows to hand out.")] = None,
    output: sheets.Sheet = None,
    format: sheets.Format = None,
    labeller: sheets.Labeller = None,
    strategy: Annotated[
        str | None,
        typer.Option(help="Another strategy for this batch. `random` makes it an audit."),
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
        typer.Option(metavar="BATCH", help="Instead of -n: write this batch's pending rows again."),
    ] = None,
) -> None:
    """Pick rows and write them to a sheet, or to Label Studio tasks.

    Prints the file's path. The rows are pending until they are taught or released.
    """
    from gbald.campaign import Campaign

    campaign, path = Campaign(folder), sheets.file_of(output, format)
    has_pick_options = any((strategy, probs, scheduler, device, labeller, doubts))
    if n is not None and resend is None:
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
        )
    elif resend is not None and n is None and not has_pick_options:
        batch = campaign.resend(resend, path, format=format, image_url=image_url)
    else:
        raise ValueError("pass either -n to pick new rows, or --resend to write a batch again.")
    sheets.announce(batch, output, "label")

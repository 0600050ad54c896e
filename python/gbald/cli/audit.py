"""``gbald audit``: hand out a fair sample."""

from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli import _sheets as sheets


def command(
    folder: options.Folder,
    n: Annotated[int, typer.Option("-n", help="How many rows to hand out.")] = 100,
    output: sheets.Sheet = None,
    format: sheets.Format = None,
    labeller: sheets.Labeller = None,
    image_url: sheets.ImageUrl = None,
) -> None:
    """Hand out a random sample of rows, to measure the model's accuracy.

    Once every row of the sample has been labelled and taught, `status` gives the accuracy, and
    `export --accept` can let the model label the rows that it is surest of.
    """
    from gbald.campaign import Campaign

    path = sheets.file_of(output, format)
    batch = Campaign(folder).audit(n, path, format=format, image_url=image_url, labeller=labeller)
    sheets.announce(batch, output, "label")

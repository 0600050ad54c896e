"""``gbald review``: hand out labels for a second look."""

from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli import _sheets as sheets


def command(
    folder: options.Folder,
    n: Annotated[int, typer.Option("-n", help="How many labels to review.")] = 20,
    output: sheets.Sheet = None,
    format: sheets.Format = None,
    labeller: sheets.Labeller = None,
    image_url: sheets.ImageUrl = None,
) -> None:
    """Hand out disputed rows, edited rows and the likeliest wrong labels for a second look.

    Write the right label in each row, even if it is the current one, and teach the sheet. These
    labels overrule all earlier answers.
    """
    from gbald.campaign import Campaign

    path = sheets.file_of(output, format)
    batch = Campaign(folder).review(n, path, format=format, image_url=image_url, labeller=labeller)
    sheets.announce(batch, output, "review")

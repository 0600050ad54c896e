"""``gbald backup``: copy a campaign's record."""

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli._console import say


def command(
    folder: options.Folder,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="The file to write, which must not exist yet.", show_default=False
        ),
    ],
) -> None:
    """Check a campaign's labels and history for damage, and copy them to a file.

    You can run it while people are labelling. The pool is not copied.
    """
    from gbald.campaign import Campaign

    campaign = Campaign(folder)
    campaign.backup(file)
    say(f"Wrote {file}. To restore it, copy it to {campaign.folder / 'campaign.sqlite'}.")

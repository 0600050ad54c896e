"""``gbald salvage``: save the labels of a damaged campaign."""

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
            metavar="FILE", help="The file to write, such as saved.csv.", show_default=False
        ),
    ],
    answers: Annotated[
        bool, typer.Option("--answers", help="Save each person's answers instead of the labels.")
    ] = False,
) -> None:
    """Save the labels that can still be read from a damaged campaign, and say what is lost.

    The campaign's file is not changed.
    """
    from gbald._wording import count
    from gbald.campaign import Campaign

    saved = Campaign.salvage(folder, file, answers=answers)
    for sentence in saved.lost:
        say(sentence)
    what = count(len(saved.columns["row"]), "answer" if answers else "label")
    all_there = " No label is lost." if saved.has_all_labels else ""
    say(f"Wrote {what} to {file}.{all_there}")
    say(f"To go on, run `gbald init NEW POOL --labels {file}` with the campaign's own options.")

"""``gbald classes``: list, add, rename and merge a campaign's classes."""

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli._console import printable, say

_FILE_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".xlsx")


def names_or_file(values: list[str] | None) -> list[str] | Path:
    """Return the classes in an option that is repeated or has commas, or the file that it names."""
    names = options.split_names(values)
    if values and len(values) == 1:
        path = Path(values[0])
        if path.suffix.lower() in _FILE_SUFFIXES or (len(names) == 1 and path.is_file()):
            return path
    return names


def command(
    folder: options.Folder,
    add: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="Add these classes: names such as `cat,dog`, or a file."
        ),
    ] = None,
    rename: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Rename a class. If NEW exists, the two merge."),
    ] = None,
    close: Annotated[
        bool,
        typer.Option("--close", help="From now on, refuse labels that are not among the classes."),
    ] = False,
    reopen: Annotated[
        bool, typer.Option("--open", help="Undo `--close`: accept new classes again.")
    ] = False,
) -> None:
    """List a campaign's classes, or add, rename or merge some.

    After a class is renamed, sheets that come back with the old name get the new one.
    """
    from gbald._wording import count
    from gbald.campaign import Campaign

    if close and reopen:
        raise ValueError("--close and --open are opposites; pass only one of them.")
    campaign = Campaign(folder)
    if rename:
        say(f"Changed the label of {count(campaign.rename(*rename), 'row')}.")
    closed = None
    if close or reopen:
        closed = close
    for name in campaign.classes(names_or_file(add), closed=closed):
        print(printable(name))

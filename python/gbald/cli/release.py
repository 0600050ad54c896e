"""``gbald release``: take rows back."""

from typing import Annotated

import typer

from gbald.cli import _options as options


def command(
    folder: options.Folder,
    batch: Annotated[
        int | None, typer.Option(help="Release the pending rows of this batch.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", help="Release the row with this id. You can repeat the option."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Release every pending row.")] = False,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="Release skipped rows instead of pending ones.")
    ] = False,
    labeled: Annotated[
        bool,
        typer.Option(
            "--labeled", help="Remove the labels of the rows that `--id` or `--batch` names."
        ),
    ] = False,
) -> None:
    """Stop waiting for rows that were handed out, so that they can be picked again.

    A row is pending from when it is handed out until its label is taught. If the sheet of a
    released row comes back later, you can still teach it.
    """
    from gbald._wording import count
    from gbald.campaign import Campaign

    names_rows = batch is not None or bool(ids)
    says_nothing = not (names_rows or everything or skipped or labeled)
    if says_nothing or (everything and names_rows):
        raise ValueError(
            "say which rows to release. Name some with --batch or --id, or release every "
            "pending row with --all, or every skipped row with --skipped."
        )
    released = Campaign(folder).release(ids or None, batch=batch, skipped=skipped, labeled=labeled)
    print(f"Released {count(len(released), 'row')}.")

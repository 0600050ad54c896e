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
        typer.Option("--id", help="Release this row. Can be repeated."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Release every pending row.")] = False,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="Release skipped rows instead of pending ones.")
    ] = False,
    labeled: Annotated[
        bool, typer.Option("--labeled", help="Remove the labels of --id or --batch instead.")
    ] = False,
) -> None:
    """Stop waiting for rows that were handed out, so that they can be picked again.

    If their sheet does turn up, it can still be taught.
    """
    from gbald._wording import count
    from gbald.campaign import Campaign

    names_rows = batch is not None or bool(ids)
    says_nothing = not (names_rows or everything or skipped or labeled)
    if says_nothing or (everything and names_rows):
        raise ValueError("say which rows to release: --batch or --id, or else --all or --skipped.")
    released = Campaign(folder).release(ids or None, batch=batch, skipped=skipped, labeled=labeled)
    print(f"Released {count(len(released), 'row')}.")

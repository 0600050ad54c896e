"""``gbald release``: take rows back."""

from typing import Annotated

import typer

from gbald.cli import _options as options


def command(
    folder: options.Folder,
    batch: Annotated[int | None, typer.Option(help="The pending rows of this batch.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="This pending or skipped row; can be repeated.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every pending row.")] = False,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="The skipped rows instead of the pending ones.")
    ] = False,
    labeled: Annotated[
        bool, typer.Option("--labeled", help="Remove the labels of --id or --batch instead.")
    ] = False,
) -> None:
    """Make rows that will not come back free to be picked again.

    If their sheet does turn up, it can still be taught.
    """
    from gbald._wording import count
    from gbald.campaign import Campaign

    is_narrowed = batch is not None or bool(ids)
    if everything == is_narrowed and (everything or not (skipped or labeled)):
        raise ValueError("say which rows to release: --batch or --id, or else --all or --skipped.")
    released = Campaign(folder).release(ids or None, batch=batch, skipped=skipped, labeled=labeled)
    print(f"Released {count(len(released), 'row')}.")

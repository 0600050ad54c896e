"""``gbald teach``: take labels in."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import printable, say_notes


@options.reads_file("id_column", "label_column", *options.TABLE_FORMAT)
def command(
    folder: options.Folder,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A returned sheet, or a Label Studio export.")
    ],
    labeller: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who gave the answers, if the file does not say."),
    ] = None,
    decide: Annotated[
        bool, typer.Option("--decide", help="They are that person's decision, over all votes.")
    ] = False,
    spelling: Annotated[
        str, typer.Option(help="For `Cat` beside `cat`: `refuse`, `merge` or `keep`.")
    ] = "refuse",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let old answers undo later corrections.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Take in the labels of a sheet or a Label Studio export.

    It is all or nothing, and safe to repeat. An empty label leaves its row pending; `skip` or `?`
    sets it aside.
    """
    from gbald._wording import count, name_some
    from gbald.campaign import Campaign

    lesson = Campaign(folder).teach(
        file,
        labeller=labeller,
        decide=decide,
        spelling=spelling,
        overwrite=overwrite,
        dry_run=dry_run,
        **reading,
    )
    say_notes(lesson.notes)
    print(
        f"{'Would take: ' * dry_run}{count(lesson.added, 'new label')}, {lesson.corrected:,} "
        f"corrected, {lesson.unchanged:,} unchanged, {lesson.skipped:,} skipped, "
        f"{lesson.blank:,} blank{f', {lesson.disputed:,} disputed' * bool(lesson.disputed)}."
    )
    if lesson.new_classes:
        print(printable(f"New classes: {name_some(lesson.new_classes, 20)}."))

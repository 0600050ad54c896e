"""``gbald teach``: take labels in."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import printable, say_notes


@options.reads_file("id_column", "label_column", "missing_label", *options.TABLE_FORMAT)
def command(
    folder: options.Folder,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A filled-in sheet, or a labelling tool's export."),
    ],
    labeller: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who gave the answers, if the file does not say."),
    ] = None,
    decide: Annotated[
        bool,
        typer.Option(
            "--decide",
            help="Take the answers as final, so that they overrule other people's. It needs "
            "`--labeller`.",
        ),
    ] = False,
    spelling: Annotated[
        str,
        typer.Option(
            help="What to do if a class has two spellings, such as `Cat` and `cat`: `refuse` the "
            "file, `merge` the two, or `keep` both."
        ),
    ] = "refuse",
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Take the answers even where they have been corrected since."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Add the labels in a sheet, or in a labelling tool's export, to a campaign.

    If anything in the file is unclear, no label is taken. Teaching a file twice changes nothing.
    An empty label leaves its row pending, and `skip` or `?` sets the row aside. Among
    measurements, `failed` does so too, and is counted as skipped.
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
    counts = [
        count(lesson.added, "new label"),
        f"{lesson.corrected:,} corrected",
        f"{lesson.unchanged:,} unchanged",
        f"{lesson.skipped:,} skipped",
        f"{lesson.blank:,} blank",
    ]
    if lesson.disputed:
        counts.append(f"{lesson.disputed:,} disputed")
    summary = f"{', '.join(counts)}."
    print(f"Would take: {summary}" if dry_run else summary)
    if lesson.new_classes:
        print(printable(f"New classes: {name_some(lesson.new_classes, 20)}."))

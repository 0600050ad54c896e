"""``gbald status``: how far a campaign has come."""

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli._console import printable, say_notes


def command(
    folder: options.Folder,
    html: Annotated[
        Path | None, typer.Option(help="Also write a report with plots and examples to this file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    recall: Annotated[
        float | None,
        typer.Option(
            help="In a search, test whether this share of the class has been found. By default "
            "it is the `--recall` of `init`."
        ),
    ] = None,
    confidence: Annotated[
        float,
        typer.Option(
            help="Confidence level of the intervals, and of the test for stopping a search."
        ),
    ] = 0.95,
) -> None:
    """Show what to do next, whether to stop, and how good the model and the labellers are."""
    import json

    from gbald import campaign
    from gbald.cli._tables import print_table

    status = campaign.Campaign(folder).status(html, recall=recall, confidence=confidence)
    say_notes(status.notes)
    if as_json:
        print(json.dumps(campaign.as_json(status), indent=2))
        return
    print(campaign.headline(status))
    for topic, sentence in campaign.findings(status, folder).items():
        print(printable(f"{topic}: {sentence}"))
    print()
    for table in campaign.tables(status):
        print_table(table)

"""``gbald export``: a campaign's labels."""

from typing import Annotated

import typer

from gbald.cli import _options as options


def command(
    folder: options.Folder,
    output: options.Output = None,
    predictions: Annotated[
        bool,
        typer.Option("--predictions", help="Add the other rows, with a prediction and confidence."),
    ] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Give every event instead, corrections included.")
    ] = False,
) -> None:
    """Print the labels as CSV, or write them to a file."""
    from gbald.campaign import Campaign
    from gbald.cli._output import note_guards, print_csv

    columns = Campaign(folder).export(output, predictions=predictions, history=history)
    if output is None:
        print_csv(columns)
    note_guards(columns, output)

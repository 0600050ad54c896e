"""``gbald export``: a campaign's labels and its model."""

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli._console import say


def command(
    folder: options.Folder,
    output: options.Output = None,
    predictions: Annotated[
        bool,
        typer.Option("--predictions", help="Add the other rows, with a prediction and confidence."),
    ] = False,
    accept: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="Add as many of the model's labels as possible while at most this share of them "
            "is wrong, such as 0.05. It needs a finished audit.",
        ),
    ] = None,
    confidence: Annotated[
        float, typer.Option(help="Confidence level for the error limit of `--accept`.")
    ] = 0.95,
    history: Annotated[
        bool, typer.Option("--history", help="Export the history of every change instead.")
    ] = False,
    answers: Annotated[
        bool, typer.Option("--answers", help="Export every answer with its labeller instead.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model, for `gbald predict`.")
    ] = None,
) -> None:
    """Print the labels as CSV, or write them to a file; or save the model.

    The records of a pool in RIS can be written with their labels to a .ris file.
    """
    from gbald._wording import count
    from gbald.campaign import SOURCE, UNSETTLED, Campaign, acceptance, as_cells, certificate
    from gbald.cli._output import note_guards, print_csv

    columns = Campaign(folder).export(
        output,
        predictions=predictions,
        history=history,
        answers=answers,
        accept=accept,
        confidence=confidence,
        model=model,
    )
    if model:
        say(f"Saved the model. Apply it with `gbald predict {model} DATA`.")
        if not (output or predictions or accept or history or answers):
            return
    if output is None:
        print_csv(as_cells(columns))
    note_guards(columns, output)
    if unsettled := sum(reason is not None for reason in columns.get(UNSETTLED, ())):
        say(f"Marked {count(unsettled, 'row')} as unsettled; `gbald status` says what to do.")
    if accept:
        say(acceptance(columns, accept, confidence))
    elif SOURCE in columns:
        say(certificate(folder, columns[SOURCE]))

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
        typer.Option(
            "--predictions",
            help="Also export the unlabelled rows, each with a prediction and a confidence.",
        ),
    ] = False,
    accept: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="Add as many of the model's labels as possible while at most this share of them "
            "is wrong, such as 0.05. Label a `gbald audit` first.",
        ),
    ] = None,
    confidence: Annotated[
        float, typer.Option(help="Confidence level for the error limit of `--accept`.")
    ] = 0.95,
    history: Annotated[
        bool, typer.Option("--history", help="Export every change instead of the labels.")
    ] = False,
    answers: Annotated[
        bool, typer.Option("--answers", help="Export each person's answers instead of the labels.")
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the model to this file, for `gbald predict`."),
    ] = None,
) -> None:
    """Export a campaign's labels, or save its model.

    The labels are printed as CSV unless you name a file. If the pool is a list of references, that
    file can be a .ris file.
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

"""``gbald predict``: apply a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald._files import derived_from
from gbald.cli import _options as options
from gbald.cli._console import say_notes


@options.reads_file("id_column", "smiles_column", "rows", "decimal", *options.TABLE_FORMAT)
def command(
    model: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A file from `export --model`.", show_default=False),
    ],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="The rows to predict, of the same kind as the model's pool: a table, an array "
            "or a folder of images.",
            show_default=False,
        ),
    ],
    output: options.Output = None,
    show: options.Show = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Give each row of a file a predicted label and a confidence.

    Texts, images and molecules are encoded as those of the pool were.
    """
    from gbald.campaign import as_cells, predict_file
    from gbald.cli._output import check_output, emit

    check_output(output, model, data, reading["rows"])
    columns, notes = predict_file(model, data, show, **reading)
    say_notes(notes)
    with derived_from(model):
        emit(as_cells(columns), output)

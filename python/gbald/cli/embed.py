"""``gbald embed``: raw text, images or molecules to a pool."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli import _options as options
from gbald.cli._console import say_notes


@options.reads_file("id_column", "smiles_column", *options.TABLE_FORMAT)
def command(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A table of texts or SMILES, or a folder of images."),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The .npy file to write. By default it is named after DATA."
        ),
    ] = None,
    text_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column to embed; repeat the option for several. By default a column named "
            "`text`, or the title and abstract, or else the columns that hold sentences.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="A Hugging Face model or a folder with one. By default "
            "`sentence-transformers/all-MiniLM-L6-v2` (English) or `facebook/dinov2-small`."
        ),
    ] = None,
    image_size: Annotated[
        int | None,
        typer.Option(
            help="Resize each image to a square of this many pixels a side. A size below the "
            "model's own is faster, but gives worse embeddings."
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(help="Where to compute: cpu, cuda or mps. By default a GPU, if there is one."),
    ] = None,
    batch_size: Annotated[
        int | None,
        typer.Option(help="How many items to embed at once. By default 64 texts or 16 images."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Turn texts or images into vectors (embeddings) that the other commands can use.

    Run it again to resume after an interruption, or to add new rows: finished work is kept.
    A column of SMILES becomes fingerprints instead, which later commands need not parse again.
    """
    from gbald._extras import require
    from gbald.io import PoolOptions, TableOptions, choose_smiles, embed_molecules, read_table

    data.stat()  # A mistyped path fails here, before the wait for torch to load.
    id_column, smiles_column = reading.pop("id_column"), reading.pop("smiles_column")
    if data.is_dir() and (text_column or id_column or smiles_column):
        raise ValueError(f"{data} is a folder of images, so it has no columns to name.")
    if image_size is not None and not data.is_dir():
        raise ValueError(f"--image-size is for a folder of images, but {data} is a file.")
    output = output or Path(f"{data.resolve().name if data.is_dir() else data.stem}.npy")
    columns, table = text_column or [], None
    if not data.is_dir():
        expected = tuple(filter(None, (*columns, id_column, smiles_column)))
        table = read_table(data, TableOptions(**reading, expected=expected))
        # A language model can read SMILES too, so one that is named gets them as text.
        named = PoolOptions(
            text_columns=text_column, smiles_column=smiles_column, finds_molecules=model is None
        )
        if smiles := choose_smiles(table, named, None):
            if model or device or batch_size:
                raise ValueError("fingerprints take no --model, --device or --batch-size.")
            say_notes(embed_molecules(table, smiles, output, id_column))
            return
    for module in ("torch", "transformers"):
        require(module, "embed")
    from gbald.deep import embed_folder, embed_table

    common: dict[str, Any] = {"model": model, "device": device, "progress": True}
    if batch_size is not None:
        common["batch_size"] = batch_size
    if table is None:
        notes = embed_folder(data, output, image_size=image_size, **common)
    else:
        notes = embed_table(table, output, text_columns=columns, id_column=id_column, **common)
    say_notes(notes)

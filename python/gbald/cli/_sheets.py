"""What the commands that hand rows out have in common."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gbald.cli._console import say, say_notes

if TYPE_CHECKING:
    from gbald.campaign import Batch

Sheet = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="The file to write, which must not exist yet. The default is `DIR/batch-001.csv` and "
        "so on. With `-`, that file is also printed.",
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        help="The file's format: `csv`, `tsv`, `xlsx`, `jsonl` or `label-studio`. By default it "
        "follows the extension of `--output`."
    ),
]
ImageUrl = Annotated[
    str | None, typer.Option(help="The address from which Label Studio loads the images.")
]
Labeller = Annotated[
    str | None, typer.Option(metavar="NAME", help="The person who will label this batch.")
]


def file_of(output: Path | None, format: str | None) -> Path | None:
    """Return the file to write. A sheet that is printed is kept under its usual name too."""
    if str(output) != "-":
        return output
    if format == "xlsx":
        raise ValueError("an .xlsx file cannot be printed; name a file with -o.")
    return None


def announce(batch: Batch, output: Path | None, task: str) -> None:
    """Print the sheet's path, or the sheet itself."""
    from gbald._wording import count
    from gbald.cli._output import print_text

    say_notes(batch.notes)
    say(
        f"Batch {batch.number}: {count(len(batch.rows), 'row')} to {task}. When the sheet is "
        "filled in, pass it to `gbald teach`."
    )
    if str(output) == "-":
        print_text(batch.path.read_text(encoding="utf-8-sig"))
    else:
        print(batch.path)

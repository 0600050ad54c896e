"""Where a command's table goes: standard output or a file."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from gbald._tasks import Label
from gbald.cli._console import printable, say_notes
from gbald.io import (
    Columns,
    check_not_among,
    check_table_path,
    guard,
    keep_untaught,
    rows_path,
    write_csv,
    write_table,
)


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    if output is None:
        return
    check_not_among(output, inputs, "also an input")
    check_table_path(output)


def check_new_files(
    outputs: Sequence[Path | None],
    inputs: Sequence[Path | None],
    overwrite: bool,
    also_written: Sequence[Path | None] = (),
) -> None:
    """Refuse outputs that are inputs, each other or, without ``overwrite``, any existing file."""
    given = [path for path in inputs if path]
    sources = [*given, *(rows_path(path) for path in given if path.suffix.lower() == ".npy")]
    seen = {path.resolve() for path in also_written if path}
    for path in filter(None, outputs):
        check_not_among(path, sources, "also an input")
        if folders := [source for source in given if source.resolve() in path.resolve().parents]:
            raise ValueError(f"{path} would become part of {folders[0]}; write it elsewhere.")
        if path.resolve() in seen:
            raise ValueError(f"{path} is named for two outputs; give each its own name.")
        if path.is_file() and not overwrite:
            raise FileExistsError(f"{path} exists already; name a new file, or pass --overwrite.")
        seen.add(path.resolve())


def emit(columns: Columns, output: Path | None, taught: Iterable[tuple[str, Label]] = ()) -> None:
    """Print the table, or write it. An old file with untaught labels is kept beside it."""
    if output:
        say_notes(keep_untaught(output, columns, taught))
        write_table(output, columns)
    else:
        print_csv(columns)
    note_guards(columns, output)


def print_csv(columns: Columns) -> None:
    """Print CSV."""
    text = io.StringIO()
    write_csv(text, columns)
    print_text(text.getvalue())


def print_text(text: str) -> None:
    """Print a file's text. Into a pipe or a file it is UTF-8, whatever the locale."""
    if sys.stdout.isatty():
        text = printable(text)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    print(text, end="")


def note_guards(columns: Columns, output: Path | None) -> None:
    """Say so if CSV cells were given an apostrophe."""
    if output and output.suffix.lower() in (".xlsx", ".jsonl", ".parquet"):
        return
    cells = (cell for cells in columns.values() for cell in cells if isinstance(cell, str))
    if guarded := sum(guard(cell) != cell for cell in cells):
        advice = "gbald removes it when reading, and .xlsx, .jsonl and .parquet files need none"
        say_notes([f"put ' before formula-like text, in {guarded:,} of the cells; {advice}"])

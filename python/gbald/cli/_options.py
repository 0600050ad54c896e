"""Options that several commands share, each declared once."""

from __future__ import annotations

import csv
import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

Command = Callable[..., None]
#: The arguments whose option has another name.
_FLAGS = {"text_columns": "text-column"}
_PLAIN_WORD = r"'[a-z]+'"
#: If one of these were repeated, typer would silently drop every file but the last.
_ONE_FILE_FLAGS = ("--labels", "--probs", "--rows", "--target")


def as_flags(message: str) -> str:
    """Show the arguments that the library writes as `name=` or `name='value'` as our options."""

    def flag(found: re.Match[str]) -> str:
        name = _FLAGS.get(found[1], found[1]).replace("_", "-")
        value = found[2]
        if value in ("", "True", "False"):
            return f"--no-{name}" if value == "False" else f"--{name}"
        return f"--{name} {value[1:-1] if re.fullmatch(_PLAIN_WORD, value) else value}"

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, message)


class _BareFlags:
    """Leaves out the ``<bool>`` that typer shows beside a flag, as if it took a value."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class PlainCommand(_BareFlags, TyperCommand):
    """A command whose flags show no type, and which refuses two files where it reads only one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = [argument.partition("=")[0] for argument in args]
        for flag in _ONE_FILE_FLAGS:
            if flags.count(flag) > 1:
                ctx.fail(f"{flag} takes one file. Join your files into one.")
        return super().parse_args(ctx, args)


class PlainGroup(_BareFlags, TyperGroup):
    """The application, whose flags show no type."""


def split_names(values: list[str] | None) -> list[str]:
    """Return the names in an option that is repeated or has commas."""
    return [name for line in csv.reader(values or ()) for name in line]


def _file_or_stdout(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path


PoolPath = Annotated[
    Path,
    typer.Argument(
        metavar="POOL",
        help="The rows to work on: an npy, npz, CSV, TSV, text, Parquet, JSON Lines, xlsx or RIS "
        "file, a Zarr array, or a folder of Parquet files.",
        show_default=False,
    ),
]
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The campaign's folder.", show_default=False)
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        callback=_file_or_stdout,
        help="Write a .csv, .tsv, .xlsx, .jsonl or .parquet file instead of printing CSV.",
    ),
]
Seed = Annotated[
    int, typer.Option(help="Seed for random choices. The same input and seed give the same result.")
]
Metric = Annotated[
    str | None,
    typer.Option(
        help="How to measure the distance between rows: `euclidean`, `cosine`, `manhattan`, "
        "`hamming` or `tanimoto`. The default is `euclidean`, or `tanimoto` for molecules."
    ),
]
Strategy = Annotated[
    str,
    typer.Option(
        help="How to pick: `auto`, `gbald`, `gal`, `margin`, `find`, `random` and more. `maximize` "
        "and `minimize` search for the best values."
    ),
]
TASK_HELP = (
    "What the labels are: `classification` for one class, `multilabel` for tags, or `regression` "
    "for numbers. The default is `classification`, or `regression` for `maximize` and `minimize`."
)
Task = Annotated[str | None, typer.Option(help=TASK_HELP)]
Device = Annotated[
    str | None, typer.Option(help="Where to compute: `cpu` (the default), `cuda` or `cuda:N`.")
]
Probs = Annotated[
    Path | None,
    typer.Option(
        help="Your model's probabilities for every row: an array, or a table with one column "
        "for each class."
    ),
]
Plot = Annotated[Path | None, typer.Option(help="Draw a map of the pool to a .png, .svg or .pdf.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on this Dask cluster, whose workers can read the pool."
    ),
]
Show = Annotated[
    list[str] | None, typer.Option(metavar="COLUMNS", help="Copy these columns to the output.")
]


def _option(kind: Any, panel: str, text: str, *flags: str, metavar: str | None = None) -> Any:
    option = typer.Option(*flags, help=text, rich_help_panel=panel, metavar=metavar)
    return Annotated[kind, option]


def _columns(text: str) -> Any:
    return _option(list[str] | None, "Columns", text, metavar="COLUMNS")


def _column(text: str) -> Any:
    return _option(str | None, "Columns", text, metavar="COLUMN")


def _format(kind: Any, text: str, *flags: str) -> Any:
    return _option(kind, "File format (detected by default)", text, *flags)


_FILE_OPTIONS = {
    "id_column": _column("The column that names each row. By default one called `id` or the like."),
    "label_column": _column("The column with the labels. An empty cell is unlabelled."),
    "labels": _option(
        Path | None, "Columns", "A file with the ids and labels of the labelled rows."
    ),
    "classes": Annotated[
        list[str] | None,
        typer.Option(
            help="Treat these names as classes, even if they look like missing values: `NA,EU`.",
            metavar="NAMES",
            rich_help_panel="Columns",
            callback=split_names,
        ),
    ],
    "missing_label": _option(
        list[str] | None,
        "Columns",
        "A value that means a row has no label, such as `todo`; can be repeated.",
        metavar="VALUE",
    ),
    "spelling": _option(
        str,
        "Columns",
        "What to do if a class has two spellings, such as `Cat` and `cat`: `refuse` the file, "
        "`merge` the two, or `keep` both.",
    ),
    "columns": _columns(
        "Use only these columns as features. Give names or positions, such as `age,3,5-9`. With an "
        "array or `--text-column`, they are added to its features."
    ),
    "exclude": _columns("Do not use these as features or ids, and do not show them to labellers."),
    "categorical": _columns("Treat these columns as categories, though they hold numbers."),
    "text_columns": _option(
        list[str] | None,
        "Columns",
        "Use the words of this column as features. You can repeat the option.",
        "--text-column",
        metavar="COLUMN",
    ),
    "smiles_column": _column("The column of molecules. By default one with `smiles` in its name."),
    "standardize": _option(
        bool | None,
        "Columns",
        "Scale a table's numbers to mean 0 and variance 1. By default they are scaled, unless the "
        "metric compares counts.",
        "--standardize/--no-standardize",
    ),
    "rows": _option(
        Path | None, "Columns", "A table with the id and text of each row, if the pool is an array."
    ),
    "sheet": _format(
        str | None, "Which worksheet to read, or which array of an npz file.", "--sheet", "--key"
    ),
    "header": _format(bool | None, "Whether the table has a header.", "--header/--no-header"),
    "delimiter": _format(
        str | None,
        "What separates the cells: one character, or a name such as `tab`, `semicolon`, `space` "
        "or `none`.",
    ),
    "decimal": _format(str | None, "The decimal mark: `point` or `comma`."),
    "encoding": _format(str | None, "The text encoding, such as `cp1251`."),
}
_DEFAULTS = {"spelling": "refuse"}


def reads_file(*names: str) -> Callable[[Command], Command]:
    """Give a command these options for reading a file. It gets them as the dict ``reading``."""
    return gives_options("reading", {name: _FILE_OPTIONS[name] for name in names})


def gives_options(argument: str, options: dict[str, Any]) -> Callable[[Command], Command]:
    """Give a command these annotated options. It gets them as one dict, in its ``argument``."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        own = [parameter for name, parameter in signature.parameters.items() if name != argument]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=_DEFAULTS.get(name),
                annotation=annotation,
            )
            for name, annotation in options.items()
        ]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in options}
            command(**arguments, **{argument: given})

        run.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


#: Every argument of ``gbald.io.read_pool``.
reads_pool = reads_file(*_FILE_OPTIONS)
#: The same without `--classes`, for a command that has its own.
reads_pool_but_classes = reads_file(*(name for name in _FILE_OPTIONS if name != "classes"))
#: The options for the format of a table whose cells are all text.
TABLE_FORMAT = ("sheet", "header", "delimiter", "encoding")

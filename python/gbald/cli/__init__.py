"""The ``gbald`` command.

Each module of this package whose name has no leading underscore is one command: its function
``command`` parses, calls the library and prints. Modules import heavy things inside that function,
so that ``gbald --help`` stays quick.
"""

from __future__ import annotations

import functools
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from gbald._files import derived_from
from gbald.cli._console import say
from gbald.cli._options import PlainCommand, PlainGroup

__all__ = ["main"]

# The order of `gbald --help`; commands that are not named here follow alphabetically.
_PANELS = {
    "Working on one file": ("select", "dedupe", "boundary", "embed"),
    "Labelling": ("label", "init", "next", "teach", "status", "export", "predict"),
    "Checking and maintaining a campaign": (
        "review",
        "audit",
        "classes",
        "release",
        "backup",
        "salvage",
    ),
}
_OTHER_PANEL = "Studies"
# The parameters under which commands take the user's data.
_INPUTS = ("pool", "data", "rows", "labels", "probs", "target")
_LISTS_OF_INPUTS = ("datasets", "against", "avoid")


def _input_files(arguments: dict[str, Any]) -> list[Any]:
    """Return the files whose readers are the only ones who may read what the command writes."""
    from_lists = [path for name in _LISTS_OF_INPUTS for path in arguments.get(name) or ()]
    paths = [Path(path) for path in (*map(arguments.get, _INPUTS), *from_lists) if path]
    # The file beside an embedded array holds the texts.
    return [*paths, *(path.with_suffix(".rows.jsonl") for path in paths if path.suffix == ".npy")]


def _describe(error: BaseException) -> str:
    """Return the error as one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    return " ".join(str(error).split()) or type(error).__name__


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the errors that bad input raises into one line on standard error and exit status 1."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        say_once = functools.cache(say)
        try:
            with warnings.catch_warnings(), derived_from(*_input_files(kwargs)):
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = lambda message, *_: say_once(f"warning: {message}")
                command(*args, **kwargs)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has left, as in `gbald select ... | head`. Keep the last flush quiet too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            if os.environ.get("GBALD_TRACEBACK"):
                raise
            say(f"error: {_describe(error)}")
            raise typer.Exit(1) from None

    return run


def _print_version(wanted: bool) -> None:
    if wanted:
        from gbald import __version__

        typer.echo(f"gbald {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Choose which rows of a large data set, called the pool, are worth paying for.

    Use `select` to pick rows once. To label in rounds, start a campaign: either with `label`, in
    the browser, or with `init`, followed by `next` and `teach` for each batch.
    """


def build_app() -> typer.Typer:
    """Return the application, with one command for each public module of this package."""
    app = typer.Typer(
        cls=PlainGroup,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    found = {m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")}
    panels = {name: panel for panel, names in _PANELS.items() for name in names if name in found}
    panels |= dict.fromkeys(sorted(found - panels.keys()), _OTHER_PANEL)
    for name, panel in panels.items():
        module = importlib.import_module(f"{__name__}.{name}")
        app.command(name, cls=PlainCommand, rich_help_panel=panel)(
            _with_plain_errors(module.command)
        )
    return app


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line on ``args`` (default: ``sys.argv``) and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name must not fail in an ASCII locale
        sys.stdout.reconfigure(errors="backslashreplace")
    build_app()(args=args, prog_name="gbald")

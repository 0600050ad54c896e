"""``gbald label``: label in the browser."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli import init
from gbald.cli._console import say

Browser = Annotated[bool, typer.Option(help="Open the page in a browser.")]


def open_page(
    folder: Path,
    browser: bool,
    host: str = "127.0.0.1",
    port: int | None = None,
    guidelines: str | None = None,
) -> None:
    """Serve a campaign, and print its link."""
    from gbald._web import serve

    def announce() -> None:
        say(
            f"Labelling {folder}. Ctrl-C stops; each answer is saved as it is given. The page is at"
        )

    serve(folder, host, port, browser=browser, guidelines=guidelines, announce=announce)


def command(
    context: typer.Context,
    folder_or_pool: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|FILE", help="A campaign's folder, or a pool.", show_default=False
        ),
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on. `0.0.0.0` lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The port to listen on. By default each campaign has its own."
        ),
    ] = None,
    browser: Browser = True,
    guidelines: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Store this text as the guidelines for labellers."),
    ] = None,
    **init_options: Any,
) -> None:
    """Label in the browser, alone or as a team, while the model learns.

    Given a pool, it starts a campaign in the folder `FILE.campaign`, with the options of `gbald
    init`, or resumes that campaign. Anyone who has the link can label.
    """
    from gbald.campaign import find_campaign, folder_beside
    from gbald.io import read_text

    text = read_text(guidelines).text if guidelines else None
    folder = find_campaign(folder_or_pool)
    if folder is None:
        folder = folder_beside(folder_or_pool)
        init.command(
            context=context, folder=folder, pool=folder_or_pool, moved=False, **init_options
        )
    elif any(value != _INIT_OPTIONS[name].default for name, value in init_options.items()):
        say(f"note: {folder} has been started already, and keeps the options that it had")
    open_page(folder, browser, host, port, text)


# Typer reads a command's options from its signature, so put those of `gbald init` into ours.
_INIT_OPTIONS = {
    name: parameter.replace(kind=parameter.KEYWORD_ONLY)
    for name, parameter in inspect.signature(init.command).parameters.items()
    if name not in ("context", "folder", "pool", "moved")
}
_parameters = [*list(inspect.signature(command).parameters.values())[:-1], *_INIT_OPTIONS.values()]
command.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}

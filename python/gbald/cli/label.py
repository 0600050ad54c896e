"""``gbald label``: label in the browser."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from gbald.cli import init
from gbald.cli._console import say

Browser = Annotated[bool, typer.Option(help="Open the page in a browser.")]


def open_page(
    folder: Path, browser: bool, host: str = "127.0.0.1", port: int | None = None
) -> None:
    """Serve a campaign, and print its link."""
    import threading
    import webbrowser

    from gbald._web import serve

    def ready(link: str) -> None:
        say(
            f"Labelling {folder}. Ctrl-C stops; each answer is saved as it is given. The page is at"
        )
        print(link, flush=True)
        if browser:  # A browser in the terminal would hold up the server that it waits for.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    serve(folder, host, port, ready)


def command(
    context: typer.Context,
    target: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|FILE", help="A campaign's folder, or a pool.", show_default=False
        ),
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on. `0.0.0.0` lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default each campaign has its own.")
    ] = None,
    browser: Browser = True,
    **starting: Any,
) -> None:
    """Label in the browser, alone or as a team, while the model learns.

    Given a pool, it starts the campaign `FILE.campaign` with the options of `gbald init`, or goes
    on with it. Anyone who has the link can label.
    """
    from gbald.campaign import FILE_NAME

    is_campaign = target.name == FILE_NAME or (target / FILE_NAME).exists()
    folder = target if is_campaign else Path(f"{target.absolute()}.campaign")
    if not (is_campaign or (folder / FILE_NAME).exists()):
        init.command(context=context, folder=folder, pool=target, moved=False, **starting)
    elif any(value != _STARTING[name].default for name, value in starting.items()):
        say(f"note: {folder} has been started already, and keeps the options that it had")
    open_page(folder, browser, host, port)


_STARTING = {
    name: parameter.replace(kind=parameter.KEYWORD_ONLY)
    for name, parameter in inspect.signature(init.command).parameters.items()
    if name not in ("context", "folder", "pool", "moved")
}
_parameters = [*list(inspect.signature(command).parameters.values())[:-1], *_STARTING.values()]
command.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}

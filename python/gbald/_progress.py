"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    description: str, total: float, enabled: bool = True
) -> Iterator[Callable[[float], None]]:
    """Show a bar and yield a function that sets how much of ``total`` is done.

    The bar is drawn on a terminal or in a notebook only, so logs stay clean.
    """
    if enabled:
        from rich.console import Console

        console = Console(stderr=True)
        enabled = console.is_terminal or console.is_jupyter
    if not enabled:
        yield lambda done: None
        return
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda done: bar.update(task, completed=done)

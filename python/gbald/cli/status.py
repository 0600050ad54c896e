"""``gbald status``: how far a campaign has come."""

from pathlib import Path
from typing import Annotated

import typer

from gbald.cli import _options as options
from gbald.cli._console import say_notes


def command(
    folder: options.Folder,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page with a map of the pool and the picks.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show class counts, coverage and a hint on when to stop."""
    import json

    from gbald.campaign import Campaign
    from gbald.campaign._report import findings, headline, tables
    from gbald.cli._tables import print_table

    status = Campaign(folder).status(html)
    say_notes(status.notes)
    if as_json:
        lists = {
            name: [item._asdict() for item in getattr(status, name)]
            for name in ("batches", "changes")
        }
        audit = status.audit._asdict() if status.audit else None
        print(json.dumps({**vars(status), **lists, "audit": audit}, indent=2))
        return
    for table in reversed(tables(status)):
        print_table(table)
    print(headline(status))
    for topic, sentence in findings(status).items():
        print(f"{topic}: {sentence}")

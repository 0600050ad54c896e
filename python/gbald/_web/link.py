"""The page's link, whose token is all that keeps the machine's other users out.

So the token is written only to files that their owner alone can read, and it is never an argument
of a process, since every user can list those.
"""

from __future__ import annotations

import html
import json
import os
import secrets
import stat
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import IO

TOKEN_FILE = "page.json"
#: A page that sends a browser on to the link. It is there while the server runs.
LAUNCH_FILE = "open-page.html"
_VERSION = 1
_OTHER_USERS = stat.S_IRWXG | stat.S_IRWXO


def token_of(folder: Path) -> str:
    """Return the campaign's token, which is made on first use."""
    path = folder / TOKEN_FILE
    if not path.exists():
        _write_privately(path, json.dumps({"version": _VERSION, "token": secrets.token_hex(16)}))
    with path.open("rb") as file:
        keep_private(file)  # A copy of the folder may have lost the file's mode.
        with suppress(ValueError, KeyError, TypeError):
            stored = json.load(file)
            if stored["version"] == _VERSION and len(stored["token"]) >= 32:
                return str(stored["token"])
    raise ValueError(f"{path} is damaged or from a newer gbald; delete it to get a new link.")


def open_in_browser(folder: Path, link: str) -> None:
    """Open the link by way of a private file, whose path is all that the browser is told."""
    path = folder.resolve() / LAUNCH_FILE
    address = html.escape(link)
    _write_privately(
        path,
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0; {address}">'
        f'<title>gbald</title><a href="{address}">Open the labelling page</a>\n',
    )
    # A browser that runs in the terminal would hold up the server that it waits for.
    threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()


def keep_private(file: IO[bytes] | IO[str]) -> None:
    """Take other users' rights to an open file away. A terminal or a pipe is left as it is."""
    # Some streams have no file, and some file systems have no modes.
    with suppress(OSError, AttributeError):
        mode = os.fstat(file.fileno()).st_mode
        if stat.S_ISREG(mode) and mode & _OTHER_USERS:
            os.fchmod(file.fileno(), stat.S_IMODE(mode) & ~_OTHER_USERS)


def _write_privately(path: Path, text: str) -> None:
    """Write a whole file that only its owner can open, from the moment that it exists."""
    descriptor, temporary = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    Path(temporary).replace(path)

"""Fetching a published file once, and only keeping it if it is whole."""

from __future__ import annotations

import hashlib
import http.client
import os
import urllib.error
import urllib.request
from pathlib import Path

from gbald._files import replacing
from gbald._progress import progress_bar

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60


def cache_folder() -> Path:
    """Return ``$GBALD_DATA``, or else ``gbald`` in the user's cache folder."""
    if chosen := os.environ.get("GBALD_DATA"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gbald"


def fetch(url: str, path: Path, md5: str, *, progress: bool) -> None:
    """Download ``url`` to ``path``, which appears only if it has the published checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.md5(usedforsecurity=False)
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            replacing(path) as temporary,
            temporary.open("wb") as stream,
            progress_bar(f"Downloading {path.name}", response.length, progress) as advance,
        ):
            while chunk := response.read(_CHUNK_BYTES):
                digest.update(chunk)
                stream.write(chunk)
                advance(stream.tell())
            if digest.hexdigest() != md5:
                raise OSError(f"its MD5 is {digest.hexdigest()}, not {md5}")
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise OSError(
            f"could not download {url}: {error}. Try again, or put the file in {path.parent}"
        ) from error

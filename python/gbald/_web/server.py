"""The page's address, and running the server on it.

A campaign keeps its token, and its port follows from that. So links and open tabs outlive a
restart, and the answers that a browser holds for the address find their way back.
"""

from __future__ import annotations

import socket
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import uvicorn

from gbald._web.guard import Guard
from gbald._web.link import LAUNCH_FILE, keep_private, open_in_browser, token_of
from gbald._web.routes import application
from gbald._web.service import LabelService

# Above the ports of well-known programs, and below those that systems give to outgoing connections.
_PORTS = range(20000, 27000)
_EVERY_ADDRESS = ("0.0.0.0", "::")
#: Saving an answer gives up the interpreter's lock at each of its many SQL statements. With
#: Python's default of 5 ms, it would wait that long for a background thread every time.
_SWITCH_SECONDS = 0.0002


def serve(
    folder: Path,
    host: str,
    port: int | None,
    *,
    browser: bool,
    guidelines: str | None,
    announce: Callable[[], None],
) -> None:
    """Serve the campaign until interrupted. Once it can be opened, announce and print its link."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    with LabelService(folder) as service:
        if guidelines is not None:
            service.replace_guidelines(guidelines)
        token = token_of(service.folder)
        if port is None:
            port = _PORTS[zlib.crc32(token.encode()) % len(_PORTS)]
        with _listen(host, port) as listener:
            name = socket.gethostname() if host in _EVERY_ADDRESS else host
            app = Guard(application(service, token), token, {"localhost", name.lower()})
            config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning")
            place = f"[{name}]" if ":" in name else name
            link = f"http://{place}:{listener.getsockname()[1]}/{token}/"
            announce()
            keep_private(sys.stdout)  # It may be a log file.
            print(link, flush=True)
            if browser:
                open_in_browser(service.folder, link)
            try:
                uvicorn.Server(config).run([listener])
            finally:
                (service.folder / LAUNCH_FILE).unlink(missing_ok=True)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(
            f"cannot listen on {host}, port {port}: {error.strerror}. If `gbald label` runs "
            "already, use its link; else pass another --port or --host."
        ) from None
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

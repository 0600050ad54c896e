"""The page's address, and running the server on it.

A campaign keeps its token, and its port follows from that. So links and open tabs outlive a
restart, and the answers that a browser holds for the address find their way back.
"""

from __future__ import annotations

import json
import secrets
import socket
import zlib
from collections.abc import Callable
from pathlib import Path

import uvicorn

from gbald._files import replacing
from gbald._web.desk import Desk
from gbald._web.guard import Guard
from gbald._web.routes import application

TOKEN_FILE = "page.json"
_VERSION = 1
# Above the ports of well-known programs, and below those that systems give to outgoing connections.
_PORTS = range(20000, 27000)
_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(folder: Path, host: str, port: int | None, ready: Callable[[str], None]) -> None:
    """Serve the campaign until interrupted. ``ready`` is given the link once it can be opened."""
    with Desk(folder) as desk:
        token = _token(desk.folder / TOKEN_FILE)
        if port is None:
            port = _PORTS[zlib.crc32(token.encode()) % len(_PORTS)]
        with _listen(host, port) as listener:
            name = socket.gethostname() if host in _EVERY_ADDRESS else host
            app = Guard(application(desk, token), token, {"localhost", name.lower()})
            config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning")
            place = f"[{name}]" if ":" in name else name
            ready(f"http://{place}:{listener.getsockname()[1]}/{token}/")
            uvicorn.Server(config).run([listener])


def _token(path: Path) -> str:
    if not path.exists():
        with replacing(path) as temporary:
            temporary.touch()
            temporary.chmod(0o600)
            temporary.write_text(json.dumps({"version": _VERSION, "token": secrets.token_hex(16)}))
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] == _VERSION and len(stored["token"]) >= 32:
            return stored["token"]
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{path} is damaged or from a newer gbald; delete it to get a new link.")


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

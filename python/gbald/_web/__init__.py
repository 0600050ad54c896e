"""The labelling page: a server for one campaign, and the plain HTML, CSS and JavaScript it serves.

It parses, calls ``Desk`` and shows, and decides nothing. ``guard.py`` refuses what does not come
from the page, ``routes.py`` is the page's private protocol, and ``server.py`` owns the address.
"""

from gbald._extras import require

for _module in ("starlette", "uvicorn"):
    require(_module, "web")

from gbald._web.demo import start_demo  # noqa: E402
from gbald._web.server import serve  # noqa: E402

__all__ = ["serve", "start_demo"]

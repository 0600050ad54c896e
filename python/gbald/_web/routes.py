"""The page's requests. Each is a JSON object of the arguments of one call of the desk."""

from __future__ import annotations

import json
import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gbald._web.desk import Desk

_FIELDS: dict[str, Any] = {
    "tab": str,
    "name": str,
    "review": bool,
    "key": str,
    "row": int,
    "label": str | list | int | float | None,
    "added": list,
    "words": str,
}


def application(desk: Desk, token: str) -> Starlette:
    """Return the page and its routes, all below ``/token/``."""

    def image(request: Request) -> Response:
        try:
            data = desk.image(request.path_params["row"])
        except (ValueError, OSError) as error:
            return PlainTextResponse(str(error), 404)
        return Response(data, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")

    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    calls = (desk.overview, desk.hand, desk.answer, desk.undo, desk.leave, desk.search)
    routes = [
        *(_route(call) for call in calls),
        Route("/image/{row:int}", image),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def _route(call: Callable[..., object]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            arguments = _arguments(await request.body())
            return JSONResponse(await run_in_threadpool(call, **arguments))
        except (ValueError, TypeError) as error:
            return PlainTextResponse(str(error), 400)
        except OSError as error:  # The page keeps its answers and tries again.
            return PlainTextResponse(str(error), 503)

    return Route(f"/{call.__name__}", endpoint, methods=["POST"])


def _arguments(body: bytes) -> dict[str, Any]:
    arguments = json.loads(body)
    if not isinstance(arguments, dict):
        raise TypeError("the request must be a JSON object.")
    for name, value in arguments.items():
        if not isinstance(value, _FIELDS.get(name, ())):
            raise TypeError(f"the request cannot have a {type(value).__name__} as {name!r}.")
    return arguments

"""The page's requests. Each is a JSON object of the arguments of one call of the service."""

from __future__ import annotations

import json
import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gbald._web.service import LabelService
from gbald.campaign import Damaged

_DOWNLOAD_TYPES = {
    ".csv": "text/csv",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def _is_text(value: Any) -> bool:
    """JSON can hold half of a surrogate pair, which can be neither stored nor sent back."""
    return isinstance(value, str) and not any("\ud800" <= letter <= "\udfff" for letter in value)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_label(value: Any) -> bool:
    return value is None or type(value) in (int, float) or _is_text(value) or _is_names(value)


_CHECKS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["tab", "name", "key", "words", "text", "having", "person", "state"], _is_text),
    **dict.fromkeys(["review", "correct"], _is_flag),
    **dict.fromkeys(["row", "start", "version", "revision"], _is_count),
    "id": _is_text,
    "label": _is_label,
    "added": _is_names,
    "grid": lambda value: value is None or _is_text(value),
    "rows": lambda value: isinstance(value, list) and all(map(_is_count, value)),
}


def application(service: LabelService, token: str) -> Starlette:
    """Return the page and its routes, all below ``/token/``."""

    def image(request: Request) -> Response:
        size = request.query_params.get("size", "normal")
        try:
            data = service.image(
                request.path_params["row"], size, request.query_params.get("revision")
            )
        except (ValueError, OSError) as error:
            return PlainTextResponse(str(error), 404)
        return Response(data, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")

    def download(request: Request) -> Response:
        suffix = Path(request.url.path).suffix
        try:
            data = service.download(suffix)
        except (ValueError, OSError, ImportError) as error:
            return PlainTextResponse(f"The labels cannot be downloaded: {error}", 503)
        name = quote(f"{service.folder.resolve().name}-labels{suffix}", errors="replace")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Response(data, 200, headers, _DOWNLOAD_TYPES[suffix])

    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    calls: list[Callable[..., object]] = [
        service.overview,
        service.hand,
        service.answer,
        service.undo,
        service.decline,
        service.leave,
        service.note,
        service.guidelines,
        service.search,
        service.labels,
        service.history,
    ]
    routes = [
        *(_route(call) for call in calls),
        Route("/image/{row:int}", image),
        *(Route(f"/labels{suffix}", download) for suffix in _DOWNLOAD_TYPES),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def _route(call: Callable[..., object]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            arguments = _arguments(await request.body())
            return JSONResponse(await run_in_threadpool(call, **arguments))
        except (OSError, Damaged) as error:
            # The request is not at fault, so the page keeps its answers and tries again.
            return PlainTextResponse(str(error), 503)
        except (ValueError, TypeError) as error:
            return PlainTextResponse(str(error), 400)

    return Route(f"/{call.__name__}", endpoint, methods=["POST"])


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body)
    except RecursionError:
        raise ValueError("the request is nested too deeply.") from None
    if not isinstance(arguments, dict):
        raise TypeError("the request must be a JSON object.")
    for name, value in arguments.items():
        if name not in _CHECKS or not _CHECKS[name](value):
            raise TypeError(f"the request cannot have this {type(value).__name__} as {name!a}.")
    return arguments

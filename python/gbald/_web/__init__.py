"""The labelling page: a server for one campaign, and the plain HTML, CSS and JavaScript it serves.

- ``server`` listens, ``link`` keeps the secret link, ``guard`` refuses what does not come from the
  page, and ``routes`` turns each request into one call of ``service.LabelService``.
- The service answers at once, with one short transaction for each answer. ``queues`` holds each
  tab's rows, which are leased batches in the campaign's file. So other commands see them as
  pending, and they come free by themselves if the server dies.
- All that is slow runs in two threads. ``refill`` fits the model and picks rows, by the same calls
  as ``gbald next``, ``audit`` and ``review``. ``figures`` measures, as ``gbald status`` does.
- ``items``, ``labels`` and ``overview`` turn rows, answers and counts into what the page shows.
"""

from gbald._extras import require

for _module in ("starlette", "uvicorn"):
    require(_module, "web")

from gbald._web.demo import start_demo  # noqa: E402
from gbald._web.server import serve  # noqa: E402

__all__ = ["serve", "start_demo"]

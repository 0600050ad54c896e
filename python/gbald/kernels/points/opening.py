"""The one place that chooses an implementation."""

import numpy as np

from gbald._checks import as_array
from gbald._source import MappedArray, Source, as_source
from gbald._typing import Data
from gbald.kernels.points.backend import Backend, backend_for
from gbald.kernels.points.base import Points
from gbald.kernels.points.metrics import metric_named
from gbald.kernels.points.probs import Probs
from gbald.kernels.points.run import Runtime, thread_count
from gbald.kernels.points.stream import Stream
from gbald.kernels.points.streamed import StreamedPoints, StreamedProbs


def open_points(
    X: Data,
    metric: str = "euclidean",
    run: Runtime | None = None,
    *,
    name: str = "X",
    stream: bool = True,
) -> Points:
    """The user's rows as points.

    Rows in memory are checked at once, and others by their first pass or when ``run`` ends.
    Without ``stream`` a mapped array is read whole, and other stored rows are refused.
    """
    chosen = metric_named(metric)
    run = run or Runtime(thread_count(None))
    backend, source = _choose(X, name, run, stream)
    if source is None:
        return backend.points(X, chosen, run, name, 0, True)
    opened = Stream(source, backend, chosen, run, name)
    run.add_input(opened)
    return StreamedPoints(opened, np.arange(len(source)))


def open_beside(points: Points, rows: Data, name: str, own_name: str = "X") -> Points:
    """Other ``rows`` of the user's, in memory, to compare with ``points``. A vector is one row."""
    if not hasattr(rows, "ndim"):
        rows = as_array(rows, name)
    if rows.ndim == 1 and rows.shape[0] == points.columns:
        rows = as_array(rows, name)[None]
    elif rows.ndim == 1 and points.columns > 1:
        raise ValueError(
            f"{name} is one vector of {rows.shape[0]} values, but {own_name} has "
            f"{points.columns} columns"
        )
    others = open_points(rows, points.metric.name, points.run, name=name, stream=False)
    points.check_columns(others, name, own_name)
    return others


def open_probs(probs: Data, run: Runtime | None = None, *, stream: bool = True) -> Probs:
    """The user's probabilities. They are checked when first used, or when ``run`` ends."""
    run = run or Runtime(thread_count(None))
    backend, source = _choose(probs, "probs", run, stream)
    opened = backend.probs(probs, run, 0) if source is None else StreamedProbs(source, backend, run)
    run.add_input(opened)
    return opened


def _choose(data: Data, name: str, run: Runtime, stream: bool) -> tuple[Backend, Source | None]:
    """The back end, and the source to read in blocks, if any."""
    backend, source = backend_for(data, run.device), as_source(data) if stream else None
    if source is None and not backend.has_room(data):
        source = MappedArray(as_array(data, name))
    if backend.name == "torch":
        run.info["backend"] = backend.name
    return backend, source

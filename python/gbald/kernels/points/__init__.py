"""The back end: checked rows and probabilities, and the primitives that run on them.

``Points`` (base.py) and ``Probs`` (probs.py) are the interface. ``open_points`` and ``open_probs``
(opening.py) choose an implementation once, from where the data is:

- native.py hands arrays to the C++ core;
- device/ does the same work in torch operations, on a GPU;
- streamed.py reads a source in blocks, here or on Dask workers, and hands each to one of those.

Only the first must have every kernel. For one that they lack, the others load the rows and use it.
blockwise.py has the kernels that work a block at a time, and metrics.py one object for each metric.

Callers never ask which they hold. Row numbers and results are NumPy arrays on every back end.
"""

from gbald.kernels.points.base import Clustering, CoverageKernel, CoverageProblem, Neighbors, Points
from gbald.kernels.points.metrics import Metric, metric_named
from gbald.kernels.points.native import probs_at
from gbald.kernels.points.opening import open_beside, open_points, open_probs
from gbald.kernels.points.probs import Measure, Probs, check_disagreement, check_samples
from gbald.kernels.points.run import (
    Runtime,
    check_device,
    runtime,
    set_simd_level,
    simd_level,
    simd_levels,
    thread_count,
)

__all__ = [
    "Clustering",
    "CoverageKernel",
    "CoverageProblem",
    "Measure",
    "Metric",
    "Neighbors",
    "Points",
    "Probs",
    "Runtime",
    "check_device",
    "check_disagreement",
    "check_samples",
    "metric_named",
    "open_beside",
    "open_points",
    "open_probs",
    "probs_at",
    "runtime",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "thread_count",
]

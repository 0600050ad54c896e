"""The device back end: the primitives in torch operations, for rows that are on a GPU.

It is as exact as the core. A float16 product only bounds distances (bounds.py); the few pairs that
the bounds leave open are measured in float64, in the core's own order of operations (rows.py).
There is no float32 product, so TF32 cannot show. Every loop is cut to a ``Workspace``, and waits
for the device once a block or a pick, never once a row.

The core still does some of the work: coverage on a neighbour graph, the start of k-means, the
duplicates within each block of 8,192 rows, and searches with ``method="tree"`` or few columns.
Arrays that are larger than half of the free device memory are sent in blocks.

BALD is also written in Triton (fused.py), which is used from 2²⁶ probabilities on and compiles
once for each shape. Only this package imports torch, and only when a call needs it.
"""

from gbald.kernels.points.device.points import device_points
from gbald.kernels.points.device.probs import DeviceProbs
from gbald.kernels.points.device.workspace import has_room

__all__ = ["DeviceProbs", "device_points", "has_room"]

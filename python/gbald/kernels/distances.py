"""The distances between all pairs of rows."""

import numpy as np

from gbald._typing import Data, Device, Floats, Metric
from gbald.kernels.points import open_beside, open_points, runtime


def pairwise_distances(
    A: Data,
    B: Data | None = None,
    *,
    metric: Metric = "euclidean",
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Floats:
    """Compute the distance from each row of ``A`` to each row of ``B``, in O(N M D).

    Each is computed in float64 from the rows' differences, so near rows lose no digits and copies
    are at exactly 0. They are the very numbers that ``knn`` and the searches by radius go by.

    Args:
        A: (N, D) rows. With ``B`` it may be read in blocks, as in ``knn``.
        B: (M, D) rows, or one vector. By default it is ``A``.
        metric, n_threads, progress, device: As in ``knn``.

    Returns:
        An (N, M) float64 matrix, which takes 8 N M bytes.

    Example:
        >>> pairwise_distances([[1, 1, 0], [0, 1, 1]], [[1, 1, 1]], metric="hamming").tolist()
        [[1.0], [1.0]]
    """
    with runtime(n_threads, progress, "Distances", device) as run:
        points = open_points(A, metric, run, name="A", stream=B is not None)
        others = None if B is None else open_beside(points, B, "B", "A")
        squares = points.exact_squares(others)
    return points.metric.reported(np.sqrt(squares, out=squares))

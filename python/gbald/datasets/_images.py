"""GAL's reduction of an image to one short row."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601


def column_means(images: ArrayLike) -> NDArray[np.float64]:
    """Return the mean grey level of each pixel column (GAL, section 6.3).

    ``images`` is (N, H, W), or (N, H, W, channels) with 1 channel or red, green and blue first.
    The result is (N, W).

    Example:
        >>> from gbald.datasets import column_means
        >>> column_means([[[0, 10], [2, 30]]]).tolist()
        [[1.0, 20.0]]
    """
    array = np.asarray(images)
    if array.ndim not in (3, 4) or array.shape[3:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise ValueError(
            f"images must be (N, H, W) or (N, H, W, 1, 3 or 4) and not empty, but the shape is "
            f"{array.shape}; channels come last, and one image needs a leading axis"
        )
    means: NDArray[np.float64] = array.mean(axis=1, dtype=np.float64)
    if array.ndim == 3:
        return means
    return means[..., 0] if array.shape[3] == 1 else means[..., :3] @ _LUMA

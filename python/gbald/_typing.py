"""Type names shared by all layers."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.int64]

#: An array, nested list, data frame, tensor or sparse matrix.
Data: TypeAlias = Any

Metric: TypeAlias = Literal["euclidean", "cosine", "manhattan", "hamming", "tanimoto", "jaccard"]
Method: TypeAlias = Literal["tree", "brute", "exact", "approximate", "auto"]
Objective: TypeAlias = Literal["coverage", "farthest"]
#: None, ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or a ``torch.device``.
Device: TypeAlias = Any

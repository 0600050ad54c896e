"""``--scheduler``: the pool as a Dask array whose workers read the files themselves."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gbald._source import Source, connect, open_source
from gbald._typing import Data


@contextmanager
def on_cluster(scheduler: str | None, path: Path, X: Data) -> Iterator[Data]:
    """Yield the pool ``X`` that was read from ``path``, on the cluster if one is named."""
    if scheduler is None:
        yield X
        return
    source = open_source(path) if isinstance(X, np.memmap) else X
    if not isinstance(source, Source):
        raise ValueError(
            f"{path} is loaded whole, so a cluster cannot help. --scheduler is for an .npy file, a "
            "Zarr array or a folder of Parquet shards."
        )
    with connect(scheduler):
        yield source.to_dask()

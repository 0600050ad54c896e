"""``read_pool``: a file as the arguments of ``gbald.select``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbald._typing import Data, Metric
from gbald.io._pools.opening import open_pool
from gbald.io._pools.pool import Names, PoolOptions, StrPath


@dataclass(frozen=True)
class PoolFile:
    """A pool as read from a file.

    Attributes:
        X: (N, D) features. An ``.npy`` file is memory-mapped, and words are a SciPy CSR matrix. A
            Zarr array or a folder of Parquet shards is as ``gbald.open_source`` returns it.
        ids: N strings, exactly as typed. They are the row numbers if the file has no ids.
        labeled: The rows that have a label, ascending.
        labels: Their labels: strings, or by the task tuples of tags or floats.
        notes: What was found in the file and done with each column.
        metric: The metric to pass on: the one asked for, or ``"tanimoto"`` for molecules.
        unreadable: The rows whose SMILES cannot be parsed. They are zeros; pass them as
            ``pending``, so that they are not picked.
        failed: In a regression, the rows whose cell says ``failed``.
    """

    X: Data = field(repr=False)
    ids: Sequence[str] = field(repr=False)
    labeled: NDArray[np.int64] = field(repr=False)
    labels: list[Any] = field(repr=False)
    notes: list[str]
    metric: Metric = "euclidean"
    unreadable: list[int] = field(default_factory=list, repr=False)
    failed: list[int] = field(default_factory=list, repr=False)


def read_pool(
    path: StrPath | Data,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    labels: StrPath | Data | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    standardize: bool | None = None,
    rows: StrPath | Data | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    text_columns: Names | None = None,
    text_column: Names | None = None,
    task: str = "classification",
    classes: Iterable[Any] | None = None,
    missing_label: Any = None,
    spelling: str = "refuse",
    smiles_column: str | None = None,
    metric: Metric | None = None,
) -> PoolFile:
    """Read a pool from a data frame, or an npy, npz, CSV, Parquet, JSON Lines, xlsx or RIS file.

    A table's numbers are standardised, its categories one-hot encoded and its gaps filled. Arrays
    and columns of embeddings are used as they are, and a table of texts gives its words. A table
    of molecules gives their fingerprints. Columns are given by name, in any letter case, or by
    position from 1.

    Args:
        path: The file or the pandas, polars or Arrow table; or a Zarr array or a folder of Parquet
            shards, which are not loaded.
        id_column: The column that names each row. By default one called ``id`` or the like.
        label_column: The column with the labels so far. An empty cell is unlabelled.
        labels: A file, frame or mapping of ids and labels, or an npy file with one label a row.
        columns: Use only these as features, or join them to an array or to words. Ranges such as
            ``"2-9"`` work.
        exclude: Do not use these as features or ids, and do not show them to labellers.
        categorical: Treat these as categories, though they hold numbers.
        standardize: Scale numeric columns to mean 0 and variance 1. By default they are scaled,
            except under the Tanimoto and Hamming metrics, and counts under Manhattan.
        rows: For an array, a table with the ids, text and labels of its rows, in the same order.
        sheet: The worksheet of an xlsx file, or the array of an npz file.
        header: Whether the table has a header.
        delimiter: One character, or a name such as ``"tab"``, ``"space"`` or ``"none"``.
        decimal: ``"point"`` or ``"comma"``.
        encoding: Such as ``"cp1251"``. Like the three above, it is detected by default.
        text_columns, text_column: Use the words of these columns, as sparse TF-IDF rows.
        task: What the labels are: ``"classification"``, ``"multilabel"`` or ``"regression"``.
        classes: Names that are classes whatever they look like, such as ``"NA"`` or ``-1``.
        missing_label: A value, or a list of values, that means a row has no label.
        spelling: For ``Cat`` beside ``cat``: ``"refuse"``, ``"merge"`` or ``"keep"``.
        smiles_column: The column of molecules. By default one with ``smiles`` in its name.
        metric: The metric that the features are for.

    Raises:
        ValueError: The file is damaged or ambiguous. The message names the place, and what to do.

    Example:
        >>> pool = read_pool("customers.csv", label_column="churned")  # doctest: +SKIP
        >>> gbald.select(pool.X, 50, labeled=pool.labeled, labels=pool.labels)  # doctest: +SKIP
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    pool = open_pool(path, PoolOptions(**options))
    labeled = np.array(list(pool.labels), dtype=np.int64)
    values = list(pool.labels.values())
    return PoolFile(
        pool.X, pool.ids, labeled, values, pool.notes, pool.metric, pool.unreadable, pool.failed
    )

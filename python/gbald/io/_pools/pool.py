"""A pool as commands hold it, and the options that it is read with."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from gbald._checks import check_choice, is_frame
from gbald._tasks import SPELLING_RULES, Label, Rules, as_missing_labels, as_task
from gbald._typing import Data, Metric
from gbald.io._embeddings import IMAGE_COLUMN, decode_image
from gbald.io._labels import Vote, as_text
from gbald.io._pools.fingerprints import draw_molecule
from gbald.io._pools.steps import Step, Values
from gbald.io._tables import Column, Layout, Table, TableOptions, tidy
from gbald.kernels import metric_named

StrPath = str | os.PathLike[str]
Names = Sequence[str] | str
#: How a pool's features were made; see ``features.py``.
Recipe = dict[str, Any]
#: The kind of a column of SMILES, and of the step that makes its fingerprints.
MOLECULE = "molecule"
#: A larger drawing of a molecule would show no more.
_MOST_DRAWN_PIXELS = 900
_EXPECTED_TYPES = (
    (("standardize", "header"), (bool,), "True or False"),
    (("sheet", "delimiter", "decimal", "encoding"), (str,), "a string"),
)


@dataclass(frozen=True)
class PoolOptions:
    """The arguments of ``read_pool``."""

    id_column: str | None = None
    label_column: str | None = None
    labels: Any = None
    columns: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    standardize: bool | None = None
    rows: Any = None
    sheet: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    task: str = "classification"
    text_columns: Names | None = None
    #: The same as ``text_columns``, which it is moved to.
    text_column: Names | None = None
    classes: Iterable[Any] | None = None
    missing_label: Any = None
    spelling: str = "refuse"
    #: No argument of ``read_pool``: a check of a model's labels also works without features.
    features_optional: bool = False
    #: Nor are these: columns that are features only if they are asked for, such as costs, and the
    #: encoding to use if the file is not Unicode.
    not_features: tuple[str, ...] = ()
    usual_encoding: str | None = None
    #: Whether a note says that copies stay in the pool.
    notes_copies: bool = True
    smiles_column: str | None = None
    metric: Metric | None = None
    #: No arguments of ``read_pool`` either: whether a row may have been measured several times,
    #: whether to look for a column of SMILES, and a file in which to keep the fingerprints.
    has_repeats: bool = False
    finds_molecules: bool = True
    fingerprint_cache: Path | None = None

    def __post_init__(self) -> None:
        """Refuse values that mean something else to pandas, and make lists of names uniform."""
        for names, kind, what in _EXPECTED_TYPES:
            for name in names:
                value = getattr(self, name)
                if value is not None and not isinstance(value, kind):
                    raise TypeError(f"{name} must be {what}, not {type(value).__name__}.")
        if self.metric is not None:
            metric_named(self.metric)
        for name in ("labels", "rows"):
            value = getattr(self, name)
            is_pairs = name == "labels" and hasattr(value, "items")
            if not (
                value is None
                or isinstance(value, (str, os.PathLike))
                or is_frame(value)
                or is_pairs
            ):
                raise TypeError(
                    f"{name} must be a path or a data frame, not {type(value).__name__}."
                )
        if self.text_column is not None:
            if self.text_columns is not None:
                raise TypeError("text_column and text_columns are the same; pass one of them.")
            object.__setattr__(self, "text_columns", self.text_column)
            object.__setattr__(self, "text_column", None)
        for name in ("columns", "exclude", "categorical", "text_columns"):
            value = getattr(self, name)
            if value is not None:
                is_one = isinstance(value, str) or not isinstance(value, Iterable)
                object.__setattr__(self, name, tuple(map(str, [value] if is_one else value)))

    def label_rules(self) -> Rules:
        """Return what the pool's labels may be."""
        check_choice(self.spelling, "spelling", SPELLING_RULES)
        if isinstance(self.classes, str):
            raise TypeError("classes must be a list of names, not one string.")
        classes = [] if self.classes is None else [tidy(as_text(name)) for name in self.classes]
        return Rules(
            as_task(self.task),
            classes,
            is_listed=bool(classes),
            spelling=self.spelling,
            missing=as_missing_labels(self.missing_label),
            has_repeats=self.has_repeats,
        )

    @property
    def name_lists(self) -> list[Names]:
        """The four arguments that name columns."""
        lists = (self.columns, self.exclude, self.categorical, self.text_columns)
        return [names or () for names in lists]

    def for_table(self, schema: Schema | None = None) -> TableOptions:
        """Return the options that decide how the table is parsed."""
        names = [part for given in self.name_lists for name in given for part in name.split(",")]
        names += [self.id_column or "", self.label_column or "", self.smiles_column or ""]
        expected = tuple(map(str, filter(None, (*names, *self.not_features))))
        layout = schema.layout if schema else Layout(encoding=self.usual_encoding)
        return TableOptions(
            self.sheet, self.header, self.delimiter, self.encoding, expected, layout
        )


@dataclass(frozen=True)
class Schema:
    """How a pool was read, so that it can be read in the same way again, also after it grows."""

    id_column: str | None
    kinds: dict[str, str]
    shown: list[str]
    layout: Layout = field(default_factory=Layout)


@dataclass
class OpenedPool:
    """A pool, with what commands need to know about the file that it came from."""

    path: Path
    X: Data
    table: Table | None = None
    #: What the features were made from: the array, if there is one, then each column.
    inputs: list[Values] = field(default_factory=list)
    array_step: Step | None = None
    recipe: Recipe = field(default_factory=dict)
    id_column: Column | None = None
    kinds: dict[Column, str] = field(default_factory=dict)
    #: The columns that a person needs to see in order to label a row.
    shown: list[Column] = field(default_factory=list)
    image_folder: Path | None = None
    ids: Sequence[str] = ()
    #: By row, ascending.
    labels: dict[int, Label] = field(default_factory=dict)
    #: The answers that the labels come from.
    votes: list[Vote] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: What a caller that shows no notes must warn of, such as new rows that are unlike the pool.
    warnings: list[str] = field(default_factory=list)
    #: The metric that was asked for, or else the one that suits the features.
    metric: Metric = "euclidean"
    #: In a pool of molecules: the column of SMILES, and the rows where it cannot be parsed.
    smiles: Column | None = None
    unreadable: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return int(self.X.shape[0]) if self.table is None else len(self.table)

    @property
    def values(self) -> list[Values]:
        """The inputs as lists of text or as arrays. A sparse row is given by a hash."""
        parts = (_row_hashes(part) if sparse.issparse(part) else part for part in self.inputs)
        return [part.to_pylist() if isinstance(part, pa.Array) else part for part in parts]

    @property
    def has_pictures(self) -> bool:
        """Whether what labellers see of a row includes its image or its molecule."""
        has_images = self.image_folder and any(c.name == IMAGE_COLUMN for c in self.shown)
        return bool(has_images) or self.smiles in self.shown

    @property
    def failed(self) -> list[int]:
        """The rows whose measurement failed, ascending."""
        return sorted({vote.row for vote in self.votes if vote.label is None} - self.labels.keys())

    @property
    def id_name(self) -> str | None:
        """The name of the id column, if there is one."""
        return self.id_column.name if self.id_column else None

    def schema(self) -> Schema:
        """Return the layout of the file and the roles of its columns."""
        if self.table:  # refuses a name that two columns share
            self.table.find_each(column.name for column in (*self.kinds, *self.shown))
        kinds = {column.name: kind for column, kind in self.kinds.items()}
        layout = self.table.layout if self.table else Layout()
        return Schema(self.id_name, kinds, [column.name for column in self.shown], layout)

    def show(self, names: Names) -> None:
        """Choose the columns that are shown."""
        if self.table is None:
            raise ValueError(
                f"{self.path} is an array and has no columns to show; name its table in `rows=`."
            )
        self.shown = self.table.find_all(names)

    def cells(self, rows: Sequence[int]) -> dict[str, list[str]]:
        """Return the shown cells of these rows. An image is given by its full path."""
        found = {}
        for column in self.shown:
            assert self.table is not None
            found[column.name] = self.table.words(column, rows)
            if self.image_folder and column.name == IMAGE_COLUMN:
                found[column.name] = [str(self.image_folder / c) for c in found[column.name]]
        return found

    def picture(self, row: int, pixels: int) -> Any:
        """Return a row's image or molecule as a Pillow image, with at most ``pixels`` a side."""
        if self.has_pictures and row < len(self):
            if self.smiles:
                return draw_molecule(self.smiles.take([row])[0], min(pixels, _MOST_DRAWN_PIXELS))
            assert self.image_folder is not None
            path = Path(self.cells([row])[IMAGE_COLUMN][0])
            if ".." not in path.relative_to(self.image_folder).parts:
                picture = decode_image(path.read_bytes())
                picture.thumbnail((pixels, pixels))
                return picture
        raise ValueError(f"the pool has no image for row {row}.")


def _row_hashes(rows: Any) -> Any:
    """Return a 64-bit hash of each row of a CSR matrix: the sum of the hashes of its entries."""
    bits = rows.data.astype("<f8").view("<u8")
    mixed = (bits ^ bits >> np.uint64(32)) * (2 * rows.indices.astype(np.uint64) + np.uint64(1))
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.diff(np.append(np.uint64(0), np.cumsum(mixed))[rows.indptr])

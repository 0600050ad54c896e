"""What each column counts for when two rows are compared, and which cells are equal."""

import hashlib
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gbald._typing import Floats, Indices
from gbald._wording import quote
from gbald.io._copies.vectors import row_codes
from gbald.io._pools import (
    OpenedPool,
    PoolOptions,
    has_id_name,
    has_sentences,
    is_unique,
    level_of,
    meaning_of,
)
from gbald.io._tables import LABEL_NAMES, Column, Table, ValueReader, fold, kind_of, tidy

#: Columns that number the rows or divide them into splits, which says nothing about a row.
_BOOKKEEPING = re.compile(r"index( level 0)?|unnamed: 0(\.\d+)?|split|fold|partition")
_SOURCE = r"(data )?(source|origin|dataset|corpus)( name| id)?"
#: Columns that say where a text, an embedding or a molecule came from, or how long it is.
_ORIGIN_OR_SIZE = re.compile(
    rf"id|uuid|guid|{_SOURCE}|(data )?(site|domain|vendor|supplier)( name| id)?"
    r"|(source )?(url|link)|source file|timestamp|(created|crawled|added) at"
    r"|((n|num) )?(tokens|words|chars|characters)|(token|word|char) count|length|cost"
)
#: Columns that name the file which an embedding was made from. Beside a text, it may be content.
_FILE = re.compile(r"path|image|file ?(name|path)?")
#: From here on, floats cannot tell all whole numbers apart.
_LARGEST_EXACT = 2.0**53

#: A column and its table, for each of the files that are compared.
Sides = Sequence[tuple[Table, Column]]


@dataclass
class Compared:
    """The parts of a pool's rows that are compared."""

    #: Whether the rows have an array, columns of vectors, or fingerprints.
    has_vectors: bool = False
    texts: list[Column] = field(default_factory=list)
    #: The columns that must be equal.
    others: list[Column] = field(default_factory=list)
    #: The columns that need not be equal, because their names say that they are a source or a size.
    details: list[Column] = field(default_factory=list)

    @property
    def has_content(self) -> bool:
        """Whether the rows are more than a plain table's."""
        return self.has_vectors or bool(self.texts)


def ignored_columns(pool: OpenedPool, options: PoolOptions) -> list[str]:
    """Return the names of the columns that the options leave out of any comparison."""
    table = pool.table
    if table is None:
        return []
    chosen, excluded, categorical, wordy = (table.find_all(names) for names in options.name_lists)
    ignored = [*excluded, pool.id_column if options.id_column else None]
    # Beside a file of labels, the name of the label column may be for that file.
    if options.label_column and (options.labels is None or table.get(options.label_column)):
        ignored.append(table.find(options.label_column))
    if chosen or wordy:
        ignored += [c for c in table.columns if c not in (*chosen, *categorical, *wordy)]
    if compared_parts(pool, ()).has_content:
        ignored += table.find_each(options.not_features)
    return [column.name for column in table.columns if column in ignored]


def text_columns_of(pool: OpenedPool, ignored: Collection[str] = ()) -> list[Column]:
    """Return the columns of texts that the pool's rows are about, if there are any."""
    table, step = pool.table, pool.array_step or {}
    if table is None or pool.smiles or pool.image_folder:
        return []
    if "encoder" in step:
        return table.find_each(step["columns"])
    if wordy := [column for column, kind in pool.kinds.items() if kind == "words"]:
        return wordy
    free = [c for c in table.columns if c.name not in ignored and _fits_in_memory(c) and c.is_text]
    if called_text := [column for column in free if fold(column.name) == "text"]:
        return called_text
    # Sentences that are repeated often have been taken for the levels of a category.
    sentences = [c for c in free if kind_of(c) in ("text", "category") and has_sentences(c)]
    features = {c for c in pool.kinds if not _is_origin_or_size(c)}
    are_all_features = bool(features) and features <= {*sentences}
    return sentences if are_all_features or _has_vectors(pool) else []


def _fits_in_memory(column: Column) -> bool:
    """Say whether a column can be loaded. In shards, one of lists or of images may be too large."""
    return column.type is None or not re.search("binary|list|struct|extension", str(column.type))


def _has_vectors(pool: OpenedPool) -> bool:
    return bool(pool.array_step or pool.smiles or "vector" in pool.kinds.values())


def compared_parts(
    pool: OpenedPool, ignored: Collection[str], chosen: Collection[Column] = ()
) -> Compared:
    """Return what is compared within a pool. No ``chosen`` column is taken for a source or size."""
    parts = Compared(_has_vectors(pool), text_columns_of(pool, ignored))
    if pool.table is None:
        return parts
    vectors = [column for column, kind in pool.kinds.items() if kind == "vector"]
    content = [*parts.texts, *vectors, pool.smiles]
    is_embedded_file = parts.has_vectors and not parts.texts
    for column in pool.table.columns:
        if column.name in ignored or column in content or not _fits_in_memory(column):
            continue
        name = fold(column.name)
        if parts.has_content and column is pool.id_column:
            continue
        if parts.has_content and column not in chosen and _is_origin_or_size(column):
            parts.details.append(column)
        elif not (_is_bookkeeping(pool, column) or (is_embedded_file and _FILE.fullmatch(name))):
            parts.others.append(column)
    return parts


def _is_origin_or_size(column: Column) -> bool:
    """Go by the column's name, unless it holds texts, as the source of a translation does."""
    if not _ORIGIN_OR_SIZE.fullmatch(fold(column.name)):
        return False
    return not (kind_of(column) == "text" and has_sentences(column))


def names_the_file(own: Column, other: Column) -> bool:
    """Say whether the other file gives all its rows one source, which none of the pool's has."""
    if not (re.fullmatch(_SOURCE, fold(own.name)) and own.is_text and other.is_text):
        return False
    sources = set(map(fold, other.coded.dictionary.to_pylist()))
    return len(sources) == 1 and sources.isdisjoint(map(fold, own.coded.dictionary.to_pylist()))


def _is_bookkeeping(pool: OpenedPool, column: Column) -> bool:
    """Say whether a column only names or numbers the rows. An id that rows share does more."""
    assert pool.table is not None
    if column.is_vector or column.files is not None:
        return False
    if column.is_index or _BOOKKEEPING.fullmatch(fold(column.name.strip("_"))):
        return True
    if not column.named and column is pool.table.columns[0] and kind_of(column) == "number":
        return pool.table.has_header or column is pool.id_column
    return has_id_name(column) and is_unique(column)


def name_like_pool(other: OpenedPool, texts: Sequence[Column]) -> None:
    """If each file has one column of texts, give the other file's the name that the pool uses."""
    if len(texts) != 1 or other.table is None or other.table.get(texts[0].name):
        return
    sentences = [column for column in without_labels(other.table.columns) if has_sentences(column)]
    if len(sentences) == 1:
        (column,) = sentences
        other.notes.append(f"its {quote(column.name)} is compared with {quote(texts[0].name)}")
        column.name = texts[0].name


def without_labels(columns: Iterable[Column]) -> list[Column]:
    """Leave out the columns of labels. A test row has leaked, whichever label it is given."""
    return [column for column in columns if fold(column.name) not in LABEL_NAMES]


def read_numbers(sides: Sides, decimal: str | None) -> Floats | None:
    """Return the numbers or dates of a column in each file in turn, or None if it has none."""
    kind = kind_of(sides[0][1])
    if kind not in ("number", "date"):
        return None
    parts, style = [], ""
    try:
        for table, column in sides:
            reader = ValueReader(table, decimal)
            # The pool's style decides where the other file could be read in two ways.
            reader.styles[column] = style
            parts.append(reader.read(column, kind))
            style = reader.styles[column]
    except ValueError:
        if len(sides) > 1:
            raise
        return None  # Within one file, cells that are written alike are equal in any reading.
    numbers = np.concatenate(parts)
    if any(not column.is_text and column.values.type == pa.float32() for _, column in sides):
        return numbers.astype(np.float32).astype(float)
    return None if (abs(numbers) >= _LARGEST_EXACT).any() else numbers


def cell_codes(sides: Sides, numbers: Floats | None) -> Indices:
    """Return a number for each cell of each file in turn, which is the same for equal cells."""
    if numbers is not None:
        return np.unique(numbers, return_inverse=True)[1].astype(np.int64)
    columns = [column for _, column in sides]
    if all(column.is_vector for column in columns):
        return row_codes([column.values for column in columns])
    if all(column.files is not None for column in columns):
        files = (cell.as_py() or b"" for column in columns for cell in column.files)
        return number_each(hashlib.sha256(data).digest() for data in files)
    key: Callable[[str], Hashable] = _free_text
    if kind_of(sides[0][1]) == "category":
        # Another program may have written true for yes, or 1.0 for 1.
        key = meaning_of if len(sides) > 1 else level_of
    places: dict[Hashable, int] = {}
    parts = []
    for table, column in sides:
        if len(sides) > 1:
            table.words(column, [])  # This refuses text whose encoding is in doubt.
        cells = column.coded.dictionary.to_pylist()
        codes = np.array([places.setdefault(key(cell), len(places)) for cell in cells], np.int64)
        parts.append(codes[np.asarray(column.coded.indices)])
    return np.concatenate(parts)


def _free_text(cell: str) -> str:
    """Letter case does not count in names and sentences, but it does in a code."""
    cell = tidy(cell)
    return cell.casefold() if " " in cell else cell


def number_each(values: Iterable[Hashable]) -> Indices:
    """Return a number for each value, which is the same for equal values."""
    places: dict[Hashable, int] = {}
    return np.array([places.setdefault(value, len(places)) for value in values], np.int64)


def joint_codes(columns: Iterable[Indices], size: int) -> Indices:
    """Return a number for each row, which is the same for rows that agree in all these codes."""
    joint = np.zeros(size, np.int64)
    for codes in columns:
        joint = np.unique(joint * (codes.max() + 1) + codes, return_inverse=True)[1]
    return joint.astype(np.int64)

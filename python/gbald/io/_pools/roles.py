"""Decides what each column of a table is: an id, a feature of some kind, or neither."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gbald._wording import name_some
from gbald.io._pools.pool import PoolOptions
from gbald.io._pools.texts import features_of_texts, has_fractions
from gbald.io._tables import LABEL_NAMES, Column, Table, fold, kind_of, whole_number

_SAMPLE_CELLS = 1000
MAX_SHOWN = 30
OWN_ID_NAMES = ("id", "gbald id", "uuid", "guid")
_ID_NAME = re.compile(
    r"(?:.* )?(?:id|uuid|guid)|id .*|index|idx|row|no\.?|nr\.?|#|unnamed: 0|index level 0"
)
FREE_TEXT = "free text or codes; `text_columns=` or `gbald embed` turns text into features"
_LIST_SEPARATOR = re.compile(r";|, | \| ")
_CAMEL_ID = re.compile(r".*[a-z\d](?:Id|ID)")


@dataclass
class Roles:
    """What each column of a table is used for. ``left_out`` gives the reason for each."""

    id: Column | None = None
    features: dict[Column, str] = field(default_factory=dict)
    left_out: dict[Column, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def is_unique(column: Column) -> bool:
    """Say whether every row has a value of its own."""
    cells = column.cells
    sizes = np.asarray(pc.binary_length(cells))
    growth = np.diff(sizes)
    # Most ids are in order, the shorter first, which is far quicker to see than to hash them.
    rises = (growth > 0) | (growth == 0) & np.asarray(pc.less(cells[:-1], cells[1:]))
    return bool(sizes.all() and (rises.all() or len(column.coded.dictionary) == len(cells)))


def has_id_name(column: Column) -> bool:
    """Say whether the name is one like ``id``, ``customer_id`` or ``index``."""
    name = column.name
    is_so_named = _ID_NAME.fullmatch(fold(name.strip("_"))) or _CAMEL_ID.fullmatch(name)
    return column.is_index or (column.named and bool(is_so_named))


def find_id(table: Table, exclude: Collection[Column | None] = ()) -> Column | None:
    """Return the column whose name says it is the id, if each row has its own value there."""
    named = [c for c in table.columns if has_id_name(c) and not c.is_vector and c not in exclude]
    named.sort(key=lambda column: (fold(column.name) not in OWN_ID_NAMES, column.is_index))
    return next((c for c in named if is_unique(c) and not _holds_lists(c)), None)


def _holds_lists(column: Column) -> bool:
    """Say whether a column such as "Author(s) ID" lists the ids of other things than its rows."""
    if not column.is_text or column.is_index or fold(column.name) in OWN_ID_NAMES:
        return False
    return any(_LIST_SEPARATOR.search(cell) for cell in column.cells[:_SAMPLE_CELLS].to_pylist())


def _whole_numbers(column: Column) -> NDArray[Any] | None:
    """Return the column's integers, however written, if nine in ten of them differ, as ids do."""
    values, top = column.values, column.values[:_SAMPLE_CELLS]
    if values.null_count or len(top.unique()) < 0.9 * len(top):
        return None
    try:
        top.cast(pa.int64())  # Arrow is slow to fail on many cells
        numbers = np.asarray(values.cast(pa.int64()))
    except pa.ArrowInvalid:
        if not column.is_text or None in map(whole_number, top.to_pylist()):
            return None
        numbers = np.array([whole_number(cell) for cell in column.text()], object)
        if None in numbers:
            return None
    ordered = np.sort(numbers)
    return numbers if (ordered[1:] != ordered[:-1]).sum() + 1 >= 0.9 * len(numbers) else None


def _id_by_values(table: Table, column: Column, distinct: dict[Column, Any]) -> str | None:
    """Return why a column of integers looks like an id, if it does."""
    numbers = distinct.get(column)
    if numbers is None or len(table.columns) == 1:
        return None
    is_first, low, high = column is table.columns[0], int(numbers.min()), int(numbers.max())
    is_counter = len(numbers) == high - low + 1 and len(numbers) == len(np.unique(numbers))
    if is_counter and (len(numbers) >= 8 or (is_first and not column.named)):
        return "counts the rows"
    is_sorted = (numbers[1:] >= numbers[:-1]).all()
    is_code = low >= 10_000 and len(str(low)) == len(str(high))
    stands_out = is_first and len(numbers) >= 20 and len(distinct) == 1
    return "looks like an id" if stands_out and (not column.named or is_sorted or is_code) else None


def assign_roles(table: Table, options: PoolOptions, label_column: Column | None) -> Roles:
    """Give every column a role. Chosen columns are features whatever they look like."""
    chosen, excluded, categorical, wordy = (set(table.find_all(n)) for n in options.name_lists)
    asked = chosen | categorical | wordy
    id_column = None if options.id_column is None else table.find(options.id_column)
    roles = Roles(id=id_column or find_id(table, {*asked, *excluded, label_column}))
    rest = [column for column in table.columns if column not in (roles.id, label_column)]
    given = dict.fromkeys(categorical, "category") | dict.fromkeys(wordy, "words")
    kinds = {column: given.get(column) or kind_of(column) for column in rest}
    wholes = {column: _whole_numbers(column) for column in rest if kinds[column] == "number"}
    distinct = {column: numbers for column, numbers in wholes.items() if numbers is not None}
    vectors = {column for column in rest if kinds[column] == "vector" and column not in excluded}
    vectors = set(filter(has_fractions, vectors)) or vectors

    for column, kind in kinds.items():
        looks_like_id = _id_by_values(table, column, distinct)
        if column in excluded or ((chosen or wordy) and column not in asked):
            roles.left_out[column] = "by your options"
        elif kind == "empty":
            roles.left_out[column] = "empty"
        elif column in asked:
            roles.features[column] = "category" if kind == "text" else kind
        elif fold(column.name) in LABEL_NAMES:
            roles.left_out[column] = "looks like labels; `label_column=` uses them"
        elif has_id_name(column):
            roles.left_out[column] = "named like an id; `columns=` makes it a feature"
        elif roles.id is None and _is_unnamed_id(table, column, kind, looks_like_id):
            roles.id = column
        elif looks_like_id:
            roles.left_out[column] = f"{looks_like_id}; `columns=` makes it a feature"
        elif kind == "text":
            roles.left_out[column] = FREE_TEXT
        elif vectors and column not in vectors:
            roles.left_out[column] = "the embedding is used instead"
        else:
            roles.features[column] = kind

    free = [c for c in rest if c in roles.features or roles.left_out.get(c) == FREE_TEXT]
    texts = None if asked else features_of_texts(table, free, roles.features)
    if texts:
        roles.left_out |= dict.fromkeys(free, "the words are used instead")
        roles.left_out = {c: why for c, why in roles.left_out.items() if c not in texts}
        roles.features = texts
    suspects = [c.name for c in roles.features if c in distinct and c not in asked]
    if suspects and len(table) >= 8:
        roles.notes.append(
            "used as features, though nearly every row has its own whole number there: "
            f"{name_some(suspects)}; if one is an id, pass it to `id_column=` or `exclude=`"
        )
    return roles


def _is_unnamed_id(table: Table, column: Column, kind: str, looks_like_id: str | None) -> bool:
    """Say whether this is a first column of distinct codes, which then serves as the id."""
    if column is not table.columns[0] or len(table.columns) == 1:
        return False
    return is_unique(column) if looks_like_id else kind == "text" and holds_distinct_codes(column)


def holds_distinct_codes(column: Column) -> bool:
    """Say whether each row has one word of its own."""
    return all(len(cell.split()) == 1 for cell in column.text()) and is_unique(column)


def worth_showing(table: Table, hidden: Collection[Column | None]) -> list[Column]:
    """Return every column but the id, labels and embeddings; of a wide table, only the text."""
    readable = [c for c in table.columns if c not in hidden and fold(c.name) not in LABEL_NAMES]
    kinds = {column: kind_of(column) for column in readable}
    is_wide = sum(kind != "vector" for kind in kinds.values()) > MAX_SHOWN
    return [c for c, k in kinds.items() if (k == "text" if is_wide else k != "vector")][:MAX_SHOWN]

"""Recognising the pool of a campaign that release 0.1 or 0.2 began.

Those releases stored a fingerprint of the pool, but not the layout that they had detected, and they
spelt some cells differently. So each layout that they can have found is tried, until one gives the
stored ids and, in the old spelling, the stored fingerprint. That proves that every row is where it
was. ``StoredPool`` then stores the layout and a new fingerprint, and never comes here again.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from gbald._source import shards_by_name, storage_of
from gbald.campaign._fingerprint import identifying_texts, identifying_values
from gbald.io import (
    DELIMITERS,
    MISSING,
    Column,
    Layout,
    OpenedPool,
    Schema,
    Table,
    Values,
    read_text,
    suffix_of,
    tidy,
    visible_worksheets,
)

#: Returns the cells of a column as an earlier release read them.
Spelling = Callable[[Table, Column], list[str]]


def possible_schemas(old: dict[str, Any], path: Path, encoding: str | None) -> Iterator[Schema]:
    """Yield the ways in which the table at ``path`` may have been read, the likeliest first."""
    schema = Schema(old["id_column"], old["kinds"], old["shown"])
    for layout in _possible_layouts(old, path, encoding):
        yield replace(schema, layout=layout)
        if _is_from_0_1(old) and any(name.endswith(".values") for name in schema.kinds):
            yield replace(_with_spark_vectors(schema), layout=layout)


def old_identifying_values(old: dict[str, Any], source: OpenedPool) -> Iterator[list[Values]]:
    """Yield each version of the pool's values that the old fingerprint may have covered."""
    if _is_from_0_1(old):
        level, spellings = _level_in_0_1, _SPELLINGS_IN_0_1
    else:
        level, spellings = _level_in_0_2, _SPELLINGS_IN_0_2
    # These are the columns behind the last of the values, in their order.
    columns = sorted(source.kinds, key=lambda column: source.kinds[column] != "words")
    columns += identifying_texts(source)
    todays = identifying_values(source)
    tried = []
    for spelling in spellings:
        values = list(todays)
        for position, column in enumerate(columns, start=len(values) - len(columns)):
            if position >= 0 and isinstance(values[position], list):
                assert source.table is not None
                normalise = level if source.kinds.get(column) == "category" else tidy
                values[position] = [normalise(cell) for cell in spelling(source.table, column)]
        texts = [cells for cells in values if isinstance(cells, list)]
        if texts not in tried:
            tried.append(texts)
            yield values


def _is_from_0_1(old: dict[str, Any]) -> bool:
    """Release 0.2 kept the schema of a campaign that it migrated, without a version."""
    return bool(old.get("version", 1) == 1)


def _possible_layouts(old: dict[str, Any], path: Path, encoding: str | None) -> Iterator[Layout]:
    if path.is_dir() and storage_of(path) == "parquet":
        yield Layout(shards=shards_by_name(path))
        return
    is_workbook = suffix_of(path) in (".xlsx", ".xlsm")
    is_text = not (is_workbook or storage_of(path) or suffix_of(path) == ".npz")
    if not (is_text or is_workbook):
        yield Layout()
        return

    text, guess = read_text(path, encoding, old.get("encoding")) if is_text else ("", None)
    head = text[:65536]
    choices: dict[str, list[Any]] = {
        "delimiter": [None, *(sign for sign in DELIMITERS if is_text and sign in head)],
        "has_header": [None, False, True],
        "encoding": [old.get("encoding")],
    }
    if is_workbook:  # Among worksheets with the same columns, the fullest was read.
        choices["sheet"] = [None, *visible_worksheets(path)]
    if _is_from_0_1(old):
        if guess:
            choices["encoding"] = ["cp1252", "latin_1", "utf-8"]
        if '\\"' in text:
            choices["has_backslash_escapes"] = [None, False]
        if is_workbook or "ImportId" in head:  # The two rows of Qualtrics were data.
            choices["rows_below_header"] = [None, 0]
    for chosen in itertools.product(*choices.values()):
        yield Layout(**dict(zip(choices, chosen, strict=True)))


def _with_spark_vectors(schema: Schema) -> Schema:
    """Release 0.1 saw each field of a Spark vector ``v`` as a column, and used ``v.values``."""
    vectors = [name.removesuffix(".values") for name in schema.kinds if name.endswith(".values")]
    kinds = {name.removesuffix(".values"): kind for name, kind in schema.kinds.items()}
    shown = [name for name in schema.shown if name.rpartition(".")[0] not in vectors]
    return replace(schema, kinds=kinds, shown=shown)


def _level_in_0_1(cell: str) -> str:
    """Levels kept their letter case, but for these four words."""
    folded = cell.casefold()
    if folded in MISSING:
        return ""
    return folded if folded in ("true", "false", "yes", "no") else tidy(cell)


def _level_in_0_2(cell: str) -> str:
    """Levels kept their letter case only if they repeat one letter, as the genotype Aa does."""
    folded = cell.casefold()
    if folded in MISSING:
        return ""
    return tidy(cell if len(folded) > 1 and len(set(folded)) == 1 else folded)


def _as_today(table: Table, column: Column) -> list[str]:
    return column.text()


def _without_empty_lists(table: Table, column: Column) -> list[str]:
    return ["" if cell == "[]" else cell for cell in column.text()]


def _with_marked_stray_bytes(table: Table, column: Column) -> list[str]:
    return [cell.replace("\\x", "\ufffd") for cell in column.text()]


def _with_workbook_escapes(table: Table, column: Column) -> list[str]:
    control = re.compile(r"[\x01-\x08\x0b-\x1f]")
    return [control.sub(lambda sign: f"_x{ord(sign[0]):04X}_", cell) for cell in column.text()]


def _with_fewer_fields(table: Table, column: Column) -> list[str]:
    """Titles and abstracts of references came only from the usual tags, below the line ``TY``."""
    is_converted = table.unit == "reference"
    tags = {"title": "TI|T1", "abstract": "AB" if is_converted else "AB|N2"}.get(column.name)
    if not table.records:
        return column.text()
    if is_converted and column.name == "keywords":  # Their lines ran together.
        return [cell.replace("; ", " ") for cell in column.text()]
    if tags is None:
        return column.text()
    usual = re.compile(rf"^TY  -.*^({tags})  - +\S", re.DOTALL | re.MULTILINE)
    pairs = zip(column.text(), table.records, strict=True)
    return [cell if usual.search(record) else "" for cell, record in pairs]


_SPELLINGS_IN_0_1: list[Spelling] = [
    _as_today,
    _without_empty_lists,
    _with_marked_stray_bytes,
    _with_workbook_escapes,
]
_SPELLINGS_IN_0_2: list[Spelling] = [_as_today, _with_fewer_fields]

"""The one place where a path or a data frame becomes a pool."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from gbald._source import (
    BLURRED_INTEGERS,
    ParquetShards,
    ShardList,
    Source,
    is_blurred_by_rounding,
    number_type,
)
from gbald._wording import count, name_some, quote
from gbald.io._labels import RowNumbers, pool_labels, read_ids
from gbald.io._pools.features import add_features, grouped_notes, recipe_of
from gbald.io._pools.label_columns import columns_holding_by_row
from gbald.io._pools.molecules import (
    add_molecules,
    choose_smiles,
    hints_at_smiles,
    molecule_roles,
    own_metric,
)
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions, Schema
from gbald.io._pools.roles import (
    FREE_TEXT,
    MAX_SHOWN,
    OWN_ID_NAMES,
    assign_roles,
    find_id,
    has_id_name,
    is_unique,
    worth_showing,
)
from gbald.io._pools.sources import read_source
from gbald.io._pools.texts import duplicate_notes
from gbald.io._tables import LABEL_NAMES, Column, Table, fold, readings

_SAMPLE_ROWS = 10
_LARGE_INTEGER = re.compile(r"-?[0-9]{16,30}")


def open_pool(data: Any, options: PoolOptions, schema: Schema | None = None) -> OpenedPool:
    """Read a pool, giving its columns the roles in ``schema`` if there is one."""
    pool = read_source(data, options, schema)
    table = pool.table
    label_column = _label_column(pool, options)
    if table is None:
        _check_no_names(pool, options)
    elif schema:
        pool.id_column = table.find(schema.id_column) if schema.id_column else None
        pool.kinds = dict(zip(table.find_each(schema.kinds), schema.kinds.values(), strict=True))
        pool.shown = table.find_each(schema.shown)
    else:
        _choose_roles(pool, table, options, label_column)
        _check_unused_ids(pool, table, options)
        for column, kind in pool.kinds.items():
            if kind == "number":
                _check_large_integers(table, column)

    add_ids(pool)
    pool.labels, pool.votes, label_notes = pool_labels(
        table,
        label_column,
        options.labels,
        pool.ids,
        options.label_rules(),
        id_column=pool.id_column,
        label_name=options.label_column,
        encoding=options.encoding,
    )
    if MOLECULE in pool.kinds.values():
        add_molecules(pool, next(iter(pool.kinds)), options)
    elif _is_shards(pool):
        _stream(pool)
    else:
        if table and options.labels is not None:
            _leave_out_copies_of_labels(pool, table, options)
        add_features(pool, options)
    pool.metric = options.metric or own_metric(pool.recipe)
    add_summary(pool)
    texts = _texts(pool)
    if table and texts and options.notes_copies and not schema:
        pool.notes += duplicate_notes(table, texts, pool.ids)
    pool.notes += label_notes
    return pool


def open_columns(data: Any, options: PoolOptions) -> OpenedPool:
    """Read a pool to compare its rows. Its ids may repeat, and its columns become no features."""
    pool = read_source(data, options, None)
    if pool.table is None:
        _check_no_names(pool, options)
    else:
        notes = list(pool.notes)
        _choose_roles(pool, pool.table, replace(options, features_optional=True), None)
        pool.notes = notes  # The others are about features.
    add_ids(pool)
    if MOLECULE in pool.kinds.values():
        add_molecules(pool, next(iter(pool.kinds)), options)
    elif _is_shards(pool):
        _stream(pool)
    return pool


def _check_no_names(pool: OpenedPool, options: PoolOptions) -> None:
    if options.id_column is not None or options.smiles_column or any(options.name_lists):
        raise ValueError(
            f"{pool.path} is an array, whose columns are all features and have no names; "
            "name the table of its rows in `rows=`."
        )


def add_ids(pool: OpenedPool) -> None:
    """Give a pool its ids."""
    if pool.table is None or pool.id_column is None:
        pool.ids = RowNumbers(len(pool))
    elif is_unique(pool.id_column):
        pool.ids = pool.table.words(pool.id_column)
    else:
        pool.ids = read_ids(pool.table, pool.id_column)  # This names the empty or repeated id.


def add_summary(pool: OpenedPool) -> None:
    """Put a note first that gives the pool's size and says where its ids come from."""
    ids = quote(pool.id_column.name) if pool.id_column else "the row numbers"
    size = f"{count(len(pool), 'row')}, {count(math.prod(pool.X.shape[1:]), 'feature')}"
    pool.notes.insert(0, f"{pool.path}: {size}; ids are {ids}")


def _is_shards(pool: OpenedPool) -> bool:
    return pool.X is None and pool.path.is_dir()


def _choose_roles(
    pool: OpenedPool, table: Table, options: PoolOptions, labels: Column | None
) -> None:
    """Choose the id, the features and the shown columns of a pool that is read the first time."""
    excluded = table.find_all(options.exclude or ())
    if pool.X is None and options.not_features:
        asked = [column for names in options.name_lists for column in table.find_all(names)]
        unused = [c.name for c in table.find_each(options.not_features) if c not in asked]
        options = replace(options, exclude=(*(options.exclude or ()), *unused))
    if pool.X is None and (smiles := choose_smiles(table, options, labels)):
        molecule_roles(pool, smiles, options, labels)
    elif _is_shards(pool):
        _shard_roles(pool, table, options, labels)
    elif pool.X is None:
        _table_roles(pool, table, options, labels)
    else:
        _array_roles(pool, table, options, labels)
    pool.shown = [column for column in pool.shown if column not in excluded]


def _check_large_integers(table: Table, column: Column) -> None:
    """Refuse integers whose differences would be lost in the features, which are floats."""
    first = column.values[:_SAMPLE_ROWS].to_pylist()
    if not any(_LARGE_INTEGER.fullmatch(str(cell)) for cell in first):
        return
    integers = [int(cell) for cell in column.text() if _LARGE_INTEGER.fullmatch(cell)]
    has_small = any(readings(c) and not _LARGE_INTEGER.fullmatch(c) for c in column.text())
    if integers and not has_small and is_blurred_by_rounding(np.array(integers, object)):
        raise ValueError(f"{table.path}, column {quote(column.name)}, {BLURRED_INTEGERS}.")


def _leave_out_copies_of_labels(pool: OpenedPool, table: Table, options: PoolOptions) -> None:
    """The labels may have been copied from a column of the pool, which is then no feature."""
    asked = {column for names in options.name_lists for column in table.find_all(names)}
    copies = columns_holding_by_row(pool.labels, [c for c in pool.kinds if c not in asked])
    if len(set(copies)) < len(pool.kinds):
        pool.kinds = {column: kind for column, kind in pool.kinds.items() if column not in copies}
        pool.notes += grouped_notes(
            (c, "left out (holds the labels)") for c in dict.fromkeys(copies)
        )


def _texts(pool: OpenedPool) -> list[Column]:
    """Return the columns whose words, or whose embedded texts, are the features."""
    wordy = [column for column, kind in pool.kinds.items() if kind == "words"]
    encoder = (pool.array_step or {}).get("encoder")
    return wordy or (pool.shown if encoder and not pool.image_folder else [])


def _check_unused_ids(pool: OpenedPool, table: Table, options: PoolOptions) -> None:
    """Refuse a column called id with gaps or repeats: its ids would be taken for row numbers."""
    if pool.id_column:
        return
    settled = {column for names in options.name_lists for column in table.find_all(names)}
    for column in table.columns:
        if fold(column.name) in OWN_ID_NAMES and column not in settled and not column.is_vector:
            read_ids(table, column, f"pass `exclude={column.name!r}` to go by row numbers")


def _label_column(pool: OpenedPool, options: PoolOptions) -> Column | None:
    """Return the pool's label column. Beside a file of labels, the name may be for that file."""
    table, name = pool.table, options.label_column
    if name is None or (options.labels is not None and not (table and table.get(str(name)))):
        return None
    if table is None:
        raise ValueError(
            f"{pool.path} is an array and has no label column; pass `labels=`, or its table in "
            "`rows=`."
        )
    return table.find(name)


def _table_roles(
    pool: OpenedPool, table: Table, options: PoolOptions, labels: Column | None
) -> None:
    roles = assign_roles(table, options, labels)
    pool.id_column, pool.kinds = roles.id, roles.features
    pool.shown = worth_showing(table, [roles.id, labels])
    pool.notes += grouped_notes((c, f"left out ({why})") for c, why in roles.left_out.items())
    pool.notes += hints_at_smiles(table, roles)
    # Beside names or codes, a lone category is more likely their class than a feature.
    has_text = FREE_TEXT in roles.left_out.values() and not options.columns
    varied = {c: kind for c, kind in roles.features.items() if not (has_text and _is_constant(c))}
    if not varied or (has_text and list(varied.values()) == ["category"]):
        if options.features_optional:
            pool.kinds = {}
            return
        other = [f"`columns={column.name!r}` uses that category alone" for column in varied]
        raise ValueError(
            "; ".join([f"{pool.path} has no feature columns", *pool.notes, *other]) + "."
        )
    pool.notes += roles.notes


def _is_constant(column: Column) -> bool:
    if column.is_vector:
        return False
    # The first rows settle it for most columns, which is quicker.
    return len(column.values[:100].unique()) == 1 and len(column.values.unique()) == 1


def _array_roles(
    pool: OpenedPool, table: Table, options: PoolOptions, labels: Column | None
) -> None:
    """The array is the features. Its table adds only the columns that are asked for."""
    if options.smiles_column is not None:
        raise ValueError(f"the features are those in {pool.path}; leave out `smiles_column=`.")
    if options.id_column is not None:
        pool.id_column = table.find(options.id_column)
    if not pool.shown:  # Otherwise `gbald embed` has chosen them.
        excluded = table.find_all(options.exclude or ())
        pool.id_column = pool.id_column or find_id(table, excluded)
        pool.shown = worth_showing(table, [pool.id_column, labels, *excluded])
    if options.columns or options.categorical or options.text_columns:
        if isinstance(pool.X, Source):
            raise ValueError(f"{pool.path} is streamed, so no columns can be joined to it.")
        if pool.smiles:
            raise ValueError(f"{pool.path} holds fingerprints, so no columns can be joined to it.")
        named = (options.columns, options.categorical, options.text_columns)
        asked = {column for names in named for column in table.find_all(names or ())}
        roles = assign_roles(table, options, labels)
        pool.kinds = {column: kind for column, kind in roles.features.items() if column in asked}


def _shard_roles(
    pool: OpenedPool, table: Table, options: PoolOptions, labels: Column | None
) -> None:
    """Choose by type alone: the embeddings, or else the floats. An integer may be an id."""
    if options.categorical or options.text_columns:
        raise ValueError(
            f"{pool.path} is streamed as numbers, so `categorical=` and `text_columns=` do not "
            "apply. Save it as one file."
        )
    chosen, excluded = table.find_all(options.columns or ()), table.find_all(options.exclude or ())
    named_id = table.find(options.id_column) if options.id_column else None
    pool.id_column = named_id or find_id(table, [*chosen, *excluded])
    taken = [pool.id_column, labels, *excluded]
    free = [column for column in table.columns if column not in taken]
    usable = [c for c in free if not has_id_name(c) and fold(c.name) not in LABEL_NAMES]
    floats = [c for c in usable if str(number_type(c.type)).startswith("float")]
    vectors = [c for c in floats if c.is_vector] or [c for c in usable if c.is_vector]
    features = [c for c in chosen if c not in taken] if chosen else vectors or floats
    if not features:
        raise ValueError(
            f"{pool.path} has no column of floats or embeddings. Name the features in `columns=`, "
            f"from {name_some((c.name for c in table.columns), 20)}, or save it as one file."
        )
    pool.kinds = dict.fromkeys(features, "vector")
    texts = [c for c in free if "string" in str(c.type) and not hasattr(c.type, "value_field")]
    pool.shown = [column for column in texts if fold(column.name) not in LABEL_NAMES][:MAX_SHOWN]
    verdicts = dict.fromkeys(free, "left out (`columns=` names the features)")
    verdicts |= dict.fromkeys(features, "streamed as they are, not standardised")
    pool.notes += grouped_notes(verdicts.items())


def _stream(pool: OpenedPool) -> None:
    """Give a folder of shards its features, which stay on disk."""
    assert pool.table is not None and pool.table.layout.shards is not None
    names = [column.name for column in pool.kinds]
    pool.X = ParquetShards(pool.path.absolute(), ShardList(pool.table.layout.shards), names)
    pool.inputs = [pool.X]
    steps = [
        {"kind": "vector" if c.is_vector else "number", "columns": [c.name], "width": width}
        for c, width in zip(pool.kinds, pool.X.widths, strict=True)
    ]
    pool.recipe = recipe_of(steps)

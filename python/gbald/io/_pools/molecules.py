"""A table of molecules: which column has their SMILES, and what becomes of the other columns.

The fingerprints are the only features, since the Tanimoto distance has no place for other numbers.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gbald._files import derived_from
from gbald._typing import Metric
from gbald._wording import count, name_some, quote
from gbald.io._pools.features import grouped_notes, recipe_of
from gbald.io._pools.fingerprints import RADIUS, WIDTH, fingerprints
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions, Recipe
from gbald.io._pools.roles import FREE_TEXT, Roles, find_id, holds_distinct_codes, worth_showing
from gbald.io._pools.steps import Step
from gbald.io._tables import LABEL_NAMES, Column, Table, fold, is_smiles_name, kind_of

#: The characters of SMILES. This tells them from other words without RDKit, and no more.
_SMILES = re.compile(r"(?:Cl|Br|[BCNOPSFIbcnops*]|\[[^\]]+\]|[-=#$:/\\().%\d])+(?: \|.*\|)?")
_SAMPLE_ROWS = 200
_ROWS_NAMED = 10


def molecule_step(column_name: str) -> Step:
    """Return the step of a recipe that makes fingerprints."""
    return {"kind": MOLECULE, "columns": [column_name], "width": WIDTH, "radius": RADIUS}


def is_for_molecules(recipe: Recipe | None) -> bool:
    """Say whether a recipe's features are fingerprints."""
    parts = recipe["parts"] if recipe else []
    return any(step["kind"] == MOLECULE for part in parts for step in part["steps"])


def own_metric(recipe: Recipe | None) -> Metric:
    """Return the metric that suits a recipe's features."""
    return "tanimoto" if is_for_molecules(recipe) else "euclidean"


def find_smiles(table: Table, others: Collection[Column | None] = ()) -> Column | None:
    """Return the column that is named for SMILES, unless it is one of ``others``."""
    named = [c for c in table.columns if is_smiles_name(c.name) and c not in others]
    # A column such as "smiles_often" has numbers, or a few levels such as yes and no.
    named = [c for c in named if _spells_smiles(c, 0.5)] or [
        c for c in named if kind_of(c) == "text"
    ]
    if len(named) > 1:
        named = [column for column in named if fold(column.name) == "smiles"] or named
    if len(named) > 1:
        raise ValueError(
            f"{table.path} has several columns of SMILES: {name_some(c.name for c in named)}. "
            "Name one in `smiles_column=`."
        )
    return named[0] if named else None


def _spells_smiles(column: Column, share: float) -> bool:
    """Say whether more than this share of a column's first distinct cells could be SMILES."""
    if not column.is_text or kind_of(column) not in ("text", "category"):
        return False
    cells = set(column.take(range(min(len(column.values), _SAMPLE_ROWS)))) - {""}
    return sum(bool(_SMILES.fullmatch(cell)) for cell in cells) > share * len(cells)


def choose_smiles(table: Table, options: PoolOptions, labels: Column | None) -> Column | None:
    """Return the column of SMILES, unless the user has chosen other features or has embeddings."""
    chosen, excluded, categorical, wordy = (table.find_all(n) for n in options.name_lists)
    if options.smiles_column is not None:
        column: Column | None = table.find(options.smiles_column)
        if column in (labels, *excluded):
            raise ValueError("`smiles_column=` names a column that is excluded, or is the labels.")
    elif not options.finds_molecules or (wordy and not chosen):
        return None
    elif chosen:
        column = find_smiles(table, {*table.columns} - {*chosen} | {*categorical, *wordy})
    else:
        column = find_smiles(table, [labels, *excluded, *categorical])
        if column and any(_is_embedding(c) for c in table.columns if c not in excluded):
            return None
    others = [c.name for c in chosen if c is not column] + [c.name for c in (*categorical, *wordy)]
    if column and others:
        raise ValueError(
            f"{table.path}: the molecules in {quote(column.name)} cannot be joined to other "
            f"features, such as {name_some(others)}. To do without the molecules, name all the "
            "other features in `columns=`."
        )
    return column


def _is_embedding(column: Column) -> bool:
    return column.is_vector or (column.type is None and kind_of(column) == "vector")


def hints_at_smiles(table: Table, roles: Roles) -> list[str]:
    """Return a note for each unused column that seems to hold SMILES under another name."""
    unused = [c for c in table.columns if c is roles.id or roles.left_out.get(c) == FREE_TEXT]
    return [
        f"{quote(column.name)} looks like SMILES; `smiles_column={column.name!r}` reads it so"
        for column in unused
        if not is_smiles_name(column.name) and _spells_smiles(column, 0.9)
        if any("(" in cell for cell in column.cells[:_SAMPLE_ROWS].to_pylist())
    ]


def molecule_roles(
    pool: OpenedPool, smiles: Column, options: PoolOptions, labels: Column | None
) -> None:
    """Give the columns their roles."""
    table = pool.table
    assert table is not None
    unused = [smiles, labels, *table.find_all(options.exclude or ())]
    others = [column for column in table.columns if column not in unused]
    named = options.id_column
    pool.id_column = table.find(named) if named else find_molecule_id(table, unused)
    pool.kinds = {smiles: MOLECULE}
    shown = {smiles, *worth_showing(table, [pool.id_column, labels])}
    pool.shown = [column for column in table.columns if column in shown]
    pool.notes += grouped_notes(
        (column, "left out (the molecules are the features; `label_column=` reads measurements)")
        for column in others
        if column is not pool.id_column
    )


def find_molecule_id(table: Table, unused: list[Column | None]) -> Column | None:
    """Return the column of ids, or else a first column of distinct names."""
    others = [column for column in table.columns if column not in unused]
    return find_id(table, unused) or next(filter(_may_name_rows, others[:1]), None)


def _may_name_rows(column: Column) -> bool:
    is_other = fold(column.name) in LABEL_NAMES or is_smiles_name(column.name)
    return not is_other and kind_of(column) == "text" and holds_distinct_codes(column)


def add_molecules(pool: OpenedPool, column: Column, options: PoolOptions) -> None:
    """Give a pool its fingerprints, with a note that names the SMILES that cannot be parsed."""
    table = pool.table
    assert table is not None
    try:
        with derived_from(pool.path):
            pool.X = fingerprints(column.cells, options.fingerprint_cache)
    except ImportError as error:
        raise ImportError(f"{pool.path} has molecules in {quote(column.name)}; {error}") from error
    pool.inputs, pool.smiles = [column.cells], column
    pool.recipe = recipe_of([molecule_step(column.name)])
    pool.unreadable = unreadable_rows(pool.X).tolist()
    pool.notes.append(
        f"molecules, as Morgan count fingerprints (radius {RADIUS}): {quote(column.name)}"
    )
    if not pool.unreadable:
        return
    rows = pool.unreadable[:_ROWS_NAMED]
    places = [f"{table.unit} {table.lines[row]}" for row in rows]
    fault = _fault(len(pool.unreadable), column.take(rows), places)
    if len(pool.unreadable) == len(pool):
        raise ValueError(
            f"{pool.path}, column {quote(column.name)}: {fault}. Name the column of SMILES in "
            "`smiles_column=`, or leave this one out with `exclude=`."
        )
    pool.warnings.append(f"{fault}; such a row keeps its number, but is never picked or predicted")
    pool.notes += pool.warnings


def molecule_rows(smiles: Sequence[str]) -> NDArray[np.uint8]:
    """Return the fingerprints of a list of SMILES, and refuse one that cannot be parsed."""
    rows = fingerprints(pa.array(smiles, pa.large_string()))
    unreadable = unreadable_rows(rows).tolist()
    if named := unreadable[:_ROWS_NAMED]:
        places = [f"item {row}" for row in named]
        raise ValueError(f"{_fault(len(unreadable), [smiles[row] for row in named], places)}.")
    return rows


def unreadable_rows(rows: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the rows of fingerprints whose SMILES could not be parsed."""
    return np.flatnonzero(~rows.view(np.uint64).any(axis=1))


def _fault(size: int, cells: Sequence[str], places: Sequence[str]) -> str:
    named = [
        f"{quote(cell) if cell else 'an empty cell'} at {place}"
        for cell, place in zip(cells, places, strict=True)
    ]
    more = ", ..." if size > len(named) else ""
    return f"{count(size, 'SMILES', 'SMILES')} cannot be parsed: {', '.join(named)}{more}"

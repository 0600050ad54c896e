"""New rows as features, by the recipe of an earlier pool."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gbald._source import list_shards, storage_of
from gbald._wording import count, name_some, quote
from gbald.io._embeddings import IMAGE_COLUMN, list_images
from gbald.io._pools.features import join, texts_of, upgraded
from gbald.io._pools.likeness import check_array, check_range, match_levels
from gbald.io._pools.molecules import (
    add_molecules,
    find_molecule_id,
    find_smiles,
    is_for_molecules,
    molecule_rows,
)
from gbald.io._pools.opening import add_ids, add_summary
from gbald.io._pools.pool import MOLECULE, OpenedPool, PoolOptions, Recipe
from gbald.io._pools.roles import find_id, worth_showing
from gbald.io._pools.sources import read_source
from gbald.io._pools.steps import Step, Values, assemble, booleans_as_digits, is_standardised
from gbald.io._pools.words import word_rows
from gbald.io._tables import (
    Column,
    Table,
    ValueReader,
    fold,
    kind_of,
    path_of,
    read_text,
    suffix_of,
    tidy,
)

#: Given an array's step and texts, tuples of cells or the paths of images, returns their vectors.
Embed = Callable[[Step, Sequence[Any]], Any]
#: Two encoders give the same vectors if they agree in these.
_ENCODER_KEYS = ("model", "image_size", "prompt", "pooling")
_OF_TEXTS = ("words", MOLECULE)


def open_rows_like(recipe: Recipe, data: Any, options: PoolOptions, embed: Embed) -> OpenedPool:
    """Read a table, a data frame, an array or a folder of images as the recipe's pool was read."""
    with _following(recipe) as steps:
        pool = read_new_rows(data, options, steps)
    follow_recipe(pool, recipe, options, embed)
    add_summary(pool)
    return pool


def read_new_rows(data: Any, options: PoolOptions, steps: list[Step]) -> OpenedPool:
    """Read rows that are to go through these steps. They have no features yet."""
    path = path_of(data)
    if path.is_dir() and not storage_of(path):
        return _images(path, steps)
    if path.is_dir():
        _check_whole_folder(path)
    pool = _source(data, options, steps)
    if pool.table and pool.X is None:
        _name_by_position(pool.table, steps)
    return pool


def follow_recipe(pool: OpenedPool, recipe: Recipe, options: PoolOptions, embed: Embed) -> None:
    """Give the rows from ``read_new_rows`` their ids, and the recipe's features."""
    with _following(recipe) as steps:
        table = pool.table
        has_smiles = pool.X is None and is_for_molecules(recipe)
        smiles = _smiles_column(pool, steps, options) if has_smiles else None
        if table and options.id_column:
            pool.id_column = table.find(options.id_column)
        elif table and smiles:
            pool.id_column = find_molecule_id(table, [smiles])
        if table and not pool.shown:
            pool.id_column = pool.id_column or find_id(table)
            pool.shown = [] if pool.path.is_dir() else worth_showing(table, [pool.id_column])
        if smiles:
            add_molecules(pool, smiles, options)
        elif options.smiles_column is not None:
            raise ValueError("`smiles_column=` is for a table, and a model of molecules.")
        elif pool.X is None or any(step["kind"] == "array" for step in steps):
            _check_columns(pool, steps)
            table = table or Table(pool.path, [], ())
            reader = ValueReader(table, options.decimal, is_for_model=True)
            pool.X = _features(recipe, len(pool), lambda step: _read(step, pool, reader, embed))
        elif any(step["kind"] in ("category", "words") or is_standardised(step) for step in steps):
            names = name_some((name for step in steps for name in step["columns"]), 20)
            raise ValueError(f"{pool.path} is an array, but the model takes a table of {names}.")
        _check_width(str(pool.path), pool.X, recipe["width"])
    add_ids(pool)


def text_rows_like(recipe: Recipe, texts: Sequence[str], embed: Embed) -> Any:
    """Return the rows of bare texts, such as a query. Their other columns count as missing."""
    if is_for_molecules(recipe):
        return molecule_rows([text.strip() for text in texts])
    texts = [tidy(text) for text in texts]
    size = len(texts)

    def values(step: Step) -> Values:
        if step["kind"] == "words":
            return word_rows(step, [texts])
        if step.get("encoder"):
            return embed(step, texts)
        if "levels" in step:
            return pa.array([""] * size).dictionary_encode()
        return np.full(size, np.nan) if "fill" in step else np.zeros((size, step["width"]), "f4")

    with _following(recipe):
        if not recipe["text"] or not size:
            fault = "the pool's features were not made from text" if size else "there are none"
            raise ValueError(f"cannot turn texts into features, since {fault}.")
        return _features(recipe, size, values)


def check_features(recipe: Recipe, rows: Any) -> None:
    """Refuse an array that is not made of the recipe's features."""
    with _following(recipe):
        check_array(recipe, rows)


@contextmanager
def _following(recipe: Recipe) -> Iterator[list[Step]]:
    """Yield the steps of a recipe in today's version. It may come from a damaged file."""
    try:
        yield [step for part in upgraded(recipe)["parts"] for step in part["steps"]]
    except (KeyError, IndexError) as error:
        raise ValueError(f"the record of the model's features is damaged ({error!r}).") from error


def _features(recipe: Recipe, size: int, values: Callable[[Step], Values]) -> Any:
    parts = upgraded(recipe)["parts"]
    numbers: dict[str, Values] = {}

    def cells_of(step: Step) -> Values:
        if step["kind"] == "gap":  # It comes after the step of its column.
            return np.isnan(numbers[step["of"]]).astype(np.float32)
        cells = values(step)
        if "fill" in step:
            numbers[step["columns"][0]] = cells
        return cells

    blocks = [assemble([(step, cells_of(step)) for step in part["steps"]], size) for part in parts]
    return join(blocks, [part["weight"] for part in parts])


def _check_whole_folder(folder: Path) -> None:
    """A pool leaves out test shards, but they may be the very rows to predict."""
    if storage_of(folder) == "parquet" and list_shards(folder).held_out:
        raise ValueError(f"{folder} holds several splits; give a file, or a folder with only one.")


def _name_by_position(table: Table, steps: list[Step]) -> None:
    """A model of pandas' unnamed columns 0, 1, 2... also takes a table with other names."""
    names = [name for step in steps for name in step["columns"]]
    is_unnamed = names == [str(position) for position in range(len(names))]
    has_other_names = not table.has_header or not any(c.name in names for c in table.columns)
    columns = [column for column in table.columns if not column.is_index]
    if is_unnamed and has_other_names and len(columns) == len(names):
        for column, name in zip(columns, names, strict=True):
            column.name = name


def _source(data: Any, options: PoolOptions, steps: list[Step]) -> OpenedPool:
    """Read new rows. For a model of one text, each line of a .txt file is such a text."""
    names = [name for step in steps for name in step["columns"]]
    if len(names) != 1 or not any(s["kind"] in _OF_TEXTS or s.get("encoder") for s in steps):
        return read_source(data, options, None)
    path = path_of(data)
    if suffix_of(path) == ".txt" and options.delimiter is None:
        text = read_text(path, options.encoding, options.usual_encoding).text
        first = text.lstrip().partition("\n")[0]
        cells = [fold(cell.strip().strip('"')) for cell in re.split("[,;|]", first)]
        is_named = fold(names[0]) in cells
        if "\t" not in first and not (is_named and cells[1:]):
            header = is_named if options.header is None else options.header
            options = replace(options, delimiter="none", header=header)
    pool = read_source(data, options, None)
    if pool.table and len(pool.table.columns) == 1 and not pool.table.has_header:
        pool.table.columns[0].name = names[0]
    return pool


def _images(folder: Path, steps: list[Step]) -> OpenedPool:
    if not any(step.get("encoder", {}).get("kind") == "image" for step in steps):
        raise ValueError(f"{folder} is a folder, but the model was not fitted on embedded images.")
    names = list_images(folder)[0]
    if not names:
        raise ValueError(f"{folder} holds no images (.jpg, .png, .webp, .tif and the like).")
    column = Column(IMAGE_COLUMN, names)
    table = Table(folder, [column], range(len(names)), "row")
    return OpenedPool(folder, None, table, id_column=column, shown=[column], image_folder=folder)


def _smiles_column(pool: OpenedPool, steps: list[Step], options: PoolOptions) -> Column:
    """Return the column that the user names, or that the model knows, or any named for SMILES."""
    table, (name,) = pool.table, steps[0]["columns"]
    assert table is not None
    if options.smiles_column is not None:
        return table.find(options.smiles_column)
    return table.get(name) or find_smiles(table) or table.find(name)


def _check_columns(pool: OpenedPool, steps: list[Step]) -> None:
    """Refuse new rows that lack columns of the model, and name all of those."""
    needed = [n for s in steps if pool.X is None or s["kind"] != "array" for n in s["columns"]]
    table = pool.table or Table(pool.path, [], ())
    names = {column.name for column in table.columns}
    if missing := [name for name in needed if name not in names and not table.get(name)]:
        found = name_some((column.name for column in table.columns), 20) or "none"
        raise ValueError(
            f"{pool.path} has no column {name_some(missing, 20)}, which the model was fitted on. "
            f"Its columns are {found}."
        )


def _check_width(name: str, rows: Any, width: int) -> None:
    if (found := int(np.prod(rows.shape[1:]))) != width:
        raise ValueError(f"{name} has {found:,} numbers a row, but the model takes {width:,}.")


def _read(step: Step, pool: OpenedPool, reader: ValueReader, embed: Embed) -> Values:
    if step["kind"] == "array":
        rows = _array(step, pool, reader, embed)
        _check_width(str(pool.path), rows, step["width"])
        return rows
    assert pool.table is not None
    columns = pool.table.find_each(step["columns"])
    if step["kind"] == "words":
        return word_rows(step, texts_of(pool, columns))
    column = columns[0]
    if step["kind"] == "category":
        return match_levels(step, pool.table, column, pool.warnings)
    if step["kind"] == "number":
        column = booleans_as_digits(column)
    reader.styles[column] = step.get("style", "")
    values = reader.read(column, step["kind"])
    _check_width(f"{pool.path}, column {quote(column.name)},", values, step["width"])
    gaps = int(np.isnan(values).sum()) if "fill" in step else 0
    if gaps:
        cells = count(gaps, "missing cell")
        pool.notes.append(f"filled {cells} of {quote(column.name)} with the pool's median")
    check_range(step, pool.table, column, values, pool.warnings)
    return values


def _array(step: Step, pool: OpenedPool, reader: ValueReader, embed: Embed) -> Any:
    """Return what stands for the pool's array: an array, embedded rows, or a column of vectors."""
    encoder = step.get("encoder")
    if pool.array_step:
        made = pool.array_step.get("encoder")
        if encoder and made and any(made.get(key) != encoder.get(key) for key in _ENCODER_KEYS):
            raise ValueError(
                f"{pool.path} was embedded with {made}, but the model takes {encoder}."
            )
        return pool.X
    assert pool.table is not None
    if encoder and encoder["kind"] == "image":
        folder = pool.image_folder or pool.path.parent
        return embed(step, [folder / name for name in pool.table.find(IMAGE_COLUMN).text()])
    if encoder:
        return embed(
            step, list(zip(*texts_of(pool, pool.table.find_each(step["columns"])), strict=True))
        )
    if len(vectors := [c for c in pool.table.columns if kind_of(c) == "vector"]) == 1:
        return reader.read(vectors[0], "vector")
    raise ValueError(
        f"{pool.path} is a table, but the model was fitted on an array of {step['width']:,} "
        "numbers a row. Give such an array, or a table with one column of such vectors."
    )

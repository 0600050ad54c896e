"""New rows as features, by the recipe of an earlier pool."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gbald._checks import as_array
from gbald._source import storage_of
from gbald._warnings import warn
from gbald._wording import count, name_some, quote
from gbald.io._embeddings import IMAGE_COLUMN, list_images
from gbald.io._pools.features import RECIPE_VERSION, join, texts_of
from gbald.io._pools.opening import add_ids
from gbald.io._pools.pool import OpenedPool, PoolOptions, Recipe
from gbald.io._pools.roles import find_id, worth_showing
from gbald.io._pools.sources import read_source
from gbald.io._pools.steps import Step, Values, assemble, is_standardised, levels_of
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
#: Numbers this many standard deviations from the pool's mean may be of another unit or column.
_FAR = 10
_SAMPLE_ROWS, _LOG_ODDS = 1000, 10


def open_rows_like(recipe: Recipe, data: Any, options: PoolOptions, embed: Embed) -> OpenedPool:
    """Read a table, a data frame, an array or a folder of images as the recipe's pool was read."""
    with _following(recipe) as steps:
        if (path := path_of(data)).is_dir() and not storage_of(path):
            pool = _images(path, steps)
        else:
            pool = _source(data, options, steps)
        table = pool.table
        if table and options.id_column:
            pool.id_column = table.find(options.id_column)
        if table and not pool.shown:
            pool.id_column = pool.id_column or find_id(table)
            pool.shown = [] if pool.path.is_dir() else worth_showing(table, [pool.id_column])
        if pool.X is None or any(step["kind"] == "array" for step in steps):
            _check_columns(pool, steps)
            table = table or Table(pool.path, [], ())
            reader = ValueReader(table, options.decimal, is_for_model=True)
            pool.X = _features(recipe, len(pool), lambda step: _read(step, pool, reader, embed))
        elif any(step["kind"] in ("category", "words") or is_standardised(step) for step in steps):
            names = name_some((name for step in steps for name in step["columns"]), 20)
            raise ValueError(f"{pool.path} is an array, but the model takes a table of {names}.")
        _check_width(str(pool.path), pool.X, recipe["width"])
    add_ids(pool)
    return pool


def text_rows_like(recipe: Recipe, texts: Sequence[str], embed: Embed) -> Any:
    """Return the rows of bare texts, such as a query. Their other columns count as missing."""
    texts, size = list(map(tidy, texts)), len(texts)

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
    """Warn if an array is far likelier as the table's own numbers than as features of them."""
    with _following(recipe) as steps:
        if not (
            isinstance(rows, (np.ndarray, list)) and steps and all(map(is_standardised, steps))
        ):
            return
        mean, scale = np.array([(step["mean"], step["scale"]) for step in steps]).T
    cells = as_array(rows, "X_new")
    if cells.shape[1:] == mean.shape and cells.dtype.kind in "iuf":
        cells = cells[:_SAMPLE_ROWS].astype(float)
        as_own = np.square((cells - mean) / scale) / 2 + np.log(scale)
        if np.sum(np.square(cells) / 2 - as_own) > _LOG_ODDS:
            warn(
                "an array is taken as standardised features, but X_new looks like the table's own "
                "numbers; pass a data frame or a file with its columns"
            )


@contextmanager
def _following(recipe: Recipe) -> Iterator[list[Step]]:
    """Yield the steps of a recipe, which may come from a damaged or a newer file."""
    try:
        if recipe["version"] > RECIPE_VERSION:
            raise ValueError("the model's features were made by a newer gbald; upgrade gbald.")
        yield [step for part in recipe["parts"] for step in part["steps"]]
    except (KeyError, IndexError) as error:
        raise ValueError(f"the record of the model's features is damaged ({error!r}).") from error


def _features(recipe: Recipe, size: int, values: Callable[[Step], Values]) -> Any:
    parts = recipe["parts"]
    blocks = [assemble([(step, values(step)) for step in part["steps"]], size) for part in parts]
    return join(blocks, [part["weight"] for part in parts])


def _source(data: Any, options: PoolOptions, steps: list[Step]) -> OpenedPool:
    """To a model of one text, a .txt file has a text a line, and so has a lone nameless column."""
    names = [name for step in steps for name in step["columns"]]
    if len(names) != 1 or not any(s["kind"] == "words" or s.get("encoder") for s in steps):
        return read_source(data, options, None)
    if suffix_of(path := path_of(data)) == ".txt" and options.delimiter is None:
        first = read_text(path, options.encoding).text.lstrip().partition("\n")[0]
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
    if not (names := list_images(folder)[0]):
        raise ValueError(f"{folder} holds no images (.jpg, .png, .webp, .tif and the like).")
    column = Column(IMAGE_COLUMN, names)
    table = Table(folder, [column], range(len(names)), "row")
    return OpenedPool(folder, None, table, id_column=column, shown=[column], image_folder=folder)


def _check_columns(pool: OpenedPool, steps: list[Step]) -> None:
    """Name every missing column."""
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
    if step["kind"] == "category":
        levels = levels_of(columns[0], step["spelling"])
        if unknown := sorted(set(levels.dictionary.to_pylist()) - set(step["levels"])):
            name = quote(columns[0].name)
            pool.notes.append(f"the model knows no level {name_some(unknown)} of {name}")
        return levels
    if step["kind"] == "number" and "fill" not in step and columns[0].is_text:
        switches = {"true": "1", "false": "0"}  # among the columns of a frame of plain numbers
        columns = [Column(c.name, [switches.get(x.lower(), x) for x in c.text()]) for c in columns]
    reader.styles[columns[0]] = step.get("style", "")
    values, name = reader.read(columns[0], step["kind"]), quote(columns[0].name)
    _check_width(f"{pool.path}, column {name},", values, step["width"])
    if "fill" in step and (gaps := int(np.isnan(values).sum())):
        pool.notes.append(f"filled {count(gaps, 'missing cell')} of {name} with the pool's median")
    if is_standardised(step) and np.mean(abs(values - step["mean"]) > _FAR * step["scale"]) > 0.5:
        warn(f"{name} is far from the pool's values in most rows; check its unit and its place")
    return values


def _array(step: Step, pool: OpenedPool, reader: ValueReader, embed: Embed) -> Any:
    """Return what stands for the pool's array: an array, embedded rows, or a column of vectors."""
    encoder = step.get("encoder")
    if pool.array_step:
        made = pool.array_step.get("encoder")
        if encoder and made and any(made.get(k) != encoder.get(k) for k in ("model", "image_size")):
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

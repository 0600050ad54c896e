"""JSON Lines and JSON lists, parsed by the standard library's ``json`` module."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gbald.io._tables.cells import Number, as_cell
from gbald.io._tables.delimited import strip_fence
from gbald.io._tables.limits import check_shape
from gbald.io._tables.table import Table
from gbald.io._tables.typed import typed_column

# Numbers stay as they were typed, so a long id keeps every digit.
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number)
#: The letters in the joined keys above a value, which each of its columns repeats.
_MAX_PREFIX = 300


def parse_json(path: Path, text: str) -> tuple[list[Any], list[int], str]:
    """Return the values of JSON Lines or of one JSON list, their places, and the places' unit."""
    text = io.StringIO(strip_fence(text), newline=None).read()
    values, lines, position, line = [], [], 0, 1
    while True:
        start = position
        while start < len(text) and text[start].isspace():
            start += 1
        if start == len(text):
            break
        line += text.count("\n", position, start)
        try:
            value, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg.lower()}, at character "
                f"{error.colno}). Repair the line or export the file again."
            ) from None
        except RecursionError:
            raise ValueError(f"{path}, line {line}: nested too deeply to be a row.") from None
        values.append(value)
        lines.append(line)
        line += text.count("\n", start, position)
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
        return values, list(range(1, len(values) + 1)), "item"
    return values, lines, "line"


def parse_json_rows(path: Path, text: str) -> Table:
    """Return one object a line, or one list of objects. Nested keys are joined by points."""
    values, lines, unit = parse_json(path, text)
    if not values:
        raise ValueError(f"{path} is empty; save or export it again.")
    if len(values) == 1 and unit == "line" and ".json" in map(str.lower, path.suffixes):
        raise ValueError(
            f"{path} holds one value, not rows. Write a list of objects, or one object a line; "
            'from pandas, to_json(orient="records").'
        )
    table = Table(path, [], lines, unit)
    is_object = [isinstance(value, dict) for value in values]
    if any(is_object) and not all(is_object):
        raise ValueError(f"{table.where(is_object.index(False))} is not an object like the others.")

    def pairs(row: int, fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        if len(prefix) > _MAX_PREFIX:
            fault = f"nested too deeply, in keys of over {_MAX_PREFIX} letters, which is the limit"
            raise ValueError(f"{table.where(row)}: {fault}.")
        for key, item in fields.items():
            if isinstance(item, dict):
                yield from pairs(row, item, f"{prefix}{as_cell(key)}.")
            else:
                yield prefix + as_cell(key), item

    rows = [dict(pairs(i, v if is_object[0] else {"value": v}, "")) for i, v in enumerate(values)]
    names = dict.fromkeys(name for row in rows for name in row)
    check_shape(path, len(rows), len(names), sum(map(len, rows)))
    table.columns = [typed_column(table, name, [row.get(name) for row in rows]) for name in names]
    return table

"""Some rows of a text file, as a file of their own with the same bytes."""

import gzip
import io
import itertools
import json
from collections.abc import Sequence

from gbald.io._tables.encodings import unicode_encoding
from gbald.io._tables.rows import NO_DELIMITER, split_rows
from gbald.io._tables.table import Table

_MARKS = {"utf-16": "\ufeff", "utf-32": "\ufeff", "latin-1": "\xef\xbb\xbf"}


def text_of_rows(table: Table, rows: Sequence[int]) -> bytes:
    """Return the lines above the table's first row, such as its header, and then these rows."""
    data = table.path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    encoding = _exact_encoding(data)
    text = data.decode(encoding)
    mark = _MARKS[encoding.removesuffix("-le").removesuffix("-be")]
    start, text = (mark, text[len(mark) :]) if text.startswith(mark) else ("", text)
    if table.unit == "item":
        items = _json_items(text, len(table))
        return (f"{start}[\n" + ",\n".join(items[row] for row in rows) + "\n]\n").encode(encoding)

    lines = io.StringIO(text, newline="").readlines()
    ends = [*table.lines[1:], len(lines) + 1]
    parts = [start, *lines[: table.lines[0] - 1]]
    for row in rows:
        own = lines[table.lines[row] - 1 : ends[row] - 1]
        parts += own[: _lines_in_first_row(own, table.delimiter)]
    if lines[-1].strip() == "```":  # The table was copied with the code fence around it.
        parts.append(lines[-1])
    return "".join(parts).encode(encoding)


def _exact_encoding(data: bytes) -> str:
    """Return an encoding that finds the line ends, and writes the same bytes again."""
    found = unicode_encoding(data) if b"\0" in data else None
    if found in ("utf-16", "utf-32"):  # These would write this machine's byte order.
        return f"{found}-le" if data.startswith(b"\xff\xfe") else f"{found}-be"
    return found if found in ("utf-16-le", "utf-16-be") else "latin-1"


def _lines_in_first_row(lines: list[str], delimiter: str | None) -> int:
    """Count the lines of a row. Blank lines, a repeated header or totals may follow it."""
    if len(lines) == 1:
        return 1
    if delimiter is None:
        text = "".join(lines)
        end = json.JSONDecoder(strict=False).raw_decode(text, text.index(text.lstrip()[0]))[1]
        return len(io.StringIO(text[:end], newline="").readlines())
    if delimiter == NO_DELIMITER and not lines[0].lstrip().startswith('"'):
        return 1
    _, *later = itertools.islice(split_rows("".join(lines), delimiter), 2)
    size = later[0].line - 1 if later else len(lines)
    while size > 1 and not lines[size - 1].strip():
        size -= 1
    return size


def _json_items(text: str, size: int) -> list[str]:
    """Return the text of each item of a JSON list."""
    decoder, position, items = json.JSONDecoder(), text.index("[") + 1, []
    for _ in range(size):
        start = next(i for i in itertools.count(position) if text[i] not in ", \t\r\n")
        position = decoder.raw_decode(text, start)[1]
        items.append(text[start:position])
    return items

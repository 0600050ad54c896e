"""CSV, TSV and whitespace-separated text, parsed by the standard library's ``csv`` module."""

import csv
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gbald.io._tables.cells import is_number
from gbald.io._tables.delimiters import delimiter_named, find_delimiter, is_plain_text
from gbald.io._tables.layout import lay_out
from gbald.io._tables.rows import NO_DELIMITER, WHITESPACE, BadQuotesError, Row, split_rows
from gbald.io._tables.table import Table, TableOptions

#: Excel's way of naming the delimiter, in the first line.
_SEP_LINE = re.compile(r'"?sep=(.)"?[ \t,;]*(?=[\r\n])', re.IGNORECASE)
_FENCE = re.compile(r"\A\s*?```\w*[ \t]*(?=[\r\n])(.*)```\s*\Z", re.DOTALL)


def parse_delimited(path: Path, text: str, options: TableOptions) -> Table:
    """Return the table in a text, finding its delimiter and its header."""
    text = strip_fence(text)
    delimiter = options.layout.delimiter
    if options.delimiter is not None:
        delimiter = delimiter_named(options.delimiter)
    declared = _SEP_LINE.match(text)
    if declared:
        text = text[declared.end() :]
    if delimiter is None:
        delimiter = delimiter_named(declared[1]) if declared else find_delimiter(path, text)

    has_escapes = options.layout.has_backslash_escapes
    if has_escapes is None and '\\"' in text:
        has_escapes = _has_backslash_escapes(text, delimiter)
    if has_escapes:
        text = text.replace('\\"', '""')
    layout = replace(options.layout, delimiter=delimiter, has_backslash_escapes=has_escapes)
    # An encoding that was guessed earlier is recorded again only if it was needed again.
    layout = replace(layout, encoding=None)
    return lay_out(path, _parse(path, text, delimiter), replace(options, layout=layout))


def _has_backslash_escapes(text: str, delimiter: str) -> bool:
    """Say whether a backslash escapes quotation marks, as it does in files from Spark and R."""
    if delimiter != WHITESPACE and _is_well_quoted(text, delimiter):
        return False
    return _is_well_quoted(text.replace('\\"', '""'), delimiter)


def strip_fence(text: str) -> str:
    """Drop the Markdown code fence around text that was copied with one, keeping line numbers."""
    fenced = _FENCE.match(text)
    return fenced[1] if fenced else text


def _is_well_quoted(text: str, delimiter: str) -> bool:
    try:
        return all(split_rows(text, delimiter, strict=True))
    except BadQuotesError:
        return False


def _parse(path: Path, text: str, delimiter: str) -> list[Row]:
    if delimiter == NO_DELIMITER and is_plain_text(path):
        return list(split_rows(text, delimiter, quoting=csv.QUOTE_NONE))
    try:
        records = list(split_rows(text, delimiter, strict=True))
    except BadQuotesError as error:
        if delimiter in ("\t", NO_DELIMITER):  # such files are often written with no quoting at all
            return list(split_rows(text, delimiter, quoting=csv.QUOTE_NONE))
        # A stray quotation mark is harmless while it swallows neither a line nor a delimiter.
        records = list(split_rows(text + "\n", delimiter))
        if any("\n" in cell for record in records for cell in record.cells) or _ends_open(
            text, delimiter
        ):
            raise ValueError(
                f"{path}, line {error.args[0]}: a quotation mark opens a cell and is not closed "
                'at its end. Close it, or double the marks inside a cell ("").'
            ) from None
    if delimiter == "\t":
        if any("\t" in cell and "\n" in cell for record in records for cell in record.cells):
            # Two stray quotation marks have swallowed rows, if the lines are a table without them.
            lines = list(split_rows(text, delimiter, quoting=csv.QUOTE_NONE))
            if len({len(line.cells) for line in lines if line.cells}) == 1:
                return lines
        return _without_padding(records)
    return _without_comments(records) if delimiter == WHITESPACE else records


def _without_padding(records: list[Row]) -> list[Row]:
    """Close up a row of numbers that is too long only because doubled tabs line it up."""
    widths = Counter(len(record.cells) for record in records if any(record.cells))
    width = max(widths, key=widths.__getitem__, default=0)
    return [
        Row(r.line, r.filled)
        if len(r.cells) > width == len(r.filled) and all(map(is_number, r.filled))
        else r
        for r in records
    ]


def _ends_open(text: str, delimiter: str) -> bool:
    *_, last = split_rows(text + "\nend", delimiter)
    return last.cells != ["end"]


def _without_comments(records: list[Row]) -> list[Row]:
    """Drop ``#`` lines, except the column names that ``numpy.savetxt`` writes in one."""
    data = [record for record in records if record.cells and record.cells[0][:1] != "#"]
    above = [r for r in records if data and r.cells and r.line < data[0].line]
    if above:
        names = " ".join(above[-1].cells).lstrip("#").split()
        if len(names) == len(data[0].cells) and not any(map(is_number, names)):
            return [Row(above[-1].line, names), *data]
    return data

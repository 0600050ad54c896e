"""One call that reads a table in any of the supported formats."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from gbald._checks import is_frame
from gbald._source import storage_of
from gbald.io._tables.delimited import parse_delimited
from gbald.io._tables.frames import to_arrow
from gbald.io._tables.json_rows import parse_json_rows
from gbald.io._tables.plain import read_plain
from gbald.io._tables.ris import check_no_references, parse_references
from gbald.io._tables.shards import read_shards
from gbald.io._tables.smiles import SMILES_SUFFIXES, parse_smi, with_smi_header
from gbald.io._tables.table import Table, TableOptions
from gbald.io._tables.text import read_text
from gbald.io._tables.typed import from_arrow, read_parquet
from gbald.io._tables.xlsx import read_xlsx

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
#: What messages call a table that has no file.
FRAME = Path("the data frame")
_SAMPLE_LINES = 2000
_WORKBOOKS = (".ods", ".numbers", ".xlsb")
#: Texts that are no tables, though they could pass for one text a line.
_NO_TABLES = {
    r"<(\?xml|!doctype|html|table)\b": "XML or HTML; export it as CSV, xlsx or RIS",
    r"(%[^\r\n]*[\r\n]\s*)*@\w+\{[^\s,]*,": "BibTeX; export it as RIS or CSV",
    r"[-+.\d]+( \d+:[-+.\de]+){3,}\s": "in LIBSVM's format; save it as SciPy's sparse .npz",
}


def suffix_of(path: Path) -> str:
    """Return the extension in lower case, looking through ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def path_of(source: Any) -> Path:
    """Return the path of a file, or what stands for a data frame's."""
    if not (is_frame(source) or isinstance(source, (str, os.PathLike))):
        raise TypeError(f"expected a path or a data frame, not {type(source).__name__}.")
    return FRAME if is_frame(source) else Path(source)


def read_table(source: Any, options: TableOptions | None = None) -> Table:
    """Read a data frame, or a file by its extension. An unknown one means delimited text."""
    if is_frame(source):
        return from_arrow(FRAME, to_arrow(source))
    path = path_of(source)
    options = options or TableOptions()
    suffix = suffix_of(path)
    if path.is_dir():
        return read_shards(path, options.layout.shards)
    if suffix in _WORKBOOKS:
        raise ValueError(f"{path}: {suffix} files cannot be read; save it as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return read_xlsx(path, options)
    table = read_parquet(path) if storage_of(path) == "parquet" else _read_text(path, options)
    if options.sheet is not None:
        table.notes.append("ignored `sheet=`, since the file is not a workbook")
    return table


def _read_text(path: Path, options: TableOptions) -> Table:
    def parse(text: str) -> Table:
        return _parse_text(path, text, options)

    def read_whole() -> Table:
        text, guess = read_text(path, options.encoding, options.layout.encoding)
        table = parse(text)
        if guess:
            table.guess = guess
            table.layout = replace(table.layout, encoding=guess.encoding)
            if guess.encoding != "utf-8":
                name = guess.encoding.replace("cp125", "Windows-125")
                table.notes.insert(0, f"read as {name} text; `encoding=` names another encoding")
        return table

    may_be_utf8 = (options.encoding or "utf-8").lower() in ("utf-8", "utf8", "utf-8-sig")
    may_be_plain = may_be_utf8 and suffix_of(path) not in SMILES_SUFFIXES
    if may_be_plain and path.is_file():  # A pipe can be read only once.
        return read_plain(path, parse, read_whole)
    return read_whole()


def _parse_text(path: Path, text: str, options: TableOptions) -> Table:
    """Parse JSON, a bibliography or delimited text, whichever the text is."""
    if options.layout.delimiter is not None:
        return parse_delimited(path, text, options)
    if suffix_of(path) in SMILES_SUFFIXES:
        as_table = with_smi_header(text, options)
        return parse_delimited(path, text, as_table) if as_table else parse_smi(path, text)
    start = text[:4096].lstrip()
    if suffix_of(path) in JSON_SUFFIXES or re.match(r'\{"[^"]+":.*\}\s', start):
        return parse_json_rows(path, text)
    for sign, what in _NO_TABLES.items():
        if options.delimiter is None and re.match(sign, start, re.IGNORECASE):
            raise ValueError(f"{path} is not a table but {what}.")
    references = parse_references(path, text) if start else None
    table = references or parse_delimited(path, text, options)
    if len(table.columns) == 1 and options.delimiter is None:
        check_no_references(path, table.columns[0].take(range(min(len(table), _SAMPLE_LINES))))
    return table

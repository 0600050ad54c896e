"""Columns that are named for SMILES, and ``.smi`` files, which list one molecule a line."""

import re
from dataclasses import replace
from pathlib import Path

from gbald.io._tables.table import Column, Table, TableOptions

SMILES_SUFFIXES = (".smi", ".smiles", ".cxsmiles")
#: A SMILES, with its extension between bars if it has one, and then a name up to any further tab.
_LINE = re.compile(r"(\S+(?: \|[^|]*\|)?)\s*([^\t]*)")


def is_smiles_name(name: str) -> bool:
    """Say whether a column's name has the word SMILES in it, as ``canonical_smiles`` does."""
    return "smiles" in name.casefold()


def with_smi_header(text: str, options: TableOptions) -> TableOptions | None:
    """Return the options for a ``.smi`` file that is a table with a header, or else None."""
    first = text.lstrip().partition("\n")[0].strip()
    if options.delimiter is not None:
        return options
    if not (is_smiles_name(first) if options.header is None else options.header):
        return None
    has_only_spaces = " " in first and not re.search("[\t,;]", first)
    return replace(options, delimiter="space") if has_only_spaces else options


def parse_smi(path: Path, text: str) -> Table:
    """Return the columns ``smiles`` and, if any line has one, ``name``."""
    matches = enumerate((_LINE.match(line.strip()) for line in text.splitlines()), start=1)
    found = {number: match for number, match in matches if match and match[1][0] != "#"}
    if not found:
        raise ValueError(f"{path} is empty; save or export it again.")
    columns = [Column("smiles", [match[1] for match in found.values()])]
    names = [match[2].strip() for match in found.values()]
    if any(names):
        columns.append(Column("name", names))
    return Table(path, columns, list(found))

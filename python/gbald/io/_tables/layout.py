"""Finds the table in a grid of cells: titles above it, its header, units and totals.

Every row that is set aside gets a note, and a row that does not fit the header is an error.
"""

import bisect
import itertools
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gbald._wording import count, quote
from gbald.io._tables.cells import fold
from gbald.io._tables.header import SAMPLE_ROWS, Top, is_word
from gbald.io._tables.limits import check_shape
from gbald.io._tables.rows import Row
from gbald.io._tables.smiles import is_smiles_name
from gbald.io._tables.table import LABEL_NAMES, Column, Table, TableOptions

_TOTAL = re.compile(
    r"(?:grand |sub)?totals?|sum|summe|gesamt\w*|totale|totaal|average|mean|итого|合計|合计",
    re.IGNORECASE,
)


def lay_out(path: Path, records: list[Row], options: TableOptions, unit: str = "line") -> Table:
    """Return the table that a grid holds. Blank rows are dropped."""
    empty_lines = [record.line for record in records if not any(record.cells)]
    records = [record for record in records if any(record.cells)]
    if not records:
        raise ValueError(f"{path} is empty; save or export it again.")
    widths = [len(record.cells) for record in records]
    check_shape(path, len(widths), max(widths), sum(widths))
    top = Top(records, options)
    start, has_header = _find_start(top, options, f"{path}, {unit}")
    notes = [
        f"skipped {unit} {record.line}, above the table: {quote(' '.join(record.filled))}"
        for record in records[:start]
    ]

    body = records[start:]
    header = body.pop(0) if has_header and body else None
    skipped = 0
    if header:
        skipped = options.layout.rows_below_header or 0
        if options.layout.rows_below_header is None:
            skipped = _count_rows_below_header(body, top)
        notes += [f"skipped {unit} {r.line}, which describes the columns" for r in body[:skipped]]
        del body[:skipped]
        repeats = sum(record.cells == header.cells for record in body)
        if repeats and len(header.filled) > 1:
            body = [record for record in body if record.cells != header.cells]
            notes.append(f"skipped {count(repeats, 'repeat')} of the header")
        if not top.valued and not top.known_names(header) and options.header is None:
            notes.append(f"took {unit} {header.line} as the header; `header=False` overrules")
    else:
        notes.append("found no header, so columns go by position, from 1; `header=True` overrules")
    notes += _drop_footer(body, top, unit)
    if not body:
        raise ValueError(f"{path} has a header but no data rows.")
    if header and len(header.cells) == 1 and is_smiles_name(header.cells[0]):
        # In a list of molecules, an empty cell is a missing molecule, which keeps its row.
        missing = [Row(line, [""]) for line in empty_lines if header.line < line < body[-1].line]
        body, empty_lines = sorted(body + missing), []

    layout = replace(
        options.layout, rows_above=start, has_header=has_header, rows_below_header=skipped
    )
    columns = _columns(path, unit, header, body, top, layout.delimiter)
    table = Table(path, columns, [record.line for record in body], unit, layout, notes)
    gaps = [line for line in empty_lines if (header or body[0]).line < line < body[-1].line]
    if gaps:
        table.first_row_after_gap = bisect.bisect(table.lines, gaps[0])
        notes.append(
            f"skipped {count(len(gaps), 'empty row')}, first at {unit} {gaps[0]}; row numbers "
            "leave such rows out"
        )
    return table


def _find_start(top: Top, options: TableOptions, place: str) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    known = options.layout
    has_header = known.has_header if options.header is None else options.header
    if known.rows_above is not None:
        start = known.rows_above
    elif options.header is False:
        start = 0
    elif has_header is False:
        start = top.first_row_below_titles()
    else:
        start = top.first_row()
    if has_header is None:
        has_header = top.is_header(start)
        if not has_header and top.are_values_names(start) is None:
            raise ValueError(
                f"{place} {top.records[start].line}: these numbers could be the names of the "
                "columns or a row of data. Pass `header=True` or `header=False`."
            )
    return start, has_header


def _count_rows_below_header(body: list[Row], top: Top) -> int:
    """Count a row of units, and the two rows of questions and ids that Qualtrics writes."""
    units = 1 if len(body) > 1 and top.is_units(body[0]) else 0
    if len(body) > units + 2 and body[units + 1].cells[0].startswith('{"ImportId"'):
        return units + 2
    return units


def _columns(
    path: Path, unit: str, header: Row | None, body: list[Row], top: Top, delimiter: str | None
) -> list[Column]:
    """Turn the data rows into columns, without empty ones that have no name."""
    names = _names(header, body, delimiter)
    for record in body:
        if len(record.cells) > len(names) and top.has_spare_delimiters(record, len(names)):
            del record.cells[len(names) :]
    _check_widths(path, unit, names, body, top.expected)
    cells = itertools.zip_longest(*(record.cells for record in body), fillvalue="")
    pairs = [
        (name, list(values or [""] * len(body)))
        for name, values in itertools.zip_longest(names, cells)
    ]
    if header:
        pairs = [(name, values) for name, values in pairs if name or any(values)]
    else:
        pairs = list(itertools.dropwhile(lambda pair: not any(pair[1]), pairs))
    return [
        Column(name or str(position), values, named=bool(name))
        for position, (name, values) in enumerate(pairs, start=1)
    ]


def _names(header: Row | None, body: list[Row], delimiter: str | None) -> list[str]:
    """Return one name for each column, empty where it has none."""
    widths = Counter(len(record.cells) for record in body)
    if header is None:
        return [""] * widths.most_common(1)[0][0]
    names = [" ".join(cell.split()) for cell in header.cells]
    if set(widths) == {len(names) + 1} and len(body) > 1:
        if not any(record.cells[-1] for record in body):  # each row ends with a delimiter
            return [*names, ""]
        has_row_names = len({record.cells[0] for record in body}) == len(body) and len(names) > 1
        # Words at the end could be one text that its own commas have split.
        is_clear = delimiter in ("\t", " ") or not any(is_word(r.cells[-1]) for r in body)
        if has_row_names and is_clear:
            return ["", *names]  # R leaves out the name of its row names
    return names


def _drop_footer(body: list[Row], top: Top, unit: str) -> list[str]:
    """Remove totals, and remarks that a blank row sets off from the data, and return notes."""
    notes = []
    end = len(body)
    while end > 1 and top.width > 1 and top.valued and _is_remark(body[end - 1]):
        end -= 1
    if end < len(body) and body[end].line > body[end - 1].line + 1:
        notes += [
            f"skipped {unit} {r.line}, below the table: {quote(r.filled[0])}" for r in body[end:]
        ]
        del body[end:]
    while len(body) > 1 and _is_total(body[-1], body[: min(len(body) - 1, SAMPLE_ROWS)], top):
        notes.insert(0, f"skipped {unit} {body.pop().line}, which holds totals")
    return notes


def _is_remark(record: Row) -> bool:
    return record.filled == record.cells[:1] and " " in record.cells[0] and is_word(record.cells[0])


def _is_total(record: Row, above: list[Row], top: Top) -> bool:
    words = [cell for cell in record.filled if is_word(cell)]
    if (
        len(words) != 1
        or record.filled[0] != words[0]
        or not _TOTAL.fullmatch(words[0].rstrip(":"))
    ):
        return False
    position = record.cells.index(words[0])
    is_category = any(other.at(position) == words[0] for other in above)
    return bool(top.values_in(record)) and not is_category


def _check_widths(
    path: Path, unit: str, names: list[str], body: list[Row], expected: set[str]
) -> None:
    """Refuse a row whose cells may have slipped into other columns."""
    needed = len(names)
    # People who type into a text file leave out empty cells at the end of a line.
    while needed > 1 and (
        fold(names[needed - 1]) in {*LABEL_NAMES, *expected}
        or sum(not record.at(needed - 1) for record in body) > max(1, len(body) / 4)
    ):
        needed -= 1
        if fold(names[needed]) in {*LABEL_NAMES, *expected}:
            break
    for record in body:
        if needed <= len(record.cells) <= len(names):
            continue
        cure = (
            "Put quotation marks around a cell that holds the delimiter, or pass `delimiter=`."
            if len(record.cells) > len(names)
            else "Complete or delete that line; the file may have been cut short."
        )
        raise ValueError(
            f"{path}, {unit} {record.line} has {count(len(record.cells), 'cell')} where the table "
            f"has {len(names)}. {cure}"
        )

"""Bibliographies: a table of references, and the same references in RIS with labels added."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rispy import TAG_KEY_MAPPING, RisParser

from gbald.io._tables.cells import tidy
from gbald.io._tables.references import RIS, split_references
from gbald.io._tables.table import Column, Table

#: For each column, the tags that databases put it in. The first that a reference has counts.
_COLUMNS = {
    "reference id": ("ID",),
    "title": ("TI", "T1", "CT", "BT", "TT", "ST"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1"),
    "journal": ("JO", "JF", "T2", "JA"),
    "keywords": ("KW",),
    "doi": ("DO",),
}
_REPEATED_TAGS = ["TI", "T1", "CT", "BT", "TT", "AB", "N2", "AU", "A1", "KW", "N1"]
_OUR_LABEL = "gbald label: "
_OUR_DOUBT = "gbald unsettled: "
_OUR_REMARK = "gbald note: "
_OUR_NOTES = re.compile(rf"^N1  - ({_OUR_LABEL}|{_OUR_DOUBT}|{_OUR_REMARK}).*\n", re.MULTILINE)
# Zotero wraps a note in HTML, and Rayyan joins its decisions to the other notes.
_ASREVIEW_DECISION = re.compile(r"\bASReview_(relevant|irrelevant)\b")
_RAYYAN_DECISIONS = re.compile(r"RAYYAN-INCLUSION: *\{(.*?)\}")
_RAYYAN_LABELS = {"Included": "relevant", "Excluded": "irrelevant"}
_SUFFIXES = (".ris", ".nbib", ".enw", ".ciw")
#: The first two fields of a reference in RIS, PubMed's text, EndNote's or Web of Science's.
_BEGINNING = re.compile(
    r"^(TY {1,2}- +\w+ *\n\s*[A-Z][A-Z\d] {1,2}-"
    r"|PMID- *\d+ *\n\s*[A-Z]{2,4} {0,2}- "
    r"|%0 \w.*\n\s*%\S "
    r"|PT [A-Z] *\n\s*[A-Z]{2} )",
    re.MULTILINE,
)
#: A text that begins with another field than ``TY``, as where the tags are in alphabetical order.
_BEGINS_WITH_FIELD = re.compile(r"\s*([A-Z][A-Z\d]  - |%[A-Z] )")
_TAG_AND_DASH = re.compile(
    r"^[A-Z][A-Z\d]{1,3}[ \xa0]{0,2}[-\u2013\u2014](?:[ \xa0]|$)", re.MULTILINE
)
#: The lines that every reference has one of, in the many tagged texts that are not read.
_TITLE_OR_NUMBER = re.compile(r"(T[I1]( {0,2}[-:])? |Title(:|$)|title *= *\{|PMID: \d)")
_AUTHOR_OR_END = re.compile(r"(A[U1]( {0,2}[-:])? |Authors?( information)?(:|$)|author *=|ER  -)")
_MOST_LINES_OF_A_REFERENCE = 200
_PLAIN_SIGNS = str.maketrans("\xa0\u2013\u2014", " --")


def parse_references(path: Path, text: str) -> Table | None:
    """Return the table of a bibliography, under any extension since most are called .txt."""
    head = _with_plain_tags(text[:4096])
    is_named = any(suffix.lower() in _SUFFIXES for suffix in path.suffixes[-2:])
    if not (is_named or _BEGINNING.search(head) or _BEGINS_WITH_FIELD.match(head)):
        return None
    references = split_references(path, _with_plain_tags(text))
    if not references and not is_named:
        return None
    if not references:
        raise ValueError(f"{path} is not RIS: no line starts with 'TY  - '. Export it again.")

    table = Table(path, [], [reference.line for reference in references])
    if references[0].format != RIS:
        table.lines, table.unit = range(1, len(references) + 1), "reference"
    table.records = [reference.as_ris() for reference in references]
    # Each reference is parsed alone, since rispy carries the last tag over into the next one.
    parser = RisParser(
        mapping={tag: tag for tag in TAG_KEY_MAPPING.keys() | set(_REPEATED_TAGS)},
        list_tags=_REPEATED_TAGS,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    fields = [parser.parse(f"{_with_type_first(record)}ER  - ")[0] for record in table.records]
    for name, tags in _COLUMNS.items():
        separator = " " if name in ("title", "abstract") else "; "
        cells = [_cell(reference, tags, separator) for reference in fields]
        if any(cells) or name in ("title", "abstract"):
            table.columns.append(Column(name, cells))
    labels = [_label(reference.get("N1", [])) for reference in fields]
    if any(labels):
        table.columns.append(Column("label", labels))
    return table


def check_no_references(path: Path, lines: Sequence[str]) -> None:
    """Refuse lines that are a bibliography in another format, and not one text each."""
    fewest = max(2, len(lines) // _MOST_LINES_OF_A_REFERENCE)
    counts = [
        sum(bool(field.match(line)) for line in lines)
        for field in (_TITLE_OR_NUMBER, _AUTHOR_OR_END)
    ]
    if min(counts) >= fewest:
        raise ValueError(
            f"{path} looks like a bibliography in a format that cannot be read. Export it as RIS, "
            "with the extension .ris. If each line is a text of its own, pass `delimiter='none'`."
        )


def ris_bytes(
    table: Table,
    labels: Mapping[int, str],
    doubts: Mapping[int, str] | None = None,
    remarks: Mapping[int, str | None] | None = None,
) -> bytes:
    """Return the references of a table as they came, with labels, doubts and remarks in notes."""
    table.words(table.find("title"))  # This refuses garbled letters.
    parts = []
    for row, record in enumerate(table.records):
        note = f"N1  - {_OUR_LABEL}{tidy(labels[row])}\n" if row in labels else ""
        if doubts and row in doubts:
            note += f"N1  - {_OUR_DOUBT}{doubts[row]}\n"
        if remarks and (remark := remarks.get(row)):
            note += f"N1  - {_OUR_REMARK}{' '.join(remark.split())}\n"
        parts.append(f"{_OUR_NOTES.sub('', _with_type_first(record))}{note}ER  - \n\n")
    return "".join(parts).encode()


def _with_plain_tags(text: str) -> str:
    """Undo what editors do to line ends, and to the spaces and the dash after a tag."""
    text = re.sub(r"\r\n?", "\n", text)
    if text.isascii():
        return text
    return _TAG_AND_DASH.sub(lambda found: found[0].translate(_PLAIN_SIGNS), text)


def _with_type_first(record: str) -> str:
    """Move the line ``TY`` to the top, where other programs look for it."""
    lines = record.split("\n")
    position = next(i for i, line in enumerate(lines) if line.startswith("TY  -"))
    return "\n".join([lines.pop(position), *lines])


def _cell(fields: dict[str, Any], tags: tuple[str, ...], separator: str) -> str:
    for tag in tags:
        value = fields.get(tag, "")
        cell = tidy(value if isinstance(value, str) else separator.join(filter(None, value)))
        if cell:
            return cell
    return ""


def _label(notes: list[str]) -> str:
    """Return the label that gbald has noted in a reference, or else ASReview's or Rayyan's."""
    ours = [note.removeprefix(_OUR_LABEL) for note in notes if note.startswith(_OUR_LABEL)]
    all_notes = " ".join(notes)
    labels = ours or _ASREVIEW_DECISION.findall(all_notes)
    return labels[-1] if labels else _rayyan_label(all_notes)


def _rayyan_label(notes: str) -> str:
    """Rayyan notes each reviewer's decision. It is a label only if they all agree."""
    listed = " ".join(_RAYYAN_DECISIONS.findall(notes))
    decisions = set(re.findall(r'=> *"(\w+)"', listed))
    return _RAYYAN_LABELS.get(decisions.pop(), "") if len(decisions) == 1 else ""

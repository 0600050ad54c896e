"""Splits a bibliography into its references, and converts each to RIS.

A file may hold RIS and the tagged texts of PubMed, EndNote and Web of Science, also one after
another, as when the exports of several searches were joined.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rispy import TAG_KEY_MAPPING, WokParser

from gbald.io._tables.cells import tidy

RIS = "RIS"
PUBMED = "PubMed"
ENDNOTE = "EndNote"
WEB_OF_SCIENCE = "Web of Science"

#: The first line of a reference in each format.
_START = {
    RIS: re.compile(r"TY  -"),
    PUBMED: re.compile(r"PMID- +\d"),
    ENDNOTE: re.compile(r"%0 \w"),
    WEB_OF_SCIENCE: re.compile(r"PT [A-Z] *$"),
}
#: The last line, in the formats that have one.
_END = {RIS: re.compile(r"ER  -"), WEB_OF_SCIENCE: re.compile(r"ER *$")}
#: A line that begins a field, with its tag.
_FIELD = {
    RIS: re.compile(r"([A-Z][A-Z\d])  -(?: |$)"),
    PUBMED: re.compile(r"([A-Z]{2,4}) {0,2}-(?: |$)"),
    ENDNOTE: re.compile(r"(%\S) "),
}
#: Some programs write RIS with one space before the dash.
_NARROW_RIS_TAG = re.compile(r"^([A-Z][A-Z\d]) -", re.MULTILINE)
#: A line of BibTeX or XML, a field of EndNote, or a title in any tagged text.
_OTHER_FORMAT = re.compile(
    r"\s*(@\w+\{[^\s,]*,|<(record|PubmedArticle)\b|%[AT] |T[I1]( {0,2}[-:])? +\S|Title(:| *$))"
)


def _tags(pairs: str) -> dict[str, str]:
    """Turn a text such as ``"DP:PY JT:JO"`` into a mapping."""
    return dict(pair.split(":") for pair in pairs.split())


#: What the tags of each format are in RIS. Other fields go into RIS's user field, U1.
_RIS_TAGS = {
    PUBMED: _tags(
        "PMID:ID TI:TI BTI:BT TT:TT AB:AB OAB:N2 AU:AU CN:AU DP:PY JT:JO TA:J2 VI:VL IP:IS PG:SP "
        "IS:SN ISBN:SN PB:PB LA:LA AD:AD MH:KW OT:KW"
    ),
    ENDNOTE: _tags(
        "%T:TI %B:BT %X:AB %A:AU %E:A2 %D:PY %J:JO %R:DO %K:KW %V:VL %N:IS %P:SP %@:SN %I:PB "
        "%U:UR %G:LA %+:AD %M:AN %Z:N1"
    ),
    WEB_OF_SCIENCE: _tags(
        "UT:ID TI:TI AB:AB AU:AU PY:PY SO:JO DI:DO DE:KW VL:VL IS:IS BP:SP EP:EP SN:SN PU:PB "
        "LA:LA C1:AD"
    ),
}
#: The fields in which each line is a value of its own.
_LISTS = {ENDNOTE: ("%A", "%E", "%K"), PUBMED: ()}


@dataclass
class Reference:
    """The lines of one reference, without the line that ends it."""

    format: str
    #: Where it begins in the file.
    line: int
    lines: list[str] = field(default_factory=list)

    def as_ris(self) -> str:
        """Return it in RIS, without the line ``ER``. RIS itself only loses blank lines."""
        if self.format == RIS:
            return "".join(f"{line}\n" for line in self.lines if line.strip())
        fields = _web_of_science_fields(self) if self.format == WEB_OF_SCIENCE else _fields(self)
        tags = {tag for tag, _ in fields}
        kind = "JOUR"
        if "BTI" in tags or self.lines[0].strip() in ("%0 Book", "%0 Book Section", "PT B"):
            kind = "CHAP" if "TI" in tags and "BTI" in tags else "BOOK"
        lines = [f"TY  - {kind}", *(_ris_line(self.format, tag, value) for tag, value in fields)]
        return "".join(f"{line}\n" for line in _without_repeated_doi(lines))


def split_references(path: Path, text: str) -> list[Reference]:
    """Return every reference of a text, or refuse it if one would be lost."""
    if re.search(r"^TY -", text, re.MULTILINE):
        text = _NARROW_RIS_TAG.sub(r"\1  -", text)
    references: list[Reference] = []
    between: list[tuple[int, str]] = []  # The lines since the last reference ended.
    current = None
    for number, line in enumerate(text.split("\n"), start=1):
        started = next((name for name, start in _START.items() if start.match(line)), None)
        if current and current.format in _END:
            if started == current.format:
                raise _unfinished(path, current)
            if _END[current.format].match(line):
                current = None
            else:
                current.lines.append(line)
        elif started:
            above = _fields_before(path, between, started)
            if current and started == RIS:
                above = _take_back_ris_fields(current)
            current = Reference(started, number, [*above, line])
            references.append(current)
            between = []
        elif current and _continues(current, line):
            current.lines.append(line)
        elif _END[RIS].match(line) and references:
            raise ValueError(
                f"{path}, line {references[-1].line}: this reference is followed by one without "
                "its 'TY  - ' line. The file may have been cut short; export it again."
            )
        else:
            current = None
            between.append((number, line))
    if current and current.format in _END:
        raise _unfinished(path, current)
    if references:
        _fields_before(path, between, None)
    for reference in references:
        _check_one_title(path, reference)
    return references


def _continues(current: Reference, line: str) -> bool:
    """Say whether a line belongs to a reference in a format that has no last line."""
    field_start = _FIELD[current.format]
    if field_start.match(line) or not line.strip() or line.startswith("  "):
        return True
    if _OTHER_FORMAT.match(line) or _is_table_header(line) or _FIELD[RIS].match(line):
        return False
    if current.lines[-1].strip():
        return True
    # After a blank line, only an abstract goes on with its next paragraph.
    last_field = next(old for old in reversed(current.lines) if field_start.match(old))
    return last_field.startswith(("AB ", "%X ")) and not line.startswith("FN ")


def _take_back_ris_fields(current: Reference) -> list[str]:
    """Remove and return the paragraph that a line ``TY`` ends. Its tags look like PubMed's."""
    blanks = [position for position, line in enumerate(current.lines) if not line.strip()]
    paragraph = current.lines[blanks[-1] + 1 :] if blanks else []
    if not (paragraph and _FIELD[RIS].match(paragraph[0])):
        return []
    del current.lines[-len(paragraph) :]
    return paragraph


def _check_one_title(path: Path, reference: Reference) -> None:
    titles = sum(line.startswith(("TI  - ", "%T ")) for line in reference.lines)
    if reference.format not in _END and titles > 1:
        raise ValueError(
            f"{path}, line {reference.line}: this reference is followed by one without its first "
            "line. Export the file again."
        )


def _unfinished(path: Path, reference: Reference) -> ValueError:
    end = "ER  - " if reference.format == RIS else "ER"
    return ValueError(
        f"{path}, line {reference.line}: this reference has no '{end}' line. The file may have "
        "been cut short; export it again."
    )


def _fields_before(path: Path, between: list[tuple[int, str]], following: str | None) -> list[str]:
    """Return the RIS fields above a line ``TY``, and refuse other lines that may be references."""
    filled = [(number, line) for number, line in between if line.strip()]
    for position, (number, line) in enumerate(filled):
        tagged = _FIELD[RIS].match(line)
        is_field = tagged is not None and tagged[1] in TAG_KEY_MAPPING
        if is_field and following == RIS:
            return [line for _, line in filled[position:]]
        if is_field or _OTHER_FORMAT.match(line) or _is_table_header(line):
            raise ValueError(
                f"{path}, line {number}: this is in another format than the references around "
                "it, or lacks its first line. Export all the references as RIS, or delete it."
            )
    return []


def _is_table_header(line: str) -> bool:
    """Say whether a line names a column of titles, among others."""
    names = [name.strip('"') for name in re.split(r"[,;\t]", line.casefold())]
    has_titles = any(re.fullmatch(r"(\w+[ _])?title", name) for name in names)
    return len(names) > 1 and (has_titles or "\tTI\t" in line)


def _without_repeated_doi(lines: list[str]) -> list[str]:
    """PubMed gives the DOI under two tags."""
    return [
        line
        for position, line in enumerate(lines)
        if not (line.startswith("DO  - ") and line in lines[:position])
    ]


def _fields(reference: Reference) -> list[tuple[str, str]]:
    """Return the tags and values of a reference from PubMed or EndNote."""
    fields: list[tuple[str, str]] = []
    for line in filter(str.strip, reference.lines):
        tagged = _FIELD[reference.format].match(line)
        if tagged:
            fields.append((tagged[1], line[tagged.end() :]))
        elif fields[-1][0] in _LISTS[reference.format]:
            fields.append((fields[-1][0], line))
        else:
            tag, value = fields.pop()
            fields.append((tag, f"{value} {line}"))
    return fields


def _web_of_science_fields(reference: Reference) -> list[tuple[str, str]]:
    lines = [line for line in reference.lines if line.strip()]
    same_tags = {line[:2]: line[:2] for line in lines}
    (record,) = WokParser(mapping=same_tags).parse_lines(iter([*lines, "ER"]))
    return [
        (tag, value)
        for tag, values in record.items()
        for value in (values if isinstance(values, list) else [values])
    ]


def _ris_line(format: str, tag: str, value: str) -> str:
    value = tidy(value)
    if format == PUBMED and tag in ("AID", "LID") and value.endswith("[doi]"):
        return f"DO  - {value.removesuffix('[doi]').strip()}"
    if tag in _RIS_TAGS[format]:
        return f"{_RIS_TAGS[format][tag]}  - {value}"
    return f"U1  - {tag}: {value}"

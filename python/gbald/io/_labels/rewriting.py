"""Whether a returned cell is the one that went out, allowing for what spreadsheets do to cells.

They change letter case and punctuation, round numbers, reformat anything that looks like a date,
and lose the letters that their encoding lacks.
"""

from __future__ import annotations

import math
import re
import unicodedata
import urllib.parse

from gbald.io._tables import MISSING, fold, readings

#: Cells are compared this far, so that a campaign need keep no more of them.
COMPARED_CHARACTERS = 200

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE_LIKE = re.compile(
    rf"\d+(?:[-/.:]\d+)+\.?(?:[ T][\d:]+)?(?: ?[ap]m)?|(?:\d+[-. ]*)?{_MONTH}[-. ]*\d*",
    re.IGNORECASE,
)
# Scientific notation shows three digits, as in 1.23E+17.
_THREE_DIGITS = 6e-3


def letters_of(text: str) -> str:
    """Return only the letters and digits of a text, in lower case and without accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def is_same_id(original: str, cell: str) -> bool:
    """Say whether a spreadsheet can have turned an id into this cell."""
    if _is_reformatted(original, cell):
        return True
    ascii_parts = re.split(r"[^\x00-\x7f]+", original)
    with_any_other_letters = r"[?\x80-\U0010ffff]+".join(map(re.escape, ascii_parts))
    return bool(re.fullmatch(with_any_other_letters, cell))


def is_same_cell(original: str, cell: str) -> bool:
    """Say whether a spreadsheet can have turned a cell of the pool into this one.

    ``original`` may be only the first ``COMPARED_CHARACTERS`` of the pool's cell.
    """
    if readings(original) and readings(cell):
        return _is_rounded(original, cell)
    if cell.casefold() in MISSING or _is_reformatted(original, cell):
        return True
    if cell.replace("\\", "/").endswith(f"/{original}"):  # an image, by its full path
        return True
    pairs = [(letters_of(original[:COMPARED_CHARACTERS]), letters_of(cell))]
    if re.search("[?\ufffd]", cell):  # The encoding has lost letters, so compare the others.
        pairs.append((_ascii_letters(original), _ascii_letters(cell)))
    is_cut_short = len(original) >= COMPARED_CHARACTERS
    return any(
        theirs.startswith(ours) if is_cut_short else theirs == ours for ours, theirs in pairs
    )


def is_within(original: str, content: str) -> bool:
    """Say whether a cell of the pool is part of a task's text, or of its image's address."""
    start = letters_of(original[:COMPARED_CHARACTERS])
    return start in letters_of(content) or start in letters_of(urllib.parse.unquote(content))


def _ascii_letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def _is_reformatted(original: str, cell: str) -> bool:
    if fold(original) == fold(cell) or _is_same_number(original, cell):
        return True
    if _DATE_LIKE.fullmatch(original):
        is_date_or_serial = bool(_DATE_LIKE.fullmatch(cell) or readings(cell))
        return is_date_or_serial and not _is_other_date_in_same_format(original, cell)
    is_failed_formula = cell.startswith("#") and cell.casefold() in MISSING
    return is_failed_formula and original.startswith(("=", "+", "-", "@"))


def _is_other_date_in_same_format(original: str, cell: str) -> bool:
    """A spreadsheet may swap day and month. It never changes a number and keeps the format."""
    has_same_format = re.sub(r"\d", "0", original) == re.sub(r"\d", "0", cell)
    numbers = [sorted(re.findall(r"\d+", text)) for text in (original, cell)]
    return has_same_format and numbers[0] != numbers[1]


def _is_same_number(original: str, cell: str) -> bool:
    if original.isdecimal() and cell.isdecimal():
        # A spreadsheet keeps 15 digits of a long number, and writes zeros for the rest.
        digits, kept = original.lstrip("0"), cell.lstrip("0")
        if kept[15:].strip("0"):
            return digits == kept
    tolerance = _THREE_DIGITS if "e" in cell.lower() else 1e-14
    return any(
        math.isclose(ours, theirs, rel_tol=tolerance)
        for ours in readings(original)
        for theirs in readings(cell)
    )


def _is_rounded(original: str, cell: str) -> bool:
    """Say whether a cell shows a number to as many decimals as it has."""
    mantissa, _, exponent = cell.lower().partition("e")
    decimals = re.search(r"[.,](\d+)\D*$", mantissa)
    last_place = 10.0 ** -min(len(decimals[1]) if decimals else 0, 300)
    for ours in readings(original):
        tolerance = 0.51 * last_place
        if exponent:
            tolerance = max(tolerance, abs(ours) * _THREE_DIGITS)
        elif not ours.is_integer():  # It may have been stored in 32 bits.
            tolerance = max(tolerance, abs(ours) * 1e-6)
        if any(abs(ours - theirs) <= tolerance for theirs in readings(cell)):
            return True
    return False

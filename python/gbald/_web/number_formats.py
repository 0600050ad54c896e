"""Numbers as a spreadsheet shows them, so that 0.15 in a cell formatted as a percentage is 15%."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext

import numpy as np
import pyarrow as pa

from gbald.io import Column

#: One part of an Excel number format. The named groups are the parts that are shown.
_PART = re.compile(
    r"""(?P<digits>[#0?][#0?,]*(?:\.[#0?]*)?|\.[#0?]+)
    | "(?P<quoted>[^"]*)"
    | \\(?P<escaped>.)
    | \[\$(?P<currency>[^\]-]*)[^\]]*\]
    | \[[A-Za-z]+\d*\] | [_*].  # a colour, or padding
    | (?P<plain>.)""",
    re.VERBOSE,
)
#: Outside quotes and digits, these mean exponents, fractions, conditions or scaling.
_UNSUPPORTED = re.compile(r"[A-Za-z/@\[,]")


def as_displayed(column: Column, rows: Sequence[int], cells: list[str]) -> list[str]:
    """Return the ``cells`` of these rows, with numbers as their file's own program shows them."""
    if column.is_mixed:
        stored = column.text()
        return [
            in_format(cell, stored[row].number_format)  # type: ignore[attr-defined]
            if hasattr(stored[row], "number_format")
            else cell
            for row, cell in zip(rows, cells, strict=True)
        ]
    if column.spelling is None and pa.types.is_floating(column.values.type):
        if pa.types.is_float32(column.values.type):
            return [cell and str(np.float32(cell)).removesuffix(".0") for cell in cells]
        return [cell and _general(cell) for cell in cells]
    return cells


def in_format(number: str, number_format: str) -> str:
    """Return a number in an Excel number format, or plainly if the format is an unusual one."""
    value, sections = Decimal(_general(number)), number_format.split(";")
    # A second section is for negative numbers, and has their sign. A third is for zero.
    if value < 0 and len(sections) > 1:
        section, sign = sections[1], ""
    elif value == 0 and len(sections) > 2:
        section, sign = sections[2], ""
    else:
        section, sign = sections[0], "-" if value < 0 else ""
    parts = [
        (part.lastgroup, part[part.lastgroup]) for part in _PART.finditer(section) if part.lastgroup
    ]
    patterns = [text for kind, text in parts if kind == "digits"]
    plain = "".join(text for kind, text in parts if kind == "plain")
    if len(patterns) != 1 or _UNSUPPORTED.search(plain) or not value.is_finite():
        return _general(number)
    digits = _digits(abs(value) * 100 ** plain.count("%"), patterns[0])
    shown = "".join(digits if kind == "digits" else text for kind, text in parts)
    return (sign + shown).strip() or _general(number)


def _digits(value: Decimal, pattern: str) -> str:
    """Write a number by a pattern such as ``#,##0.00``, in which only the zeros must show."""
    whole_pattern, _, decimals_pattern = pattern.partition(".")
    # Each comma at the end divides by a thousand.
    value /= 1000 ** (len(whole_pattern) - len(whole_pattern.rstrip(",")))
    grouping = "," if "," in whole_pattern.rstrip(",") else ""
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        whole, _, decimals = format(value, f"{grouping}.{len(decimals_pattern)}f").partition(".")
    whole = whole.lstrip("0").zfill(whole_pattern.count("0"))
    decimals = decimals.rstrip("0").ljust(decimals_pattern.count("0"), "0")
    return f"{whole}.{decimals}" if decimals else whole


def _general(number: str) -> str:
    """Round to the 15 digits that spreadsheets keep, which hides the noise of binary fractions."""
    return f"{float(number):.15g}" if "." in number else number

"""What one cell can mean: a missing value, a number or a date, in the ways people write them."""

import datetime
import functools
import math
import re
import unicodedata

import numpy as np

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
#: What programs write for "no value". Compare with ``cell.casefold()``.
MISSING = frozenset(
    ("", "?", "na", "n/a", "nan", "<na>", "nat", "null", "\\n", *_SPREADSHEET_ERRORS)
)
#: Among numbers and dates these are missing too; among words they can be real values.
MISSING_NUMBER = MISSING | {"none", "n.a.", "-", "--", "\u2013", "\u2014", "."}

#: For ``str.translate``: turns the wide letters of East Asian keyboards into ASCII.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN_SIGNS = FULL_WIDTH | str.maketrans("\u2212\u2013\xa0\u202f\u2009\u2019", "--   '")
_CURRENCY = re.compile(r"^([-+(]?) ?[$€£¥₹] ?| ?[$€£¥₹](?=\)?$)")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_BARE = {".": re.compile(r"-?\d+(?:\.\d+)?"), ",": re.compile(r"-?\d+")}
_UNGROUP = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_START = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}(?![\d.])|\d{{1,2}}[ -]{_MONTH}[ -]\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}}, \d{{4}}",
    re.IGNORECASE,
)
_DAY_FORMATS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DATE_STYLES = ("iso", *_DAY_FORMATS)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
# The searches for the delimiter, the header and each column's kind all ask about the same cells.
_REMEMBERED_CELLS = 4096


class Number(str):
    """The text of a cell that its file stores as a number, so its point is a decimal point."""

    __slots__ = ("number_format",)
    #: How a workbook shows it. The numbers of other files do not have this attribute.
    number_format: str


def as_cell(value: object) -> str:
    """Return the text of a value from a typed file. Whole floats lose their ``.0``."""
    if value is None or (isinstance(value, (float, np.floating)) and np.isnan(value)):
        return ""
    if isinstance(value, Number):
        return value
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, (int, float, np.number)):
        return Number(str(value).removesuffix(".0"))
    if isinstance(value, bytes):
        value = value.decode("utf-8", errors="backslashreplace")
    text = str(value).replace("\0", "").strip()
    # JSON and file names can hold half of a surrogate pair, which no file or database can store.
    return text if text.isascii() else text.encode("utf-8", errors="replace").decode("utf-8")


def parse_number(cell: str, decimal: str) -> float | None:
    """Return the cell's value when ``decimal`` is the decimal mark, or None if it has none."""
    if isinstance(cell, Number) or _BARE[decimal].fullmatch(cell):
        return float(cell)
    text = _CURRENCY.sub(r"\1", cell.translate(_PLAIN_SIGNS), count=1)
    scale = 1.0
    if text.endswith("%"):
        text, scale = text[:-1].rstrip(), 0.01
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_UNGROUP[decimal])) * scale
    return float("inf") if _INFINITY.fullmatch(text) else None


def readings(cell: str) -> list[float]:
    """Return the cell's finite values under each decimal mark that fits it."""
    values = (parse_number(cell, mark) for mark in ".,")
    return [value for value in values if value is not None and math.isfinite(value)]


def whole_number(cell: str) -> int | None:
    """Return the integer in ``007``, ``7.0``, ``1,007`` or ``1.007E+03``, if no digit was lost."""
    if cell.isdecimal() and len(cell) < 100:
        return int(cell)
    whole = {int(value) for value in readings(cell) if value.is_integer() and abs(value) < 1e15}
    if len(whole) != 1:
        return None
    mantissa, has_exponent, _ = cell.lower().partition("e")
    number = whole.pop()
    is_rounded = has_exponent and sum(map(str.isdigit, mantissa)) < len(str(abs(number)))
    return None if is_rounded else number


@functools.lru_cache(maxsize=_REMEMBERED_CELLS)
def is_number(cell: str) -> bool:
    """Say whether the cell is a number under either decimal mark."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


@functools.lru_cache(maxsize=_REMEMBERED_CELLS)
def is_date(cell: str) -> bool:
    """Say whether the cell is a date in some known style."""
    return bool(_DATE_START.match(cell)) and any(
        parse_date(cell, style) is not None for style in DATE_STYLES
    )


def _strict_iso(cell: str) -> str:
    """Write the fraction and the zone in the only ways that Python 3.10 reads."""
    cell = re.sub(r"(?<=:\d\d)[.,](\d+)", lambda found: f".{found[1]:0<6.6}", cell)
    cell = re.sub(r"(?:Z| UTC)$", "+00:00", cell)
    return re.sub(
        r"(:[\d.]+) ?([-+]\d\d):?(\d\d)?$", lambda z: f"{z[1]}{z[2]}:{z[3] or '00'}", cell
    )


def parse_date(cell: str, style: str) -> float | None:
    """Return days since 1970 for a date in one of ``DATE_STYLES``. No zone means UTC."""
    for time in ("",) if style == "iso" else _TIME_FORMATS:
        try:
            if style == "iso":
                moment = datetime.datetime.fromisoformat(_strict_iso(cell))
            else:
                moment = datetime.datetime.strptime(cell, style + time)
        except ValueError:
            continue
        return (
            moment.replace(tzinfo=moment.tzinfo or _EPOCH.tzinfo) - _EPOCH
        ).total_seconds() / 86400
    return None


def tidy(cell: str) -> str:
    """Return the cell with composed accents and single plain spaces, which read the same."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def fold(name: str) -> str:
    """Return a key that names share when they differ only in case, spaces, ``_`` or ``-``."""
    return re.sub(r"(?<=[^\W_])[ _-]+(?=[^\W_])", " ", tidy(name).casefold())

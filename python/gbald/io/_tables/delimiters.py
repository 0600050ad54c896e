"""Finding what separates the cells of a text.

Where several signs could, CleverCSV chooses. It knows neither columns that are lined up with
spaces nor files with one text a line, so those two are recognised here.
"""

import csv
import itertools
import re
from collections import Counter
from pathlib import Path

from gbald.io._tables.cells import MISSING_NUMBER, is_number
from gbald.io._tables.rows import NO_DELIMITER, WHITESPACE, split_rows

#: The rarer signs come first, since they win a tie: "1,5;2,5" has two cells, not three.
_SIGNS = ("\t", ";", "|", ",")
DELIMITERS = (*_SIGNS, WHITESPACE, NO_DELIMITER)
_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "semicolon": ";",
    "pipe": "|",
    "comma": ",",
    "space": WHITESPACE,
    "none": NO_DELIMITER,
}
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 21
#: CleverCSV takes about a second for a million characters.
_CLEVERCSV_CHARACTERS = 1 << 15
_LONE_SMILES_HEADER = re.compile(r'\s*"?\w*smiles\w*"?[\r\n]', re.IGNORECASE)

Rows = list[list[str]]


def delimiter_named(name: str) -> str:
    """Return the delimiter that a user has given, as a sign or by its name."""
    delimiter = _NAMES.get(name.lower(), name)
    if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise ValueError(
            "`delimiter=` must be one sign, or comma, semicolon, pipe, tab, space or none, not "
            f"{delimiter!r}."
        )
    return delimiter


def is_plain_text(path: Path) -> bool:
    """Say whether the file's name allows it to be sentences, one a line."""
    return path.suffix.lower() == ".txt"


def find_delimiter(path: Path, text: str) -> str:
    """Return one of ``DELIMITERS``."""
    text = text[:_SAMPLE_CHARACTERS]
    if _LONE_SMILES_HEADER.match(text):  # The bars and commas of an extended SMILES split nothing.
        return NO_DELIMITER
    sign, rows = _best_sign(text)
    is_table = _is_table(rows, is_plain_text(path))
    if sign == "," and is_table and _may_be_decimal_commas(rows):
        raise ValueError(
            f"{path} could be one column with decimal commas, or two under a title. Pass "
            "`delimiter='none'` or `delimiter='comma'`."
        )
    if _is_lined_up_with_spaces(text, rows, is_table):
        return WHITESPACE
    return sign if is_table else NO_DELIMITER


def _sample(text: str, delimiter: str) -> Rows:
    has_stray_quote = delimiter == "\t" and text.count('"') % 2 == 1
    quoting = csv.QUOTE_NONE if has_stray_quote else csv.QUOTE_MINIMAL
    rows = (row.cells for row in split_rows(text, delimiter, quoting=quoting))
    return list(itertools.islice(filter(any, rows), _SAMPLE_ROWS))


def _regularity(rows: Rows) -> float:
    """Return the share of rows that are split, less a little for uneven rows and stray quotes."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    even = max(widths.values())
    stray = sum(any(cell.count('"') % 2 for cell in row) for row in rows)
    return (0.5 * widths.total() + 0.5 * even - 0.1 * stray) / len(rows)


def _best_sign(text: str) -> tuple[str, Rows]:
    """Return the sign that splits the lines most regularly, and the first rows that it gives."""
    samples = {sign: _sample(text, sign) for sign in _SIGNS}
    scores = {sign: _regularity(rows) for sign, rows in samples.items()}
    tied = [sign for sign in _SIGNS if scores[sign] == max(scores.values())]
    best = tied[0]
    if len(tied) > 1 and scores[best] > 0:
        import clevercsv

        dialect = clevercsv.Detector().detect(text[:_CLEVERCSV_CHARACTERS], delimiters=tied)
        if dialect is not None and dialect.delimiter in tied:
            best = dialect.delimiter
    return best, samples[best]


def _may_be_decimal_commas(rows: Rows) -> bool:
    """Say whether rows that were split at commas may be one name above numbers such as 1,5."""
    has_one_name = len(rows[0]) == 1 and " " not in rows[0][0]
    return has_one_name and all(is_number(",".join(row)) for row in rows[1:])


def _is_lined_up_with_spaces(text: str, rows: Rows, is_table: bool) -> bool:
    """Say whether spaces separate numbers. ``rows`` are what the best other sign gives."""
    spaced = [row for row in _sample(text, WHITESPACE) if not row[0].startswith("#")]
    tokens = [token for row in spaced[1:] or spaced for token in row]
    numbers = sum(
        not token.endswith(",") and (is_number(token) or token.casefold() in MISSING_NUMBER)
        for token in tokens
    )
    if _regularity(spaced) < max(_regularity(rows), 0.75) or numbers < len(tokens) / 3:
        return False
    # "1,5 2,5" splits evenly at its commas too, but into cells like "5 2".
    has_split_numbers = any(
        len(cell.split()) > 1 and not is_number(cell) for row in rows[1:] for cell in row
    )
    return not is_table or (has_split_numbers and numbers == len(tokens))


def _is_table(rows: Rows, may_be_sentences: bool) -> bool:
    """Tell a table, split in nearly every line below its title, from sentences with commas."""
    below = list(itertools.dropwhile(lambda row: len(row) == 1, rows))
    titles = len(rows) - len(below)
    if not below:
        return False
    if not titles and not may_be_sentences:
        return True
    is_long_enough = len(below) >= max(min(2, len(rows)), titles - 3)
    cells = [cell for row in below for cell in row]
    is_numeric = all(len(row) > 1 for row in below) and 2 * sum(map(is_number, cells)) > len(cells)
    return is_long_enough and (is_numeric or _regularity(below) >= 0.85)

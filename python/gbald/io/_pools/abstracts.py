"""Which records of a bibliography have no abstract to be judged by."""

import re
from collections import Counter

import numpy as np

from gbald.io._pools.texts import title_and_abstract
from gbald.io._tables import MISSING, Table, fold

#: What databases write in place of an abstract, such as "[No abstract available]".
_PLACEHOLDER = re.compile(
    r"\b(no|without|lacks|not (have|contain|include))( an| english)? (abstract|summary)\b"
    r"|\b(abstract|summary)\W+(is |was )?(not (available|provided|found)|unavailable|missing|none)"
    r"|^\W*(none|not available|unavailable|abstract)?\W*$"
)
#: A longer text is an abstract, even if it has the words of a placeholder.
_LONGEST_PLACEHOLDER = 120
#: Lengths are compared with this percentile, which is an abstract's even if most are short.
_FULL_LENGTH_PERCENTILE = 90
#: A text under this share of that length is no abstract, in whatever language it says so.
_TOO_SHORT = 0.1
#: Nor is one under this share, if this many records have the very same text.
_SHORT, _REPEATS = 0.25, 3


def rows_without_abstract(table: Table | None) -> list[int]:
    """Return the records that have no abstract, or a placeholder, unless none has an abstract."""
    found = title_and_abstract([c for c in table.columns if c.is_text]) if table else []
    if not found:
        return []
    titles, abstracts = ([cell.strip().casefold() for cell in column.text()] for column in found)
    uses = Counter(abstracts)
    lengths = [len(text) for text in abstracts if not _is_placeholder(text)]
    if not lengths:
        return []
    full_length = np.percentile(lengths, _FULL_LENGTH_PERCENTILE)

    def lacks_abstract(title: str, text: str) -> bool:
        least_share = _SHORT if uses[text] >= _REPEATS else _TOO_SHORT
        if _is_placeholder(text) or len(text) < least_share * full_length:
            return True
        return len(text) < 2 * len(title) and fold(text).rstrip(".") == fold(title).rstrip(".")

    rows = [row for row, text in enumerate(abstracts) if lacks_abstract(titles[row], text)]
    return rows if len(rows) < len(abstracts) else []


def _is_placeholder(text: str) -> bool:
    return text in MISSING or (
        len(text) <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.search(text))
    )

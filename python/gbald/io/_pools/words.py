"""Texts as sparse TF-IDF rows of their words and pairs of words.

A word is its first six letters in lower case, which joins most of its forms in any language.
Scripts that are written without spaces go letter by letter.

A term's value is (1 + log count) × idf, and half of that for a pair of words. Rows are scaled to
length 1, and the terms that only one row has are then dropped.
"""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_ASCII_WORD = re.compile(r"(\w{2,6})\w*")
#: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
#: What writers may leave out of a word: the vowel points of Hebrew, Arabic and Syriac, Arabic's
#: lengthening stroke, soft hyphens, joiners, and the dot that Turkish İ keeps in lower case.
_OPTIONAL_MARKS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670"
    "\u06d6-\u06dc\u06df-\u06e4\u0730-\u074a\u0640\u00ad\u200c\u200d]|(?<=i)\u0307"
)
#: Pairs outnumber words and mostly repeat what those say, so they weigh less.
PAIR_WEIGHT = 0.5
_BLOCK_ROWS = 2048
#: A term is a word's number or, for a pair, that plus the next word's number + 1 times this.
_PAIR = 1 << 26

#: For some rows: their terms, ascending, and a matrix of how often each row has each.
_Block = tuple[NDArray[np.int64], Any]


def fit_words(columns: Sequence[list[str]]) -> tuple[dict[str, Any], Any]:
    """Return the vocabulary of the terms that two rows or more have, as JSON, and the rows."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    blocks = list(_count(columns, numbers.__getitem__))
    terms, uses = _uses(blocks)
    is_kept = uses >= min(2, uses.max(initial=0))
    terms, uses = terms[is_kept], uses[is_kept]
    # The words of a kept pair are kept too, so numbering those anew keeps the terms in order.
    kept, words = terms[terms < _PAIR], list(numbers)
    second = np.where(terms < _PAIR, 0, np.searchsorted(kept, terms // _PAIR - 1) + 1)
    vocabulary = {
        "width": len(terms),
        "words": [words[number] for number in kept.tolist()],
        "terms": (np.searchsorted(kept, terms % _PAIR) + second * _PAIR).tolist(),
        "uses": uses.astype(np.int64).tolist(),
        "rows": len(columns[0]),
    }
    return vocabulary, _weigh(iter(blocks), terms, vocabulary)


def rows_of_all_terms(texts: Sequence[str], split: Callable[[str], list[str]]) -> Any:
    """Return rows of length 1 that have a column for every term, however rare."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    blocks = list(_count([list(texts)], numbers.__getitem__, split))
    terms, uses = _uses(blocks)
    return _weigh(iter(blocks), terms, {"uses": uses, "rows": len(texts)})


def _uses(blocks: list[_Block]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Return the terms, ascending, and how many rows have each."""
    terms, places = np.unique(np.concatenate([terms for terms, _ in blocks]), return_inverse=True)
    rows = np.concatenate([counts.getnnz(axis=0) for _, counts in blocks])
    return terms, np.bincount(places, rows)


def word_rows(vocabulary: dict[str, Any], columns: Sequence[list[str]]) -> Any:
    """Return the rows of new texts. Terms that the vocabulary lacks are left out."""
    known = {word: number for number, word in enumerate(vocabulary["words"])}
    numbers = defaultdict(itertools.count(len(known)).__next__, known)  # New words count on.
    split = _words_split_at_marks if vocabulary.get("splits_at_marks") else _words
    blocks = _count(columns, numbers.__getitem__, split)
    return _weigh(blocks, np.array(vocabulary["terms"], np.int64), vocabulary)


def common_terms(
    vocabulary: dict[str, Any], rows: Any, weight: float, least_rows: int
) -> tuple[dict[str, Any], Any]:
    """Return the vocabulary of the terms that ``least_rows`` rows have, and the rows that it makes.

    ``rows`` are those of the whole vocabulary, times ``weight``. The words are sorted, since the
    order in which they were met would spell out the first texts.
    """
    terms, uses = np.array(vocabulary["terms"], np.int64), np.array(vocabulary["uses"])
    kept = np.flatnonzero(uses >= least_rows)
    if not len(kept):  # One term that no text can have keeps a column of zeros.
        nothing = {"width": 1, "words": [""], "terms": [0], "uses": [1]}
        return vocabulary | nothing, sparse.csr_matrix((rows.shape[0], 1), dtype=rows.dtype)
    # Every word of a common pair is common too.
    order = sorted(terms[kept][terms[kept] < _PAIR], key=vocabulary["words"].__getitem__)
    new_number = np.full(len(vocabulary["words"]) + 1, -1)  # The last is for "no second word".
    new_number[order] = np.arange(len(order))
    first, second = new_number[terms[kept] % _PAIR], new_number[terms[kept] // _PAIR - 1]
    new_terms = first + (second + 1) * _PAIR
    kept = kept[np.argsort(new_terms)]
    changes = {
        "width": len(kept),
        "words": [vocabulary["words"][number] for number in order],
        "terms": np.sort(new_terms).tolist(),
        "uses": uses[kept].tolist(),
    }
    # A term that is left out weighs more in its row's length from now on; see ``_weigh``.
    rarity = _rarity(vocabulary)
    growth = np.where(uses >= least_rows, 0, np.square(rarity[-1] / rarity[:-1]) - 1)
    lengths = np.sqrt(1 + rows.astype(float).power(2) @ growth / weight**2)
    return vocabulary | changes, (sparse.diags(1 / lengths) @ rows[:, kept]).astype(rows.dtype)


def name_as_words(name: str) -> str:
    """Return a name such as ``CardArrival``, ``card_arrival`` or ``ATMFee`` as separate words."""
    spaced = []
    for before, letter, after in zip(f" {name}", name, f"{name[1:]} ", strict=False):
        ends_acronym = before.isupper() and after.islower()
        if letter.isupper() and (before.islower() or before.isdigit() or ends_acronym):
            spaced.append(" ")
        spaced.append(letter)
    return "".join(spaced).replace("_", " ")


def combining_marks() -> str:
    """Return the marks that combine with letters, which Python's ``\\w`` lacks."""
    # The ranges leave out the marks that combine with symbols and emoji.
    codes = itertools.chain(range(0x300, 0x2000), range(0x2C00, 0xFE00))
    return "".join(chr(code) for code in codes if unicodedata.category(chr(code))[0] == "M")


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    """Match a word in any script."""
    marks = combining_marks()
    return re.compile(rf"([\w{marks}]{{2,6}})[\w{marks}]*")


def _words(text: str) -> list[str]:
    text = text.lower()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    # The underscore makes a single letter long enough to be a word.
    return _word_pattern().findall(UNSPACED.sub(r" \g<0>_ ", _OPTIONAL_MARKS.sub("", text)))


def _words_split_at_marks(text: str) -> list[str]:
    """Return the words that a vocabulary with ``splits_at_marks`` lists."""
    letter = r"[\w\u0300-\u036f\u0900-\u0dff]"
    spaced = re.sub("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]", r" \g<0>_ ", text.lower())
    return re.findall(rf"({letter}{{2,6}}){letter}*", spaced)


def _count(
    columns: Sequence[list[str]],
    number_of: Callable[[str], int],
    split: Callable[[str], list[str]] = _words,
) -> Iterator[_Block]:
    """Count the terms of each row, a block of rows at a time."""
    for first in range(0, len(columns[0]), _BLOCK_ROWS):
        rows, terms = [], []
        for cells in columns:
            texts = list(map(split, cells[first : first + _BLOCK_ROWS]))
            words = np.fromiter(map(number_of, itertools.chain.from_iterable(texts)), np.int64)
            row = np.repeat(np.arange(len(texts)), list(map(len, texts)))
            is_pair = row[1:] == row[:-1]
            rows += [row, row[1:][is_pair]]
            terms += [words, (words[:-1] + (words[1:] + 1) * _PAIR)[is_pair]]
        distinct, places = np.unique(np.concatenate(terms), return_inverse=True)
        entries = (np.ones(len(places), np.float32), (np.concatenate(rows), places))
        yield distinct, sparse.csr_matrix(entries, shape=(len(texts), len(distinct)))


def _rarity(vocabulary: dict[str, Any]) -> NDArray[np.float64]:
    """Return the weight of each term, and last that of a term which the vocabulary lacks."""
    return np.asarray(1 + np.log((1 + vocabulary["rows"]) / (1 + np.append(vocabulary["uses"], 1))))


def _weigh(blocks: Iterator[_Block], terms: NDArray[np.int64], vocabulary: dict[str, Any]) -> Any:
    """Return (1 + log count) × (1 + log((1 + rows) / (1 + uses))), over the row's length.

    A term without a column counts in that length, as one that a single row uses. Otherwise a text
    of odd words would look like those that share its few common ones.
    """
    rarity, parts = _rarity(vocabulary), []
    for distinct, counts in blocks:
        places = np.searchsorted(terms, distinct)
        is_known = np.append(terms, -1)[places] == distinct
        weights = rarity[np.where(is_known, places, -1)]
        weights[distinct >= _PAIR] *= PAIR_WEIGHT
        values = (1 + np.log(counts.data, dtype=float)) * weights[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        kept, shape = is_known[counts.indices], (counts.shape[0], len(terms))
        cells = (rows[kept], places[counts.indices[kept]])
        parts.append(sparse.csr_matrix((values[kept], cells), shape, np.float32))
    return sparse.vstack(parts, format="csr")

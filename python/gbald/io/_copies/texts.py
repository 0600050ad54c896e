"""Which texts are near copies of one another, judged by all their words.

A text is a TF-IDF row of its words and pairs of words, as in the features of a pool. Here, though,
no word is shortened or left out, and numbers, symbols and emoji are words too. Only letter case,
spaces and the punctuation of sentences do not count.

Two texts must be near both with those weights and without them. With them, a name or a number
counts for much in a long standard letter. Without them, a common word such as "not" or "why" counts
in a short question.
"""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gbald._typing import Floats, Indices
from gbald.io._copies.negations import count_negations, differ_in_one_place
from gbald.io._copies.passages import share_a_passage
from gbald.io._copies.vectors import NO_ROW
from gbald.io._pools import UNSPACED, combining_marks, rows_of_all_terms

#: Texts within this cosine distance are copies. They differ in about one word of thirty.
TEXT_RADIUS = 0.05
#: Apostrophes, soft hyphens and spaces of no width, which do not end a word.
_WITHIN_WORDS = re.compile("['\u2018\u2019\u00ad\u200b]")
_PUNCTUATION = '.,;:!?"_\\-\u2010-\u2015\u201a-\u201f\u00ab\u00bb\u00a1\u00bf\u3001\u3002'
_BLOCK_ROWS, _BLOCK_PAIRS = 512, 4096
#: This allows for the rounding of the rows, which are float32.
_ROUNDING = 1e-6
#: An encoder may not read a text beyond this many words.
_WORDS_THAT_ENCODERS_READ = 150
#: Texts further apart than this have almost no words in common.
_UNRELATED = 0.8


@functools.cache
def _token_pattern() -> re.Pattern[str]:
    """Match a number with its sign and its decimals, a word, or a symbol."""
    number = r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*"
    return re.compile(rf"{number}|(?:[^\W\d_]|[{combining_marks()}])+|[^\s{_PUNCTUATION}]")


def plain_text(text: str) -> str:
    """Return a text's words in lower case, with a space between them."""
    if not text.isascii():
        text = UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    words = _token_pattern().findall(_WITHIN_WORDS.sub("", text.casefold()))
    return " ".join(words or text.split())  # A text may be nothing but punctuation.


class Texts:
    """The texts of some rows, in one column or several. Two rows are near if each column is.

    With ``separates_negations``, a text is never near the same text with a "not" in it.
    """

    def __init__(
        self, columns: Sequence[Sequence[str]], *, separates_negations: bool = False
    ) -> None:
        self._separates_negations = separates_negations
        places: dict[tuple[str, ...], int] = {}
        rows = zip(*(map(plain_text, cells) for cells in columns), strict=True)
        #: For each row, the number of its text among the distinct ones.
        self.codes: Indices = np.array([places.setdefault(r, len(places)) for r in rows], np.int64)
        self.is_empty: NDArray[np.bool_] = self.codes == places.get(("",) * len(columns), -1)
        self._distinct = list(places)
        # Rarity is counted among distinct texts, so many copies do not make a word seem common.
        self._columns = [
            rows_of_all_terms(cells, _terms) for cells in zip(*self._distinct, strict=True)
        ]
        self._unweighted_columns = [_unweighted(rows) for rows in self._columns]

    def first_near(self, rows: Indices, keys: Indices, n_fixed: int, radius: float) -> Indices:
        """Return for each of ``rows`` the position of the first kept one near it, or else its own.

        Only rows with equal ``keys`` are compared. The first ``n_fixed`` rows are the only kept
        ones, if there are any. Otherwise a row is kept unless it is near an earlier kept one.

        A row is not compared again once it is known to be a copy. So a thousand versions of one
        page take about a thousand comparisons, and not a million.
        """
        codes, leaders = self.codes[rows], np.arange(len(rows))
        if radius == 0:
            return leaders
        is_open = ~self.is_empty[rows]
        # Rows that are near in each column are also near in the columns side by side.
        joined = sparse.hstack(self._columns, format="csr") / len(self._columns) ** 0.5
        rarest = _rarest_entries(joined, 1 - radius - _ROUNDING)[codes]
        by_column = rarest.T.tocsr()
        for block in _in_blocks(np.arange(n_fixed or len(rows)), _BLOCK_ROWS):
            offered = block[is_open[block]]
            places, later = (rarest[offered] @ by_column).nonzero()
            pairs = np.c_[offered[places], later]
            is_wanted = (later > pairs[:, 0]) & (later >= n_fixed)
            is_wanted &= keys[later] == keys[pairs[:, 0]]
            for some in _in_blocks(pairs[is_wanted], _BLOCK_PAIRS):
                left = some[is_open[some].all(axis=1)]
                is_near = self._are_near(codes[left[:, 0]], codes[left[:, 1]], radius)
                for leader, copy in left[is_near].tolist():
                    if is_open[leader] and is_open[copy]:
                        leaders[copy], is_open[copy] = leader, False
        return leaders

    def are_near(self, rows: Indices, others: Indices, radius: float) -> NDArray[np.bool_]:
        """Say for each pair of rows whether its texts are within ``radius``."""
        return self._are_near(self.codes[rows], self.codes[others], radius)

    def _are_near(self, a: Indices, b: Indices, radius: float) -> NDArray[np.bool_]:
        near = np.arange(len(a))
        for part in (*self._columns, *self._unweighted_columns):
            near = near[_distances([part], a[near], b[near]) <= radius + _ROUNDING]
        is_near = np.zeros(len(a), bool)
        is_near[near] = ~self._are_negated(a[near], b[near])
        return is_near

    def _are_negated(self, a: Indices, b: Indices) -> NDArray[np.bool_]:
        """Say for each pair of distinct texts whether only a negation tells them apart."""
        is_negated = np.zeros(len(a), bool)
        if self._separates_negations and len(a):
            texts = {code: " ".join(self._distinct[code]) for code in np.union1d(a, b)}
            counts = np.zeros(len(self._distinct), np.int64)
            counts[list(texts)] = [count_negations(text) for text in texts.values()]
            for pair in np.flatnonzero(counts[a] != counts[b]):
                is_negated[pair] = differ_in_one_place(texts[a[pair]], texts[b[pair]])
        return is_negated

    def with_shared_passage(self, rows: Indices, pool_size: int) -> Indices:
        """Return for each of the pool's ``rows`` a row past the pool that shares a passage with it.

        It is ``NO_ROW`` where there is none.
        """
        codes, firsts = np.unique(self.codes[pool_size:], return_index=True)
        others = dict(zip(codes.tolist(), (pool_size + firsts).tolist(), strict=True))
        shared = share_a_passage(self._distinct, set(self.codes[:pool_size].tolist()), others)
        found = np.full(len(self._distinct), NO_ROW)
        found[list(shared)] = [others[code] for code in shared.values()]
        return found[self.codes[rows]]

    def may_be_paraphrases(self, rows: Indices, others: Indices) -> NDArray[np.bool_]:
        """Say for each pair of rows whether near embeddings can be trusted to mean the same text.

        Encoders stop reading a long text, barely notice numbers and negations, and give alike
        vectors to all texts in a script that they do not know.
        """
        a, b = self.codes[rows], self.codes[others]

        def is_readable(one: int, other: int) -> bool:
            texts = [" ".join(self._distinct[code]) for code in (one, other)]
            is_short = max(text.count(" ") for text in texts) < _WORDS_THAT_ENCODERS_READ
            return is_short and re.findall(r"-?\d+", texts[0]) == re.findall(r"-?\d+", texts[1])

        are_related = (_distances(self._columns, a, b) <= _UNRELATED) & ~self._are_negated(a, b)
        return are_related & np.array(list(map(is_readable, a, b)), bool)


def _terms(text: str) -> list[str]:
    return text.split() or [""]  # With a term of its own, an empty cell is near other empty ones.


def _unweighted(rows: Any) -> Any:
    """Return rows of length 1 in which all the terms of a row weigh the same."""
    sizes = np.diff(rows.indptr)
    values = np.repeat(sizes**-0.5, sizes).astype(np.float32)
    return sparse.csr_matrix((values, rows.indices, rows.indptr), rows.shape)


def _in_blocks(values: Indices, size: int) -> Iterator[Indices]:
    return (values[first : first + size] for first in range(0, len(values), size))


def _rarest_entries(rows: Any, similarity: float) -> Any:
    """Mark each row's rarest entries, until the rest of the row is shorter than ``similarity``.

    Two rows with no marked column in common then have a smaller cosine than that, and need not be
    compared. That is the prefix filter of Bayardo, Ma and Srikant (2007).
    """
    ranks = np.argsort(np.argsort(rows.getnnz(axis=0), kind="stable"))
    ordered = sparse.csr_matrix((rows.data, ranks[rows.indices], rows.indptr), rows.shape)
    ordered = ordered.sorted_indices()
    sums = np.append(0.0, np.cumsum(np.square(ordered.data, dtype=float)))
    rest = np.repeat(sums[ordered.indptr[1:]], np.diff(ordered.indptr)) - sums[:-1]
    ordered.data = rest >= max(similarity, 0) ** 2
    ordered.eliminate_zeros()
    return ordered


def _distances(parts: Sequence[Any], rows: Indices, others: Indices) -> Floats:
    """Return for each pair of rows its largest cosine distance in any of the parts."""
    distances = np.zeros(len(rows))
    for first in range(0, len(rows), _BLOCK_PAIRS):
        block = slice(first, first + _BLOCK_PAIRS)
        for part in parts:
            products = part[rows[block]].multiply(part[others[block]]).astype(float)
            distances[block] = np.maximum(distances[block], 1 - np.ravel(products.sum(axis=1)))
    return distances

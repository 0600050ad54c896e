"""Which rows of a pool have a whole text of another file inside them, or lie inside one.

A test text has leaked even if markup, a prompt or the rest of a page surrounds it, or if it stands
beside another answer. Such rows are far apart as wholes, so they need a search of their own.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

#: A passage is a cell with at least this many characters. Shorter ones recur by chance.
_SHORTEST = 50
#: A passage in more of the pool's rows than this is a standard phrase, such as an instruction.
#: So is one in several rows of the other file.
_MOST_ROWS = 20


def share_a_passage(
    rows: Sequence[Sequence[str]], own: Collection[int], others: Collection[int]
) -> dict[int, int]:
    """Map rows in ``own`` to rows in ``others``, where a cell of one is inside a cell of the other.

    ``rows`` has the cells of distinct rows, with one space between words. ``own`` and ``others``
    are the positions in it of the pool's rows and of the other file's.
    """
    passages = _Passages(cell for cells in rows for cell in cells)
    rows_with: dict[str, set[int]] = defaultdict(set)
    for row, cells in enumerate(rows):
        for cell in cells:
            for passage in passages.inside(cell):
                rows_with[passage].add(row)
    found: dict[int, int] = {}
    for passage, holders in rows_with.items():
        in_pool = [row for row in holders if row in own]
        in_other = [row for row in holders if row in others]
        if len(in_other) != 1 or len(in_pool) > _MOST_ROWS:
            continue
        for row in in_pool:
            if passage in (*rows[row], *rows[in_other[0]]):
                found.setdefault(row, in_other[0])
    return found


class _Passages:
    """The cells that are long enough, indexed by their first and last characters."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._passages = {cell for cell in cells if len(cell) >= _SHORTEST}
        self._endings = {passage[-_SHORTEST:] for passage in self._passages}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for passage in self._passages:
            self._lengths[passage[:_SHORTEST]].add(len(passage))

    def inside(self, text: str) -> Iterator[str]:
        """Yield the passages that occur in the text as whole words, the text itself included."""
        for start in itertools.accumulate((len(word) + 1 for word in text.split()), initial=0):
            for length in self._lengths.get(text[start : start + _SHORTEST], ()):
                end = start + length
                ends_a_word = end == len(text) or text.startswith(" ", end)
                is_possible = ends_a_word and text[end - _SHORTEST : end] in self._endings
                if is_possible and text[start:end] in self._passages:
                    yield text[start:end]

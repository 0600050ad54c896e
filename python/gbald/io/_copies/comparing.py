"""One comparison: of a pool's rows with each other, or with the rows of one other file.

The rows of both files are numbered together, the pool's first. Near vectors are found by
the kernel of ``find_duplicates``, and each pair is checked against the cells. The other rows are
compared by their texts, their molecules or their exact values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gbald._typing import Data, Floats, Indices, Metric
from gbald.io._copies.columns import Sides, cell_codes, joint_codes, number_each, read_numbers
from gbald.io._copies.texts import Texts
from gbald.io._copies.vectors import NO_ROW, are_the_same, first_near, row_codes
from gbald.io._pools import canonical_smiles


@dataclass
class Comparison:
    """The parts of the rows to compare. Each list has the pool's part, then the other file's."""

    sizes: list[int]
    vectors: list[Data]
    smiles: list[list[str]]
    #: For each column of texts, its cells in all files.
    text_cells: list[list[str]]
    #: Whether the vectors were made from those texts. Otherwise the texts may be only captions.
    are_texts_embedded: bool
    others: Sequence[Sides]
    #: The radius of the vectors or, without any content, of the standardised numbers.
    radius: float
    metric: Metric
    text_radius: float
    decimal: str | None
    progress: bool

    @property
    def _size(self) -> int:
        return sum(self.sizes)

    @property
    def _is_within_pool(self) -> bool:
        return len(self.sizes) == 1

    @property
    def finds_passages(self) -> bool:
        """Whether a row is also a copy if one file's text is inside the other's."""
        is_about_texts = bool(self.text_cells) and (self.are_texts_embedded or not self.vectors)
        return is_about_texts and self.text_radius > 0 and not self._is_within_pool

    @cached_property
    def _texts(self) -> Texts | None:
        if not self.text_cells:
            return None
        # A test text with a "not" put in still gives the test away.
        return Texts(self.text_cells, separates_negations=self._is_within_pool)

    @cached_property
    def _numbers(self) -> list[Floats | None]:
        return [read_numbers(sides, self.decimal) for sides in self.others]

    @cached_property
    def other_codes(self) -> list[Indices]:
        """For each of the other columns, a number for each row that is the same for equal cells."""
        return list(map(cell_codes, self.others, self._numbers))

    @cached_property
    def _keys(self) -> Indices:
        return joint_codes(self.other_codes, self._size)

    @cached_property
    def content_codes(self) -> Indices:
        """A number for each row, which is the same for rows with the very same content."""
        if self._texts:
            codes, is_empty = self._texts.codes, self._texts.is_empty
        elif self.smiles:
            cells = [cell for part in self.smiles for cell in part]
            codes, is_empty = _molecule_codes(self.vectors, cells), np.array(cells, object) == ""
        else:
            return row_codes(self.vectors) if self.vectors else np.zeros(self._size, np.int64)
        # Nothing shows that two rows without a text or a molecule are the same row.
        return np.where(is_empty, self._size + np.arange(self._size), codes)

    def originals(self, rows: Indices) -> Indices:
        """Return what each of these rows of the pool repeats, or ``NO_ROW``.

        That is an earlier one of ``rows`` that repeats none, or else a row of the other file.
        """
        if not len(rows):
            return rows
        found = np.full(self._size, NO_ROW)
        if self.radius and self.vectors:
            found[rows] = self._near_vectors(rows, self.vectors, self._keys)
        elif self.radius and not self._texts:
            found[rows] = self._near_vectors(rows, *self._near_numbers())
        is_settled = self.radius and not (self._texts or self.others or self.smiles)
        if not is_settled:
            left = rows[found[rows] == NO_ROW]
            found[left] = self._same_cells(left)
        if self._texts and self.finds_passages:
            left = rows[found[rows] == NO_ROW]
            found[left] = self._texts.with_shared_passage(left, self.sizes[0])
        repeats = found[rows]
        if not self._is_within_pool:
            return np.where(repeats == NO_ROW, NO_ROW, repeats - self.sizes[0])
        # The second step may have dropped a row that the first had kept.
        return np.where((repeats != NO_ROW) & (found[repeats] != NO_ROW), found[repeats], repeats)

    def _near_vectors(self, rows: Indices, vectors: list[Data], keys: Indices) -> Indices:
        against = None if self._is_within_pool else vectors[1]
        found = first_near(vectors[0], rows, against, self.radius, self.metric, self.progress)
        places = np.flatnonzero(found != NO_ROW)
        copies, in_own_file = rows[places], found[places]
        originals = in_own_file if against is None else in_own_file + self.sizes[0]
        is_copy = keys[copies] == keys[originals]
        if self._texts:
            is_reworded = self._texts.may_be_paraphrases(copies, originals)
            # Other words with the very same vector show that the encoder did not read them.
            is_reworded &= ~are_the_same(vectors[0], copies, vectors[-1], in_own_file)
            is_copy &= is_reworded | self._texts.are_near(copies, originals, self.text_radius)
            is_copy &= ~self._texts.is_empty[copies]
        if self.smiles:  # A SMILES that cannot be parsed has a row of zeros.
            is_copy &= np.asarray(vectors[0][copies]).any(axis=1)
        found[places] = np.where(is_copy, originals, NO_ROW)
        return found

    def _near_numbers(self) -> tuple[list[Data], Indices]:
        """Return a table's numbers on the pool's scale, and keys of all that must be equal."""
        equal, columns = [], []
        for numbers, codes in zip(self._numbers, self.other_codes, strict=True):
            own = np.empty(0) if numbers is None else numbers[: self.sizes[0]]
            own = own[~np.isnan(own)]
            if numbers is None or not len(own) or not np.ptp(own):
                equal.append(codes)
            else:
                equal.append(np.isnan(numbers).astype(np.int64))
                columns.append(np.nan_to_num((numbers - own.mean()) / own.std()))
        if not columns:
            raise ValueError("`radius=` is for numbers, texts or molecules, and there are none.")
        if self.metric not in ("euclidean", "manhattan"):
            raise ValueError("the numbers of a table are near by 'euclidean' or 'manhattan' only.")
        keys = joint_codes(equal, self._size)
        # One more column puts rows that differ in anything else beyond the radius.
        matrix = np.column_stack([*columns, keys * 2.0 * self.radius])
        return np.split(matrix, np.cumsum(self.sizes)[:-1]), keys

    def _same_cells(self, rows: Indices) -> Indices:
        """Return for each of ``rows`` the first kept row with equal cells and a near text.

        If there is another file, its rows are the only kept ones.
        """
        if not len(rows):
            return rows
        keys = self._keys
        if self._texts and self.vectors and not self.are_texts_embedded:
            keys = joint_codes([keys, row_codes(self.vectors)], self._size)
        fixed = np.arange(self.sizes[0], self._size)
        order = np.concatenate([fixed, rows])
        codes = joint_codes([keys[order], self.content_codes[order]], len(order))
        firsts = np.unique(codes, return_index=True)[1]
        # For each row, the position in ``order`` of the row that stands for it.
        leaders = firsts[codes]
        if self._texts:
            firsts.sort()
            distinct, n_fixed = order[firsts], int(np.searchsorted(firsts, len(fixed)))
            near = self._texts.first_near(distinct, keys[distinct], n_fixed, self.text_radius)
            leaders = firsts[near][np.searchsorted(firsts, leaders)]
        leaders = leaders[len(fixed) :]
        is_copy = leaders < len(fixed) if len(fixed) else leaders != np.arange(len(rows))
        return np.where(is_copy, order[leaders], NO_ROW)


def _molecule_codes(fingerprints: list[Data], cells: list[str]) -> Indices:
    """Number the distinct molecules. Mirror images, and others too, can share a fingerprint."""
    codes = row_codes(fingerprints)
    shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
    spellings = {cell: canonical_smiles(cell) for cell in {cells[row] for row in shared}}
    codes[shared] = len(codes) + number_each(spellings[cells[row]] for row in shared)
    return np.unique(codes, return_inverse=True)[1].astype(np.int64)

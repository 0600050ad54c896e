"""``find_copies``: set up the comparisons of a pool, run them, and say what was compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gbald._checks import as_number
from gbald._typing import Data, Indices, Metric
from gbald._wording import count, name_some, quote
from gbald.io._copies.columns import (
    Compared,
    compared_parts,
    name_like_pool,
    names_the_file,
    without_labels,
)
from gbald.io._copies.comparing import Comparison
from gbald.io._copies.texts import TEXT_RADIUS
from gbald.io._copies.vectors import NO_ROW, embedding_radius
from gbald.io._pools import (
    Embed,
    OpenedPool,
    PoolOptions,
    columns_in_other,
    read_other,
    texts_of,
    vectors_in_other,
    vectors_of,
)
from gbald.io._tables import Column

#: With fewer rows, a column can have no repeated value by chance.
_FEWEST_ROWS_FOR_HINT = 20


@dataclass(frozen=True)
class CopyRule:
    """What counts as a copy, where the user does not leave that to the kind of pool."""

    radius: float | None = None
    #: The metric of a ``radius`` between vectors or numbers.
    metric: Metric | None = None
    #: The names of the columns that are not compared.
    ignored: Sequence[str] = ()


@dataclass
class Copies:
    """For each row of a pool, the row that it repeats."""

    #: That row, or -1. It is in the pool, unless ``files`` gives the place of an other file.
    originals: Indices
    files: Indices
    others: list[OpenedPool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def kept(self) -> Indices:
        """The rows that repeat none, ascending."""
        return np.flatnonzero(self.originals == NO_ROW)

    @property
    def dropped(self) -> Indices:
        """The other rows, ascending."""
        return np.flatnonzero(self.originals != NO_ROW)

    def summary(self, within: bool) -> str:
        """Say how many rows repeat each other file and, if ``within``, an earlier row."""
        files = self.files[self.dropped]
        names = {place: f"a row of {other.path}" for place, other in enumerate(self.others)}
        if within:
            names[NO_ROW] = "an earlier row"
        return " and ".join(
            f"{count(int((files == place).sum()), 'copy', 'copies')} of {name}"
            for place, name in names.items()
        )


def find_copies(
    pool: OpenedPool,
    against: Sequence[Any],
    rule: CopyRule,
    options: PoolOptions,
    embed: Embed,
    *,
    within: bool = True,
    progress: bool = False,
) -> Copies:
    """Find the rows that repeat a row of ``against`` and, if ``within``, an earlier kept row.

    Args:
        pool: From ``open_pool`` or ``open_columns``.
        against: Files, data frames, arrays or lists of texts.
        rule: What counts as a copy.
        options: Those that the pool was read with.
        embed: Embeds the other files' texts or images, if the pool's are embedded.
        within: Whether to compare the pool's rows with each other too.
        progress: Show a progress bar on standard error.
    """
    search = _Search(pool, rule, options, progress)
    copies = Copies(np.full(len(pool), NO_ROW), np.full(len(pool), NO_ROW))
    for place, data in enumerate(against):
        other = read_other(pool, data, search.parts.texts, options)
        name_like_pool(other, search.parts.texts)
        comparison, compared = search.comparison_with(other, embed)
        rows = copies.kept
        copies.originals[rows] = found = comparison.originals(rows)
        copies.files[rows[found != NO_ROW]] = place
        copies.others.append(other)
        copies.notes += [f"{other.path}: {note}" for note in other.notes]
        copies.notes.append(f"a copy of a row of {other.path} has {compared}")
    if within and len(rows := copies.kept):
        comparison, compared = search.comparison_within()
        copies.originals[rows] = comparison.originals(rows)
        copies.notes.append(f"a copy of an earlier row has {compared}")
        if details := [column.name for column in search.parts.details]:
            copies.notes.append(f"columns of sources and sizes are ignored: {name_some(details)}")
        copies.notes += _notes_on_kept_rows(search.parts, comparison, copies.kept)
    return copies


class _Search:
    """A pool's compared parts, with the radius and the metric that apply to them."""

    def __init__(
        self, pool: OpenedPool, rule: CopyRule, options: PoolOptions, progress: bool
    ) -> None:
        self._pool, self._options, self._progress = pool, options, progress
        chosen = pool.table.find_all(options.name_lists[0]) if pool.table else []
        self.parts = compared_parts(pool, rule.ignored, chosen)
        if not (self.parts.has_content or self.parts.others):
            raise ValueError(f"{pool.path} has no column left to compare; name one in `columns=`.")
        self._vectors = vectors_of(pool) if self.parts.has_vectors else None
        usual = 0.0 if self._vectors is None else embedding_radius(self._vectors)
        self._metric: Metric = "tanimoto" if pool.smiles else "cosine" if usual else "euclidean"
        self._radius, self._text_radius = usual, TEXT_RADIUS
        if rule.radius is not None:
            self._radius = as_number(rule.radius, "radius", 0)
            self._metric = rule.metric or self._metric
            is_for_texts = self._vectors is None and self.parts.texts
            if is_for_texts and self._radius >= 1:
                raise ValueError("between texts, `radius=` is a cosine distance, and below 1.")
            self._text_radius = self._radius if is_for_texts else min(self._radius, TEXT_RADIUS)

    def comparison_within(self) -> tuple[Comparison, str]:
        """Return the comparison of the pool's rows, and the words for what it compares."""
        vectors = [] if self._vectors is None else [self._vectors]
        others = [[column] for column in self.parts.others]
        return self._comparison([self._pool], vectors, [[c] for c in self.parts.texts], others)

    def comparison_with(self, other: OpenedPool, embed: Embed) -> tuple[Comparison, str]:
        """Return the comparison with another file. Where rows have a content, it alone counts."""
        pool, parts = self._pool, self.parts
        vectors, others = [], []
        if self._vectors is not None:
            vectors = [self._vectors, vectors_in_other(pool, other, self._vectors, embed)]
        elif not parts.texts:
            columns = without_labels(parts.others) or parts.others
            # The other file may lack a column that the pool's features leave out too.
            others = columns_in_other(pool, other, columns, [*pool.kinds] or columns)
            others = [pair for pair in others if not names_the_file(*pair)] or others
        texts = columns_in_other(pool, other, parts.texts, [] if vectors else parts.texts)
        return self._comparison([pool, other], vectors, texts, others)

    def _comparison(
        self,
        pools: list[OpenedPool],
        vectors: list[Data],
        texts: list[list[Column]],
        others: list[list[Column]],
    ) -> tuple[Comparison, str]:
        tables = [pool.table for pool in pools if pool.table]
        text_cells = [
            [cell for p, c in zip(pools, columns, strict=True) for cell in texts_of(p, [c])[0]]
            for columns in texts
        ]
        smiles = [pool.smiles.text() for pool in pools if pool.smiles]
        comparison = Comparison(
            sizes=list(map(len, pools)),
            vectors=vectors,
            smiles=smiles if len(smiles) == len(pools) else [],
            text_cells=text_cells,
            are_texts_embedded="encoder" in (self._pool.array_step or {}),
            others=[list(zip(tables, columns, strict=True)) for columns in others],
            radius=self._radius,
            metric=self._metric,
            text_radius=self._text_radius,
            decimal=self._options.decimal,
            progress=self._progress,
        )
        names = ([columns[0].name for columns in part] for part in (texts, others))
        compared = self._describe(*names)
        if comparison.finds_passages:
            compared += ", or one row's text is inside the other's"
        return comparison, compared

    def _describe(self, texts: list[str], others: list[str]) -> str:
        near = f"within {self._radius:g} by the {self._metric} metric"
        if self._pool.smiles:
            content = f"a fingerprint {near}" if self._radius else "the same molecule"
        elif self._vectors is not None:
            exact = "the very same numbers (`radius=` also finds near copies)"
            content = f"a vector {near}" if self._radius else exact
        elif texts:
            within = f"up to a cosine distance of {self._text_radius:g}"
            content = f"the same words in {name_some(texts)}, {within}"
        elif self._radius:
            return f"standardised numbers {near}, and equal other cells, in {name_some(others, 20)}"
        else:
            return f"the same {name_some(others, 20)}"
        return f"{content}, and the same {name_some(others, 20)}" if others else content


def _notes_on_kept_rows(parts: Compared, comparison: Comparison, kept: Indices) -> list[str]:
    """Name the columns that alone keep rows apart, which the user may not want compared."""
    columns = list(zip(parts.others, comparison.other_codes, strict=True))
    if not columns:
        return []
    if not parts.has_content:
        size = comparison.sizes[0]
        own = [c.name for c, codes in columns if codes.max() + 1 == size and c.kind == "text"]
        if not own or len(columns) == 1 or size < _FEWEST_ROWS_FOR_HINT:
            return []
        return [f"each row has its own {quote(own[0])}; if that is an id, pass it to `id_column=`"]
    _, firsts, places = np.unique(
        comparison.content_codes[kept], return_index=True, return_inverse=True
    )
    earlier = kept[firsts[places]]
    names = [column.name for column, codes in columns if (codes[kept] != codes[earlier]).any()]
    if not names:
        return []
    return [
        f"kept {count(int((earlier != kept).sum()), 'row')} with the content of an earlier row, "
        f"but another {name_some(names)}; with those in `exclude=`, they count as copies"
    ]

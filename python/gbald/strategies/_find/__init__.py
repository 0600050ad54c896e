"""Active search: the rows that are likeliest to be of one class."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gbald._checks import as_array
from gbald._model import Predictor, Rows, count, fit_scaling, open_rows, per_row, take, train
from gbald._random import sample_rows
from gbald._selection import Selection, with_info
from gbald._tasks import CLASSIFICATION, Labels
from gbald._typing import Array, Data, Floats
from gbald.kernels import Points
from gbald.strategies._auto import Auto
from gbald.strategies._base import Declarations
from gbald.strategies._find.rankers import kernel_scores, linear_scores
from gbald.strategies._find.targets import (
    check_may_turn_up,
    check_not_measurements,
    may_mean,
    means_other_than,
)
from gbald.strategies._pool import (
    Pool,
    given_probs,
    given_rows,
    prediction_blocks,
    rows_of_texts,
    run_of,
    task_of,
    without_labels,
)
from gbald.strategies._shared import best_apart

__all__ = ["Find", "may_mean", "means_other_than"]

#: On dense rows, this many unread rows stand for the rest as weak negatives.
UNREAD_ROWS = 200
#: On dense rows the kernel holds a sample of at most this many positives, and as many negatives.
KERNEL_ROWS = 1000

#: On sparse rows, this many are looked at to tell the columns of an embedding from words.
_SAMPLE_ROWS = 64


@dataclass(frozen=True)
class Find(Declarations):
    """``"find"``: the likeliest rows of one class, to find them all with the least reading.

    Sparse rows are ranked by a linear model and dense ones by a kernel model, unless ``probs`` or
    ``model`` is given. The Manhattan, Hamming and Tanimoto metrics always get the kernel, on their
    own distances. Near copies of a pick or of a pending row wait for a later batch. Until
    there is a positive or a query it covers the pool as ``"auto"`` does, and sets
    ``info["cold_start"]``. ``info["found"]`` counts the labelled positives.

    Attributes:
        target: The class or tag to find. By default the last in sorted order, such as 1, True,
            ``"yes"`` or ``"relevant"``; ``info["target"]`` shows it.
        query: What is sought, which counts as one more positive: words, if ``X`` is a table of
            texts, or else one or more rows with the columns of ``X``.

    Example:
        >>> import gbald
        >>> X = [[0.0], [1.0], [5.0], [8.0], [9.0]]
        >>> list(gbald.select(X, 1, labeled=[0, 4], labels=["no", "yes"], strategy=Find("yes")))
        [3]
    """

    tasks = ("classification", "multilabel")
    takes = ("budget",)
    streams = True
    any_metric = True
    target: Any = None
    query: Data | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not (self.target is None or isinstance(self.target, str | float | int | np.generic)):
            raise TypeError(f"target must be one class, a string or a number, not {self.target!r}")

    def select(self, pool: Pool, n: int) -> Selection:
        classes, (target, hits) = _classes(pool), self._target(pool)
        info = {"target": target, "found": int(hits.sum())}
        free, query = pool.candidates, self._query(pool)
        rows = _rows(pool, query)
        query = None if query is None else _like(rows, query, pool)
        if (probs := given_probs(pool)) is not None:
            column = _column(classes, self.target, target, probs.shape[-1])
            blocks = prediction_blocks(pool, free)
            scores = np.concatenate([pool.predictions(block)[:, column] for block in blocks])
        elif pool.model is not None and hits.any() and not hits.all():
            fitted = train(rows, Labels(CLASSIFICATION, pool.labeled, hits), pool.seed, pool.model)
            scores = per_row(take(rows, free), partial(_chance, fitted), fitted.width)
        elif hits.any() or query is not None:
            scores = _ranked(pool, rows, hits, query)[free]
        else:
            covering = Auto().select(without_labels(pool), n)
            return with_info(covering, **info, cold_start=True)
        best = best_apart(rows, free, scores, n, pool.pending, pool.seed)
        if pool.budget.is_limited:
            # Go down the whole ranking, in which the rows that are no near copies come first.
            ranks = -np.argsort(np.argsort(-scores, kind="stable")).astype(float)
            ranks[best] = np.arange(len(best), 0, -1)
            best = pool.budget.best(free, ranks, n)
        return Selection(free[best], scores[best], info)

    def _target(self, pool: Pool) -> tuple[Any, Array]:
        """Return the class that is sought, and which of the labels have it."""
        classes, target = _classes(pool), self.target
        if not task_of(pool).has_tags:
            check_not_measurements(target, classes)
        if target is None and (len(classes) > 1 or pool.tags is not None or classes == [1]):
            target = max(classes)
        if target is None or pool.labels is None or not classes:
            return target, np.zeros(0, bool)
        if target not in classes:
            check_may_turn_up(target, classes)
            return target, np.zeros(len(pool.labels), bool)
        if pool.tags is not None:
            return target, pool.labels[:, classes.index(target)]
        return target, pool.labels == target

    def _query(self, pool: Pool) -> Data | None:
        if self.query is None or hasattr(self.query, "tocsr"):
            query = self.query
        elif isinstance(self.query, str):
            query = rows_of_texts(pool, [self.query], "query")
        else:
            return np.atleast_2d(as_array(self.query, "query"))
        if query is not None and not abs(query).sum():
            raise ValueError("no word of the query is in two or more texts of the pool; reword it")
        return query


def _rows(pool: Pool, query: Data | None) -> Rows:
    """Return the rows to rank. A sparse ``X`` stays sparse, even one with few columns."""
    X = given_rows(pool)
    is_narrow = hasattr(X, "tocsr") and isinstance(pool.features, Points)
    is_linear = is_narrow and pool.points.metric.euclidean
    if is_linear and (2 * X.nnz < X.shape[0] * X.shape[1] or hasattr(query, "tocsr")):
        return open_rows(X, pool.metric, None, sparse=True)
    return pool.features


def _like(rows: Rows, query: Data, pool: Pool) -> Rows:
    """Return the query in the same form as ``rows``, dense or sparse."""
    dense = isinstance(rows, Points)
    opened = open_rows(query, pool.metric, run_of(pool), name="query", sparse=not dense)
    ours, theirs = (part.columns if dense else part.shape[1] for part in (rows, opened))
    if ours != theirs or not count(opened):
        raise ValueError(f"query has shape {query.shape}, but X has {ours} columns")
    return opened


def _classes(pool: Pool) -> list[Any]:
    """Return the tags, or the classes of the labels in sorted order."""
    if task_of(pool).has_tags:
        return [] if pool.tags is None else pool.tags.tolist()
    return [] if pool.labels is None else np.unique(pool.labels).tolist()


def _column(classes: list[Any], asked: Any, target: Any, width: int) -> int:
    """Return which of the ``width`` columns of ``probs`` is the target's."""
    if len(classes) == width and target in classes:
        return classes.index(target)
    if asked is None:
        return width - 1
    if isinstance(asked, int | np.integer) and 0 <= asked < width:
        return int(asked)
    if width == 2 and len(known := sorted({*classes, asked})) == 2:
        return known.index(asked)
    raise ValueError(
        f"probs has {width} columns and the labels have {len(classes)} classes, so the column of "
        f"target {asked!r} is unknown; number the classes from 0 as the columns are"
    )


def _chance(fitted: Predictor, rows: Rows) -> Floats:
    return fitted.predict(rows)[:, 1]


def _ranked(pool: Pool, rows: Rows, hits: Array, query: Rows | None) -> Floats:
    """Return a score for every row of the pool, from the built-in rankers."""
    seed, read = pool.seed, pool.labeled[: len(hits)]
    if isinstance(rows, Points):
        yes, no = (rows.take(sample_rows(seed, read[side], KERNEL_ROWS)) for side in (hits, ~hits))
        if query is not None:
            yes = rows.like(np.r_[yes.values(), query.values()])
        unread = rows.take(sample_rows(seed, pool.candidates, UNREAD_ROWS))
        scaling = fit_scaling(rows, seed) if rows.metric.euclidean else None
        return kernel_scores(rows, scaling, yes, no, unread)
    from scipy.sparse import vstack

    yes = rows[read[hits]] if query is None else vstack([rows[read[hits]], query], "csr")
    sample = rows[sample_rows(seed, np.arange(count(rows)), _SAMPLE_ROWS)]
    return linear_scores(rows, yes, rows[read[~hits]], sample)

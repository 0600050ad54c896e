"""The checked arguments of ``select``, as a strategy sees them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from gbald._checks import (
    as_array,
    as_matrix,
    as_row_values,
    as_rows,
    as_seed,
    first_occurrences,
    other_rows,
)
from gbald._source import as_source
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald.kernels.points import Points
from gbald.kernels.runtime import Runtime
from gbald.kernels.streaming import open_points
from gbald.kernels.uncertainty import StreamedProbs, as_probs, check_probs, open_probs


@dataclass(frozen=True, eq=False)
class Pool:
    """What ``select`` hands to a strategy. Treat its arrays as read-only.

    Attributes:
        X: (N, D) finite floats, labelled rows included.
        labeled: Distinct labelled rows, in the caller's order.
        labels: Their classes, or None.
        pending: Rows that are out for labelling and not yet labelled.
        candidates: The ascending rows that can be picked: never labelled or pending.
        probs: (M, C) or (M, K, C) checked probabilities, or None.
        uncertainty: (M,) non-negative values given in place of ``probs``, or None.
        scored: The (M,) rows that ``probs`` or ``uncertainty`` describe, in their order: every
            row, or the caller's candidates.
        weights: (N,) non-negative importance of the rows, or None.
        metric: ``"euclidean"`` or ``"cosine"``.
        seed: The seed of every random choice.
    """

    X: Floats
    labeled: Indices
    labels: Array | None
    pending: Indices
    candidates: Indices
    probs: Floats | None
    uncertainty: Floats | None
    scored: Indices
    weights: Floats | None
    metric: Metric
    seed: int
    _points: Points = field(repr=False)

    @property
    def covered(self) -> Indices:
        """The labelled rows, then the pending ones."""
        return np.concatenate([self.labeled, self.pending])

    def positions(self, rows: Indices) -> Indices:
        """Where ``rows`` are in ``probs`` or ``uncertainty``; every candidate has a place."""
        places = np.full(len(self._points), len(self.scored))
        places[self.scored[::-1]] = np.arange(len(self.scored))[::-1]
        return places[rows]


def make_pool(
    X: Data,
    run: Runtime,
    *,
    labeled: Data | None = None,
    labels: Data | None = None,
    probs: Data | None = None,
    pending: Data | None = None,
    candidates: Data | None = None,
    uncertainty: Data | None = None,
    weights: Data | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    stream_rows: bool = False,
    stream_probs: bool = False,
) -> Pool:
    """Check the arguments of ``select``. What is not to be streamed must be in memory or mapped."""
    if not (stream_rows and as_source(X) is not None):
        X = as_matrix(X).view()
        X.flags.writeable = False
    points = open_points(X, metric, run)
    size = len(points)

    paired = [
        ("labeled", labeled, labels),
        ("candidates", candidates, probs),
        ("candidates", candidates, uncertainty),
    ]
    for name, listing, values in paired:
        if isinstance(listing, set | frozenset) and values is not None:
            raise TypeError(f"{name} is a set, which has no order to pair values by; pass a list")
    rows, classes = _labelled(as_rows(labeled, "labeled", size), labels)
    waiting = np.setdiff1d(as_rows(pending, "pending", size), rows)
    free = other_rows(size, rows, waiting)
    listed = None
    if candidates is not None:
        listed = as_rows(candidates, "candidates", size)
        free = free[np.isin(free, listed)]

    if probs is not None and uncertainty is not None:
        raise ValueError("pass probs or uncertainty, not both")
    scored = np.arange(size)
    if probs is not None:
        probs = open_probs(probs) if stream_probs else as_probs(probs)
        scored = _scored_rows("probs", len(probs), size, listed)
        if not isinstance(probs, StreamedProbs):
            check_probs(probs, run)
    if uncertainty is not None:
        uncertainty = as_row_values(uncertainty, "uncertainty")
        scored = _scored_rows("uncertainty", len(uncertainty), size, listed)
    if weights is not None:
        weights = as_row_values(weights, "weights")
        _scored_rows("weights", len(weights), size, None)
    return Pool(
        X=X,
        labeled=rows,
        labels=classes,
        pending=waiting,
        candidates=free,
        # A stream has the shape and the row indexing that the streaming strategies use.
        probs=cast("Floats | None", probs),
        uncertainty=uncertainty,
        scored=scored,
        weights=weights,
        metric=metric,
        seed=as_seed(seed),
        _points=points,
    )


def _scored_rows(name: str, count: int, size: int, listed: Indices | None) -> Indices:
    if listed is not None and count == len(listed):
        return listed
    if count == size:
        return np.arange(size)
    other = "" if listed is None else f" and there are {len(listed)} candidates"
    raise ValueError(
        f"{name} has {count} rows, but X has {size}{other}; its first axis must be the rows"
    )


def _labelled(rows: Indices, labels: Data | None) -> tuple[Indices, Array | None]:
    """The labelled rows without repeats, and their classes."""
    keep = first_occurrences(rows)
    if labels is None:
        return rows[keep], None
    classes = as_array(labels, "labels")
    if classes.shape != rows.shape:
        raise ValueError(
            f"labels has shape {classes.shape}, but labeled names {len(rows)} rows; "
            "give one class for each labelled row, in the same order"
        )
    if classes.dtype.kind in "Of" or isinstance(labels, list | tuple):
        classes = _plain_classes(rows, list(labels) if classes.dtype.kind == "U" else list(classes))
    if len(keep) < len(rows):
        seen: dict[int, object] = {}
        for row, label in zip(rows.tolist(), classes.tolist(), strict=True):
            if seen.setdefault(row, label) != label:
                raise ValueError(
                    f"labeled names row {row} twice, with labels {seen[row]!r} and {label!r}"
                )
    return rows[keep], classes[keep]


def _plain_classes(rows: Indices, labels: list[object]) -> Array:
    for row, label in zip(rows, labels, strict=True):
        number = isinstance(label, int | float | np.number | np.bool_)
        if not (isinstance(label, str | bytes) or (number and np.isfinite(np.float64(label)))):  # type: ignore[arg-type]
            raise ValueError(
                f"labels has no class for row {row} ({label!r}); leave that row out of labeled"
            )
        if isinstance(label, str) != isinstance(labels[0], str):
            raise TypeError(f"labels mixes strings and numbers, first at row {row}; use one kind")
    return np.array(labels)

"""``select``: check the arguments, run a strategy, check what it returns."""

import numpy as np

from gbald._checks import clamp_picks
from gbald._selection import Selection, no_picks, with_info
from gbald._source import MappedArray, as_source
from gbald._typing import Data, Metric
from gbald.kernels.coverage import expect_sampling
from gbald.kernels.runtime import runtime
from gbald.kernels.streaming import finish
from gbald.kernels.uncertainty import StreamedProbs
from gbald.kernels.uncertainty import uncertainty as score_probs
from gbald.strategies._base import Strategy
from gbald.strategies._pool import Pool, make_pool
from gbald.strategies._registry import REGISTRY, resolve

#: The strategies that work on pools larger than memory, and on Dask.
STREAMING = (
    "auto",
    "gbald",
    "gal",
    "k_centers",
    "bald",
    "entropy",
    "margin",
    "variation_ratio",
    "random",
)


def select(
    X: Data,
    n: int,
    *,
    labeled: Data | None = None,
    labels: Data | None = None,
    probs: Data | None = None,
    pending: Data | None = None,
    candidates: Data | None = None,
    uncertainty: Data | None = None,
    weights: Data | None = None,
    strategy: str | Strategy = "auto",
    metric: Metric = "euclidean",
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Selection:
    """Choose the ``n`` rows of ``X`` to label next.

    The default strategy reads ``X`` once, then works on a sample whose size does not grow with N.

    Args:
        X: (N, D) features of the whole pool, labelled rows included. Images are flattened.
            A memory-mapped, Zarr or Dask array, or the result of ``open_source``, is read in
            blocks, and ``info["passes"]`` counts the passes. So is ``probs``.
        n: How many to pick. If fewer are left, those are returned with a warning.
        labeled: The labelled rows, as row numbers or a boolean mask.
        labels: Their classes (integers or strings), in the same order. A strategy that needs
            predictions and gets no ``probs`` fits a logistic regression to them.
        probs: (M, C) or (M, K draws, C) predicted probabilities: one row per candidate if
            ``candidates`` is given and has M entries, else one per row of ``X``.
        pending: Rows that are out for labelling: they count as covered and are not picked.
        candidates: Rows to which the picks are limited.
        uncertainty: (M,) non-negative values in place of ``probs``, for regression, detection
            or multi-label models. For ``"auto"``.
        weights: (N,) non-negative values, higher for rows that matter more. For ``"auto"``.
        strategy: One of ``strategy_names()``, a configured object from ``gbald.strategies``, or
            any object with ``select(pool, n) -> Selection``.
        metric: ``"euclidean"``, or ``"cosine"``, which is Euclidean on unit rows.
        seed: The same input and seed give the same picks, at any thread count.
        n_threads: By default the cores this process may use, capped by ``OMP_NUM_THREADS``.
        progress: Show a progress bar on standard error.

    Returns:
        Distinct rows in pick order, none labelled or pending.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 4))
        >>> first = select(X, 10)
        >>> second = select(X, 10, labeled=first, labels=X[first][:, 0] > 0)
        >>> set(first) & set(second)
        set()
    """
    chosen = resolve(strategy)
    _check_understood(chosen, uncertainty=uncertainty, weights=weights)
    with runtime(n_threads, progress, "Selecting") as run:
        pool = make_pool(
            X,
            run,
            labeled=labeled,
            labels=labels,
            probs=probs,
            pending=pending,
            candidates=candidates,
            uncertainty=uncertainty,
            weights=weights,
            metric=metric,
            seed=seed,
            stream_rows=_streams(chosen, "X", X),
            stream_probs=_streams(chosen, "probs", probs),
        )
        count = clamp_picks(n, len(pool.candidates))
        if type(chosen) is REGISTRY["auto"] or pool.labels is not None:
            expect_sampling(pool._points, count, pool.covered, pool.seed)
        picks = _checked(chosen.select(pool, count), chosen, pool, count) if count else no_picks()
        if isinstance(pool.probs, StreamedProbs):
            if pool.probs.passes == 0:
                score_probs(pool.probs, "margin", run)  # Scoring is what checks them.
            picks = with_info(picks, passes=0, probs_passes=pool.probs.passes)
        return finish(pool._points, picks)


def _streams(strategy: Strategy, name: str, value: Data) -> bool:
    """Whether to read ``value`` in blocks. A mapped array suits any strategy as it is."""
    source, kind = as_source(value), type(strategy)
    if isinstance(source, MappedArray) and source.is_native and kind is REGISTRY["gal"]:
        return False  # Each block would have to meet every other.
    able = kind in [REGISTRY[known] for known in STREAMING]
    if source is not None and not able and not isinstance(source, MappedArray):
        raise ValueError(
            f"{kind.__name__} needs all of {name} at once, but it is read in blocks; load it into "
            f"memory, or use one of {', '.join(STREAMING)}"
        )
    return able


def _check_understood(strategy: Strategy, **arguments: Data | None) -> None:
    """Refuse arguments that a built-in strategy would silently ignore."""
    kind = type(strategy)
    for name, value in arguments.items():
        if value is not None and kind in REGISTRY.values() and kind is not REGISTRY["auto"]:
            raise ValueError(f"{kind.__name__} does not use {name}; drop it or use strategy='auto'")


def _checked(result: object, strategy: Strategy, pool: Pool, n: int) -> Selection:
    name = f"strategy {type(strategy).__name__}"
    if not isinstance(result, Selection):
        raise TypeError(f"{name} must return a gbald.Selection, not {type(result).__name__}")
    distinct = len(np.unique(result.indices))
    if len(result) != n or distinct != n:
        raise ValueError(
            f"{name} must return {n} distinct rows, but gave {len(result)} with {distinct} distinct"
        )
    places = np.searchsorted(pool.candidates, result.indices).clip(max=len(pool.candidates) - 1)
    wrong = result.indices[pool.candidates[places] != result.indices]
    if len(wrong):
        raise ValueError(f"{name} picked row {wrong[0]}, which is not among pool.candidates")
    return result

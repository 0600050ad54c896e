"""``select``: check the arguments, run a strategy, check what it returns."""

from functools import partial
from typing import Any

from gbald._budget import Budget, columns_of
from gbald._features import as_features, metric_for, queries_like, target_like, with_unreadable
from gbald._frames import check_positions
from gbald._selection import Selection, no_picks, with_info
from gbald._tasks import TaskName
from gbald._typing import Data, Metric
from gbald.kernels import Points, expect_sampling, refuse_padded, runtime
from gbald.strategies import (
    Strategy,
    as_item_ids,
    check_declared,
    checked_picks,
    declared,
    make_pool,
    resolve,
    with_items,
    within_budget,
)


def select(
    X: Data,
    n: int | Budget,
    *,
    labeled: Data | None = None,
    labels: Data | None = None,
    probs: Data | None = None,
    prior: Data | None = None,
    pending: Data | None = None,
    candidates: Data | None = None,
    uncertainty: Data | None = None,
    weights: Data | None = None,
    target: Data | None = None,
    items: Data | None = None,
    strategy: str | Strategy = "auto",
    task: TaskName = "classification",
    classes: Data | None = None,
    missing_label: Any = None,
    model: Any = None,
    metric: Metric | None = None,
    seed: int = 0,
    n_threads: int | None = None,
    device: str | None = None,
    progress: bool = False,
) -> Selection:
    """Choose the ``n`` rows of ``X`` to label next.

    The default strategy reads ``X`` once, then works on a sample whose size does not grow with N.

    Args:
        X: (N, D) features of the whole pool, labelled rows included: an array, a tensor, a sparse
            matrix, or a pandas, polars or Arrow table. Images are flattened. A memory-mapped, Zarr
            or Dask array, or the result of ``open_source``, is read in blocks, and
            ``info["passes"]`` counts the passes. So is ``probs``.
        n: How many to pick, or a ``Budget`` with costs and quotas. If fewer rows are left, those
            are returned with a warning.
        labeled: The labelled rows, as row numbers (positions, in a frame too) or a boolean mask.
        labels: Their labels, in the same order; or without ``labeled``, one for every row, missing
            where there is none yet. A strategy that needs predictions and gets no ``probs`` fits
            a model to them. For ``"maximize"`` and ``"minimize"``, an infinity is a failed
            measurement, and so is None or NaN for a row of ``labeled``. It is not picked again.
        probs: (M, C) or (M, K draws, C) predicted probabilities: one row per candidate if
            ``candidates`` is given and has M entries, else one per row of ``X``.
        prior: (N, C) probabilities from before any label, as in ``fit``. The strategy gets them
            as its ``probs``, corrected by a linear fit to the ``labels``.
        pending: Rows that are out for labelling: they count as covered and are not picked.
        candidates: Rows to which the picks are limited.
        uncertainty: (M,) non-negative values in place of ``probs``, such as the standard
            deviations of a regression. For ``"auto"``.
        weights: (N,) non-negative values, higher for rows that matter more. Rows of weight 0 are
            picked last. For ``"auto"``.
        target: Rows like those that the picks should serve, such as a sample of what a model will
            meet: a matrix or table with the columns of ``X``, or a list of texts. For ``"auto"``.
        items: (N,) the id of the sentence, image or other item that each row is a part of: whole
            numbers from 0, in any order and with any gaps. The picks, ``labeled``, ``pending`` and
            ``candidates`` are then item ids, and masks and a budget's costs and groups have an
            entry for each id from 0 on. An item with no rows is picked only if ``candidates``
            names it. All else has an entry for every row of ``X``, ``labels`` too, with None where
            there is none. For ``"auto"``, ``"random"``, ``"margin"``, ``"entropy"``,
            ``"variation_ratio"`` and ``"bald"``.
        strategy: One of ``strategy_names()``, a configured object from ``gbald.strategies``, or
            any object with ``select(pool, n) -> Selection``.
        task: ``"classification"``, whose labels are integers or strings; ``"multilabel"``, with a
            0/1 matrix or a list of tags a row, and a column of ``probs`` for each tag; or
            ``"regression"``, with numbers.
        classes: All the classes or tags. Each is then a class whatever it looks like, such as
            ``"NA"`` or -1.
        missing_label: A value, or a list of values, that means a row has no label, such as -1.
        model: An unfitted scikit-learn estimator, to fit in place of the built-in model.
        metric: As in ``knn``; the cosine metric is Euclidean on unit rows. A strategy that cannot
            use the metric refuses it. The default is Euclidean, or Tanimoto for a table of SMILES.
        seed: The same input and seed give the same picks, at any thread count.
        n_threads: By default the cores this process may use, capped by ``OMP_NUM_THREADS``.
        device: Where to compute: ``"cpu"``, ``"cuda"``, or by default where ``X`` is.
        progress: Show a progress bar on standard error.

    Returns:
        Distinct rows in pick order, none labelled or pending. ``frame.index[picks]`` gives their
        index labels.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 4))
        >>> first = select(X, 10)
        >>> second = select(X, 10, labeled=first, labels=X[first][:, 0] > 0)
        >>> set(first) & set(second)
        set()
    """
    chosen = resolve(strategy)
    check_declared(
        chosen,
        task,
        X=X,
        n=n,
        probs=probs,
        uncertainty=uncertainty,
        weights=weights,
        target=target,
        items=items,
    )
    refuse_padded(probs, X)
    lists = {"labeled": labeled, "pending": pending, "candidates": candidates}
    if items is not None:  # The lists name items, and ``with_items`` turns them into rows.
        labeled = pending = candidates = None
    check_positions(
        X,
        labeled=labeled,
        labels=labels,
        pending=pending,
        candidates=candidates,
        probs=probs,
        prior=prior,
        uncertainty=uncertainty,
        weights=weights,
        **(columns_of(n) if items is None else {"items": items}),
    )
    owners = None if items is None else as_item_ids(items, labels)
    X, recipe = as_features(X, labels, metric, owners)
    metric, pending = metric_for(recipe, metric), with_unreadable(pending, X, recipe)
    with runtime(n_threads, progress, "Selecting", device) as run:
        pool = make_pool(
            X,
            run,
            labeled=labeled,
            labels=labels,
            probs=probs,
            prior=prior,
            pending=pending,
            candidates=candidates,
            uncertainty=uncertainty,
            weights=weights,
            target=target_like(recipe, target),
            metric=metric,
            seed=seed,
            task=task,
            classes=classes,
            missing_label=missing_label,
            model=model,
            stream=declared(chosen, "streams"),
            may_fail=bool(declared(chosen, "direction")),
            encode=partial(queries_like, recipe) if recipe and recipe["text"] else None,
        )
        if owners is not None:
            pool = with_items(pool, owners, n, **lists)
        pool, count = within_budget(pool, n)
        if pool.labels is not None and isinstance(pool.features, Points):
            # A model scales its inputs by a sample, which is then drawn in the same pass over X.
            expect_sampling(pool.points, count, pool.covered, pool.seed)
        picks = checked_picks(chosen, pool, count) if count else no_picks()
    return with_info(picks, **run.info)

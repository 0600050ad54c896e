"""The part of ``gbald select`` that keeps copies out of the picks."""

from __future__ import annotations

import numpy as np

from gbald._features import embed_items
from gbald._typing import Indices
from gbald.cli._console import say_notes
from gbald.io import CopyRule, Limits, OpenedPool, PoolOptions, find_copies, ignored_columns


def rows_without_copies(
    pool: OpenedPool, options: PoolOptions, limits: Limits, *, within: bool
) -> Indices | None:
    """Return the rows that may be picked, or None for all. The rule is that of ``gbald dedupe``."""
    if not (limits.avoid or within):
        return None
    rule = CopyRule(limits.radius, options.metric, ignored_columns(pool, options))
    copies = find_copies(
        pool, limits.avoid, rule, options, embed_items, within=within, progress=True
    )
    say_notes([*copies.notes, f"not picking {copies.summary(within)}"])
    # A row need not be labelled if a later copy of it has been.
    labelled = [row for row in pool.labels if copies.files[row] < 0]
    rows = np.setdiff1d(copies.kept, copies.originals[labelled])
    if not len(rows):
        raise ValueError(f"every row of {pool.path} is a copy, so none is left to pick.")
    return rows

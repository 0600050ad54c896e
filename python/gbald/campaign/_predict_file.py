"""Applying a saved model to a file, as a campaign's export of predictions does to its pool."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gbald._features import open_like
from gbald._fit import load_model
from gbald._tasks import as_task
from gbald.campaign._export_tables import Columns, with_rows
from gbald.campaign._predictions import guess, guess_columns
from gbald.io import Names, PoolOptions, open_pool
from gbald.kernels import runtime


def predict_file(
    model_path: Path, path: Path, show: Names | None, **reading: Any
) -> tuple[Columns, list[str]]:
    """Return a prediction for each row of the file, and notes on how it was read."""
    model = load_model(model_path)
    if model._recipe:
        source = open_like(model._recipe, path, **reading)
    else:  # It was fitted to bare numbers, which must stay as they are.
        may_be_molecules = model._metric == "tanimoto"
        options = PoolOptions(standardize=False, finds_molecules=may_be_molecules, **reading)
        source = open_pool(path, options)
    if show:
        source.show(show)
    with runtime(None) as run:
        guesses = guess(model._stacked, model._rows(source.X, run), model._guessed(source))
    unreadable = set(source.unreadable)
    given = [None if row in unreadable else found for row, found in enumerate(guesses)]
    columns = guess_columns(as_task(model.task), given)
    # ``open_like`` has given the warnings already.
    notes = [note for note in source.notes if not (model._recipe and note in source.warnings)]
    return with_rows(range(len(guesses)), source.ids, source, columns), notes

"""The columns of a pool that hold another model's labels, and keeping them from labellers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gbald._random import sample_rows
from gbald._tasks import Label, Rules
from gbald._typing import Floats
from gbald._verify import read_confidence
from gbald._wording import count, name_some, quote
from gbald.campaign._store import Settings
from gbald.io import Column, OpenedPool, classes_in, read_guess, with_names

#: Columns are compared with the guesses on this many rows.
_SAMPLE_ROWS = 2000
#: A column gives the guesses away if it removes this share of the doubt about them.
_TELLING = 0.9


def guess_columns_of(settings: Settings) -> list[str]:
    """Return the names of the columns with another model's guesses and its confidence."""
    return [name for name in (settings.prior_column, settings.confidence_column) if name]


def check_guess_settings(settings: Settings) -> None:
    """Refuse settings that make no sense in a check of a model's labels, or without one."""
    if not isinstance(settings.confidence_column, str | None):
        raise TypeError(f"`confidence=` names a column, not {settings.confidence_column!r}.")
    if settings.max_error is None:
        if settings.confidence_column:
            raise ValueError("`confidence=` is used only to check guesses; add `max_error=0.05`.")
        return
    if not settings.prior_column:
        raise ValueError("`max_error=` checks a model's labels; name their column in `guesses=`.")
    if not settings.task.has_classes:
        raise ValueError(
            "`max_error=` counts wrong classes or tags, so it cannot be used in a regression."
        )
    if settings.find or settings.strategy != "auto":
        raise ValueError("`max_error=` chooses the rows itself; leave out `find=` and `strategy=`.")


def read_guesses(
    source: OpenedPool, settings: Settings, classes: Sequence[str]
) -> list[Label | None]:
    """Return each row's guess, spelt as in ``classes``.

    It is None where the cell is empty, or names a class that a declared list of classes lacks.
    """
    cells = _column(source, settings.prior_column).text()
    rules = Rules(settings.task, classes, renamed=settings.renamed)
    labels = {cell: read_guess(cell, rules) for cell, _ in Counter(cells).most_common()}
    spelling = {name.casefold(): name for name in classes}
    for cell, label in labels.items():
        names = classes_in(label)
        if label is None or (settings.classes and any(n.casefold() not in spelling for n in names)):
            labels[cell] = None
            continue
        # A class that nobody has used yet keeps its commonest spelling among the guesses.
        spelt = {n: spelling.setdefault(n.casefold(), n) for n in names if n not in classes}
        labels[cell] = with_names(label, spelt)
    return [labels[cell] for cell in cells]


def read_confidences(source: OpenedPool, settings: Settings) -> Floats:
    """Return a number for each row that rises with the model's confidence, or NaN."""
    if settings.confidence_column is None:
        return np.full(len(source), np.nan)
    column = _column(source, settings.confidence_column)
    return read_confidence(column.text(), f"the column {quote(column.name)}")


def _column(source: OpenedPool, name: str | None) -> Column:
    assert source.table is not None and name is not None
    return source.table.find(name)


def prepare_check(source: OpenedPool, settings: Settings, *, may_hide: bool) -> None:
    """Refuse guesses that cannot be checked, hide the columns that give them away, and add notes.

    ``may_hide`` is False if the user has chosen the shown columns.
    """
    if source.table is None:
        raise ValueError(f"{source.path} is an array; name the table with its guesses in `rows=`.")
    for name in guess_columns_of(settings):
        if _column(source, name) in source.shown:
            raise ValueError(f"{quote(name)} would sway the labellers; leave it out of `show=`.")
    read_confidences(source, settings)
    guesses = read_guesses(source, settings, settings.classes)
    name = quote(_column(source, settings.prior_column).name)
    missing = guesses.count(None)
    if missing == len(guesses):
        among = f" among the classes {name_some(settings.classes)}" if settings.classes else ""
        raise ValueError(f"the column {name} holds no guess{among}.")
    if missing:
        source.notes.append(f"{name} is empty or names no class in {count(missing, 'row')}")
    if not settings.classes:
        names = Counter(name for guess in guesses for name in classes_in(guess))
        commonest_first = [name for name, _ in names.most_common()]
        source.notes.append(
            f"answers must use the model's words, {name_some(commonest_first)}; "
            "with `classes=`, labellers are offered them"
        )
    if may_hide:
        _hide_telling_columns(source, guesses, settings.seed)


def _hide_telling_columns(source: OpenedPool, guesses: list[Label | None], seed: int) -> None:
    guessed = np.array([row for row, guess in enumerate(guesses) if guess is not None])
    rows = sample_rows(seed, guessed, _SAMPLE_ROWS).tolist()
    sample = [guesses[row] for row in rows]
    telling = [column for column in source.shown if _gives_away(column.take(rows), sample)]
    if len(telling) == len(source.shown):  # Labellers need something to read.
        telling = telling[1:]
    if telling:
        source.shown = [column for column in source.shown if column not in telling]
        source.notes.append(
            f"hid {name_some([column.name for column in telling])}, from which labellers could "
            "tell the guesses; `show=` chooses the columns"
        )


def _gives_away(cells: list[str], guesses: list[Label | None]) -> bool:
    """Say whether a column names the guesses, or is a code or a score that decides them."""
    shares = np.array(list(Counter(guesses).values())) / len(guesses)
    chance = float(shares @ shares)  # That two rows have the same guess.
    if chance == 1:
        return False

    def is_telling(found: float, by_chance: float) -> bool:
        return by_chance < _TELLING and found - by_chance > _TELLING * (1 - by_chance)

    def share_named(texts: list[str]) -> float:
        pairs = zip(texts, guesses, strict=True)
        return float(np.mean([_names(text, guess) for text, guess in pairs]))

    # The rows are in random order, so another row's text names a guess only by chance.
    if is_telling(share_named(cells), share_named([*cells[1:], cells[0]])):
        return True
    try:
        order = np.argsort([float(cell or "nan") for cell in cells], kind="stable")
    except ValueError:
        order = np.argsort(np.array([cell[:100] for cell in cells]), kind="stable")
    neighbours = [guesses[a] == guesses[b] for a, b in pairwise(order)]
    return is_telling(float(np.mean(neighbours)), chance)


def _names(text: str, guess: Label | None) -> bool:
    return all(name.casefold() in text.casefold() for name in classes_in(guess))

"""``Verifier``: a check of a model's labels that is held in memory."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from gbald._checks import as_array, as_count, as_rows, as_seed
from gbald._features import as_features, is_strings, metric_for
from gbald._frames import check_positions
from gbald._model import Rows, count, open_rows
from gbald._statistics import as_level
from gbald._typing import Array, Data, Floats, Indices, Metric
from gbald._verify.checking import Check, Plan
from gbald._verify.confidence import read_confidence
from gbald._verify.ranking import NONE, Ranker


class Verifier:
    """Finish a model's labels, with people checking only what a bound on the errors needs.

    When ``next`` returns no more rows, at most ``max_error`` of ``labels`` are wrong, with 95%
    confidence, if people's answers are right. That holds however misleading ``confidence`` is.
    It holds for one try: do not start again with another seed to get a better result.

    Args:
        guesses: The model's class for each row, as text or integers. A missing one is None, NaN
            or empty text.
        confidence: How sure the model is of each guess: any numbers that rise with it, such as
            probabilities, percentages or log-probabilities, or words from ``"very low"`` to
            ``"very high"``. Some or all may be missing.
        max_error: The share of all labels that may be wrong.
        X: The rows' features, in any form that ``fit`` takes, or a list of texts. With them,
            people's answers also correct other guesses, and fewer rows need checking.
        seed: The same input, answers and seed give the same rows.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> truth, confidence = rng.integers(2, size=5000), rng.uniform(0.7, 1, size=5000)
        >>> guesses = np.where(rng.random(5000) < confidence, truth, 1 - truth)
        >>> check = Verifier(guesses, confidence, max_error=0.05)
        >>> while len(rows := check.next(100)):
        ...     check.teach(rows, truth[rows])
        >>> bool((check.labels != truth).mean() <= 0.05)
        True
    """

    def __init__(
        self,
        guesses: Data,
        confidence: Data | None = None,
        *,
        max_error: float = 0.05,
        X: Data | None = None,
        seed: int = 0,
    ) -> None:
        self._max_error, self._seed = as_level(max_error, "max_error", 0.05), as_seed(seed)
        check_positions(guesses, confidence=confidence)
        check_positions(X, guesses=guesses, confidence=confidence)
        #: The number of each class, in the order in which they were first seen.
        self._codes: dict[Any, int] = {}
        cells = _cells(guesses, "guesses")
        size = len(cells)
        if not size:
            raise ValueError("guesses is empty; give the model's class for each row")
        self._guesses = self._encode(cells, "guesses")
        self._ranker = Ranker(self._guesses, _confidence(confidence, size), self._seed)
        self._X, self._metric = _as_features(X)
        if self._features is not None and count(self._features) != size:
            raise ValueError(f"X has {count(self._features)} rows, but guesses has {size}")
        self._plan: Plan | None = None
        self._answers = np.full(size, NONE)
        self._is_skipped, self._is_out, self._is_contested = np.zeros((3, size), bool)

    def next(self, n: int) -> Indices:
        """Up to ``n`` rows for people to label, as row numbers. Show them without their guesses.

        Rows that are still out come again only when no others are needed, so the result is empty
        only when the bound is shown.
        """
        n = as_count(n, "n", 1)
        rows, self._plan = self._check().next_rows(n)
        if not len(rows):
            rows = self._check().unfinished()[:n]
        self._is_out[rows] = True
        return rows

    def teach(self, rows: Data, answers: Data) -> None:
        """Record people's answers, for any rows and in any order. A later one replaces an earlier.

        A test that has once contradicted its guess stays failed, even if its answer is corrected.

        Args:
            rows: Row numbers, or a boolean mask.
            answers: The class of each of those rows. A missing one skips its row, which then gets
                no label unless it has an answer already or gets one later.
        """
        if isinstance(rows, set | frozenset):
            raise TypeError("rows is a set, which has no order to pair answers by; pass a list")
        positions = as_rows(rows, "rows", len(self._answers))
        cells = _cells(answers, "answers")
        if len(cells) != len(positions):
            raise ValueError(
                f"answers has {len(cells)} entries, but rows has {len(positions)}; give one answer "
                "for each of those rows, in the same order"
            )
        first_answer: dict[int, Any] = {}
        for row, cell in zip(positions.tolist(), cells, strict=True):
            if first_answer.setdefault(row, cell) != cell:
                raise ValueError(
                    f"rows names row {row} twice, with answers {first_answer[row]!r} and {cell!r}"
                )
        codes = self._encode(cells, "answers")
        answered, given = positions[codes != NONE], codes[codes != NONE]
        self._is_contested[answered] |= self.checked[answered] & (self._answers[answered] != given)
        self._answers[answered] = given
        self._is_skipped[positions] = self._answers[positions] == NONE
        self._is_out[positions] = False

    @property
    def labels(self) -> Array:
        """One label for every row: a person's answer, or else the guess. A skipped row has None.

        The bound holds once ``done`` is true.
        """
        codes = self._guesses.copy()
        if self._plan is not None:
            codes[self._plan.rows] = self._plan.guesses
        codes = np.where(self.checked | self._is_skipped, self._answers, codes)
        if (codes == NONE).any():
            return np.array([*self._codes, None], object)[codes]
        return np.array(list(self._codes))[codes]

    @property
    def checked(self) -> Array:
        """For every row, whether its label is a person's."""
        return np.asarray(self._answers != NONE)

    @property
    def done(self) -> bool:
        """Whether the bound is shown, so that people need label no more rows."""
        return not len(self._check().unfinished())

    @property
    def remaining(self) -> int:
        """About how many more rows people will have to label. It improves as answers come in."""
        return self._check().likely_left()

    def __repr__(self) -> str:
        state = "done" if self.done else "not done"
        return f"<Verifier: {self.checked.sum():,} of {len(self._answers):,} rows checked, {state}>"

    def __getstate__(self) -> dict[str, Any]:
        """Leave the opened features out of a pickle. They are opened again when needed."""
        return {name: value for name, value in vars(self).items() if name != "_features"}

    @cached_property
    def _features(self) -> Rows | None:
        return None if self._X is None else open_rows(self._X, self._metric, None)

    def _check(self) -> Check:
        ranking = partial(self._ranker.ranking, self._answers, self._features)
        state = self._answers, self._is_skipped, self._is_out, self._is_contested
        return Check(self._max_error, self._seed, self._plan, *state, ranking)

    def _encode(self, cells: list[Any], name: str) -> Indices:
        """Number the classes. Nothing changes if any cell is refused."""
        codes = dict(self._codes)
        for position, cell in enumerate(cells):
            if cell is None:
                continue
            if not isinstance(cell, str | int):
                raise ValueError(
                    f"{name} has {cell!r} at position {position}, but a class must be a text or "
                    "an integer. Measurements cannot be checked; for tags, join each row's sorted "
                    "tags into one text"
                )
            first = next(iter(codes), cell)
            if isinstance(cell, str) != isinstance(first, str):
                raise TypeError(
                    f"{name} has {cell!r} at position {position}, but another class is {first!r}; "
                    "use texts throughout, or integers throughout"
                )
            codes.setdefault(cell, len(codes))
        self._codes = codes
        return np.array([codes.get(cell, NONE) for cell in cells], np.int64)


def _cells(values: Data, name: str) -> list[Any]:
    """One plain Python value for each entry, and None where it is missing."""
    if isinstance(values, list | tuple):
        return [_plain(value) for value in values]
    array = as_array(values, name)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must have one value for each row, but its shape is {array.shape}. From a "
            "matrix of probabilities, the guesses are argmax(axis=1) and the confidence max(axis=1)"
        )
    return [_plain(value) for value in array.tolist()]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value if value.strip() else None
    if isinstance(value, float):
        if math.isnan(value):
            return None
        # A column of integers becomes floats where it has gaps.
        return int(value) if value.is_integer() else value
    return None if type(value).__name__ == "NAType" else value  # That is pandas' missing value.


def _confidence(confidence: Data | None, size: int) -> Floats:
    if confidence is None:
        return np.full(size, np.nan)
    if getattr(getattr(confidence, "dtype", None), "ordered", False):
        # An ordered pandas Categorical states the order of its own levels.
        codes = np.asarray(getattr(confidence, "cat", confidence).codes)  # type: ignore[union-attr]
        confidence = np.where(codes < 0, np.nan, codes)
    cells = _cells(confidence, "confidence")
    if len(cells) != size:
        raise ValueError(f"confidence has {len(cells)} entries, but guesses has {size}")
    return read_confidence(cells, "confidence")


def _as_features(X: Any) -> tuple[Any, Metric]:
    if is_strings(X):
        import pyarrow as pa

        X = pa.table({"text": list(X)})
    features, recipe = as_features(X)
    return features, metric_for(recipe, None)

"""Checked probabilities: what every uncertainty kernel takes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal, NoReturn

import numpy as np

from gbald._checks import as_count, as_floats
from gbald._selection import Selection
from gbald._typing import Data, Floats, Indices

#: Each is higher for a more uncertain row; ``"margin"`` is 1 − the gap between the top two.
Measure = Literal["bald", "entropy", "margin", "variation_ratio"]

#: BatchBALD's table of label configurations holds n_samples × K numbers.
MAX_SAMPLES = 10_000_000


class Probs(ABC):
    """(N rows, C classes) or (N, K draws, C) probabilities, with C ≥ 2.

    Scoring checks their values as it goes, so that one pass does both.
    """

    shape: tuple[int, ...]
    _checked = False

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def info(self) -> dict[str, Any]:
        """Diagnostics for a ``Selection``."""
        return {}

    @abstractmethod
    def __getitem__(self, rows: Indices) -> Floats:
        """A copy of those rows."""

    def values(self) -> Floats:
        """All of them. Treat the array as read-only."""
        return self[np.arange(len(self))]

    def mean(self, rows: Indices) -> Floats:
        """The (len(rows), C) probabilities of those rows, with their draws averaged."""
        probs = self[rows]
        return probs.mean(axis=1) if probs.ndim == 3 else probs

    def check(self) -> None:
        """Raise for a row that is not a set of probabilities, unless they were scored."""
        if not self._checked:
            self._scores(None)
            self._checked = True

    def scores(self, measure: Measure) -> Floats:
        """The (N,) float64 uncertainty of every row. Draws are averaged, except for BALD."""
        scores = self._scores(measure)
        self._checked = True
        return scores

    def bald_scores(self) -> Floats:
        """``scores("bald")`` of a user's probabilities, which must have an axis of draws."""
        if self.ndim != 3:
            raise ValueError(
                "BALD compares several draws, so probs must be (rows, draws, classes), but its "
                f"shape is {self.shape}; stack MC-dropout or ensemble outputs on axis 1, or use "
                "'margin'"
            )
        return self.scores("bald")

    def joint_picks(self, rows: Indices, n: int, n_samples: int, seed: int) -> Selection:
        """BatchBALD among ``rows`` of the draws. Its indices are positions in ``rows``."""
        self.check()
        picks, scores, exact = self._joint_picks(rows, n, check_samples(n_samples), seed)
        return Selection(picks, scores, {"exact_steps": exact, "sampled": exact < n})

    @abstractmethod
    def _scores(self, measure: Measure | None) -> Floats:
        """Check every row, and score it if there is a measure."""

    @abstractmethod
    def _joint_picks(
        self, rows: Indices, n: int, n_samples: int, seed: int
    ) -> tuple[Indices, Floats, int]: ...


def check_disagreement(bald_scores: Floats) -> Floats:
    """Return the scores, unless they are all 0: the picks would then be the first rows."""
    if len(bald_scores) > 1 and not bald_scores.any():
        raise ValueError(
            "the draws are identical for every row, so BALD cannot tell the rows apart. Switch on "
            "dropout, as gbald.deep.mc_dropout does, or use the strategy 'margin'"
        )
    return bald_scores


def check_samples(n_samples: int) -> int:
    if as_count(n_samples, "n_samples", 1) > MAX_SAMPLES:
        raise ValueError(f"n_samples must be at most {MAX_SAMPLES:,}, not {n_samples:,}")
    return int(n_samples)


def probs_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which probabilities are used: one column is read as 1 − p and p."""
    if len(shape) not in (2, 3) or 0 in shape[1:]:
        raise ValueError(
            f"probs must be (rows, classes) or (rows, draws, classes), but its shape is {shape}"
        )
    return (*shape[:-1], max(shape[-1], 2))


def probs_array(probs: Data) -> Floats:
    """``probs`` as float32 or float64, in its ``probs_shape``. Its values are not yet checked."""
    array = as_floats(probs, "probs")
    if array.dtype == np.float16:
        array = array.astype(np.float32)
    if probs_shape(array.shape) != array.shape:
        array = np.concatenate([1 - array, array], axis=-1)
    return array


def refuse_prediction(values: Floats, row: int) -> NoReturn:
    """Say what is wrong with the ``values`` of a row that failed the check."""
    if values.ndim == 2 and values[0].any() != values[-1].any():
        raise ValueError(
            f"probs has a draw of zeros in row {row}. If that is padding, the second axis holds "
            "tokens and not draws: give each real token a row, and use select with items="
        )
    if not np.isfinite(values).all():
        raise ValueError(f"probs has NaN or an infinity in row {row}; check the model's output")
    if values.min() < 0 or values.max() > 1:
        raise ValueError(
            f"probs has values outside [0, 1] in row {row}; "
            "apply a softmax to logits, or exp to log-probabilities"
        )
    sums = np.atleast_1d(values.sum(axis=-1))
    raise ValueError(
        f"probs sums to {sums[np.abs(sums - 1).argmax()]:.4g} over the classes in row {row}, "
        "not to 1; the classes must be the last axis, after a softmax"
    )

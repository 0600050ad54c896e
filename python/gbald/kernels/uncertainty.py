"""Uncertainty scores from predicted probabilities."""

import functools
from typing import Literal

import numpy as np

from gbald import _core
from gbald._checks import as_floats, warn
from gbald._source import Source, as_source
from gbald._typing import Data, Floats, Indices
from gbald.kernels.runtime import Runtime, runtime

#: Each is higher for a more uncertain row; ``"margin"`` is 1 − the gap between the top two.
Measure = Literal["bald", "entropy", "margin", "variation_ratio"]


def bald_scores(probs: Data, *, n_threads: int | None = None) -> Floats:
    """Score rows by BALD: the entropy of the mean prediction less the mean entropy, in nats.

    It makes one pass over ``probs``, which may be larger than memory, as in ``select``.

    Args:
        probs: (N rows, K draws, C classes) probabilities, always in that order, such as
            ``gbald.deep`` gives. One column is read as a sigmoid output: p and 1 − p.
        n_threads: As in ``knn``.

    Returns:
        (N,) float64 scores, never negative. Identical draws give 0, with a warning if that
        holds for every row.

    Example:
        >>> bald_scores([[[0.1, 0.9], [0.9, 0.1]]]).round(3).tolist()
        [0.368]
    """
    with runtime(n_threads) as run:
        draws = open_probs(probs)
        require_draws(draws)
        scores = uncertainty(draws, "bald", run)
        warn_if_inactive(draws, scores)
        return scores


class StreamedProbs:
    """Probabilities that are read in blocks. Their values are checked as they are scored."""

    def __init__(self, source: Source) -> None:
        self.source, self.passes = source, 0
        self.shape = (len(source), *as_probs(np.empty((0, *source.shape[1:]))).shape[1:])
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Indices) -> Floats:
        self.passes += not self.source.random_access
        return as_probs(self.source[rows])


Probs = Floats | StreamedProbs


def open_probs(probs: Data) -> Probs:
    """``as_probs``, or their stream if they are not in memory."""
    source = as_source(probs)
    return as_probs(probs) if source is None else StreamedProbs(source)


def as_probs(probs: Data) -> Floats:
    """``probs`` as (N, C) or (N, K, C), with C ≥ 2. Its values are not yet checked."""
    array = as_floats(probs, "probs")
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        raise ValueError(
            "probs must be (rows, classes) or (rows, draws, classes), "
            f"but its shape is {array.shape}"
        )
    if array.dtype == np.float16:
        array = array.astype(np.float32)
    if array.shape[-1] == 1:
        array = np.concatenate([1 - array, array], axis=-1)
    return array


def check_probs(probs: Floats, run: Runtime) -> None:
    _raise_for_row(probs, _core.first_bad_prediction(_with_draws(probs), run))


def require_draws(probs: Probs) -> None:
    if probs.ndim != 3:
        raise ValueError(
            "BALD compares several draws, so probs must be (rows, draws, classes), but its shape "
            f"is {probs.shape}; stack MC-dropout or ensemble outputs on axis 1, or use 'margin'"
        )


def warn_if_inactive(draws: Probs, scores: Floats) -> None:
    """Warn if no row's draws differ, given their BALD scores."""
    if len(scores) and not scores.any():
        warn(
            f"the {draws.shape[1]} draw(s) in probs are identical, so BALD is 0 for every row; "
            "dropout looks inactive"
        )


def uncertainty(probs: Probs, measure: Measure, run: Runtime) -> Floats:
    """Check and score (N, C) or (N, K, C) probabilities in one pass. Draws are averaged."""
    if not isinstance(probs, StreamedProbs):
        return _score_block(measure, run, probs, 0, None)[0][0]
    source = probs.source
    step = functools.partial(_score_block, measure, None if source.distributed else run)
    scores, _ = source.scan(step, [True] * source.n_blocks, list.__add__)
    probs.passes += 1
    return np.concatenate(scores or [np.empty(0)])


def _score_block(
    measure: Measure, run: Runtime | None, block: Floats, first_row: int, part: object
) -> tuple[list[Floats], None]:
    probs = as_probs(block)
    scores, bad_row = _core.uncertainty(_with_draws(probs), measure, run or Runtime(1))
    _raise_for_row(probs, bad_row, first_row)
    return [scores], None


def _with_draws(probs: Floats) -> Floats:
    return probs if probs.ndim == 3 else probs[:, None, :]


def _raise_for_row(probs: Floats, row: int, first_row: int = 0) -> None:
    if row < 0:
        return
    values, row = probs[row], first_row + row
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

"""Uncertainty scores from predicted probabilities."""

from typing import Literal

import numpy as np

from gbald import _core
from gbald._checks import as_floats, warn
from gbald._typing import Data, Floats
from gbald.kernels.runtime import Runtime, runtime

#: Each is higher for a more uncertain row; ``"margin"`` is 1 − the gap between the top two.
Measure = Literal["bald", "entropy", "margin", "variation_ratio"]


def bald_scores(probs: Data, *, n_threads: int | None = None) -> Floats:
    """Score rows by BALD: the entropy of the mean prediction less the mean entropy, in nats.

    It makes one pass over ``probs``.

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
        draws = as_probs(probs)
        require_draws(draws)
        scores = uncertainty(draws, "bald", run)
        warn_if_inactive(draws, scores)
        return scores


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


def require_draws(probs: Floats) -> None:
    if probs.ndim != 3:
        raise ValueError(
            "BALD compares several draws, so probs must be (rows, draws, classes), but its shape "
            f"is {probs.shape}; stack MC-dropout or ensemble outputs on axis 1, or use 'margin'"
        )


def warn_if_inactive(draws: Floats, scores: Floats) -> None:
    """Warn if no row's draws differ. ``scores`` are BALD scores, which rule that out quickly."""
    if len(draws) and not scores.any() and all((row == row[0]).all() for row in draws):
        warn(
            f"the {draws.shape[1]} draw(s) in probs are identical, so BALD is 0 for every row; "
            "dropout looks inactive"
        )


def uncertainty(probs: Floats, measure: Measure, run: Runtime) -> Floats:
    """Check and score (N, C) or (N, K, C) probabilities in one pass. Draws are averaged."""
    scores, bad_row = _core.uncertainty(_with_draws(probs), measure, run)
    _raise_for_row(probs, bad_row)
    return scores


def _with_draws(probs: Floats) -> Floats:
    return probs if probs.ndim == 3 else probs[:, None, :]


def _raise_for_row(probs: Floats, row: int) -> None:
    if row < 0:
        return
    values = probs[row]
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

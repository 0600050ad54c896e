"""Scores and batches from predicted probabilities."""

import numpy as np

from gbald._checks import as_seed, clamp_picks
from gbald._selection import Selection, with_info
from gbald._typing import Data, Device, Floats
from gbald._warnings import warn
from gbald.kernels.padding import refuse_padded
from gbald.kernels.points import check_disagreement, open_probs, runtime


def bald_scores(probs: Data, *, n_threads: int | None = None, device: Device = None) -> Floats:
    """Score rows by BALD: the entropy of the mean prediction less the mean entropy, in nats.

    It makes one pass over ``probs``, which may be larger than memory, as in ``select``.

    Args:
        probs: (N rows, K draws, C classes) probabilities, always in that order, such as
            ``gbald.deep`` gives. One column is read as a sigmoid output: p and 1 − p.
        n_threads, device: As in ``knn``.

    Returns:
        (N,) float64 scores, never negative. Identical draws give 0, with a warning if that
        holds for every row.

    Example:
        >>> bald_scores([[[0.1, 0.9], [0.9, 0.1]]]).round(3).tolist()
        [0.368]
    """
    refuse_padded(probs)
    with runtime(n_threads, device=device) as run:
        scores = open_probs(probs, run).bald_scores()
    if len(scores) and not scores.any():
        warn("the draws in probs are identical, so BALD is 0 for every row; dropout looks inactive")
    return scores


def batch_bald(
    probs: Data,
    n: int,
    *,
    n_samples: int = 10_000,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
    device: Device = None,
) -> Selection:
    """Greedily pick the ``n`` rows whose labels jointly say most about the model.

    This is BatchBALD (Kirsch, van Amersfoort and Gal, 2019).
    A step is exact while the picks so far have at most ``n_samples`` label configurations; later
    steps draw that many. Each costs O(N K C n_samples). The joint score cannot pass log K, so a
    long batch needs many draws.

    Args:
        probs: (N rows, K draws, C classes), with draw k from the same model (the same dropout
            masks) for every row, as ``gbald.deep`` gives.
        n: How many to pick.
        n_samples: Label configurations kept, at most ten million.
        seed, n_threads, progress, device: As in ``knn``.

    Returns:
        Picks scored by the mutual information of the batch up to each, in nats. ``info`` holds
        ``exact_steps`` and ``sampled``.

    Example:
        >>> twice, other = [[1, 0], [1, 0], [0, 1], [0, 1]], [[1, 0], [0, 1], [1, 0], [0, 1]]
        >>> batch_bald([twice, twice, other], 2).indices.tolist()
        [0, 2]
    """
    refuse_padded(probs)
    with runtime(n_threads, progress, "BatchBALD", device) as run:
        draws = open_probs(probs, run, stream=False)
        rows = np.arange(len(check_disagreement(draws.bald_scores())))
        picks = draws.joint_picks(rows, clamp_picks(n, len(rows)), n_samples, as_seed(seed))
    return with_info(picks, **run.info)

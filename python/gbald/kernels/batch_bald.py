"""BatchBALD (Kirsch, van Amersfoort and Gal, 2019)."""

import numpy as np

from gbald import _core
from gbald._checks import as_count, as_seed, clamp_picks
from gbald._selection import Selection
from gbald._typing import Data, Floats, Indices
from gbald.kernels.runtime import Runtime, runtime
from gbald.kernels.uncertainty import as_probs, require_draws, uncertainty, warn_if_inactive

#: The table of label configurations holds n_samples × K numbers; this keeps it within reason.
MAX_SAMPLES = 10_000_000


def batch_bald(
    probs: Data,
    n: int,
    *,
    n_samples: int = 10_000,
    seed: int = 0,
    n_threads: int | None = None,
    progress: bool = False,
) -> Selection:
    """Greedily pick the ``n`` rows whose labels jointly say most about the model.

    A step is exact while the picks so far have at most ``n_samples`` label configurations; later
    steps draw that many. Each costs O(N K C n_samples). The joint score cannot pass log K, so a
    long batch needs many draws.

    Args:
        probs: (N rows, K draws, C classes), with draw k from the same model (the same dropout
            masks) for every row, as ``gbald.deep`` gives.
        n: How many to pick.
        n_samples: Label configurations kept, at most ten million.
        seed, n_threads, progress: As in ``knn``.

    Returns:
        Picks scored by the mutual information of the batch up to each, in nats. ``info`` holds
        ``exact_steps`` and ``sampled``.

    Example:
        >>> twice, other = [[1, 0], [1, 0], [0, 1], [0, 1]], [[1, 0], [0, 1], [1, 0], [0, 1]]
        >>> batch_bald([twice, twice, other], 2).indices.tolist()
        [0, 2]
    """
    with runtime(n_threads, progress, "BatchBALD") as run:
        draws = as_probs(probs)
        require_draws(draws)
        warn_if_inactive(draws, uncertainty(draws, "bald", run))
        count = clamp_picks(n, len(draws))
        return joint_picks(draws, np.arange(len(draws)), count, n_samples, as_seed(seed), run)


def check_samples(n_samples: int) -> int:
    if as_count(n_samples, "n_samples", 1) > MAX_SAMPLES:
        raise ValueError(f"n_samples must be at most {MAX_SAMPLES:,}, not {n_samples:,}")
    return int(n_samples)


def joint_picks(
    draws: Floats, rows: Indices, n: int, n_samples: int, seed: int, run: Runtime
) -> Selection:
    """BatchBALD among ``rows`` of checked draws. Its indices are positions in ``rows``."""
    picks, scores, exact = _core.batch_bald(draws, rows, n, check_samples(n_samples), seed, run)
    return Selection(picks, scores, {"exact_steps": exact, "sampled": exact < n})

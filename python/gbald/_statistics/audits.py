"""A sample of a model's guesses for people to check, and the accuracy that it shows.

Rows that the model doubts are drawn more often, and each of them then counts for less (Zrnic and
Candès 2024, arXiv:2403.03208). So the estimate is unbiased however wrong the model's confidence is.
The rows are sorted by confidence and cut into groups (strata), and one row is drawn from each. The
interval is Jeffreys', on the effective sample size.
"""

import numpy as np

from gbald._checks import as_count, as_row_values, as_seed, clamp_picks
from gbald._random import row_uniforms
from gbald._selection import Selection, no_picks
from gbald._statistics.inputs import as_level, as_outcomes
from gbald._statistics.intervals import Estimate, estimate_share
from gbald._typing import Data, Floats
from gbald.kernels import open_probs

#: This share of an audit is spread evenly. With less, intervals on 30 rows cover too rarely when
#: the confidence is useless, and they are no shorter when it is good.
_EVEN_SHARE = 0.6


def audit(probs: Data, n: int, *, seed: int = 0) -> Selection:
    """Draw ``n`` rows whose labels will show how accurate a model is on all of them.

    Args:
        probs: (N, C) or (N, K draws, C) probabilities, of which the likeliest class is the guess;
            or (N,) confidences from 0 to 1, such as a language model states. They need not be
            calibrated. Leave out the rows that the model was trained on.
        n: How many to draw. If there are fewer, all are returned with a warning.
        seed: The same input and seed give the same rows.

    Returns:
        Rows in random order, so that ``sample[:k]`` is a fair sample too. Their ``scores`` are the
        probabilities with which they were drawn.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> sure = rng.uniform(0.8, 1, size=5000)
        >>> is_right = rng.random(5000) < sure
        >>> sample = audit(sure, 200)
        >>> accuracy = estimate_accuracy(sample, is_right[sample])
        >>> bool(accuracy.low < is_right.mean() < accuracy.high)
        True
    """
    as_count(n, "n", 1)
    sureness = _sureness(probs)
    return draw_audit(sureness, clamp_picks(n, len(sureness)), as_seed(seed))


def _sureness(probs: Data) -> Floats:
    is_flat = len(probs.shape) == 1 if hasattr(probs, "shape") else _is_flat_list(probs)
    if not is_flat:
        return 1 - open_probs(probs).scores("variation_ratio")
    values = as_row_values(probs, "probs")
    if values.max(initial=0) > 1:
        row = values.argmax()
        raise ValueError(f"a confidence in probs must be at most 1, but row {row} is {values[row]}")
    return values


def _is_flat_list(probs: Data) -> bool:
    return isinstance(probs, list | tuple) and not (probs and np.ndim(probs[0]))


def draw_audit(sureness: Floats, n: int, seed: int, *, evenly: bool = False) -> Selection:
    """Sort the rows by ``sureness``, cut them into ``n`` strata, and draw one row from each.

    Strata of doubtful rows are smaller, so those rows are drawn more often, unless ``evenly``.
    """
    if not n:
        return no_picks()
    size = len(sureness)
    order = np.lexsort((row_uniforms(seed, np.arange(size), "audit ties"), sureness))
    chance = sureness[order].astype(np.float64).clip(0, 1)
    doubt = np.sqrt(chance * (1 - chance))
    even_share = 1 if evenly else _EVEN_SHARE
    weights = even_share + (1 - even_share) * doubt / (doubt.mean() or 1)
    # Every stratum gets the same total weight. A row belongs to the one that holds its middle.
    mass = np.cumsum(weights)
    strata = np.arange(n)
    starts = np.searchsorted(mass - np.diff(mass, prepend=0) / 2, strata * (mass[-1] / n))
    # Move the starts apart where needed, so that no stratum is empty.
    starts = np.maximum.accumulate(np.minimum(starts - strata, size - n)) + strata
    sizes = np.diff(starts, append=size)
    drawn = order[starts + (row_uniforms(seed, strata, "audit") * sizes).astype(np.int64)]
    shuffled = np.argsort(row_uniforms(seed, strata, "audit order"))
    drawn.flags.writeable = False
    info = {"strata": drawn, "least_inclusion": 1 / int(sizes.max())}
    return Selection(drawn[shuffled], 1 / sizes[shuffled], info)


def estimate_accuracy(sample: Selection, correct: Data, *, confidence: float = 0.95) -> Estimate:
    """Estimate a model's accuracy on every row that was passed to ``audit``.

    Args:
        sample: What ``audit`` returned, or its first rows.
        correct: For each row of ``sample``, in its order, whether the model's guess was right.
        confidence: How often the interval is to hold the true accuracy.

    Returns:
        The estimate as ``value``, and its interval as ``low`` and ``high``.
    """
    if not isinstance(sample, Selection) or "strata" not in sample.info:
        raise TypeError(
            "sample must be the result of gbald.audit: rows that were chosen in another way "
            "would give a biased accuracy"
        )
    level, outcomes = as_level(confidence, "confidence"), as_outcomes(correct, "correct")
    if len(outcomes) != len(sample) or not len(sample):
        raise ValueError(
            f"correct must have one value for each row of sample, which has {len(sample)}, but "
            f"it has {len(outcomes)}; if only the first k are labelled, pass sample[:k]"
        )
    strata = sample.info["strata"]
    by_row = np.argsort(strata)
    places = by_row[np.searchsorted(strata, sample.indices, sorter=by_row)]
    hits, is_back = np.zeros((2, len(strata)), bool)
    inclusion = np.ones(len(strata))
    hits[places], is_back[places] = outcomes, True
    inclusion[places] = sample.scores * (len(sample) / len(strata))
    return estimate_share(hits, inclusion, level, is_back)

"""When a search for a rare class may stop (Callaghan and Müller-Hansen 2020, Syst Rev 9:273)."""

import bisect

import numpy as np

from gbald._checks import as_count, check_row_count
from gbald._statistics.inputs import as_outcomes, as_recall
from gbald._typing import Array, Data


def recall_test(relevant: Data, n_rows: int, *, recall: float = 0.95) -> float:
    """Test whether a search has still found less than ``recall`` of the relevant rows.

    The rows read last are treated as random draws from those that were left. That is cautious as
    long as the order of reading is no worse than random. It can be worse for rows that the ranking
    cannot judge, such as records without an abstract, so read those in any case.

    Args:
        relevant: 0 or 1 for each row read, in the order of reading.
        n_rows: The number of rows, read or not.
        recall: The share of the relevant rows that is to be found.

    Returns:
        A p-value. Below 0.05, stop with 95% confidence.

    Example:
        >>> round(recall_test([1] * 40 + [0] * 660, 1000), 3)
        0.03
    """
    outcomes = as_outcomes(relevant, "relevant")
    if as_count(n_rows, "n_rows") < len(outcomes):
        raise ValueError(f"n_rows is {n_rows}, but relevant says that {len(outcomes)} were read")
    check_row_count(n_rows, "the search")
    return _p_value(np.flatnonzero(outcomes), len(outcomes), int(n_rows), as_recall(recall))


def _p_value(hits: Array, read: int, n_rows: int, recall: float, below: float = 1.0) -> float:
    """Return the p-value for relevant rows at the positions ``hits`` among the ``read`` ones.

    A caller that only compares it with a level passes that as ``below``, which saves time. A result
    above that level may then be too high.
    """
    from scipy.stats import hypergeom

    found, unread = len(hits), n_rows - read
    # Recall is short of its goal only if at least this many relevant rows are unread.
    missed = np.floor(found / recall + 1) - found
    if missed > unread:
        return 0.0
    # For each k, take the longest run of rows at the end that holds only k relevant ones. The
    # p-value is the lowest chance that a random draw of that length would hold so few.
    lengths = read - 1 - np.r_[hits[::-1], -1]
    held = np.arange(found + 1)
    if below <= 0.5:  # A run that holds its expected number or more has a chance of 0.5 or more.
        is_poor = held * unread < missed * lengths
        lengths, held = lengths[is_poor], held[is_poor]
    return float(hypergeom.cdf(held, unread + lengths, missed + held, lengths).min(initial=1))


def assured_recall(outcomes: Array, n_rows: int, confidence: float) -> float:
    """Return the highest recall, in whole percent, that the test accepts at this confidence."""
    hits, level = np.flatnonzero(outcomes), 1 - confidence

    def fails(percent: int) -> bool:
        return _p_value(hits, len(outcomes), n_rows, percent / 100, level) >= level

    return bisect.bisect(range(1, 101), False, key=fails) / 100


def misses_to_stop(outcomes: Array, n_rows: int, recall: float, confidence: float) -> int:
    """Return how many more rows must be read, none of them relevant, for the test to pass."""
    hits, level = np.flatnonzero(outcomes), 1 - confidence

    def passes(read: int) -> bool:
        return _p_value(hits, read, n_rows, recall, level) < level

    return bisect.bisect(range(len(outcomes), n_rows), False, key=passes)

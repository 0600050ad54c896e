"""How many of a model's surest guesses can stand as labels, given audits of them.

If many of the first k guesses were wrong, an audit would rarely miss nearly all of them. To say how
rarely, go down the rows and bet on each wrong guess that the audit has not drawn it. With a stake
s, each wrong guess multiplies the winnings by 1 / (1 - s), and one that was drawn, with probability
p, also multiplies them by 1 - s / p. The bet is fair, so the winnings ever reach 1 / risk with a
probability of at most ``risk`` (Ville's inequality). That limits the number of wrong guesses for
every k at once, whatever the model's confidence is worth.

The winnings of several audits multiply. Each further audit is another chance to be lucky, so the
risk is divided among them.

This argument assumes independent draws, and audit sizes that are chosen in advance. Real audits are
stratified and their sizes are advised, so tests/benchmarks/test_trust.py checks them by simulation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbald._typing import Array, Floats, Indices

#: The stake, as a share of the largest possible. The surest guesses are rarely wrong, so a high
#: stake accepts the most.
_STAKE = 0.9
#: The shares of the risk for the first audit and for the first two. Later ones divide the rest.
_RISK_SHARES = (0.75, 0.17)


class AuditResult(NamedTuple):
    """One audit of the guesses. Rows are numbered from the surest guess down."""

    #: For each row, whether this audit could have drawn it.
    was_free: Array
    #: The drawn rows whose guess was not confirmed, and their probabilities of being drawn.
    caught: Indices
    chances: Floats
    #: The lowest such probability of any row.
    least_chance: float


class AuditedGuesses:
    """A model's guesses, the surest first, and what audits have found.

    Args:
        is_open: For each row, whether it still has no label and every audit could have drawn it.
        known_wrong: For each row, whether it has an answer that differs from the guess.
        audits: In the order in which they were drawn.
        max_error: The share of the accepted guesses that may be wrong.
        confidence: How often that is to hold.

    Attributes:
        accepted: The largest k for which at most ``max_error`` of the open rows among the first k
            are wrong.
    """

    def __init__(
        self,
        is_open: Array,
        known_wrong: Array,
        audits: Sequence[AuditResult],
        max_error: float,
        confidence: float,
    ) -> None:
        self._is_open, self._audits = is_open, audits
        self._max_error, self._risk = max_error, 1 - confidence
        # At each k, the logarithm of the winnings is gain × the wrong open rows + known.
        self._gain, self._known = 0.0, np.zeros(len(is_open))
        self.accepted = 0
        for number, audit in enumerate(audits, start=1):
            stake = _STAKE * audit.least_chance
            steps = np.where(known_wrong & audit.was_free, -np.log1p(-stake), 0)
            steps[audit.caught] += np.log1p(-stake / audit.chances)
            self._gain -= np.log1p(-stake)
            self._known += steps.cumsum()
            size = self._longest(self._gain, self._known, is_open.cumsum(), number)
            self.accepted = max(self.accepted, size)

    def _longest(self, gain: float, known: Floats, open_rows: Array, audits: int) -> int:
        """The largest k at which one wrong guess too many would have won too much."""
        if audits <= len(_RISK_SHARES):
            share = _RISK_SHARES[audits - 1]
        else:  # The fractions 1/2, 1/6, 1/12 and so on add up to 1.
            later = audits - len(_RISK_SHARES)
            share = (1 - sum(_RISK_SHARES)) / (later * (later + 1))
        most_wrong = np.floor((-np.log(share * self._risk) - known) / gain)
        is_safe = most_wrong <= self._max_error * open_rows
        return int(np.flatnonzero(is_safe).max(initial=-1)) + 1

    def helpful_audit(self, sureness: Floats) -> tuple[int, int] | None:
        """The size of a further audit that would help, and about how many rows it would accept.

        It assumes that the rows are drawn with equal chances, and that the guesses go on erring as
        they have. It is None if no audit would add to the accepted rows.

        Args:
            sureness: The model's probability that each guess is right.
        """
        open_rows = self._is_open.cumsum()
        caught = np.zeros(len(open_rows))
        for audit in self._audits:
            caught[audit.caught] += audit.least_chance / audit.chances
        # The number of wrong guesses that the model expects, corrected by what the audits caught.
        stated = np.cumsum(1 - sureness)
        sampled = sum(audit.least_chance for audit in self._audits)
        wrong = stated * (caught.cumsum() + 1) / (stated * sampled + 1)
        accepted = {}
        for size in _round_sizes(int(open_rows[-1])):
            chance = size / open_rows[-1]
            gain = self._gain - np.log1p(-_STAKE * chance)
            # Each wrong guess that it draws loses its bet, and becomes a known one.
            known = self._known + chance * wrong * (np.log1p(-_STAKE) + gain)
            known += np.log1p(-_STAKE)  # The advice should survive one more than is expected.
            longest = self._longest(gain, known, open_rows * (1 - chance), len(self._audits) + 1)
            accepted[size] = round(self._is_open[:longest].sum() * (1 - chance))
        now = int(self._is_open[: self.accepted].sum())
        most = max(accepted.values(), default=0)
        if most <= now:
            return None
        # The smallest audit that brings nearly all that any would.
        return next(pair for pair in accepted.items() if pair[1] >= now + 0.9 * (most - now))


def _round_sizes(below: int) -> list[int]:
    """20, 30, 50, 70, 100, 150, 200 and so on."""
    sizes = (step * 10**power for power in range(9) for step in (20, 30, 50, 70, 100, 150))
    return [size for size in sizes if size < below]

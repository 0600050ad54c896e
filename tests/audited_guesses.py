"""Simulated audits of a model's guesses, as ``export --accept`` judges them."""

import numpy as np

from gbald._statistics import AuditedGuesses, AuditResult, draw_audit


class Audits:
    """Audits of guesses whose confidence ``sure`` is falling."""

    def __init__(self, sure, is_wrong, seed, max_error=0.05, confidence=0.95):
        self.sure, self.is_wrong, self.seed = sure, is_wrong, seed
        self.limits, self.results, self.is_open = (
            (max_error, confidence),
            [],
            np.ones(len(sure), bool),
        )

    def add(self, size):
        """Draw a further audit, and return what all of them show."""
        free = np.flatnonzero(self.is_open)
        sample = draw_audit(
            self.sure[free], size, 100 * self.seed + len(self.results), evenly=bool(self.results)
        )
        rows = free[sample.indices]
        caught, least = self.is_wrong[rows], sample.info["least_inclusion"]
        self.results.append(
            AuditResult(self.is_open.copy(), rows[caught], sample.scores[caught], least)
        )
        self.is_open[rows] = False
        known_wrong = self.is_wrong & ~self.is_open
        self.judged = AuditedGuesses(self.is_open, known_wrong, self.results, *self.limits)
        return self.judged

    def outcome(self):
        """The share of the open rows that is accepted, and whether that breaks the bound."""
        size = self.judged.accepted
        wrong = self.is_wrong[:size][self.is_open[:size]]
        return len(wrong) / self.is_open.sum(), wrong.sum() > self.limits[0] * len(wrong)

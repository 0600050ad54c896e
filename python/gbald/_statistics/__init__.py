"""What labels can say about a model, a search and the people who gave them.

Everything here works on plain arrays, and knows nothing of campaigns or of the built-in model.

- ``audits`` draws a random sample of rows, and ``intervals`` makes estimates from one.
- ``acceptance`` bounds the errors among a model's surest guesses, from audits of them.
- ``spot_checks`` bounds the errors of a whole set whose guesses are tested at random.
- ``recall`` says when a search may stop.
- ``votes`` settles the rows on which labellers disagree.

SciPy is imported inside functions, to keep ``import gbald`` quick.
"""

from gbald._statistics.acceptance import AuditedGuesses, AuditResult
from gbald._statistics.audits import audit, draw_audit, estimate_accuracy
from gbald._statistics.inputs import as_level, as_recall
from gbald._statistics.intervals import Estimate, estimate_mean, estimate_share
from gbald._statistics.recall import assured_recall, misses_to_stop, recall_test
from gbald._statistics.spot_checks import RISK, catches_allowed, choose_rate
from gbald._statistics.votes import (
    Consensus,
    Votes,
    class_agreement,
    number_agreement,
    settle_classes,
    settle_numbers,
)

__all__ = [
    "RISK",
    "AuditResult",
    "AuditedGuesses",
    "Consensus",
    "Estimate",
    "Votes",
    "as_level",
    "as_recall",
    "assured_recall",
    "audit",
    "catches_allowed",
    "choose_rate",
    "class_agreement",
    "draw_audit",
    "estimate_accuracy",
    "estimate_mean",
    "estimate_share",
    "misses_to_stop",
    "number_agreement",
    "recall_test",
    "settle_classes",
    "settle_numbers",
]

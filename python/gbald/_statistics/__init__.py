"""What labels can say about a model, a search and the people who gave them.

Everything here works on plain arrays, and knows nothing of campaigns or of the built-in model.
``audits`` draws a sample, ``intervals`` estimates from one, and ``acceptance`` turns one into a
bound on the errors among a model's surest guesses. ``recall`` says when a search may stop, and
``votes`` settles disagreements. SciPy is imported late, to keep ``import gbald`` quick.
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

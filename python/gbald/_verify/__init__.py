"""Checking a model's labels, so that at most a stated share of the finished set is wrong.

``ranking`` learns from people's answers which guesses to trust, and ``checking`` decides which rows
people must label. The bound rests on ``checking`` and on ``gbald._statistics`` alone: a poor
ranking costs labels, and cannot break it. ``Verifier`` joins the two in memory, and a campaign does
the same with its stored answers.
"""

from gbald._verify.checking import Check, Plan
from gbald._verify.confidence import read_confidence
from gbald._verify.ranking import NONE, Ranker, Ranking
from gbald._verify.verifier import Verifier

__all__ = ["NONE", "Check", "Plan", "Ranker", "Ranking", "Verifier", "read_confidence"]

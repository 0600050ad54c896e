"""Any strategies on any data under one protocol, and the small study of ``gbald demo``."""

from gbald.experiments._league.demo import demo_curves, demo_table
from gbald.experiments._league.league import STRATEGIES, best_sought, run_league

__all__ = ["STRATEGIES", "best_sought", "demo_curves", "demo_table", "run_league"]

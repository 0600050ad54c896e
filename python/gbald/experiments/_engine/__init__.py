"""One loop, one runner and the saved results.

A study is a list of runs. A run is a recipe, which makes a ``Problem`` from a seed, and a plan,
which yields rounds; ``Simulation`` is the usual plan. A run is saved under a hash of the class
names and settings of both, so a class may move between modules but must keep its name and fields.
"""

from gbald.experiments._engine.describe import describe
from gbald.experiments._engine.loop import Simulation, strategy_name, target_of
from gbald.experiments._engine.measures import DIRECTIONS, MEASURES, search_scoring
from gbald.experiments._engine.models import (
    is_module,
    is_network,
    own_model,
    scorer_named,
)
from gbald.experiments._engine.problem import Problem
from gbald.experiments._engine.recipes import Images, one_per_class, principal_components
from gbald.experiments._engine.runner import Declaration, Plan, Run, Study, grid, run_study
from gbald.experiments._engine.saved import Results, SavedRun, load_results
from gbald.experiments._engine.simulate import as_targets, simulate

__all__ = [
    "DIRECTIONS",
    "MEASURES",
    "Declaration",
    "Images",
    "Plan",
    "Problem",
    "Results",
    "Run",
    "SavedRun",
    "Simulation",
    "Study",
    "as_targets",
    "describe",
    "grid",
    "is_module",
    "is_network",
    "load_results",
    "one_per_class",
    "own_model",
    "principal_components",
    "run_study",
    "scorer_named",
    "search_scoring",
    "simulate",
    "strategy_name",
    "target_of",
]

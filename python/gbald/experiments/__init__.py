"""Simulated studies: the active-learning loop, and the experiments of the two papers."""

from gbald.experiments._curve import LearningCurve, plot_curves
from gbald.experiments._league import run_league
from gbald.experiments._loop import simulate
from gbald.experiments._papers import experiment_names, run_experiment
from gbald.experiments._report import write_report
from gbald.experiments._store import Results, load_results

__all__ = [
    "LearningCurve",
    "Results",
    "experiment_names",
    "load_results",
    "plot_curves",
    "run_experiment",
    "run_league",
    "simulate",
    "write_report",
]

"""Simulated studies: the active-learning loop, and the experiments of the two papers.

``_engine`` runs and saves studies, ``_papers`` and ``_league`` declare them, and ``_reports`` reads
what was saved. The names that ``__all__`` leaves out are for the command line.
"""

from gbald.experiments._curve import LearningCurve, plot_curves
from gbald.experiments._engine import Results, load_results, simulate
from gbald.experiments._engine import is_module as is_module
from gbald.experiments._league import STRATEGIES as STRATEGIES
from gbald.experiments._league import best_sought as best_sought
from gbald.experiments._league import demo_curves as demo_curves
from gbald.experiments._league import demo_table as demo_table
from gbald.experiments._league import run_league
from gbald.experiments._papers import declare as declare
from gbald.experiments._papers import experiment_names, run_experiment
from gbald.experiments._papers import results_folder as results_folder
from gbald.experiments._reports import league_tables as league_tables
from gbald.experiments._reports import settings_table as settings_table
from gbald.experiments._reports import status as status
from gbald.experiments._reports import tables_of as tables_of
from gbald.experiments._reports import write_report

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

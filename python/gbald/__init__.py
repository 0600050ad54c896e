"""Choose which rows of a large unlabelled pool to pay to label.

>>> import numpy as np, gbald
>>> X = np.random.default_rng(0).normal(size=(500, 8))
>>> len(gbald.select(X, 10))
10
"""

import importlib
from typing import TYPE_CHECKING, Any

from gbald import strategies
from gbald._budget import Budget
from gbald._fit import Model, fit, load_model
from gbald._select import select
from gbald._selection import Selection
from gbald._source import open_source
from gbald._statistics import audit, estimate_accuracy, recall_test
from gbald._verify import Verifier
from gbald.kernels import (
    Clustering,
    Duplicates,
    NeighborIndex,
    Neighbors,
    bald_scores,
    batch_bald,
    boundary_points,
    ellipsoid_coreset,
    facility_location,
    find_duplicates,
    k_centers,
    kmeans,
    knn,
    pairwise_distances,
    tour_scores,
)
from gbald.strategies import strategy_names

__version__ = "0.3.0"

if TYPE_CHECKING:
    from gbald.campaign import Campaign

__all__ = [
    "Budget",
    "Campaign",
    "Clustering",
    "Duplicates",
    "Model",
    "NeighborIndex",
    "Neighbors",
    "Selection",
    "Verifier",
    "audit",
    "bald_scores",
    "batch_bald",
    "boundary_points",
    "ellipsoid_coreset",
    "estimate_accuracy",
    "facility_location",
    "find_duplicates",
    "fit",
    "k_centers",
    "kmeans",
    "knn",
    "load_model",
    "open_source",
    "pairwise_distances",
    "recall_test",
    "select",
    "strategies",
    "strategy_names",
    "tour_scores",
]


def __getattr__(name: str) -> Any:
    """Import the upper layers on first use, so that ``import gbald`` stays quick."""
    if name == "Campaign":
        return importlib.import_module("gbald.campaign").Campaign
    if name in ("campaign", "datasets", "deep", "experiments", "geometry", "integrations", "io"):
        return importlib.import_module(f"gbald.{name}")
    raise AttributeError(f"module 'gbald' has no attribute {name!r}")

"""The public kernels, which ``gbald`` exports, and the searches that strategies share.

A kernel checks its arguments, opens its input as ``Points`` or ``Probs``, and is written in their
methods alone. Where the data is and what computes on it is the business of ``points/``.
"""

from gbald.kernels.allowance import UNLIMITED, Allowance, open_budget
from gbald.kernels.boundary import boundary_points, check_shares, rank_at
from gbald.kernels.clustering import kmeans
from gbald.kernels.coverage import (
    budget_radius,
    cover,
    cover_by_items,
    draw_sample,
    expect_sampling,
    fill_by_farthest,
    weighted_rows_first,
)
from gbald.kernels.distances import pairwise_distances
from gbald.kernels.duplicates import Duplicates, find_duplicates
from gbald.kernels.ellipsoid import DEFAULT_CENTERS, CoresetSettings, coreset, ellipsoid_coreset
from gbald.kernels.facility import facility_location
from gbald.kernels.index import NeighborIndex
from gbald.kernels.maxmin import farthest_first, k_centers
from gbald.kernels.neighbors import knn, tour_scores
from gbald.kernels.padding import PADDING_ADVICE, refuse_padded
from gbald.kernels.points import (
    Clustering,
    Measure,
    Metric,
    Neighbors,
    Points,
    Probs,
    Runtime,
    check_device,
    check_disagreement,
    check_samples,
    metric_named,
    open_beside,
    open_points,
    open_probs,
    probs_at,
    runtime,
    set_simd_level,
    simd_level,
    simd_levels,
    thread_count,
)
from gbald.kernels.uncertainty import bald_scores, batch_bald

__all__ = [
    "DEFAULT_CENTERS",
    "PADDING_ADVICE",
    "UNLIMITED",
    "Allowance",
    "Clustering",
    "CoresetSettings",
    "Duplicates",
    "Measure",
    "Metric",
    "NeighborIndex",
    "Neighbors",
    "Points",
    "Probs",
    "Runtime",
    "bald_scores",
    "batch_bald",
    "boundary_points",
    "budget_radius",
    "check_device",
    "check_disagreement",
    "check_samples",
    "check_shares",
    "coreset",
    "cover",
    "cover_by_items",
    "draw_sample",
    "ellipsoid_coreset",
    "expect_sampling",
    "facility_location",
    "farthest_first",
    "fill_by_farthest",
    "find_duplicates",
    "k_centers",
    "kmeans",
    "knn",
    "metric_named",
    "open_beside",
    "open_budget",
    "open_points",
    "open_probs",
    "pairwise_distances",
    "probs_at",
    "rank_at",
    "refuse_padded",
    "runtime",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "thread_count",
    "tour_scores",
    "weighted_rows_first",
]

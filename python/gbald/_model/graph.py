"""The graph part: labels spread along the neighbours of a sample of the unlabelled pool.

With S the symmetrically normalised weights of the nodes' neighbours, (I − 0.997 S)⁻¹ (Zhou et al.
2004), scaled to a unit diagonal, is the covariance of a Gaussian process on the nodes. Any row,
labelled or new, is a weighted mean of its nearest nodes, so the graph depends on no label.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gbald._model.columns import table_columns
from gbald._model.parts import Baseline, Fitted, Inputs, Stored, Training, cross_validate
from gbald._model.ridge import centres_of, fit_ridge
from gbald._model.rows import (
    Matrix,
    Rows,
    count,
    first_copies,
    nearest,
    remembered,
    take,
)
from gbald._model.scaling import dense_columns, fit_scaling
from gbald._model.threads import one_thread
from gbald._random import sample_rows
from gbald._tasks import Task
from gbald._typing import Floats, Indices

MOST_NODES, NEIGHBOURS = 3000, 15
#: How far labels spread, and how far a label may be from its node's value.
REACH, NOISE = 0.997, 0.1
#: An edge weighs exp(−SHARPNESS d² / (r r′)), where r and r′ are the radii of its ends.
SHARPNESS = 6.0
#: An edge that only one end has counts for this share, which keeps hubs from joining classes.
ONE_SIDED = 0.03

_LEAST_NODES, _MOST_CELLS = 500, 1 << 23


@dataclass(frozen=True)
class Nodes:
    """The points to which rows are attached.

    Attributes:
        radii: The distance from each point to the last of its neighbours.
        neighbours: To how many of the nearest points a row is attached.
    """

    points: Matrix
    radii: Floats
    neighbours: int
    sharpness: float = SHARPNESS

    def attach(self, features: Matrix, like: Rows) -> Matrix:
        """Return sparse (rows, nodes) weights that sum to 1. ``like`` is as in ``nearest``."""
        return self.attach_to(*nearest(self.points, self.neighbours, features, like))

    def attach_to(self, near: Indices, distances: Floats) -> Matrix:
        logs = self.log_weights(near, distances)
        weights = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-25))
        return _as_sparse(near, weights / weights.sum(axis=1, keepdims=True), len(self.radii))

    def log_weights(self, near: Indices, distances: Floats) -> Floats:
        own_radii = distances[:, -1:].clip(1e-12)
        return -self.sharpness * np.square(distances) / (own_radii * self.radii[near])

    def stored(self) -> Stored:
        return {
            "points": self.points,
            "radii": self.radii,
            "neighbours": self.neighbours,
            "sharpness": self.sharpness,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Nodes:
        neighbours, sharpness = int(stored["neighbours"]), float(stored["sharpness"])
        return cls(stored["points"], stored["radii"], neighbours, sharpness)


@dataclass(frozen=True)
class Graph:
    """A sample of distinct rows of the pool, linked to their neighbours.

    Attributes:
        rows: The row of the pool that each node is.
        attached: The nodes themselves, as ``Nodes.attach`` gives them.
        covariance: (nodes, nodes) How alike the labels of two nodes are expected to be.
        clustering: From 0 to 1, by how often a neighbour's neighbour is a neighbour. That is rare
            in noise, where the graph is of no use.
    """

    rows: Indices
    nodes: Nodes
    attached: Matrix
    covariance: Floats
    clustering: float


@remembered
def build_graph(rows: Rows, seed: int) -> Graph:
    listed = node_rows(rows, seed)
    points, columns = fit_scaling(rows, seed)(take(rows, listed)), table_columns(rows, seed)
    points = (points if columns is None else columns.squashed(points)).astype(np.float32)
    distinct = np.unique(first_copies(points))
    listed, points, size = listed[distinct], points[distinct], len(distinct)
    own, no_distance = np.arange(size)[:, None], np.zeros((size, 1))
    if size == 1:
        nodes = Nodes(points, np.ones(1), 1)
        return Graph(listed, nodes, nodes.attach_to(own, no_distance), np.ones((1, 1), "f4"), 0.0)
    # A small pool gets fewer neighbours, or they would reach across its classes.
    neighbours = int(np.clip(size**0.5 / 2, 1, NEIGHBOURS))
    near, distances = nearest(points, neighbours, None, rows)
    nodes = Nodes(points, distances[:, -1].clip(1e-12), neighbours)
    attached = nodes.attach_to(np.c_[own, near[:, :-1]], np.c_[no_distance, distances[:, :-1]])
    edges = _as_sparse(near, np.exp(nodes.log_weights(near, distances).clip(-25)), size)
    return Graph(listed, nodes, attached, _covariance(edges), _clustering(edges, neighbours))


def node_rows(rows: Rows, seed: int) -> Indices:
    """Return the rows of the pool from which the graph is built."""
    fitting = _MOST_CELLS // max(dense_columns(rows, seed), 1)
    size = min(max(fitting, _LEAST_NODES), MOST_NODES)
    return sample_rows(seed, np.arange(count(rows)), size)


def _clustering(edges: Matrix, neighbours: int) -> float:
    linked, size = edges.sign(), edges.shape[0]
    closed_triangles = (linked @ linked).multiply(linked).sum() / (size * neighbours) / neighbours
    by_chance = neighbours / size
    return float(np.clip((closed_triangles - by_chance - 0.08) / 0.15, 0, 1))


def _covariance(edges: Matrix) -> Floats:
    from scipy import sparse
    from scipy.linalg import lapack

    edges = edges.minimum(edges.T) + ONE_SIDED * edges.maximum(edges.T)
    by_degree = sparse.diags(np.asarray(edges.sum(axis=1)).ravel() ** -0.5)
    precision = sparse.eye(edges.shape[0]) - REACH * by_degree @ edges @ by_degree
    precision = precision.astype(np.float32).toarray()
    precision -= 1e-9  # A faint link between all nodes avoids subnormal numbers, which are slow.
    with one_thread():
        root = lapack.spotrf(precision.T, overwrite_a=True)[0]
        covariance = lapack.spotri(root, overwrite_c=True)[0].T
    covariance += np.tril(covariance, -1).T
    to_unit_diagonal = covariance.diagonal() ** -0.5
    covariance *= to_unit_diagonal
    covariance *= to_unit_diagonal[:, None]
    return covariance


def _as_sparse(near: Indices, weights: Floats, n_nodes: int) -> Matrix:
    from scipy.sparse import csr_matrix

    starts = np.arange(len(near) + 1) * near.shape[1]
    return csr_matrix((np.float32(weights).ravel(), near.ravel(), starts), (len(near), n_nodes))


@dataclass(frozen=True)
class GraphPart:
    """A value for each node. A row gets the weighted mean of the nodes that it is attached to."""

    kind: ClassVar[str] = "graph"

    values: Floats  # (nodes, C)
    baseline: Baseline

    def scores(self, inputs: Inputs) -> Floats:
        return self.baseline.scores(inputs.attached @ self.values, inputs)

    def stored(self) -> Stored:
        return {"values": self.values, "baseline": self.baseline.stored()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> GraphPart:
        return cls(stored["values"], Baseline.from_stored(stored["baseline"], task))


def fit_graph_part(training: Training, graph: Graph) -> Fitted:
    def fit(some: Training) -> GraphPart:
        baseline = Baseline.of(some)
        # Far from the labels the prior should decide, and the more so the surer it is.
        pull_to_zero = float(np.abs(baseline.prior_shift(some.inputs)).max(initial=0))
        residuals = baseline.residuals(some)
        centres = centres_of(residuals, some.is_fold)
        values = spread_labels(graph, some.inputs.attached, centres, residuals, pull_to_zero)
        return GraphPart(values, baseline)

    return cross_validate(fit, training)


def spread_labels(
    graph: Graph, attached: Matrix, centres: Indices, residuals: Floats, pull_to_zero: float
) -> Floats:
    """Return (nodes, C) values, from the ``residuals`` of labelled rows that are ``attached``.

    The mean of a Gaussian process fades to 0 far from all labels. It is therefore divided by the
    mean that labels of 1 would give. The result is a weighted mean of the labels, which holds to
    the end of a cluster. That mean also counts a label of 0, with the weight ``pull_to_zero``.
    """
    to_centres = np.ascontiguousarray((attached[centres] @ graph.covariance).T)
    targets = np.c_[residuals, np.ones(len(residuals), np.float32)]
    weights = fit_ridge(lambda some: attached[some] @ to_centres, centres, targets, NOISE)
    means = to_centres @ weights.astype(np.float32)
    values = means[:, :-1] / (np.abs(means[:, -1:]) + pull_to_zero + 1e-4)
    return values.clip(residuals.min(initial=0), residuals.max(initial=0))

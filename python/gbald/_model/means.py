"""Rebuilds the model on means of rows, so that it holds no row of the pool.

Two parts are made of rows: the graph's nodes are a sample of the pool, and the centres of the
smooth part are the labelled rows. Those rows are put into groups of five or more, and only the
groups' means are kept. Both parts are then fitted again on the means, to give the scores that they
gave before. This is the only form of the model that leaves ``fit``.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gbald._model import ridge
from gbald._model.graph import Graph, GraphPart, Nodes
from gbald._model.linear import PENALTY_C, LinearPart, Plane, fit_plane
from gbald._model.parts import Inputs, Part, Training
from gbald._model.rows import Matrix, Rows, first_copies, is_sparse, nearest, stack_rows
from gbald._model.smooth import GaussianProcess, SmoothPart, matern, stretched
from gbald._model.stacked import StackedModel, weighted_sum
from gbald._tasks import REGRESSION
from gbald._typing import Floats, Indices

#: A mean is of at least this many different rows, unless the pool has fewer.
GROUP_ROWS = 5
#: Sparse rows have at most this many means, since comparing them takes longer.
MOST_SPARSE_MEANS = 192

_MOST_LABELS = 3000
#: In the fits, a labelled row counts as this many unlabelled ones.
_LABEL_SHARE = 3.0
_LEAST_CENTRES = 256
_NEIGHBOURS = 8
#: A graph part with less weight is left out, and the smooth part makes up for it.
_LEAST_WEIGHT = 0.02
#: How strongly a node's value is held to the mean of the rows that are attached to it.
_NODE_PENALTY = 0.1
_KERNEL_PENALTY = 1e-3
#: With more columns than this, descent is faster than solving the normal equations.
_MOST_SOLVED_COLUMNS = 1024


def on_means(
    model: StackedModel, graph: Graph, training: Training, rows: Rows, seed: int
) -> StackedModel:
    """Return a model that predicts nearly the same, and holds no row."""
    labelled = training.inputs[np.arange(min(len(training), _MOST_LABELS))]
    features = stack_rows(graph.nodes.points, labelled.features.astype(np.float32))
    before = model.reader.with_prior(
        Inputs(features, stack_rows(graph.attached, labelled.attached))
    )
    shares = np.r_[np.ones(len(graph.rows)), np.full(len(labelled), _LABEL_SHARE)]
    on_nodes = ["graph", "prior"]
    wanted = _scores(model, ["smooth", *on_nodes], before)

    means, scatter = _group_means(features, _scores(model, on_nodes, before), rows)
    new, after = _attach_to_means(model, before, shares, means, rows)
    smooth = model.parts.get("smooth")
    if not isinstance(smooth, SmoothPart):
        return new

    # From here on the smooth part has weight 1, and fits all that the other parts leave.
    prior_share = model.weights["smooth"] * smooth.baseline.prior_share
    baseline = replace(smooth.baseline, prior_share=prior_share)
    left = wanted - _scores(new, on_nodes, after) - baseline.scores(np.zeros_like(wanted), after)
    n_centres = int(np.clip(2 * len(training), _LEAST_CENTRES, ridge.MOST_CENTRES))
    if model.reader.columns is None:
        # The means are too few to span many columns, so a linear term goes first.
        correction = LinearPart(_least_squares(features, left, shares))
        left -= correction.scores(after)
        new = _with_part(new, "correction", correction)
        n_centres = min(n_centres, max(means.shape[0], _LEAST_CENTRES))
    centres = _centres(means, scatter, min(n_centres, means.shape[0] + 4 * len(training)), seed)
    process = _process_on(centres, smooth.process, features, left / baseline.gain, shares)
    whitener = None if smooth.whitener is None else _whitener(process, labelled.features)
    return _with_part(new, "smooth", SmoothPart(process, baseline, whitener))


def _scores(model: StackedModel, names: list[str], inputs: Inputs) -> Floats:
    """Return the weighted sum of the scores of those of the named parts that the model has."""
    present = [name for name in names if name in model.parts]
    terms = ((model.weights[name], model.parts[name].scores(inputs)) for name in present)
    return weighted_sum(terms, (len(inputs), len(model.output.reserved)))


def _with_part(model: StackedModel, name: str, part: Part) -> StackedModel:
    return replace(model, parts=model.parts | {name: part}, weights=model.weights | {name: 1.0})


def _group_means(features: Matrix, scores: Floats, like: Rows) -> tuple[Matrix, Floats | None]:
    """Return the means of groups of different rows, and how far dense rows scatter around them.

    A group's rows are near each other and have similar ``scores``, so that few groups lie across
    the border of two classes.
    """
    from scipy import sparse

    distinct = np.unique(first_copies(features))
    features, scores = features[distinct], scores[distinct]
    scores = scores / (np.sqrt(scores.var(axis=0).sum()) + 1e-6)
    if is_sparse(features):
        size = max(GROUP_ROWS, -(-len(distinct) // MOST_SPARSE_MEANS))
        space = _sketch(features)
    else:
        size, space = GROUP_ROWS, features
    groups = group_rows(np.hstack([space, scores]), size, like)
    starts = np.arange(len(groups) + 1) * groups.shape[1]
    weights = np.full(groups.size, 1 / groups.shape[1], np.float32)
    means = sparse.csr_matrix((weights, groups.ravel(), starts), (len(groups), len(distinct)))
    means = means @ features
    if is_sparse(features):
        return means, None
    return means, (features[groups] - means[:, None]).std(axis=(0, 1))


def _sketch(features: Matrix, width: int = 256) -> Floats:
    """Fold sparse columns onto a few dense ones, with random signs, which keeps most distances."""
    from scipy import sparse

    rng, n_columns = np.random.default_rng(0), features.shape[1]
    signs, places = (
        rng.choice(np.array([-1, 1], np.float32), n_columns),
        rng.integers(width, size=n_columns),
    )
    folding = sparse.csr_matrix((signs, places, np.arange(n_columns + 1)), (n_columns, width))
    return np.asarray((features @ folding).toarray())


def group_rows(points: Floats, size: int, like: Rows) -> Indices:
    """Return (groups, size) positions of points that are near each other, none of them twice.

    The tightest groups are formed first. Fewer than ``size`` points are left over, and if there
    are no more than that to begin with, they are one group.
    """
    left, groups = np.arange(len(points)), []
    while len(left) >= size:
        near, distances = nearest(points[left], min(4 * size, len(left) - 1), None, like)
        is_free = np.ones(len(left), bool)
        for first in np.argsort(distances[:, size - 2], kind="stable"):
            if is_free[first] and len(others := near[first][is_free[near[first]]]) >= size - 1:
                members = np.append(others[: size - 1], first)
                is_free[members] = False
                groups.append(left[members])
        left = left[is_free]
    return np.array(groups or [left])


def _attach_to_means(
    model: StackedModel, before: Inputs, shares: Floats, means: Matrix, like: Rows
) -> tuple[StackedModel, Inputs]:
    """Make the means the graph's nodes. Also return the rows as the new model reads them."""
    prior, parts, weights = model.reader.prior, dict(model.parts), dict(model.weights)
    graph, weight = parts.pop("graph", None), weights.pop("graph", 0.0)
    if prior is None and weight < _LEAST_WEIGHT:
        reader = replace(model.reader, nodes=None)
        return replace(model, reader=reader, parts=parts, weights=weights), before
    nodes = _as_nodes(means, like)
    attached = nodes.attach(before.features, like)
    if isinstance(graph, GraphPart):
        values = _node_values(attached, before.attached @ graph.values, shares)
        parts["graph"], weights["graph"] = replace(graph, values=values), weight
    if prior is not None:
        node_probs = _node_values(attached, before.attached @ prior.node_probs, shares)
        prior = replace(prior, node_probs=node_probs)
    reader = replace(model.reader, nodes=nodes, prior=prior)
    after = reader.with_prior(Inputs(before.features, attached))
    return replace(model, reader=reader, parts=parts, weights=weights), after


def _as_nodes(means: Matrix, like: Rows) -> Nodes:
    if means.shape[0] == 1:
        return Nodes(means, np.ones(1), 1)
    neighbours = min(_NEIGHBOURS, means.shape[0] - 1)
    distances = nearest(means, neighbours, None, like)[1]
    return Nodes(means, distances[:, -1].clip(1e-12), max(neighbours, 2))


def _node_values(attached: Matrix, wanted: Floats, shares: Floats) -> Floats:
    """Return the values of the nodes for which ``attached @ values`` is closest to ``wanted``."""
    weighted = attached.multiply(shares[:, None]).T.tocsr()
    start = weighted @ wanted / (np.asarray(weighted.sum(axis=1)) + 1e-9)
    gram, sums = (weighted @ attached).toarray(), weighted @ (wanted - attached @ start)
    values = start + ridge.solve(gram, sums, _NODE_PENALTY)
    return values.clip(wanted.min(axis=0), wanted.max(axis=0)).astype(np.float32)


def _least_squares(features: Matrix, wanted: Floats, shares: Floats) -> Plane:
    if is_sparse(features) or features.shape[1] > _MOST_SOLVED_COLUMNS:
        return fit_plane(features, wanted, REGRESSION, shares, tolerance=3e-2)
    roots = np.sqrt(shares).astype(np.float32)[:, None]
    rows = np.hstack([features * roots, roots])
    weights = ridge.solve(rows.T @ rows, rows.T @ (wanted * roots), 1 / PENALTY_C).astype(
        np.float32
    )
    return Plane(None, weights[:-1], weights[-1])


def _centres(means: Matrix, scatter: Floats | None, n_centres: int, seed: int) -> Matrix:
    """Return the smooth part's centres: the means, or evenly spaced ones among them.

    A small pool has too few means to carry its labels. It gets more centres, which are drawn at
    random around the means and so tell nothing more about its rows.
    """
    n_means = means.shape[0]
    if scatter is None or n_means >= n_centres:
        return means[np.linspace(0, n_means - 1, min(n_means, n_centres)).astype(np.int64)]
    noise = np.random.default_rng(seed).normal(size=(n_centres - n_means, len(scatter))) * scatter
    return np.vstack([means, means[np.arange(len(noise)) % n_means] + noise])


def _process_on(
    centres: Matrix, old: GaussianProcess, features: Matrix, wanted: Floats, shares: Floats
) -> GaussianProcess:
    """Fit the ``wanted`` values of these rows, with the old kernel and new centres."""
    centres = stretched(centres, old.scales)
    if is_sparse(centres):
        centres = centres.astype(np.float32)
    process = replace(old, centres=centres)
    roots = np.sqrt(shares)[:, None]
    kernel = process.kernel(features) * roots
    gram = kernel.T @ kernel + _KERNEL_PENALTY * matern(centres, centres)
    return replace(process, weights=ridge.solve(gram, kernel.T @ (wanted * roots), 1e-6))


def _whitener(process: GaussianProcess, labelled: Matrix) -> Floats:
    """Return the whitener for variances, as if each label had been given at its nearest centre."""
    used, counts = np.unique(process.kernel(labelled).argmax(axis=1), return_counts=True)
    covariance = matern(process.centres[used], process.centres[used]).astype(np.float64)
    whitener = np.zeros((len(process.weights), len(used)), np.float32)
    whitener[used] = ridge.whitener(covariance + np.diag(process.noise / counts), 1e-4)
    return whitener

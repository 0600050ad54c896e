"""The trees part: a random forest (Breiman 2001), for the thresholds and interactions of tables.

scikit-learn grows the trees, and they are kept as plain arrays. A tree asks of a category whether
a row has one level, and of a number whether it is above a threshold or was a gap.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gbald._model.parts import Fitted, Inputs, Stored, Training, base_scores
from gbald._tasks import Task
from gbald._typing import Array, Floats, Indices

TREES = 64
#: With more classes or tags than this, trees cost too much time and memory.
MOST_OUTPUTS = 32
#: Each tree sees this share of the labels, up to this many, and its leaves hold this many or more.
LABEL_SHARE, MOST_LABELS, LEAF_LABELS = 0.6, 2000, 2

#: This much probability, shared among the classes, is added before a logarithm is taken.
_FLOOR = 0.1
_LEAF = -1


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, one tree after another. A node's children come after it."""

    roots: Indices  # (trees,)
    columns: Indices  # (nodes,) The column that a node tests, or -1 for a leaf.
    thresholds: Floats  # (nodes,)
    children: Indices  # (nodes, 2) The second is for values above the threshold.
    values: Floats  # (nodes, C) The mean target of a leaf's labels.

    def __call__(self, table: Floats, counted: Array | None = None) -> Floats:
        """Return each row's mean over the trees, or over those that are ``counted`` for it."""
        from scipy.sparse import csr_matrix

        leaves = self.leaves(table)
        counted = np.ones(leaves.shape, bool) if counted is None else counted
        shares = np.float32(counted / counted.sum(axis=1, keepdims=True).clip(1))
        starts = np.arange(len(table) + 1) * len(self.roots)
        shape = len(table), len(self.values)
        return np.asarray(csr_matrix((shares.ravel(), leaves.ravel(), starts), shape) @ self.values)

    def leaves(self, table: Floats) -> Indices:
        """Return (rows, trees) leaves. All rows go down all trees together, a level at a time."""
        leaves = np.tile(self.roots, len(table))
        cells, children = table.ravel(), self.children.ravel()
        moving = np.flatnonzero(self.columns[leaves] != _LEAF)
        nodes, row_starts = leaves[moving], moving // len(self.roots) * table.shape[1]
        columns = self.columns[nodes]
        while len(moving):
            is_above = cells[row_starts + columns] > self.thresholds[nodes]
            leaves[moving] = nodes = children[2 * nodes + is_above]
            columns = self.columns[nodes]
            go_on = np.flatnonzero(columns != _LEAF)
            moving, nodes = moving[go_on], nodes[go_on]
            row_starts, columns = row_starts[go_on], columns[go_on]
        return leaves.reshape(len(table), len(self.roots))


def grow_forest(table: Floats, targets: Floats, task: Task, is_seen: Array, seed: int) -> Forest:
    """Grow a tree for each column of the mask ``is_seen``, on the rows that the column marks.

    Squared error on one-hot classes is the Gini impurity, so one kind of tree serves every task.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    tried_columns = math.ceil(table.shape[1] / (4 if task.has_classes else 2))
    generator = np.random.RandomState(np.random.SeedSequence(seed).generate_state(1))
    learner = DecisionTreeRegressor(
        min_samples_leaf=LEAF_LABELS, max_features=tried_columns, random_state=generator
    )
    with config_context(skip_parameter_validation=True):  # It takes longer than a small tree does.
        trees = [
            learner.fit(table[seen], targets[seen], check_input=False).tree_ for seen in is_seen.T
        ]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
    children = np.concatenate([np.column_stack([t.children_left, t.children_right]) for t in trees])
    is_leaf = children[:, 0] < 0
    return Forest(
        roots=roots,
        columns=np.where(is_leaf, _LEAF, np.concatenate([tree.feature for tree in trees])),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=children + np.repeat(roots, sizes)[:, None],
        values=np.concatenate([tree.value[:, :, 0] for tree in trees], dtype=np.float32),
    )


def draw_labels(groups: Indices, n_trees: int, seed: int) -> Array:
    """Return a (labels, trees) mask of the labels that each tree sees. A group stays together."""
    distinct, places = np.unique(groups, return_inverse=True)
    share = min(LABEL_SHARE, MOST_LABELS / len(groups))
    is_seen = np.arange(len(distinct)) < math.ceil(share * len(distinct))
    for_each_tree = np.tile(is_seen[:, None], n_trees)
    return np.random.default_rng(seed).permuted(for_each_tree, axis=0)[places]


@dataclass(frozen=True)
class TreesPart:
    """A forest as a part: what its logits or values add to the ``base`` scores."""

    kind: ClassVar[str] = "trees"

    task: Task
    forest: Forest
    floor: float
    base: Floats

    def scores(self, inputs: Inputs, counted: Array | None = None) -> Floats:
        outputs = self.forest(inputs.form("table"), counted)
        return self.task.inverse_link(outputs, self.floor) - self.base

    def stored(self) -> Stored:
        return {
            "roots": self.forest.roots,
            "columns": self.forest.columns.astype(np.int32),
            "thresholds": self.forest.thresholds,
            "children": self.forest.children.astype(np.int32),
            "values": self.forest.values,
            "floor": self.floor,
            "base": self.base,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], task: Task) -> TreesPart:
        columns, children = stored["columns"].astype(np.int64), stored["children"].astype(np.int64)
        splits = np.flatnonzero(columns != _LEAF)
        if (children[splits] <= splits[:, None]).any() or stored["roots"].min() < 0:
            raise ValueError("one of its trees has a loop")
        forest = Forest(stored["roots"], columns, stored["thresholds"], children, stored["values"])
        return cls(task, forest, float(stored["floor"]), stored["base"])


def fit_trees_part(training: Training, seed: int) -> Fitted:
    """It needs no folds: each label is scored by the trees that did not see it."""
    task, inputs, targets = training.task, training.inputs, training.targets
    is_seen = draw_labels(training.groups, TREES, seed)
    forest = grow_forest(inputs.form("table"), targets, task, is_seen, seed)
    part = TreesPart(task, forest, _FLOOR / targets.shape[1], base_scores(training))
    return Fitted(part, part.scores(inputs, ~is_seen))

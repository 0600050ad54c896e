"""TypiClust (Hacohen, Dekel and Weinshall, arXiv 2202.02794)."""

from dataclasses import dataclass

import numpy as np

from gbald._checks import as_count
from gbald._selection import Selection, largest
from gbald._tasks import TASK_NAMES
from gbald._typing import Floats
from gbald.kernels import Points
from gbald.strategies._base import Declarations
from gbald.strategies._pool import Pool
from gbald.strategies._shared import working_rows

#: Larger pools are clustered on a sample of this many rows.
SAMPLE_ROWS = 50_000
#: Clusters of up to this many rows have no reliable density, and are used last.
SMALL_CLUSTER = 5


@dataclass(frozen=True, kw_only=True)
class TypiClust(Declarations):
    """``"typiclust"``: the densest row of each large k-means cluster that lacks labels.

    There is a cluster for every covered row and pick. They are visited by fewest labels, then
    by size, and each gives its row with the least mean distance to its neighbours in the cluster;
    scores are that distance, negated. Beyond 50,000 rows it works on a sample.

    Attributes:
        k: Neighbours a row, cut to what the cluster has.
        max_clusters: The most clusters.
    """

    tasks = TASK_NAMES
    takes = ()
    k: int = 20
    max_clusters: int = 500

    def __post_init__(self) -> None:
        as_count(self.k, "k", 1)
        as_count(self.max_clusters, "max_clusters", 1)

    def select(self, pool: Pool, n: int) -> Selection:
        rows = working_rows(pool, n, SAMPLE_ROWS)
        points, free = pool.points.take(rows), np.isin(rows, pool.candidates)
        clusters = points.kmeans(min(len(pool.covered) + n, self.max_clusters), pool.seed).labels
        sizes = np.bincount(clusters)
        labels = np.bincount(clusters[np.isin(rows, pool.covered)], minlength=len(sizes))
        left = np.bincount(clusters[free], minlength=len(sizes))
        picks, scores = np.empty(n, np.int64), np.empty(n)
        typicality = np.full(len(rows), np.nan)
        for step in range(n):
            cluster = np.lexsort((-sizes, labels, sizes <= SMALL_CLUSTER, left == 0))[0]
            members = np.flatnonzero(clusters == cluster)
            if np.isnan(typicality[members[0]]):
                typicality[members] = self._typicality(points.take(members))
            offered = members[free[members]]
            pick = offered[largest(typicality[offered], 1)[0]]
            picks[step], scores[step], free[pick] = pick, typicality[pick], False
            labels[cluster] += 1
            left[cluster] -= 1
        info = {"clusters": len(sizes), "sampled": len(rows) < len(pool.points)}
        return Selection(rows[picks], scores, info)

    def _typicality(self, cluster: Points) -> Floats:
        k = min(self.k, len(cluster) - 1)
        return -cluster.neighbors(k).distances.mean(axis=1) if k else np.zeros(1)

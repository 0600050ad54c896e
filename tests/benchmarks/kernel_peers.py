"""Other libraries' ways to pick, to find duplicates and to search bits, at their best settings."""

import time

import numpy as np

from benchmarks.peers import faiss
from gbald.kernels import thread_count


class Apricot:
    """Its lazy greedy search, which is its fastest exact one.

    It compiles its loops anew in every fit. The warm-up measures that share on a few rows.
    """

    def __init__(self, n):
        self.n = n

    def __call__(self, X):
        from apricot import FacilityLocationSelection

        return FacilityLocationSelection(self.n, optimizer="lazy").fit(X).ranking

    def warm_up(self, X):
        few = X[: self.n]
        self(few)
        start = time.perf_counter()
        self(few)
        self.fixed_seconds = time.perf_counter() - start


def rdkit_max_min(case, n):
    from rdkit.SimDivFilters import MaxMinPicker

    return np.array(MaxMinPicker().LazyBitVectorPick(case.prints, len(case.prints), n + 1, [0]))


def rdkit_leaders(case, radius):
    from rdkit.SimDivFilters import LeaderPicker

    size, threads = len(case.prints), thread_count(None)
    return np.array(LeaderPicker().LazyBitVectorPick(case.prints, size, radius, numThreads=threads))


def faiss_hamming(case, k, variant):
    """Distances to the k nearest other rows, by a heap ("hc") or by counting ("mc")."""
    return faiss.knn_hamming(case.packed, case.packed, k + 1, variant=variant)[0][:, 1:]


def usearch_keep(X, radius):
    """The rows to keep, from each row's ten nearest in a graph with usearch's default settings."""
    from usearch.index import Index

    index = Index(ndim=X.shape[1], metric="cos")
    index.add(np.arange(len(X)), X)
    found = index.search(X, 10)
    neighbors = found.keys.astype(np.int64)
    is_earlier_copy = (found.distances <= radius) & (neighbors < np.arange(len(X))[:, None])
    kept = np.ones(len(X), bool)
    for row in np.flatnonzero(is_earlier_copy.any(axis=1)):
        kept[row] = not kept[neighbors[row, is_earlier_copy[row]]].any()
    return np.flatnonzero(kept)

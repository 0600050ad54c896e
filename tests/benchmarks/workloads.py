"""Builders of the workloads that the studies list."""

from functools import partial

import numpy as np

import gbald
from benchmarks import peers
from benchmarks.harness import Workload
from gbald import datasets
from reference import pools

TREES = {"pykdtree": peers.pykdtree_knn, "SciPy cKDTree": peers.scipy_knn}
PRODUCTS = {
    "faiss flat": peers.faiss_knn,
    "torch addmm + topk": peers.torch_knn,
    "NumPy product + topk": peers.openblas_knn,
}


def synthetic(make, rows, columns, dtype=np.float32):
    return lambda folder: make(rows, columns, np.random.default_rng(0)).astype(dtype, copy=False)


def blobs(rows, columns):
    return synthetic(pools.blobs, rows, columns)


def mnist(rows):
    def make(folder):
        return datasets.load("mnist", folder).x[:rows].reshape(rows, -1).astype(np.float32) / 255

    return make


def mean_square_distance(X, centres):
    return np.square(gbald.knn(centres, 1, queries=X).distances).mean()


def _rounding(X):
    """How far a squared distance by float32 products may be off."""
    return 2e-5 * np.square(X[:1_000], dtype=float).sum(axis=1).max()


def exact_knn(name, make, searches, k=20, **details):
    def check(X, ours, theirs):
        step = max(len(X) // 20_000, 1)
        squares = [np.square(found[1][::step], dtype=float) for found in (ours, theirs)]
        np.testing.assert_allclose(*squares, rtol=1e-4, atol=_rounding(X))

    contenders = {peer: partial(search, k=k) for peer, search in searches.items()}
    return Workload(
        name, make, lambda X, t: gbald.knn(X, k, n_threads=t), contenders, check, **details
    )


def tour(name, make, searches, k=20, **details):
    return Workload(
        name,
        make,
        lambda X, t: gbald.tour_scores(X, k, n_threads=t),
        {peer: partial(peers.tour_scores, search, k=k) for peer, search in searches.items()},
        lambda X, ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-4),
        **details,
    )


def approximate_knn(name, make, k=20, **details):
    def with_truth(folder):
        X = make(folder)
        sample = np.random.default_rng(1).choice(len(X), 500, replace=False)
        return X, sample, gbald.knn(X, k + 1, queries=X[sample]).indices[:, 1:]

    def check(case, ours, theirs):
        recalls = [peers.recall(found[case[1]], case[2]) for found in (ours, theirs)]
        assert min(recalls) >= 0.95
        return {"note": "recall {:.3f} against {:.3f}".format(*recalls)}

    def peer(search):
        return lambda case: search(case[0], k, *case[1:])

    return Workload(
        name,
        with_truth,
        lambda case, t: gbald.knn(case[0], k, method="approximate", n_threads=t).indices,
        {
            "faiss IVF": peer(peers.faiss_ivf),
            "faiss HNSW": peer(peers.faiss_hnsw),
            "pynndescent": peers.PyNNDescent(k),
        },
        check,
        **details,
    )


def farthest(name, make, n, searches, eta=1.0, **details):
    def ours(X, t):
        options = {"labeled": [0], "n_threads": t}
        if eta == 1:
            return gbald.k_centers(X, n, **options).indices
        return gbald.ellipsoid_coreset(X, n, eta=eta, objective="farthest", **options).indices

    def check(X, ours, theirs):
        answers = np.r_[0, ours], theirs
        # Float32 peers leave our path at the first near tie, so compare how well the picks cover.
        radii = [gbald.knn(X[picks], 1, queries=X).distances.max() ** 2 for picks in answers]
        np.testing.assert_allclose(*radii, rtol=0.1, atol=_rounding(X))

    contenders = {peer: partial(search, n=n, first=0) for peer, search in searches.items()}
    return Workload(name, make, ours, contenders, check, **details)

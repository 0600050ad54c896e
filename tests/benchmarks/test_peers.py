"""More workloads than those of test_kernels.py, each against the fastest other ways to do it."""

from functools import partial

import numpy as np
import pytest
import torch

import gbald
from benchmarks import peers
from benchmarks.harness import Workload, compete, contenders
from benchmarks.workloads import (
    PRODUCTS,
    TREES,
    approximate_knn,
    blobs,
    exact_knn,
    farthest,
    mean_square_distance,
    mnist,
    synthetic,
    tour,
)
from gbald import deep
from reference import pools

LOW = {"1M×2": (10**6, 2), "1M×3": (10**6, 3), "100k×8": (10**5, 8)}


def covers_as_well(X, ours, theirs):
    """The objectives differ, so the picks are compared by the distance from a row to them."""
    share = (
        mean_square_distance(X[::50], X[ours]) / mean_square_distance(X[::50], X[theirs])
    ) ** 0.5
    assert share < 1.05
    return {"note": f"distance to the picks {share:.3f} of the peer's"}


def predictions(*shape):
    def make(folder):
        rng = np.random.default_rng(0)
        logits = rng.standard_normal(shape, np.float32) + rng.normal(0, 2, (shape[0], 1, shape[2]))
        return torch.from_numpy(logits.astype(np.float32)).softmax(2).numpy()

    return make


def same_batch(probs, ours, theirs):
    assert ours.indices[:4].tolist() == theirs.indices[:4]
    assert ours.scores[-1] == pytest.approx(theirs.scores[-1], rel=0.05)


def mc_dropout(name, **settings):
    def make(folder):
        torch.manual_seed(0)
        images = np.random.default_rng(0).random((2_000, 1, 28, 28), np.float32)
        return deep.mnist_cnn(**settings), images

    def ours(case, n_threads):
        before = torch.get_num_threads()
        torch.set_num_threads(n_threads or before)
        probs = deep.mc_dropout(*case, 20)
        torch.set_num_threads(before)
        return probs

    def check(case, *answers):
        """The masks differ, so the means agree only as random estimates do."""
        np.testing.assert_allclose(*[probs.mean(axis=(0, 1)) for probs in answers], atol=0.02)

    passes = {
        f"K whole passes, {batch} rows at a time": (
            lambda case, batch=batch: peers.whole_passes(*case, 20, batch)
        )
        for batch in (32, 128)
    }
    return Workload(name, make, ours, passes, check, in_core=False)


def coverage_of_a_million(name, call):
    picks = {"faiss k-means, then snapping": partial(peers.faiss_kmeans_picks, n=1_000)}
    return Workload(
        name,
        blobs(10**6, 384),
        lambda X, t: call(X, 1_000, n_threads=t).indices,
        picks,
        covers_as_well,
    )


WORKLOADS = [
    *[tour(f"tour_scores, blobs {size}", blobs(n, d), TREES) for size, (n, d) in LOW.items()],
    *[exact_knn(f"knn, blobs {size}", blobs(n, d), TREES) for size, (n, d) in LOW.items()],
    exact_knn("knn, blobs 20k×16", blobs(20_000, 16), PRODUCTS | TREES),
    approximate_knn("knn approximate, MNIST 60k×784", mnist(60_000), needs_data=True),
    approximate_knn(
        "knn approximate, 1M×128 of 12 dimensions", synthetic(pools.manifold, 10**6, 128)
    ),
    farthest(
        "k_centers, n = 1,000, MNIST 60k×784",
        mnist(60_000),
        1_000,
        {"BLAS loop": peers.blas_farthest},
        needs_data=True,
    ),
    farthest(
        "ellipsoid_coreset farthest, n = 1,000, MNIST 60k×784",
        mnist(60_000),
        1_000,
        {"BLAS loop": partial(peers.blas_farthest, eta=0.9)},
        eta=0.9,
        needs_data=True,
    ),
    coverage_of_a_million("auto, n = 1,000, blobs 1M×384", gbald.select),
    coverage_of_a_million("ellipsoid_coreset, n = 1,000, blobs 1M×384", gbald.ellipsoid_coreset),
    Workload(
        "bald_scores, 100k×50×10",
        predictions(100_000, 50, 10),
        lambda probs, t: gbald.bald_scores(probs, n_threads=t),
        {"torch in chunks": peers.torch_bald},
        lambda probs, ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-5),
    ),
    Workload(
        "batch_bald, n = 10, 2,000×20×10",
        predictions(2_000, 20, 10),
        lambda probs, t: gbald.batch_bald(probs, 10, n_threads=t),
        {"batchbald_redux": lambda probs: peers.redux_batch_bald(probs, 10, 10_000)},
        same_batch,
    ),
    mc_dropout("MC dropout, K = 20, MNIST net"),
    mc_dropout("MC dropout, K = 20, dropout in the head only", conv_dropout=0),
]


@contenders(WORKLOADS)
def test_against_peers(benchmark, request, workload, contender):
    compete(benchmark, request, workload, contender)

"""What ten times the rows cost in each kernel, beside the growth that its docstring states."""

import time

import numpy as np
import pytest

import gbald
from benchmarks.harness import peak_memory, record
from reference.pools import blobs, embeddings

LINEAR, N_LOG_N, QUADRATIC = 10, 12.5, 100
#: Larger pools no longer fit the processor's caches, so each step may take this much longer.
CACHE_FACTOR = 2


def fingerprints(rows, columns, rng):
    return rng.random((rows, columns), np.float32) < 0.03


def copies(rows, columns, rng):
    """One row again and again, with a little noise."""
    return 1 + 1e-4 * rng.standard_normal((rows, columns), np.float32)


def search_an_index(X):
    return gbald.NeighborIndex(X).knn(X[:1_000], 10)


# name: (call, data, columns, the smaller number of rows, the stated growth of time)
KERNELS = {
    "kmeans": (lambda X: gbald.kmeans(X, 100, max_iter=10), embeddings, 128, 50_000, LINEAR),
    "facility_location": (
        lambda X: gbald.facility_location(X, 500),
        embeddings,
        128,
        50_000,
        LINEAR,
    ),
    "k_centers, Tanimoto": (
        lambda X: gbald.k_centers(X, 200, metric="tanimoto"),
        fingerprints,
        512,
        50_000,
        LINEAR,
    ),
    "NeighborIndex, narrow": (search_an_index, blobs, 3, 200_000, N_LOG_N),
    "NeighborIndex, wide": (search_an_index, embeddings, 128, 50_000, LINEAR),
    "pairwise_distances to 100 rows": (
        lambda X: gbald.pairwise_distances(X, X[:100]),
        embeddings,
        128,
        50_000,
        LINEAR,
    ),
    "find_duplicates": (
        lambda X: gbald.find_duplicates(X, 0.1),
        embeddings,
        128,
        20_000,
        QUADRATIC,
    ),
    "find_duplicates, copies": (
        lambda X: gbald.find_duplicates(X, 0.1),
        copies,
        128,
        100_000,
        LINEAR,
    ),
    "knn, Hamming": (
        lambda X: gbald.knn(X, 10, metric="hamming"),
        fingerprints,
        512,
        5_000,
        QUADRATIC,
    ),
}


def cost(call, X):
    """The least processor time of two calls, and the peak memory of one."""
    seconds = []
    for _ in range(2):
        with peak_memory() as peak:
            start = time.process_time()
            call(X)
            seconds.append(time.process_time() - start)
    return min(seconds), max(peak["peak_bytes"], 1e6)


@pytest.mark.parametrize("name", KERNELS)
def test_ten_times_the_rows(benchmark, name):
    call, make, columns, rows, stated = KERNELS[name]
    X = make(10 * rows, columns, np.random.default_rng(0))
    X = X if X.dtype == bool else X.astype(np.float32)

    def study():
        growth = np.divide(cost(call, X), cost(call, X[:rows]))
        return {"time": growth[0], "memory": growth[1]}

    growth = record(benchmark, study)
    assert growth["time"] <= CACHE_FACTOR * stated
    assert growth["memory"] <= 1.25 * LINEAR

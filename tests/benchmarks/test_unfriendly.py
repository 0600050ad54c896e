"""Inputs that defeat one shortcut or another. None should be much slower than the best peer."""

import numpy as np

from benchmarks import peers
from benchmarks.harness import compete, contenders
from benchmarks.workloads import PRODUCTS, TREES, blobs, exact_knn, farthest, synthetic, tour
from reference import pools

PYKDTREE = {"pykdtree": peers.pykdtree_knn}
FAISS = {"faiss flat": peers.faiss_knn}
DOUBLE = {"NumPy product + topk": peers.openblas_knn, "scikit-learn brute": peers.sklearn_knn}
BLAS = {"BLAS loop": peers.blas_farthest}
KINDS = {
    "uniform noise": pools.noise,
    "heavy duplicates": pools.duplicates,
    "sorted rows": pools.in_order,
    "offset by 1e4": pools.offset,
}

WORKLOADS = [
    *[
        workload
        for kind, make in KINDS.items()
        for workload in (
            exact_knn(f"knn, {kind} 200k×3", synthetic(make, 200_000, 3), TREES),
            exact_knn(f"knn, {kind} 10k×128", synthetic(make, 10_000, 128), PRODUCTS),
            farthest(f"k_centers, {kind} 30k×128", synthetic(make, 30_000, 128), 500, BLAS),
        )
    ],
    exact_knn("knn, integer grid 100k×8", synthetic(pools.grid, 100_000, 8), PYKDTREE),
    exact_knn("knn, float64 200k×3", synthetic(pools.blobs, 200_000, 3, np.float64), TREES),
    exact_knn("knn, float64 10k×128", synthetic(pools.noise, 10_000, 128, np.float64), DOUBLE),
    *[
        workload
        for k in (1, 200)
        for workload in (
            exact_knn(f"knn, k = {k}, blobs 100k×3", blobs(100_000, 3), TREES, k),
            exact_knn(
                f"knn, k = {k}, noise 10k×128", synthetic(pools.noise, 10_000, 128), PRODUCTS, k
            ),
        )
    ],
    exact_knn("knn, noise 2k×12,600", synthetic(pools.noise, 2_000, 12_600), PRODUCTS),
    exact_knn("knn, noise 102×12,600", synthetic(pools.noise, 102, 12_600), PRODUCTS),
    farthest("k_centers, noise 2k×12,600", synthetic(pools.noise, 2_000, 12_600), 100, BLAS),
    *[
        exact_knn(f"knn, {kind} 20k×{columns}", synthetic(make, 20_000, columns), FAISS | trees)
        for columns in (8, 12, 24, 32)
        for kind, make, trees in (
            ("noise", pools.noise, PYKDTREE if columns < 16 else {}),
            ("blobs", pools.blobs, PYKDTREE),
        )
    ],
    exact_knn("knn, blobs 200×2", blobs(200, 2), TREES | FAISS),
    exact_knn("knn, blobs 200×64", blobs(200, 64), TREES | PRODUCTS),
    tour("tour_scores, blobs 200×2", blobs(200, 2), TREES),
    farthest("k_centers, blobs 200×64", blobs(200, 64), 20, BLAS),
]


@contenders(WORKLOADS, alone=False)
def test_unfriendly(benchmark, request, workload, contender):
    compete(benchmark, request, workload, contender, seconds=0.4)

"""The public kernels, each against the fastest other ways to do its job.

`test_public_kernel` takes a few minutes. `test_a_million_rows` takes about a quarter of an hour,
nearly all of it in usearch.
"""

import csv
import gzip
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest

import gbald
from benchmarks import kernel_peers, peers
from benchmarks.harness import Workload, compete, contenders, measure
from benchmarks.workloads import (
    PRODUCTS,
    blobs,
    exact_knn,
    farthest,
    mean_square_distance,
    mnist,
    synthetic,
)
from gbald.strategies import MaxHerding
from reference import pools

APRICOT = kernel_peers.Apricot(500)


@cache
def molecules(folder):
    """Morgan fingerprints of radius 2: as rows for gbald, and ready-made for the peers."""
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    with gzip.open(folder / "molecules/enamine50k_docking.csv.gz", "rt") as lines:
        smiles = [row[0] for row in csv.reader(lines)][1:50_001]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    prints = [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]
    X = np.zeros((len(prints), 2048), np.uint8)
    for row, bits in zip(X, prints, strict=True):
        row[list(bits.GetOnBits())] = 1
    return SimpleNamespace(X=X, prints=prints)


def with_packed(X):
    return SimpleNamespace(X=X, packed=np.packbits(X, axis=1))


def hamming_knn(name, make, **details):
    return Workload(
        f"knn, Hamming, {name}",
        lambda folder: with_packed(make(folder)),
        lambda case, t: gbald.knn(case.X, 20, metric="hamming", n_threads=t).distances,
        {
            f"faiss knn_hamming, {variant}": partial(
                kernel_peers.faiss_hamming, k=20, variant=variant
            )
            for variant in ("hc", "mc")
        },
        lambda case, ours, theirs: np.testing.assert_array_equal(ours, theirs),
        **details,
    )


def with_near_copies(rows):
    """Embedding-like rows, of which a tenth are copies of others at a cosine of 0.85 to 1."""

    def make(folder):
        rng = np.random.default_rng(0)
        X = np.concatenate(
            [part.astype(np.float32) for part in pools.embedding_blocks(rows, 384, rng)]
        )
        copies = rng.choice(rows, rows // 10, replace=False)
        noise = rng.standard_normal((len(copies), 384), np.float32) / 384**0.5
        X[copies] = X[rng.integers(rows, size=len(copies))] + noise * rng.uniform(
            0, 0.6, (len(copies), 1)
        )
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        return X

    return make


def cosine_duplicates(name, rows, least_recall):
    """The peer's search is approximate, and it misses more of the duplicates in a larger pool."""

    def check(X, ours, theirs):
        dropped = np.setdiff1d(np.arange(len(X)), ours)
        recall = 1 - np.isin(dropped, theirs).mean()
        assert recall > least_recall
        # What the peer drops must be duplicates for gbald too.
        assert np.isin(np.setdiff1d(np.arange(len(X)), theirs), dropped).mean() > 0.99
        return {"recall": recall, "note": f"it finds {recall:.1%} of the duplicates, and gbald all"}

    return Workload(
        f"find_duplicates, cosine 0.1, embedding-like {name}×384",
        with_near_copies(rows),
        lambda X, t: gbald.find_duplicates(X, 0.1, n_threads=t).keep,
        {"usearch": partial(kernel_peers.usearch_keep, radius=0.1)},
        check,
    )


def same_spread(case, ours, theirs):
    """Ties are broken differently, so picks are compared by the farthest row that they leave."""
    left = [
        gbald.knn(case.X[picks], 1, queries=case.X, metric="tanimoto").distances.max()
        for picks in (np.r_[0, ours], theirs)
    ]
    assert left[0] == pytest.approx(left[1], rel=0.02)


def as_low_a_sum(X, ours, theirs):
    share = mean_square_distance(X, X[ours]) / mean_square_distance(X, X[theirs])
    assert share < 1.001
    assert ours[:100].tolist() == theirs[:100].tolist()
    compiling = f"it spends about {APRICOT.fixed_seconds:.1f} s of each fit compiling"
    return {"note": f"objective {share:.4f} of the peer's; {compiling}"}


def as_low_an_inertia(X, ours, theirs):
    share = mean_square_distance(X, ours) / mean_square_distance(X, theirs)
    assert share <= 1.002
    return {"note": f"inertia {share:.3f} of the peer's"}


def same_herding(X, ours, theirs):
    covered = [
        np.exp(-np.square(gbald.knn(X[picks], 1, queries=X).distances / 60)).sum()
        for picks in (ours, theirs)
    ]
    assert covered[0] == pytest.approx(covered[1], rel=1e-4)


def built_indexes(folder):
    X = blobs(10**6 + 10_000, 3)(folder)
    rows, queries = X[: 10**6], X[10**6 :]
    return SimpleNamespace(
        queries=queries,
        ours={t: gbald.NeighborIndex(rows, n_threads=t) for t in (None, 1)},
        scipy=peers.cKDTree(rows),
        pykdtree=peers.KDTree(rows),
    )


WORKLOADS = [
    Workload(
        "facility_location, n = 500, MNIST 10k×784",
        mnist(10_000),
        lambda X, t: gbald.facility_location(X, 500, n_threads=t).indices,
        {"apricot, lazy": APRICOT},
        as_low_a_sum,
        needs_data=True,
    ),
    Workload(
        "max_herding, n = 100, blobs 10k×384",
        blobs(10_000, 384),
        lambda X, t: gbald.select(X, 100, strategy=MaxHerding(bandwidth=60), n_threads=t).indices,
        {"scikit-activeml": lambda X: peers.skactiveml_max_herding(X, 100, 60)},
        same_herding,
    ),
    Workload(
        "k_centers, Tanimoto, n = 1,000, molecules 50k×2,048 bits",
        molecules,
        lambda case, t: (
            gbald.k_centers(case.X, 1_000, labeled=[0], metric="tanimoto", n_threads=t).indices
        ),
        {"RDKit MaxMinPicker": partial(kernel_peers.rdkit_max_min, n=1_000)},
        same_spread,
        needs_data=True,
    ),
    Workload(
        "find_duplicates, Tanimoto 0.65, molecules 50k×2,048 bits",
        molecules,
        # RDKit rounds 1 − similarity, so the radius is just above 13/20, where that cannot matter.
        lambda case, t: (
            gbald.find_duplicates(case.X, 0.650001, metric="tanimoto", n_threads=t).keep
        ),
        {"RDKit LeaderPicker": partial(kernel_peers.rdkit_leaders, radius=0.650001)},
        lambda case, ours, theirs: np.testing.assert_array_equal(ours, np.sort(theirs)),
        needs_data=True,
    ),
    hamming_knn(
        "molecules 30k×2,048 bits", lambda folder: molecules(folder).X[:30_000], needs_data=True
    ),
    hamming_knn(
        "random 30k×2,048 bits",
        lambda folder: np.random.default_rng(0).integers(2, size=(30_000, 2048), dtype=np.uint8),
    ),
    cosine_duplicates("50k", 50_000, 0.9),
    Workload(
        "kmeans, 100 centres, 20 iterations, MNIST 60k×784",
        mnist(60_000),
        lambda X, t: gbald.kmeans(X, 100, max_iter=20, n_threads=t).centers,
        {
            "faiss": lambda X: peers.faiss_kmeans(X, 100, 20),
            "scikit-learn Lloyd": lambda X: peers.sklearn_kmeans(X, 100, 20, "lloyd"),
            "scikit-learn Elkan": lambda X: peers.sklearn_kmeans(X, 100, 20, "elkan"),
        },
        as_low_an_inertia,
        needs_data=True,
    ),
    Workload(
        "NeighborIndex.knn, 10,000 queries of a built index, blobs 1M×3",
        built_indexes,
        lambda case, t: case.ours[t].knn(case.queries, 20).distances,
        {
            "SciPy cKDTree": lambda case: case.scipy.query(case.queries, 20, workers=-1)[0],
            "pykdtree": lambda case: case.pykdtree.query(case.queries, 20)[0],
        },
        lambda case, ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-4),
    ),
    exact_knn("knn, MNIST 20k×784", mnist(20_000), PRODUCTS, needs_data=True),
    exact_knn("knn, embedding-like 30k×384", synthetic(pools.embeddings, 30_000, 384), PRODUCTS),
    farthest(
        "k_centers, n = 10,000, blobs 1M×3",
        blobs(10**6, 3),
        10_000,
        {"fpsample bucket": peers.fpsample_farthest},
    ),
]


@contenders(WORKLOADS, avx2=True)
def test_public_kernel(benchmark, request, workload, contender):
    compete(benchmark, request, workload, contender)


@contenders([cosine_duplicates("1M", 10**6, 0.8)], alone=False, avx2=True)
def test_a_million_rows(benchmark, request, workload, contender):
    compete(benchmark, request, workload, contender)


def test_a_million_rows_by_facility_location(benchmark):
    X = with_near_copies(10**6)(None)
    benchmark.group = "facility_location of a million rows"
    picks = measure(benchmark, lambda: gbald.facility_location(X, 10_000).indices, 0)
    rng = np.random.default_rng(0)
    others, drawn = X[rng.choice(len(X), 20_000)], rng.choice(len(X), 10_000, replace=False)
    share = mean_square_distance(others, X[picks]) / mean_square_distance(others, X[drawn])
    benchmark.extra_info.update(contender="gbald", share_of_random=share)
    assert share < 1

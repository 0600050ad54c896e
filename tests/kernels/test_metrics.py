"""Manhattan, Hamming and Tanimoto distances through every engine."""

import functools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import gbald
from gbald.kernels import cover, open_points
from reference import geometry, metrics
from reference.metrics import KINDS, METRICS, SUMMED, rows_of
from reference.pools import AWKWARD, pool


@functools.cache
def case(kind, columns, metric, size=300):
    X = rows_of(kind, size, columns)
    return X, metrics.distances(X, X, metric)


def assert_nearest(found, matrix):
    k = found.indices.shape[1]
    np.testing.assert_array_equal(found.indices, np.argsort(matrix, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(found.distances, np.sort(matrix, axis=1)[:, :k])


@pytest.mark.parametrize("metric", SUMMED)
@pytest.mark.parametrize(("kind", "columns"), [*((k, 77) for k in KINDS), ("dense bits", 3)])
def test_every_engine_equals_the_reference(backend, simd, kind, columns, metric):
    X, matrix = case(kind, columns, metric)
    np.testing.assert_array_equal(gbald.pairwise_distances(X[:40], X, metric=metric), matrix[:40])
    assert_nearest(gbald.knn(X, 7, queries=X[:70], metric=metric), matrix[:70])
    others = matrix + np.diag(np.full(len(X), np.inf))
    assert_nearest(gbald.knn(X, 5, metric=metric), others)

    nearest = np.sort(others, axis=1)[:, :5]
    scores = np.square(nearest).sum(axis=1) / nearest.sum(axis=1).clip(1e-300)
    np.testing.assert_allclose(gbald.tour_scores(X, 5, metric=metric), scores, rtol=1e-6)

    picks = gbald.k_centers(X, 40, labeled=[3], metric=metric)
    assert picks.indices.tolist() == metrics.farthest_first(matrix, 40, [3])
    assert picks.scores[0] == matrix[3].max()

    radius, no_rows = np.median(matrix) / 2, np.empty(0, np.int64)
    picks = cover(open_points(X, metric), 6, no_rows, np.arange(len(X)), radius=radius)
    kernels = np.exp(-np.square(matrix / radius))
    for step, pick in enumerate(picks):
        gains = geometry.coverage_gains(kernels, np.ones(len(X)), picks.indices[:step])
        assert picks.scores[step] == pytest.approx(gains.max(), rel=1e-5)
        assert picks.scores[step] == pytest.approx(gains[pick], rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "size", "columns"),
    [("sparse bits", 700, 70), ("dense bits", 120, 700), ("dense bits", 6, 140_000)],
)
def test_many_rows_of_bits_and_large_counts(simd, kind, size, columns):
    X, matrix = case(kind, columns, "tanimoto", size)
    for n_threads in (1, 3):
        options = {"metric": "tanimoto", "n_threads": n_threads}
        assert_nearest(gbald.knn(X, 4, **options), matrix + np.diag(np.full(size, np.inf)))
        picks = gbald.k_centers(X, size // 2, labeled=[0], **options)
    assert picks.indices.tolist() == metrics.farthest_first(matrix, size // 2, [0])


@pytest.mark.parametrize("metric", SUMMED)
def test_rows_and_queries_may_be_stored_differently(backend, metric):
    forms = [rows_of(kind, 60, 20, seed) for seed, kind in enumerate(KINDS[1:])]
    forms += [forms[0].astype(np.float16), forms[1].astype(np.int64)]
    for X in forms:
        for queries in forms[:3]:
            found = gbald.knn(X, 3, queries=queries, metric=metric)
            assert_nearest(found, metrics.distances(queries, X, metric))


@pytest.mark.parametrize("metric", SUMMED)
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_floats(kind, metric):
    X = pool(kind, 150, 11, np.float64)
    X = np.abs(X) if metric == "tanimoto" else X
    matrix = gbald.pairwise_distances(X, metric=metric)
    np.testing.assert_allclose(matrix, metrics.distances(X, X, metric), rtol=1e-9, atol=1e-15)
    assert_nearest(gbald.knn(X, 4, queries=X, metric=metric), matrix)
    picks = gbald.k_centers(X, 20, labeled=[1], metric=metric)
    assert picks.indices.tolist() == metrics.farthest_first(matrix, 20, [1])


@pytest.mark.parametrize("metric", METRICS)
def test_the_device_gives_the_bits_of_the_core(gpu, metric):
    torch = pytest.importorskip("torch")
    for X in (
        np.abs(pool("blobs", 90, 21)),
        rows_of("dense bits", 90, 21) | np.eye(90, 21, 0, bool),
    ):
        X = X[X.any(axis=1)]
        rows = torch.tensor(X).to(gpu)
        expected = gbald.pairwise_distances(X, metric=metric)
        np.testing.assert_array_equal(gbald.pairwise_distances(rows, metric=metric), expected)
        np.testing.assert_array_equal(*(gbald.knn(R, 3, metric=metric) for R in (rows, X)))
        assert gbald.k_centers(rows, 9, metric=metric) == gbald.k_centers(X, 9, metric=metric)


def test_distances_equal_those_of_scipy():
    X, bits = pool("offset", 200, 30), rows_of("sparse bits", 200, 100)
    for ours, theirs in [("euclidean", "euclidean"), ("manhattan", "cityblock")]:
        np.testing.assert_allclose(gbald.pairwise_distances(X, metric=ours), cdist(X, X, theirs))
    cosines = gbald.pairwise_distances(X - 1e4, metric="cosine")
    np.testing.assert_allclose(cosines, cdist(X - 1e4, X - 1e4, "cosine"), atol=1e-14)
    for ours, scale in [("jaccard", 1), ("hamming", 100)]:
        found = gbald.pairwise_distances(sparse.csr_matrix(bits), metric=ours)
        np.testing.assert_allclose(found, scale * cdist(bits, bits, ours))


def test_picks_and_distances_equal_those_of_rdkit():
    structures = pytest.importorskip("rdkit.DataStructs")
    pickers = pytest.importorskip("rdkit.SimDivFilters")
    X = rows_of("dense bits", 400, 512)
    X = X[X.any(axis=1)]
    prints = [structures.CreateFromBitString("".join(map(str, row))) for row in X.astype(int)]
    theirs = structures.BulkTanimotoSimilarity(prints[0], prints, returnDistance=True)
    np.testing.assert_allclose(gbald.pairwise_distances(X, X[0], metric="tanimoto")[:, 0], theirs)
    leaders = pickers.LeaderPicker().LazyBitVectorPick(prints, len(X), 0.35001)
    assert gbald.find_duplicates(X, 0.35001, metric="tanimoto").keep.tolist() == list(leaders)
    far = pickers.MaxMinPicker().LazyBitVectorPick(prints, len(X), 9, [0])
    assert list(gbald.k_centers(X, 8, labeled=[0], metric="tanimoto")) == list(far)[1:]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_bytes_are_not_widened_and_give_the_results_of_floats(simd, dtype, metric):
    X = np.random.default_rng(0).integers(0, 3, (500, 403)).astype(dtype)
    tracemalloc.start()
    picks = gbald.k_centers(X, 10, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size
    assert picks == gbald.k_centers(X.astype(np.float32), 10, metric=metric)


def test_negative_counts_are_refused(backend):
    X = np.ones((9, 4))
    X[6, 2] = -1
    with pytest.raises(ValueError, match="X has a negative value, -1, in row 6, column 2"):
        gbald.k_centers(X, 2, metric="tanimoto")
    with pytest.raises(ValueError, match="queries has a negative value"):
        gbald.knn(np.abs(X), 2, queries=X, metric="jaccard")


@pytest.mark.parametrize(
    "call",
    [
        lambda X, **metric: gbald.knn(X, 2, method="tree", **metric),
        lambda X, **metric: gbald.tour_scores(X, 2, method="approximate", **metric),
        lambda X, **metric: gbald.ellipsoid_coreset(X, 2, **metric),
        lambda X, **metric: gbald.boundary_points(X, k=2, detector="berge", **metric),
    ],
)
def test_a_method_that_needs_euclidean_distances_refuses(call):
    with pytest.raises(ValueError, match="cannot use metric='hamming'; use "):
        call(rows_of("counts", 30, 5), metric="hamming")


@pytest.mark.parametrize("name", gbald.strategy_names())
def test_a_strategy_uses_the_metric_or_refuses_it(name):
    X = rows_of("counts", 120, 30)
    options = {"labeled": np.arange(12), "labels": np.arange(12) % 2, "strategy": name}
    options["task"] = gbald.strategies.resolve(name).tasks[0]
    if not gbald.strategies.resolve(name).any_metric:
        with pytest.raises(ValueError, match="cannot use metric='hamming'; use one of auto"):
            gbald.select(X, 8, metric="hamming", **options)
    elif name in ("auto", "k_centers", "max_herding", "uherding", "gal", "maximize"):
        assert gbald.select(X, 8, metric="hamming", **options) != gbald.select(X, 8, **options)
    else:
        assert len(gbald.select(X, 8, metric="hamming", **options)) == 8


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_auto_finds_the_groups_that_only_the_metric_shows(task):
    rng = np.random.default_rng(0)
    group = np.arange(240) % 8
    X = rng.integers(1, 256, (8, 60))[group]
    changed = rng.random(X.shape) < 0.1
    X = np.where(changed, rng.integers(0, 10**6, X.shape), X)  # These drown Euclidean distances.
    wide = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((len(X), 1_000))]).tocsr()
    for rows in (X, wide):
        assert len(set(group[gbald.select(rows, 8, metric="hamming", task=task)])) == 8


def test_one_vector_is_one_query():
    X = pool("blobs", 50, 16)
    assert gbald.knn(X, 3, queries=X[7]).indices[:, 0].tolist() == [7]
    assert gbald.knn(X, 1, queries=X[7].tolist()).indices.tolist() == [[7]]
    with pytest.raises(ValueError, match="queries is one vector of 5 values, but X has 16"):
        gbald.knn(X, 3, queries=X[7, :5])
    with pytest.raises(ValueError, match=r"queries.reshape\(-1, 1\)"):
        gbald.knn(X[:, :1], 3, queries=X[:5, 0])


def test_a_campaign_uses_the_metric_or_refuses_it_at_the_start(tmp_path):
    X = rows_of("sparse bits", 80, 30)
    np.save(tmp_path / "bits.npy", X)
    options = {"metric": "tanimoto"}
    with pytest.raises(ValueError, match="cannot use metric='tanimoto'"):
        gbald.Campaign.create(tmp_path / "a", tmp_path / "bits.npy", strategy="badge", **options)
    assert (
        gbald.Campaign.create(tmp_path / "b", tmp_path / "bits.npy", **options)
        .next(5)
        .path.exists()
    )

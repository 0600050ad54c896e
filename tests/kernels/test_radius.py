"""NeighborIndex and find_duplicates."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial import cKDTree

import gbald
from reference import metrics, pools
from reference.metrics import METRICS, rows_of
from reference.pools import AWKWARD, pool


@functools.cache
def case(kind, columns, metric, size=700):
    """Rows, their distances, and a radius that is one of the distances."""
    X = pool(kind, size, columns) if kind in AWKWARD else rows_of(kind, size, columns)
    X = X[X.any(axis=1)] if metric == "cosine" else X
    X = np.abs(X) if metric == "tanimoto" else X
    matrix = gbald.pairwise_distances(X, metric=metric, device="cpu")
    return X, matrix, np.sort(matrix[0])[len(X) // 15]


def assert_pairs(found, matrix, radius):
    queries, rows = np.nonzero(matrix <= radius)
    assert found.shape == matrix.shape
    np.testing.assert_array_equal(found.indptr, np.searchsorted(queries, range(len(matrix) + 1)))
    np.testing.assert_array_equal(found.indices, rows)
    np.testing.assert_array_equal(found.data, matrix[queries, rows])


def assert_searches(X, matrix, radius, **options):
    assert_pairs(
        gbald.NeighborIndex(X, **options).radius_neighbors(X[:90], radius), matrix[:90], radius
    )
    found = gbald.find_duplicates(X, radius, **options)
    assert found.original.tolist() == metrics.originals(matrix <= radius)
    np.testing.assert_array_equal(found.keep, np.unique(found.original))


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        *(("blobs", metric) for metric in ("euclidean", "cosine", "manhattan")),
        ("grid", "euclidean"),
        ("dense bits", "hamming"),
        ("sparse bits", "tanimoto"),
        ("counts", "tanimoto"),
    ],
)
def test_searches_equal_the_reference(backend, simd, monkeypatch, kind, metric):
    if backend == "torch":
        monkeypatch.setattr("gbald.kernels.points.device.points.SETTLED_ROWS", 200)
    assert_searches(*case(kind, 70, metric), metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("columns", [2, 12])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_rows(kind, columns, metric):
    X, matrix, radius = case.__wrapped__(kind, columns, metric, 1_100)
    assert_searches(X, matrix, radius, metric=metric, n_threads=3)


@pytest.mark.parametrize(
    ("make", "size", "columns", "radius"),
    [
        (pools.blobs, 9_000, 3, 0.3),
        (pools.blobs, 17_000, 9, 1.6),
        (pools.manifold, 9_000, 200, 2.4),
    ],
)
def test_trees_cells_and_projections_lose_no_pair(make, size, columns, radius):
    X = make(size, columns, np.random.default_rng(0))
    near = gbald.NeighborIndex(X).radius_neighbors(X, radius)
    some = np.arange(0, size, 50)
    assert_pairs(near[some], gbald.pairwise_distances(X[some], X), radius)
    assert near.nnz > 1.2 * size

    found = gbald.find_duplicates(X, radius, metric="euclidean")
    near.data[:] = 1
    to_kept = near[:, found.keep]
    np.testing.assert_array_equal(found.keep[to_kept.indices[to_kept.indptr[:-1]]], found.original)
    assert (found.original <= np.arange(size)).all()
    assert to_kept[found.keep].nnz == len(found.keep)


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("columns", [12, 96])
def test_cells_that_serve_several_steps_lose_no_duplicate(columns, n_threads):
    """Clusters of distant rows, some of which have a copy just inside or outside the radius."""
    rng = np.random.default_rng(0)
    X = 300 * rng.normal(size=(40, columns))[rng.integers(40, size=40_000)]
    X += 30 * rng.normal(size=X.shape)
    earlier, later = np.sort(rng.permutation(len(X))[:8_000].reshape(2, -1), axis=0)
    steps = rng.normal(size=(len(later), columns))
    lengths = rng.choice([9.999, 10.001], len(later))
    X[later] = X[earlier] + steps * (lengths / np.linalg.norm(steps, axis=1))[:, None]
    expected = np.arange(len(X))
    expected[later[lengths < 10]] = earlier[lengths < 10]

    found = gbald.find_duplicates(X, 10, metric="euclidean", n_threads=n_threads)
    np.testing.assert_array_equal(found.original, expected)


def test_an_index_answers_as_scipy_does_from_threads_and_after_pickling():
    X = pool("blobs", 5_000, 3)
    tree, index = cKDTree(X), gbald.NeighborIndex(X)
    batches = [
        pool("blobs", 5_000, 3, dtype)[:size] + dtype(0.01)
        for size in (1, 300)
        for dtype in (np.float32, np.float64)
    ]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda queries: index.knn(queries, 5), batches))
    for queries, found in zip(batches, answers, strict=True):
        np.testing.assert_array_equal(found.indices, tree.query(queries, 5)[1])
    again = pickle.loads(pickle.dumps(index))
    assert again.radius_neighbors(X[3], 0.5).indices.tolist() == sorted(
        tree.query_ball_point(X[3], 0.5)
    )
    np.testing.assert_array_equal(again.knn(None, 2).indices, gbald.knn(X, 2).indices)


@pytest.mark.parametrize("metric", METRICS)
def test_the_distance_to_a_neighbour_is_within_that_radius(metric):
    X = np.abs(pool("blobs", 60, 5))
    index = gbald.NeighborIndex(X, metric=metric)
    for query, rows, distances in zip(X, *index.knn(X, 4), strict=True):
        assert set(rows) <= set(index.radius_neighbors(query, distances[-1]).indices)


def test_multiples_of_a_row_are_within_a_cosine_of_zero():
    X = np.array([[1, 2, 7], [3, 6, 21], [1, 2, 8], [11, 22, 77]])
    assert gbald.find_duplicates(X, 0).original.tolist() == [0, 0, 2, 0]
    assert gbald.find_duplicates(X[[0, 1, 0]], 0, metric="euclidean").keep.tolist() == [0, 1]


def test_rows_near_a_row_of_against_are_dropped_and_keep_no_others_out(backend):
    X, against = [[0.0], [0.9], [1.8], [2.0], [9.0]], [[20.0], [0.5], [0.0]]
    found = gbald.find_duplicates(X, 1, metric="euclidean", against=against)
    assert found.keep.tolist() == [2, 4]
    assert found.original.tolist() == [-1, -1, 2, 2, 4]
    assert found.against_row.tolist() == [1, 1, -1, -1, -1]
    assert len(gbald.find_duplicates(X, 1, metric="euclidean", against=X).keep) == 0


def test_no_rows(backend):
    none, X = np.empty((0, 3)), pool("blobs", 4, 3)
    assert len(gbald.find_duplicates(none, 0.1, against=X).keep) == 0
    assert len(gbald.find_duplicates(X, 0, against=none).keep) == 4
    assert gbald.NeighborIndex(X).radius_neighbors(none, 1).shape == (0, 4)
    assert gbald.NeighborIndex(none).radius_neighbors(X, 1).shape == (4, 0)
    assert gbald.pairwise_distances(none, X).shape == (0, 4)


@pytest.mark.parametrize(("columns", "metric"), [(2, "euclidean"), (10, "cosine"), (64, "hamming")])
def test_many_copies_are_not_compared_in_pairs(columns, metric):
    """These would take minutes otherwise."""
    X = np.ones((200_000, columns), np.uint8)
    assert gbald.find_duplicates(X, 0.1, metric=metric).keep.tolist() == [0]
    assert not gbald.find_duplicates(X, 0.1, metric=metric, against=X).against_row.any()
    with pytest.raises(ValueError, match="more than 100,000,000 pairs"):
        gbald.NeighborIndex(X, metric=metric).radius_neighbors(X, 0)


def test_the_limit_on_pairs_is_exact(backend):
    X = pool("blobs", 200, 4)
    index = gbald.NeighborIndex(X)
    count = index.radius_neighbors(X, 3).nnz
    assert index.radius_neighbors(X, 3, max_pairs=count).nnz == count
    with pytest.raises(ValueError, match="use a smaller radius"):
        index.radius_neighbors(X, 3, max_pairs=count - 1)


def test_bad_arguments():
    X = pool("blobs", 20, 3)
    with pytest.raises(ValueError, match="radius must be a finite number from 0"):
        gbald.find_duplicates(X, -0.1)
    with pytest.raises(ValueError, match="against has 2 columns, but X has 3"):
        gbald.find_duplicates(X, 0.1, against=X[:, :2])
    with pytest.raises(ValueError, match="B has NaN in row 0"):
        gbald.pairwise_distances(X, X * np.nan)
    with pytest.raises(ValueError, match="metric must be one of"):
        gbald.NeighborIndex(X, metric="dice")


def test_tensors_on_a_gpu(gpu, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("gbald.kernels.points.device.points.SETTLED_ROWS", 200)
    for kind, metric in [("blobs", "cosine"), ("sparse bits", "tanimoto")]:
        X, matrix, radius = case(kind, 70, metric)
        assert_searches(torch.tensor(X).to(gpu), matrix, radius, metric=metric)

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

import gbald
from reference import geometry
from reference.pools import AWKWARD, manifold, pool

pytestmark = pytest.mark.usefixtures("backend")

METHODS = ["tree", "brute", "exact"]


def assert_exact(X, k, queries=None, methods=METHODS):
    indices, distances = geometry.knn(X, k, queries)
    # On the torch back end every method but the tree is one search, and threads play no part.
    on_core = os.environ["GBALD_BACKEND"] == "native"
    for method in methods if on_core else ["exact"]:
        for n_threads in (1, 2) if on_core else [1]:
            found = gbald.knn(X, k, queries=queries, method=method, n_threads=n_threads)
            np.testing.assert_array_equal(found.indices, indices, err_msg=method)
            np.testing.assert_allclose(found.distances, distances, rtol=1e-14, err_msg=method)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 2, 3, 9, 33])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_pools(simd, kind, columns, dtype):
    X = pool(kind, 330, columns, dtype)
    assert_exact(X, 7)
    assert_exact(X[:200], 3, queries=X[130:])
    expected = geometry.tour_scores(X, 7)
    for method in METHODS:
        np.testing.assert_allclose(gbald.tour_scores(X, 7, method=method), expected, rtol=2e-6)


@pytest.mark.parametrize("rows", [2, 3, 15, 16, 17, 33, 127, 129, 385])
@pytest.mark.parametrize("columns", [2, 17])
def test_awkward_sizes(simd, rows, columns):
    X = pool("blobs", rows, columns)
    for k in {1, rows // 2, rows - 1}:
        assert_exact(X, k)
        found = gbald.tour_scores(X, k, method="tree")
        np.testing.assert_allclose(found, geometry.tour_scores(X, k), rtol=1e-5)
    assert_exact(X, rows, queries=X[:1] + 1)


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(2, 200), st.integers(1, 10)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False) | st.integers(-2, 2),
    ),
    st.integers(1, 12),
)
def test_any_finite_values(X, k):
    assert_exact(X, min(k, len(X) - 1))


@pytest.mark.parametrize("kind", ["blobs", "duplicates", "grid", "in_order"])
@pytest.mark.parametrize(("rows", "columns"), [(40_000, 2), (4_000, 12)])
@pytest.mark.core_only
def test_agrees_with_scipy_across_threads(kind, rows, columns):
    X = pool(kind, rows, columns)
    expected = cKDTree(X).query(X, 11)[0][:, 1:]
    first = gbald.knn(X, 10, method="tree", n_threads=1)
    np.testing.assert_allclose(first.distances, expected, rtol=1e-12)
    for method in ["tree"] if rows > 10_000 else METHODS:
        again = gbald.knn(X, 10, method=method, n_threads=3)
        np.testing.assert_array_equal(again.indices, first.indices)
        np.testing.assert_array_equal(again.distances, first.distances)
    scores = [gbald.tour_scores(X, 10, n_threads=n_threads) for n_threads in (1, 3)]
    np.testing.assert_array_equal(*scores)


def test_a_few_queries_among_many_rows(simd):
    X = pool("grid", 60_000, 6)
    assert_exact(X, 5, queries=pool("grid", 3, 6, np.float64, seed=1) + 0.5)


def test_a_k_too_large_for_the_tree():
    X = pool("blobs", 9_000, 2)
    assert_exact(X, 8_000, queries=X[:3])


def test_wide_rows(simd):
    X = pool("offset", 70, 12_600)
    assert_exact(X, 4, methods=["brute", "exact"])


@pytest.mark.core_only
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_pools_large_enough_to_be_rounded(simd, kind):
    """The core's own tests have the inputs that make the 8-bit filter's bound tight."""
    X = pool(kind, 800, 200)
    squares = cdist(X[:400], X, "sqeuclidean")
    found = gbald.knn(X, 4, queries=X[:400], method="brute", n_threads=1)
    np.testing.assert_array_equal(found.indices, squares.argsort(axis=1, kind="stable")[:, :4])
    farthest = gbald.k_centers(X, 1, labeled=np.arange(400)).indices[0]
    assert farthest == 400 + squares[:, 400:].min(axis=0).argmax()


SPOILERS = {
    "plain": lambda X: X,
    "offset": lambda X: X.astype(np.float64) + 1e6,
    "tiny": lambda X: X * np.float32(1e-36),
    "huge": lambda X: X * np.float32(1e36),
    "half": lambda X: X.astype(np.float16),
    "ties": lambda X: np.round(X[:, :16]).repeat(16, axis=1) + 0.5,
    "copies": lambda X: X[np.arange(len(X)) // 2],
    "some noise": lambda X: np.r_[X[200:], pool("noise", 200, 256)],
    "an outlier": lambda X: np.r_[X[1:], X[:1] * np.float32(1e25)],
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.core_only
def test_rows_near_a_subspace_are_still_searched_exactly(spoil):
    """Pools of this size and kind are searched through a projection."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7_000, 30)) @ rng.normal(0, 0.2, (30, 256))
    X = spoil((X + rng.normal(0, 0.1, X.shape)).astype(np.float32))
    for options in ({}, {"queries": X[1::2] + X[::2] / 8, "metric": "cosine"}):
        found, expected = (gbald.knn(X, 4, method=m, **options) for m in ("exact", "brute"))
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_array_equal(found.distances, expected.distances)


def test_half_precision_is_read_exactly(simd):
    X = pool("blobs", 300, 19, np.float16)
    X[:5] *= np.float16(1e-6)
    assert_exact(X, 5)


def test_sixteen_copies_that_break_a_plain_nanoflann_build():
    assert_exact(np.tile(np.float32([-1, 0, 1]), (16, 1)), 3)
    assert_exact(np.tile(np.float32([-1, 0, 1]), (100, 1)), 40)


@pytest.mark.parametrize("method", METHODS)
def test_cosine_reports_one_minus_cos(method):
    X = pool("blobs", 200, 5) * np.random.default_rng(0).uniform(0.1, 9, (200, 1))
    found = gbald.knn(X, 4, metric="cosine", method=method)
    unit = geometry.unit(X)
    np.testing.assert_array_equal(found.indices, geometry.knn(unit, 4)[0])
    cosines = np.take_along_axis(unit @ unit.T, found.indices, axis=1)
    np.testing.assert_allclose(found.distances, 1 - cosines, atol=1e-14)
    scores = gbald.tour_scores(X, 4, metric="cosine", method=method)
    np.testing.assert_allclose(scores, geometry.tour_scores(unit, 4), rtol=1e-6)


def recall(found, expected):
    return (found[:, :, None] == expected[:, None, :]).any(axis=1).mean()


@pytest.mark.parametrize("k", [1, 20])
@pytest.mark.parametrize("kind", ["manifold", "blobs", "noise", "duplicates"])
@pytest.mark.core_only
def test_approximate_recall(kind, k):
    make = manifold if kind == "manifold" else AWKWARD[kind]
    X = make(12_000, 40, np.random.default_rng(0)).astype(np.float32)
    found = gbald.knn(X, k, method="approximate", n_threads=1)
    assert recall(found.indices, gbald.knn(X, k).indices) >= 0.95
    true = np.linalg.norm(X[:50, None].astype(float) - X[found.indices[:50]], axis=2)
    np.testing.assert_allclose(found.distances[:50], true, rtol=1e-12)
    assert (np.diff(found.distances) >= 0).all()
    assert (found.indices != np.arange(len(X))[:, None]).all()
    again = gbald.knn(X, k, method="approximate", n_threads=3)
    np.testing.assert_array_equal(again.indices, found.indices)


@pytest.mark.parametrize("k", [1, 20])
@pytest.mark.parametrize("foreign", [False, True])
@pytest.mark.core_only
def test_approximate_recall_through_a_projection(k, foreign):
    rng = np.random.default_rng(0)
    X = manifold(14_000, 128, rng, dimensions=20)
    options = {"queries": X[:9_000] + rng.normal(0, 0.1, (9_000, 128))} if foreign else {}
    found, exact = (gbald.knn(X, k, method=m, **options) for m in ("approximate", "exact"))
    assert recall(found.indices, exact.indices) >= 0.95
    same = found.indices == exact.indices
    np.testing.assert_array_equal(found.distances[same], exact.distances[same])
    assert (np.diff(found.distances) >= 0).all()
    again = gbald.knn(X, k, method="approximate", n_threads=3, **options)
    np.testing.assert_array_equal(again.indices, found.indices)


@pytest.mark.core_only
def test_approximate_queries_and_scores(simd):
    X = manifold(12_000, 24, np.random.default_rng(1))
    rows, queries = X[:9_000], X[9_000:]
    found = gbald.knn(rows, 10, queries=queries, method="approximate").indices
    assert 0.95 <= recall(found, gbald.knn(rows, 10, queries=queries).indices) < 1
    scores, exact = gbald.tour_scores(X, method="approximate"), gbald.tour_scores(X, method="exact")
    assert np.abs(scores / exact - 1).mean() < 0.005


def test_no_queries():
    found = gbald.knn(np.eye(3), 2, queries=np.empty((0, 3)))
    assert found.indices.shape == found.distances.shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 4}, ValueError, "k=4 is too large: X has 4 rows"),
        ({"k": 5, "queries": np.eye(4)}, ValueError, "at most 4 neighbours"),
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"k": 1, "queries": np.eye(3)}, ValueError, "queries has 3 columns"),
        ({"k": 1, "queries": [[0, 0, 0, np.inf]]}, ValueError, "queries has an infinity in row 0"),
        ({"k": 1, "queries": np.zeros((1, 4)), "metric": "cosine"}, ValueError, "zero in row 0"),
        ({"k": 1, "method": "fast"}, ValueError, "method must be one of"),
        ({"k": 1, "metric": "l1"}, ValueError, "metric must be one of"),
        ({"k": 1, "n_threads": 0}, ValueError, "n_threads must be at least 1"),
        ({"k": 1, "seed": -1}, ValueError, "seed must be at least 0"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gbald.knn(np.eye(4), **arguments)


@pytest.mark.core_only
def test_a_long_search_sorts_the_rows_first():
    X = pool("blobs", 16_000, 128)
    X[::1_000] *= 1e25
    found, some = gbald.knn(X, 4, method="brute"), np.arange(0, len(X), 250)
    indices, distances = geometry.knn(X, 5, X[some])
    np.testing.assert_allclose(found.distances[some], distances[:, 1:], rtol=1e-12)
    is_plain = some % 1_000 > 0  # From the huge rows, all others are equally far.
    np.testing.assert_array_equal(found.indices[some[is_plain]], indices[is_plain, 1:])

import numpy as np
import pytest
from sklearn.cluster import KMeans

import gbald
from gbald.kernels import Runtime, open_points
from gbald.kernels.ellipsoid import snap
from reference import geometry
from reference.pools import AWKWARD, pool

pytestmark = pytest.mark.usefixtures("backend")


def points_of(X, n_threads=2):
    return open_points(X, "euclidean", Runtime(n_threads))


@pytest.mark.parametrize(("columns", "dtype"), [(2, np.float32), (35, np.float64)])
@pytest.mark.parametrize("kind", ["blobs", "noise", "duplicates", "offset", "islands", "huge"])
def test_follows_lloyds_algorithm(simd, kind, columns, dtype):
    X = pool(kind, 500, columns, dtype)
    centres = points_of(X).kmeans(9, seed=0, iterations=0).centers
    for _ in range(6):
        clusters = geometry.squared_distances(centres, X).argmin(axis=0)
        centres = np.array([X[clusters == c].mean(axis=0, dtype=float) for c in range(9)])
    found = points_of(X).kmeans(9, seed=0, iterations=6)
    squares = geometry.squared_distances(centres, X)
    np.testing.assert_array_equal(found.labels, squares.argmin(axis=0))
    assert found.inertia == pytest.approx(squares.min(axis=0).sum(), rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("rows", [1, 17, 129])
def test_never_more_centres_than_distinct_rows(kind, rows):
    X = pool(kind, rows, 3)
    found = points_of(X).kmeans(20, seed=0)
    assert len(found.centers) == min(20, len(np.unique(X + 0.0, axis=0)))
    assert np.isfinite(found.centers).all()


def test_finds_a_rare_place_that_its_sample_misses():
    X = np.zeros((50_000, 2))
    X[31_415] = 1
    assert len(points_of(X).kmeans(5, seed=0).centers) == 2


def test_as_good_as_scikit_learn_at_any_thread_count():
    X = pool("blobs", 6_000, 20)
    runs = [points_of(X, n_threads).kmeans(40, seed=0) for n_threads in (1, 3)]
    np.testing.assert_array_equal(runs[0].centers, runs[1].centers)
    assert runs[0].inertia < 1.02 * KMeans(40, n_init=1, random_state=0).fit(X).inertia_


def test_snapped_centres_are_distinct_free_rows():
    points = points_of(np.arange(12.0)[:, None])
    found = snap(points, np.full((7, 1), 3.1), np.array([0, 1, 2, 4, 5, 6, 7, 8, 11]))
    assert found.tolist() == [4, 2, 5, 1, 6, 0, 7]


def assert_converged(X, found, weights):
    squares = np.square(gbald.pairwise_distances(X, found.centers, device="cpu"))
    np.testing.assert_array_equal(found.labels, squares.argmin(axis=1))
    assert found.inertia == pytest.approx(weights @ squares.min(axis=1))
    for cluster, centre in enumerate(found.centers):
        members = found.labels == cluster
        mean = np.average(X[members].astype(float), axis=0, weights=weights[members])
        np.testing.assert_allclose(centre, mean, atol=1e-7 * np.ptp(X[members]))


@pytest.mark.parametrize(("kind", "columns"), [("blobs", 5), ("grid", 70), ("islands", 70)])
def test_the_public_call_ends_at_a_fixed_point(simd, kind, columns):
    X = pool(kind, 600, columns)
    weights = np.random.default_rng(0).integers(0, 4, len(X)) * 1e5
    assert_converged(X, gbald.kmeans(X, 40), np.ones(len(X)))
    assert_converged(X, gbald.kmeans(X, 40, weights=weights), weights)


@pytest.mark.parametrize("columns", [10, 90])
def test_iterations_equal_those_of_scikit_learn(simd, columns):
    X = pool("noise", 2_100, columns, np.float64)
    start, found = (gbald.kmeans(X, 20, max_iter=count, seed=3) for count in (0, 6))
    theirs = KMeans(20, init=start.centers, n_init=1, max_iter=6, tol=0).fit(X)
    np.testing.assert_array_equal(found.labels, theirs.labels_)
    np.testing.assert_allclose(found.centers, theirs.cluster_centers_, atol=1e-7)


def test_rare_rows_beyond_the_sample_get_their_centres():
    X = pool("blobs", 30_000, 2)
    X[[77, 20_001]] += 5_000
    labels = gbald.kmeans(X, 5, max_iter=3).labels
    assert (labels == labels[77]).sum() == 2

    X = np.zeros((30_000, 2))
    X[:3, 0], X[1_000:, 1] = [1e-3, 2e-3, 3e-3], np.arange(29_000) % 2
    assert gbald.kmeans(X, 5).inertia == 0
    with pytest.warns(UserWarning, match="k=9, but X has only 5 distinct rows"):
        assert len(gbald.kmeans(X, 9).centers) == 5
    with pytest.raises(ValueError, match="k=4 is too large: X has 3 rows"):
        gbald.kmeans(X[:3], 4)


def test_the_public_call_on_a_gpu(gpu):
    torch = pytest.importorskip("torch")
    X, weights = pool("blobs", 2_500, 6), np.arange(2_500) % 3
    found = gbald.kmeans(torch.tensor(X).to(gpu), 8, weights=weights)
    expected = gbald.kmeans(X, 8, weights=weights, device="cpu")
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centers, expected.centers, atol=1e-7)


def test_a_huge_row_that_leaves_a_cluster_does_not_spoil_its_centre():
    X = np.array([[0.1], [0.2], [0.6], [4e20], [6e20], [7e20]])
    found = points_of(X).lloyd(np.array([[0.0], [1e21]]), np.ones(6), 9)
    np.testing.assert_allclose(found.centers[:, 0], [0.3, 17e20 / 3])

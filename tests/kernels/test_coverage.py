import numpy as np
import pytest
from scipy.spatial import cKDTree

from gbald._random import priority_sample
from gbald.kernels import Runtime, coverage, open_points
from gbald.kernels.coverage import SAMPLE_ROWS, budget_radius, cover
from reference import geometry
from reference.pools import AWKWARD, pool

pytestmark = pytest.mark.usefixtures("backend")


def run_cover(X, n, centres, n_threads=2, **options):
    points = open_points(X, "euclidean", Runtime(n_threads))
    centres = np.array(centres, np.int64)
    return cover(points, n, centres, np.setdiff1d(np.arange(len(X)), centres), **options)


def assert_greedy(X, found, centres, kernel, radius, weights):
    """Each pick has the largest gain, to float32 rounding, and that gain is its score."""
    kernels, centres = geometry.kernel_matrix(X, kernel, radius), list(centres)
    for pick, score in zip(found.indices, found.scores, strict=True):
        gains = geometry.coverage_gains(kernels, weights, centres)
        assert pick not in centres
        assert score == pytest.approx(gains[pick], rel=2e-4, abs=2e-4)
        assert score == pytest.approx(gains.max(), rel=2e-4, abs=2e-4)
        centres.append(pick)


@pytest.mark.parametrize("kernel", ["gaussian", "likelihood", "ball"])
@pytest.mark.parametrize(("columns", "dtype"), [(2, np.float32), (21, np.float64)])
@pytest.mark.parametrize("kind", [kind for kind in AWKWARD if kind != "outliers"])
def test_awkward_pools(simd, kind, columns, dtype, kernel):
    X, weights = pool(kind, 257, columns, dtype), np.random.default_rng(1).random(257)
    radius = 0.731 * budget_radius(open_points(X, "euclidean", Runtime(1)), 20, 0)
    found = run_cover(X, 20, [5, 9], kernel=kernel, radius=radius, weights=weights)
    assert_greedy(X, found, [5, 9], kernel, radius, weights)


@pytest.mark.parametrize("rows", [1, 2, 15, 17, 49, 129])
def test_the_whole_pool_from_no_centre(simd, rows):
    X = pool("outliers", rows, 3)
    found = run_cover(X, rows, [], radius=1.5)
    assert_greedy(X, found, [], "gaussian", 1.5, np.ones(rows))


def test_gains_beyond_a_given_cover(simd):
    X, (weights, covered) = pool("blobs", 2_100, 5), np.random.default_rng(1).random((2, 2_100))
    points = open_points(X, "euclidean", Runtime(2))
    kernels = np.exp(-np.square(X[:19, None] - X, dtype=float).sum(axis=2) / 9)
    found = points.gaussian_gains(weights, covered, points.take(np.arange(19)), 3.0)
    np.testing.assert_allclose(found, (kernels - covered).clip(0) @ weights, rtol=2e-4)


@pytest.mark.parametrize("columns", [2, 140])
@pytest.mark.core_only
def test_threads_change_nothing(columns):
    X = pool("blobs", 2_500, columns)
    runs = [run_cover(X, 80, [], n_threads, radius=columns**0.5) for n_threads in (1, 2, 5)]
    assert runs[0] == runs[1] == runs[2]


def test_copies_tie_to_the_lower_row():
    X = np.tile(pool("blobs", 150, 4), (3, 1))
    assert (run_cover(X, 100, [], radius=2.0).indices < 150).all()


def test_geodesic_step_follows_the_best_row():
    X, centres = pool("blobs", 300, 2), [0]
    found = run_cover(X, 12, centres, kernel="likelihood", radius=0.5, eta=0.8)
    kernels, moved = geometry.kernel_matrix(X, "likelihood", 0.5), 0
    for pick in found.indices:
        best = geometry.coverage_gains(kernels, np.ones(300), centres).argmax()
        free = ~np.isin(np.arange(300), centres)
        assert pick == geometry.geodesic_pick(X, centres[-1], best, 0.8, free)
        moved += pick != best
        centres.append(pick)
    assert found.info["moved"] == moved > 0


def test_goes_on_by_farthest_point_once_all_is_covered():
    X = pool("blobs", 100, 3)
    found = run_cover(X, 5, [7], kernel="ball", radius=1e3)
    assert found.indices.tolist() == geometry.farthest_first(X, 5, [7])[0]
    assert not found.scores.any()


@pytest.mark.core_only
def test_a_sample_covers_nearly_as_well():
    X = pool("blobs", 3 * SAMPLE_ROWS, 6)
    sampled = run_cover(X, 40, [], radius=3.0)
    exact = run_cover(X, 40, [], radius=3.0, exact_rows=len(X))
    assert sampled.info["sampled"]
    assert not exact.info["sampled"]
    covered = np.exp(-geometry.squared_distances(X[sampled], X) / 9).max(axis=0).sum()
    assert covered > 0.97 * exact.scores.sum()
    assert sampled.scores.sum() == pytest.approx(covered, rel=0.05)


@pytest.fixture
def graph(monkeypatch):
    """Switches to the neighbour graph, which otherwise waits for larger pools."""
    return lambda: monkeypatch.setattr(coverage, "GRAPH_ROWS", 0)


@pytest.mark.core_only
@pytest.mark.parametrize("kernel", ["gaussian", "likelihood", "ball"])
@pytest.mark.parametrize(("kind", "columns"), [("blobs", 24), ("duplicates", 5), ("islands", 3)])
@pytest.mark.parametrize(("n", "labels"), [(1_000, 1), (50, 1_000)])
def test_the_graph_covers_nearly_as_well(graph, kind, columns, kernel, n, labels):
    X, centres = pool(kind, 6_000, columns), np.arange(labels)
    radius = 0.8 * budget_radius(open_points(X, "euclidean", Runtime(1)), n + labels, 0)
    options = {"kernel": kernel, "radius": radius, "exact_rows": len(X)}

    def coverage(rows):
        ratios = cKDTree(X[rows]).query(X)[0] / radius
        shares = 1 / np.maximum(ratios, 1)
        values = np.exp(-(ratios**2)), (1 - shares) * np.log(shares), ratios <= 1
        return values[["gaussian", "likelihood", "ball"].index(kernel)].sum()

    exact = run_cover(X, n, centres, **options)
    graph()
    found = run_cover(X, n, centres, **options)
    assert len(set(found) - set(centres)) == n
    assert coverage(np.r_[centres, found]) - coverage(centres) >= 0.99 * exact.scores.sum()


def test_the_graph_gives_each_tight_cluster_one_of_a_few_picks(graph):
    graph()
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(1, 13), [900] * 6 + [60] * 6)
    clustered = 100 * np.eye(13)[cluster] + rng.normal(0, 0.01, (len(cluster), 13))
    X, labels = np.r_[rng.normal(size=(800, 13)), clustered], np.arange(800)
    found = run_cover(X, 12, labels, radius=1.0, exact_rows=len(X))
    assert sorted(cluster[found.indices - 800]) == list(range(1, 13))


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_graph_on_awkward_pools_at_any_thread_count(graph, kind):
    graph()
    X = pool(kind, 5_500, 20)
    radius = 0.3 * budget_radius(open_points(X, "euclidean", Runtime(1)), 700, 0)
    options = {"kernel": "likelihood", "radius": radius, "eta": 0.9, "exact_rows": len(X)}
    one, three = (run_cover(X, 700, [0], n_threads, **options) for n_threads in (1, 3))
    assert one == three
    assert len(set(one) - {0}) == 700


def test_priority_sampling_keeps_sums_unbiased():
    weights, rows = np.random.default_rng(0).exponential(size=400) ** 2, np.arange(400)
    totals = np.zeros(400)
    for seed in range(400):
        kept, kept_weights = priority_sample(seed, rows, weights, 60)
        totals[kept] += kept_weights / 400
    light = weights < np.median(weights)
    assert totals.sum() == pytest.approx(weights.sum(), rel=0.02)
    assert totals[light].sum() == pytest.approx(weights[light].sum(), rel=0.1)


@pytest.mark.parametrize("n_labels", [1, 10, 100, 5_000])
def test_budget_radius_estimates_its_definition(n_labels):
    X = pool("blobs", 1_500, 8)
    rank = np.clip(len(X) // n_labels, 1, len(X) - 1)
    expected = np.median(geometry.knn(X, rank)[1][:, -1])
    radius = budget_radius(open_points(X, "euclidean", Runtime(1)), n_labels, 0)
    assert radius == pytest.approx(expected, rel=0.08)


def test_budget_radius_on_duplicates():
    two_places = open_points(np.repeat([[0.0], [3.0]], 20, axis=0), "euclidean", Runtime(1))
    assert budget_radius(two_places, 10, 0) == pytest.approx(3)
    assert budget_radius(open_points(np.ones((9, 2)), "euclidean", Runtime(1)), 3, 0) == 1

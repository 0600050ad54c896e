import numpy as np
import pytest

import gbald
from gbald.kernels import facility
from reference import metrics
from reference.metrics import METRICS, rows_of
from reference.pools import AWKWARD, pool


def assert_greedy(X, picks, metric="euclidean", labeled=(), weights=None, tolerance=1e-4):
    """Each pick lowers the sum as far as any row with a weight would, and scores what it gains."""
    matrix = metrics.distances(X, X, metric)
    squares = 2 * matrix if metric == "cosine" else matrix**2
    weights, centres = np.ones(len(X)) if weights is None else weights, list(labeled)
    for pick, score in zip(picks, picks.scores, strict=True):
        sums = metrics.facility_sums(squares, weights, centres)
        before = sums[centres[0]] if centres else 2 * sums.min()
        least = sums[weights > 0].min()
        assert before - sums[pick] == pytest.approx(before - least, rel=tolerance, abs=0)
        assert score == pytest.approx(before - sums[pick], rel=tolerance, abs=0)
        centres.append(pick)
    assert len(set(centres)) == len(centres)


@pytest.mark.parametrize("metric", METRICS)
def test_each_pick_is_the_best(backend, simd, metric):
    X = rows_of("counts", 200, 40)
    X = X[X.any(axis=1)] if metric == "cosine" else X
    weights = np.random.default_rng(0).integers(0, 5, len(X))
    assert_greedy(X, gbald.facility_location(X, 15, metric=metric), metric)
    options = {"labeled": [4, 9], "weights": weights, "metric": metric}
    assert_greedy(X, gbald.facility_location(X, 15, **options), **options)


@pytest.mark.parametrize("kind", sorted(set(AWKWARD) - {"outliers"}))
def test_awkward_rows_at_any_thread_count(kind):
    X = pool(kind, 500, 9)
    picks = gbald.facility_location(X, 25, n_threads=1)
    assert picks == gbald.facility_location(X, 25, n_threads=3)
    assert_greedy(X, picks, tolerance=1e-3)


def test_far_outliers_come_first_and_the_rest_is_still_covered():
    X = pool("blobs", 300, 5, np.float64)
    X[[10, 20]] = [[1e12], [-1e9]]
    picks = gbald.facility_location(X, 12, labeled=[0])
    assert picks.indices[:2].tolist() == [10, 20]
    rest = gbald.facility_location(X, 10, labeled=[0, 10, 20])
    assert picks.indices[2:].tolist() == rest.indices.tolist()


def test_a_weight_counts_as_copies():
    X = pool("blobs", 100, 4)
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    copies = X.repeat(weights, axis=0)
    picked = X[gbald.facility_location(X, 10, weights=weights)]
    np.testing.assert_array_equal(picked, copies[gbald.facility_location(copies, 10)])


@pytest.mark.parametrize(("n", "on_graph"), [(12, False), (60, True)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_sample_and_a_graph_do_nearly_as_well(monkeypatch, n, on_graph, metric):
    X = pool("blobs", 4_000, 8)
    X[1_234] += 1_000

    def left(picks):
        return np.square(gbald.knn(X[picks], 1, queries=X, metric=metric).distances).sum()

    exact = gbald.facility_location(X, n, metric=metric)
    monkeypatch.setattr(facility, "GRAPH_ROWS", 1_500)
    picks = gbald.facility_location(X, n, metric=metric)
    assert (picks.info["sampled"], picks.info["on_graph"]) == (True, on_graph)
    assert 1_234 in picks.indices
    assert left(picks) < 1.08 * left(exact)


def test_counts_and_bad_weights():
    X = pool("duplicates", 60, 3)
    assert len(gbald.facility_location(X, 0)) == 0
    with pytest.warns(UserWarning, match="only 59 rows"):
        assert sorted(gbald.facility_location(X, 99, labeled=[0])) == list(range(1, 60))
    with pytest.raises(ValueError, match="weights has 3 values, but X has 60 rows"):
        gbald.facility_location(X, 2, weights=[1, 2, 3])
    with pytest.raises(ValueError, match="weights are all 0"):
        gbald.facility_location(X, 2, weights=np.zeros(60))


def test_a_tensor_on_a_gpu(gpu):
    torch = pytest.importorskip("torch")
    X = pool("blobs", 200, 12)
    picks = gbald.facility_location(torch.tensor(X).to(gpu), 10)
    assert picks.info["backend"] == "torch"
    assert_greedy(X, picks)

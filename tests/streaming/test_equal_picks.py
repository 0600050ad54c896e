"""Picks do not depend on where the rows are, or on how they are cut into blocks."""

import numpy as np
import pytest

import gbald
from gbald._source import Source
from reference.budgets import limits_that_can_be_met
from reference.metrics import rows_of
from reference.pools import pool

STREAMING = [name for name in gbald.strategy_names() if gbald.strategies.resolve(name).streams]


class Blocks(Source):
    """An array in blocks of the given size, which counts its reads."""

    def __init__(self, array, size):
        sizes = [len(array[start : start + size]) for start in range(0, len(array), size)]
        super().__init__(array.shape, array.dtype, sizes)
        self.array, self.reads = array, 0

    def read(self, block):
        self.reads += 1
        return self.array[self.bounds[block] : self.bounds[block + 1]]


@pytest.mark.parametrize("eta", [1, 0.9, 0.5])
@pytest.mark.parametrize("columns", [2, 20])
@pytest.mark.parametrize("kind", ["blobs", "duplicates", "grid", "in_order", "offset", "constant"])
def test_max_min(small_blocks, kind, columns, eta):
    X = pool(kind, 400, columns)
    options = {"labeled": [7, 300], "eta": eta, "objective": "farthest"}
    expected = gbald.ellipsoid_coreset(X, 60, **options)
    for size in (37, 150, 400):
        found = gbald.ellipsoid_coreset(Blocks(X, size), 60, **options)
        assert found == expected
        assert found.info["moved"] == expected.info["moved"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("eta", [1, 0.8])
def test_max_min_to_the_last_row(small_blocks, metric, eta):
    X = np.tile(pool("blobs", 30, 3, np.float16), (3, 1))
    options = {"eta": eta, "objective": "farthest", "n_centers": 0, "metric": metric}
    assert gbald.ellipsoid_coreset(Blocks(X, 7), 90, **options) == gbald.ellipsoid_coreset(
        X, 90, **options
    )


@pytest.mark.parametrize(
    ("kind", "metric"), [("blobs", "cosine"), ("duplicates", "euclidean"), ("grid", "manhattan")]
)
def test_budgets_and_targets(small_blocks, backend, kind, metric):
    X = pool(kind, 150, 3)
    budget = limits_that_can_be_met(np.random.default_rng(len(kind)), 150, 40, range(150)).budget()
    for call, options in [
        (gbald.k_centers, {}),
        (gbald.facility_location, {}),
        (gbald.select, {"target": X[:5]}),
    ]:
        found, expected = (
            call(rows, budget, metric=metric, **options) for rows in (Blocks(X, 37), X)
        )
        assert list(found) == list(expected)


@pytest.mark.parametrize("eta", [1, 0.9])
@pytest.mark.parametrize("spread", [1, 30])
def test_max_min_when_blocks_offer_only_their_part(spread, eta):
    X = pool("blobs", 20_000, 400)
    X[5_000:6_000] *= spread  # Then one block holds every far row.
    options = {"labeled": [7], "eta": eta, "objective": "farthest"}
    found = gbald.ellipsoid_coreset(Blocks(X, 1_000), 600, **options)
    assert found == gbald.ellipsoid_coreset(X, 600, **options)
    assert found.info["passes"] <= 12


X = pool("blobs", 12_000, 6)
DRAWS = np.random.default_rng(0).dirichlet(np.ones(3), (len(X), 4))
LABELED = np.arange(30) * 397
KNOWN = {"labeled": LABELED, "labels": (X[LABELED, 0] > 0) * 1 + (X[LABELED, 1] > 0)}
STAGES = {
    "cold": {},
    "labels": KNOWN | {"pending": [5, 6], "metric": "cosine"},
    "probs": KNOWN | {"probs": DRAWS},
    "candidates": {"candidates": np.arange(len(X))[:1_000:-1], "probs": DRAWS[:1_000:-1]},
}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("strategy", STREAMING)
def test_every_streaming_strategy(strategy, stage):
    known = STAGES[stage] | {"task": gbald.strategies.resolve(strategy).tasks[0]}
    if known["task"] == "regression":
        known.pop("probs", None)
    expected = gbald.select(X, 15, strategy=strategy, **known)
    for size in (1_700, 7_000):
        streamed = known | {
            name: Blocks(known[name], size + 9) for name in known.keys() & {"probs"}
        }
        source = Blocks(X, size)
        found = gbald.select(source, 15, strategy=strategy, **streamed)
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-6)
        assert 0 < source.reads <= found.info["passes"] * source.n_blocks


@pytest.mark.parametrize(("stage", "passes"), [("cold", 1), ("candidates", 2), ("labels", 3)])
def test_auto_needs_few_passes(stage, passes):
    assert gbald.select(Blocks(X, 2_000), 100, **STAGES[stage]).info["passes"] <= passes


def test_a_batch_of_max_min_picks_needs_few_passes():
    wide = pool("blobs", 30_000, 200)
    assert gbald.k_centers(Blocks(wide, 4_000), 200).info["passes"] <= 10
    copies = wide[:3_000].repeat(10, axis=0)
    assert gbald.k_centers(Blocks(copies, 4_000), 200).info["passes"] <= 4


@pytest.mark.parametrize("kind", ["blobs", "grid"])
def test_neighbours_and_tour_scores(kind):
    rows, queries = pool(kind, 500, 4), pool(kind, 40, 4, seed=1)
    expected = gbald.knn(rows, 12, queries=queries)
    for size in (5, 130):
        source = Blocks(rows, size)
        np.testing.assert_array_equal(gbald.knn(source, 12, queries=queries), expected)
        assert source.reads == source.n_blocks
    np.testing.assert_allclose(gbald.tour_scores(source), gbald.tour_scores(rows), rtol=1e-6)


def test_what_cannot_stream_says_so_before_reading():
    source = Blocks(X, 1_000)
    for strategy in set(gbald.strategy_names()) - set(STREAMING):
        with pytest.raises(ValueError, match=r"needs all of X at once.* auto, gbald, gal"):
            gbald.select(source, 3, strategy=strategy)
    with pytest.raises(ValueError, match="needs all of probs at once"):
        gbald.select(X, 3, probs=Blocks(DRAWS, 1_000), strategy="batch_bald")
    with pytest.raises(ValueError, match="knn needs queries"):
        gbald.knn(source, 3)
    with pytest.raises(TypeError, match="cannot read probs in blocks"):
        gbald.batch_bald(Blocks(DRAWS, 1_000), 3)
    assert source.reads == 0


@pytest.mark.parametrize("strategy", ["auto", "k_centers", "margin", "gal"])
def test_a_bad_value_is_named_by_its_row_in_the_pool(strategy, tmp_path):
    rows, probs = X.copy(), DRAWS.copy()
    rows[9_876:, 1] = probs[4_321, 0, 0] = np.nan
    np.save(tmp_path / "pool.npy", rows)
    for source in (Blocks(rows, 1_000), gbald.open_source(tmp_path / "pool.npy")):
        with pytest.raises(ValueError, match="X has NaN in row 9876, column 1"):
            gbald.select(source, 3, strategy=strategy)
    with pytest.raises(ValueError, match=r"probs has NaN .* row 4321"):
        gbald.select(X, 3, probs=Blocks(probs, 1_000), strategy=strategy)


@pytest.mark.parametrize(
    ("metric", "radius"), [("euclidean", 20), ("cosine", 0.2), ("hamming", 6), ("tanimoto", 0.5)]
)
def test_distances_duplicates_and_picks_under_each_metric(small_blocks, metric, radius):
    rows = rows_of("counts" if metric == "euclidean" else "sparse bits", 500, 40)
    rows = rows[rows.any(axis=1)]
    calls = [
        lambda X: gbald.pairwise_distances(X, rows[:9], metric=metric),
        lambda X: gbald.knn(X, 3, queries=rows[:9], metric=metric).indices,
        lambda X: gbald.NeighborIndex(X, metric=metric).radius_neighbors(rows, radius).indices,
        lambda X: gbald.find_duplicates(X, radius, metric=metric).original,
        lambda X: gbald.find_duplicates(X, radius, metric=metric, against=rows[:30]).original,
        lambda X: gbald.find_duplicates(rows[::-1], radius, metric=metric, against=X).against_row,
        lambda X: gbald.k_centers(X, 40, metric=metric).indices,
        lambda X: gbald.facility_location(X, 9, metric=metric).indices,
        lambda X: gbald.select(X, 9, metric=metric).indices,
    ]
    for call in calls:
        np.testing.assert_array_equal(call(Blocks(rows, 90)), call(rows))


@pytest.mark.parametrize("kind", ["blobs", "grid", "in_order", "offset"])
def test_k_means(kind):
    rows, weights = pool(kind, 3_000, 8), np.arange(3_000) % 4
    expected = gbald.kmeans(rows, 12, weights=weights, max_iter=15)
    for size in (450, 3_000):
        found = gbald.kmeans(Blocks(rows, size), 12, weights=weights, max_iter=15)
        np.testing.assert_array_equal(found.labels, expected.labels)
        np.testing.assert_allclose(found.centers, expected.centers, rtol=1e-12, atol=1e-12)
        assert found.inertia == pytest.approx(expected.inertia, rel=1e-12)

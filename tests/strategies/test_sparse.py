"""Wide sparse rows stay sparse for models, and are reduced for geometry."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import gbald
from gbald.strategies import Random, resolve


def documents(rows, columns, each=12):
    rng = np.random.default_rng(0)
    places = (
        np.repeat(np.arange(rows), each),
        (columns * rng.random(rows * each) ** 4).astype(int),
    )
    return sparse.csr_matrix((rng.random(rows * each, np.float32), places), (rows, columns))


X = documents(80, 200_000)
KNOWN = {"labeled": range(9), "labels": np.arange(9) % 3}


@pytest.mark.parametrize("strategy", gbald.strategy_names())
def test_every_strategy_takes_them(strategy):
    for known in ({}, KNOWN):
        picks = gbald.select(X, 4, strategy=strategy, task=resolve(strategy).tasks[0], **known)
        assert len(set(picks) - set(known.get("labeled", ()))) == 4


@pytest.mark.parametrize("strategy", ["find", "margin", "bald"])
def test_memory_follows_the_cells_that_are_not_zero(strategy):
    large = documents(20_000, 500_000)  # 40 GB if dense, and 20 MB if reduced
    gbald.select(X, 2, strategy=strategy, **KNOWN)  # Imports are not counted.
    tracemalloc.start()
    gbald.select(large, 10, strategy=strategy, **KNOWN)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_reduction_of_few_rows_keeps_their_distances(metric):
    class Measures(Random):
        def select(self, pool, n):
            seen.append(pool.distances(range(80), range(80)))
            return super().select(pool, n)

    seen, values = [], X[:, np.unique(X.indices)].toarray()
    gbald.select(X, 1, strategy=Measures(), metric=metric)
    if metric == "cosine":
        values /= np.linalg.norm(values, axis=1, keepdims=True)
    np.testing.assert_allclose(seen[0], cdist(values, values), atol=1e-3)


@pytest.mark.parametrize("strategy", ["find", "margin", "k_centers"])
def test_every_sparse_form_gives_the_same_picks_and_is_left_alone(strategy):
    counts = (4 * X).ceil()
    expected = gbald.select(counts, 5, strategy=strategy, **KNOWN).indices
    halves = (np.repeat(counts.data / 2, 2), np.repeat(counts.indices, 2), 2 * counts.indptr)
    repeated = sparse.csr_matrix(halves, X.shape)
    for form in (counts.tocsc(), sparse.coo_array(counts), counts.astype(np.int8), repeated):
        picks = gbald.select(form, 5, strategy=strategy, **KNOWN)
        np.testing.assert_array_equal(picks.indices, expected)
    assert repeated.nnz == 2 * counts.nnz


@pytest.mark.parametrize("strategy", ["find", "margin", "auto"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_without_any_word(strategy, metric):
    for kept in (np.arange(80) % 2, np.zeros(80)):
        rows = sparse.diags(kept * 1.0) @ X
        picks = gbald.select(rows, 50, strategy=strategy, metric=metric, **KNOWN)
        assert np.isfinite(picks.scores).all()

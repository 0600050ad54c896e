"""How much of the exact greedy's coverage the neighbour graph reaches, where both can be run."""

import numpy as np
import pytest

import gbald
from benchmarks.workloads import blobs, mnist, synthetic
from gbald.kernels import Runtime, budget_radius, cover, open_points, thread_count
from reference import pools

ROWS, PICKS = 21_000, 3_500
POOLS = {
    "MNIST": mnist(ROWS),
    "blobs of 64 columns": blobs(ROWS, 64),
    "uniform noise of 64 columns": synthetic(pools.noise, ROWS, 64),
}


@pytest.mark.parametrize("name", POOLS)
def test_graph(benchmark, request, monkeypatch, name):
    X = POOLS[name](request.getfixturevalue("shared_data") if name == "MNIST" else None)
    points = open_points(X, "euclidean", Runtime(thread_count(None)))
    radius, rows = 0.8 * budget_radius(points, PICKS, 0), np.arange(ROWS)

    def coverage():
        picks = cover(points, PICKS, rows[:0], rows, radius=radius).indices
        return np.exp(-np.square(gbald.knn(X[picks], 1, queries=X).distances / radius)).sum()

    benchmark.group = "coverage"
    on_graph = benchmark.pedantic(coverage, rounds=1)
    monkeypatch.setattr("gbald.kernels.coverage.GRAPH_ROWS", ROWS)
    benchmark.extra_info.update(contender=name, share=on_graph / coverage())
    assert benchmark.extra_info["share"] >= 0.99

"""How long Ctrl-C can go unnoticed: the longest wait for a signal handler during each call."""

import contextlib
import signal
import time
from functools import partial

import numpy as np
import pytest
import sklearn.linear_model
import sklearn.svm  # noqa: F401 (an import is not what is measured)

import gbald

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")

#: A call is stopped after this many seconds.
PATIENCE = 3


def select(strategy, wide, tall):
    X = wide[:10_000] if strategy in ("ted", "hierarchical") else wide
    labels = np.arange(2_000) % 10
    task = gbald.strategies.resolve(strategy).tasks[0]
    gbald.select(X, 1_000, strategy=strategy, task=task, labeled=range(len(labels)), labels=labels)


CALLS = {name: partial(select, name) for name in gbald.strategy_names()} | {
    "knn": lambda wide, tall: gbald.knn(wide, 20),
    "knn, tree": lambda wide, tall: gbald.knn(tall, 20),
    "knn, approximate": lambda wide, tall: gbald.knn(wide, 20, method="approximate"),
    "boundary_points": lambda wide, tall: gbald.boundary_points(tall),
    "k_centers, tree": lambda wide, tall: gbald.k_centers(tall, 100_000),
    "ellipsoid_coreset": lambda wide, tall: gbald.ellipsoid_coreset(wide, 5_000),
    "facility_location": lambda wide, tall: gbald.facility_location(wide, 5_000),
    "find_duplicates": lambda wide, tall: gbald.find_duplicates(wide, 0.1),
    "find_duplicates, tree": lambda wide, tall: gbald.find_duplicates(
        tall, 1e-3, metric="euclidean"
    ),
    "kmeans": lambda wide, tall: gbald.kmeans(wide, 2_000),
    "knn, Manhattan": lambda wide, tall: gbald.knn(wide, 20, metric="manhattan"),
    "NeighborIndex": lambda wide, tall: gbald.NeighborIndex(wide).radius_neighbors(wide, 4),
    "pairwise_distances": lambda wide, tall: gbald.pairwise_distances(wide[:20_000]),
}


@pytest.fixture(scope="module")
def pools():
    rng = np.random.default_rng(0)
    return rng.random((500_000, 256), np.float32), rng.random((5_000_000, 3), np.float32)


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c(benchmark, pools, name):
    moments = []

    def notice(*_):
        moments.append(time.perf_counter())
        if moments[-1] > moments[0] + PATIENCE:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    def run():
        notice()
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        with contextlib.suppress(KeyboardInterrupt):
            CALLS[name](*pools)
        signal.setitimer(signal.ITIMER_REAL, 0)
        moments.append(time.perf_counter())

    before = signal.signal(signal.SIGALRM, notice)
    benchmark.group = "Ctrl-C"
    benchmark.pedantic(run, rounds=1)
    signal.signal(signal.SIGALRM, before)
    benchmark.extra_info.update(contender=name, wait=float(np.diff(moments).max()))
    assert benchmark.extra_info["wait"] < 1

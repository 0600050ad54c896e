"""Threads, signals, forks and imports. Most cases need a process of their own."""

import _thread
import os
import signal
import threading

import numpy as np
import pytest

from gbald import kernels
from gbald._interrupt import interruptible
from gbald.kernels import open_points
from processes import python, succeeds

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_import_and_first_picks_load_nothing_heavy():
    loaded = succeeds("import sys, gbald; gbald.select([[0], [1]], 1); print(*sys.modules)")
    assert not {"torch", "sklearn", "scipy", "pandas", "matplotlib", "dask", "rich"} & set(loaded)


@pytest.mark.parametrize(
    "order", ["gbald, torch, sklearn.cluster", "sklearn.cluster, torch, gbald"]
)
def test_lives_beside_other_thread_pools(order):
    pytest.importorskip("torch")
    code = f"""
        import {order}
        X = torch.rand(3000, 30)
        X @ X.T, sklearn.cluster.KMeans(3).fit(X.numpy())
        print(len(gbald.select(X, 5, n_threads=2)))
    """
    assert succeeds(code) == ["5"]


@posix
def test_works_in_a_worker_forked_after_a_threaded_call():
    code = """
        import multiprocessing, numpy as np, gbald
        X = np.random.default_rng(0).random((4000, 30))
        def pick(_):
            return gbald.select(X, 5, labeled=[0, 1], labels=[0, 1], n_threads=2)
        expected = pick(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(pick, range(2)) == [expected] * 2)
    """
    assert succeeds(code) == ["True"]


@posix
def test_ctrl_c_stops_every_long_call():
    """Each call would run for minutes. The signal comes from a thread, so the GIL was free."""
    code = """
        import os, signal, threading, numpy as np, gbald
        from gbald.strategies import MaxHerding
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        X, probs = rng.random((400_000, 64), np.float32), rng.dirichlet([1] * 5, (20_000, 20))
        calls = [
            lambda: gbald.knn(X, 5, method="brute"),
            lambda: gbald.knn(X, 5, method="tree"),
            lambda: gbald.knn(X, 5, method="approximate"),
            lambda: gbald.knn(X, 5, queries=X),
            lambda: gbald.tour_scores(X, method="exact"),
            lambda: gbald.k_centers(X, 200_000),
            lambda: gbald.ellipsoid_coreset(X, 200_000, objective="farthest"),
            lambda: gbald.ellipsoid_coreset(X, 50_000, n_centers=50_000),
            lambda: gbald.select(X, 50_000),
            lambda: gbald.batch_bald(probs, 1_000),
            lambda: gbald.find_duplicates(X, 0.05),
            lambda: gbald.kmeans(X, 1_000),
            lambda: gbald.knn(X, 5, metric="manhattan"),
        ]
        for call in calls:
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                call()
            except KeyboardInterrupt:
                print("stopped")
        print(len(gbald.k_centers(X, 2)))
    """
    assert succeeds(code) == ["stopped"] * 13 + ["2"]


def test_an_error_in_the_progress_callback_stops_the_workers():
    def fail(share):
        assert 0 <= share <= 1
        raise RuntimeError("enough")

    X = np.random.default_rng(0).random((200_000, 64), np.float32)
    with pytest.raises(RuntimeError, match="enough"):
        open_points(X, "euclidean", kernels.Runtime(3, fail)).neighbors(5, method="brute")


def test_the_environment_can_choose_the_simd_level():
    level = kernels.simd_levels()[0]
    code = "import gbald; gbald.knn([[0], [1]], 1); print(gbald.kernels.simd_level())"
    assert succeeds(code, GBALD_SIMD=level) == [level]
    assert "has no level 'mmx'; it has" in python(code, GBALD_SIMD="mmx").stderr


@pytest.mark.parametrize(
    ("setting", "capped"), [("1", True), ("1,4", True), ("x", False), ("0", False)]
)
def test_omp_num_threads_caps_the_default(monkeypatch, setting, capped):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = kernels.thread_count(None)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert kernels.thread_count(None) == (1 if capped else cores)
    assert kernels.thread_count(7) == 7


def test_ctrl_c_does_not_wait_for_foreign_code():
    released, ended = threading.Event(), threading.Event()

    def deaf():
        _thread.interrupt_main()
        released.wait()
        ended.set()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interruptible(deaf)
    signal.signal(signal.SIGINT, before)
    assert not ended.is_set()
    released.set()
    assert interruptible(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        interruptible(lambda: 1 / 0)

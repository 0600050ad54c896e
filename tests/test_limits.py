"""The stated limits hold under caps on memory and processor time."""

import sys

import numpy as np
import pytest

import gbald
from processes import succeeds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps and lazy pages")

# A matrix of all pairs would take 40 GB. The processor's cap only ends a call that hangs.
CAPPED = """
import resource, numpy as np, sklearn.linear_model, sklearn.svm, gbald
rng = np.random.default_rng(0)
X = rng.random((100_000, 8), np.float32)
known = {"labeled": range(30), "labels": np.arange(30) % 3}
gbald.select(X[:100], 1, **known)
held = 1024 * int(open("/proc/self/status").read().split("VmData:")[1].split()[0])
resource.setrlimit(resource.RLIMIT_DATA, (held + 350_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (240, 240))
def attempt(call, *arguments, **options):
    try:
        print(len(call(*arguments, **{"n_threads": 2} | options)))
    except (ValueError, MemoryError) as error:
        print("MemoryError" if isinstance(error, MemoryError) else "refused")
"""


def test_every_strategy_fits_linear_memory_or_refuses():
    code = """
for name in gbald.strategy_names():
    task = gbald.strategies.resolve(name).tasks[0]
    attempt(gbald.select, X, 3, strategy=name, task=task, **known)
"""
    found = dict(zip(gbald.strategy_names(), succeeds(CAPPED + code), strict=True))
    assert found == dict.fromkeys(found, "3") | {"ted": "refused", "hierarchical": "refused"}


def test_running_out_of_memory_or_threads_is_no_crash():
    code = """
attempt(gbald.knn, X, 5_000)
attempt(gbald.tour_scores, X, 5_000)
attempt(gbald.batch_bald, rng.dirichlet([1] * 200, (5, 50)), 5, n_samples=10_000_000)
attempt(gbald.tour_scores, X, n_threads=1_000)
attempt(gbald.k_centers, X, 7)
"""
    *too_large, threaded, afterwards = succeeds(CAPPED + code)
    assert too_large == ["MemoryError"] * 3
    assert threaded in ("100000", "MemoryError")
    assert afterwards == "7"


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_daemon_thread_in_the_core_lets_the_process_exit(n_threads):
    code = f"""
        import sys, threading, time, numpy as np, gbald
        class SlowToExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        sys.modules["slow_to_exit"] = SlowToExit()
        X = np.random.default_rng(0).random((200_000, 64), np.float32)
        search = lambda: gbald.knn(X, 5, method="brute", n_threads={n_threads})
        threading.Thread(target=search, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert succeeds(code) == ["done"]


def test_too_many_rows_are_refused_before_any_copy(tmp_path):
    np.lib.format.open_memmap(tmp_path / "tall.npy", "w+", np.int8, (2**31, 1))
    code = f"""
attempt(gbald.select, np.broadcast_to(np.float32(1), (2**31, 1)), 1)
attempt(gbald.select, np.load({str(tmp_path / "tall.npy")!r}, mmap_mode="r"), 1)
"""
    assert succeeds(CAPPED + code) == ["refused"] * 2


def test_indexing_past_two_billion_values():
    X = np.zeros((2**21 + 3, 1024), np.float16)  # Pages that are only read take no memory.
    X[-2, -1], last = 5, len(X) - 2
    found = gbald.k_centers(X, 1, labeled=[0])
    assert (found.indices[0], found.scores[0]) == (last, 5)
    assert gbald.knn(X, 1, queries=X[last : last + 1]).indices == last
    X[-1, 7] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row {len(X) - 1}, column 7"):
        gbald.knn(X, 1)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_are_refused_only_where_rounding_would_change_their_distances(dtype):
    start, offsets = 1_700_000_000_000_000_000, np.array([[0], [100], [110], [220]])
    with pytest.raises(ValueError, match="subtract an offset"):
        gbald.knn((start + offsets).astype(dtype), 1)
    far_apart = (start + 1 + offsets * 10**9).astype(dtype)
    assert gbald.knn(far_apart, 1).indices[:, 0].tolist() == [1, 2, 1, 2]

"""No strategy copies a large pool. The operating system is asked, since it sees C++ memory too."""

import sys
import tracemalloc

import numpy as np
import pytest

import gbald
from processes import succeeds

PROGRAM = """
import re
from pathlib import Path
import numpy as np
import gbald
from gbald.strategies import ProbCover, resolve

def peak():  # getrusage would start from the peak of the process that started this one.
    return 1024 * int(re.search("VmHWM:(.*)kB", Path("/proc/self/status").read_text())[1])

rng = np.random.default_rng(0)
X = np.zeros((120_000, 512), np.float32)
X[:, ::128] = rng.random((len(X), 4), np.float32)
known = dict(labeled=range(6), labels=[0, 1, 2] * 2, candidates=range(40))
# These three hold all pairs or a kd-tree, as their documentation says.
names = sorted(set(gbald.strategy_names()) - {"ted", "hierarchical", "gal"})
chosen = {name: ProbCover(radius=0.5) if name == "prob_cover" else name for name in names}
for strategy in chosen.values():  # Imports are not counted.
    gbald.select(X[:50, :4], 2, strategy=strategy, task=resolve(strategy).tasks[0], **known)
before = peak()
for name, strategy in chosen.items():
    gbald.select(X, 2, strategy=strategy, task=resolve(strategy).tasks[0], **known)
    assert peak() - before < 0.75 * X.nbytes, (name, peak() - before)
copy = X.copy()
assert peak() - before > 0.75 * X.nbytes, "a copy would not have been seen"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_large_pool_is_not_copied():
    succeeds(PROGRAM)


@pytest.mark.parametrize("strategy", ["ted", "hierarchical"])
def test_what_holds_all_pairs_refuses_a_large_pool(strategy):
    with pytest.raises(ValueError, match="10,000"):
        gbald.select(np.zeros((20_000, 2)), 2, strategy=strategy)


def test_badge_does_not_hold_rows_times_classes():
    X = np.random.default_rng(0).normal(size=(60_000, 4)).astype(np.float32)
    known = {"labeled": range(300), "labels": range(300), "strategy": "badge"}
    gbald.select(X[:310], 2, **known)  # Imports are not counted.
    tracemalloc.start()
    gbald.select(X, 20, **known)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 300 * 4 / 3

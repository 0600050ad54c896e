"""What differs on Windows, checked on every system. ``make wine`` checks it on Windows' Python."""

import gc
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import gbald
from gbald._extras import require
from gbald._random import CoreRandom
from gbald._selection import ascending
from gbald._statistics.votes import Votes, class_agreement

X = np.random.default_rng(0).normal(size=(60, 3))
LABELS = (X[:20, 0] > 0).astype(int)


@pytest.fixture
def narrow_integers(monkeypatch):
    """Give ``arange`` and ``cumsum`` the 32-bit default that NumPy 1 has on Windows."""
    arange, cumsum = np.arange, np.cumsum

    def narrow_arange(*bounds, dtype=None):
        is_whole = all(isinstance(bound, int) for bound in bounds)
        return arange(*bounds, dtype=np.int32 if is_whole and dtype is None else dtype)

    def narrow_cumsum(values, axis=None, dtype=None):
        is_small = np.asarray(values).dtype in (bool, np.int32)
        return cumsum(values, axis, np.int32 if is_small and dtype is None else dtype)

    monkeypatch.setattr(np, "arange", narrow_arange)
    monkeypatch.setattr(np, "cumsum", narrow_cumsum)


def test_long_sorts_and_samples_of_large_pools_count_in_64_bits(narrow_integers):
    values = np.random.default_rng(0).integers(1000, size=200_000)
    np.testing.assert_array_equal(ascending(values), np.argsort(values, kind="stable"))
    rows = CoreRandom(0).spread(10_000_000, 1000)
    np.testing.assert_array_equal(rows // 10_000, range(1000))


def test_agreement_on_many_rows_and_classes_counts_in_64_bits():
    rows = np.arange(70_000, dtype=np.int32).repeat(2)
    assert class_agreement(Votes(rows, np.arange(len(rows)) % 2, rows)) == 1


def is_held(path):
    """Tell whether this process has the file mapped, even if it was deleted."""
    if sys.platform == "linux":
        return str(path) in Path("/proc/self/maps").read_text()
    if sys.platform != "win32":
        pytest.skip("this system does not show which files are mapped")
    try:
        path.write_bytes(path.read_bytes())
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False


@pytest.fixture
def pool(tmp_path):
    """A pool's file. The garbage collector is off, since it may run much later."""
    np.save(tmp_path / "pool.npy", X)
    gc.disable()
    yield tmp_path / "pool.npy"
    gc.enable()


@pytest.mark.parametrize("strategy", ["auto", "random", "k_centers", "margin", "gbald"])
def test_select_lets_go_of_its_file(pool, strategy):
    source = gbald.open_source(pool)
    gbald.select(source, 3, labeled=range(20), labels=LABELS, strategy=strategy)
    assert is_held(pool)
    del source
    assert not is_held(pool)


def test_a_failed_select_lets_go_of_its_file(pool):
    np.save(pool, X * np.nan)
    with pytest.raises(ValueError, match="NaN"):
        gbald.select(gbald.open_source(pool), 3)
    assert not is_held(pool)


def test_a_campaign_lets_go_of_a_pool_that_has_changed(pool):
    campaign = gbald.Campaign.create(pool.parent / "campaign", pool)
    rows = campaign.next(3).rows
    np.save(pool, X[1:])
    with pytest.raises(ValueError, match="has changed"):
        campaign.next(4)
    assert not is_held(pool)
    campaign.teach(dict.fromkeys(rows, "x"))
    assert not is_held(pool)


def test_a_campaign_holds_no_file_between_calls(pool):
    campaign = gbald.Campaign.create(pool.parent / "campaign", pool)
    calls = [
        lambda: campaign.next(4),
        lambda: campaign.teach(dict(enumerate(LABELS.tolist()))),
        lambda: campaign.next(4),
        campaign.status,
        lambda: campaign.export(pool.with_name("labels.csv")),
    ]
    for call in calls:
        assert not is_held(pool)
        call()
    np.save(pool, np.r_[X, X + 1])
    assert len(campaign.next(70).rows) == 70


def test_a_failed_create_lets_go_of_its_copy_before_deleting_it(pool):
    folder = pool.parent / "campaign"
    with pytest.raises(ValueError, match="NaN") as caught:
        gbald.Campaign.create(folder, X * np.nan)
    assert caught.tb is not None and not is_held(folder / "pool.npy")
    assert not folder.exists()


def test_an_intel_mac_is_told_that_torch_cannot_be_installed(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(ImportError, match="cannot be installed on an Intel Mac"):
        require("no_such_module", "embed")
    with pytest.raises(ImportError, match="pip install"):
        require("no_such_module", "web")

"""A pool on disk, and one on a Dask cluster. GBALD_BENCH_ROWS sets the size: 768 bytes a row."""

import os
import pickle
import shutil
from unittest import mock

import numpy as np
import pytest
import torch

import gbald
from benchmarks.harness import measure
from gbald._source.dask_array import DaskArray

pytestmark = pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="needs to empty the cache")

COLUMNS, BLOCK, PICKS = 384, 100_000, 1_000
CALLS = {"auto": gbald.select, "k_centers": gbald.k_centers}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Blobs as float16. Each block's noise is the same bank with its columns in another order."""
    path = tmp_path_factory.mktemp("large") / "pool.npy"
    room = shutil.disk_usage(path.parent).free // 2 // (2 * COLUMNS)
    blocks = min(int(os.environ.get("GBALD_BENCH_ROWS", 10**7)), room) // BLOCK
    torch.manual_seed(0)
    centres, bank = 3 * torch.randn(30, COLUMNS), torch.randn(BLOCK, COLUMNS)
    with path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": (blocks * BLOCK, COLUMNS)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in range(blocks):
            rows = bank.roll(block, 1).add_(centres[torch.randint(30, (BLOCK,))])
            rows.half().numpy().tofile(file)
        os.fsync(file.fileno())
    yield path
    path.unlink()


def evict(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_once(path):
    buffer = bytearray(1 << 24)
    with path.open("rb", buffering=0) as file:
        return sum(iter(lambda: file.readinto(buffer), 0))


@pytest.mark.parametrize("contender", ["reading the file once", *CALLS])
def test_from_disk(benchmark, path, contender):
    def run():
        if contender not in CALLS:
            return read_once(path)
        return CALLS[contender](np.load(path, mmap_mode="r"), PICKS)

    benchmark.group = "from disk"
    answer = measure(benchmark, run, 8, prepare=lambda: evict(path))
    benchmark.extra_info.update(contender=contender, rows=len(gbald.open_source(path)))
    if contender in CALLS:
        benchmark.extra_info.update(passes=answer.info["passes"])
        assert len(set(answer)) == PICKS
    else:
        assert answer == path.stat().st_size


@pytest.mark.parametrize("contender", CALLS)
def test_on_dask(benchmark, path, contender, monkeypatch):
    distributed = pytest.importorskip("distributed")
    sharded = gbald.open_source(path).to_dask()[: 10**6]
    moved, scan = {"sent": 0, "received": 0}, DaskArray.scan

    def counting(self, step, parts, merge):
        result, following = scan(self, step, parts, merge)
        fresh = [part for part in parts if not hasattr(part, "dask")]
        moved["sent"] += len(pickle.dumps((step, fresh)))
        moved["received"] += len(pickle.dumps(result))
        return result, following

    monkeypatch.setattr(DaskArray, "scan", counting)
    benchmark.group = "on Dask"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        mock.patch.dict(os.environ),  # A cluster sets OMP_NUM_THREADS=1, for later studies too.
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster),
    ):
        CALLS[contender](sharded[:10], 1)  # The workers import gbald.
        answer = measure(
            benchmark,
            lambda: CALLS[contender](sharded, PICKS),
            0,
            lambda: moved.update(sent=0, received=0),
        )
    benchmark.extra_info.update(
        moved, contender=contender, rows=len(sharded), passes=answer.info["passes"]
    )
    assert answer == CALLS[contender](np.asarray(np.load(path, mmap_mode="r")[: 10**6]), PICKS)

"""Zarr arrays, folders of Parquet shards and Dask clusters, from the command line and campaigns."""

import csv
import io

import numpy as np
import pytest
from typer.testing import CliRunner

import gbald
from gbald.campaign import Campaign
from gbald.cli import build_app
from gbald.io import read_pool

X = np.random.default_rng(0).normal(size=(120, 4)).astype(np.float16).astype(np.float32)
LABELS = {3: "a", 50: "b", 119: "a"}


def write_shard(folder, number, rows):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "id": [f"{row:04}" for row in rows],
        "views": [row % 7 for row in rows],
        "text": [f"text {row}" for row in rows],
        "label": arrow.array([LABELS.get(row) for row in rows], arrow.string()),
        "embedding": list(X[rows]),
    }
    folder.mkdir(exist_ok=True)
    parquet.write_table(arrow.table(columns), folder / f"part-{number}.parquet", row_group_size=25)
    return folder


def shards(folder, size=120):
    for number, first in zip((2, 9, 10), range(0, size, 40), strict=False):
        write_shard(folder / "pool", number, range(first, first + 40))
    return folder / "pool"


def zarr_array(folder, size=120):
    path = folder / "pool.zarr"
    zarr = pytest.importorskip("zarr")
    shape = (size, 2, 2)
    zarr.open(str(path), mode="w", shape=shape, chunks=(16, 2, 2), dtype="f4")[:] = X[
        :size
    ].reshape(shape)
    return path


def half_precision(folder, size=120):
    np.save(folder / "pool.npy", X[:size].astype(np.float16))
    return folder / "pool.npy"


every_store = pytest.mark.parametrize("store", [shards, zarr_array, half_precision])


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


@every_store
def test_picks_equal_those_in_memory(tmp_path, store):
    printed = run("select", store(tmp_path), "-n", 7, "--plot", tmp_path / "map.png")
    assert [int(line["row"]) for line in printed] == list(gbald.select(X, 7))


@every_store
def test_boundary_rows_equal_those_in_memory(tmp_path, store):
    printed = run("boundary", store(tmp_path), "--plot", tmp_path / "map.png")
    found = [int(line["row"]) for line in printed if line["kind"] == "boundary"]
    assert found == sorted(gbald.boundary_points(X))


def test_shards_bring_their_ids_labels_and_text(tmp_path):
    printed = run("select", shards(tmp_path), "-n", 5, "--label-column", "Label", "--show", "text")
    picks = gbald.select(X, 5, labeled=list(LABELS), labels=list(LABELS.values()))
    assert [(p["id"], p["text"]) for p in printed] == [(f"{r:04}", f"text {r}") for r in picks]
    assert read_pool(tmp_path / "pool", columns="views,embedding").X.shape == (120, 5)
    with pytest.raises(ValueError, match="Name the features in `columns=`"):
        read_pool(tmp_path / "pool", exclude="embedding")
    (tmp_path / "pool" / "part-9.parquet").write_bytes(b"PAR1")
    with pytest.raises(ValueError, match=r"part-9\.parquet is truncated"):
        read_pool(tmp_path / "pool")


def test_probabilities_are_streamed(tmp_path):
    probs = np.random.default_rng(1).dirichlet([1, 1, 1], 120)
    pytest.importorskip("zarr").save(str(tmp_path / "probs.zarr"), probs)
    options = ["--strategy", "margin", "--probs", tmp_path / "probs.zarr"]
    printed = run("select", half_precision(tmp_path), "-n", 4, *options)
    expected = gbald.select(X, 4, probs=probs, strategy="margin")
    assert [int(line["row"]) for line in printed] == list(expected)


@every_store
def test_a_campaign_runs_as_in_memory_and_grows(tmp_path, store):
    np.savez(tmp_path / "loaded.npz", X=X[:80])
    results = []
    for name, pool in (("loaded", tmp_path / "loaded.npz"), ("stored", store(tmp_path, 80))):
        campaign = Campaign.create(tmp_path / name, pool)
        for _ in range(2):
            batch = campaign.next(10)
            campaign.teach({i: X[r, 0] > 0 for i, r in zip(batch.ids, batch.rows, strict=True)})
        status, columns = campaign.status(), campaign.export(predictions=True)
        results.append((batch.rows, status.changes, status.coverage, columns["prediction"]))
    assert results[0] == results[1]

    store(tmp_path)
    assert "the pool has grown by 40 rows" in campaign.next(1).notes
    assert campaign.status(tmp_path / "status.html").rows == 120


def test_a_shard_that_sorts_into_the_middle_moves_no_row(tmp_path):
    campaign = Campaign.create(tmp_path / "run", shards(tmp_path, 80))
    assert "text" in campaign.next(1).path.read_text()
    write_shard(tmp_path / "pool", 3, range(80, 120))
    batch = campaign.next(60, strategy="random")
    assert max(batch.rows) >= 80
    assert list(batch.ids) == [f"{row:04}" for row in batch.rows]


def test_a_cluster_gives_the_same_picks(tmp_path):
    distributed = pytest.importorskip("distributed")
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", silence_logs=50, **quiet
    ) as cluster:
        for pool in (shards(tmp_path), half_precision(tmp_path)):
            handled = cluster.scheduler.n_tasks
            printed = run("select", pool, "-n", 7, "--scheduler", cluster.scheduler_address)
            assert [int(line["row"]) for line in printed] == list(gbald.select(X, 7))
            assert cluster.scheduler.n_tasks > handled

        campaign, handled = Campaign.create(tmp_path / "run", pool), cluster.scheduler.n_tasks
        run("next", campaign.folder, "-n", 7, "--scheduler", cluster.scheduler_address)
        assert campaign.export(history=True)["row"] == list(gbald.select(X, 7))
        assert cluster.scheduler.n_tasks > handled

        np.savez(tmp_path / "small.npz", X)
        line = [
            "select",
            str(tmp_path / "small.npz"),
            "-n1",
            "--scheduler",
            cluster.scheduler_address,
        ]
        assert "a cluster cannot help" in CliRunner().invoke(build_app(), line).stderr

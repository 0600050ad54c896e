"""The same picks on a local cluster of worker processes."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import gbald
from reference.pools import pool

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X = pool("blobs", 9_000, 12)
DRAWS = np.random.default_rng(0).dirichlet(np.ones(3), (len(X), 4))
KNOWN = {"labeled": np.arange(20) * 411, "labels": np.arange(20) % 3}
BUDGET = gbald.Budget(
    costs=1 + np.arange(len(X)) % 5, total=20, groups=np.arange(len(X)) < 9, at_least=2
)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Without a dashboard the scheduler still serves HTTP, on a fixed port unless told otherwise.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("chunks", [(5_000, 12), (1_100, 5), ((1, 0, 8_000, 999), 12)])
def test_picks_equal_those_in_memory(client, chunks):
    sharded = da.from_array(X, chunks)
    calls = [
        lambda rows: gbald.select(rows, 20),
        lambda rows: gbald.select(rows, 20, metric="cosine", **KNOWN),
        lambda rows: gbald.select(rows, 20, strategy="gbald", **KNOWN),
        lambda rows: gbald.select(rows, 20, strategy="gal"),
        lambda rows: gbald.k_centers(rows, 300),
        lambda rows: gbald.k_centers(rows, BUDGET),
        lambda rows: gbald.select(rows, BUDGET, target=X[:30]),
        lambda rows: gbald.ellipsoid_coreset(rows, 25, objective="farthest"),
        lambda rows: gbald.ellipsoid_coreset(rows, 25),
    ]
    for call in calls:
        found = call(sharded)
        np.testing.assert_array_equal(found.indices, call(X).indices)
        assert found.info["passes"] <= 12
    found = gbald.select(sharded, 9, probs=da.from_array(DRAWS, 2_000), strategy="bald")
    assert found == gbald.select(X, 9, probs=DRAWS, strategy="bald")
    np.testing.assert_array_equal(*[gbald.knn(rows, 4, queries=X[:9]) for rows in (sharded, X)])


def test_workers_read_their_own_shards(client, tmp_path):
    np.save(tmp_path / "pool.npy", X)

    def note_reader(block):
        (tmp_path / f"{os.getpid()}.pid").touch()
        return block

    sharded = gbald.open_source(tmp_path / "pool.npy").to_dask().rechunk(1_500)
    sharded = sharded.map_blocks(note_reader, meta=X[:0])
    np.testing.assert_allclose(gbald.tour_scores(sharded), gbald.tour_scores(X), rtol=1e-6)
    readers = {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert readers
    assert readers <= set(client.run(os.getpid).values())


def test_an_error_on_a_worker_reaches_the_caller(client):
    rows = X.copy()
    rows[7_777, 3] = np.inf
    with pytest.raises(ValueError, match="infinity in row 7777, column 3"):
        gbald.k_centers(da.from_array(rows, 2_000), 5)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("call", [gbald.k_centers, gbald.select])
def test_a_worker_killed_midway(client, tmp_path, call):
    def kill_on_a_later_pass(block, block_id=None):
        reads = Path(tmp_path, f"reads-{block_id[0]}")
        with reads.open("a") as file:
            file.write("x")
        if block_id[0] == 3 and reads.stat().st_size == 2:
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    client.wait_for_workers(2)
    sharded = da.from_array(X, 1_500).map_blocks(kill_on_a_later_pass, meta=X[:0])
    options = KNOWN if call is gbald.select else {}
    assert call(sharded, 200, **options) == call(X, 200, **options)
    assert (tmp_path / "killed").exists()


def test_clusters_and_duplicates_equal_those_in_memory(client):
    sharded, bits = da.from_array(X, (3_500, 12)), X > 0
    found, expected = (gbald.kmeans(rows, 9, max_iter=4) for rows in (sharded, X))
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centers, expected.centers, rtol=1e-12)
    for pair, radius, metric in [
        ((sharded, X), 0.01, "cosine"),
        ((sharded > 0, bits), 1, "hamming"),
    ]:
        found, expected = (gbald.find_duplicates(rows, radius, metric=metric) for rows in pair)
        np.testing.assert_array_equal(found.original, expected.original)


@pytest.mark.parametrize("metric", ["euclidean", "tanimoto"])
def test_a_search_for_the_best_values_screens_on_the_workers(client, monkeypatch, metric):
    monkeypatch.setattr("gbald.strategies._best.batch.SCREENED_ROWS", 500)
    counts = np.random.default_rng(0).poisson(1.0, (5_000, 12)).astype(np.uint8)
    values = np.where(counts[:80, 2] > 1, np.nan, counts[:80, :2].sum(axis=1))
    known = {"labeled": range(80), "labels": values, "task": "regression", "metric": metric}
    found = gbald.select(da.from_array(counts, (1_100, 12)), 9, strategy="maximize", **known)
    assert list(found) == list(gbald.select(counts, 9, strategy="maximize", **known))
    assert found.info["passes"] <= 4

import tracemalloc

import numpy as np
import pytest

import gbald
from gbald._source import arrays
from reference.pools import pool

arrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
zarr = pytest.importorskip("zarr")

X = pool("blobs", 1_200, 5)


def write_shards(folder, table=None, shards=12):
    folder.mkdir()
    if table is None:
        table = arrow.table({"id": np.arange(len(X)), "embedding": list(X)})
    size = len(table) // shards
    for shard in range(shards):
        parquet.write_table(table.slice(shard * size, size), folder / f"part-{shard}.parquet", 60)
    (folder / "_SUCCESS").touch()
    return folder


def write_zarr(path, values=X):
    zarr.open(str(path), mode="w", shape=values.shape, chunks=(100, 3), dtype=values.dtype)[:] = (
        values
    )
    return path


def test_every_format_gives_the_same_picks(tmp_path, small_blocks, monkeypatch):
    small_blocks(2_000)
    monkeypatch.setattr(arrays, "_ADVISED_BYTES", 0)
    np.save(tmp_path / "pool.npy", X)
    columns = arrow.table({f"x{c}": X[:, c] for c in range(5)})
    fixed = arrow.table({"v": arrow.FixedSizeListArray.from_arrays(X.ravel(), 5)})
    paths = [
        tmp_path / "pool.npy",
        write_zarr(tmp_path / "pool.zarr"),
        write_shards(tmp_path / "lists"),
        write_shards(tmp_path / "columns", columns),
        write_shards(tmp_path / "fixed", fixed, shards=1) / "part-0.parquet",
    ]
    sources = [gbald.open_source(path) for path in paths]
    for source in sources:
        assert source.shape == X.shape
        np.testing.assert_array_equal(source[[1_100, 3, 3, 250]], X[[1_100, 3, 3, 250]])
    for source in [*sources, np.load(paths[0], mmap_mode="r"), zarr.open(str(paths[1]), mode="r")]:
        for call in (gbald.select, gbald.k_centers, gbald.ellipsoid_coreset):
            found = call(source, 14)
            assert found == call(X, 14)
            assert found.info["passes"] >= 1


def test_a_mapped_half_precision_pool_is_not_loaded(tmp_path):
    np.save(tmp_path / "pool.npy", np.tile(pool("blobs", 20_000, 512, np.float16), (12, 1)))
    mapped = np.load(tmp_path / "pool.npy", mmap_mode="r")
    tracemalloc.start()
    found = gbald.select(mapped, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.info["passes"] == 1
    assert peak < mapped.nbytes / 3


def test_a_private_mapping_keeps_its_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_ADVISED_BYTES", 0)
    np.save(tmp_path / "pool.npy", X)
    mapped = np.load(tmp_path / "pool.npy", mmap_mode="c")
    mapped[600] = 1e3
    assert list(gbald.k_centers(mapped, 1, labeled=[0])) == [600]
    assert mapped[600, 0] == 1e3


def truncate(path):
    path.write_bytes(path.read_bytes()[:-40])


def test_a_truncated_file_is_named(tmp_path):
    np.save(tmp_path / "pool.npy", X)
    chunk = sorted(f for f in write_zarr(tmp_path / "z").rglob("[0-9]*") if f.is_file())[5]
    shard = write_shards(tmp_path / "shards") / "part-7.parquet"
    for path, file in [("pool.npy", tmp_path / "pool.npy"), ("z", chunk), ("shards", shard)]:
        truncate(file)
        with pytest.raises(ValueError, match="truncated") as caught:
            gbald.select(gbald.open_source(tmp_path / path), 3)
        assert str(file) in str(caught.value)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"embedding": list(X[:9, :4])}, "has 4 values in row 0"),
        ({"embedding": [X[0], None]}, "has 0 values in row 1"),
        ({"embedding": list(X[:9].astype(float))}, "stores .* as .*float64"),
        ({"vector": list(X[:9])}, "no column 'embedding'"),
        ({"embedding": ["a"]}, "not numbers"),
        ({"embedding": arrow.array([[1, 2, None, 4, 5]], arrow.list_(arrow.float32()))}, "missing"),
    ],
)
def test_a_mismatched_shard_is_named(tmp_path, table, message):
    parquet.write_table(arrow.table(table), write_shards(tmp_path / "s") / "part-4.parquet")
    with pytest.raises(ValueError, match=rf"part-4\.parquet.*{message}"):
        gbald.select(gbald.open_source(tmp_path / "s"), 3)


def test_an_integer_column_is_a_feature_only_when_named(tmp_path):
    folder = write_shards(tmp_path / "s", arrow.table({"id": np.arange(1_200), "x": X[:, 0]}))
    with pytest.raises(ValueError, match="name the columns"):
        gbald.open_source(folder)
    assert gbald.open_source(folder, columns=["x", "id"])[[9]].tolist() == [[X[9, 0], 9]]


def test_paths_and_empty_folders_get_advice(tmp_path):
    with pytest.raises(TypeError, match="open_source"):
        gbald.select("pool.npy", 3)
    with pytest.raises(ValueError, match=r"neither \.parquet shards nor a Zarr array"):
        gbald.open_source(tmp_path)
    with pytest.raises(FileNotFoundError):
        gbald.open_source(tmp_path / "none.npy")


@pytest.mark.parametrize("chunks", [(100, 8), (100, 2), (300, 8)])
def test_a_lost_zarr_chunk_is_not_read_as_zeros(tmp_path, chunks):
    values = np.random.default_rng(0).normal(size=(250, 8))
    zarr.open(str(tmp_path), mode="w", shape=values.shape, chunks=chunks, dtype="f8")[:] = values
    chunk = max(file for file in tmp_path.rglob("[0-9]*") if file.is_file())
    chunk.unlink()
    with pytest.raises(ValueError, match=f"{chunk.name} is missing, so rows .* to 249"):
        gbald.select(gbald.open_source(tmp_path), 3)


def test_zarr_may_leave_out_the_zeros_of_sparse_rows(tmp_path):
    values = np.zeros((200, 8))
    values[np.arange(200), np.arange(200) % 4] = 1
    zarr.open(str(tmp_path), mode="w", shape=values.shape, chunks=(100, 4), dtype="f8")[:] = values
    np.testing.assert_array_equal(gbald.open_source(tmp_path)[:], values)


def test_a_bare_zarr_array_with_probs(tmp_path):
    probs = np.random.default_rng(0).dirichlet([1, 1], len(X))
    stored = zarr.open(str(write_zarr(tmp_path / "pool.zarr")), mode="r")
    assert gbald.select(stored, 4, probs=probs) == gbald.select(X, 4, probs=probs)


def test_mapped_images_are_converted_a_block_at_a_time(tmp_path, small_blocks):
    small_blocks(4_000)
    # The core reads bytes in place, so these have 16 bits.
    images = np.random.default_rng(0).integers(256, size=(300, 6, 6), dtype=np.uint16)
    np.save(tmp_path / "images.npy", images)
    mapped = np.load(tmp_path / "images.npy", mmap_mode="r")
    found = gbald.select(mapped, 5, strategy="gal")
    assert found.info["passes"] > 1
    assert list(found) == list(gbald.select(images, 5, strategy="gal"))
    np.testing.assert_array_equal(gbald.knn(mapped, 3), gbald.knn(images, 3))

"""A folder of shards, as other tools write it, reads as one file would."""

import json
import pickle
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gbald
from gbald._source import storage_of
from gbald.campaign import Campaign
from gbald.io import read_pool, read_table

X = np.random.default_rng(0).integers(-9, 9, (12, 6)).astype(np.float64)


def rows_of(path, **options):
    return pickle.loads(pickle.dumps(gbald.open_source(path, **options)))[:]


def write(path, rows=X, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"v": list(rows), **columns}), path)


def spark_vectors():
    """Dense and sparse in turn, as Spark's VectorAssembler leaves them."""
    cells = [
        {"type": 0, "size": 6, "indices": row.nonzero()[0], "values": row[row != 0]}
        if i % 2
        else {"type": 1, "size": None, "indices": None, "values": row}
        for i, row in enumerate(X)
    ]
    kinds = [pa.int8(), pa.int32(), pa.list_(pa.int32()), pa.list_(pa.float64())]
    return pa.array(cells, pa.struct(zip(cells[0], kinds, strict=True)))


@pytest.mark.parametrize(
    "column",
    [
        pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(12, 2, 3)),
        pa.array(X.reshape(12, 2, 3).tolist()),
        pa.array(list(X.astype(np.int8))),
        pa.array(list(X), pa.large_list(pa.float64())),
        spark_vectors(),
    ],
    ids=["tensor", "nested", "int8", "large", "spark"],
)
def test_every_kind_of_vector(tmp_path, column):
    table = pa.table({"id": np.arange(12), "score": X[:, 0], "features": column})
    for shard in range(2):
        pq.write_table(table.slice(6 * shard, 6), tmp_path / f"{shard}.parquet", 4)
    np.testing.assert_array_equal(rows_of(tmp_path), X)


@pytest.mark.parametrize("repeated", [False, True])
def test_hive_partitions_are_columns(tmp_path, repeated):
    for year, rows in [(9, X[:5]), (10, X[5:])]:
        inside = {"year": [year] * len(rows)} if repeated else {}
        write(tmp_path / f"year={year}" / "site=a%20b" / "0.parquet", rows, **inside)
    (tmp_path / "README.md").write_text("not a shard")
    years = [9] * 5 + [10] * 7
    np.testing.assert_array_equal(rows_of(tmp_path, columns=["v", "year"]), np.c_[X, years])
    table = read_table(tmp_path)
    assert table.find("year").text() == list(map(str, years))
    assert table.find("site").text() == ["a b"] * 12


def test_partition_codes_keep_their_zeros_unless_they_are_features(tmp_path):
    for row, code in enumerate(["007", "01", "1"]):
        write(tmp_path / f"part={row}" / f"code={code}" / "0.parquet", X[row : row + 1])
    assert read_pool(tmp_path, label_column="code").labels == ["007", "01", "1"]
    assert read_pool(tmp_path, id_column="code").ids == ["007", "01", "1"]
    assert read_pool(tmp_path, columns="v,code").X[:][:, -1].tolist() == [7, 1, 1]


def test_linked_folders_are_read_once(tmp_path):
    write(tmp_path / "pool" / "a" / "0.parquet", X[:5])
    write(tmp_path / "elsewhere" / "0.parquet", X[5:])
    (tmp_path / "pool" / "b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "pool" / "latest").symlink_to(tmp_path / "elsewhere")
    np.testing.assert_array_equal(rows_of(tmp_path / "pool"), X)


def append_to_delta(folder, rows, mode="append", **options):
    table = pa.table({"v": list(rows), "site": ["a 1"] * len(rows)})
    pytest.importorskip("deltalake").write_deltalake(folder, table, mode=mode, **options)


@pytest.mark.parametrize("partitions", [None, ["site"]])
def test_a_delta_table_is_its_newest_version_in_the_order_of_appends(tmp_path, partitions):
    append_to_delta(tmp_path, X + 1, partition_by=partitions)
    write(tmp_path / "uncommitted.parquet")
    for start in range(0, 12, 2):
        mode = "append" if start else "overwrite"
        append_to_delta(tmp_path, X[start : start + 2], mode, partition_by=partitions)
    np.testing.assert_array_equal(rows_of(tmp_path), X)
    assert read_pool(tmp_path, label_column="site").labels == ["a 1"] * 12


def test_a_delta_table_whose_files_are_not_its_rows_is_refused(tmp_path, monkeypatch):
    mapping = {"delta.columnMapping.mode": "name"}
    append_to_delta(tmp_path / "mapped", X, configuration=mapping)
    with pytest.raises(ValueError, match="column mapping"):
        gbald.open_source(tmp_path / "mapped")

    append_to_delta(tmp_path / "deleted", X, configuration={"delta.enableDeletionVectors": "true"})
    np.testing.assert_array_equal(rows_of(tmp_path / "deleted"), X)
    log = tmp_path / "deleted" / "_delta_log"
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    (added,) = (action["add"] for action in actions if "add" in action)
    vector = {"storageType": "u", "pathOrInlineDv": "a" * 20, "sizeInBytes": 34, "cardinality": 1}
    changes = [{"remove": added}, {"add": added | {"deletionVector": vector}}]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, changes)))
    with pytest.raises(ValueError, match="export its current rows"):
        gbald.open_source(tmp_path / "deleted")

    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ValueError, match=r"is a Delta table.*gbald\[delta\]"):
        gbald.open_source(tmp_path / "mapped")


@pytest.mark.parametrize("marker", ["metadata/v2.metadata.json", ".hoodie/hoodie.properties"])
def test_iceberg_and_hudi_are_refused(tmp_path, marker):
    write(tmp_path / "data" / "0.parquet")
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).write_text("{}")
    for folder in (tmp_path, tmp_path / "data"):
        with pytest.raises(ValueError, match="Hudi or Iceberg"):
            read_pool(folder)


@pytest.mark.parametrize(
    "name", ["data/{}-00000-of-00001.parquet", "{}/0.parquet", "split={}/0.parquet", "x_{}.pq"]
)
def test_only_the_training_split_is_the_pool(tmp_path, name):
    write(tmp_path / name.format("test"), X + 1)
    assert len(gbald.open_source(tmp_path)) == 12
    write(tmp_path / name.format("validation"), X + 2)
    with pytest.raises(ValueError, match="splits test, validation"):
        gbald.open_source(tmp_path)
    write(tmp_path / name.format("train"))
    with pytest.warns(UserWarning, match="only the training split, and left out 2 files"):
        np.testing.assert_array_equal(rows_of(tmp_path), X)
    pool = read_pool(tmp_path)
    np.testing.assert_array_equal(pool.X[:], X)
    assert "only the training split" in " ".join(pool.notes)


@pytest.mark.parametrize(
    ("pool", "other"),
    [("train", "eval"), ("train1", "test1"), ("TrainSet", "TestSet"), ("unlabeled", "my test")],
)
def test_other_names_for_splits(tmp_path, pool, other):
    write(tmp_path / f"{pool}.parquet")
    write(tmp_path / f"{other}.parquet", X + 1)
    np.testing.assert_array_equal(read_pool(tmp_path).X[:], X)


def test_a_campaign_puts_new_shards_last_whatever_their_names(tmp_path):
    write(tmp_path / "pool" / "m.parquet", X[:6], id=list("abcdef"))
    campaign = Campaign.create(tmp_path / "run", tmp_path / "pool")
    for name, ids in (("z", "ghi"), ("a", "jkl")):
        write(tmp_path / "pool" / f"{name}.parquet", X[6:9] + ord(name), id=list(ids))
        campaign.next(1)
    batch = campaign.next(10)
    assert [batch.ids[i] for i in range(10)] == ["abcdefghijkl"[row] for row in batch.rows]


def test_shards_may_disagree_on_a_column_that_is_not_read(tmp_path):
    write(tmp_path / "0.parquet", X[:1], note=[1])
    write(tmp_path / "1.parquet", X[1:], note=["text"] * 11)
    np.testing.assert_array_equal(rows_of(tmp_path), X)


def test_storage_is_recognised(tmp_path):
    write(tmp_path / "images" / ".cache" / "0.parquet")
    write(tmp_path / "shards" / "deep" / "0.PQ")
    (tmp_path / "z").mkdir()
    (tmp_path / "z" / "zarr.json").touch()
    names = ["images", "shards", "z", "a.npy", "a.parquet", "a.csv"]
    expected = [None, "parquet", "zarr", "npy", "parquet", None]
    assert [storage_of(tmp_path / name) for name in names] == expected

"""Arrays as pools, and the files of labels and probabilities that go with a pool."""

import numpy as np
import pytest
from scipy import sparse

from gbald.io import read_pool
from gbald.io._pools import read_probs
from saved_tables import clean, text_file

X = np.arange(24, dtype=np.float32).reshape(4, 6)
IDS = ["007", "7b", "=x", "é"]


@pytest.fixture
def array(tmp_path):
    np.save(tmp_path / "pool.npy", X)
    return tmp_path / "pool.npy"


@pytest.fixture
def rows(tmp_path):
    return text_file(name="rows.csv")(tmp_path, [["ID", "text"], *([i, "words"] for i in IDS)])


@pytest.mark.parametrize("shape", [(4, 6), (4, 2, 3), (24,)])
def test_npy_is_mapped_not_loaded(tmp_path, shape):
    np.save(tmp_path / "pool.npy", X.reshape(shape))
    pool = read_pool(tmp_path / "pool.npy")
    assert isinstance(pool.X, np.memmap)
    assert not pool.X.flags.writeable
    np.testing.assert_array_equal(pool.X, X.reshape(shape[0], -1))
    assert (pool.ids[3], len(pool.ids)) == ("3", shape[0])


def test_npz_holds_its_ids_and_labels(tmp_path):
    np.savez(tmp_path / "pool.npz", X=X, other=X + 1, id=IDS, y=[1.0, np.nan, 2.0, np.nan])
    pool = read_pool(tmp_path / "pool.npz", label_column="y")
    np.testing.assert_array_equal(pool.X, X)
    assert (pool.ids, pool.labeled.tolist(), pool.labels) == (IDS, [0, 2], ["1", "2"])
    np.testing.assert_array_equal(read_pool(tmp_path / "pool.npz", sheet="other").X, X + 1)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: np.savez(file, a=X, b=X), "Pass `sheet=` with one of 'a', 'b'"),
        (lambda file: np.save(file, np.array([{}], dtype=object)), "Python objects"),
        (lambda file: np.save(file, np.array(["text"])), "not numbers"),
        (lambda file: np.save(file, X[:0]), "needs rows and columns"),
        (lambda file: (np.save(file, X), file.truncate(150)), "cut short"),
        (lambda file: (np.savez(file, X), file.truncate(150)), "cut short"),
        (lambda file: None, "cut short"),
    ],
)
def test_a_bad_array_is_named(tmp_path, write, message):
    with (tmp_path / "pool.npy").open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=message):
        read_pool(tmp_path / "pool.npy")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_sparse_matrix_stays_sparse(tmp_path, rows, layout):
    wide = sparse.random(4, 300_000, density=1e-4, format=layout, random_state=0)
    sparse.save_npz(tmp_path / "pool.npz", wide)
    pool = read_pool(tmp_path / "pool.npz", rows=rows)
    assert (pool.X.format, (wide != pool.X).nnz, pool.ids) == ("csr", 0, IDS)


def test_a_sparse_matrix_with_an_index_beyond_its_shape_is_refused(tmp_path):
    parts = {"data": [1.0], "indices": [7], "indptr": [0, 1], "format": b"csr", "shape": [1, 2]}
    np.savez(tmp_path / "pool.npz", **parts)
    with pytest.raises(ValueError, match=r"pool\.npz is cut short"):
        read_pool(tmp_path / "pool.npz")


def test_a_table_of_rows_gives_an_array_its_ids(tmp_path, array, rows):
    assert read_pool(array, rows=rows).ids == IDS
    with pytest.raises(ValueError, match=r"1 data row but .* has 4"):
        read_pool(array, rows=clean(tmp_path, [["id"], ["a"]]))


@pytest.mark.parametrize(
    "text",
    [
        "id,label\né,dog\n007,cat\n7b,\n",
        "é,dog\n007,cat\n",
        "ID;Animal\n7;cat\né;dog\n",
        "row,class\n3,dog\n0,cat\n",
        "row,id,score,label\n1,é,0.5,dog\n2,007,0.4,cat\n",
        "label\ncat\nNA\n?\ndog\n",
    ],
)
def test_labels_come_from_another_file(tmp_path, array, rows, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    pool = read_pool(array, rows=rows, labels=tmp_path / "labels.csv")
    assert (pool.labeled.tolist(), pool.labels) == ([0, 3], ["cat", "dog"])


@pytest.mark.parametrize(
    ("values", "labeled"),
    [([2, -1, -1, -1], [0]), ([1, -1, 1, -1], [0, 1, 2, 3]), (["a", "", "", "b"], [0, 3])],
)
def test_labels_come_from_an_array(tmp_path, array, values, labeled):
    np.save(tmp_path / "y.npy", values)
    assert read_pool(array, labels=tmp_path / "y.npy").labeled.tolist() == labeled


def test_probabilities_are_matched_by_id(tmp_path):
    table = [["id", "cat", "dog"], *([name, i / 4, 1 - i / 4] for i, name in enumerate(IDS))]
    path = text_file(delimiter=";", decimal=",")(tmp_path, [table[0], *table[:0:-1]])
    assert read_probs(path, IDS).tolist() == [row[1:] for row in table[1:]]
    with pytest.raises(ValueError, match="no probabilities for 'é'"):
        read_probs(clean(tmp_path, table[:-1]), IDS)
    with pytest.raises(ValueError, match="the pool has 4 rows"):
        read_probs(clean(tmp_path, [[0.5, 0.5]] * 3), IDS)

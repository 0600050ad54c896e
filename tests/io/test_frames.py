"""A data frame is the same pool as that table in a CSV file."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gbald
from gbald._features import as_features, like
from gbald.campaign import Campaign
from gbald.io import read_pool
from gbald.io._tables import to_arrow

pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")

SIZE = 40
VECTORS = np.random.default_rng(1).normal(size=(SIZE, 6))
LIBRARIES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "batch": pa.RecordBatch.from_pandas,
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def customers():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"c{i}" for i in range(SIZE)],
            "age": pd.array([None if i == 3 else 20 + i % 7 for i in range(SIZE)], "Int64"),
            "spend": np.where(np.arange(SIZE) == 5, np.nan, rng.normal(size=SIZE)),
            "plan": pd.Categorical([["basic", "plus", None][i % 3] for i in range(SIZE)]),
            "active": np.arange(SIZE) % 4 == 0,
            "since": pd.date_range("2024-01-01", periods=SIZE, freq="36h"),
            "label": [["yes", "no"][i % 2] if i < 6 else None for i in range(SIZE)],
        }
    )


def from_csv(folder, frame, **options):
    frame.to_csv(folder / "pool.csv", index=False)
    return read_pool(folder / "pool.csv", **options)


@every_library
def test_a_frame_is_its_csv_file(tmp_path, convert):
    expected = from_csv(tmp_path, customers(), label_column="label")
    pool = read_pool(convert(customers()), label_column="label")
    assert expected.X.shape == (SIZE, 8)
    np.testing.assert_array_equal(pool.X, expected.X)
    np.testing.assert_array_equal(as_features(convert(customers()))[0], expected.X)
    assert (pool.ids, pool.labels) == (expected.ids, expected.labels)


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_so_it_is_for_select_fit_and_a_campaign(tmp_path, library):
    X, frame = from_csv(tmp_path, customers()).X, LIBRARIES[library](customers())
    assert list(gbald.select(frame, 5)) == list(gbald.select(X, 5))
    expected = gbald.fit(X, range(6), ["yes", "no"] * 3).predict_proba(X)
    found = gbald.fit(frame, range(6), ["yes", "no"] * 3).predict_proba(frame)
    np.testing.assert_array_equal(found, expected)
    first, second = (
        Campaign.create(tmp_path / name, pool).next(5).path.read_text()
        for name, pool in (("file", tmp_path / "pool.csv"), ("frame", frame))
    )
    assert [line.split(",")[:2] for line in first.split("\n")] == [
        line.split(",")[:2] for line in second.split("\n")
    ]


@every_library
def test_a_column_of_vectors(convert):
    frame = convert(customers().assign(vector=list(VECTORS)))
    np.testing.assert_array_equal(as_features(frame)[0], VECTORS)
    np.testing.assert_array_equal(as_features(frame["vector"])[0], VECTORS)


def test_a_missing_vector_is_named():
    with pytest.raises(ValueError, match="row 2: 'value' is not a list of 6 numbers"):
        as_features(pd.Series([*VECTORS[:2], None, *VECTORS[3:]]))


def test_columns_that_arrow_has_no_type_for(tmp_path):
    frame = pd.DataFrame({"x": VECTORS[:, 0], "mixed": [1, "two", 2.5, None] * 10})
    frame["band"] = pd.cut(VECTORS[:, 1], 3).rename_categories(["low", "mid", "high"])
    frame["few"] = pd.arrays.SparseArray([0.0, 0.0, 0.0, 1.5] * 10)
    frame["month"] = pd.PeriodIndex(["2024-01", "2024-02"] * 20, freq="M")
    np.testing.assert_array_equal(read_pool(frame).X, from_csv(tmp_path, frame).X)


@pytest.mark.parametrize("name", [None, "customer"])
def test_an_index_is_the_ids_and_never_a_feature(tmp_path, name):
    frame = customers().drop(columns="id").set_axis(np.arange(SIZE)[::-1] * 3).rename_axis(name)
    pq.write_table(to_arrow(frame), tmp_path / "pool.parquet")
    for pool in (read_pool(frame), read_pool(tmp_path / "pool.parquet")):
        assert pool.ids == list(map(str, frame.index))
        np.testing.assert_array_equal(pool.X, read_pool(customers()).X)
    assert list(read_pool(pd.concat([frame, frame])).ids[:2]) == ["0", "1"]


@every_library
def test_a_frame_of_plain_numbers_stays_a_matrix_whose_columns_go_by_name(convert):
    frame = pd.DataFrame({"a": VECTORS[:, 0], "b": np.arange(SIZE), "c": VECTORS[:, 1] > 0})
    X, recipe = as_features(given := convert(frame))
    assert X is given
    np.testing.assert_array_equal(
        like(recipe, convert(frame[["c", "a", "b"]])), frame.astype(float)
    )


@pytest.mark.parametrize("names", [range(3), [2019, 2020, 2021], [0.5, 1.5, 2.5], [2, 0, 1]])
def test_columns_with_numbers_for_names_go_by_name_too(names):
    frame = pd.DataFrame(VECTORS[:, :3], columns=names)
    _, recipe = as_features(frame)
    np.testing.assert_array_equal(like(recipe, frame.iloc[:, ::-1]), frame)
    named = frame.set_axis(["a", "b", "c"], axis=1)
    if names == range(3):
        np.testing.assert_array_equal(like(recipe, named), frame)
    else:
        with pytest.raises(ValueError, match="has no column"):
            like(recipe, named)


@every_library
def test_the_column_that_holds_the_labels_is_no_feature(convert):
    frame = convert(customers().rename(columns={"label": "churned"}).assign(id="same"))
    X, recipe = as_features(frame, frame["churned"])
    assert X.shape[1] == 8
    assert "churned" not in json.dumps(recipe)


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_integers_that_floats_would_blur_are_refused_at_every_entrance(tmp_path, library):
    times = 1_700_000_000_000_000_000 + np.array([0, 100, 110, 220, 100, 0])
    frame = pd.DataFrame({"x": VECTORS[:6, 0], "time": times})
    frame.to_parquet(tmp_path / "part-0.parquet")
    for read in (
        lambda: gbald.knn(LIBRARIES[library](frame), 1),
        lambda: read_pool(LIBRARIES[library](frame)),
        lambda: from_csv(tmp_path, frame),
        lambda: gbald.open_source(tmp_path, columns=["x", "time"])[:],
    ):
        with pytest.raises(ValueError, match="subtract an offset"):
            read()
    seconds_apart = frame.assign(time=times + 10**9 * (times % 1000))
    assert from_csv(tmp_path, seconds_apart).X.shape == (6, 2)


def feature_names(frame, labels):
    recipe = as_features(frame, labels)[1]
    return [name for part in recipe["parts"] for step in part["steps"] for name in step["columns"]]


@pytest.mark.parametrize(
    "take",
    [
        lambda column: column.to_numpy(),
        lambda column: column.dropna().tolist()[::-1],
        lambda column: column.dropna().rename("answer"),
        lambda column: column.dropna().astype(bool).to_numpy(),
    ],
)
def test_labels_that_have_lost_their_name_are_known_by_their_values(take):
    frame = pd.DataFrame({"x": VECTORS[:, 0], "on": VECTORS[:, 1] > 0})
    frame["churned"] = np.where(np.arange(SIZE) < 9, VECTORS[:, 0] > 0, np.nan)
    assert feature_names(frame, take(frame["churned"])) == ["x", "on"]


def test_labels_that_were_recoded_are_known_by_their_gaps_and_their_pattern():
    frame = pd.DataFrame({"x": VECTORS[:, 0], "on": VECTORS[:, 1] > 0})
    codes = (VECTORS[:15, 0] > 0).astype(int)
    frame["outcome"] = pd.Series(np.array(["stayed", "left"])[codes])
    frame["asked"] = pd.Series(np.array(["mail", "phone"])[codes[::-1]])
    for table in (frame, pa.Table.from_pandas(frame)):
        assert feature_names(table, codes) == ["x", "on", "asked"]
    notes = read_pool(frame, labels=dict(enumerate(codes))).notes
    assert "left out (holds the labels): 'outcome'" in notes


def test_a_feature_that_only_resembles_the_labels_stays():
    frame = pd.DataFrame({"x": VECTORS[:, 0], "on": np.arange(SIZE) % 2})
    assert feature_names(frame, frame["on"].to_numpy()) == ["x"]
    for labels in (frame["on"].to_numpy()[:20], frame["on"].to_numpy()[::-1], frame["x"] > 0):
        assert feature_names(frame, labels) == ["x", "on"]
    unnamed = frame.set_axis([0, 1], axis=1)
    assert feature_names(unnamed, unnamed[1][5:20]) == ["0"]
    assert feature_names(unnamed, pd.DataFrame(VECTORS[:9, :2] > 0).astype(int)) == ["0", "1"]


@every_library
@pytest.mark.parametrize("as_array", [False, True])
def test_the_columns_of_tags_are_no_features(convert, as_array):
    tags = np.where(np.arange(SIZE)[:, None] < 9, VECTORS[:, :2] > 0, np.nan)
    frame = pd.DataFrame({"x": VECTORS[:, 0], "red": tags[:, 0], "round": tags[:, 1]})
    labels = tags[:9] if as_array else convert(frame[["red", "round"]])
    assert feature_names(convert(frame), labels) == ["x"]

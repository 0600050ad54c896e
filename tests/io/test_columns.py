"""What becomes a feature, what becomes the id, and what is refused."""

import json

import numpy as np
import pytest

from gbald.io import read_pool
from gbald.io._pools import PoolOptions, open_pool
from saved_tables import clean, json_lines, parquet, share_strings, workbook

SIZE = 30
X = np.random.default_rng(0).normal(size=(SIZE, 2)).round(3)


def with_first(name, cells):
    return [[name, "x", "y"], *([cell, *row] for cell, row in zip(cells, X.tolist(), strict=True))]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", [f"{i * i:03}" for i in range(SIZE)]),
        ("customer_id", [i * i for i in range(SIZE)]),
        ("orderId", [10**20 + i for i in range(SIZE)]),
        ("", range(SIZE)),
        ("Unnamed: 0", range(SIZE)),
        ("sample", np.random.default_rng(0).permutation(SIZE) + 1),
        ("account", np.random.default_rng(0).choice(900_000, SIZE, replace=False) + 100_000),
        ("serial", [f"{1000 + i:,}.0" for i in range(SIZE)]),
        ("file", [f"img_{i}.png" for i in range(SIZE)]),
    ],
)
def test_an_id_is_found_and_never_a_feature(tmp_path, name, cells):
    pool = read_pool(clean(tmp_path, with_first(name, cells)), standardize=False)
    np.testing.assert_array_equal(pool.X, X)
    assert pool.ids == list(map(str, cells))


def test_a_repeating_id_is_left_out_unless_asked_for(tmp_path):
    path = clean(tmp_path, with_first("hospital_id", [i % 4 for i in range(SIZE)]))
    pool = read_pool(path)
    assert pool.X.shape[1] == 2
    assert list(pool.ids[:2]) == ["0", "1"]
    assert any("like an id" in note and "hospital_id" in note for note in pool.notes)
    assert read_pool(path, columns="1-3").X.shape[1] == 3
    assert read_pool(path, categorical=["Hospital ID"]).X.shape[1] == 6


@pytest.mark.parametrize("separator", ["; ", ";", ", "])
def test_lists_of_other_things_ids_are_not_the_id(tmp_path, separator):
    cells = [separator.join(map(str, range(5000 + i, 5001 + i + i % 3))) for i in range(SIZE)]
    pool = read_pool(clean(tmp_path, with_first("Author(s) ID", cells)))
    assert (pool.ids[1], pool.X.shape[1]) == ("1", 2)


def test_a_column_that_the_labels_were_copied_from_is_no_feature(tmp_path):
    path = clean(tmp_path, with_first("churned", ["yes", "no", "no"] + [""] * (SIZE - 3)))
    labels = {0: "yes", 1: "no", 2: "no"}
    assert read_pool(path, labels=labels).X.shape[1] == 2
    assert read_pool(path, labels=labels, columns="1-3").X.shape[1] == 5
    path = clean(tmp_path, with_first("red", [1, 0, 1] + [""] * (SIZE - 3)))
    tags = {0: ["red"], 1: ["big"], 2: ["red", "big"]}
    assert read_pool(path, labels=tags, task="multilabel").X.shape[1] == 2


def test_a_feature_that_could_be_an_id_is_pointed_out(tmp_path):
    pool = read_pool(clean(tmp_path, with_first("steps", [(i * 37) % 101 for i in range(SIZE)])))
    assert pool.X.shape[1] == 3
    assert any("'steps'" in note and "`id_column=`" in note for note in pool.notes)


def test_a_label_column_is_not_a_feature_even_when_not_named(tmp_path):
    pool = read_pool(clean(tmp_path, with_first("Label", [i % 2 for i in range(SIZE)])))
    assert (pool.X.shape[1], pool.labels) == (2, [])
    assert any("`label_column=`" in note for note in pool.notes)


def test_label_cells_that_mean_nothing_are_unlabelled(tmp_path):
    cells = ["1.0", "NA", "?", "None", " 1 ", "Cat", "cat"] + [""] * (SIZE - 7)
    path = clean(tmp_path, with_first("y0", cells))
    pool = read_pool(path, label_column="Y0", missing_label="NA", spelling="merge")
    assert pool.labeled.tolist() == [0, 3, 4, 5, 6]
    assert pool.labels == ["1", "None", "1", "Cat", "Cat"]
    assert any("'NA'" in note for note in pool.notes)
    assert any("'cat' into 'Cat'" in note for note in pool.notes)


def test_columns_are_chosen_by_name_position_and_range(tmp_path):
    path = clean(tmp_path, [["a", "b,c", "d", "e"], [1.5, 2.5, 3.5, 4.5], [0.0, 0.0, 0.0, 0.0]])

    def first_row(**options):
        return read_pool(path, standardize=False, **options).X[0].tolist()

    assert first_row(columns="E, a") == [1.5, 4.5]
    assert first_row(columns=["b,c", "3-4"]) == [2.5, 3.5, 4.5]
    assert first_row(exclude=["2"]) == [1.5, 3.5, 4.5]


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_numbers_standardise_like_others(tmp_path, scale):
    expected = read_pool(clean(tmp_path, X.tolist())).X
    np.testing.assert_allclose(read_pool(clean(tmp_path, (X * scale).tolist())).X, expected)


def test_constant_empty_and_many_levelled_columns(tmp_path):
    rows = [
        ["same", "none", "town", "x"],
        *([1, "?", f"town {i % 100}", i / 7] for i in range(400)),
    ]
    pool = read_pool(clean(tmp_path, rows))
    assert pool.X.shape == (400, 65)
    notes = " ".join(pool.notes)
    assert "(constant): 'same'" in notes
    assert "(empty): 'none'" in notes
    assert "64 most common" in notes


@pytest.mark.parametrize("save", [json_lines, parquet, clean])
def test_a_column_of_embeddings_is_used_as_it_is(tmp_path, save):
    vectors = np.random.default_rng(0).normal(size=(8, 6))
    cells = [json.dumps(row) if save is clean else row for row in vectors.tolist()]
    rows = [["id", "length", "vector"], *([f"d{i}", i % 3, c] for i, c in enumerate(cells))]
    np.testing.assert_array_equal(read_pool(save(tmp_path, rows)).X, vectors)
    rows[3][2] = "[1, 2]" if save is clean else [1.0, 2.0]
    with pytest.raises(ValueError, match="not a list of 6 numbers"):
        read_pool(save(tmp_path, rows))


@pytest.mark.parametrize("save", [json_lines, parquet])
def test_long_typed_ids_keep_every_digit(tmp_path, save):
    ids = [2**62 + i for i in range(SIZE)]
    assert read_pool(save(tmp_path, with_first("id", ids))).ids == list(map(str, ids))


@pytest.mark.parametrize("save", [json_lines, parquet])
def test_an_empty_list_is_not_an_empty_cell(tmp_path, save):
    path = save(tmp_path, with_first("tags", [[], ["a"], ""] * 10))
    assert open_pool(path, PoolOptions()).cells(range(3))["tags"] == ["[]", "a", ""]


def test_two_worksheets_with_the_same_columns_need_a_choice(tmp_path):
    path = workbook(notes_first=True)(tmp_path, with_first("id", range(SIZE)))
    book = pytest.importorskip("openpyxl").load_workbook(path)
    header, *rows = book["data"].values
    for row in [["Later orders"], header]:
        book.worksheets[0].append(row)
    book.save(path)
    assert len(read_pool(path).ids) == SIZE

    book.worksheets[0].append(rows[0])
    book.save(path)
    with pytest.raises(ValueError, match="'data' and 'Sheet' have the same columns"):
        read_pool(path)
    assert len(read_pool(path, sheet="data").ids) == SIZE


def test_xlsx_codes_formulas_and_sheets(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    path = workbook(notes_first=True)(tmp_path, with_first("id", range(SIZE)))
    book = openpyxl.load_workbook(path)
    for cell in book["data"]["A"]:
        cell.number_format = "000"
    book.save(path)
    assert read_pool(path, sheet="DATA").ids[7] == "007"
    with pytest.raises(ValueError, match=r"no sheet 'sums'.*'data'"):
        read_pool(path, sheet="sums")
    book["data"]["B3"] = "=B2*2"
    book.save(path)
    with pytest.raises(ValueError, match="row 3: the file holds formulas but not their results"):
        read_pool(path)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("id,x,y\n", {}, "no data rows"),
        ("x,y\n1,2\n3,4,5\n6,7\n", {}, "line 3 has 3 cells where the table has 2"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", {}, "line 4 has 2 cells where the table has 3"),
        ('x,y\n1,a\n2,"b\n3,c\n', {}, "line 3: a quotation mark"),
        ("x,y\n1,2\n3,4\nabout 5,6\n7,8\n", {}, "line 4, column 'x': 'about 5' is not a number"),
        ("1,2\n3,4\n5,oops\n7,8\n9,1\n", {}, "line 3, column '2': 'oops' is not a number"),
        ("n,x,y\nbob,low,low\nann,3,1\ncy,6,2\ndi,9,3\n", {}, "line 2, column 'x': 'low'"),
        ("x,y\n1_0,2\n3,4\n5,6\n", {}, "line 2, column 'x': '1_0'"),
        ("x,y\n1,2\n3,4\n5,6\n\nfoo,bar\n7,8\n9,1\n", {}, "line 6, column 'x': 'foo'"),
        ("x\n1,5\n2,5\n3,25\n", {}, "one column with decimal commas, or two"),
        ("x,y\n1,2\ninf,4\n", {}, "line 3, column 'x': 'inf' is infinite"),
        ("x;y\n1.234;2\n987;4\n", {}, "'1.234' could have a decimal mark.*`decimal="),
        ("x;y\n1,5;2\n2,5;3\n2.25;4\n", {}, "'2.25' does not fit the decimal comma"),
        ("x,y\n01/02/2024,1\n03/04/2024,5\n", {}, "day first or month first"),
        ("id,x\na,1\na,2\n", {"id_column": "id"}, "line 3.*'a' is also in line 2"),
        ("id,x\na,1\n,2\n", {"id_column": "id"}, "line 3.*the id is empty"),
        ("ID,x\n1,0.5\n1,2\n", {}, "line 3.*'1' is also in line 2.*`exclude='ID'"),
        ("id,x\n1,0.5\n,2\n", {}, "line 3.*the id is empty.*`exclude='id'"),
        ("id,v\na,[1 2 ... 8 9]\nb,[2 3 ... 7 8]\n", {}, "line 2.*saved with '...'"),
        ("x,y\n1,a\n2,\"['a', 'b']\"\n", {"label_column": "y"}, "line 3.*a row takes one"),
        ("x,y\n1,2\n", {"id_column": "key"}, "no column 'key'. Its columns are 'x', 'y'"),
        ("1,2\n3,4\n", {"label_column": "label"}, "no header.*position, 1 to 2"),
        ("x,label,label\n1,a,b\n", {"label_column": "label"}, "2 and 3 are both called"),
        ("x,y\n1,2\n", {"columns": "1-9"}, "they run from 1 to 2"),
        ("x,y\n1,2\n", {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("x,y\n1,2\n", {"delimiter": "ab"}, "`delimiter=` must be"),
        ("same,name\n1,Ann Lee\n1,Bo Wu\n1,Cy Day\n", {}, "no feature columns.*gbald embed"),
        ("topic,name\na,Ann Lee\na,Bo Wu\nb,Cy Day\n", {}, "no feature columns.*gbald embed"),
        (b"\xd0\xcf\x11\xe0 workbook", {}, "old or password-protected Excel"),
        (bytes(range(256)) * 4, {}, "not a text file"),
        (b"\x1f\x8b\x08 cut short", {}, "damaged gzip"),
    ],
)
def test_what_is_damaged_or_ambiguous_is_named(tmp_path, content, options, message):
    (tmp_path / "pool.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=message):
        read_pool(tmp_path / "pool.csv", **options)


@pytest.mark.parametrize("save", [clean, json_lines, parquet, workbook()])
def test_a_file_with_damaged_bytes_is_read_or_refused_but_never_crashes(tmp_path, save):
    path = save(tmp_path, with_first("id", [f"r{i}" for i in range(SIZE)]))
    data, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = bytearray(data[: rng.integers(len(data))] if rng.random() < 0.3 else data)
        for place in rng.integers(len(damaged) or 1, size=3 * bool(damaged)):
            damaged[place] = rng.choice(list(b'\0\n",;{[9\xff'))
        path.write_bytes(damaged)
        try:
            assert np.isfinite(read_pool(path).X).all()
        except ValueError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


def test_every_feature_that_could_be_an_id_is_pointed_out(tmp_path):
    rows = [[i % 3, i * 7919 % 1000, 10**9 + i * i, 1000 + 3 * i] for i in range(30)]
    pool = read_pool(clean(tmp_path, [["age", "ticket", "account", "order"], *rows]))
    assert "'ticket', 'account', 'order'; if one is an id" in " ".join(pool.notes)


def test_repeated_ids_can_be_set_aside(tmp_path):
    table = clean(tmp_path, [["id", "x"], [1, 0.5], [1, 1.5]])
    np.save(array := tmp_path / "pool.npy", np.eye(2))
    with pytest.raises(ValueError, match="`exclude='id'"):
        read_pool(array, rows=table)
    for pool in (read_pool(table, exclude="id"), read_pool(array, rows=table, exclude="id")):
        assert list(pool.ids) == ["0", "1"]


@pytest.mark.parametrize(
    "text", ['{"x": [1, 2], "y": [4, 5]}', '{"x": {"0": 1, "1": 2}}', '{"data": [{"x": 1}]}']
)
def test_json_that_is_one_object_is_not_taken_for_one_row(tmp_path, text):
    (tmp_path / "pool.json").write_text(text)
    with pytest.raises(ValueError, match="holds one value, not rows"):
        read_pool(tmp_path / "pool.json")


def test_arguments_as_pandas_takes_them(tmp_path):
    path = clean(tmp_path, [["x", "y", "z"], [0.5, 1, 2], [1.5, 3, 0]])
    for columns, width in ((np.array(["x", "z"]), 2), (2, 1), (range(1, 4), 3)):
        assert read_pool(path, columns=columns).X.shape == (2, width)
    for name, value in (("header", 0), ("sheet", 0), ("labels", ["a", "b"])):
        with pytest.raises(TypeError, match=f"{name} must be"):
            read_pool(path, **{name: value})


def test_a_full_stop_or_wide_letters_make_no_new_level(tmp_path):
    cells = ["Paris", "Paris.", "Ｐａｒｉｓ", "Oslo", "Oslo"] * 6
    X = read_pool(clean(tmp_path, with_first("city", cells))).X
    assert X[:4, :-2].tolist() == [[1, 0], [1, 0], [1, 0], [0, 1]]


def test_levels_that_differ_in_case_are_one_but_genotypes_are_not(tmp_path):
    plans = clean(tmp_path, with_first("plan", ["PLUS", "plus", "basic"] * 10))
    assert read_pool(plans).X[:3, :-2].tolist() == [[1, 0], [1, 0], [0, 1]]
    assert read_pool(clean(tmp_path, with_first("sex", ["M", "m", "F"] * 10))).X.shape[1] == 4
    assert read_pool(clean(tmp_path, with_first("gene", ["AA", "Aa", "aa"] * 10))).X.shape[1] == 5


@pytest.mark.parametrize("shared", [False, True])
def test_xlsx_escapes_are_decoded_once(tmp_path, shared):
    stored = ["a_x000D_b", "_x005F_x0035_", "_xD83D__xDE00_", "plot_x0041_"]
    path = workbook()(tmp_path, [["id", "x"], *([cell, i / 2] for i, cell in enumerate(stored))])
    if shared:
        share_strings(path)
    assert read_pool(path).ids == ["a\rb", "_x0035_", "😀", "plot_x0041_"]

"""A recipe makes of new rows what the pool's reading made of its own."""

import json

import numpy as np
import pytest
from scipy import sparse

from gbald._features import like, open_like
from gbald.io import read_pool
from gbald.io._embeddings import EmbeddedRows, rows_path, sample_digest, write_rows
from gbald.io._pools import PoolOptions, open_pool, open_rows_like, text_rows_like
from saved_tables import WAYS, clean, json_lines, text_file

SIZE = 30
THINGS = ["lost card", "late parcel", "wrong price"]
ROWS = [
    ["id", "age", "plan", "seen", "note"],
    *(
        [
            f"r{i}",
            "" if i == 2 else 20.5 + i % 9,
            ["basic", "plus"][i % 2],
            f"2024-01-{i + 1:02}",
            f"I write about a {THINGS[i % 3]} in week {i}",
        ]
        for i in range(SIZE)
    ),
]
new = text_file(name="new.csv")


def opened(path, **options):
    pool = open_pool(path, PoolOptions(**options))
    return pool.X, json.loads(json.dumps(pool.recipe, allow_nan=False))


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def letters(step, items):
    """A stand-in for an encoder: how often each of some letters comes."""
    texts = [item if isinstance(item, str) else " ".join(item) for item in items]
    return np.array([[text.count(letter) for letter in "lcpw1"] for text in texts], np.float32)


@pytest.fixture
def embedded(tmp_path):
    columns = {name: list(map(str, cells)) for name, *cells in zip(*ROWS, strict=True)}
    np.save(path := tmp_path / "pool.npy", vectors := letters(None, columns["note"]))
    encoder, digest = {"kind": "text", "model": "letters"}, sample_digest(vectors)
    write_rows(
        rows_path(path), EmbeddedRows(encoder, columns, ["0"] * SIZE, "note", "id", digest=digest)
    )
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": False},
        {"text_columns": "note"},
        {"text_columns": "note", "columns": "age,plan"},
    ],
)
@pytest.mark.parametrize("way", ["semicolons and decimal commas", "header in capitals", "xlsx"])
def test_some_rows_in_another_form_get_their_features(tmp_path, options, way):
    X, recipe = opened(json_lines(tmp_path, ROWS), **options)
    pool = open_like(recipe, WAYS[way](tmp_path, [row[::-1] for row in (ROWS[0], *ROWS[2:6])]))
    np.testing.assert_allclose(dense(pool.X), dense(X[1:5]), rtol=1e-6)
    assert pool.ids == ["r1", "r2", "r3", "r4"]


def test_an_unseen_level_is_no_level_and_a_missing_column_is_named(tmp_path):
    _, recipe = opened(clean(tmp_path, ROWS))
    rows = [["age", "plan", "seen"], ["", "gold", "2024-01-05"], ["", "PLUS", ""]]
    with pytest.warns(UserWarning, match="no level 'gold' of 'plan', so it predicts 1 row from"):
        assert like(recipe, new(tmp_path, rows))[:, 1:3].tolist() == [[0, 0], [0, 1]]
    with pytest.raises(ValueError, match=r"new.csv has no column 'age', 'seen'.* are 'plan', 'x'"):
        like(recipe, new(tmp_path, [["plan", "x"], ["plus", 1.5]]))
    with pytest.raises(ValueError, match="not made from text"):
        like(recipe, ["a lost card"])


def test_a_damaged_or_newer_recipe_is_refused(tmp_path):
    _, recipe = opened(path := clean(tmp_path, ROWS))
    with pytest.raises(ValueError, match="newer gbald"):
        like(recipe | {"version": 3}, path)
    del recipe["parts"][0]["steps"][0]["scale"]
    with pytest.raises(ValueError, match="damaged"):
        like(recipe, path)


def test_an_embedding_and_columns_weigh_the_same(embedded):
    pool = read_pool(embedded, columns="age,plan")
    np.testing.assert_array_equal(pool.X[:, :5], np.load(embedded))
    assert pool.X[:, 5:].var(axis=0).sum() == pytest.approx(pool.X[:, :5].var(axis=0).sum())
    alone = read_pool(clean(embedded.parent, ROWS), columns="age,plan").X
    np.testing.assert_allclose(pool.X[:, 5:] / pool.X[0, 6], alone, atol=1e-5)
    assert any("weigh the same" in note for note in pool.notes)


def test_so_do_a_column_of_vectors_and_the_others(tmp_path, embedded):
    cells = ["vector", *np.load(embedded).tolist()]
    path = json_lines(tmp_path, [[*row, cell] for row, cell in zip(ROWS, cells, strict=True)])
    expected = read_pool(embedded, columns="age,plan").X
    np.testing.assert_allclose(read_pool(path, columns="age,plan,vector").X, expected, rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"columns": "age"}, {"text_columns": "note"}])
def test_new_texts_go_through_the_encoder(tmp_path, embedded, options):
    X, recipe = opened(embedded, **options)
    for data in (new(tmp_path, ROWS), embedded):
        found = open_rows_like(recipe, data, PoolOptions(), letters).X
        np.testing.assert_allclose(dense(found), dense(X), rtol=1e-6)
    bare = text_rows_like(recipe, [ROWS[3][4]], letters)  # the row whose age is missing
    np.testing.assert_allclose(dense(bare), dense(X[2:3]), rtol=1e-6)


def test_an_array_must_be_as_wide(tmp_path, embedded):
    _, recipe = opened(embedded)
    np.save(tmp_path / "other.npy", np.eye(3))
    with pytest.raises(ValueError, match="has 3 numbers a row, but the model takes 5"):
        like(recipe, tmp_path / "other.npy")


@pytest.mark.parametrize(
    ("known", "doubtful"),
    [
        (["950.5", "1,250.5", "3,500"], "3,500"),
        (["950,5", "1,25", "3,500"], "3,500"),
        (["31/01/2024", "28/02/2024", "03/04/2024"], "03/04/2024"),
        (["01/31/2024", "02/28/2024", "03/04/2024"], "03/04/2024"),
    ],
)
def test_a_doubtful_cell_is_read_as_the_pool_wrote_it(tmp_path, known, doubtful):
    rows = [["x", "plan"], *zip(known, "aab", strict=True)]
    X, recipe = opened(clean(tmp_path, rows), columns="x,plan")
    assert like(recipe, new(tmp_path, [rows[0], [doubtful, "b"]])).tolist() == X[2:].tolist()


@pytest.mark.parametrize(
    ("cell", "message"),
    [("3,500", "could have a decimal mark"), ("many", r"Correct or empty the cell\.$")],
)
def test_a_cell_that_the_pool_does_not_explain_is_refused(tmp_path, cell, message):
    _, recipe = opened(clean(tmp_path, [["x", "plan"], [950, "a"], [3500, "b"], [950, "a"]]))
    with pytest.raises(ValueError, match=message):
        like(recipe, new(tmp_path, [["x", "plan"], [cell, "a"]]))


def test_what_the_model_has_not_seen_is_pointed_out(tmp_path):
    _, recipe = opened(clean(tmp_path, ROWS), columns="age,plan")
    rows = [["age", "plan"], [8000, "gold"], ["", ""], [9000, "plus"], ["", "plus"], [7000, "plus"]]
    pool = open_rows_like(recipe, new(tmp_path, rows), PoolOptions(), letters)
    notes = " ".join([*pool.notes, *pool.warnings])
    assert "'age' is far from the pool's values" in notes
    assert "4 rows" in notes
    assert "skipped 1 empty row, first at line 3" in notes
    assert "filled 1 missing cell of 'age'" in notes
    assert "no level 'gold' of 'plan'" in notes


@pytest.mark.parametrize("unit", [0.01, 30])
def test_a_table_s_own_numbers_do_not_pass_for_its_features(tmp_path, unit):
    numbers = unit * np.random.default_rng(0).random((SIZE, 3))
    path = clean(tmp_path, [["a", "b", "c"], *numbers.tolist()])
    np.save(tmp_path / "new.npy", numbers)
    X, recipe = opened(path)
    for rows in (X, *X[:, None]):
        assert like(recipe, rows) is rows
    with pytest.raises(ValueError, match="the table's own numbers"):
        like(recipe, numbers)
    with pytest.raises(ValueError, match="takes a table of 'a', 'b', 'c'"):
        like(recipe, tmp_path / "new.npy")
    X, recipe = opened(path, standardize=False)
    np.testing.assert_allclose(like(recipe, tmp_path / "new.npy"), X)


@pytest.mark.parametrize(
    "lines",
    [["a lost card, in week 2"], ["parcel", "a late parcel"], ["card, lost", "price, wrong"]],
)
@pytest.mark.parametrize("header", [[], ["note"]])
def test_a_text_file_has_a_text_a_line(tmp_path, header, lines):
    _, recipe = opened(clean(tmp_path, ROWS), text_columns="note")
    (path := tmp_path / "new.txt").write_text("\n".join(header + lines))
    np.testing.assert_array_equal(dense(like(recipe, path)), dense(like(recipe, lines)))

"""Which lines of a file are its header, and which its data."""

import numpy as np
import pytest

from gbald.io import read_pool
from gbald.io._tables import TableOptions, read_table
from saved_tables import clean, text_file, workbook


@pytest.mark.parametrize(
    ("name", "text", "names", "lines"),
    [
        ("t.txt", 'lost card\n"Where, then\nTop up"\nHello\nThanks\n', ["1"], [1, 2, 3, 4, 5]),
        ("t.csv", "text\nI lost it, help\nWhere is it\nTop up failed\n", ["text"], [2, 3, 4]),
        ("t.csv", "review,mood\ngreat film,pos\nawful film,neg\n", ["review", "mood"], [2, 3]),
        ("t.csv", "great film,pos\nawful film,neg\nloved it,pos\n", ["1", "2"], [1, 2, 3]),
        ("t.csv", "img1,text\nimg2,image\nimg3,text\n", ["1", "2"], [1, 2, 3]),
        ("t.csv", "Survey\nQ1,Q2\na,b\nb,a\n", ["Q1", "Q2"], [3, 4]),
        ("t.csv", ",review\n0,fine\n1,bad\n", ["1", "review"], [2, 3]),
        (
            "t.csv",
            "Town,Was it worth it?\nOslo,yes\nRome,no\n",
            ["Town", "Was it worth it?"],
            [2, 3],
        ),
        (
            "t.csv",
            "Why so?,By\n" + "it was late,a\nit was cold,b\n" * 3,
            ["Why so?", "By"],
            [*range(2, 8)],
        ),
        ("t.csv", "Where is it?,a\nit was late,b\nit was cold,c\n", ["1", "2"], [1, 2, 3]),
        ("t.csv", "1,,\n2,3,4\n5,6,7\n", ["1", "2", "3"], [1, 2, 3]),
        ("t.csv", "bob,,\nann,3,4\ncy,6,7\n", ["1", "2", "3"], [1, 2, 3]),
        ("t.csv", "Letters,,\n,,\nT,3,4\nU,6,7\n", ["1", "2", "3"], [3, 4]),
        ("t.csv", "Report,2024,\nx,y,z\n1,2,3\n3,4,5\n", ["x", "y", "z"], [3, 4]),
        ("t.csv", "x,y\n1,2\n3,4\nSum,6\n,\nSource: a survey,\n", ["x", "y"], [2, 3]),
        ("t.csv", 'x,y\n1,"two\nlines"\n3,z\n', ["x", "y"], [2, 4]),
        ("t.tsv", 'id\tt\tx\n1\t"open\t1\n2\tb\t2\n3\t5"\t4\n', ["id", "t", "x"], [2, 3, 4]),
        ("t.csv", "4,5,6,7,8,9,10,11\n" + "0.5," * 7 + "1\n", list(map(str, range(4, 12))), [2]),
    ],
)
def test_the_header_and_the_data_rows(tmp_path, name, text, names, lines):
    (tmp_path / name).write_text(text)
    table = read_table(tmp_path / name)
    assert ([column.name for column in table.columns], list(table.lines)) == (names, lines)


def test_the_user_has_the_last_word(tmp_path):
    (tmp_path / "t.csv").write_text("400,410\n1,2\n")
    assert len(read_table(tmp_path / "t.csv")) == 2
    assert read_table(tmp_path / "t.csv", TableOptions(header=True)).find("410").text() == ["2"]
    (tmp_path / "t.csv").write_text("a:b\nc:d\n")
    table = read_table(tmp_path / "t.csv", TableOptions(header=False, delimiter=":"))
    assert table.find("2").text() == ["b", "d"]


def numbers(kind, width, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "fractions": rng.normal(5, 1, (60, width)).round(2),
        "sales": rng.integers(5000, size=(60, width)),
        "counts": rng.integers(100, 200, (60, width)),
        "skewed": rng.lognormal(0, 2, (60, width)).round(3),
        "ratings": rng.integers(1, 6, (60, width)),
    }[kind].tolist()


@pytest.mark.parametrize("save", [clean, text_file(delimiter=";", decimal=","), workbook()])
@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ([2019, 2020, 2021], "fractions"),
        ([2023, 2022, 2021, 2020], "sales"),
        ([1990, 2005], "counts"),
        ([400.5, 402.5, 404.5, 406.5], "fractions"),
        ([412, 443, 490, 555, 670], "fractions"),
        ([0, 1, 2], "counts"),
        (["2024-01-01", "2024-02-01"], "sales"),
    ],
)
def test_numbers_and_dates_as_the_names_of_columns(tmp_path, save, names, kind):
    rows = numbers(kind, len(names))
    assert len(read_table(save(tmp_path, [names, *rows]))) == 60
    named = [["place", *names], *([f"p{row}", *cells] for row, cells in enumerate(rows))]
    assert len(read_table(save(tmp_path, named))) == 60


@pytest.mark.parametrize(
    ("names", "kind"), [([7157, 672, 1956], "fractions"), ([0, 1, 2], "sales")]
)
def test_a_first_row_that_may_be_names_is_refused(tmp_path, names, kind):
    path = clean(tmp_path, [names, *numbers(kind, 3)])
    with pytest.raises(ValueError, match=r"line 1: .* `header=True` or `header=False`"):
        read_table(path)
    assert len(read_table(path, TableOptions(header=False))) == 61


@pytest.mark.parametrize("kind", ["fractions", "sales", "skewed", "ratings"])
def test_ordinary_numbers_are_never_a_header(tmp_path, kind):
    for seed in range(24):
        assert len(read_table(clean(tmp_path, numbers(kind, 2 + seed % 4, seed)))) == 60


@pytest.mark.parametrize(
    ("first", "low", "high"),
    [("2022,2023", 1000, 3000), ("101.2,115.7,180.3", 0, 500), ("1,2,3,4", 1, 6), ("0", 50, 60)],
)
def test_a_first_row_that_may_be_names_among_similar_numbers(tmp_path, first, low, high):
    rows = np.random.default_rng(0).integers(low, high, (40, first.count(",") + 1))
    np.savetxt(path := tmp_path / "pool.csv", rows, "%d", ",", header=first, comments="")
    with pytest.raises(ValueError, match="could be the names of the columns"):
        read_pool(path)
    assert len(read_pool(path, header=True).X) == 40

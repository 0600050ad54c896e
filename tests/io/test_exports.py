"""Tables as other programs export them."""

import bz2
import json
import lzma

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rispy
from scipy import sparse

from gbald.io import read_pool
from gbald.io._pools import PoolOptions, open_pool
from gbald.io._tables import read_table, ris_bytes
from saved_tables import clean

SIZE = 30
RANDOM = np.random.default_rng(0)
WORDS = ["river", "fish", "steel", "price", "cold", "trial", "CT", "dose", "child", "risk", "model"]
TITLES, ABSTRACTS = ([" ".join(RANDOM.choice(WORDS, n)) for _ in range(SIZE)] for n in (8, 40))
NUMBERS = RANDOM.normal(size=(SIZE, 6)).round(3)


def table(folder, **columns):
    return clean(folder, [list(columns), *zip(*columns.values(), strict=True)])


def written(folder, name, text):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


BIBLIOGRAPHIES = {
    "PubMed": (
        "\n",
        "PMID- {n}\nOWN - NLM\nTI  - {title}\nLID - 10.1/{n} [doi]\nAB  - {start}\n      {end}\n"
        "FAU - Doe, J\nAU  - Doe J\nAUID- ORCID: 1\n\n",
    ),
    "EndNote": ("\ufeff", "%0 Journal Article\n%A Doe J\n%T {title}\n%X {start}\n{end}\n%@ 12\n\n"),
    "Web of Science": (
        "FN Clarivate Analytics Web of Science\nVR 1.0\n",
        "PT J\nAU Doe J\nTI {title}\nAB {start}\n   {end}\nZ9 3\nER\n\n",
    ),
    "Ovid": (
        "",
        "{n}.\nTY  - JOUR\nT1  - {title}\nA1  - Doe J\nN2  - {start} {end}\nER  - \nLink\n",
    ),
    "narrow RIS": ("", "TY - JOUR\nAU - Doe J\nTI - {title}\nAB - {start} {end}\nER -\n\n"),
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("source", BIBLIOGRAPHIES)
def test_a_tagged_bibliography_is_its_titles_and_abstracts(tmp_path, source, end):
    head, record = BIBLIOGRAPHIES[source]
    text = head + "".join(
        record.format(n=n, title=title, start=abstract.split()[0], end=abstract.split(" ", 1)[1])
        for n, (title, abstract) in enumerate(zip(TITLES, ABSTRACTS, strict=True), start=1)
    )
    path = written(tmp_path, "search.txt", text.replace("\n", end))
    expected = read_pool(table(tmp_path, title=TITLES, abstract=ABSTRACTS)).X
    assert (expected != read_pool(path).X).nnz == 0
    assert read_table(path).find("authors").text() == ["Doe J"] * SIZE
    references = rispy.loads(ris_bytes(read_table(path), {2: "include"}).decode())
    assert [n for n, reference in enumerate(references) if "notes" in reference] == [2]


AUTHORS = [f"Doe{i} J, Roe{i} K, Poe L" for i in range(SIZE)]
ISSUES = [*range(SIZE - 1), "1-2"]
DAYS = [f"2020-01-{day + 1:02} 12:00:00" for day in range(SIZE)]


@pytest.mark.parametrize(
    ("columns", "texts"),
    [
        ({"Author": AUTHORS, "Title": TITLES, "Abstract Note": ABSTRACTS, "Issue": ISSUES}, (1, 2)),
        ({"AU": AUTHORS, "TI": TITLES, "AB": ABSTRACTS, "IS": ISSUES}, (1, 2)),
        ({"Title": TITLES, "Authors": AUTHORS, "Create Date": DAYS}, (0,)),
        ({"Titel": TITLES, "Zusammenfassung": ABSTRACTS, "Heft": ISSUES}, (0, 1)),
        ({"review": ABSTRACTS, "stars": [i % 9 / 2 for i in range(SIZE)]}, (0,)),
        ({"tweet": TITLES, "created": DAYS, "lang": ["en", "fr"] * 15}, (0,)),
        (
            {
                "text": WORDS[:10] * 3,
                "source": ["web", "app"] * 15,
                "lang": ["en", "fr", "de"] * 10,
            },
            (0,),
        ),
        ({"Respondent": [f"R_{i}" for i in range(SIZE)], "What went wrong, then?": TITLES}, (1,)),
        ({"customer comment": TITLES}, (0,)),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_a_table_of_texts_gives_the_words_of_its_texts(tmp_path, columns, texts):
    pool = open_pool(table(tmp_path, **columns), PoolOptions())
    assert sparse.issparse(pool.X)
    assert (len(pool), [c.name for c in pool.kinds]) == (SIZE, [list(columns)[i] for i in texts])


def test_a_date_in_parts_is_no_embedding(tmp_path):
    items = [
        {"title": title, "abstract": abstract, "issued": {"date-parts": [[2020, 1]]}}
        for title, abstract in zip(TITLES, ABSTRACTS, strict=True)
    ]
    assert sparse.issparse(read_pool(written(tmp_path, "zotero.json", json.dumps(items))).X)


@pytest.mark.parametrize(
    "text",
    [
        '"x" "kind"\n"1" 0.5 "dark red"\n"2" 1.5 "a \\"b\\""\n"3" 2.5 "dark red"\n',
        'x\tkind\n1\t0.5\tdark red\n2\t1.5\ta "b"\n3\t2.5\tdark red\n',
        'id,x,kind\n1,0.5,dark red\n2,1.5,"a \\"b\\""\n3,2.5,dark red\n',
        'ResponseId,x,kind\nResponse ID,How much?,Which?\n"{""ImportId"":""_id""}",{},{}\n'
        '1,0.5,dark red\n2,1.5,"a ""b"""\n3,2.5,dark red\n',
        '{"id": 1, "x": 0.5, "kind": "dark red"}\n{"id": 2, "x": 1.5, "kind": "a \\"b\\""}\n'
        '{"id": 3, "x": 2.5, "kind": "dark red"}\n',
    ],
    ids=["R", "R with tabs", "Spark", "Qualtrics", "JSON Lines"],
)
def test_dialects_of_one_table(tmp_path, text):
    pool = read_pool(written(tmp_path, "pool.txt", text), label_column="kind", standardize=False)
    assert (pool.ids, pool.X.tolist()) == (["1", "2", "3"], [[0.5], [1.5], [2.5]])
    assert pool.labels == ["dark red", 'a "b"', "dark red"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda row: "[" + ", ".join(f"np.float32({number})" for number in row) + "]",
        lambda row: f"tensor({row}, device='cuda:0')",
        lambda row: str(tuple(row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
    ids=["NumPy's scalars", "torch", "a tuple", "PostgreSQL"],
)
def test_vectors_as_programs_print_them(tmp_path, spell):
    path = table(tmp_path, age=[30, 40] * 15, vector=map(spell, NUMBERS.tolist()))
    np.testing.assert_array_equal(read_pool(path).X, NUMBERS)


def test_token_ids_beside_an_embedding_are_left_out_of_a_file_as_of_its_folder(tmp_path):
    tokens = RANDOM.integers(30_000, size=(SIZE, 8))
    columns = {"input_ids": list(tokens), "embedding": list(NUMBERS)}
    pq.write_table(pa.table(columns), tmp_path / "part-0.parquet")
    for source in (tmp_path / "part-0.parquet", tmp_path):
        np.testing.assert_array_equal(read_pool(source).X[np.arange(SIZE)], NUMBERS)


def test_the_index_that_pandas_saves_in_parquet_is_the_ids(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": NUMBERS[:, 0]}, pd.Index(RANDOM.permutation(SIZE) * 7, name="who"))
    frame.to_parquet(tmp_path / "part-0.parquet")
    for source in (frame, tmp_path / "part-0.parquet", tmp_path):
        pool = read_pool(source, standardize=False)
        assert pool.ids == list(map(str, frame.index))
        np.testing.assert_array_equal(pool.X[np.arange(SIZE)], frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("% Encoding: UTF-8\n\n@article{doe20,\n title = {Fish},\n}\n", "BibTeX"),
        ('<?xml version="1.0"?>\n<record>One fish</record>\n<record>Two fish</record>\n', "XML"),
        ("<html><table>\n<tr><td>1</td></tr>\n</table></html>", "HTML"),
        ("+1 1:0.5 3:1 7:-2\n-1 2:0.5 3:1 4:1\n", "LIBSVM"),
        (b"ARROW1\0\0", "Feather"),
        (bz2.compress(b"x\n1\n"), "bzip2"),
        (lzma.compress(b"x\n1\n"), "xz"),
        (b"\xef\xbb\xbfx\ncaf\xe9\n", "not valid text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_no_table_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"export.txt is .*{message}"):
        read_pool(written(tmp_path, "export.txt", content))

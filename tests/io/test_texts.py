"""Tables of texts: their words as features, RIS files, and duplicate records."""

import itertools
import re

import numpy as np
import pytest
import rispy
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from gbald._features import like
from gbald.io import read_pool
from gbald.io._pools import PoolOptions, open_pool, words
from gbald.io._tables import read_table, ris_bytes
from saved_tables import clean, every_way

WORDS = [
    "river",
    "rivers",
    "riverbank",
    "riverbanks",
    "Fish",
    "fish",
    "counted",
    "a",
    "of",
    "été",
    "año",
    "2020",
    "steel",
    "price",
]


def sentences(size, length, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(4, length))) + f", no{i}." for i in range(size)]


PAPERS = [
    ["Title", "Abstract", "Year", "Issue"],
    *zip(
        sentences(20, 6, 0),
        sentences(20, 60, 1),
        [2019, 2020] * 10,
        [*range(19), "1-2"],
        strict=True,
    ),
]


def grams(text):
    found = [word[:6] for word in re.findall(r"\w\w+", text.lower())]
    return found + [f"{a} {b}" for a, b in itertools.pairwise(found)]


def test_words_are_scikit_learns_tf_idf_with_lighter_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(words, "_BLOCK_ROWS", 7)
    pool = open_pool(clean(tmp_path, PAPERS), PoolOptions())
    oracle = TfidfVectorizer(analyzer=lambda row: grams(row[0]) + grams(row[1]), sublinear_tf=True)
    every = oracle.fit_transform(PAPERS[1:])
    weights = [0.5 if " " in term else 1 for term in oracle.get_feature_names_out()]

    def weighed(rows):
        return normalize(rows @ sparse.diags(weights))[:, every.getnnz(axis=0) > 1]

    expected = weighed(every)
    assert (pool.X.format, pool.X.dtype, pool.X.shape) == ("csr", np.float32, expected.shape)
    np.testing.assert_allclose(
        (pool.X @ pool.X.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6
    )
    texts = [row[1] for row in PAPERS[1:4]] + ["nothing known", ""]
    found = like(pool.recipe, texts) @ pool.X.T
    expected = weighed(oracle.transform([("", text) for text in texts])) @ expected.T
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-6)
    plain, odd = like(pool.recipe, ["fish", "fish unheard"])
    assert 0 < odd.sum() < plain.sum() == 1


@every_way
def test_every_way_of_saving_gives_the_same_words(tmp_path, save):
    rows = [list(map(str, row)) for row in PAPERS]
    expected = read_pool(clean(tmp_path, rows)).X
    assert (expected != read_pool(save(tmp_path, rows)).X).nnz == 0


@pytest.mark.parametrize(
    ("name", "cells", "is_words"),
    [
        ("likes", [i % 7 for i in range(20)], True),
        ("topic", ["a", "b"] * 10, True),
        ("weight", [i / 4 for i in range(20)], False),
    ],
)
def test_sentences_are_the_features_unless_something_was_measured(tmp_path, name, cells, is_words):
    path = clean(tmp_path, [["message", name], *zip(sentences(20, 20, 0), cells, strict=True)])
    assert sparse.issparse(read_pool(path).X) == is_words
    assert not sparse.issparse(read_pool(path, columns=name).X)
    assert sparse.issparse(read_pool(path, text_columns="message").X)


def feature_kinds(folder, **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    pool = open_pool(clean(folder, rows), PoolOptions())
    return {column.name: kind for column, kind in pool.kinds.items()}


FRACTIONS = [0.6 + row / 57 for row in range(20)]


@pytest.mark.parametrize("name", ["llm_confidence", "Score", "maxProb", "gpt.logprob", "p"])
def test_a_models_confidence_does_not_displace_the_text(tmp_path, name):
    found = feature_kinds(tmp_path, message=sentences(20, 9, 0), **{name: FRACTIONS})
    assert found == {"message": "words"}


def test_a_score_beyond_one_is_a_measurement(tmp_path):
    scores = [600.5 + row * 7 for row in range(20)]
    found = feature_kinds(tmp_path, remark=sentences(20, 9, 0), credit_score=scores)
    assert found == {"credit_score": "number"}


def test_a_measurement_joins_texts_that_are_long_or_called_text(tmp_path):
    for name, longest in (("text", 9), ("review", 60)):
        found = feature_kinds(
            tmp_path, price=[row / 4 for row in range(20)], **{name: sentences(20, longest, 0)}
        )
        assert found == {name: "words", "price": "number"}


def test_titles_are_never_left_out(tmp_path):
    titles, texts = sentences(20, 6, 0), sentences(20, 40, 1)
    assert list(feature_kinds(tmp_path, title=titles, text=texts)) == ["title", "text"]
    journals = ["The Journal of Very Long Names in Applied Field Studies", "Annals"] * 10
    details = {"Journal": journals, "Year": [2019, 2020] * 10, "Impact": FRACTIONS}
    assert feature_kinds(tmp_path, Title=titles, **details) == {"Title": "words"}
    assert feature_kinds(tmp_path, Title=titles, Abstract=[""] * 20, **details) == {
        "Title": "words"
    }


def test_text_column_is_text_columns(tmp_path):
    path = clean(tmp_path, PAPERS)
    assert (read_pool(path, text_column="Title").X != read_pool(path, text_columns=1).X).nnz == 0


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("كَتَبَ الوَلَدُ", "كتب الولد"),
        ("שָׁלוֹם עוֹלָם", "שלום עולם"),
        ("İstanbul Ver\u00adsand", "istanbul versand"),
        ("किताब पढ़ो।", "किताब पढ़ो"),
        ("ދިވެހި ބަސް", "ދިވެހި ބަސް"),
    ],
)
def test_marks_do_not_split_words(tmp_path, marked, plain):
    rows = [["text"], [marked], [plain], ["other words"], ["other words"]]
    pool = open_pool(clean(tmp_path, rows), PoolOptions())
    assert (pool.X[0] != pool.X[1]).nnz == 0
    assert pool.X[0].nnz == 3  # Two words and their pair.


@pytest.mark.parametrize(
    ("name", "spaced"),
    [
        ("CardArrival", "Card Arrival"),
        ("lost_ATMCard", "lost ATM Card"),
        ("ÜberWeisung", "Über Weisung"),
    ],
)
def test_names_as_words(name, spaced):
    assert words.name_as_words(name) == spaced


def test_texts_without_spaces_share_words(tmp_path):
    texts = ["カードをなくしました", "荷物が届きません", "カードをなくした", "荷物が届かない"]
    X = read_pool(clean(tmp_path, [["text"], *zip(texts, strict=True)])).X
    assert ((X @ X.T).toarray() - np.eye(4)).argmax(axis=1).tolist() == [2, 3, 0, 1]


RIS = """\
Provider: A database

TY  - JOUR
TI  - Counting the fish of cold northern rivers
AU  - Müller, A.
AU  - Doe, J.
AB  - We counted fish
  in a river.
ZZ  - a tag of its own
PY  - 2020
ER  -

TY  - CONF
T1  - The price of steel
N2  - Steel in a river costs more.
DO  - 10.1000/AB1
ER  -
TY  - JOUR
TI  - COUNTING the fish of cold, northern rivers.
ER  -
TY  - JOUR
TI  - Steel's price
DO  - https://doi.org/10.1000/ab1
ER  -
"""


@pytest.mark.parametrize(
    ("name", "encoding", "end"),
    [("search.ris", "utf-8-sig", "\r\n"), ("search.txt", "cp1252", "\n")],
)
def test_ris_gives_a_row_for_each_reference(tmp_path, name, encoding, end):
    (path := tmp_path / name).write_bytes(RIS.replace("\n", end).encode(encoding))
    table = read_table(path)
    assert list(table.lines) == [3, 13, 18, 21]
    assert table.find("authors").text()[0] == "Müller, A.; Doe, J."
    assert table.find("abstract").text()[:2] == [
        "We counted fish in a river.",
        "Steel in a river costs more.",
    ]
    pool = read_pool(path)
    assert pool.X.shape[0] == 4
    assert "'2' repeats '0', '3' repeats '1'" in " ".join(pool.notes)


def test_decisions_go_back_into_the_references_as_they_came(tmp_path):
    (path := tmp_path / "search.ris").write_text(RIS, encoding="utf-8")
    for labels in ({0: "include", 1: "maybe"}, {1: "exclude", 3: "a\nER  - b"}):
        path.write_bytes(ris_bytes(read_table(path), labels))
    pool = read_pool(path, label_column="label")
    assert (pool.labeled.tolist(), pool.labels) == ([1, 3], ["exclude", "a ER - b"])
    written = rispy.loads(path.read_text(encoding="utf-8"))
    came = rispy.loads(RIS[RIS.index("TY  - ") :])
    assert [{k: v for k, v in r.items() if k != "notes"} for r in written] == came


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RIS[:-8], "line 21: this reference has no 'ER  - '"),
        (RIS.replace("TY  - CONF\n", ""), "line 3: this reference is followed by one without"),
        ("title,abstract\n", "is not RIS"),
    ],
)
def test_a_broken_ris_file_loses_no_reference_unsaid(tmp_path, text, message):
    (path := tmp_path / "search.ris").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        read_pool(path)

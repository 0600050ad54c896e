"""`gbald dedupe`."""

import gzip
import json
import os
import stat
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import gbald
from curating import COPIES, DISTINCT, LEAKED, held_out, refusal, run, save, save_all
from gbald.io import EmbeddedRows, read_pool, sample_digest, write_rows
from gbald.io._copies.texts import Texts, _unweighted

LONG = " ".join(f"{a}{b}word" for a in "abcdefgh" for b in "stuvwxyz")
RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(60, 48)).astype(np.float32)
NOISE = 0.02 * RNG.normal(size=(10, 48)).astype(np.float32)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_all()


def repeats(line):
    return {int(row["row"]): int(row["repeats_row"]) for row in run(f"dedupe {line}")[0]}


def repeats_among(header, *rows, options=""):
    save("some.csv", [header.split(), *([row] if isinstance(row, str) else row for row in rows)])
    return repeats(f"some.csv --header {options}")


def test_copies_from_any_source_and_leaked_rows_are_dropped():
    dropped, notes = run("dedupe texts.csv --against test.csv -o kept.csv")
    found = [(row["id"], row["repeats_file"], row["repeats_id"]) for row in dropped]
    assert found == [
        *((f"t{row}", "test.csv", str(10 + place)) for place, row in enumerate(LEAKED)),
        *((f"t{DISTINCT + row}", "texts.csv", f"t{row}") for row in range(COPIES)),
    ]
    assert dropped[0]["repeats_text"] == held_out()[11][0]
    assert "Kept 85 of 100 rows, and dropped 5 copies of a row of test.csv and 10" in notes
    lines = Path("texts.csv").read_text().splitlines(keepends=True)
    assert Path("kept.csv").read_text() == "".join(lines[:21] + lines[26 : DISTINCT + 1])
    assert list(repeats("texts.csv --against test.csv --no-within")) == list(LEAKED)
    assert repeats("kept.csv --against test.csv") == {}


@pytest.mark.parametrize(
    "pair",
    [
        ("Where is Zanzibar?", "Where is Timbuktu?"),
        ("Take 5 mg a day", "Take 50 mg a day"),
        ("It is -5 outside", "It is 5 outside"),
        ("vitamin A helps", "vitamin C helps"),
        ("international law", "internal law"),
        ("I love it 😀", "I love it 😡"),
        ("Is C++ hard", "Is C# hard"),
        ("my card has arrived in the post today", "my card has not arrived in the post today"),
        ("from London to Paris", "from Paris to London"),
        ("我想去北京", "我想去南京"),
        ("???", "!!!"),
        ("", ""),
    ],
)
def test_distinct_texts_are_kept_also_against_another_file(pair):
    assert repeats_among("id text", ["a", pair[0]], ["b", pair[1]], ["c", "Something else"]) == {}
    save("one.csv", [["id", "text"], ["a", pair[0]], ["b", "A text"]])
    save("other.csv", [["id", "text"], ["a", pair[1]], ["b", "Other words"]])
    assert repeats("one.csv --against other.csv") == {}


def test_near_copies_go_and_the_radius_decides():
    rows = [LONG, LONG.replace("dtword", "dtwrod"), "Don't do it", "DONT  do it!", LONG[:300]]
    assert repeats_among("text", *rows) == {1: 0, 3: 2}
    assert repeats_among("text", *rows, options="--radius 0") == {3: 2}
    assert repeats_among("text", *rows, options="--radius 0.5") == {1: 0, 3: 2, 4: 0}


QUESTION = "Which river flows through the capital of the smallest country in the Alps?"


def test_a_leak_is_found_inside_a_longer_text_and_as_a_part_of_one():
    save("test.csv", [["text"], ["Where is my card"], [QUESTION], [LONG]])
    rows = [f"<p>{QUESTION}</p>", f"A quiz for the long evenings. {QUESTION.upper()} The Rhine."]
    rows += [" ".join(LONG.split()[20:35]), "Where is my card reader sold", QUESTION[:-1] + "e now"]
    assert repeats_among("text", *rows, options="--against test.csv") == {0: 1, 1: 1, 2: 2}
    assert repeats("some.csv --against test.csv --radius 0") == {}
    assert repeats("some.csv") == {}


def test_a_leaked_question_is_found_beside_another_answer_but_a_shared_prompt_is_no_leak():
    prompt = "You are a helpful assistant, who answers in few and plain words."
    header = "system question answer"
    tests = [[prompt, QUESTION, "It is the Rhine"], [prompt, "How high is it", "It is very high"]]
    save("test.csv", [header.split(), *tests])
    rows = [[prompt, f"What is {row} squared", f"It is {row**2}"] for row in range(30)]
    rows[3] = [prompt, QUESTION, "The river is called the Rhine"]
    options = "--against test.csv --text-column system --text-column question --text-column answer"
    assert repeats_among(header, *rows[:5], options=options) == {3: 0}
    save("test.csv", [header.split(), tests[0]])
    assert repeats_among(header, *rows, options=options) == {3: 0}


@pytest.mark.parametrize(
    ("plain", "negated"),
    [("it is", "it is not"), ("it works", "it doesn't work"), ("ist es", "ist es nicht")],
)
def test_a_long_text_is_no_copy_of_its_negation(plain, negated):
    start, end = LONG, " ".join(LONG.replace("word", new) for new in ("term", "name", "sign"))
    rows = [f"{start} {plain} {end}", f"{start} {negated} {end}", f"{start} {plain} so {end}"]
    rows.append(f"{rows[0]} Please do not reply")
    assert repeats_among("text", *rows) == {2: 0, 3: 0}
    save("test.csv", [["text"], rows[:1]])
    assert list(repeats("some.csv --against test.csv")) == [0, 1, 2, 3]


def test_a_source_is_compared_if_it_holds_texts_or_is_named():
    rows = [[f"Sentence number {row} to translate", "I do not know"] for row in range(40)]
    assert repeats_among("source text", *rows, rows[0]) == {40: 0}
    rows = [[site, "I do not know"] for site in ("web", "mail", "web")]
    assert repeats_among("source text", *rows) == {1: 0, 2: 0}
    assert "sources and sizes are ignored: 'source'" in run("dedupe some.csv")[1]
    assert repeats("some.csv --text-column text --columns source") == {2: 0}


def test_a_leak_in_a_table_is_found_though_each_file_names_itself_as_the_source():
    rows = [["crm", 30 + row, 100 * row] for row in range(5)]
    save("test.csv", [["source", "age", "income"], ["holdout", 32, 200], ["holdout", 70, 0]])
    assert repeats_among("source age income", *rows, options="--against test.csv") == {2: 0}
    rows[0][0] = "holdout"
    assert repeats_among("source age income", *rows, options="--against test.csv") == {}


def test_a_test_set_may_have_another_name_for_its_one_column_of_texts():
    save("test.csv", [["question", "label"], *held_out()[1:]])
    dropped, notes = run("dedupe texts.csv --against test.csv --no-within")
    assert [int(row["row"]) for row in dropped] == list(LEAKED)
    assert "its 'question' is compared with 'text'" in notes
    save("test.csv", [["question", "answer"], *([text, text] for text, _ in held_out()[1:])])
    assert "has no column 'text'" in refusal("dedupe texts.csv --against test.csv")


def test_a_standard_letter_with_another_name_is_no_copy():
    letter = " ".join(LONG.split()[:40])
    assert repeats_among("text", *(f"Order {number} {letter}" for number in range(50))) == {}


def test_other_columns_count_unless_they_are_left_out():
    rows = [[LONG, "Who wrote it and when", "a"], [LONG, "Where does it end now", "a"]]
    rows += [[LONG, "Who wrote it and when", "b"], [LONG, "who wrote it, and when?", "a"]]
    assert repeats_among("context question label", *rows) == {3: 0}
    assert "kept 1 row with the content of an earlier row" in run("dedupe some.csv")[1]
    assert repeats("some.csv --exclude label") == {2: 0, 3: 0}
    assert repeats("some.csv --text-column context") == {1: 0, 2: 0, 3: 0}


@pytest.mark.parametrize("radius", [0.05, 0.3, 0.7])
@pytest.mark.parametrize("n_fixed", [0, 40])
def test_the_search_for_near_texts_equals_all_pairs(radius, n_fixed, monkeypatch):
    monkeypatch.setattr("gbald.io._copies.texts._BLOCK_ROWS", 32)
    monkeypatch.setattr("gbald.io._copies.texts._BLOCK_PAIRS", 50)
    rng = np.random.default_rng(0)
    bases = rng.choice(LONG.split(), (8, 30))
    rows = np.where(rng.random((120, 30)) < 0.03, "odd", bases[rng.integers(8, size=120)])
    texts = Texts([[" ".join(row[: rng.integers(20, 31)]) for row in rows]])
    (weighted,) = texts._columns
    cosines = [(part @ part.T).toarray() for part in (weighted, _unweighted(weighted))]
    is_near = (1 - np.minimum(*cosines) <= radius + 1e-6)[np.ix_(texts.codes, texts.codes)]
    keys = rng.integers(2, size=120)
    is_near &= keys[:, None] == keys
    kept, expected = list(range(n_fixed)), list(range(120))
    for row in range(n_fixed, 120):
        expected[row] = next((other for other in kept if is_near[row, other]), row)
        if expected[row] == row and not n_fixed:
            kept.append(row)
    assert len(set(expected)) < 120
    assert texts.first_near(np.arange(120), keys, n_fixed, radius).tolist() == expected


def test_many_versions_of_one_text_are_not_all_compared_with_each_other(monkeypatch):
    monkeypatch.setattr("gbald.io._copies.texts._BLOCK_PAIRS", 64)
    words = f"{LONG} {LONG.replace('word', 'term')} {LONG.replace('word', 'name')}".split()
    texts = Texts([[" ".join(words[:gap] + words[gap + 1 :]) for gap in range(150)]])
    compared, are_near = [], texts._are_near
    monkeypatch.setattr(
        texts, "_are_near", lambda a, *rest: compared.extend(a) or are_near(a, *rest)
    )
    assert not texts.first_near(np.arange(150), np.zeros(150, int), 0, 0.3).any()
    assert len(compared) < 300


def test_a_table_is_compared_by_the_values_of_all_its_columns():
    rows = [[1, "Ann Lee", 1.5, "red"], [2, "Bob Ray", 1.5, "red"], [3, "ann  lee", "1.50", "Red"]]
    rows += [[4, "Ann Lee", "", "red"], [5, "Ann Lee", 1.5001, "red"], [6, "Cy Fox", 9, "blue"]]
    assert repeats_among("id name size colour", *rows) == {2: 0}
    assert repeats("some.csv --radius 0.01") == {2: 0, 4: 0}
    assert repeats("some.csv --exclude name") == {1: 0, 2: 0}


def test_ids_that_repeat_are_compared_and_long_numbers_keep_their_digits():
    assert repeats_among("id size", [1, 5], [2, 5], [1, 5]) == {2: 0}
    big = 2**62
    assert repeats_among("account size", [big, 5], [big + 1, 5], [big, 5]) == {2: 0}


def test_two_tables_are_on_one_scale_however_they_are_saved():
    save("a.csv", [["x", "y", "label"], *([i + 0.5, 10 * i, "no"] for i in range(20))])
    Path("b.csv").write_text("Y;X;label\n30;3,5;yes\n70;7,51;yes\n9000;500,5;yes\n")
    assert repeats("a.csv --against b.csv") == {3: 0}
    assert repeats("a.csv --against b.csv --radius 0.01") == {3: 0, 7: 1}
    Path("b.csv").write_text("x,z\n3.5,1\n")
    assert "b.csv has no column 'y'" in refusal("dedupe a.csv --against b.csv")


def test_a_test_set_may_be_bare_lines_or_in_another_encoding():
    Path("a.csv").write_bytes("id,text\n1,Где моя карта\n2,Как открыть счёт\n".encode("cp1251"))
    Path("b.txt").write_text("Нет, спасибо\nгде моя карта?\n", encoding="utf-8")
    assert repeats("a.csv --encoding cp1251 --against b.txt") == {0: 1}


HEAD = "Export of May\r\n\r\nid;text;n\r\n"
ROWS = ['1;"Café; one\r\ntwo three";007\r\n', "2; =A1 and so on ;1,50\r\n", "4;The last row;2\r\n"]
SAVED = HEAD + "".join(ROWS[:2]) + "\r\n3;=A1 and so on;1,5\r\n" + ROWS[2] + "\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_kept_rows_have_the_same_bytes(encoding):
    Path("in.csv").write_bytes(SAVED.encode(encoding))
    assert repeats("in.csv -o out.csv -o out.csv.gz") == {2: 1}
    expected = (HEAD + "".join(ROWS)).encode(encoding)
    assert Path("out.csv").read_bytes() == expected
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == expected


def test_typed_files_keep_their_types():
    items = ['{"text": "a b c", "m": {"x": 1.10}}', '{"text":"d e f","m":{"x":2}}']
    Path("in.jsonl").write_text("\n".join([items[0], items[0], items[1]]))
    Path("in.json").write_text(f"[{items[0]}, {items[0]},\n {items[1]}]")
    table = pa.Table.from_pylist(json.loads(Path("in.json").read_text()))
    parquet.write_table(table, "in.parquet")
    for suffix in ("jsonl", "json", "parquet"):
        assert repeats(f"in.{suffix} -o out.{suffix} -o {suffix}.csv") == {1: 0}
    assert Path("out.jsonl").read_text() == "\n".join(items)
    assert Path("out.json").read_text() == f"[\n{items[0]},\n{items[1]}\n]\n"
    assert parquet.read_table("out.parquet").equals(table.take([0, 2]))
    assert Path("jsonl.csv").read_text() == "text,m.x\na b c,1.10\nd e f,2\n"


def test_images_in_a_table_are_compared_and_never_lost():
    images = [bytes([value]) * 300 for value in (1, 2, 1, 3)]
    parquet.write_table(pa.table({"image": images, "label": [0, 0, 0, 1]}), "in.parquet")
    assert repeats("in.parquet -o out.parquet") == {2: 0}
    assert parquet.read_table("out.parquet")["image"].to_pylist() == [*images[:2], images[3]]
    assert "would be lost" in refusal("dedupe in.parquet -o out.csv")
    assert repeats_among("image text", ["a.png", "A red car"], ["b.png", "A red car"]) == {}


def test_a_leaked_text_is_found_though_its_vector_was_rounded_anew():
    cells = [LONG * 3, *(f"Text number {row}" for row in range(59))]
    parquet.write_table(pa.table({"text": cells, "vector": VECTORS.tolist()}), "pool.parquet")
    rounded = VECTORS[:2].round(5).tolist()
    parquet.write_table(pa.table({"text": cells[:2], "vector": rounded}), "test.parquet")
    assert repeats("pool.parquet --against test.parquet") == {0: 0, 1: 1}


def test_a_workbook_keeps_its_cells():
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for row in [("name", "code", "size"), ("Ann", "007", 1.5), ("Ann", "007", 1.5), ("B", "8", 2)]:
        book.active.append(row)
    book.active["A4"].value, book.active["A4"].data_type = "=A1", "s"
    book.save("in.xlsx")
    assert repeats("in.xlsx -o out.xlsx") == {1: 0}
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert list(sheet.values)[1:] == [("Ann", "007", 1.5), ("=A1", "8", 2)]
    assert sheet["A3"].data_type == "s"


def test_embeddings_are_near_and_measurements_are_equal():
    X = np.vstack([VECTORS, VECTORS[:10] + NOISE, VECTORS[:1]])
    np.save("pool.npy", X)
    np.save("test.npy", VECTORS[30:33] + NOISE[:3])
    expected = {30: 0, 31: 1, 32: 2, **{60 + row: row for row in range(10)}, 70: 0}
    assert repeats("pool.npy --against test.npy -o kept.npy -o kept.csv") == expected
    kept = [row for row in range(len(X)) if row not in expected]
    assert np.array_equal(np.load("kept.npy"), X[kept])
    assert Path("kept.csv").read_text().split() == ["row", *map(str, kept)]

    for others in (X + 100, X[:, :4], sparse.csr_matrix(X)):
        name = "other.npz" if sparse.issparse(others) else "other.npy"
        (sparse.save_npz if sparse.issparse(others) else np.save)(name, others)
        assert repeats(name) == {70: 0}
    found = gbald.find_duplicates(X[:, :4], 0.9, metric="manhattan")
    expected = {row: first for row, first in enumerate(found.original.tolist()) if row != first}
    assert repeats("other.npy --radius 0.9 --metric manhattan") == expected
    assert "48 numbers a row, but other.npy has 4" in refusal("dedupe other.npy --against test.npy")


def test_rows_of_zeros_among_embeddings_are_kept_and_hide_no_copy():
    X = np.vstack([VECTORS, VECTORS[5:7] + NOISE[:2]])
    X[[0, 9]] = 0
    np.save("pool.npy", X)
    np.save("test.npy", np.vstack([X[0], VECTORS[30] + NOISE[3]]))
    assert repeats("pool.npy --against test.npy") == {30: 1, 60: 5, 61: 6}


def test_stored_rows_are_read_and_written_in_blocks(monkeypatch):
    monkeypatch.setattr("gbald._source.base.BLOCK_CELLS", 48 * 16)
    X = np.vstack([VECTORS, VECTORS[:10] + NOISE])
    expected = {60 + row: row for row in range(10)}
    np.save("pool.npy", X.reshape(70, 6, 8))
    assert repeats("pool.npy -o kept.npy") == expected
    assert np.array_equal(np.load("kept.npy"), VECTORS.reshape(60, 6, 8))

    table = pa.table({"id": [f"r{row}" for row in range(70)], "vector": X.tolist()})
    Path("shards").mkdir()
    for part in range(3):
        parquet.write_table(table.slice(25 * part, 25), f"shards/part-{part}.parquet")
    np.save("test.npy", VECTORS[59:])
    assert repeats("shards --against test.npy -o kept.parquet") == expected | {59: 0}
    assert parquet.read_table("kept.parquet").to_pylist() == table.slice(0, 59).to_pylist()
    assert "would become part of shards" in refusal("dedupe shards -o shards/kept.parquet")


def test_embeddings_do_not_hide_what_the_encoder_missed():
    cases = [
        ("how can I close my account", "how do I close my account", NOISE[0]),
        ("send 100 euros to my account", "send 500 euros to my account", NOISE[1]),
        ("I really love it 😀", "I really love it 😡", 0),
        ("สวัสดีครับ", "ลาก่อน", NOISE[2]),
        ("", "", 0),
        (f"{LONG} " * 3 + "ends well", f"{LONG} " * 3 + LONG[::-1], NOISE[3]),
        ("The same words", "the same words!", 0),
        ("my new card is working", "my new card is not working", NOISE[4]),
    ]
    cells = [case[0] for case in cases] + [case[1] for case in cases]
    X = np.vstack([VECTORS[:8], *(VECTORS[i] + case[2] for i, case in enumerate(cases))])
    np.save("pool.npy", X)
    encoder = {"kind": "text", "model": "some"}
    rows = EmbeddedRows(encoder, {"text": cells}, ["key"] * 16, "text", digest=sample_digest(X))
    write_rows(Path("pool.rows.jsonl"), rows)
    assert repeats("pool.npy -o kept.npy -o kept.csv") == {8: 0, 14: 6}
    assert len(read_pool("kept.npy").ids) == 14
    assert "also an input" in refusal("dedupe pool.npy --dropped pool.rows.jsonl --overwrite")


def test_embed_finds_rewordings(monkeypatch):
    pytest.importorskip("torch")
    meanings = {"close": 0, "fee": 1, "rate": 2}

    def embed(texts, progress):
        rows = [next(meanings[word] for word in text.split() if word in meanings) for text in texts]
        return VECTORS[rows] + NOISE[[len(text) % 10 for text in texts]]

    monkeypatch.setattr("gbald.deep.embed_texts", embed)
    rows = ["how can I close it", "what is the fee", "how do I close it", "what is the rate now"]
    save("test.csv", [["text"], ["what is the rate today"]])
    assert repeats_among("text", *rows, options="--against test.csv") == {}
    assert repeats("some.csv --against test.csv --embed") == {2: 0, 3: 0}


def test_molecules_are_compared_as_molecules():
    pytest.importorskip("rdkit")
    rows = ["CCO", "OCC", "C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "C1CCCCC1", "c1ccccc1", "C(", "N("]
    assert repeats_among("smiles", *rows) == {1: 0}
    assert repeats("some.csv --radius 0.1") == {1: 0, 3: 2}
    save("test.csv", [["SMILES"], ["C1=CC=CC=C1"], ["X("]])
    assert repeats("some.csv --against test.csv --no-within") == {5: 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o texts.csv --overwrite", "also an input"),
        ("--against test.csv -o test.csv --overwrite", "also an input"),
        ("-o test.csv", "exists already"),
        ("--dropped test.csv", "exists already"),
        ("-o a.csv --dropped a.csv", "two outputs"),
        ("-o a.npy", "is a table"),
        ("--no-within", "name a file in --against"),
        ("--metric cosine", "metric of --radius"),
        ("--metric hamming --radius 0.1", "by the cosine metric"),
        ("--radius -1", "radius"),
        ("--model some", "--embed"),
        ("--against missing.csv -o a.csv", "missing.csv"),
    ],
)
def test_a_refusal_changes_no_file(options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(f"dedupe texts.csv {options}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file modes")
@pytest.mark.parametrize("private", ["texts.csv", "test.csv"])
def test_a_private_input_gives_private_outputs(private):
    os.chmod(private, 0o600)
    run("dedupe texts.csv --against test.csv -o a.csv -o b.parquet --dropped c.csv")
    run("select texts.csv -n 3 --avoid test.csv --subset d.csv")
    run("init run texts.csv --target test.csv")
    run("next run -n 2 -o e.csv")
    written = ["a.csv", "b.parquet", "c.csv", "d.csv", "e.csv"]
    assert {stat.S_IMODE(os.stat(name).st_mode) for name in written} == {0o600}

"""Every reference of a bibliography arrives with its fields, or the file is refused."""

import itertools

import pytest
import rispy

from gbald.io import TableOptions, read_pool, read_table, ris_bytes
from saved_tables import damaged

FIELDS = "TI  - {title}\nAU  - Doe, J\nAU  - Roe, K\nAB  - We counted\n  fish.\nDO  - 10.1/{n}\n"
FORMATS = {
    "RIS": f"TY  - JOUR\n{FIELDS}VL  - 12\nER  - \n\n",
    "RIS with blank lines": f"TY  - JOUR\n{FIELDS}VL  - 12\nER  - \n".replace("\n", "\n\n"),
    "RIS with its type last": f"{FIELDS}TY  - JOUR\nVL  - 12\nER  - \n\n",
    "Cochrane": "Record #{n} of 3\nProvider: A\n\n"
    + f"TY  - JOUR\n{FIELDS}VL  - 12\nER  - \n".replace("  - ", "  -  "),
    "PubMed": "PMID- {n}\nTI  - {title}\nLID - S1 [pii]\nLID - 10.1/{n} [doi]\nAB  - We counted\n"
    "      fish.\nAU  - Doe, J\nAU  - Roe, K\nVI  - 12\nAID - 10.1/{n} [doi]\n\n",
    "a book in PubMed": "PMID- {n}\nBTI - {title}\nOAB - We counted fish.\nAU  - Doe, J\n"
    "CN  - Roe, K\nVI  - 12\nAID - 10.1/{n} [doi]\n\n",
    "EndNote": "%0 Journal Article\n%A Doe, J\nRoe, K\n%T {title}\n%X We counted\n\nfish.\n"
    "%V 12\n%R 10.1/{n}\n\n",
    "Web of Science": "FN Clarivate\nVR 1.0\nPT J\nAU Doe, J\n   Roe, K\nTI {title}\n"
    "AB We counted\n   fish.\nVL 12\nDI 10.1/{n}\nER\n\nEF\n",
}


def references(form, numbers=range(3)):
    return "".join(FORMATS[form].format(n=n, title=f"On the fish of river {n}") for n in numbers)


def written(folder, text, name="search.txt"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def assert_whole(path, size):
    table = read_table(path)
    assert table.find("title").text() == [f"On the fish of river {n}" for n in range(size)]
    assert table.find("abstract").text() == ["We counted fish."] * size
    assert table.find("authors").text() == ["Doe, J; Roe, K"] * size
    exported = ris_bytes(table, {}).decode()
    found = [(entry["doi"], entry["volume"]) for entry in rispy.loads(exported)]
    assert found == [(f"10.1/{n}", "12") for n in range(size)]
    assert exported.count("DO  - ") == size


@pytest.mark.parametrize("form", FORMATS)
def test_every_field_arrives_at_any_length(tmp_path, form):
    for size in (1, *range(14, 26)):
        assert_whole(written(tmp_path, references(form, range(size))), size)


@pytest.mark.parametrize("dash", ["\xa0\xa0-\xa0", "  \u2013 "])
@pytest.mark.parametrize("form", ["RIS", "PubMed"])
def test_tags_that_an_editor_has_retyped(tmp_path, form, dash):
    assert_whole(written(tmp_path, references(form).replace("  - ", dash)), 3)


def test_two_formats_in_one_file(tmp_path):
    for first, second in itertools.permutations(FORMATS, 2):
        text = references(first) + references(second, range(3, 5))
        assert_whole(written(tmp_path, text), 5)


def test_a_search_strategy_above_the_references_is_passed_over(tmp_path):
    strategy = "Database: MEDLINE\nSearch Strategy:\n1  fish.ab,ti,kw. (200)\n\n"
    assert_whole(written(tmp_path, strategy + references("RIS")), 3)


def test_a_field_that_ris_has_no_tag_for_is_kept(tmp_path):
    path = written(tmp_path, references("PubMed").replace("VI  - 12", "GR  - Grant 7"))
    assert ris_bytes(read_table(path), {}).count(b"U1  - GR: Grant 7\n") == 3


@pytest.mark.parametrize("form", ["RIS", "PubMed", "Web of Science"])
@pytest.mark.parametrize(
    "other",
    [
        *("@article{doe20,\n title = {Fish},\n}\n", "<record>\n"),
        *("Title,Abstract\nFish,We counted\n", "Document Title,Abstract\nFish,We counted\n"),
        *("RT Journal Article\nT1 Fish\n", "Record #1 of 1\nID: CN-1\nTI: Fish\n"),
    ],
)
def test_references_in_a_format_that_is_not_read_are_never_passed_over(tmp_path, form, other):
    with pytest.raises(ValueError, match=r"line \d+: this is in another format"):
        read_table(written(tmp_path, references(form) + other))


@pytest.mark.parametrize(
    "form",
    [
        "RT Journal Article\nA1 Roe, K\nT1 Fish {n}\nAB We counted fish\n\n",
        "<{n}>\nUI  - 10{n}\nTI  - Fish {n}\nAU  - Roe K\nAB  - We counted fish\n\n",
        "Record #{n} of 3\nID: CN-{n}\nAU: Roe K\nTI: Fish {n}\nAB: We counted fish\n\n",
        "Reference Type: Journal Article\nAuthor: Roe K\nTitle: Fish {n}\n\n",
        "{n}. Nature.\n\nFish.\n\nAuthor information:\nWe counted fish.\n\nPMID: 10{n}\n\n",
        "Scopus\n\n@ARTICLE{{Roe{n},\n\tauthor = {{Roe K}},\n\ttitle = {{Fish}}\n}}\n",
    ],
)
def test_the_lines_of_other_tagged_texts_do_not_become_rows(tmp_path, form):
    path = written(tmp_path, "".join(form.format(n=n) for n in range(3)))
    with pytest.raises(ValueError, match="looks like a bibliography"):
        read_table(path)
    assert len(read_table(path, TableOptions(delimiter="none"))) > 3


@pytest.mark.parametrize(
    ("note", "label"),
    [
        ("<p>ASReview_irrelevant</p>", "irrelevant"),
        ('Cited By: 2 | RAYYAN-INCLUSION: {"A"=>"Included", "B"=>"Included"}', "relevant"),
        ('RAYYAN-INCLUSION: {"A"=>"Excluded"} | RAYYAN-LABELS: fish', "irrelevant"),
        ('RAYYAN-INCLUSION: {"A"=>"Included", "B"=>"Excluded"}', ""),
        ('RAYYAN-INCLUSION: {"A"=>"Maybe"}', ""),
    ],
)
def test_decisions_in_notes_are_labels_where_reviewers_agree(tmp_path, note, label):
    text = "".join(f"TY  - JOUR\nN1  - {n}\nER  - \n" for n in (note, "ASReview_relevant"))
    assert read_table(written(tmp_path, text)).find("label").text() == [label, "relevant"]


@pytest.mark.parametrize(
    ("form", "lost"), [("Web of Science", "ER\n"), ("RIS", "ER  - \n"), ("PubMed", "PMID- 1\n")]
)
def test_two_references_never_merge(tmp_path, form, lost):
    with pytest.raises(ValueError, match=r"line \d+: this reference"):
        read_table(written(tmp_path, references(form).replace(lost, "", 1)))


def test_the_decisions_of_asreview_are_labels_unless_ours_replace_them(tmp_path):
    marks = ["ASReview_relevant", "ASReview_not_seen", "ASReview_irrelevant"]
    text = "".join(
        references("RIS", [n]).replace("ER", f"N1  - {mark}\nER") for n, mark in enumerate(marks)
    )
    path = written(tmp_path, text, "half.ris")
    pool = read_pool(path, label_column="label")
    assert (pool.labeled.tolist(), pool.labels) == ([0, 2], ["relevant", "irrelevant"])
    path.write_bytes(ris_bytes(read_table(path), {2: "relevant"}))
    assert read_table(path).find("label").text() == ["relevant", "", "relevant"]


@pytest.mark.parametrize("form", FORMATS)
def test_no_exception_of_a_library_escapes(tmp_path, form):
    path = written(tmp_path, references(form), "search.ris")
    for _ in damaged(path, 60):
        try:
            assert len(read_table(path)) <= 4
        except ValueError as error:
            assert path.name in str(error)

"""Which names and numbers pass as labels. Every entrance shares these checks."""

import pytest

from gbald._tasks import REGRESSION, admit_labels
from gbald.io import read_pool


def admitted(labels, **options):
    return admit_labels(range(len(labels)), labels, 100, **options).values.tolist()


@pytest.mark.parametrize(
    "word",
    [
        *("k.A.", "À faire", "sin etiqueta", "未标注", "Не знаю", "needs review", "to label"),
        *("(blank)", "<none>", "-- select --", "#NV", "#WERT!", "#¡VALOR!", "#Н/Д", "Err:502"),
    ],
)
def test_a_non_answer_is_refused_until_an_option_decides(word):
    labels = ["cat", "dog", word]
    with pytest.raises(ValueError, match="may be a class, or may mean that a row has no label"):
        admitted(labels)
    assert admitted(labels, classes=labels) == labels
    assert admitted(labels, missing_label=word) == ["cat", "dog"]


@pytest.mark.parametrize(
    "labels",
    [["yes", "no", "1"], ["True", "False", "WAHR"], ["y", "n", "no"], ["cat", "dog", "cat (?)"]],
)
def test_one_class_in_two_words_is_refused(labels):
    with pytest.raises(ValueError, match="beside"):
        admitted(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["unknown", "other", "none", "neutral", "pendiente"],
        ["seen", "unseen"],
        ["reviewed", "not reviewed"],
        ["#ML", "#NLP", "#python", "select", "review"],
        ["Si", "N", "Fe", "Y"],
        ["benign", "probably benign"],
    ],
)
def test_ordinary_classes_pass(labels):
    assert admitted(labels) == labels


@pytest.mark.parametrize("code", [-999, -1, 9999])
def test_a_code_that_repeats_far_from_the_measurements_is_refused(code):
    labels = [50.5, 52.0, 53.25, 57.0, 58.5, code, code]
    with pytest.raises(ValueError, match=f"'{code}' may be a measurement"):
        admitted(labels, task=REGRESSION)
    assert admitted(labels, task=REGRESSION, missing_label=code) == labels[:5]
    assert admitted(labels, task=REGRESSION, missing_label="") == labels


def test_such_a_number_passes_among_others_of_its_size():
    for labels in ([0, 1, 2, 3, 4, -1, -1], [200, 350, 499, 720, 1500, 999, 999]):
        assert admitted(labels, task=REGRESSION) == labels


def read_beside_pool(folder, text, **options):
    (folder / "pool.csv").write_text("id,x\n" + "".join(f"r{n},{n / 7}\n" for n in range(9)))
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return read_pool(folder / "pool.csv", labels=folder / "labels.csv", **options).labels


@pytest.mark.parametrize(
    ("name", "final", "other"),
    [
        ("ASSIGNMENT:status", "APPROVED", "REJECTED"),
        ("workflow_status", "DONE", "IN_REWORK"),
        ("status", "done", "in progress"),
        ("reviewResult", "accepted", "rejected"),
        ("was_cancelled", "False", "True"),
        ("_tainted", "false", "true"),
        ("is_confirmed", "1", "0"),
    ],
)
def test_labels_that_a_column_marks_as_not_final_are_refused(tmp_path, name, final, other):
    text = f"id,label,{name}\nr1,cat,{final}\nr2,,{other}\n"
    assert read_beside_pool(tmp_path, text) == ["cat"]
    with pytest.raises(ValueError, match=f"marks 1 label as '{other}'"):
        read_beside_pool(tmp_path, f"{text}r3,dog,{other}\n")


@pytest.mark.parametrize("name", ["prediction", "topic.suggestion", "Comments"])
def test_guesses_and_remarks_are_labels_only_when_named(tmp_path, name):
    text = f"id,{name}\nr1,cat\n"
    with pytest.raises(ValueError, match="has no 'label' column"):
        read_beside_pool(tmp_path, text)
    assert read_beside_pool(tmp_path, text, label_column=name) == ["cat"]


@pytest.mark.parametrize("separator", ["、", "，", "；", "<br>", ";#"])
def test_tags_are_split_as_other_programs_join_them(tmp_path, separator):
    text = f"id,label\nr1,cat{separator}dog\n"
    assert list(map(tuple, read_beside_pool(tmp_path, text, task="multilabel"))) == [("cat", "dog")]


@pytest.mark.parametrize("cell", ['"{cat,dog}"', '"c(""cat"", ""dog"")"', "set()", "010\nr2,110"])
def test_a_printed_list_does_not_become_tags(tmp_path, cell):
    with pytest.raises(ValueError, match="may be a whole list of tags"):
        read_beside_pool(tmp_path, f"id,label\nr1,{cell}\n", task="multilabel")

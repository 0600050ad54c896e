"""What a label cell means, in each task, and what must not become a class."""

import json

import numpy as np
import pytest

from gbald.campaign import Campaign
from gbald.io._labels import keep_untaught, label_text
from gbald.io._tables import read_table, write_table


def lines_of(project, cells):
    return project.sheet([["id", "label"], *([f"{i + 5:03}", c] for i, c in enumerate(cells))])


def json_lines(project, rows):
    path = project.folder / "export.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def start(project, **options):
    return Campaign.create(project.folder / "other", project.pool, **options)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["cat", "dog", "cat, dog"], "multilabel"),
        (["cat|dog"], "multilabel"),
        (["cat", "dog", "cat or dog"], "multilabel"),
        (['["cat", "dog"]'], "multilabel"),
        (["cat", "dog", "cat#dog"], "multilabel"),
        (["a,b", "b,c", "a,c"], "multilabel"),
        (["('cat', 'dog')"], "multilabel"),
        (["3.2 kg", "4.7 kg", "1.1 kg", "9.3 kg"], "regression"),
        ([f"{i % 25}.5" for i in range(50)], "regression"),
        (["0.37", "1.2", "-4.1", "2"], "regression"),
        ([str(1000 + 397 * i) for i in range(20)], "regression"),
        (["250", "250.0", "250.1"], "'250.0' beside '250'"),
        (['[{"start": 0, "end": 5, "labels": ["A"]}]'], "marked region"),
        (["{'value': 'x', 'user_id': None}"], "tool's record"),
    ],
)
def test_what_nobody_meant_as_a_class_is_refused(project, cells, message):
    with pytest.raises(ValueError, match=message):
        project.campaign.teach(lines_of(project, cells))
    assert project.labels() == {}


def test_measurements_are_noticed_one_at_a_time_and_places_are_no_tags(project):
    campaign = start(project)
    for name, value in (("005", 0.37), ("006", 1.98), ("007", 2.21)):
        campaign.teach({name: value})
    with pytest.raises(ValueError, match="regression"):
        campaign.teach({"008": 7.12})
    assert project.campaign.teach(lines_of(project, ["Salem, OR", "Bend, OR", "C#"])).added == 3


@pytest.mark.parametrize("cell", ["TODO", "to-do", "(tbd)", "--", "...", "-999", "unlabeled"])
def test_a_placeholder_is_refused_until_an_option_says_what_it_is(project, cell):
    sheet = lines_of(project, ["cat", cell])
    with pytest.raises(ValueError, match="may be a class, or may mean that a row has no label"):
        project.campaign.teach(sheet, spelling="keep")
    lesson = project.campaign.teach(sheet, missing_label=cell)
    assert (lesson.added, lesson.blank) == (1, 1)
    project.campaign.classes([cell])
    assert project.campaign.teach(sheet).added == 1


def test_a_vague_word_is_doubted_only_beside_a_list_of_classes(project):
    sheet = lines_of(project, ["paid", "Pending"])
    assert project.campaign.teach(sheet).added == 2
    with pytest.raises(ValueError, match="'Pending' may be a class"):
        start(project, classes=["paid", "late"]).teach(sheet)


def test_a_whole_number_that_a_frame_saved_as_a_float(project):
    project.campaign.teach({"020": 250})
    assert project.campaign.teach(lines_of(project, ["250.0"])).new_classes == []


def test_doubtful_classes_can_be_kept_or_declared(project):
    codes = ["250", "250.0", "250.1", "401.9", "a|b"]
    project.campaign.teach(lines_of(project, codes), spelling="keep")
    assert list(project.labels().values()) == codes
    assert start(project, classes=codes).teach(lines_of(project, codes)).added == 5


@pytest.mark.parametrize(
    "cell",
    [
        """["it's" 'b']""",
        """("it's", 'b')""",
        "[b, it's]",
        "b#it's",
        "b\r\nit's",
        "- b\n- it's",
        "b,\nit's",
    ],
)
def test_tags_as_other_programs_print_them(project, cell):
    campaign = start(project, task="multilabel")
    campaign.teach(lines_of(project, [cell]))
    assert project.stored_labels(campaign) == {0: ("b", "it's")}


def test_numbered_tags_in_lists_and_marks_for_two_tags(project):
    campaign = start(project, task="multilabel")
    campaign.teach(json_lines(project, [{"id": "005", "label": [3, 10]}]))
    assert project.stored_labels(campaign) == {0: ("10", "3")}
    with pytest.raises(ValueError, match="a mark for each"):
        campaign.teach({"006": [0, 1]})


@pytest.mark.parametrize(
    "cells", [["[1, 0]", "[0, 1]"], ["1;0", "0;1"], ["0 1 0"], ["[1. 0.]"], ["True,False"], [1, 0]]
)
def test_a_mark_for_each_tag_is_refused(project, cells):
    with pytest.raises(ValueError, match=r"line \d: .* a mark for each tag"):
        start(project, task="multilabel").teach(lines_of(project, cells))


def test_the_tags_0_and_1_are_tags_beside_others(project):
    campaign = start(project, task="multilabel")
    campaign.teach(lines_of(project, ["[0, 1]", "[2]"]))
    campaign.teach({"010": [1, 0]})
    assert list(project.stored_labels(campaign).values()) == [("0", "1"), ("2",), ("0", "1")]


@pytest.mark.parametrize(
    ("saved", "read"),
    [("cp1250", "cp1252"), ("utf-8", "cp1252"), ("mac-latin2", "mac-roman"), ("cp1252", "cp1252")],
)
def test_a_known_class_with_garbled_letters_is_refused(project, saved, read):
    campaign = start(project, classes=["doručení", "účet"])
    garbled = "účet".encode(saved, "replace").decode(read, "replace")
    with pytest.raises(ValueError, match="is the class 'účet' with garbled letters"):
        campaign.teach(lines_of(project, ["doručení", garbled]), spelling="keep")
    assert campaign.teach(lines_of(project, ["půjčka", "возврат"])).added == 2


def test_tags(project):
    campaign = start(project, task="multilabel", classes=["a, b"])
    cells = [
        "cat; dog",
        "dog,cat",
        "cat|dog",
        '["dog", "cat"]',
        "a, b",
        "a, b; cat",
        "None",
        "skip",
    ]
    campaign.teach(lines_of(project, cells))
    campaign.teach({"020": {"yak"}, "021": [], "022": np.array(["cat", "yak"])})
    labels = project.stored_labels(campaign)
    assert list(labels.values()) == [
        *[("cat", "dog")] * 4,
        *[("a, b",), ("a, b", "cat"), (), ("yak",), (), ("cat", "yak")],
    ]
    written = {f"{row + 5:03}": label_text(label) for row, label in labels.items()}
    assert campaign.teach(written).unchanged == len(labels)
    for answer, message in (("Cat; dog", "'Cat' beside 'cat'"), ([0, 1, 1], "a mark for each")):
        with pytest.raises(ValueError, match=message):
            campaign.teach({"030": answer})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "1.250", "-3e2", "", "skip"], [0, 1.25, -300]),
        (["0,5", "1,250", "1.000"], [0.5, 1.25, 1000]),
        (["1,250"], "point or a comma"),
        (["0,5", "0.5"], "point or a comma"),
        (["tall"], "line 2: 'tall' is not a number"),
        (["inf"], "not a number"),
    ],
)
def test_numbers(project, cells, expected):
    campaign = start(project, task="regression")
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            campaign.teach(lines_of(project, cells))
    else:
        campaign.teach(lines_of(project, cells))
        assert list(project.stored_labels(campaign).values()) == expected


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("old", "is_kept"),
    [
        ({"id": ["a", "b"], "score": [1, 2]}, False),
        ({"id": ["a", "b"], "label": ["", ""]}, False),
        ({"id": ["a", "b"], "label": ["cat", ""]}, False),
        ({"id": ["a", "b"], "label": ["cat", "dog"]}, True),
        ({"id": ["a", "b"], "score": [1, 2], "verdict": ["", "dog"]}, True),
        ({"name": ["a", "b"], "kind": ["cat", "dog"]}, True),
    ],
)
def test_labels_that_were_never_taught_are_kept_beside_an_output(tmp_path, suffix, old, is_kept):
    if suffix == ".xlsx":
        pytest.importorskip("openpyxl")
    write_table(path := tmp_path / f"picks{suffix}", old)
    notes = keep_untaught(path, {"id": ["c"], "score": [3]}, [("a", "cat")])
    copies = [read_table(file).columns[-1].name for file in tmp_path.glob("picks.kept-1.*")]
    assert (len(notes), copies) == (is_kept, [list(old)[-1]] * is_kept)

"""Returned sheets, as labellers and their spreadsheets leave them."""

import numpy as np
import pytest

from gbald.campaign import Campaign
from saved_tables import every_way, text_file, workbook


@every_way
def test_every_way_of_saving_teaches_the_same_labels(project, save):
    batch = project.campaign.next(8)
    rows = project.filled(batch)
    rows[1][-1], rows[4][-1] = "", "skip"
    lesson = project.campaign.teach(save(project.folder, rows))
    assert (lesson.added, lesson.skipped, lesson.blank) == (6, 1, 1)
    assert project.labels() == {row[1]: row[-1] for row in rows[1:] if row[-1] not in ("", "skip")}


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: rows[1:],
        lambda rows: [[row[1], row[-1]] for row in rows[1:]],
        lambda rows: [[row[0], row[-1]] for row in rows],
        lambda rows: [[*row[::-1], "checked"] for row in rows],
        lambda rows: [rows[0], *rows[:0:-1], rows[1]],
        lambda rows: [rows[0], *([float(row[0]), int(row[1]), *row[2:]] for row in rows[1:])],
        lambda rows: [rows[0][1:], *([int(row[1]), *row[2:]] for row in rows[1:])],
    ],
    ids=["no header", "bare pairs", "no ids", "columns", "sorted", "zeros lost", "no row numbers"],
)
@pytest.mark.parametrize("way", [text_file, workbook])
def test_a_rearranged_sheet(project, edit, way):
    rows = project.filled(project.campaign.next(8))
    project.campaign.teach(way(edit)(project.folder, rows))
    assert project.labels() == {row[1]: row[-1] for row in rows[1:]}


def test_lines_that_end_before_their_empty_label(project):
    header, *rows = project.filled(project.campaign.next(8))
    lesson = project.campaign.teach(project.sheet([header, *(r[:-1] for r in rows[1:]), rows[0]]))
    assert (lesson.added, lesson.blank) == (1, 7)


def test_ids_survive_what_a_spreadsheet_does_to_them(project):
    saved_as = {
        "007": "7",
        "7": "7",
        "123456789012345678": "1.23457E+17",
        "123456789012345679": "1,23457E+17",
        "12E3": "1.20E+04",
        "3-4": "04-Mar",
        "SEPT2": "2-Sep",
        "1.10": "1.1",
        "true": "TRUE",
        "=A1": "'=A1",
        "-x": "#NAME?",
        "'=B": "''=B",
        "猫1": "?1",
    }
    pool = project.sheet(
        [["id", "x"], *([name, i / 2] for i, name in enumerate(saved_as))], "p.csv"
    )
    campaign = Campaign.create(project.folder / "other", pool)
    written = project.read(campaign.next(len(saved_as)).path)
    assert not any(cell.startswith(("=", "-")) for row in written for cell in row)
    rows = [[i, cell, f"class {i}"] for i, cell in enumerate(saved_as.values())]
    campaign.teach(project.sheet([["row", "id", "label"], *rows]))
    exported = campaign.export()
    assert (exported["id"], exported["label"]) == (list(saved_as), [row[2] for row in rows])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda rows: [*rows, ["", "x9", "", "", "", "", "cat"]], "line 8: 1 id is not in .* 'x9'"),
        (lambda rows: [*rows, [*rows[1][:-1], "yak"]], "line 8: .* 'yak' here and .*line 2"),
        (lambda rows: [*rows[:-1], [rows[1][0], *rows[-1][1:]]], "line 7: .* belongs to row"),
        (lambda rows: [*rows[:-1], [*rows[-1], "more"]], "line 7 has 8 cells"),
        (
            lambda rows: [*rows[:-1], [*rows[-1][:4], "one", "two", *rows[-1][-2:]]],
            "line 7 has 8 cells",
        ),
        (lambda rows: [row[:-1] for row in rows], "no 'label' column"),
        (lambda rows: [[row[2], row[-1]] for row in rows], "no 'id' or 'row' column"),
        (lambda rows: [[*row, row[-1]] for row in rows], "both called 'label'"),
        (lambda rows: [*rows, ["", "064", "", "", "", "", "Cat"]], "'Cat' beside 'cat'"),
        (lambda rows: [*rows, ["", "064", "", "", "", "", "emeu."]], "'emeu.' beside 'émeu'"),
        (lambda rows: [*rows, ["", "6E+01", "", "", "", "", "cat"]], "not in the pool: '6E"),
    ],
)
def test_one_fault_means_that_nothing_is_taught(project, fault, message):
    rows = project.filled(project.campaign.next(6))
    with pytest.raises(ValueError, match=message):
        project.campaign.teach(project.sheet(fault(rows)))
    assert project.labels() == {}


def test_spellings_are_merged_or_kept_on_request(project):
    campaign = project.campaign
    campaign.teach({"005": "cat", "006": "card_lost", "007": "1"})
    answers = {"008": "Cat", "009": "card lost", "010": "01"}
    with pytest.raises(
        ValueError, match="'01' beside '1'; 'card lost' beside 'card_lost'; 'Cat' b"
    ):
        campaign.teach(answers)
    assert campaign.teach(answers, spelling="merge").new_classes == []
    assert campaign.teach({"011": "CAT"}, spelling="keep").new_classes == ["CAT"]
    assert campaign.teach({"012": "CAT", "013": " cat ", "014": "1.0"}).added == 3
    assert campaign.status().classes == {"cat": 3, "1": 3, "CAT": 2, "card_lost": 2}
    with pytest.raises(ValueError, match="'card_lsot' is close to 'card_lost'"):
        campaign.teach({"015": "card_lsot"}, spelling="merge")


def test_repeating_an_old_sheet_never_undoes_a_correction(project):
    campaign = project.campaign
    rows = project.filled(campaign.next(4))
    name, label = rows[1][1], rows[1][-1]
    partial = project.sheet([*rows[:3], *([*row[:-1], ""] for row in rows[3:])])
    assert campaign.teach(partial).added == 2
    before = campaign.export(history=True)
    assert campaign.teach(partial).unchanged == 2
    assert campaign.export(history=True) == before

    assert campaign.teach(project.sheet([["id", "label"], [name, "yak"]], "fix.csv")).corrected == 1
    copy = project.folder / "copy.csv"
    copy.write_bytes(partial.read_bytes())
    assert "kept the later label of 1 row" in campaign.teach(copy).notes[0]
    assert campaign.teach(project.sheet(rows)).added == 2
    assert project.labels()[name] == "yak"

    assert campaign.teach(project.sheet(rows), overwrite=True).corrected == 1
    history = campaign.export(history=True)
    events = zip(history["id"], history["label"], history["source"], strict=True)
    assert [event[1:] for event in events if event[0] == name] == [
        (None, "batch 1"),
        (label, "returned.csv"),
        ("yak", "fix.csv"),
        (label, "returned.csv"),
    ]


def test_a_sheet_can_be_corrected_in_place_and_back(project):
    for label in ("cat", "dog", "cat"):
        project.campaign.teach(project.sheet([["id", "label"], ["005", label]]))
        assert project.labels() == {"005": label}


def test_skips_are_set_aside_and_never_remove_a_label(project):
    campaign = project.campaign
    first, second, third = campaign.next(3).ids
    campaign.teach({first: "cat", second: "?", third: None})
    assert campaign.teach({first: "SKIP"}).skipped == 0
    status = campaign.status()
    assert (status.labeled, status.skipped, status.pending) == (1, 1, 1)
    assert not {first, second, third} & set(campaign.next(57).ids)
    assert campaign.teach({second: "dog"}).added == 1


def test_a_dry_run_changes_nothing(project):
    sheet = project.sheet([["id", "label"], ["005", "cat"]])
    lesson = project.campaign.teach(sheet, dry_run=True)
    assert (lesson.added, project.labels()) == (1, {})
    assert "had not been handed out" in lesson.notes[0]
    assert project.campaign.teach(sheet).added == 1


@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx", "jsonl"])
def test_an_untouched_sheet_teaches_nothing(project, form):
    if form == "xlsx":
        pytest.importorskip("openpyxl")
    lesson = project.campaign.teach(project.campaign.next(1, format=form).path)
    assert (lesson.added, lesson.blank) == (0, 1)


def test_a_wrong_label_can_be_removed_and_its_old_sheet_does_not_bring_it_back(project):
    campaign = project.campaign
    first, second = project.round(9), project.round(6)
    name = first.ids[0]
    with pytest.raises(ValueError, match="`labeled=True` removes a label"):
        campaign.release([name])
    with pytest.raises(ValueError, match="by their ids or their batch"):
        campaign.release(labeled=True)
    assert campaign.release([name], labeled=True) == [name]
    assert campaign.release(batch=2, labeled=True) == sorted(second.ids)
    assert set(project.labels()) == set(first.ids[1:])
    status = campaign.status()
    assert (status.labeled, status.changes) == (8, [])
    history = campaign.export(history=True)
    states = [state for i, state in zip(history["id"], history["state"], strict=True) if i == name]
    assert states == ["pending", "labeled", "released"]

    lesson = campaign.teach(project.folder / "returned-1.csv")
    assert (lesson.added, name in lesson.notes[0]) == (0, True)
    assert campaign.teach(project.folder / "returned-1.csv", overwrite=True).added == 1
    assert set(second.ids) <= set(campaign.next(51).ids)


@pytest.mark.parametrize("answer", ["cat", "skip"])
def test_a_row_that_goes_out_again_can_get_the_same_answer_in_a_file_of_the_same_name(
    project, answer
):
    campaign = project.campaign
    campaign.teach(project.sheet([["id", "label"], ["005", answer]]))
    campaign.release(["005"], skipped=True, labeled=True)
    campaign.next(60)
    lesson = campaign.teach(project.sheet([["id", "label"], ["005", answer], ["006", ""]]))
    assert lesson.added + lesson.skipped == 1


def test_labels_whose_letters_were_lost_in_saving_are_refused(project):
    sheet = project.sheet([["id", "label"], ["005", "請求".encode("cp1252", "replace").decode()]])
    with pytest.raises(ValueError, match=r"line 2: the label is '\?\?'.*UTF-8"):
        project.campaign.teach(sheet)


def test_notes_say_where_labels_were_taken_from_or_may_be(project):
    header, *rows = project.filled(project.campaign.next(3))
    beside = project.sheet([[*header, "Answer"], *([*r[:-1], "", r[-1]] for r in rows)])
    assert "if the labels are in 'Answer'" in project.campaign.teach(beside).notes[0]
    lesson = project.campaign.teach(project.sheet([["id", "kind"], ["005", "cat"]]))
    assert "took the labels from column 'kind'" in lesson.notes


class Tensor:
    shape = ()

    def item(self):
        return 2


def test_answers_from_python_are_single_values(project):
    project.campaign.teach({"005": Tensor(), "006": np.array([1]), "007": np.float32(0.1)})
    assert project.labels() == {"005": "2", "006": "1", "007": "0.1"}
    for several in (["cat", "dog"], np.array([0.2, 0.8])):
        with pytest.raises(TypeError, match="one label a row"):
            project.campaign.teach({"008": several})


def test_labels_without_ids_must_cover_the_pool(project):
    with pytest.raises(ValueError, match="2 labels and no ids, but the pool has 60 rows"):
        project.campaign.teach(project.sheet([["label"], ["cat"], [], ["dog"]]))

"""Tasks for Label Studio, and its exports as its documentation describes them."""

import json
from xml.etree import ElementTree

import pytest

from gbald.campaign import Campaign


def choice(*labels, control="label"):
    return {
        "from_name": control,
        "to_name": "text",
        "type": "choices",
        "value": {"choices": labels},
    }


def annotation(*results, by=1, **more):
    return {"completed_by": by, "result": results, "was_cancelled": False, **more}


def export(project, *annotation_lists, key="annotations"):
    """Hand out tasks, and return their ids and the tasks as Label Studio would export them."""
    batch = project.campaign.next(len(annotation_lists), format="label-studio")
    tasks = json.loads(batch.path.read_text(encoding="utf-8"))
    for number, (task, annotations) in enumerate(zip(tasks, annotation_lists, strict=True), 5):
        guess = [{"result": [choice("never a label")]}]
        task |= {"id": number, key: annotations, "drafts": guess, "predictions": guess}
    return batch.ids, tasks


def teach(project, value, **options):
    (project.folder / "export.json").write_text(json.dumps(value))
    return project.campaign.teach(project.folder / "export.json", **options)


def test_tasks_match_their_config(project):
    campaign = Campaign.create(project.folder / "b", project.pool, show="text", classes=['<a&"$b'])
    campaign.teach({name: project.truth(i) for i, (name, *_) in enumerate(project.rows[1:10])})
    batch = campaign.next(3, project.folder / "tasks.json")
    config = ElementTree.parse(project.folder / "tasks.config.xml").getroot()
    choices, text = config.find("Choices"), config.find("Text")
    assert [c.get("alias", c.get("value")) for c in choices] == ['<a&"$b', "cat", "dog", "émeu"]
    assert not any("$" in c.get("value") for c in choices)
    assert (text.get("value"), choices.get("toName")) == ("$text", text.get("name"))

    for row, task in zip(batch.rows, json.loads(batch.path.read_bytes()), strict=True):
        name, *_, words = project.rows[row + 1]
        assert task["data"].items() >= {"gbald_id": name, "gbald_row": row, "text": words}.items()
        (prediction,) = task["predictions"]
        assert 1 / 3 < prediction["score"] <= 1
        assert prediction["result"] == [json.loads(json.dumps(choice(project.truth(row))))]
    unbiased = campaign.next(1, format="label-studio", strategy="random")
    assert "predictions" not in json.loads(unbiased.path.read_bytes())[0]


@pytest.mark.parametrize("key", ["annotations", "completions"])
def test_a_json_export(project, key):
    typed = {"from_name": "new_label", "type": "textarea", "value": {"text": ["yak"]}}
    cat, dog = choice("cat"), choice("dog")
    cases = [
        ([annotation(choice("good", control="quality"), cat)], "cat"),
        ([annotation(cat, typed)], "yak"),
        ([annotation(cat, was_cancelled=True)], None),
        ([annotation(was_cancelled=True), annotation(dog, by=2)], "dog"),
        ([annotation(cat, updated_at="2024-02"), annotation(dog, updated_at="2024-01")], "cat"),
        ([annotation(cat), annotation(dog, by=2), annotation(dog, by={"id": 3})], "dog"),
        ([annotation(cat, ground_truth=True), annotation(dog, by=2), annotation(dog, by=3)], "cat"),
        ([annotation(cat), annotation(dog, by=2)], None),
        ([annotation()], None),
        ([annotation(cat, last_action="rejected"), annotation(dog, by=2)], "dog"),
        ([annotation(cat, last_action="updated", reviews=[{"accepted": False}])], "cat"),
        ([annotation(cat, reviews=[{"accepted": True}, {"accepted": False}])], None),
        ([], None),
    ]
    ids, tasks = export(project, *(annotations for annotations, _ in cases), key=key)
    lesson = teach(project, tasks)
    assert project.labels() == {i: label for i, (_, label) in zip(ids, cases, strict=True) if label}
    assert (lesson.skipped, lesson.blank, lesson.disputed) == (1, 3, 2)
    assert f"split evenly: '{ids[7]}'" in lesson.notes[0]


def test_a_storage_export_has_one_task_or_annotation_a_file(project):
    ids, (first, second) = export(project, [annotation(choice("cat"))], [])
    folder = project.folder / "bucket"
    folder.mkdir()
    (folder / "1.json").write_text(json.dumps(first, indent=2))
    (folder / "2").write_text(json.dumps(annotation(choice("dog"), task=second)))
    project.campaign.teach(folder)
    assert project.labels() == dict(zip(ids, ["cat", "dog"], strict=True))


@pytest.mark.parametrize("form", ["csv", "json-min"])
def test_a_flat_export_is_matched_by_our_id_not_its_own(project, form):
    header = ["annotation_id", "annotator", "gbald_id", "gbald_row", "id", "label", "new_label"]
    rows = [
        [1, 1, "005", 0, 10, "cat", ""],
        [2, 2, "005", 0, 10, "dog", ""],
        [3, 3, "005", 0, 10, "dog", ""],
        [4, 1, 6, 1, 11, "", "yak"],
    ]
    if form == "csv":
        project.campaign.teach(project.sheet([header, *rows]))
    else:
        teach(project, [{k: v for k, v in zip(header, r, strict=True) if v != ""} for r in rows])
    assert project.labels() == {"005": "dog", "006": "yak"}


def test_a_control_of_another_name(project):
    results = [choice("cat", control="animal"), choice("good", control="quality")]
    ids, tasks = export(project, [annotation(*results)])
    with pytest.raises(ValueError, match=r"label_column.*'animal', 'quality'"):
        teach(project, tasks)
    teach(project, tasks, label_column="animal")
    assert project.labels() == {ids[0]: "cat"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"annotations": [annotation(choice("cat", "dog"))]}, "task 2: 'cat', 'dog' are several"),
        ({"annotations": ["cat"]}, "not as Label Studio writes them"),
    ],
)
def test_a_faulty_export_teaches_nothing(project, change, message):
    _, tasks = export(project, [annotation(choice("cat"))], [])
    with pytest.raises(ValueError, match=message):
        teach(project, [tasks[0], tasks[1] | change])
    assert project.labels() == {}


def test_a_control_that_was_renamed_midway_is_pointed_out(project):
    def task(name, control):
        result = {"from_name": control, "type": "choices", "value": {"choices": ["cat"]}}
        return {"data": {"gbald_id": name}, "annotations": [{"result": [result]}]}

    export = project.folder / "export.json"
    export.write_text(json.dumps([task("005", "label"), task("006", "animal")]))
    assert "no label but a choice in 'animal'" in project.campaign.teach(export).notes[0]
    assert project.campaign.teach(export, label_column="animal").added == 1

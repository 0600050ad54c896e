"""Exports of other labelling tools: only what a person submitted, and nobody rejected, counts."""

import json

import pytest

from gbald.campaign import Campaign
from gbald.io import read_pool


def json_lines(project, rows):
    path = project.folder / "export.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def with_task(project, task):
    return Campaign.create(project.folder / "other", project.pool, task=task)


def argilla_records(*responses):
    return [
        {
            "id": f"{number + 5:03}",
            "status": "pending",
            "topic.suggestion": "a guess",
            "topic.responses": [value for value, _ in of_record] or None,
            "topic.responses.status": [status for _, status in of_record] or None,
            "topic.responses.users": ["ann", "bob", "cy"][: len(of_record)] or None,
        }
        for number, of_record in enumerate(responses)
    ]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_each_of_argillas_responses_has_its_own_status(project, form):
    pd = pytest.importorskip("pandas")
    records = argilla_records(
        [("cat", "submitted")],
        [("dog", "draft")],
        [(None, "discarded"), ("dog", "submitted")],
        [("yak", "draft"), ("cat", "submitted"), ("cat", "submitted")],
        [(None, "discarded")],
        [],
    )
    path = json_lines(project, records).with_suffix(f".{form}")
    if form != "jsonl":
        getattr(pd.DataFrame(records), f"to_{form}")(path, index=False)
    lesson = project.campaign.teach(path)
    assert project.labels() == {"005": "cat", "007": "dog", "008": "cat"}
    assert (lesson.skipped, lesson.blank) == (1, 2)
    assert project.campaign.export(answers=True)["labeller"].count("bob") == 2


@pytest.mark.parametrize(
    ("task", "values", "label"),
    [("multilabel", (["a"], ["a", "b"]), ("a", "b")), ("regression", (5, 3), 3.0)],
)
def test_argillas_tags_and_ratings(project, task, values, label):
    records = argilla_records(list(zip(values, ["draft", "submitted"], strict=True)))
    campaign = with_task(project, task)
    campaign.teach(json_lines(project, records))
    assert project.stored_labels(campaign) == {0: label}


def test_a_tools_export_can_be_the_pool_itself(project):
    records = argilla_records([("a", "draft"), ("b", "submitted")], [("a", "draft")], [])
    path = json_lines(project, [record | {"x": n / 2} for n, record in enumerate(records)])
    pool = read_pool(path, label_column="topic.responses", columns="x")
    assert (pool.labeled.tolist(), pool.labels) == ([0], ["b"])


@pytest.mark.parametrize("sign", [{"Comments": []}, {"data": "Row 0"}])
def test_examples_that_nobody_opened_in_doccano_stay_pending(project, sign):
    tags = {"005": ["a", "b"], "006": [], "007": ["none"]}
    campaign = Campaign.create(
        project.folder / "other",
        project.save_pool([row[:3] for row in project.rows]),
        task="multilabel",
    )
    rows = [{"id": name, "label": label, **sign} for name, label in tags.items()]
    assert campaign.teach(json_lines(project, rows)).blank == 1
    assert project.stored_labels(campaign) == {0: ("a", "b"), 2: ()}


@pytest.mark.parametrize("column", ["included", "asreview_label"])
def test_records_that_nobody_saw_in_asreview_have_no_label(project, column):
    marks = {"005": 1, "006": 0, "007": -1, "008": ""}
    rows = [["id", column, "asreview_ranking"], *([*pair, 1] for pair in marks.items())]
    project.campaign.teach(project.sheet(rows))
    assert project.labels() == {"005": "1", "006": "0"}


@pytest.mark.parametrize(
    "answer", [{"label": "spam"}, {"accept": ["spam"]}, {"label": "TOPIC", "accept": ["spam"]}]
)
def test_prodigy_gives_only_what_was_accepted(project, answer):
    verdicts = {"005": "accept", "006": "reject", "007": "ignore"}
    rows = [{"id": name, "answer": verdict, **answer} for name, verdict in verdicts.items()]
    lesson = project.campaign.teach(json_lines(project, rows))
    assert (project.labels(), lesson.skipped, lesson.blank) == ({"005": "spam"}, 1, 1)


def test_prodigy_asks_tag_by_tag(project):
    said = {"a": "accept", "b": "reject", "c": "accept"}
    rows = [
        {"id": "005", "label": tag, "answer": said[tag], "_input_hash": 1, "_timestamp": 17e8 + i}
        for i, tag in enumerate(said)
    ]
    campaign = with_task(project, "multilabel")
    campaign.teach(json_lines(project, rows))
    assert project.stored_labels(campaign) == {0: ("a", "c")}


def with_verdicts(project, column, verdicts):
    lines = ([f"{n + 5:03}", "abc"[n], verdict] for n, verdict in enumerate(verdicts))
    return project.sheet([["id", "label", column], *lines])


@pytest.mark.parametrize(
    ("column", "verdicts"),
    [
        ("answer", ["Accept", "Reject"]),
        ("AssignmentStatus", ["Approved", "Rejected"]),
        ("label.status", ['["submitted"]', '["draft"]']),
        ("label_source", ["person", "model"]),
    ],
)
def test_a_known_column_of_verdicts_leaves_labels_out(project, column, verdicts):
    project.campaign.teach(with_verdicts(project, column, verdicts))
    assert project.labels() == {"005": "a"}


@pytest.mark.parametrize(
    ("column", "verdicts", "message"),
    [
        ("AssignmentStatus", ["Approved", "Rejected", "Held"], "line 4: .* status 'Held'"),
        ("Review status", ["done", "Draft"], "marks 1 label as 'Draft'"),
        ("label.status", ['["submitted", "draft"]'], "1 response but 2 statuses"),
    ],
)
def test_an_unclear_verdict_refuses_the_file(project, column, verdicts, message):
    with pytest.raises(ValueError, match=message):
        project.campaign.teach(with_verdicts(project, column, verdicts))


@pytest.mark.parametrize("column", ["answer", "status"])
def test_a_column_of_the_pool_is_no_verdict(project, column):
    pool = project.sheet([["x", column], [1.5, "accept"], [2.5, "reject"]], "offers.csv")
    campaign = Campaign.create(project.folder / "offers", pool)
    assert campaign.teach(project.sheet(project.filled(campaign.next(2)))).added == 2


def test_objects_of_argilla_and_highlighted_words_are_no_labels(project):
    response = {"id": "005", "responses": {"label": [{"value": "x", "user_id": "u"}]}}
    with pytest.raises(ValueError, match="tool's record"):
        project.campaign.teach(json_lines(project, [response] * 2), label_column="responses.label")
    value = {"start": 0, "end": 3, "text": "Row", "labels": ["Positive"]}
    done = [{"result": [{"from_name": "label", "type": "labels", "value": value}]}]
    with pytest.raises(ValueError, match="marked region"):
        project.campaign.teach(
            json_lines(project, [{"data": {"gbald_id": "005"}, "annotations": done}])
        )

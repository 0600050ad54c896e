"""Several people's answers: votes, decisions, second opinions, reviews and leases."""

import itertools
import json
import time

import pytest

from gbald.campaign import Campaign
from gbald.campaign._answers import record_answer, undo_answer
from gbald.campaign._batches import BatchPlan, Delivery, send
from gbald.campaign._store import PICKS, REVIEW, Pick, Taken, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io._labels import Vote, settle


def ask(campaign, query, *arguments):
    with transaction(campaign.folder) as store:
        return getattr(store, query)(*arguments)


def hand_out(campaign, order):
    with transaction(campaign.folder) as store:
        stored = StoredPool.load(store)
        ids = stored.ids(store)
    return send(campaign.folder, stored.open(campaign.folder, ids), 0, order, Delivery())


def filled(project, batch, label, name):
    header, *rows = project.read(batch.path)
    return project.sheet([header, *([*row[:-1], label] for row in rows)], name)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({"Ann": "cat", "Bob": "cat", "Cy": None}, ("cat", False, False)),
        ({"Ann": "cat", "Bob": "dog"}, (None, True, False)),
        ({"Ann": "cat", "Bob": "dog", "Cy": "dog"}, ("dog", True, False)),
        ({"Ann": "cat", "Bob": "cat", "": "yak", "Chief": "dog"}, ("dog", False, True)),
        ({"Ann": 1.0, "Bob": 2.0, "Cy": 9.0}, (2.0, True, False)),
    ],
)
def test_the_order_of_answers_settles_nothing(said, expected):
    for names in itertools.permutations(said):
        votes = (Vote(0, said[name], name, i, name == "Chief") for i, name in enumerate(names))
        assert settle(votes) == expected


def test_every_answer_is_kept_with_its_author_and_a_decision_stands(project):
    campaign = project.campaign
    sheet = project.sheet(
        [["id", "labeller", "label"], ["005", "Ann", "cat"], ["005", "Bob", "dog"]]
    )
    assert campaign.teach(sheet).disputed == 1
    state = ask(campaign, "state")
    assert (state.labels, state.disputed, state.taken) == ({}, {0}, {0})
    with pytest.raises(ValueError, match="name of the person who made it"):
        campaign.teach({"005": "cat"}, decide=True)
    assert campaign.teach({"005": "cat"}, labeller="Chief", decide=True).added == 1
    for name in ("Cy", None):
        assert "kept the decision" in campaign.teach({"005": "dog"}, labeller=name).notes[0]
    assert project.labels() == {"005": "cat"}
    assert ask(campaign, "votes") == {0: {"Ann": "cat", "Bob": "dog", "Cy": "dog"}}
    assert [(a.labeller, a.source) for a in ask(campaign, "answers")[1:3]] == [
        ("Bob", "returned.csv"),
        ("Chief", "Python"),
    ]


def test_a_later_export_undoes_no_correction_but_a_later_annotation_does(project):
    ids = project.campaign.next(2).ids

    def teach_export(name, *annotations):
        tasks = [
            {
                "data": {"gbald_id": task},
                "annotations": [
                    {
                        "completed_by": 1,
                        "updated_at": f"{year}-01-05T10:00:00Z",
                        "result": [{"from_name": "label", "value": {"choices": [label]}}],
                    }
                ],
            }
            for task, (label, year) in zip(ids, annotations, strict=False)
        ]
        (project.folder / name).write_text(json.dumps([*tasks, {"data": {"image": "synced.png"}}]))
        project.campaign.teach(project.folder / name)
        return [project.labels().get(name) for name in ids]

    assert teach_export("1.json", ("cat", 2020)) == ["cat", None]
    project.campaign.teach(dict.fromkeys(ids, "dog"))
    assert teach_export("2.json", ("cat", 2020), ("cat", 2021)) == ["dog", "dog"]
    assert teach_export("3.json", ("yak", 2200), ("cat", 2021)) == ["yak", "dog"]
    project.campaign.teach({ids[0]: "dog"})
    assert teach_export("4.json", ("yak", 2200)) == ["dog", "dog"]


def test_an_old_export_or_a_sheet_without_its_name_undoes_and_settles_nothing(project):
    campaign, export = project.campaign, project.folder / "labels.csv"
    batch = hand_out(campaign, BatchPlan(PICKS, "auto", [Pick(0), Pick(1), Pick(2)]))
    campaign.teach(filled(project, batch, "kitten", "ann.csv"), labeller="Ann")
    campaign.rename("kitten", "cat")
    campaign.export(export)
    campaign.teach({"005": "dog"}, labeller="Ann")
    campaign.teach({"006": "dog"}, labeller="Bob")
    header, *rows = project.read(project.folder / "ann.csv")
    for again in (export, project.sheet([header, *rows[::-1]])):
        assert "('006') disputed" in " ".join(campaign.teach(again).notes)
        assert (project.labels(), ask(campaign, "decided")) == ({"005": "dog", "007": "cat"}, set())
    campaign.teach(project.sheet([["id", "label"], ["006", "cat"]], "correction.csv"))
    assert project.labels()["006"] == "cat"


def test_exported_answers_carry_their_authors_to_another_campaign(project):
    campaign, answers = project.campaign, project.folder / "answers.csv"
    for name, label in (("Ann", "yak"), ("Ann", "cat"), ("Bob", "dog")):
        campaign.teach({"005": label, "006": label}, labeller=name)
    campaign.teach({"006": "yak"}, labeller="Chief", decide=True)
    campaign.export(answers, answers=True)
    other = Campaign.create(project.folder / "other", project.pool, labels=answers)
    for query in ("votes", "state", "decided"):
        assert ask(other, query) == ask(campaign, query)


def test_only_numbers_that_are_far_apart_are_disputes(project):
    campaign = Campaign.create(project.folder / "other", project.pool, task="regression")
    campaign.teach({"005": 0, "006": 10, "007": 20, "008": 30}, labeller="Ann")
    lesson = campaign.teach({"005": 0.1, "006": 15, "007": 2}, labeller="Bob")
    assert (lesson.corrected, campaign.status().disputed) == (0, 2)
    assert campaign.review(2).ids == ["007", "006"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_second_opinion_leaves_the_first_awaited(project, order):
    campaign = project.campaign
    first = hand_out(campaign, BatchPlan(PICKS, "auto", [Pick(1), Pick(2)], "Ann"))
    assert (ask(campaign, "needs_second", "Ann"), ask(campaign, "needs_second", "Bob")) == (
        [],
        [1, 2],
    )
    second = hand_out(campaign, BatchPlan(PICKS, "auto", [Pick(2, is_second=True), Pick(3)], "Bob"))
    assert ask(campaign, "needs_second", "Cy") == [1, 3]
    sheets = [filled(project, first, "cat", "a.csv"), filled(project, second, "dog", "b.csv")]
    for place in (order[0], order[0]):
        campaign.teach(sheets[place])
        assert [pick.batch for pick in ask(campaign, "out")] == [order[1] + 1] * 2
    campaign.teach(sheets[order[1]])
    state = ask(campaign, "state")
    assert (state.labels, state.disputed, ask(campaign, "out")) == ({1: "cat", 3: "dog"}, {2}, [])


def test_a_review_may_go_back_to_an_old_label_but_an_old_sheet_is_no_review(project):
    campaign = project.campaign
    batch = hand_out(campaign, BatchPlan(PICKS, "auto", [Pick(0), Pick(1), Pick(2)]))
    campaign.teach(filled(project, batch, "cat", "first.csv"))
    campaign.teach({"005": "dog"})
    review = hand_out(
        campaign, BatchPlan(REVIEW, "review", [Pick(0)], columns={"current": ["dog"]})
    )
    header, *rows = project.read(project.folder / "first.csv")
    campaign.teach(project.sheet([header, *rows[::-1]], "first, sorted.csv"))
    assert (project.labels()["005"], ask(campaign, "state").in_review) == ("dog", {0: 2})
    assert project.read(campaign.resend(2, project.folder / "again.csv").path) == project.read(
        review.path
    )
    assert campaign.teach(filled(project, review, "cat", "review.csv")).corrected == 1
    assert (ask(campaign, "decided"), ask(campaign, "state").in_review) == ({0}, {})


def test_rows_of_a_lapsed_lease_are_free_for_every_command(project):
    campaign = project.campaign

    def change(name, *arguments, **options):
        with transaction(campaign.folder, write=True) as store:
            return getattr(store, name)(*arguments, **options)

    lease = change(
        "add_batch", PICKS, "auto", list(map(Pick, range(4))), lease_until=time.time() + 99
    )
    with pytest.raises(Taken):
        change("add_batch", PICKS, "auto", [Pick(3)])
    record_answer(campaign.folder, 0, "cat", labeller="Ann", key="a", batch=lease, new_class=True)
    change("renew", lease, 0)
    assert (campaign.status().pending, campaign.release()) == (0, [])
    hand_out(campaign, BatchPlan(PICKS, "auto", [Pick(3)]))
    assert change("renew", lease, time.time() + 99) == [1, 2]
    change("end_batch", lease)
    assert {1, 2} <= set(campaign.next(58).rows)


def test_one_answer_counts_once_follows_the_rules_and_can_be_undone(project):
    campaign = Campaign.create(project.folder / "other", project.pool, classes=["cat", "dog"])
    (row,) = campaign.next(1).rows

    def answer(label, key, **options):
        return record_answer(
            campaign.folder, row, label, labeller="Ann", key=key, batch=1, **options
        )

    for label, options, message in (
        ("yak", {}, "closed list"),
        ("Cat", {"new_class": True}, "'Cat' beside 'cat'"),
        (" ", {}, "not a label"),
    ):
        with pytest.raises(ValueError, match=message):
            answer(label, "a", **options)
    assert [answer("cat", "a"), answer("yak", "b", new_class=True), answer("cat", "a")] == [1, 1, 0]
    assert project.stored_labels(campaign) == {row: "yak"}
    assert [undo_answer(campaign.folder, key) for key in "bbc"] == [True, False, False]
    assert not answer("yak", "b", new_class=True)
    assert project.stored_labels(campaign) == {row: "cat"}
    undo_answer(campaign.folder, "a")
    assert ask(campaign, "state").pending == {row: 1}
    answer(None, "d")
    assert ask(campaign, "state").skipped == {row}


def test_a_name_in_another_case_or_spacing_is_the_same_person(project):
    campaign = Campaign.create(project.folder / "team", project.pool, overlap=1)
    first = campaign.next(4, labeller="Ann Lee")
    campaign.teach(filled(project, first, "cat", "first.csv"))
    second = campaign.next(4, labeller=" ann  lee")
    assert not set(first.rows) & set(second.rows)  # no second opinion on her own answers
    lesson = campaign.teach(filled(project, second, "dog", "second.csv"))
    assert lesson.notes == ["took the labeller 'ann lee' for 'Ann Lee'"]
    lesson = campaign.teach({first.ids[0]: "dog"}, labeller="ANN LEE")
    assert (lesson.corrected, lesson.disputed) == (1, 0)
    assert [person[:2] for person in campaign.status().labellers] == [("Ann Lee", 8)]
    assert {batch.labeller for batch in ask(campaign, "batches")} == {"Ann Lee"}
    rows = [["id", "labeller", "label"], ["005", "Bob", "cat"], ["005", "bob", "dog"]]
    with pytest.raises(ValueError, match="'dog' here and 'cat'"):
        campaign.teach(project.sheet(rows))


def test_a_name_that_the_sheet_overrules_is_pointed_out(project):
    sheet = filled(project, project.campaign.next(2, labeller="Ann"), "cat", "back.csv")
    assert project.campaign.teach(sheet, labeller="ann", dry_run=True).notes == []
    (note,) = project.campaign.teach(sheet, labeller="Bob").notes
    assert note == "kept the file's own names over `labeller=`: 'Ann'"

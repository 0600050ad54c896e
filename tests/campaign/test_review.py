"""Disagreements, reliability, second opinions and reviews."""

import itertools

import numpy as np
import pytest

from gbald.campaign import Campaign, findings, headline

SIZE = 240
TRUTH = np.array(["a", "b", "c"])[np.arange(SIZE) % 3]
WRONG = np.roll(TRUTH, 1)


def start(folder, **options):
    X = np.random.default_rng(0).normal(size=(SIZE, 3)) + 6 * np.eye(3)[np.arange(SIZE) % 3]
    return Campaign.create(folder, X, **options)


def labels_of(campaign):
    columns = campaign.export()
    return dict(zip(columns["row"], columns["label"], strict=True))


def test_disagreements_are_settled_alike_in_any_order(tmp_path):
    careless = np.where(np.arange(SIZE) % 4 == 0, WRONG, TRUTH)
    answers = {"ann": dict(enumerate(TRUTH[:90])), "bob": dict(enumerate(careless[:60]))}
    for order in itertools.permutations(answers):
        campaign = start(tmp_path / order[0])
        for name in order:
            campaign.teach(answers[name], labeller=name)
        assert labels_of(campaign) == answers["ann"]
    status = campaign.status()
    assert (status.labeled, status.disputed, status.agreement[:2]) == (90, 15, (60, 45))
    ann, bob = status.labellers
    assert (ann[:3], bob[:3]) == (("ann", 90, 60), ("bob", 60, 60))
    assert ann.reliability > 0.95
    assert bob.reliability == pytest.approx(0.75, abs=0.03)
    assert "gbald review" in findings(status)["Next step"]

    (campaign.folder / "pool.npy").unlink()
    with pytest.warns(UserWarning, match="only ids and labels"):
        assert len(labels_of(campaign)) == 75  # the ties wait for a model


def test_with_a_handful_of_labels_a_tie_waits_for_a_review(tmp_path):
    campaign = start(tmp_path)
    campaign.teach({0: "a", 1: "b", 2: "c"}, labeller="ann")
    campaign.teach({2: "a"}, labeller="bob")
    assert labels_of(campaign) == {0: "a", 1: "b"}
    assert "0 skipped, 1 tied, 237 free" in headline(campaign.status())
    assert campaign.review(1).rows == [2]


def test_a_review_has_the_disputed_and_then_the_wrong(tmp_path, project):
    campaign = start(tmp_path / "other")
    spoilt = {7, 20, 33}
    campaign.teach({r: (WRONG if r in spoilt else TRUTH)[r] for r in range(90)}, labeller="ann")
    campaign.teach({0: "b", 1: "b"}, labeller="bob")
    batch = campaign.review(4, labeller="cy")
    assert (batch.rows[0], set(batch.rows[1:])) == (0, spoilt)
    header, *lines = project.read(batch.path)
    first, second = (dict(zip(header, line, strict=True)) for line in lines[:2])
    assert (first["current"], first["why"]) == ("a", "disputed: ann said a, bob said b")
    assert (second["current"], second["suggestion"]) == (WRONG[batch.rows[1]], TRUTH[batch.rows[1]])
    assert campaign.status().labeled == 90
    assert not set(campaign.review(3).rows) & set(batch.rows)

    # The reviewer sides with Bob on row 0, confirms one suspect and corrects the others.
    decided = {0: "b", 7: WRONG[7], 20: TRUTH[20], 33: TRUTH[33]}
    campaign.teach(project.sheet([header, *([*c[:-1], decided[int(c[0])]] for c in lines)]))
    assert decided.items() <= labels_of(campaign).items()
    assert campaign.status().disputed == 0
    with pytest.warns(UserWarning, match="only 83 labels"):
        assert not set(campaign.review(100).rows) & set(decided)
    with pytest.raises(ValueError, match="every label has been reviewed already"):
        campaign.review()


def test_the_overlap_is_the_share_of_rows_that_two_people_get(tmp_path):
    campaign, seen = start(tmp_path, overlap=0.25), {"ann": [], "bob": []}
    for name in ("ann", "bob", "ann", "bob"):
        batch = campaign.next(25, labeller=name)
        assert len(batch.rows) == 25
        seen[name] += batch.rows
        campaign.teach({row: TRUTH[row] for row in batch.rows}, labeller=name)
    ann, bob = map(set, seen.values())
    assert (len(ann), len(bob), len(ann & bob), len(ann | bob)) == (50, 50, 20, 80)
    assert campaign.status().agreement == (20, 20, 1)


@pytest.mark.parametrize(
    ("task", "truth", "slip"),
    [
        ("multilabel", lambda row: ("all", TRUTH[row]), lambda row: ("all", "a", "b", "c")),
        ("regression", lambda row: 10.0 * (row % 3), lambda row: 100.0),
    ],
)
def test_tags_and_numbers_are_settled_too(tmp_path, task, truth, slip):
    campaign = start(tmp_path, task=task)
    campaign.teach({row: truth(row) for row in range(60)}, labeller="ann")
    campaign.teach({row: (truth if row % 5 else slip)(row) for row in range(40)}, labeller="bob")
    for row, label in labels_of(campaign).items():
        assert label == (
            pytest.approx(truth(row), abs=1) if task == "regression" else tuple(sorted(truth(row)))
        )
    ann, bob = campaign.status().labellers
    assert ann.reliability > bob.reliability
    assert sorted(campaign.review(8).rows) == list(range(0, 40, 5))

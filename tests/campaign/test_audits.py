"""Audits in a campaign, and the labels that they let the model give."""

import json

import numpy as np
import pytest

from gbald.campaign import Campaign, acceptance, findings, summary

SIZE = 1500


@pytest.fixture
def run(tmp_path):
    """A campaign of 60 labels on classes that overlap, and a function that labels a batch."""
    rng = np.random.default_rng(0)
    codes = rng.choice(3, SIZE, p=[0.6, 0.3, 0.1])
    y = np.array(["a", "b", "c"])[codes]
    campaign = Campaign.create(
        tmp_path / "run", rng.normal(size=(SIZE, 3)) + 2.4 * np.eye(3)[codes]
    )

    def label(rows):
        campaign.teach({row: y[row] for row in rows})

    label(campaign.next(60).rows)
    return campaign, y, label


def test_an_audit_estimates_what_is_true_of_the_free_rows(run):
    campaign, y, label = run
    guesses = np.array(campaign.export(predictions=True)["prediction"])
    free = guesses != None  # noqa: E711
    batch = campaign.audit(300)
    assert batch.path.read_text(encoding="utf-8-sig").startswith("row,id,gbald_campaign,label\n")
    label(batch.rows)
    status = campaign.status(confidence=0.99)
    found, is_right = status.estimates, guesses == y
    truths = [
        (found.model, is_right[free].mean()),
        (found.baseline, (y[free] == "a").mean()),
        *((found.shares[name], (y[free] == name).mean()) for name in "abc"),
        *((found.recalls[name], is_right[free & (y == name)].mean()) for name in "abc"),
    ]
    assert all(low <= truth <= high for (_, low, high), truth in truths)
    assert found.model.high - found.model.low < 0.1
    # The guesses are those from before, though the model has learnt these rows since.
    assert status.audit[:3] == (2, is_right[batch.rows].sum(), 300)
    assert f"right on {found.model.value:.1%}" in findings(status)["Accuracy"]


def test_an_audit_says_which_model_and_rows_it_describes(run):
    campaign, _, label = run
    pending, audit = campaign.next(10), campaign.audit(20)
    label(audit.rows)
    status = campaign.status()
    assert status.estimates[-4:] == (60, 0, 0, False)
    assert findings(status)["Accuracy"].startswith("At audit 3, the model of 60 labels")

    label(pending.rows)
    campaign.teach({campaign.export()["row"][0]: "d"})
    corrected = campaign.export()["row"][0] not in [*audit.rows, *pending.rows]
    status = campaign.status()
    assert status.estimates[-4:] == (60, 10 + corrected, 0, False)
    assert summary(status).figure == f"{status.estimates.model.value:.0%}"
    assert "model of 60 labels" in summary(status).detail

    label(campaign.next(10).rows)
    status = campaign.status()
    assert findings(status)["Accuracy"].startswith("The last audit is out of date")
    assert summary(status).figure == ""


def test_appended_rows_are_outside_an_audit_and_keep_a_campaign_going(project):
    campaign = project.campaign
    for _ in range(3):
        project.round(6)
    campaign.teach({i: project.truth(int(i) - 5) for i in campaign.audit(5).ids})
    assert campaign.status().may_stop
    project.save_pool([*project.rows, *([f"{i}", 30, i, "New"] for i in range(100, 104))])
    status = campaign.status()
    assert (status.may_stop, status.doubts[0][:2]) == (False, ("appended", [60, 61, 62, 63]))
    assert "4 new rows" in findings(status)["Accuracy"]
    assert summary(status).figure == ""
    project.round(3)
    assert campaign.status().doubts == []


def test_a_partly_returned_audit_is_shown_as_such(run):
    campaign, _, label = run
    batch = campaign.audit(40)
    label(batch.rows[:25])
    status = campaign.status()
    assert (status.estimates, status.audit, status.unfinished) == (None, None, [(2, 40, 25, 15)])
    assert "partly back, with 25 of 40 rows" in findings(status)["Accuracy"]
    with pytest.raises(ValueError, match="audit 2 has 25 of 40 rows back"):
        campaign.export(accept=0.1)

    campaign.release(batch.ids[-2:])
    label(batch.rows[:-2])
    assert "(2 released or tied)" in findings(campaign.status())["Accuracy"]
    campaign.teach(dict.fromkeys(batch.ids[-2:], "skip"))
    status = campaign.status()
    assert (status.estimates[:3], status.unfinished) == ((2, 38, 2), [])


def test_labellers_never_see_an_audits_guesses(run):
    campaign, _, _ = run
    tasks = json.loads(campaign.audit(5, format="label-studio").path.read_text())
    assert not any(task.get("predictions") for task in tasks)
    tasks = json.loads(campaign.next(5, format="label-studio").path.read_text())
    assert all(task["predictions"] for task in tasks)


def test_the_hint_ignores_audits(run):
    campaign, _, label = run
    label(campaign.next(30).rows)
    before = campaign.status()
    label(campaign.audit(50).rows)
    label(campaign.next(50, strategy="random").rows)
    after = campaign.status()
    assert (after.changes, after.hint) == (before.changes, before.hint)


def test_accepted_labels_are_the_surest_and_are_marked(run, tmp_path):
    campaign, y, label = run
    with pytest.raises(ValueError, match="gbald audit DIR -n 300"):
        campaign.export(accept=0.05)
    before = campaign.export(predictions=True)
    label(campaign.audit(400).rows)
    columns = campaign.export(path := tmp_path / "all.csv", accept=0.05)
    labels, sources = np.array(columns["label"]), np.array(columns["label_source"])
    by_model, left = sources == "model", sources == None  # noqa: E711
    assert ((sources == "person").sum(), set(labels[left])) == (460, {None})
    assert by_model.sum() > 500
    assert (labels != y)[by_model].mean() <= 0.05
    # They come from the model that was audited, not from one that has learnt the audit.
    assert (labels == np.array(before["prediction"]))[by_model].all()
    sure = np.array(before["confidence"], float)
    assert sure[by_model].min() >= sure[left].max()
    assert f"Left for people: {left.sum()} rows" in acceptance(columns, 0.05, 0.95)

    again = Campaign.create(tmp_path / "again", campaign.folder / "pool.npy", labels=path)
    assert again.export() == campaign.export()
    label(campaign.next(5).rows)
    with pytest.warns(UserWarning, match="lacks 5 later labels"):
        campaign.export(accept=0.05)


def test_a_small_audit_says_how_many_more_rows_would_help_and_those_add_to_it(run):
    campaign, y, label = run
    before = np.array(campaign.export(predictions=True)["prediction"])
    label(campaign.audit(30).rows)
    with pytest.warns(UserWarning, match="more audited rows would likely raise") as caught:
        assert "model" not in campaign.export(accept=0.1)["label_source"]
    label(campaign.audit(int(str(caught[0].message).split("-n ")[1].strip("`"))).rows)
    columns = campaign.export(accept=0.1)
    labels, by_model = np.array(columns["label"]), np.array(columns["label_source"]) == "model"
    assert by_model.sum() > 500
    assert (labels != y)[by_model].mean() <= 0.1
    # Both audits judge the model from before the first.
    assert (labels == before)[by_model].all()


def test_an_audit_after_many_more_labels_judges_a_new_model(run):
    campaign, _, label = run
    label(campaign.audit(20).rows)
    label(campaign.next(40).rows)
    before = np.array(campaign.export(predictions=True)["prediction"])
    label(campaign.audit(300).rows)
    columns = campaign.export(accept=0.1)
    by_model = np.array(columns["label_source"]) == "model"
    assert by_model.any()
    assert (np.array(columns["label"]) == before)[by_model].all()


def test_rows_that_were_pending_at_an_audit_are_not_known_to_its_model(run):
    campaign, _, label = run
    out, audit = campaign.next(30), campaign.audit(300)
    label([*out.rows, *audit.rows])
    with pytest.warns(UserWarning, match="lacks 30 later labels"):
        campaign.export(accept=0.1)


def test_an_audit_needs_a_model(project):
    with pytest.raises(ValueError, match="an audit needs labels in two classes"):
        project.campaign.audit(5)
    project.round(9, strategy="random")
    assert project.campaign.status().unfinished == []


def test_no_advice_asks_for_what_cannot_be_done(run):
    campaign, _, label = run
    with pytest.raises(ValueError, match=r"such as 0\.05, not 5"):
        campaign.export(accept=5)
    with pytest.raises(ValueError, match="try `gbald audit DIR`"):
        campaign.export(accept=0.001)
    label(campaign.audit(20).rows)
    with pytest.warns(UserWarning, match="auditing more rows is unlikely to help"):
        campaign.export(accept=0.001)


def test_the_hint_says_that_an_audit_is_no_round(run):
    campaign, _, label = run
    label(campaign.audit(20).rows)
    assert campaign.status().hint.endswith("two rounds of labels besides audits.")

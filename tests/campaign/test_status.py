"""Status, its page, and exports."""

import sys
from html.parser import HTMLParser
from unittest import mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gbald._model import train
from gbald.campaign import Campaign, findings, tables
from gbald.campaign._store import PICKS, Pick, transaction
from gbald.strategies import Random


def test_counts(project):
    assert "Too early" in project.campaign.status().hint
    first = project.round(9)
    project.campaign.teach({project.campaign.next(4).ids[0]: "skip"})
    status = project.campaign.status()
    assert (status.rows, status.labeled, status.pending, status.skipped) == (60, 9, 3, 1)
    truth = [project.truth(row) for row in first.rows]
    assert status.classes == {name: truth.count(name) for name in truth}
    assert [batch[4:] for batch in status.batches] == [(9, 9, 0, 0), (4, 0, 3, 1)]


def test_coverage_is_the_share_of_rows_with_a_labelled_neighbour(tmp_path):
    X = np.random.default_rng(0).normal(size=(500, 4))
    campaign = Campaign.create(tmp_path, X)
    campaign.teach(dict.fromkeys(range(40), "a"))
    distances, status = cdist(X, X), campaign.status()
    nearest = distances.argsort(axis=1)[:, :6]  # the row itself, and 1% of the pool
    assert status.coverage == pytest.approx((nearest < 40).any(axis=1).mean())
    expected = distances[:, :40].min(axis=1).mean() / distances.mean()
    assert status.distance == pytest.approx(expected, rel=1e-3)


def test_the_hint_follows_the_changes_of_prediction(project):
    for _ in range(3):
        project.round(6)
    status = project.campaign.status()
    assert status.changes == [(6, 12, 0.0), (12, 18, 0.0)]
    assert "have settled" in status.hint

    before = project.campaign.export(predictions=True)
    free = [
        i for i, guess in zip(before["id"], before["prediction"], strict=True) if guess == "cat"
    ]
    project.campaign.teach(dict.fromkeys(free, "dog"))
    status = project.campaign.status()
    assert status.changes[-1].share > 0.2
    assert "still likely to help" in status.hint


def test_the_hint_minds_a_rare_class(tmp_path):
    is_rare = np.arange(1000) < 15
    X = np.random.default_rng(0).normal(size=(1000, 2)) + 12 * is_rare[:, None]
    campaign = Campaign.create(tmp_path, X)

    def hint_after(*ranges):
        campaign.teach({row: "rare" if is_rare[row] else "usual" for row in np.r_[ranges]})
        return campaign.status().hint

    hint_after(range(3), range(20, 40))
    hint_after(range(40, 60))
    assert "hold 9 of the 12 rows of the rare 'rare': keep" in hint_after(
        range(3, 12), range(60, 70)
    )
    assert "have settled" in hint_after(range(70, 90))


def test_many_labels_cost_one_more_fit(tmp_path, monkeypatch):
    monkeypatch.setattr("gbald.campaign._status.stopping._BUDGET", 100)
    y = np.arange(300) % 2
    campaign = Campaign.create(
        tmp_path, np.random.default_rng(0).normal(size=(300, 2)) + 9 * y[:, None]
    )
    for rows in np.split(np.arange(100), 5):
        campaign.teach({row: y[row] for row in rows})
    campaign.teach({row: y[row] for row in campaign.audit(10).rows})
    with mock.patch("gbald.campaign._predictions.train", wraps=train) as counted:
        status = campaign.status()
    assert (counted.call_count, status.changes, status.may_stop) == (2, [(70, 110, 0)], True)


def test_weak_classes_and_confused_pairs_come_with_examples(project):
    names = {row[0]: project.truth(i) for i, row in enumerate(project.rows[1:])}
    project.campaign.teach(names | {"005": "dog", "035": "dog"})
    status = project.campaign.status(path := project.folder / "status.html")
    assert status.weak_classes == [("dog", 20, 22)]
    assert status.confusions == [("dog", "cat", 2, [0, 30])]
    assert "Row 30: café" in path.read_text(encoding="utf-8")


def test_batches_without_a_file_share_a_line(project):
    with transaction(project.campaign.folder, write=True) as store:
        for row in range(3):
            store.add_batch(PICKS, "auto", [Pick(row)])
    project.campaign.next(2)
    lines = tables(project.campaign.status())[-1].rows
    assert [(line[0], line[3]) for line in lines] == [("1 to 3", "3"), ("4", "2")]


def test_picking_holds_no_lock_and_starts_again_if_its_rows_are_taken(project):
    class Overtaken(Random):
        def select(self, pool, n):
            if not len(pool.pending):
                others.append(project.campaign.next(n, strategy=Random()))
            return super().select(pool, n)

    others = []
    batch = project.campaign.next(5, strategy=Overtaken())
    assert (batch.number, len({*batch.rows, *others[0].rows})) == (2, 10)


def test_answers_and_the_history_name_the_labeller(project):
    project.campaign.teach({"005": "cat"}, labeller="ann")
    project.campaign.teach({"005": "cat", "006": "skip"}, labeller="bob")
    answers = project.campaign.export(answers=True)
    said = zip(answers["id"], answers["labeller"], answers["label"], strict=True)
    assert list(said) == [("005", "ann", "cat"), ("005", "bob", "cat"), ("006", "bob", None)]
    assert project.campaign.export(history=True)["labeller"][0] == "ann"


def test_a_handful_of_labels_is_no_reason_to_stop(project):
    project.round(30)
    for _ in range(2):
        project.round(1)
    assert project.campaign.status().changes == []


def test_accuracy_comes_only_from_a_whole_random_batch(project):
    project.round(9)
    project.round(9)
    batch = project.campaign.next(10, strategy="random")
    answers = {name: project.truth(row) for name, row in zip(batch.ids, batch.rows, strict=True)}
    project.campaign.teach({name: answers[name] for name in batch.ids[1:]})
    status = project.campaign.status()
    assert status.audit is None
    assert "biased" in findings(status)["Accuracy"]

    project.campaign.teach({batch.ids[0]: "yak"})
    status = project.campaign.status()
    assert status.audit == (3, 9, 10, *status.estimates.model[1:])
    assert status.audit.low < 0.9 < status.audit.high
    assert "9 of its 10" in findings(status)["Accuracy"]


def test_the_page_shows_markup_as_text(project):
    names = ["<script>alert(1)</script>", "$\\frac$ & co", "_猫"]
    project.campaign.teach({f"{5 + i:03}": names[i % 3] for i in range(6)})
    project.campaign.teach({f"{5 + i:03}": names[i % 3] for i in range(6, 12)})
    sheet = "&lt;.csv" if sys.platform == "win32" else "<i>.csv"  # Windows forbids < in a name.
    project.campaign.next(3, project.folder / sheet)
    project.campaign.status(project.folder / "status.html")

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((project.folder / "status.html").read_text(encoding="utf-8"))
    assert not {"script", "i"} & set(tags)
    assert tags.count("img") == 2
    assert {*names, sheet} <= set(texts)


def test_predictions_are_kept_apart_from_labels(project):
    with pytest.raises(ValueError, match="two classes"):
        project.campaign.export(predictions=True)
    batch = project.round(9)
    path = project.folder / "all.csv"
    columns = project.campaign.export(path, predictions=True)
    assert list(columns) == ["row", "id", "x", "y", "text", "label", "prediction", "confidence"]
    for row, *_, label, guess, confidence in zip(*columns.values(), strict=True):
        if row in batch.rows:
            assert (label, guess, confidence) == (project.truth(row), None, None)
        else:
            assert (label, guess) == (None, project.truth(row))
            assert 0.5 < confidence <= 1
    assert project.campaign.teach(path).unchanged == 9
    again = Campaign.create(project.folder / "again", project.pool, labels=path)
    assert again.export() == project.campaign.export()


def test_a_text_that_shares_no_word_covers_nothing(tmp_path):
    words = np.random.default_rng(0).integers(400, size=(200, 6))
    texts = ["xylophones quack", *(" ".join(f"w{word}" for word in row) for row in words)]
    (tmp_path / "pool.csv").write_text("\n".join(["text", *texts]))
    campaign = Campaign.create(tmp_path / "run", tmp_path / "pool.csv")
    campaign.teach({0: "a"})
    assert campaign.status().coverage == 0
    campaign.teach(dict.fromkeys(range(1, 11), "a"))
    assert 0.05 < campaign.status().coverage < 0.3

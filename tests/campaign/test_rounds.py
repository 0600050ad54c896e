"""Starting a campaign, handing rows out, releasing them, and the tie to the pool."""

import shutil

import numpy as np
import pytest

import gbald
from gbald.campaign import Campaign
from gbald.io import read_pool


def test_batches_are_the_picks_of_select_with_pending_rows_covered(project):
    X = read_pool(project.pool).X
    first = project.round(6)
    assert first.rows == gbald.select(X, 6).indices.tolist()
    second, third = project.campaign.next(5), project.campaign.next(5)
    known = sorted(first.rows)
    labels = [project.truth(row) for row in known]
    expected = gbald.select(X, 5, labeled=known, labels=labels, pending=sorted(second.rows), seed=2)
    assert third.rows == expected.indices.tolist()
    assert len({*first.rows, *second.rows, *third.rows}) == 16


def test_a_sheet_has_ids_text_and_an_empty_label(project):
    batch = project.campaign.next(3)
    assert batch.path == project.folder / "run" / "batch-001.csv"
    header, *rows = project.read(batch.path)
    assert header == ["row", "id", "x", "y", "text", "gbald_campaign", "label"]
    assert [row[:-2] + row[-1:] for row in rows] == [
        [str(row), *map(str, project.rows[row + 1]), ""] for row in batch.rows
    ]


def test_a_file_that_exists_is_never_overwritten(project):
    path = project.sheet([["precious"]])
    with pytest.raises(FileExistsError, match="may hold labels"):
        project.campaign.next(3, path)
    with pytest.raises(ValueError, match="is the campaign's pool"):
        project.campaign.export(project.pool)
    with pytest.raises(FileExistsError, match="holds a campaign already"):
        Campaign.create(project.campaign.folder, project.pool)
    assert path.read_text() == "precious\n"
    assert project.campaign.status().pending == 0


def test_the_pool_can_be_used_up(project):
    project.round(55)
    with pytest.warns(UserWarning, match="5"):
        assert len(project.campaign.next(10).rows) == 5
    with pytest.raises(ValueError, match="no row is free: 55 are labelled, 5 pending"):
        project.campaign.next(1)


def test_released_rows_can_be_picked_again_and_still_be_taught(project):
    campaign = project.campaign
    first, second = campaign.next(30), campaign.next(30)
    campaign.teach({first.ids[0]: "cat", first.ids[1]: "skip"})
    with pytest.raises(ValueError, match=f"not pending or skipped: '{first.ids[0]}'"):
        campaign.release([first.ids[2], first.ids[0]])
    assert campaign.release(batch=1) == sorted(first.ids[2:])
    assert campaign.release([second.ids[0]]) == [second.ids[0]]
    assert sorted(campaign.next(29).ids) == sorted([*first.ids[2:], second.ids[0]])
    assert campaign.release(skipped=True) == [first.ids[1]]
    assert len(campaign.release()) == 58
    assert campaign.teach(project.sheet(project.filled(second))).added == 30


def test_a_lost_sheet_is_written_again(project):
    batch = project.campaign.next(4)
    sheet = project.read(batch.path)
    batch.path.unlink()
    project.campaign.teach({batch.ids[0]: "cat"})
    assert project.read(project.campaign.resend(1).path) == [sheet[0], *sheet[2:]]
    with pytest.raises(ValueError, match="no batch 2"):
        project.campaign.resend(2)


def test_your_own_probabilities_and_strategy(project, tmp_path):
    probs = np.tile([0.99, 0.01], (60, 1))
    probs[[17, 41]] = 0.5
    np.save(tmp_path / "probs.npy", probs)
    assert project.campaign.next(1, strategy="margin", probs=probs).rows == [17]
    margin = gbald.strategies.Margin()
    assert project.campaign.next(1, strategy=margin, probs=tmp_path / "probs.npy").rows == [41]


def test_labels_at_the_start_and_declared_classes(project):
    rows = [[*row, label] for row, label in zip(project.rows, ["region", "NA", "EU"], strict=False)]
    pool = project.sheet(rows + [[*row, ""] for row in project.rows[3:]])
    options = {"label_column": "region", "classes": ["NA", "APAC"], "show": "text"}
    campaign = Campaign.create(project.folder / "other", pool, **options)
    assert campaign.status().classes == {"NA": 1, "EU": 1, "APAC": 0}
    assert project.read(campaign.next(2).path)[0] == [
        "row",
        "id",
        "text",
        "gbald_campaign",
        "label",
    ]


def test_a_start_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="NaN in row 1"):
        Campaign.create(tmp_path / "run", np.array([[1.0], [np.nan]]))
    assert not list(tmp_path.iterdir())
    with pytest.raises(FileNotFoundError, match="holds no campaign"):
        Campaign(tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: [rows[0], ["new", *rows[1][1:]]], "it has 1 row, and had 60"),
        (
            lambda rows: [rows[0], *(["x" + r[0], *r[1:]] for r in rows[1:])],
            "row 0 has the id 'x005'",
        ),
        (
            lambda rows: [rows[0], *([r[0], -r[1], *r[2:]] for r in rows[1:])],
            "the values in its first",
        ),
    ],
)
def test_another_pool_is_refused_but_labels_still_come_and_go(project, edit, message):
    batch = project.campaign.next(4)
    project.save_pool(edit(project.rows))
    for call in (lambda: project.campaign.next(2), project.campaign.status):
        with pytest.raises(ValueError, match=f"has changed: {message}"):
            call()
    lesson = project.campaign.teach(project.sheet(project.filled(batch)))
    assert lesson.added == 4
    assert "has changed" in lesson.notes[0]
    with pytest.warns(UserWarning, match="only ids and labels"):
        assert sorted(project.labels()) == sorted(batch.ids)


def test_saving_the_pool_in_another_way_is_no_change(project):
    rows = [[*row[::-1], "checked"] for row in project.rows]
    rows[5][0] = "A corrected text"
    project.save_pool(rows, delimiter=";", decimal=",", encoding="utf-16")
    assert len(project.campaign.next(2).rows) == 2


def test_appended_rows_join_the_pool(project):
    project.round(6)
    project.save_pool([*project.rows, *([f"new{i}", 40.0 + i, 40.0, "far"] for i in range(20))])
    assert project.campaign.status().rows == 80
    batch = project.campaign.next(3)
    assert "the pool has grown by 20 rows" in batch.notes
    assert any(name.startswith("new") for name in batch.ids)
    assert project.campaign.teach({"new19": "yak"}).new_classes == ["yak"]
    project.save_pool(project.rows)
    assert "20 rows removed" in project.campaign.next(1).notes[0]


def test_an_array_may_grow_and_widen_but_not_change(tmp_path):
    X = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    campaign = Campaign.create(tmp_path, X)
    X = np.vstack([X, np.full((5, 3), 0.1)])
    np.save(tmp_path / "pool.npy", X)
    assert campaign.teach({54: 1, np.int64(3): np.float64(2)}).new_classes == ["1", "2"]
    X[20, 1] += 1e-3
    np.save(tmp_path / "pool.npy", X)
    with pytest.raises(ValueError, match="has changed"):
        campaign.next(1)


def test_a_campaign_moves_with_or_without_its_pool(project, tmp_path_factory):
    together = shutil.move(project.folder, tmp_path_factory.mktemp("moved") / "project")
    assert Campaign(together / "run").next(1).number == 1
    pool = shutil.move(together / "pool.csv", together / "renamed.csv")
    with pytest.raises(FileNotFoundError, match="--moved"):
        Campaign(together / "run").next(1)
    Campaign(together / "run").relocate(pool)
    alone = shutil.move(together / "run", tmp_path_factory.mktemp("alone") / "run")
    assert Campaign(alone).next(1).number == 2

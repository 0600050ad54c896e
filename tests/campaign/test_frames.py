"""Pools and labels that are in memory."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from gbald import open_source
from gbald.campaign import Campaign
from gbald.io import read_pool

pd = pytest.importorskip("pandas")


@pytest.fixture
def numbers():
    """Plain numbers, under a shuffled index."""
    values = np.random.default_rng(0).normal(size=(40, 2))
    return pd.DataFrame(values, columns=["a", "b"]).sample(40, random_state=0)


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_frame_is_the_same_campaign_as_its_file(project, library):
    frame = pd.read_csv(project.pool, dtype={"id": str})
    convert = {"pandas": lambda frame: frame, "arrow": pa.Table.from_pandas}.get(library)
    convert = convert or pytest.importorskip("polars").from_pandas
    campaign = Campaign.create(project.folder / "other", convert(frame))
    batch = campaign.next(6)
    assert batch.ids == project.campaign.next(6).ids
    sheet = pd.read_csv(batch.path).assign(label=["cat", None, "dog"] * 2).dropna()
    assert campaign.teach(convert(sheet)).added == 4
    campaign.teach({batch.ids[0]: "yak"})
    assert campaign.teach(convert(sheet[::-1])).unchanged == 4
    with pytest.raises(ValueError, match="not the pool's"):
        campaign.teach(convert(sheet.assign(x=sheet.x + 1)))


def test_the_index_of_a_table_is_its_ids(tmp_path, numbers):
    frame = numbers.assign(town=["Bern", "Rome"] * 20)
    campaign = Campaign.create(tmp_path, frame)
    batch = campaign.next(6)
    assert batch.ids == list(map(str, frame.index[batch.rows]))
    sheet = pd.read_csv(batch.path).assign(label="a")
    campaign.teach(sheet[4:])
    campaign.teach(frame.iloc[batch.rows[2:4]].assign(label="b"))
    campaign.teach(pd.Series("c", index=frame.index[batch.rows[:2]]))
    assert campaign.export()["label"] == [
        x for _, x in sorted(zip(batch.rows, "ccbbaa", strict=True))
    ]


def test_the_index_of_a_matrix_is_not_taken_for_positions(tmp_path, numbers):
    campaign = Campaign.create(tmp_path, numbers)
    batch = campaign.next(3)
    by_index = pd.Series(list("abc"), index=numbers.index[batch.rows], name="label")
    for labels in (by_index, by_index.to_frame(), dict(by_index), by_index.set_axis(batch.rows)):
        with pytest.raises(ValueError, match="not its index"):
            campaign.teach(labels)
    assert campaign.teach(pd.Series(list("abc"), index=batch.ids)).notes == []
    assert campaign.teach(pd.DataFrame({"row": range(40), "label": "d"})).added == 37


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("more", [{}, {"town": ["Bern", "Rome"] * 20}, {"id": range(100, 140)}])
def test_labels_at_the_start_go_by_the_frames_index(tmp_path, numbers, more, is_whole):
    frame = numbers.assign(**more)
    labels = pd.Series([None, "a", None, "b"] + [None] * 36, index=frame.index)
    labels = labels if is_whole else labels.dropna()
    assert Campaign.create(tmp_path, frame, labels=labels).export()["row"] == [1, 3]
    assert read_pool(frame, labels=labels).labeled.tolist() == [1, 3]


def test_a_column_that_is_passed_as_the_labels_is_no_feature(tmp_path, numbers):
    frame = numbers.assign(y=[0, 1] * 20)
    assert "2 features" in Campaign.create(tmp_path, frame, labels=frame["y"]).notes[0]


def test_tags_in_a_frame_are_lists_and_an_empty_one_is_an_answer(project):
    campaign = Campaign.create(project.folder / "other", project.pool, task="multilabel")
    answers = pd.DataFrame({"id": ["005", "006", "007"], "label": [["b", "a"], [], None]})
    assert campaign.teach(answers).blank == 1
    assert project.stored_labels(campaign) == {0: ("a", "b"), 1: ()}


def test_sparse_rows_with_a_frame_that_describes_them(tmp_path):
    X = sparse.random(30, 5000, density=0.01, format="csr", random_state=0)
    rows = pd.DataFrame({"id": [f"r{i}" for i in range(30)], "title": "Some words"})
    Campaign.create(tmp_path / "run", X, rows=rows)
    assert Campaign(tmp_path / "run").next(2).path.read_text().startswith("row,id,title,")
    np.save(tmp_path / "pool.npy", np.eye(3))
    with pytest.raises(TypeError, match="Pass the path of its file"):
        Campaign.create(tmp_path / "other", open_source(tmp_path / "pool.npy"))

"""Data frames in ``select``, and the difference between an index and positions."""

import numpy as np
import pyarrow as pa
import pytest

import gbald
from gbald.io import read_pool

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(60, 4))).sample(frac=1, random_state=0)
LABELS = pd.Series(np.where(FRAME[0] > 0, "cat", "dog"), FRAME.index)
DONE = FRAME.index[:20]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_frame_gives_the_picks_of_its_file(library, tmp_path):
    frame = pd.DataFrame(
        {
            "age": np.where(np.arange(60) % 7, RNG.integers(20, 70, 60), np.nan),
            "income": RNG.normal(50_000, 9_000, 60).round(2),
            "plan": pd.Categorical(RNG.choice(["free", "team", "firm"], 60)),
            "outcome": [*RNG.choice(["stayed", "left"], 12), *[None] * 48],
        }
    )
    frame.to_csv(tmp_path / "pool.csv", index=False)
    X = read_pool(tmp_path / "pool.csv", exclude=["outcome"]).X
    expected = gbald.select(X, 8, labeled=range(12), labels=list(frame["outcome"][:12]))
    if library != "pandas":
        frame = pa.Table.from_pandas(frame)
        frame = pytest.importorskip("polars").from_arrow(frame) if library == "polars" else frame
    assert gbald.select(frame, 8, labels=frame["outcome"]) == expected


@pytest.mark.parametrize("dtype", [object, "string", "category", "Int64", "boolean", float])
def test_labels_may_be_a_series_that_is_missing_where_unlabelled(dtype):
    values = LABELS if dtype in (object, "string", "category") else LABELS == "dog"
    labels = values.astype(dtype).where(np.arange(60) % 3 == 0)
    expected = gbald.select(FRAME.to_numpy(), 5, labeled=range(0, 60, 3), labels=list(LABELS[::3]))
    assert gbald.select(FRAME, 5, labels=labels) == expected
    assert gbald.select(FRAME, 5, labeled=labels.notna(), labels=labels) == expected


def test_picks_give_index_labels():
    named = FRAME.set_axis([f"row {number}" for number in range(60)])
    for n in (1, 2, 5):
        picks = gbald.select(named, n)
        assert list(named.index[picks]) == [f"row {number}" for number in picks]


@pytest.mark.parametrize(
    "known",
    [
        {"labeled": DONE},
        {"labeled": list(DONE), "labels": LABELS[DONE]},
        {"pending": DONE},
        {"candidates": DONE},
    ],
)
def test_an_index_passed_for_positions_is_refused(known):
    with pytest.raises(ValueError, match=r"looks like labels of the index.*get_indexer"):
        gbald.select(FRAME, 5, **known)


@pytest.mark.parametrize("index", [np.arange(100, 160), [f"r{row}" for row in range(60)]])
def test_index_labels_that_are_no_positions_are_refused(index):
    with pytest.raises(ValueError, match="labeled holds labels of the index"):
        gbald.select(FRAME.set_axis(index), 5, labeled=list(index[:3]))


def test_a_series_in_another_order_is_refused():
    with pytest.raises(ValueError, match=r"labels\.reindex\(X\.index\)"):
        gbald.select(FRAME, 5, labels=LABELS.where(np.arange(60) < 9).sort_index())
    with pytest.raises(ValueError, match="weights has the index of X in another order"):
        gbald.select(FRAME, 5, weights=FRAME[1].abs().sort_index())
    with pytest.raises(ValueError, match="labels has the rows of labeled in another order"):
        gbald.select(FRAME, 5, labeled=range(20), labels=LABELS[DONE].sort_index())
    with pytest.raises(ValueError, match="labels has the rows of labeled in another order"):
        gbald.fit(FRAME, FRAME.index.isin(DONE), LABELS[DONE].sort_index())
    with pytest.raises(ValueError, match="uncertainty has the rows of candidates in another"):
        gbald.select(FRAME, 5, candidates=range(20), uncertainty=FRAME[1][:20].abs().sort_index())
    with pytest.raises(ValueError, match="labeled looks like labels of the index"):
        gbald.fit(FRAME.to_numpy(), DONE, LABELS)


def test_true_positions_pass_in_silence():
    expected = gbald.select(FRAME.to_numpy(), 5, labeled=range(20), labels=list(LABELS[DONE]))
    for labeled in (FRAME.index.get_indexer(DONE), FRAME.index.isin(DONE), range(20)):
        assert gbald.select(FRAME, 5, labeled=labeled, labels=LABELS[DONE]) == expected
    plain = FRAME.reset_index(drop=True)
    sheet = pd.DataFrame({"row": range(20), "label": list(LABELS[DONE])}, range(19, -1, -1))
    assert gbald.select(plain, 5, labeled=sheet["row"], labels=sheet["label"]) == expected
    assert gbald.select(plain, 5, labeled=plain.index[:20], labels=list(LABELS[DONE])) == expected


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_the_labels_own_column_is_no_feature_of_a_frame_of_numbers(library):
    frame = FRAME.set_axis(list("abcd"), axis=1).reset_index(drop=True)
    whole = frame.assign(outcome=(frame["a"] > 0) * 1)
    if library != "pandas":
        whole = pa.Table.from_pandas(whole)
        whole = pytest.importorskip("polars").from_arrow(whole) if library == "polars" else whole
    predicted = gbald.fit(whole, labels=whole["outcome"]).predict(frame)
    assert (predicted == (frame["a"] > 0)).mean() > 0.9
    if library != "arrow":
        assert len(gbald.fit(whole, range(20), whole["outcome"][:20]).predict(frame)) == 60


def test_a_column_that_the_labels_were_worked_out_from_stays_a_feature():
    frame = FRAME.set_axis(list("abcd"), axis=1).round().reset_index(drop=True)
    expected = gbald.select(
        frame.to_numpy(), 5, labeled=range(20), labels=list(frame["a"][:20] > 0)
    )
    assert gbald.select(frame, 5, labeled=range(20), labels=frame["a"][:20] > 0) == expected


@pytest.mark.parametrize("classes", [None, ["yak", "cat", "dog"]])
@pytest.mark.parametrize("size", [0, 1, 6])
def test_a_prior_s_columns_go_by_their_names(classes, size):
    dog = (LABELS == "dog").to_numpy() * 0.9
    prior = pd.DataFrame({"dog": 0.04 + dog, "yak": 0.02, "cat": 0.94 - dog}, FRAME.index)
    model = gbald.fit(FRAME, range(size), list(LABELS[:size]), classes=classes, prior=prior)
    assert model.classes.tolist() == (classes or ["cat", "dog", "yak"])
    assert (model.predict(FRAME) == LABELS).mean() > 0.8


def test_fit_called_as_in_scikit_learn_says_what_is_missing():
    with pytest.raises(ValueError, match=r"labels is missing.*fit\(X, labels=y\)"):
        gbald.fit(FRAME, LABELS)


@pytest.mark.parametrize("is_shuffled", [True, False], ids=["shuffled", "filtered"])
def test_index_labels_in_a_plain_list_are_known_by_how_they_follow_the_index(is_shuffled):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    frame = frame.sample(frac=1, random_state=0) if is_shuffled else frame[frame["a"] > 0]
    done = frame.index[(frame["b"] > 0) & (frame.index < 200)].tolist()
    with pytest.raises(ValueError, match="looks like labels of the index"):
        gbald.select(frame, 1, labeled=done, strategy="random")
    for positions in (frame.index.get_indexer(done), rng.permutation(200)[:50], range(200)):
        assert len(gbald.select(frame, 1, labeled=positions, strategy="random")) == 1


@pytest.mark.parametrize("kind", [list, np.array])
def test_strings_in_place_of_a_frame_are_refused_with_advice(kind):
    with pytest.raises(TypeError, match="in a column named 'text', or 'smiles'"):
        gbald.select(kind(["CCO", "CCN", "CCC"]), 1)


@pytest.mark.parametrize("rows", ["new.csv", ["some text"]])
def test_a_model_of_numbers_says_that_it_takes_no_file_or_text(rows):
    model = gbald.fit(FRAME.to_numpy(), labels=LABELS.to_numpy())
    with pytest.raises(TypeError, match="the pool was given as plain numbers"):
        model.predict(rows)

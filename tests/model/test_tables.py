"""The model on tables: trees, long tails, gaps, wild values and honest probabilities."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import gbald
from gbald._model import plain_reader, trees
from gbald._model.parts import fold_groups
from gbald._tasks import REGRESSION
from gbald.kernels import open_points

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4))


def test_the_forest_predicts_as_scikit_learns_trees_do(monkeypatch):
    grown, fit = [], DecisionTreeRegressor.fit

    def keep(self, *args, **options):
        grown.append(fit(self, *args, **options).tree_)
        return self

    monkeypatch.setattr(DecisionTreeRegressor, "fit", keep)
    table, targets = np.float32(X), np.c_[X[:100, 0] * X[:100, 1], X[:100, 2]]
    is_seen = trees.draw_labels(np.arange(100) // 2, 8, 0)
    assert (is_seen[::2] == is_seen[1::2]).all()
    forest = trees.grow_forest(table[:100], targets, REGRESSION, is_seen, 0)
    each = np.stack([tree.predict(table)[:, :, 0] for tree in grown], axis=1)
    np.testing.assert_allclose(forest(table), each.mean(axis=1), atol=1e-5)
    row = (~is_seen).sum(axis=1).argmax()
    expected = each[row, ~is_seen[row]].mean(axis=0)
    np.testing.assert_allclose(forest(table[:100], ~is_seen)[row], expected, atol=1e-5)


def test_long_tails_are_squashed_and_filled_gaps_are_marked():
    x = np.c_[X[:, :2], np.exp(1.5 * X[:, 2]), X[:, 3] > 0]
    x[::10, 1] = np.median(x[:, 1])
    rows = open_points(x)
    reader = plain_reader(rows, 0)
    assert (reader.columns.long_tailed.tolist(), reader.columns.with_gaps.tolist()) == ([2], [1])
    inputs = reader(rows)
    np.testing.assert_array_equal(inputs.table[:, -1] > 0, np.arange(600) % 10 == 0)
    np.testing.assert_array_equal(inputs.features[:, 2].argsort(), x[:, 2].argsort())
    assert inputs.features[:, 2].max() < inputs.unsquashed[:, 2].max() / 2
    assert plain_reader(open_points(RNG.normal(size=(50, 200))), 0).columns is None


def test_a_gap_and_a_level_are_learnt_as_such():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"income": X[:, 0], "age": X[:, 1]})
    frame["region"] = np.array(list("abcdef"))[np.arange(600) % 6]
    frame.loc[X[:, 2] > 1, "income"] = np.nan
    y = frame["income"].isna() | ((frame["region"] == "c") & (frame["age"] > 0))
    model = gbald.fit(frame[:400], range(150), y[:150].tolist())
    assert roc_auc_score(y[400:], model.predict_proba(frame[400:])[:, 1]) > 0.98


def test_a_table_of_a_few_different_rows():
    x = np.float64(X[:200, :2] > 0)
    y = x[:, 0] != x[:, 1]
    assert (gbald.fit(x, range(40), y[:40]).predict(x) == y).all()


def test_copies_are_no_second_opinion():
    x, y = make_blobs(100, 8, centers=3, cluster_std=2, random_state=0)
    y[:4] = (y[:4] + 1) % 3
    assert (fold_groups(np.r_[x, x]) == np.tile(np.arange(100), 2)).all()
    suspects = gbald.fit(np.r_[x, x], labels=np.r_[y, y]).suspects()
    assert sorted(suspects.indices[:8] % 100) == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("slips", [{17: 100}, {17: 0.1}, {3: 10, 40: -1000}])
def test_wild_values_do_no_harm_and_lead_the_suspects(slips):
    truth = 40 + 5 * X[:300, 0] - 3 * X[:300, 1]
    labels = truth[:60] + X[:60, 3]
    labels[list(slips)] *= list(slips.values())
    model = gbald.fit(X[:300, :3], range(60), labels, task="regression")
    values, deviations = model.predict(X[:300, :3], return_std=True)
    assert abs(values - truth).mean() < 0.6
    assert deviations.mean() < 2
    assert set(model.suspects()[: len(slips)]) == set(slips)


def test_large_values_that_their_neighbours_share_are_believed():
    x = np.r_[X[:58, :2], 8 + X[58:80, :2] / 10]
    y = np.where(x[:, 0] > 5, 500, x[:, 1])
    predicted = gbald.fit(x, range(60), y[:60], task="regression").predict(x)
    assert predicted[60:].min() > 400


@pytest.mark.parametrize("classes", [np.arange(30), None])
def test_probabilities_allow_for_classes_without_a_label(classes):
    x, y = make_blobs(600, 12, centers=30, cluster_std=2, random_state=0)
    rows = gbald.select(x, 15).indices
    model = gbald.fit(x, rows, y[rows], classes=classes)
    probs = model.predict_proba(x)
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-5)
    accuracy = np.mean(model.predict(x) == y)
    # Without the list, it cannot know how many classes are still unseen.
    tolerance = 0.15 if classes is None else 0.1
    assert probs.max(axis=1).mean() == pytest.approx(accuracy, abs=tolerance)


@pytest.mark.parametrize("classes", [np.arange(16), None])
def test_one_label_in_each_of_all_the_clusters_makes_the_model_sure(classes):
    centres = 10 * np.array(list(np.ndindex(4, 4)))
    x, y = make_blobs(640, centers=centres, random_state=0)
    rows = np.unique(y, return_index=True)[1]
    assert gbald.fit(x, rows, y[rows], classes=classes).predict_proba(x).max(axis=1).mean() > 0.9


def test_a_prior_that_the_features_do_not_show_stays_good():
    y = (X[:, 0] + X[:, 3] > 0).astype(int)
    guesses = np.where(np.arange(600) % 50 == 49, 1 - y, y)
    x, prior = X[:, :3], 0.05 + 0.9 * np.eye(2)[guesses]
    for count in (0, 40):
        model = gbald.fit(x, range(count), y[:count], prior=prior)
        assert np.mean(model.predict(x) == y) < 0.8
        assert np.mean(model.predict(x, prior=prior) == y) >= 0.98
    no_guess = np.full((600, 2), 0.5)
    np.testing.assert_array_equal(model.predict_proba(x, prior=no_guess), model.predict_proba(x))
    useless, clear = prior[::-1], (x[:, 0] > 0).astype(int)
    model = gbald.fit(x, range(40), clear[:40], prior=useless)
    assert np.mean(model.predict(x, prior=useless) == clear) > 0.9
    with pytest.raises(ValueError, match="not fitted with a prior"):
        gbald.fit(x[:20], labels=y[:20]).predict(x, prior=prior)


@pytest.mark.parametrize("with_text", [False, True])
def test_a_gap_is_not_taken_for_the_median_that_other_rows_have(with_text, tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"children": np.arange(600) % 3.0, "age": X[:, 1]})
    frame["note"] = [f"a note on item{row % 5} and part{row % 7} here" for row in range(600)]
    frame.loc[X[:, 2] > 0.8, "children"] = np.nan
    y = frame["children"].isna()
    roles = {"columns": ["children", "age"], "text_columns": ["note"] if with_text else None}
    campaign = gbald.Campaign.create(tmp_path / "run", frame[:400], **roles)
    campaign.teach({row: "gap" if y[row] else "known" for row in range(80)})
    campaign.export(model=tmp_path / "model")
    assert b"gap_rows" not in (tmp_path / "model").read_bytes()
    predicted = gbald.load_model(tmp_path / "model").predict(frame[400:])
    assert ((predicted == "gap") == y[400:]).all()

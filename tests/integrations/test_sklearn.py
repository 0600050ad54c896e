"""The built-in model as scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import gbald
from gbald.integrations.sklearn import Classifier, Regressor


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "task"), [(Classifier(), "classification"), (Regressor(), "regression")]
)
def test_with_the_unlabelled_rows_it_is_the_model_of_fit(estimator, task):
    X, y = make_moons(100, noise=0.1, random_state=0)
    expected = gbald.fit(X, range(10), y[:10], task=task).predict(X)
    got = estimator.fit(X[:10], y[:10], unlabeled=X[10:]).predict(X)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2]])
@pytest.mark.parametrize("estimator", [Classifier(), Regressor()])
def test_a_frames_columns_go_by_their_names(estimator, names):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=names)
    y, reordered = (frame[names[0]] > 0).astype(int), frame[names[::-1]]
    expected = estimator.fit(frame[:20], y[:20], unlabeled=frame[20:]).predict(frame)
    got = estimator.fit(frame[:20], y[:20], unlabeled=reordered[20:]).predict(reordered)
    np.testing.assert_array_equal(got, expected)
    with pytest.raises(ValueError, match="was fitted to"):
        estimator.predict(frame.set_axis(["x", "y", "z"], axis=1))
    with pytest.raises(ValueError, match="y has the index of X in another order"):
        estimator.fit(frame, y[::-1])


def test_scorers_and_cross_validation_see_both_of_two_tags():
    X = np.random.default_rng(0).normal(size=(60, 3))
    tags = (X[:, :2] > 0).astype(int)
    fitted = Classifier().fit(X, tags)
    expected = roc_auc_score(tags, fitted.predict_proba(X))
    assert get_scorer("roc_auc")(fitted, X, tags) == expected
    assert cross_val_predict(fitted, X, tags, cv=2, method="predict_proba").shape == (60, 2)

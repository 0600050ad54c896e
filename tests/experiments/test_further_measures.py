"""The league's area under the ROC curve, balanced accuracy and confidence."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from gbald.experiments import run_league
from gbald.experiments._engine.measures import measure_classes

X, Y = make_classification(200, 8, n_informative=4, n_classes=3, weights=[0.7, 0.2], random_state=0)


@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier(max_depth=2)])
def test_the_measures_are_scikit_learns(model):
    probs = model.fit(X[:80], Y[:80]).predict_proba(X)
    assert measure_classes(model, X, Y) == pytest.approx(
        {
            "roc_auc": roc_auc_score(Y, probs, multi_class="ovr"),
            "balanced_accuracy": balanced_accuracy_score(Y, model.predict(X)),
            "confidence": np.mean(probs.max(axis=1)),
        }
    )


def test_a_model_without_probabilities_has_a_balanced_accuracy_only():
    assert list(measure_classes(SVC().fit(X, Y), X, Y)) == ["balanced_accuracy"]


def test_the_league_reports_them(tmp_path):
    run_league({"own": (X, Y)}, tmp_path, strategies=["random"], seeds=2, rounds=2, progress=False)
    report = (tmp_path / "league.html").read_text(encoding="utf-8")
    assert "Mean area under the ROC curve (%)" in report
    assert "Mean balanced accuracy (%)" in report

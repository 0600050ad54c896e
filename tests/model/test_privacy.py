"""A saved model holds no row, no text and no rare term, and predicts as the campaign did."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gbald
from gbald._features import as_features, for_model, like
from gbald._model import archive
from gbald._model.means import group_rows
from gbald.io import PoolOptions, open_pool
from gbald.kernels import open_points

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
WORDS = [["card", "lost", "stolen", "wallet"], ["loan", "late", "interest", "payment"]]
FILLERS = ["my", "the", "is", "please", "help", "with", "today"]


def tickets(size=120):
    texts = [
        " ".join(RNG.permutation([*RNG.choice(WORDS[row % 2], 3), *RNG.choice(FILLERS, 5)]))
        for row in range(size)
    ]
    texts[:4] = [f"{text} zuleika clinic" for text in texts[:4]]
    team = np.where(np.arange(size) < 4, "board", RNG.choice(["sales", "legal"], size))
    return pd.DataFrame({"text": texts, "team": team, "age": RNG.integers(20, 60, size)})


def test_groups_are_near_and_share_no_row():
    points = RNG.normal(size=(103, 2)) + 100 * (np.arange(103) >= 50)[:, None]
    groups = group_rows(points, 5, open_points(points))
    assert groups.shape == (20, 5)
    assert len(np.unique(groups)) == 100
    assert np.ptp(points[groups], 1).max() < 9


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_no_stored_point_is_a_row_even_of_a_pool_with_copies(task, tmp_path):
    x = np.repeat(RNG.normal(size=(100, 6)), [1] * 90 + [8] * 10, axis=0)
    y = x[:, 0] if task == "regression" else x[:, 0] > 0
    model = gbald.fit(x, range(60, 120), y[60:120], task=task)
    model.save(tmp_path / "model")
    _, arrays = archive.unpack((tmp_path / "model").read_bytes())
    scaled = (x - arrays["model.scaling.origin"]) / arrays["model.scaling.units"]
    stretched = scaled * arrays["model.parts.smooth.scales"]
    points = {name: a for name, a in arrays.items() if a.ndim == 2 and a.shape[1] == 6}
    assert "model.parts.smooth.centres" in points
    for stored in points.values():
        assert cdist(stored, scaled).min() > 0.02
        assert cdist(stored, stretched).min() > 0.002


def test_rare_words_and_levels_are_left_out_and_the_rest_are_sorted(tmp_path):
    frame = tickets()
    gbald.fit(frame, range(20), ["card", "loan"] * 10).save(tmp_path / "model")
    header, _ = archive.unpack((tmp_path / "model").read_bytes())
    assert not any(secret in json.dumps(header) for secret in ("zuleik", "clinic", "board"))
    steps = {s["kind"]: s for part in header["recipe"]["parts"] for s in part["steps"]}
    assert min(steps["words"]["uses"]) >= 5
    assert steps["words"]["words"] == sorted(steps["words"]["words"])
    predicted = gbald.load_model(tmp_path / "model").predict(frame)
    assert np.mean(predicted == ["card", "loan"] * 60) > 0.95


@pytest.mark.parametrize("columns", [["text", "team", "age"], ["text"], ["team", "age"]])
@pytest.mark.parametrize("size", [120, 12])
def test_the_reduced_recipe_makes_the_reduced_features(columns, size):
    frame = tickets(size)[columns]
    X, recipe = for_model(*as_features(frame))
    assert abs(like(recipe, frame) - X).max() < 1e-6


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_saved_model_predicts_what_its_campaign_did(metric, tmp_path):
    frame = tickets()
    frame["guess"] = RNG.choice(["card", "loan", ""], len(frame))
    campaign = gbald.Campaign.create(tmp_path / "run", frame, guesses="guess", metric=metric)
    campaign.teach({row: ["card", "loan"][row % 2] for row in range(10)})
    expected = campaign.export(predictions=True)
    campaign.export(model=tmp_path / "model")
    probs = gbald.load_model(tmp_path / "model").predict_proba(frame)
    np.testing.assert_allclose(probs.max(axis=1)[10:], expected["confidence"][10:], atol=1e-4)


def test_the_text_that_an_old_file_of_embeddings_records_is_dropped():
    step = {"kind": "array", "width": 2, "known": {"cells": ["a secret"], "vector": [1, 0]}}
    recipe = {"version": 2, "width": 2, "text": True, "parts": [{"weight": 1, "steps": [step]}]}
    assert "secret" not in json.dumps(for_model(np.eye(2), recipe)[1])


def test_saving_a_model_of_format_1_again_says_that_it_holds_rows(tmp_path):
    fixtures = Path(__file__).parent / "fixtures"
    old, rows = gbald.load_model(fixtures / "classes.v1.gbald"), np.load(fixtures / "rows.npz")
    with pytest.warns(UserWarning, match="holds rows of its pool"):
        old.save(tmp_path / "model")
    again = gbald.load_model(tmp_path / "model").predict_proba(rows["classes"])
    np.testing.assert_array_equal(again, old.predict_proba(rows["classes"]))


def test_a_pool_with_only_rare_words_is_predicted_but_not_saved(tmp_path):
    texts = ["lost card wallet", "late loan payment", "stolen card wallet", "loan payment due"]
    frame = pd.DataFrame({"text": texts})
    model = gbald.fit(frame, [0, 1], ["card", "loan"])
    assert model.predict(frame).tolist() == ["card", "loan"] * 2
    with pytest.raises(ValueError, match="cannot be saved: it relies on words"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    roles = PoolOptions(text_columns="text", columns="age")
    both = open_pool(frame.assign(age=[3, 4, 5, 5]), roles)
    with pytest.warns(UserWarning, match=r"no word of .text. is in five rows"):
        for_model(both.X, both.recipe)

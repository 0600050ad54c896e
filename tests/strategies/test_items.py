"""``select(items=...)``: picks equal a slow greedy search over items, and nothing is misread."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

import gbald
from gbald import Budget
from gbald.kernels import cover_by_items, coverage, open_points
from gbald.strategies import resolve
from gbald.strategies._auto import sample
from gbald.strategies._auto.directions import fit_directions
from reference.budgets import limits_that_can_be_met

NAMES = gbald.strategy_names()
TAKING = [name for name in NAMES if "items" in resolve(name).takes]
ITEMS, PARTS = 30, 160
RNG = np.random.default_rng(0)
OWNER = RNG.permutation(np.r_[np.arange(ITEMS), RNG.integers(0, ITEMS, PARTS - ITEMS)])
X = RNG.normal(size=(PARTS, 4))
DRAWS = softmax(X[:, None, :3] + RNG.normal(size=(PARTS, 4, 3)), axis=2)
PROBS = DRAWS.mean(axis=1)
LABELED, FREE = [3, 0], [item for item in range(ITEMS) if item not in (0, 3)]


def gains_of_items(kernel, weights, owner, covered):
    """A function from the picks so far to every item's gain. `kernel` is between all parts."""
    reach = np.array([kernel[owner == item].max(axis=0) for item in range(owner.max() + 1)])
    return lambda picks: (reach - reach[[*covered, *picks]].max(0, initial=0)).clip(0) @ weights


def slow_greedy(gains_after, n):
    picks, scores = [], []
    for _ in range(n):
        gains = gains_after(picks)
        picks.append(int(gains.argmax()))
        scores.append(gains.max())
    return picks, scores


def documented_gains(radius):
    places = fit_directions(open_points(X), 32, 0)(open_points(X))
    space, classes = np.c_[places, 0.6 * np.sqrt(PROBS)], PROBS.argmax(axis=1)
    kernel = np.exp(-np.square(cdist(space, space) / radius)) * (classes[:, None] == classes)
    second, first = np.sort(PROBS, axis=1)[:, -2:].T
    unsure = (1 - first + second) / (1 - first + second).max()
    return gains_of_items(kernel, unsure + unsure.mean() / 4, OWNER, LABELED)


def test_auto_greedily_maximises_the_documented_objective():
    picks = gbald.select(X, 12, items=OWNER, probs=PROBS, labeled=LABELED)
    expected, gains = slow_greedy(documented_gains(picks.info["radius"]), 12)
    assert list(picks) == expected
    np.testing.assert_allclose(picks.scores, gains, rtol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_auto_equals_a_slow_greedy_under_a_budget(seed):
    limits = limits_that_can_be_met(np.random.default_rng(seed), ITEMS, 9, FREE)
    picks = gbald.select(X, limits.budget(), items=OWNER, probs=PROBS, labeled=LABELED)
    assert list(picks) == limits.greedy(documented_gains(picks.info["radius"]), FREE)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("n", [2, 25])  # Two picks are made without the matrix of all pairs.
def test_the_engine_equals_a_slow_greedy(simd, metric, n):
    rng = np.random.default_rng(n)
    owner = rng.permutation(np.repeat(np.arange(60), rng.choice([1, 2, 9, 40], 60)))
    rows, weights = rng.normal(size=(len(owner), 5)), rng.random(len(owner))
    centres, parts = np.flatnonzero(owner == 0), np.flatnonzero(owner > 0)
    picks = cover_by_items(
        open_points(rows, metric), n, centres, parts, owner[parts], radius=1.5, weights=weights
    )
    distances = cdist(rows, rows, metric.replace("manhattan", "cityblock"))
    gains_after = gains_of_items(np.exp(-np.square(distances / 1.5)), weights, owner, [0])
    expected, gains = slow_greedy(gains_after, n)
    assert list(picks) == expected
    np.testing.assert_allclose(picks.scores, gains, rtol=1e-3)


def test_the_graph_covers_nearly_as_well_and_passes_over_copies(monkeypatch):
    rows, owner = np.tile(RNG.normal(size=(900, 3)), (2, 1)), np.arange(1800) // 3
    every, weights = np.arange(1800), np.ones(1800)
    kernel = np.exp(-np.square(cdist(rows, rows) / 0.4))

    def picks():
        points = open_points(rows)
        return cover_by_items(points, 80, every[:0], every, owner, radius=0.4, weights=weights)

    exact = picks()
    monkeypatch.setattr(coverage, "GRAPH_ROWS", 100)
    rough = picks()
    assert rough != exact
    assert len(set(rough.indices % 300)) == 80
    assert kernel[np.isin(owner, rough)].max(axis=0).sum() > 0.97 * exact.scores.sum()


def test_a_sample_finds_the_few_doubtful_items_of_a_large_pool(monkeypatch):
    monkeypatch.setattr(sample, "OFFERED_PARTS", 0)
    rng = np.random.default_rng(1)
    rows, owner = rng.normal(size=(60_000, 6)), np.arange(60_000) // 6
    probs, doubtful = np.tile([1.0, 0.0], (60_000, 1)), [17, 4_000, 9_999]
    probs[6 * np.array(doubtful)] = 0.5
    picks = gbald.select(rows, 20, items=owner, probs=probs)
    assert picks.info["sampled"]
    assert set(doubtful) <= set(picks)
    assert picks == gbald.select(rows, 20, items=owner, probs=probs, n_threads=1)


def test_boxes_of_different_classes_do_not_cover_each_other():
    # Image 1 repeats the labelled image 0, and image 2 does too but for a slightly likelier class.
    rows = np.r_[np.zeros((3, 4)), X[:20] + 5]
    probs = np.r_[[[0.51, 0.49]] * 2, [[0.49, 0.51]], [[1.0, 0.0]] * 20]
    owner = np.r_[0, 1, 2, np.arange(20) + 3]
    picks = gbald.select(rows, 22, items=owner, probs=probs, labeled=[0])
    assert (picks[0], picks[-1]) == (2, 1)


@pytest.mark.parametrize("name", TAKING)
def test_no_strategy_breaks_a_budget_of_items(name):
    for seed in range(8):
        limits = limits_that_can_be_met(np.random.default_rng(seed), ITEMS, 9, FREE)
        known = {"probs": DRAWS} if seed % 2 else {}
        rows = X.round() if seed < 4 else X * 0  # Copies leave some picks nothing to gain.
        options = {"items": OWNER, "pending": LABELED, "strategy": name, **known}
        picks = list(gbald.select(rows, limits.budget(), **options))
        assert set(picks) <= set(FREE)
        assert limits.are_kept_by(picks)
        assert not limits.fitting(picks, FREE)


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(TAKING)))
def test_other_strategies_refuse_items(name):
    with pytest.raises(ValueError, match="picks single rows, and not items; use one of auto"):
        gbald.select(X, 2, items=OWNER, strategy=name, task=resolve(name).tasks[0])


def test_an_item_scores_the_sum_of_its_parts():
    sums = np.bincount(OWNER, -(PROBS * np.log(PROBS)).sum(axis=1))
    options = {"items": OWNER, "probs": PROBS, "strategy": "entropy"}
    picks = gbald.select(X, 5, **options)
    assert list(picks) == np.argsort(-sums)[:5].tolist()
    np.testing.assert_allclose(picks.scores, sums[picks], rtol=1e-5)
    sizes = np.bincount(OWNER)
    by_token = gbald.select(X, Budget(5, costs=sizes, total=PARTS), **options)
    assert list(by_token) == np.argsort(-sums / sizes)[:5].tolist()


def test_random_picks_do_not_favour_items_with_many_parts():
    picks = gbald.select(X, 7, items=OWNER, strategy="random", labeled=LABELED, seed=4)
    assert picks == gbald.select(X[:ITEMS], 7, strategy="random", labeled=LABELED, seed=4)


@pytest.mark.parametrize("name", ["auto", "margin"])
def test_ids_may_be_large_and_have_gaps(name):
    ids = np.sort(np.random.default_rng(0).integers(0, 2**62, ITEMS))
    plain = gbald.select(X, 28, items=OWNER, probs=PROBS, labeled=LABELED, strategy=name)
    picks = gbald.select(X, 28, items=ids[OWNER], probs=PROBS, labeled=ids[LABELED], strategy=name)
    assert list(picks) == ids[plain].tolist()


@pytest.mark.parametrize("name", ["auto", "margin", "random"])
def test_an_item_without_parts_is_picked_only_as_a_candidate(name):
    options = {"items": 2 * OWNER, "probs": PROBS, "strategy": name}
    with pytest.warns(UserWarning, match="only 29"):
        picks = gbald.select(X, 40, labeled=[1, 2], **options)
    assert sorted(picks) == [0, *range(4, 60, 2)]
    is_candidate = np.isin(np.arange(63), [5, 8, 62])
    picks = gbald.select(X, 3, candidates=is_candidate, **options)
    assert sorted(picks) == [5, 8, 62]
    assert picks[0] == 8 or name == "random"


def test_labels_of_parts_are_learnt_and_mark_their_items():
    truth = np.where(X[:, 0] > 0, "name", "other").astype(object)
    labels = np.where(OWNER < 10, truth, None)
    picks = gbald.select(X, 20, items=OWNER, labels=labels)
    assert sorted(picks) == list(range(10, ITEMS))
    assert picks.info["used_model"]
    assert picks == gbald.select(X, 20, items=OWNER, labels=labels, labeled=range(10))
    assert picks == gbald.select(X, 20, items=pd.Series(OWNER), labels=pd.Series(labels))
    labels[np.flatnonzero(OWNER == 12)[0]] = "name"
    assert 12 not in list(gbald.select(X, 19, items=OWNER, labels=labels, strategy="margin"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"metric": "manhattan"},
        {"task": "regression"},
        {"task": "regression", "uncertainty": np.ones(80)},
        {"task": "multilabel", "probs": np.full((80, 3), 0.4)},
        {"prior": np.full((80, 2), 0.5)},
    ],
)
def test_distant_kinds_of_item_get_a_pick_each(backend, options):
    owner = np.arange(80) // 4
    rows = 20 * np.eye(4)[owner % 4] + X[:80] / 10
    assert sorted(gbald.select(rows, 4, items=owner, **options).indices % 4) == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_a_frames_column_of_item_ids_is_no_feature(convert):
    columns = dict(zip("abcd", X.T, strict=True))
    first, second = (convert({**columns, "image": ids}) for ids in (OWNER, ITEMS * OWNER**2))
    picks = gbald.select(first, 8, items=first["image"])
    again = gbald.select(second, 8, items=second["image"])
    assert list(again) == (ITEMS * picks.indices**2).tolist()
    np.testing.assert_array_equal(again.scores, picks.scores)


def test_parts_can_be_read_in_blocks(tmp_path):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "probs.npy", DRAWS)
    rows, probs = (gbald.open_source(tmp_path / name) for name in ("X.npy", "probs.npy"))
    expected = gbald.select(X, 6, items=OWNER, probs=DRAWS)
    assert list(gbald.select(rows, 6, items=OWNER, probs=probs)) == list(expected)


def test_items_of_weight_0_come_last():
    weights, sizes = (OWNER % 5 == 0).astype(float), np.bincount(OWNER)
    picks = gbald.select(X, 8, items=OWNER, probs=PROBS, weights=weights)
    assert sorted(picks[:6]) == [0, 5, 10, 15, 20, 25]
    budget = Budget(costs=np.where(np.arange(ITEMS) % 5, 1, 100 + sizes), total=190)
    assert (gbald.select(X, budget, items=OWNER, weights=weights).indices % 5).tolist() == [0]


def test_a_target_draws_the_picks_to_items_with_such_parts():
    rng = np.random.default_rng(2)
    rows, owner = rng.normal(size=(2000, 5)), np.arange(2000) // 5
    rows[::50, 0] += 12  # Every tenth item has one such part.
    target = rng.normal(size=(15, 5)) + 12 * np.eye(5)[0]
    assert not (gbald.select(rows, 6, items=owner, target=target).indices % 10).any()
    assert len(gbald.select(rows, 399, items=owner, target=target, labeled=[0])) == 399


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": OWNER[:-1]}, "each of the 160 rows of X"),
        ({"items": OWNER.astype(str)}, "np.unique"),
        ({"items": OWNER + 0.5}, "integer ids"),
        ({"items": OWNER - 1}, "has -1; if that marks padding"),
        ({"labeled": [100]}, "names items and not rows"),
        ({"labeled": OWNER < 3}, "one for each row of X"),
        ({"pending": [True, False]}, "one entry for each item id from 0 to 29"),
        ({"pending": np.arange(ITEMS) % 2}, "mask of 0s and 1s"),
        ({"n": Budget(costs=np.ones(PARTS), total=5)}, "costs needs one entry for each item"),
        ({"n": Budget(costs=np.ones(31), total=5), "pending": np.zeros(32, bool)}, "costs has 31"),
        ({"n": Budget(costs=pd.Series(OWNER).value_counts(), total=50)}, "costs.sort_index"),
        ({"labeled": [0, 1], "labels": [0, 1]}, "each of the 160 parts"),
        ({"labeled": [0, 1], "labels": OWNER % 2}, "item 2, which is not in labeled"),
        ({"candidates": [0, 1], "probs": PROBS[:2]}, "probs has 2 rows"),
        ({"weights": np.ones(ITEMS)}, "weights has 30 rows"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gbald.select(X, **{"n": 2, "items": OWNER, **options})


TOKENS = softmax(RNG.normal(size=(20, 8, 3)), axis=2)
IS_PADDING = np.arange(8) >= RNG.integers(2, 9, 20)[:, None]


@pytest.mark.parametrize("filler", [0, np.nan, -100, 1 / 3, [1, 0, 0], TOKENS[:, :1]])
@pytest.mark.parametrize("side", [1, -1])
def test_padded_tokens_are_not_read_as_draws(filler, side):
    padded = np.where(IS_PADDING[:, ::side, None], filler, TOKENS)
    for call in (lambda: gbald.select(X[:20], 2, probs=padded), lambda: gbald.bald_scores(padded)):
        with pytest.raises(ValueError, match="use select with items="):
            call()


def test_other_signs_of_tokens_point_to_items():
    ragged = [tokens[~is_padding] for tokens, is_padding in zip(TOKENS, IS_PADDING, strict=True)]
    one_length = np.where(np.arange(8)[:, None] < 5, TOKENS, 1 / 3)
    cases = [(X.reshape(20, 8, 4), TOKENS), (X, TOKENS), (X[:20], ragged), (X[:20], one_length)]
    for rows, probs in cases:
        with pytest.raises(ValueError, match="items="):
            gbald.select(rows, 2, probs=probs)


def test_an_ensemble_whose_last_members_agree_is_still_draws():
    ensemble = TOKENS.copy()
    ensemble[:, -3:] = np.eye(3)[TOKENS[:, :1].argmax(axis=2)]
    assert len(gbald.select(X[:20], 2, probs=ensemble, strategy="bald")) == 2


@pytest.mark.parametrize("n_draws", [2, 3, 4, 5, 6, 8, 30])
def test_the_votes_of_trees_are_still_draws(n_draws):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        votes = np.eye(2)[(rng.random((40, n_draws)) < rng.random((40, 1)) ** 4).astype(int)]
        assert len(gbald.select(X[:40], 2, probs=votes, strategy="bald")) == 2
    grey_images = RNG.random((20, 8, 8))
    assert len(gbald.select(grey_images, 2, probs=TOKENS, strategy="bald")) == 2

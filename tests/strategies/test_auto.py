import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.linear_model import LogisticRegression

import gbald
from gbald._model.scaling import column_units
from gbald.experiments import simulate
from gbald.kernels import cover, open_points
from gbald.strategies._auto.exchange import exchange
from gbald.strategies._shared import principal_axes
from reference import rivals

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 5))
PROBS = RNG.dirichlet([0.5] * 3, len(X))
NONE = np.empty(0, np.int64)


def test_picks_greedily_maximise_the_documented_objective():
    labeled, weights = [4, 9, 200], np.linspace(0.2, 3, len(X))
    picks = gbald.select(X, 8, labeled=labeled, probs=PROBS, weights=weights)
    # With 5 columns of one unit, the principal components are a rotation, and no distance changes.
    centred = X - X.mean(axis=0)
    variances = np.linalg.eigvalsh(np.cov(centred.T, bias=True))
    dimension = variances.sum() ** 2 / np.square(variances).sum()
    lifted = np.c_[centred / variances.sum() ** 0.5, np.full(len(X), (3 / dimension) ** 2)]
    space = np.c_[lifted / np.linalg.norm(lifted, axis=1)[:, None], 0.6 * np.sqrt(PROBS)]
    reach = np.sort(cdist(space, space))[:, len(X) // 11]
    assert picks.info["radius"] == pytest.approx(0.8 * np.median(reach), rel=0.02)
    kernel = np.exp(-cdist(space, space, "sqeuclidean") / picks.info["radius"] ** 2)
    unsure = 1 - np.diff(np.sort(PROBS))[:, -1]
    need = (unsure + unsure.mean() / 4) / unsure.max() * weights / weights.max()
    for step, pick in enumerate(picks):
        gains = rivals.coverage_gains(kernel, need, [*labeled, *picks.indices[:step]])
        assert pick == gains.argmax()
        assert picks.scores[step] == pytest.approx(gains.max(), rel=1e-3)


def test_exchanges_raise_the_coverage_of_a_greedy_batch():
    rows, weights = np.arange(len(X)), np.ones(len(X))
    greedy = cover(open_points(X), 10, NONE, rows, radius=2.0).indices
    better = exchange(open_points(X), greedy, NONE, rows, weights, 2.0)
    before, after = (
        np.exp(-cdist(X, X[picks], "sqeuclidean") / 4).max(axis=1).sum()
        for picks in (greedy, better)
    )
    assert after > before
    assert len(set(better)) == 10


@pytest.mark.parametrize("argument", ["uncertainty", "weights"])
def test_row_values_steer_the_picks_whatever_their_unit(argument):
    values = np.where(X[:, 0] > 0.8, 1.0, 0.01)
    picks = gbald.select(X, 10, **{argument: values})
    assert (X[picks][:, 0] > 0.8).mean() >= 0.8
    for unit in (2.0**-600, 2.0**600):
        assert list(gbald.select(X, 10, **{argument: values * unit})) == list(picks)


def test_uniform_or_zero_values_say_nothing():
    plain = list(gbald.select(X, 6))
    for value in (0.0, 7.0):
        assert list(gbald.select(X, 6, weights=np.full(len(X), value))) == plain


def test_a_cluster_that_the_model_is_sure_of_is_still_visited():
    rows, cluster = make_blobs([100, 100, 200], centers=[[0, 0], [2, 0], [40, 0]], random_state=0)
    labeled = np.flatnonzero(cluster < 2)[:20]
    picks = gbald.select(rows, 10, labeled=labeled, labels=cluster[labeled])
    assert 1 <= (cluster[picks] == 2).sum() <= 7


def test_a_model_is_left_out_where_it_cannot_follow_the_classes():
    plane, labeled = X[:, :2], np.arange(80)
    half, ring = plane[labeled, 0] > 0, np.linalg.norm(plane[labeled], axis=1) > 1.2
    known = {"labeled": labeled, "model": LogisticRegression()}
    for labels, used in ((half, True), (half ^ (labeled % 10 == 0), True), (ring, False)):
        assert gbald.select(plane, 5, labels=labels, **known).info["used_model"] == used
    assert gbald.select(plane, 5, labels=ring, **known) == gbald.select(plane, 5, labeled=labeled)


@pytest.mark.parametrize("n_classes", [2, 4], ids=["trees", "kernel"])
def test_the_built_in_models_follow_a_curved_border(n_classes):
    plane = np.random.default_rng(0).uniform(-2, 2, size=(1500, 2))
    radius = np.linalg.norm(plane, axis=1)
    y = np.where(radius < 1.4, 0, 1)
    y[np.argsort(plane.sum(axis=1)[:200])[: n_classes - 2]] = np.arange(2, n_classes)
    informed = gbald.select(plane, 30, labeled=range(200), labels=y[:200])
    blind = gbald.select(plane, 30, labeled=range(200))
    assert np.median(abs(radius[informed] - 1.4)) < 0.6 * np.median(abs(radius[blind] - 1.4))


def test_a_rare_class_is_sought_beyond_its_first_cause():
    def found_of_second_cause(strategy, seed):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(800, 4))
        first, second = rows[:, 0] > 1.5, rows[:, 1] < -1.5
        y = (first | second) & (rng.random(800) < 0.9)
        labeled = np.flatnonzero(~second)[:40]
        for _ in range(3):
            known = {"labeled": labeled, "labels": y[labeled], "seed": seed}
            labeled = np.r_[labeled, gbald.select(rows, 20, strategy=strategy, **known)]
        return np.sum(second[labeled] & ~first[labeled])

    auto, margin = (
        [found_of_second_cause(name, s) for s in range(3)] for name in ("auto", "margin")
    )
    assert min(auto) >= 3
    assert sum(auto) > 2 * sum(margin)


@pytest.mark.parametrize("strategy", ["auto", "margin"])
def test_a_prior_guides_the_picks_as_far_as_the_labels_bear_it_out(strategy):
    chance = 1 / (1 + np.exp(-8 * X[:, 0]))
    known = {"prior": np.c_[1 - chance, chance], "strategy": strategy}
    cold = gbald.select(X, 10, **known)
    assert cold == gbald.select(X, 10, probs=known["prior"], strategy=strategy)
    for border in (0, 1):  # The labels agree with the prior, or follow another column.
        labels = (X[:60, border] > 0).astype(int)
        picks = gbald.select(X, 10, labeled=range(60), labels=labels, **known)
        gaps = np.median(abs(X[picks]), axis=0)
        assert gaps[border] < 0.5 * gaps[1 - border]
    with pytest.raises(ValueError, match="cannot be combined with probs"):
        gbald.select(X, 1, probs=known["prior"], **known)


def test_predictions_for_the_candidates_alone_are_enough():
    candidates = np.arange(299, 100, -1)
    probs = np.where(X[candidates, :1] > 0.5, [0.5, 0.5], [0.999, 0.001])
    picks = gbald.select(X, 8, labeled=range(10), candidates=candidates, probs=probs)
    assert set(picks) <= set(candidates)
    assert (X[picks][:, 0] > 0.5).mean() >= 0.75


def test_copies_share_no_batch_even_if_their_predictions_differ():
    rows = np.repeat(X[:10], 30, axis=0)
    assert len({pick // 30 for pick in gbald.select(rows, 10, probs=PROBS)}) == 10


def test_rare_rows_outside_the_sample_come_before_copies():
    rows = np.zeros((60_000, 2))
    rows[[7, 30_000, 59_999]] = [[1, 0], [0, 1], [1, 1]]
    picks = gbald.select(rows, 4)
    assert picks.info["sampled"]
    assert len(np.unique(rows[picks], axis=0)) == 4


def test_many_classes_are_compressed():
    probs = np.random.default_rng(1).dirichlet([0.1] * 400, len(X))
    assert (gbald.select(X, 5, probs=probs).scores > 0).all()


@pytest.mark.parametrize("columns", [1, 2, 3, 16, 300])
@pytest.mark.parametrize("layout", ["line", "two columns", "everywhere"])
def test_distant_blobs_get_a_pick_each(columns, layout):
    centres = np.zeros((4, columns))
    if layout == "line":
        centres[:, 0] = [0, 100, 200, 300]
    else:
        used = centres[:, :2] if layout == "two columns" else centres
        used[...] = np.random.default_rng(3).normal(0, 300, used.shape)
    rows, cluster = make_blobs(200, centers=centres, random_state=0)
    assert sorted(cluster[gbald.select(rows, 4)]) == [0, 1, 2, 3]


def test_one_wild_cell_does_not_spoil_the_batch():
    rows, cluster = make_blobs(400, 6, centers=8, center_box=(-30, 30), random_state=0)
    rows[17, 2] = 1e12
    picks = gbald.select(rows, 8)
    assert sorted(cluster[picks]) == list(range(8))
    assert 17 not in set(picks)


def test_units_are_evened_out_but_pixels_and_one_hot_columns_keep_theirs():
    def units(rows):
        return column_units(np.sort(rows, axis=0))

    scales = np.array([1e-4, 1, 1, 1, 1e5])
    spread = (X * scales / units(X * scales)).std(axis=0)
    assert spread.max() / spread.min() < 12
    assert (units(X) == 1).all()
    assert (units(X * [1, 1, 1, 1, 1e-16]) == 1).all()
    assert (units(np.eye(6)[RNG.geometric(0.5, 300).clip(max=5)]) == 1).all()
    assert np.mean(units(load_digits().data) == 1) > 0.9


def test_principal_axes_match_the_singular_vectors():
    rows = np.random.default_rng(2).normal(size=(400, 30)) * np.r_[9, 7, 5, np.ones(27)]
    axes, variances = principal_axes(rows, 3, 0)
    _, singular, vectors = np.linalg.svd(rows, full_matrices=False)
    assert np.abs(axes[::-1] @ vectors[:3].T) == pytest.approx(np.eye(3), abs=0.01)
    assert variances[::-1] == pytest.approx(singular[:3] ** 2 / 400, rel=1e-3)


def test_it_needs_far_fewer_labels_than_random_on_digits():
    rows, y = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=500)
    auto, random = (
        np.mean([simulate(model, rows / 16, y, **options, seed=s).scores[-1] for s in range(3)])
        for options in (
            {"strategy": "auto", "budget": 40, "batch_size": 20},
            {"strategy": "random", "budget": 80, "batch_size": 80},
        )
    )
    assert auto > random


def test_the_built_in_head_copes_with_an_unscaled_table():
    rows, y = load_wine(return_X_y=True)  # One column is 2,000 times as wide as another.
    scaled = (rows - rows.mean(axis=0)) / rows.std(axis=0)

    def accuracy(strategy, seed):
        labeled, order = NONE, np.random.default_rng(seed).permutation(len(y))[:120]
        for _ in range(3):
            known = {"labeled": labeled, "labels": y[order[labeled]], "seed": seed}
            labeled = np.r_[labeled, gbald.select(rows[order], 4, strategy=strategy, **known)]
        return LogisticRegression().fit(scaled[order[labeled]], y[order[labeled]]).score(scaled, y)

    auto, random = (np.mean([accuracy(name, s) for s in range(8)]) for name in ("auto", "random"))
    assert auto > random + 0.03

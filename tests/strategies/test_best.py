"""``maximize`` and ``minimize``: the rules that they keep, and that they find the best rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

import gbald
from gbald import Budget
from gbald._model import Surrogate, surrogate
from gbald._model.similarity import TanimotoKernel
from gbald.kernels import open_points
from gbald.strategies import _arguments
from gbald.strategies._best import batch, values

RNG = np.random.default_rng(0)
N = 400
X = RNG.uniform(size=(N, 4))
Y = -np.square(X[:, :2] - 0.7).sum(axis=1)
COUNTS = RNG.poisson(0.4, (N, 40)).astype(np.uint8)
POTENCY = COUNTS[:, :6] @ np.array([3, 2.5, 2, 1.5, -1, -2]) + RNG.normal(0, 0.1, N)
FIRST = np.arange(30)
METRICS = ["euclidean", "cosine", "manhattan", "hamming", "tanimoto"]


def pick(rows=X, n=10, labels=Y[FIRST], **options):
    known = {"labeled": np.arange(len(labels)), "strategy": "maximize"} | options
    return gbald.select(rows, n, labels=labels, task="regression", **known)


def search(rows, measured, rounds=3, **options):
    done = FIRST
    for _ in range(rounds):
        done = np.r_[done, pick(rows, 10, measured[done], labeled=done, **options)]
    return done


def found(truth, done):
    """How many of the ten best rows were measured. Sixty random rows hold 1.5 on average."""
    return np.isin(np.argsort(-truth)[:10], done).sum()


@pytest.mark.parametrize("metric", METRICS)
def test_it_finds_the_best_rows_under_every_metric(metric):
    assert found(POTENCY, search(COUNTS, POTENCY, metric=metric)) >= 5


def test_a_table_with_mixed_columns_and_gaps():
    colours = np.random.default_rng(1).choice(["red", "green", "blue"], N)
    frame = pd.DataFrame({"a": 1000 * X[:, 0], "b": X[:, 1], "colour": colours, "c": X[:, 2]})
    frame.loc[::9, "c"] = np.nan
    truth = Y + 0.2 * (colours == "green")
    assert found(truth, search(frame, truth)) >= 8


def test_wide_sparse_rows():
    wide = sparse.hstack([sparse.csr_matrix(COUNTS), sparse.csr_matrix((N, 5_000))]).tocsr()
    assert found(POTENCY, search(wide, POTENCY)) >= 6


def test_minimize_mirrors_maximize_and_neither_minds_the_order_or_the_unit():
    expected = pick()
    assert pick(labels=-Y[FIRST], strategy="minimize") == expected
    assert pick(labels=Y[FIRST[::-1]], labeled=FIRST[::-1]) == expected
    assert list(pick(labels=1e9 + 1e6 * Y[FIRST])) == list(expected)
    assert pick(n_threads=1) == pick(n_threads=3) == expected


@pytest.mark.parametrize("labels", [[], [2.5], [2.5] * 8, [None, np.nan, np.inf]])
def test_it_covers_the_pool_until_two_values_differ(labels):
    picks = pick(labels=labels)
    assert picks.info["cold_start"]
    assert picks == gbald.select(X, 10, labeled=range(len(labels)), task="regression")


@pytest.mark.parametrize("failure", [None, np.nan, np.inf, -np.inf, pd.NA, "", "NA", "#N/A", -999])
def test_a_failed_measurement_is_not_picked_again(failure):
    best = pick()[0]
    labels, labeled = [*Y[FIRST].tolist(), failure], [*FIRST, best]
    options = {"missing_label": -999} if isinstance(failure, int) else {}
    picks = pick(labels=labels, labeled=labeled, **options)
    assert best not in list(picks)
    assert found(Y, picks) >= 4


def test_in_a_whole_column_a_gap_is_unmeasured_and_an_infinity_has_failed():
    column = np.r_[Y[:5], np.inf, np.nan, np.nan]
    with pytest.warns(UserWarning, match="only 2 rows are left"):
        assert sorted(pick(X[:8], 3, column, labeled=None)) == [6, 7]


def test_a_column_read_as_text_because_of_a_failure_gives_the_picks_of_its_numbers():
    written = pd.Series([*map(str, Y[:30]), "failed", *[None] * (len(X) - 31)])
    numbers = np.r_[Y[:30], np.inf, np.full(len(X) - 31, np.nan)]
    assert list(pick(X, 10, written, labeled=None)) == list(pick(X, 10, numbers, labeled=None))


def test_a_region_where_measurements_fail_is_left():
    truth = X[:, 0] + X[:, 1]
    measured = np.where(X[:, 1] > 0.7, np.nan, truth)
    done = search(X, measured, rounds=4)
    assert np.isnan(measured[done[-20:]]).sum() <= 8
    assert found(np.nan_to_num(measured), done) >= 7


def test_failures_at_random_do_not_steer_it():
    assert found(Y, search(X, np.where(np.random.default_rng(1).random(N) < 0.2, np.nan, Y))) >= 9


@pytest.mark.parametrize("wild", [1e12, -1e12])
def test_one_wild_value(wild):
    assert found(Y, search(X, np.r_[wild, Y[1:]])) >= 9


def test_one_real_find_among_noise_is_followed_up():
    peak = 1000 * np.exp(-200 * np.square(X[:, :2] - X[3, :2]).sum(axis=1))
    truth = peak + np.random.default_rng(0).normal(size=N)
    truth[:3], truth[4:30] = truth[:3].clip(-2, 2), truth[4:30].clip(-2, 2)
    assert found(truth, search(X[:, :2], truth)) >= 7


def test_values_that_span_many_orders_of_magnitude():
    assert found(Y, search(X, np.exp(60 * Y))) >= 9
    assert found(Y, search(X, np.exp(-60 * Y), strategy="minimize")) >= 9


def test_nearly_all_values_tie():
    hits = (Y > -0.03) * 1.0
    assert 1 <= hits[FIRST].sum() <= 4
    assert hits[search(X, hits)].sum() >= 0.5 * hits.sum()


@pytest.mark.parametrize("model", [None, Ridge()])
def test_a_batch_has_no_near_copies_and_few_repeats(model):
    original = np.tile(np.arange(100), 12)
    rows = X[original] + np.random.default_rng(1).normal(0, 1e-3, (len(original), 4))
    picks = pick(rows, 12, model=model)
    assert len(set(original[picks])) == 12
    assert (original[picks] < len(FIRST)).sum() <= 3
    later = pick(rows, 12, pending=picks, model=model)
    assert not set(original[picks]) & set(original[later])


def test_a_pool_with_hundreds_of_near_copies_of_its_best_row():
    clump = X[Y.argmax()] + np.random.default_rng(1).normal(0, 1e-3, (250, 4))
    assert (pick(np.r_[X, clump], 20, Y[:150]).indices >= N).sum() <= 1


def test_copies_fill_a_batch_when_nothing_else_is_left():
    rows = np.tile(X[:3], (10, 1))
    assert sorted(pick(rows, 28, [1.0, 2.0])) == list(range(2, 30))
    assert len(pick(np.ones((9, 2)), 5, [1.0, 2.0], metric="tanimoto")) == 5


def test_neighbours_on_a_fine_grid_are_not_copies():
    grid = np.random.default_rng(1).permutation(np.linspace(0, 1, 1000))[:, None]
    truth = -np.square(grid[:, 0] - 0.37)
    assert found(truth, search(grid, truth, rounds=4)) >= 8


def test_pending_rows_count_as_earlier_picks():
    whole = pick(n=10)
    assert list(pick(n=6, pending=whole[:4])) == list(whole[4:])
    offered = np.arange(200, 260)
    assert set(pick(candidates=offered)) <= set(offered)


def test_picks_equal_a_slow_gaussian_process():
    rows, known = open_points(COUNTS, "tanimoto"), list(FIRST)
    targets = values.rank_scores(POTENCY[FIRST], rows.metric)
    process = Surrogate(rows, FIRST, targets, 0)
    settings, sums = process.kernel, COUNTS.sum(axis=1)
    assert isinstance(settings, TanimotoKernel)
    gaps = cdist(COUNTS, COUNTS, "cityblock")
    similarity = (sums + sums[:, None] - gaps) / (sums + sums[:, None] + gaps)
    angles = np.clip(0.4 * (sums - settings.mean_sum) / settings.deviation, -np.pi / 2, np.pi / 2)
    kernel = 0.75 * similarity + 0.25 * np.cos(angles - angles[:, None])

    def solve(matrix, right):
        return np.linalg.solve(
            matrix[np.ix_(known, known)] + process.noise * np.eye(len(known)), right
        )

    means = (kernel + 1)[:, known] @ solve(kernel + 1, targets)
    picks = pick(COUNTS, 8, POTENCY[FIRST], metric="tanimoto")
    for row, score in zip(picks, picks.scores, strict=True):
        variances = 1 - (kernel[known] * solve(kernel, kernel[known])).sum(axis=0)
        bounds = means + values.OPTIMISM * process.amplitude * np.sqrt(variances)
        bounds[known] = -np.inf
        assert (row, score) == (bounds.argmax(), pytest.approx(bounds.max(), rel=1e-4))
        known.append(row)


def test_a_users_model_ranks_the_rows():
    predicted = Ridge().fit(X[FIRST], Y[FIRST]).predict(X[30:])
    assert list(pick(n=3, model=Ridge())) == list(30 + np.argsort(-predicted)[:3])
    assert pick(n=1, model=Ridge(), strategy="minimize")[0] == 30 + predicted.argmin()


@pytest.mark.parametrize(
    "options",
    [
        {"weights": np.ones(N)},
        {"uncertainty": np.ones(N)},
        {"target": X[:3]},
        {"probs": np.full((N, 2), 0.5)},
        {"prior": np.full((N, 2), 0.5)},
    ],
    ids=lambda options: next(iter(options)),
)
def test_what_it_cannot_use_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pick(**options)


@pytest.fixture
def small_limits(monkeypatch):
    """A pool of 400 rows is then screened, and 120 measurements are too many for an exact fit."""
    for module, name, value in [
        (batch, "SCREENED_ROWS", 60),
        (batch, "LEAST_SHORTLIST", 20),
        (batch, "MOST_CONDITIONS", 6),
        (surrogate, "ROUGH_CENTRES", 24),
        (surrogate, "MOST_CENTRES", 60),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("metric", ["euclidean", "tanimoto"])
def test_large_pools_and_many_measurements_in_every_form(metric, tmp_path, monkeypatch):
    da, torch = pytest.importorskip("dask.array"), pytest.importorskip("torch")
    labels = np.where(COUNTS[:120, 9] > 0, np.nan, POTENCY[:120])
    expected = pick(COUNTS, 12, labels, metric=metric)
    assert POTENCY[expected].mean() > np.quantile(POTENCY, 0.8)
    np.save(tmp_path / "pool.npy", COUNTS)
    monkeypatch.setattr(_arguments, "MAX_DENSIFIED_CELLS", 100)
    for form in [
        gbald.open_source(tmp_path / "pool.npy"),
        da.from_array(COUNTS, (70, 40)),
        sparse.csr_matrix(COUNTS.astype(np.float64)),
        torch.tensor(COUNTS),
    ]:
        picks = pick(form, 12, labels, metric=metric)
        assert list(picks) == list(expected)
        assert picks.info.get("passes", 0) <= 4


@pytest.mark.usefixtures("small_limits")
def test_a_budget_reaches_a_poor_group_and_prefers_cheap_rows():
    is_poor = np.quantile(Y, 0.1) > Y
    picks = pick(n=Budget(10, groups=is_poor, at_least={True: 3}))
    assert is_poor[picks].sum() == 3
    costs = np.where(np.arange(N) % 2, 1, 30)
    picks = pick(n=Budget(costs=costs, total=32))
    assert len(picks) == costs[picks].sum() == 32
    assert Y[picks].mean() > np.quantile(Y, 0.7)


def test_with_many_measurements_it_still_tells_the_very_best_rows_apart():
    rng = np.random.default_rng(0)
    rows = rng.random((5_000, 6))
    truth = np.sin(5 * rows[:, 0]) + rows[:, 1] * rows[:, 2]
    picks = pick(rows, 20, truth[:1_000] + rng.normal(0, 0.05, 1_000))
    assert (truth[picks] > np.quantile(truth, 0.99)).sum() >= 19


def test_a_forgotten_task_is_named():
    with pytest.raises(ValueError, match="pass task='regression'"):
        gbald.select(X, 3, strategy="maximize")


def test_memory_does_not_grow_as_rows_times_measurements():
    rows = np.random.default_rng(1).integers(0, 3, (80_000, 16), np.uint8)
    labels = rows[:400].sum(axis=1) + np.random.default_rng(1).random(400)
    pick(rows[:500], 5, labels, metric="tanimoto")  # Imports are not counted.
    tracemalloc.start()
    pick(rows, 5, labels, metric="tanimoto")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * len(labels) * 8 / 3

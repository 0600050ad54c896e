"""No call breaks a budget, and the searches equal slow greedy ones that keep to it."""

import itertools
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gbald
from gbald import Budget, Selection
from gbald.strategies import MaxHerding, resolve
from reference import geometry
from reference.budgets import limits_that_can_be_met, random_limits

NAMES = gbald.strategy_names()
KEEPING = [name for name in NAMES if "budget" in resolve(name).takes]
N = 40
X = np.random.default_rng(0).normal(size=(N, 3))
LABELED = [0, 1, 2, 3]
FREE = list(range(4, N))


def cases(count, most_picks=9):
    for seed in range(count):
        yield limits_that_can_be_met(np.random.default_rng(seed), N, most_picks, FREE)


def assert_spent(limits, picks, free):
    picks = list(picks)
    assert set(picks) <= set(free)
    assert len(set(picks)) == len(picks)
    assert limits.are_kept_by(picks)
    assert not limits.fitting(picks, free)


def test_a_budget_is_refused_exactly_when_no_set_of_rows_meets_it():
    refusals = 0
    for seed in range(200):
        limits = random_limits(np.random.default_rng(seed), 7, 6)
        is_exact = limits.total is None and limits.n is not None
        sizes = [limits.n] if is_exact else range(1, 8)
        sets = itertools.chain(*(itertools.combinations(range(7), size) for size in sizes))
        if any(map(limits.are_kept_by, sets)):
            assert_spent(limits, gbald.k_centers(X[:7], limits.budget()), range(7))
            continue
        refusals += 1
        with pytest.raises(ValueError, match="the budget cannot be met: "):
            gbald.k_centers(X[:7], limits.budget())
    assert 30 < refusals < 170


@pytest.mark.parametrize("name", KEEPING)
def test_every_strategy_spends_its_budget_and_never_breaks_it(name):
    task = "classification" if "classification" in resolve(name).tasks else "regression"
    for step, limits in enumerate(cases(6)):
        known = {"labeled": LABELED, "labels": [0, 1, 0, 1]} if step % 2 else {"pending": LABELED}
        picks = gbald.select(X, limits.budget(), strategy=name, task=task, **known)
        assert_spent(limits, picks, FREE)


@pytest.mark.parametrize(
    "options",
    [
        {"task": "regression", "labels": [0.5, 1.0, 3.0, 2.0]},
        {"task": "multilabel", "labels": [[0, 1], [1, 1], [1, 0], [0, 0]]},
        {"metric": "manhattan"},
        {"target": X[:2] + 0.1},
    ],
    ids=["regression", "tags", "manhattan", "target"],
)
def test_auto_keeps_to_a_budget_among_candidates_that_have_copies(options):
    for seed in range(8):
        limits = limits_that_can_be_met(np.random.default_rng(seed), N, 12, FREE[:30])
        picks = gbald.select(
            X.round(), limits.budget(), labeled=LABELED, candidates=FREE[:30], **options
        )
        assert_spent(limits, picks, FREE[:30])


def test_k_centers_equals_a_slow_greedy(backend):
    distances = np.sqrt(geometry.squared_distances(X, X))
    for limits in cases(20):
        expected = limits.greedy(lambda picks: distances[LABELED + picks].min(axis=0), FREE)
        assert list(gbald.k_centers(X, limits.budget(), labeled=LABELED)) == expected


def test_coverage_equals_a_slow_greedy(backend):
    closeness = -geometry.squared_distances(X, X)
    kernels, weights = geometry.kernel_matrix(X, "gaussian", 1.5), np.ones(N)
    for limits in cases(12):
        for similar, found in [
            (closeness, gbald.facility_location(X, limits.budget(), labeled=LABELED)),
            (
                kernels,
                gbald.select(
                    X, limits.budget(), labeled=LABELED, strategy=MaxHerding(bandwidth=1.5)
                ),
            ),
        ]:

            def gains(picks, similar=similar):
                return geometry.coverage_gains(similar, weights, LABELED + picks)

            # Two rows that cover only each other tie, so each step is compared by its value.
            divisors = 1 if limits.total is None else np.maximum(limits.costs, 1e-30)
            assert_spent(limits, found, FREE)
            for step, pick in enumerate(found):
                earlier = list(found[:step])
                values, rows = gains(earlier) / divisors, limits.fitting(earlier, FREE)
                assert values[pick] == pytest.approx(values[rows].max(), rel=1e-5)
                assert found.scores[step] == pytest.approx(gains(earlier)[pick], rel=1e-4)


def test_rankings_equal_a_slow_greedy(monkeypatch):
    monkeypatch.setattr("gbald.kernels.allowance._FIRST_RANKS", 2)
    probs = np.random.default_rng(1).dirichlet([1, 1, 1], N)
    for name, per_cost in [("margin", True), ("random", False)]:
        everyone = gbald.select(X, N, probs=probs, strategy=name)
        scores = everyone.scores[np.argsort(everyone.indices)]
        for limits in cases(12):
            found = gbald.select(X, limits.budget(), pending=LABELED, probs=probs, strategy=name)
            assert list(found) == limits.greedy(lambda _, scores=scores: scores, FREE, per_cost)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_kernels_keep_to_a_budget_with_nothing_labelled(metric):
    for seed in range(10):
        limits = limits_that_can_be_met(np.random.default_rng(seed), N, 9, range(N))
        for kernel in (gbald.k_centers, gbald.facility_location):
            assert_spent(limits, kernel(X, limits.budget(), metric=metric), range(N))


@pytest.mark.parametrize("call", [gbald.select, gbald.k_centers, gbald.facility_location])
def test_limits_that_are_never_reached_change_no_pick(call):
    loose = Budget(8, costs=np.full(N, 4), total=1000, groups=np.arange(N) % 2, at_most=8)
    assert list(call(X, loose)) == list(call(X, Budget(8))) == list(call(X, 8))


@pytest.fixture(scope="module")
def large():
    """A pool that is sampled. Its last 60 rows are a group that lies apart in three clusters."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(30_000, 4))
    rows[-60:] = rows[-60:] / 20 + 5 * np.eye(4)[np.arange(60) % 3]
    return rows, np.arange(len(rows)) >= len(rows) - 60


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_sample_reaches_rare_groups_and_cheap_rows(large, task):
    rows, is_rare = large
    picks = gbald.select(rows, Budget(20, groups=is_rare, at_least={True: 6}), task=task)
    rare = picks.indices[is_rare[picks]]
    assert len(rare) >= 6
    assert set(rare % 3) == {0, 1, 2}
    costs = np.where(np.arange(len(rows)) % 1000 == 0, 1, 100)
    picks = gbald.select(rows, Budget(costs=costs, total=20), task=task)
    assert len(picks) == 20
    assert (picks.scores > 0).mean() > 0.8  # The search chose them, and not the filling after it.


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (gbald.select, {}),
        (gbald.select, {"task": "regression"}),
        (gbald.k_centers, {}),
        (gbald.facility_location, {}),
    ],
)
def test_large_batches_keep_to_a_budget_at_every_thread_count(large, call, options):
    rows, is_rare = large
    costs = np.random.default_rng(1).integers(1, 4, len(rows))
    budget = Budget(costs=costs, total=400, groups=is_rare, at_least=30)
    one, three = (call(rows, budget, n_threads=count, **options) for count in (1, 3))
    assert one == three
    assert costs[one].sum() == 400
    assert is_rare[one].sum() >= 30


@pytest.mark.parametrize("call", [gbald.select, gbald.facility_location])
def test_rows_of_weight_0_come_last(call):
    weights = np.arange(N) % 4 == 0
    assert weights[call(X, 10, weights=weights)].all()
    assert weights[call(X, 14, weights=weights)].tolist() == [True] * 10 + [False] * 4
    with pytest.warns(UserWarning, match="only rows of weight 0 fit"):
        assert not len(call(X, Budget(costs=1 + 4 * weights, total=4), weights=weights))
    # They are cheaper, but neither a group's quota nor the money left over goes to them.
    budget = Budget(costs=1 + 4 * weights, total=23, groups=np.arange(N) < 8, at_least={True: 2})
    assert weights[call(X, budget, weights=weights)].tolist() == [True] * 4
    picks = call(X, Budget(5, groups=np.arange(N) < 8, at_least={True: 3}), weights=weights)
    assert weights[picks].tolist() == [True] * 4 + [False]
    budget = Budget(costs=1 + 4 * weights, total=24, groups=np.arange(N) < 8, at_least={True: 3})
    assert weights[call(X, budget, weights=weights)].tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("cost", "total", "count"),
    [(0.1, 0.3, 3), (0.1, 1.0, 10), (0.1, 0.2999999, 2), (10**12, 3 * 10**12 - 1, 2), (0, 0, N)],
)
def test_only_rounding_is_forgiven(cost, total, count):
    assert len(gbald.k_centers(X, Budget(costs=[cost] * N, total=total))) == count


NAMED = ["a", "b", None, "b"] * (N // 4)


@pytest.mark.parametrize(
    "groups",
    [
        NAMED,
        [np.nan if name is None else name for name in NAMED],
        pd.Series(NAMED, dtype="string"),
        pd.Series(NAMED, dtype="category"),
        pd.Categorical(NAMED, ["b", "unused", "a"]),
        pa.array(NAMED),
        pa.chunked_array([NAMED]).dictionary_encode(),
    ],
    ids=lambda groups: type(groups).__name__,
)
def test_groups_in_any_form_and_missing_ones(groups):
    picks = gbald.k_centers(X, Budget(groups=groups, at_most=pd.Series({"a": 1, "b": 2, None: 3})))
    assert sorted(str(NAMED[row]) for row in picks) == ["None"] * 3 + ["a", "b", "b"]


ONES, HALVES = np.ones(N), ["a", "b"] * (N // 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing limits"),
        ({"groups": HALVES, "at_most": {"a": 1}}, "nothing limits"),
        ({"n": 3, "costs": ONES}, "costs and total go together"),
        ({"n": 3, "groups": HALVES}, "groups goes with"),
        ({"costs": -ONES, "total": 3}, "not negative, but row 0"),
        ({"costs": [1, np.nan], "total": 3}, "row 1 is nan"),
        ({"costs": ONES[1:], "total": 3}, "costs has 39 values, but X has 40"),
        ({"costs": ONES, "total": 0.5}, "cheapest row .* costs 1, but total=0.5"),
        ({"n": 3, "groups": HALVES, "at_most": {"A": 1}}, "group 'A', but .* are 'a', 'b'"),
        ({"n": 3, "groups": HALVES, "at_least": 2}, "asks for 4 rows"),
        ({"n": 3, "groups": HALVES, "at_most": 1}, "allows only 2 rows"),
        ({"groups": HALVES, "at_least": 2, "at_most": 1}, "at_least=2, but at_most=1"),
        ({"n": 30, "groups": HALVES, "at_least": {"b": 21}}, "'b' has at_least=21, but only 20"),
        ({"costs": ONES, "total": 3, "groups": HALVES, "at_least": 2}, "cost 4, but total=3"),
    ],
)
def test_a_refusal_gives_its_reason(options, message):
    with pytest.raises(ValueError, match=message):
        gbald.select(X, Budget(**options))


def test_a_budget_cannot_be_changed_after_it_is_checked():
    X, costs = np.random.default_rng(0).normal(size=(20, 3)), np.ones(20)
    budget = Budget(costs=costs, total=3, groups=np.arange(20) % 2, at_most=5)
    costs[:] = 0
    with pytest.raises(AttributeError):
        budget.at_most = 1
    assert len(gbald.select(X, budget)) == 3
    assert len(gbald.select(X, pickle.loads(pickle.dumps(budget)))) == 3


def test_costs_in_another_order_than_the_frame_are_refused():
    frame = pd.DataFrame(X)
    for call in (gbald.select, gbald.k_centers, gbald.facility_location):
        with pytest.raises(ValueError, match="costs has the index of X in another order"):
            call(frame, Budget(costs=frame[0].abs().sort_values(), total=3))


@dataclass
class Fixed:
    rows: list

    def select(self, pool, n):
        return Selection(self.rows, np.zeros(len(self.rows)))


class Declared(Fixed):
    takes = ("budget",)


def test_a_strategy_that_does_not_declare_a_budget_refuses_it():
    for strategy in [*(set(NAMES) - set(KEEPING)), Fixed([0])]:
        task = getattr(resolve(strategy), "tasks", ["classification"])[0]
        with pytest.raises(ValueError, match="cannot keep to a budget"):
            gbald.select(X, Budget(costs=ONES, total=3), strategy=strategy, task=task)
    assert list(gbald.select(X, Budget(1), strategy=Fixed([5]))) == [5]


def test_a_users_strategy_is_held_to_the_budget():
    budget = Budget(costs=np.arange(N), total=6, groups=HALVES, at_least={"b": 1})
    assert list(gbald.select(X, budget, strategy=Declared([2, 3]))) == [2, 3]
    for rows, message in [([3, 4], "row 4 does not fit"), ([0, 2], "fewer picks than")]:
        with pytest.raises(ValueError, match=f"Declared broke the budget: .*{message}"):
            gbald.select(X, budget, strategy=Declared(rows))

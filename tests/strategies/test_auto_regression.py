"""``auto``'s picks for a regression."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.metrics.pairwise import rbf_kernel

import gbald
from gbald.kernels import open_points
from gbald.strategies._auto.regression import reduce_variance
from gbald.strategies._auto.spread import spread

X = np.random.default_rng(0).uniform(-1, 1, size=(600, 6))
Y = np.sin(4 * X[:, 0])
KNOWN = {"labeled": np.arange(40), "labels": Y[:40], "task": "regression"}


def test_the_first_steps_are_those_of_lcmd():
    found = spread(open_points(X), 12, np.arange(3), np.arange(3, 600), np.ones(600), 0)
    assert list(found) == list(gbald.select(X, 12, labeled=range(3), strategy="lcmd"))


def test_each_pick_takes_most_off_the_weighted_variances():
    covariance, weights, noise = rbf_kernel(X[:50], gamma=0.3), np.linspace(0.2, 2, 50), 0.05
    picks, gains = reduce_variance(covariance, weights, noise, 8)

    def total(rows):
        known = covariance[np.ix_(rows, rows)] + noise * np.eye(len(rows))
        explained = covariance[:, rows] @ np.linalg.solve(known, covariance[rows])
        return weights @ (covariance - explained).diagonal()

    for step, pick in enumerate(picks):
        earlier = picks[:step].tolist()
        totals = {row: total([*earlier, row]) for row in range(50) if row not in earlier}
        assert pick == min(totals, key=totals.get)
        assert gains[step] == pytest.approx(total(earlier) - totals[pick])


def test_a_wild_label_hardly_changes_the_picks():
    def widest_gap(labels):
        picks = gbald.select(X, 40, labeled=range(40), labels=labels, task="regression")
        return np.diff(np.sort(np.r_[-1, X[np.r_[:40, picks.indices], 0], 1])).max()

    wild = np.r_[1e4, Y[1:40]]
    assert widest_gap(wild) < 1.5 * widest_gap(Y[:40])


def test_a_large_batch_is_spread_out_too():
    assert len(set(gbald.select(X, 300, **KNOWN)) - set(range(40))) == 300


def test_picks_fill_the_gaps_in_the_column_that_matters():
    def widest_gap(picks):
        return np.diff(np.sort(np.r_[-1, X[np.r_[:40, picks.indices], 0], 1])).max()

    blind = gbald.select(X, 40, labeled=range(40), task="regression")
    informed = gbald.select(X, 40, **KNOWN)
    assert widest_gap(informed) < 0.8 * widest_gap(blind)
    assert (blind.info["used_model"], informed.info["used_model"]) == (False, True)
    assert gbald.select(X, 40, **KNOWN, model=DummyRegressor()) != informed


def test_strays_copies_and_rows_of_no_weight_come_last():
    x = np.r_[X[:100], X[:100], 50 * X[100:103]]
    picks = gbald.select(x, len(x), task="regression").indices
    assert sorted(picks[:100]) == list(range(100))
    assert len(set(picks)) == len(x)
    assert (X[gbald.select(X, 20, **KNOWN, weights=X[:, 1] > 0)][:, 1] > 0).all()


@pytest.mark.parametrize("x", [X[:4], np.ones((20, 2)), sparse.eye(12, 2000, format="csr")])
def test_the_smallest_pools(x):
    picks = gbald.select(x, 2, labeled=[0, 1], labels=[0.5, 2.5], task="regression")
    assert len(set(picks) - {0, 1}) == 2


def test_units_order_and_storage_change_nothing(tmp_path):
    x = np.round(X * 64)
    expected = list(gbald.select(x, 30, **KNOWN))
    np.save(tmp_path / "x.npy", 4 * x + 1024)
    turned = KNOWN | {"labeled": np.arange(40)[::-1], "labels": 8 * Y[:40][::-1]}
    assert list(gbald.select(gbald.open_source(tmp_path / "x.npy"), 30, **turned)) == expected


def test_another_back_end_picks_as_many(backend):
    assert len(set(gbald.select(X, 30, pending=[50], **KNOWN)) - {50, *range(40)}) == 30

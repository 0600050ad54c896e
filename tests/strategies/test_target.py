"""With ``target=``, the picks are rows like the target's, whatever form the pool has."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbald
from gbald.strategies import resolve

RNG = np.random.default_rng(0)
PROTOTYPES = RNG.random((6, 60)) < 0.3
KINDS = np.arange(600) % 6
WANTED = [1, 4]


def bits(kinds):
    return (PROTOTYPES[kinds] ^ (RNG.random((len(kinds), 60)) < 0.05)).astype(np.float32)


X, Q = bits(KINDS), bits(np.repeat(WANTED, 10))


def assert_serves_the_target(picks, n=12):
    assert len(picks) == n
    assert set(KINDS[picks]) == set(WANTED)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "hamming", "tanimoto"])
def test_every_metric_cold_and_with_labels(metric):
    assert_serves_the_target(gbald.select(X, 12, target=Q, metric=metric))
    known = {"labeled": range(12), "labels": KINDS[:12]}
    assert_serves_the_target(gbald.select(X, 12, target=Q, metric=metric, **known))


@pytest.mark.parametrize(
    ("task", "labels"), [("regression", X[:12, :9].sum(axis=1)), ("multilabel", X[:12, :3] > 0)]
)
def test_other_tasks(task, labels):
    picks = gbald.select(X, 12, target=Q, task=task, labeled=range(12), labels=labels)
    assert_serves_the_target(picks)


def test_one_row_is_a_target_and_weights_still_count():
    weights = np.arange(len(X)) >= 300
    picks = gbald.select(X, 20, target=Q[0], weights=weights)
    assert set(KINDS[picks]) == {WANTED[0]}
    assert weights[picks].all()


def test_a_column_in_large_units_does_not_decide():
    def with_noise(rows):
        return np.c_[rows, 1e4 * RNG.normal(size=len(rows))]

    assert_serves_the_target(gbald.select(with_noise(X), 12, target=with_noise(Q)))


def test_copies_do_not_use_up_the_votes():
    copies = np.repeat(X, 20, axis=0)[:4000]
    picks = gbald.select(copies, 12, target=Q[[0, -1]]).indices // 20
    assert_serves_the_target(np.unique(picks))


def test_a_group_that_the_target_ignores_gives_its_likest_rows():
    mixed = np.r_[X, 0.4 * bits(KINDS[:60]) + 0.6 * bits(np.zeros(60, int))]
    budget = gbald.Budget(16, groups=np.arange(660) >= 600, at_least={True: 4})
    picks = gbald.select(mixed, budget, target=Q).indices
    assert (picks >= 600).sum() == 4
    assert_serves_the_target(picks % 600, 16)


@pytest.mark.parametrize("empty_columns", [0, 2000])
def test_sparse_rows_of_which_some_are_empty(empty_columns):
    def widened(rows):
        return sparse.hstack(
            [sparse.csr_matrix(rows), sparse.csr_matrix((len(rows), empty_columns))]
        ).tocsr()

    pool = widened(np.r_[X, np.zeros((20, 60))])
    for target in (widened(Q), widened(Q).toarray()):
        assert_serves_the_target(gbald.select(pool, 12, target=target))
    with pytest.raises(ValueError, match=f"target has 59 columns, but X has {pool.shape[1]}"):
        gbald.select(pool, 12, target=sparse.csr_matrix(Q[:, 1:]))


def test_a_table_is_matched_by_the_names_of_its_columns():
    names = [f"bit {column}" for column in range(60)]
    pool, target = pd.DataFrame(X, columns=names), pd.DataFrame(Q, columns=names)
    assert_serves_the_target(gbald.select(pool, 12, target=target[names[::-1]]))
    with pytest.raises(ValueError, match=r"target cannot be read as X was: .* no column 'bit 0'"):
        gbald.select(pool, 12, target=target[names[1:]])


def test_texts_in_a_list_a_column_or_a_table():
    def texts(rows):
        return [" ".join(f"word{column}" for column in np.flatnonzero(row)) for row in rows]

    pool, wanted = pd.DataFrame({"text": texts(X)}), texts(Q)
    for target in (wanted, np.array(wanted), pd.Series(wanted), pd.DataFrame({"text": wanted})):
        assert_serves_the_target(gbald.select(pool, 12, target=target))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (Q[:, 1:], "target has 59 columns, but X has 60"),
        (Q[:0], "target has no rows"),
        ([], "target has no rows"),
        (Q * np.nan, "target has NaN in row 0"),
        (["some text"], "target"),
    ],
)
def test_a_bad_target_is_refused(target, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gbald.select(X, 3, target=target)


def test_the_other_strategies_refuse_a_target():
    for name in set(gbald.strategy_names()) - {"auto"}:
        with pytest.raises(ValueError, match="does not use target"):
            gbald.select(X, 3, target=Q, strategy=name, task=resolve(name).tasks[0])

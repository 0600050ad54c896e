"""New rows that are spelt, scaled or laid out unlike a model's pool are matched or refused."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gbald._features import as_features, like

SIZE = 60
NUMBERS = np.random.default_rng(0).normal(size=(SIZE, 2))


def fitted(**columns):
    return as_features(pa.table({"x": NUMBERS[:, 0], **columns}))


def new(recipe, **columns):
    size = len(next(iter(columns.values())))
    return like(recipe, pa.table({"x": NUMBERS[:size, 0], **columns}))


@pytest.mark.parametrize(
    ("levels", "rewritten"),
    [
        (["01", "02", "A4"], [1, 2]),
        (["01", "02", "A4"], ["1.0", "2.0"]),
        ([True, False, None], [1.0, 0.0]),
        (["yes", "no", "maybe"], [True, False]),
        (["New  York", "Oslo", "Rome"], ["NEW YORK", "oslo"]),
    ],
)
def test_levels_that_a_program_has_rewritten_are_matched(levels, rewritten):
    X, recipe = fitted(kind=levels * 20)
    np.testing.assert_array_equal(new(recipe, kind=rewritten), X[:2])


def test_levels_that_most_rows_spell_otherwise_are_refused():
    _, recipe = fitted(sex=["female", "male"] * 30)
    with pytest.raises(ValueError, match=r"no level 'f', 'm' of 'sex'.*'female', 'male'"):
        new(recipe, sex=["F", "M"] * 5)
    assert not new(recipe, sex=[""] * 10)[:, 1:].any()
    with pytest.warns(UserWarning, match="no level 'other' of 'sex', so it predicts 2 rows"):
        new(recipe, sex=["other"] * 2 + ["male"] * 8)


def test_a_level_that_two_of_the_models_could_be_is_neither():
    _, recipe = fitted(kind=["01", "001", "A4"] * 20)
    with pytest.warns(UserWarning, match="no level '1'"):
        assert not new(recipe, kind=[1])[:, 1:].any()


def test_rare_levels_are_no_surprise_where_the_pool_had_them():
    towns = [f"town {row % 100}" for row in range(400)]
    X, recipe = as_features(table := pa.table({"x": np.arange(400) / 7, "town": towns}))
    np.testing.assert_array_equal(like(recipe, table), X)


def test_numbers_in_another_unit_are_refused_but_not_the_pools_own_outliers():
    spend = np.r_[np.full(5, 1e6), np.arange(1995) / 7]
    X, recipe = as_features(table := pa.table({"spend": spend, "plan": ["a", "b"] * 1000}))
    np.testing.assert_array_equal(like(recipe, table[:5]), X[:5])
    with pytest.raises(ValueError, match=r"'spend' is far from the pool's values.*unit"):
        like(recipe, pa.table({"spend": spend[:5] * 100, "plan": ["a"] * 5}))


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, lambda rows: rows[:1]])
def test_a_tables_own_numbers_are_refused_even_if_they_are_as_wide_as_its_features(convert):
    columns = {"id": np.arange(SIZE) + 2, "age": 45 + 12 * NUMBERS[:, 0], "on": NUMBERS[:, 1] > 0}
    X, recipe = as_features(pa.table(columns))
    own = np.column_stack(list(columns.values()))
    assert own.shape == X.shape
    np.testing.assert_array_equal(like(recipe, convert(X)), convert(X))
    with pytest.raises(ValueError, match="takes a table of 'age', 'on'"):
        like(recipe, convert(own))


def test_a_folder_of_several_splits_is_not_predicted_in_part(tmp_path):
    _, recipe = fitted(y=NUMBERS[:, 1])
    for split in ("train", "test"):
        pq.write_table(pa.table({"x": [0.5], "y": [1.5]}), tmp_path / f"{split}-0.parquet")
    with pytest.raises(ValueError, match="several splits"):
        like(recipe, tmp_path)

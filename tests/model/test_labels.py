"""Labels of the three tasks, in the forms that people hold them."""

import numpy as np
import pytest

from gbald._tasks import MULTILABEL, REGRESSION, admit_labels, as_labels, as_task


def test_classes_keep_the_callers_order_and_lose_repeats():
    labels = as_labels([4, 1, 4, 2], ["b", "a", "b", "c"], 5, classes=["c", "b", "a", "d"])
    assert labels.rows.tolist() == [4, 1, 2]
    assert labels.codes.tolist() == [1, 2, 0]
    assert labels.targets().tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0]]
    assert labels.take(np.array([1])).classes.tolist() == ["c", "b", "a", "d"]


@pytest.mark.parametrize("dtype", [None, "object", "string", "category"])
def test_a_series_is_missing_where_unlabelled(dtype):
    pd = pytest.importorskip("pandas")
    series = pd.Series(["b", None, "a", np.nan], index=[9, 8, 7, 6], dtype=dtype)
    for labeled in (None, series.notna(), [0, 2]):
        labels = as_labels(labeled, series, 4)
        assert (labels.rows.tolist(), labels.values.tolist()) == ([0, 2], ["b", "a"])
    with pytest.raises(ValueError, match="no class for row 1"):
        as_labels([0, 1], series, 4)


def test_other_columns_with_gaps():
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    cells = [3, None, 1]
    for column in (cells, pa.array(cells), pd.Series(cells), pd.Series(cells, dtype="Int64")):
        assert as_labels(None, column, 3).classes.tolist() == [1, 3]
        assert as_labels(None, column, 3).classes.dtype.kind == "i"
        assert as_labels(None, column, 3, REGRESSION).values.tolist() == [3, 1]


def test_tags_as_lists_a_matrix_or_a_frame():
    pd = pytest.importorskip("pandas")
    lists, matrix = [["b"], None, [], ("a", "b")], [[0, 1], [np.nan] * 2, [0, 0], [1, 1]]
    frame = pd.DataFrame(matrix, columns=["a", "b"])
    for given in (lists, pd.Series(lists), matrix, [[0, 1], None, [0, 0], [1, 1]], frame):
        labels = as_labels(None, given, 4, MULTILABEL, None if given is frame else ["a", "b"])
        assert labels.rows.tolist() == [0, 2, 3]
        assert labels.classes.tolist() == ["a", "b"]
        assert labels.values.tolist() == [[False, True], [False, False], [True, True]]
    assert as_labels([0, 1], [[7, 2], [2, 3]], 4, MULTILABEL).classes.tolist() == [2, 3, 7]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a"], {}, "labeled names 2 rows"),
        (["a", 1], {}, "mixes strings and numbers, first at row 3"),
        (["a", float("nan")], {}, "no class for row 3"),
        ([1, np.inf], {}, "no class for row 3"),
        ([["a"], ["a", "b"]], {}, "task='multilabel'"),
        ([[0, 1], [1, 1]], {}, "task='multilabel'"),
        (["a", "z"], {"classes": ["a", "b"]}, "'z' for row 3, which is not among classes"),
        (["a", "a"], {"classes": ["a", "a"]}, "'a' twice"),
        (["a;b", "a"], {"task": "multilabel"}, "list of tags a row, but row 1 has 'a;b'"),
        (np.array([[0, 1], [2, 0]]), {"task": "multilabel"}, "0 or 1, but row 3"),
        (["1", "2"], {"task": "regression"}, "must hold numbers"),
        ([1, np.inf], {"task": "regression"}, "inf for row 3"),
        ([1, 2], {"task": "regression", "classes": [1]}, "has no classes"),
        ([1, 2], {"task": "tags"}, "task must be one of"),
    ],
)
def test_bad_labels_are_refused_with_their_row(labels, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        task = as_task(options.get("task", "classification"))
        as_labels([1, 3], labels, 5, task, options.get("classes"))


def test_measurements_never_become_classes():
    with pytest.raises(ValueError, match="task='regression'"):
        _ = as_labels([0, 1], [0.5, 2.0], 5).classes


def test_a_row_that_is_said_to_be_labelled_must_have_a_label():
    for mark in ("", "nan", "skip"):
        with pytest.raises(ValueError, match=f"no class for row 3 \\('{mark}'\\)"):
            admit_labels([1, 3], ["a", mark], 5)
    assert admit_labels([1, 3], ["a", "todo"], 5, missing_label="todo").rows.tolist() == [1]


def test_a_matrix_of_tags_can_mark_whole_rows_as_missing():
    matrix = np.array([[1, 0], [-1, -1], [0, 0]])
    assert admit_labels(None, matrix, 3, MULTILABEL, missing_label=-1).rows.tolist() == [0, 2]
    with pytest.raises(ValueError, match="must hold 0 or 1"):
        admit_labels(None, matrix, 3, MULTILABEL)


def test_codes_from_python_keep_their_leading_zeros():
    assert admit_labels(None, ["01", "1", "001"], 3).classes.tolist() == ["001", "01", "1"]

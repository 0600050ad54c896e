"""The rules that every strategy for classes keeps. test_best.py has those of the searches.

Only bad values and duplicates are tried on both back ends here. test_back_ends.py compares the two.
"""

import dataclasses
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import gbald
from gbald.strategies import resolve
from gbald.strategies._registry import REGISTRY

FOR_CLASSES = [name for name, kind in REGISTRY.items() if "classification" in kind.tasks]
pytestmark = pytest.mark.parametrize("strategy", FOR_CLASSES)

N = 60
RNG = np.random.default_rng(0)
CLASSES = np.arange(N) % 3
X = (RNG.normal(size=(N, 4)) + 3 * np.eye(4)[CLASSES]).astype(np.float32)
DRAWS = RNG.dirichlet(np.ones(3), (N, 5))
LABELED = np.array([0, 1, 2, 3, 4, 5])
KNOWN = {"labeled": LABELED, "labels": CLASSES[LABELED]}
STAGES = {
    "nothing known": {},
    "rows without labels": {"labeled": LABELED},
    "one class": {"labeled": [0, 3], "labels": ["cat", "cat"]},
    "labels": KNOWN,
    "draws alone": {"probs": DRAWS},
    "labels and draws": KNOWN | {"probs": DRAWS},
}
stages = pytest.mark.parametrize("known", STAGES.values(), ids=STAGES)


@pytest.fixture(autouse=True)
def quick_defaults(monkeypatch):
    """The two slowest strategies try less, which changes none of the rules."""
    for name, setting, value in [("reactive", "shortlist", 4), ("batch_bald", "n_samples", 200)]:
        kind, fields = REGISTRY[name], [(setting, int, value)]
        quick = dataclasses.make_dataclass(kind.__name__, fields, bases=(kind,), frozen=True)
        monkeypatch.setitem(REGISTRY, name, quick)


def checked(pool, n, strategy, **known):
    found = gbald.select(pool, n, strategy=strategy, **known)
    taken = {*known.get("labeled", []), *known.get("pending", [])}
    assert found.indices.dtype == np.int64
    assert len(found) == len(set(found)) == len(found.scores) == n
    assert set(found) <= set(known.get("candidates", range(len(pool)))) - taken
    assert np.isfinite(found.scores).all()
    return found


@stages
def test_every_batch_size(strategy, known):
    left = N - len(known.get("labeled", []))
    for n in (0, 1, np.int64(2), left):
        checked(X, n, strategy, **known)
    with pytest.warns(UserWarning, match=f"only {left} rows are left"):
        assert len(gbald.select(X, left + 1, strategy=strategy, **known)) == left


def test_tiny_and_spent_pools(strategy):
    for rows in (1, 2, 3):
        checked(X[:rows], rows, strategy)
    checked(X[:3], 1, strategy, labeled=[0, 1], labels=[4, 9])
    for pool, known in [(X[:0], {}), (X, {"labeled": range(N), "labels": CLASSES})]:
        with pytest.warns(UserWarning, match="only 0 rows are left"):
            assert len(gbald.select(pool, 1, strategy=strategy, **known)) == 0


@stages
def test_pending_rows_and_candidates(strategy, known):
    first = checked(X, 5, strategy, **known)
    checked(X, 5, strategy, pending=first.indices, **known)
    checked(X, 6, strategy, candidates=[50, 3, 9, 41, 12, 7, 33, 20], pending=[9], **known)


def test_probs_may_be_given_per_candidate(strategy):
    candidates = np.array([50, 3, 9, 41, 12, 7, 33, 20, 58, 17])
    shuffled = checked(X, 3, strategy, candidates=candidates, probs=DRAWS[candidates], **KNOWN)
    candidates.sort()
    assert shuffled == checked(
        X, 3, strategy, candidates=candidates, probs=DRAWS[candidates], **KNOWN
    )


@pytest.mark.parametrize("known", [{}, {"labeled": [0, 1], "labels": [0, 1]}], ids=["cold", "warm"])
@pytest.mark.usefixtures("backend")
def test_duplicates(strategy, known):
    checked(np.r_[[[5.0, 5.0]], np.zeros((8, 2))], 6, strategy, **known)
    checked(np.ones((20, 3)), 7, strategy, **known)
    places = np.tile([[0.0, 0.0], [0, 7], [9, 0], [20, 20]], (8, 1))
    found = checked(places, 10, strategy, **known)
    if strategy in ("auto", "gbald", "k_centers"):
        assert {row % 4 for row in [*known.get("labeled", []), *found][:4]} == {0, 1, 2, 3}


@pytest.mark.parametrize("spacing", [[0, 1, 2, 3], [0, 1, 30, 100]])
@pytest.mark.parametrize("seed", range(3))
def test_four_distant_blobs(strategy, spacing, seed):
    blobs = RNG.normal(size=(100, 3)) + 50 * np.repeat(spacing, 25)[:, None]
    found = checked(blobs, 4, strategy, seed=seed)
    if strategy in ("auto", "gbald", "k_centers"):
        assert sorted(found.indices // 25) == [0, 1, 2, 3]


def test_certain_predictions(strategy):
    logits = np.random.default_rng(0).choice([-1e4, 1e4], (N, 4, 3))
    checked(X, 8, strategy, probs=softmax(logits, axis=2), **KNOWN)
    checked(X, 8, strategy, probs=np.eye(3)[RNG.integers(3, size=(N, 4))], **KNOWN)


def test_predictions_without_draws(strategy):
    if resolve(strategy).needs == "draws":
        with pytest.raises(ValueError, match="draws"):
            gbald.select(X, 4, strategy=strategy, probs=DRAWS[:, 0], **KNOWN)
        for count in (1, 3):
            with pytest.raises(ValueError, match="draws are identical"):
                checked(X, 4, strategy, probs=DRAWS[:, :1].repeat(count, axis=1), **KNOWN)
    else:
        checked(X, 4, strategy, probs=np.eye(3)[CLASSES], **KNOWN)


def test_a_sigmoid_column_is_two_classes(strategy):
    p = DRAWS[:, :, :1]
    known = {"labeled": [0, 1], "labels": [0, 1]}
    both = np.concatenate([1 - p, p], axis=2)
    assert checked(X, 4, strategy, probs=p, **known) == checked(X, 4, strategy, probs=both, **known)


@pytest.mark.usefixtures("backend")
def test_bad_values_name_their_row(strategy):
    for value in (np.nan, np.inf):
        pool, probs = X.copy(), DRAWS.copy()
        pool[17, 2] = probs[23, 1, 0] = value
        with pytest.raises(ValueError, match=r"X has .* row 17"):
            gbald.select(pool, 2, strategy=strategy)
        with pytest.raises(ValueError, match=r"probs has .* row 23"):
            gbald.select(X, 2, strategy=strategy, probs=probs)
    with pytest.raises(ValueError, match=r"row 0; apply a softmax"):
        gbald.select(X, 2, strategy=strategy, probs=np.log(DRAWS))


@stages
def test_same_seed_same_answer(strategy, known):
    answers = []
    for n_threads in (1, 2):
        np.random.seed(n_threads)  # noqa: NPY002
        random.seed(n_threads)
        answers.append(checked(X, 7, strategy, seed=3, n_threads=n_threads, **known))
        assert np.random.random() == np.random.RandomState(n_threads).random()  # noqa: NPY002
    assert answers[0] == answers[1]


def test_calls_from_threads(strategy):
    with ThreadPoolExecutor(3) as workers:
        answers = list(workers.map(lambda _: checked(X, 5, strategy, **KNOWN), range(3)))
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_input_is_never_changed(strategy, metric):
    arrays = [X.copy(), DRAWS.copy(), LABELED.copy(), CLASSES[LABELED]]
    for array in arrays:
        array.flags.writeable = False
    pool, probs, labeled, labels = arrays
    checked(pool, 5, strategy, probs=probs, labeled=labeled, labels=labels, metric=metric)
    for array, original in zip(arrays, [X, DRAWS, LABELED, CLASSES[LABELED]], strict=True):
        np.testing.assert_array_equal(array, original)


def test_cosine_ignores_the_length_of_rows(strategy):
    lengths = 2.0 ** RNG.integers(-3, 4, (N, 1))
    answers = [checked(pool, 5, strategy, metric="cosine", **KNOWN) for pool in (X, X * lengths)]
    np.testing.assert_array_equal(*[answer.indices for answer in answers])


def test_picks_are_rows_of_the_whole_pool(strategy):
    probs = np.tile([[0.99, 0.01], [0.98, 0.02]], (N, 1, 1))
    probs[7] = [[0.95, 0.05], [0.05, 0.95]]
    found = checked(X, 1, strategy, labeled=range(5), labels=[0, 1, 0, 1, 0], probs=probs)
    if strategy in ("bald", "batch_bald", "entropy", "margin", "variation_ratio"):
        assert list(found) == [7]


def test_names_of_classes_do_not_matter(strategy):
    codes = CLASSES[LABELED]
    expected = checked(X, 5, strategy, **KNOWN)
    for names in (["cat", "dog", "owl"], [2, 4, 9]):
        labels = [names[code] for code in codes]
        assert checked(X, 5, strategy, labeled=LABELED, labels=labels) == expected
    # A model that has not met the newest class, and one that knows more classes than the labels.
    checked(X, 5, strategy, probs=DRAWS, labeled=LABELED, labels=[0, 1, 2, 3, 0, 1])
    checked(X, 5, strategy, probs=DRAWS, labeled=LABELED, labels=[0, 2, 0, 2, 0, 2])


@pytest.mark.parametrize("known", [{}, KNOWN], ids=["cold", "warm"])
def test_a_shifted_grid_gives_the_same_picks(strategy, known):
    grid = np.indices((9, 8), np.float32).reshape(2, -1).T
    answers = [checked(pool, 14, strategy, **known) for pool in (grid, grid + np.float32(1e6))]
    np.testing.assert_array_equal(*[answer.indices for answer in answers])


@pytest.mark.parametrize("scale", [1e-38, 1e37])
def test_values_near_the_ends_of_float32(strategy, scale):
    for known in ({}, KNOWN):
        checked(X * np.float32(scale), 5, strategy, **known)


def test_every_kind_of_array_gives_the_same_picks(strategy, tmp_path):
    values = np.round(4 * X).astype(np.float32)
    np.save(tmp_path / "pool.npy", values)
    forms = [
        values.tolist(),
        values.astype(np.int16),
        values.astype(np.float16),
        values.astype(">f8"),
        np.asfortranarray(values),
        np.repeat(values, 2, axis=1)[:, ::2],
        values.reshape(N, 2, 2, 1),
        sparse.csr_matrix(values),
        np.load(tmp_path / "pool.npy", mmap_mode="r"),
    ]
    expected = checked(values, 5, strategy, **KNOWN).indices
    mask = np.isin(np.arange(N), LABELED)
    for form in forms:
        found = gbald.select(form, 5, strategy=strategy, labeled=mask, labels=KNOWN["labels"])
        np.testing.assert_array_equal(found.indices, expected)


def test_the_thread_count_changes_nothing_where_there_is_work_to_share(strategy):
    rows = 600 if strategy in ("ted", "hierarchical") else 5_000
    rng = np.random.default_rng(1)
    pool = rng.normal(size=(rows, 24)).astype(np.float32)
    known = {"labeled": range(9), "labels": np.arange(9) % 3, "candidates": range(rows // 2)}
    one, three = (checked(pool, 3, strategy, n_threads=count, **known) for count in (1, 3))
    assert one == three


def test_a_subclass_is_treated_as_its_parent(strategy):
    parent = resolve(strategy)
    child = type("Child", (type(parent),), {})()
    assert checked(X, 4, child, **KNOWN) == checked(X, 4, parent, **KNOWN)
    if "weights" not in parent.takes:
        with pytest.raises(ValueError, match="Child does not use weights"):
            gbald.select(X, 4, strategy=child, weights=np.ones(N))

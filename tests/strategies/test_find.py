"""``Find``: what it starts from, how it ranks, and what it keeps out of a batch."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge

import gbald
from gbald.strategies import Find
from gbald.strategies._find import rankers

RNG = np.random.default_rng(0)
N = 400
Y = np.arange(N) % 20 == 0
DENSE = RNG.normal(size=(N, 6)) + 7 * Y[:, None] * np.eye(6)[0]
#: Every row has 20 of 3,000 words, and a positive has 8 of 20 more.
WORDS = sparse.csr_matrix(
    np.hstack([RNG.random((N, 3000)) < 20 / 3000, Y[:, None] * RNG.random((N, 20)) > 0.6]) * 1.0
)
forms = pytest.mark.parametrize("X", [DENSE, WORDS], ids=["dense", "sparse"])


def find(X, n, target=None, query=None, **known):
    return gbald.select(X, n, strategy=Find(target, query=query), **known)


@forms
@pytest.mark.parametrize("start", [[0], [0, 1]], ids=["an example", "both kinds"])
def test_a_search_finds_all_in_little_reading(X, start):
    read = np.array(start)
    while len(read) < 30:
        picks = find(X, 5, labeled=read, labels=Y[read])
        assert picks.info["found"] == Y[read].sum()
        read = np.r_[read, picks.indices]
    assert Y[read].sum() == Y.sum()


@forms
def test_it_covers_the_pool_until_there_is_a_positive(X):
    for known in ({}, {"labeled": [1, 2], "labels": ["no", "maybe"]}):
        picks = find(X, 6, "yes", **known)
        assert picks.info["cold_start"]
        assert picks == gbald.select(X, 6, labeled=known.get("labeled"))


@forms
def test_a_query_counts_as_a_positive(X):
    for known in ({}, {"labeled": [1, 2], "labels": [False, False]}):
        assert Y[find(X[1:], 4, True, X[0], **known).indices + 1].all()
    with pytest.raises(ValueError, match=r"query has shape \(1, 2\)"):
        find(X, 5, query=[1.0, 2.0])
    with pytest.raises(ValueError, match="X is not a table of texts"):
        find(X, 5, query="owls")


def test_a_query_in_words():
    pa = pytest.importorskip("pyarrow")
    animals = ["owls hunting mice", "cats asleep indoors", "dogs on a walk"]
    fillers = RNG.choice([f"w{number}" for number in range(40)], (30, 6))
    texts = [f"A report on {animals[row % 3]} {' '.join(fillers[row])}" for row in range(30)]
    table = pa.table({"text": texts})
    assert (find(table, 5, query="Owls").indices % 3 == 0).all()
    with pytest.raises(ValueError, match="no word of the query"):
        find(table, 5, query="zebras")


def test_sparse_rows_are_ranked_by_ridge_regression():
    known, hits = WORDS[:41].toarray(), Y[:41]
    scale = np.sqrt(np.square(known).sum(axis=1).mean())
    weights = np.where(hits, 1, rankers.NEGATIVE_SHARE * hits.sum() / (~hits).sum())
    rows = np.c_[WORDS.toarray() / scale, np.ones(N)]
    ridge = Ridge(rankers.PENALTY * weights.mean(), fit_intercept=False)
    expected = ridge.fit(rows[:41], 2 * hits - 1, weights).predict(rows)
    picks = find(WORDS * 1000, N - 41, labeled=range(41), labels=hits)
    np.testing.assert_allclose(picks.scores, expected[picks], atol=1e-3)


def test_an_embedding_beside_words_has_a_small_share_at_any_scale():
    noise = np.random.default_rng(1).normal(size=(N, 64))
    known = {"labeled": range(41), "labels": Y[:41]}
    loud, louder = (find(sparse.hstack([WORDS, s * noise]), 17, **known) for s in (3, 300))
    assert Y[loud].mean() >= Y[find(WORDS, 17, **known)].mean() > 0.8
    np.testing.assert_allclose(loud.scores, louder.scores, atol=1e-3)
    telling = sparse.hstack([WORDS[:, :3000], noise + 2 * Y[:, None]])
    assert Y[find(telling, 17, **known)].all()


def test_dense_rows_are_ranked_by_a_kernel_that_follows_a_ring():
    rows = RNG.uniform(-1, 1, (1500, 2))
    inside = np.abs(np.linalg.norm(rows, axis=1) - 0.6) < 0.08
    assert inside[find(rows, 30, labeled=range(300), labels=inside[:300])].mean() > 0.75  # of 0.15


@forms
def test_near_copies_wait_for_a_later_batch(X):
    known = {"labeled": [0, 1], "labels": [1, 0]}
    best = find(X, 1, **known)[0]
    origin = np.r_[:N, [best] * 5]
    crowded = sparse.diags(np.r_[np.ones(N), 1 + np.arange(5) / 200]) @ X[origin]
    first = find(crowded, 6, **known)
    assert (origin[first] == best).sum() == 1
    assert best not in origin[find(crowded, 6, pending=first, **known)]
    assert len(find(crowded, 5, candidates=range(N, N + 5), **known)) == 5
    values = crowded.toarray() if sparse.issparse(X) else crowded
    assert np.sort(cdist(values[first], values[first]))[:, 1].min() > 0.3


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (False, True), ("no", "yes"), ("irrelevant", "relevant")]
)
def test_the_default_target_is_the_last_class(no, yes):
    picks = find(DENSE, 5, labeled=[0, 1], labels=[yes, no])
    assert picks.info["target"] == yes
    assert Y[picks].all()


def test_any_class_or_tag_can_be_sought():
    expected = find(DENSE, 5, labeled=[0, 1, 2], labels=[1, 0, 0])
    assert find(DENSE, 5, "cat", labeled=[0, 1, 2], labels=["cat", "dog", "ant"]) == expected
    tags = [["cat", "dog"], ["dog"], []]
    assert find(DENSE, 5, "cat", labeled=[0, 1, 2], labels=tags, task="multilabel") == expected


@pytest.mark.parametrize(("target", "labels"), [("Yes", ["yes", "no"]), ("1", [1, 0]), (1, "ab")])
def test_a_target_that_is_written_another_way_is_refused(target, labels):
    with pytest.raises(ValueError, match="the labels are written like"):
        find(DENSE, 5, target, labeled=[0, 1], labels=list(labels))


@pytest.mark.parametrize("labels", [["1", "0"], ["include", "exclude"], ["yes", "yes"], ["3", "4"]])
def test_a_target_that_the_labels_call_something_else_is_refused(labels):
    with pytest.raises(ValueError, match="name it as the labels do"):
        find(DENSE, 5, "relevant", labeled=[0, 1], labels=labels)


@pytest.mark.parametrize(
    ("target", "labels"), [("relevant", ["0", "0"]), ("no", ["yes", "yes"]), ("owl", ["cat", "no"])]
)
def test_a_target_that_has_not_turned_up_yet_is_sought(target, labels):
    assert find(DENSE, 5, target, labeled=[0, 1], labels=labels).info["cold_start"]


@pytest.mark.parametrize(
    "values",
    [
        DENSE[:40, 0],
        np.arange(40) % 13,
        DENSE[:40, 0].round(1).astype(str),
        [0.5, 1.5, 2.5, 4] * 10,
    ],
    ids=["floats", "counts", "texts", "few"],
)
def test_measurements_are_refused(values):
    with pytest.raises(ValueError, match="measurements"):
        find(DENSE, 5, labeled=range(40), labels=values)


def test_one_of_many_numbered_classes_can_be_named():
    assert find(DENSE, 5, 7, labeled=range(40), labels=np.arange(40) % 13).info["found"] == 3


def test_a_target_is_one_class():
    with pytest.raises(TypeError, match="one class"):
        Find(["cat", "dog"])


def test_given_probs_rank_by_the_targets_column():
    probs, free = RNG.dirichlet(np.ones(3), N), np.arange(3, N)
    for target, labels, column in [("b", "cab", 1), (0, [2, 2, 2], 0), (None, "cab", 2)]:
        picks = find(DENSE, 3, target, labeled=range(3), labels=list(labels), probs=probs)
        assert list(picks) == list(free[np.argsort(-probs[free, column])[:3]])
    with pytest.raises(ValueError, match="the column of target 'b' is unknown"):
        find(DENSE, 3, "b", labeled=[0, 1], labels=["a", "b"], probs=probs)


@forms
def test_a_given_model_ranks(X):
    picks = find(X, 4, labeled=range(30), labels=Y[:30], model=LogisticRegression())
    chances = LogisticRegression().fit(X[:30], Y[:30]).predict_proba(X)[:, 1]
    assert picks[0] == 30 + chances[30:].argmax()
    np.testing.assert_allclose(picks.scores, chances[picks], rtol=1e-5)

"""The bindings give a result or an ordinary error for any arguments, and never crash.

For a longer search, run pytest with --hypothesis-profile=long.
"""

import contextlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arbitrary import draws, matrices, sizes
from gbald import _core

RUN = _core.Runtime(2)
counts = st.sampled_from([-(2**63), -1, 0, 1, 1, 2, 2, 3, 5, 9, 17, 140, 2**62, 2**63 - 1])
numbers = sizes | st.sampled_from([-1.0, 0.0, 0.5, 0.9, 1.0, np.nan, np.inf, 1e308])
shares = st.sampled_from([0.0, 0.5, 1.0]) | numbers
seeds = st.sampled_from([0, 1, 2**64 - 1])
methods = st.sampled_from(["tree", "brute", "exact", "approximate", "auto", "other"])


def refused():
    return contextlib.suppress(ValueError, TypeError, MemoryError)


@st.composite
def views(draw):
    """A function that draws views of rows. Most have the same columns, and some have no rows."""
    columns = draw(st.sampled_from([1, 2, 3, 9, 20]))
    metric = draw(
        st.sampled_from(["euclidean", "cosine"] * 2 + ["manhattan", "hamming", "tanimoto"])
    )

    @st.composite
    def view(draw):
        X = draw(matrices(columns=columns + draw(st.sampled_from([0] * 15 + [1]))))
        own = draw(st.sampled_from([metric] * 15 + ["euclidean"]))
        if own == "cosine" and _core.first_bad_row(X, True, RUN) >= 0:
            own = "euclidean"
        if draw(st.booleans()) and own != "cosine":
            X = (X > 0).astype(np.uint8) * np.uint8(draw(st.sampled_from([1, 200])))
        rows = _core.Rows(np.abs(X) if own == "tanimoto" else X, own, RUN)
        listed = draw(st.none() | st.none() | st.lists(st.integers(0, len(X) - 1), max_size=40))
        return rows if listed is None else rows.take(np.array(listed, np.int64))

    return view()


@given(st.data(), views(), st.floats(), counts)
def test_searches_within_a_radius(data, view, square, most):
    rows, queries = data.draw(view), data.draw(view)
    with refused():
        assert (_core.find_originals(rows, square, RUN) <= np.arange(len(rows))).all()
    with refused():
        first = _core.first_within(rows, queries, square, RUN)
        pairs = _core.pairs_within(rows.indexed(RUN), queries, square, most, RUN)
        near = _core.exact_squared_distances(queries, rows, RUN) <= square
        np.testing.assert_array_equal(first >= 0, near.any(axis=1))
        assert (pairs is None) == (near.sum() > most)


@given(st.data(), views(), counts, methods, seeds)
def test_neighbors(data, view, k, method, seed):
    rows, queries = data.draw(view), data.draw(st.none() | view)
    with refused():
        indices, distances = _core.knn(rows, queries, k, method, seed, False, RUN)
        assert ((indices >= 0) & (indices < len(rows))).all()
        assert np.isfinite(distances).all() and (np.diff(distances) >= 0).all()
    with refused():
        assert np.isfinite(_core.tour_scores(rows, k, method, seed, RUN)).all()


@given(st.data(), views(), counts, shares, numbers)
def test_max_min(data, view, n, eta, floor):
    rows, centres = data.draw(view), data.draw(view)
    with refused():
        picks, scores, _ = _core.farthest_first(rows, centres, n, eta, floor, RUN)
        assert len(set(picks) & set(range(len(rows)))) == len(picks) <= n
        assert np.isfinite(scores).all()
    with refused():
        lowered = _core.lowered_distances(rows, centres, np.full(len(rows), floor), RUN)
        assert not (lowered > floor).any()


@given(st.data(), views(), counts, shares, numbers, numbers)
def test_coverage(data, view, n, eta, radius, weight):
    targets, candidates, centres = (data.draw(view) for _ in range(3))
    kernel = data.draw(st.sampled_from(["gaussian", "likelihood", "ball"]))
    weights = np.full(len(targets), weight)
    with refused():
        picks, gains, _ = _core.greedy_coverage(
            targets, weights, candidates, centres, kernel, radius, n, eta, RUN
        )
        assert len(set(picks) & set(range(len(candidates)))) == len(picks) <= max(n, 0)
        assert (gains > 0).all()
    with refused():
        covered = np.full(len(centres), 0.5)
        assert (_core.gaussian_gains(targets, weights, covered, candidates, radius, RUN) >= 0).all()


@given(st.data(), views(), counts, st.integers(-1, 5), seeds)
def test_clusters_and_products(data, view, k, iterations, seed):
    rows, others = data.draw(view), data.draw(view)
    with refused():
        centres, clusters, inertia = _core.kmeans(rows, k, iterations, seed, RUN)
        assert clusters.min() >= 0 and clusters.max() < len(centres) <= k
        assert np.isfinite(centres).all() and np.isfinite(inertia)
    with refused():
        assert np.isfinite(_core.distances(rows, others, RUN)).all()
    with refused():
        assert np.isfinite(_core.project(rows, others.values()[:1], others, RUN)).all()
    assert (_core.first_copies(rows, RUN) <= np.arange(len(rows))).all()


@given(draws(9), st.lists(st.integers(-1, 9), max_size=6), counts, counts, numbers)
def test_predictions(probs, listed, n, samples, spoilt):
    with refused():
        picks, scores, _ = _core.batch_bald(probs, np.array(listed, np.int64), n, samples, 0, RUN)
        assert len(set(picks)) == n and np.isfinite(scores).all()
    with np.errstate(over="ignore"):
        probs[4, 0, 0] = spoilt
    for measure in ("bald", "entropy", "margin", "variation_ratio"):
        with refused():
            scores, bad = _core.uncertainty(probs, measure, RUN)
            assert bad == 4 or (bad == -1 and np.isfinite(scores).all())


@given(matrices(), st.lists(counts, max_size=3))
def test_only_contiguous_float_matrices_are_viewed(X, listed):
    unaligned = np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
    forms = [X[::-1], X.T, X[:, ::2], X[:, :0], X[0], X[None], X.view(f">i{X.itemsize}"), unaligned]
    for form in forms:
        with refused():
            np.testing.assert_array_equal(_core.Rows(form, "euclidean", RUN).values(), form)
    with refused():
        taken = _core.Rows(X, "euclidean", RUN).take(np.array(listed, np.int64))
        np.testing.assert_array_equal(taken.values(), X[listed])

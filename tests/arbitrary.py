"""Hypothesis strategies for the arguments of the library's calls."""

import datetime
import decimal
import fractions

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from reference.pools import AWKWARD

#: From the smallest float64 to the largest value allowed, with the ends of float32 between.
SIZES = [5e-324, 1e-300, 1e-160, 1e-45, 1e-38, 1e-20, 1e-3, 1.0, 1.0, 7e4, 1e19, 3e38, 1e100, 1e139]
sizes = st.sampled_from(SIZES)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def matrices(draw, rows=None, columns=None):
    """Valid rows of any float type, with the whole, a column or a row scaled to an extreme."""
    rows = draw(st.sampled_from([1, 2, 3, 9, 17, 40, 140])) if rows is None else rows
    columns = columns or draw(st.sampled_from([1, 2, 3, 7, 8, 17, 40]))
    rng = draw(generators)
    X = AWKWARD[draw(st.sampled_from(sorted(AWKWARD)))](rows, columns, rng).astype(np.float64)
    parts = [np.s_[:], np.s_[:, 0], np.s_[:, ::2], np.s_[:1], np.s_[::2]]
    for part in draw(st.lists(st.sampled_from(parts), max_size=2)):
        X[part] = X[part] / (np.abs(X[part]).max(initial=0) or 1) * draw(sizes)
    dtype = draw(st.sampled_from([np.float16, np.float32, np.float64, np.float64]))
    largest = min(float(np.finfo(dtype).max), 1e140)
    return X.clip(-largest, largest).astype(dtype)


@st.composite
def draws(draw, rows):
    """(rows, K, C) probabilities, from flat to certain."""
    shape = rows, draw(st.sampled_from([1, 2, 5, 17])), draw(st.sampled_from([2, 3, 18]))
    logits = draw(generators).normal(size=shape) * draw(st.sampled_from([0, 1e-4, 1, 60, 1e4]))
    powers = np.exp(logits - logits.max(axis=2, keepdims=True))
    return (powers / powers.sum(axis=2, keepdims=True)).astype(draw(st.sampled_from("efd")))


@st.composite
def row_values(draw, rows):
    """Non-negative values, of which many may be 0 or far from the others."""
    rng, scales = draw(generators), st.lists(sizes | st.sampled_from([0, 1e308]), min_size=1)
    return rng.random(rows) * rng.choice(draw(scales), rows)


#: What a user might pass by mistake.
JUNK = [
    *[None, True, -1, 0, 1, 2**31, 2**63, 2**64, 10**400, -(10**400), np.uint8(200)],
    *[0.5, -0.0, 1e308, 5e-324, np.nan, np.inf, -np.inf, 1j, np.float16(3)],
    *[decimal.Decimal("0.5"), fractions.Fraction(1, 3), datetime.date(2020, 1, 1)],
    *["", "3", "auto", b"ab", "\ud800", object(), len, int, {"a": 1}, {1, 2}, slice(3), ...],
    *[(), [], [[]], [[[]]], [None], [[None]], ["a"], [["a"]], [1, [2]], [[1], [2, 3]], [{}]],
    *[[2**63], [2**70], [[10**400]], [-1], [0.5], [np.nan], [[np.nan]], [[1j]], [True, False]],
    *[range(3), range(-2, 0), np.array(3), np.array(None), np.array([2**63], np.uint64)],
    *[np.zeros(shape) for shape in [(0,), (12,), (0, 0), (0, 3), (12, 0), (12, 3), (12, 1, 0)]],
    *[np.ones((12, 3), dtype) for dtype in ["?", "u8", "g", "c8", "U1", "M8[s]", "m8[s]", "O"]],
    *[np.zeros(12, dtype) for dtype in ["i4, f4", "c8", "S1", "M8[s]", "O", "g"]],
    *[np.full((12, 3), value) for value in [1e300, 5e-324, -np.inf]],
    np.full((12, 3), np.finfo("g").max),
    np.ma.masked_all((12, 3)),
    np.ma.masked,
    sparse.eye(12, 3),
    [np.ones((2, 2)), np.ones((2, 3))],
]

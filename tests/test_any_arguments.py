"""Every public call works on any valid input, and names the argument of an invalid one.

For a longer search, run pytest with --hypothesis-profile=long.
"""

import dataclasses
import inspect
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gbald
from arbitrary import JUNK, draws, generators, matrices, row_values, sizes
from gbald.strategies._registry import REGISTRY

# These warn of too large an n and of identical draws. NumPy's own warnings stay errors.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
fewer = settings(max_examples=settings().max_examples // 4)


def metrics(X):
    lengths = np.square(X, dtype=np.float64).sum(axis=1)
    return st.sampled_from(["euclidean", "cosine"][: 1 + int(lengths.min() > 1e-300)])


def assert_picks(found, n, free):
    assert len(set(found) & set(free)) == len(found) == min(n, len(free))
    assert np.isfinite(found.scores).all()


@pytest.mark.parametrize("strategy", gbald.strategy_names())
@fewer
@given(st.data(), matrices(), st.integers(1, 12), generators)
def test_select_on_any_valid_input(strategy, data, X, n, rng):
    roles = rng.choice(
        4, len(X), p=data.draw(st.sampled_from([[1, 0, 0, 0], [0.5, 0.3, 0.1, 0.1]]))
    )
    known = {"labeled": roles == 1, "pending": roles == 2, "candidates": roles != 3}
    if data.draw(st.booleans()):
        known["labels"] = rng.integers(3, size=(roles == 1).sum())
    known["task"] = REGISTRY[strategy].tasks[0]
    if known["task"] != "regression" and data.draw(st.booleans()):
        known["probs"] = data.draw(draws(len(X)))
    if strategy == "auto":
        known["weights"] = data.draw(st.none() | row_values(len(X)))
        if "probs" not in known:
            known["uncertainty"] = data.draw(st.none() | row_values(len(X)))
    kind = REGISTRY[strategy]
    lengths = {"radius", "bandwidth", "sigma", "gamma", "temperature"}
    fields = [field.name for field in dataclasses.fields(kind) if field.name in lengths]
    configured = kind(**{name: data.draw(st.none() | sizes) for name in fields})
    try:
        found = gbald.select(X, n, strategy=configured, metric=data.draw(metrics(X)), **known)
    except ValueError as error:
        assert "draws are identical" in str(error) and not gbald.bald_scores(known["probs"]).any()
    else:
        assert_picks(found, n, np.flatnonzero(roles == 0))


@given(st.data(), matrices(), st.integers(1, 12), st.floats(0, 1), st.none() | sizes)
def test_coresets_on_any_valid_input(data, X, n, eta, radius):
    for objective in ("coverage", "farthest"):
        options = {"eta": eta, "radius": radius, "n_centers": data.draw(st.integers(0, 4))}
        metric = data.draw(metrics(X))
        found = gbald.ellipsoid_coreset(X, n, objective=objective, metric=metric, **options)
        assert_picks(found, n, range(len(X)))


@pytest.mark.parametrize("detector", ["gal", "border", "brim", "spinver", "berge"])
@fewer
@given(st.data(), matrices(40), st.integers(1, 39))
def test_detectors_on_any_valid_input(detector, data, X, k):
    found = gbald.boundary_points(X, k=k, detector=detector, metric=data.draw(metrics(X)))
    assert sorted([*found.info["core"], *found, *found.info["noise"]]) == list(range(40))
    assert np.isfinite(found.scores).all()


X = np.random.default_rng(0).normal(size=(12, 3))
PROBS = np.random.default_rng(0).dirichlet([1, 1], (12, 4))
GOOD = {"X": X, "n": 2, "k": 2, "labeled": [0, 1], "labels": [0, 1], "probs": PROBS}
GOOD |= {"relevant": [1, 0], "n_rows": 12, "correct": [1, 0], "sample": gbald.audit(PROBS[:, 0], 2)}
GOOD |= {"A": X, "radius": 0.5}
READERS = (gbald.open_source, gbald.load_model)
CALLS = [getattr(gbald, name) for name in gbald.__all__]
CALLS = [call for call in CALLS if inspect.isfunction(call) and call not in READERS]
# An error may also name the argument that the bad one has to agree with.
PARTNERS = {"labeled": "labels", "outer": "inner", "uncertainty": "probs"}


def assert_works_or_names(name, attempt):
    faults = []
    for junk in JUNK:
        try:
            attempt(junk)
        except Exception as error:
            named = re.search(rf"\b({name}|{PARTNERS.get(name, name)})\b", str(error))
            if not (named and isinstance(error, ValueError | TypeError)):
                faults.append(f"{junk!r:.60}: {error!r}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (call, name)
        for call in CALLS
        for name in inspect.signature(call).parameters
        if name != "n_rows"
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_wrong_argument_is_named(call, name):
    good = {key: GOOD[key] for key in GOOD.keys() & inspect.signature(call).parameters}
    if name == "uncertainty":
        del good["probs"]
    assert_works_or_names(name, lambda junk: call(**good | {name: junk}))


@pytest.mark.parametrize(
    ("strategy", "name"),
    [(key, field.name) for key, kind in REGISTRY.items() for field in dataclasses.fields(kind)],
)
def test_a_wrong_setting_is_named(strategy, name):
    def attempt(junk):
        configured = REGISTRY[strategy](**{name: junk})
        for known in ({}, {"labeled": [0, 1], "labels": [0, 1], "probs": PROBS}):
            assert_picks(gbald.select(X, 2, strategy=configured, **known), 2, range(12))

    assert_works_or_names(name, attempt)

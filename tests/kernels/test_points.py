import numpy as np
import pytest

from gbald.kernels import Runtime, open_points
from reference import geometry
from reference.pools import AWKWARD, pool

pytestmark = pytest.mark.usefixtures("backend")


def points_of(X):
    return open_points(X, "euclidean", Runtime(2))


@pytest.mark.parametrize("columns", [1, 5, 40])
@pytest.mark.parametrize("kind", AWKWARD)
def test_distances_projections_and_copies(simd, kind, columns):
    X = pool(kind, 420, columns)
    points = points_of(X)
    squares = geometry.squared_distances(X[:50], X)
    found = points.take(np.arange(50)).distances(points)
    np.testing.assert_allclose(found, np.sqrt(squares), rtol=2e-4)
    np.testing.assert_array_equal(points.first_copies()[:50], (squares == 0).argmax(axis=1))

    directions, origin = np.random.default_rng(0).normal(size=(7, columns)), points.values()[1]
    centred = X - origin
    error = np.abs(points.project(origin, directions) - centred @ directions.T)
    assert (error <= 1e-5 * np.abs(centred) @ np.abs(directions.T)).all()


def test_a_projection_does_not_depend_on_the_other_rows():
    points = points_of(pool("blobs", 300, 33) * np.geomspace(1, 1e3, 300)[:, None])
    directions, origin = np.random.default_rng(0).normal(size=(5, 33)), np.ones(33)
    part = points.take(np.arange(3, 40)).project(origin, directions)
    np.testing.assert_array_equal(part, points.project(origin, directions)[3:40])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "an infinity")])
def test_names_the_first_bad_row(simd, dtype, value, word):
    X = np.ones((300_000, 13), dtype)
    X[250_001, 12] = X[290_000, 0] = value
    with pytest.raises(ValueError, match=f"X has {word} in row 250001, column 12"):
        points_of(X)


def test_refuses_values_whose_squares_would_overflow():
    with pytest.raises(ValueError, match=r"beyond 1e\+140 in row 1"):
        points_of([[1.0], [1e200]])


def test_refuses_integers_that_float64_rounds():
    with pytest.raises(ValueError, match="subtract an offset"):
        points_of(np.array([[0], [3]]) + 17 * 10**17)

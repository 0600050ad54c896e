import doctest

import numpy as np
import pytest

from gbald import geometry

CUBE = np.random.default_rng(0).uniform(-1, 1, (400_000, 5))


def ball(dim):
    points = CUBE[:, :dim]
    return points[np.linalg.norm(points, axis=1) <= 1]


def test_the_documented_values_hold():
    failed, attempted = doctest.testmod(geometry)
    assert (failed, attempted) == (0, 4)


@pytest.mark.parametrize("radius", [0.5, 1, 3])
@pytest.mark.parametrize("mu", [-40, -1, 0, 0.1, 0.5, 2, 40])
def test_cubic_roots_match_numpy(radius, mu):
    roots = np.roots([np.pi, 0, -np.pi * radius**2, mu])
    expected = np.sort(roots[np.abs(roots.imag) < 1e-9].real)
    assert geometry.cubic_roots(radius, mu) == pytest.approx(expected)


@pytest.mark.parametrize(("a", "b", "k"), [(1, 1, 10), (2, 1, 3), (1, 1.5, 20), (1, 1, 4)])
def test_the_slab_holds_its_share_of_both_balls(a, b, k):
    heights = a * ball(3)[:, 2]
    inside = ((heights > 0) & (heights < geometry.slab_height(a, b, k))).mean()
    assert inside * a**3 / (a**3 + b**3) == pytest.approx(1 / k, abs=0.003)


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
@pytest.mark.parametrize("depth", [0, 0.3, 5])
def test_ball_shell_share_by_monte_carlo(dim, depth):
    share = (2 * np.linalg.norm(ball(dim), axis=1) > 2 - depth).mean()
    assert geometry.ball_shell_share(2, depth, dim) == pytest.approx(share, abs=0.006)


@pytest.mark.parametrize("axes", [[0.9, 0.8, 0.7], [3, 0.2]])
def test_ellipsoid_shell_share_by_monte_carlo(axes):
    points = ball(len(axes)) * axes
    share = (np.linalg.norm(points / (np.array(axes) - 0.1), axis=1) > 1).mean()
    assert geometry.ellipsoid_shell_share(axes, 0.1) == pytest.approx(share, abs=0.004)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (geometry.slab_height, (1, 1, 3), "k must be at least 4"),
        (geometry.cubic_roots, (0, 1), "radius"),
        (geometry.ball_shell_share, (1, -0.1), "depth"),
        (geometry.ellipsoid_shell_share, ([], 0.1), "semi_axes is empty"),
    ],
)
def test_impossible_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)

import numpy as np
import pytest
from scipy.spatial import cKDTree

from gbald.datasets import column_means, make_noisy_shapes


@pytest.mark.parametrize(
    ("kind", "size", "n_clusters"),
    [("islands", 5400, 4), ("ring", 4800, 2), ("diamonds", 7832, 2), ("bridges", 5034, 3)],
)
def test_boundary_rows_have_fewer_neighbours_than_core_rows(kind, size, n_clusters):
    X, cluster, boundary = make_noisy_shapes(kind)
    assert (X.shape, cluster.max()) == ((size, 2), n_clusters)
    assert (cluster == 0).sum() == round(0.05 * size)
    assert not boundary[cluster == 0].any()
    crowd = cKDTree(X).query_ball_point(X, 0.04, return_length=True)
    for number in range(1, n_clusters + 1):
        inside = cluster == number
        assert crowd[inside & boundary].mean() < 0.8 * crowd[inside & ~boundary].mean()


def test_the_boundary_of_the_disc_is_a_band_of_the_stated_width():
    X, cluster, boundary = make_noisy_shapes("ring", width=2)
    radius = np.hypot(*(X - 0.5).T)
    disc = cluster == 1
    np.testing.assert_array_equal(disc, radius <= 0.16)
    spacing = np.sqrt(np.pi * 0.16**2 / disc.sum())
    np.testing.assert_array_equal(boundary[disc], radius[disc] >= 0.16 - 2 * spacing)


def test_the_seed_decides_and_any_size_works():
    first, again, other = (make_noisy_shapes("bridges", 50, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert make_noisy_shapes("bridges", 1)[0].shape == (1, 2)
    with pytest.raises(ValueError, match="kind must be one of"):
        make_noisy_shapes("syn1")


def test_column_means():
    grey = np.random.default_rng(0).integers(0, 256, (3, 4, 5), dtype=np.uint8)
    expected = [[sum(image[:, j].tolist()) / 4 for j in range(5)] for image in grey]
    for channels in (grey, grey[..., None], np.stack([grey] * 3, axis=-1)):
        np.testing.assert_allclose(column_means(channels), expected)
    with pytest.raises(ValueError, match="leading axis"):
        column_means(grey[0])

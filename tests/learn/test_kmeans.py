import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sidelight.learn.kmeans import kmeans, nearest


@pytest.mark.parametrize(("dtype", "offset"), [("float32", 0), ("float64", 1e4), ("int8", 0)])
def test_nearest_agrees_with_brute_force(dtype, offset):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(700, 9)) * 20 + offset).astype(dtype)
    centres = (rng.normal(size=(5000, 9)) * 20 + offset).astype(dtype)
    indices, distances = nearest(points, centres)
    expected = cdist(points, centres, "sqeuclidean")
    np.testing.assert_allclose(expected[np.arange(700), indices], expected.min(axis=1), rtol=1e-4)
    np.testing.assert_allclose(distances, expected.min(axis=1), rtol=1e-3)


def test_planted_clusters_are_found_and_the_seed_decides():
    rng = np.random.default_rng(0)
    planted = rng.normal(size=(8, 5)) * 30
    points = np.repeat(planted, 50, axis=0) + rng.normal(size=(400, 5))
    centres = kmeans(points, 8, seed=1)
    assert cdist(planted, centres).min(axis=1).max() < 1
    np.testing.assert_array_equal(centres, kmeans(points, 8, seed=1))


def test_more_iterations_never_worsen_the_objective():
    points = np.random.default_rng(0).normal(size=(500, 4))
    inertias = [nearest(points, kmeans(points, 20, iterations=n))[1].sum() for n in range(6)]
    assert np.all(np.diff(inertias) <= 0)
    assert inertias[-1] < inertias[0]


def test_few_distinct_points_give_few_centres():
    points = np.repeat(np.random.default_rng(0).normal(size=(3, 6)), 40, axis=0)
    assert kmeans(points, 10).shape == (3, 6)

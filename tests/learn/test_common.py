import numpy as np
import pytest

from sidelight.learn.d2c2.common import common_patterns, consistency

SHARED, LOPSIDED, ONE_SIDED = 8 * np.eye(3, 12)


@pytest.fixture(scope="module")
def planted():
    """Clutter, with one kind of region in every image and two that favour group 0."""
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [120, 60, 30])
    vectors = rng.normal(size=(len(groups), 8, 12))
    near = 0.1 * vectors
    vectors[:, 0] = SHARED + near[:, 0]
    lopsided = (groups == 0) | (np.arange(len(groups)) % 5 == 0)
    vectors[lopsided, 1] = LOPSIDED + near[lopsided, 1]
    vectors[groups == 0, 2] = ONE_SIDED + near[groups == 0, 2]
    return vectors.astype(np.float16), groups


def ranks(found, point):
    return np.flatnonzero(np.linalg.norm(found.centres - point, axis=1) < 1).tolist()


def test_the_shared_kind_comes_first_and_once(planted):
    found = common_patterns(*planted, count=30)
    assert ranks(found, SHARED) == [0]
    assert found.prevalence[0].min() > 0.8
    assert ranks(found, ONE_SIDED) == ranks(found, LOPSIDED) == []
    assert (np.diff(found.consistency) <= 0).all()


def test_radii_give_the_stated_prevalence(planted):
    vectors, groups = planted
    found = common_patterns(vectors, groups)
    distances = np.linalg.norm(vectors[:, :, None] - found.centres, axis=-1).min(axis=1)
    expected = [(distances[groups == group] <= found.radii).mean(axis=0) for group in range(3)]
    np.testing.assert_allclose(found.prevalence.T, expected, atol=0.04)


def test_plain_kmeans_keeps_clusters_that_one_group_owns(planted):
    found = common_patterns(*planted, count=6, order="kmeans")
    assert len(found.centres) == 6
    assert ranks(found, ONE_SIDED)


def test_taken_regions_are_left_out(planted):
    vectors, groups = planted
    free = np.ones(vectors.shape[:2], dtype=bool)
    free[:, 0] = False
    assert ranks(common_patterns(vectors, groups, free, count=30), SHARED) == []
    assert len(common_patterns(vectors, groups, np.zeros_like(free)).centres) == 0


def test_unknown_images_and_unused_codes_do_not_count(planted):
    vectors, groups = planted
    found = common_patterns(vectors, np.where(groups == 1, -1, groups))
    assert ranks(found, SHARED) == [0]


def test_identical_regions_make_one_pattern():
    found = common_patterns(np.full((6, 3, 4), 7, dtype=np.int8), np.arange(6) % 2)
    np.testing.assert_array_equal(found.prevalence, [[1, 1]])


def test_exact_copies_of_a_few_regions_all_count():
    kinds = np.random.default_rng(0).normal(50, 20, size=(5, 30))
    found = common_patterns(np.tile(kinds, (40, 1, 1)), np.arange(40) % 2)
    np.testing.assert_array_equal(found.prevalence, np.ones((5, 2)))


def test_the_seed_decides_the_result(planted):
    first, second = (common_patterns(*planted, seed=3) for _ in range(2))
    np.testing.assert_array_equal(first.centres, second.centres)


def test_consistency_prefers_even_and_frequent():
    scores = consistency(np.array([[0.5, 0.5], [0.5, 1.0], [0.1, 0.1], [0.0, 1.0], [0.0, 0.0]]))
    np.testing.assert_allclose(scores, [0.5, 0.25, 0.1, 0, 0])

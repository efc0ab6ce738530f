import numpy as np

from sidelight.vision.regions.spots import find_spots


def layers_with_a_mark():
    rng = np.random.default_rng(0)
    grid = rng.normal(size=32) + 0.2 * rng.normal(size=(10, 20, 32))
    grid[3, 4:7] = rng.normal(size=32)
    return [grid, 2 * grid]


def test_the_first_spots_are_the_mark_and_their_box_is_all_of_it():
    layers = layers_with_a_mark()
    vectors, boxes = find_spots(layers, np.ones((50, 100), bool), 5)
    np.testing.assert_allclose(boxes[:3], [[0.2, 0.3, 0.35, 0.4]] * 3, atol=1e-6)
    mark = layers[0][3, 4]
    np.testing.assert_allclose(vectors[0], 127 * mark / np.linalg.norm(mark), atol=0.51)


def test_ignored_areas_have_no_spots():
    valid = np.ones((50, 100), bool)
    valid[:, :50] = False
    assert find_spots(layers_with_a_mark(), valid, 8)[1][:, 0].min() >= 0.5

import cv2
import numpy as np
import pytest
from skimage import data
from skimage.measure import label

from sidelight.vision.regions import superpixels as slic
from sidelight.vision.regions.hierarchy import FLOOR, neighbours, ward_tree
from sidelight.vision.regions.segmentation import segment


def masks_of(pixels, patches=None):
    regions = segment(pixels, np.ones(pixels.shape[:2], bool), 40, patches)
    return np.array([regions.mask(index) for index in range(len(regions))])


def best_overlap(masks, truth):
    return ((masks & truth).sum(axis=(1, 2)) / (masks | truth).sum(axis=(1, 2))).max()


def clutter():
    return cv2.resize(data.astronaut(), (256, 256), interpolation=cv2.INTER_AREA)


def test_a_sky_and_a_logo_are_each_one_region():
    pixels = clutter()
    y, x = np.indices((256, 256))
    sky, logo = y < 70 + 15 * np.sin(x / 25), np.hypot(y - 200, x - 190) < 13
    pixels[sky] = np.dstack([90 + y // 2, 150 + y // 3, np.full_like(y, 240)])[sky]
    pixels[logo] = (20, 170, 60)
    pixels[194:196, 185:193] = pixels[196:205, 188:190] = 255  # a thin "T"
    masks = masks_of(pixels)
    assert best_overlap(masks, sky) > 0.9
    assert best_overlap(masks, logo) > 0.85


@pytest.mark.parametrize("corner", [(3, 3), (120, 77), (243, 150), (60, 243)])
def test_a_small_mark_stands_out_from_clutter(corner):
    pixels, mark = clutter(), np.zeros((256, 256), bool)
    mark[corner[0] : corner[0] + 11, corner[1] : corner[1] + 11] = True
    pixels[mark] = (220, 30, 220)
    assert best_overlap(masks_of(pixels), mark) > 0.7


def test_deep_features_part_what_looks_alike():
    pixels = np.random.default_rng(0).integers(110, 130, (128, 128, 3), np.uint8)
    kinds = np.zeros((16, 16), int)
    kinds[3:11, 5:13] = 1
    thing = kinds.repeat(8, axis=0).repeat(8, axis=1) == 1
    assert best_overlap(masks_of(pixels, np.eye(32, dtype="f4")[kinds]), thing) > 0.9
    assert best_overlap(masks_of(pixels), thing) < 0.7


def test_regions_are_connected_and_nest_without_repeating():
    masks = masks_of(clutter())
    assert all(label(mask, connectivity=1).max() == 1 for mask in masks)
    for index, first in enumerate(masks):
        for second in masks[:index]:
            small, large = sorted([first.sum(), second.sum()])
            assert (first & second).sum() in (0, small)
            assert large == first.size or (first & second).sum() < 0.6 * large


def test_pixels_go_to_the_nearest_centre():
    rng = np.random.default_rng(0)
    colour = rng.random((3, 20, 24), "f4")
    centres = (rng.random((9, 6)) * (1, 1, 1, 19, 23, 1)).astype("f4")
    clusters, distances = np.zeros((20, 24), np.int32), np.full((20, 24), np.inf, "f4")
    slic._assign(colour, centres, 24, np.float32(0.01), distances, clusters)
    points = np.vstack([colour, np.indices((20, 24))]).transpose(1, 2, 0)
    squares = (points[:, :, None] - centres[:, :5]) ** 2 @ [1, 1, 1, 0.01, 0.01]
    np.testing.assert_array_equal(clusters, squares.argmin(axis=2))


def test_centres_are_the_means_of_their_clusters():
    rng = np.random.default_rng(0)
    colour, clusters = rng.integers(1024, size=(3, 40, 50)), rng.integers(6, size=(40, 50))
    centres = np.empty((6, 6), "f4")
    slic._average(colour.astype("f4"), clusters.astype("i4"), np.empty((6, 2), "i8"), centres)
    points = np.vstack([colour, np.indices((40, 50))])
    expected = [[*points[:, clusters == k].mean(axis=1), (clusters == k).sum()] for k in range(6)]
    np.testing.assert_allclose(centres, expected, rtol=1e-6)


def test_superpixels_are_connected_and_their_neighbours_are_listed():
    colour = np.ascontiguousarray(clutter()[:90, :120].transpose(2, 0, 1), "f4")
    valid = np.ones((90, 120), bool)
    valid[20:40, 50:80] = False
    labels, count = slic.superpixels(colour, 8, valid)
    np.testing.assert_array_equal(labels < count, valid)
    assert label(labels, background=count, connectivity=1).max() == count

    touching = {
        (min(a, b), max(a, b))
        for grid in (labels, labels.T)
        for a, b in zip(grid[1:].flat, grid[:-1].flat, strict=True)
        if a != b and max(a, b) < count
    }
    assert list(map(tuple, neighbours(labels, count))) == sorted(touching)


def test_tree_is_scipys_when_everything_touches():
    from scipy.cluster.hierarchy import ward

    looks = np.random.default_rng(0).normal(0, 10_000, (30, 4))
    pairs = np.column_stack(np.triu_indices(30, 1))
    tree = ward_tree(looks, np.empty((30, 0)), np.ones(30), pairs)
    np.testing.assert_allclose(np.sort(tree.costs)[1::2], ward(looks)[:, 2] ** 2 / 2, rtol=1e-4)


def test_only_neighbours_merge_and_content_scales_the_cost():
    looks, content = np.array([[0], [100], [1], [0]]), np.array([[2], [0], [0], [0]])
    tree = ward_tree(looks, content, np.full(4, 2), np.array([[0, 1], [1, 2]]))
    assert tree.parents.tolist() == [5, 4, 4, -1, 5, -1]
    assert tree.costs[0] == pytest.approx(2 * 4 / 6 * (50.5**2 + FLOOR) * (2**2 + 1))

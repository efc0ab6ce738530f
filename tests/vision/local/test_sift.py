import ctypes.util

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.local_speed import VLFeat
from sidelight.vision.local.pooling import pool
from sidelight.vision.local.sift import dense_sift, fold, root


@pytest.fixture
def image():
    noise = np.random.default_rng(0).random((61, 73))
    return ndimage.gaussian_filter(noise, 1.5).astype(np.float32)


def triangle(planes, radius):
    window = (radius - np.abs(np.arange(1 - radius, radius))) / radius**2
    for axis in (0, 1):
        planes = ndimage.correlate1d(planes, window, axis, mode="nearest")
    return planes


def naive_sift(image, y, x, cell):
    dy, dx = np.gradient(image.astype(float))
    turns = np.arctan2(dy, dx)[..., None] * 4 / np.pi - np.arange(8)
    planes = np.hypot(dy, dx)[..., None] * np.maximum(0, 1 - np.abs((turns + 4) % 8 - 4))
    offsets = (cell * np.array([-1.5, -0.5, 0.5, 1.5])).astype(int)
    cells = triangle(planes, cell)[np.ix_(y + offsets, x + offsets)]
    window = np.exp(-0.5 * ((offsets[:, None] + np.arange(1 - cell, cell)) / (2 * cell)) ** 2)
    descriptor = (cells * np.outer(window.mean(1), window.mean(1))[..., None]).ravel()
    descriptor = np.minimum(descriptor / np.linalg.norm(descriptor), 0.2)
    return descriptor / np.linalg.norm(descriptor)


def test_pooling_is_a_triangular_filter():
    planes = np.random.default_rng(0).random((20, 30, 3), dtype=np.float32)
    ys, xs = np.array([0, 7, 19]), np.array([1, 15, 16, 29])
    pooled = pool(np.ascontiguousarray(planes.transpose(0, 2, 1)), ys, xs, 5)
    np.testing.assert_allclose(pooled.swapaxes(0, 1), triangle(planes, 5)[np.ix_(ys, xs)], 1e-5)


@pytest.mark.parametrize("cell", [4, 10])
def test_agrees_with_a_naive_sift(image, cell):
    ys, xs = np.array([15, 22, 45]), np.array([15, 57])
    expected = [naive_sift(image, y, x, cell) for y in ys for x in xs]
    np.testing.assert_allclose(dense_sift(image, ys, xs, cell), expected, atol=1e-3)


@pytest.mark.skipif(not ctypes.util.find_library("vl"), reason="needs VLFeat")
def test_agrees_with_vlfeat(image):
    with VLFeat(image.shape, step=5, cell=6) as peer:
        np.testing.assert_allclose(dense_sift(image, peer.ys, peer.xs, 6), peer(image), atol=0.01)


def test_mirrored_and_turned_patches_fold_to_one_descriptor(image):
    middle = np.array([20])
    poses = [np.rot90(p, turns) for p in (image[:41, :41], image[:41, :41].T) for turns in range(4)]
    descriptors = np.concatenate([dense_sift(pose, middle, middle, 6) for pose in poses])
    assert np.ptp(descriptors, axis=0).max() > 0.1
    assert np.ptp(fold(np.hstack([descriptors, descriptors**2])), axis=0).max() < 1e-5


def test_faint_noise_stays_faint(image):
    middle = np.array([30])
    strong = root(dense_sift(image, middle, middle, 4, min_contrast=0.002))
    faint = root(dense_sift(image / 100, middle, middle, 4, min_contrast=0.002))
    assert np.linalg.norm(strong) == pytest.approx(1, abs=1e-4)
    assert np.linalg.norm(faint) < 0.2
    assert not root(dense_sift(0 * image, middle, middle, 4)).any()

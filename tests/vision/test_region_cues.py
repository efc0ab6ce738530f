"""The six cues against naive versions that visit each region's pixels one by one."""

import cv2
import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import data

from sidelight.picture import Picture
from sidelight.vision.cues import get_cue
from sidelight.vision.regions.masks import Regions
from sidelight.vision.scene import Scene

PIXELS = np.ascontiguousarray(data.astronaut()[::10, ::9])
GREY = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2GRAY).astype(float)
Y, X = np.indices(GREY.shape)
MASKS = np.array([Y >= 0, np.hypot(Y - 20, X - 30) < 15, (X > 35) & (Y < 9), X == Y])


def cue(name, pixels=PIXELS, masks=MASKS):
    scene = Scene(pixels, Regions.from_masks(masks), Picture(pixels, *pixels.shape[1::-1]))
    return get_cue(name).compute(scene)


def colour_bins():
    def quantise(hsv):
        hue, saturation, value = map(int, hsv)
        if saturation < 28 or value < 40:
            return 162 + value // 64
        levels = np.digitize(saturation, [104, 180]), np.digitize(value, [112, 184])
        return np.ravel_multi_index(((hue + 5) // 10 % 18, *levels), (18, 3, 3))

    return np.apply_along_axis(quantise, 2, cv2.cvtColor(PIXELS, cv2.COLOR_RGB2HSV))


def haar():
    padded = np.pad(GREY, 8, "symmetric")
    details = np.zeros((*GREY.shape, 4, 3))
    for y, x, level in np.ndindex(details.shape[:3]):
        side = 2**level
        window = padded[y + 8 - side : y + 8 + side, x + 8 - side : x + 8 + side]
        (a, b), (c, d) = window.reshape(2, side, 2, side).mean(axis=(1, 3))
        details[y, x, level] = np.abs([a - b + c - d, a + b - c - d, a - b - c + d]) / 4
    return details


def sobel():
    return (ndimage.sobel(GREY, axis, mode="mirror") for axis in (1, 0))


def test_histogram():
    bins = colour_bins()
    shares = [np.bincount(bins[mask], minlength=166) / mask.sum() for mask in MASKS]
    np.testing.assert_allclose(cue("histogram"), np.sqrt(shares))


def test_correlogram():
    bins = colour_bins()
    padded = np.pad(bins, 7, constant_values=-1)
    offsets = [step for d in (1, 3, 5, 7) for step in ((d, 0), (-d, 0), (0, d), (0, -d))]
    for mask, values in zip(MASKS, cue("correlogram"), strict=True):
        together, count = np.zeros((2, 166))
        for y, x in np.argwhere(mask):
            count[bins[y, x]] += 1
            same = [padded[y + 7 + v, x + 7 + u] == bins[y, x] for v, u in offsets]
            together[bins[y, x]] += sum(same) / len(same)
        np.testing.assert_allclose(values, together / (count + 0.05 * mask.sum()))


def test_moments():
    lab = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2Lab).astype(float)
    for mask, values in zip(MASKS, cue("moments"), strict=True):
        row, column = ((v - v[mask].min()) * 3 // (np.ptp(v[mask]) + 1) for v in (Y, X))
        for (r, c), cell in zip(np.ndindex(3, 3), values.reshape(9, 3, 3), strict=True):
            inside = mask & (row == r) & (column == c)
            colours = lab[inside if inside.any() else mask]
            third = ((colours - colours.mean(axis=0)) ** 3).mean(axis=0)
            moments = np.array(
                [colours.mean(axis=0) - 128, colours.std(axis=0), np.cbrt(third) / 2]
            )
            np.testing.assert_allclose(cell, moments * (1, 2, 2) / 384, atol=1e-4)


def test_wavelet_and_tamura():
    details, (dx, dy) = haar(), sobel()
    energies = [details[mask].mean(axis=0).ravel() for mask in MASKS]
    np.testing.assert_allclose(cue("wavelet"), np.sqrt(np.divide(energies, 128)), rtol=1e-5)

    levels = 3 - details[..., ::-1, :2].max(axis=3).argmax(axis=2)
    turns = np.exp(2j * np.arctan2(dy, dx))
    for mask, (coarseness, contrast, directionality) in zip(MASKS, cue("tamura"), strict=True):
        strong = mask & (abs(dx) + abs(dy) >= 48)
        kurtosis = stats.kurtosis(GREY[mask], fisher=False)
        assert coarseness == pytest.approx(levels[mask].mean() / 3)
        assert contrast == pytest.approx(GREY[mask].std() / kurtosis**0.25 / 64)
        expected = abs(turns[strong].sum()) / (strong.sum() + 0.05 * mask.sum())
        assert directionality == pytest.approx(expected, abs=0.01)


def test_edges():
    dx, dy = sobel()
    edges = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), 80, 160) > 0
    bins = np.rint(np.degrees(np.arctan2(dy, dx)) / 5).astype(int) % 72
    for mask, values in zip(MASKS, cue("edges"), strict=True):
        shares = np.bincount(bins[mask & edges], minlength=72) / mask.sum()
        blended = ndimage.convolve1d(shares, [0.25, 0.5, 0.25], mode="wrap")
        np.testing.assert_allclose(values**2, [*blended, 1 - edges[mask].mean()], atol=1e-3)


def test_stripes_are_directional_and_wider_ones_are_coarser():
    def stripes(width):
        pixels = np.dstack([X // width % 2 * 200] * 3).astype(np.uint8)
        return cue("tamura", pixels, MASKS[:1])[0]

    assert stripes(2)[2] > 0.9
    assert stripes(2)[0] + 0.3 < stripes(8)[0]

"""What several cues need. They call the functions of a scene through `Scene.shared`."""

from typing import NamedTuple

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.scene import Scene

COLOURS = 166
LEVELS = 4

_REACH = 2 ** (LEVELS - 1)
_PER_PIXEL = np.repeat(0.25 ** np.arange(1, LEVELS + 1), 3)


def grey(scene: Scene) -> np.ndarray:
    """Luma at the working size, (h, w) uint8."""
    return cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY)


def full_grey(scene: Scene) -> np.ndarray:
    """Luma at the decoded size, uint8, padded if need be to 16 pixels a side."""
    luma = cv2.cvtColor(scene.picture.pixels, cv2.COLOR_RGB2GRAY)
    below, right = (max(16 - side, 0) for side in luma.shape)
    return cv2.copyMakeBorder(luma, 0, below, 0, right, cv2.BORDER_REFLECT)


def thumbnail(scene: Scene) -> np.ndarray:
    """The image at half the working size, where JPEG's coarser colour no longer shows."""
    return cv2.resize(scene.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def step_profiles(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The mean step in `full_grey` between each row and the next, and likewise for the columns.

    Steps are capped at 8 grey levels, so that the scene's own edges count for little.
    """
    luma = scene.shared(full_grey)
    down = cv2.threshold(cv2.absdiff(luma[1:], luma[:-1]), 8, 8, cv2.THRESH_TRUNC)[1]
    across = cv2.threshold(cv2.absdiff(luma[:, 1:], luma[:, :-1]), 8, 8, cv2.THRESH_TRUNC)[1]
    return (
        down.sum(axis=1, dtype=np.uint32) / luma.shape[1],
        across.sum(axis=0, dtype=np.uint32) / luma.shape[0],
    )


def quantiles(plane: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """The levels of a uint8 plane at or below which these shares of its pixels lie."""
    below = cv2.calcHist([plane], [0], None, [256], [0, 256]).cumsum()
    return below.searchsorted([share * plane.size for share in shares])


def colour_bins(scene: Scene) -> np.ndarray:
    """Each pixel's colour, (h, w) uint8: 18 hues x 3 saturations x 3 values, then 4 greys."""
    hsv = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2HSV)
    bins = np.empty(hsv.shape[:2], np.uint8)
    _quantise(hsv.ravel(), bins.ravel())
    return bins


def gradient(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Sobel derivatives along x and y, each (h, w) int16."""
    return cv2.spatialGradient(scene.shared(grey))


def directions(scene: Scene) -> np.ndarray:
    """The gradient's direction in 72 bins, (h, w) uint8. Bin k is centred on 5k degrees."""
    dx, dy = scene.shared(gradient)
    degrees = cv2.phase(dx.astype(np.float32), dy.astype(np.float32), angleInDegrees=True)
    bins = cv2.convertScaleAbs(degrees, alpha=1 / 5)
    return bins * (bins < 72)


class Haar(NamedTuple):
    """The undecimated Haar transform of a scene, summed up.

    At level k the four squares of side 2^k that meet at a pixel's top-left corner are compared:
    left with right, top with bottom, and one diagonal with the other.

    Attributes
    ----------
    energies : (n, 4 levels x 3) each region's mean magnitudes.
    strongest : (h, w) uint8, the level at which either of the first two is largest. Ties go to the
        coarser level, so that a flat area is as coarse as can be.
    """

    energies: np.ndarray
    strongest: np.ndarray


def haar(scene: Scene) -> Haar:
    image, regions = scene.shared(grey), scene.regions
    padded = cv2.copyMakeBorder(image, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REFLECT)
    sums = np.zeros((regions.members.shape[1], 3 * LEVELS))
    strongest = np.empty_like(image)
    lines = np.zeros((3 * LEVELS + 5, padded.shape[1] + 1), np.int32)
    _haar(cv2.integral(padded), regions.parts, lines, sums, strongest)
    return Haar(regions.pool(sums) * _PER_PIXEL, strongest)


@compiled()
def _quantise(hsv: np.ndarray, bins: np.ndarray) -> None:
    for i in range(len(bins)):
        hue, saturation, value = np.int32(hsv[3 * i]), hsv[3 * i + 1], hsv[3 * i + 2]
        # Pure red, green and blue lie in the middle of a bin, where noise cannot tip them over.
        hue_bin = (hue + 5) // 10 if hue < 175 else 0
        coloured = 9 * hue_bin + 3 * ((saturation >= 104) + (saturation >= 180))
        coloured += (value >= 112) + (value >= 184)
        bins[i] = coloured if saturation >= 28 and value >= 40 else 162 + (value >> 6)


@compiled()
def _haar(
    integral: np.ndarray,
    parts: np.ndarray,
    lines: np.ndarray,
    sums: np.ndarray,
    strongest: np.ndarray,
) -> None:
    """A line at a time, in loops that each do little, so that they are vectorised.

    Magnitudes add up down each column, in the first `lines`, until the column leaves its part.
    """
    height, width = parts.shape
    both, change, across, down, largest = lines[-1], lines[-2], lines[-3], lines[-4], lines[-5]
    for y in range(height):
        for level in range(LEVELS):
            side = 1 << level
            top, bottom = integral[y + _REACH - side], integral[y + _REACH + side]
            middle = integral[y + _REACH]
            for x in range(len(middle)):
                both[x], change[x] = bottom[x] - top[x], 2 * middle[x] - top[x] - bottom[x]
            left, centre, right = both[_REACH - side :], both[_REACH:], both[_REACH + side :]
            total = lines[3 * level]
            for x in range(width):
                across[x] = abs(np.int32(2 * centre[x] - left[x] - right[x]))
                total[x] += across[x]
            left, centre, right = change[_REACH - side :], change[_REACH:], change[_REACH + side :]
            total = lines[3 * level + 1]
            for x in range(width):
                down[x] = abs(np.int32(right[x] - left[x]))
                total[x] += down[x]
            total = lines[3 * level + 2]
            for x in range(width):
                total[x] += abs(np.int32(2 * centre[x] - left[x] - right[x]))
            # The level rides in the low bits of the difference, which is scaled to the coarsest.
            scale, kept = np.int32(LEVELS << 2 * (LEVELS - 1 - level)), np.int32(level > 0)
            for x in range(width):
                marked = np.int32(max(across[x], down[x]) * scale + level)
                largest[x] = max(np.int32(largest[x] * kept), marked)
        chosen, here, below = strongest[y], parts[y], parts[min(y + 1, height - 1)]
        for x in range(width):
            chosen[x] = np.uint32(largest[x]) % LEVELS
        for x in range(width):
            if here[x] != below[x] or y == height - 1:
                for c in range(3 * LEVELS):
                    sums[np.uint32(here[x]), c] += lines[c, x]
                    lines[c, x] = 0

"""What several cues need. They call the functions of a scene through `Scene.shared`."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.scene import Scene

COLOURS = 166
LEVELS = 4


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
    return np.searchsorted(below, np.multiply(shares, plane.size))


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


def haar_details(scene: Scene) -> np.ndarray:
    """Magnitudes of the undecimated Haar transform, (h, w, 4 levels, 3) float32.

    At level k the four squares of side 2^k that meet at a pixel's top-left corner are compared:
    left with right, top with bottom, and one diagonal with the other.
    """
    image = scene.shared(grey)
    reach = 2 ** (LEVELS - 1)
    padded = cv2.copyMakeBorder(image, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    details = np.empty((*image.shape, LEVELS, 3), np.float32)
    _haar(cv2.integral(padded), details.reshape(len(image), -1))
    return details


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
def _haar(integral: np.ndarray, details: np.ndarray) -> None:
    reach = 2 ** (LEVELS - 1)
    for y in range(len(details)):
        for level in range(LEVELS):
            side = 1 << level
            scale = np.float32(0.25 / (side * side))
            top = integral[y + reach - side]
            middle = integral[y + reach]
            bottom = integral[y + reach + side]
            for x in range(details.shape[1] // (3 * LEVELS)):
                left = np.uint64(x + reach - side)
                centre, right = np.uint64(x + reach), np.uint64(x + reach + side)
                a = np.float32(middle[centre] - middle[left] - top[centre] + top[left])
                b = np.float32(middle[right] - middle[centre] - top[right] + top[centre])
                c = np.float32(bottom[centre] - bottom[left] - middle[centre] + middle[left])
                d = np.float32(bottom[right] - bottom[centre] - middle[right] + middle[centre])
                at = 3 * (LEVELS * x + level)
                details[y, np.uint64(at)] = abs(a - b + c - d) * scale
                details[y, np.uint64(at + 1)] = abs(a + b - c - d) * scale
                details[y, np.uint64(at + 2)] = abs(a - b - c + d) * scale
